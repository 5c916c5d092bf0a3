//! `bugsleuth serve`: its routes and background tasks. Beside it, `setup`'s page and `doctor`.

mod admin;
mod budget;
mod connections;
pub mod doctor;
mod redeliver;
mod routes;
mod serve;
pub mod setup;
mod tasks;
mod webhook;

pub use self::serve::{Server, ServerSettings};
