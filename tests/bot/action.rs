//! `bugsleuth action`

use std::process::Command;

use serde_json::{Value, json};

use crate::scene::{
    ISSUE, Scene, answer, commented, labeled, labeled_by_reporter, whole_answer, whole_run,
};
use crate::support::github::{WORKFLOW_TOKEN, shapes, traffic};
use crate::support::repository::{bugsleuth, run};

pub fn command(scene: &Scene, name: &str, mut event: Value) -> Command {
    event["installation"].take();
    let event = shapes::webhook(name, &event).to_string();
    traffic::record_webhook(name, &event);
    std::fs::write(scene.path("event.json"), event).unwrap();
    let mut command = bugsleuth(&scene.path("data"));
    command
        .arg("action")
        .envs([
            ("GITHUB_EVENT_NAME", name),
            ("GITHUB_TOKEN", WORKFLOW_TOKEN),
            ("BUGSLEUTH_WRITE_INTERVAL", "0"),
            ("BUGSLEUTH_RECHECK_AFTER", "2s"),
            ("GITHUB_API_URL", &scene.github.api_url()),
        ])
        .envs([
            ("GITHUB_EVENT_PATH", &*scene.path("event.json")),
            ("GITHUB_WORKSPACE", scene.repository.path()),
        ]);
    scene.name_model(&mut command);
    command
}

pub fn labeled_by_maintainer(label: &str) -> Value {
    let mut event = labeled(label);
    event["sender"] = json!({"login": "maintainer"});
    event
}

/// What it prints.
pub fn handle(scene: &Scene, name: &str, event: Value) -> String {
    let output = run(&mut command(scene, name, event));
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn only_a_maintainer_gets_the_model_and_there_is_one_comment() {
    let (scene, _) = Scene::new();
    scene.write_issue(
        "`apply_discount` in shop/discount.py subtracts the percentage",
        None,
    );
    let said = |author| commented(&scene.github.world().add_comment(ISSUE, author, "/diagnose"));
    assert!(
        handle(&scene, "issues", labeled_by_maintainer("question")).starts_with("Nothing to do")
    );
    assert!(handle(&scene, "issues", labeled_by_reporter(ISSUE)).contains("up to date"));
    assert!(handle(&scene, "issues", labeled_by_reporter(ISSUE)).contains("has its comment"));
    assert!(handle(&scene, "issue_comment", said("reporter")).starts_with("Refused"));
    assert!(
        scene.prompts().is_empty()
            && scene.github.world().comments[0]
                .body
                .contains("**Suspects.**")
    );

    scene
        .model
        .queue(whole_run("By label", 3).chain(whole_run("By command", 3)));
    handle(&scene, "issues", labeled_by_maintainer("bug"));
    handle(&scene, "issue_comment", said("triager"));
    let world = scene.github.world();
    let ours: Vec<_> = world
        .comments
        .iter()
        .filter(|comment| comment.author == "github-actions[bot]")
        .collect();
    assert!(ours.len() == 1 && ours[0].body.contains("By command"));
    assert!(
        !world
            .requests
            .iter()
            .any(|request| request.contains(".git/"))
            && !scene.path("data").exists()
    );
}

#[test]
fn a_possible_vulnerability_reaches_neither_the_issue_nor_the_log_until_it_is_published() {
    let (scene, _) = Scene::new();
    scene.github.world().is_public = true;
    scene.model.queue(
        whole_run("An attacker pays nothing", 3).chain(whole_run("An attacker pays nothing", 3)),
    );
    for (command, is_posted) in [("/diagnose", false), ("/diagnose publish", true)] {
        let event = commented(&scene.github.world().add_comment(ISSUE, "triager", command));
        assert!(!handle(&scene, "issue_comment", event).contains("attacker"));
        assert_eq!(
            scene.github.world().comments[1].body.contains("attacker"),
            is_posted
        );
    }
}

#[test]
fn a_failure_promises_no_other_attempt_and_fails_the_step() {
    let (scene, _) = Scene::new();
    let busy = || crate::support::model::Reply::raw(503, "busy");
    scene
        .model
        .queue([busy(), crate::support::model::Reply::raw(401, "bad key")]);
    let output = run(&mut command(&scene, "issues", labeled_by_maintainer("bug")));
    assert_eq!(output.status.code(), Some(1));
    let world = scene.github.world();
    let comment = &world.comments[0].body;
    assert!(
        comment.contains("run failed") && !comment.contains("tried again"),
        "{comment}"
    );
    assert!(
        !world
            .requests
            .iter()
            .any(|request| request.starts_with("PATCH"))
    );
}

#[test]
fn a_mention_is_read_as_by_the_server_and_the_sample_workflow_lets_it_through() {
    let (scene, _) = Scene::new();
    let login = "github-actions";
    let condition = format!("format('@{{0}}', vars.BUGSLEUTH_LOGIN || '{login}')");
    assert!(include_str!("../../deploy/workflow.yml").contains(&condition));
    let say = |text: &str| {
        let text = text.replace("BOT", login);
        let event = commented(&scene.github.world().add_comment(ISSUE, "triager", &text));
        handle(&scene, "issue_comment", event)
    };
    let ours = || {
        let mut comments = scene.github.world().comments.clone();
        comments.retain(|comment| comment.author.starts_with(login));
        comments.len()
    };
    scene.model.queue(
        whole_run("The first", 3)
            .chain(whole_run("The second", 3))
            .chain(whole_run("The third", 3))
            .chain(whole_answer(answer("Because."))),
    );
    say("@BOT diagnose");
    assert!(say("Thanks @BOT").starts_with("Nothing to do"));
    say("@BOT wrong it is the tax");
    say("@BOT diagnose");
    assert!(scene.last_briefing().contains("- triager: it is the tax"));
    assert_eq!(ours(), 1);
    say("@BOT why?");
    assert_eq!((ours(), scene.model.requests().len()), (2, 11));
}
