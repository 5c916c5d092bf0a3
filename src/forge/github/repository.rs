//! A repository on GitHub.

use async_trait::async_trait;
use http::{Method, StatusCode};
use jiff::Timestamp;
use serde_json::{Value, json};
use std::sync::Arc;
use url::Url;

use super::api::PAGE_SIZE;
use super::caller::Caller;
use super::client::RepositoryClient;
use super::json::{Access, CommentJson, IssueJson};
use super::pulls::GitHubPulls;
use super::purpose::Purpose;
use super::{attachments, ci, closing, service};
use crate::forge::issue::last_put_on_by_us;
use crate::forge::repository::is_commit_id;
use crate::forge::site::Site;
use crate::forge::{
    Attachment, Audience, CiRun, Circle, Closing, Comment, FileContent, ForgeError, Issue,
    IssueFilter, IssueState, JobLog, Permission, Pulls, Reaction, Repository, RepositoryInfo,
    Unread, User, rest,
};
use crate::repo::mirror::Origin;
use crate::repo::remote::Remote;

/// GitHub closes a thread at 2,500 comments.
const MAX_COMMENT_PAGES: u32 = 30;
const MAX_LABEL_PAGES: u32 = 20;
/// As the timeline names them. Only a webhook says `typed`.
const CLASSIFYING_EVENTS: [&str; 4] = [
    "labeled",
    "issue_type_added",
    "issue_type_changed",
    "issue_type_removed",
];

#[async_trait]
impl Repository for RepositoryClient {
    fn info(&self) -> &RepositoryInfo {
        &self.info
    }

    async fn audience(&self) -> Result<Audience, ForgeError> {
        Ok(Audience::of_both(self.readers))
    }

    async fn remote(&self) -> Result<Remote, ForgeError> {
        let hosts = self.caller.hosts();
        let (token, token_settles_at) = self.caller.token().await?;
        Ok(Remote {
            host: hosts.site().host().into(),
            id: self.info.reference.id,
            name: self.name.to_string(),
            origin: Origin {
                url: hosts.site().git_url(&self.name),
                token,
                token_settles_at,
            },
        })
    }

    async fn other(&self, name: &str) -> Result<Option<Arc<dyn Repository>>, ForgeError> {
        // Any token reads what is public, where the App need not be installed.
        let found = ForgeError::unless_refused(service::find_as(self.caller.clone(), name).await)?;
        let found = match (found, &self.caller) {
            (None, Caller::Installation(own)) => {
                ForgeError::unless_refused(service::find_installed(&own.app, name).await)?
            }
            (found, _) => found,
        };
        Ok(found.map(|client| Arc::new(client) as _))
    }

    fn site(&self) -> &Site {
        self.caller.hosts().site()
    }

    async fn labels(&self) -> Result<Vec<String>, ForgeError> {
        let labels: Vec<Value> = self.pages(&["labels"], &[], MAX_LABEL_PAGES).await?;
        Ok(labels
            .iter()
            .filter_map(|label| Some(label["name"].as_str()?.into()))
            .collect())
    }

