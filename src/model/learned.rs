//! What a server's refusals have taught one conversation.
//!
//! Other runs start afresh, because a refusal may hold for this prompt alone, or for just one of
//! the servers behind a router.

use super::error::{ModelErrorKind, RequestError};

/// A reply with less room than this could say nothing of use.
pub(super) const MIN_REPLY_TOKENS: u64 = 100;
/// The instructions and the tools alone take half of this.
pub const MIN_WINDOW: u64 = 3_000;
/// This is asked of a server that refuses a larger limit and does not name its own.
const MODEST_REPLY_TOKENS: u64 = 8_192;

#[derive(Clone, Default)]
pub struct Learned {
    pub(super) window: Option<u64>,
    pub(super) reply_tokens: Option<u64>,
    /// The errors that each made us change an option, so that later requests are changed at once.
    pub(super) complaints: Vec<String>,
}

/// The sizes of a request, in tokens.
#[derive(Clone, Copy)]
pub(super) struct Sizes {
    pub prompt: u64,
    pub reply: u64,
    pub window: u64,
}

impl Learned {
    pub fn window(&self) -> Option<u64> {
        self.window
    }

    /// Takes note of a refusal, and returns whether asking for a shorter reply may succeed.
    pub(super) fn note(&mut self, error: &RequestError, sent: Sizes) -> bool {
        let modest = (sent.reply > MODEST_REPLY_TOKENS).then_some(MODEST_REPLY_TOKENS);
        let shorter = if error.kind == ModelErrorKind::ContextTooSmall {
            // Some servers count the longest allowed reply against the window.
            if let Some(stated) = error.stated_window().filter(|&stated| stated < sent.window) {
                self.window = Some(stated.max(MIN_WINDOW));
                return (MIN_REPLY_TOKENS..sent.reply)
                    .contains(&stated.saturating_sub(sent.prompt));
            }
            if modest.is_none() {
                self.window = Some((sent.prompt / 4 * 3).max(MIN_WINDOW));
            }
            modest
        } else if error.blames_reply_limit(sent.reply) {
            error.stated_reply_limit(sent.reply).or(modest)
        } else {
            None
        };
        self.reply_tokens = shorter.or(self.reply_tokens);
        shorter.is_some()
    }
}
