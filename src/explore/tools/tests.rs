use insta::assert_snapshot;
use serde_json::{Value, json};

use super::*;
use crate::testing;

const CART: &str =
    "RATE = 2\r\n\r\nclass Cart:\r\n    def total(self):\r\n        return RATE * 3\r\n";

fn call_with_budget(budget: usize, tool: &str, arguments: Value) -> (String, Shown) {
    let long: String = (1..=200)
        .map(|n| format!("def f{n}():\n    return RATE\n"))
        .collect();
    let fixture = testing::codebase(&[
        ("shop/cart.py", CART),
        (
            "shop/deep/er/pay.py",
            "def pay(cart):\n    return cart.total()\n",
        ),
        ("logo.png", "\0PNG"),
        ("long.py", &long),
        ("wide.txt", &"wide ".repeat(200)),
    ]);
    let suspects = [fixture.snapshot().find("shop/cart.py").unwrap()];
    let tools = Tools::new(Arc::new(fixture.codebase), &suspects, budget);
    match Request::parse(tool, &arguments.to_string()) {
        Ok(request) => tools.run(&request),
        Err(problem) => (problem, Shown::default()),
    }
}

fn call(tool: &str, arguments: Value) -> String {
    call_with_budget(2000, tool, arguments).0
}

#[test]
fn grep_groups_hits_by_file_and_function_with_suspects_first() {
    assert_snapshot!(call("grep", json!({"pattern": r"total\(.*\):?$"})), @r"
    shop/cart.py
     in Cart.total (4-5)
    4:     def total(self):
    shop/deep/er/pay.py
     in pay (1-2)
    2:     return cart.total()
    ");
    let everywhere = call("grep", json!({"pattern": "RATE", "path": "*.py"}));
    assert!(
        everywhere.starts_with("shop/cart.py") && everywhere.ends_with("[192 more in this file]")
    );
}

#[test]
fn grep_takes_a_broken_pattern_as_text() {
    let answer = call("grep", json!({"pattern": "pay(cart", "path": "./shop/"}));
    assert!(
        answer.contains("plain text") && answer.ends_with("1: def pay(cart):"),
        "{answer}"
    );
    assert_eq!(
        call("grep", json!({"pattern": "absent", "path": "shop"})),
        "No match in 2 files."
    );
}

#[test]
fn only_lines_that_fit_whole_count_as_shown() {
    let (answer, shown) =
        call_with_budget(20, "read_file", json!({"path": "long.py", "end_line": "8"}));
    assert_snapshot!(answer, @r"
    long.py (400 lines)
    1: def f1():
    2:     return RATE
    3: def f2():
    [Cut: lines 4-8 are not shown. Ask with start_line and end_line.]
    [The next functions and their lines: f3 5, f4 7]
    ");
    assert!(shown.contains("long.py", 3) && !shown.contains("long.py", 4));

    let (answer, shown) = call_with_budget(2000, "read_file", json!({"path": "wide.txt"}));
    assert!(answer.ends_with("[line cut]") && !shown.contains("wide.txt", 1));
}

#[test]
fn list_dir_folds_chains_of_folders() {
    assert_eq!(
        call("list_dir", json!({"path": "shop"})),
        "shop/\ndeep/er/ (1 file)\ncart.py"
    );
    assert_eq!(
        call("list_dir", json!({})),
        "/\nshop/ (2 files)\nlogo.png\nlong.py\nwide.txt"
    );
}

#[test]
fn find_symbol_shows_the_code_and_its_users() {
    assert_snapshot!(call("find_symbol", json!({"name": "Cart::total()"})), @r"
    shop/cart.py: Cart.total (lines 4-5)
    4:     def total(self):
    5:         return RATE * 3

    Mentioned in:
    shop/deep/er/pay.py
     in pay (1-2)
    2:     return cart.total()
    ");
}

#[test]
fn mistakes_get_an_answer_that_helps() {
    for (tool, arguments, expected) in [
        (
            "read_file",
            json!({"path": "src/carts.py"}),
            "Nearest: shop/cart.py",
        ),
        (
            "read_file",
            json!({"path": "../../etc/passwd"}),
            "is not in this repository",
        ),
        ("read_file", json!({"path": "logo.png"}), "a binary file"),
        (
            "grep",
            json!({"pattern": "PNG", "path": "logo.png"}),
            "a binary file",
        ),
        ("read_file", json!({"path": "shop"}), "is a folder"),
        (
            "read_file",
            json!({"path": "shop/cart.py", "start_line": 9}),
            "has lines 1 to 5",
        ),
        (
            "read_file",
            json!({"path": "shop/cart.py", "start_line": "top"}),
            "must be a line number",
        ),
        (
            "read_file",
            json!({"file": "shop/cart.py"}),
            "`path` is required",
        ),
        (
            "list_dir",
            json!({"path": "shop/nope"}),
            "The nearest folder is shop/",
        ),
        ("grep", json!(["a"]), "must be a JSON object"),
        ("grep", json!({"pattern": "a\nb"}), "cannot span lines"),
        (
            "find_symbol",
            json!({"name": "absent"}),
            "No definition of absent",
        ),
        ("bash", json!({}), "There is no tool `bash`"),
    ] {
        let answer = call(tool, arguments);
        assert!(answer.contains(expected), "{answer}");
    }
}
