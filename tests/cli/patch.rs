//! Whatever the files and the changes, the comment's diff and `--format patch` go into `git apply`.

use std::process::Command;

use serde_json::json;

use crate::model::Reply;
use crate::repository::run;
use crate::shop::{Shop, assert_fails, draft, read, stdout_of, write_up};

const NAMES: [&str; 5] = [
    "a.txt",
    "with space.txt",
    "deep/größe.txt",
    "say \"so\".txt",
    "b.txt",
];
const FILLERS: [&str; 7] = [
    "",
    "same",
    "  indented ",
    "```",
    "--- a/x",
    "\\ No newline",
    "@@ -1 +1 @@",
];

/// A file, the changes to it, and what it is after them.
fn random_file(chance: &mut fastrand::Rng, path: &str) -> (String, Vec<serde_json::Value>, String) {
    let end = ["\n", "\r\n"][chance.usize(..2)];
    let (mut old, mut new, mut changes) = (Vec::new(), Vec::new(), Vec::new());
    for number in 0..chance.usize(1..14) {
        if number > 0 && (changes.len() == 2 || chance.usize(..4) > 0) {
            let filler = FILLERS[chance.usize(..FILLERS.len())];
            old.push(filler.to_owned());
            new.push(filler.to_owned());
            continue;
        }
        let added: Vec<_> = (0..chance.usize(1..4))
            .map(|line| format!("new {number} {line}"))
            .collect();
        old.push(format!("old {number}."));
        changes.push(json!({"path": path, "description": "Mend.", "before": old.last(), "after": added.join("\n")}));
        new.extend(added);
    }
    let mark = ["", "", "\u{feff}"][chance.usize(..3)];
    let last = if old.len() > 1 && chance.bool() {
        ""
    } else {
        end
    };
    (
        format!("{mark}{}{last}", old.join(end)),
        changes,
        format!("{mark}{}{last}", new.join(end)),
    )
}

#[test]
fn both_apply_and_give_the_intended_files() {
    let mut chance = fastrand::Rng::with_seed(7);
    let shop = Shop::new();
    shop.write("write-up.md", "It subtracts.");
    let git = |arguments: &[&str]| {
        let output = run(Command::new("git")
            .current_dir(shop.repository.path())
            .args(["-c", "core.autocrlf=false"])
            .args(arguments));
        assert!(output.status.success(), "{output:?}");
    };
    for round in 0..12 {
        let new_path = format!("new/file {round}.txt");
        let mut changes = vec![
            json!({"path": new_path, "description": "Add.", "after": "one\n\ntwo", "new_file": true}),
        ];
        let mut expected = vec![(&*new_path, "one\n\ntwo\n".to_owned())];
        for path in chance.choose_multiple(NAMES, 4) {
            let (old, own, new) = random_file(&mut chance, path);
            shop.repository.commit(&[(path, &old)]);
            changes.extend(own);
            expected.push((path, new));
        }
        chance.shuffle(&mut changes);
        let mut draft = draft();
        draft["proposed_changes"] = changes.into();
        shop.model.queue([Reply::text(draft)]);
        let printed = stdout_of(&mut shop.with_model(
            "diagnose report.md --explorer-report write-up.md --format patch --save run.json",
        ));
        let comment = stdout_of(&mut shop.command("diagnose --resume run.json --format markdown"));
        let (before, rest) = comment.split_once("diff\ndiff --git").unwrap();
        let fence = before.rsplit('\n').next().unwrap();
        let copied = format!(
            "diff --git{}\n",
            rest.split(&format!("\n{fence}\n")).next().unwrap()
        );
        for patch in [printed, copied] {
            let file = shop.write("change.patch", &patch);
            git(&["apply", file.to_str().unwrap()]);
            for (path, text) in &expected {
                assert_eq!(
                    &std::fs::read_to_string(shop.repository.path().join(path)).unwrap(),
                    text,
                    "{patch}"
                );
            }
            git(&["apply", "--reverse", file.to_str().unwrap()]);
        }
    }
}

