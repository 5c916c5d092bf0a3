//! `/bugsleuth fix`

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::action;
use crate::scene::{self, DISCOUNT, FAULTY_FILE, FAULTY_LINE, ISSUE, Scene, commented};
use crate::stage::{OnGitHub, OnGitea, Stage};
use crate::support::github::Fault;
use crate::support::model::Reply;
use crate::support::repository::run;
use crate::support::server::{Server, eventually};

pub const RIGHT: &str = "    return price * (100 - percent) / 100";
pub const TEST_FILE: &str = "tests/test_discount.py";
const TEST: &str = "import unittest\n\nfrom shop.discount import apply_discount\n\n\nclass Discount(unittest.TestCase):\n    def test_share(self):\n        self.assertEqual(apply_discount(200, 10), 180)\n";
const ON: &str = "pull_requests: true\n";
const FIX: &str = "/bugsleuth fix";

#[track_caller]
pub fn git(folder: &Path, arguments: &[&str]) -> String {
    let mut git = Command::new("git");
    git.current_dir(folder).env("no_proxy", "*");
    git.args([
        "-c",
        "user.name=maintainer",
        "-c",
        "user.email=maintainer@example.com",
    ]);
    let output = run(git.args(arguments));
    assert!(output.status.success(), "{output:?}");
    String::from_utf8_lossy(&output.stdout).into()
}

pub fn draft_with(after: &str) -> Value {
    let mut draft = scene::draft("The percentage is subtracted as an amount.", 3);
    draft["proposed_changes"][0]["after"] = after.into();
    draft["regression_test"] = json!({"path": TEST_FILE, "description": "A tenth off 200.", "before": "", "after": TEST, "new_file": true});
    draft
}

pub fn queue(scene: &Scene, draft: Value) {
    scene
        .model
        .queue(scene::exploration().into_iter().chain([Reply::text(draft)]));
}

trait WithPulls: Stage {
    /// Oldest first.
    fn pulls(&self) -> Vec<Value>;
    /// For git, with the right to push.
    fn git_address(&self) -> String;
    fn close(&self, pull: &Value);

    fn diagnose_with(&self, draft: Value) {
        queue(self.scene(), draft);
        self.tell("maintainer", "/diagnose", "done");
    }

    /// Returns the comment once the command is carried out.
    fn give_fix(&self) -> String {
        self.tell("maintainer", FIX, "done");
        self.our_comment()
    }

    /// A clone with our branch checked out.
    fn clone_branch(&self) -> tempfile::TempDir {
        let (folder, branch) = (
            tempfile::tempdir().unwrap(),
            format!("bugsleuth/issue-{}", self.number()),
        );
        git(
            folder.path(),
            &["clone", "--branch", &branch, &self.git_address(), "."],
        );
        folder
    }
}

impl WithPulls for OnGitHub {
    fn pulls(&self) -> Vec<Value> {
        self.scene().github.world().pulls.clone()
    }

    fn git_address(&self) -> String {
        self.scene().repository.path().display().to_string()
    }

    fn close(&self, _: &Value) {
        self.scene().github.world().pulls.last_mut().unwrap()["state"] = "closed".into();
    }
}

impl WithPulls for OnGitea {
    fn pulls(&self) -> Vec<Value> {
        self.gitea.list("/pulls?state=all&sort=oldest")
    }

    fn git_address(&self) -> String {
        self.gitea.git_address(&self.gitea.repository())
    }

    fn close(&self, pull: &Value) {
        let path = format!("/pulls/{}", pull["number"]);
        self.gitea
            .call("maintainer", "PATCH", &path, json!({"state": "closed"}));
    }
}

fn widen(scene: &Scene) {
    scene.github.world().app = json!({"permissions": {"contents": "write", "issues": "write", "metadata": "read", "pull_requests": "write"}});
}

fn on_github() -> OnGitHub {
    let stage = OnGitHub::start();
    widen(stage.scene());
    stage.scene().configure(ON);
    stage
}

fn on_gitea() -> OnGitea {
    let (scene, _) = Scene::new();
    scene.configure(ON);
    let gitea = crate::support::gitea::Gitea::new(scene.repository.path()).with_push_scope();
    OnGitea::with(scene, gitea, crate::stage::TITLE, crate::stage::BODY)
}

