//! Mistakes in the operator's settings.

use crate::recovery::execute;
use crate::scene::{Scene, assert_fails, label};
use crate::support::app_key::APP_KEY;
use crate::support::repository::run;
use crate::support::server::{Server, WEBHOOK_SECRET};

#[test]
fn a_missing_or_unusable_setting_is_named() {
    let (scene, _) = Scene::new();
    for variable in [
        "BUGSLEUTH_APP_ID",
        "BUGSLEUTH_PRIVATE_KEY_FILE",
        "BUGSLEUTH_WEBHOOK_SECRET",
    ] {
        assert_fails(
            &run(scene.serve().env_remove(variable)),
            &[variable, "not set"],
        );
    }
    let absent = scene.path("absent.pem");
    let cut_short = scene.path("short.pem");
    std::fs::write(&cut_short, &APP_KEY.pem[..200]).unwrap();
    for (variable, value, cause) in [
        ("BUGSLEUTH_WEBHOOK_SECRET", "", "not set"),
        (
            "BUGSLEUTH_PRIVATE_KEY_FILE",
            absent.to_str().unwrap(),
            "cannot read",
        ),
        (
            "BUGSLEUTH_PRIVATE_KEY_FILE",
            cut_short.to_str().unwrap(),
            "not an RSA private key",
        ),
        (
            "BUGSLEUTH_PRIVATE_KEY_FILE",
            APP_KEY.pem.as_str(),
            "in place of its path",
        ),
        ("BUGSLEUTH_GITHUB_API_URL", "127.0.0.1", "https://"),
        ("BUGSLEUTH_LISTEN", "3000", "HOST:PORT"),
        (
            "BUGSLEUTH_LISTEN",
            scene.github.url.trim_start_matches("http://"),
            "cannot listen",
        ),
    ] {
        assert_fails(&run(scene.serve().env(variable, value)), &[variable, cause]);
    }
}

#[test]
fn credentials_saved_on_windows_work() {
    let (scene, _) = Scene::new();
    std::fs::write(
        scene.path("app.pem"),
        format!("\u{feff}{}", APP_KEY.pem.replace('\n', "\r\n")),
    )
    .unwrap();
    let secret = format!("{WEBHOOK_SECRET}\r\n");
    let server = Server::start(
        scene
            .serve_without_model()
            .env("BUGSLEUTH_WEBHOOK_SECRET", secret),
    );
    label(&server);
    server.wait_for("done", 1);
}

#[test]
fn the_client_id_serves_as_the_apps_id() {
    let (scene, _) = Scene::new();
    let mut serve = scene.serve_without_model();
    let server = Server::start(serve.env("BUGSLEUTH_APP_ID", crate::support::github::CLIENT_ID));
    label(&server);
    server.wait_for("done", 1);
}

#[test]
fn a_wrong_app_id_is_named_in_the_log() {
    let (scene, _) = Scene::new();
    let server = Server::start(scene.serve().env("BUGSLEUTH_APP_ID", "1"));
    label(&server);
    scene.job_with_error("check BUGSLEUTH_APP_ID");
    assert!(scene.github.world().tokens.is_empty());
}

#[test]
fn a_database_in_use_from_a_newer_release_or_damaged_is_refused() {
    let (scene, _) = Scene::new();
    let first = Server::start(&mut scene.serve());
    assert_fails(&run(&mut scene.serve()), &["another `bugsleuth serve`"]);
    drop(first);

    execute(
        &scene,
        "UPDATE _sqlx_migrations SET version = version + 1000",
    );
    assert_fails(&run(&mut scene.serve()), &["newer release"]);

    std::fs::write(
        scene.path("data/bugsleuth.db"),
        "not a database ".repeat(100),
    )
    .unwrap();
    assert_fails(&run(&mut scene.serve()), &["bugsleuth.db", "damaged"]);
}
