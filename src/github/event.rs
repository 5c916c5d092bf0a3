//! Webhook deliveries: their signature, and the few facts that we take from them.

use std::borrow::Cow;

use anyhow::Context;
use hmac::{Hmac, KeyInit, Mac};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::IgnoredAny;
use sha2::Sha256;

use super::{IssueComment, Repository, User};

/// GitHub sends nothing larger.
pub const MAX_DELIVERY_BYTES: usize = 25 * 1024 * 1024;

#[expect(
    clippy::large_enum_variant,
    reason = "one is made per request, and none is kept"
)]
pub enum Delivery {
    OnIssue(Event),
    Installed(Installed),
    /// The App has lost these repositories or, with none named, the whole installation.
    Removed {
        installation_id: u64,
        repositories: Option<Vec<u64>>,
    },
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
    pub author: Option<User>,
    pub sender: Option<User>,
    pub change: Change,
}

#[derive(Debug)]
pub enum Change {
    /// With these labels and this issue type.
    Opened(Vec<String>),
    Labeled(Option<String>),
    Typed(Option<String>),
    Commented(IssueComment),
    /// The issue or one of its comments.
    Edited,
    Closed,
    Deleted,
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
    let removed = |choose: fn(Loss) -> Option<Vec<u64>>| -> anyhow::Result<_> {
        let loss: Loss = serde_json::from_slice(&json)?;
        let installation_id = loss
            .installation
            .as_ref()
            .map(|installation| installation.id);
        Ok(installation_id.map(|installation_id| Delivery::Removed {
            installation_id,
            repositories: choose(loss),
        }))
    };
    Ok(match Kind::of(name, action) {
        Some(Kind::OnIssue) => {
            on_issue(name, action, serde_json::from_slice(&json)?)?.map(Delivery::OnIssue)
        }
        Some(Kind::Installed) => Some(Delivery::Installed(serde_json::from_slice(&json)?)),
        Some(Kind::Uninstalled) => removed(|_| None)?,
        Some(Kind::Removed) => removed(|loss| {
            let all = loss.repositories_removed.into_iter().chain(loss.repository);
            Some(all.map(|repository| repository.id).collect())
        })?,
        None => None,
    })
}

/// Whether such a delivery can matter to us.
pub fn is_used(name: &str, action: &str) -> bool {
    Kind::of(name, action).is_some()
}

enum Kind {
    OnIssue,
    Installed,
    Uninstalled,
    Removed,
}

impl Kind {
    fn of(name: &str, action: &str) -> Option<Self> {
        Some(match (name, action) {
            ("issues", "opened" | "labeled" | "typed" | "edited" | "closed" | "deleted")
            | ("issue_comment", "created" | "edited") => Self::OnIssue,
            ("installation", "created") | ("installation_repositories", "added") => Self::Installed,
            ("installation", "deleted") => Self::Uninstalled,
            ("installation_repositories", "removed") | ("repository", "deleted") => Self::Removed,
            _ => return None,
        })
    }
}

fn on_issue(name: &str, action: &str, payload: Payload) -> anyhow::Result<Option<Event>> {
    let issue = payload.issue;
    if issue.pull_request.is_some() {
        return Ok(None);
    }
    let name_of = |class: Named| class.name;
    let change = match (name, action) {
        (_, "opened") => Change::Opened(
            issue
                .labels
                .into_iter()
                .flatten()
                .chain(issue.kind)
                .map(name_of)
                .collect(),
        ),
        (_, "labeled") => Change::Labeled(payload.label.map(name_of)),
        (_, "typed") => Change::Typed(payload.kind.or(issue.kind).map(name_of)),
        (_, "edited") => Change::Edited,
        (_, "closed") => Change::Closed,
        ("issues", _) => Change::Deleted,
        _ => Change::Commented(payload.comment.context("missing field `comment`")?),
    };
    Ok(Some(Event {
        installation_id: payload.installation.map(|installation| installation.id),
        repository: payload.repository,
        issue: issue.number,
        author: issue.user,
        sender: payload.sender,
        change,
    }))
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
    sender: Option<User>,
}

#[derive(Deserialize)]
struct Loss {
    installation: Option<Installation>,
    repository: Option<Numbered>,
    #[serde(default)]
    repositories_removed: Vec<Numbered>,
}

#[derive(Deserialize)]
struct Numbered {
    id: u64,
}

#[derive(Deserialize)]
pub struct Installation {
    pub id: u64,
}

#[derive(Deserialize)]
struct Issue {
    number: u64,
    user: Option<User>,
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

    #[test]
    fn a_mangled_payload_never_yields_a_name_that_leaves_its_place_in_an_address() {
        let user = serde_json::json!({"login": "a", "type": "User"});
        let sample = serde_json::json!({
            "action": "created", "installation": {"id": 1}, "repository": {"id": 2, "full_name": "a/b"},
            "issue": {"number": 3, "user": user, "labels": [{"name": "bug"}]},
            "comment": {"id": 4, "body": "/diagnose", "user": user}, "sender": user,
        });
        let check = |body: &str| {
            for (name, encoding) in [
                ("issue_comment", Encoding::Json),
                ("installation", Encoding::Json),
                ("issues", Encoding::Form),
            ] {
                if let Ok(Some(Delivery::OnIssue(event))) = parse(name, encoding, body.as_bytes()) {
                    let name = event.repository.name.to_string();
                    assert!(name.matches('/').count() == 1 && name.is_ascii(), "{name}");
                }
            }
        };
        crate::util::testing::for_mangled(500, &sample.to_string(), check);
        crate::util::testing::for_mangled_json(500, &sample, |value| check(&value.to_string()));
    }
}
