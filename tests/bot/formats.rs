//! What a release has stored opens whole, as that release left it. Each database in
//! `fixtures/databases` holds the same five jobs. `fixtures/threads` has a database together with the
//! comments on its issues, and `fixtures/triage` has a state file and a filed issue.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::scene::{self, Scene};
use crate::support::database;
use crate::support::github::{APP_LOGIN, Comment, WORKFLOW_TOKEN};
use crate::support::model::Reply;
use crate::support::repository::run;
use crate::support::server::{ADMIN_TOKEN, Server, eventually};

pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("fixtures")
        .join(path)
}

fn read(path: &str) -> String {
    std::fs::read_to_string(fixture(path)).unwrap()
}

/// Returns the value for `BUGSLEUTH_DATABASE_URL`, which is empty for SQLite.
pub fn load_sqlite(scene: &Scene, sample: &Path) -> String {
    std::fs::create_dir(scene.path("data")).unwrap();
    std::fs::copy(sample, scene.path("data/bugsleuth.db")).unwrap();
    String::new()
}

/// Returns the database's address.
pub fn load_postgres(sample: &Path) -> String {
    let url = database::create(&database::postgres_server());
    database::execute(&url, &std::fs::read_to_string(sample).unwrap());
    url
}

fn jobs(scene: &Scene, url: &str) -> Vec<Value> {
    let listing = run(scene
        .command("jobs")
        .args(["--format", "json"])
        .env("BUGSLEUTH_DATABASE_URL", url));
    serde_json::from_slice(&listing.stdout).unwrap_or_else(|_| panic!("{listing:?}"))
}

fn serve(scene: &Scene, url: &str) -> Server {
    Server::start(
        scene
            .serve()
            .env("BUGSLEUTH_DATABASE_URL", url)
            .env("BUGSLEUTH_ADMIN_TOKEN", ADMIN_TOKEN)
            .env("BUGSLEUTH_KEEP_RUNS", "100years"),
    )
}

fn samples(extension: &str) -> Vec<PathBuf> {
    let all = std::fs::read_dir(fixture("databases")).unwrap();
    let samples: Vec<_> = all
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|end| end == extension))
        .collect();
    assert!(!samples.is_empty());
    samples
}

/// Issue 1 is done, 2 has failed, 3 has a refused command, 4 an answer to post, and 5 an exploration.
fn assert_opens_whole(scene: &Scene, url: &str) {
    let jobs = jobs(scene, url);
    let states: Vec<_> = jobs.iter().map(|job| &job["state"]).collect();
    assert_eq!(states, ["done", "failed", "refused", "waiting", "running"]);
    assert!(jobs[1]["error"].is_string() && jobs[2]["cause"] == "command");
    assert!(
        jobs.iter()
            .all(|job| job["created_at"].as_str().unwrap().starts_with("202"))
    );

    assert_eq!(
        [&jobs[0]["outcome"], &jobs[0]["decision"]],
        ["diagnosed", "posted"]
    );
    let file = scene.path("record.json");
    let shown = run(scene
        .command("jobs")
        .args(["show", "1", "--save"])
        .arg(&file)
        .env("BUGSLEUTH_DATABASE_URL", url));
    assert!(
        String::from_utf8_lossy(&shown.stdout).contains("Likely cause"),
        "{shown:?}"
    );
    let record: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    assert_eq!(
        record["outcome"]["diagnosed"]["affected_files"][0]["path"],
        scene::FAULTY_FILE
    );

    let show = |id: &str| -> Value {
        let shown = run(scene
            .command("jobs")
            .args(["show", id, "--format", "json"])
            .env("BUGSLEUTH_DATABASE_URL", url));
        serde_json::from_slice(&shown.stdout).unwrap_or_else(|_| panic!("{shown:?}"))
    };
    let mut done = show("1");
    let result = done.as_object_mut().unwrap().remove("result").unwrap();
    let resumed =
        run(scene
            .command("diagnose")
            .args(["--resume", "record.json", "--format", "json"]));
    assert_eq!(done, jobs[0]);
    assert_eq!(
        result,
        serde_json::from_slice::<Value>(&resumed.stdout).unwrap()
    );
    assert_eq!(
        result["diagnosis"]["affected_files"][0]["path"],
        scene::FAULTY_FILE
    );
    assert_eq!(show("3").get("result"), Some(&Value::Null));

    (1..=5).for_each(|number| scene.copy_issue(number));
    scene.model.queue([Reply::text(scene::draft("Resumed", 3))]);
    let server = serve(scene, url);
    server.wait_for("done", 2);
    let page = server.page("/admin/runs/1");
    assert!(
        page.contains("Likely cause") && !page.contains("cannot be read"),
        "{page}"
    );
    let mut comments = scene.github.world().comments.clone();
    comments.sort_by_key(|comment| comment.issue);
    assert!(
        comments[0].body.contains("Stored") && comments[1].body.contains("Resumed"),
        "{comments:#?}"
    );
}

