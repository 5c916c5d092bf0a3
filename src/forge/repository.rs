//! One repository on a forge, and all that bugsleuth does in it.

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use std::sync::Arc;
use url::Url;

use super::attachments::{Attachment, Unread};
use super::audience::Audience;
use super::ci::{CiRun, JobLog};
use super::error::ForgeError;
use super::issue::{Closing, Comment, Issue, IssueFilter, Reaction, User};
use super::pulls::Pulls;
use super::site::Site;
use crate::repo::remote::Remote;
use crate::repo::web::WebPages;

/// Every folder where some forge keeps a repository's settings, for a repository on no forge.
pub const CONFIG_FOLDERS: [&str; 3] = [".github", ".gitea", ".forgejo"];

/// The access by which the bot reaches some repositories, and which they share a rate limit
/// under. Only a forge knows what the number means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Grant(pub u64);

impl Grant {
    /// That of the bot's own credentials.
    pub const OWN: Self = Self(0);
}

/// Enough to find a repository again.
#[derive(Clone, Debug)]
pub struct RepositoryRef {
    /// It outlives renames and transfers, so all state is kept under it.
    pub id: u64,
    /// As the forge writes it.
    pub name: String,
    pub grant: Grant,
}

impl RepositoryRef {
    pub fn is_owned_by(&self, owner: &str) -> bool {
        self.name
            .split_once('/')
            .is_some_and(|(own, _)| own.eq_ignore_ascii_case(owner))
    }
}

/// A repository as it is now.
#[derive(Clone)]
pub struct RepositoryInfo {
    pub reference: RepositoryRef,
    pub web: WebPages,
    pub is_archived: bool,
    /// Of its whole history.
    pub bytes: u64,
}

/// The roles above that of a reader.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "Role")]
pub enum Permission {
    #[serde(alias = "Triage")]
    Triage,
    #[serde(alias = "Write")]
    Write,
    #[serde(alias = "Maintain")]
    Maintain,
    #[serde(alias = "Admin")]
    Admin,
}

pub enum FileContent {
    Missing,
    /// A folder, a link, or a file too large for the API.
    Unreadable,
    Bytes(Vec<u8>),
}

impl FileContent {
    /// From the answer of a `contents` route.
    pub(super) fn from_response(response: Result<Value, ForgeError>) -> Result<Self, ForgeError> {
        let file = match response {
            Err(error) if error.is_gone() => return Ok(Self::Missing),
            file => file?,
        };
        let content = file["content"]
            .as_str()
            .filter(|_| file["encoding"] == "base64");
        let bytes =
            content.and_then(|content| BASE64_STANDARD.decode(content.replace('\n', "")).ok());
        // Gitea answers with an empty list for a repository with no commits.
        let has_nothing = file.as_array().is_some_and(Vec::is_empty);
        Ok(bytes.map_or(
            if has_nothing {
                Self::Missing
            } else {
                Self::Unreadable
            },
            Self::Bytes,
        ))
    }
}

/// A forge would take the name of a branch for a commit, too.
pub(super) fn is_commit_id(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

#[async_trait]
pub trait Repository: Send + Sync {
    fn info(&self) -> &RepositoryInfo;

    /// It is learned once, so open the repository anew for a fresh answer.
    async fn audience(&self) -> Result<Audience, ForgeError>;

    /// The same, widened by what it shows that these people have written on an issue.
    async fn audience_with(&self, _people: &[&User]) -> Result<Audience, ForgeError> {
        self.audience().await
    }

    /// For git. Its token, if it has one, outlasts the longest fetch.
    async fn remote(&self) -> Result<Remote, ForgeError>;

    /// Another repository on the same forge, or `None` if there is none that we can see.
    async fn other(&self, name: &str) -> Result<Option<Arc<dyn Repository>>, ForgeError>;

    fn site(&self) -> &Site;

    /// Those that an issue can be given.
    async fn labels(&self) -> Result<Vec<String>, ForgeError>;

    /// Where the configuration may be, the first choice first.
    fn config_folders(&self) -> &'static [&'static str];

    /// A file of the default branch.
    async fn file(&self, path: &str) -> Result<FileContent, ForgeError>;

    /// By its id. It need not be on any branch.
    async fn has_commit(&self, commit: &str) -> Result<bool, ForgeError>;

    /// `None` for someone who may only read.
    async fn permission(&self, login: &str) -> Result<Option<Permission>, ForgeError>;

    /// In doubt, not.
    async fn may_push(&self, login: &str) -> Result<bool, ForgeError> {
        Ok(self.permission(login).await? >= Some(Permission::Write))
    }

    /// The error, unless it is transient, says what access we lack.
    async fn pulls(&self) -> Result<Box<dyn Pulls + '_>, ForgeError>;

    /// The author of what we write.
    async fn own_login(&self) -> Result<String, ForgeError>;

    /// Whether a comment by this author that has our marker is ours.
    async fn is_own(&self, author: &User) -> Result<bool, ForgeError> {
        Ok(author.login.eq_ignore_ascii_case(&self.own_login().await?))
    }

    async fn issue(&self, number: u64) -> Result<Issue, ForgeError>;

    /// Newest first, without pull requests. It stops at about `limit`.
    async fn issues(&self, filter: IssueFilter<'_>, limit: u32) -> Result<Vec<Issue>, ForgeError>;

    async fn create_issue(
        &self,
        title: &str,
        body: &str,
        labels: &[&str],
    ) -> Result<Issue, ForgeError>;

    async fn edit_issue(&self, issue: u64, body: &str) -> Result<(), ForgeError>;

    /// Sets the body and closes it in one request, as not planned where the forge has reasons.
    async fn close_issue(&self, issue: u64, body: &str) -> Result<(), ForgeError>;

    async fn add_label(&self, issue: u64, label: &str) -> Result<(), ForgeError>;

    async fn remove_label(&self, issue: u64, label: &str) -> Result<(), ForgeError>;

    /// Those that we were the last to put on the issue.
    async fn own_labels_on(&self, issue: u64) -> Result<Vec<String>, ForgeError>;

    async fn was_ever_labelled(&self, issue: u64) -> Result<bool, ForgeError>;

    async fn closing(&self, issue: u64) -> Result<Closing, ForgeError>;

    /// Whether the body was edited after this time, or `None` if the forge does not tell.
    async fn was_edited_after(&self, issue: u64, time: Timestamp) -> Option<bool>;

    /// Oldest first.
    async fn comments(&self, issue: u64) -> Result<Vec<Comment>, ForgeError>;

    async fn create_comment(&self, issue: u64, body: &str) -> Result<(), ForgeError>;

    async fn edit_comment(&self, comment: u64, body: &str) -> Result<(), ForgeError>;

    async fn delete_comment(&self, comment: u64) -> Result<(), ForgeError>;

    async fn react(&self, comment: u64, reaction: Reaction) -> Result<(), ForgeError>;

    /// How many thumbs a comment has, up and down.
    async fn thumbs(&self, issue: u64, comment: u64) -> Result<(u32, u32), ForgeError>;

    /// The attachments that a text links to.
    fn attachments(&self, markdown: &str) -> Vec<Attachment>;

    async fn download(&self, issue: u64, url: &Url) -> Result<Vec<u8>, Unread>;

    /// Of a run of this repository's CI.
    async fn failed_logs(&self, run: &CiRun) -> Result<Vec<JobLog>, Unread>;
}
