//! From a watched folder to a diagnosed group on the operator's page.

mod counts;
mod decisions;
mod desk;
mod issues;
mod upgrade;
mod week;

use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::scene::{Scene, whole_run};
use crate::support::browser::Browser;
use crate::support::database;
use crate::support::model::{Gate, Reply};
use crate::support::repository::run;
use crate::support::server::{ADMIN_TOKEN, Server, eventually};

const CAUSE: &str = "`apply_discount` subtracts the percentage as an amount, so a large coupon makes a small total negative.";

/// As Sentry exports them.
pub fn crashes(count: u64, day: i64, version: &str) -> String {
    let frames = [("shop/cart.py", "cart_total", 5), ("shop/discount.py", "apply_discount", 3)].map(|(path, function, line)| json!({"filename": path, "function": function, "lineno": line, "in_app": true}));
    let event = |number: u64| {
        json!({
            "event_id": format!("{version}-{day}-{number}"), "platform": "python", "timestamp": days_ago(day + (number % 7 % 4) as i64), "release": format!("shop@{version}"),
            "exception": {"values": [{"type": "ValueError", "value": "the total is negative", "stacktrace": {"frames": frames}}]},
        })
    };
    json!((0..count).map(event).collect::<Vec<_>>()).to_string()
}

fn days_ago(days: i64) -> jiff::Timestamp {
    jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24 * days + 1)
}

fn reviews() -> String {
    let texts = [
        (
            1,
            "Login fails with an error and does not work, please fix",
            26,
            30,
            "2.0.0",
        ),
        (
            2,
            "Sync is broken, my basket does not sync. Please fix this bug",
            11,
            9,
            "2.1.0",
        ),
        (
            4,
            "Please add a dark mode, it would be nice to have",
            8,
            40,
            "2.0.0",
        ),
        (1, "결제 버튼을 누르면 아무 일도 없어요", 2, 2, "2.1.0"),
        (5, "Great app, I love it", 20, 20, "2.1.0"),
    ];
    let rows = texts.iter().flat_map(|&(rating, text, count, days, version)| {
        (0..count).map(move |number: i64| json!({"id": format!("{rating}-{count}-{number}"), "rating": rating, "text": text, "version": version, "date": days_ago(number * number % days)}).to_string() + "\n")
    });
    rows.collect()
}

/// As a download arrives: whole, under its final name.
pub fn drop_file(scene: &Scene, name: &str, content: &str) {
    std::fs::write(scene.path("arriving"), content).unwrap();
    std::fs::rename(scene.path("arriving"), scene.path("in").join(name)).unwrap();
}

fn watching(scene: &Scene) -> Command {
    std::fs::create_dir_all(scene.path("in")).unwrap();
    let mut command = scene.serve();
    command
        .env("BUGSLEUTH_ADMIN_TOKEN", ADMIN_TOKEN)
        .arg("--watch")
        .arg(scene.path("in"))
        .args([
            "--every",
            "100ms",
            "--diagnose-in",
            "acme/shop",
            "--max-model-items",
            "0",
            "--app",
            "shop",
        ]);
    command
}

#[test]
#[ignore = "needs chromium-driver"]
fn in_a_browser_a_dropped_export_is_found_diagnosed_also_after_a_kill() {
    let (scene, _) = Scene::new();
    scene
        .model
        .queue([Gate::default().hold(Reply::text("Never sent"))]);
    let server = Server::start(&mut watching(&scene));
    drop_file(&scene, "events.json", &crashes(14, 0, "2.1.0"));
    eventually(|| scene.model.requests().pop());
    drop(server);

    scene.model.queue(whole_run(CAUSE, 3));
    scene
        .model
        .queue((0..2).flat_map(|_| crate::scene::whole_answer(json!({"affected_files": []}))));
    let server = Server::start(&mut watching(&scene));
    server.wait_for("done", 1);
    drop_file(&scene, "reviews.jsonl", &reviews());
    server.wait_for("done", 3);
    drop(server);

    let server = Server::start(&mut watching(&scene));
    let browser = Browser::start();
    browser.open(&server.admin_url("/admin/inbox"));
    browser.sees("inbox", "81 items in 4 groups");
    browser.click("select[name=kind] option[value=crash]");
    browser.click("form button");
    eventually(|| (!browser.text().contains("Login fails")).then_some(()));
    browser.sees("filtered", "subtracts the percentage as an amount");
    browser.click("a.title");
    browser.sees("group", "+    return price * (100 - percent) / 100");
    assert!(scene.github.world().comments.is_empty() && scene.jobs().len() == 3);

    let output = run(scene
        .command("triage")
        .arg(scene.path("in"))
        .args(["--format", "html", "--repo"])
        .arg(scene.repository.path()));
    std::fs::write(scene.path("page.html"), output.stdout).unwrap();
    browser.open(&format!("file://{}", scene.path("page.html").display()));
    browser.sees("one-file", "dark mode");
    browser.click("#Kind1");
    browser.click("details.group summary");
    browser.sees("one-file-filtered", "the total is negative");
    assert!(!browser.text().contains("dark mode"));

    // Its filters count, too.
    browser.click("#Kind0");
    browser.click("#Version2");
    assert_eq!(week::counts_shown(&browser), [8, 26]);
    browser.click("#Period2");
    let in_a_week = |count, days| {
        (0..count)
            .filter(|number| number * number % days <= 7)
            .count()
    };
    assert_eq!(
        week::counts_shown(&browser),
        [in_a_week(8, 40), in_a_week(26, 30)]
    );
}

