//! `.github/bugsleuth.yml`: what a repository's maintainers decide. It can only narrow what the
//! operator allows. The doc comments below are the descriptions in its JSON Schema.

mod file;
mod load;
#[cfg(test)]
mod tests;
mod values;

use schemars::JsonSchema;
use serde::Deserialize;

pub use self::file::{ConfigError, ConfigFile};
pub use self::values::{LabelFor, Labels, is_bug_label};
use self::values::{List, TestBlock, Text};
use crate::diagnosis::{Level, Policy};
use crate::forge::{ForgeError, Issue, Permission, Repository, is_same_label};
use crate::prove::Plan;

/// What bugsleuth does in this repository.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "bugsleuth")]
pub struct RepoConfig {
    /// Labels and issue types that start a run, in any letter case. By default, any whose last word is `bug`.
    #[serde(deserialize_with = "values::given")]
    trigger_labels: Option<List>,
    /// An issue with one of these labels gets a run only by command.
    skip_labels: List,
    /// Give a new issue with no label the bug label, where it is surely a bug.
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
    #[serde(deserialize_with = "values::patterns")]
    never_read: List,
    /// What the model should know about the project.
    notes: Option<Text<4000>>,
    /// The language of the comment, such as `German`.
    language: Option<Text<40>>,
    /// The least confidence at which a diagnosis, or a stranger's suspects, are posted.
    min_confidence: Level,
    /// With `true`, each result waits on the operator's page until it is published or discarded.
    pub review: bool,
    /// With `true`, `/bugsleuth fix` opens a draft pull request with the posted change.
    pub pull_requests: bool,
    /// The labels that an issue gets for its outcome.
    #[serde(deserialize_with = "values::labels")]
    #[schemars(with = "Option<Labels>")]
    pub labels: Labels,
    /// Up to five repositories to read, as OWNER/REPO. This one is read only if it is among them.
    #[serde(deserialize_with = "values::few_repositories")]
    code: List,
    /// The repositories whose issues may be diagnosed with this one's private code, as OWNER/REPO.
    #[serde(deserialize_with = "values::repositories")]
    read_by: List,
    /// How to run a proposed regression test. It is run only where the bot's operator allows that.
    test: Option<TestBlock>,
    /// The `never_read` of the owner's defaults.
    #[serde(skip)]
    owner_never_reads: Vec<String>,
}

impl Default for RepoConfig {
    fn default() -> Self {
        Self {
            trigger_labels: None,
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
            review: false,
            pull_requests: false,
            labels: Labels::new(),
            code: List::Empty,
            read_by: List::Empty,
            test: None,
            owner_never_reads: Vec::new(),
        }
    }
}

impl RepoConfig {
    /// Our own `confirmed bug` must not start another run.
    pub fn marks_a_bug(&self, label: &str) -> bool {
        let is_trigger = (self.trigger_labels.as_ref())
            .map_or_else(|| values::is_bug_label(label), |list| list.holds(label));
        is_trigger && !self.marks_an_outcome(label)
    }

    fn marks_an_outcome(&self, label: &str) -> bool {
        self.labels.values().any(|own| is_same_label(own, label))
    }

    pub fn is_triggered_by(&self, labels: &[String]) -> bool {
        !self.command_only && labels.iter().any(|label| self.marks_a_bug(label))
    }

    /// Whether its maintainers want any label to start a run.
    pub fn runs_on_labels(&self) -> bool {
        !self.command_only
            && self
                .trigger_labels
                .as_ref()
                .is_none_or(|list| !list.items().is_empty())
    }

    pub fn labels_new_issues(&self) -> bool {
        self.label_new_issues && self.runs_on_labels()
    }

    /// The label to give a bug: the first that is configured, or else the plainest that the repository has.
    pub async fn bug_label(&self, repository: &dyn Repository) -> Result<String, ForgeError> {
        if let Some(first) = self
            .trigger_labels
            .as_ref()
            .and_then(|list| list.items().first())
        {
            return Ok(first.clone());
        }
        let labels = repository
            .labels()
            .await?
            .into_iter()
            .filter(|label| self.marks_a_bug(label));
        Ok(labels
            .min_by_key(String::len)
            .unwrap_or_else(|| "bug".into()))
    }

    /// The issue's labels that may say what it is about.
    pub fn subject_labels(&self, issue: &Issue) -> Vec<String> {
        issue
            .labels
            .iter()
            .filter(|label| !self.marks_a_bug(label) && !self.marks_an_outcome(label))
            .cloned()
            .collect()
    }

    /// Why the issue gets no run without a command, if it gets none.
    pub fn objection(&self, issue: &Issue) -> Option<&'static str> {
        self.command_only
            .then_some("the repository runs on command only")
            .or(self.reason_to_skip(issue))
    }

    /// What speaks against this issue in particular.
    pub fn reason_to_skip(&self, issue: &Issue) -> Option<&'static str> {
        if issue
            .labels
            .iter()
            .any(|label| self.skip_labels.holds(label))
        {
            Some("the issue has a skip label")
        } else {
            (self.skip_assigned && issue.is_assigned).then_some("the issue is assigned")
        }
    }

    pub fn code(&self) -> &[String] {
        self.code.items()
    }

    pub fn lets_read(&self, repository: &str) -> bool {
        self.read_by.holds(repository)
    }

    pub fn test(&self) -> Option<Plan> {
        self.test
            .clone()
            .map(|TestBlock { run, image, setup }| Plan { run, image, setup })
    }

    pub fn policy(&self) -> Policy {
        Policy {
            never_read: self.never_read.items().into(),
            others_never_read: (!self.owner_never_reads.is_empty())
                .then(|| self.owner_never_reads.clone())
                .into_iter()
                .collect(),
            use_model: self.use_model,
            use_images: self.use_images,
            show_changes: self.show_changes,
            notes: self.notes.clone().map(|notes| notes.0),
            language: self.language.clone().map(|language| language.0),
            min_confidence: self.min_confidence,
        }
    }
}
