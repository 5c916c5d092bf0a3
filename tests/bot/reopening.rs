//! An issue that is opened again.

use serde_json::{Value, json};

use crate::action::handle;
use crate::scene::{DISCOUNT, FAULTY_FILE, ISSUE, Scene, commented, reopened, whole_run};
use crate::stage::{OnGitea, Stage, on_both_forges};
use crate::support::database;
use crate::support::repository::run;
use crate::support::server::{Server, eventually};

on_both_forges!(
    a_failed_fix_gets_one_run_and_leaves_the_score_to_the_next,
    a_dismissed_comment_stays_dismissed,
);

fn failed_fix() -> String {
    format!("{DISCOUNT}# Mended?\n")
}

/// The state in which the job of the latest reopening ends, once there are this many.
fn ending(scene: &Scene, count: usize) -> String {
    eventually(|| {
        let jobs = scene.jobs().into_iter();
        let job = jobs
            .filter(|job| job["cause"] == "reopened")
            .nth(count - 1)?;
        job["finished_at"].as_str()?;
        job["state"].as_str().map(Into::into)
    })
}

fn fixed_and_hits(scene: &Scene) -> [u64; 2] {
    let output = run(scene.command("score").args(["--format", "json"]));
    let scores: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(scores[0]["answered"], 1);
    ["fixed", "hits"].map(|name| scores[0][name].as_u64().unwrap())
}

fn a_failed_fix_gets_one_run_and_leaves_the_score_to_the_next(stage: &impl Stage) {
    let scene = stage.scene();
    stage.diagnose("The first");
    stage.fix(FAULTY_FILE, &failed_fix());
    stage.server().wait_for("done", 2);
    assert_eq!(fixed_and_hits(scene), [1, 1]);

    scene.model.queue(whole_run("The second", 3));
    stage.reopen("maintainer");
    assert_eq!(ending(scene, 1), "done");
    assert!(stage.our_comment().contains("The second"));
    assert_eq!(fixed_and_hits(scene), [0, 0]);

    let paid = scene.model.requests().len();
    for (count, user) in [(2, "maintainer"), (3, "reporter")] {
        stage.reopen(user);
        assert_eq!(ending(scene, count), "skipped");
    }
    assert_eq!(scene.model.requests().len(), paid);

    scene.model.queue(whole_run("The third", 3));
    stage.edit_issue("With any coupon, `cart_total` is still wrong.");
    stage.reopen("reporter");
    eventually(|| stage.our_comment().contains("The third").then_some(()));

    stage.fix("shop/cart.py", "mended = True\n");
    eventually(|| (fixed_and_hits(scene) == [1, 0]).then_some(()));
}

fn a_dismissed_comment_stays_dismissed(stage: &impl Stage) {
    stage.diagnose("The first");
    stage.tell("maintainer", "/diagnose dismiss", "done");
    stage.commit(&[(FAULTY_FILE, &failed_fix())]);
    stage.reopen("maintainer");
    assert_eq!(ending(stage.scene(), 1), "skipped");
    assert_eq!(stage.our_comments(), []);
}

#[test]
fn the_role_of_whoever_reopens_decides_and_the_labels_hold() {
    let (scene, _) = Scene::new();
    scene.configure("skip_labels: [wontfix]");
    scene.write_issue("`apply_discount` in shop/discount.py is wrong", None);
    let server = Server::start(&mut scene.serve_without_model());
    let after = |event: &Value| scene.state_after(&server, "issues", event);
    let mut unlabelled = reopened("maintainer");
    unlabelled["issue"]["labels"] = json!([]);
    assert_eq!(after(&unlabelled), "none");
    for (user, by_maintainer) in [("reporter", 0), ("reader", 0), ("triager", 1)] {
        assert_eq!(after(&reopened(user)), "done");
        let query = "SELECT by_maintainer FROM jobs ORDER BY id DESC LIMIT 1";
        let stored = database::number(&scene.database_url(), query);
        assert_eq!(stored, Some(by_maintainer), "{user}");
    }
    scene.set_on_issue("labels", json!([{"name": "bug"}, {"name": "wontfix"}]));
    assert_eq!(after(&reopened("triager")), "skipped");
}

#[test]
fn the_action_pays_only_for_news_and_keeps_a_dismissal() {
    let (scene, _) = Scene::new();
    let reopen = |by| handle(&scene, "issues", reopened(by));
    let our_comment = || scene.github.world().comments[0].body.clone();
    // Suspects alone are no reason to spare the model.
    scene.write_issue("`apply_discount` in shop/discount.py is wrong", None);
    handle(&scene, "issues", crate::scene::labeled_by_reporter(ISSUE));
    assert!(our_comment().contains("**Suspects.**"));
    let runs_with = |cause| {
        scene.model.queue(whole_run(cause, 3));
        reopen("maintainer");
        assert!(our_comment().contains(cause));
        assert!(reopen("maintainer").contains("neither the report nor the code is new"));
    };
    runs_with("The first");
    scene.repository.commit(&[(FAULTY_FILE, &failed_fix())]);
    runs_with("The second");
    scene
        .github
        .world()
        .add_comment(ISSUE, "reporter", "It is still wrong.");
    runs_with("The third");

    let dismissal = scene
        .github
        .world()
        .add_comment(ISSUE, "triager", "/diagnose dismiss");
    handle(&scene, "issue_comment", commented(&dismissal));
    assert!(reopen("maintainer").contains("dismissed"));
    assert_eq!(scene.model.requests().len(), 9);
    assert_eq!(scene.github.world().comments.len(), 2);
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_a_reopening_while_the_bot_was_down_gets_one_run() {
    let stage = OnGitea::start();
    stage.diagnose("The first");
    let OnGitea {
        scene,
        gitea,
        server,
        issue,
    } = stage;
    drop(server);
    let serve = || {
        Server::start(
            gitea
                .aim(&mut scene.serve())
                .env("BUGSLEUTH_REDELIVER_EVERY", "300ms"),
        )
    };
    let looked_at = || {
        let query = "SELECT at FROM marks WHERE name = 'deliveries settled'";
        database::number(&scene.database_url(), query)
    };
    let look_again = || {
        let before = looked_at();
        eventually(|| (looked_at() > before).then_some(()));
    };
    let server = serve();
    look_again();
    drop(server);

    scene.repository.commit(&[(FAULTY_FILE, &failed_fix())]);
    gitea.push(scene.repository.path(), "main");
    gitea.reopen(issue, "maintainer");
    scene.model.queue(whole_run("The second", 3));
    let _server = serve();
    assert_eq!(ending(&scene, 1), "done");
    assert!(gitea.our_comments(issue)[0].1.contains("The second"));
    look_again();
    look_again();
    assert_eq!(scene.jobs().len(), 2);
}
