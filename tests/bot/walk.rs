//! The README's way from nothing to a score, in a real browser.

use serde_json::json;

use crate::scene::{self, DISCOUNT, FAULTY_FILE, ISSUE, Scene, labeled, payload};
use crate::support::browser::Browser;
use crate::support::model::Reply;
use crate::support::repository::{bugsleuth, run};
use crate::support::server::{ADMIN_TOKEN, Server};

const CAUSE: &str = "`apply_discount` subtracts the percentage as if it were an amount, so a 10% coupon takes 10 off 200 instead of 20.";

#[test]
#[ignore = "needs chromium-driver"]
fn in_a_browser_a_new_user_gets_from_setup_to_a_score() {
    let (scene, _) = Scene::new();
    let browser = Browser::start();
    let setup = Server::announced_by(
        "browser: ",
        scene
            .command("setup")
            .args(["--url", "https://bugs.example"]),
    );
    browser.open(&setup.url);
    browser.sees("setup", "https://bugs.example/webhook");
    browser.click("button");
    browser.click("#create");
    browser.sees("registered", "The App is registered");
    browser.click("ol a");
    browser.click("#installed");
    assert!(setup.exits_cleanly());

    // From here on, only the model is named: the App and its GitHub are stored.
    std::fs::write(
        scene.path("prices.json"),
        r#"{"scripted": {"input": 2, "output": 10}}"#,
    )
    .unwrap();
    let command = |name| {
        let mut command = bugsleuth(&scene.path("data"));
        command
            .arg(name)
            .env("BUGSLEUTH_EXPLORER", "chat:scripted")
            .env("BUGSLEUTH_EXPLORER_URL", scene.model.url());
        command.env("BUGSLEUTH_PRICES", scene.path("prices.json"));
        command
    };
    scene
        .model
        .queue([Reply::calls(&[("ping", json!({}))]), Reply::text("Pong")]);
    assert!(run(&mut command("doctor")).status.success());
    let server = Server::start(
        command("serve")
            .args(["--listen", "127.0.0.1:0"])
            .env("BUGSLEUTH_ADMIN_TOKEN", ADMIN_TOKEN),
    );
    let runs = scene::whole_run("A first guess.", 3).chain(scene::whole_run(CAUSE, 3));
    scene.model.queue(runs.map(|reply| reply.using(4_000)));
    assert_eq!(
        scene.state_after(&server, "issues", &labeled("bug")),
        "done"
    );
    assert_eq!(
        scene.state_after_saying(&server, "maintainer", "/diagnose look at the coupon"),
        "done"
    );
    browser.open(&format!("{}/acme/shop/issues/{ISSUE}", scene.github.url));
    browser.sees("comment", "a 10% coupon takes 10 off");

    scene.github.world().comments[0].reactions.push("+1".into());
    scene.repository.commit_as(
        "Fixes #7",
        &[(
            FAULTY_FILE,
            &DISCOUNT.replace("- percent", "* (100 - percent) / 100"),
        )],
    );
    scene.set_on_issue("state", "closed".into());
    assert_eq!(
        scene.state_after(&server, "issues", &payload("closed")),
        "done"
    );
    browser.open(&format!(
        "{}/admin",
        server
            .url
            .replace("://", &format!("://operator:{ADMIN_TOKEN}@"))
    ));
    browser.sees("overview", "1 of 1 (100%)");
    browser.click("a[href='/admin/runs/2']");
    browser.click("h3 + details summary");
    browser.sees("run", "The paths, lines and quotes match the code.");

    scene.set_on_issue("labels", json!([{"name": "bug"}]));
    scene.github.world().is_public = true;
    assert!(
        run(scene
            .command("backtest")
            .args(["acme/shop", "--html"])
            .arg(scene.path("page.html")))
        .status
        .success()
    );
    browser.open(&format!("file://{}", scene.path("page.html").display()));
    browser.sees("backtest", "in the fix");
}
