//! A coding agent as the explorer.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Instant;

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};

use crate::agent::fake_agent;
use crate::model::Reply;
use crate::repository::{DEADLINE, run};
use crate::shop::{Shop, assert_fails, draft, json_of};

const KEY: &str = "sk-agent-test-key";

fn folder(shop: &Shop) -> PathBuf {
    shop.write("fake.sh", "").with_file_name("")
}

fn diagnose(shop: &Shop, script: &str, more_preset: &str) -> Command {
    let mut command = shop.command("diagnose --format json report.md");
    command
        .env("PATH", "/usr/bin:/bin")
        .env(
            "BUGSLEUTH_EXPLORER",
            fake_agent(&folder(shop), script, more_preset),
        )
        .env("BUGSLEUTH_EXPLORER_API_KEY", KEY)
        .env("BUGSLEUTH_STRUCTURER", "chat:small")
        .env("BUGSLEUTH_STRUCTURER_URL", shop.model.url());
    command
}

#[test]
fn an_agents_report_becomes_a_checked_diagnosis() {
    let shop = Shop::new();
    shop.model.queue([Reply::text(draft())]);
    let script = r#"investigate; echo '{"text": "It subtracts.", "in": 70, "out": 9}'"#;
    let output = "[output]\nanswer = '/text'\ninput_tokens = ['/in']\noutput_tokens = ['/out']";
    let finding = json_of(&mut diagnose(&shop, script, output));

    assert_eq!(finding["outcome"], "diagnosed");
    let usage = ["tool_calls", "input_tokens", "output_tokens"].map(|name| &finding["usage"][name]);
    assert_eq!(usage, [2, 70, 9]);
    assert_eq!(shop.told(0, "user"), ["It subtracts."]);
    assert_eq!(shop.model.requests()[0].authorization, None);
}

#[test]
fn a_line_that_the_agent_was_not_shown_cannot_be_quoted() {
    let shop = Shop::new();
    let mut unseen = draft();
    unseen["affected_files"] = json!([{"path": "notes/opening-hours.txt", "start_line": 1,
        "end_line": 1, "quote": "Closed on Sundays", "reason": "A guess."}]);
    shop.model.queue(vec![Reply::text(unseen); 3]);
    let finding = json_of(&mut diagnose(&shop, "investigate; echo Sundays", ""));
    assert_eq!(finding["reason"], "failed_validation");
}

#[test]
fn the_agent_starts_with_nothing_but_what_its_preset_names() {
    let shop = Shop::new();
    shop.model.queue([Reply::text(draft())]);
    let script = r#"investigate; echo "work=[$(ls -A)] $*"; env; cat "$HOME/.fake/config" -"#;
    let preset = "pass_environment = ['REGION']\n\
        environment = { KEY = '{{key}}', URL = '{{url_without_version}}' }\n\
        files = { '.fake/config' = 'model = {{model|json}}' }";
    json_of(
        diagnose(&shop, script, preset)
            .env("BUGSLEUTH_EXPLORER_URL", "http://127.0.0.1:9/v1")
            .env("BUGSLEUTH_AGENT_MODEL", "large")
            .env("REGION", "north")
            .env("GITHUB_TOKEN", "not-for-agents"),
    );

    let seen = &shop.told(0, "user")[0];
    for expected in [
        "work=[]",
        "REGION=north",
        "KEY=[hidden]",
        "URL=http://127.0.0.1:9\n",
        "model = \"large\"",
        "`locate`",
        "Root cause",
    ] {
        assert!(seen.contains(expected), "no `{expected}` in: {seen}");
    }
    for private in ["GITHUB_TOKEN", "BUGSLEUTH_", "coupon"] {
        assert!(!seen.contains(private), "`{private}` in: {seen}");
    }
    let home = seen.lines().find_map(|line| line.strip_prefix("HOME="));
    assert!(!Path::new(home.unwrap()).exists());
}

#[test]
fn a_run_that_read_no_code_or_no_report_fails() {
    let shop = Shop::new();
    let guess = &mut diagnose(&shop, "connect; echo I guess", "");
    assert_fails(guess, 1, &["called none of", "I guess"]);
    let blind = &mut diagnose(&shop, "connect; call list_dir; echo Found", "");
    assert_fails(blind, 1, &["never called `locate`"]);
}

#[test]
fn a_failure_is_quoted_without_the_key() {
    let shop = Shop::new();
    let script = "investigate; yes | head -c 1000000 >&2; echo \"bad key $KEY\" >&2; exit 3";
    let output = run(&mut diagnose(
        &shop,
        script,
        "environment = { KEY = '{{key}}' }",
    ));
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(
        stderr.contains("bad key [hidden]") && stderr.len() < 2_000,
        "{stderr}"
    );
}

