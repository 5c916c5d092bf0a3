//! A diagnosis that is called wrong or dismissed, and who may do so.

use serde_json::{Value, json};

use crate::scene::{self, ISSUE, Scene, whole_run};
use crate::stage::{Stage, on_both_forges};
use crate::support::github::APP_LOGIN;
use crate::support::model::{Gate, Reply};
use crate::support::repository::run;
use crate::support::server::{Server, eventually};

on_both_forges!(
    a_rejection_stays_with_the_issue_and_counts_in_the_score,
    a_rejected_or_dismissed_diagnosis_is_not_cited_elsewhere,
    a_reporter_cannot_dismiss_what_a_maintainer_asked_for,
);

fn a_rejection_stays_with_the_issue_and_counts_in_the_score(stage: &impl Stage) {
    let scene = stage.scene();
    stage.diagnose("The first");
    stage.tell("reporter", "/bugsleuth wrong STRANGER", "refused");
    let gate = Gate::default();
    scene
        .model
        .queue(whole_run("The second", 3).map(|reply| gate.hold(reply)));
    stage.say(
        "maintainer",
        "/bugsleuth wrong percentages are amounts here",
    );
    eventually(|| stage.our_comment().contains("**Withdrawn.**").then_some(()));
    assert!(!stage.our_comment().contains("The first"));
    gate.open();
    stage.server().wait_for("done", 2);
    insta::assert_snapshot!("after_a_rejection", stage.snapshot());

    scene.model.queue(whole_run("The third", 3));
    stage.tell("maintainer", "/diagnose", "done");
    let briefing = scene.last_briefing();
    assert!(
        briefing.contains("<earlier>\nThe first\n")
            && briefing.contains("\n+    return price *")
            && briefing.contains("</earlier>\n- maintainer: percentages are amounts here")
            && !briefing.contains("STRANGER"),
        "{briefing}"
    );
    let scores: Value =
        serde_json::from_slice(&run(scene.command("score").args(["--format", "json"])).stdout)
            .unwrap();
    assert_eq!(scores[0]["rejected"], 1);
}

fn a_rejected_or_dismissed_diagnosis_is_not_cited_elsewhere(stage: &impl Stage) {
    let model = &stage.scene().model;
    let cited_by_a_twin = |done| {
        model.queue(whole_run("The same", 3));
        let comment = stage.diagnose_twin().remove(0);
        stage.server().wait_for("done", done);
        comment
            .split_once("The diagnosis of ")
            .map(|(_, rest)| rest.split(' ').next().unwrap().to_owned())
    };
    stage.diagnose("The cause");
    let first = cited_by_a_twin(2).unwrap();

    model.queue([
        Reply::text("Unclear."),
        Reply::text(json!({"affected_files": []})),
    ]);
    stage.tell("maintainer", "/bugsleuth wrong", "done");
    assert_ne!(cited_by_a_twin(4).unwrap(), first);

    model.queue(whole_run("Again", 3));
    stage.tell("maintainer", "/diagnose", "done");
    assert_eq!(cited_by_a_twin(6).unwrap(), first);
    stage.tell("maintainer", "/diagnose dismiss", "done");
    assert_ne!(cited_by_a_twin(8).unwrap(), first);
}

fn a_reporter_cannot_dismiss_what_a_maintainer_asked_for(stage: &impl Stage) {
    stage.diagnose("The cause");
    stage.tell("reporter", "/diagnose dismiss", "refused");
    assert_eq!(stage.our_comments().len(), 1);
}

#[test]
fn only_the_reporter_may_dismiss_a_comment_that_nobody_asked_for() {
    let (scene, _) = Scene::new();
    scene.model.queue(whole_run("The cause", 3));
    let server = Server::start(&mut scene.serve());
    assert_eq!(
        scene.state_after(&server, "issues", &scene::labeled_by_reporter(ISSUE)),
        "done"
    );
    assert_eq!(
        scene.state_after_saying(&server, "reader", "/bugsleuth dismiss"),
        "refused"
    );
    assert_eq!(
        scene.state_after_saying(&server, "reporter", "/bugsleuth dismiss"),
        "done"
    );
    assert!(
        scene
            .github
            .world()
            .comments
            .iter()
            .all(|comment| comment.author != APP_LOGIN)
    );
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_the_reporter_may_dismiss_a_comment_that_nobody_asked_for() {
    let stage = crate::stage::OnGitea::start();
    stage.gitea.set_role("reporter", "write");
    let labels = [stage.gitea.list("/labels")[0]["id"].clone()];
    // Only a writer can label, so the role goes before the bot can look at it.
    let paused = rustix::process::Signal::STOP;
    stage.server.signal(paused);
    let issue = stage.gitea.call(
        "reporter",
        "POST",
        "/issues",
        json!({"title": crate::stage::TITLE, "labels": labels}),
    );
    let issue = issue["number"].as_u64().unwrap();
    stage.gitea.set_role("reporter", "read");
    stage.scene.model.queue(whole_run("The cause", 3));
    stage.server.signal(rustix::process::Signal::CONT);
    stage.server.wait_for("done", 1);
    assert_eq!(stage.gitea.our_comments(issue).len(), 1);
    stage.gitea.say(issue, "reporter", "/diagnose dismiss");
    stage.server.wait_for("done", 2);
    assert_eq!(stage.gitea.our_comments(issue), []);
}
