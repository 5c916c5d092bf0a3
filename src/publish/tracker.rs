//! The repository that has the issues, as it was a moment ago.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{Mutex, OnceCell};

use super::basis::Basis;
use super::circumstances::{Circumstances, Terms};
use super::comment::{OurComment, Slot};
use super::filed;
use crate::config::{ConfigError, RepoConfig};
use crate::forge::{Circle, Comment, Forge, ForgeError, Issue, Repository};

/// It asks the forge for each thing once. Whoever has waited since should [`Self::reopen`] it.
#[derive(Clone)]
pub struct Tracker {
    forge: Arc<dyn Forge>,
    pub repository: Arc<dyn Repository>,
    opened_at: Instant,
    config: Arc<OnceCell<Result<RepoConfig, ConfigError>>>,
    others: Arc<Mutex<BTreeMap<String, Option<Terms>>>>,
}

/// Another repository, from the side of the one whose issues would read it.
pub struct OtherCode {
    pub repository: Arc<dyn Repository>,
    pub readers: Circle,
    pub config: Result<RepoConfig, ConfigError>,
    /// Whether it is open to all, or has not refused the issue's repository under `read_by`.
    pub agrees: bool,
}

impl OtherCode {
    /// `None` if there is none that we can see.
    pub async fn find(own: &dyn Repository, name: &str) -> Result<Option<Self>, ForgeError> {
        let Some(repository) = own.other(name).await? else {
            return Ok(None);
        };
        let config = RepoConfig::load(&*repository).await?;
        let readers = repository.audience().await?.code;
        let own = &own.info().reference;
        Ok(Some(Self {
            agrees: readers == Circle::Everyone
                || repository.info().reference.id == own.id
                || !config
                    .as_ref()
                    .is_ok_and(|config| !config.lets_read(&own.name)),
            repository,
            readers,
            config,
        }))
    }
}

impl Tracker {
    pub fn new(forge: Arc<dyn Forge>, repository: Arc<dyn Repository>) -> Self {
        Self {
            forge,
            repository,
            opened_at: Instant::now(),
            config: Arc::default(),
            others: Arc::default(),
        }
    }

    pub(super) fn age(&self) -> Duration {
        self.opened_at.elapsed()
    }

    pub async fn reopen(&self) -> Result<Self, ForgeError> {
        let repository = self.forge.open(&self.repository.info().reference).await?;
        Ok(Self::new(self.forge.clone(), repository))
    }

    pub async fn config(&self) -> Result<&Result<RepoConfig, ConfigError>, ForgeError> {
        let load = || RepoConfig::load(&*self.repository);
        self.config.get_or_try_init(load).await
    }

    /// With the terms of the repositories under `code`.
    pub async fn circumstances(&self) -> Result<Circumstances, ForgeError> {
        let config = self.config().await?.as_ref().ok();
        let mut now = Circumstances {
            audience: self.repository.audience().await?,
            policy: config.map(RepoConfig::policy),
            wants_review: config.is_some_and(|config| config.review),
            labels: config.map(|config| config.labels.clone()),
            others: BTreeMap::new(),
        };
        let code = config.map_or(&[][..], RepoConfig::code);
        self.add_terms(&mut now, code.to_vec()).await?;
        Ok(now)
    }

    /// Also with the terms of the repositories that these results rest on.
    pub async fn circumstances_of(&self, bases: &[Basis]) -> Result<Circumstances, ForgeError> {
        let mut now = self.circumstances().await?;
        let names = bases.iter().flat_map(Basis::other_repositories);
        self.add_terms(&mut now, names.map(Into::into).collect())
            .await?;
        Ok(now)
    }

    async fn add_terms(
        &self,
        now: &mut Circumstances,
        names: Vec<String>,
    ) -> Result<(), ForgeError> {
        let mut known = self.others.lock().await;
        for name in names.iter().map(|name| name.to_lowercase()) {
            if !known.contains_key(&name) {
                known.insert(name.clone(), self.terms(&name, now).await?);
            }
            now.others
                .extend(known[&name].clone().map(|terms| (name, terms)));
        }
        Ok(())
    }

    async fn terms(&self, name: &str, now: &Circumstances) -> Result<Option<Terms>, ForgeError> {
        if name.eq_ignore_ascii_case(&self.repository.info().reference.name) {
            return Ok(Some(Terms {
                readers: now.audience.code,
                agrees: true,
                policy: now.policy.clone(),
            }));
        }
        let other = OtherCode::find(&*self.repository, name).await?;
        Ok(other.map(|other| Terms {
            readers: other.readers,
            agrees: other.agrees,
            policy: other.config.ok().map(|config| config.policy()),
        }))
    }
}

/// Anyone can write our marker, so the author counts too. Whoever files an issue for triage writes
/// its first comment in their own name, and the bot takes that over.
pub async fn our_comments(
    repository: &dyn Repository,
    issue: &Issue,
    comments: &[Comment],
) -> Result<Vec<OurComment>, ForgeError> {
    let mut ours = Vec::new();
    for comment in comments {
        let Some(slot) = Slot::marked_in(&comment.text) else {
            continue;
        };
        let is_the_filers = filed::is_filed(issue) && comment.author.login == issue.author.login;
        if is_the_filers || repository.is_own(&comment.author).await? {
            ours.push(OurComment {
                id: comment.id,
                slot,
                text: comment.text.clone(),
            });
        }
    }
    Ok(ours)
}
