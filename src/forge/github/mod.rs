//! GitHub and GitHub Enterprise: their addresses, authentication, API and webhooks.

mod api;
mod app;
mod attachments;
mod caller;
mod checks;
mod ci;
mod client;
mod closing;
mod credentials;
mod event;
mod hosts;
mod identity;
mod installation;
mod json;
pub mod manifest;
mod pulls;
mod purpose;
mod rate_limit;
mod repository;
mod service;
mod webhook;

pub use self::api::Api;
pub use self::app::App;
pub use self::credentials::Credentials;
pub use self::event::read_workflow_event;
pub use self::hosts::Hosts;
pub use self::service::GitHub;
pub use self::webhook::AppWebhook;
