//! Every way in leads to the same record, under each key of the repository's policy.

use std::process::Command;

use serde_json::{Value, json};

use crate::action;
use crate::scene::{DISCOUNT, FAULTY_FILE, ISSUE, Scene, draft, exploration, label};
use crate::support::github::USER_TOKEN;
use crate::support::model::Reply;
use crate::support::repository::run;
use crate::support::server::Server;

/// The issue names a release and has a log attached, and the faulty line has changed since.
fn scene_with(config: &str) -> Scene {
    let scene = Scene::new().0;
    let released = scene.repository.commit(&[
        (FAULTY_FILE, &DISCOUNT.replace("- percent", "- percent - 1")),
        (
            "internal/coupon.py",
            "def coupon_discount():\n    return 'HIDDEN cart total'\n",
        ),
        ("CODEOWNERS", "shop/ @shop-team\n"),
    ]);
    scene.repository.set_ref("refs/tags/v1.2.0", &released);
    scene.repository.commit(&[(FAULTY_FILE, DISCOUNT)]);
    scene.configure(config);
    let log = "/user-attachments/files/1/app.log";
    scene
        .github
        .world()
        .files
        .insert(log.into(), "coupon applied".into());
    let body = format!(
        "In shop 1.2.0, `cart_total` is wrong with a coupon discount. {}{log}",
        scene.github.url
    );
    scene.write_issue("Cart total is wrong", Some(&body));
    scene.set_on_issue("labels", json!([{"name": "bug"}]));
    scene
}

fn queue_run(scene: &Scene) {
    let mut unsure = draft("A cause", 3);
    unsure["confidence"] = "medium".into();
    scene
        .model
        .queue(exploration().into_iter().chain([Reply::text(unsure)]));
}

/// The record that the command saves, without its date, and what it prints.
fn saved(scene: &Scene, command: &mut Command) -> (Value, String) {
    let file = scene.path("record.json");
    let output = run(command.arg("--save").arg(&file).current_dir(scene.path("")));
    assert!(output.status.success(), "{output:?}");
    let mut record: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    std::fs::remove_file(file).unwrap();
    assert!(record["date"].take().is_string());
    (record, String::from_utf8(output.stdout).unwrap())
}

/// The one record, and all that the model was sent.
fn through_every_caller(config: &str) -> (Value, String) {
    let scene = scene_with(config);
    (0..4).for_each(|_| queue_run(&scene));
    let by_hand = |subcommand| {
        let mut command = scene.command(subcommand);
        scene
            .name_model(&mut command)
            .env("GITHUB_TOKEN", USER_TOKEN);
        command
    };

    let server = Server::start(&mut scene.serve());
    label(&server);
    server.wait_for("done", 1);
    let (record, _) = saved(&scene, scene.command("jobs").args(["show", "1"]));
    let first_prompts = scene.prompts();

    let event = action::labeled_by_maintainer("bug");
    assert_eq!(
        saved(&scene, &mut action::command(&scene, "issues", event)).0,
        record,
        "the Action"
    );
    let (previewed, preview) = saved(
        &scene,
        by_hand("diagnose").args([&scene.issue_url(), "--format=markdown"]),
    );
    assert_eq!(previewed, record, "diagnose URL");
    let comments = scene.github.world().comments.clone();
    assert!(
        comments.len() == 2
            && comments
                .iter()
                .all(|comment| comment.body.contains(preview.trim())),
        "{preview}"
    );

    scene.repository.commit_as(
        &format!("Fixes #{ISSUE}"),
        &[(FAULTY_FILE, "mended = True\n")],
    );
    scene.set_on_issue("state", "closed".into());
    let (backtested, summary) = saved(
        &scene,
        by_hand("backtest").args(["acme/shop", "--yes", "--format=json"]),
    );
    assert_eq!(backtested, record, "backtest");
    // It counts the files that the comment links to, in its order.
    let summary: Value = serde_json::from_str(&summary).unwrap();
    let linked = regex::Regex::new(r"/blob/\w+/([\w/.]+)").unwrap();
    let linked: indexmap::IndexSet<_> = linked
        .captures_iter(&preview)
        .map(|link| link[1].to_owned())
        .collect();
    assert_eq!(
        summary["cases"][0]["best_files"],
        json!(Vec::from_iter(linked))
    );

    assert_eq!(scene.prompts(), first_prompts.repeat(4));
    (record, first_prompts)
}

