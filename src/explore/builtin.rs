//! The built-in explorer: a loop between a model and the tools.

use std::sync::Arc;

use tokio::time::{Instant, timeout_at};

use super::Findings;
use super::context_budget::{self, ContextBudget};
use super::session::Session;
use super::{Exploration, Limits, Phase, TranscriptEntry, briefing, quote, tools};
use crate::index::Codebase;
use crate::model::{
    Allowance, Completion, Conversation, Learned, Model, ModelError, ModelErrorKind, Stop,
    ToolCall, ToolUse, Usage,
};
use crate::util::progress::Progress;
use crate::util::{blocking, tokens};

const MAX_REMINDERS: usize = 2;
const MAX_RESTARTS: usize = 2;

pub struct Task {
    pub codebase: Arc<Codebase>,
    pub findings: Findings,
    pub limits: Limits,
    pub allowance: Allowance,
}

/// An exploration that has come to its report, and can go on.
pub struct Paused {
    exploration: Exploration,
    conversation: Conversation,
    session: Session,
    limits: Limits,
}

/// A conversation cannot be trimmed, so one that outgrows the context window starts again, smaller.
/// With an error, the exploration is what had happened until then.
pub async fn explore(
    model: &Model,
    task: Task,
    progress: &Progress,
) -> (Exploration, Result<Paused, ModelError>) {
    let deadline = Instant::now() + task.limits.time;
    let task = Arc::new(task);
    let mut usage = Usage::default();
    let mut restarts = 0;
    let mut learned = Learned::default();
    loop {
        let window = model.window_after(&learned);
        let limits = context_budget::fit_limits(&task.limits, window);
        let briefed = task.clone();
        let briefing =
            blocking::run(move || briefing(&briefed.codebase, &briefed.findings, &limits)).await;
        let mut conversation = Conversation::with_tools(
            system_prompt(&limits),
            tools::specs(),
            task.allowance.less(&usage),
        )
        .knowing(learned);
        conversation.show(briefing.text.clone(), task.findings.report.images.clone());
        let session = Session::new(task.codebase.clone(), briefing, &limits);
        let (ended, session) = converse(
            ContextBudget::new(model, &limits),
            &mut conversation,
            session,
            deadline,
            progress,
        )
        .await;
        usage += conversation.usage();
        learned = conversation.learned().clone();
        let (markdown, error) = match ended {
            Ok(markdown) => (markdown, None),
            Err(error)
                if error.kind == ModelErrorKind::ContextTooSmall
                    && model.window_after(&learned) < window
                    && restarts < MAX_RESTARTS =>
            {
                restarts += 1;
                progress.note(&format!(
                    "  Starting again for a context of {} tokens",
                    model.window_after(&learned)
                ));
                continue;
            }
            Err(error) => (None, Some(error)),
        };
        let exploration = Exploration {
            commit: task.codebase.snapshot().commit(),
            explorer: model.name().into(),
            markdown,
            shown: session.shown.clone(),
            transcript: session.transcript.clone(),
            usage,
            window: learned.window(),
            saw_images: conversation.images() > 0,
            refused_images: task.findings.report.images.len() - conversation.images(),
            unread_comments: session.unread_comments,
        };
        let paused = Paused {
            exploration: exploration.clone(),
            conversation,
            session,
            limits,
        };
        return (exploration, error.map_or(Ok(paused), Err));
    }
}

/// Tells the explorer what its test did, and gives it one more short funnel. The usage is that of
/// this part alone. A model that fails now leaves no report.
pub async fn try_again(
    model: &Model,
    paused: Paused,
    what_happened: &str,
    output: &str,
    allowance: Allowance,
    progress: &Progress,
) -> Exploration {
    let Paused {
        exploration,
        mut conversation,
        mut session,
        limits,
    } = paused;
    let limits = limits.short();
    let calls = (limits.explore_calls + limits.deep_dive_calls).to_string();
    let text = format!(
        "{what_happened}\n{}\n{}",
        quote::enclosed("output", &tokens::shorten(output, limits.result_tokens)),
        include_str!("prompts/second_try.md").replace("{calls}", &calls)
    );
    conversation.resume_with(allowance);
    session.reopen(&limits);
    tell(&text, &mut conversation, &mut session);
    let (budget, deadline) = (
        ContextBudget::new(model, &limits),
        Instant::now() + limits.time,
    );
    let (ended, session) = converse(budget, &mut conversation, session, deadline, progress).await;
    let ended = ended.inspect_err(|error| tracing::warn!("the second try is given up: {error}"));
    Exploration {
        markdown: ended.ok().flatten(),
        shown: session.shown,
        transcript: session.transcript,
        usage: conversation.usage(),
        ..exploration
    }
}

