//! Has a cheap model fill the schema from the explorer's write-up, until validation accepts it.

use std::sync::Arc;

use super::draft::{self, Doubt, ParsedReply};
use super::outcome::{Outcome, Reason};
use super::validate::{DraftError, validate};
use crate::explore::Shown;
use crate::index::Codebase;
use crate::model::{
    Allowance, Conversation, Model, ModelError, ModelErrorKind, Stop, ToolUse, Usage,
};
use crate::util::progress::Progress;
use crate::util::{blocking, tokens};

const MAX_REPAIRS: usize = 2;
const MAX_REPORT_TOKENS: u64 = 12_000;

pub struct Structured {
    pub outcome: Outcome,
    /// For each draft that failed, why.
    pub failures: Vec<Vec<DraftError>>,
    pub usage: Usage,
}

/// The structurer never sees the code, even to mend an error: it could then dress an invented
/// explanation in real quotes.
pub async fn structure(
    model: &Model,
    markdown: &str,
    language: Option<&str>,
    shown: Option<&Shown>,
    codebase: &Arc<Codebase>,
    allowance: Allowance,
    progress: &Progress,
) -> Result<Structured, ModelError> {
    progress.step(&format!("Structuring the report with {}", model.name()));
    let mut conversation = Conversation::with_schema(
        include_str!("prompts/structure.md"),
        draft::schema(),
        allowance,
    );
    let mut message = tokens::shorten(markdown, MAX_REPORT_TOKENS.min(model.window() / 4) as usize);
    if let Some(language) = language {
        message += &format!(
            "\n\n---\nWrite every sentence in this language, and leave code and levels as they are: {language}"
        );
    }
    let mut failures: Vec<Vec<DraftError>> = Vec::new();
    let is_about_a_citation = |error: &DraftError| matches!(error, DraftError::Citation(_));
    let outcome = loop {
        conversation.say(message);
        let reply = match model.reply(&mut conversation, ToolUse::Allowed).await {
            Ok(Some(reply)) => reply,
            Ok(None) => break Outcome::inconclusive(Reason::Budget),
            // There is no room for a repair.
            Err(error) if error.kind == ModelErrorKind::ContextTooSmall && !failures.is_empty() => {
                break Outcome::inconclusive(Reason::FailedValidation);
            }
            Err(error) => return Err(error),
        };
        for call in &reply.calls {
            conversation.answer(call, "There are no tools here.".into());
        }
        let codebase = codebase.clone();
        let shown = shown.cloned();
        let checked = blocking::run(move || match draft::parse(&reply.text) {
            Ok(ParsedReply::Draft(draft)) => {
                validate(*draft, codebase.snapshot(), shown.as_ref()).map(Outcome::Diagnosed)
            }
            Ok(ParsedReply::Inconclusive { doubt, question }) => Ok(Outcome::Inconclusive {
                reason: doubt.into(),
                question,
            }),
            Err(_) if reply.stop == Stop::CutOff => Err(vec![DraftError::Other(
                "The reply was cut off; keep it shorter.".into(),
            )]),
            Err(error) => Err(vec![DraftError::Other(error)]),
        });
        let errors = match checked.await {
            // It gave up on a cause that it could not cite, whatever reason it gives for that.
            Ok(Outcome::Inconclusive { .. })
                if failures.iter().flatten().any(is_about_a_citation) =>
            {
                break Outcome::inconclusive(Reason::FailedValidation);
            }
            Ok(outcome) => break outcome,
            Err(errors) => errors,
        };
        errors
            .iter()
            .for_each(|error| progress.note(&format!("  Check failed: {error}")));
        message = format!(
            "That failed these checks:\n- {}\n\nSend the whole JSON object again. Mend each entry from the write-up, \
             or drop it; a `before` that cannot be mended becomes null. If the cause itself cannot be cited, \
             leave `affected_files` empty.",
            errors
                .iter()
                .map(DraftError::to_string)
                .collect::<Vec<_>>()
                .join("\n- ")
        );
        failures.push(errors);
        if failures.len() > MAX_REPAIRS {
            break Outcome::inconclusive(Reason::FailedValidation);
        }
    };
    Ok(Structured {
        outcome,
        failures,
        usage: conversation.usage(),
    })
}

impl From<Doubt> for Reason {
    fn from(doubt: Doubt) -> Self {
        match doubt {
            Doubt::NeedsInformation => Self::NeedsInformation,
            Doubt::NotThisCode => Self::NotThisCode,
        }
    }
}
