//! Whatever happens to an issue or a repository, its job ends, and pays only where it can answer.

use serde_json::json;

use crate::scene::{FAULTY_FILE, ISSUE, Scene, label, whole_run};
use crate::support::github::Fault;
use crate::support::model::Gate;
use crate::support::server::{Server, eventually};

#[test]
fn an_issue_that_cannot_or_need_not_be_answered_is_skipped_for_free() {
    type Change = fn(&Scene);
    let changes: [(&str, Change); 5] = [
        ("the issue is closed", |scene| {
            scene.set_on_issue("state", "closed".into())
        }),
        ("the issue is locked", |scene| {
            scene.set_on_issue("locked", true.into())
        }),
        ("the issue was transferred", |scene| {
            scene.set_on_issue("repository_url", "payload:api/repos/acme/other".into())
        }),
        ("the issue was deleted", |scene| {
            scene
                .github
                .world()
                .faults
                .push_back(("issues/7", Fault::Status(410)))
        }),
        ("the repository is archived", |scene| {
            scene.github.world().fields = json!({"archived": true})
        }),
    ];
    for (reason, change) in changes {
        let (scene, _) = Scene::new();
        change(&scene);
        let server = Server::start(&mut scene.serve());
        label(&server);
        assert_eq!(scene.job_with_error(reason)["state"], "skipped");
        assert!(scene.github.world().comments.is_empty() && scene.model.requests().is_empty());
    }
}

#[test]
fn a_command_is_answered_on_a_closed_issue() {
    let (scene, _) = Scene::new();
    scene.set_on_issue("state", "closed".into());
    let server = Server::start(&mut scene.serve_without_model());
    scene.say(&server, "triager", "/diagnose");
    server.wait_for("done", 1);
    scene.our_comment();
}

#[test]
fn an_issue_that_is_locked_during_the_run_is_skipped() {
    let (scene, _) = Scene::new();
    let gate = Gate::default();
    scene
        .model
        .queue(whole_run("Too late", 3).map(|reply| gate.hold(reply)));
    let server = Server::start(&mut scene.serve());
    label(&server);
    eventually(|| scene.model.requests().pop());
    scene.set_on_issue("locked", true.into());
    gate.open();
    let job = scene.job_with_error("the issue is locked");
    assert_eq!([&job["state"], &job["decision"]], ["skipped", "silent"]);
}

#[test]
fn a_renamed_or_transferred_repository_is_followed() {
    for (name, installation_id) in [("acme/store", 77), ("other/shop", 78)] {
        let (scene, _) = Scene::new();
        scene.github.world().name = name.into();
        scene.github.world().installation_id = installation_id;
        let server = Server::start(&mut scene.serve_without_model());
        label(&server);
        server.wait_for("done", 1);
        assert!(scene.our_comment().body.contains(&format!("/{name}/blob/")));
    }
}

#[test]
fn a_repository_that_is_gone_fails_its_job_at_once() {
    let (scene, _) = Scene::new();
    scene.github.world().faults.extend([
        ("access_tokens", Fault::Status(422)),
        ("/installation", Fault::Status(404)),
    ]);
    let server = Server::start(&mut scene.serve());
    label(&server);
    let job = scene.job_with_error("install the App");
    assert_eq!(
        (&job["state"], &job["attempts"]),
        (&"failed".into(), &1.into())
    );
}

#[test]
fn after_a_force_push_the_new_history_is_read() {
    let (scene, old) = Scene::new();
    let server = Server::start(&mut scene.serve_without_model());
    label(&server);
    server.wait_for("done", 1);
    std::fs::remove_file(scene.repository.path().join(".git/refs/heads/main")).unwrap();
    let new = scene
        .repository
        .commit(&[(FAULTY_FILE, "def apply_discount(coupon):\n    pass\n")]);
    scene.say(&server, "triager", "/diagnose");
    server.wait_for("done", 2);
    let body = scene.our_comment().body;
    assert!(body.contains(&new) && !body.contains(&old), "{body}");
}

#[test]
fn a_command_after_our_comment_was_deleted_gets_a_new_one() {
    let (scene, _) = Scene::new();
    let server = scene.diagnosed("First");
    scene.github.world().comments.clear();
    scene.model.queue(whole_run("Second", 3));
    scene.say(&server, "triager", "/diagnose");
    server.wait_for("done", 2);
    let comment = scene.our_comment();
    assert!(comment.issue == ISSUE && comment.body.contains("Second"));
}