#[test]
fn an_agent_that_never_reports_ends_as_inconclusive() {
    let shop = Shop::new();
    let endless = "investigate; while :; do call list_dir; done";
    let capped = "investigate; echo 'Too many turns' >&2; exit 1";
    for script in [endless, capped, "investigate"] {
        let finding = json_of(&mut diagnose(
            &shop,
            script,
            "output.out_of_turns = 'many turns'",
        ));
        assert_eq!(finding["reason"], "budget");
    }
}

#[test]
fn a_wrong_setting_is_named() {
    let shop = Shop::new();
    let repository = shop.repository.path().to_str().unwrap();
    let url = shop.model.url();
    for (variable, value, code, words) in [
        ("BUGSLEUTH_STRUCTURER", "", 2, "set BUGSLEUTH_STRUCTURER"),
        ("BUGSLEUTH_EXPLORER", "agent:claud", 1, "claude-code, codex"),
        ("BUGSLEUTH_EXPLORER", "agent:absent.toml", 1, "cannot read"),
        (
            "BUGSLEUTH_EXPLORER",
            "agent:codex",
            1,
            "npm install -g @openai/codex",
        ),
        ("BUGSLEUTH_EXPLORER_URL", url, 1, "has no {{url}}"),
        ("BUGSLEUTH_AGENT_SANDBOX", "on", 1, "install bubblewrap"),
        ("TMPDIR", repository, 1, "inside the repository"),
    ] {
        let mut command = diagnose(&shop, "", "");
        assert_fails(command.env("PATH", "").env(variable, value), code, &[words]);
    }
}

/// An agent that starts helpers, one of them a daemon where that can be caught. They all hold one
/// pipe open: the first message is their home, and the second says that the last of them is gone.
fn with_helpers(shop: &Shop, then: &str) -> (Command, Receiver<String>) {
    let pipe = folder(shop).join("alive");
    assert!(run(Command::new("mkfifo").arg(&pipe)).status.success());
    let daemon = if cfg!(target_os = "linux") {
        "setsid"
    } else {
        ""
    };
    let script = format!(
        "investigate; exec 5>{pipe:?}; trap '' TERM INT HUP\n\
         sleep 300 &\n({daemon} sleep 300 &)\necho \"$HOME\" >&5; {then}"
    );
    let (sender, messages) = mpsc::channel();
    std::thread::spawn(move || {
        let mut pipe = BufReader::new(std::fs::File::open(pipe).unwrap());
        let mut home = String::new();
        pipe.read_line(&mut home).unwrap();
        sender.send(home.trim().to_owned()).unwrap();
        pipe.read_to_end(&mut Vec::new()).unwrap();
        sender.send(String::new())
    });
    (diagnose(shop, &script, ""), messages)
}

fn assert_all_end(mut command: Command, messages: Receiver<String>) -> Value {
    let finding = json_of(&mut command);
    for _ in 0..2 {
        messages.recv_timeout(DEADLINE).unwrap();
    }
    finding
}

#[test]
fn no_process_outlives_a_timeout() {
    let shop = Shop::new();
    let (mut command, messages) = with_helpers(&shop, "wait");
    command.env("BUGSLEUTH_EXPLORE_TIMEOUT", "4s");
    assert_eq!(assert_all_end(command, messages)["reason"], "budget");
}

#[test]
fn no_process_outlives_a_finished_agent() {
    let shop = Shop::new();
    shop.model.queue([Reply::text(draft())]);
    let (command, messages) = with_helpers(&shop, "echo Found");
    assert_eq!(assert_all_end(command, messages)["outcome"], "diagnosed");
}

#[test]
fn no_process_and_no_file_outlives_bugsleuth() {
    for signal in [Signal::INT, Signal::KILL] {
        let shop = Shop::new();
        let (mut command, messages) = with_helpers(&shop, "wait");
        let mut child = command
            .process_group(0)
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let home = PathBuf::from(messages.recv_timeout(DEADLINE).unwrap());
        // As a terminal does for Ctrl-C.
        kill_process_group(Pid::from_child(&child), signal).unwrap();
        messages.recv_timeout(DEADLINE).unwrap();
        assert!(!child.wait().unwrap().success());
        let start = Instant::now();
        while home.exists() {
            assert!(start.elapsed() < DEADLINE);
            std::thread::yield_now();
        }
    }
}