fn one_pull_request_follows_the_diagnosis_until_a_person_takes_it_over(stage: &impl WithPulls) {
    stage.diagnose_with(draft_with(RIGHT));
    stage.tell("reporter", FIX, "refused");
    let asked = stage.scene().model.requests().len();
    stage.give_fix();
    let comment = stage.give_fix();
    let [pull] = &stage.pulls()[..] else {
        panic!("{comment}")
    };
    let body = pull["body"].as_str().unwrap();
    assert!(
        comment.ends_with(&format!(
            "**Pull request** #{} has this change.",
            pull["number"]
        )),
        "{comment}"
    );
    for words in [
        "**Likely cause:** The percentage",
        "has not been run",
        "A model wrote",
    ] {
        assert!(body.contains(words), "{body}");
    }
    assert!(body.contains(&format!("\nFixes #{}\n", stage.number())) && pull["draft"] == true);
    assert_eq!(stage.scene().model.requests().len(), asked);
    let clone = stage.clone_branch();
    let log = git(
        clone.path(),
        &[
            "log",
            "--reverse",
            "--format=",
            "--name-only",
            "origin/main..",
        ],
    );
    assert_eq!(log, format!("{TEST_FILE}\n{FAULTY_FILE}\n"));
    let read = |clone: &Path| std::fs::read_to_string(clone.join(FAULTY_FILE)).unwrap();
    assert_eq!(read(clone.path()), DISCOUNT.replace(FAULTY_LINE, RIGHT));

    let other = "    return price - price * percent / 100";
    stage.diagnose_with(draft_with(other));
    assert!(stage.our_comment().ends_with("has an earlier change."));
    assert!(stage.give_fix().ends_with("has this change.") && stage.pulls().len() == 1);
    assert!(read(stage.clone_branch().path()).contains(other));

    stage.close(&stage.pulls()[0]);
    stage.give_fix();
    assert_eq!(
        Vec::from_iter(stage.pulls().iter().map(|pull| pull["state"].clone())),
        ["closed", "open"]
    );

    let clone = stage.clone_branch();
    git(clone.path(), &["commit", "--amend", "--no-edit"]);
    git(clone.path(), &["push", "--force"]);
    stage.diagnose_with(draft_with(RIGHT));
    assert!(stage.give_fix().contains("A person has pushed"));
    assert!(read(stage.clone_branch().path()).contains(other));
}

