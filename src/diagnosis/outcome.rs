//! How an investigation can end.

use serde::{Deserialize, Serialize};

use super::validate::Diagnosis;

#[expect(clippy::large_enum_variant, reason = "a record holds just one")]
#[derive(Clone, Debug, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Diagnosed(Diagnosis),
    Inconclusive {
        reason: Reason,
        question: Option<String>,
    },
    SuspectsOnly(NoModel),
    /// A question was answered, and the earlier result stands.
    Answered,
}

impl Outcome {
    pub fn name(&self) -> &'static str {
        self.into()
    }

    pub fn inconclusive(reason: Reason) -> Self {
        Self::Inconclusive {
            reason,
            question: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    NeedsInformation,
    NotThisCode,
    FailedValidation,
    Refuted,
    Budget,
}

/// Why no model was asked.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoModel {
    /// The operator has named none.
    NotNamed,
    /// The repository has set `use_model: false`.
    Forbidden,
    /// The caller asked for the free steps only.
    NoPayer,
    Capped(CapScope),
    /// The first format of the record did not say.
    NotRecorded,
}

/// Whose daily cap it is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum CapScope {
    Overall,
    Repository,
    Reporter,
}
