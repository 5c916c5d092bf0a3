//! No surprise bill.

use std::process::Command;

use crate::scene::{Scene, label, label_issue, labeled_by_reporter, whole_run};
use crate::support::database;
use crate::support::model::{Gate, Reply};
use crate::support::repository::run;
use crate::support::server::{Server, eventually};

/// At a dollar for a million tokens.
fn priced(scene: &Scene) -> Command {
    std::fs::write(
        scene.path("prices.json"),
        r#"{"scripted": {"input": 1, "output": 1}}"#,
    )
    .unwrap();
    let mut command = scene.serve();
    command.env("BUGSLEUTH_PRICES", scene.path("prices.json"));
    command
}

fn comment_on(scene: &Scene, issue: u64) -> String {
    let world = scene.github.world();
    world
        .comments
        .iter()
        .find(|comment| comment.issue == issue)
        .unwrap()
        .body
        .clone()
}

#[test]
fn over_a_cap_work_waits_and_only_a_command_is_told() {
    for (setting, name) in [
        ("BUGSLEUTH_DAILY_RUNS", "The bot's daily cap"),
        (
            "BUGSLEUTH_DAILY_RUNS_PER_REPOSITORY",
            "This repository's daily cap",
        ),
    ] {
        let (scene, _) = Scene::new();
        scene.copy_issue(8);
        scene.model.queue(whole_run("Paid", 3));
        let server = Server::start(scene.serve().env(setting, "1"));
        label(&server);
        server.wait_for("done", 1);
        label_issue(&server, 8);
        scene.say(&server, "triager", "/diagnose");
        server.wait_for("deferred", 2);
        let body = scene.our_comment().body;
        assert!(
            body.contains("Paid") && body.contains(name) && !body.contains("BUGSLEUTH"),
            "{body}"
        );

        for day in 2..=3 {
            scene.model.queue(whole_run("Later", 3));
            database::pass_a_day(&scene.database_url());
            server.wait_for("done", day);
        }
        for issue in [7, 8] {
            let body = comment_on(&scene, issue);
            assert!(body.contains("Later") && !body.contains(name), "{body}");
        }
    }
}

#[test]
fn under_a_cap_of_zero_the_locator_answers() {
    let (scene, _) = Scene::new();
    let server = Server::start(scene.serve().env("BUGSLEUTH_DAILY_RUNS", "0"));
    label(&server);
    server.wait_for("done", 1);
    assert!(scene.our_comment().body.contains("**Suspects.**") && scene.prompts().is_empty());
}

#[test]
fn a_stranger_gets_three_paid_runs_a_day_and_a_maintainer_more() {
    let (scene, _) = Scene::new();
    let server = Server::start(&mut scene.serve());
    for number in 1..=4 {
        scene.copy_issue(number);
        scene.model.queue(whole_run("Paid", 3));
        assert_eq!(server.deliver("issues", &labeled_by_reporter(number)), 202);
        server.wait_for("done", number.min(3) as usize);
    }
    server.wait_for("deferred", 1);
    assert_eq!(scene.model.requests().len(), 9);
    label(&server);
    eventually(|| (scene.jobs().last()?["state"] == "done").then_some(()));
    assert!(comment_on(&scene, 7).contains("Paid") && scene.github.world().comments.len() == 4);
}

#[test]
fn a_run_is_booked_at_its_maximum_which_a_crash_does_not_give_back() {
    let (scene, _) = Scene::new();
    let serve = || {
        Server::start(
            priced(&scene)
                .env("BUGSLEUTH_MAX_COST", "0.4")
                .env("BUGSLEUTH_DAILY_COST", "1"),
        )
    };
    // The third run gets the twenty cents that are left.
    for crashes in 0..3 {
        scene
            .model
            .queue([Gate::default().hold(Reply::text("Never sent"))]);
        let server = serve();
        if crashes == 0 {
            label(&server);
        }
        eventually(|| scene.model.requests().get(crashes).cloned());
    }

    serve().wait_for("deferred", 1);
    assert_eq!(
        (
            scene.model.requests().len(),
            scene.jobs()[0]["cost_usd"].as_f64()
        ),
        (3, Some(1.0))
    );
}

#[test]
fn a_cap_on_a_run_as_high_as_the_days_leaves_room_for_others() {
    let (scene, _) = Scene::new();
    let server = Server::start(
        priced(&scene)
            .env("BUGSLEUTH_MAX_COST", "5")
            .env("BUGSLEUTH_DAILY_COST", "1"),
    );
    let gate = Gate::default();
    scene.model.queue([gate.hold(Reply::text("Under way"))]);
    label(&server);
    eventually(|| scene.model.requests().pop());
    for number in 1..=3 {
        scene.copy_issue(number);
        scene
            .model
            .queue(whole_run("Paid", 3).map(|reply| reply.using(10_000)));
        label_issue(&server, number);
        server.wait_for("done", number as usize);
        assert!(comment_on(&scene, number).contains("Paid"));
    }
}

#[test]
fn a_run_is_settled_at_what_it_used_even_when_it_fails() {
    let (scene, _) = Scene::new();
    scene
        .model
        .queue(crate::scene::exploration().map(|reply| reply.using(10_000)));
    scene.model.queue([Reply::raw(401, "bad key")]);
    let server = Server::start(&mut priced(&scene));
    label(&server);
    server.wait_for("failed", 1);
    assert_eq!(scene.jobs()[0]["cost_usd"], 0.02);
}

#[test]
fn a_cap_on_cost_needs_a_price() {
    let (scene, _) = Scene::new();
    let output = run(scene.serve().env("BUGSLEUTH_DAILY_COST", "5"));
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("BUGSLEUTH_PRICES"));
}
