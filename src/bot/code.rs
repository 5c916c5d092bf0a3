//! Which repositories a run reads. An issue must not become a way to read other code, so another
//! repository is read only if it is public or has agreed, and only as its own configuration allows.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;

use super::settings::BotSettings;
use crate::config::RepoConfig;
use crate::diagnosis::Policy;
use crate::forge::{Circle, Repository};
use crate::investigate::{Code, LocalCode, Retry, Revision, RunError, Submodules};
use crate::publish::OtherCode;
use crate::render::inert;
use crate::repo::parts::Part;
use crate::repo::submodules::Submodule;
use crate::util::data_dir::DataDir;

/// On whose behalf other repositories are read.
#[derive(Clone)]
pub struct Reader {
    /// The one that has the issue.
    pub repository: Arc<dyn Repository>,
    pub max_bytes: u64,
    /// Someone who names a repository at the terminal reads it with their own token, and posts nothing.
    pub needs_consent: bool,
}

impl Reader {
    pub fn new(repository: Arc<dyn Repository>, settings: Option<&BotSettings>) -> Self {
        Self {
            repository,
            max_bytes: settings.map_or(u64::MAX, |settings| settings.max_repository_bytes),
            needs_consent: true,
        }
    }

    /// The code of the repositories in `names`, or `own` if there are none, and what all of them allow.
    /// The issue's own repository comes first if it is among them. Only the first has its history read.
    pub async fn code(
        &self,
        own: Code,
        names: &[String],
        mut policy: Policy,
    ) -> Result<(Code, Policy), RunError> {
        let own_reference = &self.repository.info().reference;
        let mut reads_own = names.is_empty();
        let mut others: Vec<Other> = Vec::new();
        let mut unread = Vec::new();
        for name in names {
            if name.eq_ignore_ascii_case(&own_reference.name) {
                reads_own = true;
                continue;
            }
            match self.other(name).await? {
                Some(other) if other.id() == own_reference.id => reads_own = true,
                Some(other) if others.iter().any(|known| known.id() == other.id()) => {}
                Some(other) => {
                    policy = policy.and(other.policy.for_whole_run());
                    others.push(other);
                }
                None => unread.push(name.clone()),
            }
        }

        let submodules_of = |parent: &str| OnForge {
            reader: Self {
                needs_consent: true,
                ..self.clone()
            },
            parent: parent.into(),
            uses_model: policy.use_model,
        };
        let mut codes = Vec::new();
        for other in others {
            let is_first = !reads_own && codes.is_empty();
            let revision = own
                .revision()
                .filter(|_| is_first)
                .cloned()
                .unwrap_or(Revision::DefaultBranch);
            let submodules = submodules_of(&other.repository.info().reference.name);
            codes.push(
                other
                    .into_code(revision, false, own.data())
                    .await?
                    .with_submodules(submodules),
            );
        }
        let first = if reads_own {
            own.with_submodules(submodules_of(&own_reference.name))
        } else if codes.is_empty() {
            return Err(refusal(&unread, &own_reference.name));
        } else {
            codes.remove(0)
        };
        Ok((first.beside(codes, unread), policy))
    }

    pub async fn may_read(&self, name: &str) -> Result<bool, RunError> {
        Ok(self.other(name).await?.is_some())
    }

    /// `None` whatever the reason, so that no issue can tell whether a private repository exists.
    async fn other(&self, name: &str) -> Result<Option<Other>, RunError> {
        let refused = |why: &dyn std::fmt::Display| {
            tracing::warn!("{name} is not read: {why}");
            Ok(None)
        };
        let Some(other) = OtherCode::find(&*self.repository, name).await? else {
            return refused(&"it does not exist, or the bot has no access to it");
        };
        let config = match other.config {
            Ok(config) => config,
            Err(mistake) => return refused(&mistake),
        };
        let own = &self.repository.info().reference;
        if self.needs_consent && !other.agrees {
            return refused(&format!(
                "it is private, and its `read_by` does not name {}",
                own.name
            ));
        }
        if other.repository.info().bytes > self.max_bytes {
            return refused(&"it is larger than BUGSLEUTH_MAX_REPOSITORY_SIZE");
        }
        Ok(Some(Other {
            policy: config.policy(),
            repository: other.repository,
            readers: other.readers,
        }))
    }
}

fn refusal(names: &[String], own: &str) -> RunError {
    let names: Vec<_> = names.iter().map(|name| inert::code(name)).collect();
    let public = format!(
        "The code in {} cannot be read. A repository must be public, or name {} under `read_by` in its own configuration, and the bot needs access to it.",
        names.join(", "),
        inert::code(own)
    );
    RunError::new(Retry::Never, public.clone(), public)
}

/// A repository that may be read.
struct Other {
    repository: Arc<dyn Repository>,
    readers: Circle,
    policy: Policy,
}

impl Other {
    fn id(&self) -> u64 {
        self.repository.info().reference.id
    }

    async fn into_code(
        self,
        revision: Revision,
        is_submodule: bool,
        data: &DataDir,
    ) -> Result<Code, RunError> {
        let info = self.repository.info();
        let part = Part {
            name: info.reference.name.clone(),
            folder: String::new(),
            web: Some(info.web.clone()),
            commit: None,
            is_submodule,
            is_private: self.readers != Circle::Everyone,
        };
        Ok(
            Code::remote(self.repository.remote().await?, revision, data)
                .foreign(part, self.policy),
        )
    }
}

struct OnForge {
    reader: Reader,
    parent: String,
    uses_model: bool,
}

#[async_trait]
impl Submodules for OnForge {
    async fn open(&self, submodule: &Submodule, data: &DataDir) -> Result<Option<Code>, RunError> {
        let own = &self.reader.repository;
        let name = submodule
            .address
            .as_ref()
            .and_then(|address| own.site().submodule_repository(&self.parent, address));
        let (Some(name), Some(commit)) = (name, &submodule.commit) else {
            return Ok(None);
        };
        // Nobody has asked for a submodule, so it is left out where it would cost the whole run its model or its comment.
        let audience = own.audience().await?;
        let fits = |other: &Other| {
            (other.policy.use_model || !self.uses_model) && audience.may_see(other.readers)
        };
        match self.reader.other(&name).await?.filter(fits) {
            Some(other) => Ok(Some(
                other
                    .into_code(Revision::Pinned(commit.clone()), true, data)
                    .await?,
            )),
            None => Ok(None),
        }
    }
}

/// The submodules that are checked out in a work tree.
pub struct OnDisk {
    pub folder: PathBuf,
    pub uses_model: bool,
}

#[async_trait]
impl Submodules for OnDisk {
    async fn open(&self, submodule: &Submodule, data: &DataDir) -> Result<Option<Code>, RunError> {
        let path = self.folder.join(&submodule.path);
        if submodule.commit.is_none() || path.is_symlink() || !path.join(".git").exists() {
            return Ok(None);
        }
        let policy = RepoConfig::read(&path)
            .map_err(|error| RunError::internal(Retry::Never, error))?
            .policy();
        let part = Part {
            name: submodule.path.clone(),
            folder: String::new(),
            web: None,
            commit: None,
            is_submodule: true,
            is_private: false,
        };
        let code = LocalCode {
            path,
            revision: submodule.commit.clone(),
            report_file: None,
        };
        Ok((policy.use_model || !self.uses_model)
            .then(|| Code::local(code, data).foreign(part, policy)))
    }
}
