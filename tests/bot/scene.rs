//! A private repository with one bug and one issue about it.

use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::app_key::APP_KEY;
use crate::support::github::{self, APP_LOGIN, Comment, FakeGitHub, Issue, shapes};
use crate::support::model::{Reply, ScriptedModel};
use crate::support::repository::{TestRepository, bugsleuth, run};
use crate::support::server::{Server, WEBHOOK_SECRET, eventually};

pub const ISSUE: u64 = 7;
pub const MODEL_KEY: &str = "sk-model-test-key";
pub const FAULTY_FILE: &str = "shop/discount.py";
pub const FAULTY_LINE: &str = "    return price - percent";
pub const DISCOUNT: &str = "\
def apply_discount(price, percent):
    \"\"\"The price less a percentage of it.\"\"\"
    return price - percent
";
const CART: &str = "\
from shop.discount import apply_discount


def cart_total(prices, coupon):
    return apply_discount(sum(prices), coupon.percent)
";

pub struct Scene {
    pub repository: TestRepository,
    pub github: FakeGitHub,
    pub model: ScriptedModel,
    folder: TempDir,
}

impl Scene {
    /// Also gives the commit.
    pub fn new() -> (Self, String) {
        let scene = Self::without_commits();
        let commit = scene
            .repository
            .commit(&[("shop/cart.py", CART), (FAULTY_FILE, DISCOUNT)]);
        (scene, commit)
    }

    pub fn without_commits() -> Self {
        let repository = TestRepository::empty();
        let github = FakeGitHub::start(repository.path());
        let scene = Self {
            repository,
            github,
            model: ScriptedModel::start(),
            folder: TempDir::new().unwrap(),
        };
        std::fs::write(scene.path("app.pem"), &APP_KEY.pem).unwrap();
        let body = "With a 10 percent discount coupon, `cart_total` of 200 is 190 instead of 180.";
        scene.write_issue("Cart total is wrong with a coupon", Some(body));
        scene
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn issue_url(&self) -> String {
        format!("{}/{}/issues/{ISSUE}", self.github.url, github::REPOSITORY)
    }

    pub fn write_issue(&self, title: &str, body: Option<&str>) {
        self.github.world().issues.insert(
            ISSUE,
            Issue {
                title: title.into(),
                body: body.map(Into::into),
                fields: Value::Null,
            },
        );
    }

    /// Files the same report under another number.
    pub fn copy_issue(&self, number: u64) {
        let mut world = self.github.world();
        let issue = world.issues[&ISSUE].clone();
        world.issues.insert(number, issue);
    }

    pub fn set_on_issue(&self, field: &str, value: Value) {
        self.github.world().issues.get_mut(&ISSUE).unwrap().fields[field] = value;
    }

    pub fn jobs(&self) -> Vec<Value> {
        let output = run(self.command("jobs").args(["--format", "json"]));
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
    }

    /// Waits until a job has an error that holds these words, and returns the job.
    #[track_caller]
    pub fn job_with_error(&self, words: &str) -> Value {
        let has_words = |job: &Value| {
            job["error"]
                .as_str()
                .is_some_and(|error| error.contains(words))
        };
        eventually(|| self.jobs().into_iter().find(has_words))
    }

    /// Every file in the data folder that holds the text.
    pub fn files_holding(&self, text: &str) -> Vec<PathBuf> {
        let files = walkdir::WalkDir::new(self.path("data"))
            .into_iter()
            .flatten();
        let holds = |path: &PathBuf| {
            std::fs::read(path)
                .is_ok_and(|bytes| memchr::memmem::find(&bytes, text.as_bytes()).is_some())
        };
        files
            .map(walkdir::DirEntry::into_path)
            .filter(holds)
            .collect()
    }

    pub fn command(&self, subcommand: &str) -> Command {
        let mut command = bugsleuth(&self.path("data"));
        command
            .arg(subcommand)
            .current_dir(self.folder.path())
            .env("BUGSLEUTH_GITHUB_API_URL", self.github.api_url());
        command
    }

    pub fn as_app(&self, subcommand: &str) -> Command {
        let mut command = self.command(subcommand);
        command
            .env("BUGSLEUTH_APP_ID", github::APP_ID)
            .env("BUGSLEUTH_PRIVATE_KEY_FILE", self.path("app.pem"));
        command
    }

    pub fn database_url(&self) -> String {
        format!("sqlite:{}", self.path("data/bugsleuth.db").display())
    }

    pub fn serve_without_model(&self) -> Command {
        let mut command = self.as_app("serve");
        command
            .env("BUGSLEUTH_LISTEN", "127.0.0.1:0")
            .env("BUGSLEUTH_WRITE_INTERVAL", "0")
            .env("BUGSLEUTH_REDELIVER_EVERY", "0")
            .env("BUGSLEUTH_WEBHOOK_SECRET", WEBHOOK_SECRET);
        command
    }

    pub fn serve(&self) -> Command {
        let mut command = self.serve_without_model();
        self.name_model(&mut command);
        command
    }

    pub fn name_model<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command
            .env("BUGSLEUTH_EXPLORER", "chat:scripted")
            .env("BUGSLEUTH_EXPLORER_URL", self.model.url())
            .env("BUGSLEUTH_EXPLORER_API_KEY", MODEL_KEY)
            .env("BUGSLEUTH_MODEL_RETRIES", "0")
    }

