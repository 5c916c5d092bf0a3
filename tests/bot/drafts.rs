//! A draft is published as things stand then, and the pages say how they stand.

use serde_json::json;

use crate::scene::{self, ISSUE, Scene, label, whole_run};
use crate::stage::{Stage, on_both_forges};
use crate::support::database;
use crate::support::model::{Gate, Reply};
use crate::support::repository::run;
use crate::support::server::{ADMIN_TOKEN, Server, eventually};
use crate::ways::wait_until_idle;

on_both_forges!(
    a_draft_follows_the_settings_of_the_day_it_is_published,
    a_draft_whose_issue_has_changed_says_so_and_is_not_published,
    a_discarded_draft_can_be_restored_and_a_dismissed_one_cannot,
);

const CONFIG: &str = ".github/bugsleuth.yml";

/// Returns its job.
fn drafted(stage: &impl Stage) -> u64 {
    stage.commit(&[(CONFIG, "review: true")]);
    stage.scene().model.queue(whole_run("The cause", 3));
    stage.tell("maintainer", "/diagnose", "draft");
    stage.scene().jobs().pop().unwrap()["id"].as_u64().unwrap()
}

fn press(server: &Server, button: &str, id: u64) {
    assert_eq!(
        server.decide(&format!("token=TOKEN&{button}={id}"), &[]),
        303
    );
}

fn state(scene: &Scene, id: u64) -> String {
    let job = scene
        .jobs()
        .into_iter()
        .find(|job| job["id"] == id)
        .unwrap();
    job["state"].as_str().unwrap().into()
}

fn a_draft_follows_the_settings_of_the_day_it_is_published(stage: &impl Stage) {
    let (id, server) = (drafted(stage), stage.server());
    stage.commit(&[(CONFIG, "never_read: [discount.py]")]);
    assert!(
        server
            .page("/admin/drafts")
            .contains("settings no longer allow it")
    );
    press(server, "publish", id);
    assert_eq!(state(stage.scene(), id), "draft");

    stage.commit(&[(CONFIG, "show_changes: false")]);
    press(server, "publish", id);
    server.wait_for("done", 1);
    let comment = stage.our_comment();
    assert!(
        comment.contains("The cause") && !comment.contains("```diff") && !comment.contains("held"),
        "{comment}"
    );
}

fn a_draft_whose_issue_has_changed_says_so_and_is_not_published(stage: &impl Stage) {
    let (id, server) = (drafted(stage), stage.server());
    let is_refused_with = |words: &str| {
        assert!(server.page("/admin/drafts").contains(words), "{words}");
        press(server, "publish", id);
        assert_eq!(state(stage.scene(), id), "draft");
    };
    stage.edit_issue("It is the tax after all.");
    is_refused_with("edited since");

    let gate = Gate::default();
    stage
        .scene()
        .model
        .queue(whole_run("The tax", 3).map(|reply| gate.hold(reply)));
    press(server, "run_again", id);
    is_refused_with("being run again");
    gate.open();
    server.wait_for("draft", 2);
    assert_eq!(state(stage.scene(), id), "silent");
    assert!(server.page("/admin/drafts").contains("The tax"));

    stage.lock();
    assert!(server.page("/admin/drafts").contains("the issue is locked"));
}

fn a_discarded_draft_can_be_restored_and_a_dismissed_one_cannot(stage: &impl Stage) {
    let (id, server) = (drafted(stage), stage.server());
    press(server, "discard", id);
    eventually(|| stage.our_comments().is_empty().then_some(()));
    assert!(
        server
            .page("/admin/drafts?pile=discarded")
            .contains("The cause")
    );
    press(server, "restore", id);
    assert!(server.page("/admin/drafts").contains("The cause"));

    stage.tell("maintainer", "/diagnose dismiss", "done");
    let page = server.page(&format!("/admin/runs/{id}"));
    assert!(
        page.contains("dismissed") && !page.contains("waits for review"),
        "{page}"
    );
    press(server, "restore", id);
    assert_eq!(state(stage.scene(), id), "silent");
}

fn serve(scene: &Scene) -> Server {
    Server::start(scene.serve().env("BUGSLEUTH_ADMIN_TOKEN", ADMIN_TOKEN))
}

