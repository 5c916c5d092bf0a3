//! Behind an HTTP proxy with a private CA, and in front of a pooled database.

use std::path::Path;
use std::process::Command;

use crate::scene::{ISSUE, Scene, assert_fails, label_issue, whole_run};
use crate::support::daemon::Daemon;
use crate::support::database;
use crate::support::github::REPOSITORY;
use crate::support::repository::run;
use crate::support::server::Server;

/// HTTPS in front of the fake GitHub, with a certificate that only `ca.pem` vouches for.
fn https(scene: &Scene) -> Daemon {
    let new_key = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
    for rest in [
        "-subj /CN=ca -keyout ca.key -out ca.pem",
        "-subj /CN=git -keyout git.key -out git.pem -CA ca.pem -CAkey ca.key \
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ] {
        let mut openssl = Command::new("openssl");
        openssl.args(new_key.split(' ').chain(rest.split_whitespace()));
        assert!(run(openssl.current_dir(scene.path(""))).status.success());
    }
    let settings = format!(
        "foreground = quiet\nsyslog = no\noutput = stunnel.log\n[git]\naccept = 127.0.0.1:PORT\nconnect = {}\ncert = git.pem\nkey = git.key\n",
        scene.github.url.trim_start_matches("http://")
    );
    let mut stunnel = Command::new("stunnel4");
    Daemon::start(
        stunnel.current_dir(scene.path("")),
        &scene.path("stunnel.conf"),
        &settings,
    )
}

#[test]
#[ignore = "needs tinyproxy, stunnel and openssl"]
fn through_a_proxy_go_the_api_git_and_attachments_unless_no_proxy_names_the_host() {
    let (scene, _) = Scene::new();
    let github = https(&scene);
    let url = format!("https://127.0.0.1:{}", github.port);
    let path = "/user-attachments/files/1/app.log";
    scene.github.world().is_public = true;
    scene
        .github
        .world()
        .files
        .insert(path.into(), "Traceback (most recent call last):\n  File \"shop/discount.py\", line 3, in apply_discount\nValueError".into());
    scene.write_issue("It crashes", Some(&format!("[log]({url}{path})")));
    let diagnose = |variables: &[(&str, &str)]| {
        let mut command = scene.command("diagnose");
        command.arg(format!("{url}/{REPOSITORY}/issues/{ISSUE}"));
        command.env("BUGSLEUTH_GITHUB_API_URL", format!("{url}/api/v3"));
        run(command.envs(variables.iter().copied()))
    };
    assert_fails(&diagnose(&[]), &["certificate"]);

    let log = scene.path("proxy.log");
    let settings = format!("Listen 127.0.0.1\nPort PORT\nLogLevel Connect\nLogFile {log:?}\n");
    let mut tinyproxy = Command::new("tinyproxy");
    let proxy = Daemon::start(
        tinyproxy.args(["-d", "-c"]),
        &scene.path("proxy.conf"),
        &settings,
    );
    let (address, ca) = (
        format!("http://127.0.0.1:{}", proxy.port),
        scene.path("ca.pem"),
    );
    let variables = [
        ("HTTPS_PROXY", &*address),
        ("SSL_CERT_FILE", ca.to_str().unwrap()),
    ];
    let count = |log: &Path, words| std::fs::read_to_string(log).unwrap().matches(words).count();
    let tunnels = || count(&log, "CONNECT 127.0.0.1");
    let connections = || count(&scene.path("stunnel.log"), "accepted connection");
    for no_proxy in ["", "127.0.0.1"] {
        let before = (tunnels(), connections());
        let output = diagnose(&[variables[0], variables[1], ("NO_PROXY", no_proxy)]);
        assert!(
            String::from_utf8_lossy(&output.stdout).contains("discount.py"),
            "{output:?}"
        );
        let connected = connections() - before.1;
        assert!(connected >= 2, "a download has a connection of its own");
        assert_eq!(
            tunnels() - before.0,
            if no_proxy.is_empty() { connected } else { 0 }
        );
    }
    drop(proxy);
    assert_fails(&diagnose(&variables), &["no answer"]);
}

/// In transaction mode, with fewer connections to the server than the bot opens.
fn pgbouncer(scene: &Scene, more_settings: &str) -> (Daemon, String) {
    let mut url = url::Url::parse(&database::create(&database::postgres_server())).unwrap();
    let settings = format!(
        "[databases]\n* = host=127.0.0.1 port={} user={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
         listen_port = PORT\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\n\
         default_pool_size = 3\nserver_round_robin = 1\n{more_settings}\n",
        url.port().unwrap(),
        url.username()
    );
    let mut command = Command::new("pgbouncer");
    command.arg("--quiet");
    #[cfg(unix)]
    command.args(
        rustix::process::geteuid()
            .is_root()
            .then_some("--user=nobody"),
    );
    let pooler = Daemon::start(&mut command, &scene.path("pgbouncer.ini"), &settings);
    url.set_port(Some(pooler.port)).unwrap();
    (pooler, url.into())
}

#[test]
#[ignore = "needs BUGSLEUTH_TEST_POSTGRES and PgBouncer 1.21 or later"]
fn on_postgres_behind_pgbouncer_replicas_start_and_work_or_say_what_to_set() {
    let (scene, _) = Scene::new();
    let (_unready, url) = pgbouncer(&scene, "");
    let output = run(scene.serve().env("BUGSLEUTH_DATABASE_URL", url));
    assert_fails(&output, &["ignore_startup_parameters = extra_float_digits"]);

    let ready = "max_prepared_statements = 200\nignore_startup_parameters = extra_float_digits";
    let (_pooler, url) = pgbouncer(&scene, ready);
    let mut replicas = Vec::new();
    for number in 1..=3 {
        let mut command = scene.serve();
        command.env("BUGSLEUTH_DATABASE_URL", &url);
        replicas.push(Server::start(
            command.env("BUGSLEUTH_DATA_DIR", scene.path(&number.to_string())),
        ));
        scene.copy_issue(number);
        scene.model.queue(whole_run("Pooled", 3));
        label_issue(&replicas[0], number);
        crate::support::server::eventually(|| {
            let done: usize = replicas
                .iter()
                .map(|replica| replica.attempts("done"))
                .sum();
            (done as u64 == number).then_some(())
        });
    }
    assert_eq!(scene.github.world().comments.len(), 3);
    assert!(
        replicas
            .iter()
            .all(|replica| replica.attempts("retry") == 0)
    );
}
