//! Which of a repository's open issues a backlog takes.

use jiff::Timestamp;

use crate::config::RepoConfig;
use crate::forge::{Issue, IssueFilter, Repository};
use crate::publish::filed;
use crate::store::{BacklogIssue, Store};

/// Older open issues are not looked at.
const MAX_OPEN_ISSUES: u32 = 20_000;

pub struct Selection<'a> {
    /// With none, those that start a run in the repository.
    pub labels: &'a [String],
    pub since: Option<Timestamp>,
    pub limit: usize,
}

pub struct Backlog {
    /// Newest first.
    pub to_queue: Vec<BacklogIssue>,
    pub open_bugs: usize,
    /// Those that have a job or a result, and those that the repository skips or has locked.
    pub dealt_with: usize,
    pub skipped: usize,
}

impl Selection<'_> {
    pub async fn find(
        &self,
        repository: &dyn Repository,
        config: &RepoConfig,
        store: &Store,
    ) -> anyhow::Result<Backlog> {
        let mut bugs = repository
            .issues(IssueFilter::Open, MAX_OPEN_ISSUES)
            .await?;
        bugs.retain(|issue| self.takes(issue, config));
        // A page repeats an issue if another is opened meanwhile.
        bugs.sort_by_key(|issue| std::cmp::Reverse(issue.number));
        bugs.dedup_by_key(|issue| issue.number);
        let open_bugs = bugs.len();

        let with_work = store
            .issues_with_work(repository.info().reference.id)
            .await?;
        bugs.retain(|issue| !with_work.contains(&issue.number) && !filed::has_diagnosis(issue));
        let left = bugs.len();
        bugs.retain(|issue| !issue.is_locked && config.reason_to_skip(issue).is_none());
        Ok(Backlog {
            open_bugs,
            dealt_with: open_bugs - left,
            skipped: left - bugs.len(),
            to_queue: bugs
                .into_iter()
                .take(self.limit)
                .map(|issue| BacklogIssue {
                    number: issue.number,
                    title: issue.title,
                })
                .collect(),
        })
    }

    fn takes(&self, issue: &Issue, config: &RepoConfig) -> bool {
        let is_wanted = |label: &String| match self.labels {
            [] => config.marks_a_bug(label),
            wanted => wanted
                .iter()
                .any(|wanted| wanted.to_lowercase() == label.to_lowercase()),
        };
        issue.labels.iter().chain(&issue.type_name).any(is_wanted)
            && self
                .since
                .zip(issue.created_at)
                .is_none_or(|(since, created)| created >= since)
    }
}
