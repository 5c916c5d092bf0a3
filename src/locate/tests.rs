use proptest::prelude::*;

use super::*;
use crate::util::testing;

const SHOP: [(&str, &str); 9] = [
    (
        "shop/cart.py",
        "def add(item):\n    pass\n\ndef lineTotal(item):\n    return item.discount\n",
    ),
    (
        "shop/mail.py",
        "def send(to):\n    if not to:\n        fail('Nobody left to notify about %s today' % to)\n",
    ),
    (
        "shop/stock.py",
        "def reserve(item):\n    pass\n\ndef release(item):\n    pass\n",
    ),
    (
        "shop/Checkout.java",
        "class Checkout {\n  void draw() {}\n  void warn() { show(R.string.e17); }\n}\n",
    ),
    (
        "res/values/strings.xml",
        "<string name=\"e17\">Your basket has gone stale</string>\n",
    ),
    (
        "res/values-de/strings.xml",
        "<string name=\"e17\">Dein Warenkorb ist abgelaufen</string>\n",
    ),
    (
        "static/banner.css",
        ".banner { z-index: 0; position: sticky }\n",
    ),
    (
        "tests/test_cart.py",
        "def test_line_total():\n    assert discount\n",
    ),
    (
        ".github/ISSUE_TEMPLATE/bug.md",
        "Did you reserve stock or release stock first?\n",
    ),
];

fn suspects(report: &str) -> Suspects {
    locate(&testing::codebase(&SHOP), &Report::parse(report).unwrap())
}

#[track_caller]
fn assert_leads_to(report: &str, function: &str, reason: &str) {
    let Suspects {
        vague,
        files,
        symbols,
        ..
    } = suspects(report);
    assert_eq!(
        (vague, &*symbols[0].name, &files[0].path),
        (false, function, &symbols[0].path)
    );
    for reasons in [&files[0].reasons, &symbols[0].reasons] {
        assert!(reasons.join("; ").contains(reason), "{reasons:?}");
    }
}

#[test]
fn source_outranks_the_test_that_shares_its_words() {
    let report = "Line total ignores discounts";
    assert_leads_to(report, "lineTotal", "`Line total`");
    assert!(
        suspects(report).files[..5]
            .iter()
            .any(|file| file.path == "tests/test_cart.py")
    );
}

#[test]
fn a_message_leads_to_the_code_that_emits_it() {
    assert_leads_to(
        "Odd\nError: Nobody left to notify about order 7 today",
        "send",
        "Nobody left to notify",
    );
}

#[test]
fn interface_text_leads_through_its_resource_in_any_language() {
    for text in [
        "Your basket has gone stale",
        "Dein Warenkorb ist abgelaufen",
    ] {
        assert_leads_to(&format!("Odd\nIt says \"{text}\""), "Checkout.warn", text);
    }
}

#[test]
fn a_frame_is_placed_by_its_name_where_lines_have_drifted() {
    let report = "Crash\nTraceback (most recent call last):\n  \
        File \"/srv/app/shop/stock.py\", line 2, in release\nKeyError: 7";
    assert_leads_to(report, "release", "frame 1 of the stack trace");
}

#[test]
fn a_permalink_leads_to_its_line() {
    assert_leads_to(
        "Odd\nhttps://git.test/o/r/blob/main/shop/stock.py#L5",
        "release",
        "the report",
    );
}

#[test]
fn a_style_sheet_can_be_the_first_suspect() {
    assert_eq!(
        suspects("The sticky banner has the wrong z-index").files[0].path,
        "static/banner.css"
    );
}

#[test]
fn a_report_with_nothing_of_its_own_is_vague_but_still_ranked() {
    for report in [
        "It is broken",
        "Does not work\nDid you reserve stock or release stock first?\nYes",
    ] {
        let suspects = suspects(report);
        assert!(
            suspects.vague && suspects.files[0].score < 0.5,
            "{suspects:#?}"
        );
        assert_eq!(suspects.files.len(), SHOP.len());
    }
}

#[test]
fn an_obfuscated_trace_is_called_that() {
    let suspects = suspects(
        "Crash\njava.lang.NullPointerException\n  at a.b.c(SourceFile:1)\n  at a.d.e(SourceFile:2)\n  at f.g.h(SourceFile:3)",
    );
    assert!(
        suspects.vague && suspects.notes[0].contains("obfuscated"),
        "{suspects:#?}"
    );
}

#[test]
fn any_report_gets_chances_in_order() {
    let codebase = testing::codebase(&SHOP);
    let pieces = r#"(cart|\.py|:|7|://|/blob/|#L|`|```|"|'|“|%|\{|\\|\(|é|错|\n|\n  at |  File "|\*\*|# |- \[x\] | |-|\.){1,40}"#;
    proptest!(testing::seeded(200), |(body in pieces)| {
        let Suspects { files, .. } = locate(&codebase, &Report::parse(&format!("t{body}")).unwrap());
        prop_assert!(files.iter().all(|file| (0.0..=1.0).contains(&file.score)));
        prop_assert!(files.is_sorted_by(|a, b| a.score >= b.score));
    });
}

#[test]
fn the_suspects_of_a_mangled_report_render_as_text() {
    use crate::diagnosis::Record;
    use crate::render::{Venue, markdown};
    let fixture = testing::codebase(&SHOP);
    let sample = "`lineTotal` fails\n\"Nobody left to notify about @a today\"\n```\nFile \"shop/cart.py\", line 5, in lineTotal\n```";
    testing::for_mangled(100, sample, |file| {
        let suspects = locate(&fixture, &Report::parse(file).unwrap());
        let record = Record {
            web: "https://github.example/o/r"
                .parse()
                .ok()
                .map(crate::repo::web::WebPages::on_github),
            ..Record::from_suspects(suspects, fixture.snapshot())
        };
        testing::assert_inert(
            &markdown(&record, Venue::CommandLine),
            "https://github.example/o/r/",
        );
    });
}