fn triage(scene: &Scene, database: &str, flags: &[&str]) {
    let output = run(scene
        .as_app("triage")
        .env("BUGSLEUTH_DATABASE_URL", database)
        .arg(scene.path("in"))
        .arg("--inbox")
        .args(flags));
    assert!(output.status.success(), "{output:?}");
}

fn a_watch_elsewhere_feeds_the_inbox_and_each_group_is_paid_for_once(database: &str) {
    let (scene, _) = Scene::new();
    std::fs::create_dir(scene.path("in")).unwrap();
    drop_file(&scene, "old.json", &crashes(5, 60, "1.0"));
    scene.model.queue(whole_run(CAUSE, 3));
    let server = Server::start(
        scene
            .serve()
            .env("BUGSLEUTH_DATABASE_URL", database)
            .env("BUGSLEUTH_ADMIN_TOKEN", ADMIN_TOKEN),
    );
    triage(&scene, database, &["--diagnose-in", "acme/shop"]);
    server.wait_for("done", 1);

    // The App's own key files it, under the repository's label and with the diagnosis that is paid for.
    scene.github.world().labels = vec!["not a bug", "type: bug"];
    drop_file(&scene, "more.json", &crashes(2, 50, "1.1"));
    triage(&scene, database, &["--file-issues", "acme/shop"]);
    let filed = scene.github.world().issues[&8].clone();
    assert!(
        !filed.body.unwrap().contains("large coupon")
            && scene.our_comment().body.contains("large coupon")
            && filed.fields["labels"].to_string().contains("type: bug")
    );

    let has_group = |query: &str| {
        server
            .page(&format!("/admin/inbox?{query}"))
            .contains("large coupon")
    };
    assert!(
        ["", "kind=crash&version=1.1&app=", "days=90"]
            .into_iter()
            .all(has_group)
    );
    assert!(
        ![
            "kind=bug",
            "version=2.0",
            "app=other&version=1.1",
            "days=7",
            "skip=30"
        ]
        .into_iter()
        .any(has_group)
    );
    assert!(
        server
            .page("/admin/inbox/1")
            .contains("/acme/shop/issues/8")
            && scene.model.requests().len() == 3
    );

    // Its issue is closed, and it comes back in a later version.
    scene.github.world().issues.get_mut(&8).unwrap().fields["state"] = "closed".into();
    scene.model.queue(whole_run("A second cause", 3));
    drop_file(&scene, "new.json", &crashes(1, 0, "2.0"));
    triage(&scene, database, &["--file-issues", "acme/shop"]);
    server.wait_for("done", 2);
    let page = server.page("/admin/inbox");
    assert!(
        page.contains(">back<") && page.contains("A second cause"),
        "{page}"
    );
}

#[test]
fn a_watch_elsewhere_feeds_the_inbox_on_sqlite() {
    a_watch_elsewhere_feeds_the_inbox_and_each_group_is_paid_for_once("");
}

#[test]
#[ignore = "needs .ci/with-postgres"]
fn a_watch_elsewhere_feeds_the_inbox_on_postgres() {
    a_watch_elsewhere_feeds_the_inbox_and_each_group_is_paid_for_once(&database::create(
        &database::postgres_server(),
    ));
}

#[test]
fn a_released_state_file_is_imported_whole_and_kept_up() {
    let (scene, _) = Scene::new();
    std::fs::create_dir(scene.path("in")).unwrap();
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/triage");
    let state = scene.path("state.json");
    std::fs::copy(fixtures.join("state-1.json"), &state).unwrap();
    std::fs::copy(fixtures.join("reviews.csv"), scene.path("in/reviews.csv")).unwrap();
    drop_file(&scene, "new.json", &crashes(1, 0, "2.0"));
    let server = Server::start(scene.serve().env("BUGSLEUTH_ADMIN_TOKEN", ADMIN_TOKEN));
    for _ in 0..2 {
        triage(&scene, "", &["--state", state.to_str().unwrap()]);
        assert!(server.page("/admin/inbox").contains("10 items in 9 groups"));
    }
    assert!(
        std::fs::read_to_string(state)
            .unwrap()
            .contains("the total is negative")
    );
}
