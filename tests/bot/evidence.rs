//! What the reporter adds later, and what they show in images and archives.

use std::io::Write;

use serde_json::json;

use crate::scene::{self, ISSUE, Scene, whole_run};
use crate::stage::{BODY, Stage, TITLE, on_both_forges};
use crate::support::model::{Gate, Reply};
use crate::support::server::{Server, eventually};

on_both_forges!(
    comments_during_a_run_cause_one_more,
    a_reply_runs_on_the_same_branch_with_the_hint_and_the_question,
    after_an_inconclusive_run_only_new_evidence_causes_another,
    an_image_reaches_the_model_unless_it_refuses_or_the_repository_forbids,
    a_refused_gif_costs_no_other_image,
    comments_and_files_that_were_not_read_are_counted,
    a_log_inside_an_archive_is_read,
);

const TRACE: &str = "Traceback (most recent call last):\n  File \"/app/shop/discount.py\", line 3, in apply_discount\nValueError: pasted late\n";
const IMAGE: &[u8] = b"GIF89a\x40\x01\x40\x01\0\0\0;";
const IMAGE_URL: &str = "data:image/gif;base64,R0lGODlhQAFAAQAAADs=";

fn inconclusive(reply: serde_json::Value) -> [Reply; 2] {
    [Reply::text("Unclear."), Reply::text(reply)]
}

fn comments_during_a_run_cause_one_more(stage: &impl Stage) {
    let scene = stage.scene();
    let gate = Gate::default();
    scene.model.queue(
        whole_run("The first", 3)
            .map(|reply| gate.hold(reply))
            .chain(whole_run("The second", 3)),
    );
    stage.label("bug");
    eventually(|| scene.model.requests().pop());
    stage.say("reporter", TRACE);
    stage.say("maintainer", "Only with two coupons.");
    stage.server().wait_for("admitted", 3);
    gate.open();
    stage.server().wait_for("done", 2);
    assert!(
        scene.last_briefing().contains("pasted late")
            && scene.last_briefing().contains("two coupons")
    );
    assert!(stage.our_comment().contains("The second") && scene.model.requests().len() == 6);
}

fn a_reply_runs_on_the_same_branch_with_the_hint_and_the_question(stage: &impl Stage) {
    let scene = stage.scene();
    stage.branch("stable");
    stage.commit(&[(
        scene::FAULTY_FILE,
        "def apply_discount(price, percent):\n    return ON_MAIN\n",
    )]);
    scene.model.queue(inconclusive(
        json!({"affected_files": [], "question": "Which coupon?"}),
    ));
    stage.tell(
        "maintainer",
        "/diagnose --ref stable look at the rounding",
        "done",
    );

    let gate = Gate::default();
    scene.model.queue(
        inconclusive(json!({"affected_files": [], "question": "Which currency?"}))
            .map(|reply| gate.hold(reply)),
    );
    scene.model.queue(whole_run("The cause", 3));
    stage.say("reporter", &format!("@{} SPRING10.", stage.bot_name()));
    eventually(|| (scene.model.requests().len() == 3).then_some(()));
    let briefing = scene.last_briefing();
    assert!(
        ["Which coupon?", "SPRING10", "look at the rounding"]
            .iter()
            .all(|text| briefing.contains(text))
            && !briefing.contains("ON_MAIN"),
        "{briefing}"
    );
    stage.tell("reporter", "In euros, by the way.", "admitted");
    gate.open();
    stage.server().wait_for("done", 3);
    assert!(
        scene.last_briefing().contains("In euros")
            && scene.last_briefing().contains("look at the rounding")
    );
    assert!(stage.our_comment().contains("The cause"));
}

fn after_an_inconclusive_run_only_new_evidence_causes_another(stage: &impl Stage) {
    let elsewhere = json!({"affected_files": [], "reason": "not_this_code", "root_cause": "The payment provider rounds it."});
    stage.scene().model.queue(
        inconclusive(elsewhere.clone())
            .into_iter()
            .chain(inconclusive(elsewhere)),
    );
    stage.label("bug");
    stage.server().wait_for("done", 1);
    insta::assert_snapshot!("not_this_code", stage.snapshot());
    stage.tell("reporter", "Any news?", "dropped");
    stage.tell(
        "maintainer",
        &TRACE.replace("late", "by another"),
        "dropped",
    );
    stage.tell("reporter", TRACE, "done");
    stage.tell("reporter", "Thanks.", "dropped");
    assert!(stage.scene().last_briefing().contains("pasted late"));
}

