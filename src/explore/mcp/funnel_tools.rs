//! The tools for one report, behind the same funnel as the built-in explorer's.

use std::mem::take;
use std::sync::Arc;

use serde_json::json;
use tokio::sync::watch;

use super::{LOCATE, MAP, MAX_RESULT_BYTES, Toolbox, cut_to_cap, within_client_caps};
use crate::explore::briefing::map_of;
use crate::explore::session::Session;
use crate::explore::{Briefing, Findings, Limits, Phase, Shown, TranscriptEntry, briefing};
use crate::index::Codebase;
use crate::locate::Suspects;
use crate::model::{ToolCall, ToolSpec};
use crate::util::progress::Progress;

/// Shrinking stops here, because what is then left of a briefing does not depend on the budget.
const MIN_RESULT_TOKENS: usize = 200;

pub struct FunnelTools {
    session: Session,
    codebase: Arc<Codebase>,
    suspects: Suspects,
    limits: Limits,
    progress: Progress,
    briefing: (String, Shown),
    is_briefed: bool,
    calls: u64,
    calls_after_closing: watch::Sender<usize>,
}

/// What the client did and saw.
pub struct CallLog {
    pub commit: Option<String>,
    pub is_briefed: bool,
    pub calls: u64,
    pub shown: Shown,
    pub transcript: Vec<TranscriptEntry>,
    pub unread_comments: usize,
}

impl FunnelTools {
    pub fn new(
        codebase: Arc<Codebase>,
        findings: Findings,
        limits: &Limits,
        progress: Progress,
    ) -> Self {
        let limits = within_client_caps(limits);
        let mut briefing = fitting_briefing(&codebase, &findings, limits);
        cut_to_cap(&mut briefing.text, &mut briefing.shown);
        Self {
            // The briefing's lines do not count as shown yet, since the client may never ask for
            // it.
            briefing: (briefing.text.clone(), take(&mut briefing.shown)),
            session: Session::new(codebase.clone(), briefing, &limits),
            codebase,
            suspects: findings.suspects,
            limits,
            progress,
            is_briefed: false,
            calls: 0,
            calls_after_closing: watch::Sender::new(0),
        }
    }

    pub fn calls_after_closing(&self) -> watch::Receiver<usize> {
        self.calls_after_closing.subscribe()
    }

    pub fn record(&self) -> CallLog {
        CallLog {
            commit: self.codebase.snapshot().commit(),
            is_briefed: self.is_briefed,
            calls: self.calls,
            shown: self.session.shown.clone(),
            transcript: self.session.transcript.clone(),
            unread_comments: self.session.unread_comments,
        }
    }
}

impl Toolbox for FunnelTools {
    fn instructions(&self) -> String {
        format!(
            "Read-only tools to find the cause of one bug. Call `locate` first, for the report. \
             Then you have {} calls to any tool and {} more to read_file.",
            self.limits.explore_calls, self.limits.deep_dive_calls
        )
    }

    fn locate_spec(&self) -> ToolSpec {
        ToolSpec {
            name: LOCATE,
            description: "Call this first. Gives the bug report, the suspect files with their code, and a repository map.",
            parameters: json!({"type": "object", "properties": {}}),
        }
    }

    fn call(&mut self, call: &ToolCall, is_wanted: &dyn Fn() -> bool) -> Result<String, String> {
        const CANCELLED: &str = "Cancelled.";
        self.calls += 1;
        // The first `locate` spends no call, because the built-in explorer's briefing is free too.
        if call.name == LOCATE && !self.is_briefed {
            if !is_wanted() {
                return Err(CANCELLED.into());
            }
            self.is_briefed = true;
            let (text, shown) = self.briefing.clone();
            self.session.shown.extend(shown);
            return Ok(text);
        }
        if self.session.phase() == Phase::Report {
            self.calls_after_closing.send_modify(|count| *count += 1);
        }
        let mut answer = match call.name.as_str() {
            LOCATE => self.session.prepare_other(LOCATE, || self.briefing.clone()),
            MAP => self.session.prepare_other(MAP, || {
                map_of(&self.codebase, &self.suspects, self.limits.map_tokens)
            }),
            _ => self.session.prepare(call, &self.progress),
        };
        if !is_wanted() {
            self.session.discard(answer);
            return Err(CANCELLED.into());
        }
        cut_to_cap(&mut answer.text, &mut answer.shown);
        if !self.is_briefed {
            answer.text += "\n\n[You have not read the bug report yet. Call `locate`.]";
        }
        let ran = answer.ran;
        let text = self.session.deliver(answer);
        if ran { Ok(text) } else { Err(text) }
    }
}

/// The briefing must be one tool result, so its parts shrink together until it is.
fn fitting_briefing(codebase: &Codebase, findings: &Findings, mut limits: Limits) -> Briefing {
    loop {
        let briefing = briefing(codebase, findings, &limits);
        if briefing.text.len() <= MAX_RESULT_BYTES || limits.result_tokens < MIN_RESULT_TOKENS {
            return briefing;
        }
        limits.result_tokens = limits.result_tokens * 7 / 8;
        limits.map_tokens = limits.map_tokens * 7 / 8;
    }
}
