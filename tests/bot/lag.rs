//! GitHub's refusals that pass within seconds.

use std::time::Duration;

use crate::scene::{Scene, label, whole_run};
use crate::support::github::{Fault, TokenLag};
use crate::support::server::Server;

#[test]
fn a_new_token_is_given_time_by_the_api_and_by_git() {
    for (paths, status) in [("/", 401), ("/", 403), ("/", 404), (".git/", 404)] {
        let (scene, _) = Scene::new();
        let time = Duration::from_millis(1500);
        scene.github.world().token_lag = Some(TokenLag {
            paths,
            status,
            time,
        });
        let server = scene.diagnosed("In time");
        assert!(scene.our_comment().body.contains("In time"));
        assert_eq!(
            (server.attempts("retry"), scene.github.world().tokens.len()),
            (0, 1)
        );
    }
}

#[test]
fn one_404_for_a_new_token_does_not_hide_the_configuration() {
    let (scene, _) = Scene::new();
    scene.configure("use_model: false");
    let server = Server::start(&mut scene.serve());
    scene
        .github
        .world()
        .faults
        .push_back(("/contents/", Fault::Status(404)));
    label(&server);
    server.wait_for("done", 1);
    assert!(scene.prompts().is_empty());
}

#[test]
fn a_passing_404_or_a_write_that_was_too_quick_loses_no_comment() {
    let posting = "POST /api/v3/repos/acme/shop/issues/7/comments";
    for (request, fault, times) in [
        // Twice, so that the second look that a new token gets is not what saves it.
        (
            "GET /api/v3/repos/acme/shop/issues/7",
            Fault::Status(404),
            2,
        ),
        (posting, Fault::Status(404), 2),
        (posting, Fault::TooQuick, 1),
    ] {
        let (scene, _) = Scene::new();
        scene
            .github
            .world()
            .faults
            .extend(vec![(request, fault); times]);
        scene.model.queue(whole_run("Not lost", 3));
        let server = Server::start(&mut scene.serve());
        label(&server);
        server.wait_for("done", 1);
        assert!(scene.our_comment().body.contains("Not lost"));
        assert!(scene.github.world().faults.is_empty());
    }
}