fn an_image_reaches_the_model_unless_it_refuses_or_the_repository_forbids(stage: &impl Stage) {
    let scene = stage.scene();
    stage.attach("screen.gif", IMAGE);
    stage.diagnose("The cause");
    assert!(scene.last_briefing().contains(IMAGE_URL) && !stage.our_comment().contains("Not read"));
    assert_eq!(
        scene.files_holding("R0lGODlh"),
        [] as [std::path::PathBuf; 0]
    );

    scene.model.object(|request| {
        request
            .to_string()
            .contains("image_url")
            .then(|| Reply::error(500, "image input is not supported"))
    });
    scene.model.queue(whole_run("Without it", 3));
    stage.tell("maintainer", "/diagnose", "done");
    assert!(
        scene.last_briefing().contains("could not be sent")
            && stage.our_comment().contains("Not read: an image.")
    );

    stage.commit(&[(".github/bugsleuth.yml", "use_images: false\n")]);
    let before = scene.model.requests().len();
    scene.model.queue(whole_run("Forbidden", 3));
    stage.tell("maintainer", "/diagnose", "done");
    assert_eq!(scene.model.requests().len(), before + 3);
    assert!(
        !scene.last_briefing().contains(IMAGE_URL)
            && stage.our_comment().contains("Not read: an image")
    );
}

fn a_refused_gif_costs_no_other_image(stage: &impl Stage) {
    let png = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x01\x40\0\0\x01\x40\x08\x02\0\0\0";
    stage.attach("screen.png", png);
    stage.attach("film.gif", IMAGE);
    stage.scene().model.object(|request| {
        (request.to_string().contains("image/gif"))
            .then(|| Reply::error(400, "invalid image input"))
    });
    stage.diagnose("The cause");
    assert!(stage.scene().last_briefing().contains("data:image/png"));
    assert!(stage.our_comment().contains("Not read: an image."));
}

fn comments_and_files_that_were_not_read_are_counted(stage: &impl Stage) {
    for number in 0..12 {
        stage.attach(&format!("{number}.log"), format!("Line {number}"));
    }
    for number in 0..8 {
        stage.say(
            "reporter",
            &format!("No. {number}. {}", "Me too. ".repeat(600)),
        );
    }
    stage.diagnose("The cause");
    let briefing = stage.scene().last_briefing();
    assert!(briefing.contains("No. 7.") && !briefing.contains("No. 0."));
    let comment = stage.our_comment();
    assert!(
        comment.contains(", 2 more, 4 of the comments."),
        "{comment}"
    );
}

fn a_log_inside_an_archive_is_read(stage: &impl Stage) {
    let mut log = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    log.write_all(TRACE.as_bytes()).unwrap();
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in [
        ("logs/app.log.gz", log.finish().unwrap()),
        (".env", b"MODE=private".into()),
    ] {
        archive
            .start_file(name, zip::write::SimpleFileOptions::default())
            .unwrap();
        archive.write_all(&bytes).unwrap();
    }
    stage.attach("report.zip", archive.finish().unwrap().into_inner());
    stage.diagnose("The cause");
    let briefing = stage.scene().last_briefing();
    assert!(
        briefing.contains("[report.zip/logs/app.log.gz attached]")
            && briefing.contains("pasted late")
            && !briefing.contains("MODE="),
        "{briefing}"
    );
}

#[test]
fn a_private_image_comes_from_its_signed_address_and_at_most_four_are_sent() {
    let (scene, _) = Scene::new();
    let home = &scene.github.url;
    let ids = (0..6).map(|number| format!("0000000{number}-1111-2222-3333-444444444444"));
    let body: String = ids
        .clone()
        .map(|id| format!("![shot]({home}/user-attachments/assets/{id})\n"))
        .collect();
    let html: String = ids
        .clone()
        .map(|id| format!(r#"<img src="{home}/signed/9-{id}.gif?jwt=a&amp;v=1">"#))
        .collect();
    scene.write_issue(TITLE, Some(&format!("{BODY}\n\n{body}")));
    scene.set_on_issue("body_html", html.into());
    scene
        .github
        .world()
        .files
        .extend(ids.map(|id| (format!("/signed/9-{id}.gif"), IMAGE.into())));
    scene.diagnosed("The cause");
    assert_eq!(scene.last_briefing().matches(IMAGE_URL).count(), 4);
    assert!(
        scene
            .our_comment()
            .body
            .contains("Not read: 2 images or videos.")
    );
}

#[test]
fn a_trace_after_a_silent_run_causes_another_and_an_edit_that_changes_nothing_does_not() {
    let (scene, _) = Scene::new();
    let gate = Gate::default();
    scene.model.queue(
        inconclusive(json!({"affected_files": [], "reason": "not_this_code"}))
            .map(|reply| gate.hold(reply)),
    );
    let server = Server::start(&mut scene.serve());
    server.deliver("issues", &scene::labeled_by_reporter(ISSUE));
    eventually(|| scene.model.requests().pop());
    let mut edited = scene::payload("edited");
    edited["changes"] = json!({});
    server.deliver("issues", &edited);
    server.wait_for("admitted", 2);
    gate.open();
    server.wait_for("silent", 1);
    server.wait_for("skipped", 1);

    scene.model.queue(whole_run("The cause", 3));
    assert_eq!(scene.state_after_saying(&server, "reporter", TRACE), "done");
    assert!(scene.our_comment().body.contains("The cause"));
}
