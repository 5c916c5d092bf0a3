//! Whether to speak. `docs/maintainers.md` shows this as a table.

use serde::{Deserialize, Serialize};

use crate::diagnosis::{Finding, Level, Outcome, Reason};

/// What a run has found, from the reader's side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Found {
    Diagnosis,
    /// The model's own, about this report.
    Question,
    ConfidentSuspects,
    #[default]
    Little,
    Failure,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OurComment {
    NoneYet,
    Present,
    /// Dismissed or deleted, with no command since.
    Removed,
}

#[derive(Clone, Copy)]
pub struct Situation {
    pub is_shadow: bool,
    pub comment: OurComment,
    pub by_maintainer: bool,
    pub found: Found,
    pub is_capped: bool,
    /// A possible vulnerability, in a public repository.
    pub is_sensitive: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Speech {
    Post,
    /// The suspects, with no word of the cap.
    PostSuspects,
    /// Kept for the operator and for `/diagnose publish`.
    Hold {
        with_notice: bool,
    },
    Silence(&'static str),
}

pub fn decide(situation: Situation) -> Speech {
    let Situation {
        comment,
        by_maintainer,
        found,
        ..
    } = situation;
    match () {
        () if situation.is_shadow => Speech::Silence("shadow mode"),
        () if comment == OurComment::Removed => Speech::Silence("our comment was removed"),
        () if situation.is_sensitive && found != Found::Failure => Speech::Hold {
            with_notice: by_maintainer,
        },
        () if by_maintainer => Speech::Post,
        () if found == Found::Failure => Speech::Silence("no maintainer asked"),
        () if situation.is_capped
            && found == Found::ConfidentSuspects
            && comment == OurComment::NoneYet =>
        {
            Speech::PostSuspects
        }
        () if situation.is_capped => Speech::Silence("over a cap, and no maintainer asked"),
        // An edit notifies nobody, and the comment must not go on saying what no longer holds.
        () if found != Found::Little || comment == OurComment::Present => Speech::Post,
        () => Speech::Silence("too little was found, and no maintainer asked"),
    }
}

impl Found {
    pub fn in_finding(finding: &Finding, min_confidence: Level) -> Self {
        // The locator's score is the chance that the fix changes the file.
        let least_score = match min_confidence {
            Level::Low => 0.6,
            Level::Medium => 0.7,
            Level::High => 0.8,
        };
        let best = finding.suspects.files.first().filter(|_| {
            finding
                .leads
                .first()
                .is_some_and(|lead| lead.found_by == crate::locate::FoundBy::Search)
        });
        match finding.outcome {
            Outcome::Diagnosed(_) => Self::Diagnosis,
            Outcome::Inconclusive {
                question: Some(_), ..
            } => Self::Question,
            Outcome::Inconclusive {
                reason: Reason::NotThisCode,
                ..
            } => Self::Little,
            _ if best.is_some_and(|best| best.score >= least_score) => Self::ConfidentSuspects,
            _ => Self::Little,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Found::*;
    use super::*;

    const STRANGER: Situation = Situation {
        is_shadow: false,
        comment: OurComment::NoneYet,
        by_maintainer: false,
        found: Little,
        is_capped: false,
        is_sensitive: false,
    };
    const MAINTAINER: Situation = Situation {
        by_maintainer: true,
        ..STRANGER
    };

    /// For a diagnosis, a question, confident suspects, little and a failure: post, suspects, hold,
    /// notice or silence.
    fn row(situation: Situation) -> String {
        let letter = |found| match decide(Situation { found, ..situation }) {
            Speech::Post => 'P',
            Speech::PostSuspects => 'S',
            Speech::Hold { with_notice: false } => 'H',
            Speech::Hold { with_notice: true } => 'N',
            Speech::Silence(_) => '-',
        };
        [Diagnosis, Question, ConfidentSuspects, Little, Failure]
            .map(letter)
            .iter()
            .collect()
    }

    #[test]
    fn the_table_holds() {
        assert_eq!(row(MAINTAINER), "PPPPP");
        assert_eq!(
            row(Situation {
                is_capped: true,
                ..MAINTAINER
            }),
            "PPPPP"
        );
        assert_eq!(
            row(Situation {
                is_sensitive: true,
                ..MAINTAINER
            }),
            "NNNNP"
        );
        assert_eq!(
            row(Situation {
                comment: OurComment::Removed,
                ..MAINTAINER
            }),
            "-----"
        );
        assert_eq!(
            row(Situation {
                is_shadow: true,
                ..MAINTAINER
            }),
            "-----"
        );
        assert_eq!(row(STRANGER), "PPP--");
        assert_eq!(
            row(Situation {
                comment: OurComment::Present,
                ..STRANGER
            }),
            "PPPP-"
        );
        assert_eq!(
            row(Situation {
                is_capped: true,
                ..STRANGER
            }),
            "--S--"
        );
        assert_eq!(
            row(Situation {
                is_sensitive: true,
                ..STRANGER
            }),
            "HHHH-"
        );
    }
}
