//! The bot's decisions, as pure functions: who may ask, whether to speak, and when to try again.

pub mod admit;
pub mod command;
pub mod comment;
pub mod posting;
pub mod retry;
pub mod trigger;
