//! How things are now: who reads the issue, and what the repositories allow.

use std::collections::BTreeMap;

use super::basis::{Basis, Home};
use crate::config::Labels;
use crate::diagnosis::Policy;
use crate::forge::{Audience, Circle, Issue, IssueState};
use crate::render::Phrases;

#[derive(Clone)]
pub struct Circumstances {
    pub audience: Audience,
    /// `None` while the configuration has a mistake.
    pub policy: Option<Policy>,
    pub wants_review: bool,
    /// `None` while the configuration has a mistake.
    pub labels: Option<Labels>,
    /// By their names in lower case. One that we cannot see is missing.
    pub others: BTreeMap<String, Terms>,
}

/// On which a repository's code may be quoted.
#[derive(Clone)]
pub struct Terms {
    pub readers: Circle,
    /// Whether it is open to all, or names the issue's repository under `read_by`.
    pub agrees: bool,
    /// `None` while its configuration has a mistake.
    pub policy: Option<Policy>,
}

#[derive(Clone, Default)]
pub struct IssueNow {
    pub labels: Vec<String>,
    pub is_closed: bool,
    pub is_locked: bool,
}

/// What keeps a result from being shown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bar {
    PrivateCode,
    HiddenFile,
    /// A configuration has a mistake, so nobody knows what it hides.
    Unknown,
}

impl From<&Issue> for IssueNow {
    fn from(issue: &Issue) -> Self {
        Self {
            labels: issue.labels.clone(),
            is_closed: issue.state != IssueState::Open,
            is_locked: issue.is_locked,
        }
    }
}

impl Circumstances {
    pub fn bar(&self, basis: &Basis) -> Option<Bar> {
        if !basis.homes.iter().all(|home| self.may_quote(home)) {
            return Some(Bar::PrivateCode);
        }
        let policies = self.policies(basis);
        let is_hidden = policies.iter().any(|(home, policy)| {
            let mut files = basis.files.iter().filter(|(of, _)| of == home);
            let hidden = policy.map(Policy::hidden);
            hidden.is_some_and(|hidden| files.any(|(_, path)| hidden(path)))
        });
        let is_unknown = policies.iter().any(|(_, policy)| policy.is_none());
        (is_hidden.then_some(Bar::HiddenFile)).or(is_unknown.then_some(Bar::Unknown))
    }

    /// Whether a result may be shown or retold to a model, as far as its code goes.
    pub fn allows(&self, basis: &Basis) -> bool {
        self.bar(basis).is_none()
    }

    /// Whether no result can be posted that reads these repositories, or with none the issue's own.
    pub fn bars_all_of(&self, code: &[String]) -> bool {
        if code.is_empty() {
            return !self.may_quote(&Home::Own);
        }
        let terms = code
            .iter()
            .filter_map(|name| self.others.get(&name.to_lowercase()));
        let mut read = terms.filter(|terms| terms.agrees);
        read.any(|terms| !self.audience.may_see(terms.readers))
    }

    pub(super) fn shows_changes(&self, basis: &Basis) -> bool {
        let mut policies = self.policies(basis).into_iter();
        policies.all(|(_, policy)| policy.is_none_or(|policy| policy.show_changes))
    }

    /// A mistake in the configuration must not keep it from being reported, so then it is English.
    pub(super) fn phrases(&self) -> Phrases {
        Phrases::new((self.policy.as_ref()).and_then(|policy| policy.language.as_deref()))
    }

    /// It changes whenever something changes that could take a posted result down or bring it back.
    pub(super) fn digest(&self) -> String {
        let limits = |policy: &Option<Policy>| {
            let policy = policy.as_ref()?;
            let hidden = (&policy.never_read, &policy.others_never_read);
            Some(serde_json::json!([hidden, policy.show_changes]))
        };
        let others = (self.others.iter())
            .map(|(name, terms)| (name, terms.readers, terms.agrees, limits(&terms.policy)));
        let digest =
            serde_json::json!([self.audience, limits(&self.policy), Vec::from_iter(others)]);
        let labels = self
            .labels
            .iter()
            .flatten()
            .map(|label| format!("{label:?}"));
        format!("{digest}{}", labels.collect::<String>())
    }

    fn may_quote(&self, home: &Home) -> bool {
        let terms = match home {
            Home::Own => return self.audience.may_see(self.audience.code),
            Home::Other(name) => self.others.get(name),
            Home::Folder => None,
        };
        // Code whose readers cannot be learned is for developers alone.
        terms.map_or(!self.audience.has_outsiders(), |terms| {
            terms.agrees && self.audience.may_see(terms.readers)
        })
    }

    fn policies(&self, basis: &Basis) -> BTreeMap<Home, Option<&Policy>> {
        let others = basis
            .other_repositories()
            .filter_map(|name| Some((Home::other(name), self.others.get(name)?.policy.as_ref())));
        others.chain([(Home::Own, self.policy.as_ref())]).collect()
    }
}
