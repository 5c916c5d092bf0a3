//! Reports as people write them, each against a few files that could mislead.

use super::{Suspects, locate};
use crate::report::Report;
use crate::util::testing;

const FILLER: [(&str, &str); 2] = [
    (
        "src/orders.js",
        "export function listOrders(api) {\n  return api.get('/orders');\n}\n",
    ),
    (
        "src/profile.js",
        "export function loadProfile(api) {\n  return api.get('/me');\n}\n",
    ),
];

fn suspects(files: &[(&str, &str)], report: &str) -> Suspects {
    locate(
        &testing::codebase(&[files, &FILLER].concat()),
        &Report::parse(report).unwrap(),
    )
}

/// The right file is the first of `files`.
#[track_caller]
fn assert_finds(files: &[(&str, &str)], report: &str) {
    let found = suspects(files, report);
    assert!(
        found.files[0].path == files[0].0 && !found.vague,
        "{report}\n{:#?}",
        &found.files[..2]
    );
}

#[test]
fn a_list_of_places_in_any_format_leads_to_its_first() {
    let (inner, outer) = (
        "sum item price\n\n",
        "report error stops: key not found\nrun\nmain\n",
    );
    for (first, second, trace) in [
        (
            "lib/tally.ex",
            "lib/cli.ex",
            "    (shop 0.1.0) lib/tally.ex:2: Tally.sum/1\n    (shop 0.1.0) lib/cli.ex:3: CLI.run/1",
        ),
        (
            "lua/tally.lua",
            "lua/cli.lua",
            "stack traceback:\n\t/opt/shop/lua/tally.lua:2: in function 'sum'\n\t/opt/shop/lua/cli.lua:3: in main chunk",
        ),
        (
            "lib/Tally.pm",
            "bin/cli.pl",
            "Died at /usr/share/shop/lib/Tally.pm line 2.\n\tTally::sum() called at bin/cli.pl line 3",
        ),
        (
            "src/tally.nim",
            "src/cli.nim",
            "Traceback (most recent call last)\n/home/a/src/cli.nim(3) cli\n/home/a/src/tally.nim(2) sum",
        ),
        (
            "libexec/tally",
            "libexec/cli",
            "/opt/shop/libexec/tally: line 2: wanted: unbound variable",
        ),
    ] {
        let script = |text| format!("#!/bin/sh\n{text}");
        let report = format!("It stops with an error\n\n```\nkey not found\n{trace}\n```");
        assert_finds(
            &[(first, &script(inner)), (second, &script(outer))],
            &report,
        );
    }
}

#[test]
fn words_match_in_their_own_language_whatever_their_endings() {
    for (comment, other, report) in [
        (
            "設定の保存",
            "サーバーにつながらないときは、しばらくまってからもういちどためします",
            "設定画面で変更が保存されない\nつぎに起動したときにはもとに戻っています。",
        ),
        (
            "计算购物车的折扣",
            "用户的物品和汽车是可以计划的",
            "购物车的折扣计算错误",
        ),
        (
            "장바구니 쿠폰 적용",
            "주문을 저장하지 않습니다",
            "장바구니에서 쿠폰이 적용되지 않습니다",
        ),
        (
            "Расчёт скидки для корзины",
            "Список заказов",
            "В корзине неверно считается скидка",
        ),
        (
            "Berechnet den Gutschein einer Bestellung",
            "Liste der Kunden",
            "Bei Bestellungen werden die Gutscheine nicht abgezogen, obwohl sie noch gültig sind",
        ),
    ] {
        let code = |comment| format!("// {comment}\nexport function run(a) {{\n  return a;\n}}\n");
        assert_finds(
            &[("src/z.js", &code(comment)), ("src/a.js", &code(other))],
            report,
        );
    }
}

#[test]
fn a_translated_message_leads_through_gettext_to_the_code() {
    let catalog =
        "msgid \"\"\n\"Your order \"\n\"was declined\"\nmsgstr \"Votre commande a été refusée\"\n";
    let files = [
        (
            "shop/pay.py",
            "def result():\n    return _(\"Your order was declined\")\n",
        ),
        (
            "shop/message.py",
            "def message(text):\n    print(text)  # declined was your order\n",
        ),
        ("po/fr.po", catalog),
    ];
    assert_finds(
        &files,
        "Wrong message\nI get \"Votre commande a été refusée\" after paying.",
    );
}

