//! A coding agent under `serve`, where it must be confined.

use std::process::Command;

use crate::scene::{Scene, assert_fails, draft, label};
use crate::support::agent::fake_agent;
use crate::support::model::Reply;
use crate::support::repository::run;
use crate::support::server::{ADMIN_TOKEN, Server, WEBHOOK_SECRET};

const PATH: &str = "/usr/bin:/bin";

fn serve(scene: &Scene, script: &str) -> Command {
    let mut command = scene.serve_without_model();
    command
        .env("PATH", PATH)
        .env(
            "BUGSLEUTH_EXPLORER",
            fake_agent(&scene.path(""), script, ""),
        )
        .env("BUGSLEUTH_STRUCTURER", "chat:scripted")
        .env("BUGSLEUTH_STRUCTURER_URL", scene.model.url());
    command
}

/// `serve` would refuse to start too, but the test would only learn that at its deadline.
fn assert_bubblewrap_starts() {
    let trial = "--unshare-all --ro-bind / / --proc /proc true".split(' ');
    let output = Command::new("bwrap").env("PATH", PATH).args(trial).output();
    let output = output.expect("bubblewrap is not installed");
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "bubblewrap cannot start: {stderr}");
}

#[test]
#[ignore = "needs bubblewrap"]
fn in_the_sandbox_secrets_are_hidden_even_in_a_readable_folder() {
    assert_bubblewrap_starts();
    let (scene, _) = Scene::new();
    std::fs::create_dir(scene.path("home")).unwrap();
    std::fs::write(scene.path("home/diary"), "dear diary").unwrap();
    std::fs::write(scene.path("token"), ADMIN_TOKEN).unwrap();
    std::fs::write(scene.path("key"), "a provider's key").unwrap();
    std::fs::write(scene.path("open"), "for all to see").unwrap();
    let script = format!(
        "investigate; cd {:?}; cat open app.pem token key home/diary; env; ls data {:?}; touch written\n\
         grep -ls {WEBHOOK_SECRET} /proc/[0-9]*/environ; true",
        scene.path(""),
        scene.repository.path()
    );
    scene.model.queue([Reply::text(draft("It subtracts.", 3))]);
    let server = Server::start(
        serve(&scene, &script)
            .env("HOME", scene.path("home"))
            .env("BUGSLEUTH_ADMIN_TOKEN_FILE", scene.path("token"))
            .env("OPENAI_API_KEY_FILE", scene.path("key"))
            .env("BUGSLEUTH_AGENT_READABLE", scene.path("")),
    );
    label(&server);
    server.wait_for("done", 1);

    assert!(scene.our_comment().body.contains("It subtracts."));
    let request = &scene.model.requests()[0].body;
    let seen = request["messages"][1]["content"].as_str().unwrap();
    assert!(seen.contains("for all to see"), "{seen}");
    for secret in [
        "PRIVATE KEY",
        ADMIN_TOKEN,
        "a provider's key",
        "dear diary",
        "bugsleuth.db",
        "shop",
        "environ",
    ] {
        assert!(!seen.contains(secret), "`{secret}` in: {seen}");
    }
    assert!(!scene.path("written").exists());
}

#[test]
fn serve_does_not_start_without_a_working_sandbox() {
    let (scene, _) = Scene::new();
    let mut command = serve(&scene, "");
    command.env("PATH", scene.path(""));
    assert_fails(
        &run(&mut command),
        &["bubblewrap", "BUGSLEUTH_AGENT_SANDBOX=off"],
    );

    std::os::unix::fs::symlink("/bin/false", scene.path("bwrap")).unwrap();
    assert_fails(&run(&mut command), &["sandbox does not start", "AppArmor"]);
}

#[test]
fn an_operator_may_opt_out_and_an_agents_own_words_stay_in_the_log() {
    let (scene, _) = Scene::new();
    let mut command = serve(&scene, "echo internal detail >&2; exit 1");
    let server = Server::start(command.env("BUGSLEUTH_AGENT_SANDBOX", "off"));
    label(&server);
    server.wait_for("failed", 1);
    let log = server.into_log();

    assert!(
        log.contains("no sandbox") && log.contains("internal detail"),
        "{log}"
    );
    let comment = scene.our_comment().body;
    assert!(comment.contains("coding agent failed") && !comment.contains("internal detail"));
}
