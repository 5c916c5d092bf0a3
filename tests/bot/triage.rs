//! `bugsleuth triage --file-issues`.

use std::process::Output;
use std::time::Duration;

use serde_json::json;

use crate::scene::{self, ISSUE, Scene, assert_fails, labeled, whole_run};
use crate::support::gitea::Gitea;
use crate::support::github::{Fault, WORKFLOW_TOKEN};
use crate::support::repository::{TestRepository, run};
use crate::support::server::{Server, eventually};
use crate::ways::CRASH;

const TRACE: &str = "Traceback (most recent call last):\n  File \"/app/shop/discount.py\", line 3, in apply_discount\nValueError: RAW LOG\n";
const LOGIN: &str =
    "Login fails with an error and does not work, please fix this bug @support, a.b@example.com";

/// Each row is an id, a version and a text.
fn file(scene: &Scene, rows: &[(u32, &str, &str)], flags: &[&str]) -> Output {
    let line = |(id, version, text): &(u32, &str, &str)| {
        json!({"id": id, "version": version, "text": text, "author": "Reviewer 1", "rating": 1})
            .to_string()
            + "\n"
    };
    std::fs::write(
        scene.path("reviews.jsonl"),
        rows.iter().map(line).collect::<String>(),
    )
    .unwrap();
    let mut command = scene.command("triage");
    run(command
        .arg(scene.path("reviews.jsonl"))
        .args(["--file-issues", "acme/shop"])
        .args(flags)
        .envs([
            ("BUGSLEUTH_WRITE_INTERVAL", "0"),
            ("BUGSLEUTH_RECHECK_AFTER", "1s"),
        ])
        .env("GITHUB_TOKEN", WORKFLOW_TOKEN))
}

fn bodies(scene: &Scene) -> Vec<String> {
    scene
        .github
        .world()
        .issues
        .range(ISSUE + 1..)
        .map(|(_, issue)| issue.body.clone().unwrap())
        .collect()
}

#[test]
fn each_group_is_filed_once_and_then_kept_up_to_date() {
    let (scene, _) = Scene::new();
    let crash = format!("It crashes, please fix\n{TRACE}");
    let rows = [
        (1, "1.9", &*crash),
        (2, "1.9", LOGIN),
        (3, "1.10", &*crash),
        (
            4,
            "1.10",
            "The login fails with an error, support. Please fix this bug",
        ),
    ];
    assert!(
        String::from_utf8(file(&scene, &rows[..2], &["--dry-run"]).stderr)
            .unwrap()
            .contains("Would file")
    );
    assert!(bodies(&scene).is_empty());
    for (flags, count) in [
        (&["--max-issues", "1"][..], 1),
        (&["--max-issues", "1"], 1),
        (&[], 2),
        (&[], 2),
    ] {
        assert!(file(&scene, &rows[..2], flags).status.success());
        assert_eq!(bodies(&scene).len(), count);
    }
    let all = bodies(&scene).concat();
    assert!(
        all.contains("RAW LOG")
            && all.contains("`@support`")
            && !all.contains("example.com")
            && !all.contains("Reviewer"),
        "{all}"
    );

    let mut world = scene.github.world();
    let filed = world.issues.get_mut(&(ISSUE + 1)).unwrap();
    filed.fields["state"] = "closed".into();
    filed
        .body
        .as_mut()
        .unwrap()
        .push_str("\nA maintainer's note");
    drop(world);
    for rows in [&rows[2..], &rows] {
        assert!(file(&scene, rows, &[]).status.success());
        let bodies = bodies(&scene);
        assert!(
            bodies.len() == 2
                && bodies
                    .iter()
                    .all(|body| body.contains("2 reports · 1.9, 1.10")),
            "{bodies:#?}"
        );
        assert!(bodies[0].ends_with("A maintainer's note"));
        let comments = scene.github.world().comments.clone();
        assert!(comments.len() == 1 && comments[0].body.contains("back in `1.10`"));
    }
}

#[test]
fn a_public_repository_needs_a_flag_and_gets_no_log() {
    let (scene, _) = Scene::new();
    scene.github.world().is_public = true;
    let rows = [(1, "1.0", &*format!("It crashes, please fix\n{TRACE}"))];
    assert_fails(&file(&scene, &rows, &[]), &["--allow-public"]);
    assert!(file(&scene, &rows, &["--allow-public"]).status.success());
    assert!(!bodies(&scene)[0].contains("RAW LOG"));
    assert!(
        file(&scene, &[(2, "1.0", LOGIN)], &["--allow-public"])
            .status
            .success()
    );
    let filed = scene
        .github
        .world()
        .issues
        .values()
        .last()
        .cloned()
        .unwrap();
    for text in [filed.title, filed.body.unwrap()] {
        assert!(
            text.contains("Login fails with") && !text.contains("this bug"),
            "{text}"
        );
    }
}

