//! The App's credentials, as `bugsleuth setup` stores them.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use crate::util::text;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Credentials {
    pub app_id: String,
    pub private_key: String,
    pub webhook_secret: String,
    /// Of the GitHub that the App is registered with.
    pub github_api_url: String,
    pub github_url: String,
}

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

impl Credentials {
    pub fn read(file: &Path) -> anyhow::Result<Self> {
        let read = || {
            let bytes = std::fs::read(file)?;
            let stored: Stored<serde_json::Value> = serde_json::from_str(&text::decode(&bytes))?;
            ensure!(
                stored.version <= VERSION,
                "a newer release of bugsleuth wrote them: upgrade this one"
            );
            // serde's own message would quote the value.
            serde_json::from_value(stored.content)
                .ok()
                .context("a field is missing or is no text")
        };
        read().with_context(|| format!("cannot read the credentials in {}", file.display()))
    }

    /// For the owner alone. Returns where they went. If the file is there already, nothing is lost:
    /// with `replace` it is kept under another name, and without, these are.
    pub fn write(&self, file: &Path, replace: bool) -> std::io::Result<PathBuf> {
        let mut new =
            tempfile::NamedTempFile::new_in(std::path::absolute(file)?.parent().unwrap_or(file))?;
        new.write_all(&serde_json::to_vec_pretty(&Stored {
            version: VERSION,
            content: self,
        })?)?;
        new.as_file().sync_all()?;
        let beside = |end: &str| {
            file.with_added_extension(format!("{}.{end}", jiff::Timestamp::now().as_millisecond()))
        };
        if replace && file.exists() {
            std::fs::rename(file, beside("old"))?;
        }
        match new.persist_noclobber(file) {
            Ok(_) => Ok(file.into()),
            Err(taken) if taken.error.kind() == ErrorKind::AlreadyExists => {
                let other = beside("new");
                taken.file.persist_noclobber(&other)?;
                Ok(other)
            }
            Err(error) => Err(error.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_format_opens_and_a_newer_one_is_refused() {
        let first = include_str!("../../../fixtures/credentials-1.json");
        let folder =
            crate::util::testing::folder(&[("first", first), ("newer", r#"{"version": 2}"#)]);
        assert_eq!(
            Credentials::read(&folder.path().join("first"))
                .unwrap()
                .webhook_secret,
            "no real secret"
        );
        let error = Credentials::read(&folder.path().join("newer"))
            .err()
            .unwrap();
        assert!(format!("{error:#}").contains("newer release"));
    }
}
