//! Gitea's deliveries, and catching up on those that did not reach us.

use async_trait::async_trait;
use http::HeaderMap;
use jiff::{SignedDuration, Timestamp};
use secrecy::SecretString;
use serde_json::Value;

use super::client::Gitea;
use super::event::{Events, Payload};
use super::json::{IssueJson, Reader, RepositoryJson};
use super::lists::{readable, unreadable};
use super::{checks, timeline};
use crate::forge::signed::{self, header};
use crate::forge::{
    Check, Delivery, DeliveryError, Event, ForgeError, Gap, Grant, IsServed, Missed, Reading,
    Scope, Webhook, rest,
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
                let changed_at = issue.updated_at.unwrap_or_else(Timestamp::now);
                let since = changed_at.saturating_sub(OVERLAP).unwrap_or(changed_at);
                let name = &repository.full_name;
                let timeline = timeline::read(&self.gitea, name, issue.number, Some(since)).await?;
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

    /// What has happened in a repository or on one of its issues. Each issue has a reading of its
    /// own, and so fails alone.
    async fn readings(
        &self,
        repository: Result<RepositoryJson, ForgeError>,
        gap: Gap,
        is_served: IsServed<'_>,
    ) -> Vec<Reading> {
        let repository = &match repository {
            Ok(found) if found.takes_comments() && is_served(&found.to_ref(), found.owner_id()) => {
                found
            }
            Ok(_) => return Vec::new(),
            Err(error) => return failed(gap, error),
        };
        let changed = match self.changed_issues(repository, gap).await {
            Ok(changed) => changed,
            Err(error) => return failed(gap, error),
        };
        let mut readings = Vec::new();
        for issue in changed.iter().rev() {
            let mut gap = gap;
            gap.scope.issue = Some(issue.number);
            match self.events_on(repository, issue, gap.since).await {
                Err(error) => readings.extend(failed(gap, error)),
                events => readings.push(Reading { gap, events }),
            }
        }
        readings
    }

    async fn changed_issues(
        &self,
        repository: &RepositoryJson,
        gap: Gap,
    ) -> Result<Vec<IssueJson>, ForgeError> {
        let path = [&repository.full_name.api_path()[..], &["issues"]].concat();
        if let Some(number) = gap.scope.issue {
            let number = number.to_string();
            let issue = self.gitea.get(&[&path[..], &[&number]].concat()).await?;
            return Ok(vec![
                readable(&issue).ok_or_else(|| unreadable("the issue"))?,
            ]);
        }
        let since = rest::whole_seconds(gap.since);
        let query = [("type", "issues"), ("state", "all"), ("since", &since)];
        self.gitea.list(&path, &query).await
    }

    async fn events_on(
        &self,
        repository: &RepositoryJson,
        issue: &IssueJson,
        since: Timestamp,
    ) -> Result<Vec<Event>, ForgeError> {
        let events = Events {
            reader: self.reader().await?,
            repository,
            issue,
        };
        let name = &repository.full_name;
        let timeline = timeline::read(&self.gitea, name, issue.number, Some(since)).await?;
        Ok(events.all_since(timeline, since))
    }
}

/// Nothing is left to catch up on in what is deleted, or no longer ours to see.
fn failed(gap: Gap, error: ForgeError) -> Vec<Reading> {
    Vec::from_iter((!error.is_gone()).then_some(Reading {
        gap,
        events: Err(error),
    }))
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
        for entry in self.gitea.raw_list(&["user", "repos"]).await? {
            let Some(repository_id) = entry["id"].as_u64() else {
                continue;
            };
            let gap = Gap {
                scope: Scope {
                    repository_id,
                    issue: None,
                },
                since: settled - OVERLAP,
            };
            let repository = readable(&entry).ok_or_else(|| unreadable("the repository"));
            missed
                .events
                .extend(self.readings(repository, gap, is_served).await);
        }
        Ok(missed)
    }

    async fn read_gap(&self, gap: Gap, is_served: IsServed<'_>) -> Vec<Reading> {
        let id = gap.scope.repository_id.to_string();
        let repository = self.gitea.get(&["repositories", &id]).await;
        self.readings(repository, gap, is_served).await
    }

    async fn check(&self) -> Vec<Check> {
        checks::run(&self.gitea).await
    }
}