#[test]
fn a_diagnosis_is_paid_for_once_by_triage_or_by_the_bot() {
    let (scene, _) = Scene::new();
    let rows = [
        (1, "1.0", &*format!("It crashes, please fix\n{TRACE}")),
        (2, "1.0", LOGIN),
    ];
    let repository = scene.repository.path().to_str().unwrap();
    let flags = [
        "--repo",
        repository,
        "--diagnose",
        "1",
        "--max-model-items",
        "0",
        "--explorer",
        "chat:scripted",
        "--explorer-url",
        scene.model.url(),
    ];
    scene
        .model
        .queue(whole_run("From triage", 3).chain(whole_run("From the bot", 3)));
    assert!(
        file(&scene, &rows, &flags).status.success()
            && file(&scene, &rows, &flags).status.success()
    );
    assert!(!bodies(&scene)[0].contains("From triage"));
    assert!(
        scene.github.world().comments[0]
            .body
            .contains("From triage")
    );

    let server = Server::start(&mut scene.serve());
    for (number, state) in [(ISSUE + 1, "skipped"), (ISSUE + 2, "done")] {
        let mut event = labeled("bug");
        event["issue"]["number"] = number.into();
        assert_eq!(scene.state_after(&server, "issues", &event), state);
    }
    assert!(scene.our_comment().body.contains("From the bot") && scene.model.requests().len() == 6);
}

#[test]
fn a_diagnosis_outlasts_a_failed_filing_and_so_does_the_reason_to_hold_it() {
    for is_flaw in [false, true] {
        let (scene, _) = Scene::new();
        scene.github.world().is_public = true;
        scene
            .github
            .world()
            .faults
            .push_back(("POST /api/v3/repos/acme/shop/issues", Fault::Status(502)));
        scene.model.queue(whole_run(
            if is_flaw {
                "An attacker pays nothing"
            } else {
                "Paid once"
            },
            3,
        ));
        let repository = scene.repository.path().to_str().unwrap();
        let state = scene.path("state.json");
        let flags = [
            "--allow-public",
            "--repo",
            repository,
            "--state",
            state.to_str().unwrap(),
            "--explorer",
            "chat:scripted",
            "--explorer-url",
            scene.model.url(),
            "--max-model-items",
            "0",
        ];
        let rows = [(1, "1.0", &*format!("It crashes, please fix\n{TRACE}"))];
        assert_eq!(
            [(); 3].map(|()| file(&scene, &rows, &flags).status.success()),
            [is_flaw, true, true]
        );
        assert_eq!(bodies(&scene).len(), usize::from(!is_flaw));
        let is_posted: Vec<_> = (scene.github.world().comments.iter())
            .map(|comment| comment.body.contains("Paid once"))
            .collect();
        assert_eq!(is_posted, if is_flaw { vec![] } else { vec![true] });
    }
}

