//! Turns a repository's closed bugs into cases, keeping out all that came with or after the fix.

use std::collections::BTreeMap;
use std::path::Path;

use regex::Regex;

use super::case::Case;
use crate::bot::intake;
use crate::github::{Closing, ListedIssue, RepositoryClient};
use crate::repo::fix::Fix;
use crate::util::blocking;
use crate::util::progress::Progress;

/// Of 100 issues each.
const MAX_PAGES: u32 = 5;
/// A larger change is a rewrite, and almost any suspect would be right.
const MAX_FIXED_FILES: usize = 10;

#[derive(Default)]
pub struct Gathered {
    pub cases: Vec<Case>,
    /// How many issues were left out, by reason.
    pub left_out: BTreeMap<&'static str, usize>,
    /// Cases for which GitHub did not say whether the body was edited after the fix.
    pub unchecked: usize,
    pub stopped_by: Option<String>,
}

/// The newest `count` bugs that have a fix.
pub async fn gather(
    github: &RepositoryClient,
    mirror: &Path,
    label: &str,
    count: usize,
    progress: &Progress,
) -> anyhow::Result<Gathered> {
    progress.step("Finding closed bugs and their fixes");
    let pages = MAX_PAGES.min(count as u32 / 20 + 1);
    let mut issues = github.closed_issues(("labels", label), pages).await?;
    if issues.is_empty() {
        let typed = github
            .closed_issues(("type", label), pages)
            .await
            .unwrap_or_default();
        issues = typed
            .into_iter()
            .filter(|closed| closed.issue.has_type(label))
            .collect();
    }
    let mut gathered = Gathered::default();
    let has_token = github.token().await?.is_some();
    for closed in issues {
        progress.count(gathered.cases.len() as u64, count as u64);
        if gathered.cases.len() == count {
            break;
        } else if matches!(
            closed.state_reason.as_deref(),
            Some("not_planned" | "duplicate")
        ) {
            *gathered.left_out.entry("not fixed").or_default() += 1;
            continue;
        }
        let closing = match github.closing(closed.number).await {
            Ok(closing) => closing,
            // Without a token the hourly limit is 60, and the cases so far are still worth having.
            Err(error) if !gathered.cases.is_empty() => {
                gathered.stopped_by = Some(error.to_string());
                break;
            }
            Err(error) => return Err(error.into()),
        };
        let number = closed.number;
        let mirror = mirror.to_owned();
        let (fix, closing) =
            blocking::run(move || (intake::fix(&mirror, number, &closing), closing)).await;
        let edited = if has_token && fix.is_ok() {
            github.last_edit(number).await.ok()
        } else {
            None
        };
        let case = fix.map_err(|_| "no fixing commit").and_then(|fix| {
            let is_late = [closed.created_at, edited.flatten()]
                .into_iter()
                .flatten()
                .any(|time| time > fix.time);
            if is_late {
                Err("written or edited after the fix")
            } else {
                case_of(&github.repository().name.to_string(), closed, closing, fix)
            }
        });
        match case {
            Ok(case) => {
                gathered.unchecked += usize::from(edited.is_none());
                gathered.cases.push(case);
            }
            Err(reason) => *gathered.left_out.entry(reason).or_default() += 1,
        }
    }
    Ok(gathered)
}

/// No comment is used at all: one that came before the fix may still name it.
fn case_of(
    repo: &str,
    closed: ListedIssue,
    closing: Closing,
    fix: Fix,
) -> Result<Case, &'static str> {
    let pull = closing
        .pull_request
        .map(|pull| format!(r"|(#|/pull/){}\b", pull.number));
    let names_fix = Regex::new(&format!(
        r"\b{}{}",
        &fix.commit[..7],
        pull.unwrap_or_default()
    ))
    .expect("digits and hex");
    if closed
        .issue
        .body
        .as_ref()
        .is_some_and(|body| names_fix.is_match(body))
    {
        return Err("the report names its fix");
    } else if fix.lines.len() > MAX_FIXED_FILES {
        return Err("the fix changes over ten files");
    }
    Ok(Case {
        id: format!("{repo}#{}", closed.number),
        repo: repo.into(),
        language: fix
            .lines
            .keys()
            .find_map(|path| crate::index::symbols::Language::from_path(path))
            .map(|language| language.name().into()),
        base_commit: fix.base,
        fix_commit: Some(fix.commit),
        title: closing.first_title.unwrap_or(closed.issue.title),
        body: closed.issue.body,
        gold_files: fix.lines.keys().cloned().collect(),
        gold_lines: fix.lines,
    })
}
