//! The calls that bugsleuth makes within one repository.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{Method, StatusCode};
use secrecy::SecretString;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::api::Answer;
use super::installation::Visit;
use super::{Api, ApiError, Hosts, Issue, IssueComment, ListedIssue, Repository, RepositoryName};

/// Of 100 comments each. GitHub closes a thread at 2,500.
const MAX_COMMENT_PAGES: u32 = 30;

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
    fn role(&self) -> Option<Role> {
        let has = |name: &str| {
            self.role_name.as_deref() == Some(name) || self.user["permissions"][name] == true
        };
        match &*self.permission {
            "admin" => Some(Role::Admin),
            _ if has("maintain") => Some(Role::Maintain),
            "write" => Some(Role::Write),
            _ => has("triage").then_some(Role::Triage),
        }
    }
}

/// The roles above that of a reader.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    #[serde(alias = "Triage")]
    Triage,
    #[serde(alias = "Write")]
    Write,
    #[serde(alias = "Maintain")]
    Maintain,
    #[serde(alias = "Admin")]
    Admin,
}

#[derive(Clone)]
enum Caller {
    /// A person, a workflow, or with no token anyone.
    Holder(Api, Option<SecretString>),
    Installation(Visit),
}

impl Caller {
    fn hosts(&self) -> &Hosts {
        match self {
            Self::Holder(api, _) => api.hosts(),
            Self::Installation(visit) => visit.app.hosts(),
        }
    }

    async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        url: Url,
        body: Option<Value>,
    ) -> Result<Answer<T>, ApiError> {
        match self {
            Self::Holder(api, token) => api.send(method, url, token.as_ref(), body).await,
            Self::Installation(visit) => visit.send(method, url, body).await,
        }
    }

    async fn look_up(&self, path: &[&str]) -> Result<Repository, ApiError> {
        Ok(self
            .send(Method::GET, self.hosts().api_url(path), None)
            .await?
            .value)
    }
}

#[derive(Clone)]
pub struct RepositoryClient {
    caller: Caller,
    repository: Repository,
}

impl RepositoryClient {
    /// Looks the repository up, since its name may have changed and writes are not redirected.
    pub async fn open(
        api: Api,
        name: &RepositoryName,
        token: Option<SecretString>,
    ) -> Result<Self, ApiError> {
        let caller = Caller::Holder(api, token);
        let repository = caller.look_up(&name.api_path()).await?;
        Ok(Self { caller, repository })
    }

    /// The same for a known id, which still finds it once another repository has taken its name.
    pub(super) async fn visit(visit: Visit, known: &Repository) -> Result<Self, ApiError> {
        visit.token().await?;
        let caller = Caller::Installation(visit);
        let repository = match caller.look_up(&known.name.api_path()).await {
            Ok(repository) if repository.id == known.id => repository,
            Err(error) if !error.is_gone() => return Err(error),
            _ => {
                caller
                    .look_up(&["repositories", &known.id.to_string()])
                    .await?
            }
        };
        Ok(Self { caller, repository })
    }

    /// Whose rate limit the calls count against.
    pub fn installation_id(&self) -> u64 {
        match &self.caller {
            Caller::Holder(..) => super::App::NO_INSTALLATION,
            Caller::Installation(visit) => visit.installation_id,
        }
    }

    pub fn repository(&self) -> &Repository {
        &self.repository
    }

    pub fn hosts(&self) -> &Hosts {
        self.caller.hosts()
    }

    /// For git.
    pub async fn token(&self) -> Result<Option<SecretString>, ApiError> {
        match &self.caller {
            Caller::Holder(_, token) => Ok(token.clone()),
            Caller::Installation(visit) => visit.token().await.map(Some),
        }
    }

    pub async fn issue(&self, number: u64) -> Result<Issue, ApiError> {
        self.call(Method::GET, &["issues", &number.to_string()], None)
            .await
    }

    /// Newest first, without pull requests.
    pub async fn issues(
        &self,
        query: &[(&str, &str)],
        max_pages: u32,
    ) -> Result<Vec<ListedIssue>, ApiError> {
        let mut issues: Vec<ListedIssue> = self.pages(&["issues"], query, max_pages).await?;
        issues.retain(|listed| listed.issue.pull_request.is_none());
        Ok(issues)
    }

    pub async fn create_issue(
        &self,
        title: &str,
        body: &str,
        labels: &[&str],
    ) -> Result<ListedIssue, ApiError> {
        self.call(
            Method::POST,
            &["issues"],
            Some(json!({"title": title, "body": body, "labels": labels})),
        )
        .await
    }

