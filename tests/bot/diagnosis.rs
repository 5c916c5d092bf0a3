//! The main job: from a label to one comment.

use regex::Regex;
use serde_json::json;

use crate::scene::{self, DISCOUNT, FAULTY_FILE, FAULTY_LINE, ISSUE, Scene, label, whole_run};
use crate::support::github::{APP_LOGIN, Fault};
use crate::support::model::Reply;
use crate::support::server::Server;

/// The lines behind each permalink in our comment, all of which must be to this commit.
fn linked_lines(scene: &Scene, commit: &str) -> Vec<String> {
    let repository = git2::Repository::open(scene.repository.path()).unwrap();
    let permalink = Regex::new(r"(http\S+?)/blob/(\w+)/([^#\s]+)#L(\d+)(?:-L(\d+))?").unwrap();
    permalink
        .captures_iter(&scene.our_comment().body)
        .map(|link| {
            assert_eq!(link[1], format!("{}/acme/shop", scene.github.url));
            assert_eq!(&link[2], commit);
            let file = repository
                .revparse_single(&format!("{commit}:{}", &link[3]))
                .unwrap();
            let text = std::str::from_utf8(file.as_blob().unwrap().content()).unwrap();
            let first: usize = link[4].parse().unwrap();
            let last = link
                .get(5)
                .map_or(first, |last| last.as_str().parse().unwrap());
            text.lines().collect::<Vec<_>>()[first - 1..last].join("\n")
        })
        .collect()
}

#[test]
fn a_label_gets_one_comment_and_the_command_edits_it() {
    let (scene, commit) = Scene::new();
    let server = scene.diagnosed("The percentage is taken as an amount");
    let first = scene.our_comment();
    assert!(
        first.body.contains("The percentage is taken as an amount"),
        "{}",
        first.body
    );
    assert_eq!(linked_lines(&scene, &commit)[0], FAULTY_LINE);

    let moved = format!("# Coupons.\n\n\n{DISCOUNT}");
    let newer_commit = scene.repository.commit(&[(FAULTY_FILE, &moved)]);
    scene.model.queue(whole_run("Still taken as an amount", 6));
    let command = scene.say(&server, "triager", "/diagnose mind the rounding");
    server.wait_for("done", 2);

    let second = scene.our_comment();
    assert_eq!(second.id, first.id);
    assert!(
        second.body.contains("Still taken") && !second.body.contains("The percentage is taken")
    );
    assert_eq!(linked_lines(&scene, &newer_commit)[0], FAULTY_LINE);
    assert_eq!(scene.reactions(command), ["eyes", "rocket"]);
    let prompt = scene.model.requests()[3].body.to_string();
    assert!(prompt.contains("mind the rounding"));
    assert!(
        !prompt.contains("The percentage is taken"),
        "our own comment is not evidence"
    );
}

#[test]
fn without_a_model_the_comment_gives_suspects() {
    let (scene, commit) = Scene::new();
    let server = Server::start(
        scene
            .serve_without_model()
            .env("BUGSLEUTH_EXPLORER_URL", scene.model.url()),
    );
    label(&server);
    server.wait_for("done", 1);

    let body = scene.our_comment().body;
    assert!(body.to_lowercase().contains("suspects"), "{body}");
    assert!(
        linked_lines(&scene, &commit)
            .iter()
            .any(|lines| lines.contains("def cart_total"))
    );
    assert!(scene.model.requests().is_empty());
}

#[test]
fn the_report_is_the_issue_as_it_stands_with_human_comments_only() {
    let (scene, _) = Scene::new();
    scene.write_issue(
        "Coupon title now",
        Some("\u{feff}合計が違う\r\n<!-- template advice -->\r\nbody now"),
    );
    let mut world = scene.github.world();
    for _ in 0..100 {
        world.add_comment(ISSUE, "stale[bot]", "bot chatter");
    }
    world.add_comment(ISSUE, "reader", "said on the second page <!-- aside -->");
    drop(world);
    scene.diagnosed("A cause");

    let prompts = scene.prompts();
    for text in [
        "Coupon title now",
        "合計が違う",
        "body now",
        "said on the second page",
    ] {
        assert!(prompts.contains(text), "{text}");
    }
    for text in [
        "As it was delivered",
        "template advice",
        "<!-- aside",
        "bot chatter",
        "\\r",
        "\u{feff}",
    ] {
        assert!(!prompts.contains(text), "{text}");
    }
}

