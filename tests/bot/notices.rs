//! The outgoing webhook.

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode};
use axum::{Router, routing};
use serde_json::Value;

use crate::scene::{self, Scene, whole_run};
use crate::support::model::{self, Reply};
use crate::support::server::{Server, eventually, sign};

const SECRET: &str = "for-the-chat";

#[derive(Default)]
struct Chat {
    is_down: AtomicBool,
    refused: AtomicBool,
    taken: Mutex<Vec<Value>>,
}

impl Chat {
    fn hook_up(serve: &mut Command) -> Arc<Self> {
        let chat = Arc::<Self>::default();
        let shared = chat.clone();
        let take = async move |headers: HeaderMap, body: String| {
            assert_eq!(headers["x-bugsleuth-signature-256"], sign(SECRET, &body));
            if shared.is_down.load(Ordering::SeqCst) {
                shared.refused.store(true, Ordering::SeqCst);
                return StatusCode::BAD_GATEWAY;
            }
            shared
                .taken
                .lock()
                .unwrap()
                .push(serde_json::from_str(&body).unwrap());
            StatusCode::NO_CONTENT
        };
        let url = model::serve(Router::new().route("/hooks/private-path", routing::post(take)));
        serve
            .env("BUGSLEUTH_NOTIFY_URL", format!("{url}/hooks/private-path"))
            .env("BUGSLEUTH_NOTIFY_SECRET", SECRET)
            .env("BUGSLEUTH_RETRY_WAIT", "100ms");
        chat
    }

    fn notice(&self, position: usize) -> Value {
        eventually(|| self.taken.lock().unwrap().get(position).cloned())
    }
}

#[test]
fn a_notice_outlasts_an_outage_and_a_restart_and_is_sent_once() {
    let (scene, _) = Scene::new();
    scene.write_issue(
        "Total is wrong <!channel> @everyone [here](https://else.example)",
        Some("See `apply_discount`."),
    );
    let mut serve = scene.serve();
    let chat = Chat::hook_up(&mut serve);
    chat.is_down.store(true, Ordering::SeqCst);
    scene.model.queue(whole_run("The cause", 3));
    let server = Server::start(&mut serve);
    scene::label(&server);
    eventually(|| chat.refused.load(Ordering::SeqCst).then_some(()));
    assert!(!server.into_log().contains("private-path"));
    chat.is_down.store(false, Ordering::SeqCst);

    let server = Server::start(&mut serve);
    let posted = chat.notice(0);
    let text = format!(
        "A diagnosis is posted in acme/shop: Total is wrong ＜！channel＞ ＠everyone ［here］(https：//else.example)\n{}",
        scene.issue_url()
    );
    assert_eq!(
        (&posted["text"], &posted["content"]),
        (&text.clone().into(), &text.into())
    );

    scene.github.world().is_public = true;
    scene.model.queue(whole_run("It is an SQL injection.", 3));
    scene.state_after_saying(&server, "maintainer", "/diagnose");
    let held = chat.notice(1);
    assert!(
        held["event"] == "held"
            && !held.to_string().contains("Total")
            && !held.to_string().contains("SQL")
    );
    scene.model.queue([Reply::error(400, "No such model")]);
    scene.state_after_saying(&server, "maintainer", "/diagnose");
    assert_eq!(chat.notice(2)["event"], "failure");
}

#[test]
fn a_cap_is_told_of_once_and_a_new_crash_too() {
    let (scene, _) = Scene::new();
    let mut serve = scene.serve();
    let chat = Chat::hook_up(&mut serve);
    std::fs::create_dir(scene.path("in")).unwrap();
    serve
        .env("BUGSLEUTH_DAILY_RUNS", "1")
        .arg("--watch")
        .arg(scene.path("in"));
    let server = Server::start(serve.args(["--every", "100ms", "--max-model-items", "0"]));
    scene.model.queue(whole_run("The cause", 3));
    scene::label(&server);
    chat.notice(0);
    for number in [8, 9] {
        scene.copy_issue(number);
        scene::label_issue(&server, number);
    }
    server.wait_for("deferred", 2);
    assert_eq!(chat.notice(1)["event"], "cap");
    crate::inbox::drop_file(
        &scene,
        "events.json",
        &crate::inbox::crashes(14, 0, "2.1.0"),
    );
    assert_eq!(chat.notice(2)["event"], "new_crash");
}