#[test]
fn every_released_sqlite_format_opens() {
    for sample in samples("db") {
        let (scene, _) = Scene::new();
        assert_opens_whole(&scene, &load_sqlite(&scene, &sample));
    }
}

#[test]
#[ignore = "needs BUGSLEUTH_TEST_POSTGRES"]
fn on_postgres_every_released_format_opens_and_a_newer_one_is_refused() {
    for sample in samples("sql") {
        let (scene, _) = Scene::new();
        let url = load_postgres(&sample);
        assert_opens_whole(&scene, &url);
        database::execute(&url, "UPDATE _sqlx_migrations SET version = version + 1000");
        scene::assert_fails(
            &run(scene.serve().env("BUGSLEUTH_DATABASE_URL", &url)),
            &["newer release"],
        );
    }
}

/// One issue of `fixtures/threads`.
struct Thread {
    issue: u64,
    /// Of its jobs, the oldest first.
    states: &'static [&'static str],
    shown: &'static [&'static str],
    /// What waits for `/diagnose publish`.
    waiting: Option<&'static str>,
    /// What is stored, and which neither `help` nor `publish` may bring out.
    kept_away: Option<&'static str>,
}

const fn thread(issue: u64, states: &'static [&str], shown: &'static [&str]) -> Thread {
    Thread {
        issue,
        states,
        shown,
        waiting: None,
        kept_away: None,
    }
}

/// The repository is public. The drafts are a backlog's, and issue 12 is a stranger's.
const THREADS: [Thread; 14] = [
    thread(1, &["done"], &["The posted cause"]),
    thread(
        2,
        &["done", "done"],
        &["The questioned cause", "The posted reply"],
    ),
    thread(
        3,
        &["done", "done"],
        &["The unconfirmed cause", "**Unconfirmed.**"],
    ),
    Thread {
        waiting: Some("The held cause"),
        ..thread(4, &["held"], &[])
    },
    thread(5, &["done", "done"], &["The published cause"]),
    Thread {
        waiting: Some("The held reply"),
        ..thread(6, &["done", "held"], &["The harmless cause"])
    },
    Thread {
        waiting: Some("The drafted cause"),
        ..thread(7, &["draft"], &[])
    },
    Thread {
        kept_away: Some("The discarded cause"),
        ..thread(8, &["silent"], &[])
    },
    Thread {
        kept_away: Some("The rejected cause"),
        ..thread(9, &["done", "done"], &["The corrected cause"])
    },
    Thread {
        kept_away: Some("The dismissed cause"),
        ..thread(10, &["done", "done"], &[])
    },
    Thread {
        kept_away: Some("The shadowed cause"),
        ..thread(11, &["silent"], &[])
    },
    Thread {
        kept_away: Some("The silent cause"),
        ..thread(12, &["silent"], &[])
    },
    thread(13, &["done", "failed"], &["The cause before a failure"]),
    thread(14, &["done", "done"], &["The cause before help"]),
];

