//! The labels for outcomes.

use serde_json::json;

use crate::scene::{Scene, whole_run};
use crate::stage::{Stage, on_both_forges};
use crate::support::model::Reply;

const CONFIG: &str = ".github/bugsleuth.yml";

on_both_forges!(
    labels_follow_the_result_and_leave_peoples_own_alone,
    a_held_result_shows_no_label
);

fn ask_for_more(scene: &Scene) {
    let question = json!({"affected_files": [], "question": "Which coupon was it?"});
    scene.model.queue([
        Reply::text("The report says too little."),
        Reply::text(question),
    ]);
}

fn labels_follow_the_result_and_leave_peoples_own_alone(stage: &impl Stage) {
    let model = &stage.scene().model;
    stage.commit(&[(CONFIG, "labels:\n  needs_information: needs info\n  diagnosed: confirmed bug\n  duplicate: urgent\n")]);
    stage.set_label("urgent", true);
    ask_for_more(stage.scene());
    stage.tell("maintainer", "/diagnose", "done");
    assert_eq!(stage.labels(), ["needs info", "urgent"]);
    model.queue(whole_run("The cause", 3));
    stage.tell("maintainer", "/diagnose", "done");
    assert_eq!(stage.labels(), ["confirmed bug", "urgent"]);

    stage.commit(&[(CONFIG, "labels: {diagnosed: looked at}\n")]);
    stage.tell("maintainer", "/diagnose help", "done");
    assert_eq!(stage.labels(), ["looked at", "urgent"]);
    stage.set_label("looked at", false);
    stage.tell("maintainer", "/diagnose help", "done");
    assert_eq!(stage.labels(), ["urgent"]);

    stage.commit(&[(CONFIG, "labels: {diagnosed: confirmed bug}\n")]);
    stage.tell("maintainer", "/diagnose help", "done");
    assert_eq!(stage.labels(), ["confirmed bug", "urgent"]);
    stage.tell("maintainer", "/diagnose dismiss", "done");
    assert_eq!(stage.labels(), ["urgent"]);
    assert_eq!(model.requests().len(), 5, "our own label starts no run");
}

fn a_held_result_shows_no_label(stage: &impl Stage) {
    stage.commit(&[(CONFIG, "labels: {diagnosed: looked at}\n")]);
    stage.make_public();
    stage
        .scene()
        .model
        .queue(whole_run("It is an SQL injection.", 3));
    stage.tell("maintainer", "/diagnose", "held");
    assert!(stage.labels().is_empty() && !stage.our_comment().contains("diagnosed="));
    stage.tell("maintainer", "/diagnose publish", "done");
    assert_eq!(stage.labels(), ["looked at"]);
}
