//! GitHub's JSON, as the API and the webhooks both write it, and our own types made of it. Only
//! what we need is read, and nearly all of that may be absent or null.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::forge::audience::Circle;
use crate::forge::issue::{Comment, Issue, IssueState, User};
use crate::forge::repository::{Grant, Permission, RepositoryRef};
use crate::forge::site::RepositoryName;

#[derive(Deserialize)]
pub struct Numbered {
    pub id: u64,
}

#[derive(Deserialize)]
pub struct UserJson {
    pub login: String,
    #[serde(rename = "type")]
    kind: Option<String>,
}

impl From<UserJson> for User {
    fn from(user: UserJson) -> Self {
        Self {
            is_bot: user.kind.as_deref() == Some("Bot"),
            login: user.login,
        }
    }
}

/// A deleted account is null, and GitHub shows it as `ghost`.
fn author(user: Option<UserJson>) -> User {
    user.map_or_else(
        || User {
            login: "ghost".into(),
            is_bot: false,
        },
        User::from,
    )
}

#[derive(Deserialize)]
pub struct RepositoryJson {
    pub id: u64,
    pub full_name: RepositoryName,
    #[serde(default)]
    pub private: bool,
    visibility: Option<String>,
    #[serde(default)]
    pub archived: bool,
    /// In KiB.
    #[serde(default)]
    pub size: u64,
}

impl RepositoryJson {
    /// An internal repository is also `private`.
    pub fn readers(&self) -> Circle {
        match self.visibility.as_deref() {
            Some("internal") => Circle::SignedIn,
            _ if self.private => Circle::Developers,
            _ => Circle::Everyone,
        }
    }

    pub fn to_ref(&self, grant: Grant) -> RepositoryRef {
        RepositoryRef {
            id: self.id,
            name: self.full_name.to_string(),
            grant,
        }
    }
}

#[derive(Deserialize)]
pub struct IssueJson {
    pub number: u64,
    title: Option<String>,
    body: Option<String>,
    pub user: Option<UserJson>,
    created_at: Option<jiff::Timestamp>,
    pub updated_at: Option<jiff::Timestamp>,
    closed_at: Option<jiff::Timestamp>,
    /// Each is an object with a name, or only the name.
    labels: Option<Vec<Value>>,
    #[serde(default, rename = "type")]
    kind: Value,
    state: Option<String>,
    state_reason: Option<String>,
    locked: Option<bool>,
    assignee: Option<IgnoredAny>,
    assignees: Option<Vec<IgnoredAny>>,
    pub pull_request: Option<IgnoredAny>,
    repository_url: Option<String>,
}

impl IssueJson {
    pub fn labels(&self) -> Vec<String> {
        let names = self
            .labels
            .iter()
            .flatten()
            .filter_map(|label| label.as_str().or(label["name"].as_str()));
        names.map(Into::into).collect()
    }

    pub fn type_name(&self) -> Option<String> {
        self.kind["name"].as_str().map(Into::into)
    }

    /// Asking for a transferred issue leads to it in its new repository, which is not `asked`.
    pub fn into_issue(self, asked: &RepositoryName) -> Issue {
        let end = format!("/{asked}").to_lowercase();
        Issue {
            number: self.number,
            labels: self.labels(),
            type_name: self.type_name(),
            state: match (self.state.as_deref(), self.state_reason.as_deref()) {
                (Some("closed"), Some("not_planned")) => IssueState::ClosedAsNotPlanned,
                (Some("closed"), Some("duplicate")) => IssueState::ClosedAsDuplicate,
                (Some("closed"), _) => IssueState::Closed,
                _ => IssueState::Open,
            },
            title: self.title.unwrap_or_default(),
            body: self.body.unwrap_or_default(),
            files: Vec::new(),
            author: author(self.user),
            created_at: self.created_at,
            changed_at: self.updated_at,
            closed_at: self.closed_at,
            is_locked: self.locked == Some(true),
            is_assigned: self.assignee.is_some()
                || self.assignees.is_some_and(|all| !all.is_empty()),
            is_pull_request: self.pull_request.is_some(),
            has_moved: self
                .repository_url
                .is_some_and(|url| !url.to_lowercase().ends_with(&end)),
        }
    }
}

#[derive(Deserialize)]
pub struct CommentJson {
    pub id: u64,
    user: Option<UserJson>,
    body: Option<String>,
    created_at: Option<jiff::Timestamp>,
    updated_at: Option<jiff::Timestamp>,
    #[serde(default)]
    pub reactions: Thumbs,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Thumbs {
    #[serde(rename = "+1")]
    pub up: u32,
    #[serde(rename = "-1")]
    pub down: u32,
}

impl From<CommentJson> for Comment {
    fn from(comment: CommentJson) -> Self {
        Self {
            id: comment.id,
            author: author(comment.user),
            text: comment.body.unwrap_or_default(),
            created_at: comment.created_at,
            changed_at: comment.updated_at,
            files: Vec::new(),
        }
    }
}

#[derive(Deserialize)]
pub struct Access {
    permission: String,
    role_name: Option<String>,
    #[serde(default)]
    user: Value,
}

impl Access {
    /// `permission` reports triage as `read`, and a custom role has a name of its own, so it
    /// takes all three fields to tell.
    pub fn permission(&self) -> Option<Permission> {
        let has = |name: &str| {
            self.role_name.as_deref() == Some(name) || self.user["permissions"][name] == true
        };
        match &*self.permission {
            "admin" => Some(Permission::Admin),
            _ if has("maintain") => Some(Permission::Maintain),
            "write" => Some(Permission::Write),
            _ => has("triage").then_some(Permission::Triage),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_internal_repository_is_read_by_the_whole_enterprise() {
        for (private, visibility, expected) in [
            (false, Some("public"), Circle::Everyone),
            (true, Some("internal"), Circle::SignedIn),
            (true, Some("private"), Circle::Developers),
            (true, None, Circle::Developers),
        ] {
            let found =
                json!({"id": 1, "full_name": "a/b", "private": private, "visibility": visibility});
            let found: RepositoryJson = serde_json::from_value(found).unwrap();
            assert_eq!(found.readers(), expected);
        }
    }

    #[test]
    fn triage_and_higher_roles_are_recognised() {
        for (permission, role_name, triage_flag, expected) in [
            ("admin", "admin", None, Some(Permission::Admin)),
            ("write", "maintain", None, Some(Permission::Maintain)),
            ("read", "triage", None, Some(Permission::Triage)),
            ("read", "support", Some(true), Some(Permission::Triage)),
            ("read", "auditor", Some(false), None),
            ("read", "read", None, None),
            ("none", "", None, None),
        ] {
            let user = json!({"permissions": {"triage": triage_flag}});
            let access = json!({"permission": permission, "role_name": role_name, "user": user});
            let access: Access = serde_json::from_value(access).unwrap();
            assert_eq!(access.permission(), expected, "{role_name}");
        }
    }
}
