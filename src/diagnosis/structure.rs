//! Has a cheap model fill the schema from the explorer's report, until validation accepts it.

use std::sync::Arc;

use super::draft::{self, Answer, Doubt};
use super::finding::{Outcome, Reason};
use super::validate::validate;
use crate::explore::Exploration;
use crate::index::Codebase;
use crate::model::{Conversation, Model, ModelError, Stop, ToolUse, Usage};
use crate::progress::Progress;
use crate::{blocking, tokens};

const MAX_REPAIRS: usize = 2;
const MAX_REPORT_TOKENS: usize = 12_000;

/// The structurer never sees the code, even to mend an error: it could then dress an invented
/// explanation in real quotes.
pub async fn conclude(
    model: &Model,
    exploration: &Exploration,
    codebase: &Arc<Codebase>,
    progress: &Progress,
) -> Result<(Outcome, Usage), ModelError> {
    let inconclusive = |reason| Outcome::Inconclusive {
        reason,
        question: None,
    };
    let Some(markdown) = &exploration.markdown else {
        return Ok((inconclusive(Reason::Budget), Usage::default()));
    };
    progress.step(&format!("Structuring the report with {}", model.name()));
    let schema = draft::schema();
    let mut conversation =
        Conversation::with_schema(format!("{}{schema}", include_str!("structure.md")), schema);
    let mut message = tokens::shorten(markdown, MAX_REPORT_TOKENS);
    for _ in 0..=MAX_REPAIRS {
        conversation.say(message);
        let reply = model.reply(&mut conversation, ToolUse::Allowed).await?;
        for call in &reply.calls {
            conversation.answer(call, "There are no tools here.".into());
        }
        let (codebase, shown) = (codebase.clone(), exploration.shown.clone());
        let checked = blocking::run(move || match draft::parse(&reply.text) {
            Ok(Answer::Draft(draft)) => {
                validate(*draft, codebase.snapshot(), &shown).map(Outcome::Diagnosed)
            }
            Ok(Answer::Inconclusive { doubt, question }) => Ok(Outcome::Inconclusive {
                reason: doubt.into(),
                question,
            }),
            Err(_) if reply.stop == Stop::CutOff => {
                Err(vec!["The reply was cut off; keep it shorter.".into()])
            }
            Err(error) => Err(vec![error]),
        });
        let errors = match checked.await {
            Ok(outcome) => return Ok((outcome, conversation.usage())),
            Err(errors) => errors,
        };
        errors
            .iter()
            .for_each(|error| progress.note(&format!("  Check failed: {error}")));
        message = format!(
            "That failed these checks:\n- {}\n\nSend the whole JSON object again. Mend each entry from the write-up, \
             or drop it; a `before` that cannot be mended becomes null. If the cause itself cannot be cited, \
             leave `affected_files` empty.",
            errors.join("\n- ")
        );
    }
    Ok((inconclusive(Reason::FailedValidation), conversation.usage()))
}

impl From<Doubt> for Reason {
    fn from(doubt: Doubt) -> Self {
        match doubt {
            Doubt::NeedsInformation => Self::NeedsInformation,
            Doubt::NotThisCode => Self::NotThisCode,
        }
    }
}