#[test]
fn an_issue_without_a_body_is_diagnosed_and_one_without_text_says_so() {
    let (scene, _) = Scene::new();
    scene.write_issue("Cart total is wrong with a coupon", None);
    let server = scene.diagnosed("From the title alone");
    assert!(scene.our_comment().body.contains("From the title alone"));

    scene.write_issue(" ", Some("<!-- Describe the bug -->"));
    label(&server);
    server.wait_for("failed", 1);
    assert!(scene.our_comment().body.contains("The issue has no text"));
}

#[test]
fn a_failed_or_inconclusive_run_changes_only_the_status_line() {
    let (scene, _) = Scene::new();
    let server = scene.diagnosed("The good diagnosis");
    let good = scene.our_comment().body;
    let status_line = || {
        scene
            .our_comment()
            .body
            .strip_prefix(&good)
            .unwrap()
            .trim()
            .to_owned()
    };

    scene.model.queue([Reply::raw(
        401,
        json!({"error": {"message": "the provider's words"}}),
    )]);
    let command = scene.say(&server, "maintainer", "/diagnose");
    server.wait_for("failed", 1);
    let status = status_line();
    assert!(
        status.starts_with("**The latest run failed.**") && status.contains("key"),
        "{status}"
    );
    assert!(
        !status.contains("provider's words") && !status.contains("127.0.0.1"),
        "{status}"
    );
    assert_eq!(scene.reactions(command), ["eyes", "confused"]);

    scene.model.queue(scene::exploration());
    scene.model.queue(vec![Reply::text("{broken"); 3]);
    scene.say(&server, "maintainer", "/diagnose");
    server.wait_for("done", 2);
    assert!(status_line().starts_with("**Unconfirmed.**"));
}

#[test]
fn a_citation_that_fails_validation_is_never_posted_as_a_diagnosis() {
    let (scene, _) = Scene::new();
    let mut draft = scene::draft("An invented cause", 3);
    draft["affected_files"][0]["quote"] = "return invented_call()".into();
    scene.model.queue(scene::exploration());
    scene.model.queue(vec![Reply::text(draft); 3]);
    let server = Server::start(&mut scene.serve());
    label(&server);
    server.wait_for("done", 1);

    let body = scene.our_comment().body;
    assert!(
        body.to_lowercase().contains("inconclusive") && !body.contains("An invented cause"),
        "{body}"
    );
}

#[test]
fn a_marker_in_another_authors_comment_is_not_ours() {
    let (scene, _) = Scene::new();
    let forged = "<!-- bugsleuth -->\nNot the bot's";
    for author in [
        "reader",
        "other-app[bot]",
        APP_LOGIN.trim_end_matches("[bot]"),
    ] {
        scene.github.world().add_comment(ISSUE, author, forged);
    }
    scene.diagnosed("A cause");

    assert!(scene.our_comment().body.contains("A cause"));
    assert!(
        scene.github.world().comments[..3]
            .iter()
            .all(|comment| comment.body == forged)
    );
}

#[test]
fn a_repository_that_cannot_be_read_is_explained_in_the_status_line() {
    let scene = Scene::without_commits();
    let server = Server::start(&mut scene.serve());
    let cases = [
        (None, "has no commits"),
        (Some(403), "needs read access"),
        (Some(404), "needs read access"),
    ];
    for (run, (status, words)) in cases.into_iter().enumerate() {
        let fault = status.map(|status| ("info/refs", Fault::Status(status)));
        // It lasts, as a new token is given time.
        scene.github.world().faults = fault.iter().cycle().take(20).copied().collect();
        label(&server);
        server.wait_for("failed", run + 1);
        let body = scene.our_comment().body;
        assert!(body.contains(words), "{status:?}: {body}");
    }
}
