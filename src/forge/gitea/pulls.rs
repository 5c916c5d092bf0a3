//! Pull requests on Gitea, and who may push.

use async_trait::async_trait;
use http::{Method, StatusCode};
use serde_json::{Value, json};

use super::lists::Hiding;
use super::repository::GiteaRepository;
use crate::forge::pulls::{Draft, Numbered, Pull, Pulls};
use crate::forge::{ForgeError, Permission, Repository};
use crate::repo::remote::Remote;

#[async_trait]
impl Pulls for &GiteaRepository {
    async fn remote(&self) -> Result<Remote, ForgeError> {
        Repository::remote(*self).await
    }

    async fn default_branch(&self) -> Result<String, ForgeError> {
        let repository: Value = self.get(&[]).await?;
        Ok(repository["default_branch"]
            .as_str()
            .unwrap_or_default()
            .into())
    }

    async fn committer_of(&self, commit: &str) -> Result<String, ForgeError> {
        let commit: Value = self.get(&["git", "commits", commit]).await?;
        Ok(commit["commit"]["committer"]["email"]
            .as_str()
            .unwrap_or_default()
            .into())
    }

    /// The route that takes a branch gives the oldest.
    async fn latest_from(&self, branch: &str) -> Result<Option<Pull>, ForgeError> {
        let if_it_fits = |pull: Value| {
            let head = &pull["head"];
            let fits = head["label"] == branch && head["repo_id"] == pull["base"]["repo_id"];
            Pull::from_json(&pull).filter(|_| fits)
        };
        let path = self.path(&["pulls"]);
        for state in ["open", "closed"] {
            let query = [("state", state), ("poster", self.gitea.login().await?)];
            let found = (self.gitea).list_with(&path, &query, Hiding::BeforePaging, 1, if_it_fits);
            if let Some(pull) = found.await?.into_iter().max_by_key(|pull| pull.number) {
                return Ok(Some(pull));
            }
        }
        Ok(None)
    }

    /// Gitea knows a draft by its title.
    async fn open_pull(&self, draft: &Draft<'_>) -> Result<u64, ForgeError> {
        let title = format!("WIP: {}", draft.title);
        let fields =
            json!({"head": draft.branch, "base": draft.base, "title": title, "body": draft.body});
        let path = self.path(&["pulls"]);
        let opened: Numbered = self.gitea.call(Method::POST, &path, Some(fields)).await?;
        Ok(opened.number)
    }

    async fn edit_pull(&self, number: u64, draft: &Draft<'_>) -> Result<(), ForgeError> {
        let fields = json!({"base": draft.base, "body": draft.body});
        (self.write(Method::PATCH, &["pulls", &number.to_string()], fields)).await
    }
}

impl GiteaRepository {
    /// Those who can be assigned are the writers, and the members of teams that only write issues or
    /// read pull requests. So where there is no such team, they are the writers.
    pub(super) async fn is_writer(&self, login: &str) -> Result<bool, ForgeError> {
        let role = self.role(login).await?;
        if role != Some(Permission::Triage) {
            return Ok(role.is_some());
        }
        let teams = match self.get::<Vec<Value>>(&["teams"]).await {
            // The owner is a person.
            Err(error) if error.status() == Some(StatusCode::METHOD_NOT_ALLOWED) => {
                return Ok(true);
            }
            teams => ForgeError::unless_refused(teams)?,
        };
        let writes = |level: &Value| matches!(level.as_str(), Some("write" | "admin" | "owner"));
        let is_plain = |team: &Value| {
            let units = &team["units_map"];
            let can_be_assigned = units["repo.pulls"] == "read"
                || (units.as_object()).is_none_or(|units| units.values().any(writes));
            writes(&units["repo.code"]) || !can_be_assigned
        };
        Ok(teams.is_some_and(|teams| teams.iter().all(is_plain)))
    }

    /// Gitea checks a token's scope before it looks at the request, and this one is empty.
    pub(super) async fn check_pull_access(&self) -> Result<(), ForgeError> {
        match self.write(Method::POST, &["pulls"], json!({})).await {
            Err(error) if error.status() != Some(StatusCode::UNPROCESSABLE_ENTITY) => Err(error.with_remedy(
                "it takes the scope write:repository, and pull requests must be on in the repository",
            )),
            _ => Ok(()),
        }
    }
}
