//! The calls that bugsleuth makes within one repository.

use http::{Method, StatusCode};
use secrecy::SecretString;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::{Api, ApiError, Hosts, Repository, RepositoryName, User};

/// Of 100 comments each. GitHub closes a thread at 2,500.
const MAX_COMMENT_PAGES: u32 = 30;

#[derive(Deserialize)]
pub struct Issue {
    pub title: String,
    pub body: Option<String>,
    pub pull_request: Option<IgnoredAny>,
}

#[derive(Debug, Deserialize)]
pub struct IssueComment {
    pub id: u64,
    /// `None` for a deleted account.
    pub user: Option<User>,
    body: Option<String>,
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

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Reaction {
    Eyes,
    Rocket,
    Confused,
    #[serde(rename = "-1")]
    ThumbsDown,
}

#[derive(Deserialize)]
struct Access {
    permission: String,
    role_name: Option<String>,
    #[serde(default)]
    user: Value,
}

impl Access {
    /// `permission` reports triage as `read`, and a custom role has a name of its own, so it
    /// takes all three fields to tell.
    fn can_triage(&self) -> bool {
        matches!(&*self.permission, "admin" | "write")
            || self.role_name.as_deref() == Some("triage")
            || self.user["permissions"]["triage"] == true
    }
}

#[derive(Clone)]
pub struct RepositoryClient {
    api: Api,
    repository: Repository,
    token: Option<SecretString>,
}

impl RepositoryClient {
    /// Looks the repository up, since its name may have changed and writes are not redirected.
    pub async fn open(
        api: Api,
        name: &RepositoryName,
        token: Option<SecretString>,
    ) -> Result<Self, ApiError> {
        let url = api.hosts().api_url(&name.api_path());
        let repository = api
            .send(Method::GET, url, token.as_ref(), None)
            .await?
            .value;
        Ok(Self {
            api,
            repository,
            token,
        })
    }

    pub fn repository(&self) -> &Repository {
        &self.repository
    }

    pub fn hosts(&self) -> &Hosts {
        self.api.hosts()
    }

    pub fn token(&self) -> Option<&SecretString> {
        self.token.as_ref()
    }

    pub async fn issue(&self, number: u64) -> Result<Issue, ApiError> {
        self.call(Method::GET, &["issues", &number.to_string()], None)
            .await
    }

    /// Oldest first.
    pub async fn comments(&self, issue: u64) -> Result<Vec<IssueComment>, ApiError> {
        let mut comments = Vec::new();
        for page in 1..=MAX_COMMENT_PAGES {
            let mut url = self.url(&["issues", &issue.to_string(), "comments"]);
            url.set_query(Some(&format!("per_page=100&page={page}")));
            let answer = self
                .api
                .send::<Vec<_>>(Method::GET, url, self.token(), None)
                .await?;
            comments.extend(answer.value);
            if !answer.has_next_page {
                break;
            }
        }
        Ok(comments)
    }

    pub async fn create_comment(&self, issue: u64, body: &str) -> Result<(), ApiError> {
        let path = ["issues", &issue.to_string(), "comments"];
        self.write(Method::POST, &path, json!({"body": body})).await
    }

    pub async fn edit_comment(&self, comment: u64, body: &str) -> Result<(), ApiError> {
        let path = ["issues", "comments", &comment.to_string()];
        self.write(Method::PATCH, &path, json!({"body": body}))
            .await
    }

    pub async fn react(&self, comment: u64, reaction: Reaction) -> Result<(), ApiError> {
        let path = ["issues", "comments", &comment.to_string(), "reactions"];
        self.write(Method::POST, &path, json!({"content": reaction}))
            .await
    }

    /// Whether someone has the triage role or a higher one.
    pub async fn can_triage(&self, login: &str) -> Result<bool, ApiError> {
        match self
            .call::<Access>(Method::GET, &["collaborators", login, "permission"], None)
            .await
        {
            Ok(access) => Ok(access.can_triage()),
            Err(error) if error.status() == Some(StatusCode::NOT_FOUND) => Ok(false),
            Err(error) => Err(error),
        }
    }

    async fn write(&self, method: Method, path: &[&str], body: Value) -> Result<(), ApiError> {
        self.call::<IgnoredAny>(method, path, Some(body))
            .await
            .map(drop)
    }

    async fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &[&str],
        body: Option<Value>,
    ) -> Result<T, ApiError> {
        Ok(self
            .api
            .send(method, self.url(path), self.token(), body)
            .await?
            .value)
    }

    fn url(&self, path: &[&str]) -> Url {
        self.hosts()
            .api_url(&[&self.repository.name.api_path(), path].concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn triage_and_higher_roles_are_recognised() {
        for (permission, role_name, triage_flag, expected) in [
            ("admin", "admin", None, true),
            ("write", "maintain", None, true),
            ("read", "triage", None, true),
            ("read", "support", Some(true), true),
            ("read", "auditor", Some(false), false),
            ("read", "read", None, false),
            ("none", "", None, false),
        ] {
            let user = json!({"permissions": {"triage": triage_flag}});
            let access = json!({"permission": permission, "role_name": role_name, "user": user});
            let access: Access = serde_json::from_value(access).unwrap();
            assert_eq!(access.can_triage(), expected, "{role_name}");
        }
    }
}
