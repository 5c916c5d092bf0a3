//! Runs a repository's closed bugs as the bot would have, keeping out all that came with or after
//! each fix.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use regex::Regex;

use super::case::Case;
use super::run::run_case;
use super::score::{CaseScore, Ranking};
use super::summary::Summary;
use crate::diagnosis::{Policy, Record};
use crate::forge::{self, Closing, Issue, IssueFilter, IssueState, Repository};
use crate::investigate::{Code, Investigator, Request, Revision, RunError};
use crate::repo::fix::Fix;
use crate::repo::mirror::Refs;
use crate::util::blocking;
use crate::util::data_dir::DataDir;
use crate::util::progress::Progress;
use crate::util::text::counted;

const MAX_ISSUES: u32 = 500;
/// A larger change is a rewrite, and almost any suspect would be right.
const MAX_FIXED_FILES: usize = 10;

pub struct Backtest {
    pub repository: Arc<dyn Repository>,
    pub policy: Policy,
    pub data: DataDir,
    pub progress: Progress,
}

#[derive(Default)]
pub struct Gathered {
    pub cases: Vec<Case>,
    /// How many issues were left out, by reason.
    left_out: BTreeMap<&'static str, usize>,
    /// Cases for which the forge did not say whether the body was edited after the fix.
    unchecked: usize,
    stopped_by: Option<String>,
}

pub struct Scored {
    /// Of the oldest cases, as far as the backtest came.
    pub summary: Summary,
    pub records: Vec<Record>,
    pub stopped_by: Option<anyhow::Error>,
}

impl Backtest {
    /// The newest `count` bugs that have a fix.
    pub async fn gather(&self, label: &str, count: usize) -> anyhow::Result<Gathered> {
        let remote = self.repository.remote().await?;
        let mirror = remote.fetch(Refs::All, &self.data, &self.progress).await?;
        self.progress.step("Finding closed bugs and their fixes");
        let limit = MAX_ISSUES.min(count as u32 * 5 + 1);
        let mut issues = self
            .repository
            .issues(IssueFilter::ClosedWithLabel(label), limit)
            .await?;
        if issues.is_empty() {
            issues = self
                .repository
                .issues(IssueFilter::ClosedWithType(label), limit)
                .await
                .unwrap_or_default();
        }
        let mut gathered = Gathered::default();
        for closed in issues {
            self.progress
                .count(gathered.cases.len() as u64, count as u64);
            if gathered.cases.len() == count {
                break;
            }
            if closed.state != IssueState::Closed {
                *gathered.left_out.entry("not fixed").or_default() += 1;
                continue;
            }
            let closing = match self.repository.closing(closed.number).await {
                Ok(closing) => closing,
                // Without a token the hourly limit is 60, and the cases so far are still worth having.
                Err(error) if !gathered.cases.is_empty() => {
                    gathered.stopped_by = Some(error.to_string());
                    break;
                }
                Err(error) => return Err(error.into()),
            };
            match self.case_for(closed, closing, &mirror.dirs.mirror).await {
                Ok((case, is_checked)) => {
                    gathered.unchecked += usize::from(!is_checked);
                    gathered.cases.push(case);
                }
                Err(reason) => *gathered.left_out.entry(reason).or_default() += 1,
            }
        }
        Ok(gathered)
    }

    /// The case and whether its edits could be checked, or why the issue is left out.
    async fn case_for(
        &self,
        closed: Issue,
        closing: Closing,
        mirror: &Path,
    ) -> Result<(Case, bool), &'static str> {
        let number = closed.number;
        let mirror = mirror.to_owned();
        let (fix, closing) = blocking::run(move || (closing.fix(&mirror, number), closing)).await;
        let fix = fix.map_err(|_| "no fixing commit")?;
        let was_edited = self.repository.was_edited_after(number, fix.time).await;
        if was_edited == Some(true) || closed.created_at.is_some_and(|time| time > fix.time) {
            return Err("written or edited after the fix");
        }
        let name = &self.repository.info().reference.name;
        Ok((to_case(name, closed, closing, fix)?, was_edited.is_some()))
    }

    /// Scores what the comment would have shown. It stops at an error that every later case would meet too.
    pub async fn run(&self, cases: &[Case], investigator: &Investigator) -> Scored {
        self.progress
            .step(&format!("Scoring {}", counted(cases.len(), "case")));
        let mut scores = Vec::new();
        let mut records = Vec::new();
        let mut stopped_by = None;
        // The oldest comes first, so that the caches mostly need extending.
        for case in cases.iter().rev() {
            self.progress.count(scores.len() as u64, cases.len() as u64);
            match self.run_case(case, investigator).await {
                Ok((score, record)) => {
                    scores.push(score);
                    records.push(record);
                }
                Err(error)
                    if error
                        .downcast_ref()
                        .is_some_and(|error: &RunError| error.fails_every_run) =>
                {
                    stopped_by = Some(error);
                    break;
                }
                Err(error) => scores.push(CaseScore::from_failure(case, &error)),
            }
        }
        scores.reverse();
        records.reverse();
        Scored {
            summary: Summary::new(
                scores,
                investigator.models.is_some() && self.policy.use_model,
            ),
            records,
            stopped_by,
        }
    }

    async fn run_case(
        &self,
        case: &Case,
        investigator: &Investigator,
    ) -> anyhow::Result<(CaseScore, Record)> {
        let body = case.body.as_deref().unwrap_or_default();
        let number = case
            .id
            .rsplit('#')
            .next()
            .and_then(|number| number.parse().ok())
            .unwrap_or_default();
        let text = forge::IssueText {
            number,
            author: "",
            title: &case.title,
            body,
            files: &[],
            comments: Vec::new(),
        };
        let report = forge::read_report(
            &*self.repository,
            text,
            None,
            investigator.sees_images(&self.policy),
        )
        .await?;
        let code = Code::remote(
            self.repository.remote().await?,
            Revision::Past(case.base_commit.clone()),
            &self.data,
        );
        let request = Request {
            web: Some(self.repository.info().web.clone()),
            ..Request::new(report, &code, self.policy.clone())
        };
        run_case(case, investigator, request, Ranking::in_comment).await
    }
}

impl Gathered {
    /// What the user should know of how the cases were chosen.
    pub fn notes(&self) -> Vec<String> {
        let left_out: Vec<_> = self
            .left_out
            .iter()
            .map(|(reason, count)| format!("{count} ({reason})"))
            .collect();
        let notes = [
        (!left_out.is_empty()).then(|| format!("Left out: {}.", left_out.join(", "))),
        (self.unchecked > 0).then(|| {
            format!(
                "{} may have been edited after the fix; GitHub tells that only to a GITHUB_TOKEN, and Gitea not at all.",
                counted(self.unchecked, "report")
            )
        }),
        self
            .stopped_by
            .as_ref()
            .map(|error| format!("The search stopped early: {error}.")),
    ];
        notes.into_iter().flatten().collect()
    }
}

/// No comment is used at all: one that came before the fix may still name it.
fn to_case(repo: &str, closed: Issue, closing: Closing, fix: Fix) -> Result<Case, &'static str> {
    let pull = closing
        .pull_request
        .map(|pull| format!(r"|(#|/pull/){}\b", pull.number));
    let names_fix = Regex::new(&format!(
        r"\b{}{}",
        &fix.commit[..7],
        pull.unwrap_or_default()
    ))
    .expect("digits and hex");
    if names_fix.is_match(&closed.body) {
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
        title: closing.first_title.unwrap_or(closed.title),
        body: Some(closed.body),
        gold_files: fix.lines.keys().cloned().collect(),
        gold_lines: fix.lines,
    })
}
