use serde_json::{Value, json};

use super::*;
use crate::explore::Shown;
use crate::util::testing;

/// Lines 1 to 6 and 30 have been shown.
fn cart() -> String {
    let start = "def total(items):\n    price = sum(items)\n\n    return price * 2\n\nlog(price)\nlog(price)\nhidden = 1\n";
    format!("{start}{}last = 1\n", "\n".repeat(21))
}

pub fn sound_draft() -> Value {
    json!({
        "root_cause": "`total` doubles the price.",
        "affected_files": [{"path": "cart.py", "start_line": 3, "end_line": 4, "quote": "return price*2", "reason": "Doubles."}],
        "proposed_changes": [{"path": "cart.py", "description": "Do not double.", "before": "price * 2", "after": "price", "new_file": false}],
        "assessment": {"complexity": "low", "risk": "low", "rationale": "One line."},
        "confidence": "high",
    })
}

/// A sound draft, with the value at each JSON pointer replaced.
pub fn check(replacements: &[(&str, Value)]) -> Result<Diagnosis, Vec<String>> {
    let mut draft = sound_draft();
    for (pointer, value) in replacements {
        *draft.pointer_mut(pointer).unwrap() = value.clone();
    }
    let fixture = testing::codebase(&[("cart.py", &cart()), ("logo.png", "\0")]);
    let mut shown = Shown::default();
    shown.add("cart.py", 1, 6);
    shown.add("cart.py", 30, 30);
    validate(
        serde_json::from_value(draft).map_err(|error| vec![error.to_string()])?,
        Facts {
            codebase: &fixture.codebase,
            past: &Default::default(),
            shown: Some(&shown),
        },
    )
    .map_err(|errors| errors.iter().map(DraftError::to_string).collect())
}

fn cited(first: u32, last: u32, quote: &str) -> Result<(u32, u32), Vec<String>> {
    let place = json!({"path": "./cart.py", "start_line": first, "end_line": last, "quote": quote, "reason": "r"});
    let diagnosis = check(&[("/affected_files/0", place)])?;
    let place = &diagnosis.affected_files[0].place;
    Ok((place.start_line, place.end_line))
}

#[test]
fn a_sound_draft_gets_the_files_own_lines_and_a_diff() {
    let diagnosis = check(&[]).unwrap();
    assert_eq!(
        diagnosis.affected_files[0].place.quote,
        "    return price * 2"
    );
    let diff = &diagnosis.patch.as_ref().unwrap().text;
    assert!(
        diff.contains("-    return price * 2\n+    return price\n"),
        "{diff}"
    );
}

#[test]
fn ranges_are_kept_moved_or_narrowed() {
    assert_eq!(
        cited(1, 6, "price = sum(items)\nreturn price * 2"),
        Ok((1, 6))
    );
    assert_eq!(cited(1, 2, "return price * 2"), Ok((4, 4)));
    assert_eq!(cited(1, 2, "sum(items) return"), Ok((2, 4)));
    assert_eq!(cited(1, 30, "last = 1"), Ok((30, 30)));
    assert_eq!(cited(6, 6, "log(price)"), Ok((6, 6)));
}

#[test]
fn indentation_settles_a_text_that_would_match_twice() {
    let source = crate::diagnosis::matching::FileText::new("    }\n  }\n}\n".into());
    let found = ["  }\n}\n", "} }"]
        .map(|text| quotes::find_once(&source, text).map(|span| span.first_line));
    assert_eq!(found, [Ok(2), Err("more than once")]);
}

#[test]
fn false_citations_fail() {
    for (first, last, quote, expected) in [
        (0, 4, "return price", "is no range"),
        (4, 3, "return price", "is no range"),
        (4, 31, "return price", "has lines 1-30"),
        (4, 4, "return price * 3", "stands nowhere"),
        (1, 2, "log(price)", "stands more than once"),
        (1, 1, "):", "holds no word"),
        (7, 7, "log(price)", "never shown line 7"),
        (1, 1, "hidden = 1", "never shown line 8"),
    ] {
        let errors = cited(first, last, quote).unwrap_err();
        assert!(errors[0].contains(expected), "{errors:?}");
    }
}

