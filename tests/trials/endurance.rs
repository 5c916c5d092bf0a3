//! 1,000 diagnoses in a row, on a repository that keeps changing.

use std::path::Path;

use walkdir::WalkDir;

use crate::rig::{self, Client, Database, Rig};
use crate::support::server::Server;

const RUNS: u64 = 1_000;

/// Memory in KiB, open files, and the data folder in KiB.
fn footprint(server: &Server, data: &Path) -> [u64; 3] {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.id())).unwrap();
    let memory = status
        .split("VmRSS:")
        .nth(1)
        .unwrap()
        .split_whitespace()
        .next();
    let files = std::fs::read_dir(format!("/proc/{}/fd", server.id()))
        .unwrap()
        .count();
    let disk = WalkDir::new(data)
        .into_iter()
        .flatten()
        .filter_map(|entry| Some(entry.metadata().ok()?.len()));
    [
        memory.unwrap().parse().unwrap(),
        files as u64,
        disk.sum::<u64>() / 1024,
    ]
}

#[test]
fn memory_files_and_disk_level_off() {
    let rig = Rig::new(Database::Sqlite, RUNS, 0.0);
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let sources: Vec<_> = WalkDir::new(root.join("src"))
        .into_iter()
        .flatten()
        .filter_map(|entry| {
            let path = entry.path().strip_prefix(root).ok()?.to_str()?.to_owned();
            Some((path, std::fs::read_to_string(entry.path()).ok()?))
        })
        .collect();
    rig.scene.repository.commit(
        &sources
            .iter()
            .map(|(path, text)| (&**path, &**text))
            .collect::<Vec<_>>(),
    );
    rig.scene.github.world().runs_git = true;
    let server = Server::start(rig.serve(0).env("BUGSLEUTH_KEEP_RUNS", "5s"));
    let mut peaks = [[0; 3]; 4];
    for run in 0..RUNS {
        if run % 10 == 0 {
            rig.scene
                .repository
                .commit(&[("version.py", &format!("BUILD = {run}\n"))]);
        }
        assert_eq!(
            Client::connect(&server).send(&rig::delivery("labeled", "bug", run + 1)),
            202
        );
        server.wait_for("done", run as usize + 1);
        let quarter = &mut peaks[(run * 4 / RUNS) as usize];
        let now = footprint(&server, &rig.scene.path("data0"));
        *quarter = std::array::from_fn(|kind| quarter[kind].max(now[kind]));
    }
    println!("Peak memory (KiB), open files and disk (KiB) in each quarter: {peaks:?}");
    assert!((0..3).all(|kind| peaks[3][kind] as f64 <= 1.2 * peaks[1][kind] as f64));
}
