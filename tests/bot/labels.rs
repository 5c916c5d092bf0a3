//! Which labels start a run, and what the others tell it, and when the bot puts one on itself.

use serde_json::json;

use crate::scene::{DISCOUNT, ISSUE, Scene, assert_fails, labeled, payload, whole_run};
use crate::support::repository::run;
use crate::support::server::{Server, WEBHOOK_SECRET};

#[test]
fn a_label_whose_last_word_is_bug_starts_a_run() {
    let (scene, _) = Scene::new();
    let server = Server::start(&mut scene.serve_without_model());
    for (label, state) in [
        ("not a bug", "none"),
        ("debug", "none"),
        ("type: bug", "done"),
        ("🐛 bug", "done"),
    ] {
        assert_eq!(
            scene.state_after(&server, "issues", &labeled(label)),
            state,
            "{label}"
        );
    }
    scene.configure("trigger_labels: [type: bug]");
    for (label, state) in [("bug", "none"), ("type: bug", "done")] {
        assert_eq!(
            scene.state_after(&server, "issues", &labeled(label)),
            state,
            "{label}"
        );
    }
}

#[test]
fn a_label_or_a_forms_field_picks_the_package() {
    let body = "`apply_discount` takes 10 off, and not 10 percent.";
    for package in ["parser", "printer"] {
        for by_label in [true, false] {
            let scene = Scene::without_commits();
            let other = DISCOUNT.replace("less a percentage of it", "with something off");
            scene.repository.commit(&[
                ("packages/parser/price.py", DISCOUNT),
                ("packages/shop-printer/price.py", &other),
            ]);
            let field = if by_label {
                String::new()
            } else {
                format!("### Package\n\n@shop/{package}\n\n### What happened\n\n")
            };
            scene.write_issue("The discount is wrong", Some(&(field + body)));
            if by_label {
                scene.set_on_issue(
                    "labels",
                    json!([{"name": "bug"}, {"name": format!("pkg: {package}")}]),
                );
            }
            scene
                .model
                .queue(crate::scene::whole_answer(json!({"affected_files": []})));
            let server = Server::start(&mut scene.serve());
            scene.state_after(&server, "issues", &labeled("bug"));
            let briefing = scene.last_briefing();
            let first = briefing
                .lines()
                .find(|line| line.starts_with("1. packages/"))
                .unwrap();
            assert!(first.contains(&format!("{package}/price.py")), "{briefing}");
            assert_eq!(
                briefing.contains(&format!("labels: pkg: {package}\n")),
                by_label
            );
        }
    }
}

#[test]
fn doctor_names_a_repository_where_no_label_would_start_a_run() {
    let (scene, _) = Scene::new();
    scene.github.world().labels = vec!["defect", "not a bug"];
    let line = || {
        let output = run(scene
            .as_app("doctor")
            .env("BUGSLEUTH_WEBHOOK_SECRET", WEBHOOK_SECRET));
        String::from_utf8(output.stdout)
            .unwrap()
            .lines()
            .find(|line| line.contains("Labels"))
            .unwrap()
            .to_owned()
    };
    assert!(line().starts_with("FAIL") && line().contains("acme/shop"));
    scene.configure("trigger_labels: [Defect]");
    assert!(line().starts_with("ok"));
    scene.configure("trigger_label: [Defect]");
    assert!(line().starts_with("FAIL") && line().contains("line 1"));
}

#[test]
fn config_check_takes_a_file_or_a_repository() {
    let (scene, _) = Scene::new();
    let check = |path: &str| {
        run(scene
            .command("config")
            .current_dir(scene.repository.path())
            .args(["check", path]))
    };
    assert_fails(&check("."), &["has no bugsleuth.yml in .github"]);
    scene.configure("review: true\ntrigger_labels: type: bug");
    assert_fails(&check("."), &["line 2", "in quotes"]);
    scene.configure("review: true");
    assert_eq!(
        check(".github/bugsleuth.yml").stdout,
        b".github/bugsleuth.yml is valid, and sets review.\n"
    );
    scene.configure("never_read: [shop/cart.py, Shop/, 'a.py, b.py', secrts/, '!shop/a.py']");
    for path in [".", ".github/bugsleuth.yml"] {
        let said = String::from_utf8(check(path).stdout).unwrap();
        assert_eq!(
            said.lines().skip(1).collect::<Vec<_>>(),
            [
                "Warning: `Shop/` under never_read matches no file; its letter case differs from the file's.",
                "Warning: `a.py, b.py` under never_read matches no file; make each path an item of its own.",
                "Warning: `secrts/` under never_read matches no file.",
            ]
        );
    }
}

#[test]
fn a_new_issue_is_labelled_only_if_asked_for_surely_a_bug_and_untouched_by_people() {
    let bug = (
        "Bug: crash with a ValueError when applying a coupon",
        "### Steps to reproduce\n1. Apply a coupon\n### Expected behavior\nNo error\n### Actual behavior\nIt fails and crashes:\n```\nTraceback (most recent call last):\n  File \"/app/shop/discount.py\", line 3, in apply_discount\nValueError: no such coupon\n```",
    );
    let wish = (
        "Feature request: add support for gift cards",
        "It would be nice to have an option for gift cards.",
    );
    type Person = fn(&Scene);
    fn once(scene: &Scene, event: &str) {
        let answers = &mut scene.github.world().answers;
        answers.insert("issues/7/timeline".into(), json!([{"event": event}]));
    }
    let cases: [(bool, _, Person, _); 8] = [
        (true, &bug, |_| {}, "done"),
        (false, &bug, |_| {}, "none"),
        (true, &wish, |_| {}, "none"),
        (
            true,
            &bug,
            |scene| scene.set_on_issue("labels", json!([{"name": "question"}])),
            "none",
        ),
        (true, &bug, |scene| once(scene, "labeled"), "none"),
        (true, &bug, |scene| once(scene, "issue_type_added"), "none"),
        (
            true,
            &bug,
            |scene| once(scene, "issue_type_changed"),
            "none",
        ),
        (
            true,
            &bug,
            |scene| once(scene, "issue_type_removed"),
            "none",
        ),
    ];
    for (is_on, (title, body), person, state) in cases {
        let (scene, _) = Scene::new();
        scene.configure(&format!("label_new_issues: {is_on}"));
        scene.write_issue(title, Some(body));
        person(&scene);
        scene.model.queue(whole_run("A cause", 3));
        let server = Server::start(&mut scene.serve());
        assert_eq!(
            scene.state_after(&server, "issues", &payload("opened")),
            state,
            "{title}"
        );
        assert_eq!(
            scene.github.world().issues[&ISSUE].fields["labels"][0]["name"] == "bug",
            state == "done"
        );
    }
}