    /// A server that has posted a diagnosis with this cause.
    pub fn diagnosed(&self, cause: &str) -> Server {
        self.model.queue(whole_run(cause, 3));
        let server = Server::start(&mut self.serve());
        label(&server);
        server.wait_for("done", 1);
        server
    }

    /// Adds a comment and delivers it. Returns its id.
    pub fn say(&self, server: &Server, author: &str, text: &str) -> u64 {
        let comment = self.github.world().add_comment(ISSUE, author, text);
        let status = server.deliver("issue_comment", &commented(&comment));
        assert!(matches!(status, 200 | 202), "{status}");
        comment.id
    }

    pub fn reactions(&self, comment: u64) -> Vec<String> {
        let world = self.github.world();
        world
            .comments
            .iter()
            .find(|other| other.id == comment)
            .unwrap()
            .reactions
            .clone()
    }

    /// Fails unless the bot has exactly one.
    #[track_caller]
    pub fn our_comment(&self) -> Comment {
        let mut ours = self.github.world().comments.clone();
        ours.retain(|comment| comment.author == APP_LOGIN);
        assert_eq!(ours.len(), 1, "{ours:#?}");
        ours.remove(0)
    }

    /// Our comment, with the port and the date taken out.
    #[track_caller]
    pub fn snapshot(&self) -> String {
        let today = jiff::Timestamp::now().strftime("%F").to_string();
        self.our_comment()
            .body
            .replace(&self.github.url, "https://git.example")
            .replace(&today, "TODAY")
    }

    pub fn configure(&self, yaml: &str) -> String {
        self.repository.commit(&[(".github/bugsleuth.yml", yaml)])
    }

    /// Delivers the event, and returns the state in which its job ends: none if it was dropped.
    #[track_caller]
    pub fn state_after(&self, server: &Server, event: &str, payload: &Value) -> String {
        let before = self.jobs().len();
        assert!(matches!(server.deliver(event, payload), 200 | 202));
        let state = || {
            self.jobs().get(before).map_or("none".into(), |job| {
                job["state"].as_str().unwrap().to_owned()
            })
        };
        eventually(|| Some(state()).filter(|state| state != "waiting" && state != "running"))
    }

    #[track_caller]
    pub fn state_after_saying(&self, server: &Server, author: &str, text: &str) -> String {
        let comment = self.github.world().add_comment(ISSUE, author, text);
        self.state_after(server, "issue_comment", &commented(&comment))
    }

    /// The first message of the explorer's latest conversation.
    pub fn last_briefing(&self) -> String {
        let requests = self.model.requests();
        let explorer = requests
            .iter()
            .rfind(|request| request.body["tools"].is_array())
            .unwrap();
        let content = &explorer.body["messages"][1]["content"];
        content
            .as_str()
            .map_or_else(|| content.to_string(), Into::into)
    }

