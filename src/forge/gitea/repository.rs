//! A repository on Gitea.

use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use http::{Method, StatusCode};
use jiff::Timestamp;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use url::Url;

use super::client::Gitea;
use super::json::{CommentJson, IssueJson, LabelJson, Reader, RepositoryJson, UserJson};
use super::timeline;
use crate::forge::site::{RepositoryName, Site};
use crate::forge::{
    Attachment, Closing, Comment, FileContent, ForgeError, Issue, IssueFilter, IssueState,
    Permission, Reaction, Repository, RepositoryInfo, Unread, attachments,
};
use crate::repo::mirror::Origin;
use crate::repo::remote::Remote;
use crate::repo::web::WebPages;

/// A repository that is also on GitHub may have other settings here.
const CONFIG_FOLDERS: [&str; 3] = [".forgejo", ".gitea", ".github"];
const NEW_LABEL_COLOUR: &str = "#ededed";

pub struct GiteaRepository {
    gitea: Gitea,
    name: RepositoryName,
    info: RepositoryInfo,
}

impl GiteaRepository {
    pub fn new(gitea: Gitea, found: RepositoryJson) -> Self {
        let info = RepositoryInfo {
            reference: found.to_ref(),
            web: WebPages {
                url: gitea.site.repository_url(&found.full_name),
                files: "src/commit".into(),
                source_query: "display=source".into(),
            },
            is_private: found.private,
            is_open_to_all: found.is_open_to_all(),
            is_archived: found.archived,
            bytes: found.size.saturating_mul(1024),
        };
        Self {
            gitea,
            name: found.full_name,
            info,
        }
    }

    fn path<'a>(&'a self, below: &[&'a str]) -> Vec<&'a str> {
        [&self.name.api_path(), below].concat()
    }

    async fn get<T: DeserializeOwned>(&self, below: &[&str]) -> Result<T, ForgeError> {
        self.gitea.get(&self.path(below)).await
    }

    async fn write(&self, method: Method, below: &[&str], body: Value) -> Result<(), ForgeError> {
        let body = Some(body).filter(|body| !body.is_null());
        self.gitea
            .call::<IgnoredAny>(method, &self.path(below), body)
            .await
            .map(drop)
    }

    /// A token that only reads need not have the scope to ask who it is.
    async fn reader(&self) -> Result<Reader<'_>, ForgeError> {
        let own_login = match self.gitea.login().await {
            Err(error) if error.status() == Some(StatusCode::FORBIDDEN) => "",
            login => login?,
        };
        Ok(Reader {
            site: &self.gitea.site,
            own_login,
        })
    }

    /// With those of its organisation.
    async fn known_labels(&self) -> Result<Vec<LabelJson>, ForgeError> {
        let path = self.path(&["labels"]);
        let mut known: Vec<LabelJson> = self.gitea.pages(&path, &[], usize::MAX).await?;
        // The owner may be a person, or the token may lack the scope.
        match self
            .gitea
            .pages(&["orgs", self.name.owner(), "labels"], &[], usize::MAX)
            .await
        {
            Err(error) if error.is_transient() => return Err(error),
            shared => known.extend(shared.unwrap_or_default()),
        }
        Ok(known)
    }

    /// Gitea takes labels by id, and makes none by itself.
    async fn label_ids(&self, names: &[&str]) -> Result<Vec<u64>, ForgeError> {
        let path = self.path(&["labels"]);
        let known = self.known_labels().await?;
        let mut ids = Vec::new();
        for name in names {
            ids.push(
                match known
                    .iter()
                    .find(|label| label.name.eq_ignore_ascii_case(name))
                {
                    Some(label) => label.id,
                    None => {
                        let new = json!({"name": name, "color": NEW_LABEL_COLOUR});
                        self.gitea
                            .call::<LabelJson>(Method::POST, &path, Some(new))
                            .await?
                            .id
                    }
                },
            );
        }
        Ok(ids)
    }
}

