//! Taking a posted result elsewhere: `apply`, the MCP tool, and the pages' patch and JSON.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::fix::{RIGHT, TEST_FILE, draft_with, git, queue};
use crate::scene::{FAULTY_FILE, ISSUE, Scene, assert_fails};
use crate::stage::{OnGitHub, OnGitea, Stage};
use crate::support::github::USER_TOKEN;
use crate::support::repository::run;

fn diagnose(stage: &impl Stage) -> TempDir {
    queue(stage.scene(), draft_with(RIGHT));
    stage.tell("maintainer", "/diagnose", "done");
    let clone = tempfile::tempdir().unwrap();
    git(
        clone.path(),
        &[
            "clone",
            stage.scene().repository.path().to_str().unwrap(),
            ".",
        ],
    );
    clone
}

fn as_developer(scene: &Scene, subcommand: &str, clone: &TempDir) -> Command {
    let mut command = scene.command(subcommand);
    command
        .env("GITHUB_TOKEN", USER_TOKEN)
        .current_dir(clone.path());
    command
}

fn printed(output: &Output) -> String {
    assert!(output.status.success(), "{output:?}");
    String::from_utf8_lossy(&output.stdout).into()
}

#[test]
fn apply_makes_a_branch_and_spares_uncommitted_work() {
    let stage = OnGitHub::start();
    let (scene, clone) = (stage.scene(), diagnose(&stage));
    let apply = || run(as_developer(scene, "apply", &clone).arg(scene.issue_url()));
    let (cart, test) = (
        clone.path().join("shop/cart.py"),
        clone.path().join(TEST_FILE),
    );
    std::fs::write(&cart, "# Mine\n").unwrap();
    assert_fails(&apply(), &["shop/cart.py", "not committed"]);
    git(clone.path(), &["checkout", "."]);

    std::fs::create_dir_all(test.parent().unwrap()).unwrap();
    std::fs::write(&test, "# Mine\n").unwrap();
    assert_fails(&apply(), &["in the way"]);
    std::fs::write(clone.path().join(".git/info/exclude"), "tests/\n").unwrap();
    assert_fails(&apply(), &["in the way"]);
    assert_eq!(std::fs::read_to_string(&test).unwrap(), "# Mine\n");
    assert_eq!(
        git(clone.path(), &["status", "--short", "--branch"]),
        "## main...origin/main\n"
    );
    std::fs::remove_file(&test).unwrap();

    let shown = printed(&apply());
    assert!(
        shown.contains("by sleuth-test[bot]") && shown.contains(&format!("+{RIGHT}")),
        "{shown}"
    );
    assert_eq!(
        git(clone.path(), &["status", "--short", "--branch"]),
        "## bugsleuth/issue-7\n"
    );
    assert_eq!(git(clone.path(), &["rev-list", "--count", "main.."]), "2\n");
    assert!(
        std::fs::read_to_string(clone.path().join(FAULTY_FILE))
            .unwrap()
            .contains(RIGHT)
    );
    assert_fails(&apply(), &["exists already"]);
}

