//! Leases, stopping, and the operator's hand on the queue.

use rustix::process::Signal;

use crate::scene::{Scene, assert_fails, label, whole_run};
use crate::support::database;
use crate::support::github::Fault;
use crate::support::model::{Gate, Reply};
use crate::support::repository::run;
use crate::support::server::{Server, eventually};

/// Queues a whole run whose first reply waits for the gate.
fn held_run(scene: &Scene, cause: &str) -> Gate {
    let gate = Gate::default();
    let mut replies = whole_run(cause, 3);
    scene.model.queue([gate.hold(replies.next().unwrap())]);
    scene.model.queue(replies);
    gate
}

fn wait_for_model(scene: &Scene) {
    eventually(|| scene.model.requests().pop());
}

#[test]
fn sigterm_lets_the_run_finish() {
    let (scene, _) = Scene::new();
    let gate = held_run(&scene, "Drained");
    let server = Server::start(&mut scene.serve());
    label(&server);
    wait_for_model(&scene);
    server.signal(Signal::TERM);
    eventually(|| (server.get("/readyz").0 == 503).then_some(()));
    gate.open();
    assert!(server.exits_cleanly());
    assert!(scene.our_comment().body.contains("Drained"));
}

#[test]
fn a_run_that_outlasts_the_drain_goes_back_with_no_attempt_counted() {
    let (scene, _) = Scene::new();
    held_run(&scene, "Never");
    let server = Server::start(scene.serve().env("BUGSLEUTH_DRAIN", "0"));
    label(&server);
    wait_for_model(&scene);
    server.signal(Signal::TERM);
    assert!(server.exits_cleanly());
    let job = &scene.jobs()[0];
    assert_eq!(
        (&job["state"], &job["attempts"]),
        (&"waiting".into(), &0.into())
    );
}

#[test]
fn commands_during_a_run_become_one_more_run_with_the_last_hint() {
    let (scene, _) = Scene::new();
    let gate = held_run(&scene, "First");
    scene.model.queue(whole_run("Second", 3));
    let server = Server::start(&mut scene.serve());
    label(&server);
    wait_for_model(&scene);
    let commands = ["one", "two", "three"]
        .map(|hint| scene.say(&server, "triager", &format!("/diagnose {hint}")));
    server.wait_for("admitted", 4);
    gate.open();
    server.wait_for("done", 2);

    let states: Vec<_> = scene
        .jobs()
        .iter()
        .map(|job| job["state"].clone())
        .collect();
    assert_eq!(states, ["done", "merged", "merged", "done"]);
    assert!(scene.prompts().contains("hint: three") && scene.our_comment().body.contains("Second"));
    assert!(
        commands
            .iter()
            .all(|&command| scene.reactions(command) == ["eyes", "rocket"])
    );
}

#[test]
fn a_failed_job_keeps_its_reason_and_is_retried_from_its_checkpoint() {
    let (scene, _) = Scene::new();
    assert_fails(
        &run(&mut scene.command("jobs")),
        &["no database", "BUGSLEUTH_DATA_DIR"],
    );
    let mut replies: Vec<_> = whole_run("Retried", 3).collect();
    replies.insert(2, Reply::raw(401, "bad key"));
    scene.model.queue(replies);
    let server = Server::start(&mut scene.serve());
    label(&server);
    server.wait_for("failed", 1);
    let table = String::from_utf8(run(&mut scene.command("jobs")).stdout).unwrap();
    assert!(
        table.contains("acme/shop#7  failed") && table.contains("API_KEY"),
        "{table}"
    );

    assert!(
        run(scene.command("jobs").args(["retry", "1"]))
            .status
            .success()
    );
    server.wait_for("done", 1);
    assert!(scene.our_comment().body.contains("Retried"));
    assert_fails(
        &run(scene.command("jobs").args(["retry", "1"])),
        &["job 1 is done"],
    );
    assert_fails(
        &run(scene.command("jobs").args(["retry", "9"])),
        &["no job 9"],
    );
}

#[test]
fn attempts_are_bounded() {
    let (scene, _) = Scene::new();
    scene.github.world().chaos = Some(Box::new(|| Some(Fault::Status(500))));
    let server = Server::start(scene.serve().env("BUGSLEUTH_RETRY_WAIT", "1ns"));
    label(&server);
    server.wait_for("failed", 1);
    let job = &scene.jobs()[0];
    assert!(
        job["attempts"] == 20 && job["error"].as_str().unwrap().contains("500"),
        "{job}"
    );
}

#[test]
#[ignore = "needs BUGSLEUTH_TEST_POSTGRES"]
fn on_postgres_a_replica_takes_over_from_a_stalled_one_which_then_writes_nothing() {
    let (scene, _) = Scene::new();
    let url = database::create(&database::postgres_server());
    let replica = |name| {
        let mut command = scene.serve();
        command
            .env("BUGSLEUTH_DATABASE_URL", &url)
            .env("BUGSLEUTH_LEASE", "2s");
        Server::start(command.env("BUGSLEUTH_DATA_DIR", scene.path(name)))
    };
    let gate = Gate::default();
    scene.model.queue(crate::scene::exploration());
    scene
        .model
        .queue([gate.hold(Reply::text(crate::scene::draft("Stale", 3)))]);
    scene
        .model
        .queue([Reply::text(crate::scene::draft("Taken over", 3))]);
    let first = replica("first");
    label(&first);
    eventually(|| scene.model.requests().get(2).cloned());
    first.signal(Signal::STOP);
    gate.open();

    replica("second").wait_for("done", 1);
    first.signal(Signal::CONT);
    first.wait_for("abandoned", 1);
    assert!(scene.our_comment().body.contains("Taken over"));
    assert_eq!(scene.model.requests().len(), 4);
}
