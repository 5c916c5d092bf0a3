//! What stands on the issues before one, for its run to read. All of it is from the tracker itself,
//! and so is before the same audience already: a held, rejected or unposted result is not there.

use std::collections::BTreeMap;

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::comment::{Slot, without_diffs};
use super::tracker::our_comments;
use crate::diagnosis::Policy;
use crate::forge::{Comment, Issue, IssueFilter, IssueState, Repository};
use crate::history::{EarlierIssue, Ending, Words};
use crate::index::CacheFolder;
use crate::investigate::{EarlierIssues, RunError};
use crate::render;
use crate::report::{self, Report};
use crate::util::data_dir::DataDir;
use crate::util::{blocking, secrets, text};

/// Raise it when the stored words would differ.
const CACHE_VERSION: u32 = 1;
const CACHE_FILE: &str = "words";
/// In one look. GitHub counts pull requests among them.
const MAX_LISTED: u32 = 2_000;
/// With no token, GitHub allows 60 requests an hour.
const MAX_LISTED_ANONYMOUSLY: u32 = 200;
const MAX_BODY_CHARS: usize = 6_000;
/// An issue may change while the list is being read.
const OVERLAP: SignedDuration = SignedDuration::from_mins(5);
/// Before any forge. GitHub lists nothing since the start of 1970.
const LONG_AGO: Timestamp = Timestamp::constant(946_684_800, 0);

pub struct IssuesBefore<'a> {
    pub repository: &'a dyn Repository,
    pub number: u64,
    /// For a backtest: nothing that was written or closed from then on is seen.
    pub until: Option<Timestamp>,
    pub data: DataDir,
}

#[derive(Default, Serialize, Deserialize)]
struct Cached {
    /// How many a look could bring. One that can bring more starts afresh.
    limit: u32,
    /// By the forge's own clock, in seconds.
    last_change: Option<i64>,
    words: BTreeMap<u64, Words>,
}

#[async_trait]
impl EarlierIssues for IssuesBefore<'_> {
    fn own_number(&self) -> u64 {
        self.number
    }

    async fn words(&self) -> Result<Vec<(u64, Words)>, RunError> {
        let (remote, data) = (self.repository.remote().await?, self.data.clone());
        let limit = remote
            .origin
            .token
            .as_ref()
            .map_or(MAX_LISTED_ANONYMOUSLY, |_| MAX_LISTED);
        let (dirs, folder, mut cached) = blocking::run(move || {
            let dirs = remote.dirs(&data)?;
            let folder = CacheFolder::open(&dirs.cache, "issues", CACHE_VERSION);
            let cached = folder
                .get(CACHE_FILE)
                .and_then(|bytes| postcard::from_bytes::<Cached>(&bytes).ok());
            let cached = cached.filter(|cached| cached.limit >= limit);
            Ok::<_, RunError>((
                dirs,
                folder,
                cached.unwrap_or(Cached {
                    limit,
                    ..Cached::default()
                }),
            ))
        })
        .await?;
        let since = cached
            .last_change
            .and_then(|time| Timestamp::from_second(time).ok()?.checked_sub(OVERLAP).ok());
        let changed = (self
            .repository
            .issues(IssueFilter::ChangedSince(since.unwrap_or(LONG_AGO)), limit))
        .await?;
        let number = self.number;
        Ok(blocking::run(move || {
            for issue in &changed {
                let words = report_of(issue, &[]).map(|report| Words::of_report(&report));
                cached.words.insert(issue.number, words.unwrap_or_default());
                cached.last_change = cached
                    .last_change
                    .max(issue.changed_at.map(Timestamp::as_second));
            }
            if let Ok(bytes) = postcard::to_stdvec(&cached) {
                folder.put(CACHE_FILE, &bytes);
            }
            drop(dirs);
            cached
                .words
                .into_iter()
                .filter(|(earlier, _)| *earlier < number)
                .collect()
        })
        .await)
    }

    async fn read(&self, number: u64, policy: &Policy) -> Result<Option<EarlierIssue>, RunError> {
        let repository = self.repository;
        if number >= self.number {
            return Ok(None);
        }
        let issue = match repository.issue(number).await {
            Err(error) if error.is_gone() => return Ok(None),
            issue => issue?,
        };
        let is_in_time = |time: Option<Timestamp>| {
            self.until
                .is_none_or(|until| time.is_some_and(|time| time < until))
        };
        let is_rewritten = match self.until {
            Some(until) => repository.was_edited_after(number, until).await == Some(true),
            None => false,
        };
        // One that has moved is another repository's now, with readers of its own.
        if issue.has_moved || is_rewritten || !is_in_time(issue.created_at) {
            return Ok(None);
        }
        let mut comments = repository.comments(number).await?;
        comments.retain(|comment| is_in_time(comment.changed_at));
        let ours = our_comments(repository, &issue, &comments).await?;
        comments
            .retain(|comment| !comment.author.is_bot && ours.iter().all(|it| it.id != comment.id));
        let is_hidden = policy.hidden();
        let posted = (ours.iter().find(|ours| ours.slot == Slot::First))
            .and_then(|first| first.result())
            .filter(|it| it.is_diagnosis && !it.basis.is_sensitive)
            .filter(|it| !it.basis.files.iter().any(|(_, path)| is_hidden(path)));
        let ending = match issue.state {
            _ if issue.is_pull_request => Ending::PullRequest,
            IssueState::Open => Ending::Open,
            _ if !is_in_time(issue.closed_at) => Ending::Open,
            IssueState::Closed => Ending::Closed,
            IssueState::ClosedAsDuplicate => Ending::Duplicate,
            IssueState::ClosedAsNotPlanned => Ending::NotPlanned,
        };
        let closed_by = match ending {
            Ending::Closed => repository.closing(number).await.unwrap_or_default().commit,
            _ => None,
        };
        let our_result = posted
            .map(|it| secrets::withhold(render::earlier_result_in(&without_diffs(&it.text)).text));
        Ok(report_of(&issue, &comments).map(|report| EarlierIssue {
            number,
            report,
            ending,
            closed_by,
            fix: None,
            our_result,
        }))
    }
}

fn report_of(issue: &Issue, comments: &[Comment]) -> Option<Report> {
    let comments = comments.iter().map(|comment| report::Comment {
        author: comment.author.login.clone(),
        text: comment.text.clone(),
    });
    let report = Report::new(&issue.title, &issue.body, comments.collect(), None).ok()?;
    let body = text::clip(&report.body, MAX_BODY_CHARS).into();
    Some(Report { body, ..report })
}
