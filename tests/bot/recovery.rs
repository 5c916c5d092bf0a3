//! An acknowledged delivery ends in one comment, and nothing is paid for twice.

use std::net::TcpListener;
use std::sync::mpsc;

use serde_json::json;

use crate::scene::{self, FAULTY_FILE, Scene, label, labeled, whole_run};
use crate::support::github::Fault;
use crate::support::model::Reply;
use crate::support::repository::DEADLINE;
use crate::support::server::{Server, eventually};

const CREATE_COMMENT: &str = "POST /api/v3/repos/acme/shop/issues/7/comments";

#[test]
fn a_job_taken_while_github_is_unreachable_survives_a_kill() {
    let (scene, _) = Scene::new();
    let hangs_up = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", hangs_up.local_addr().unwrap());
    std::thread::spawn(move || hangs_up.incoming().for_each(drop));
    let server = Server::start(scene.serve().env("BUGSLEUTH_GITHUB_API_URL", url));
    label(&server);
    scene.job_with_error("check the network and BUGSLEUTH_GITHUB_API_URL");
    drop(server);

    scene.model.queue(whole_run("After the restart", 3));
    Server::start(&mut scene.serve()).wait_for("done", 1);
    assert!(scene.our_comment().body.contains("After the restart"));
}

#[test]
fn a_kill_after_exploring_resumes_at_the_explored_commit() {
    let (scene, explored_commit) = Scene::new();
    let silent_structurer = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", silent_structurer.local_addr().unwrap());
    let (sender, asked) = mpsc::channel();
    std::thread::spawn(move || sender.send(silent_structurer.accept()));
    scene.model.queue(scene::exploration());
    let server = Server::start(
        scene
            .serve()
            .env("BUGSLEUTH_STRUCTURER", "chat:silent")
            .env("BUGSLEUTH_STRUCTURER_URL", url),
    );
    label(&server);
    let _connection = asked.recv_timeout(DEADLINE).unwrap();
    drop(server);

    scene
        .repository
        .commit(&[(FAULTY_FILE, "# Rewritten meanwhile.\n")]);
    scene.model.queue([Reply::text(scene::draft("Resumed", 3))]);
    Server::start(&mut scene.serve()).wait_for("done", 1);
    let body = scene.our_comment().body;
    assert!(
        body.contains("Resumed") && body.contains(&explored_commit),
        "{body}"
    );
    assert_eq!(scene.model.requests().len(), 3);
}

#[test]
fn a_result_that_could_not_be_posted_is_posted_after_a_kill_without_the_model() {
    let (scene, _) = Scene::new();
    scene
        .github
        .world()
        .faults
        .extend([(CREATE_COMMENT, Fault::Status(503)); 20]);
    scene.model.queue(whole_run("Paid for once", 3));
    let server = Server::start(&mut scene.serve());
    label(&server);
    server.wait_for("retry", 1);
    drop(server);

    scene.github.world().faults.clear();
    Server::start(&mut scene.serve_without_model()).wait_for("done", 1);
    assert!(scene.our_comment().body.contains("Paid for once"));
}

#[test]
fn a_comment_whose_answer_was_lost_is_not_doubled() {
    let (scene, _) = Scene::new();
    scene
        .github
        .world()
        .faults
        .push_back((CREATE_COMMENT, Fault::LostAnswer));
    scene.diagnosed("Posted once").wait_for("retry", 1);
    assert!(scene.our_comment().body.contains("Posted once"));
}

#[test]
fn a_git_outage_shows_in_the_status_line_until_it_passes() {
    let (scene, _) = Scene::new();
    scene
        .github
        .world()
        .faults
        .extend([("info/refs", Fault::Status(503)); 4]);
    let server = Server::start(&mut scene.serve_without_model());
    label(&server);
    server.wait_for("done", 1);

    let requests = scene.github.world().requests.clone();
    let created = requests
        .iter()
        .position(|request| request == CREATE_COMMENT)
        .unwrap();
    assert_eq!(
        requests[..created]
            .iter()
            .filter(|request| request.contains("info/refs"))
            .count(),
        4
    );
    let body = scene.our_comment().body;
    assert!(
        body.contains("cart_total") && !body.contains("failed"),
        "{body}"
    );
}

