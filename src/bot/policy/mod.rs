//! The bot's decisions, as pure functions: what an event asks for, and who may ask.

pub mod admit;
pub mod command;
pub mod mention;
pub mod trigger;
