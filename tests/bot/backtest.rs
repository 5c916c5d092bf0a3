//! `bugsleuth backtest`

use serde_json::{Value, json};

use crate::scene::{DISCOUNT, FAULTY_FILE, ISSUE, Scene, assert_fails, whole_answer, whole_run};
use crate::score::closed_by_pull_request;
use crate::support::github::USER_TOKEN;
use crate::support::model::Reply;
use crate::support::repository::run;

#[test]
fn each_bug_runs_before_its_fix_and_sees_nothing_of_it() {
    let (scene, base) = Scene::new();
    scene.write_issue("Coupon <b>total</b> is wrong", Some("`cart_total` is 190"));
    scene.set_on_issue("state", "closed".into());
    scene.set_on_issue("labels", json!([{"name": "bug"}]));
    (1..=3).for_each(|number| scene.copy_issue(number));
    // A pull request of two commits that was rebased.
    scene
        .repository
        .commit(&[(FAULTY_FILE, &format!("{DISCOUNT}GIVEAWAY = 1\n"))]);
    let fix = scene.repository.commit_as(
        "GIVEAWAY, and fixes #2, fixes #3",
        &[
            ("tests/test_it.py", "GIVEAWAY\n"),
            (FAULTY_FILE, "GIVEAWAY = 2\n"),
        ],
    );
    closed_by_pull_request(&scene, ISSUE, &fix);
    let mut world = scene.github.world();
    world.answers.insert(
        "pulls/99".into(),
        json!({"merge_commit_sha": fix, "commits": 2, "head": {"sha": "head"}}),
    );
    world.answers.extend(
        ["head", &fix].map(|sha| (format!("git/commits/{sha}"), json!({"message": "Same"}))),
    );
    world.add_comment(ISSUE, "maintainer", "GIVEAWAY: it is the discount");
    world.issues.get_mut(&2).unwrap().fields["lastEditedAt"] = "2026-01-01T00:00:00Z".into();
    world.issues.get_mut(&3).unwrap().body = Some(format!("Mended in {fix}"));
    drop(world);

    let backtest = |flags: &[&str]| {
        let mut command = scene.command("backtest");
        command.env("GITHUB_TOKEN", USER_TOKEN).args([
            "acme/shop",
            "--save-cases",
            "cases.jsonl",
            "--format",
            "json",
        ]);
        run(command
            .args([
                "--explorer",
                "chat:scripted",
                "--explorer-url",
                scene.model.url(),
            ])
            .args(flags))
    };
    assert_eq!(
        (backtest(&[]).status.code(), scene.prompts()),
        (Some(2), String::new())
    );
    scene.model.queue(whole_run("A cause", 3));
    let output = backtest(&["--yes"]);
    let summary: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    assert_eq!(
        (
            &summary["overall"]["cases"],
            &summary["cases"][0]["file_rank"]
        ),
        (&1.into(), &1.into())
    );
    assert!(!scene.prompts().contains("GIVEAWAY"));
    assert!(
        scene
            .github
            .world()
            .requests
            .iter()
            .all(|request| request.starts_with("GET") || !request.contains("/repos/"))
    );

    let page = std::fs::read_to_string(scene.path("backtest.html")).unwrap();
    assert!(page.contains("&lt;b&gt;total") && page.contains("1 (no fixing commit), 1 (the report names its fix), 1 (written or edited after the fix)"), "{page}");
    let case: Value =
        serde_json::from_str(&std::fs::read_to_string(scene.path("cases.jsonl")).unwrap()).unwrap();
    assert_eq!(
        (&case["base_commit"], &case["gold_files"]),
        (&base.into(), &json!([FAULTY_FILE]))
    );
    std::fs::create_dir(scene.path("clones")).unwrap();
    git2::Repository::clone(
        scene.repository.path().to_str().unwrap(),
        scene.path("clones/shop"),
    )
    .unwrap();
    let eval = run(scene.command("eval").current_dir(scene.path("")).args([
        "cases.jsonl",
        "--clones",
        "clones",
        "--format",
        "json",
    ]));
    assert_eq!(
        serde_json::from_slice::<Value>(&eval.stdout).unwrap()["overall"]["failed"],
        0
    );
}

#[test]
fn an_interrupted_backtest_leaves_the_earlier_page() {
    let (scene, _) = Scene::new();
    let page = scene.path("backtest.html");
    std::fs::write(&page, "The earlier page").unwrap();
    let endless = crate::support::github::Fault::Slow(std::time::Duration::from_hours(1));
    scene.github.world().faults.push_back(("/issues", endless));
    let mut command = scene.command("backtest");
    command.args(["acme/shop", "--html"]).arg(&page);
    let mut child = command.env("GITHUB_TOKEN", USER_TOKEN).spawn().unwrap();
    crate::support::server::eventually(|| scene.github.world().faults.is_empty().then_some(()));
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(std::fs::read_to_string(page).unwrap(), "The earlier page");
}

#[test]
fn a_model_is_judged_by_its_own_answers_and_a_bad_key_is_an_error() {
    let (scene, _) = Scene::new();
    scene.github.world().labels = vec!["type: bug"];
    scene.set_on_issue("state", "closed".into());
    scene.set_on_issue("labels", json!([{"name": "type: bug"}]));
    scene.copy_issue(8);
    scene
        .repository
        .commit_as("Fixes #7, fixes #8", &[(FAULTY_FILE, "mended = True\n")]);
    let backtest = || {
        run(scene
            .name_model(&mut scene.command("backtest"))
            .env("GITHUB_TOKEN", USER_TOKEN)
            .args(["acme/shop", "--yes"]))
    };

    scene.model.queue([Reply::raw(401, "bad key")]);
    assert_fails(&backtest(), &["no bug could be scored", "API_KEY"]);
    assert!(!scene.path("backtest.html").exists());

    scene.model.queue(
        whole_answer(json!({"affected_files": []}))
            .into_iter()
            .chain(whole_run("A cause", 3)),
    );
    assert!(
        String::from_utf8(backtest().stdout)
            .unwrap()
            .contains("Of 2 bugs: 1 right, 1 silent.")
    );
    let page = std::fs::read_to_string(scene.path("backtest.html")).unwrap();
    assert!(
        page.find(">silent<").unwrap() < page.find(">right<").unwrap()
            && page.contains("A cause")
            && page.contains("scripted, and its cost unknown"),
        "{page}"
    );
}
