//! Runs an explorer's calls through the funnel, and keeps track of what it saw.

use std::sync::Arc;

use rayon::prelude::*;

use super::funnel::{Funnel, Phase};
use super::tools::{ToolRequest, Tools};
use super::{Briefing, Limits, Shown, TranscriptEntry};
use crate::index::Codebase;
use crate::model::ToolCall;
use crate::util::progress::Progress;
use crate::util::text;

pub struct Session {
    tools: Tools,
    funnel: Funnel,
    /// Each request that ran, with the number of its call.
    answered: Vec<(ToolRequest, usize)>,
    calls: usize,
    pub shown: Shown,
    pub transcript: Vec<TranscriptEntry>,
    pub unread_comments: usize,
}

/// A call that the funnel has counted, and has allowed or refused.
struct CheckedCall {
    phase: Phase,
    summary: String,
    /// The error is the answer to a call that does not run.
    request: Result<ToolRequest, String>,
}

impl CheckedCall {
    fn show(&self, progress: &Progress) {
        if self.request.is_ok() {
            progress.note(&format!("  {}", self.summary));
        }
    }
}

/// An answer that the explorer has not seen yet.
pub struct PreparedResult {
    number: usize,
    phase: Phase,
    summary: String,
    pub ran: bool,
    pub text: String,
    pub shown: Shown,
}

impl Session {
    pub fn new(codebase: Arc<Codebase>, briefing: Briefing, limits: &Limits) -> Self {
        Self {
            tools: Tools::new(codebase, &briefing.suspects, limits.result_tokens)
                .with_range_tokens(limits.range_tokens())
                .knowing(briefing.past),
            funnel: Funnel::new(limits),
            answered: Vec::new(),
            calls: 0,
            shown: briefing.shown,
            unread_comments: briefing.unread_comments,
            transcript: vec![TranscriptEntry::Prompt {
                text: briefing.text,
            }],
        }
    }

    /// Opens the tools again.
    pub fn reopen(&mut self, limits: &Limits) {
        self.funnel = Funnel::new(limits);
    }

    pub fn phase(&self) -> Phase {
        self.funnel.phase()
    }

    /// Answers the calls of one turn, in order. The last answer announces any change of phase.
    pub fn run(&mut self, calls: &[ToolCall], progress: &Progress) -> Vec<String> {
        let checked: Vec<_> = calls.iter().map(|call| self.check(call)).collect();
        checked.iter().for_each(|call| call.show(progress));
        let mut answers: Vec<_> = checked
            .into_par_iter()
            .map(|call| self.answer(call))
            .collect();
        let last = answers.pop();
        let mut results: Vec<_> = answers
            .into_iter()
            .map(|answer| self.add_to_transcript(answer, self.funnel.calls_left()))
            .collect();
        results.extend(last.map(|last| self.deliver(last)));
        results
    }

    /// Answers one call from a client that may no longer want the answer. Nothing counts as shown
    /// until the caller passes the answer to [`Self::deliver`].
    pub fn prepare(&mut self, call: &ToolCall, progress: &Progress) -> PreparedResult {
        let call = self.check(call);
        call.show(progress);
        self.answer(call)
    }

    fn answer(&self, call: CheckedCall) -> PreparedResult {
        let answer = call.request.map(|request| self.tools.run(&request));
        self.prepared(call.phase, call.summary, answer)
    }

    /// As [`Self::prepare`], for a tool that the built-in explorer does not have.
    pub fn prepare_other(
        &mut self,
        tool: &str,
        run: impl FnOnce() -> (String, Shown),
    ) -> PreparedResult {
        self.calls += 1;
        let phase = self.funnel.phase();
        let answer = self.funnel.spend(tool).map_err(str::to_owned);
        self.prepared(phase, tool.into(), answer.map(|()| run()))
    }

    fn prepared(
        &self,
        phase: Phase,
        summary: String,
        answer: Result<(String, Shown), String>,
    ) -> PreparedResult {
        let ran = answer.is_ok();
        let (text, shown) = answer.unwrap_or_else(|refusal| (refusal, Shown::default()));
        PreparedResult {
            number: self.calls,
            phase,
            summary,
            ran,
            text,
            shown,
        }
    }

    /// Records the answer as seen, and returns it with the calls left or any change of phase.
    pub fn deliver(&mut self, answer: PreparedResult) -> String {
        let closing = self.funnel.announcement().or(self.funnel.calls_left());
        self.add_to_transcript(answer, closing)
    }

    fn add_to_transcript(&mut self, mut answer: PreparedResult, closing: Option<String>) -> String {
        if let Some(closing) = closing {
            answer.text = format!("{}\n\n{closing}", answer.text);
        }
        self.shown.extend(answer.shown);
        self.transcript.push(TranscriptEntry::Call {
            phase: answer.phase,
            summary: answer.summary,
            ran: answer.ran,
            result: answer.text.clone(),
        });
        answer.text
    }

    /// Drops an answer that the client no longer wants. The call stays spent, but the same request
    /// will not be refused as a repeat.
    pub fn discard(&mut self, answer: PreparedResult) {
        self.answered.retain(|&(_, number)| number != answer.number);
    }

    fn check(&mut self, call: &ToolCall) -> CheckedCall {
        self.calls += 1;
        let phase = self.funnel.phase();
        let parsed = ToolRequest::parse(&call.name, &call.arguments);
        let summary = parsed
            .as_ref()
            .map_or_else(|_| call.name.clone(), ToString::to_string);
        let allowed = self.funnel.spend(&call.name).map_err(str::to_owned);
        let request = allowed.and(parsed).and_then(|request| {
            if let Some((_, number)) = self
                .answered
                .iter()
                .find(|(earlier, _)| *earlier == request)
            {
                return Err(format!(
                    "This repeats call {number}; its answer above still stands."
                ));
            }
            self.answered.push((request.clone(), self.calls));
            Ok(request)
        });
        CheckedCall {
            phase,
            summary: text::clip(&summary, 200).into(),
            request,
        }
    }
}