    pub async fn edit_issue(&self, issue: u64, body: &str) -> Result<(), ApiError> {
        self.write(
            Method::PATCH,
            &["issues", &issue.to_string()],
            json!({"body": body}),
        )
        .await
    }

    pub async fn add_label(&self, issue: u64, label: &str) -> Result<(), ApiError> {
        self.write(
            Method::POST,
            &["issues", &issue.to_string(), "labels"],
            json!({"labels": [label]}),
        )
        .await
    }

    /// Oldest first.
    pub async fn comments(&self, issue: u64) -> Result<Vec<IssueComment>, ApiError> {
        self.pages(
            &["issues", &issue.to_string(), "comments"],
            &[],
            MAX_COMMENT_PAGES,
        )
        .await
    }

    pub(super) async fn pages<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
        max_pages: u32,
    ) -> Result<Vec<T>, ApiError> {
        let mut items = Vec::new();
        for page in 1..=max_pages {
            let mut url = self.url(path);
            url.query_pairs_mut()
                .extend_pairs(query)
                .extend_pairs([("per_page", "100"), ("page", &page.to_string())]);
            let answer = self.caller.send::<Vec<_>>(Method::GET, url, None).await?;
            items.extend(answer.value);
            if answer.next_page.is_none() {
                break;
            }
        }
        Ok(items)
    }

    pub(super) async fn graphql(&self, query: Value) -> Result<Value, ApiError> {
        Ok(self
            .caller
            .send(Method::POST, self.hosts().graphql_url(), Some(query))
            .await?
            .value)
    }

    /// Of the user whose token this is.
    pub async fn own_login(&self) -> Result<String, ApiError> {
        let user: super::User = self
            .caller
            .send(Method::GET, self.hosts().api_url(&["user"]), None)
            .await?
            .value;
        Ok(user.login)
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

    /// One that is gone already is no failure.
    pub async fn delete_comment(&self, comment: u64) -> Result<(), ApiError> {
        let path = ["issues", "comments", &comment.to_string()];
        match self.call::<IgnoredAny>(Method::DELETE, &path, None).await {
            Err(error) if !error.is_gone() => Err(error),
            _ => Ok(()),
        }
    }

    pub async fn react(&self, comment: u64, reaction: Reaction) -> Result<(), ApiError> {
        let path = ["issues", "comments", &comment.to_string(), "reactions"];
        self.write(Method::POST, &path, json!({"content": reaction}))
            .await
    }

    /// A file of the default branch. The inner `None` is for a folder, a link or a file over 1 MB.
    pub async fn file(&self, path: &str) -> Result<Option<Option<Vec<u8>>>, ApiError> {
        let path: Vec<_> = ["contents"].into_iter().chain(path.split('/')).collect();
        let file: Value = match self.call(Method::GET, &path, None).await {
            Err(error) if error.is_gone() => return Ok(None),
            file => file?,
        };
        let content = file["content"]
            .as_str()
            .filter(|_| file["encoding"] == "base64");
        Ok(Some(content.and_then(|content| {
            BASE64_STANDARD.decode(content.replace('\n', "")).ok()
        })))
    }

    pub async fn role(&self, login: &str) -> Result<Option<Role>, ApiError> {
        match self
            .call::<Access>(Method::GET, &["collaborators", login, "permission"], None)
            .await
        {
            Ok(access) => Ok(access.role()),
            Err(error) if error.status() == Some(StatusCode::NOT_FOUND) => Ok(None),
            Err(error) => Err(error),
        }
    }

    async fn write(&self, method: Method, path: &[&str], body: Value) -> Result<(), ApiError> {
        self.call::<IgnoredAny>(method, path, Some(body))
            .await
            .map(drop)
    }

    pub(super) async fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &[&str],
        body: Option<Value>,
    ) -> Result<T, ApiError> {
        Ok(self.caller.send(method, self.url(path), body).await?.value)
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
            ("admin", "admin", None, Some(Role::Admin)),
            ("write", "maintain", None, Some(Role::Maintain)),
            ("read", "triage", None, Some(Role::Triage)),
            ("read", "support", Some(true), Some(Role::Triage)),
            ("read", "auditor", Some(false), None),
            ("read", "read", None, None),
            ("none", "", None, None),
        ] {
            let user = json!({"permissions": {"triage": triage_flag}});
            let access = json!({"permission": permission, "role_name": role_name, "user": user});
            let access: Access = serde_json::from_value(access).unwrap();
            assert_eq!(access.role(), expected, "{role_name}");
        }
    }
}
