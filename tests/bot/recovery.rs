//! An acknowledged delivery ends in one comment, and nothing is paid for twice.

use std::net::TcpListener;
use std::sync::mpsc;

use sqlx::{AnyConnection, Connection};

use crate::scene::{self, FAULTY_FILE, Scene, label, labeled, whole_run};
use crate::support::github::Fault;
use crate::support::model::Reply;
use crate::support::repository::DEADLINE;
use crate::support::server::Server;

const CREATE_COMMENT: &str = "POST /api/v3/repos/acme/shop/issues/7/comments";

#[test]
fn a_job_taken_while_github_is_unreachable_survives_a_kill() {
    let (scene, _) = Scene::new();
    let hangs_up = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", hangs_up.local_addr().unwrap());
    std::thread::spawn(move || hangs_up.incoming().for_each(drop));
    let server = Server::start(scene.serve().env("BUGSLEUTH_GITHUB_API_URL", url));
    label(&server);
    server.wait_for("check the network and BUGSLEUTH_GITHUB_API_URL", 1);
    drop(server);

    scene.model.queue(whole_run("After the restart", 3));
    Server::start(&mut scene.serve()).wait_for("job done", 1);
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
    Server::start(&mut scene.serve()).wait_for("job done", 1);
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
    server.wait_for("trying again", 1);
    drop(server);

    scene.github.world().faults.clear();
    Server::start(&mut scene.serve_without_model()).wait_for("job done", 1);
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
    scene.diagnosed("Posted once").wait_for("trying again", 1);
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
    server.wait_for("job done", 1);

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
fn a_deleted_issue_fails_its_own_job_only() {
    let (scene, _) = Scene::new();
    let server = Server::start(&mut scene.serve_without_model());
    let mut deleted = labeled("bug");
    deleted["issue"]["number"] = 8.into();
    assert_eq!(server.deliver("issues", &deleted), 202);
    label(&server);

    server.wait_for("job failed", 1);
    assert!(!server.wait_for("job done", 1).contains("trying again"));
    assert_eq!(scene.our_comment().issue, scene::ISSUE);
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
    label(&server);
    server.wait_for("job done", 1);
}

pub fn execute(scene: &Scene, sql: &'static str) {
    sqlx::any::install_default_drivers();
    let url = format!("sqlite://{}", scene.path("data/bugsleuth.db").display());
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let mut connection = AnyConnection::connect(&url).await.unwrap();
        sqlx::query(sql).execute(&mut connection).await.unwrap();
        connection.close().await.unwrap();
    });
}
