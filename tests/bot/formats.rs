//! Every database in `fixtures/databases` opens whole. Each holds the same five jobs, as the
//! release that introduced its format left them.

use std::path::PathBuf;

use serde_json::Value;

use crate::scene::{self, Scene};
use crate::support::database;
use crate::support::model::Reply;
use crate::support::repository::run;
use crate::support::server::{ADMIN_TOKEN, Server};

fn samples(extension: &str) -> Vec<PathBuf> {
    let all =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/databases")).unwrap();
    let samples: Vec<_> = all
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|end| end == extension))
        .collect();
    assert!(!samples.is_empty());
    samples
}

/// Issue 1 is done, 2 has failed, 3 has a refused command, 4 an answer to post, and 5 an exploration.
fn assert_opens_whole(scene: &Scene, url: &str) {
    let listing = run(scene
        .command("jobs")
        .args(["--format", "json"])
        .env("BUGSLEUTH_DATABASE_URL", url));
    let jobs: Vec<Value> = serde_json::from_slice(&listing.stdout).unwrap();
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

    (1..=5).for_each(|number| scene.copy_issue(number));
    scene.model.queue([Reply::text(scene::draft("Resumed", 3))]);
    let server = Server::start(
        scene
            .serve()
            .env("BUGSLEUTH_DATABASE_URL", url)
            .env("BUGSLEUTH_ADMIN_TOKEN", ADMIN_TOKEN)
            .env("BUGSLEUTH_KEEP_RUNS", "100years"),
    );
    server.wait_for("done", 2);
    let (_, page) = server.exchange(
        "GET",
        "/admin/runs/1",
        &[("authorization", &format!("Bearer {ADMIN_TOKEN}"))],
        "",
    );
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
        std::fs::create_dir(scene.path("data")).unwrap();
        std::fs::copy(sample, scene.path("data/bugsleuth.db")).unwrap();
        assert_opens_whole(&scene, "");
    }
}

#[test]
#[ignore = "needs BUGSLEUTH_TEST_POSTGRES"]
fn on_postgres_every_released_format_opens_and_a_newer_one_is_refused() {
    for sample in samples("sql") {
        let (scene, _) = Scene::new();
        let url = database::create(&database::postgres_server());
        database::execute(&url, &std::fs::read_to_string(sample).unwrap());
        assert_opens_whole(&scene, &url);
        database::execute(&url, "UPDATE _sqlx_migrations SET version = version + 1000");
        scene::assert_fails(
            &run(scene.serve().env("BUGSLEUTH_DATABASE_URL", &url)),
            &["newer release"],
        );
    }
}
