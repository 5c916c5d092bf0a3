//! `bugsleuth backtest`

use std::process::Output;

use serde_json::{Value, json};

use crate::scene::{
    DISCOUNT, FAULTY_FILE, ISSUE, Scene, assert_fails, draft, exploration, whole_answer, whole_run,
};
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
    assert!(summary["cost"]["usd"].is_null() && summary["stopped_by"].is_null());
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

/// Issues 7 and on, which one commit has fixed. The oldest runs first.
fn fixed_bugs(count: u64, config: &str) -> Scene {
    let (scene, _) = Scene::new();
    scene.configure(config);
    scene.github.world().labels = vec!["type: bug"];
    scene.set_on_issue("state", "closed".into());
    scene.set_on_issue("labels", json!([{"name": "type: bug"}]));
    let mut message = String::new();
    for number in ISSUE..ISSUE + count {
        scene.copy_issue(number);
        message += &format!("Fixes #{number}. ");
    }
    scene
        .repository
        .commit_as(&message, &[(FAULTY_FILE, "mended = True\n")]);
    scene
}

/// What a backtest says in each of its three forms. The verdicts have the oldest bug first.
struct Told {
    output: Output,
    terminal: String,
    page: String,
    json: Value,
    verdicts: Vec<Value>,
}

fn backtest(scene: &Scene, flags: &[&str]) -> Output {
    std::fs::write(
        scene.path("prices.json"),
        r#"{"scripted": {"input": 1, "output": 1}}"#,
    )
    .unwrap();
    run(scene
        .name_model(&mut scene.command("backtest"))
        .env("GITHUB_TOKEN", USER_TOKEN)
        .args(["acme/shop", "--yes", "--prices", "prices.json"])
        .args(flags))
}

fn told(scene: &Scene, replies: impl IntoIterator<Item = Reply>) -> Told {
    let replies = Vec::from_iter(replies);
    let [output, as_json] = [&[][..], &["--format", "json"]].map(|flags| {
        scene.model.queue(replies.clone());
        backtest(scene, flags)
    });
    let json: Value =
        serde_json::from_slice(&as_json.stdout).unwrap_or_else(|_| panic!("{as_json:?}"));
    Told {
        terminal: String::from_utf8(output.stdout.clone()).unwrap(),
        output,
        page: std::fs::read_to_string(scene.path("backtest.html")).unwrap(),
        verdicts: json["verdicts"]
            .as_array()
            .unwrap()
            .iter()
            .rev()
            .cloned()
            .collect(),
        json,
    }
}

impl Told {
    fn each(&self, field: &str) -> Value {
        self.verdicts
            .iter()
            .map(|judged| judged[field].clone())
            .collect()
    }

    /// Fails unless both the terminal and the page have these words.
    #[track_caller]
    fn says(&self, words: &str) {
        assert!(self.terminal.contains(words), "{}", self.terminal);
        self.shows(words);
    }

    #[track_caller]
    fn shows(&self, words: &str) {
        assert!(self.page.contains(words), "{}", self.page);
    }
}

/// A whole run whose diagnosis has this field changed.
fn run_with(field: &str, value: &str) -> impl Iterator<Item = Reply> {
    let mut draft = draft("A cause", 3);
    draft[field] = value.into();
    exploration().into_iter().chain([Reply::text(draft)])
}

#[test]
fn a_comment_that_denies_a_fixed_bug_is_a_miss_whatever_it_cites() {
    let scene = fixed_bugs(4, "");
    let elsewhere = json!({"affected_files": [], "reason": "not_this_code"});
    let told = told(
        &scene,
        run_with("kind", "intended_behaviour")
            .chain(run_with("kind", "feature_request"))
            .chain(whole_answer(elsewhere))
            .chain(whole_run("A <i>cause</i>", 3)),
    );
    assert_eq!(
        told.each("verdict"),
        json!(["denied", "denied", "denied", "right"])
    );
    assert_eq!(told.json["overall"]["file_hit_at_1"]["value"], 0.25);
    told.says("Of 4 bugs: 1 right, 3 denied. With no maintainer asking, it would have posted on 3, and been right on 1.");
    told.shows("takes this bug for intended behaviour");
    assert_eq!(told.page.matches("badge good").count(), 1);
    assert!(told.page.rfind(">denied<") < told.page.find(">right<"));

    assert_eq!(
        told.page
            .matches("<details><summary>The whole comment")
            .count(),
        4
    );
    told.shows("<strong>Seems to work as intended.</strong>");
    told.shows("<strong>Likely cause:</strong> A <code>&lt;i&gt;cause");
    told.shows("/bugsleuth ask QUESTION");
}

