//! `bugsleuth backlog`, and drafts.

use serde_json::json;

use crate::scene::{ISSUE, Scene, label, whole_run};
use crate::stage::{Stage, on_both_forges};
use crate::support::browser::Browser;
use crate::support::database;
use crate::support::model::Gate;
use crate::support::repository::run;
use crate::support::server::{ADMIN_TOKEN, Server, eventually};

on_both_forges!(
    with_review_a_result_waits_until_the_operator_publishes_it,
    the_backlog_posts_only_when_told_to
);

fn with_review_a_result_waits_until_the_operator_publishes_it(stage: &impl Stage) {
    stage.commit(&[(".github/bugsleuth.yml", "review: true")]);
    stage.scene().model.queue(whole_run("The cause", 3));
    stage.label("bug");
    let server = stage.server();
    server.wait_for("draft", 1);
    let id = &stage.scene().jobs().pop().unwrap()["id"];

    let publish = format!("token=TOKEN&publish={id}");
    let forged = [
        server.request("POST", "/admin/drafts", &[], &publish),
        server.decide(&format!("publish={id}"), &[]),
        server.decide(&format!("token=guess&publish={id}"), &[]),
        server.decide(&publish, &[("sec-fetch-site", "cross-site")]),
        server.decide(&publish, &[("sec-fetch-site", "same-site")]),
    ];
    assert_eq!(
        (forged, stage.our_comments()),
        ([401, 403, 403, 403, 403], vec![])
    );

    assert_eq!(
        server.decide(&publish, &[("sec-fetch-site", "same-origin")]),
        303
    );
    server.wait_for("done", 1);
    assert!(stage.our_comment().contains("The cause") && stage.scene().model.requests().len() == 3);
}

fn the_backlog_posts_only_when_told_to(stage: &impl Stage) {
    stage
        .scene()
        .set_on_issue("labels", json!([{"name": "urgent"}]));
    stage.label("urgent");
    stage.scene().model.queue(whole_run("The cause", 3));
    let output = run(stage.as_bot("backlog").args([
        &format!("{}/shop", stage.owner()),
        "--label",
        "Urgent",
        "--post",
        "--yes",
    ]));
    assert!(output.status.success(), "{output:?}");
    stage.server().wait_for("done", 1);
    assert!(stage.our_comment().contains("The cause"));
}

#[test]
fn a_label_that_is_delivered_late_does_not_publish_a_draft() {
    let (scene, _) = Scene::new();
    scene.set_on_issue("labels", json!([{"name": "bug"}]));
    scene.model.queue(whole_run("The cause", 3));
    assert_eq!(backlog(&scene, &["--yes"]).0, Some(0));
    let server = Server::start(&mut scene.serve());
    server.wait_for("draft", 1);

    let mut late = crate::scene::labeled("bug");
    let earlier = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(1);
    late["issue"]["updated_at"] = earlier.strftime("%FT%TZ").to_string().into();
    assert_eq!(scene.state_after(&server, "issues", &late), "merged");
    assert!(scene.github.world().comments.is_empty());
}

/// Issues 1 to 6 are open bugs, each a month newer than the last.
fn old_bugs() -> Scene {
    let (scene, _) = Scene::new();
    for number in 1..=6 {
        scene.copy_issue(number);
        scene.github.world().issues.get_mut(&number).unwrap().fields = json!({"labels": [{"name": "kind/bug"}], "created_at": format!("2025-0{number}-15T00:00:00Z")});
    }
    scene
}

fn backlog(scene: &Scene, flags: &[&str]) -> (Option<i32>, String) {
    let output = run(scene
        .name_model(&mut scene.as_app("backlog"))
        .arg("acme/shop")
        .args(flags));
    (
        output.status.code(),
        String::from_utf8(output.stdout).unwrap(),
    )
}

fn queued(scene: &Scene) -> Vec<u64> {
    scene
        .jobs()
        .iter()
        .map(|job| job["issue"].as_u64().unwrap())
        .collect()
}

#[test]
fn it_asks_first_narrows_and_goes_on_where_it_was() {
    let scene = old_bugs();
    scene.github.world().issues.get_mut(&1).unwrap().fields["locked"] = true.into();
    std::fs::write(
        scene.path("prices.json"),
        r#"{"scripted": {"input": 1, "output": 1}}"#,
    )
    .unwrap();
    let prices = scene.path("prices.json");
    let (code, said) = backlog(
        &scene,
        &["--prices", prices.to_str().unwrap(), "--max-cost", "0.5"],
    );
    assert!(
        code == Some(2)
            && said.contains("6 open bugs: 1 locked or skipped, 5 to queue")
            && said.contains("at most $2.50"),
        "{said}"
    );
    assert_eq!(queued(&scene), [0; 0]);
    for (flags, issues) in [
        (&["--limit", "1"][..], &[6][..]),
        (&["--since", "2025-04-01"], &[6, 5, 4]),
        (&["--label", "other"], &[6, 5, 4]),
        (&[], &[6, 5, 4, 3, 2]),
        (&[], &[6, 5, 4, 3, 2]),
    ] {
        assert_eq!(backlog(&scene, &[flags, &["--yes"]].concat()).0, Some(0));
        assert_eq!(queued(&scene), issues);
    }
}

