//! Who may say `/diagnose`, and where.

use std::net::TcpListener;

use insta::assert_snapshot;
use serde_json::json;

use crate::scene::{ISSUE, Scene, commented, label};
use crate::support::github::Fault;
use crate::support::model::{Gate, Reply};
use crate::support::server::{Server, eventually};

#[test]
fn someone_below_triage_is_refused_and_changes_nothing() {
    let (scene, _) = Scene::new();
    let server = scene.diagnosed("A cause");
    let before = scene.our_comment().body;

    let commands = ["reader", "stranger"].map(|author| scene.say(&server, author, "/diagnose"));
    server.wait_for("refused", 2);
    assert!(
        commands
            .iter()
            .all(|&command| scene.reactions(command) == ["-1"])
    );
    assert_eq!(scene.our_comment().body, before);
    assert_eq!(scene.model.requests().len(), 3);
    assert_snapshot!(scene.snapshot());
}

#[test]
fn a_quoted_edited_or_automated_command_or_one_on_a_pull_request_is_no_job() {
    let (scene, _) = Scene::new();
    let server = Server::start(&mut scene.serve());
    let said = |author, text| commented(&scene.github.world().add_comment(ISSUE, author, text));
    let mut on_pull_request = said("maintainer", "/diagnose");
    on_pull_request["issue"]["pull_request"] = json!({"merged_at": null});
    let mut edited = said("maintainer", "/diagnose");
    edited["action"] = "edited".into();

    for payload in [
        on_pull_request,
        edited,
        said("helper[bot]", "/diagnose"),
        said("maintainer", "> /diagnose"),
        said("maintainer", "```\n/diagnose\n```"),
    ] {
        assert_eq!(server.deliver("issue_comment", &payload), 200, "{payload}");
    }
    assert!(scene.github.world().requests.is_empty());
}

#[test]
fn a_command_is_acknowledged_while_every_worker_is_busy() {
    let (scene, _) = Scene::new();
    let silent_model = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", silent_model.local_addr().unwrap());
    let server = Server::start(
        scene
            .serve()
            .env("BUGSLEUTH_EXPLORER_URL", url)
            .env("BUGSLEUTH_WORKERS", "1"),
    );
    label(&server);

    let command = scene.say(&server, "triager", "/diagnose");
    server.wait_for("admitted", 2);
    assert_eq!(scene.reactions(command), ["eyes"]);
    assert_eq!(server.attempts("failed"), 0);
}

#[test]
fn a_reaction_that_fails_does_not_stop_the_run() {
    let (scene, _) = Scene::new();
    scene
        .github
        .world()
        .faults
        .extend([("/reactions", Fault::Status(404)); 2]);
    let server = Server::start(&mut scene.serve_without_model());
    scene.say(&server, "maintainer", "/diagnose");
    server.wait_for("done", 1);
    assert!(scene.our_comment().body.contains("cart_total"));
}

#[test]
fn help_does_not_undo_a_diagnosis_that_is_posted_meanwhile() {
    let (scene, _) = Scene::new();
    let server = scene.diagnosed("The first");
    let gate = Gate::default();
    scene.model.queue(crate::scene::exploration());
    scene
        .model
        .queue([gate.hold(Reply::text(crate::scene::draft("The second", 3)))]);
    scene.say(&server, "triager", "/diagnose");
    eventually(|| scene.model.requests().get(5).cloned());

    let slow = Fault::Slow(std::time::Duration::from_secs(2));
    scene.github.world().faults.push_back(("PATCH", slow));
    scene.say(&server, "triager", "/diagnose help");
    eventually(|| scene.github.world().faults.is_empty().then_some(()));
    gate.open();
    server.wait_for("done", 3);
    assert!(scene.our_comment().body.contains("The second"));
}
