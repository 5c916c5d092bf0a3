//! What running the regression test has shown. It says what was run and seen, and never that the
//! change is right.

use serde::{Deserialize, Serialize};

/// It is stored, and is also `diagnosis.proof` in the JSON.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Proof {
    pub status: ProofStatus,
    pub reason: Option<NotRun>,
    /// The line with which the test fails as the code is.
    pub failure: Option<String>,
    /// The tests that fail once the regression test is added, where the runner names them.
    pub failing_tests: Vec<String>,
    /// Those that fail only with the change.
    pub broken_tests: Vec<String>,
    /// The project's own test files that the change edits, and so may have made pass.
    pub edited_tests: Vec<String>,
    pub runs: Vec<TestRun>,
    /// Where the explorer had a second try, the status of its first.
    pub first_status: Option<ProofStatus>,
    pub origin: Option<Origin>,
}

/// From the least that is shown to the most.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ProofStatus {
    #[default]
    NotRun,
    NotReproduced,
    Reproduced,
    BreaksTests,
    Fixed,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NotRun {
    NoTest,
    Image,
    Sandbox,
    Setup,
    Command,
    Limit,
    Unloaded,
    OtherFailure,
    FailsAlready,
    Flaky,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestRun {
    pub step: ProofStep,
    /// The test file that it was for.
    pub file: Option<String>,
    pub command: String,
    /// `None` where it was stopped.
    pub exit_code: Option<i32>,
    /// The lines that tell of a failure.
    pub output: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProofStep {
    Setup,
    Unchanged,
    TestAlone,
    WithChange,
}

/// What the test has shown at earlier commits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "kind")]
pub enum Origin {
    FirstBad {
        commit: String,
    },
    /// The first bad commit comes after `good`, and is `bad` at the latest.
    Range {
        good: String,
        bad: String,
    },
    /// It fails at the oldest release at which it ran.
    Older {
        tag: String,
    },
    /// It fails at the reported release, and passes now.
    FixedSince {
        tag: String,
    },
}

impl Proof {
    pub fn not_run(reason: NotRun) -> Self {
        Self {
            reason: Some(reason),
            ..Self::default()
        }
    }

    pub fn has_failing_test(&self) -> bool {
        self.status >= ProofStatus::Reproduced
    }

    pub fn shows_it_fixed_already(&self) -> bool {
        matches!(self.origin, Some(Origin::FixedSince { .. }))
    }

    /// Whether another test, change or cause could do better.
    pub fn invites_a_second_try(&self) -> bool {
        match self.reason {
            Some(reason) => matches!(
                reason,
                NotRun::Unloaded | NotRun::OtherFailure | NotRun::Flaky
            ),
            None => self.status != ProofStatus::Fixed && !self.shows_it_fixed_already(),
        }
    }
}
