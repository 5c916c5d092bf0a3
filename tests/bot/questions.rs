//! A maintainer's question, and its one reply.

use crate::action;
use crate::scene::{self, ISSUE, Scene, answer, draft, whole_answer, whole_run};
use crate::stage::{Stage, on_both_forges};
use crate::support::github::Fault;
use crate::support::model::{Gate, Reply};
use crate::support::repository::run;
use crate::support::server::{Server, eventually};

on_both_forges!(
    a_question_gets_one_reply_from_the_diagnosis_its_code_and_the_thread,
    an_answer_that_changes_the_diagnosis_updates_the_first_comment,
    an_answer_with_a_false_citation_is_withheld,
    on_a_held_issue_the_answer_is_held_until_it_is_published,
);

fn a_question_gets_one_reply_from_the_diagnosis_its_code_and_the_thread(stage: &impl Stage) {
    let scene = stage.scene();
    stage.diagnose("It subtracts the percentage.");
    let first = stage.our_comment();
    scene.model.queue(whole_answer(answer(
        "Only `cart_total` calls it. Ask @reporter about #1.",
    )));
    let asked = stage.tell(
        "maintainer",
        "/bugsleuth ask Who else calls it?\nThe invoices?",
        "done",
    );
    assert_eq!(stage.our_comments()[0].1, first);
    assert_eq!(stage.reactions(asked), ["eyes", "rocket"]);
    insta::assert_snapshot!("a_reply", stage.snapshot());
    let briefing = scene.last_briefing();
    for expected in [
        "190 instead of 180",
        "It subtracts the percentage.",
        "cited by you",
        scene::FAULTY_LINE,
        "Who else calls it?\nThe invoices?",
    ] {
        assert!(briefing.contains(expected), "no {expected:?} in {briefing}");
    }
    assert!(
        scene
            .prompts()
            .contains("You have 3 calls to any tool, and 2 more")
    );

    scene.model.queue(whole_answer(answer("No.")));
    stage.tell("maintainer", "/bugsleuth ask And the tests?", "done");
    assert!(
        scene
            .last_briefing()
            .contains("Your answer: Only `cart_total` calls it.")
    );
    assert_eq!(stage.our_comments().len(), 3);
}

fn an_answer_that_changes_the_diagnosis_updates_the_first_comment(stage: &impl Stage) {
    stage.diagnose("The first");
    let mut revising = answer("You are right.");
    revising["revises_diagnosis"] = true.into();
    stage.scene().model.queue(
        whole_answer(revising)
            .into_iter()
            .chain([Reply::text(draft("The second", 3))]),
    );
    stage.tell(
        "maintainer",
        "/bugsleuth ask Is it not the other way round?",
        "done",
    );
    insta::assert_snapshot!("a_revision", stage.snapshot());
}

fn an_answer_with_a_false_citation_is_withheld(stage: &impl Stage) {
    stage.diagnose("The cause");
    let mut misquoted = answer("INVENTED");
    misquoted["citations"][0]["quote"] = "return price / percent".into();
    let drafts = [
        misquoted,
        answer("INVENTED in shop/tax.py."),
        answer("INVENTED at `discount.py:90`."),
    ];
    stage.scene().model.queue(
        [Reply::text("**Answer**: so.")]
            .into_iter()
            .chain(drafts.map(Reply::text)),
    );
    stage.tell("maintainer", "/bugsleuth ask Where?", "done");
    let reply = stage.our_comments().remove(1).1;
    assert!(
        reply.contains("failed the checks") && !reply.contains("INVENTED"),
        "{reply}"
    );
}

fn on_a_held_issue_the_answer_is_held_until_it_is_published(stage: &impl Stage) {
    stage.make_public();
    stage
        .scene()
        .model
        .queue(whole_run("An attacker can pay nothing.", 3));
    stage.label("bug");
    stage.server().wait_for("held", 1);
    stage
        .scene()
        .model
        .queue(whole_answer(answer("A coupon of 200 does it.")));
    stage.tell("maintainer", "/bugsleuth ask How?", "held");
    insta::assert_snapshot!("a_held_reply", stage.snapshot());

    stage.tell("maintainer", "/bugsleuth publish", "done");
    let ours = stage.our_comments();
    assert!(
        ours.len() == 2
            && ours[0].1.contains("pay nothing")
            && ours[1].1.contains("A coupon of 200"),
        "{ours:#?}"
    );
}

