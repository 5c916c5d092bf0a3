use insta::assert_snapshot;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::util::testing;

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
    match ToolRequest::parse(tool, &arguments.to_string()) {
        Ok(request) => tools.run(&request),
        Err(error) => (error, Shown::default()),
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
    5:         return RATE * 3
    shop/deep/er/pay.py
     in pay (1-2)
    1: def pay(cart):
    2:     return cart.total()
    ");
    let everywhere = call("grep", json!({"pattern": "RATE", "path": "*.py"}));
    assert!(
        everywhere.starts_with("shop/cart.py")
            && everywhere.contains("[152 more in f49 (97-98), f50 (99-100), ")
    );
}

#[test]
fn grep_shows_every_hit_while_they_are_few() {
    let hits = call("grep", json!({"pattern": r"def (f1\d|total)\("}));
    assert!(
        hits.matches(": def f1").count() == 10 && !hits.contains("more"),
        "{hits}"
    );
}

#[test]
fn read_file_does_not_cut_a_range_for_its_last_few_lines() {
    let read = |end_line| {
        call_with_budget(
            200,
            "read_file",
            json!({"path": "long.py", "end_line": end_line}),
        )
        .0
    };
    let cut = read(400)
        .lines()
        .filter(|line| line.starts_with(char::is_numeric))
        .count();
    assert!(!read(cut + 3).contains("[Cut") && read(cut + 20).contains("[Cut"));
}