/// Returns the report, if the model writes one. The loop ends because every turn but the last
/// spends a call or a reminder.
async fn converse(
    budget: ContextBudget<'_>,
    conversation: &mut Conversation,
    mut session: Session,
    deadline: Instant,
    progress: &Progress,
) -> (Result<Option<String>, ModelError>, Session) {
    let mut reminders = 0;
    let mut is_over_budget = false;
    loop {
        if !is_over_budget
            && session.phase() != Phase::Report
            && !budget.allows_a_turn(conversation)
        {
            is_over_budget = true;
            tell(WRITE_THE_REPORT, conversation, &mut session);
        }
        let is_closed = is_over_budget || session.phase() == Phase::Report;
        // Changing the tool choice invalidates the prompt cache, so a reminder is tried first.
        let tool_use = if is_over_budget || (is_closed && reminders > 0) {
            ToolUse::Discouraged
        } else {
            ToolUse::Allowed
        };
        let reply = timeout_at(deadline, budget.model.reply(conversation, tool_use)).await;
        let reply = match reply.unwrap_or(Ok(None)) {
            Ok(Some(reply)) => reply,
            Ok(None) => return (Ok(None), session),
            Err(error) => return (Err(error), session),
        };
        if !reply.text.is_empty() {
            session.transcript.push(TranscriptEntry::Reply {
                text: reply.text.clone(),
            });
        }
        let reminder = if reply.calls.is_empty() {
            match why_not_a_report(&reply, is_closed) {
                Some(reminder) => reminder,
                None => return (Ok(Some(reply.text)), session),
            }
        } else {
            let allowed = if is_over_budget {
                0
            } else {
                budget.results(conversation, &reply.calls).max(1)
            };
            session = answer_calls(&reply.calls, allowed, conversation, session, progress).await;
            if !is_closed {
                continue;
            }
            WRITE_THE_REPORT
        };
        if reminders == MAX_REMINDERS {
            return (Ok(None), session);
        }
        reminders += 1;
        tell(reminder, conversation, &mut session);
    }
}

/// Runs the first `allowed` calls, and refuses the rest.
async fn answer_calls(
    calls: &[ToolCall],
    allowed: usize,
    conversation: &mut Conversation,
    mut session: Session,
    progress: &Progress,
) -> Session {
    let running = calls[..allowed].to_vec();
    let progress = progress.clone();
    let (results, session) =
        blocking::run(move || (session.run(&running, &progress), session)).await;
    let refusals = std::iter::repeat("Refused: there is no room for more results.".to_owned());
    for (call, result) in calls.iter().zip(results.into_iter().chain(refusals)) {
        conversation.answer(call, result);
    }
    session
}

fn tell(text: &str, conversation: &mut Conversation, session: &mut Session) {
    conversation.say(text.into());
    session
        .transcript
        .push(TranscriptEntry::Prompt { text: text.into() });
}

const WRITE_THE_REPORT: &str = "The tools are closed. Write your report now, in Markdown, from what you \
    have seen. If that is not enough to name the cause, say so.";

pub(super) fn system_prompt(limits: &Limits) -> String {
    let explore = limits.explore_calls;
    let deep_dive = limits.deep_dive_calls;
    let budget = match deep_dive {
        0 => format!("You have {explore} calls."),
        _ => format!(
            "You have {explore} calls to any tool, and {deep_dive} more to `read_file` alone. A read is charged to the latter first."
        ),
    };
    include_str!("prompts/system.md").replace("{budget}", &budget)
}

/// The reminder for a reply that has no tool call and yet is no report.
fn why_not_a_report(reply: &Completion, is_closed: bool) -> Option<&'static str> {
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