#[test]
fn one_pull_request_on_the_fake_github() {
    one_pull_request_follows_the_diagnosis_until_a_person_takes_it_over(&on_github());
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn one_pull_request_on_gitea() {
    one_pull_request_follows_the_diagnosis_until_a_person_takes_it_over(&on_gitea());
}

#[test]
#[ignore = "needs .ci/with-gitea"]
fn a_narrow_token_or_a_role_in_doubt_pushes_nothing_on_gitea() {
    let stage = OnGitea::start();
    stage.commit(&[(".github/bugsleuth.yml", ON)]);
    stage.diagnose_with(draft_with(RIGHT));
    assert!(stage.give_fix().contains("The forge refused"));
    let doctor = run(&mut stage.command("doctor"));
    assert!(
        String::from_utf8_lossy(&doctor.stdout).contains("write:repository"),
        "{doctor:?}"
    );

    // Gitea lets whoever reads pull requests be assigned.
    let reviewer = stage.gitea.add_user("reviewer");
    stage
        .gitea
        .add_team(&reviewer, &["repo.code", "repo.issues", "repo.pulls"]);
    let command = stage.say(&reviewer, FIX);
    eventually(|| stage.reactions(command).pop());
    assert!(stage.our_comment().contains("It takes the write role") && stage.pulls().is_empty());
}

#[test]
fn each_refusal_has_its_reason_and_writes_nothing() {
    let stage = OnGitHub::start();
    let scene = stage.scene();
    let refuses = |reason: &str| {
        let comment = stage.give_fix();
        assert!(
            comment.contains("**Nothing was proposed.**") && comment.contains(reason),
            "{comment}"
        );
    };
    refuses("`pull_requests: true`");
    scene.configure(ON);
    refuses("shows no diff");
    stage.diagnose_with(draft_with(RIGHT));
    refuses("The forge refused");
    let doctor = run(scene
        .as_app("doctor")
        .env("BUGSLEUTH_WEBHOOK_SECRET", "secret"));
    assert!(
        String::from_utf8_lossy(&doctor.stdout)
            .contains("write access to Contents and to Pull requests")
    );
    widen(scene);
    stage.tell("triager", FIX, "done");
    assert!(stage.our_comment().contains("the write role"));

    let ours = scene.our_comment();
    let edited = ours.body.replace("/ 100", "/ 10");
    scene
        .github
        .world()
        .comments
        .iter_mut()
        .find(|it| it.id == ours.id)
        .unwrap()
        .body = edited;
    refuses("had edited");

    // The command is given, and reaches us only after another result is posted.
    let late = scene.github.world().add_comment(ISSUE, "maintainer", FIX);
    std::thread::sleep(std::time::Duration::from_secs(1));
    stage.diagnose_with(draft_with("    return price * 0.9"));
    scene.state_after(stage.server(), "issue_comment", &commented(&late));
    assert!(stage.our_comment().contains("has been replaced"));

    let mut draft = draft_with(RIGHT);
    draft["regression_test"]["path"] = ".github/workflows/test_it.py".into();
    stage.diagnose_with(draft);
    refuses("workflows, CI or settings");

    let mut draft = draft_with(RIGHT);
    let in_words = json!({"path": "shop/cart.py", "description": "Round the total."});
    draft["proposed_changes"]
        .as_array_mut()
        .unwrap()
        .push(in_words);
    stage.diagnose_with(draft);
    refuses("not the whole change");

    stage.diagnose_with(draft_with(RIGHT));
    stage.commit(&[(
        FAULTY_FILE,
        &DISCOUNT.replace("price - percent", "price - 1"),
    )]);
    refuses("no longer applies");

    stage.commit(&[(FAULTY_FILE, DISCOUNT)]);
    stage.make_public();
    queue(scene, draft_with(RIGHT));
    stage.tell("maintainer", "/diagnose it may be an SQL injection", "held");
    refuses("A result is held");
    assert!(stage.pulls().is_empty());
    assert_eq!(
        git(
            scene.repository.path(),
            &["branch", "--list", "bugsleuth/*"]
        ),
        ""
    );
}

#[test]
fn lost_replies_and_late_writes_leave_one_pull_request() {
    let (scene, _) = Scene::new();
    widen(&scene);
    scene.configure(ON);
    scene.write_issue(
        "Total is wrong @all, closes #1 [skip ci]",
        Some("See `apply_discount`."),
    );
    queue(&scene, draft_with(RIGHT));
    let server = Server::start(scene.serve().env("BUGSLEUTH_RETRY_WAIT", "20ms"));
    scene::label(&server);
    server.wait_for("done", 1);
    scene.github.world().faults.extend([
        ("git-receive-pack", Fault::LostAnswer),
        (
            "POST /api/v3/repos/acme/shop/pulls",
            Fault::LandsLate(std::time::Duration::from_millis(300)),
        ),
        ("POST /api/v3/repos/acme/shop/pulls", Fault::LostAnswer),
    ]);
    scene.say(&server, "maintainer", FIX);
    scene.say(&server, "maintainer", "@sleuth-test please fix it");
    server.wait_for("done", 3);
    assert!(scene.our_comment().body.ends_with("#5000 has this change."));
    let pulls = scene.github.world().pulls.clone();
    assert_eq!(pulls.len(), 1);
    assert_eq!(
        pulls[0]["title"],
        "Fix: Total is wrong ＠all, closes ＃1 ［skip ci］"
    );
}

#[test]
fn modes_line_ends_and_encodings_survive_and_a_branch_gets_its_own_fix() {
    let stage = on_github();
    let folder = stage.scene().repository.path();
    let old = [
        DISCOUNT.replace('\n', "\r\n").as_bytes(),
        b"\r\n\r\n\r\n# caf\xe9\r\n",
    ]
    .concat();
    git(folder, &["checkout", "-b", "stable"]);
    std::fs::write(folder.join(FAULTY_FILE), &old).unwrap();
    git(folder, &["add", "--chmod=+x", FAULTY_FILE]);
    git(folder, &["commit", "-m", "Windows"]);
    git(folder, &["checkout", "--force", "main"]);
    queue(stage.scene(), draft_with(RIGHT));
    stage.tell("maintainer", "/diagnose --ref stable", "done");
    let comment = stage.give_fix();
    assert_eq!(
        stage.pulls().first().expect(&comment)["base"]["ref"],
        "stable"
    );
    let clone = stage.clone_branch();
    let (start, end) = old.split_at(DISCOUNT.replace('\n', "\r\n").len());
    let expected = [
        str::from_utf8(start)
            .unwrap()
            .replace(FAULTY_LINE, RIGHT)
            .as_bytes(),
        end,
    ]
    .concat();
    assert_eq!(
        std::fs::read(clone.path().join(FAULTY_FILE)).unwrap(),
        expected
    );
    assert!(git(clone.path(), &["ls-tree", "HEAD", FAULTY_FILE]).starts_with("100755"));
}

#[test]
fn what_people_have_done_to_the_pull_request_and_the_repository_is_kept() {
    let stage = on_github();
    let (scene, folder) = (stage.scene(), stage.scene().repository.path());
    let tip = || git(folder, &["rev-parse", "bugsleuth/issue-7"]);
    let edit = |field: &str, value: Value| {
        *scene.github.world().pulls[0].pointer_mut(field).unwrap() = value
    };
    stage.diagnose_with(draft_with(RIGHT));
    scene.github.world().name = "acme/store".into();
    assert!(stage.give_fix().ends_with("has this change."));
    let first = tip();
    stage.give_fix();
    assert_eq!(tip(), first);
    stage.commit(&[("NEWS", "More.\n")]);
    edit("/body", "My own words.".into());
    stage.give_fix();
    assert_ne!(tip(), first);

    stage.branch("stable");
    edit("/base/ref", "stable".into());
    stage.diagnose_with(draft_with("    return price * 0.9"));
    stage.give_fix();
    let pull = stage.pulls().remove(0);
    let body = pull["body"].as_str().unwrap();
    assert!(
        pull["base"]["ref"] == "stable"
            && body.ends_with("My own words.")
            && body.matches("Fixes").count() == 1
    );

    stage.close(&pull);
    stage.give_fix();
    stage.close(&pull);
    edit("/state", "open".into());
    assert!(stage.give_fix().ends_with("#5000 has this change."));
    git(folder, &["branch", "-D", "stable"]);
    assert!(stage.give_fix().contains("no longer applies"));
}

#[test]
fn the_action_opens_it_from_the_comment_alone_in_any_language() {
    let (scene, _) = Scene::new();
    scene.configure("pull_requests: true\nlanguage: Japanese\n");
    let said = |text| commented(&scene.github.world().add_comment(ISSUE, "maintainer", text));
    let ours = || {
        let comments = scene.github.world().comments.clone();
        comments
            .into_iter()
            .find(|it| it.author.ends_with("[bot]"))
            .unwrap()
            .body
    };
    let early = said(FIX);
    queue(&scene, draft_with(RIGHT));
    action::handle(&scene, "issue_comment", said("/diagnose"));
    action::handle(&scene, "issue_comment", early);
    assert!(scene.github.world().pulls.is_empty());
    for event in [said(FIX), said(FIX), said("/diagnose help")] {
        action::handle(&scene, "issue_comment", event);
        assert!(ours().contains("#5000 にこの変更があります"), "{}", ours());
    }
    let log = [
        "log",
        "--reverse",
        "--format=",
        "--name-only",
        "main..bugsleuth/issue-7",
    ];
    assert_eq!(
        git(scene.repository.path(), &log),
        format!("{TEST_FILE}\n{FAULTY_FILE}\n")
    );
    assert_eq!(scene.github.world().pulls.len(), 1);
}

#[test]
fn the_score_tells_what_was_merged_unchanged() {
    for (is_altered, unchanged) in [(false, 1), (true, 0)] {
        let stage = on_github();
        let (scene, folder) = (stage.scene(), stage.scene().repository.path());
        stage.diagnose_with(draft_with(RIGHT));
        stage.give_fix();
        stage.commit(&[(FAULTY_FILE, &format!("import math\n\n\n{DISCOUNT}"))]);
        git(folder, &["merge", "--squash", "bugsleuth/issue-7"]);
        let merged = stage.commit(if is_altered {
            &[("NEWS", "Mended.\n")]
        } else {
            &[]
        });
        scene.set_on_issue("state", "closed".into());
        let mut world = scene.github.world();
        world.closers.insert(ISSUE, 5000);
        world.answers.insert(
            format!("issues/{ISSUE}/timeline"),
            json!([{"event": "closed"}]),
        );
        world
            .answers
            .insert("pulls/5000".into(), json!({"merge_commit_sha": merged}));
        drop(world);
        assert_eq!(
            scene.state_after(stage.server(), "issues", &scene::payload("closed")),
            "done"
        );
        let score: Value =
            serde_json::from_slice(&run(scene.command("score").args(["--format", "json"])).stdout)
                .unwrap();
        assert_eq!(
            score[0]["pull_requests"],
            json!({"opened": 1, "merged": 1, "merged_unchanged": unchanged})
        );
    }
}