    fn config_folders(&self) -> &'static [&'static str] {
        &[".github"]
    }

    async fn file(&self, path: &str) -> Result<FileContent, ForgeError> {
        let path: Vec<_> = ["contents"].into_iter().chain(path.split('/')).collect();
        FileContent::from_response(self.get(&path).await)
    }

    async fn has_commit(&self, commit: &str) -> Result<bool, ForgeError> {
        if !is_commit_id(commit) {
            return Ok(false);
        }
        match self.get::<Value>(&["git", "commits", commit]).await {
            // An empty repository gives a 409, and an id of the wrong length a 422.
            Err(error) if matches!(error.status().map(u16::from), Some(404 | 409 | 422)) => {
                Ok(false)
            }
            found => found.map(|_| true),
        }
    }

    async fn permission(&self, login: &str) -> Result<Option<Permission>, ForgeError> {
        match self
            .get::<Access>(&["collaborators", login, "permission"])
            .await
        {
            Err(error) if error.status() == Some(StatusCode::NOT_FOUND) => Ok(None),
            access => Ok(access?.permission()),
        }
    }

    async fn pulls(&self) -> Result<Box<dyn Pulls + '_>, ForgeError> {
        let remedy = "give the App write access to Contents and to Pull requests under Permissions & events, and accept that on its installation";
        let client = self.for_purpose(Purpose::PullRequests).await;
        Ok(Box::new(GitHubPulls(
            client.map_err(|error| error.with_remedy(remedy))?,
        )))
    }

    async fn own_login(&self) -> Result<String, ForgeError> {
        Ok(self.identity().await?.login().into())
    }

    async fn is_own(&self, author: &User) -> Result<bool, ForgeError> {
        Ok(self.identity().await?.includes(author))
    }

    async fn issue(&self, number: u64) -> Result<Issue, ForgeError> {
        let issue: IssueJson = self.get(&["issues", &number.to_string()]).await?;
        Ok(issue.into_issue(&self.name))
    }

    async fn issues(&self, filter: IssueFilter<'_>, limit: u32) -> Result<Vec<Issue>, ForgeError> {
        let since;
        let query = match filter {
            IssueFilter::Open => [("state", "open"), ("sort", "created")],
            IssueFilter::Labelled(label) => [("state", "all"), ("labels", label)],
            IssueFilter::ChangedSince(time) => {
                since = rest::whole_seconds(time);
                [("state", "all"), ("since", &since)]
            }
            IssueFilter::ClosedWithLabel(label) => [("state", "closed"), ("labels", label)],
            IssueFilter::ClosedWithType(name) => [("state", "closed"), ("type", name)],
        };
        let listed: Vec<IssueJson> = self
            .pages(&["issues"], &query, limit.div_ceil(PAGE_SIZE))
            .await?;
        // An older Enterprise Server ignores a filter that it does not know.
        let fits = |issue: &Issue| match filter {
            IssueFilter::Open => issue.state == IssueState::Open,
            IssueFilter::Labelled(label) => issue.has_label(label),
            IssueFilter::ChangedSince(_) => true,
            IssueFilter::ClosedWithLabel(_) => issue.state != IssueState::Open,
            IssueFilter::ClosedWithType(name) => {
                issue.state != IssueState::Open
                    && issue
                        .type_name
                        .as_ref()
                        .is_some_and(|own| own.eq_ignore_ascii_case(name))
            }
        };
        let issues = listed.into_iter().map(|issue| issue.into_issue(&self.name));
        Ok(issues
            .filter(|issue| !issue.is_pull_request && fits(issue))
            .collect())
    }

    async fn create_issue(
        &self,
        title: &str,
        body: &str,
        labels: &[&str],
    ) -> Result<Issue, ForgeError> {
        let fields = json!({"title": title, "body": body, "labels": labels});
        let created: IssueJson = self.call(Method::POST, &["issues"], Some(fields)).await?;
        Ok(created.into_issue(&self.name))
    }

    async fn edit_issue(&self, issue: u64, body: &str) -> Result<(), ForgeError> {
        let path = ["issues", &issue.to_string()];
        self.write(Method::PATCH, &path, Some(json!({"body": body})))
            .await
    }

    async fn close_issue(&self, issue: u64, body: &str) -> Result<(), ForgeError> {
        let fields = json!({"body": body, "state": "closed", "state_reason": "not_planned"});
        self.write(Method::PATCH, &["issues", &issue.to_string()], Some(fields))
            .await
    }

    async fn add_label(&self, issue: u64, label: &str) -> Result<(), ForgeError> {
        let path = ["issues", &issue.to_string(), "labels"];
        self.write(Method::POST, &path, Some(json!({"labels": [label]})))
            .await
    }

    async fn remove_label(&self, issue: u64, label: &str) -> Result<(), ForgeError> {
        let path = ["issues", &issue.to_string(), "labels", label];
        self.write(Method::DELETE, &path, None).await
    }

    async fn own_labels_on(&self, issue: u64) -> Result<Vec<String>, ForgeError> {
        let (events, identity) = (
            closing::timeline(self, issue).await?,
            self.identity().await?,
        );
        let additions = events.iter().filter(|event| event["event"] == "labeled");
        Ok(last_put_on_by_us(additions.filter_map(|event| {
            let actor = User {
                login: event["actor"]["login"].as_str().unwrap_or_default().into(),
                is_bot: event["actor"]["type"] == "Bot",
            };
            Some((
                event["label"]["name"].as_str()?.into(),
                identity.includes(&actor),
            ))
        })))
    }

    async fn was_ever_labelled(&self, issue: u64) -> Result<bool, ForgeError> {
        let events = closing::timeline(self, issue).await?;
        let mut names = events.iter().filter_map(|event| event["event"].as_str());
        Ok(names.any(|name| CLASSIFYING_EVENTS.contains(&name)))
    }

    async fn closing(&self, issue: u64) -> Result<Closing, ForgeError> {
        closing::find(self, issue).await
    }

    /// Only GraphQL tells this, and only to a token.
    async fn was_edited_after(&self, issue: u64, time: Timestamp) -> Option<bool> {
        let fields = self.issue_fields(issue, "lastEditedAt").await.ok()??;
        let edited = fields.get("lastEditedAt")?;
        Some(closing::time(edited).is_some_and(|edited| edited > time))
    }

    async fn comments(&self, issue: u64) -> Result<Vec<Comment>, ForgeError> {
        Ok(comments(self, issue)
            .await?
            .into_iter()
            .map(Comment::from)
            .collect())
    }

    async fn create_comment(&self, issue: u64, body: &str) -> Result<(), ForgeError> {
        let path = ["issues", &issue.to_string(), "comments"];
        self.write(Method::POST, &path, Some(json!({"body": body})))
            .await
    }

    async fn edit_comment(&self, comment: u64, body: &str) -> Result<(), ForgeError> {
        let path = ["issues", "comments", &comment.to_string()];
        self.write(Method::PATCH, &path, Some(json!({"body": body})))
            .await
    }

    async fn delete_comment(&self, comment: u64) -> Result<(), ForgeError> {
        self.write(
            Method::DELETE,
            &["issues", "comments", &comment.to_string()],
            None,
        )
        .await
    }

    async fn react(&self, comment: u64, reaction: Reaction) -> Result<(), ForgeError> {
        let path = ["issues", "comments", &comment.to_string(), "reactions"];
        self.write(
            Method::POST,
            &path,
            Some(json!({"content": reaction.name()})),
        )
        .await
    }

    async fn thumbs(&self, issue: u64, comment: u64) -> Result<(u32, u32), ForgeError> {
        let found = comments(self, issue)
            .await?
            .into_iter()
            .find(|other| other.id == comment);
        Ok(found.map_or((0, 0), |comment| {
            (comment.reactions.up, comment.reactions.down)
        }))
    }

    fn attachments(&self, markdown: &str) -> Vec<Attachment> {
        attachments::find(self.caller.hosts(), markdown)
    }

    async fn download(&self, issue: u64, url: &Url) -> Result<Vec<u8>, Unread> {
        let hosts = self.caller.hosts();
        let downloaded = attachments::download(hosts, url).await;
        if downloaded != Err(Unread::Private) || self.readers == Circle::Everyone {
            return downloaded;
        }
        // No token opens a private upload, but the rendered text has a signed address for an image.
        let number = issue.to_string();
        for path in [&["issues", &number][..], &["issues", &number, "comments"]] {
            let rendered = self.rendered(path).await.unwrap_or_default();
            if let Some(signed) = rendered
                .iter()
                .find_map(|html| attachments::signed_address(hosts, url, html))
            {
                return attachments::download(hosts, &signed).await;
            }
        }
        downloaded
    }

    async fn failed_logs(&self, run: &CiRun) -> Result<Vec<JobLog>, Unread> {
        ci::failed_logs(self, run).await
    }
}

async fn comments(client: &RepositoryClient, issue: u64) -> Result<Vec<CommentJson>, ForgeError> {
    client
        .pages(
            &["issues", &issue.to_string(), "comments"],
            &[],
            MAX_COMMENT_PAGES,
        )
        .await
}
