//! Foreign text stays text, and secrets stay secret.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;
use serde_json::json;

use crate::scene::{self, FAULTY_FILE, MODEL_KEY, Scene, label, whole_run};
use crate::support::app_key::APP_KEY;
use crate::support::model::Reply;
use crate::support::server::{Server, WEBHOOK_SECRET};

const HOSTILE: &str = "canary @someone @acme/team #12 acme/other#3 GH-4 www.example.com\n\
    ![image](https://example.com/a.png) [link](https://example.com) <https://example.com>\n\
    <img src=x> </details> <script>x</script> &#64;someone\n\
    ```\n@someone\n````\n~~~\n\n# Heading\n\n/diagnose again\n\n<!-- bugsleuth:status --> <!-- open";

/// Reads the comment as GitHub would, and fails on anything live that is not of our making.
#[track_caller]
fn assert_inert(scene: &Scene) {
    let body = scene.our_comment().body;
    assert!(
        body.contains("canary"),
        "the hostile text must reach the comment:\n{body}"
    );
    let our_html = Regex::new(r"</?(details|summary|sub)>|<!-- bugsleuth(:\w+)? -->").unwrap();
    let live = Regex::new(r"@\w|#\d|GH-\d|www\.\w|://example|(?m:^/diagnose)").unwrap();
    let mut prose = String::new();
    let mut html = String::new();
    let mut in_code = false;
    for event in Parser::new_ext(&body, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Start(Tag::Image { .. }) => panic!("an image in:\n{body}"),
            Event::Start(Tag::Link { dest_url, .. }) => {
                assert!(
                    dest_url.starts_with(&scene.github.url),
                    "{dest_url} in:\n{body}"
                );
            }
            Event::Html(text) | Event::InlineHtml(text) => {
                html += &text;
                prose += &our_html.replace_all(&text, "");
            }
            Event::Text(text) if !in_code => prose += &text,
            Event::Code(_) => prose.push(' '),
            _ => prose.push('\n'),
        }
    }
    assert_eq!(
        live.find(&prose).map(|found| found.as_str()),
        None,
        "in:\n{body}"
    );
    assert!(!our_html.replace_all(&html, "").contains('<'), "{html}");
    assert_eq!(
        html.matches("<details>").count(),
        html.matches("</details>").count(),
        "{body}"
    );
    assert_eq!(html.matches("bugsleuth:status").count(), 1, "{body}");
}

#[test]
fn hostile_issue_text_and_model_output_stay_inert() {
    let (scene, _) = Scene::new();
    scene.write_issue("Cart total @someone <img src=x>", Some(HOSTILE));
    let server = Server::start(&mut scene.serve());
    let explore = || {
        let calls = [
            ("read_file", json!({"path": FAULTY_FILE})),
            ("grep", json!({"pattern": HOSTILE})),
        ];
        scene
            .model
            .queue([Reply::calls(&calls), Reply::text(HOSTILE)]);
    };

    let mut inconclusive = scene::draft(HOSTILE, 3);
    inconclusive["affected_files"] = json!([]);
    inconclusive["reason"] = "needs_information".into();
    inconclusive["question"] = HOSTILE.into();
    explore();
    scene.model.queue([Reply::text(inconclusive)]);
    label(&server);
    server.wait_for("done", 1);
    assert_inert(&scene);

    let mut draft = scene::draft(HOSTILE, 3);
    draft["affected_files"][0]["reason"] = HOSTILE.into();
    draft["proposed_changes"][0]["description"] = HOSTILE.into();
    draft["proposed_changes"][0]["after"] = HOSTILE.into();
    draft["assessment"]["rationale"] = HOSTILE.into();
    explore();
    scene.model.queue([Reply::text(draft)]);
    scene.say(&server, "maintainer", "/diagnose @someone <img src=x>");
    server.wait_for("done", 2);
    assert!(scene.our_comment().body.contains("bugsleuth:diagnosis"));
    assert_inert(&scene);
}

#[test]
fn hostile_paths_and_code_stay_inert_among_the_suspects() {
    let scene = Scene::without_commits();
    let code = format!("def cart_total(coupon):\n    \"\"\"discount percent\n{HOSTILE}\"\"\"\n");
    scene
        .repository
        .commit(&[("canary @someone `#12` [a](b) <img>/cart.py", &code)]);
    let server = Server::start(&mut scene.serve_without_model());
    label(&server);
    server.wait_for("done", 1);
    assert_inert(&scene);
}

fn contents_of(folder: &Path) -> String {
    let entries = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let read = |path: &Path| String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned();
    entries
        .map(|path| {
            if path.is_dir() {
                contents_of(&path)
            } else {
                read(&path)
            }
        })
        .collect()
}

#[test]
fn no_secret_reaches_a_log_a_prompt_a_comment_or_the_disk() {
    let (scene, _) = Scene::new();
    scene.model.queue(whole_run("A cause", 3));
    let server = Server::start(scene.serve().env("BUGSLEUTH_LOG", "trace"));
    label(&server);
    server.wait_for("done", 1);
    let echo = json!({"error": {"message": format!("Incorrect API key: {MODEL_KEY}")}});
    scene.model.queue([Reply::raw(401, echo)]);
    label(&server);
    server.wait_for("failed", 1);
    let log = server.into_log();
    assert!(
        log.contains("TRACE"),
        "the log must be at its most talkative"
    );
    assert_eq!(
        scene.model.requests()[0].authorization,
        Some(format!("Bearer {MODEL_KEY}"))
    );

    let disk = contents_of(&scene.path("data"));
    assert!(
        disk.contains("bare = true"),
        "the mirror's git config must be among the files"
    );
    let places = [
        ("log", log),
        ("prompts", scene.prompts()),
        ("comment", scene.our_comment().body),
        ("disk", disk),
    ];
    let world = scene.github.world();
    let as_git_sends = |token| BASE64_STANDARD.encode(format!("x-access-token:{token}"));
    let mut secrets = [world.tokens.clone(), world.jwts.clone()].concat();
    secrets.extend(world.tokens.iter().map(as_git_sends));
    secrets.extend(
        [
            WEBHOOK_SECRET,
            MODEL_KEY,
            APP_KEY.pem.lines().nth(9).unwrap(),
        ]
        .map(String::from),
    );
    for (place, text) in &places {
        for secret in &secrets {
            assert!(!text.contains(secret), "{secret} is in the {place}");
        }
    }
}
