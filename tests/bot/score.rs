//! The running score.

use serde_json::{Value, json};

use crate::scene::{FAULTY_FILE, Scene, payload};
use crate::support::github::Fault;
use crate::support::repository::run;
use crate::support::server::{Server, eventually};

pub fn closed_by_pull_request(scene: &Scene, issue: u64, merge: &str) {
    let time = "2026-01-01T00:00:00Z";
    let source = |number, merged_at| json!({"event": "cross-referenced", "source": {"issue": {"number": number, "pull_request": {"merged_at": merged_at}}}});
    let timeline = json!([source(90, "2025-01-01T00:00:00Z"), source(99, time), {"event": "closed", "created_at": time}]);
    scene.github.world().answers.extend([
        (format!("issues/{issue}/timeline"), timeline),
        ("pulls/99".into(), json!({"merge_commit_sha": merge})),
    ]);
}

#[test]
fn a_fix_by_commit_or_pull_request_is_a_hit_or_a_miss_and_no_fix_is_neither() {
    for (changed, by, expected) in [
        (FAULTY_FILE, "commit", [1, 1]),
        ("shop/cart.py", "pull", [1, 0]),
        (FAULTY_FILE, "hand", [0, 0]),
    ] {
        let (scene, _) = Scene::new();
        let server = scene.diagnosed("A cause");
        let fix = scene.repository.commit(&[(changed, "mended = True\n")]);
        match by {
            "commit" => drop(scene.github.world().answers.insert(
                "issues/7/timeline".into(),
                json!([{"event": "closed", "commit_id": fix}]),
            )),
            "pull" => closed_by_pull_request(&scene, 7, &fix),
            _ => {}
        }
        scene.github.world().comments[0].reactions =
            ["+1", "+1", "-1", "eyes"].map(Into::into).into();
        scene.state_after(&server, "issues", &payload("closed"));
        let scores: Value =
            serde_json::from_slice(&run(scene.command("score").args(["--format", "json"])).stdout)
                .unwrap();
        let figures = ["fixed", "hits", "answered", "thumbs_up", "thumbs_down"]
            .map(|name| scores[0][name].as_u64().unwrap());
        assert_eq!(figures, [expected[0], expected[1], 1, 2, 1], "{by}");
    }
}

#[test]
fn a_pull_request_that_never_mentions_the_issue_is_found_as_its_closer() {
    let (scene, _) = Scene::new();
    let server = scene.diagnosed("A cause");
    let fix = scene.repository.commit(&[(FAULTY_FILE, "mended = True\n")]);
    closed_by_pull_request(&scene, 7, &fix);
    let mut world = scene.github.world();
    let timeline = world.answers.get_mut("issues/7/timeline").unwrap();
    timeline
        .as_array_mut()
        .unwrap()
        .retain(|event| event["event"] == "closed");
    world.closers.insert(7, 99);
    drop(world);
    assert_eq!(
        scene.state_after(&server, "issues", &payload("closed")),
        "done"
    );
}

#[test]
fn the_fetch_for_a_closed_issue_holds_up_no_command() {
    let (scene, _) = Scene::new();
    let server = Server::start(scene.serve_without_model().env("BUGSLEUTH_WORKERS", "1"));
    crate::scene::label(&server);
    server.wait_for("done", 1);
    let endless = Fault::Slow(std::time::Duration::from_hours(1));
    scene
        .github
        .world()
        .faults
        .push_back(("info/refs", endless));
    server.deliver("issues", &payload("closed"));
    eventually(|| scene.github.world().faults.is_empty().then_some(()));
    assert_eq!(
        scene.state_after_saying(&server, "triager", "/diagnose help"),
        "done"
    );
    assert_eq!(scene.jobs()[1]["state"], "running");
}
