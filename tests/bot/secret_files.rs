//! The `_FILE` form of secret settings.

use std::process::Command;

use crate::scene::{MODEL_KEY, Scene, label, whole_run};
use crate::support::github::USER_TOKEN;
use crate::support::repository::run;
use crate::support::server::{ADMIN_TOKEN, Server, WEBHOOK_SECRET};

/// Nothing listens there.
const NOWHERE: &str = "http://127.0.0.1:1";

fn in_file(scene: &Scene, command: &mut Command, name: &str, content: impl AsRef<[u8]>) {
    std::fs::write(scene.path(name), content).unwrap();
    // An empty variable is one that is not set.
    command
        .env(name, "")
        .env(format!("{name}_FILE"), scene.path(name));
}

#[track_caller]
fn error_of(command: &mut Command) -> String {
    let output = run(command);
    assert!(!output.status.success(), "{command:?}");
    String::from_utf8_lossy(&output.stderr).into()
}

#[test]
fn a_server_takes_its_secrets_from_files_however_they_were_saved_and_shows_none() {
    let (scene, _) = Scene::new();
    scene.model.queue(whole_run("It subtracts.", 3));
    let mut command = scene.serve();
    let utf_16 = format!("\u{feff}{ADMIN_TOKEN}\r\n");
    let utf_16 = Vec::from_iter(utf_16.encode_utf16().flat_map(u16::to_le_bytes));
    in_file(&scene, &mut command, "BUGSLEUTH_ADMIN_TOKEN", utf_16);
    for (name, content) in [
        ("WEBHOOK_SECRET", format!("{WEBHOOK_SECRET}\n")),
        ("EXPLORER_API_KEY", format!("\u{feff}{MODEL_KEY}\r\n")),
        (
            "EXPLORER_HEADERS",
            "\u{feff}X-One: first-value\r\nX-Two: second-value\r\n".into(),
        ),
    ] {
        in_file(&scene, &mut command, &format!("BUGSLEUTH_{name}"), content);
    }
    let server = Server::start(command.env("BUGSLEUTH_LOG", "trace"));
    label(&server);
    server.wait_for("done", 1);
    server.page("/admin/runs/1");

    let headers = &scene.model.requests()[0].headers;
    assert_eq!(headers["authorization"], format!("Bearer {MODEL_KEY}"));
    assert!(headers["x-one"] == "first-value" && headers["x-two"] == "second-value");
    let help = run(command.arg("--help")).stdout;
    let shown = server.into_log() + &String::from_utf8_lossy(&help);
    for secret in [ADMIN_TOKEN, WEBHOOK_SECRET, MODEL_KEY, "first-value"] {
        assert!(!shown.contains(secret), "{secret}");
    }
}

#[test]
fn a_token_in_a_file_opens_a_private_repository() {
    let (scene, _) = Scene::new();
    let mut command = scene.command("diagnose");
    in_file(
        &scene,
        &mut command,
        "GITHUB_TOKEN",
        format!("{USER_TOKEN}\n"),
    );
    let output = run(command.arg(scene.issue_url()));
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn a_flag_wins_over_a_file_and_a_command_reads_only_its_own() {
    let (scene, _) = Scene::new();
    let jobs = |flags: &[&str]| {
        let mut command = scene.command("jobs");
        in_file(&scene, &mut command, "BUGSLEUTH_DATABASE_URL", "mysql://x");
        error_of(
            command
                .env("BUGSLEUTH_ADMIN_TOKEN_FILE", "missing")
                .args(flags),
        )
    };
    assert!(jobs(&["show", "1"]).contains("must start with postgres://"));
    assert!(jobs(&["show", "1", "--database-url", ""]).contains("there is no database"));
    assert!(jobs(&["--database-url", "", "show", "1"]).contains("there is no database"));

    let mut command = scene.command("jobs");
    command.env("BUGSLEUTH_DATABASE_URL_FILE", "missing");
    let flags = ["show", "1", "--database-url", ""];
    assert!(error_of(command.args(flags)).contains("there is no database"));
}

#[test]
fn both_forms_at_once_or_a_bad_file_is_an_error_that_repeats_no_value() {
    let (scene, _) = Scene::new();
    let gitea = format!("--gitea-url {NOWHERE} --github-api-url=");
    // These two fail on the missing report if the key is not read, and so ask no provider.
    let cases = [
        (
            "OPENAI_API_KEY",
            "diagnose missing --explorer openai:a".into(),
        ),
        (
            "ANTHROPIC_API_KEY",
            "diagnose missing --explorer anthropic:a".into(),
        ),
        ("GITHUB_TOKEN", format!("diagnose {}", scene.issue_url())),
        (
            "GITHUB_TOKEN",
            "triage review.txt --file-issues acme/shop --app-id 1".into(),
        ),
        ("BUGSLEUTH_GITEA_TOKEN", format!("setup {gitea}")),
        ("BUGSLEUTH_GITEA_VISITOR_TOKEN", format!("setup {gitea}")),
        (
            "BUGSLEUTH_WEBHOOK_SECRET",
            format!("setup {gitea} --org a --url {NOWHERE}"),
        ),
        (
            "BUGSLEUTH_SENTRY_TOKEN",
            format!("triage --sentry-project a/b --sentry-url {NOWHERE}"),
        ),
        ("BUGSLEUTH_DATABASE_URL", "jobs".into()),
        ("BUGSLEUTH_STRUCTURER_HEADERS", "serve".into()),
    ];
    std::fs::write(scene.path("review.txt"), "It crashes.").unwrap();
    std::fs::write(scene.path("good"), "hunter2").unwrap();
    std::fs::write(scene.path("blank"), "\r\n").unwrap();
    std::fs::write(scene.path("binary"), b"hunter2\xff\0").unwrap();
    std::fs::write(scene.path("large"), "hunter2".repeat(10_000)).unwrap();
    for (name, line) in cases {
        for (value, file, fault) in [
            ("hunter2", "good", "keep one"),
            ("", "hunter2", "cannot read"),
            ("", "blank", "empty"),
            ("", "binary", "not text"),
            ("", "large", "too large"),
        ] {
            let (subcommand, flags) = line.split_once(' ').unwrap_or((&line, ""));
            let mut command = scene.command(subcommand);
            command
                .args(flags.split_whitespace())
                .env("BUGSLEUTH_GITEA_TOKEN", "a");
            let error = error_of(command.env(name, value).env(format!("{name}_FILE"), file));
            let is_clear = error.contains(&format!("{name}_FILE")) && error.contains(fault);
            assert!(is_clear && !error.contains("hunter2"), "{line}: {error}");
        }
    }
}
