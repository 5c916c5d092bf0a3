//! Has a cheap model fill a schema from the explorer's write-up, until validation accepts it.

use std::sync::Arc;

use serde_json::Value;

use super::code_blocks::CodeBlocks;
use super::draft::{self, Doubt, ParsedReply, ReplyDraft};
use super::outcome::{Outcome, Reason};
use super::validate::{DraftError, Facts, Reply, validate, validate_reply};
use crate::explore::Shown;
use crate::history::Past;
use crate::index::Codebase;
use crate::model::{
    Allowance, Conversation, Model, ModelError, ModelErrorKind, Stop, ToolUse, Usage,
};
use crate::util::progress::Progress;
use crate::util::{blocking, tokens};

const MAX_REPAIRS: usize = 2;
const MAX_REPORT_TOKENS: u64 = 12_000;

/// The structurer never sees the code, even to mend an error: it could then dress an invented
/// explanation in real quotes.
pub struct Structurer<'a> {
    pub model: &'a Model,
    pub markdown: &'a str,
    pub language: Option<&'a str>,
    pub codebase: &'a Arc<Codebase>,
    pub past: &'a Arc<Past>,
    pub allowance: Allowance,
    pub progress: &'a Progress,
}

pub struct Structured<T> {
    pub result: Result<T, Reason>,
    /// For each draft that failed, why.
    pub failures: Vec<Vec<DraftError>>,
    pub usage: Usage,
}

/// What the structurer is asked for.
struct Form {
    instructions: &'static str,
    schema: Value,
    how_to_repair: &'static str,
}

impl Structurer<'_> {
    /// With the outcome comes the reason that the write-up gives for naming no cause.
    pub async fn diagnosis(
        &self,
        shown: Option<&Shown>,
    ) -> Result<Structured<(Outcome, Option<String>)>, ModelError> {
        let form = Form {
            instructions: include_str!("prompts/structure.md"),
            schema: draft::schema(),
            how_to_repair: "Mend each entry from the write-up, or drop it; a `before` that cannot be mended becomes null. \
                If the cause itself cannot be cited, leave `affected_files` empty.",
        };
        let codebase = self.codebase.clone();
        let (past, shown) = (self.past.clone(), shown.cloned());
        let check = move |object| match draft::parse(object)
            .map_err(|error| vec![DraftError::Other(error)])?
        {
            ParsedReply::Draft(draft) => Ok((
                Outcome::Diagnosed(validate(
                    *draft,
                    Facts {
                        codebase: &codebase,
                        past: &past,
                        shown: shown.as_ref(),
                    },
                )?),
                None,
            )),
            ParsedReply::Inconclusive {
                doubt,
                question,
                explanation,
            } => Ok((
                Outcome::Inconclusive {
                    reason: doubt.into(),
                    question,
                },
                explanation,
            )),
        };
        let mut structured = self.fill(form, check).await?;
        // It gave up on a cause that it could not cite, whatever reason it gives for that.
        let has_miscited = structured
            .failures
            .iter()
            .flatten()
            .any(|error| matches!(error, DraftError::Citation(_)));
        if has_miscited && matches!(structured.result, Ok((Outcome::Inconclusive { .. }, _))) {
            structured.result = Err(Reason::FailedValidation);
        }
        Ok(structured)
    }

    /// `thread` is what people have written on the issue.
    pub async fn reply(
        &self,
        shown: &Shown,
        thread: String,
    ) -> Result<Structured<Reply>, ModelError> {
        let form = Form {
            instructions: include_str!("prompts/reply.md"),
            schema: draft::strict_schema::<ReplyDraft>(),
            how_to_repair: "Mend each entry from the write-up. If the answer rests on a place that cannot be mended, leave `answer` empty.",
        };
        let codebase = self.codebase.clone();
        let shown = shown.clone();
        let check = move |object| {
            let draft =
                draft::from_object(object).map_err(|error| vec![DraftError::Other(error)])?;
            validate_reply(draft, codebase.snapshot(), &shown, &thread)
        };
        let mut structured = self.fill(form, check).await?;
        // Without the places that were false, the answer would stand on nothing and look checked.
        let has_miscited = structured
            .failures
            .iter()
            .flatten()
            .any(|error| matches!(error, DraftError::Citation(_)));
        if has_miscited
            && structured
                .result
                .as_ref()
                .is_ok_and(|reply| reply.citations().is_empty())
        {
            structured.result = Err(Reason::FailedValidation);
        }
        Ok(structured)
    }

    async fn fill<T: Send + 'static>(
        &self,
        form: Form,
        check: impl Fn(Value) -> Result<T, Vec<DraftError>> + Send + Sync + 'static,
    ) -> Result<Structured<T>, ModelError> {
        self.progress.step(&format!(
            "Structuring the report with {}",
            self.model.name()
        ));
        let mut conversation =
            Conversation::with_schema(form.instructions, form.schema, self.allowance);
        let blocks = CodeBlocks::new(self.markdown);
        let mut message = tokens::shorten(
            &blocks.labelled,
            MAX_REPORT_TOKENS.min(self.model.window() / 4) as usize,
        );
        if let Some(language) = self.language {
            message += &format!(
                "\n\n---\nWrite every sentence in this language, and leave code and levels as they are: {language}"
            );
        }
        let check = Arc::new(move |reply: &str| {
            let object = draft::object_in(reply)
                .and_then(|mut object| blocks.fill_in(&mut object).map(|()| object));
            check(object.map_err(|error| vec![DraftError::Other(error)])?)
        });
        let mut failures: Vec<Vec<DraftError>> = Vec::new();
        let result = loop {
            conversation.say(message);
            let reply = match self.model.reply(&mut conversation, ToolUse::Allowed).await {
                Ok(Some(reply)) => reply,
                Ok(None) => break Err(Reason::Budget),
                // There is no room for a repair.
                Err(error)
                    if error.kind == ModelErrorKind::ContextTooSmall && !failures.is_empty() =>
                {
                    break Err(Reason::FailedValidation);
                }
                Err(error) => return Err(error),
            };
            for call in &reply.calls {
                conversation.answer(call, "There are no tools here.".into());
            }
            let is_cut_off = reply.stop == Stop::CutOff && draft::object_in(&reply.text).is_err();
            let check = check.clone();
            let errors = match blocking::run(move || check(&reply.text)).await {
                Ok(checked) => break Ok(checked),
                Err(_) if is_cut_off => vec![DraftError::Other(
                    "The reply was cut off; keep it shorter.".into(),
                )],
                Err(errors) => errors,
            };
            errors
                .iter()
                .for_each(|error| self.progress.note(&format!("  Check failed: {error}")));
            let listed = errors
                .iter()
                .map(DraftError::to_string)
                .collect::<Vec<_>>()
                .join("\n- ");
            message = format!(
                "That failed these checks:\n- {listed}\n\nSend the whole JSON object again. {}",
                form.how_to_repair
            );
            failures.push(errors);
            if failures.len() > MAX_REPAIRS {
                break Err(Reason::FailedValidation);
            }
        };
        Ok(Structured {
            result,
            failures,
            usage: conversation.usage(),
        })
    }
}

impl From<Doubt> for Reason {
    fn from(doubt: Doubt) -> Self {
        match doubt {
            Doubt::NeedsInformation => Self::NeedsInformation,
            Doubt::NotThisCode => Self::NotThisCode,
        }
    }
}
