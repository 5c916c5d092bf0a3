//! Whether an answer is posted. `docs/maintainers.md` gives the same rules in words.

use serde::{Deserialize, Serialize};

use super::comment::Answer;
use crate::diagnosis::{Outcome, Reason, Record, vulnerability};
use crate::forge::{Issue, RepositoryInfo};
use crate::render::Phrases;

/// It does not say why, since that would point at the flaw.
const HELD: &str = "**The result is held for review.** The bot's operator can read it, and a maintainer's \
    `/diagnose publish` posts it here.";

const PRIVATE: &str =
    "**The result is not posted,** since it rests on private code. The bot's operator can read it.";

/// What a run contributes to the decision. It is stored, so fields added later need a default.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PostingFacts {
    pub found: Found,
    pub is_asking: bool,
    /// Whether the run has read another repository that not everyone may.
    pub has_private_code: bool,
    suggests_vulnerability: bool,
    /// What suggests it. Earlier releases did not store that.
    sign: Option<String>,
}

impl PostingFacts {
    /// Whether posting it there would show private code in public.
    pub fn would_leak(&self, repository: &RepositoryInfo) -> bool {
        self.has_private_code && !repository.is_private
    }

    pub fn from_record(record: &Record) -> Self {
        let sign = vulnerability::in_record(record);
        Self {
            found: Found::from_record(record),
            is_asking: record.is_asking(),
            has_private_code: record.has_private_code(),
            suggests_vulnerability: sign.is_some(),
            sign,
        }
    }

    pub fn for_failure() -> Self {
        Self {
            found: Found::Failure,
            ..Self::default()
        }
    }

    pub fn from_json(json: Option<&str>) -> Self {
        json.and_then(|json| serde_json::from_str(json).ok())
            .unwrap_or_default()
    }

