//! What is particular to Gitea. All but the first need `.ci/with-gitea`.

use serde_json::{Value, json};

use crate::scene::{self, DISCOUNT, FAULTY_FILE, Scene, assert_fails, whole_run};
use crate::stage::{BODY, OnGitea, Stage, TITLE};
use crate::support::browser::Browser;
use crate::support::engine::{self, UNITTEST};
use crate::support::gitea::Gitea;
use crate::support::model::Reply;
use crate::support::repository::run;
use crate::support::server::{Server, eventually};

#[test]
fn a_database_of_one_forge_is_refused_for_another() {
    let on_gitea = |scene: &Scene| {
        let mut command = scene.serve();
        command
            .env_remove("BUGSLEUTH_GITHUB_API_URL")
            .env("BUGSLEUTH_GITEA_URL", &scene.github.url)
            .env("BUGSLEUTH_GITEA_TOKEN", "token");
        command
    };
    let (scene, _) = Scene::new();
    drop(Server::start(&mut on_gitea(&scene)));
    assert_fails(&run(&mut scene.serve()), &["belongs to a bot on Gitea"]);

    let (scene, _) = Scene::new();
    std::fs::create_dir(scene.path("data")).unwrap();
    let released = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/fixtures/databases/sqlite-4.db"
    );
    std::fs::copy(released, scene.path("data/bugsleuth.db")).unwrap();
    assert_fails(&run(&mut on_gitea(&scene)), &["belongs to a bot on GitHub"]);
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_another_label_starts_no_run_and_the_same_one_anew_does() {
    let stage = OnGitea::start();
    stage.diagnose("The first");
    stage.label("urgent");
    stage.settle();
    assert_eq!(stage.scene.model.requests().len(), 3);

    stage
        .gitea
        .call("maintainer", "DELETE", "/issues/1/labels", Value::Null);
    stage.scene.model.queue(whole_run("The second", 3));
    stage.label("bug");
    stage.server.wait_for("done", 2);
    assert!(stage.our_comment().contains("The second"));
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_an_issue_opened_with_its_label_gets_one_run() {
    let stage = OnGitea::start();
    let bug = &stage.gitea.list("/labels")[0]["id"];
    stage.scene.model.queue(whole_run("The cause", 3));
    let issue = json!({"title": TITLE, "body": BODY, "labels": [bug]});
    stage.gitea.call("maintainer", "POST", "/issues", issue);
    stage.server.wait_for("done", 1);
    stage.settle();
    assert_eq!(
        (
            stage.gitea.our_comments(2).len(),
            stage.scene.model.requests().len()
        ),
        (1, 3)
    );
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_what_happened_while_the_bot_was_down_is_answered_once() {
    let OnGitea {
        scene,
        gitea,
        server,
        issue,
    } = OnGitea::start();
    drop(server);
    let serve = || {
        let mut command = scene.serve_without_model();
        Server::start(
            gitea
                .aim(&mut command)
                .env("BUGSLEUTH_REDELIVER_EVERY", "300ms"),
        )
    };
    let database = format!("sqlite://{}", scene.path("data/bugsleuth.db").display());
    let looked_at = || {
        crate::support::database::number(
            &database,
            "SELECT at FROM marks WHERE name = 'deliveries settled'",
        )
    };
    let server = serve();
    eventually(looked_at);
    drop(server);

    gitea.label(issue, "bug");
    let other = gitea.open_issue(TITLE, BODY);
    gitea.say(other, "maintainer", "/diagnose");
    let server = serve();
    server.wait_for("done", 2);
    for _ in 0..2 {
        let before = looked_at();
        eventually(|| (looked_at() > before).then_some(()));
    }
    assert_eq!(
        [issue, other].map(|issue| gitea.our_comments(issue).len()),
        [1, 1]
    );
    assert_eq!(server.attempts("done"), 2);
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_the_configuration_is_found_and_an_admin_bot_knows_each_role() {
    for folder in [".gitea", ".forgejo"] {
        let stage = OnGitea::start();
        let path = format!("{folder}/bugsleuth.yml");
        stage
            .scene
            .repository
            .commit(&[(&path, "use_model: false\ncommand_role: write\n")]);
        stage.gitea.push(stage.scene.repository.path(), "main");
        stage.say("maintainer", "/diagnose");
        stage.server.wait_for("refused", 1);

        stage.gitea.set_role(&stage.gitea.bot, "admin");
        stage.say("reporter", "/diagnose");
        stage.server.wait_for("refused", 2);
        stage.say("maintainer", "/diagnose");
        stage.server.wait_for("done", 1);
        assert!(stage.our_comment().contains("**Suspects.**") && stage.scene.prompts().is_empty());
    }
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_a_possible_vulnerability_is_held_until_it_is_published() {
    let stage = OnGitea::start();
    stage.gitea.make_public();
    stage
        .scene
        .model
        .queue(whole_run("An attacker pays nothing", 3));
    stage.label("bug");
    stage.server.wait_for("held", 1);
    assert!(!stage.our_comment().contains("attacker"));
    stage.say("maintainer", "/diagnose publish");
    stage.server.wait_for("done", 1);
    assert!(stage.our_comment().contains("attacker"));
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_a_linked_file_of_another_issue_is_not_read() {
    let stage = OnGitea::start();
    let other = stage.gitea.open_issue("Another", "");
    let address = stage
        .gitea
        .attach(other, "other.log", "ValueError: not for this issue");
    stage.say("reporter", &format!("See [other.log]({address})"));
    stage.diagnose("The cause");
    assert!(!stage.scene.prompts().contains("not for this issue"));
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_a_models_words_stay_text() {
    let stage = OnGitea::start();
    stage.gitea.make_public();
    let other = stage.gitea.open_issue("Another", "");
    let (repository, url) = (stage.gitea.repository(), stage.gitea.issue_url(other));
    stage.diagnose(&format!(r"START !2 (#2) {repository}!2 fixes #2 @maintainer $a$ $$b$$ \(c\) \[d\] [[Home]] :smile: a@b.example {url} <b>e</b> END"));
    let page = stage.gitea.page(stage.issue);
    let cause = page
        .split_once("START")
        .unwrap()
        .1
        .split_once("END")
        .unwrap()
        .0;
    assert_eq!(
        cause
            .replace("<code>", "")
            .replace("</code>", "")
            .matches('<')
            .count(),
        0,
        "{cause}"
    );
    assert!(
        page.contains("code-preview-container"),
        "the permalink shows no code"
    );
    assert!(
        stage
            .gitea
            .list(&format!("/issues/{other}/timeline"))
            .is_empty()
    );
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_a_preview_and_a_backtest_post_nothing_and_find_the_pull_request() {
    let OnGitea {
        scene,
        gitea,
        issue,
        ..
    } = OnGitea::start();
    let mut preview = scene.command("diagnose");
    let output = run(gitea
        .aim(&mut preview)
        .args([&gitea.issue_url(issue), "--format=markdown"]));
    assert!(
        String::from_utf8_lossy(&output.stdout).contains("/src/commit/"),
        "{output:?}"
    );

    gitea.label(issue, "bug");
    scene.repository.commit_as(
        "Mend",
        &[(FAULTY_FILE, &DISCOUNT.replace("- percent", "* 0.9"))],
    );
    scene
        .repository
        .commit_as("Explain", &[("shop/notes.py", "NOTE = 1\n")]);
    gitea.push(scene.repository.path(), "fix");
    // With this in the way, the rebase gives the commits today's date.
    gitea.call(
        "maintainer",
        "POST",
        "/contents/other.txt",
        json!({"content": "YQ=="}),
    );
    let pull = json!({"title": "Mend", "body": "Fixes #1", "head": "fix", "base": "main"});
    gitea.call("maintainer", "POST", "/pulls", pull);
    eventually(|| {
        (gitea
            .try_call(
                "maintainer",
                "POST",
                "/pulls/2/merge",
                json!({"Do": "rebase"}),
            )
            .0
            == 200)
            .then_some(())
    });
    let mut backtest = scene.command("backtest");
    let output = run(gitea
        .aim(&mut backtest)
        .args([&gitea.repository(), "--save-cases"])
        .arg(scene.path("cases.jsonl")));
    assert!(output.status.success(), "{output:?}");
    let case: Value =
        serde_json::from_slice(&std::fs::read(scene.path("cases.jsonl")).unwrap()).unwrap();
    assert!(
        case["gold_files"].to_string().contains(FAULTY_FILE),
        "{case}"
    );
    assert_eq!(gitea.our_comments(issue), []);
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_triage_files_a_group_once_and_the_bot_takes_it_for_a_strangers() {
    let stage = OnGitea::start();
    stage.scene.model.queue([Reply::raw(401, "bad key")]);
    let reviews = stage.scene.path("reviews.jsonl");
    for count in 1..=2 {
        let review = |id| {
            json!({"id": id, "text": "Login fails with an error and does not work, please fix this bug"}).to_string() + "\n"
        };
        std::fs::write(&reviews, (0..count).map(review).collect::<String>()).unwrap();
        let output = run(stage
            .command("triage")
            .arg(&reviews)
            .args(["--file-issues", &stage.gitea.repository()]));
        assert!(output.status.success(), "{output:?}");
    }
    let issues = stage.gitea.list("/issues");
    assert_eq!(
        (issues.len(), issues[0]["labels"].as_array().unwrap().len()),
        (2, 2)
    );
    stage.settle();
    // The run has failed, which a maintainer would be told.
    assert_eq!(stage.gitea.our_comments(2), []);
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_doctor_checks_the_scopes_and_the_hook_that_setup_adds() {
    let stage = OnGitea::start();
    let gitea = &stage.gitea;
    let doctor = |token: &str| {
        let output = run(stage.command("doctor").env("BUGSLEUTH_GITEA_TOKEN", token));
        (
            output.status.success(),
            String::from_utf8(output.stdout).unwrap(),
        )
    };
    let fails_with = |token: &str, words: &str| {
        let (is_sound, said) = doctor(token);
        assert!(!is_sound && said.contains(words), "{said}");
    };
    let (is_sound, said) = doctor(&gitea.bot_token);
    assert!(is_sound && said.contains("only an admin's token"), "{said}");
    fails_with("wrong", "a valid token");
    fails_with(
        &gitea.token_with(&["read:repository", "read:user", "read:issue"]),
        "write:issue",
    );
    fails_with(&gitea.token_with(&["write:issue"]), "read:user");
    let mut setup = stage.command("setup");
    assert_fails(
        &run(setup.args(["--url", &stage.server.url, "--org", &gitea.org])),
        &["an admin of"],
    );

    let owners = &gitea.api(
        "operator",
        "GET",
        &format!("orgs/{}/teams", gitea.org),
        Value::Null,
    )[0]["id"];
    gitea.api(
        "operator",
        "PUT",
        &format!("teams/{owners}/members/{}", gitea.bot),
        Value::Null,
    );
    let owners_token = gitea.token_with(&["all"]);
    stage.add_hook(&["--repository", &gitea.repository()]);
    let hooks = gitea.list("/hooks");
    assert_eq!(hooks.len(), 1);
    let hook = format!("/hooks/{}", hooks[0]["id"]);
    gitea.call("operator", "PATCH", &hook, json!({"active": false}));
    fails_with(&owners_token, "is off");
    gitea.call("operator", "DELETE", &hook, Value::Null);
    fails_with(&owners_token, "has none");
    stage.add_hook(&["--org", &gitea.org]);
    assert!(doctor(&owners_token).0);
    stage.diagnose("Through the organisation's hook");
}

/// This also takes the README's picture.
#[test]
#[ignore = "needs .ci/with-gitea, .ci/with-image and chromium-driver"]
fn on_gitea_the_bundled_bug_goes_from_a_label_to_a_merged_fix_in_chromium() {
    let demo = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/demo");
    let scene = Scene::without_commits();
    let app = demo.join("app");
    let read = |entry: walkdir::DirEntry| {
        let path = entry.path().strip_prefix(&app).ok()?.to_str()?.to_owned();
        Some((path, std::fs::read_to_string(entry.path()).ok()?))
    };
    let files: Vec<_> = walkdir::WalkDir::new(&app)
        .into_iter()
        .flatten()
        .filter_map(read)
        .collect();
    let files: Vec<_> = files
        .iter()
        .map(|(path, text)| (&**path, &**text))
        .collect();
    scene.repository.commit(&files);
    scene.configure(&format!(
        "pull_requests: true\ntest:\n  run: {UNITTEST}\n  image: {}\n",
        engine::image()
    ));
    let gitea = Gitea::with_suffix("-demo", scene.repository.path()).with_push_scope();
    gitea.make_public();
    let report = std::fs::read_to_string(demo.join("report.md")).unwrap();
    let (title, body) = report.split_once('\n').unwrap();
    let mut serve = scene.serve();
    engine::allow_podman(&mut serve);
    let stage = OnGitea::serving(scene, gitea, serve, title.trim_start_matches("# "), body);

    let (path, line) = (
        "timecard/periods.py",
        "    end = date(year, month % 12 + 1, 1)",
    );
    let mut draft = scene::draft(
        "`month_period` wraps December's end to January but keeps the year, so `2025-12` ends before it starts. The period then has no days, and `summarize` calls `max()` on an empty dictionary. The CSV is not at fault.",
        26,
    );
    draft["affected_files"] = json!([{"path": path, "start_line": 24, "end_line": 27, "quote": line, "reason": "Keeps the year."}]);
    draft["proposed_changes"] = json!([{"path": path, "description": "Carry into the next year when the month is December.", "before": line, "after": line.replace("year,", "year + month // 12,")}]);
    draft["assessment"]["rationale"] =
        "One line changes, and January to November give the same dates as before.".into();
    let saved: Value =
        serde_json::from_slice(&std::fs::read(demo.join("saved.json")).unwrap()).unwrap();
    let test = &saved["outcome"]["diagnosed"]["regression_test"]["change"];
    draft["regression_test"] = ["path", "description", "before", "after"]
        .map(|key| (key, test[key].clone()))
        .into_iter()
        .collect();
    stage.scene.model.queue([
        Reply::calls(&[
            ("read_file", json!({"path": path})),
            ("read_file", json!({"path": test["path"]})),
        ]),
        Reply::text("`month_period` in timecard/periods.py keeps the year."),
        Reply::text(draft),
    ]);
    let (browser, page) = (Browser::start(), stage.gitea.issue_url(stage.issue));
    browser.open(&format!("{}/user/login", stage.gitea.url));
    browser.sees_within("login", "body", "Sign In");
    browser.type_into("#user_name", "maintainer");
    browser.type_into(
        "#password",
        &format!("{}\n", crate::support::gitea::PASSWORD),
    );
    eventually(|| browser.text().contains("Pull Requests").then_some(()));
    browser.open(&page);
    let labels = ".issue-sidebar-combo[data-update-url*='/labels']";
    browser.click(&format!("{labels} .ui.dropdown"));
    browser.click(&format!("{labels} .scrolling.menu > .item[data-value]"));
    browser.click("#issue-title-display h1");
    stage.server.wait_for("done", 1);
    browser.open(&page);
    browser.sees_within(
        "gitea",
        &format!(
            "#issuecomment-{} .comment-container",
            stage.our_comments()[0].0
        ),
        "def month_period",
    );
    assert!(stage.our_comment().contains("It passes with the change."));

    browser.type_into("#comment-form textarea", "/bugsleuth fix");
    browser.click("#comment-button");
    stage.server.wait_for("done", 2);
    browser.open(&page);
    browser.click(".comment-body .markup a.ref-issue");
    browser.sees_within("pull", "body", "It passes with the change.");
    browser.click("[data-global-init='initPullRequestWipToggle']");
    browser.click("#pull-request-merge-form .merge-button > button");
    browser.click("#pull-request-merge-form form button[name=do]");
    stage.server.wait_for("done", 3);
    browser.open(&stage.server.admin_url("/admin"));
    browser.sees("merged", "1 of 1 merged, 1 unchanged");
}
