//! A repository on Gitea.

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use http::{Method, StatusCode};
use jiff::Timestamp;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use url::Url;

use super::audience::Survey;
use super::client::Gitea;
use super::json::{LabelJson, Reader, RepositoryJson, UserJson};
use super::lists::{Hiding, readable, unreadable};
use super::timeline;
use crate::forge::issue::{is_same_label, last_put_on_by_us};
use crate::forge::repository::is_commit_id;
use crate::forge::site::{RepositoryName, Site};
use crate::forge::{
    Attachment, Audience, CiRun, Closing, Comment, FileContent, ForgeError, Issue, IssueFilter,
    IssueState, JobLog, Permission, Pulls, Reaction, Repository, RepositoryInfo, Unread, User,
    attachments, rest,
};
use crate::repo::mirror::Origin;
use crate::repo::remote::Remote;
use crate::repo::web::WebPages;

/// A repository that is also on GitHub may have other settings here.
const CONFIG_FOLDERS: [&str; 3] = [".forgejo", ".gitea", ".github"];
const NEW_LABEL_COLOUR: &str = "#ededed";

pub struct GiteaRepository {
    pub(super) gitea: Gitea,
    name: RepositoryName,
    info: RepositoryInfo,
    survey: Survey,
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
            is_archived: found.archived,
            bytes: found.size.saturating_mul(1024),
        };
        Self {
            survey: Survey::new(gitea.clone(), &found),
            gitea,
            name: found.full_name,
            info,
        }
    }

    pub(super) fn path<'a>(&'a self, below: &[&'a str]) -> Vec<&'a str> {
        [&self.name.api_path(), below].concat()
    }

    pub(super) async fn get<T: DeserializeOwned>(&self, below: &[&str]) -> Result<T, ForgeError> {
        self.gitea.get(&self.path(below)).await
    }

    pub(super) async fn write(
        &self,
        method: Method,
        below: &[&str],
        body: Value,
    ) -> Result<(), ForgeError> {
        let body = Some(body).filter(|body| !body.is_null());
        self.gitea
            .call::<IgnoredAny>(method, &self.path(below), body)
            .await
            .map(drop)
    }

    /// Gitea fails the slower of two who change an issue or a comment at once, and takes the same
    /// once the other is done.
    async fn change(&self, below: &[&str], fields: Value) -> Result<(), ForgeError> {
        let is_race = |status: StatusCode| {
            status.is_server_error()
                || matches!(status, StatusCode::BAD_REQUEST | StatusCode::CONFLICT)
        };
        let patch = || self.write(Method::PATCH, below, fields.clone());
        for pause in [500, 2_000].map(Duration::from_millis) {
            match patch().await {
                Err(error) if error.status().is_some_and(is_race) => {
                    tokio::time::sleep(pause).await
                }
                changed => return changed,
            }
        }
        patch().await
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

    /// Only a repository's admin may ask for a role. Anyone may ask who can be assigned, and those
    /// count as the lowest role.
    pub(super) async fn role(&self, login: &str) -> Result<Option<Permission>, ForgeError> {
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
                let assignees: Vec<UserJson> =
                    self.gitea.list(&self.path(&["assignees"]), &[]).await?;
                let is_among = assignees
                    .iter()
                    .any(|user| user.login.eq_ignore_ascii_case(login));
                Ok(is_among.then_some(Permission::Triage))
            }
            Err(error) => Err(error),
        }
    }

    async fn own_labels(&self) -> Result<Vec<LabelJson>, ForgeError> {
        self.gitea.list(&self.path(&["labels"]), &[]).await
    }

    /// Those of its organisation, or `None` if the token lacks the scope to tell.
    async fn shared_labels(&self) -> Result<Option<Vec<LabelJson>>, ForgeError> {
        let path = ["orgs", self.name.owner(), "labels"];
        match self.gitea.list(&path, &[]).await {
            // The owner is a person.
            Err(error) if error.is_gone() => Ok(Some(Vec::new())),
            shared => ForgeError::unless_refused(shared),
        }
    }

    async fn known_labels(&self) -> Result<Vec<LabelJson>, ForgeError> {
        let mut known = self.own_labels().await?;
        known.extend(self.shared_labels().await?.unwrap_or_default());
        Ok(known)
    }

    /// The name by which Gitea lists all the issues with this label, or an empty one if we must
    /// sift them ourselves. It looks only among the repository's own labels, minds letter case, and
    /// of two labels with one name wants both on an issue.
    async fn label_to_list_by(&self, name: &str) -> Result<String, ForgeError> {
        let is_meant = |label: &LabelJson| is_same_label(&label.name, name);
        let shared = self.shared_labels().await?;
        if name.contains(',') || shared.is_none_or(|shared| shared.iter().any(is_meant)) {
            return Ok(String::new());
        }
        let mut own = self.own_labels().await?;
        own.retain(is_meant);
        Ok(match &own[..] {
            [only] => only.name.clone(),
            _ => String::new(),
        })
    }

    /// Gitea takes labels by id, and makes none by itself.
    async fn label_ids(&self, names: &[&str]) -> Result<Vec<u64>, ForgeError> {
        let path = self.path(&["labels"]);
        let known = self.known_labels().await?;
        let mut ids = Vec::new();
        for name in names {
            ids.push(
                match known.iter().find(|label| is_same_label(&label.name, name)) {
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

    async fn audience(&self) -> Result<Audience, ForgeError> {
        Ok(self.survey.found().await?.audience)
    }

    async fn audience_with(&self, people: &[&User]) -> Result<Audience, ForgeError> {
        self.survey.with(people).await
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

    async fn has_commit(&self, commit: &str) -> Result<bool, ForgeError> {
        if !is_commit_id(commit) {
            return Ok(false);
        }
        let path = self.path(&["git", "commits", commit]);
        let bare = ["stat", "files", "verification"].map(|part| (part, "false"));
        match self.gitea.query::<IgnoredAny>(&path, &bare).await {
            Err(error) if error.is_gone() => Ok(false),
            found => found.map(|_| true),
        }
    }

    async fn permission(&self, login: &str) -> Result<Option<Permission>, ForgeError> {
        // Our own label is a guess from a stranger's words, and must not count as a maintainer's.
        if login.eq_ignore_ascii_case(self.gitea.login().await?) {
            return Ok(None);
        }
        self.role(login).await
    }

    async fn may_push(&self, login: &str) -> Result<bool, ForgeError> {
        self.is_writer(login).await
    }

    async fn pulls(&self) -> Result<Box<dyn Pulls + '_>, ForgeError> {
        self.check_pull_access().await?;
        Ok(Box::new(self))
    }

    async fn own_login(&self) -> Result<String, ForgeError> {
        Ok(self.gitea.login().await?.into())
    }

    async fn issue(&self, number: u64) -> Result<Issue, ForgeError> {
        let issue = self.get(&["issues", &number.to_string()]).await?;
        Ok(self.reader().await?.issue(issue))
    }

    async fn issues(&self, filter: IssueFilter<'_>, limit: u32) -> Result<Vec<Issue>, ForgeError> {
        let (state, label, since) = match filter {
            IssueFilter::Open => ("open", None, None),
            IssueFilter::Labelled(label) => ("all", Some(label), None),
            IssueFilter::ChangedSince(time) => ("all", None, Some(rest::whole_seconds(time))),
            IssueFilter::ClosedWithLabel(label) => ("closed", Some(label), None),
            IssueFilter::ClosedWithType(_) => return Ok(Vec::new()),
        };
        let list_by = match label {
            Some(label) => self.label_to_list_by(label).await?,
            None => String::new(),
        };
        let mut query = vec![("type", "issues"), ("state", state), ("labels", &list_by)];
        query.extend(since.as_deref().map(|since| ("since", since)));
        let reader = self.reader().await?;
        let if_it_fits = |entry: Value| {
            let issue = reader.issue(readable(&entry)?);
            let has_state =
                state == "all" || (state == "open") == (issue.state == IssueState::Open);
            (has_state && label.is_none_or(|label| issue.has_label(label))).then_some(issue)
        };
        let (path, limit) = (self.path(&["issues"]), limit as usize);
        self.gitea
            .list_with(&path, &query, Hiding::BeforePaging, limit, if_it_fits)
            .await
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
        self.change(&["issues", &issue.to_string()], json!({"body": body}))
            .await
    }

    async fn close_issue(&self, issue: u64, body: &str) -> Result<(), ForgeError> {
        let fields = json!({"body": body, "state": "closed"});
        self.change(&["issues", &issue.to_string()], fields).await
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

    async fn remove_label(&self, issue: u64, label: &str) -> Result<(), ForgeError> {
        let path = ["issues", &issue.to_string(), "labels"];
        let present: Vec<LabelJson> = self.gitea.list(&self.path(&path), &[]).await?;
        for found in present.iter().filter(|it| is_same_label(&it.name, label)) {
            let id = found.id.to_string();
            self.write(Method::DELETE, &[&path[..], &[&id]].concat(), Value::Null)
                .await?;
        }
        Ok(())
    }

    async fn own_labels_on(&self, issue: u64) -> Result<Vec<String>, ForgeError> {
        let own = self.gitea.login().await?;
        let entries = timeline::read(&self.gitea, &self.name, issue, None).await?;
        let additions = entries.into_iter().filter(timeline::Entry::is_addition);
        Ok(last_put_on_by_us(additions.filter_map(|entry| {
            let is_ours =
                (entry.comment.user).is_some_and(|user| user.login.eq_ignore_ascii_case(own));
            Some((entry.label?.name, is_ours))
        })))
    }

    async fn was_ever_labelled(&self, issue: u64) -> Result<bool, ForgeError> {
        let entries = timeline::read(&self.gitea, &self.name, issue, None).await?;
        Ok(entries.iter().any(|entry| entry.kind == "label"))
    }

    async fn closing(&self, issue: u64) -> Result<Closing, ForgeError> {
        timeline::closing(&self.gitea, &self.name, issue).await
    }

    /// Gitea shows an issue's edits only on its pages.
    async fn was_edited_after(&self, _: u64, _: Timestamp) -> Option<bool> {
        None
    }

    /// To leave out a comment of ours would be to post it again, or to take it for dismissed.
    async fn comments(&self, issue: u64) -> Result<Vec<Comment>, ForgeError> {
        let number = issue.to_string();
        let path = self.path(&["issues", &number, "comments"]);
        let entries = self.gitea.raw_list(&path).await?;
        let reader = self.reader().await?;
        let mut comments = Vec::new();
        for entry in entries {
            let author = entry["user"]["login"].as_str();
            let may_be_ours =
                author.is_none_or(|login| login.eq_ignore_ascii_case(reader.own_login));
            match readable(&entry) {
                Some(comment) => comments.push(reader.comment(comment)),
                None if may_be_ours => {
                    return Err(unreadable(&format!(
                        "a comment on issue {issue} of {}, perhaps the bot's own,",
                        self.name
                    )));
                }
                None => {}
            }
        }
        Ok(comments)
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
        let path = ["issues", "comments", &comment.to_string()];
        self.change(&path, json!({"body": body})).await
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
        let id = comment.to_string();
        let path = self.path(&["issues", "comments", &id, "reactions"]);
        let reactions: Vec<Value> = self.gitea.list(&path, &[]).await?;
        let count = |name: &str| {
            reactions
                .iter()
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

    async fn failed_logs(&self, run: &CiRun) -> Result<Vec<JobLog>, Unread> {
        self.logs_of(run).await
    }
}
