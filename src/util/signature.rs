//! HMAC-SHA256, by which a message shows that its sender knows a secret.

use hmac::{Hmac, KeyInit, Mac};
use secrecy::{ExposeSecret, SecretString};
use sha2::Sha256;

pub fn sign(secret: &SecretString, message: &[u8]) -> [u8; 32] {
    mac(secret, message).finalize().into_bytes().into()
}

/// The time that this takes tells nothing about the right signature.
pub fn verify(secret: &SecretString, message: &[u8], claimed: &[u8]) -> bool {
    mac(secret, message).verify_slice(claimed).is_ok()
}

fn mac(secret: &SecretString, message: &[u8]) -> Hmac<Sha256> {
    Hmac::new_from_slice(secret.expose_secret().as_bytes())
        .map(|mac: Hmac<Sha256>| mac.chain_update(message))
        .expect("a key may have any length")
}
