//! What a group keeps whatever its items: what people have decided, and what has become of its issue.
//! All of it is stored, so fields added later need a default.

use serde::{Deserialize, Serialize};
use url::Url;

use super::item::Kind;
use super::versions::Known;
use crate::forge::{IssueState, RepositoryInfo};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Standing {
    /// In place of that of its items.
    pub kind: Option<Kind>,
    pub verdict: Option<Verdict>,
    pub tie: Tie,
    /// Whether a person has split it off another group, whose issue is therefore not its own.
    pub is_split_off: bool,
    /// The issues that a person has said are not its own.
    pub unlinked: Vec<u64>,
    /// Why it was not filed.
    pub refusal: Option<String>,
    /// Whether a diagnosis has ever taken it for a vulnerability. What one run has seen, the next may overlook.
    pub is_sensitive: bool,
    /// Whether its diagnosis is yet to be published on its issue.
    pub is_to_be_published: bool,
    /// A diagnosis of which an earlier release kept only the text.
    pub old_text: Option<String>,
    /// The subject of the last notice that it has called for.
    pub told: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Ignored,
    Resolved(Known),
}

/// How a group stands to the issues.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tie {
    #[default]
    None,
    /// A person has taken its issue away, so only a person gives it another.
    LeftUnfiled,
    /// A person wants it filed.
    Asked {
        repository: String,
        allows_public: bool,
    },
    Issue(Link),
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Link {
    pub repository: String,
    /// It is 0 until the forge has been asked.
    pub repository_id: u64,
    pub number: u64,
    pub url: Option<Url>,
    /// Whether triage has filed the issue. Nothing is written to another.
    pub is_ours: bool,
    /// Whether a person has asked for the link, so that the server keeps it up.
    pub is_by_hand: bool,
    pub state: LinkState,
    pub known: Known,
    /// The group's count when its issue was last brought up to date.
    pub counted: usize,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LinkState {
    #[default]
    Open,
    Fixed,
    /// Closed as fixed, and the group has shown since.
    Back,
    /// Closed for another reason, or moved away.
    Declined,
    Deleted,
}

impl Standing {
    pub fn link(&self) -> Option<&Link> {
        match &self.tie {
            Tie::Issue(link) => Some(link),
            _ => None,
        }
    }
}

impl Link {
    pub fn new(repository: &RepositoryInfo, number: u64) -> Self {
        Self {
            repository: repository.reference.name.clone(),
            repository_id: repository.reference.id,
            number,
            url: format!("{}/issues/{number}", repository.web.url)
                .parse()
                .ok(),
            ..Self::default()
        }
    }

    pub fn is_in(&self, repository: &RepositoryInfo) -> bool {
        let reference = &repository.reference;
        self.repository_id == reference.id
            || (self.repository_id == 0 && self.repository.eq_ignore_ascii_case(&reference.name))
    }
}

impl From<IssueState> for LinkState {
    fn from(state: IssueState) -> Self {
        match state {
            IssueState::Open => Self::Open,
            IssueState::Closed | IssueState::ClosedAsDuplicate => Self::Fixed,
            IssueState::ClosedAsNotPlanned => Self::Declined,
        }
    }
}
