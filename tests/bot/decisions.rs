//! What a job stores of its decision and its cost, and what the operator sees of that.

use serde_json::{Value, json};

use crate::scene::{Scene, assert_fails, label, labeled, whole_run};
use crate::support::github::Fault;
use crate::support::model::{Gate, Reply};
use crate::support::repository::run;
use crate::support::server::{ADMIN_TOKEN, Server, eventually};

fn serve(scene: &Scene) -> Server {
    Server::start(scene.serve().env("BUGSLEUTH_ADMIN_TOKEN", ADMIN_TOKEN))
}

/// A job's decision, and its page: what stands under "Comment", and the whole.
fn shown(scene: &Scene, server: &Server, id: usize) -> (Value, String, String) {
    let (_, page) = server.exchange(
        "GET",
        &format!("/admin/runs/{id}"),
        &[("authorization", &format!("Bearer {ADMIN_TOKEN}"))],
        "",
    );
    let comment = page
        .split("<h2>")
        .find(|section| section.starts_with("Comment<"));
    (
        scene.jobs()[id - 1]["decision"].clone(),
        comment.unwrap_or_default().into(),
        page,
    )
}

#[test]
fn a_held_run_says_why_and_shows_as_its_comment_only_what_was_written() {
    let (scene, _) = Scene::new();
    scene.github.world().is_public = true;
    scene.model.queue(whole_run("An attacker pays nothing", 3));
    let server = serve(&scene);
    assert_eq!(
        scene.state_after(&server, "issues", &labeled("bug")),
        "held"
    );
    let (decision, comment, page) = shown(&scene, &server, 1);
    assert!(
        decision == "held" && comment.contains("held for review") && !comment.contains("attacker")
    );
    assert!(
        page.contains("the model wrote “attacker”") && page.contains("Result, not posted"),
        "{page}"
    );

    scene.state_after_saying(&server, "triager", "/diagnose publish");
    let (decision, comment, page) = shown(&scene, &server, 1);
    assert!(
        decision == "posted"
            && comment.contains("An attacker pays")
            && !page.contains("not posted")
    );
}

#[test]
fn suspects_that_did_not_replace_a_diagnosis_are_not_shown_as_the_comment() {
    let (scene, _) = Scene::new();
    drop(scene.diagnosed("The first cause"));
    scene.model.queue([
        Reply::text("Nothing found."),
        Reply::text(json!({"affected_files": []})),
    ]);
    let server = serve(&scene);
    scene.state_after_saying(&server, "triager", "/diagnose");
    let (decision, comment, page) = shown(&scene, &server, 2);
    assert!(
        decision == "posted"
            && comment.contains("The first cause")
            && comment.contains("Unconfirmed")
    );
    assert!(
        !comment.contains("Inconclusive")
            && page.contains("Result, not posted")
            && page.contains("Inconclusive")
    );
}

#[test]
fn a_comment_that_the_forge_refused_is_no_comment() {
    let (scene, _) = Scene::new();
    let refusal = (
        "POST /api/v3/repos/acme/shop/issues/7/comments",
        Fault::Status(403),
    );
    scene.github.world().faults.extend([refusal; 20]);
    scene.model.queue(whole_run("Never seen", 3));
    let server = Server::start(scene.serve().envs([
        ("BUGSLEUTH_ADMIN_TOKEN", ADMIN_TOKEN),
        ("BUGSLEUTH_RETRY_WAIT", "1ms"),
    ]));
    assert_eq!(
        scene.state_after(&server, "issues", &labeled("bug")),
        "failed"
    );
    let (decision, comment, page) = shown(&scene, &server, 1);
    assert!(
        decision == "failed_to_post"
            && comment.is_empty()
            && page.contains("Never seen")
            && page.contains("403")
    );
}

#[test]
fn a_cost_is_booked_and_then_known_or_unknown() {
    for (prices, settled) in [
        (r#"{"scripted": {"input": 1, "output": 1}}"#, "known"),
        ("{}", "unknown"),
    ] {
        let (scene, _) = Scene::new();
        std::fs::write(scene.path("prices.json"), prices).unwrap();
        let gate = Gate::default();
        scene
            .model
            .queue(whole_run("A cause", 3).map(|reply| gate.hold(reply.using(1_000))));
        let server = Server::start(
            scene
                .serve()
                .env("BUGSLEUTH_PRICES", scene.path("prices.json")),
        );
        label(&server);
        eventually(|| scene.model.requests().pop());
        assert_eq!(scene.jobs()[0]["cost"], "booked");
        gate.open();
        server.wait_for("done", 1);
        let job = &scene.jobs()[0];
        assert_eq!(job["cost"], settled);
        assert_eq!(job["cost_usd"].as_f64() > Some(0.0), settled == "known");
    }
}

fn question() -> [Reply; 2] {
    [
        Reply::text("Unclear."),
        Reply::text(json!({"affected_files": [], "question": "Which coupon?"})),
    ]
}

#[test]
fn a_question_that_nobody_saw_gets_no_run_on_a_reply() {
    let (scene, _) = Scene::new();
    let server = scene.diagnosed("The cause");
    scene.model.queue(question());
    scene.state_after_saying(&server, "triager", "/diagnose");
    assert!(!scene.our_comment().body.contains("Which coupon?"));
    assert_eq!(
        scene.state_after_saying(&server, "reporter", "Any news?"),
        "none"
    );
}

#[test]
fn publishing_posts_a_held_diagnosis_and_not_the_later_run_that_found_none() {
    let (scene, _) = Scene::new();
    scene.github.world().is_public = true;
    scene
        .model
        .queue(whole_run("An attacker pays nothing", 3).chain(question()));
    let server = serve(&scene);
    for command in ["/diagnose", "/diagnose", "/diagnose publish"] {
        scene.state_after_saying(&server, "triager", command);
    }
    let states: Vec<_> = scene
        .jobs()
        .iter()
        .map(|job| job["state"].clone())
        .collect();
    assert_eq!(states, ["done", "silent", "done"]);
    assert!(
        scene
            .our_comment()
            .body
            .contains("An attacker pays nothing")
    );
}

#[test]
fn saving_a_job_that_has_no_record_leaves_the_file_as_it_was() {
    let (scene, _) = Scene::new();
    scene.set_on_issue("state", json!("closed"));
    let state = scene.state_after(&serve(&scene), "issues", &labeled("bug"));
    assert_eq!(state, "skipped");
    let file = scene.path("saved.jsonl");
    std::fs::write(&file, "earlier").unwrap();
    let flags = ["show", "1", "--format", "json", "--save"];
    let output = run(scene.command("jobs").args(flags).arg(&file));
    assert_fails(&output, &["no record to save"]);
    assert_eq!(std::fs::read_to_string(file).unwrap(), "earlier");
}
