//! What is on an issue follows its history, its audience and the settings, whichever way it came.

use std::time::Duration;

use serde_json::{Value, json};

use crate::scene::{self, DISCOUNT, FAULTY_FILE, Scene, answer, whole_answer, whole_run};
use crate::stage::{BODY, OnGitHub, OnGitea, Stage, TITLE, on_both_forges};
use crate::support::gitea::Who;
use crate::support::github::Fault;
use crate::support::model::Reply;
use crate::support::repository::{TestRepository, run};
use crate::support::server::{Server, WEBHOOK_SECRET, eventually};
use crate::ways::{Filed, InAction, Served, Way, in_every_way};

in_every_way!(
    one_comment_is_asked_about_corrected_and_dismissed,
    private_code_goes_with_its_comment_when_the_tracker_turns_public,
    a_flaw_goes_when_the_tracker_turns_public_and_stays_held_until_it_is_published,
    a_file_that_is_hidden_later_leaves_the_comment_and_reaches_no_model,
    a_diff_goes_when_changes_are_turned_off,
    a_question_about_an_attack_is_held_in_public,
    an_objection_to_the_change_leaves_the_confidence_in_the_cause,
);

on_both_forges!(
    a_rejected_result_is_not_published_from_its_hold,
    a_list_of_notes_goes_once_one_is_forgotten,
    where_nothing_can_be_posted_no_label_pays_and_maintainers_are_told_once,
    the_reporters_answer_is_acknowledged,
    with_no_event_the_later_look_follows_the_audience,
);

const CONFIG: &str = ".github/bugsleuth.yml";
const DIFF: &str = "+    return price * (100 - percent)";

/// A private repository that has the faulty file, and agrees to be read.
fn private_engine(stage: &dyn Stage) -> TestRepository {
    let (code, owner) = (TestRepository::empty(), stage.owner());
    code.commit(&[
        (FAULTY_FILE, DISCOUNT),
        (CONFIG, &format!("read_by: [{owner}/shop]")),
    ]);
    stage.add_repository("engine", &code, false);
    stage.commit(&[(CONFIG, &format!("code: [{owner}/engine]"))]);
    code
}

fn run_with(draft: Value) -> impl Iterator<Item = Reply> {
    scene::exploration().into_iter().chain([Reply::text(draft)])
}

fn one_comment_is_asked_about_corrected_and_dismissed(way: &impl Way) {
    let model = &way.scene().model;
    way.diagnose("The first");
    let (first, text) = way.comments().remove(0);
    assert!(
        text.contains(&way.stage().files_url()) && text.contains(DIFF),
        "{text}"
    );

    model.queue(whole_answer(answer("Because.")));
    way.command("/bugsleuth ask Why?");
    assert!(way.scene().last_briefing().contains("The first"));
    model.queue(whole_run("The second", 3));
    way.command("/bugsleuth wrong it is the tax");
    let comments = way.comments();
    assert!(
        comments.len() == 2 && comments[0].0 == first && comments[1].1.contains("Because."),
        "{comments:#?}"
    );
    assert!(way.text().contains("The second") && !way.text().contains("The first"));

    way.command("/diagnose dismiss");
    assert_eq!(way.comments(), comments[1..]);
    way.command("/diagnose help");
    assert!(way.text().contains("**Commands:**") && !way.text().contains("The second"));
}

fn private_code_goes_with_its_comment_when_the_tracker_turns_public(way: &impl Way) {
    let engine = private_engine(way.stage());
    let model = &way.scene().model;
    model.queue(whole_run("The first", 3));
    way.start(engine.path());
    let (first, text) = way.comments().remove(0);
    assert!(
        text.contains(DIFF) && !text.contains(&way.stage().files_url()),
        "{text}"
    );

    way.stage().make_public();
    model.queue(whole_run("The second", 3));
    way.command("/diagnose");
    // An edit would leave the diff in the comment's history.
    let comments = way.comments();
    assert!(
        comments.len() == 1 && comments[0].0 != first,
        "{comments:#?}"
    );
    assert!(way.text().contains("private code") && !way.text().contains("discount"));
}

fn a_flaw_goes_when_the_tracker_turns_public_and_stays_held_until_it_is_published(way: &impl Way) {
    let model = &way.scene().model;
    let mut flagged = scene::draft("The flaw", 3);
    flagged["possible_vulnerability"] = true.into();
    model.queue(run_with(flagged));
    way.start(way.scene().repository.path());
    assert!(way.text().contains("The flaw"));

    way.stage().make_public();
    for commands in [
        &["/diagnose"][..],
        &["/diagnose help", "/diagnose"],
        &["/bugsleuth wrong"],
        &["/diagnose dismiss", "/diagnose"],
    ] {
        model.queue(whole_run("The flaw, with no flag", 3));
        commands.iter().for_each(|command| way.command(command));
        let text = way.text();
        assert!(
            text.contains("is held") && !text.contains("The flaw"),
            "{commands:?}: {text}"
        );
    }
    model.queue(whole_run("The flaw, with no flag", 3));
    way.command("/diagnose publish");
    assert!(way.text().contains("The flaw, with no flag") && !way.text().contains("is held"));
}