#[test]
fn a_draft_that_is_queued_neither_overwrites_a_newer_result_nor_outlives_its_rejection() {
    for (command, is_later) in [("/diagnose", true), ("/bugsleuth wrong", false)] {
        let (scene, _) = Scene::new();
        scene.configure("review: true");
        scene.model.queue(whole_run("The draft", 3));
        let server = serve(&scene);
        label(&server);
        server.wait_for("draft", 1);
        scene.configure("");
        let approve = "UPDATE jobs SET state = 'waiting', review = 'approved', run_at = 0, finished_at = NULL, decision = NULL, decision_reason = NULL WHERE id = 1";
        let gate = Gate::default();
        scene
            .model
            .queue(whole_run("The newer", 3).map(|reply| gate.hold(reply)));
        scene.say(&server, "maintainer", command);
        eventually(|| scene.model.requests().get(3).cloned());
        // As the page would have done a moment before the command.
        database::execute(&scene.database_url(), approve);
        if !is_later {
            scene.say(&server, "maintainer", "/diagnose help");
            server.wait_for("done", 1);
            assert!(!scene.our_comment().body.contains("The draft"));
        }
        gate.open();
        wait_until_idle(&scene);
        assert!(scene.our_comment().body.contains("The newer"));
        assert_eq!(state(&scene, 1), "silent");
    }
}

#[test]
fn the_overview_leads_with_what_needs_the_operator_and_counts_what_was_posted() {
    let (scene, _) = Scene::new();
    scene.github.world().is_public = true;
    (1..=4).for_each(|number| scene.copy_issue(number));
    scene.github.world().issues.get_mut(&4).unwrap().fields["locked"] = true.into();
    scene.write_issue("Überweisung fails", Some("`cart_total` is wrong"));
    let mut wish = scene::draft("It would go here.", 3);
    wish["kind"] = "feature_request".into();
    scene
        .model
        .queue(whole_run("The cause", 3).chain(whole_run("An attacker pays nothing", 3)));
    scene.model.queue([Reply::error(401, "Bad key")]);
    scene
        .model
        .queue(scene::exploration().into_iter().chain([Reply::text(wish)]));
    let server = serve(&scene);
    for (number, ending) in [
        (ISSUE, "done"),
        (1, "held"),
        (2, "failed"),
        (4, "skipped"),
        (3, "draft"),
    ] {
        if ending == "draft" {
            scene.configure("review: true");
        }
        scene::label_issue(&server, number);
        server.wait_for(ending, 1);
    }
    let page = server.page("/admin");
    let top = page.split("Queue:").next().unwrap();
    for words in ["1 failed", "1 held", "1 waiting for review"] {
        assert!(top.contains(words), "{top}");
    }
    assert!(
        !page.contains("shop#4") && server.page("/admin/runs?state=skipped").contains("shop#4")
    );
    let scores = run(scene.command("score").args(["--format", "json"])).stdout;
    let scores: serde_json::Value = serde_json::from_slice(&scores).unwrap();
    assert_eq!(
        json!([scores[0]["answered"], scores[0]["posted"]]),
        json!([2, 1])
    );
    let drafts = server.page("/admin/drafts");
    assert!(drafts.contains("Not bugs") && !drafts.contains("cheap and sure"));

    let address = scene.issue_url().replace("acme", "Acme") + "#issuecomment-1";
    for words in [&*address, "ACME/Shop#7", "überweisung"] {
        let query = url::form_urlencoded::byte_serialize(words.as_bytes()).collect::<String>();
        let found = server.page(&format!("/admin/runs?q={query}"));
        assert!(
            found.contains("/admin/runs/1\"") && !found.contains("/admin/runs/2\""),
            "{words}"
        );
    }
}

#[test]
fn a_run_that_waits_names_the_variable_of_its_own_cap() {
    let (scene, _) = Scene::new();
    scene.copy_issue(1);
    scene.model.queue(whole_run("The cause", 3));
    let settings = [
        ("BUGSLEUTH_ADMIN_TOKEN", ADMIN_TOKEN),
        ("BUGSLEUTH_DAILY_RUNS_PER_REPOSITORY", "1"),
    ];
    let server = Server::start(scene.serve().envs(settings));
    label(&server);
    server.wait_for("done", 1);
    scene::label_issue(&server, 1);
    server.wait_for("deferred", 1);
    assert!(
        server
            .page("/admin/runs/2")
            .contains("raise BUGSLEUTH_DAILY_RUNS_PER_REPOSITORY")
    );
}