#[test]
fn a_resource_comes_first_where_the_report_is_about_it() {
    let page = (
        "src/basket_page.js",
        "export function saved(timeout) {\n  return t('basket_saved');\n}\n",
    );
    let catalog = (
        "locales/de.json",
        "{\n  \"basket_saved\": \"Warenkorp wurde gespeichert\"\n}\n",
    );
    let says = "\nThe basket page says \"Warenkorp wurde gespeichert\".";
    assert_finds(
        &[catalog, page],
        &format!("Typo in the German translation{says}"),
    );
    assert_finds(
        &[page, catalog],
        &format!("A message shows although nothing was saved{says}"),
    );
    assert_finds(
        &[(".ci/limits.yml", "timeout: 1\n"), page],
        "The timeout is too short\nIt is set in .ci/limits.yml.",
    );
}

#[test]
fn a_file_that_is_made_of_others_is_not_where_the_fix_goes() {
    let wrap = "std::string wrap_lines(std::string text, int width) {\n    return text.substr(0, width);\n}\n";
    let pad = "std::string pad_column(std::string text, int width) {\n    return text + escape_sequence();\n}\n";
    let files = [
        ("src/wrap.cpp", wrap),
        ("src/pad.cpp", pad),
        ("all.hpp", &[wrap, pad].concat()),
    ];
    assert_finds(
        &files,
        "Wrapping lines splits an escape sequence at the column width",
    );
}

#[test]
fn markup_inventories_and_stock_names_are_no_evidence() {
    let files = [(
        "src/misc.py",
        "def foo(image, width, height, alt):\n    pass\n\ndef len(cpu, gpu, kernel, memory):\n    pass\n",
    )];
    for report in [
        "Broken\n<img width=\"812\" height=\"344\" alt=\"Image\" src=\"https://git.example/a\" />",
        "Broken\n![Image](https://git.example/a.png)",
        "Broken\nOS: Arch\nKernel: six\nCPU: fast\nGPU: none\nMemory: 16 GiB",
        "Broken\n<details><summary>Debug info</summary>\n\ncpu gpu kernel\n</details>",
    ] {
        assert!(suspects(&files, report).vague, "{report}");
    }
    let reasons = suspects(&files, "Wrong width\n`foo()` and `len(x)` are perhaps off").files[0]
        .reasons
        .concat();
    assert!(
        reasons.contains("width") && !reasons.contains("defines") && !reasons.contains("perhaps"),
        "{reasons}"
    );
}

#[test]
fn what_is_said_twice_counts_once() {
    let files = [
        ("a.py", "def coupon():\n    pass\n"),
        ("b.py", "def basket():\n    pass\n"),
    ];
    let scores = |report: &str| {
        suspects(&files, report)
            .files
            .iter()
            .map(|file| file.score)
            .collect::<Vec<_>>()
    };
    let body = "\nThe basket is empty.\n";
    assert_eq!(
        scores(&format!("Coupon{body}")),
        scores(&format!("Coupon{body}{body}"))
    );
}

#[test]
fn a_rare_name_leads_to_the_file_that_uses_it() {
    let found = suspects(
        &[("src/a.js", "send(options.retryBudget);\n")],
        "Odd\n`retryBudget` has no effect",
    );
    assert!(
        found.files[0]
            .reasons
            .contains(&"uses `retryBudget`".into()),
        "{found:#?}"
    );
}

#[test]
fn a_file_with_no_evidence_has_next_to_no_chance() {
    assert!(suspects(&[], "購入画面で合計が正しくない").files[0].score < 0.05);
}

#[test]
fn in_a_short_report_the_innermost_frame_of_our_own_comes_first() {
    let files = [
        (
            "shop/parse.go",
            "package shop\n\nfunc head(a []int) int {\n\treturn a[1]\n}\n",
        ),
        (
            "shop/basket.go",
            "package shop\n\nfunc LoadBasket() {\n\tlog.Print(\"loading the saved basket from disk\")\n\thead(nil)\n}\n",
        ),
    ];
    let panic = "panic: runtime error: index out of range\n\ngoroutine 1 [running]:\nshop.head(...)\n\t/app/shop/parse.go:4\nshop.LoadBasket()\n\t/app/shop/basket.go:5 +0x1d";
    for above in [
        "",
        "loading the saved basket from disk\n",
        "12:00:01 INFO shop/basket.go:4 loading\n",
    ] {
        assert_finds(
            &files,
            &format!("The basket does not load\n\n```\n{above}{panic}\n```"),
        );
    }
}

