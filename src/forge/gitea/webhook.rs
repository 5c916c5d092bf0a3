//! Gitea's deliveries, and catching up on those that did not reach us.

use async_trait::async_trait;
use http::HeaderMap;
use jiff::{SignedDuration, Timestamp};
use secrecy::SecretString;
use serde_json::Value;

use super::client::Gitea;
use super::event::{Events, Payload};
use super::json::{IssueJson, Reader, RepositoryJson};
use super::{checks, timeline};
use crate::forge::signed::{self, header};
use crate::forge::{
    Check, Delivery, DeliveryError, Event, ForgeError, Grant, IsServed, Missed, Webhook, rest,
};

const UNUSED: &str = "bugsleuth does not use this event";
/// A delivery may lag behind its event, and Gitea's clock may differ from ours.
const OVERLAP: SignedDuration = SignedDuration::from_mins(5);

pub struct GiteaWebhook {
    pub gitea: Gitea,
    pub secret: SecretString,
}

impl GiteaWebhook {
    async fn reader(&self) -> Result<Reader<'_>, ForgeError> {
        Ok(Reader {
            site: &self.gitea.site,
            own_login: self.gitea.login().await?,
        })
    }

    async fn interpret(
        &self,
        name: &str,
        action: &str,
        payload: Payload,
    ) -> Result<Delivery, ForgeError> {
        let repository = &payload.repository;
        if (name, action) == ("repository", "deleted") {
            return Ok(Delivery::Removed {
                grant: Grant::OWN,
                repositories: Some(vec![repository.id]),
            });
        }
        let Some(issue) = payload
            .issue
            .as_ref()
            .filter(|issue| issue.pull_request.is_none())
        else {
            return Ok(Delivery::Ignored(UNUSED));
        };
        let events = Events {
            reader: self.reader().await?,
            repository,
            issue,
        };
        Ok(Delivery::OnIssue(match (name, action, payload.comment) {
            ("issues", "opened", _) => vec![events.opened()],
            ("issues", "closed", _) => vec![events.closed()],
            ("issues", "label_updated" | "reopened", _) => {
                let timeline =
                    timeline::read(&self.gitea, &repository.full_name, issue.number).await?;
                let changed_at = issue.updated_at.unwrap_or_else(Timestamp::now);
                let since = changed_at.saturating_sub(OVERLAP).unwrap_or(changed_at);
                match action {
                    "reopened" => Vec::from_iter(events.reopened_since(&timeline, since)),
                    _ => events.labelled_since(&timeline, since),
                }
            }
            ("issues", "deleted", _) => {
                return Ok(Delivery::IssueDeleted {
                    repository_id: repository.id,
                    issue: issue.number,
                });
            }
            ("issue_comment", "created", Some(comment)) => vec![events.commented(comment)],
            (_, "edited", _) => vec![events.edited(payload.sender.as_ref())],
            _ => return Ok(Delivery::Ignored(UNUSED)),
        }))
    }

    async fn events_in(
        &self,
        repository: &RepositoryJson,
        since: Timestamp,
    ) -> Result<Vec<Event>, ForgeError> {
        let name = &repository.full_name;
        let time = rest::whole_seconds(since);
        let query = [("type", "issues"), ("state", "all"), ("since", &time)];
        let path = [&name.api_path()[..], &["issues"]].concat();
        let changed: Vec<IssueJson> = self.gitea.pages(&path, &query, usize::MAX).await?;
        let mut all = Vec::new();
        for issue in changed.iter().rev() {
            let events = Events {
                reader: self.reader().await?,
                repository,
                issue,
            };
            match timeline::read(&self.gitea, name, issue.number).await {
                Err(error) if error.is_gone() => {}
                timeline => all.extend(events.all_since(timeline?, since)),
            }
        }
        Ok(all)
    }
}

#[async_trait]
impl Webhook for GiteaWebhook {
    /// Forgejo sends Gitea's headers beside its own.
    fn delivery_id<'a>(&self, headers: &'a HeaderMap) -> Option<&'a str> {
        header(headers, "x-gitea-delivery")
    }

    async fn read(&self, headers: &HeaderMap, body: &[u8]) -> Result<Delivery, DeliveryError> {
        let (name, json) = signed::open(&self.secret, headers, body, "X-Gitea-Event")?;
        if !["issues", "issue_comment", "repository"].contains(&name) {
            return Ok(Delivery::Ignored(UNUSED));
        }
        let mut json: Value = serde_json::from_slice(&json).map_err(DeliveryError::malformed)?;
        let action = json.get_mut("action").map(Value::take).unwrap_or_default();
        let payload = serde_json::from_value(json).map_err(DeliveryError::malformed)?;
        Ok(self
            .interpret(name, action.as_str().unwrap_or_default(), payload)
            .await?)
    }

    /// On its first start the bot has missed nothing, whatever was labelled before.
    async fn missed(
        &self,
        settled: Option<Timestamp>,
        is_served: IsServed<'_>,
    ) -> Result<Missed, ForgeError> {
        let mut missed = Missed::default();
        let Some(settled) = settled else {
            return Ok(missed);
        };
        let mut repositories = self.gitea.own_repositories().await?;
        repositories.retain(|repository| is_served(&repository.to_ref(), repository.owner_id()));
        for repository in repositories {
            match self.events_in(&repository, settled - OVERLAP).await {
                Ok(events) => missed.events.extend(events),
                Err(error) if error.is_transient() => return Err(error),
                Err(error) => {
                    tracing::warn!("cannot catch up on {}: {error}", repository.full_name)
                }
            }
        }
        Ok(missed)
    }

    async fn check(&self) -> Vec<Check> {
        checks::run(&self.gitea).await
    }
}
