//! A webhook's signature and form, which Gitea has taken over from GitHub.

use std::borrow::Cow;

use http::HeaderMap;
use secrecy::SecretString;

use super::service::DeliveryError;
use crate::util::signature;

/// Checks the signature, and returns the event's name from `event_header` and its JSON.
pub fn open<'a>(
    secret: &SecretString,
    headers: &'a HeaderMap,
    body: &'a [u8],
    event_header: &str,
) -> Result<(&'a str, Cow<'a, [u8]>), DeliveryError> {
    let signature = header(headers, "x-hub-signature-256").unwrap_or_default();
    if !is_signed(secret, signature, body) {
        return Err(DeliveryError::Unsigned);
    }
    let name = header(headers, event_header)
        .ok_or_else(|| DeliveryError::Malformed(format!("the {event_header} header is missing")))?;
    Ok((
        name,
        payload(headers, body).map_err(DeliveryError::malformed)?,
    ))
}

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// Checks `X-Hub-Signature-256` against the body as it was sent, in constant time.
fn is_signed(secret: &SecretString, signature: &str, body: &[u8]) -> bool {
    let Some(Ok(claimed)) = signature.strip_prefix("sha256=").map(hex::decode) else {
        return false;
    };
    signature::verify(secret, body, &claimed)
}

/// The JSON, which is the body itself or a field of a form.
fn payload<'a>(headers: &HeaderMap, body: &'a [u8]) -> anyhow::Result<Cow<'a, [u8]>> {
    let kind = header(headers, "content-type").unwrap_or_default();
    if !kind.starts_with("application/x-www-form-urlencoded") {
        return Ok(body.into());
    }
    match url::form_urlencoded::parse(body).find(|(field, _)| field == "payload") {
        Some((_, json)) => Ok(json.into_owned().into_bytes().into()),
        None => anyhow::bail!("the form has no `payload` field"),
    }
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
