//! Issues and comments, as the API and the webhooks both describe them.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{RepositoryName, User};

#[derive(Deserialize)]
pub struct Issue {
    pub title: String,
    pub body: Option<String>,
    pub pull_request: Option<IgnoredAny>,
    /// `None` for a deleted account.
    pub user: Option<User>,
    #[serde(default)]
    pub locked: bool,
    /// Each an object with a name, or only the name.
    #[serde(default)]
    labels: Vec<serde_json::Value>,
    assignee: Option<IgnoredAny>,
    assignees: Option<Vec<IgnoredAny>>,
    #[serde(default, rename = "type")]
    kind: serde_json::Value,
    state: Option<String>,
    repository_url: Option<String>,
}

#[derive(Deserialize)]
pub struct ListedIssue {
    pub number: u64,
    pub created_at: Option<jiff::Timestamp>,
    pub state_reason: Option<String>,
    #[serde(flatten)]
    pub issue: Issue,
}

impl Issue {
    pub fn author(&self) -> &str {
        self.user.as_ref().map_or("ghost", |user| &user.login)
    }

    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.labels
            .iter()
            .filter_map(|label| label.as_str().or(label["name"].as_str()))
    }

    /// Whether it has any label or a type.
    pub fn is_classified(&self) -> bool {
        !self.labels.is_empty() || self.kind.is_object()
    }

    pub fn has_type(&self, name: &str) -> bool {
        self.kind["name"]
            .as_str()
            .is_some_and(|own| own.eq_ignore_ascii_case(name))
    }

    pub fn is_assigned(&self) -> bool {
        self.assignee.is_some() || self.assignees.as_ref().is_some_and(|all| !all.is_empty())
    }

    pub fn is_closed(&self) -> bool {
        self.state.as_deref() == Some("closed")
    }

    /// Asking for a transferred issue leads to it in its new repository.
    pub fn has_left(&self, repository: &RepositoryName) -> bool {
        let end = format!("/{repository}").to_lowercase();
        self.repository_url
            .as_ref()
            .is_some_and(|url| !url.to_lowercase().ends_with(&end))
    }
}

#[derive(Debug, Deserialize)]
pub struct IssueComment {
    pub id: u64,
    /// `None` for a deleted account.
    pub user: Option<User>,
    body: Option<String>,
    #[serde(default)]
    pub reactions: Thumbs,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Thumbs {
    #[serde(rename = "+1")]
    pub up: u32,
    #[serde(rename = "-1")]
    pub down: u32,
}

impl IssueComment {
    pub fn text(&self) -> &str {
        self.body.as_deref().unwrap_or_default()
    }

    pub fn author(&self) -> &str {
        self.user.as_ref().map_or("ghost", |user| &user.login)
    }

    pub fn is_by_bot(&self) -> bool {
        self.user.as_ref().is_some_and(User::is_bot)
    }
}