#[test]
fn find_symbol_falls_back_on_the_text_where_there_is_no_outline() {
    let fixture =
        testing::codebase(&[("lib/Cart.pm", "sub total {\n    return 3;\n}\ntotal();\n")]);
    let request = ToolRequest::parse("find_symbol", r#"{"name": "total"}"#).unwrap();
    let (answer, _) = Tools::new(Arc::new(fixture.codebase), &[], 500).run(&request);
    assert!(
        answer.starts_with("lib/Cart.pm: total, by its look (lines 1-2)\n1: sub total"),
        "{answer}"
    );
}

#[test]
fn grep_finishes_an_open_statement_and_a_lone_star_spans_folders() {
    let fixture =
        testing::codebase(&[("a/b/src/c/pay.txt", &"charge(\n  amount)\ndone\n".repeat(5))]);
    let request =
        ToolRequest::parse("grep", r#"{"pattern": "charge", "path": "*/src/*"}"#).unwrap();
    let (answer, _) = Tools::new(Arc::new(fixture.codebase), &[], 500).run(&request);
    assert!(
        answer.starts_with("a/b/src/c/pay.txt\n1: charge(\n2:   amount)\n4: "),
        "{answer}"
    );
}

#[test]
fn grep_takes_a_broken_pattern_as_text() {
    let answer = call("grep", json!({"pattern": "pay(cart", "path": "./shop/"}));
    assert!(
        answer.contains("plain text") && answer.contains("1: def pay(cart):"),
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
fn find_symbol_stops_at_its_deadline_and_says_so() {
    let fixture = testing::codebase(&[("shop/cart.py", CART)]);
    let mut page = Page::new(2000);
    let outcome = find_symbol::run(&fixture, &[0], "total", Instant::now(), &mut page);
    assert!(outcome.unwrap_err().contains("ran out of time"));
    assert!(!page.finish().0.contains("total"));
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
            "No outline has absent",
        ),
        ("bash", json!({}), "There is no tool `bash`"),
    ] {
        let answer = call(tool, arguments);
        assert!(answer.contains(expected), "{answer}");
    }
}

/// A file's extension, and code that defines or only uses `NAME`.
const SHAPES: [(&str, &str); 18] = [
    ("py", "def NAME():\n    pass\n"),
    ("py", "class Outer:\n    def NAME(self):\n        pass\n"),
    ("py", "# NAME\nx = NAME()\n"),
    ("js", "export const NAME = () => 1;\n"),
    ("js", "class Outer {\n  NAME(a) {\n  }\n}\n"),
    ("rs", "impl Outer {\n    pub fn NAME<T>() {}\n}\n"),
    ("go", "package a\nfunc (o *Outer) NAME() {}\n"),
    (
        "java",
        "class Outer {\n  List<A> NAME(int a) { return NAME(1); }\n}\n",
    ),
    ("c", "static int\nNAME(void)\n{\n}\n"),
    ("c", "#define NAME 4096\n"),
    ("c", "typedef struct {\n\tint a;\n} NAME;\n"),
    ("c", "void f(struct NAME *a)\n{\n\tNAME(a);\n}\n"),
    (
        "c",
        "int a = 1, *NAME = 0;\nvoid f(void)\n{\n\tNAME(a, b) {\n\t}\n}\n",
    ),
    ("c", "typedef int\n\tNAME, other;\n"),
    (
        "cpp",
        "class NAME {\n  ~NAME() {}\n  NAME(int a) { f(a); }\n};\n",
    ),
    (
        "h",
        "namespace n {\n  template <class T>\n  using NAME = T;\n}\n",
    ),
    ("rb", "def self.NAME\nend\n"),
    ("txt", "def NAME():\n"),
];
const NAMES: [&str; 9] = [
    "x",
    "_x",
    "total",
    "Totals",
    "line_total",
    "lineTotal",
    "größe",
    "合计",
    "_",
];

proptest! {
    #![proptest_config(testing::seeded(40))]

    #[test]
    fn find_symbol_finds_what_parsing_every_file_would(
        files in prop::collection::vec((0..SHAPES.len(), 0..NAMES.len()), 1..12),
    ) {
        let texts: Vec<_> = files.iter().enumerate()
            .map(|(number, &(shape, name))| (format!("f{number}.{}", SHAPES[shape].0), SHAPES[shape].1.replace("NAME", NAMES[name])))
            .collect();
        let fixture = testing::codebase(&texts.iter().map(|(path, text)| (&**path, &**text)).collect::<Vec<_>>());
        let tools = Tools::new(Arc::new(fixture.codebase), &[], 2000);
        let deadline = Instant::now() + find_symbol::TIME_LIMIT * 1_000;
        let definitions = |files: &[FileId], name| find_symbol::definitions(&tools.codebase, files, name, deadline);
        for name in NAMES {
            let expected = definitions(tools.search_order(), name);
            let holders = find_symbol::holders(&tools.codebase, tools.search_order(), name);
            let parsed = find_symbol::worth_parsing(&tools.codebase, &holders, name);
            prop_assert_eq!(definitions(&parsed, name), expected);
        }
    }
}

#[test]
fn a_c_file_that_only_calls_the_name_is_not_parsed() {
    let caller = "void f(void)\n{\n\trelease(a);\n}\n";
    let fixture = testing::codebase(&[("a.c", caller), ("b.c", "void release(int a)\n{\n}\n")]);
    assert_eq!(
        find_symbol::worth_parsing(&fixture, &[0, 1], "release"),
        [1]
    );
}

#[test]
fn mangled_arguments_get_an_answer_within_the_budget() {
    let fixture = testing::codebase(&[("shop/cart.py", CART)]);
    let tools = Tools::new(Arc::new(fixture.codebase), &[], 300);
    let sample = json!({"path": "shop/cart.py", "pattern": "RATE", "name": "Cart.total", "start_line": 1, "end_line": 3});
    testing::for_mangled_json(200, &sample, |arguments| {
        for tool in ["grep", "read_file", "list_dir", "find_symbol"] {
            let answer = ToolRequest::parse(tool, &arguments.to_string())
                .map_or_else(|error| error, |request| tools.run(&request).0);
            assert!(
                (1..400).contains(&crate::util::tokens::estimate(&answer)),
                "{answer}"
            );
        }
    });
}

#[test]
fn grep_keeps_the_suspects_hits_and_leaves_out_lock_files_and_the_case_of_alternatives() {
    let many = "rate()\n".repeat(28);
    let files = ["a.py", "b.py", "c.py", "poetry.lock"].map(|name| (name, &*many));
    let fixture = testing::codebase(&files);
    let tools = Tools::new(Arc::new(fixture.codebase), &[1], 2000);
    let grep =
        |arguments: Value| tools.run(&ToolRequest::parse("grep", &arguments.to_string()).unwrap());
    let (answer, shown) = grep(json!({"pattern": "Total|RATE"}));
    assert!(
        shown.contains("b.py", 28) && !shown.contains("a.py", 28) && !answer.contains("lock"),
        "{answer}"
    );
    assert!(
        grep(json!({"pattern": "rate", "path": "poetry.lock"}))
            .1
            .contains("poetry.lock", 1)
    );
    assert!(grep(json!({"pattern": "RATE"})).0.starts_with("No match"));
}

#[test]
fn a_range_may_be_longer_than_a_result_and_brings_the_users_of_its_function() {
    let code = format!("def total():\n{}", "    step()\n".repeat(60));
    let fixture = testing::codebase(&[
        ("cart.py", &code),
        (
            "pay.py",
            "from cart import total\nsend(total())\n# total\n*rest, last = total()\n",
        ),
        ("tests/test_cart.py", "total()\n"),
    ]);
    let tools = Tools::new(Arc::new(fixture.codebase), &[], 200).with_range_tokens(500);
    let read = |arguments: Value| {
        tools
            .run(&ToolRequest::parse("read_file", &arguments.to_string()).unwrap())
            .0
    };
    assert!(read(json!({"path": "cart.py"})).contains("[Cut"));
    let range = read(json!({"path": "cart.py", "end_line": 61}));
    assert!(range.ends_with("61:     step()\n[Outside tests, `total` is named on 2 other lines.]\npay.py\n2: send(total())\n4: *rest, last = total()"), "{range}");
}
