//! Proofs in the server and the Action.

use serde_json::json;

use crate::action;
use crate::scene::{
    self, DISCOUNT, FAULTY_FILE, ISSUE, Scene, exploration, label, labeled_by_reporter,
};
use crate::support::engine::{
    PATH, TENTH_OFF, UNITTEST, allow_podman, image, test_file, with_test,
};
use crate::support::model::Reply;
use crate::support::repository::run;
use crate::support::server::{Server, eventually};

const PROVED: &str = "**Reproduced.** The test below fails with `AssertionError: 190 != 180`. It passes with the change.";

fn configure(scene: &Scene, image: &str) {
    scene.configure(&format!("test:\n  run: {UNITTEST}\n  image: {image}\n"));
}

fn answer(scene: &Scene, lines: &str) {
    let draft = with_test(scene::draft("It subtracts.", 3), lines);
    scene
        .model
        .queue(exploration().into_iter().chain([Reply::text(draft)]));
}

/// Returns the commit that brought the bug.
fn regress(scene: &Scene) -> String {
    let right = DISCOUNT.replace("price - percent", "price * (100 - percent) / 100");
    scene.repository.set_ref(
        "refs/tags/v1.0",
        &scene.repository.commit(&[(FAULTY_FILE, &right)]),
    );
    scene.repository.commit(&[(FAULTY_FILE, DISCOUNT)])
}

#[test]
fn a_repositorys_file_alone_runs_nothing() {
    let (scene, _) = Scene::new();
    configure(&scene, "python:3");
    answer(&scene, TENTH_OFF);
    let server = Server::start(scene.serve().env("PATH", PATH));
    label(&server);
    server.wait_for("done", 1);
    let comment = scene.our_comment().body;
    assert!(
        comment.contains("Regression test (not run)") && !comment.contains("**Not run."),
        "{comment}"
    );

    let refused = run(scene.serve().env("BUGSLEUTH_PROOF_ENGINE", "bubblewrap"));
    assert!(String::from_utf8_lossy(&refused.stderr).contains("containers only"));
}

#[test]
#[ignore = "needs .ci/with-image"]
fn in_a_container_a_maintainers_run_is_proved_in_an_allowed_image_and_then_bisected() {
    let (scene, _) = Scene::new();
    let culprit = regress(&scene);
    configure(&scene, &image());
    let server = Server::start(allow_podman(&mut scene.serve()));
    answer(&scene, TENTH_OFF);
    server.deliver("issues", &labeled_by_reporter(ISSUE));
    server.wait_for("done", 1);
    assert!(scene.our_comment().body.contains("(not run)"));

    answer(&scene, TENTH_OFF);
    scene.say(&server, "maintainer", "/diagnose");
    let first = eventually(|| Some(scene.our_comment().body).filter(|body| body.contains(PROVED)));
    assert!(!first.contains("first fails"), "{first}");
    server.wait_for("done", 2);
    let comment = scene.our_comment().body;
    assert!(
        comment.contains(&format!("The test first fails at [`{}`]", &culprit[..7])),
        "{comment}"
    );
    let score = run(scene.command("score").args(["--format", "json"]));
    let score: serde_json::Value = serde_json::from_slice(&score.stdout).unwrap();
    assert_eq!(score[0]["proofs"], json!({"fixed": 1}));

    configure(&scene, "localhost/another:1");
    answer(&scene, TENTH_OFF);
    scene.say(&server, "maintainer", "/diagnose");
    server.wait_for("done", 3);
    assert!(
        scene
            .our_comment()
            .body
            .contains("**Not run.** The image is not among")
    );
}

#[test]
#[ignore = "needs .ci/with-image"]
fn in_a_container_a_slow_proof_holds_up_no_other_issue_and_outlives_a_restart() {
    let (scene, _) = Scene::new();
    configure(&scene, &image());
    let serve = |time| {
        let settings = [
            ("BUGSLEUTH_WORKERS", "1"),
            ("BUGSLEUTH_LEASE", "4s"),
            ("BUGSLEUTH_PROOF_TIMEOUT", time),
        ];
        Server::start(allow_podman(&mut scene.serve()).envs(settings))
    };
    let endless = "import time; time.sleep(600)";
    answer(&scene, endless);
    let server = serve("10m");
    label(&server);
    eventually(|| (scene.model.requests().len() == 3).then_some(()));
    scene.copy_issue(8);
    answer(&scene, TENTH_OFF);
    server.deliver("issues", &labeled_by_reporter(8));
    server.wait_for("done", 1);

    drop(server);
    scene.model.queue([Reply::text(with_test(
        scene::draft("It subtracts.", 3),
        endless,
    ))]);
    serve("3s").wait_for("done", 1);
    let comments = scene.github.world().comments.clone();
    let is_kept = |body: &str| {
        body.contains("It subtracts.") && body.contains("**Not run.** A run went over a limit")
    };
    assert!(
        comments.len() == 2 && is_kept(&comments[1].body),
        "{comments:#?}"
    );
}

#[test]
#[ignore = "needs .ci/with-image"]
fn in_a_container_doctor_tries_each_repositorys_block() {
    let (scene, _) = Scene::new();
    scene
        .repository
        .commit(&[("tests/test_discount.py", &test_file("pass"))]);
    configure(&scene, &image());
    let serve = scene.serve_without_model();
    let mut doctor = scene.command("doctor");
    doctor.envs(serve.get_envs().map(|(name, value)| (name, value.unwrap())));
    let said = String::from_utf8(run(allow_podman(&mut doctor).arg("--try-tests")).stdout).unwrap();
    assert!(said.contains("tests/test_discount.py` passes"), "{said}");
}

#[test]
#[ignore = "needs bubblewrap"]
fn in_the_sandbox_the_action_proves_and_bisects() {
    let (scene, _) = Scene::new();
    let culprit = regress(&scene);
    configure(&scene, "python:3");
    answer(&scene, TENTH_OFF);
    let mut command = action::command(&scene, "issues", action::labeled_by_maintainer("bug"));
    let output = run(command
        .env("PATH", PATH)
        .env("BUGSLEUTH_PROOF_ENGINE", "bubblewrap"));
    let comment = scene.github.world().comments[0].body.clone();
    let first_fails = format!("first fails at [`{}`]", &culprit[..7]);
    assert!(
        comment.contains(PROVED) && comment.contains(&first_fails),
        "{comment} {output:?}"
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn in_the_sandbox_a_comment_that_is_deleted_during_the_actions_bisection_stays_deleted() {
    let (scene, _) = Scene::new();
    regress(&scene);
    configure(&scene, "python:3");
    answer(&scene, &format!("import time; time.sleep(1); {TENTH_OFF}"));
    let mut command = action::command(&scene, "issues", action::labeled_by_maintainer("bug"));
    command
        .env("PATH", PATH)
        .env("BUGSLEUTH_PROOF_ENGINE", "bubblewrap");
    std::thread::scope(|scope| {
        scope.spawn(|| run(&mut command));
        eventually(|| scene.github.world().comments.pop());
    });
    assert!(scene.github.world().comments.is_empty());
}
