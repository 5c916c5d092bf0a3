//! Printing a run's record, and reading those that `--save` wrote.

use std::path::Path;

use anyhow::{Context, ensure};

use super::output::{print, print_exactly, print_json};
use crate::diagnosis::Record;
use crate::render::{self, Venue};
use crate::util::text;

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum DiagnosisFormat {
    #[default]
    #[value(alias = "terminal")]
    Text,
    #[value(alias = "md")]
    Markdown,
    Json,
    /// The proposed change and its test, for `git apply`
    Patch,
}

pub fn print_record(record: &Record, format: DiagnosisFormat) -> anyhow::Result<()> {
    match format {
        DiagnosisFormat::Text => print(&render::terminal(record)),
        DiagnosisFormat::Json => print_json(&render::json(record)),
        DiagnosisFormat::Markdown => {
            let venue = if record.web.is_some() {
                Venue::Issue
            } else {
                Venue::CommandLine
            };
            let reply = record
                .report
                .follow_up
                .question
                .as_ref()
                .map(|_| render::reply(record));
            let result = record
                .is_a_result()
                .then(|| render::markdown(record, venue));
            print(
                &reply
                    .into_iter()
                    .chain(result)
                    .collect::<Vec<_>>()
                    .join("\n---\n\n"),
            )
        }
        DiagnosisFormat::Patch => print_patch(record),
    }
}

fn print_patch(record: &Record) -> anyhow::Result<()> {
    let diagnosis = record.diagnosis().context(
        "there is no patch, since this run gave no diagnosis; another --format says why",
    )?;
    ensure!(
        record.policy.show_changes,
        "there is no patch, since the repository has `show_changes: false`"
    );
    let patch = diagnosis.whole_patch().context(
        "there is no patch, since the diagnosis proposes no code; another --format has its words",
    )?;
    // A checkout holds its submodules, so that one patch serves for them all.
    let mut apart = record.parts.clone();
    apart.retain(|part| !part.is_submodule);
    ensure!(
        patch.by_repository(&apart).len() == 1,
        "the change is to several repositories, and no one patch would apply; --format markdown and `patches` in --format json have one for each"
    );
    if diagnosis.has_partial_patch() {
        tracing::warn!("the patch is partial: some of the changes are in words only");
    }
    if patch.is_altered {
        tracing::warn!(
            "some lines hold a secret or cannot be shown, so the patch will not apply as it is"
        );
    }
    for warning in diagnosis
        .proposed_changes
        .iter()
        .flat_map(|change| change.all_warnings())
    {
        tracing::warn!("{}", text::one_line(&warning));
    }
    print_exactly(&patch.text)
}

/// Oldest first.
pub fn read_records(path: &Path) -> anyhow::Result<Vec<Record>> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let text = text::decode(&bytes);
    let not_saved = || format!("{} is not what --save writes", path.display());
    let values = serde_json::Deserializer::from_str(&text).into_iter::<serde_json::Value>();
    let records = values.map(|value| {
        let value = value?;
        ensure!(value.get("report").is_some(), "it has no report");
        Record::from_json(&value.to_string())
    });
    let records = records
        .collect::<anyhow::Result<Vec<_>>>()
        .with_context(not_saved)?;
    ensure!(!records.is_empty(), "{}: it is empty", not_saved());
    let is_one_report = records
        .iter()
        .all(|record| record.report.title == records[0].report.title);
    ensure!(
        is_one_report,
        "{} has the records of several reports; keep the lines of one",
        path.display()
    );
    Ok(records)
}
