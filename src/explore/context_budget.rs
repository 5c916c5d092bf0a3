//! Keeps an exploration within the model's context window and the run's caps, with enough left
//! over for the report.

use super::Limits;
use super::tools::ToolRequest;
use crate::model::{Allowance, Conversation, Model, ToolCall};

/// Generous sizes, in tokens: a reply that only calls tools, a report, the instructions with the
/// tools, and the structurer's prompt.
const CALL_TOKENS: u64 = 200;
const REPORT_TOKENS: u64 = 800;
const INSTRUCTION_TOKENS: u64 = 1_500;
const STRUCTURING_TOKENS: u64 = 2_000;
const MIN_RESULT_TOKENS: usize = 200;
/// A run with more calls than this seldom makes them all.
const PLANNED_CALLS: usize = 12;

/// Shrinks the map and the tool results until a whole run fits in `window`.
pub fn fit_limits(limits: &Limits, window: u64) -> Limits {
    let free = window
        .saturating_sub(INSTRUCTION_TOKENS + 2 * REPORT_TOKENS)
        .min(1 << 30) as usize;
    let map_tokens = limits.map_tokens.min(free / 8);
    // The report and the first excerpts take as much as three results. Calls count for two thirds
    // each, because few results are full.
    let results = 3 + (limits.explore_calls + limits.deep_dive_calls).min(PLANNED_CALLS) * 2 / 3;
    let room = ((free - map_tokens) / results).max(MIN_RESULT_TOKENS);
    let result_tokens = limits.result_tokens.min(room);
    Limits {
        map_tokens,
        result_tokens,
        range_share: limits.range_share.min(100 * room / result_tokens.max(1)),
        ..*limits
    }
}

pub struct ContextBudget<'a> {
    pub model: &'a Model,
    result_tokens: u64,
    range_tokens: u64,
}

impl<'a> ContextBudget<'a> {
    pub fn new(model: &'a Model, limits: &Limits) -> Self {
        Self {
            model,
            result_tokens: limits.result_tokens as u64,
            range_tokens: limits.range_tokens() as u64,
        }
    }

    /// Whether one more tool call would still leave room for the report.
    pub fn allows_a_turn(&self, conversation: &Conversation) -> bool {
        let size = conversation.size();
        let left = conversation
            .allowance()
            .less_exchange(size, CALL_TOKENS, self.model.price());
        let prompt = size.saturating_add(CALL_TOKENS + self.result_tokens);
        self.allows_report(conversation, left, prompt)
    }

    /// How many of these calls' results, at their largest, would still leave room for the report.
    pub fn results(&self, conversation: &Conversation, calls: &[ToolCall]) -> usize {
        let sizes = calls.iter().scan(conversation.size(), |size, call| {
            let request = ToolRequest::parse(&call.name, &call.arguments);
            let is_a_range = matches!(
                request,
                Ok(ToolRequest::ReadFile {
                    end_line: Some(_),
                    ..
                })
            );
            *size = size.saturating_add(if is_a_range {
                self.range_tokens
            } else {
                self.result_tokens
            });
            Some(*size)
        });
        sizes
            .take_while(|&size| self.allows_report(conversation, conversation.allowance(), size))
            .count()
    }

    fn allows_report(
        &self,
        conversation: &Conversation,
        allowance: Allowance,
        prompt: u64,
    ) -> bool {
        let window = self.model.window_after(conversation.learned());
        let left = allowance.less_exchange(STRUCTURING_TOKENS, REPORT_TOKENS, self.model.price());
        self.model
            .affordable(left, prompt)
            .min(window.saturating_sub(prompt))
            >= REPORT_TOKENS
    }
}
