//! Gitea and Forgejo, which share their API and their webhooks.

mod checks;
mod client;
mod event;
mod hooks;
mod json;
mod repository;
mod service;
mod timeline;
mod webhook;

pub use self::client::Gitea;
pub use self::hooks::HookOwner;
pub use self::webhook::GiteaWebhook;
