//! GitHub's events, and the few facts that we take from them.

use anyhow::Context;
use serde::Deserialize;

use super::json::{CommentJson, IssueJson, Numbered, RepositoryJson, UserJson};
use crate::forge::{Delivery, Event, EventKind, Grant};

const UNUSED: &str = "bugsleuth does not use this event";

/// The event that started a workflow in GitHub Actions.
pub fn read_workflow_event(name: &str, json: &[u8]) -> anyhow::Result<Delivery> {
    parse(name, json, Some(Grant::OWN))
}

/// `grant` stands in for the installation, which only an App's deliveries name.
pub(super) fn parse(name: &str, json: &[u8], grant: Option<Grant>) -> anyhow::Result<Delivery> {
    // The action is read alone first, so that payloads we do not use may take any shape.
    let envelope: Envelope = serde_json::from_slice(json)?;
    let action = envelope.action.as_str().unwrap_or_default();
    match Topic::from_event(name, action) {
        Some(Topic::Issue) => on_issue(action, serde_json::from_slice(json)?, grant),
        Some(Topic::Changed) => Ok(Delivery::RepositoryChanged {
            repository_id: serde_json::from_slice::<ChangePayload>(json)?.repository.id,
        }),
        Some(topic) => Ok(on_access(topic, serde_json::from_slice(json)?)),
        None => Ok(Delivery::Ignored(UNUSED)),
    }
}

/// Whether such a delivery can matter to us.
pub(super) fn is_used(name: &str, action: &str) -> bool {
    Topic::from_event(name, action).is_some()
}

enum Topic {
    Issue,
    Changed,
    Added,
    Removed,
    Uninstalled,
}

impl Topic {
    fn from_event(name: &str, action: &str) -> Option<Self> {
        Some(match (name, action) {
            (
                "issues",
                "opened" | "labeled" | "typed" | "edited" | "closed" | "reopened" | "deleted",
            )
            | ("issue_comment", "created" | "edited") => Self::Issue,
            ("public", _)
            | ("repository", "publicized" | "privatized" | "transferred" | "unarchived") => {
                Self::Changed
            }
            ("installation", "created") | ("installation_repositories", "added") => Self::Added,
            ("installation", "deleted") => Self::Uninstalled,
            ("installation_repositories", "removed") | ("repository", "deleted") => Self::Removed,
            _ => return None,
        })
    }
}

fn on_issue(action: &str, payload: IssuePayload, grant: Option<Grant>) -> anyhow::Result<Delivery> {
    let issue = payload.issue;
    if issue.pull_request.is_some() {
        return Ok(Delivery::Ignored(UNUSED));
    }
    let name = |named: Option<Named>| named.map(|named| named.name);
    let marks = || {
        issue
            .labels()
            .into_iter()
            .chain(issue.type_name())
            .collect()
    };
    let kind = match action {
        "opened" => EventKind::Opened(marks()),
        "reopened" => EventKind::Reopened(marks()),
        "labeled" => EventKind::Labeled(name(payload.label).into_iter().collect()),
        "typed" => EventKind::Typed(
            name(payload.kind)
                .or(issue.type_name())
                .into_iter()
                .collect(),
        ),
        "edited" => EventKind::Edited,
        "closed" => EventKind::Closed,
        "deleted" => {
            return Ok(Delivery::IssueDeleted {
                repository_id: payload.repository.id,
                issue: issue.number,
            });
        }
        _ => EventKind::Commented(payload.comment.context("missing field `comment`")?.into()),
    };
    let Some(grant) = grant.or(payload
        .installation
        .map(|installation| Grant(installation.id)))
    else {
        return Ok(Delivery::Ignored(
            "no installation: set the webhook on the GitHub App, not on the repository",
        ));
    };
    Ok(Delivery::OnIssue(vec![Event {
        id: None,
        repository: payload.repository.to_ref(grant),
        issue: issue.number,
        author: issue.user.map(Into::into),
        sender: payload.sender.map(Into::into),
        kind,
        at: issue.updated_at,
    }]))
}

fn on_access(topic: Topic, payload: AccessPayload) -> Delivery {
    let Some(installation) = payload.installation else {
        return Delivery::Ignored(UNUSED);
    };
    let grant = Grant(installation.id);
    let removed = payload
        .repositories_removed
        .into_iter()
        .chain(payload.repository);
    match topic {
        Topic::Added => Delivery::Added(
            payload
                .repositories
                .iter()
                .flatten()
                .map(|added| added.to_ref(grant))
                .collect(),
        ),
        Topic::Uninstalled => Delivery::Removed {
            grant,
            repositories: None,
        },
        _ => Delivery::Removed {
            grant,
            repositories: Some(removed.map(|repository| repository.id).collect()),
        },
    }
}

#[derive(Deserialize)]
struct Envelope {
    #[serde(default)]
    action: serde_json::Value,
}

#[derive(Deserialize)]
struct IssuePayload {
    installation: Option<Numbered>,
    repository: RepositoryJson,
    issue: IssueJson,
    label: Option<Named>,
    #[serde(rename = "type")]
    kind: Option<Named>,
    comment: Option<CommentJson>,
    sender: Option<UserJson>,
}

#[derive(Deserialize)]
struct AccessPayload {
    installation: Option<Numbered>,
    repository: Option<Numbered>,
    #[serde(alias = "repositories_added")]
    repositories: Option<Vec<RepositoryJson>>,
    #[serde(default)]
    repositories_removed: Vec<Numbered>,
}

#[derive(Deserialize)]
struct ChangePayload {
    repository: Numbered,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_of_readers_is_told_and_a_new_description_is_not() {
        let changed = |name, action: Option<&str>| {
            let payload = serde_json::json!({"action": action, "repository": {"id": 7}});
            let delivery = parse(name, payload.to_string().as_bytes(), None).unwrap();
            matches!(delivery, Delivery::RepositoryChanged { repository_id: 7 })
        };
        assert!(changed("public", None) && !changed("repository", Some("edited")));
        for action in ["publicized", "privatized", "transferred", "unarchived"] {
            assert!(changed("repository", Some(action)), "{action}");
        }
    }

    #[test]
    fn a_mangled_payload_never_yields_a_name_that_leaves_its_place_in_an_address() {
        let user = serde_json::json!({"login": "a", "type": "User"});
        let sample = serde_json::json!({
            "action": "created", "installation": {"id": 1}, "repository": {"id": 2, "full_name": "a/b"},
            "issue": {"number": 3, "user": user, "labels": [{"name": "bug"}]},
            "comment": {"id": 4, "body": "/diagnose", "user": user}, "sender": user,
        });
        let check = |body: &str| {
            for name in ["issue_comment", "installation", "issues"] {
                if let Ok(Delivery::OnIssue(events)) = parse(name, body.as_bytes(), None) {
                    let name = &events[0].repository.name;
                    assert!(name.matches('/').count() == 1 && name.is_ascii(), "{name}");
                }
            }
        };
        crate::util::testing::for_mangled(500, &sample.to_string(), check);
        crate::util::testing::for_mangled_json(500, &sample, |value| check(&value.to_string()));
    }
}
