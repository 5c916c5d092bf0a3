//! Webhook deliveries: their signature, and the few facts that we take from them.

use std::borrow::Cow;

use anyhow::Context;
use hmac::{Hmac, KeyInit, Mac};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::IgnoredAny;
use sha2::Sha256;

use super::{IssueComment, Repository};

/// GitHub sends nothing larger.
pub const MAX_DELIVERY_BYTES: usize = 25 * 1024 * 1024;

pub enum Delivery {
    OnIssue(Event),
    Installed(Installed),
}

/// The App has been given these repositories.
#[derive(Deserialize)]
pub struct Installed {
    pub installation: Installation,
    #[serde(default, alias = "repositories_added")]
    pub repositories: Vec<Repository>,
}

/// Something that happened on an issue, never on a pull request.
#[derive(Debug)]
pub struct Event {
    /// `None` when the delivery comes from a plain repository webhook instead of the App's.
    pub installation_id: Option<u64>,
    pub repository: Repository,
    pub issue: u64,
    pub change: Change,
}

#[derive(Debug)]
pub enum Change {
    /// The issue was opened with, or has just been given, these labels and this issue type.
    Classified(Vec<String>),
    Commented(IssueComment),
}

#[derive(Clone, Copy)]
pub enum Encoding {
    Json,
    Form,
}

/// Checks `X-Hub-Signature-256` against the body as it was sent, in constant time.
pub fn is_signed(secret: &SecretString, signature: &str, body: &[u8]) -> bool {
    let Some(Ok(claimed)) = signature.strip_prefix("sha256=").map(hex::decode) else {
        return false;
    };
    Hmac::<Sha256>::new_from_slice(secret.expose_secret().as_bytes())
        .is_ok_and(|mac| mac.chain_update(body).verify_slice(&claimed).is_ok())
}

/// `None` for a well-formed delivery that is of no use to us.
pub fn parse(name: &str, encoding: Encoding, body: &[u8]) -> anyhow::Result<Option<Delivery>> {
    let json = match encoding {
        Encoding::Json => Cow::Borrowed(body),
        Encoding::Form => url::form_urlencoded::parse(body)
            .find_map(|(field, value)| {
                (field == "payload").then(|| value.into_owned().into_bytes())
            })
            .context("the form has no `payload` field")?
            .into(),
    };
    // The action is read alone first, so that payloads we do not use may take any shape.
    let Envelope { action } = serde_json::from_slice(&json)?;
    let action = action.as_str().unwrap_or_default();
    Ok(match (name, action) {
        ("issues", "opened" | "labeled" | "typed") | ("issue_comment", "created") => {
            on_issue(action, serde_json::from_slice(&json)?)?.map(Delivery::OnIssue)
        }
        ("installation", "created") | ("installation_repositories", "added") => {
            Some(Delivery::Installed(serde_json::from_slice(&json)?))
        }
        _ => None,
    })
}

fn on_issue(action: &str, payload: Payload) -> anyhow::Result<Option<Event>> {
    let issue = payload.issue;
    if issue.pull_request.is_some() {
        return Ok(None);
    }
    let change = match action {
        "opened" => classified(issue.labels.into_iter().flatten().chain(issue.kind)),
        "labeled" => classified(payload.label),
        "typed" => classified(payload.kind.or(issue.kind)),
        _ => Change::Commented(payload.comment.context("missing field `comment`")?),
    };
    Ok(Some(Event {
        installation_id: payload.installation.map(|installation| installation.id),
        repository: payload.repository,
        issue: issue.number,
        change,
    }))
}

fn classified(classes: impl IntoIterator<Item = Named>) -> Change {
    Change::Classified(classes.into_iter().map(|class| class.name).collect())
}

#[derive(Deserialize)]
struct Envelope {
    #[serde(default)]
    action: serde_json::Value,
}

#[derive(Deserialize)]
struct Payload {
    installation: Option<Installation>,
    repository: Repository,
    issue: Issue,
    label: Option<Named>,
    #[serde(rename = "type")]
    kind: Option<Named>,
    comment: Option<IssueComment>,
}

#[derive(Deserialize)]
pub struct Installation {
    pub id: u64,
}

#[derive(Deserialize)]
struct Issue {
    number: u64,
    labels: Option<Vec<Named>>,
    #[serde(rename = "type")]
    kind: Option<Named>,
    pull_request: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_signature_matches_githubs_published_test_vector() {
        let secret = "It's a Secret to Everybody".into();
        let digest = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
        assert!(is_signed(
            &secret,
            &format!("sha256={digest}"),
            b"Hello, World!"
        ));
        assert!(!is_signed(
            &secret,
            &format!("sha256={digest}"),
            b"Hello, World?"
        ));
        for bad in [
            "",
            "sha256=",
            "sha256=zz",
            digest,
            &format!("sha256={}", &digest[..32]),
        ] {
            assert!(!is_signed(&secret, bad, b"Hello, World!"), "{bad}");
        }
    }
}
