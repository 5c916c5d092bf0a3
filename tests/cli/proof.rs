//! `diagnose --test`: what each status takes, the second try, and the bisection.

use std::process::Command;

use serde_json::{Value, json};

use crate::engine::{PATH, TENTH_OFF, UNITTEST, allow_podman, image, test_file, with_test};
use crate::model::Reply;
use crate::repository::bugsleuth;
use crate::shop::{REPORT, Shop, assert_fails, draft, json_of, read, stdout_of, write_up};

pub fn in_bubblewrap<'a>(command: &'a mut Command, test: &str) -> &'a mut Command {
    command.env("PATH", PATH).args(["--test", test])
}

pub fn in_podman<'a>(command: &'a mut Command, test: &str) -> &'a mut Command {
    allow_podman(command).args(["--test", test, "--test-image", &image()])
}

/// From a write-up, so that there is no second try.
pub fn proving(shop: &Shop, draft: Value) -> Command {
    shop.write("write-up.md", "It subtracts.");
    shop.model.queue([Reply::text(draft)]);
    shop.with_model("diagnose report.md --explorer-report write-up.md --format json")
}

fn diagnosis(shop: &Shop, draft: Value) -> Value {
    json_of(in_bubblewrap(&mut proving(shop, draft), UNITTEST))["diagnosis"].take()
}

fn changing_to(after: &str) -> Value {
    let mut draft = with_test(draft(), TENTH_OFF);
    draft["proposed_changes"][0]["after"] = after.into();
    draft
}

#[test]
fn with_nothing_configured_there_is_no_proof_and_with_no_sandbox_no_run() {
    let shop = Shop::new();
    shop.repository
        .commit(&[(".github/bugsleuth.yml", "test:\n  run: pytest {file}\n")]);
    let found = json_of(&mut proving(&shop, with_test(draft(), TENTH_OFF)));
    assert_eq!(found["diagnosis"].get("proof"), Some(&Value::Null));

    let mut bare = shop.with_model("diagnose report.md --test pytest");
    assert_fails(
        bare.env("PATH", shop.repository.path()),
        1,
        &["never run without a sandbox"],
    );
}

