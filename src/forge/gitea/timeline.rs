//! What has happened on an issue, and what closed it.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::client::Gitea;
use super::json::{CommentJson, LabelJson};
use super::lists::{Hiding, readable};
use crate::forge::site::RepositoryName;
use crate::forge::{Closing, ForgeError, PullRequest, rest};

/// A merge or a push closes an issue within moments.
const FIX_TO_CLOSE_SECONDS: i64 = 120;

/// Gitea keeps every entry as a comment of some type.
#[derive(Deserialize)]
pub struct Entry {
    #[serde(rename = "type")]
    pub kind: String,
    pub created_at: Timestamp,
    #[serde(flatten)]
    pub comment: CommentJson,
    pub label: Option<LabelJson>,
    old_title: Option<String>,
    ref_action: Option<String>,
    ref_commit_sha: Option<String>,
    #[serde(default)]
    ref_issue: Value,
}

impl Entry {
    /// Of a label's entry: whether it was put on, and not taken off.
    pub fn is_addition(&self) -> bool {
        self.comment.body == "1"
    }
}

/// Oldest first. With `since`, those that were made or changed from then on.
pub async fn read(
    gitea: &Gitea,
    name: &RepositoryName,
    issue: u64,
    since: Option<Timestamp>,
) -> Result<Vec<Entry>, ForgeError> {
    let number = issue.to_string();
    let path = [&name.api_path()[..], &["issues", &number, "timeline"]].concat();
    let since = since.map(rest::whole_seconds);
    let query = Vec::from_iter(since.as_deref().map(|since| ("since", since)));
    let keep = |entry: Value| readable(&entry);
    gitea
        .list_with(&path, &query, Hiding::AfterPaging, usize::MAX, keep)
        .await
}

pub async fn closing(
    gitea: &Gitea,
    name: &RepositoryName,
    issue: u64,
) -> Result<Closing, ForgeError> {
    let entries = read(gitea, name, issue, None).await?;
    let renamed = entries.iter().find(|entry| entry.kind == "change_title");
    let mut closing = Closing {
        first_title: renamed.and_then(|entry| entry.old_title.clone()),
        ..Closing::default()
    };
    let Some(closed) = entries.iter().rposition(|entry| entry.kind == "close") else {
        return Ok(closing);
    };
    let is_just_before = |time: Timestamp| {
        (-5..=FIX_TO_CLOSE_SECONDS)
            .contains(&time.duration_until(entries[closed].created_at).as_secs())
    };
    let pull_request = entries.iter().rev().find_map(|entry| {
        let source = &entry.ref_issue;
        let merged_at = source["pull_request"]["merged_at"].as_str()?.parse().ok()?;
        let is_closer = entry.ref_action.as_deref() == Some("closes")
            && source["repository"]["full_name"] == name.to_string()
            && is_just_before(merged_at);
        source["number"].as_u64().filter(|_| is_closer)
    });
    if let Some(number) = pull_request {
        let get =
            async |path: &[&str]| gitea.get::<Value>(&[&name.api_path(), path].concat()).await;
        let pull_number = number.to_string();
        let pull = get(&["pulls", &pull_number]).await?;
        if let Some(merge) = pull["merge_commit_sha"].as_str() {
            let path = [&name.api_path()[..], &["pulls", &pull_number, "commits"]].concat();
            let query = [("files", "false"), ("verification", "false")];
            let proposed: Vec<Value> = gitea.list(&path, &query).await?;
            let landed = get(&["git", "commits", merge]).await?;
            // A merge or a squash lands one commit. A rebase lands them all, each with its own message.
            let is_rebased = proposed
                .iter()
                .any(|commit| commit["commit"]["message"] == landed["commit"]["message"]);
            closing.commit = Some(merge.into());
            closing.pull_request = Some(PullRequest {
                number,
                landed_commits: if is_rebased { proposed.len() } else { 1 },
            });
        }
    } else if let Some(before) = entries[..closed]
        .last()
        .filter(|entry| is_just_before(entry.created_at))
    {
        closing.commit = before
            .ref_commit_sha
            .clone()
            .filter(|commit| !commit.is_empty());
    }
    Ok(closing)
}