fn replies(scene: &Scene) -> Vec<String> {
    let comments = scene.github.world().comments.clone();
    comments
        .into_iter()
        .map(|comment| comment.body)
        .filter(|text| text.starts_with("<!-- bugsleuth:reply"))
        .collect()
}

#[test]
fn a_kill_or_a_lost_answer_leaves_one_reply_and_pays_once() {
    let (scene, _) = Scene::new();
    let server = scene.diagnosed("The cause");
    scene.model.queue(whole_answer(answer("Once.")));
    scene.github.world().faults.extend([(
        "POST /api/v3/repos/acme/shop/issues/7/comments",
        Fault::LostAnswer,
    )]);
    scene.say(&server, "maintainer", "/bugsleuth ask Why?");
    eventually(|| replies(&scene).pop());
    drop(server);
    let _server = Server::start(&mut scene.serve());
    eventually(|| (scene.jobs()[1]["state"] == "done").then_some(()));
    assert_eq!(
        (replies(&scene).len(), scene.model.requests().len()),
        (1, 5)
    );
}

#[test]
fn questions_during_a_run_wait_for_it_and_each_gets_its_reply() {
    let (scene, _) = Scene::new();
    let gate = Gate::default();
    scene
        .model
        .queue(whole_run("The cause", 3).map(|reply| gate.hold(reply)));
    scene.model.queue(
        ["One.", "Two."]
            .map(answer)
            .into_iter()
            .flat_map(whole_answer),
    );
    let server = Server::start(&mut scene.serve());
    scene::label(&server);
    scene.say(&server, "maintainer", "/bugsleuth ask First?");
    scene.say(&server, "maintainer", "/bugsleuth ask Second?");
    server.wait_for("admitted", 3);
    gate.open();
    server.wait_for("done", 3);
    let replies = replies(&scene);
    assert!(
        replies.len() == 2 && replies[0].contains("One.") && replies[1].contains("Two."),
        "{replies:#?}"
    );
}

#[test]
fn a_question_is_told_of_a_cap_a_failure_or_the_lack_of_a_model() {
    let (scene, _) = Scene::new();
    let ask = |command: &mut std::process::Command| {
        scene.state_after_saying(&Server::start(command), "maintainer", "/bugsleuth ask Why?");
        replies(&scene).pop().unwrap()
    };
    assert!(ask(&mut scene.serve_without_model()).contains("has named none"));
    scene.model.queue([Reply::error(401, "Bad key")]);
    assert!(ask(&mut scene.serve()).contains("refused the key"));
    scene.model.queue(whole_answer(answer("So.")));
    assert!(ask(&mut scene.serve()).contains("So."));

    let server = Server::start(scene.serve().env("BUGSLEUTH_DAILY_RUNS", "1"));
    scene.say(&server, "maintainer", "/bugsleuth ask Why?");
    server.wait_for("deferred", 1);
    assert!(replies(&scene).pop().unwrap().contains("daily cap"));
    scene.model.queue(whole_answer(answer("At last.")));
    crate::support::database::pass_a_day(&scene.database_url());
    server.wait_for("done", 1);
    assert!(replies(&scene).pop().unwrap().contains("At last."));
    assert_eq!(replies(&scene).len(), 4);
}

#[test]
fn the_action_answers_and_is_corrected_from_the_thread_alone() {
    let (scene, _) = Scene::new();
    let handle = |name, event| {
        assert!(
            run(&mut action::command(&scene, name, event))
                .status
                .success()
        )
    };
    let say = |text| {
        let comment = scene.github.world().add_comment(ISSUE, "maintainer", text);
        handle("issue_comment", scene::commented(&comment));
    };
    scene
        .model
        .queue(whole_run("The first", 3).chain(whole_answer(answer("Because."))));
    handle("issues", action::labeled_by_maintainer("bug"));
    say("/bugsleuth ask Why?");
    assert!(
        scene.last_briefing().contains("The first")
            && scene.last_briefing().contains("cited by you")
    );
    assert!(replies(&scene)[0].contains("Because."));

    scene
        .model
        .queue(whole_run("The second", 3).chain(whole_run("The third", 3)));
    say("/bugsleuth wrong it is the tax");
    let briefing = scene.last_briefing();
    assert!(
        briefing.contains("The first")
            && briefing.contains("</earlier>\n- maintainer: it is the tax"),
        "{briefing}"
    );
    say("/diagnose");
    assert!(
        scene
            .last_briefing()
            .contains("- maintainer: it is the tax")
    );
    say("/bugsleuth remember Prices are in cents.");
    assert!(
        scene.github.world().comments[0]
            .body
            .contains("keeps no notes")
    );
}