fn a_file_that_is_hidden_later_leaves_the_comment_and_reaches_no_model(way: &impl Way) {
    let scene = way.scene();
    way.diagnose("The cause");
    scene.model.queue(whole_answer(answer("It subtracts.")));
    way.command("/bugsleuth ask Why?");

    way.stage().commit(&[(CONFIG, "never_read: [discount.py]")]);
    scene
        .model
        .queue(whole_answer(json!({"answer": "In the cart."})));
    way.command("/bugsleuth ask Where else?");
    let briefing = scene.last_briefing();
    assert!(briefing.contains("Where else?"));
    for text in [briefing, way.text()] {
        let leaks = ["price - percent", "The cause", "It subtracts."];
        assert!(!leaks.iter().any(|leak| text.contains(leak)), "{text}");
    }
    assert!(way.text().contains("In the cart."));
}

fn a_diff_goes_when_changes_are_turned_off(way: &impl Way) {
    way.diagnose("The cause");
    way.stage().commit(&[(CONFIG, "show_changes: false")]);
    way.command("/diagnose help");
    assert!(way.text().contains("The cause") && !way.text().contains(DIFF));
}

fn a_question_about_an_attack_is_held_in_public(way: &impl Way) {
    way.stage().make_public();
    way.diagnose("The cause");
    way.scene()
        .model
        .queue(whole_answer(answer("With a coupon of 200.")));
    way.command("/bugsleuth ask can an attacker exploit this?");
    let comments = way.comments();
    assert!(
        comments[0].1.contains("The cause") && comments[1].1.contains("is held"),
        "{comments:#?}"
    );
    assert!(!way.text().contains("coupon of 200"));
}

fn an_objection_to_the_change_leaves_the_confidence_in_the_cause(way: &impl Way) {
    way.diagnose("The cause");
    let mut rounded = scene::draft("The cause", 3);
    rounded["proposed_changes"][0]["after"] =
        "    return round(price * (1 - percent / 100))".into();
    way.scene().model.queue(run_with(rounded.clone()));
    way.command("/bugsleuth wrong it must round");
    let text = way.text();
    assert!(
        text.contains("**Confidence** high") && text.contains("It keeps the cause"),
        "{text}"
    );

    way.scene().model.queue(run_with(rounded));
    way.command("/bugsleuth wrong it is the tax");
    assert!(
        way.text().contains("**Confidence** medium"),
        "{}",
        way.text()
    );
}

fn a_late_withdrawal_does_not_erase_the_new_diagnosis(way: &impl Way) {
    let scene = way.scene();
    way.diagnose("The first");
    scene.model.queue(whole_run("The second", 3));
    let late = Duration::from_millis(1500);
    scene
        .github
        .world()
        .faults
        .push_back(("PATCH", Fault::LandsLate(late)));
    way.command("/bugsleuth wrong");
    std::thread::sleep(late);
    eventually(|| way.text().contains("The second").then_some(()));
    assert!(way.comments().len() == 1 && !way.text().contains("Withdrawn"));
}

#[test]
fn a_late_withdrawal_is_undone_in_every_way() {
    a_late_withdrawal_does_not_erase_the_new_diagnosis(&Served(OnGitHub::start()));
    a_late_withdrawal_does_not_erase_the_new_diagnosis(&InAction(OnGitHub::start()));
    a_late_withdrawal_does_not_erase_the_new_diagnosis(&Filed::on_github());
}

fn a_rejected_result_is_not_published_from_its_hold(stage: &impl Stage) {
    let model = &stage.scene().model;
    stage.make_public();
    model.queue(whole_run("An attacker pays nothing", 3));
    stage.tell("maintainer", "/diagnose", "held");
    model.queue([Reply::error(401, "Bad key")]);
    stage.tell("maintainer", "/bugsleuth wrong", "failed");
    stage.tell("maintainer", "/diagnose publish", "done");
    let comment = stage.our_comment();
    assert!(
        comment.contains("nothing to publish") && !comment.contains("attacker"),
        "{comment}"
    );
}

fn a_list_of_notes_goes_once_one_is_forgotten(stage: &impl Stage) {
    stage.tell(
        "maintainer",
        "/bugsleuth remember Prices are in cents.",
        "done",
    );
    stage.tell("maintainer", "/bugsleuth forget", "done");
    assert!(
        stage
            .our_comment()
            .contains("- 1, `maintainer`: Prices are in cents.")
    );
    stage.tell("maintainer", "/bugsleuth forget 1", "done");
    assert_eq!(stage.our_comments(), []);
}

