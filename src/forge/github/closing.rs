//! Finding what closed an issue.

use jiff::Timestamp;
use serde_json::Value;

use super::client::RepositoryClient;
use crate::forge::{Closing, ForgeError, PullRequest};

/// Merging closes an issue within moments.
const MERGE_TO_CLOSE_SECONDS: i64 = 120;

/// A pull request that was linked by hand leaves no mention in the timeline, and only GraphQL names it.
const CLOSER: &str =
    "timelineItems(itemTypes: [CLOSED_EVENT], last: 1) { nodes { ... on ClosedEvent {
    closer { __typename ... on PullRequest { number repository { nameWithOwner } } } } } }";

pub fn time(value: &Value) -> Option<Timestamp> {
    value.as_str()?.parse().ok()
}

pub async fn timeline(client: &RepositoryClient, issue: u64) -> Result<Vec<Value>, ForgeError> {
    client
        .pages(&["issues", &issue.to_string(), "timeline"], &[], 10)
        .await
}

pub async fn find(client: &RepositoryClient, issue: u64) -> Result<Closing, ForgeError> {
    let events = timeline(client, issue).await?;
    let renamed = events.iter().find(|event| event["event"] == "renamed");
    let mut closing = Closing {
        first_title: renamed
            .and_then(|event| event["rename"]["from"].as_str())
            .map(Into::into),
        ..Closing::default()
    };
    let Some(closed) = events.iter().rfind(|event| event["event"] == "closed") else {
        return Ok(closing);
    };
    closing.commit = closed["commit_id"].as_str().map(Into::into);
    let fields = client
        .issue_fields(issue, CLOSER)
        .await?
        .unwrap_or_default();
    let closer = &fields["timelineItems"]["nodes"][0]["closer"];
    let pull_request = if closer.is_null() {
        merged_just_before(closed, &events, client)
    } else {
        let name = closer["repository"]["nameWithOwner"]
            .as_str()
            .unwrap_or_default();
        closer["number"]
            .as_u64()
            .filter(|_| name.eq_ignore_ascii_case(&client.name.to_string()))
    };
    if let Some(number) = pull_request {
        let pull: Value = client.get(&["pulls", &number.to_string()]).await?;
        if let Some(merge) = pull["merge_commit_sha"].as_str() {
            closing.commit = Some(merge.into());
            closing.pull_request = Some(PullRequest {
                number,
                landed_commits: landed_commits(client, &pull, merge).await?,
            });
        }
    }
    Ok(closing)
}

/// For want of a closer: the pull request of this repository that mentions the issue and was merged
/// as it closed.
fn merged_just_before(closed: &Value, events: &[Value], client: &RepositoryClient) -> Option<u64> {
    let here = format!("/{}", client.name).to_lowercase();
    let closed_at = time(&closed["created_at"])?;
    let mentions = events
        .iter()
        .filter(|event| event["event"] == "cross-referenced");
    let merged = mentions.filter_map(|event| {
        let source = &event["source"]["issue"];
        let is_here = source["repository_url"]
            .as_str()
            .is_none_or(|url| url.to_lowercase().ends_with(&here));
        let delay = time(&source["pull_request"]["merged_at"])?
            .duration_until(closed_at)
            .as_secs();
        (is_here && (-5..=MERGE_TO_CLOSE_SECONDS).contains(&delay))
            .then_some((delay, source["number"].as_u64()?))
    });
    merged.min().map(|(_, number)| number)
}

/// A merge or a squash lands one commit. A rebase lands them all, each with its own message.
async fn landed_commits(
    client: &RepositoryClient,
    pull: &Value,
    merge: &str,
) -> Result<usize, ForgeError> {
    let (Some(count @ 2..), Some(head)) = (pull["commits"].as_u64(), pull["head"]["sha"].as_str())
    else {
        return Ok(1);
    };
    let landed: Value = client.get(&["git", "commits", merge]).await?;
    let proposed: Value = client.get(&["git", "commits", head]).await?;
    Ok(if landed["message"] == proposed["message"] {
        count as usize
    } else {
        1
    })
}
