//! Earlier issues and fixes: what the explorer is shown of them, and the answers that rest on them.

use serde_json::{Value, json};

use crate::scene::{
    DISCOUNT, FAULTY_FILE, FAULTY_LINE, ISSUE, Scene, draft, label, label_issue, whole_run,
};
use crate::stage::{Stage, on_both_forges};
use crate::support::github::Fault;
use crate::support::github::USER_TOKEN;
use crate::support::model::Reply;
use crate::support::repository::run;
use crate::support::server::Server;

const RIGHT: &str = "    return price * (100 - percent) / 100";

on_both_forges!(
    a_duplicate_names_the_issue_and_closes_nothing,
    a_bug_that_is_reported_again_after_its_fix_is_fixed_already,
    a_rejected_or_hidden_result_is_not_passed_on,
    a_regression_names_the_commit_that_it_undoes,
);

fn known(kind: &str, field: &str, value: impl Into<Value>) -> Reply {
    let mut draft = draft("It is the same subtraction.", 3);
    (draft["kind"], draft["affected_files"], draft[field]) = (kind.into(), json!([]), value.into());
    Reply::text(draft)
}

fn reading(path: &str) -> [Reply; 2] {
    [
        Reply::calls(&[("read_file", json!({"path": path}))]),
        Reply::text("As before."),
    ]
}

fn a_duplicate_names_the_issue_and_closes_nothing(stage: &impl Stage) {
    let (first, model) = (stage.number(), &stage.scene().model);
    stage.diagnose("The first cause");
    stage.say("maintainer", "Seen on staging too.");
    model.queue(reading(&format!("issue/{first}")));
    model.queue([
        known("duplicate", "issue", 99),
        known("duplicate", "issue", first),
    ]);
    let comment = &stage.diagnose_twin()[0];
    assert!(
        comment.contains(&format!("**Duplicate of #{first}.** It is the same")),
        "{comment}"
    );
    let briefing = stage.scene().last_briefing();
    assert!(
        briefing.contains(&format!("issue/{first}, open: Cart total"))
            && briefing.contains("The first cause")
    );
    let prompts = stage.scene().prompts();
    assert!(
        prompts.contains("Seen on staging too.") && prompts.contains("99 is none of the issues")
    );
}

fn a_bug_that_is_reported_again_after_its_fix_is_fixed_already(stage: &impl Stage) {
    stage.diagnose("The cause");
    stage.tag("v1.0");
    stage.fix(FAULTY_FILE, &DISCOUNT.replace(FAULTY_LINE, RIGHT));
    stage.server().wait_for("done", 2);
    let fix = git2::Repository::open(stage.scene().repository.path())
        .unwrap()
        .refname_to_id("HEAD")
        .unwrap()
        .to_string();
    for release in ["in no release yet", "first released in `v1.1`"] {
        stage.scene().model.queue(reading(&format!("commit/{fix}")));
        stage
            .scene()
            .model
            .queue([known("already_fixed", "commit", &fix[..7])]);
        let comment = &stage.diagnose_twin()[0];
        assert!(
            comment.contains("**Already fixed.**")
                && comment.contains(&format!("/commit/{fix})"))
                && comment.contains(release),
            "{comment}"
        );
        let briefing = stage.scene().last_briefing();
        assert!(
            briefing.contains(", closed: Cart total")
                && briefing.contains(&format!("Closed by {}", &fix[..7])),
            "{briefing}"
        );
        stage.tag("v1.1");
    }
}

fn a_rejected_or_hidden_result_is_not_passed_on(stage: &impl Stage) {
    let scene = stage.scene();
    stage.diagnose("The dismissed cause");
    stage.tell("maintainer", "/diagnose dismiss", "done");
    scene.model.queue(whole_run("The hidden cause", 3));
    stage.diagnose_twin();
    assert!(
        scene.last_briefing().contains("issue/")
            && !scene.last_briefing().contains("dismissed cause")
    );

    stage.commit(&[(".github/bugsleuth.yml", "never_read: [shop/discount.py]\n")]);
    scene.model.queue([
        Reply::text("Unclear."),
        Reply::text(json!({"affected_files": []})),
    ]);
    stage.diagnose_twin();
    assert!(!scene.last_briefing().contains("hidden cause"));
}