fn doctor(stage: &impl Stage) -> String {
    let mut doctor = stage.as_bot("doctor");
    let output = run(doctor.env("BUGSLEUTH_WEBHOOK_SECRET", WEBHOOK_SECRET));
    String::from_utf8(output.stdout).unwrap()
}

fn where_nothing_can_be_posted_no_label_pays_and_maintainers_are_told_once(stage: &impl Stage) {
    let _engine = private_engine(stage);
    assert!(
        doctor(stage).contains("ok    Audience"),
        "{}",
        doctor(stage)
    );
    stage.make_public();
    stage.label("bug");
    stage.server().wait_for("silent", 1);
    assert!(
        stage
            .our_comment()
            .contains("no result is posted on any issue")
    );
    let twin = stage.label_twin();
    stage.server().wait_for("silent", 2);
    assert!(stage.our_comments_on(twin).is_empty() && stage.scene().prompts().is_empty());
    assert!(
        doctor(stage).contains("FAIL  Audience"),
        "{}",
        doctor(stage)
    );
}

fn the_reporters_answer_is_acknowledged(stage: &impl Stage) {
    let question = whole_answer(json!({"affected_files": [], "question": "Which coupon?"}));
    stage
        .scene()
        .model
        .queue(question.into_iter().chain(whole_run("The cause", 3)));
    stage.label("bug");
    stage.server().wait_for("done", 1);
    let answered = stage.tell("reporter", "TEN-OFF", "done");
    assert_eq!(stage.reactions(answered), ["eyes", "rocket"]);
    assert!(
        stage
            .our_comment()
            .contains("has read what the reporter added")
    );
}

fn with_no_event_the_later_look_follows_the_audience(stage: &impl Stage) {
    let _engine = private_engine(stage);
    stage.diagnose("The cause");
    let is_shown = || {
        stage
            .our_comments()
            .iter()
            .any(|(_, text)| text.contains(DIFF))
    };
    assert!(is_shown());
    // With no job left, the comment itself must tell what it rests on.
    let database = stage.scene().database_url();
    crate::support::database::execute(&database, "DELETE FROM jobs");
    stage.make_public();
    crate::support::database::execute(&database, "UPDATE repositories SET checked_at = 0");
    eventually(|| (!is_shown()).then_some(()));
}

#[test]
fn githubs_word_that_a_repository_is_public_takes_a_flaw_down_and_privacy_brings_it_back() {
    let (scene, _) = Scene::new();
    let server = scene.diagnosed("An attacker pays nothing");
    for (is_public, state) in [(true, "held"), (false, "done")] {
        scene.github.world().is_public = is_public;
        let event = json!({"installation": {"id": crate::support::github::INSTALLATION_ID}, "repository": {}});
        assert_eq!(server.deliver("public", &event), 200);
        eventually(|| (scene.jobs()[0]["state"] == state).then_some(()));
        assert_eq!(scene.github.world().comments.is_empty(), is_public);
    }
}

#[test]
fn a_command_on_a_locked_issue_is_not_promised_an_answer() {
    let (scene, _) = Scene::new();
    let server = Server::start(&mut scene.serve());
    scene.set_on_issue("locked", true.into());
    let command = scene.say(&server, "maintainer", "/diagnose");
    server.wait_for("skipped", 1);
    assert_eq!(scene.reactions(command), ["confused"]);
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_nothing_of_a_private_repository_reaches_readers_of_its_issues_alone() {
    let openings: [fn(&mut OnGitea); 3] = [
        |stage| stage.gitea.open_issues_to(Who::Anonymous),
        |stage| {
            stage
                .gitea
                .add_team_with_issues_only(&stage.gitea.add_user("guest"))
        },
        |stage| {
            stage.gitea.open_issues_to(Who::SignedIn);
            stage
                .gitea
                .say(stage.issue, &stage.gitea.add_user("visitor"), "Me too.");
        },
    ];
    for open in openings {
        let mut way = Served(OnGitea::start());
        way.diagnose("The cause");
        open(&mut way.0);
        way.scene()
            .model
            .queue(whole_answer(answer("It subtracts.")));
        way.command("/bugsleuth ask Why?");
        let text = way.text();
        assert!(text.contains("private code"), "{text}");
        assert!(
            !["The cause", "subtracts", "discount"]
                .iter()
                .any(|leak| text.contains(leak)),
            "{text}"
        );
    }
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_a_private_organisation_gets_what_a_private_repository_gets() {
    let (scene, _) = Scene::new();
    let gitea = crate::support::gitea::Gitea::new(scene.repository.path());
    gitea.make_org_private();
    let stage = OnGitea::with(scene, gitea, TITLE, BODY);
    stage.diagnose("An attacker pays nothing");
    assert!(stage.our_comment().contains("An attacker pays nothing"));
}