fn the_bundled_bug_is_proved_with_no_model(
    engine: for<'a> fn(&'a mut Command, &str) -> &'a mut Command,
) {
    let data = tempfile::tempdir().unwrap();
    let mut command = bugsleuth(data.path());
    command.current_dir(env!("CARGO_MANIFEST_DIR"));
    command.args(
        "diagnose --repo fixtures/demo/app --resume fixtures/demo/saved.json --format markdown"
            .split(' '),
    );
    let comment = stdout_of(engine(&mut command, UNITTEST));
    let line = comment.lines().nth(2).unwrap();
    assert!(
        line.starts_with("**Reproduced.** The test below fails with `ValueError: max()")
            && line.contains("It passes with the change. No other test"),
        "{comment}"
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_bundled_bug_is_proved_in_the_sandbox() {
    the_bundled_bug_is_proved_with_no_model(in_bubblewrap);
}

#[test]
#[ignore = "needs .ci/with-image"]
fn the_bundled_bug_is_proved_in_a_container() {
    the_bundled_bug_is_proved_with_no_model(in_podman);
}

#[test]
#[ignore = "needs bubblewrap"]
fn in_the_sandbox_each_status_has_its_cause_and_its_confidence() {
    let shop = Shop::new();
    let red = "\n    def test_red(self):\n        self.fail('as it always has')\n";
    let neighbour = test_file("self.assertEqual(apply_discount(50, 0), 50)") + red;
    shop.repository.commit(&[
        ("tests/test_discount.py", &neighbour),
        ("tests/inputs/discount.py", ""),
    ]);
    let mut in_a_red_file = draft();
    in_a_red_file["regression_test"] = json!({"path": "tests/test_discount.py", "description": "A tenth.",
        "before": "class T(unittest.TestCase):",
        "after": format!("class T(unittest.TestCase):\n    def test_tenth(self):\n        {TENTH_OFF}\n")});
    let testing = |lines| with_test(draft(), lines);
    for (draft, expected) in [
        (testing(TENTH_OFF), json!(["fixed", null, "high", null])),
        (in_a_red_file, json!(["fixed", null, "high", null])),
        (
            changing_to("180"),
            json!(["breaks_tests", null, "high", "low"]),
        ),
        (
            changing_to("price + percent"),
            json!(["reproduced", null, "high", "low"]),
        ),
        (
            testing("self.assertTrue(apply_discount(200, 10))"),
            json!(["not_reproduced", null, "medium", null]),
        ),
        (
            testing("self.assertEqual(rebate(200, 10), 180)"),
            json!(["not_run", "unloaded", "high", null]),
        ),
        (draft(), json!(["not_run", "no_test", "high", null])),
    ] {
        let found = diagnosis(&shop, draft);
        let proof = &found["proof"];
        let mut seen = json!([
            proof["status"],
            proof["reason"],
            found["confidence"],
            found["change_confidence"]
        ]);
        // A name that is defined nowhere is warned of, which is not the proof's doing.
        if proof["reason"] == "unloaded" {
            seen[3].take();
        }
        assert_eq!(seen, expected, "{proof:#}");
        if proof["status"] == "fixed" {
            assert!(!proof["runs"].to_string().contains("inputs"));
            assert_eq!(proof["failure"], "AssertionError: 190 != 180");
        }
        if proof["status"] == "breaks_tests" {
            let broken = proof["broken_tests"].as_array().unwrap();
            assert!(
                broken.len() == 1
                    && broken[0]
                        .as_str()
                        .unwrap()
                        .starts_with("test_it (tests.test_discount")
            );
        }
    }

    let mut hiding = changing_to("180");
    let edit = json!({"path": "tests/test_discount.py", "description": "Expect it.", "before": "0), 50)", "after": "0), 180)"});
    hiding["proposed_changes"]
        .as_array_mut()
        .unwrap()
        .push(edit);
    let proof = &diagnosis(&shop, hiding)["proof"];
    assert_eq!(
        json!([proof["status"], proof["edited_tests"]]),
        json!(["fixed", ["tests/test_discount.py"]])
    );

    let missing = json_of(in_bubblewrap(
        &mut proving(&shop, testing(TENTH_OFF)),
        "no-such-runner {file}",
    ));
    assert_eq!(missing["diagnosis"]["proof"]["reason"], "command");
    let trace = "Traceback (most recent call last):\n  File \"shop/discount.py\", line 2, in apply_discount\nTypeError: no price";
    shop.write("report.md", format!("{REPORT}\n```\n{trace}\n```"));
    assert_eq!(
        diagnosis(&shop, testing(TENTH_OFF))["proof"]["reason"],
        "other_failure"
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn in_the_sandbox_a_second_try_goes_on_in_the_conversation_and_never_costs_the_first() {
    let weakened = with_test(draft(), "self.assertTrue(True)");
    for (second, status) in [
        (
            vec![
                read("shop/cart.py"),
                write_up(),
                Reply::text(with_test(draft(), TENTH_OFF)),
            ],
            "fixed",
        ),
        (vec![write_up(), Reply::text(weakened)], "reproduced"),
        (vec![Reply::error(401, "no")], "reproduced"),
    ] {
        let shop = Shop::new();
        let turns = 3 + second.len() - usize::from(second.len() == 1);
        shop.model.queue([
            read("shop/discount.py"),
            write_up(),
            Reply::text(changing_to("price + percent")),
        ]);
        shop.model.queue(second);
        let found = json_of(in_bubblewrap(
            &mut shop.with_model("diagnose report.md --format json"),
            UNITTEST,
        ));
        let proof = &found["diagnosis"]["proof"];
        assert_eq!(
            json!([proof["first_status"], proof["status"]]),
            json!(["reproduced", status])
        );
        assert_eq!(found["usage"]["turns"], turns);
        let told = shop.told(3, "user");
        assert!(
            told[0].contains(UNITTEST) && told[1].contains("210 != 180"),
            "{told:?}"
        );
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn in_the_sandbox_a_saved_result_is_proved_anew_each_time() {
    let shop = Shop::new();
    json_of(proving(&shop, with_test(draft(), TENTH_OFF)).args(["--save", "run.json"]));
    for (test, expected) in [
        ("true", ["not_reproduced", "medium"]),
        (UNITTEST, ["fixed", "high"]),
    ] {
        json_of(in_bubblewrap(
            &mut shop.command("diagnose --resume run.json --save run.json --format json"),
            test,
        ));
        let found =
            json_of(&mut shop.command("diagnose --resume run.json --format json"))["diagnosis"]
                .take();
        assert_eq!(
            json!([found["proof"]["status"], found["confidence"]]),
            json!(expected)
        );
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn in_the_sandbox_a_hang_that_the_change_ends_is_a_failure_and_a_flaky_test_shows_nothing() {
    let shop = Shop::new();
    let hanging = with_test(draft(), "while apply_discount(200, 10) != 180: pass");
    let mut command = proving(&shop, hanging);
    let found =
        json_of(in_bubblewrap(&mut command, UNITTEST).env("BUGSLEUTH_PROOF_TIMEOUT", "24s"));
    let proof = &found["diagnosis"]["proof"];
    assert_eq!(
        json!([proof["status"], proof["failure"]]),
        json!(["fixed", "no end within 6 s"])
    );

    // No run can leave anything for the next, so only the clock tells them apart.
    let end = jiff::Timestamp::now().as_second() + 6;
    let once = format!(
        "import time; wait = {end} - time.time(); time.sleep(max(wait, 0)); self.assertLess(wait, 0)"
    );
    assert_eq!(
        diagnosis(&shop, with_test(draft(), &once))["proof"]["reason"],
        "flaky"
    );
}

fn discount(shop: &Shop, value: &str, note: usize) -> String {
    let code = format!("def apply_discount(price, percent):\n    return {value}\n");
    shop.repository.commit(&[
        ("shop/discount.py", &code),
        ("notes/count.txt", &note.to_string()),
    ])
}

#[test]
#[ignore = "needs bubblewrap"]
fn in_the_sandbox_a_bisection_names_the_commit_or_the_range_that_cannot_be_run() {
    let (good, bad, broken) = ("price * (100 - percent) / 100", "price - percent", "(");
    for hides_it in [false, true] {
        let shop = Shop::new();
        let last_good = if hides_it { broken } else { good };
        let values = [
            good, good, broken, good, good, last_good, bad, bad, broken, bad, bad,
        ];
        let commits: Vec<_> = (0..)
            .zip(values)
            .map(|(note, value)| discount(&shop, value, note))
            .collect();
        shop.repository.set_ref("refs/tags/v1.9", &commits[0]);
        shop.repository.set_ref("refs/tags/v1.10", &commits[9]);
        let expected = match hides_it {
            true => json!({"kind": "range", "good": commits[4], "bad": commits[6]}),
            false => json!({"kind": "first_bad", "commit": commits[6]}),
        };
        assert_eq!(
            diagnosis(&shop, with_test(draft(), TENTH_OFF))["proof"]["origin"],
            expected
        );
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn in_the_sandbox_a_test_that_fails_only_at_the_reported_release_shows_the_bug_fixed() {
    let shop = Shop::new();
    shop.repository.set_ref("refs/tags/v1.2.0", &shop.commit);
    discount(&shop, "price - percent * price / 100", 0);
    shop.write("report.md", format!("{REPORT}\nVersion: 1.2.0\n"));
    let proof = diagnosis(&shop, with_test(draft(), TENTH_OFF))["proof"].take();
    assert_eq!(
        proof["origin"],
        json!({"kind": "fixed_since", "tag": "v1.2.0"}),
        "{proof:#}"
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn in_the_sandbox_config_check_tries_the_block_on_a_test_that_is_there() {
    let shop = Shop::new();
    let check = |run: &str| {
        shop.repository.commit(&[
            (".github/bugsleuth.yml", &format!("test:\n  run: {run}\n")),
            ("tests/test_discount.py", &test_file("pass")),
        ]);
        let mut command = shop.command("config check --try-test");
        crate::repository::run(command.arg(shop.repository.path()).env("PATH", PATH))
    };
    let passed = String::from_utf8(check(UNITTEST).stdout).unwrap();
    assert!(
        passed.contains("`python3 -m unittest tests/test_discount.py` passes"),
        "{passed}"
    );
    let failed = check("no-such-runner {file}");
    assert!(
        !failed.status.success()
            && String::from_utf8_lossy(&failed.stderr).contains("did not start")
    );
}