    /// Everything that the model has been sent.
    pub fn prompts(&self) -> String {
        self.model
            .requests()
            .iter()
            .map(|request| request.body.to_string())
            .collect()
    }
}

/// The fields that all our events share. A maintainer sends it, about the reporter's issue.
pub fn payload(action: &str) -> Value {
    let state = if action == "closed" { "closed" } else { "open" };
    let payload = json!({
        "action": action,
        "installation": {"id": github::INSTALLATION_ID},
        "repository": {},
        "issue": {"number": ISSUE, "title": "As it was delivered", "state": state, "updated_at": jiff::Timestamp::now().strftime("%FT%TZ").to_string()},
    });
    shapes::webhook("issues", &payload)
}

pub fn labeled(name: &str) -> Value {
    let mut payload = payload("labeled");
    payload["label"] = shapes::label(&json!({"name": name}));
    payload
}

/// As an issue template applies the label: in the reporter's own name.
pub fn labeled_by_reporter(number: u64) -> Value {
    let mut payload = labeled("bug");
    payload["sender"] = payload["issue"]["user"].clone();
    payload["issue"]["number"] = number.into();
    payload
}

/// With the label `bug` on it.
pub fn reopened(by: &str) -> Value {
    let mut payload = payload("reopened");
    payload["issue"]["labels"] = json!([shapes::label(&Value::Null)]);
    payload["sender"] = shapes::user(&json!({"login": by}));
    payload
}

pub fn commented(comment: &Comment) -> Value {
    let mut payload = payload("created");
    payload["comment"] = comment.to_json();
    payload["sender"] = payload["comment"]["user"].clone();
    payload
}

#[track_caller]
pub fn label(server: &Server) {
    assert_eq!(server.deliver("issues", &labeled("bug")), 202);
}

#[track_caller]
pub fn label_issue(server: &Server, number: u64) {
    let mut payload = labeled("bug");
    payload["issue"]["number"] = number.into();
    assert_eq!(server.deliver("issues", &payload), 202);
}

/// The explorer reads the faulty file and reports.
pub fn exploration() -> [Reply; 2] {
    [
        Reply::calls(&[("read_file", json!({"path": FAULTY_FILE}))]),
        Reply::text("`apply_discount` in shop/discount.py subtracts the percentage itself."),
    ]
}

/// What the structurer makes of that, with the faulty line at this number.
pub fn draft(cause: &str, line: usize) -> Value {
    json!({
        "root_cause": cause,
        "affected_files": [{
            "path": FAULTY_FILE, "start_line": line, "end_line": line,
            "quote": FAULTY_LINE, "reason": "Subtracts the percentage as an amount.",
        }],
        "proposed_changes": [{
            "path": FAULTY_FILE, "description": "Take a share of the price.",
            "before": FAULTY_LINE, "after": "    return price * (100 - percent) / 100",
        }],
        "assessment": {"complexity": "low", "risk": "low", "rationale": "One line, one caller."},
        "confidence": "high",
    })
}

pub fn whole_run(cause: &str, line: usize) -> impl Iterator<Item = Reply> {
    exploration()
        .into_iter()
        .chain([Reply::text(draft(cause, line))])
}

/// Fails unless the command ended with status 1 and one error that holds all these words.
#[track_caller]
pub fn assert_fails(output: &Output, words: &[&str]) {
    let stderr = String::from_utf8_lossy(&output.stderr);
    let error = stderr.lines().last().unwrap_or_default();
    assert_eq!(output.status.code(), Some(1), "{stderr}");
    assert!(
        error.starts_with("error: ") && words.iter().all(|word| error.contains(word)),
        "{stderr}"
    );
}

/// What the structurer makes of an answer to a question.
pub fn answer(text: &str) -> Value {
    json!({"answer": text, "citations": draft("", 3)["affected_files"]})
}

/// The explorer answers from what it is shown at first.
pub fn whole_answer(answer: Value) -> [Reply; 2] {
    [
        Reply::text("**Answer**: see shop/discount.py."),
        Reply::text(answer),
    ]
}
