//! `diagnose --save`, `--resume` and `--ask`

use serde_json::json;

use crate::model::Reply;
use crate::shop::{Shop, assert_fails, draft, json_of, stdout_of, write_up};

#[test]
fn questions_go_on_from_the_saved_record_even_after_the_code_has_moved() {
    let shop = Shop::new();
    shop.model.queue([write_up(), Reply::text(draft())]);
    let first = stdout_of(&mut shop.with_model("diagnose report.md --save run.json"));
    assert_eq!(
        stdout_of(&mut shop.command("diagnose --resume run.json")),
        first
    );

    let moved = format!(
        "{}def apply_discount(price, percent):\n    return price - percent\n",
        "\n".repeat(90)
    );
    shop.repository.commit(&[("shop/discount.py", &moved)]);
    let answer =
        |text| Reply::text(json!({"answer": text, "citations": draft()["affected_files"]}));
    shop.model.queue([
        write_up(),
        answer("Only the cart."),
        write_up(),
        answer("None."),
    ]);
    let asked = json_of(
        &mut shop.with_model("diagnose --resume run.json --save run.json --ask Who? --format json"),
    );
    assert_eq!(
        (
            &asked["outcome"],
            &asked["answer"]["citations"][0]["start_line"]
        ),
        (&json!("answered"), &json!(92))
    );
    let briefing = shop.told(2, "user").remove(0);
    assert!(
        briefing.contains("as an amount") && briefing.contains("cited by you (lines 91-92)"),
        "{briefing}"
    );

    let text = stdout_of(&mut shop.with_model("diagnose --resume run.json --ask Tests?"));
    assert!(
        text.starts_with("Answer\n  None.") && !text.contains("Likely cause"),
        "{text}"
    );
    assert!(shop.told(4, "user")[0].contains("Question: Who?\nYour answer: Only the cart."));
    assert_eq!(
        stdout_of(&mut shop.command("diagnose --resume run.json")),
        first
    );
}

#[test]
fn what_cannot_be_resumed_or_asked_says_why() {
    let shop = Shop::new();
    shop.write(
        "result.json",
        stdout_of(&mut shop.command("diagnose report.md --format json")),
    );
    for file in ["report.md", "result.json"] {
        assert_fails(
            &mut shop.command(&format!("diagnose --resume {file}")),
            1,
            &[file, "is not what --save writes"],
        );
    }
    assert_fails(
        &mut shop.command("diagnose report.md --ask Why?"),
        2,
        &["needs a model"],
    );
}
