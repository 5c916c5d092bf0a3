//! What all outgoing HTTP requests share.

use std::error::Error;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::Context;
use reqwest::{Client, ClientBuilder, redirect};

pub const USER_AGENT: &str = concat!("bugsleuth/", env!("CARGO_PKG_VERSION"));
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// A git server may be silent for a long time while it packs a large repository.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_REDIRECTS: usize = 5;

/// A client that follows no redirect, so that a request goes only to the host that was named.
pub fn builder() -> ClientBuilder {
    Client::builder()
        .user_agent(USER_AGENT)
        .redirect(redirect::Policy::none())
        .referer(false)
}

/// The client for a forge's API and for git. It holds no credential, so that jobs share
/// connections and nothing else. It follows a redirect within one host, as a rename brings.
pub fn forge_client() -> anyhow::Result<Client> {
    static CLIENT: OnceLock<Client> = OnceLock::new();
    if let Some(client) = CLIENT.get() {
        return Ok(client.clone());
    }
    let within_host = redirect::Policy::custom(|hop| {
        let is_same_host = hop.previous()[0].origin() == hop.url().origin();
        if is_same_host && hop.previous().len() <= MAX_REDIRECTS {
            hop.follow()
        } else {
            hop.stop()
        }
    });
    let client = builder()
        .redirect(within_host)
        .connect_timeout(CONNECT_TIMEOUT)
        .read_timeout(SILENCE_TIMEOUT)
        .build()
        .context("cannot set up HTTPS: install the system's CA certificates")?;
    Ok(CLIENT.get_or_init(|| client).clone())
}

/// The innermost cause, which is the one that says what happened. It holds no address.
pub fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}