#[test]
fn empty_fields_and_false_changes_fail() {
    for (pointer, value, expected) in [
        ("/root_cause", json!(" "), "root_cause is empty"),
        ("/assessment/rationale", json!(""), "rationale is empty"),
        ("/affected_files/0/reason", json!(""), "reason is empty"),
        (
            "/affected_files/0/path",
            json!("src/cart.py"),
            "The nearest is cart.py",
        ),
        ("/affected_files/0/path", json!("logo.png"), "a binary file"),
        ("/proposed_changes", json!([]), "between 1 and 10"),
        (
            "/proposed_changes/0/description",
            json!(""),
            "description is empty",
        ),
        ("/proposed_changes/0/path", json!("new.py"), "is not a file"),
        (
            "/proposed_changes/0/before",
            json!("log(price)"),
            "stands more than once",
        ),
        (
            "/proposed_changes/0/before",
            json!("cost"),
            "stands nowhere",
        ),
        ("/proposed_changes/0/before", json!("hidden"), "never shown"),
        (
            "/proposed_changes/0/new_file",
            json!(true),
            "that path is taken",
        ),
    ] {
        let errors = check(&[(pointer, value)]).unwrap_err();
        assert!(errors[0].contains(expected), "{errors:?}");
    }
}

#[test]
fn a_new_file_must_be_new_and_inside_the_repository() {
    let add = |path| {
        let change =
            json!({"path": path, "description": "Add.", "after": "a = 1\n", "new_file": true});
        check(&[("/proposed_changes/0", change)])
    };
    let added = add("tax/rates.py").unwrap().whole_patch().unwrap().text;
    assert!(
        added.ends_with("--- /dev/null\n+++ b/tax/rates.py\n@@ -0,0 +1,1 @@\n+a = 1\n"),
        "{added}"
    );
    for path in [
        "../x.py",
        "/etc/x",
        ".git/hooks/x",
        "cart.py/x",
        "",
        "C:\\x",
    ] {
        assert!(add(path).is_err(), "{path}");
    }
}

#[test]
fn a_change_that_breaks_the_syntax_or_another_change_keeps_only_its_words() {
    let change = |before: &str, after: &str| json!({"path": "cart.py", "description": "Mend.", "before": before, "after": after});
    let new_file =
        json!({"path": "new.py", "description": "Add.", "after": "def f(:", "new_file": true});
    let changes = [
        change("price * 2", "price"),
        change("return price", "return 0"),
        change("sum(items)", "sum(items"),
        new_file,
    ];
    let diagnosis = check(&[("/proposed_changes", json!(changes))]).unwrap();
    let kept = diagnosis
        .proposed_changes
        .iter()
        .map(|change| (change.is_in_patch, change.proposal.after.is_some()));
    assert_eq!(
        kept.collect::<Vec<_>>(),
        [(true, true), (false, false), (false, false), (false, false)]
    );
}

#[test]
fn a_before_that_occurs_twice_is_settled_by_its_lines() {
    let changed = |before: &str, line: Option<u32>| {
        let change = json!({"path": "cart.py", "description": "Rename.", "before": before, "line": line, "after": "cost"});
        let diagnosis = check(&[("/proposed_changes/0", change)]).ok()?;
        let removed = diagnosis
            .patch
            .as_ref()?
            .text
            .lines()
            .skip(4)
            .find(|line| line.starts_with('-'));
        removed.map(String::from)
    };
    assert_eq!(changed("price", None).unwrap(), "-    return price * 2");
    assert_eq!(
        changed("price", Some(2)).unwrap(),
        "-    price = sum(items)"
    );
    assert_eq!(
        [changed("price", Some(3)), changed("price", Some(20))],
        [None, None]
    );
}