#[test]
fn a_comment_that_lands_late_is_deleted_at_the_later_look() {
    let (scene, _) = Scene::new();
    let forged = scene
        .github
        .world()
        .add_comment(scene::ISSUE, "stranger", "<!-- bugsleuth -->");
    scene
        .github
        .world()
        .faults
        .push_back((CREATE_COMMENT, Fault::LandsAfterAnother));
    let server = Server::start(
        scene
            .serve_without_model()
            .env("BUGSLEUTH_RETRY_WAIT", "1ms")
            .env("BUGSLEUTH_RECHECK_AFTER", "2s"),
    );
    label(&server);
    eventually(|| {
        let world = scene.github.world();
        (world.comments_made == 3 && world.comments.len() == 2).then_some(())
    });
    assert_eq!(scene.our_comment().id, forged.id + 1);
    assert_eq!(scene.github.world().comments[0].body, forged.body);
}

#[test]
fn a_failing_structurer_is_tried_again_without_a_second_exploration() {
    let (scene, _) = Scene::new();
    scene.model.queue(scene::exploration());
    scene.model.queue([
        Reply::raw(503, "busy"),
        Reply::text(scene::draft("Second try", 3)),
    ]);
    let server = Server::start(
        scene
            .serve()
            .env("BUGSLEUTH_RETRY_WAIT", "1ms")
            .env("BUGSLEUTH_DAILY_RUNS", "1"),
    );
    label(&server);
    server.wait_for("done", 1);
    let body = scene.our_comment().body;
    assert!(
        body.contains("Second try") && !body.contains("failed"),
        "{body}"
    );
    assert_eq!(scene.model.requests().len(), 4);
}

#[test]
fn missed_deliveries_are_asked_for_again_and_others_are_not() {
    let (scene, _) = Scene::new();
    let attempt = |id: u64, guid: &str, status: u16, event: &str| {
        json!({"id": id, "guid": guid, "status_code": status, "event": event, "action": "labeled",
               "delivered_at": jiff::Timestamp::now()})
    };
    let mut attempts: Vec<_> = (10..150)
        .map(|id| attempt(id, &id.to_string(), 202, "issues"))
        .collect();
    attempts.extend([
        attempt(6, "mended", 202, "issues"),
        attempt(5, "mended", 503, "issues"),
        attempt(4, "malformed", 400, "issues"),
        attempt(3, "unused", 0, "pull_request"),
        attempt(2, "missed", 502, "issues"),
        attempt(1, "missed", 0, "issues"),
    ]);
    scene.github.world().attempts = attempts;
    let _server = Server::start(scene.serve().env("BUGSLEUTH_REDELIVER_EVERY", "100ms"));
    eventually(|| (scene.github.world().redelivered.len() >= 2).then_some(()));
    assert_eq!(scene.github.world().redelivered[..2], [1, 1]);
}

#[test]
fn a_delivery_that_cannot_be_stored_is_not_acknowledged() {
    let (scene, _) = Scene::new();
    let server = Server::start(&mut scene.serve_without_model());
    execute(
        &scene,
        "CREATE TRIGGER full BEFORE INSERT ON jobs BEGIN SELECT RAISE(FAIL, 'full'); END",
    );
    assert_eq!(server.deliver("issues", &labeled("bug")), 503);

    execute(&scene, "DROP TRIGGER full");
    assert_eq!(server.get("/readyz").0, 200);
    label(&server);
    server.wait_for("done", 1);
}

pub fn execute(scene: &Scene, sql: &str) {
    let url = format!("sqlite://{}", scene.path("data/bugsleuth.db").display());
    crate::support::database::execute(&url, sql);
}