#[test]
fn live_work_goes_first_and_the_rest_waits_for_the_cap_in_silence() {
    let scene = old_bugs();
    backlog(&scene, &["--yes"]);
    let gate = Gate::default();
    let mut replies = (0..7).flat_map(|_| whole_run("The cause", 3));
    scene.model.queue(
        [gate.hold(replies.next().unwrap())]
            .into_iter()
            .chain(replies),
    );
    let server = Server::start(
        scene
            .serve()
            .env("BUGSLEUTH_WORKERS", "1")
            .env("BUGSLEUTH_DAILY_RUNS", "4")
            .env("BUGSLEUTH_ADMIN_TOKEN", ADMIN_TOKEN),
    );
    eventually(|| scene.model.requests().pop());
    label(&server);
    server.wait_for("admitted", 1);
    gate.open();
    server.wait_for("deferred", 3);
    assert_eq!([server.attempts("done"), server.attempts("draft")], [1, 3]);
    assert!(server.page("/admin/runs/6").contains("goes on by itself"));

    database::pass_a_day(&scene.database_url());
    server.wait_for("draft", 6);
    assert_eq!(scene.our_comment().issue, ISSUE);
    let page = server.page("/admin/drafts");
    assert!(
        page.contains("The same lines of shop/discount.py")
            && page.matches("cheap and sure").count() == 6,
        "{page}"
    );

    assert_eq!(server.decide("token=TOKEN&id=1&id=2&discard=", &[]), 303);
    assert_eq!(server.decide("token=TOKEN&publish=1,2,3,4", &[]), 303);
    server.wait_for("done", 3);
    let mut commented: Vec<_> = scene
        .github
        .world()
        .comments
        .iter()
        .map(|comment| comment.issue)
        .collect();
    commented.sort_unstable();
    assert_eq!(commented, [3, 4, ISSUE]);
    assert!(backlog(&scene, &["--yes"]).1.contains("0 to queue"));
}

#[test]
#[ignore = "needs chromium-driver"]
fn in_a_browser_drafts_are_sorted_and_published() {
    let scene = old_bugs();
    let first = scene.repository.commit(&[]);
    scene.repository.set_ref("refs/tags/v1.0.0", &first);
    scene.repository.commit(&[
        ("shop/tax.py", "def tax(price):\n    return price * 0.91\n"),
        (
            "shop/ship.py",
            "def ship(weight):\n    return weight // 0\n",
        ),
    ]);
    scene.github.world().issues.get_mut(&3).unwrap().body =
        Some("Version 1.0.0\n\n`cart_total` is wrong".into());
    backlog(&scene, &["--yes"]);
    let elsewhere = |path: &str, line: &str| {
        let mut draft = crate::scene::draft("The factor is mistyped.", 2);
        draft["affected_files"][0]["path"] = path.into();
        draft["affected_files"][0]["quote"] = line.into();
        draft["proposed_changes"] = json!([{"path": path, "description": "Correct the factor."}]);
        [crate::support::model::Reply::calls(&[(
            "read_file",
            json!({"path": path}),
        )])]
        .into_iter()
        .chain(crate::scene::whole_answer(draft))
    };
    scene.model.queue((0..4).flat_map(|_| {
        whole_run(
            "`apply_discount` subtracts the percentage as if it were an amount.",
            3,
        )
    }));
    scene.model.queue(
        elsewhere("shop/tax.py", "    return price * 0.91")
            .chain(crate::scene::whole_answer(json!({"affected_files": []}))),
    );
    let server = Server::start(
        scene
            .serve()
            .env("BUGSLEUTH_WORKERS", "1")
            .env("BUGSLEUTH_ADMIN_TOKEN", ADMIN_TOKEN),
    );
    server.wait_for("draft", 6);

    let browser = Browser::start();
    browser.open(&server.admin_url("/admin/drafts"));
    browser.sees("drafts", "Without a diagnosis");
    browser.click("input[value='1']");
    browser.click("input[value='2']");
    browser.click("button[name=publish][value='']");
    browser.sees("published", "2 drafts queued");
    server.wait_for("done", 2);
    browser.click("a[href='/admin/runs/3']");
    browser.sees("draft", "it waits for review");
    browser.click("button[name=discard]");
    browser.sees("discarded", "1 draft discarded");
    browser.click("nav a[href='/admin/drafts']");
    browser.click("button[name=discard][value*=',']");
    browser.sees("all-discarded", "3 drafts discarded");
    browser.click("button[name=restore]");
    browser.sees("restored", "3 drafts restored");
    assert_eq!(scene.github.world().comments.len(), 2);
    browser.click("nav a[href='/admin/runs']");
    browser.sees("runs", "acme/shop#6");
}
