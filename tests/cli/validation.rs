//! Only what passes the checks is shown as a diagnosis.

use serde_json::json;

use crate::model::Reply;
use crate::shop::{FAULTY_LINE, Shop, draft, read, stdout_of, write_up};

fn citing(path: &str, line: u32, quote: &str) -> Reply {
    let mut draft = draft();
    draft["affected_files"] = json!([{"path": path, "start_line": line, "end_line": line, "quote": quote, "reason": "Here."}]);
    draft["proposed_changes"] =
        json!([{"path": path, "description": "Mend it.", "before": null, "after": null}]);
    Reply::text(draft)
}

#[test]
fn a_diagnosis_is_shown_in_each_format() {
    let shop = Shop::new();
    let script = || [read("shop/discount.py"), write_up(), Reply::text(draft())];
    let finding = shop.diagnose(script());
    for key in ["root_cause", "affected_files", "assessment", "confidence"] {
        assert_eq!(finding["diagnosis"][key], draft()[key]);
    }
    let mut change = draft()["proposed_changes"][0].take();
    change["warnings"] = json!([]);
    assert_eq!(finding["diagnosis"]["proposed_changes"], json!([change]));
    assert_eq!(
        (&finding["usage"]["tool_calls"], &finding["commit"]),
        (&json!(1), &json!(shop.commit))
    );
    for format in ["text", "markdown"] {
        shop.model.queue(script());
        let shown =
            stdout_of(&mut shop.with_model(&format!("diagnose --format {format} report.md")));
        for expected in [
            "Likely cause",
            "shop/discount.py:2",
            "+    return price * (100 - percent) / 100",
        ] {
            assert!(shown.contains(expected), "no `{expected}` in: {shown}");
        }
    }
}

#[test]
fn errors_go_back_to_the_structurer_and_a_misplaced_quote_is_moved() {
    let shop = Shop::new();
    let finding = shop.diagnose([
        read("shop/discount.py"),
        write_up(),
        Reply::text("{\"root_cause\": "),
        citing("shop/coupon.py", 2, FAULTY_LINE),
        citing("shop/discount.py", 1, FAULTY_LINE),
    ]);
    assert_eq!(finding["diagnosis"]["affected_files"][0]["start_line"], 2);
    let errors = shop.told(4, "user");
    assert!(
        errors[1].contains("not valid JSON") && errors[2].contains("shop/coupon.py"),
        "{errors:?}"
    );
}

#[test]
fn an_invented_quote_is_withheld_after_two_repairs() {
    let shop = Shop::new();
    shop.model.queue([read("shop/discount.py"), write_up()]);
    let finding = shop.diagnose(vec![
        citing("shop/discount.py", 2, "return price / percent");
        9
    ]);
    assert_eq!(
        (&finding["outcome"], &finding["reason"]),
        (&json!("inconclusive"), &json!("failed_validation"))
    );
    assert!(finding["diagnosis"].is_null() && !finding.to_string().contains("subtracts"));
    assert_eq!(shop.model.requests().len(), 5);
}

#[test]
fn a_real_line_counts_only_if_the_explorer_saw_it() {
    let notes = "notes/opening-hours.txt";
    for (seen, outcome) in [("shop/cart.py", "inconclusive"), (notes, "diagnosed")] {
        let shop = Shop::new();
        shop.model.queue([read(seen), write_up()]);
        assert_eq!(
            shop.diagnose(vec![citing(notes, 1, "Closed on Sundays"); 3])["outcome"],
            outcome
        );
    }
}

#[test]
fn no_affected_files_is_a_question_and_needs_no_repair() {
    let answer =
        json!({"affected_files": [], "reason": "needs_information", "question": "Which coupon?"});
    let finding = Shop::new().diagnose([write_up(), Reply::text(answer)]);
    assert_eq!(
        (&finding["reason"], &finding["question"]),
        (&json!("needs_information"), &json!("Which coupon?"))
    );
    assert!(!finding["suspects"].as_array().unwrap().is_empty());
}
