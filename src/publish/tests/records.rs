//! The records of made-up runs. Each has a canary, which is in no other text.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::forge::{OTHER, OWN, SECRET, web};
use super::steps::{Found, Topic};
use crate::diagnosis::tests::check;
use crate::diagnosis::{Outcome, Reason, Record};
use crate::repo::parts::Part;
use crate::report::follow_up::Question;

pub fn canary(run: usize) -> String {
    format!("canary{run}x")
}

/// It is only in the diff.
pub fn diff_canary(run: usize) -> String {
    format!("changed{run}x")
}

/// `None` for a failure.
pub fn record(run: usize, found: Found, is_question: bool) -> Option<Record> {
    static DIAGNOSIS: LazyLock<String> = LazyLock::new(|| {
        let diagnosis = check(&[("/proposed_changes/0/after", json!("price * DIFF"))]);
        serde_json::to_string(&diagnosis.unwrap()).unwrap()
    });
    let (Found::Diagnosis(topic) | Found::Little(topic)) = found else {
        return None;
    };
    let is_diagnosis = found == Found::Diagnosis(topic);
    let path = match topic {
        Topic::OtherCode => &format!("{OTHER}/cart.py"),
        Topic::Secret => SECRET,
        _ => "cart.py",
    };
    let words = match topic {
        Topic::Vulnerability => format!("An attacker gets {}.", canary(run)),
        _ => format!("It is {}.", canary(run)),
    };
    let diagnosis = DIAGNOSIS
        .replace("cart.py", path)
        .replace("DIFF", &diff_canary(run));
    let mut diagnosis: Value = serde_json::from_str(&diagnosis).unwrap();
    diagnosis["root_cause"] = json!(words);

    let mut record = Record {
        web: Some(web(OWN)),
        commit: Some("a".repeat(40)),
        date: Some(jiff::civil::date(2026, 1, 2)),
        ..Record::default()
    };
    record
        .parts
        .extend((topic == Topic::OtherCode).then(|| Part {
            name: OTHER.into(),
            folder: format!("{OTHER}/"),
            web: Some(web(OTHER)),
            commit: Some("b".repeat(40)),
            is_submodule: false,
            is_private: true,
        }));
    if is_question {
        record.report.follow_up.question = Some(Question {
            text: "Why?".into(),
            about: None,
        });
        let reply = json!({
            "text": words,
            "citations": diagnosis["affected_files"],
            "revises_diagnosis": is_diagnosis,
            "possible_vulnerability": false,
        });
        record.reply = serde_json::from_value(reply).unwrap();
    }
    record.outcome = match (is_diagnosis, is_question) {
        (true, _) => Outcome::Diagnosed(serde_json::from_value(diagnosis).unwrap()),
        (false, true) => Outcome::Answered,
        (false, false) => {
            let lead = json!({"path": path, "reasons": ["It is named"], "found_by": "search"});
            record.leads = vec![serde_json::from_value(lead).unwrap()];
            Outcome::Inconclusive {
                reason: Reason::NeedsInformation,
                question: Some(words),
            }
        }
    };
    Some(record)
}