/// Puts the sample's issues and comments on the forge, and turns all stored links to its port.
fn load_threads(scene: &Scene, url: &str) {
    let sample: Value = serde_json::from_str(&read("threads/comments.json")).unwrap();
    let (then, now) = (sample["site"].as_str().unwrap(), &scene.github.url);
    let moved = ["finding", "answer", "written"]
        .map(|column| format!("{column} = replace({column}, '{then}', '{now}')"));
    let own_file = scene.database_url();
    let address = if url.is_empty() { &own_file } else { url };
    database::execute(address, &format!("UPDATE jobs SET {}", moved.join(", ")));

    scene.set_on_issue("labels", json!([{"name": "bug"}]));
    THREADS
        .iter()
        .for_each(|thread| scene.copy_issue(thread.issue));
    let mut world = scene.github.world();
    world.is_public = true;
    for stored in sample["comments"].as_array().unwrap() {
        let text = |field: &str| stored[field].as_str().unwrap();
        let issue = stored["issue"].as_u64().unwrap();
        world.add_comment(issue, text("author"), &text("body").replace(then, now));
        let comment = world.comments.last_mut().unwrap();
        comment.id = stored["id"].as_u64().unwrap();
        comment.reactions = serde_json::from_value(stored["reactions"].clone()).unwrap();
    }
    // A deleted comment has left a gap among the ids, and new ones must come after them all.
    world.comments_made += 100;
}

fn our_comments(scene: &Scene, issue: u64) -> Vec<Comment> {
    let mut comments = scene.github.world().comments.clone();
    comments.retain(|comment| comment.issue == issue && comment.author == APP_LOGIN);
    comments
}

/// Gives the command on every issue, and waits until each is carried out.
fn command_everywhere(scene: &Scene, server: &Server, url: &str, command: &str) {
    let before = jobs(scene, url).len();
    for &Thread { issue, .. } in &THREADS {
        let comment = scene
            .github
            .world()
            .add_comment(issue, "maintainer", command);
        let mut payload = scene::commented(&comment);
        payload["issue"]["number"] = issue.into();
        assert_eq!(server.deliver("issue_comment", &payload), 202);
    }
    let is_over = |job: &Value| job["state"] != "waiting" && job["state"] != "running";
    let all = eventually(|| Some(jobs(scene, url)).filter(|all| all.iter().all(is_over)));
    assert!(
        all.len() >= before + THREADS.len()
            && all[before..].iter().all(|job| job["state"] == "done"),
        "{all:#?}"
    );
}

/// A comment without its status line, and without a remark that the release did not make.
fn result_in(comment: &Comment) -> String {
    comment
        .body
        .split("<!-- bugsleuth:status -->")
        .next()
        .unwrap()
        .trim_end()
        .replace(" It has come to the same lines and the same change.", "")
}

fn assert_threads_go_on(scene: &Scene, url: &str) {
    load_threads(scene, url);
    let stored = jobs(scene, url);
    for thread in &THREADS {
        let own = stored.iter().filter(|job| job["issue"] == thread.issue);
        let states: Vec<_> = own.map(|job| job["state"].as_str().unwrap()).collect();
        assert_eq!(states, thread.states, "issue {}", thread.issue);
    }
    let left = THREADS
        .each_ref()
        .map(|thread| our_comments(scene, thread.issue));

    let server = serve(scene, url);
    for (command, is_published) in [("/diagnose help", false), ("/diagnose publish", true)] {
        command_everywhere(scene, &server, url, command);
        for (thread, before) in THREADS.iter().zip(&left) {
            let after = our_comments(scene, thread.issue);
            let context = format!("issue {} after {command}: {after:#?}", thread.issue);
            let shows = |text: &str| after.iter().any(|comment| comment.body.contains(text));
            assert_eq!(after.len(), before.len().max(1), "{context}");
            for (before, after) in before.iter().zip(&after) {
                assert_eq!(before.id, after.id, "{context}");
                if !thread.waiting.is_some_and(|text| after.body.contains(text)) {
                    // A diff gains the blank line that the copy button needs.
                    let [before, after] = [before, after]
                        .map(|comment| result_in(comment).replace("\n\n```", "\n```"));
                    assert_eq!(before, after, "{context}");
                }
            }
            assert!(thread.shown.iter().all(|text| shows(text)), "{context}");
            assert!(
                thread
                    .waiting
                    .is_none_or(|text| shows(text) == is_published),
                "{context}"
            );
            assert!(!thread.kept_away.is_some_and(shows), "{context}");
        }
    }
    assert_eq!(scene.prompts(), "");
}