#[test]
fn a_boxed_trace_a_group_and_an_engines_path_lead_to_the_innermost_place() {
    let files = [
        (
            "sprout/moisture.py",
            "def latest(rows):\n    return rows[-1]\n",
        ),
        (
            "sprout/cli.py",
            "async def main():\n    async with TaskGroup() as group:\n        print(latest([]))\n",
        ),
    ];
    let source = "│ 1 │ a             │\n".repeat(7);
    let boxed = format!(
        "╭─ Traceback (most recent call last) ─╮\n│ /a/sprout/cli.py:3  │\n│ in main             │\n{source}│ /a/b/c/sprout/moist │\n│ ure.py:2 in latest  │\n╰─────────────────────╯"
    );
    let group = "  + Exception Group Traceback (most recent call last):\n  |   File \"/a/sprout/cli.py\", line 2, in main\n  | ExceptionGroup: unhandled errors in a TaskGroup\n  \
        +-+---------------- 1 ----------------\n    | Traceback (most recent call last):\n    |   File \"/a/sprout/moisture.py\", line 2, in latest\n    | IndexError: out of range";
    for trace in [&*boxed, group, "res://sprout/moisture.py:2 - Invalid call"] {
        assert_finds(
            &files,
            &format!("The cli stops in main\n\n```\n{trace}\n```"),
        );
    }
}

#[test]
fn an_error_leads_to_the_code_that_it_quotes() {
    for (path, code, error) in [
        (
            "R/guard.R",
            "check <- function(k) {\n  if (is.na(k)|k < 1) {\n    stop()\n  }\n}\n",
            "Error in if (is.na(k) | k < 1) { : argument is of length zero",
        ),
        (
            "src/ring.c",
            "void put() {\n  assert(head < cap);\n}\n",
            "ring: put: Assertion `head < cap' failed.",
        ),
        (
            "src/ring.rs",
            "fn put() {\n    assert!(used <= cap);\n}\n",
            "assertion failed: used <= cap",
        ),
        (
            "src/keys.js",
            "function isMac() {\n  return agent.vendor;\n}\n",
            "TypeError: Cannot read properties of undefined (reading 'vendor')",
        ),
        (
            "src/keys.js",
            "function isMac() {\n  return agent.parse();\n}\n",
            "TypeError: agent.parse is not a function",
        ),
        (
            "src/keys.py",
            "def is_mac():\n    return agent.vendor\n",
            "AttributeError: 'NoneType' object has no attribute 'vendor'",
        ),
    ] {
        let other =
            "// The page is loading: argument, length, zero, vendor\nfunction loadPage(type) {}\n";
        assert_finds(
            &[(path, code), ("src/page.js", other)],
            &format!("The page is not loading\n\n{error}"),
        );
    }
}

#[test]
fn an_exact_error_is_not_vague_though_the_code_has_none_of_its_words() {
    assert!(
        !suspects(
            &[],
            "Cannot open a WebP from GIMP\n\nError: unsupported VP8X chunk"
        )
        .vague
    );
    for report in [
        "It does not work\n\nError: something went wrong",
        "Broken since the update, please fix",
    ] {
        assert!(suspects(&[], report).vague, "{report}");
    }
}

#[test]
fn a_file_with_no_outline_is_not_replaced_by_unrelated_functions() {
    let found = suspects(
        &[("lib/Tally.pm", "sub total {\n  coupon discount\n}\n")],
        "The coupon discount is wrong in the total from the api",
    );
    assert!(
        found.files[0].path == "lib/Tally.pm" && found.symbols.is_empty(),
        "{found:#?}"
    );
}

#[test]
fn a_word_of_any_program_is_no_reason() {
    let found = suspects(
        &[(
            "src/a.js",
            "function main(list) {\n  return max(list, coupon);\n}\n",
        )],
        "The max of the main list ignores a coupon",
    );
    assert_eq!(found.files[0].reasons, ["shares `coupon` with the report"]);
}

#[test]
fn an_import_of_a_like_name_is_no_reason() {
    let is_said = |import: &str| {
        let cart = format!("import x from '{import}';\nfunction couponDiscount() {{}}\n");
        let found = suspects(
            &[
                ("src/cart.js", &cart),
                ("src/helpers.js", "const discount = 1;\n"),
            ],
            "The coupon discount is wrong",
        );
        let helpers = found
            .files
            .iter()
            .find(|file| file.path == "src/helpers.js");
        (helpers.unwrap().reasons).contains(&"named in the imports of src/cart.js".into())
    };
    assert!(is_said("./helpers") && !is_said("helper"));
}
