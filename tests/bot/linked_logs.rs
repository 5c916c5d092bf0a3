//! Logs that a report only links, and those that are too large to hold.

use serde_json::json;

use crate::scene::Scene;
use crate::stage::{BODY, OnGitHub, Stage, on_both_forges};
use crate::support::github::shapes;

const TRACE: &str = "Traceback (most recent call last):\n  File \"shop/discount.py\", line 3, in apply_discount\n    return price - percent\nTypeError: the coupon has no percent\n";

on_both_forges!(
    a_large_log_gives_its_errors_and_its_end,
    a_run_that_cannot_be_read_is_named
);

fn a_large_log_gives_its_errors_and_its_end(stage: &impl Stage) {
    let line = format!("INFO served {}\n", "/cart ".repeat(300));
    let chatter = line.repeat((5 << 20) / line.len());
    stage.attach(
        "server.log",
        format!("{chatter}{TRACE}{chatter}{chatter}the last words\n"),
    );
    stage.diagnose("The cause");
    let briefing = stage.scene().last_briefing();
    assert!(
        briefing.contains("TypeError: the coupon has no percent")
            && briefing.contains("the last words"),
        "{briefing}"
    );
    assert!(!stage.our_comment().contains("Not read"));
}

fn a_run_that_cannot_be_read_is_named(stage: &impl Stage) {
    let files = stage.files_url();
    let home = files
        .trim_end_matches("/blob")
        .trim_end_matches("/src/commit");
    let other = home.replace("/shop", "/other");
    stage.edit_issue(&format!(
        "{BODY} See {home}/actions/runs/31 and {other}/actions/runs/32/job/1."
    ));
    stage.diagnose("The cause");
    let comment = stage.our_comment();
    assert!(
        comment.contains("CI run 31 (") && comment.contains("CI run 32 (of another repository)"),
        "{comment}"
    );
}

fn fail_a_run(scene: &Scene) {
    let log: String = TRACE
        .lines()
        .map(|line| format!("2026-01-02T03:04:05.1234567Z {line}\n"))
        .collect();
    let jobs = [(1, "success"), (2, "failure")]
        .map(|(id, conclusion)| shapes::job(&json!({"id": id, "conclusion": conclusion})));
    let mut world = scene.github.world();
    world.answers.insert(
        "actions/runs/31/jobs".into(),
        json!({"total_count": 2, "jobs": jobs}),
    );
    world.job_logs.insert("2".into(), log);
}

#[test]
fn a_failed_run_is_read_once_the_app_may_read_it() {
    let stage = OnGitHub::start();
    let scene = stage.scene();
    fail_a_run(scene);
    stage.edit_issue(&format!(
        "CI fails on main: {}/acme/shop/actions/runs/31",
        scene.github.url
    ));
    stage.diagnose("The cause");
    assert!(
        stage
            .our_comment()
            .contains("CI run 31 (private or deleted)")
    );

    scene.github.world().app = json!({"permissions": {"actions": "read", "contents": "read", "issues": "write", "metadata": "read"}});
    scene.model.queue(crate::scene::whole_run("The cause", 3));
    stage.tell("maintainer", "/diagnose", "done");
    let briefing = scene.last_briefing();
    assert!(
        briefing.contains(TRACE) && !stage.our_comment().contains("Not read"),
        "{briefing}"
    );
}