#[test]
fn sorting_has_one_allowance_for_all_its_batches_and_a_dry_run_has_none() {
    let (scene, _) = Scene::new();
    let prices = scene.path("prices.json");
    std::fs::write(&prices, r#"{"scripted": {"input": 1, "output": 1}}"#).unwrap();
    let rows: Vec<_> = (0..100).map(|id| (id, "1", "ログインできません")).collect();
    let flags = [
        "--structurer",
        "chat:scripted",
        "--structurer-url",
        scene.model.url(),
        "--prices",
        prices.to_str().unwrap(),
        "--max-cost",
        "0.5",
    ];
    let output = file(&scene, &rows, &[&flags[..], &["--dry-run"]].concat());
    assert!(
        output.status.success() && scene.prompts().is_empty(),
        "{output:?}"
    );

    let reply = || crate::support::model::Reply::text(json!({"items": []})).using(250_000);
    scene.model.queue(std::iter::repeat_with(reply).take(5));
    file(&scene, &rows, &flags);
    assert_eq!(scene.model.requests().len(), 2);
}

#[test]
fn a_new_crash_is_filed_whatever_larger_groups_are_closed() {
    let (scene, _) = Scene::new();
    let texts: Vec<_> = (0..11)
        .map(|number| {
            format!(
                "It crashes, please fix\n{}",
                TRACE.replace(
                    "apply_discount",
                    &format!("step_{}", char::from(b'a' + number))
                )
            )
        })
        .collect();
    let mut rows: Vec<_> = (0..50)
        .map(|id| (id, "1.0", &*texts[id as usize % 10]))
        .collect();
    assert!(file(&scene, &rows, &[]).status.success());
    scene
        .github
        .world()
        .issues
        .values_mut()
        .for_each(|issue| issue.fields["state"] = "closed".into());
    rows.push((50, "1.0", &texts[10]));
    assert!(file(&scene, &rows, &[]).status.success());
    assert!(bodies(&scene).len() == 11 && bodies(&scene)[10].contains("step_k"));
}

#[test]
fn one_shared_word_does_not_put_a_complaint_into_a_closed_issue() {
    let (scene, _) = Scene::new();
    file(
        &scene,
        &[(1, "1.0", "Photo is broken, please fix this bug")],
        &[],
    );
    scene
        .github
        .world()
        .issues
        .get_mut(&(ISSUE + 1))
        .unwrap()
        .fields["state"] = "closed".into();
    file(
        &scene,
        &[(
            2,
            "1.1",
            "Printing a photo fails with an error, please fix this bug",
        )],
        &[],
    );
    assert!(bodies(&scene).len() == 2 && scene.github.world().comments.is_empty());
}

#[test]
fn a_diagnosis_is_posted_only_as_the_trackers_audience_and_settings_allow() {
    let other = TestRepository::empty();
    other.commit(&[(scene::FAULTY_FILE, scene::DISCOUNT), ("private.md", "")]);
    // Whether the tracker is public, whether the code is its own, its settings, and what is said.
    for (is_public, is_own, config, said) in [
        (true, false, "", "rests on private code"),
        (false, true, "review: true", "`review: true`"),
        (false, false, "", "Filed issue"),
    ] {
        let (scene, _) = Scene::new();
        scene.github.world().is_public = is_public;
        scene.configure(config);
        scene.model.queue(whole_run("The cause", 3));
        let code = if is_own { &scene.repository } else { &other };
        let flags = [
            "--allow-public",
            "--repo",
            code.path().to_str().unwrap(),
            "--max-model-items",
            "0",
            "--explorer",
            "chat:scripted",
            "--explorer-url",
            scene.model.url(),
        ];
        let output = file(&scene, &[(1, "1.0", CRASH)], &flags);
        assert!(
            String::from_utf8_lossy(&output.stderr).contains(said),
            "{output:?}"
        );
        let body = bodies(&scene).remove(0);
        assert!(
            !body.contains("The cause") && !body.contains("percent"),
            "{body}"
        );
        let comments = scene.github.world().comments.clone();
        // Without the marker, a server makes a diagnosis of its own.
        assert_eq!(body.contains("bugsleuth:diagnosed"), !comments.is_empty());
        match said {
            "Filed issue" => assert!(
                comments[0].body.contains("The cause") && !comments[0].body.contains("http")
            ),
            _ => assert!(comments.is_empty()),
        }
    }
}

fn open_issues(scene: &Scene) -> Vec<u64> {
    let world = scene.github.world();
    let filed = world.issues.range(ISSUE + 1..);
    filed
        .filter(|(_, issue)| issue.fields["state"] != "closed")
        .map(|(number, _)| *number)
        .collect()
}

#[test]
fn an_issue_that_lands_late_or_beside_another_runs_is_not_left_doubled() {
    const CREATE: &str = "POST /api/v3/repos/acme/shop/issues";
    for text in [CRASH, LOGIN] {
        let rows = [(1, "1.0", text)];
        let (scene, _) = Scene::new();
        scene
            .github
            .world()
            .faults
            .push_back((CREATE, Fault::LandsLate(Duration::from_millis(300))));
        assert!(file(&scene, &rows, &[]).status.success());
        assert_eq!(bodies(&scene).len(), 1);

        // The first run's request is under way for all of the second run.
        let (scene, _) = Scene::new();
        scene
            .github
            .world()
            .faults
            .push_back((CREATE, Fault::Slow(Duration::from_secs(4))));
        std::thread::scope(|threads| {
            threads.spawn(|| assert!(file(&scene, &rows, &[]).status.success()));
            eventually(|| scene.github.world().faults.is_empty().then_some(()));
            assert!(file(&scene, &rows, &[]).status.success());
        });
        assert!(file(&scene, &rows, &[]).status.success());
        assert_eq!(open_issues(&scene), [ISSUE + 1]);
        assert!(
            bodies(&scene)[1..]
                .iter()
                .all(|body| body.starts_with("Duplicate of #8."))
        );
    }
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_a_group_has_one_open_issue_whatever_the_labels_and_however_many_runs() {
    for labels in [&[][..], &["BugSleuth"], &["bugsleuth", "bugsleuth"]] {
        let (scene, _) = Scene::new();
        let gitea = Gitea::new(scene.repository.path());
        for name in labels {
            gitea.call(
                "operator",
                "POST",
                "/labels",
                json!({"name": name, "color": "#ededed"}),
            );
        }
        std::fs::write(
            scene.path("reviews.jsonl"),
            json!({"id": 1, "text": CRASH, "rating": 1}).to_string(),
        )
        .unwrap();
        let triage = || {
            let flags = ["reviews.jsonl", "--file-issues", &gitea.repository()];
            let output = run(gitea.aim(&mut scene.command("triage")).args(flags));
            assert!(output.status.success(), "{output:?}");
        };
        std::thread::scope(|threads| drop([threads.spawn(triage), threads.spawn(triage)]));
        let all = gitea.list("/issues?state=all").len();
        triage();
        assert_eq!(
            [
                gitea.list("/issues?state=open").len(),
                gitea.list("/issues?state=all").len()
            ],
            [1, all]
        );
    }
}
