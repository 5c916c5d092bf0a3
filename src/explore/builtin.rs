//! The built-in explorer: a loop between a model and the tools.

use std::sync::Arc;

use tokio::time::{Instant, timeout_at};

use super::session::Session;
use super::{Briefing, Entry, Exploration, Limits, Phase, tools};
use crate::blocking;
use crate::index::Codebase;
use crate::model::{Conversation, Model, ModelError, Reply, Stop, ToolUse};
use crate::progress::Progress;

const MAX_REMINDERS: usize = 2;

/// Every turn spends a call or a reminder, or is the last, so the loop ends.
pub async fn explore(
    model: &Model,
    codebase: Arc<Codebase>,
    briefing: Briefing,
    limits: &Limits,
    progress: &Progress,
) -> Result<Exploration, ModelError> {
    let deadline = Instant::now() + limits.time;
    let commit = codebase.snapshot().commit();
    let mut conversation = Conversation::with_tools(system_prompt(limits), tools::specs());
    conversation.say(briefing.text.clone());
    let mut session = Session::new(codebase, briefing, limits);
    let mut reminders = 0;
    let markdown = loop {
        let is_closed = session.phase() == Phase::Report;
        // Changing the tool choice costs the prompt cache, so it waits until words have failed.
        let tool_use = if is_closed && reminders > 0 {
            ToolUse::Discouraged
        } else {
            ToolUse::Allowed
        };
        let Ok(reply) = timeout_at(deadline, model.reply(&mut conversation, tool_use)).await else {
            break None;
        };
        let reply = reply?;
        if !reply.text.is_empty() {
            session.transcript.push(Entry::Reply {
                text: reply.text.clone(),
            });
        }
        let reminder = if reply.calls.is_empty() {
            match why_not_a_report(&reply, is_closed) {
                Some(reminder) => reminder,
                None => break Some(reply.text),
            }
        } else {
            let (calls, progress) = (reply.calls.clone(), progress.clone());
            let results;
            (results, session) =
                blocking::run(move || (session.run(&calls, &progress), session)).await;
            reply
                .calls
                .iter()
                .zip(results)
                .for_each(|(call, result)| conversation.answer(call, result));
            if !is_closed {
                continue;
            }
            WRITE_THE_REPORT
        };
        if reminders == MAX_REMINDERS {
            break None;
        }
        reminders += 1;
        conversation.say(reminder.into());
        session.transcript.push(Entry::Prompt {
            text: reminder.into(),
        });
    };
    Ok(Exploration {
        commit,
        explorer: model.name().into(),
        markdown,
        shown: session.shown,
        transcript: session.transcript,
        usage: conversation.usage(),
    })
}

const WRITE_THE_REPORT: &str = "The tools are closed. Write your report now, in Markdown, from what you \
    have seen. If that is not enough to name the cause, say so.";

pub(super) fn system_prompt(limits: &Limits) -> String {
    include_str!("prompts/system.md")
        .replace("{explore_calls}", &limits.explore_calls.to_string())
        .replace("{deep_dive_calls}", &limits.deep_dive_calls.to_string())
}

/// The reminder for a reply that has no tool call and yet is no report.
fn why_not_a_report(reply: &Reply, is_closed: bool) -> Option<&'static str> {
    // Small models write a call as text where their server does not parse it.
    let is_call_as_text = reply
        .text
        .lines()
        .any(|line| line.starts_with("<tool_call>"));
    if reply.stop == Stop::CutOff {
        Some("Your reply was cut off. Write the whole report again, much shorter.")
    } else if !reply.text.is_empty() && !is_call_as_text {
        None
    } else if is_closed {
        Some(WRITE_THE_REPORT)
    } else {
        Some("That was neither a tool call nor a report. Call a tool, or write your report.")
    }
}
