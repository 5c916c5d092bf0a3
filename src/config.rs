//! `.github/bugsleuth.yml`: what a repository's maintainers decide. It can only narrow what the
//! operator allows. The doc comments below are the descriptions in its JSON Schema.

use std::path::Path;

use anyhow::Context;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use crate::diagnosis::{Level, Policy, path_matcher};
use crate::forge::{self, FileContent, ForgeError, Issue, Permission, Repository};
use crate::investigate::{Retry, RunError};
use crate::render::inert;
use crate::repo;
use crate::util::text;

const MAX_BYTES: usize = 64 << 10;

/// What bugsleuth does in this repository.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "bugsleuth")]
pub struct RepoConfig {
    /// Labels and issue types that start a run, in any letter case. By default `bug`.
    trigger_labels: List,
    /// An issue with one of these labels gets a run only by command.
    skip_labels: List,
    /// Give a new issue with no label the first trigger label, where it is surely a bug.
    label_new_issues: bool,
    /// Run only on `/diagnose`.
    command_only: bool,
    /// An assigned issue gets a run only by command.
    skip_assigned: bool,
    /// The least role that may give commands. By default `triage`.
    pub command_role: Permission,
    /// With `false`, no code goes to a model and the bot posts ranked suspects.
    use_model: bool,
    /// With `false`, no image goes to a model. Secrets in an image cannot be withheld.
    use_images: bool,
    /// With `false`, a change is proposed in words only, with no diff and no test.
    show_changes: bool,
    /// Paths to hide from every tool, map and comment, written as in `.gitignore`.
    #[serde(deserialize_with = "patterns")]
    never_read: List,
    /// What the model should know about the project.
    notes: Option<Text<4000>>,
    /// The language of the comment, such as `German`.
    language: Option<Text<40>>,
    /// The least confidence at which a diagnosis, or a stranger's suspects, are posted.
    min_confidence: Level,
}

