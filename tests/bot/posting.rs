//! When the bot speaks, and when it listens.

use insta::assert_snapshot;
use serde_json::json;

use crate::scene::{self, ISSUE, Scene, labeled, labeled_by_reporter, whole_run};
use crate::support::model::Reply;
use crate::support::repository::run;
use crate::support::server::{Server, eventually};

fn no_cause(question: Option<&str>) -> [Reply; 2] {
    [
        Reply::text("Needs more information."),
        Reply::text(json!({"affected_files": [], "question": question})),
    ]
}

#[test]
fn a_strangers_vague_report_or_failed_run_gets_silence_and_a_maintainers_an_answer() {
    for (replies, state) in [
        (no_cause(None).to_vec(), "silent"),
        (vec![Reply::raw(401, "bad key")], "failed"),
    ] {
        let (scene, _) = Scene::new();
        scene.write_issue("It does not work", Some("Please fix"));
        scene.model.queue(replies.iter().chain(&replies).cloned());
        let server = Server::start(&mut scene.serve());
        assert_eq!(
            scene.state_after(&server, "issues", &labeled_by_reporter(ISSUE)),
            state
        );
        assert!(scene.github.world().comments.is_empty());

        let mut by_maintainer = labeled_by_reporter(ISSUE);
        by_maintainer["sender"]["login"] = "maintainer".into();
        scene.state_after(&server, "issues", &by_maintainer);
        assert_snapshot!(format!("a_maintainer_after_{state}"), scene.snapshot());
    }
}

#[test]
fn the_reporters_reply_to_a_question_runs_it_once_more() {
    let mut edited = labeled_by_reporter(ISSUE);
    edited["action"] = "edited".into();
    for is_edit in [false, true] {
        let (scene, _) = Scene::new();
        scene.model.queue(
            no_cause(Some("Which coupon did you use?"))
                .into_iter()
                .chain(whole_run("The coupon", 3)),
        );
        let server = Server::start(&mut scene.serve());
        assert_eq!(
            scene.state_after_saying(&server, "reporter", "Nobody has asked yet"),
            "none"
        );
        assert_eq!(
            scene.state_after(&server, "issues", &labeled_by_reporter(ISSUE)),
            "done"
        );
        assert_snapshot!("a_question", scene.snapshot());

        assert_eq!(
            scene.state_after_saying(&server, "bystander", "Same here"),
            "none"
        );
        let reply = || match is_edit {
            true => scene.state_after(&server, "issues", &edited),
            false => scene.state_after_saying(&server, "reporter", "It was TEN-OFF"),
        };
        assert_eq!([reply(), reply()], ["done", "none"]);
        assert!(scene.our_comment().body.contains("The coupon"));
        assert_eq!(scene.prompts().contains("TEN-OFF"), !is_edit);
    }
}

#[test]
fn an_inconclusive_run_marks_the_earlier_diagnosis_unconfirmed() {
    let (scene, _) = Scene::new();
    let server = scene.diagnosed("The earlier cause.");
    scene.model.queue(no_cause(None));
    scene.state_after_saying(&server, "triager", "/diagnose");
    assert_snapshot!(scene.snapshot());
}

#[test]
fn a_possible_vulnerability_is_held_in_public_until_a_maintainer_publishes_it() {
    let signs: [fn(&Scene, &mut serde_json::Value); 4] = [
        |scene, _| scene.set_on_issue("labels", json!([{"name": "type: Security"}])),
        |scene, _| {
            scene.write_issue(
                "Coupon crash",
                Some("==1==ERROR: AddressSanitizer: heap-use-after-free"),
            )
        },
        |_, draft| draft["assessment"]["rationale"] = "An attacker can pay nothing.".into(),
        |_, draft| draft["possible_vulnerability"] = true.into(),
    ];
    for (sign, is_public) in signs
        .map(|sign| (sign, true))
        .into_iter()
        .chain([(signs[0], false)])
    {
        let (scene, _) = Scene::new();
        scene.github.world().is_public = is_public;
        let mut draft = scene::draft("The flaw", 3);
        sign(&scene, &mut draft);
        let whole_run = || {
            scene::exploration()
                .into_iter()
                .chain([Reply::text(&draft)])
        };
        scene.model.queue(whole_run().chain(whole_run()));
        let server = Server::start(&mut scene.serve());
        let state = scene.state_after(&server, "issues", &labeled_by_reporter(ISSUE));
        assert_eq!(
            (&*state, scene.github.world().comments.len()),
            if is_public { ("held", 0) } else { ("done", 1) }
        );
        if !is_public {
            continue;
        }
        let shown = run(scene.command("jobs").args(["show", "1"])).stdout;
        assert!(
            String::from_utf8(shown)
                .unwrap()
                .starts_with("**Likely cause:** The flaw")
        );

        assert_eq!(
            scene.state_after_saying(&server, "triager", "/diagnose"),
            "held"
        );
        assert_eq!(
            scene.state_after_saying(&server, "reporter", "/diagnose publish"),
            "refused"
        );
        assert_snapshot!("a_held_result", scene.snapshot());
        scene.state_after_saying(&server, "triager", "/diagnose publish");
        let body = scene.our_comment().body;
        assert!(
            body.contains("The flaw") && !body.contains("held"),
            "{body}"
        );
    }
}

#[test]
fn shadow_mode_stores_the_diagnosis_and_writes_nothing() {
    let (scene, _) = Scene::new();
    scene
        .model
        .queue(whole_run("Unseen", 3).chain(whole_run("Unseen", 3)));
    let server = Server::start(scene.serve().env("BUGSLEUTH_SHADOW", "1"));
    assert_eq!(
        scene.state_after(&server, "issues", &labeled("bug")),
        "silent"
    );
    for command in ["/diagnose", "/diagnose help"] {
        assert_eq!(
            scene.state_after_saying(&server, "triager", command),
            "silent"
        );
    }
    assert!(!scene.files_holding("Unseen").is_empty());
    let is_write = |request: &String| !request.starts_with("GET") && request.contains("/issues/");
    assert!(!scene.github.world().requests.iter().any(is_write));
}

#[test]
fn a_security_label_takes_a_posted_result_down_at_once() {
    let (scene, _) = Scene::new();
    scene.github.world().is_public = true;
    let server = scene.diagnosed("The cause");
    scene.set_on_issue("labels", json!([{"name": "bug"}, {"name": "security"}]));
    server.deliver("issues", &labeled("security"));
    eventually(|| scene.github.world().comments.is_empty().then_some(()));
}

#[test]
fn a_flaw_stays_held_when_its_diagnosis_is_withheld_missed_or_the_configuration_broken() {
    let (scene, _) = Scene::new();
    scene.github.world().is_public = true;
    let mut draft = scene::draft("An attacker pays nothing", 3);
    draft["confidence"] = "low".into();
    scene.model.queue(
        scene::exploration()
            .into_iter()
            .chain([Reply::text(draft)])
            .chain(whole_run("Harmless", 3)),
    );
    let server = Server::start(scene.serve().env("BUGSLEUTH_MIN_CONFIDENCE", "medium"));
    assert_eq!(
        [(); 2].map(|()| scene.state_after_saying(&server, "triager", "/diagnose")),
        ["held"; 2]
    );
    scene.configure("command_role: admin\nmistake: true");
    assert_eq!(
        scene.state_after_saying(&server, "triager", "/diagnose publish"),
        "failed"
    );
    assert!(!scene.our_comment().body.contains("shop/"));
}
