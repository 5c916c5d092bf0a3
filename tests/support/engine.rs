//! The sandboxes in which tests of the bot's proofs run.

use std::process::Command;

/// Debian's Python needs nothing else installed.
pub const UNITTEST: &str = "python3 -m unittest {file}";
pub const PATH: &str = "/usr/bin:/bin:/usr/sbin:/sbin";

pub fn image() -> String {
    std::env::var("BUGSLEUTH_TEST_IMAGE").expect("run this under .ci/with-image")
}

/// As an operator who opts in.
pub fn allow_podman(command: &mut Command) -> &mut Command {
    command
        .env("PATH", PATH)
        .env(
            "BUGSLEUTH_PROOF_ENGINE",
            std::env::var("BUGSLEUTH_TEST_ENGINE").unwrap(),
        )
        .env("BUGSLEUTH_PROOF_IMAGES", image())
}

/// A file with one test, whose lines these are.
pub fn test_file(lines: &str) -> String {
    format!(
        "import os, unittest\nfrom shop.discount import apply_discount\n\n\nclass T(unittest.TestCase):\n    def test_it(self):\n        {}\n",
        lines.replace('\n', "\n        ")
    )
}

pub const TENTH_OFF: &str = "self.assertEqual(apply_discount(200, 10), 180)";

/// Gives the draft a new file with that test.
pub fn with_test(mut draft: serde_json::Value, lines: &str) -> serde_json::Value {
    draft["regression_test"] = serde_json::json!({
        "path": "tests/test_tenth.py", "description": "Takes a tenth off.", "new_file": true, "after": test_file(lines),
    });
    draft
}
