//! What `POST /webhook` answers, and which events become jobs.

use serde_json::json;

use crate::scene::{Scene, labeled, payload, whole_run};
use crate::support::github::{Fault, shapes};
use crate::support::server::{Server, sign};

const ISSUES: (&str, &str) = ("x-github-event", "issues");

#[test]
fn a_delivery_that_cannot_be_trusted_or_read_is_refused() {
    let (scene, _) = Scene::new();
    let server = Server::start(&mut scene.serve());
    let good = labeled("bug").to_string();
    let post = |headers: &[_], body| server.request("POST", "/webhook", headers, body);

    assert_eq!(post(&[ISSUES], &good), 401);
    assert_eq!(post(&[ISSUES], "{not even JSON"), 401);
    let signature = sign("another secret", &good);
    assert_eq!(
        post(&[ISSUES, ("x-hub-signature-256", &signature)], &good),
        401
    );

    let bad_name = good.replace("acme/shop", "acme/../shop");
    for body in ["", "{not JSON", "7", r#"{"action": "labeled"}"#, &bad_name] {
        assert_eq!(server.post_malformed(&[ISSUES], body), 400, "{body}");
    }
    assert_eq!(server.post_malformed(&[], &good), 400);
    assert_eq!(post(&[ISSUES], &" ".repeat(25 * 1024 * 1024 + 1)), 413);

    assert_eq!(server.request("GET", "/healthz", &[], ""), 200);
    assert!(scene.github.world().requests.is_empty());
}

#[test]
fn an_event_of_no_use_is_acknowledged_and_dropped() {
    let (scene, _) = Scene::new();
    let server = Server::start(&mut scene.serve());
    let mut not_from_the_app = labeled("bug");
    not_from_the_app["installation"].take();

    for (event, payload) in [
        ("ping", json!({"zen": "Hello"})),
        ("issues", payload("labeled")),
        ("issues", not_from_the_app),
    ] {
        assert_eq!(server.deliver(event, &payload), 200, "{payload}");
    }
    for (event, payload) in [
        ("pull_request", labeled("bug")),
        ("issues", json!({"action": "not_invented_yet"})),
    ] {
        let headers = [("x-github-event", event), ("x-github-delivery", event)];
        assert_eq!(
            server.post_malformed(&headers, &payload.to_string()),
            200,
            "{payload}"
        );
    }
    assert!(scene.github.world().requests.is_empty());
}

#[test]
fn each_way_of_calling_an_issue_a_bug_starts_a_run() {
    let (scene, _) = Scene::new();
    let server = Server::start(&mut scene.serve_without_model());
    let [mut with_label, mut with_type, mut typed] = ["opened", "opened", "typed"].map(payload);
    with_label["issue"]["labels"] = json!([{"name": "ui"}, {"name": "Bug"}]);
    with_type["issue"]["type"] = json!({"name": "Bug"});
    typed["type"] = json!({"name": "Bug"});

    for (run, mut payload) in [labeled("BUG"), with_label, with_type, typed]
        .into_iter()
        .enumerate()
    {
        scene.copy_issue(run as u64);
        payload["issue"]["number"] = run.into();
        assert_eq!(server.deliver("issues", &payload), 202, "{payload}");
        server.wait_for("done", run + 1);
    }
    let mut form = url::form_urlencoded::Serializer::new(String::new());
    let form = form
        .append_pair("payload", &labeled("bug").to_string())
        .finish();
    let as_form = ("content-type", "application/x-www-form-urlencoded");
    assert_eq!(server.post_signed(&[ISSUES, as_form], &form), 202);
    server.wait_for("done", 5);
    assert_eq!(scene.github.world().comments.len(), 5);
}

#[test]
fn opened_with_labeled_and_a_redelivery_are_one_run() {
    let (scene, _) = Scene::new();
    // The outage keeps the first job unfinished until the second delivery is in.
    scene
        .github
        .world()
        .faults
        .extend([("access_tokens", Fault::Status(503)); 20]);
    scene.model.queue(whole_run("The only run", 3));
    let server = Server::start(&mut scene.serve());
    let mut opened = payload("opened");
    opened["issue"]["labels"] = json!([shapes::label(&json!({"name": "bug"}))]);
    let deliver_both = || {
        for (id, payload) in [("first", &opened), ("second", &labeled("bug"))] {
            assert_eq!(
                server.post_signed(&[ISSUES, ("x-github-delivery", id)], &payload.to_string()),
                202
            );
        }
    };
    deliver_both();
    scene.github.world().faults.clear();
    server.wait_for("done", 1);
    deliver_both();

    // An issue's jobs run in order, so any stray one would come before this command's.
    scene.model.queue(whole_run("The command's run", 3));
    let command = scene.say(&server, "triager", "/diagnose");
    server.wait_for("done", 2);
    assert_eq!(scene.reactions(command), ["eyes", "rocket"]);
    assert_eq!(scene.model.requests().len(), 6);
    scene.our_comment();
}
