//! Bringing the project's past to a run: its commits, and the tracker's earlier issues. Whatever goes
//! wrong here, the run goes on without.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use indexmap::IndexSet;

use super::code::Checkout;
use super::error::RunError;
use super::request::Request;
use crate::diagnosis::Record;
use crate::history::{self, EarlierIssue, Ending, Past, Words};
use crate::repo::parts::Part;
use crate::repo::releases::Releases;
use crate::report::Report;
use crate::util::blocking;

const NEAR_ISSUES: usize = 3;
/// Some of the nearest may have been deleted since they were listed.
const TRIED_ISSUES: usize = 6;
const REFERRED_ISSUES: usize = 3;
const MIN_LIKENESS: f32 = 0.05;
/// For how many of the suspects our own earlier results are looked up.
const LIKELY_FILES: usize = 3;
const TIME_LIMIT: Duration = Duration::from_secs(90);

/// The earlier issues with their likeness to the report, the nearest first. `None` where they
/// were not searched.
pub(super) struct Ranked(Option<Vec<(u64, f32)>>);

async fn forgiving<T>(work: impl Future<Output = Result<T, RunError>>) -> Option<T> {
    let cause = match tokio::time::timeout(TIME_LIMIT, work).await {
        Ok(Ok(found)) => return Some(found),
        Ok(Err(error)) => error.to_string(),
        Err(elapsed) => elapsed.to_string(),
    };
    tracing::warn!("cannot read the earlier issues: {cause}");
    None
}

impl Ranked {
    /// A diagnosis that we have posted describes its issue in the code's words, and so counts as a second text.
    pub async fn new(request: &Request<'_>, record: &Record) -> Self {
        let listed = async { forgiving(request.issues.as_ref()?.words()).await };
        let Some(mut texts) = listed.await else {
            return Self(None);
        };
        let mut results = Vec::new();
        for suspect in record.suspects.files.iter().take(LIKELY_FILES) {
            results.extend(request.hooks.diagnosed_in(&suspect.path).await);
        }
        let report = record.report.clone();
        let ranked = blocking::run(move || {
            texts.extend(results.into_iter().filter_map(|(number, earlier)| {
                let body = earlier.diagnosis()?.root_cause.clone();
                Some((
                    number,
                    Words::of_report(&Report {
                        title: earlier.report.title,
                        body,
                        ..Report::default()
                    }),
                ))
            }));
            let mut ranked = history::nearest(&Words::of_report(&report), &texts);
            ranked.truncate(TRIED_ISSUES);
            ranked
        });
        Self(Some(ranked.await))
    }

    /// As they are now, since the list may be days old.
    async fn read(&self, request: &Request<'_>, least: f32, count: usize) -> Vec<EarlierIssue> {
        let near = self
            .0
            .iter()
            .flatten()
            .filter(|(_, likeness)| *likeness >= least);
        let numbers: Vec<_> = near.map(|(number, _)| *number).collect();
        let mut issues = Vec::new();
        for numbers in numbers.chunks(count) {
            if issues.len() < count {
                issues.extend(read(request, numbers).await);
            }
        }
        issues.truncate(count);
        issues
    }

    /// One so near that it is worth naming with no model having compared the two.
    pub async fn close_match(&self, request: &Request<'_>) -> Option<u64> {
        Some(self.read(request, history::CLOSE, 1).await.pop()?.number)
    }
}

/// The first earlier issue whose diagnosis still stands and cites the same lines.
pub(super) async fn citing_the_same(request: &Request<'_>, record: &Record) -> Option<u64> {
    let mut citing = request
        .hooks
        .diagnosed_in(&record.main_citation()?.place.path)
        .await;
    citing.retain(|(_, other)| record.cites_the_same_as(other));
    citing.sort_by_key(|(number, _)| *number);
    for (number, _) in citing.into_iter().take(TRIED_ISSUES) {
        // Deleting our comment dismisses it too, and no event tells us of that.
        if read(request, &[number])
            .await
            .pop()
            .is_some_and(|issue| issue.our_result.is_some())
        {
            return Some(number);
        }
    }
    None
}

async fn read(request: &Request<'_>, numbers: &[u64]) -> Vec<EarlierIssue> {
    let Some(issues) = &request.issues else {
        return Vec::new();
    };
    let read = join_all(
        numbers
            .iter()
            .map(|&number| forgiving(issues.read(number, &request.policy))),
    );
    read.await.into_iter().flatten().flatten().collect()
}

pub(super) async fn gather(
    request: &Request<'_>,
    checkout: &Checkout,
    releases: &Arc<Releases>,
    ranked: &Ranked,
    record: &Record,
) -> Arc<Past> {
    let (codebase, releases) = (checkout.codebase.clone(), releases.clone());
    let (report, suspects) = (record.report.clone(), record.suspects.clone());
    let commits = blocking::run(move || Past::gather(&codebase, &report, &suspects, &releases));
    let (mut past, mut issues) =
        tokio::join!(commits, ranked.read(request, MIN_LIKENESS, NEAR_ISSUES));
    past.near_issues = ranked.0.as_ref().map(|_| issues.len());

    // The numbers in another repository's commits are those of its own tracker.
    let is_own_code = Part::holding(&record.parts, "").is_none();
    let blamed = past
        .last_changes
        .iter()
        .filter_map(|(.., commits)| commits.first());
    let subjects = blamed.map(|commit| &commit.subject).filter(|_| is_own_code);
    let texts = [&record.report.body, &record.report.discussion]
        .into_iter()
        .chain(subjects);
    let mut referred: IndexSet<_> = texts.flat_map(|text| history::numbers_in(text)).collect();
    referred.retain(|&number| issues.iter().all(|issue| issue.number != number));
    referred.truncate(REFERRED_ISSUES);
    let referred = read(request, &Vec::from_iter(referred)).await;
    // A pull request is for those who may read its repository's code, which this run may not rest on.
    issues.extend(
        referred
            .into_iter()
            .filter(|it| is_own_code || it.ending != Ending::PullRequest),
    );

    let own = request
        .issues
        .as_ref()
        .map(|issues| issues.own_number())
        .filter(|_| is_own_code);
    let codebase = checkout.codebase.clone();
    blocking::run(move || {
        past.add_issues(&codebase, issues, own);
        past.into()
    })
    .await
}
