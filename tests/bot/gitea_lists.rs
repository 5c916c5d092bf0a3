//! Gitea's lists as they are: long, cut into pages, and with entries that cannot be read.

use std::process::Command;

use axum::http::StatusCode;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::scene::{DISCOUNT, FAULTY_FILE, Scene, whole_run};
use crate::stage::{BODY, OnGitea, Stage, TITLE};
use crate::support::database;
use crate::support::gitea::Gitea;
use crate::support::repository::run;
use crate::support::server::{Server, eventually};

fn has_null(gitea: &Gitea, issue: u64) -> bool {
    let timeline = gitea.list(&format!("/issues/{issue}/timeline"));
    timeline.contains(&Value::Null)
}

fn number(scene: &Scene, sql: &'static str) -> Option<i64> {
    database::number(&scene.database_url(), sql)
}

/// A bot that no delivery reaches.
fn serve(scene: &Scene, gitea: &Gitea, looks_every: &str) -> Command {
    let mut command = scene.serve_without_model();
    gitea.aim(&mut command).envs([
        ("BUGSLEUTH_REDELIVER_EVERY", looks_every),
        ("BUGSLEUTH_OWNERS", &gitea.org),
    ]);
    command
}

/// Returns once it has looked for what it missed.
fn catching_up(scene: &Scene, gitea: &Gitea) -> Server {
    let server = Server::start(&mut serve(scene, gitea, "200ms"));
    let looked_at = || {
        number(
            scene,
            "SELECT at FROM marks WHERE name = 'deliveries settled'",
        )
    };
    for _ in 0..2 {
        let before = looked_at();
        eventually(|| (looked_at() > before).then_some(()));
    }
    server
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_a_dismissed_duplicate_does_not_stop_labels_on_the_issue_that_it_named() {
    let stage = OnGitea::start();
    stage.diagnose("The first");
    stage.scene.model.queue(whole_run("The same", 3));
    assert!(stage.diagnose_twin()[0].contains("Possible duplicate"));
    stage.server.wait_for("done", 2);
    stage.gitea.say(2, "maintainer", "/diagnose dismiss");
    stage.server.wait_for("done", 3);
    assert!(has_null(&stage.gitea, 1));

    stage
        .gitea
        .call("maintainer", "DELETE", "/issues/1/labels", Value::Null);
    stage.scene.model.queue(whole_run("The second", 3));
    stage.label("bug");
    stage.server.wait_for("done", 4);
    assert!(stage.our_comment().contains("The second"));
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_a_deleted_mention_does_not_stop_catching_up() {
    let (scene, _) = Scene::new();
    let gitea = Gitea::new(scene.repository.path());
    drop(catching_up(&scene, &gitea));
    let [named, other] = [(); 2].map(|()| gitea.open_issue(TITLE, BODY));
    let comment = gitea.say(other, "reporter", &format!("Like #{named}"));
    let path = format!("/issues/comments/{comment}");
    gitea.call("reporter", "DELETE", &path, Value::Null);
    assert!(has_null(&gitea, named));
    gitea.label(named, "bug");
    gitea.say(other, "maintainer", "/diagnose");
    catching_up(&scene, &gitea).wait_for("done", 2);
    assert_eq!(
        [named, other].map(|issue| gitea.our_comments(issue).len()),
        [1, 1]
    );
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_what_keeps_failing_holds_nothing_back_and_is_answered_when_it_recovers() {
    let (scene, _) = Scene::new();
    let gitea = Gitea::new(scene.repository.path());
    gitea.add_repository("api", scene.repository.path(), false);
    let in_api = |method, path: &str, body| {
        gitea.api(
            "operator",
            method,
            &format!("repos/{}/api/{path}", gitea.org),
            body,
        )
    };
    let writer = json!({"permission": "write"});
    in_api(
        "PUT",
        &format!("collaborators/{}", gitea.bot),
        writer.clone(),
    );
    in_api("PUT", "collaborators/maintainer", writer);
    let label = in_api("POST", "labels", json!({"name": "bug", "color": "#ee0701"}));
    drop(catching_up(&scene, &gitea));

    gitea.proxy.set_fault(|url, status, _| {
        if ["/api/issues", "/shop/issues/1/timeline"]
            .iter()
            .any(|end| url.path().ends_with(end))
        {
            *status = StatusCode::INTERNAL_SERVER_ERROR;
        }
    });
    in_api(
        "POST",
        "issues",
        json!({"title": TITLE, "body": BODY, "labels": [label["id"]]}),
    );
    let [broken, sound] = [(); 2].map(|()| gitea.open_issue(TITLE, BODY));
    gitea.label(broken, "bug");
    gitea.label(sound, "bug");
    let answered = || {
        let comments = in_api("GET", "issues/1/comments", Value::Null);
        let [broken, sound] = [broken, sound].map(|issue| gitea.our_comments(issue).len());
        [comments.as_array().unwrap().len(), broken, sound]
    };
    let gaps = || number(&scene, "SELECT count(*) FROM marks WHERE name LIKE 'gap %'");
    let server = catching_up(&scene, &gitea);
    server.wait_for("done", 1);
    drop(server);
    assert_eq!((answered(), gaps()), ([0, 0, 1], Some(2)));

    // The others have moved on by an hour, so the one look that follows finds nothing for them.
    let later = "UPDATE marks SET at = at + 3600000 WHERE name = 'deliveries settled'";
    database::execute(&scene.database_url(), later);
    gitea.proxy.mend();
    let server = Server::start(&mut serve(&scene, &gitea, "1h"));
    server.wait_for("done", 2);
    assert_eq!((answered(), gaps()), ([1, 1, 1], Some(0)));
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_a_label_counts_after_any_number_of_entries() {
    let stage = OnGitea::start();
    let mut entries = 0;
    for (done, (length, page_size)) in (1..).zip([(35, 50), (110, 50), (110, 7)]) {
        stage.gitea.proxy.set_max_page_size(page_size);
        for entry in entries..length {
            // A new title is an entry that starts no job.
            let title = json!({"title": format!("{TITLE} {entry}")});
            stage.gitea.call("reporter", "PATCH", "/issues/1", title);
        }
        entries = length;
        stage.settle();
        stage
            .scene
            .model
            .queue(whole_run(&format!("Cause {done}"), 3));
        stage.label("bug");
        stage.server.wait_for("done", done);
        assert!(stage.our_comment().contains(&format!("Cause {done}")));
        stage
            .gitea
            .call("maintainer", "DELETE", "/issues/1/labels", Value::Null);
    }
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_a_label_counts_after_pages_of_mentions_that_the_bot_may_not_see() {
    let stage = OnGitea::start();
    let gitea = &stage.gitea;
    gitea.proxy.set_max_page_size(3);
    let hidden = json!({"name": "hidden", "private": true});
    gitea.api(
        "operator",
        "POST",
        &format!("orgs/{}/repos", gitea.org),
        hidden,
    );
    for _ in 0..7 {
        let issue = json!({"title": "Also", "body": format!("See {}#1", gitea.repository())});
        gitea.api(
            "operator",
            "POST",
            &format!("repos/{}/hidden/issues", gitea.org),
            issue,
        );
    }
    assert_eq!(gitea.list("/issues/1/timeline").len(), 7);
    let first_page = "/issues/1/timeline?page=1&limit=3";
    assert!(
        gitea
            .call(&gitea.bot, "GET", first_page, Value::Null)
            .is_null()
    );
    stage.diagnose("The cause");
    assert!(stage.our_comment().contains("The cause"));
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn on_gitea_a_backtest_finds_the_bugs_with_an_organisations_label() {
    let (scene, _) = Scene::new();
    let gitea = Gitea::new(scene.repository.path());
    gitea.proxy.set_max_page_size(2);
    let own = &gitea.list("/labels")[0]["id"];
    let label = json!({"name": "bug", "color": "#ee0701"});
    let shared = gitea.api(
        "operator",
        "POST",
        &format!("orgs/{}/labels", gitea.org),
        label,
    );
    for (number, labels) in (1..).zip([json!([shared["id"]]), json!([own]), json!([]), json!([])]) {
        let issue = json!({"title": TITLE, "body": BODY, "labels": labels});
        gitea.call("maintainer", "POST", "/issues", issue);
        let code = DISCOUNT.replace("- percent", &format!("* 0.{number}"));
        let file = format!("/contents/{FAULTY_FILE}");
        let fix = json!({
            "message": format!("Fixes #{number}"),
            "content": BASE64_STANDARD.encode(code),
            "sha": gitea.call("maintainer", "GET", &file, Value::Null)["sha"],
        });
        gitea.call("maintainer", "PUT", &file, fix);
    }
    eventually(|| gitea.list("/issues").is_empty().then_some(()));

    let cases_with = |token: &str| {
        let mut backtest = scene.command("backtest");
        gitea.aim(&mut backtest).env("BUGSLEUTH_GITEA_TOKEN", token);
        backtest.args([&gitea.repository(), "--save-cases"]);
        let output = run(backtest.arg(scene.path("cases.jsonl")));
        assert!(output.status.success(), "{output:?}");
        let cases = std::fs::read_to_string(scene.path("cases.jsonl")).unwrap();
        std::fs::remove_file(scene.path("cases.jsonl")).unwrap();
        cases.lines().count()
    };
    let scopes = [
        "write:issue",
        "read:repository",
        "read:user",
        "read:organization",
    ];
    let tokens = [gitea.bot_token.clone(), gitea.token_with(&scopes)];
    assert_eq!(tokens.each_ref().map(|token| cases_with(token)), [2, 2]);
    gitea.call("operator", "DELETE", &format!("/labels/{own}"), Value::Null);
    assert_eq!(tokens.each_ref().map(|token| cases_with(token)), [1, 1]);

    gitea.call(
        "maintainer",
        "POST",
        "/issues/3/labels",
        json!({"labels": [shared["id"]]}),
    );
    gitea.proxy.set_fault(|url, status, _| {
        if url.path().ends_with("/issues/3/timeline") {
            *status = StatusCode::INTERNAL_SERVER_ERROR;
        }
    });
    assert_eq!(cases_with(&gitea.bot_token), 1);
}