#[test]
fn a_patch_applies_to_the_real_file_with_the_models_own_code_or_is_not_offered() {
    let secret = "API_TOKEN = \"q8Zr4Lw0Xv7Tn2Kp9Ys5Hb3M\"\n";
    let address = "RATE = rate_at('http://user:pass@example.com', password='hunter2hunter2')";
    for (file, after, is_offered) in [
        ("RATE = 1\nLIMIT = 1\n§", address, true),
        ("A = 1\n§RATE = 1\nLIMIT = 1\n", "RATE = 2", true),
        ("§RATE = 1\n", "RATE = 2", true),
        ("RATE = 1\n§", "RATE = 2", false),
        ("RATE = 1\n", "RATE = '[secret withheld]'", false),
        ("RATE = 1\n", "RATE = '\u{202e}2'", false),
    ] {
        let shop = Shop::new();
        let file = file.replace('§', secret);
        shop.write("write-up.md", "It subtracts.");
        shop.repository.commit(&[("shop/rates.py", &file)]);
        let mut draft = draft();
        draft["proposed_changes"] = json!([{"path": "shop/rates.py", "description": "Raise.", "before": "RATE = 1", "after": after}]);
        shop.model.queue([Reply::text(draft)]);
        let output =
            run(&mut shop
                .with_model("diagnose report.md --explorer-report write-up.md --format patch"));
        assert!(!String::from_utf8_lossy(&output.stdout).contains("q8Zr4"));
        assert_eq!(output.status.success(), is_offered, "{file} {output:?}");
        if is_offered {
            let patch = shop.write("change.patch", &output.stdout);
            let mut git = Command::new("git");
            run(git
                .current_dir(shop.repository.path())
                .arg("apply")
                .arg(patch));
            let changed = std::fs::read_to_string(shop.repository.path().join("shop/rates.py"));
            assert_eq!(changed.unwrap(), file.replace("RATE = 1", after));
        }
    }
}

#[test]
fn with_no_diagnosis_there_is_an_error_and_no_patch() {
    assert_fails(
        &mut Shop::new().command("diagnose report.md --format patch"),
        1,
        &["there is no patch"],
    );
}

#[test]
fn the_structurer_points_at_blocks_and_a_change_has_its_limits_and_its_tests() {
    let shop = Shop::new();
    let test = "def test_discount():\n    assert apply_discount(50, 10) == 40\n";
    shop.repository.commit(&[("tests/test_discount.py", test)]);
    let write_up = "**Root cause**: a subtraction.\n```py\n    return price - percent\n```\n```py\n    return price * (100 - percent) / 100\n```\n\
        ```diff\n-    assert apply_discount(50, 10) == 40\n+    assert apply_discount(50, 10) == 45\n```";
    let mut draft = draft();
    draft["affected_files"][0]["quote"] = "[block 1]".into();
    draft["proposed_changes"][0]["before"] = "[block 1]".into();
    draft["proposed_changes"][0]["after"] = "[block 2]".into();
    draft["updated_tests"] = json!([{"path": "tests/test_discount.py", "description": "Expect a share.", "before": "[block 3]", "after": "[block 3]"}]);
    draft["limits"] = "A percentage over 100 is still accepted.".into();
    shop.model.queue([
        read("shop/discount.py"),
        Reply::text(write_up),
        Reply::text(draft),
    ]);
    let comment = stdout_of(&mut shop.with_model("diagnose report.md --format markdown"));
    for part in [
        "+    return price * (100 - percent) / 100",
        "an existing test",
        "== 45",
        "**Limits:** A percentage over 100",
    ] {
        assert!(comment.contains(part), "{part} in {comment}");
    }
}

#[test]
fn a_notebook_is_read_as_its_cells_and_gets_no_diff() {
    let shop = Shop::new();
    let cell = json!({"cell_type": "code", "outputs": [{"text": ["AN OUTPUT"]}], "source": ["total = price - percent\n", "show(\"total\")"]});
    shop.repository.commit(&[(
        "cart.ipynb",
        &serde_json::to_string_pretty(&json!({"cells": [cell]})).unwrap(),
    )]);
    let mut draft = draft();
    draft["affected_files"][0]["path"] = "cart.ipynb".into();
    draft["affected_files"][0]["quote"] = "total = price - percent\nshow(\"total\")".into();
    draft["proposed_changes"][0]["path"] = "cart.ipynb".into();
    let result = shop.diagnose([read("cart.ipynb"), write_up(), Reply::text(draft)]);
    let read = shop.told(1, "tool").concat();
    assert!(
        read.contains("14: show(\"total\")") && !read.contains("AN OUTPUT"),
        "{read}"
    );
    assert!(
        result["outcome"] == "diagnosed" && result["diagnosis"]["patch"].is_null(),
        "{result:#}"
    );
}
