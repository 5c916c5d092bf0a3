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
use super::verdict::{Cost, Judged, Posting, Scored, Verdict};
use crate::config::RepoConfig;
use crate::diagnosis::Record;
use crate::forge::{self, Closing, ForgeErrorKind, Issue, IssueFilter, IssueState, Repository};
use crate::investigate::{Code, Investigator, Models, Request, Revision, RunError};
use crate::model::meter::{self, Spent};
use crate::publish::{self, Asker, Circumstances, Fate, IssueNow, IssuesBefore};
use crate::repo::fix::Fix;
use crate::repo::mirror::Refs;
use crate::util::blocking;
use crate::util::data_dir::DataDir;
use crate::util::progress::Progress;
use crate::util::text::counted;

const MAX_ISSUES: u32 = 500;
/// Unlike a refusal or an outage, this says nothing of the next issue.
const BROKEN_ISSUE: ForgeErrorKind =
    ForgeErrorKind::Rejected(http::StatusCode::INTERNAL_SERVER_ERROR);
/// A larger change is a rewrite, and almost any suspect would be right.
const MAX_FIXED_FILES: usize = 10;

pub struct Backtest {
    pub repository: Arc<dyn Repository>,
    pub config: RepoConfig,
    pub now: Circumstances,
    pub data: DataDir,
    pub progress: Progress,
}

pub struct FixedBug {
    pub case: Case,
    /// As it is today.
    issue: Issue,
}

#[derive(Default)]
pub struct Gathered {
    /// The newest first.
    pub bugs: Vec<FixedBug>,
    /// How many issues were left out, by reason.
    left_out: BTreeMap<&'static str, usize>,
    /// Cases for which the forge did not say whether the body was edited after the fix.
    unchecked: usize,
    stopped_by: Option<String>,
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
                .count(gathered.bugs.len() as u64, count as u64);
            if gathered.bugs.len() == count {
                break;
            }
            if closed.state != IssueState::Closed {
                *gathered.left_out.entry("not fixed").or_default() += 1;
                continue;
            }
            let closing = match self.repository.closing(closed.number).await {
                Ok(closing) => closing,
                Err(error) if error.is_gone() || error.kind == BROKEN_ISSUE => {
                    tracing::warn!("{error}");
                    *gathered.left_out.entry("unreadable").or_default() += 1;
                    continue;
                }
                // Without a token the hourly limit is 60, and the cases so far are still worth having.
                Err(error) if !gathered.bugs.is_empty() => {
                    gathered.stopped_by = Some(error.to_string());
                    break;
                }
                Err(error) => return Err(error.into()),
            };
            match self.case_for(&closed, closing, &mirror.dirs.mirror).await {
                Ok((case, is_checked)) => {
                    gathered.unchecked += usize::from(!is_checked);
                    gathered.bugs.push(FixedBug {
                        case,
                        issue: closed,
                    });
                }
                Err(reason) => *gathered.left_out.entry(reason).or_default() += 1,
            }
        }
        Ok(gathered)
    }

    /// The case and whether its edits could be checked, or why the issue is left out.
    async fn case_for(
        &self,
        closed: &Issue,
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
    pub async fn run<'a>(&self, gathered: &'a Gathered, investigator: &Investigator) -> Scored<'a> {
        let bugs = &gathered.bugs;
        self.progress
            .step(&format!("Scoring {}", counted(bugs.len(), "case")));
        let mut scores = Vec::new();
        let mut verdicts = Vec::new();
        let mut total = Cost::NOTHING;
        let mut stopped_by = None;
        // The oldest comes first, so that the caches mostly need extending.
        for bug @ FixedBug { case, issue } in bugs.iter().rev() {
            self.progress.count(scores.len() as u64, bugs.len() as u64);
            let (ran, spent) = meter::measure(self.run_case(bug, investigator)).await;
            let cost = match &ran {
                Ok((_, record)) if record.explorer.is_some() => {
                    Cost::exactly(record.usage.cost_usd)
                }
                _ => metered(spent, investigator),
            };
            total = total + cost;
            let (mut score, record) = match ran {
                Ok((score, record)) => (score, Some(record)),
                Err(error)
                    if error
                        .downcast_ref()
                        .is_some_and(|error: &RunError| error.fails_every_run) =>
                {
                    stopped_by = Some(format!("{error:#}"));
                    break;
                }
                Err(error) => (CaseScore::from_failure(case, &error), None),
            };
            let posting = record
                .as_ref()
                .map(|record| posting(record, issue, &self.now));
            score.posted_unasked = posting == Some(Posting::Unasked);
            verdicts.push(Judged {
                id: &case.id,
                verdict: Verdict::of(&score, record.as_ref()),
                posting,
                cost,
                case,
                record,
            });
            scores.push(score);
        }
        scores.reverse();
        verdicts.reverse();
        Scored {
            summary: Summary::new(
                scores,
                investigator.models.is_some() && self.config.policy().use_model,
            ),
            not_scored: bugs.len() - verdicts.len(),
            verdicts,
            cost: total,
            stopped_by,
            notes: gathered.notes(),
        }
    }

    async fn run_case(
        &self,
        FixedBug { case, issue }: &FixedBug,
        investigator: &Investigator,
    ) -> anyhow::Result<(CaseScore, Record)> {
        let policy = self.config.policy();
        let body = case.body.as_deref().unwrap_or_default();
        let text = forge::IssueText {
            number: issue.number,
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
            investigator.sees_images(&policy),
        )
        .await?;
        let code = Code::remote(
            self.repository.remote().await?,
            Revision::Past(case.base_commit.clone()),
            &self.data,
        );
        let request = Request {
            web: Some(self.repository.info().web.clone()),
            test: self.config.test(),
            issues: Some(Box::new(IssuesBefore {
                repository: &*self.repository,
                number: issue.number,
                until: Some(issue.created_at.unwrap_or_default()),
                data: self.data.clone(),
            })),
            ..Request::new(report, &code, policy)
        };
        run_case(case, investigator, request, Ranking::in_comment).await
    }
}

/// What the bot would do with this result on this issue, were that open.
fn posting(record: &Record, issue: &Issue, now: &Circumstances) -> Posting {
    let open = IssueNow {
        labels: issue.labels.clone(),
        ..IssueNow::default()
    };
    let fate = |asker| publish::preview(record.clone(), asker, &open, now);
    match (fate(Asker::Stranger), fate(Asker::Maintainer)) {
        (Fate::Posted(_), _) => Posting::Unasked,
        (_, Fate::Posted(_)) => Posting::IfAsked,
        (_, Fate::Held(sign)) => Posting::Held(sign),
        (_, Fate::Draft) => Posting::Draft,
        (_, fate) => Posting::Never(fate.reason()),
    }
}

/// The cost of a run that has left no record of it.
fn metered(spent: Spent, investigator: &Investigator) -> Cost {
    let is_priced = investigator.models.as_ref().is_some_and(Models::are_priced);
    match spent.requests {
        0 => Cost::NOTHING,
        _ => Cost {
            usd: is_priced.then_some(spent.usd),
            is_upper_bound: spent.unsettled > 0,
        },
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
fn to_case(repo: &str, closed: &Issue, closing: Closing, fix: Fix) -> Result<Case, &'static str> {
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
        title: closing.first_title.unwrap_or_else(|| closed.title.clone()),
        body: Some(closed.body.clone()),
        other_files: fix.others,
        gold_files: fix.lines.keys().cloned().collect(),
        gold_lines: fix.lines,
    })
}
