//! The JSON of `bugsleuth diagnose`. Its fields are promised, so it is no copy of the record.

use serde_json::{Value, json};

use crate::diagnosis::{Change, Citation};
use crate::diagnosis::{Diagnosis, Outcome, Record};
use crate::repo::parts::Part;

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
        "explanation": record.explanation,
        "answer": record.reply.as_ref().map(|reply| json!({
            "text": reply.text(),
            "citations": places(reply.citations()),
            "revises_diagnosis": reply.revises_diagnosis,
        })),
        "commit": record.commit,
        "repositories": record.parts.iter().map(|part| json!({"name": part.name, "folder": part.folder, "commit": part.commit})).collect::<Value>(),
        "unread_code": record.unread_code,
        "history_gap": record.remarks.gap,
        "similar_issue": record.remarks.similar_issue,
        "vague": record.suspects.vague,
        "notes": record.suspects.notes,
        "suspects": record.suspects.files,
        "symbols": record.suspects.symbols,
        "diagnosis": record.diagnosis().map(|found| diagnosis(found, &record.parts)),
        "usage": record.usage,
    })
}

fn diagnosis(diagnosis: &Diagnosis, parts: &[Part]) -> Value {
    let mut json = json!(diagnosis);
    json["affected_files"] = places(&diagnosis.affected_files);
    json["same_mistake"] = places(&diagnosis.same_mistake);
    json["proposed_changes"] = diagnosis.proposed_changes.iter().map(change).collect();
    json["regression_test"] = json!(
        diagnosis
            .regression_test
            .as_ref()
            .map(|test| change(&test.change))
    );
    let whole = diagnosis.whole_patch();
    json["patches"] = (whole.iter().flat_map(|whole| whole.by_repository(parts)))
        .map(|(repository, patch)| json!({"repository": repository, "patch": patch.text}))
        .collect();
    json["patch"] = json!(whole.map(|patch| patch.text));
    if let Some(fields) = json.as_object_mut() {
        fields.shift_remove("unproved");
    }
    json["patch_is_partial"] = diagnosis.has_partial_patch().into();
    json
}

fn places(citations: &[Citation]) -> Value {
    citations
        .iter()
        .map(|citation| json!(citation.place))
        .collect()
}

fn change(change: &Change) -> Value {
    let mut json = json!(change.proposal);
    json["warnings"] = json!(change.all_warnings());
    json
}
