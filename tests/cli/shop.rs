//! A repository with one bug, a report about it, and a model that says what a test tells it to.

use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::model::{Reply, ScriptedModel};
use crate::repository::{TestRepository, bugsleuth, run};

pub const REPORT: &str = "Cart total is wrong with a coupon\n\n\
    With a 10 percent discount coupon, `cart_total` of 200 is 190 instead of 180.\n";
pub const FAULTY_LINE: &str = "    return price - percent";
const CART: &str = "\
from shop.discount import apply_discount


def cart_total(prices, coupon):
    return apply_discount(sum(prices), coupon.percent)
";

pub struct Shop {
    pub repository: TestRepository,
    pub commit: String,
    pub model: ScriptedModel,
    folder: TempDir,
}

impl Shop {
    pub fn new() -> Self {
        let repository = TestRepository::empty();
        let discount = format!("def apply_discount(price, percent):\n{FAULTY_LINE}\n");
        let commit = repository.commit(&[
            ("shop/cart.py", CART),
            ("shop/discount.py", &discount),
            ("notes/opening-hours.txt", "Closed on Sundays\n"),
        ]);
        let shop = Self {
            repository,
            commit,
            model: ScriptedModel::start(),
            folder: TempDir::new().unwrap(),
        };
        shop.write("report.md", REPORT);
        shop
    }

    /// Writes a file outside the repository, in the folder where commands run.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder.path().join(name);
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = bugsleuth(&self.folder.path().join("data"));
        command
            .current_dir(self.folder.path())
            .env("BUGSLEUTH_REPO", self.repository.path())
            .args(arguments.split(' '));
        command
    }

    pub fn with_model(&self, arguments: &str) -> Command {
        let mut command = self.command(arguments);
        command
            .env("BUGSLEUTH_EXPLORER", "chat:big")
            .env("BUGSLEUTH_EXPLORER_URL", self.model.url())
            .env("BUGSLEUTH_MODEL_RETRIES", "0");
        command
    }

    pub fn diagnose(&self, replies: impl IntoIterator<Item = Reply>) -> Value {
        self.model.queue(replies);
        json_of(&mut self.with_model("diagnose --format json report.md"))
    }

    /// What the model was told in the messages of one role, in its request number `index`.
    pub fn told(&self, index: usize, role: &str) -> Vec<String> {
        let request = &self.model.requests()[index].body;
        let messages = request["messages"].as_array().unwrap().iter();
        messages
            .filter(|message| message["role"] == role)
            .map(|message| message["content"].as_str().unwrap().to_owned())
            .collect()
    }
}

pub fn draft() -> Value {
    json!({
        "root_cause": "`apply_discount` subtracts the percentage as an amount.",
        "affected_files": [{"path": "shop/discount.py", "start_line": 2, "end_line": 2,
            "quote": FAULTY_LINE, "reason": "The subtraction."}],
        "proposed_changes": [{"path": "shop/discount.py", "description": "Scale the price.",
            "before": "price - percent", "after": "price * (100 - percent) / 100"}],
        "assessment": {"complexity": "low", "risk": "low", "rationale": "One line."},
        "confidence": "high",
    })
}

pub fn read(path: &str) -> Reply {
    Reply::calls(&[("read_file", json!({"path": path}))])
}

pub fn write_up() -> Reply {
    Reply::text("**Root cause**: the percentage is subtracted as an amount.")
}

pub fn stdout_of(command: &mut Command) -> String {
    let Output {
        status,
        stdout,
        stderr,
    } = run(command);
    assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

pub fn json_of(command: &mut Command) -> Value {
    serde_json::from_str(&stdout_of(command)).unwrap()
}

/// The command must end with `code`, no result, and an error that holds each of `words`.
#[track_caller]
pub fn assert_fails(command: &mut Command, code: i32, words: &[&str]) {
    let output = run(command);
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert_eq!(
        (output.status.code(), output.stdout.len()),
        (Some(code), 0),
        "{stderr}"
    );
    assert_eq!(stderr.matches("error:").count(), 1, "{stderr}");
    for word in words {
        assert!(stderr.contains(word), "no `{word}` in: {stderr}");
    }
}
