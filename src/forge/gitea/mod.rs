//! Gitea and Forgejo, which share their API and their webhooks.

mod audience;
mod checks;
mod ci;
mod client;
mod event;
mod hooks;
mod json;
mod lists;
mod pulls;
mod repository;
mod service;
#[cfg(test)]
mod tests;
mod timeline;
mod webhook;

pub use self::client::Gitea;
pub use self::hooks::HookOwner;
pub use self::webhook::GiteaWebhook;
