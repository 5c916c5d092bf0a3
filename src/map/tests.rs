use super::*;
use crate::locate::locate;
use crate::report::Report;
use crate::util::testing::{self, Fixture};

fn render(codebase: &Codebase, suspects: Option<&Suspects>, budget: usize) -> String {
    super::render(codebase, suspects, budget).text
}

/// A small shop, with one file far too large to show whole.
fn shop() -> Fixture {
    let filler = |n| {
        format!("    def step_{n}(self):\n        self.a()\n        self.b()\n        self.c()\n")
    };
    let cart = format!(
        "from shop.db.rows import Row\n\nclass Cart:\n{}    def apply_coupon(self, coupon): pass\n",
        (0..200).map(filler).collect::<String>()
    );
    testing::codebase(&[
        ("README.md", "A shop."),
        (
            "android/src/main/java/org/shop/Main.java",
            "class Main {\n  void run() {}\n}\n",
        ),
        (
            "native/src/lib.rs",
            "struct Till;\nimpl Till {\n    fn open(&self) {}\n}\n",
        ),
        ("shop/cart/model.py", &cart),
        ("shop/db/rows.py", "class Row:\n    def save(self): pass\n"),
        (
            "shop/web/views.py",
            "from shop.cart import model\n\ndef index(request): pass\n",
        ),
        (
            "tests/test_rows.py",
            "from shop.db import rows\n\ndef test_save(): pass\n",
        ),
    ])
}

fn suspects(codebase: &Codebase) -> Suspects {
    let report = Report::new("apply_coupon ignores my coupon", "", Vec::new(), None).unwrap();
    let mut suspects = locate(codebase, &report);
    suspects.vague = false;
    suspects.files.truncate(1);
    suspects
        .symbols
        .retain(|symbol| symbol.name == "Cart.apply_coupon");
    suspects
}

#[test]
fn an_overview_shows_folders_imports_and_key_files() {
    insta::assert_snapshot!(render(&shop(), None, 400));
}

#[test]
fn a_suspect_function_outlives_the_cut_and_neighbours_follow() {
    let shop = shop();
    insta::assert_snapshot!(render(&shop, Some(&suspects(&shop)), 400));
}

#[test]
fn no_budget_is_overspent() {
    let shop = shop();
    let suspects = suspects(&shop);
    for budget in (0..200).chain((200..4_000).step_by(97)).chain([usize::MAX]) {
        for suspects in [None, Some(&suspects)] {
            let map = render(&shop, suspects, budget);
            assert!(tokens::estimate(&map) <= budget, "{budget}: {map}");
            assert!(
                budget < 100 || map.contains("shop/cart/model.py"),
                "{budget}: {map}"
            );
        }
    }
}

#[test]
fn a_language_with_no_grammar_still_gets_its_paths() {
    let map = render(
        &testing::codebase(&[("src/cart.lua", "return cart")]),
        None,
        600,
    );
    assert!(map.ends_with("## Key files\nsrc/cart.lua\n"), "{map}");
}

#[cfg(unix)]
#[test]
fn control_characters_stay_out() {
    let codebase = testing::codebase(&[("a\n## b/c.py", "def f(x='\u{1b}[2J'): pass\n")]);
    let map = render(&codebase, None, 600);
    assert!(
        map.contains("def f(x=") && !map.contains(['\u{1b}']) && !map.contains("\n## b"),
        "{map}"
    );
}

#[test]
fn only_a_signature_that_is_its_whole_line_counts_as_quoted() {
    let text = "@cached\ndef whole(a):\n    pass\ndef inline(a): return a\ndef split(\n    a):\n    pass\n";
    let codebase = testing::codebase(&[("a.py", text)]);
    assert_eq!(
        super::render(&codebase, None, 600).quoted_lines(&codebase),
        [(0, 2)]
    );
    assert_eq!(
        super::render(&codebase, None, 10).quoted_lines(&codebase),
        []
    );
}