    /// What suggests that the bug is a vulnerability, if anything does.
    pub fn vulnerability(&self, issue: &Issue) -> Option<String> {
        let unrecorded = || {
            self.suggests_vulnerability
                .then(|| "the run found signs of one".into())
        };
        vulnerability::in_labels(&issue.labels)
            .or(self.sign.clone())
            .or_else(unrecorded)
    }
}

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
    /// It has read private code of another repository, and this one is public.
    pub would_leak: bool,
    pub needs_review: bool,
    /// Whether someone has given a command, and so waits for a word.
    pub is_commanded: bool,
    /// Nobody on the forge has asked, so nobody there is told of a failure or a hold.
    pub is_background: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PostDecision {
    /// For this reason.
    Post(&'static str),
    /// The suspects, with no word of the cap.
    PostSuspects,
    /// Kept for the operator and for `/diagnose publish`.
    Hold {
        with_notice: bool,
    },
    /// Kept for the operator to publish or discard.
    Draft {
        with_notice: bool,
    },
    /// Never posted, since it may quote private code.
    Withhold {
        with_notice: bool,
    },
    Silence(&'static str),
}

pub fn is_held_notice(comment: &str, phrases: &Phrases) -> bool {
    comment.contains(HELD) || comment.contains(phrases.say(HELD))
}

pub fn decide(situation: Situation) -> PostDecision {
    let with_notice = situation.is_commanded;
    let is_quiet = situation.needs_review || situation.is_background;
    match decide_without_review(situation) {
        silence @ PostDecision::Silence(_) => silence,
        _ if situation.would_leak => PostDecision::Withhold { with_notice },
        PostDecision::Hold { .. } if is_quiet => PostDecision::Hold { with_notice },
        _ if situation.found == Found::Failure && is_quiet && !situation.is_commanded => {
            PostDecision::Silence("nobody on the issue waits for this run")
        }
        PostDecision::Post(_) | PostDecision::PostSuspects
            if situation.needs_review && situation.found != Found::Failure =>
        {
            PostDecision::Draft { with_notice }
        }
        decision => decision,
    }
}

fn decide_without_review(situation: Situation) -> PostDecision {
    let found = situation.found;
    if situation.is_shadow {
        PostDecision::Silence("shadow mode")
    } else if situation.comment == OurComment::Removed {
        PostDecision::Silence("our comment was removed")
    } else if situation.is_sensitive && found != Found::Failure {
        PostDecision::Hold {
            with_notice: situation.by_maintainer,
        }
    } else if situation.by_maintainer {
        PostDecision::Post("a maintainer asked")
    } else if found == Found::Failure {
        PostDecision::Silence("no maintainer asked")
    } else if situation.is_capped {
        if found == Found::ConfidentSuspects && situation.comment == OurComment::NoneYet {
            PostDecision::PostSuspects
        } else {
            PostDecision::Silence("over a cap, and no maintainer asked")
        }
    } else if found != Found::Little {
        PostDecision::Post("enough was found")
    } else if situation.comment == OurComment::Present {
        // An edit notifies nobody, and the comment must not go on saying what no longer holds.
        PostDecision::Post("our earlier comment no longer holds")
    } else {
        PostDecision::Silence("too little was found, and no maintainer asked")
    }
}

impl PostDecision {
    /// What goes into the comment, if anything does.
    pub fn to_write(self, answer: &Answer) -> Option<Answer> {
        match (self, answer) {
            (Self::Post(_), _) => Some(answer.clone()),
            (Self::PostSuspects, Answer::Capped { suspects, .. }) => {
                Some(Answer::Suspects(suspects.clone()))
            }
            (Self::Hold { with_notice } | Self::Draft { with_notice }, _) => {
                notice(HELD, with_notice, answer)
            }
            (Self::Withhold { with_notice }, _) => notice(PRIVATE, with_notice, answer),
            _ => None,
        }
    }
}

/// In place of the answer. A question always gets its reply.
fn notice(text: &str, is_wanted: bool, answer: &Answer) -> Option<Answer> {
    match *answer {
        Answer::Reply { question, .. } => Some(Answer::Reply {
            question,
            text: text.into(),
            revised: None,
        }),
        _ => is_wanted.then(|| Answer::Notice(text.into())),
    }
}

impl Found {
    fn from_record(record: &Record) -> Self {
        match record.outcome {
            Outcome::Diagnosed(_) => Self::Diagnosis,
            Outcome::Inconclusive {
                question: Some(_), ..
            } => Self::Question,
            Outcome::Inconclusive {
                reason: Reason::NotThisCode,
                ..
            } => Self::Little,
            _ if record.has_confident_suspects() => Self::ConfidentSuspects,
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
        would_leak: false,
        needs_review: false,
        is_commanded: false,
        is_background: false,
    };
    const MAINTAINER: Situation = Situation {
        by_maintainer: true,
        ..STRANGER
    };

    /// For a diagnosis, a question, confident suspects, little and a failure: post, suspects, hold,
    /// notice, draft, withhold or silence.
    fn row(situation: Situation) -> String {
        let letter = |found| match decide(Situation { found, ..situation }) {
            PostDecision::Post(_) => 'P',
            PostDecision::PostSuspects => 'S',
            PostDecision::Hold { with_notice: false } => 'H',
            PostDecision::Hold { with_notice: true } => 'N',
            PostDecision::Draft { .. } => 'D',
            PostDecision::Withhold { .. } => 'W',
            PostDecision::Silence(_) => '-',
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
                needs_review: true,
                ..MAINTAINER
            }),
            "DDDD-"
        );
        assert_eq!(
            row(Situation {
                needs_review: true,
                is_commanded: true,
                ..MAINTAINER
            }),
            "DDDDP"
        );
        assert_eq!(
            row(Situation {
                needs_review: true,
                is_sensitive: true,
                ..MAINTAINER
            }),
            "HHHH-"
        );
        assert_eq!(
            row(Situation {
                would_leak: true,
                needs_review: true,
                ..MAINTAINER
            }),
            "WWWWW"
        );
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