#[async_trait]
impl Repository for GiteaRepository {
    fn info(&self) -> &RepositoryInfo {
        &self.info
    }

    async fn remote(&self) -> Result<Remote, ForgeError> {
        Ok(Remote {
            host: self.gitea.site.host().into(),
            id: self.info.reference.id,
            name: self.name.to_string(),
            origin: Origin {
                url: self.gitea.site.git_url(&self.name),
                token: self.gitea.token.clone(),
                token_settles_at: Instant::now(),
            },
        })
    }

    async fn other(&self, name: &str) -> Result<Option<Arc<dyn Repository>>, ForgeError> {
        let found = async {
            self.gitea
                .get(&RepositoryName::checked(name)?.api_path())
                .await
        };
        Ok(ForgeError::unless_refused(found.await)?
            .map(|found| Arc::new(Self::new(self.gitea.clone(), found)) as _))
    }

    fn site(&self) -> &Site {
        &self.gitea.site
    }

    async fn labels(&self) -> Result<Vec<String>, ForgeError> {
        Ok(self
            .known_labels()
            .await?
            .into_iter()
            .map(|label| label.name)
            .collect())
    }

    fn config_folders(&self) -> &'static [&'static str] {
        &CONFIG_FOLDERS
    }

    async fn file(&self, path: &str) -> Result<FileContent, ForgeError> {
        let path: Vec<_> = ["contents"].into_iter().chain(path.split('/')).collect();
        FileContent::from_response(self.get(&path).await)
    }

    /// Only a repository's admin may ask for a role. Anyone may ask who can be assigned, and those
    /// count as the lowest role.
    async fn permission(&self, login: &str) -> Result<Option<Permission>, ForgeError> {
        // Our own label is a guess from a stranger's words, and must not count as a maintainer's.
        if login.eq_ignore_ascii_case(self.gitea.login().await?) {
            return Ok(None);
        }
        match self
            .get::<Value>(&["collaborators", login, "permission"])
            .await
        {
            Ok(access) => Ok(match access["permission"].as_str() {
                Some("owner" | "admin") => Some(Permission::Admin),
                Some("write") => Some(Permission::Write),
                _ => None,
            }),
            Err(error) if error.is_gone() => Ok(None),
            Err(error) if error.status() == Some(StatusCode::FORBIDDEN) => {
                let assignees: Vec<UserJson> = self.get(&["assignees"]).await?;
                let is_among = assignees
                    .iter()
                    .any(|user| user.login.eq_ignore_ascii_case(login));
                Ok(is_among.then_some(Permission::Triage))
            }
            Err(error) => Err(error),
        }
    }

    async fn own_login(&self) -> Result<String, ForgeError> {
        Ok(self.gitea.login().await?.into())
    }

    async fn issue(&self, number: u64) -> Result<Issue, ForgeError> {
        let issue = self.get(&["issues", &number.to_string()]).await?;
        Ok(self.reader().await?.issue(issue))
    }

    async fn issues(&self, filter: IssueFilter<'_>, limit: u32) -> Result<Vec<Issue>, ForgeError> {
        let (state, label) = match filter {
            IssueFilter::Open => ("open", ""),
            IssueFilter::Labelled(label) => ("all", label),
            IssueFilter::ClosedWithLabel(label) => ("closed", label),
            IssueFilter::ClosedWithType(_) => return Ok(Vec::new()),
        };
        let query = [("type", "issues"), ("state", state), ("labels", label)];
        let listed: Vec<IssueJson> = self
            .gitea
            .pages(&self.path(&["issues"]), &query, limit as usize)
            .await?;
        let reader = self.reader().await?;
        // Gitea ignores a label that the repository does not have, and then lists everything.
        let fits = |issue: &Issue| match filter {
            IssueFilter::Open => issue.state == IssueState::Open,
            _ => issue.has_label(label) && (state == "all" || issue.state != IssueState::Open),
        };
        Ok(listed
            .into_iter()
            .map(|issue| reader.issue(issue))
            .filter(fits)
            .collect())
    }

    async fn create_issue(
        &self,
        title: &str,
        body: &str,
        labels: &[&str],
    ) -> Result<Issue, ForgeError> {
        let fields = json!({"title": title, "body": body, "labels": self.label_ids(labels).await?});
        let created = self
            .gitea
            .call(Method::POST, &self.path(&["issues"]), Some(fields))
            .await?;
        Ok(self.reader().await?.issue(created))
    }

    async fn edit_issue(&self, issue: u64, body: &str) -> Result<(), ForgeError> {
        self.write(
            Method::PATCH,
            &["issues", &issue.to_string()],
            json!({"body": body}),
        )
        .await
    }

    async fn add_label(&self, issue: u64, label: &str) -> Result<(), ForgeError> {
        let labels = json!({"labels": self.label_ids(&[label]).await?});
        self.write(
            Method::POST,
            &["issues", &issue.to_string(), "labels"],
            labels,
        )
        .await
    }

    async fn was_ever_labelled(&self, issue: u64) -> Result<bool, ForgeError> {
        let entries = timeline::read(&self.gitea, &self.name, issue).await?;
        Ok(entries.iter().any(|entry| entry.kind == "label"))
    }

    async fn closing(&self, issue: u64) -> Result<Closing, ForgeError> {
        timeline::closing(&self.gitea, &self.name, issue).await
    }

    /// Gitea shows an issue's edits only on its pages.
    async fn was_edited_after(&self, _: u64, _: Timestamp) -> Option<bool> {
        None
    }

    /// This list has no pages.
    async fn comments(&self, issue: u64) -> Result<Vec<Comment>, ForgeError> {
        let comments: Vec<CommentJson> = self
            .get(&["issues", &issue.to_string(), "comments"])
            .await?;
        let reader = self.reader().await?;
        Ok(comments
            .into_iter()
            .map(|comment| reader.comment(comment))
            .collect())
    }

    async fn create_comment(&self, issue: u64, body: &str) -> Result<(), ForgeError> {
        self.write(
            Method::POST,
            &["issues", &issue.to_string(), "comments"],
            json!({"body": body}),
        )
        .await
    }

    async fn edit_comment(&self, comment: u64, body: &str) -> Result<(), ForgeError> {
        self.write(
            Method::PATCH,
            &["issues", "comments", &comment.to_string()],
            json!({"body": body}),
        )
        .await
    }

    async fn delete_comment(&self, comment: u64) -> Result<(), ForgeError> {
        self.write(
            Method::DELETE,
            &["issues", "comments", &comment.to_string()],
            Value::Null,
        )
        .await
    }

    async fn react(&self, comment: u64, reaction: Reaction) -> Result<(), ForgeError> {
        let path = ["issues", "comments", &comment.to_string(), "reactions"];
        self.write(Method::POST, &path, json!({"content": reaction.name()}))
            .await
    }

    async fn thumbs(&self, _: u64, comment: u64) -> Result<(u32, u32), ForgeError> {
        let reactions: Option<Vec<Value>> = self
            .get(&["issues", "comments", &comment.to_string(), "reactions"])
            .await?;
        let count = |name: &str| {
            reactions
                .iter()
                .flatten()
                .filter(|reaction| reaction["content"] == name)
                .count() as u32
        };
        Ok((count("+1"), count("-1")))
    }

    /// No file is read for being linked. Our token could open one of another, private repository.
    fn attachments(&self, markdown: &str) -> Vec<Attachment> {
        let media =
            attachments::addresses_in(markdown).filter(|url| attachments::is_media(url.path()));
        media.map(|_| Attachment::Media).collect()
    }

    async fn download(&self, _: u64, url: &Url) -> Result<Vec<u8>, Unread> {
        let origin = self.gitea.site.url().origin();
        attachments::download(url, self.gitea.token.as_ref(), move |target| {
            target.origin() == origin
        })
        .await
    }
}