impl Default for RepoConfig {
    fn default() -> Self {
        Self {
            trigger_labels: List::One("bug".into()),
            skip_labels: List::Empty,
            label_new_issues: false,
            command_only: false,
            skip_assigned: false,
            command_role: Permission::Triage,
            use_model: true,
            use_images: true,
            show_changes: true,
            never_read: List::Empty,
            notes: None,
            language: None,
            min_confidence: Level::Low,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a text or a list of texts")]
enum List {
    Many(Vec<String>),
    One(String),
    Empty,
}

impl List {
    fn items(&self) -> &[String] {
        match self {
            Self::Many(items) => items,
            Self::One(item) => std::slice::from_ref(item),
            Self::Empty => &[],
        }
    }

    fn holds(&self, name: &str) -> bool {
        self.items()
            .iter()
            .any(|item| item.to_lowercase() == name.to_lowercase())
    }
}

fn patterns<'de, D: Deserializer<'de>>(deserializer: D) -> Result<List, D::Error> {
    let list = List::deserialize(deserializer)?;
    path_matcher(list.items()).map_err(serde::de::Error::custom)?;
    Ok(list)
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline, extend("maxLength" = MAX))]
struct Text<const MAX: usize>(String);

impl<const MAX: usize> TryFrom<String> for Text<MAX> {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.chars().count() > MAX {
            return Err(format!("the text is longer than {MAX} characters"));
        }
        Ok(Self(text))
    }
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

fn paths_in(folders: &[&str]) -> Vec<String> {
    let both = |folder| ["yml", "yaml"].map(|end| format!("{folder}/bugsleuth.{end}"));
    folders.iter().flat_map(both).collect()
}

impl RepoConfig {
    /// From the default branch, whichever branch a run reads.
    pub async fn load(
        repository: &dyn Repository,
    ) -> Result<Result<Self, ConfigError>, ForgeError> {
        for path in &paths_in(repository.config_folders()) {
            match repository.file(path).await? {
                FileContent::Missing => {}
                FileContent::Unreadable => return Ok(Self::parse(path, None)),
                FileContent::Bytes(bytes) => return Ok(Self::parse(path, Some(&bytes))),
            }
        }
        Ok(Ok(Self::default()))
    }

    /// Of a repository on this machine, as it is now, whichever revision a run reads.
    pub fn read(folder: &Path) -> anyhow::Result<Self> {
        for path in &paths_in(&forge::CONFIG_FOLDERS) {
            if let Some(bytes) =
                repo::read_top_file(folder, path).with_context(|| format!("cannot read {path}"))?
            {
                return Ok(Self::parse(path, Some(&bytes))?);
            }
        }
        Ok(Self::default())
    }

    fn parse(path: &str, file: Option<&[u8]>) -> Result<Self, ConfigError> {
        let error_at = |line, cause: &str| ConfigError {
            path: path.into(),
            line,
            cause: text::clip(cause, 300).into(),
        };
        let bytes = file.filter(|bytes| bytes.len() <= MAX_BYTES);
        let bytes =
            bytes.ok_or_else(|| error_at(1, "it must be a plain file of at most 64 KiB"))?;
        let config: Option<Self> =
            serde_saphyr::from_str(&text::decode(bytes)).map_err(|error| {
                let message = error.without_snippet().to_string();
                let cause = message
                    .rsplit_once(" at line ")
                    .map_or(&*message, |(cause, _)| cause);
                error_at(error.location().map_or(1, |place| place.line()), cause)
            })?;
        Ok(config.unwrap_or_default())
    }

    pub fn is_triggered_by(&self, labels: &[String]) -> bool {
        !self.command_only && labels.iter().any(|label| self.trigger_labels.holds(label))
    }

    pub fn label_for_new_bugs(&self) -> Option<&str> {
        self.trigger_labels
            .items()
            .first()
            .filter(|_| self.label_new_issues)
            .map(String::as_str)
    }

    /// Why the issue gets no run without a command, if it gets none.
    pub fn objection(&self, issue: &Issue) -> Option<&'static str> {
        let objections = [
            (self.command_only, "the repository runs on command only"),
            (
                issue
                    .labels
                    .iter()
                    .any(|label| self.skip_labels.holds(label)),
                "the issue has a skip label",
            ),
            (
                self.skip_assigned && issue.is_assigned,
                "the issue is assigned",
            ),
        ];
        objections
            .into_iter()
            .find_map(|(applies, reason)| applies.then_some(reason))
    }

    pub fn policy(&self) -> Policy {
        Policy {
            never_read: self.never_read.items().into(),
            use_model: self.use_model,
            use_images: self.use_images,
            show_changes: self.show_changes,
            notes: self.notes.clone().map(|notes| notes.0),
            language: self.language.clone().map(|language| language.0),
            min_confidence: self.min_confidence,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::repo::snapshot::Snapshot;
    use crate::util::testing;

    fn parse(file: &str) -> Result<RepoConfig, ConfigError> {
        RepoConfig::parse(".github/bugsleuth.yml", Some(file.as_bytes()))
    }

    #[test]
    fn a_file_as_people_save_it_reads_as_the_clean_one() {
        let clean =
            parse("skip_labels: [wontfix]\nuse_model: false\ncommand_role: write\n").unwrap();
        let saved = "\u{feff}---\r\n# ours\r\nskip_labels:\r\n- 'wontfix'\r\nuse_model: no\r\ncommand_role: Write";
        assert_eq!(parse(saved).unwrap(), clean);
        for empty in ["", "# nothing yet\n", "---\n", "skip_labels:\n"] {
            assert_eq!(parse(empty).unwrap(), RepoConfig::default(), "{empty:?}");
        }
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (second_line, word) in [
            ("model: openai:big", "model"),
            ("command_role: read", "triage"),
            ("use_model: perhaps", "bool"),
            ("never_read: ['a[']", "a["),
            ("skip_labels: {a: b}", "list"),
            ("command_only: false", "duplicate"),
            (&format!("language: {}", "x".repeat(41)), "40"),
            ("notes: a: b", "mapping"),
        ] {
            let error = parse(&format!("command_only: true\n{second_line}\n")).unwrap_err();
            assert!(error.line == 2 && error.cause.contains(word), "{error}");
        }
    }

    #[test]
    fn hidden_paths_may_be_written_in_any_usual_way() {
        let folder = testing::folder(&[("a/b/c.py", "x"), ("d.py", "x")]);
        for pattern in ["a", "a/", "/a/**", "./a/b", r"a\b", "c.py", "a/b/*.py"] {
            let mut snapshot = Snapshot::from_folder(folder.path()).unwrap();
            parse(&format!("never_read: '{pattern}'"))
                .unwrap()
                .policy()
                .hide_in(&mut snapshot);
            assert_eq!(
                (snapshot.files().len(), snapshot.path(0)),
                (1, "d.py"),
                "{pattern}"
            );
        }
    }

    #[test]
    fn a_mangled_file_is_read_or_has_a_mistake_on_one_of_its_lines() {
        testing::for_mangled(
            500,
            "never_read: [a/*, b]\nnotes: |\n  text\nuse_model: true\n",
            |file| {
                assert!(
                    parse(file).err().is_none_or(|error| error.line <= 9),
                    "{file:?}"
                );
            },
        );
    }

    #[test]
    fn the_published_schema_is_current() {
        let schema = serde_json::to_value(schemars::schema_for!(RepoConfig)).unwrap();
        let published: serde_json::Value =
            serde_json::from_str(include_str!("../docs/bugsleuth.schema.json")).unwrap();
        assert!(
            schema == published,
            "docs/bugsleuth.schema.json should be:\n{schema:#}"
        );
    }
}
