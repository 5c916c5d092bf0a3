//! Gitea's JSON, as the API and the webhooks both write it, and our own types made of it.

use jiff::Timestamp;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer};

use crate::forge::site::{RepositoryName, Site};
use crate::forge::{Attachment, Circle, Comment, Grant, Issue, IssueState, RepositoryRef, User};

/// The account in whose name Gitea Actions write.
const ACTIONS_USER_ID: i64 = -2;
/// The name that stands for any deleted account.
pub const GHOST: &str = "Ghost";

#[derive(Clone, Deserialize)]
pub struct UserJson {
    #[serde(default)]
    id: i64,
    pub login: String,
}

/// What the conversions need to know of the server.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub site: &'a Site,
    pub own_login: &'a str,
}

impl Reader<'_> {
    /// A deleted account is null or `Ghost`.
    pub fn user(self, user: Option<&UserJson>) -> User {
        User {
            login: user.map_or(GHOST, |user| &user.login).into(),
            is_bot: user.is_some_and(|user| {
                user.id == ACTIONS_USER_ID || user.login.eq_ignore_ascii_case(self.own_login)
            }),
        }
    }

    pub fn issue(self, issue: IssueJson) -> Issue {
        Issue {
            number: issue.number,
            labels: issue.labels(),
            author: self.user(issue.user.as_ref()),
            title: issue.title,
            body: issue.body,
            files: self.files(issue.assets),
            created_at: issue.created_at,
            changed_at: issue.updated_at,
            closed_at: issue.closed_at,
            type_name: None,
            state: match &*issue.state {
                "closed" => IssueState::Closed,
                _ => IssueState::Open,
            },
            is_locked: issue.is_locked,
            is_assigned: issue.assignees.is_some_and(|all| !all.is_empty()),
            is_pull_request: issue.pull_request.is_some(),
            has_moved: false,
        }
    }

    pub fn comment(self, comment: CommentJson) -> Comment {
        Comment {
            created_at: comment.created_at,
            changed_at: comment.updated_at,
            id: comment.id,
            author: self.user(comment.user.as_ref()),
            text: comment.body,
            files: self.files(comment.assets),
        }
    }

    /// The address is built here, since the token goes with the download.
    fn files(self, assets: Vec<AssetJson>) -> Vec<Attachment> {
        let file = |asset: AssetJson| {
            Attachment::named(&asset.name, self.site.join(&["attachments", &asset.uuid]))
        };
        assets.into_iter().map(file).collect()
    }
}

#[derive(Deserialize)]
pub struct RepositoryJson {
    pub id: u64,
    pub full_name: RepositoryName,
    #[serde(default)]
    pub private: bool,
    #[serde(default)]
    pub archived: bool,
    /// In KiB.
    #[serde(default)]
    pub size: u64,
    has_issues: Option<bool>,
    external_tracker: Option<IgnoredAny>,
    #[serde(default)]
    owner: serde_json::Value,
}

impl RepositoryJson {
    pub fn to_ref(&self) -> RepositoryRef {
        RepositoryRef {
            id: self.id,
            name: self.full_name.to_string(),
            grant: Grant::OWN,
        }
    }

    pub fn circle_by_visibility(&self) -> Circle {
        match self.owner["visibility"].as_str() {
            _ if self.private => Circle::Developers,
            Some("private") => Circle::Developers,
            Some("limited") => Circle::SignedIn,
            _ => Circle::Everyone,
        }
    }

    pub fn owner_id(&self) -> u64 {
        self.owner["id"].as_u64().unwrap_or_default()
    }

    pub fn takes_comments(&self) -> bool {
        self.has_issues != Some(false) && self.external_tracker.is_none() && !self.archived
    }
}

#[derive(Deserialize)]
pub struct TeamJson {
    #[serde(default)]
    permission: String,
    #[serde(default)]
    units_map: serde_json::Value,
}

impl TeamJson {
    pub fn has_issues_without_code(&self) -> bool {
        let has = |unit: &str| {
            self.units_map[unit]
                .as_str()
                .is_some_and(|access| access != "none")
        };
        !matches!(&*self.permission, "owner" | "admin") && has("repo.issues") && !has("repo.code")
    }
}

#[derive(Deserialize)]
pub struct IssueJson {
    /// Unlike the number, it is unique on the server.
    pub id: u64,
    pub number: u64,
    #[serde(default)]
    title: String,
    #[serde(default)]
    body: String,
    pub user: Option<UserJson>,
    #[serde(default, deserialize_with = "those_readable")]
    assets: Vec<AssetJson>,
    #[serde(default, deserialize_with = "those_readable")]
    labels: Vec<LabelJson>,
    #[serde(default)]
    state: String,
    #[serde(default)]
    is_locked: bool,
    assignees: Option<Vec<IgnoredAny>>,
    pub pull_request: Option<IgnoredAny>,
    pub created_at: Option<Timestamp>,
    pub updated_at: Option<Timestamp>,
    pub closed_at: Option<Timestamp>,
}

impl IssueJson {
    pub fn labels(&self) -> Vec<String> {
        self.labels.iter().map(|label| label.name.clone()).collect()
    }
}

#[derive(Deserialize)]
pub struct LabelJson {
    pub id: u64,
    pub name: String,
}

#[derive(Deserialize)]
pub struct CommentJson {
    pub id: u64,
    pub user: Option<UserJson>,
    pub body: String,
    pub created_at: Option<jiff::Timestamp>,
    updated_at: Option<Timestamp>,
    #[serde(default, deserialize_with = "those_readable")]
    assets: Vec<AssetJson>,
}

#[derive(Deserialize)]
struct AssetJson {
    name: String,
    uuid: String,
}

/// One bad entry of a list must not cost us the issue or the comment that has the list.
fn those_readable<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    list: D,
) -> Result<Vec<T>, D::Error> {
    let entries = Option::<Vec<serde_json::Value>>::deserialize(list)?;
    let read = |entry| serde_json::from_value(entry).ok();
    Ok(entries.into_iter().flatten().filter_map(read).collect())
}
