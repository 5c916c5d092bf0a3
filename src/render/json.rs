//! The JSON of `bugsleuth diagnose`. Its fields are promised, so it is no copy of the record.

use serde_json::{Value, json};

use crate::diagnosis::{Diagnosis, Outcome, Record};

pub fn json(record: &Record) -> Value {
    let (reason, question) = match &record.outcome {
        Outcome::Inconclusive { reason, question } => (Some(reason), question.as_ref()),
        _ => (None, None),
    };
    json!({
        "version": 1,
        "outcome": record.outcome.name(),
        "reason": reason,
        "question": question,
        "commit": record.commit,
        "vague": record.suspects.vague,
        "notes": record.suspects.notes,
        "suspects": record.suspects.files,
        "symbols": record.suspects.symbols,
        "diagnosis": record.diagnosis().map(diagnosis),
        "usage": record.usage,
    })
}

fn diagnosis(diagnosis: &Diagnosis) -> Value {
    let mut json = json!(diagnosis);
    json["affected_files"] = diagnosis
        .affected_files
        .iter()
        .map(|citation| json!(citation.place))
        .collect();
    json["proposed_changes"] = diagnosis
        .proposed_changes
        .iter()
        .map(|change| json!(change.proposal))
        .collect();
    json
}
