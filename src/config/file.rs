//! One configuration file: its mistakes, and how it combines with the owner's defaults.

use std::collections::BTreeMap;

use serde::de::{DeserializeOwned, IgnoredAny};

use super::RepoConfig;
use crate::investigate::{Retry, RunError};
use crate::render::inert;
use crate::util::text;

const MAX_BYTES: usize = 64 << 10;

#[derive(Default)]
pub struct ConfigFile {
    pub(super) config: RepoConfig,
    /// Those that the file sets, even if to their default.
    keys: BTreeMap<String, IgnoredAny>,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{path} has a mistake on line {line}: {cause}")]
pub struct ConfigError {
    pub path: String,
    pub line: u64,
    /// It may quote the file.
    pub cause: String,
}

impl From<ConfigError> for RunError {
    fn from(error: ConfigError) -> Self {
        let public = format!(
            "`{}` has a mistake on line {}: {}. No model is asked until it is mended.",
            error.path,
            error.line,
            inert::code(&error.cause)
        );
        Self::new(Retry::Never, public, error)
    }
}

impl ConfigFile {
    /// `file` is `None` for something that is not a plain file.
    pub fn parse(path: &str, file: Option<&[u8]>) -> Result<Self, ConfigError> {
        let bytes = file
            .filter(|bytes| bytes.len() <= MAX_BYTES)
            .ok_or_else(|| ConfigError {
                path: path.into(),
                line: 1,
                cause: "it must be a plain file of at most 64 KiB".into(),
            })?;
        let yaml = text::decode(bytes);
        Ok(Self {
            config: from_yaml(path, &yaml)?,
            keys: from_yaml(path, &yaml)?,
        })
    }

    pub fn config(&self) -> &RepoConfig {
        &self.config
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.keys.keys().map(String::as_str)
    }

    /// The owner's defaults fill in what this file leaves out, and what they forbid stays forbidden.
    /// Which repositories read each other is never inherited.
    pub(super) fn over(self, defaults: RepoConfig) -> RepoConfig {
        let Self { mut config, keys } = self;
        config.use_model &= defaults.use_model;
        config.use_images &= defaults.use_images;
        config.owner_never_reads = defaults.never_read.items().into();
        macro_rules! inherit {
            ($($key:ident),*) => {
                $(if !keys.contains_key(stringify!($key)) {
                    config.$key = defaults.$key;
                })*
            };
        }
        inherit!(
            trigger_labels,
            skip_labels,
            label_new_issues,
            command_only,
            skip_assigned,
            command_role,
            show_changes,
            notes,
            language,
            min_confidence,
            review,
            pull_requests,
            labels
        );
        config
    }
}

fn from_yaml<T: DeserializeOwned + Default>(path: &str, yaml: &str) -> Result<T, ConfigError> {
    let value: Option<T> = serde_saphyr::from_str(yaml).map_err(|error| {
        let message = error.without_snippet().to_string();
        let cause = message
            .rsplit_once(" at line ")
            .map_or(&*message, |(cause, _)| cause);
        let line = error.location().map_or(1, |place| place.line());
        let has_second_colon = yaml
            .lines()
            .nth(line.saturating_sub(1) as usize)
            .is_some_and(|text| text.matches(": ").count() > 1);
        let hint = if has_second_colon {
            "; put a text that holds a colon in quotes"
        } else if cause.contains("alias") {
            "; put a pattern that starts with * in quotes"
        } else {
            ""
        };
        ConfigError {
            path: path.into(),
            line,
            cause: format!("{}{hint}", text::clip(cause, 300)),
        }
    })?;
    Ok(value.unwrap_or_default())
}
