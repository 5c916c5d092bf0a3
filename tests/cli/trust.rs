//! What stands between a validated draft and the reader, and what the reader can inspect.

use serde_json::{Value, json};

use crate::model::Reply;
use crate::shop::{FAULTY_LINE, Shop, assert_fails, draft, json_of, read, stdout_of, write_up};

fn opinion(verdict: &str) -> Reply {
    Reply::text(json!({"evidence": "Line 2 decides it.", "verdict": verdict}))
}

fn misquoted() -> Reply {
    let mut draft = draft();
    draft["affected_files"][0]["quote"] = "return nothing".into();
    Reply::text(draft)
}

fn diagnose(shop: &Shop, flags: &str, replies: impl IntoIterator<Item = Reply>) -> Value {
    shop.model.queue([read("shop/discount.py"), write_up()]);
    shop.model.queue(replies);
    json_of(&mut shop.with_model(format!("diagnose --format json report.md {flags}").trim_end()))
}

#[test]
fn the_second_opinion_sees_only_the_report_the_diagnosis_and_the_cited_code() {
    let shop = Shop::new();
    let finding = diagnose(
        &shop,
        "--second-opinion",
        [Reply::text(draft()), opinion("refuted")],
    );
    assert_eq!(
        (&finding["reason"], &finding["diagnosis"]),
        (&json!("refuted"), &Value::Null)
    );

    let told = shop.told(3, "user").concat();
    assert!(
        ["190 instead of 180", "as an amount", FAULTY_LINE]
            .iter()
            .all(|part| told.contains(part))
    );
    assert!(!told.contains("shop/cart.py") && !told.contains("**Root cause**"));
    assert_eq!(
        shop.model.requests()[3].body["messages"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
}

#[test]
fn what_was_only_inferred_reaches_the_reader() {
    let shop = Shop::new();
    let mut hedged = draft();
    hedged["caveat"] = "The callers were not read.".into();
    for format in ["text", "markdown", "json"] {
        shop.model
            .queue([read("shop/discount.py"), write_up(), Reply::text(&hedged)]);
        let shown =
            stdout_of(&mut shop.with_model(&format!("diagnose --format {format} report.md")));
        assert!(shown.contains("The callers were not read."), "{shown}");
    }
}

#[test]
fn giving_up_on_a_false_quote_does_not_clear_the_code() {
    let gives_up = Reply::text(json!({"affected_files": [], "reason": "not_this_code"}));
    assert_eq!(
        diagnose(&Shop::new(), "", [misquoted(), gives_up])["reason"],
        "failed_validation"
    );
}

#[test]
fn each_doubt_lowers_the_confidence() {
    let sound = || Reply::text(draft());
    for (flags, replies, expected) in [
        ("", vec![sound()], "high"),
        ("--second-opinion", vec![sound(), opinion("upheld")], "high"),
        (
            "--second-opinion",
            vec![sound(), opinion("unsure")],
            "medium",
        ),
        (
            "--second-opinion",
            vec![sound(), Reply::text("Hm.")],
            "medium",
        ),
        ("", vec![misquoted(), sound()], "medium"),
        ("", vec![misquoted(), misquoted(), sound()], "low"),
        (
            "--second-opinion",
            vec![misquoted(), sound(), opinion("unsure")],
            "low",
        ),
    ] {
        let diagnosis = &diagnose(&Shop::new(), flags, replies)["diagnosis"];
        assert_eq!(diagnosis["confidence"], expected);
        assert_eq!(diagnosis["doubts"].is_null(), expected == "high");
    }
}

#[test]
fn a_cause_that_the_report_does_not_point_at_is_doubted_and_can_be_withheld() {
    let shop = Shop::new();
    shop.write("report.md", "It is broken");
    assert_eq!(
        diagnose(&shop, "", [Reply::text(draft())])["diagnosis"]["confidence"],
        "medium"
    );
    assert_eq!(
        diagnose(&shop, "--min-confidence high", [Reply::text(draft())])["outcome"],
        "inconclusive"
    );
}

#[test]
fn an_outside_write_up_is_checked_against_the_code_and_says_so() {
    let shop = Shop::new();
    shop.write("write-up.md", "\u{feff}The discount is\r\nwrong.\r\n");
    let command = || {
        let mut command =
            shop.command("diagnose --format markdown --explorer-report write-up.md report.md");
        command
            .env("BUGSLEUTH_STRUCTURER", "chat:small")
            .env("BUGSLEUTH_STRUCTURER_URL", shop.model.url());
        command
    };
    shop.model.queue([Reply::text(draft())]);
    let comment = stdout_of(&mut command());
    assert!(
        comment.contains("Likely cause") && comment.contains("written elsewhere"),
        "{comment}"
    );
    assert_eq!(shop.told(0, "user"), ["The discount is\nwrong."]);

    shop.model.queue(vec![misquoted(); 3]);
    assert!(stdout_of(&mut command()).contains("failed the checks"));
    assert_fails(
        &mut shop.command("diagnose --explorer-report write-up.md report.md"),
        2,
        &["BUGSLEUTH_STRUCTURER"],
    );
}

#[test]
fn the_transcript_holds_every_step_even_when_a_later_one_fails() {
    let shop = Shop::new();
    let file = shop.write("transcript.md", "");
    let holds = |parts: &[&str]| {
        let transcript = std::fs::read_to_string(&file).unwrap();
        assert!(
            parts.iter().all(|part| transcript.contains(part)),
            "{transcript}"
        );
    };
    diagnose(
        &shop,
        "--transcript transcript.md --second-opinion",
        [misquoted(), Reply::text(draft()), opinion("upheld")],
    );
    holds(&[
        "# Bug report",
        "Call 1 (explore)",
        FAULTY_LINE,
        "**Root cause**",
        "Draft 1 failed",
        "Upheld. Line 2",
    ]);

    shop.model
        .queue([Reply::text("Another write-up."), Reply::raw(503, "Down")]);
    assert_fails(
        &mut shop.with_model("diagnose --transcript transcript.md report.md"),
        1,
        &["503"],
    );
    holds(&["Another write-up."]);
    assert_fails(
        &mut shop.with_model("diagnose --transcript no/such.md report.md"),
        1,
        &["cannot write"],
    );
}

#[test]
fn the_second_opinion_is_asked_for_no_reasoning_but_may_give_it() {
    let shop = Shop::new();
    let opinion = Reply::text(json!({"reasoning": "Line 2 decides it.", "verdict": "upheld"}));
    let transcript = shop.write("steps.md", "");
    diagnose(
        &shop,
        "--second-opinion --transcript steps.md",
        [Reply::text(draft()), opinion],
    );
    assert!(
        std::fs::read_to_string(transcript)
            .unwrap()
            .contains("Line 2 decides it")
    );
    assert!(
        !shop.model.requests()[3]
            .body
            .to_string()
            .contains("reasoning")
    );
}
