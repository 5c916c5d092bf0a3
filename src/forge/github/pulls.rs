//! Pull requests on GitHub.

use async_trait::async_trait;
use http::Method;
use serde_json::{Value, json};

use super::client::RepositoryClient;
use crate::forge::pulls::{Draft, Numbered, Pull, Pulls};
use crate::forge::{ForgeError, Repository};
use crate::repo::remote::Remote;

pub struct GitHubPulls(pub RepositoryClient);

#[async_trait]
impl Pulls for GitHubPulls {
    async fn remote(&self) -> Result<Remote, ForgeError> {
        self.0.remote().await
    }

    async fn default_branch(&self) -> Result<String, ForgeError> {
        let repository: Value = self.0.get(&[]).await?;
        Ok(repository["default_branch"]
            .as_str()
            .unwrap_or_default()
            .into())
    }

    async fn committer_of(&self, commit: &str) -> Result<String, ForgeError> {
        let commit: Value = self.0.get(&["git", "commits", commit]).await?;
        Ok(commit["committer"]["email"]
            .as_str()
            .unwrap_or_default()
            .into())
    }

    async fn latest_from(&self, branch: &str) -> Result<Option<Pull>, ForgeError> {
        let head = format!("{}:{branch}", self.0.name.owner());
        let query = [("head", &*head), ("state", "all")];
        let pulls: Vec<Value> = self.0.pages(&["pulls"], &query, 1).await?;
        Ok(pulls
            .iter()
            .filter_map(Pull::from_json)
            .max_by_key(|pull| (pull.is_open, pull.number)))
    }

    async fn open_pull(&self, draft: &Draft<'_>) -> Result<u64, ForgeError> {
        let fields = json!({
            "head": draft.branch, "base": draft.base, "title": draft.title, "body": draft.body, "draft": true,
        });
        let opened: Numbered = self.0.call(Method::POST, &["pulls"], Some(fields)).await?;
        Ok(opened.number)
    }

    async fn edit_pull(&self, number: u64, draft: &Draft<'_>) -> Result<(), ForgeError> {
        let fields = json!({"base": draft.base, "body": draft.body});
        (self.0)
            .write(Method::PATCH, &["pulls", &number.to_string()], Some(fields))
            .await
    }
}
