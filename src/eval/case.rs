//! A fixed bug: its report, the commit that had it, and what the fix changed.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use serde::Deserialize;

use crate::report::Report;
use crate::util::text;

#[derive(Debug, Deserialize, serde::Serialize)]
pub struct Case {
    pub id: String,
    /// As `owner/name`.
    pub repo: String,
    #[serde(default)]
    pub language: Option<String>,
    pub base_commit: String,
    #[serde(default)]
    pub fix_commit: Option<String>,
    pub title: String,
    #[serde(default)]
    pub body: Option<String>,
    pub gold_files: Vec<String>,
    /// For each gold file, the first and last line of each range that the fix touched.
    #[serde(default)]
    pub gold_lines: BTreeMap<String, Vec<(u32, u32)>>,
    /// The existing files that the fix changed beside those. Its tests are among them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_files: Vec<String>,
}

impl Case {
    pub fn report(&self) -> anyhow::Result<Report> {
        let body = self.body.as_deref().unwrap_or_default();
        Ok(Report::new(&self.title, body, Vec::new(), None)?)
    }

    pub fn is_gold(&self, path: &str) -> bool {
        self.gold_files.iter().any(|gold| gold == path)
    }

    pub fn gold_ranges(&self, path: &str) -> &[(u32, u32)] {
        self.gold_lines.get(path).map_or(&[], Vec::as_slice)
    }

    pub fn touches(&self, path: &str, first: u32, last: u32) -> bool {
        self.gold_ranges(path)
            .iter()
            .any(|&(from, to)| from <= last && first <= to)
    }
}

pub fn read(path: &Path) -> anyhow::Result<Vec<Case>> {
    let bytes = std::fs::read(path).map_err(|error| {
        anyhow!(
            "cannot read the cases {}: {error}; give a JSON Lines file",
            path.display()
        )
    })?;
    parse(&text::decode(&bytes)).with_context(|| path.display().to_string())
}

fn parse(file: &str) -> anyhow::Result<Vec<Case>> {
    let cases: Vec<Case> = serde_json::Deserializer::from_str(file)
        .into_iter()
        .collect::<Result<_, _>>()
        .map_err(|error| anyhow!("{error}; each line must be one case, as a JSON object"))?;
    ensure!(
        !cases.is_empty(),
        "there are no cases; write one JSON object a line"
    );
    for case in &cases {
        ensure!(
            !case.gold_files.is_empty(),
            "case {} has no gold_files; list the files that its fix changed",
            case.id
        );
    }
    Ok(cases)
}

#[cfg(test)]
mod tests {
    use super::*;

    const CASE: &str =
        r#"{"id":"a","repo":"o/r","base_commit":"c","title":"t","body":null,"gold_files":["f"]}"#;

    #[test]
    fn blank_lines_and_line_ends_do_not_matter() {
        assert_eq!(
            parse(&format!("\r\n{CASE}\r\n\r\n{CASE}")).unwrap().len(),
            2
        );
    }

    #[test]
    fn a_bad_case_is_named_by_its_line() {
        let error = parse(&format!("{CASE}\n{{\"id\":\"b\"}}"))
            .unwrap_err()
            .to_string();
        assert!(
            error.starts_with("missing field `repo` at line 2"),
            "{error}"
        );
    }

    #[test]
    fn a_mangled_case_is_refused_or_has_a_file_to_find() {
        crate::util::testing::for_mangled(500, CASE, |file| {
            assert!(
                parse(file)
                    .iter()
                    .flatten()
                    .all(|case| !case.gold_files.is_empty())
            );
        });
    }
}
