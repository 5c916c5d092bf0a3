//! A full disk and a database that is down.

use std::io::Write;
use std::process::Command;

use crate::rig::{self, Client, Database, Rig};
use crate::support::server::{Server, eventually};

const ISSUES: u64 = 500;

/// Whatever is acknowledged, before, during or after the outage, must get its comment.
fn trial(name: &str, rig: &Rig, server: &Server, begin: impl FnOnce(), end: impl FnOnce()) {
    let deliver = |issue| Client::connect(server).send(&rig::delivery("labeled", "bug", issue));
    assert!((1..=20).all(|issue| deliver(issue) == 202));
    begin();
    let mut last = 20;
    let mut refused = Vec::new();
    while refused.len() < 3 {
        last += 1;
        assert!(last <= ISSUES, "the outage never showed");
        match deliver(last) {
            202 => {}
            503 => refused.push(last),
            other => panic!("{other}"),
        }
    }
    assert_eq!(
        (server.get("/readyz").0, server.get("/healthz").0),
        (503, 200)
    );
    end();
    eventually(|| (server.get("/readyz").0 == 200).then_some(()));
    assert_eq!(deliver(last + 1), 202);
    rig.assert_one_comment_each(
        server,
        (1..=last + 1).filter(|issue| !refused.contains(issue)),
    );
    println!(
        "{name}: 503 for 3 deliveries, one comment for each of the {} acknowledged, no restart",
        last - 2
    );
}

#[test]
fn a_full_disk() {
    let rig = Rig::new(Database::Sqlite, ISSUES + 1, 0.0);
    let serve = rig.serve(0);
    let folder = rig.scene.path("data0");
    std::fs::create_dir(&folder).unwrap();
    // A small disk that only the server's own mount namespace has.
    let mut command = Command::new("unshare");
    command
        .args([
            "--map-root-user",
            "--mount",
            "sh",
            "-c",
            r#"mount -t tmpfs -o size=16m none "$0" && exec "$1" serve"#,
        ])
        .args([folder.as_os_str(), serve.get_program()])
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .envs(serve.get_envs().map(|(name, value)| (name, value.unwrap())));
    let server = Server::start(&mut command);
    let filler = format!("/proc/{}/root{}/filler", server.id(), folder.display());
    let fill = || {
        let mut file = std::fs::File::create(&filler).unwrap();
        while file.write_all(&[0; 4096]).is_ok() {}
    };
    trial("Disk full", &rig, &server, fill, || {
        std::fs::remove_file(&filler).unwrap()
    });
}

#[test]
fn a_database_that_is_down() {
    let rig = Rig::new(Database::Postgres, ISSUES + 1, 0.0);
    let server = Server::start(&mut rig.serve(0));
    trial(
        "PostgreSQL down",
        &rig,
        &server,
        || rig::control_postgres("stop"),
        || rig::control_postgres("start"),
    );
}