#[test]
fn released_threads_keep_their_results_and_publish_what_waits() {
    let (scene, _) = Scene::new();
    assert_threads_go_on(
        &scene,
        &load_sqlite(&scene, &fixture("threads/sqlite-8.db")),
    );
}

#[test]
#[ignore = "needs BUGSLEUTH_TEST_POSTGRES"]
fn on_postgres_released_threads_keep_their_results_and_publish_what_waits() {
    let (scene, _) = Scene::new();
    assert_threads_go_on(&scene, &load_postgres(&fixture("threads/postgres-7.sql")));
}

const PAID_FOR: &str = "The cause that triage paid for";

/// Triages the review from which both samples came, with a model that has nothing to say.
fn file_the_review(scene: &Scene, flags: &[&str]) -> Value {
    let output = run(scene
        .name_model(&mut scene.command("triage"))
        .arg(fixture("triage/crash-review.jsonl"))
        .args([
            "--file-issues",
            "acme/shop",
            "--max-model-items",
            "0",
            "--format",
            "json",
            "--repo",
        ])
        .arg(scene.repository.path())
        .args(flags)
        .env("GITHUB_TOKEN", WORKFLOW_TOKEN));
    assert!(output.status.success(), "{output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}

/// How often the diagnosis stands on the filed issue, in its body and in its comments.
fn times_shown(scene: &Scene) -> usize {
    let world = scene.github.world();
    let body = &world.issues[&(scene::ISSUE + 1)].body;
    let comments = world.comments.iter().map(|comment| &comment.body);
    body.iter()
        .chain(comments)
        .filter(|text| text.contains(PAID_FOR))
        .count()
}

#[test]
fn a_released_state_knows_its_items_and_its_diagnosis_is_not_paid_for_again() {
    let (scene, _) = Scene::new();
    std::fs::copy(
        fixture("triage/state-1-diagnosed.json"),
        scene.path("state.json"),
    )
    .unwrap();
    for _ in 0..2 {
        let result = file_the_review(&scene, &["--state", "state.json"]);
        // An item whose fingerprint had changed would be here twice.
        assert_eq!(result["items"].as_array().unwrap().len(), 1);
        assert_eq!(scene.github.world().issues.len(), 2);
        assert_eq!(times_shown(&scene), 1);
    }
    assert_eq!(scene.prompts(), "");
}

#[test]
fn an_issue_that_a_release_filed_with_its_diagnosis_is_neither_filed_nor_diagnosed_again() {
    let (scene, _) = Scene::new();
    let number = scene::ISSUE + 1;
    scene.copy_issue(number);
    let mut world = scene.github.world();
    let filed = world.issues.get_mut(&number).unwrap();
    filed.body = Some(read("triage/filed-issue-1-diagnosed.md"));
    filed.fields["labels"] = json!([{"name": "bug"}, {"name": "bugsleuth"}]);
    drop(world);

    let result = file_the_review(&scene, &[]);
    assert_eq!(result["groups"][0]["issue"], number);
    assert_eq!(scene.github.world().issues.len(), 2);

    let server = Server::start(&mut scene.serve());
    let mut event = scene::labeled("bug");
    event["issue"]["number"] = number.into();
    assert_eq!(scene.state_after(&server, "issues", &event), "skipped");
    assert_eq!((times_shown(&scene), &*scene.prompts()), (1, ""));
}

#[test]
fn retry_prints_the_queued_jobs_as_json() {
    let (scene, _) = Scene::new();
    load_sqlite(&scene, &fixture("databases/sqlite-8.db"));
    let output = run(scene
        .command("jobs")
        .args(["retry", "--failed", "--format", "json"]));
    let queued: Vec<serde_json::Value> = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(queued, scene.jobs()[1..2]);
    assert_eq!(queued[0]["state"], "waiting");
}