#[test]
fn an_inconclusive_run_is_scored_on_the_suspects_of_its_comment() {
    let scene = fixed_bugs(3, "");
    // Suspects that a trace has named are no news, so only a question is worth posting unasked.
    for number in [8, 9] {
        let trace = "Traceback (most recent call last):\n  File \"/app/shop/discount.py\", line 3, in apply_discount\nValueError: negative";
        scene.github.world().issues.get_mut(&number).unwrap().body = Some(trace.into());
    }
    let questions = [None, None, Some("Which coupon?")];
    let replies =
        questions.map(|question| whole_answer(json!({"affected_files": [], "question": question})));
    let told = told(&scene, replies.into_iter().flatten());
    let cases = told.json["cases"].as_array().unwrap();
    assert!(
        cases
            .iter()
            .all(|case| case["diagnosis"]["outcome"] == "inconclusive")
    );
    assert_eq!(cases[2]["best_files"], json!(["shop/cart.py", FAULTY_FILE]));
    assert_eq!(told.each("verdict"), json!(["near", "right", "right"]));
    assert_eq!(
        told.each("posting"),
        json!(["unasked", "if_asked", "unasked"])
    );
    told.shows("<strong>Suspects.</strong>");
    told.shows("Posted only if a maintainer asks.");
    assert!(!told.page.contains("No place") && !told.page.contains(" missed"));
}

#[test]
fn a_held_result_or_a_draft_is_not_counted_as_posted() {
    for (is_public, config, postings, posted, others) in [
        (false, "", ["unasked"; 3], 3, " The model"),
        (
            true,
            "",
            ["held", "held", "unasked"],
            1,
            " The other results: 2 held.",
        ),
        (
            true,
            "review: true",
            ["held", "held", "draft"],
            0,
            " The other results: 1 kept as a draft, 2 held.",
        ),
    ] {
        let scene = fixed_bugs(3, config);
        scene.github.world().is_public = is_public;
        scene.set_on_issue(
            "labels",
            json!([{"name": "type: bug"}, {"name": "security"}]),
        );
        let causes = ["A cause", "An attacker pays nothing", "A cause"];
        let told = told(
            &scene,
            causes.into_iter().flat_map(|cause| whole_run(cause, 3)),
        );
        assert_eq!(told.each("posting"), json!(postings));
        assert_eq!(
            told.json["posted_unasked"]["cases"].as_u64().unwrap_or(0),
            posted
        );
        told.says(&format!(
            "posted on {posted}, and been right on {posted}.{others}"
        ));
        let held = "Held as a possible vulnerability, since the issue has the label “security”.";
        assert_eq!(told.page.contains(held), is_public);
        assert_eq!(told.page.contains("Kept as a draft"), !config.is_empty());
    }
}

/// A run that costs ten cents, and then meets this status.
fn failing(status: u16) -> [Reply; 2] {
    let [reading, _] = exploration();
    [reading.using(100_000), Reply::raw(status, "no")]
}

#[test]
fn a_backtest_that_stops_says_so_and_counts_what_its_failures_cost() {
    let scene = fixed_bugs(4, "");
    let whole = whole_run("A cause", 3).map(|reply| reply.using(10_000));
    let told = told(&scene, whole.chain(failing(400)).chain(failing(401)));
    assert_fails(&told.output, &["stopped after 2 bugs", "API_KEY"]);
    told.says("The backtest stopped after 2 of 4 bugs: ");
    assert_eq!(told.json["not_scored"], 2);
    assert!(
        told.json["stopped_by"]
            .as_str()
            .unwrap()
            .contains("API_KEY")
    );

    assert_eq!(told.each("verdict"), json!(["right", "failed"]));
    told.says("scripted, and its cost $0.23.");
    told.shows("(cost $0.100)");
    let cents = |of: &Value| (of["cost"]["usd"].as_f64().unwrap() * 100.0).round();
    assert_eq!(
        [&told.json, &told.verdicts[0], &told.verdicts[1]].map(cents),
        [23.0, 3.0, 10.0]
    );
}

#[test]
fn with_nothing_scored_there_is_an_error_and_the_cost_but_no_page() {
    let scene = fixed_bugs(2, "");
    scene.model.queue(failing(401));
    let output = backtest(&scene, &[]);
    assert_fails(&output, &["no bug could be scored", "API_KEY"]);
    assert!(String::from_utf8_lossy(&output.stderr).contains("The cost was $0.10."));
    assert!(!scene.path("backtest.html").exists());
}

#[test]
fn with_no_model_a_vague_report_is_silent_and_costs_nothing() {
    let scene = fixed_bugs(1, "use_model: false");
    let mut world = scene.github.world();
    let issue = world.issues.get_mut(&ISSUE).unwrap();
    (issue.title, issue.body) = ("Broken".into(), Some("It does not work".into()));
    drop(world);
    let told = told(&scene, []);
    told.says("Of 1 bug: 1 silent. With no maintainer asking, it would have posted on 0");
    told.shows("No place.");
    assert_eq!(told.json["cost"]["usd"], 0.0);
}