#[test]
fn apply_takes_no_comment_that_only_looks_like_ours() {
    let stage = OnGitHub::start();
    let (scene, clone) = (stage.scene(), diagnose(&stage));
    let copied = stage.our_comment();
    scene.github.world().comments.clear();
    let apply = || run(as_developer(scene, "apply", &clone).arg(scene.issue_url()));
    assert_fails(&apply(), &["has no result"]);
    for author in ["stranger", "triager"] {
        scene
            .github
            .world()
            .add_comment(ISSUE, author, &copied.replace("/ 100", "/ 666"));
    }
    assert_fails(&apply(), &["stranger or triager"]);
    scene
        .github
        .world()
        .add_comment(ISSUE, "maintainer", &copied);
    let shown = printed(&apply());
    assert!(shown.contains("by maintainer") && !shown.contains("666"));
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn apply_knows_the_bot_by_its_role_on_gitea() {
    let stage = OnGitea::start();
    let (gitea, clone) = (&stage.gitea, diagnose(&stage));
    let developer = gitea.add_user("developer");
    gitea.set_role(&developer, "read");
    let mut apply = stage.command("apply");
    apply.env(
        "BUGSLEUTH_GITEA_TOKEN",
        gitea.token_of(&developer, &["read:issue", "read:repository"]),
    );
    let shown = printed(&run(apply
        .current_dir(clone.path())
        .arg(gitea.issue_url(stage.issue))));
    assert!(shown.contains(&format!("by {}", gitea.bot)), "{shown}");
}

#[test]
#[ignore = "needs bubblewrap"]
fn apply_proves_it_in_the_sandbox() {
    let stage = OnGitHub::start();
    let (scene, clone) = (stage.scene(), diagnose(&stage));
    let mut apply = as_developer(scene, "apply", &clone);
    apply.env("PATH", "/usr/bin:/bin").arg(scene.issue_url());
    let shown = printed(&run(apply.args(["--test", "python3 -m unittest {file}"])));
    let words = Vec::from_iter(shown.split_whitespace()).join(" ");
    assert!(
        words.contains("190 != 180") && words.contains("It passes with the change."),
        "{shown}"
    );
}

#[test]
fn a_coding_agent_gets_the_diagnosis_unless_its_code_is_hidden() {
    let stage = OnGitHub::start();
    let (scene, clone) = (stage.scene(), diagnose(&stage));
    git(
        clone.path(),
        &[
            "remote",
            "set-url",
            "origin",
            &format!("{}/acme/shop.git", scene.github.url),
        ],
    );
    let mut command = as_developer(scene, "mcp", &clone);
    let mut server = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, mut lines) = (
        server.stdin.take().unwrap(),
        BufReader::new(server.stdout.take().unwrap()).lines(),
    );
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    writeln!(
        input,
        "{}",
        json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello})
    )
    .unwrap();
    lines.next();
    writeln!(
        input,
        "{}",
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"})
    )
    .unwrap();
    let mut get = |issue: Value| {
        let call = json!({"name": "get_diagnosis", "arguments": {"issue": issue}});
        writeln!(
            input,
            "{}",
            json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
        )
        .unwrap();
        lines.next().unwrap().unwrap()
    };
    for issue in [json!(ISSUE), json!("#7"), json!(scene.issue_url())] {
        let answer = get(issue);
        assert!(
            answer.contains("Likely cause") && answer.contains(RIGHT),
            "{answer}"
        );
    }
    scene.configure("never_read: [shop/discount.py]\n");
    let answer = get(json!(ISSUE));
    assert!(
        answer.contains("keeps the code") && !answer.contains(RIGHT),
        "{answer}"
    );
    drop(input);
    assert!(server.wait().unwrap().success());
}

#[test]
fn the_pages_offer_the_patch_and_answer_in_json() {
    let stage = OnGitHub::start();
    let (server, clone) = (stage.server(), diagnose(&stage));
    assert!(server.page("/admin/runs/1").contains("/admin/runs/1/patch"));
    std::fs::write(
        clone.path().join("run.patch"),
        server.page("/admin/runs/1/patch"),
    )
    .unwrap();
    git(clone.path(), &["apply", "run.patch"]);
    let get = |path: &str| {
        serde_json::from_str::<Value>(&server.page(&format!("/admin{path}?format=json"))).unwrap()
    };
    assert_eq!(get("/runs")["runs"][0]["issue"], ISSUE);
    assert_eq!(get("/runs/1")["result"]["outcome"], "diagnosed");
    assert_eq!(get("")["scores"][0]["posted"], 1);
    assert_eq!(
        (&get("/drafts")["drafts"], &get("/inbox")["groups"]),
        (&json!([]), &json!([]))
    );
    for path in ["/admin/runs/1/patch", "/admin/runs?format=json"] {
        assert_eq!(server.get(path).0, 401);
    }
}
