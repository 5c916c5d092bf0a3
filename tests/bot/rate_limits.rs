//! GitHub's limits and tokens.

use std::time::Duration;

use crate::scene::{Scene, label, label_issue};
use crate::support::github::Fault;
use crate::support::server::Server;

#[test]
fn once_a_limit_is_spent_no_job_asks_again_until_it_is_over() {
    for fault in [Fault::SecondaryLimit(2), Fault::LastAllowed(3)] {
        let (scene, _) = Scene::new();
        scene.copy_issue(8);
        scene.github.world().faults.push_back(("issues/7", fault));
        let server = Server::start(&mut scene.serve_without_model());
        label(&server);
        server.wait_for("retry", 1);
        label_issue(&server, 8);
        server.wait_for("done", 2);

        let world = scene.github.world();
        let limited = world
            .requests
            .iter()
            .position(|request| request.ends_with("issues/7"))
            .unwrap();
        assert!(world.times[limited + 1] - world.times[limited] >= Duration::from_secs(2));
    }
}

#[test]
fn writes_are_spaced() {
    let (scene, _) = Scene::new();
    let server = Server::start(
        scene
            .serve_without_model()
            .env_remove("BUGSLEUTH_WRITE_INTERVAL"),
    );
    let start = std::time::Instant::now();
    // Two reactions, and the comment between them.
    scene.say(&server, "triager", "/diagnose");
    server.wait_for("done", 1);
    assert!(start.elapsed() >= Duration::from_millis(1_990));
}

#[test]
fn a_token_is_kept_until_it_stops_working() {
    let (scene, _) = Scene::new();
    let server = Server::start(&mut scene.serve_without_model());
    for (run, revoked, granted) in [(1, 0, 1), (2, 0, 1), (3, 1, 2)] {
        scene.github.world().revoked_tokens = revoked;
        scene.say(&server, "triager", "/diagnose");
        server.wait_for("done", run);
        assert_eq!(server.attempts("retry"), 0);
        assert_eq!(scene.github.world().tokens.len(), granted);
    }
}
