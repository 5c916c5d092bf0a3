//! An RSA key made afresh for each run of the tests, so that none is kept in the repository.

use std::sync::LazyLock;

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::KeyPair as _;
use base64::prelude::{BASE64_STANDARD, Engine};
use jsonwebtoken::DecodingKey;

pub struct AppKey {
    /// PKCS#1, as GitHub hands it out.
    pub pem: String,
    pub public: DecodingKey,
}

pub static APP_KEY: LazyLock<AppKey> = LazyLock::new(|| {
    /// The PKCS#8 form of a 2048-bit key is this header, then the PKCS#1 form.
    const PKCS8_HEADER_BYTES: usize = 26;
    let pair = KeyPair::generate(KeySize::Rsa2048).unwrap();
    let pkcs8 = pair.as_der().unwrap();
    let lines = pkcs8.as_ref()[PKCS8_HEADER_BYTES..].chunks(48);
    let lines: String = lines
        .map(|line| BASE64_STANDARD.encode(line) + "\n")
        .collect();
    AppKey {
        pem: format!("-----BEGIN RSA PRIVATE KEY-----\n{lines}-----END RSA PRIVATE KEY-----\n"),
        public: DecodingKey::from_rsa_der(pair.public_key().as_ref()),
    }
});
