//! Finding a repository's configuration, on its forge or on this machine.

use std::path::Path;

use anyhow::Context;

use super::RepoConfig;
use super::file::{ConfigError, ConfigFile};
use crate::forge::{self, FileContent, ForgeError, Repository};
use crate::repo;

/// The owner's repository whose configuration gives the defaults for all the others.
const DEFAULTS: &str = ".github";

fn paths_in(folders: &[&str]) -> Vec<String> {
    let both = |folder| ["yml", "yaml"].map(|end| format!("{folder}/bugsleuth.{end}"));
    folders.iter().flat_map(both).collect()
}

impl RepoConfig {
    /// From the default branch, whichever branch a run reads, and over the owner's defaults.
    pub async fn load(
        repository: &dyn Repository,
    ) -> Result<Result<Self, ConfigError>, ForgeError> {
        let (own, defaults) = tokio::try_join!(
            first_file(repository, paths_in(repository.config_folders())),
            owners_defaults(repository)
        )?;
        let own = match own {
            Err(error) => {
                let audience = repository.audience().await?;
                Err(error.unquoted_if(!audience.may_see(audience.code)))
            }
            own => own,
        };
        Ok(own.and_then(|own| Ok(own.over(defaults?))))
    }

    /// Of a repository on this machine, as it is now, whichever revision a run reads.
    pub fn read(folder: &Path) -> anyhow::Result<Self> {
        Ok(ConfigFile::find_in(folder)?
            .map(|(_, file)| file.config)
            .unwrap_or_default())
    }
}

impl ConfigError {
    /// The cause quotes the file, and goes into a comment.
    fn unquoted_if(mut self, is_private: bool) -> Self {
        if is_private {
            self.cause = "bugsleuth config check says which".into();
        }
        self
    }
}

impl ConfigFile {
    /// With its path in the repository.
    pub fn find_in(folder: &Path) -> anyhow::Result<Option<(String, Self)>> {
        for path in paths_in(&forge::CONFIG_FOLDERS) {
            if let Some(bytes) =
                repo::read_top_file(folder, &path).with_context(|| format!("cannot read {path}"))?
            {
                let file = Self::parse(&path, Some(&bytes))?;
                return Ok(Some((path, file)));
            }
        }
        Ok(None)
    }
}

async fn first_file(
    repository: &dyn Repository,
    paths: Vec<String>,
) -> Result<Result<ConfigFile, ConfigError>, ForgeError> {
    for path in &paths {
        match repository.file(path).await? {
            FileContent::Missing => {}
            FileContent::Unreadable => return Ok(ConfigFile::parse(path, None)),
            FileContent::Bytes(bytes) => return Ok(ConfigFile::parse(path, Some(&bytes))),
        }
    }
    Ok(Ok(ConfigFile::default()))
}

async fn owners_defaults(
    repository: &dyn Repository,
) -> Result<Result<RepoConfig, ConfigError>, ForgeError> {
    let (owner, name) = repository
        .info()
        .reference
        .name
        .split_once('/')
        .unwrap_or_default();
    let shared = if name == DEFAULTS {
        None
    } else {
        repository.other(&format!("{owner}/{DEFAULTS}")).await?
    };
    let Some(shared) = shared else {
        return Ok(Ok(RepoConfig::default()));
    };
    // People keep such files at the top of that repository as often as in its folder.
    let mut paths = paths_in(shared.config_folders());
    paths.push("bugsleuth.yml".into());
    // An error quotes the file, and a model may repeat the notes.
    let must_stay_private = !repository
        .audience()
        .await?
        .may_see(shared.audience().await?.code);
    Ok(match first_file(&*shared, paths).await? {
        Ok(ConfigFile { config, .. }) => Ok(RepoConfig {
            notes: config.notes.filter(|_| !must_stay_private),
            ..config
        }),
        Err(error) => Err(ConfigError {
            path: format!("{owner}/{DEFAULTS}/{}", error.path),
            ..error.unquoted_if(must_stay_private)
        }),
    })
}