fn a_regression_names_the_commit_that_it_undoes(stage: &impl Stage) {
    stage.commit(&[(FAULTY_FILE, &DISCOUNT.replace(FAULTY_LINE, RIGHT))]);
    stage.tag("v1.0");
    let culprit = stage.commit(&[(FAULTY_FILE, DISCOUNT)]);
    stage.tag("v1.1");
    let mut draft = draft("The cause", 3);
    draft["commit"] = culprit.clone().into();
    stage
        .scene()
        .model
        .queue(reading(&culprit).into_iter().chain([Reply::text(draft)]));
    stage.label("bug");
    stage.server().wait_for("done", 1);
    let comment = stage.our_comment();
    for words in [
        "**Introduced in** [`",
        "first released in `v1.1`",
        "**Warning:** It undoes work of the commit [`",
        "**Risk** medium",
    ] {
        assert!(comment.contains(words), "{comment}");
    }
}

#[test]
fn with_no_model_a_close_match_is_one_line_until_it_is_deleted() {
    let (scene, _) = Scene::new();
    scene.copy_issue(3);
    scene.copy_issue(4);
    scene.copy_issue(ISSUE + 1);
    let mut world = scene.github.world();
    let other = world.issues.get_mut(&4).unwrap();
    (other.title, other.body) = ("The login page is slow".into(), None);
    drop(world);
    let server = Server::start(&mut scene.serve_without_model());
    label(&server);
    server.wait_for("done", 1);
    assert!(
        scene
            .our_comment()
            .body
            .contains("**Possible duplicate.** #3 is worded much like")
    );
    assert_eq!(
        scene.files_holding("login page"),
        [] as [std::path::PathBuf; 0]
    );

    scene.github.world().issues.remove(&3);
    drop(server);
    let server = Server::start(&mut scene.serve_without_model());
    assert_eq!(
        scene.state_after_saying(&server, "maintainer", "/diagnose"),
        "done"
    );
    assert!(!scene.our_comment().body.contains("duplicate"));
}

#[test]
fn a_held_result_and_a_tracker_that_fails_cost_the_next_issue_nothing() {
    let (scene, _) = Scene::new();
    scene.github.world().is_public = true;
    scene
        .model
        .queue(whole_run("An attacker can set the price", 3));
    let server = Server::start(&mut scene.serve());
    label(&server);
    server.wait_for("held", 1);
    for (number, words) in [(8, "issue/7, open"), (9, "The issues were not searched.")] {
        scene.copy_issue(number);
        scene.model.queue(whole_run("The cause", 3));
        label_issue(&server, number);
        server.wait_for("done", number as usize - 7);
        let briefing = scene.last_briefing();
        assert!(
            briefing.contains(words) && !briefing.contains("attacker"),
            "{briefing}"
        );
        let refusal = ("GET /api/v3/repos/acme/shop/issues?", Fault::Status(422));
        scene.github.world().faults.push_back(refusal);
    }
}

#[test]
fn a_backtest_sees_the_issues_as_they_were_when_its_own_was_filed() {
    let (scene, _) = Scene::new();
    scene.repository.commit_as(
        &format!("Fixes #{ISSUE}"),
        &[(FAULTY_FILE, "mended = True\n")],
    );
    for number in [2, 3, ISSUE + 1] {
        scene.copy_issue(number);
    }
    let mut world = scene.github.world();
    let early = "1960-01-01T00:00:00Z";
    let closed = json!({"state": "closed", "labels": [{"name": "bug"}], "created_at": "1965-01-01T00:00:00Z"});
    world.issues.get_mut(&ISSUE).unwrap().fields = closed;
    world.issues.get_mut(&2).unwrap().fields =
        json!({"state": "closed", "created_at": early, "closed_at": "1968-01-01T00:00:00Z"});
    world.issues.get_mut(&3).unwrap().fields =
        json!({"created_at": early, "lastEditedAt": "1968-01-01T00:00:00Z"});
    world.add_comment(2, "reporter", "In time");
    world.comments[0].updated_at = early.parse().unwrap();
    world.add_comment(2, "maintainer", "GIVEAWAY");
    drop(world);
    scene.model.queue(
        reading("issue/2")
            .into_iter()
            .chain([Reply::text(draft("The cause", 3))]),
    );
    let mut command = scene.command("backtest");
    let output = run(scene.name_model(
        command
            .env("GITHUB_TOKEN", USER_TOKEN)
            .args(["acme/shop", "--yes"]),
    ));
    assert!(output.status.success(), "{output:?}");
    let prompts = scene.prompts();
    assert!(
        prompts.contains("issue/2, open") && prompts.contains("In time"),
        "{prompts}"
    );
    assert!(
        !["GIVEAWAY", "issue/3", "issue/8", "Fixes #"]
            .iter()
            .any(|words| prompts.contains(words))
    );
}