#[test]
fn with_no_policy() {
    let (record, prompts) = through_every_caller("");
    assert!(
        record["outcome"]["diagnosed"].is_object()
            && prompts.contains("HIDDEN")
            && prompts.contains("coupon applied")
    );
    assert_eq!(record["remarks"]["possibly_fixed"]["tag"], "v1.2.0");
    assert_eq!(record["remarks"]["owners"], json!(["@shop-team"]));
}

#[test]
fn with_never_read() {
    let (record, prompts) = through_every_caller("never_read: internal/");
    assert!(
        !prompts.is_empty()
            && !prompts.contains("HIDDEN")
            && !record.to_string().contains("coupon.py")
    );
}

#[test]
fn with_use_model() {
    let (record, prompts) = through_every_caller("use_model: false");
    assert_eq!(
        (&record["outcome"], &*prompts),
        (&json!({"suspects_only": "forbidden"}), "")
    );
}

#[test]
fn with_notes_and_language() {
    let (_, prompts) = through_every_caller("notes: Prices are in cents.\nlanguage: German");
    assert!(prompts.contains("Prices are in cents.") && prompts.contains("German"));
}

#[test]
fn with_min_confidence() {
    let (record, _) = through_every_caller("min_confidence: high");
    assert!(record["outcome"]["inconclusive"].is_object() && record["withheld"].is_object());
}

#[test]
fn a_backtest_sees_no_release_that_came_after_the_bug() {
    let scene = scene_with("");
    let fix = scene
        .repository
        .commit_as("Fixes #7", &[(FAULTY_FILE, "mended = True\n")]);
    scene.repository.set_ref("refs/tags/v1.2.0", &fix);
    scene.set_on_issue("state", "closed".into());
    queue_run(&scene);
    let mut backtest = scene.command("backtest");
    scene
        .name_model(&mut backtest)
        .env("GITHUB_TOKEN", USER_TOKEN);
    let (record, _) = saved(&scene, backtest.args(["acme/shop", "--yes"]));
    assert!(record["remarks"]["possibly_fixed"].is_null() && !scene.prompts().contains("v1.2.0"));
}

#[test]
fn a_repository_on_this_machine_has_its_policy_too() {
    let scene = scene_with("never_read: /internal/coupon.py\nuse_model: false");
    std::fs::write(
        scene.path("report.md"),
        "`coupon_discount` gives the wrong total in `cart_total_of`",
    )
    .unwrap();
    scene.repository.commit(&[(
        "internal/other.py",
        "def cart_total_of(coupon_discount): pass\n",
    )]);
    for folder in ["", "internal"] {
        let on_it = |subcommand| {
            let mut command = scene.command(subcommand);
            scene.name_model(&mut command).arg(scene.path("report.md"));
            run(command
                .arg("--repo")
                .arg(scene.repository.path().join(folder)))
        };
        for subcommand in ["diagnose", "locate", "map"] {
            let printed = String::from_utf8(on_it(subcommand).stdout).unwrap();
            assert!(
                printed.contains("other.py") && !printed.contains("coupon.py"),
                "{printed}"
            );
        }
        crate::scene::assert_fails(&on_it("mcp"), &["use_model"]);
    }
    assert_eq!(scene.prompts(), "");
}

#[test]
fn triage_obeys_the_policy_and_the_daily_caps() {
    let scene = scene_with("notes: Prices are in cents.\nlanguage: German");
    let crash = |error| {
        format!(
            "Traceback (most recent call last):\n  File \"/app/shop/discount.py\", line 3, in apply_discount\n{error}: no\n"
        )
    };
    std::fs::write(
        scene.path("crashes.txt"),
        crash("ValueError") + &crash("KeyError"),
    )
    .unwrap();
    queue_run(&scene);
    let mut triage = scene.command("triage");
    scene
        .name_model(&mut triage)
        .env("BUGSLEUTH_DAILY_RUNS", "1");
    triage
        .arg(scene.path("crashes.txt"))
        .args(["--format", "json", "--repo"])
        .arg(scene.repository.path());
    let mut outcomes = || {
        let result: Value = serde_json::from_slice(&run(&mut triage).stdout).unwrap();
        [0, 1].map(|group| result["groups"][group]["outcome"].clone())
    };
    assert_eq!(outcomes(), ["diagnosed", "suspects_only"]);
    assert_eq!(outcomes(), ["suspects_only", "suspects_only"]);
    assert!(scene.prompts().contains("Prices are in cents.") && scene.prompts().contains("German"));
}
