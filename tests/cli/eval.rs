//! `eval` and `train` on a few cases.

use serde_json::{Value, json};

use crate::model::Reply;
use crate::shop::{Shop, assert_fails, draft, json_of, read, stdout_of, write_up};

fn case(shop: &Shop, id: &str, gold: &str) -> Value {
    json!({
        "id": id, "repo": "acme/shop", "language": "python", "base_commit": shop.commit,
        "title": "`apply_discount` subtracts the percent from the price", "body": null,
        "gold_files": [gold], "gold_lines": {gold: [[2, 2]]},
    })
}

fn set_up(shop: &Shop, cases: &[Value]) {
    let lines: Vec<_> = cases.iter().map(Value::to_string).collect();
    let clones = shop
        .write("cases.jsonl", lines.join("\n"))
        .with_file_name("clones");
    for name in ["acme__shop", "acme__fork"] {
        git2::Repository::clone(shop.repository.path().to_str().unwrap(), clones.join(name))
            .unwrap();
    }
}

#[test]
fn a_wrong_answer_and_a_failed_case_are_both_misses() {
    let shop = Shop::new();
    let mut cases = [
        case(&shop, "right", "shop/discount.py"),
        case(&shop, "second", "shop/cart.py"),
        case(&shop, "no-clone", "shop/discount.py"),
        case(&shop, "no-commit", "shop/discount.py"),
    ];
    cases[2]["repo"] = "acme/other".into();
    cases[3]["base_commit"] = "0".repeat(40).into();
    set_up(&shop, &cases);

    let result = json_of(&mut shop.command("eval cases.jsonl --clones clones --format json"));
    let overall = &result["overall"];
    let figures = [
        "file_hit_at_1",
        "file_hit_at_5",
        "mrr",
        "function_hit_at_10",
    ];
    assert_eq!(
        figures.map(|name| overall[name]["value"].as_f64().unwrap()),
        [0.25, 0.5, 0.375, 0.25]
    );
    assert_eq!(overall["failed"], 2);
    assert_eq!(result["by_language"]["python"], *overall);
    assert_eq!(result["misses"], json!(["second", "no-clone", "no-commit"]));

    let text = stdout_of(&mut shop.command("eval cases.jsonl --clones clones --misses"));
    for expected in [
        "25.0 (5-70)",
        "Plain BM25",
        "`shop/cart.py` is at rank 2",
        "there is no clone of",
    ] {
        assert!(text.contains(expected), "no `{expected}` in: {text}");
    }
}

#[test]
fn later_commits_change_no_score_even_from_the_cache() {
    let mut shop = Shop::new();
    shop.commit = shop
        .repository
        .commit(&[("shop/tax.py", "def tax(price):\n    return price\n")]);
    let locate = |shop: &Shop, revision: &str| {
        json_of(&mut shop.command(&format!("locate report.md --format json --rev {revision}")))
    };
    let before = locate(&shop, &shop.commit);

    shop.repository
        .commit(&[("shop/cart.py", "def cart_total(coupon): pass")]);
    assert_ne!(locate(&shop, "HEAD"), before);
    assert_eq!(locate(&shop, &shop.commit), before);
}

#[test]
fn with_a_model_the_diagnoses_are_scored() {
    let shop = Shop::new();
    set_up(
        &shop,
        &[
            case(&shop, "diagnosed", "shop/discount.py"),
            case(&shop, "model-down", "shop/discount.py"),
        ],
    );
    shop.model
        .queue([read("shop/discount.py"), write_up(), Reply::text(draft())]);
    shop.model.queue([Reply::raw(500, "Down")]);
    let result = json_of(&mut shop.with_model("eval cases.jsonl --clones clones --format json"));
    let figures = [
        "diagnosed",
        "names_gold_file",
        "names_gold_lines",
        "tool_calls",
    ];
    assert_eq!(
        figures.map(|name| result["diagnoses"][name]["value"].as_f64().unwrap()),
        [0.5, 1.0, 1.0, 1.0]
    );
    assert_eq!(result["misses"], json!(["model-down"]));
}

#[test]
fn training_learns_from_the_cases_and_repeats_itself() {
    let shop = Shop::new();
    // The shipped weights put this file second, so only learning can put it first.
    let mut cases = vec![case(&shop, "a", "shop/cart.py"); 2];
    cases[1]["repo"] = "acme/fork".into();
    set_up(&shop, &cases);
    let train = || {
        let result = json_of(
            &mut shop.command("train cases.jsonl --clones clones --weights w.json --format json"),
        );
        assert_eq!(
            result["cross_validated"]["overall"]["file_hit_at_1"]["value"],
            1.0
        );
        std::fs::read_to_string(shop.write("marker", "").with_file_name("w.json")).unwrap()
    };
    assert_eq!(train(), train());
}

#[test]
fn a_bad_cases_file_or_clones_folder_is_named() {
    let shop = Shop::new();
    shop.write("bad.jsonl", "id,repo\n");
    set_up(&shop, &[case(&shop, "a", "shop/cart.py")]);
    for (arguments, cause) in [
        ("eval bad.jsonl --clones clones", "at line 1"),
        (
            "eval cases.jsonl --clones nowhere",
            "nowhere is not a folder",
        ),
        ("train cases.jsonl --clones clones", "two repositories"),
    ] {
        assert_fails(&mut shop.command(arguments), 1, &[cause]);
    }
}

#[test]
fn a_window_that_one_run_learned_does_not_shrink_the_next() {
    let shop = Shop::new();
    set_up(
        &shop,
        &["first", "second"].map(|id| case(&shop, id, "shop/discount.py")),
    );
    let a_run = [read("shop/discount.py"), write_up(), Reply::text(draft())];
    shop.model.queue([Reply::error(
        400,
        "prompt is too long: 9100 tokens > 8000 maximum",
    )]);
    shop.model.queue(a_run.iter().chain(&a_run).cloned());
    json_of(&mut shop.with_model("eval cases.jsonl --clones clones --format json"));
    let requests = shop.model.requests();
    assert!(requests[2].body["max_tokens"].as_u64().unwrap() < 8_000);
    assert_eq!(
        requests[4].body["max_tokens"],
        requests[0].body["max_tokens"]
    );
}
