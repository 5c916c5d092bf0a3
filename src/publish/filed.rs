//! The issues that triage files. As with a comment, we read before we write and again afterwards,
//! and of two that stand for the same thing the oldest is kept.

use std::sync::Arc;

use anyhow::ensure;

use super::journal::Pace;
use crate::forge::{ForgeError, Issue, IssueFilter, IssueState, Repository};

/// Only people with the triage role can apply it, so a record under it is no stranger's forgery.
const LABEL: &str = "bugsleuth";
const START: &str = "<!-- bugsleuth:group ";
const END: &str = "<!-- bugsleuth:end -->";
/// The bot gets the issue's event before the filer's comment is there. In an earlier release's issue, the
/// diagnosis itself follows.
const DIAGNOSED: &str = "<!-- bugsleuth:diagnosed -->";
const DOUBLE: &str = "Duplicate of #";
const MAX_ISSUES: u32 = 10_000;

pub fn is_filed(issue: &Issue) -> bool {
    issue.has_label(LABEL) && issue.body.contains(START)
}

/// Whether whoever has filed the issue had its diagnosis, so that the bot need not pay for another.
pub fn has_diagnosis(issue: &Issue) -> bool {
    issue.has_label(LABEL) && issue.body.contains(DIAGNOSED)
}

/// The issue that we have closed this one as a double of.
pub fn original_of(issue: &Issue) -> Option<u64> {
    let rest = issue
        .body
        .strip_prefix(DOUBLE)
        .filter(|_| issue.has_label(LABEL))?;
    rest.split_once('.')?.0.parse().ok()
}

/// What the issue stands for, as triage has encoded it.
pub fn record_in(body: &str) -> Option<&str> {
    Some(body.split_once(START)?.1.split_once(' ')?.0)
}

/// The part of an issue's body that triage keeps up.
pub struct Facts {
    /// Hidden, and without a space.
    pub record: String,
    pub markdown: String,
}

pub struct NewIssue<'a> {
    pub title: &'a str,
    pub facts: Facts,
    pub report: String,
    pub bug_label: &'a str,
    pub has_diagnosis: bool,
}

impl Facts {
    fn to_markdown(&self) -> String {
        format!("{START}{} -->\n\n{}\n\n{END}", self.record, self.markdown)
    }
}

/// What people have written before and after the facts.
fn around_facts(body: &str) -> (&str, &str) {
    let (before, rest) = body.split_once(START).unwrap_or((body, ""));
    let after = rest.split_once(END).or(rest.split_once("-->"));
    (before, after.map_or("", |(_, after)| after))
}

pub struct FiledIssues {
    pub repository: Arc<dyn Repository>,
    pub pace: Pace,
    /// Whether two issues stand for the same group.
    pub are_the_same: fn(&Issue, &Issue) -> bool,
}

impl FiledIssues {
    async fn wait_for_turn(&self) {
        tokio::time::sleep(self.pace.write_interval).await;
    }

    /// Oldest first.
    pub async fn list(&self) -> Result<Vec<Issue>, ForgeError> {
        let listed = self
            .repository
            .issues(IssueFilter::Labelled(LABEL), MAX_ISSUES);
        let mut issues = listed.await?;
        issues.retain(is_filed);
        issues.sort_by_key(|issue| issue.number);
        // A page repeats an issue if another is opened meanwhile.
        issues.dedup_by_key(|issue| issue.number);
        Ok(issues)
    }

    /// The same, once each open double is closed. No forge lets us delete one.
    pub async fn list_without_doubles(&self) -> Result<Vec<Issue>, ForgeError> {
        let mut kept: Vec<Issue> = Vec::new();
        for issue in self.list().await? {
            let is_open = |issue: &Issue| issue.state == IssueState::Open;
            let mut earlier = kept.iter().filter(|earlier| is_open(earlier));
            // One that somebody works on is theirs to close.
            let original = (is_open(&issue) && !issue.is_assigned)
                .then(|| earlier.find(|earlier| (self.are_the_same)(earlier, &issue)));
            let Some(original) = original.flatten() else {
                kept.push(issue);
                continue;
            };
            let (before, after) = around_facts(&issue.body);
            let body = format!("{DOUBLE}{}.\n\n{before}{after}", original.number);
            self.wait_for_turn().await;
            self.repository.close_issue(issue.number, &body).await?;
            tracing::warn!(
                "closed issue {}, which doubled {}",
                issue.number,
                original.number
            );
        }
        Ok(kept)
    }

    /// A request that timed out may still land. So it is never repeated: we wait, and look for its issue.
    pub async fn create(&self, new: NewIssue<'_>) -> anyhow::Result<Issue> {
        let mut body = new.facts.to_markdown() + &new.report;
        if new.has_diagnosis {
            body += &format!("\n\n{DIAGNOSED}");
        }
        // A title has no code spans, and GitHub acts on mentions and references in it.
        let title = (new.title.replace('@', "＠").replace('#', "＃")).replace('`', "'");
        self.wait_for_turn().await;
        let labels = [new.bug_label, LABEL];
        let created = match self.repository.create_issue(&title, &body, &labels).await {
            Err(error) if error.may_have_landed() => {
                tokio::time::sleep(self.pace.recheck_after).await;
                let mut issues = self.list().await?.into_iter();
                let landed = issues.find(|issue| record_in(&issue.body) == Some(&new.facts.record));
                landed.ok_or(error)?
            }
            created => created?,
        };
        ensure!(
            created.has_label(LABEL),
            "the forge left issue {} without its labels, so it would be filed again: add `{LABEL}` to it, and use a token with write access",
            created.number
        );
        Ok(created)
    }

    pub async fn set_facts(&self, issue: u64, facts: &Facts) -> Result<(), ForgeError> {
        self.wait_for_turn().await;
        // Read anew, since people may have edited the rest while a model was at work.
        let body = self.repository.issue(issue).await?.body;
        let (before, after) = around_facts(&body);
        let body = format!("{before}{}{after}", facts.to_markdown());
        self.repository.edit_issue(issue, &body).await
    }

    /// Leaves the issue with one comment that has this text.
    pub async fn say_once(&self, issue: u64, text: &str) -> Result<(), ForgeError> {
        let repository = &self.repository;
        let said = async || {
            let mut comments = repository.comments(issue).await?;
            comments.retain(|comment| comment.text.trim() == text);
            Ok::<_, ForgeError>(comments)
        };
        if said().await?.is_empty() {
            self.wait_for_turn().await;
            repository.create_comment(issue, text).await?;
        }
        for double in said().await?.iter().skip(1) {
            if repository.is_own(&double.author).await? {
                self.wait_for_turn().await;
                repository.delete_comment(double.id).await?;
            }
        }
        Ok(())
    }
}
