//! Registering the App from its manifest.

use http::Method;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::api::Api;
use super::purpose::Purpose;
use crate::forge::ForgeError;

#[derive(Deserialize)]
pub struct Registered {
    pub id: u64,
    pub slug: String,
    pub pem: String,
    pub webhook_secret: Option<String>,
}

/// What the App asks for.
pub fn template() -> Value {
    serde_saphyr::from_str(include_str!("../../../app-manifest.yml"))
        .expect("a test registers with it")
}

/// What `/bugsleuth fix` takes besides.
pub fn allow_pull_requests(mut manifest: Value) -> Value {
    let more = Purpose::PullRequests.permissions();
    for (name, level) in more.as_object().into_iter().flatten() {
        manifest["default_permissions"][name] = level.clone();
    }
    manifest
}

/// With no public address, the webhook is registered switched off.
pub fn for_server(name: &str, webhook: Option<&Url>, redirect: &str) -> Value {
    let mut manifest = template();
    manifest["name"] = name.into();
    manifest["redirect_url"] = redirect.into();
    manifest["hook_attributes"]["active"] = webhook.is_some().into();
    if let Some(webhook) = webhook {
        manifest["url"] = webhook.origin().ascii_serialization().into();
        manifest["hook_attributes"]["url"] = webhook.as_str().into();
    }
    manifest
}

impl Api {
    /// Exchanges the code with which GitHub has sent the browser back.
    pub async fn register(&self, code: &str) -> Result<Registered, ForgeError> {
        let url = self
            .hosts()
            .api_url(&["app-manifests", code, "conversions"]);
        Ok(self.send(Method::POST, url, None, None).await?.value)
    }
}

/// Why GitHub could not deliver to an address.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum AddressError {
    #[error("it does not start with https://")]
    NotHttp,
    #[error("GitHub cannot reach localhost")]
    Localhost,
    #[error("it is still the placeholder")]
    Placeholder,
}

pub fn check_address(webhook: &Url, github: &Url) -> Result<(), AddressError> {
    let is_local = |url: &Url| {
        matches!(
            url.host_str(),
            Some("localhost" | "127.0.0.1" | "[::1]" | "0.0.0.0")
        )
    };
    if !matches!(webhook.scheme(), "http" | "https") {
        Err(AddressError::NotHttp)
    } else if is_local(webhook) && !is_local(github) {
        Err(AddressError::Localhost)
    } else if webhook
        .host_str()
        .is_some_and(|host| host.ends_with(".example.com"))
    {
        Err(AddressError::Placeholder)
    } else {
        Ok(())
    }
}
