//! Credentials that people commit or paste by mistake. They reach no model and no comment.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

const WITHHELD: &str = "[secret withheld]";

/// Tokens that their issuers mark with a prefix.
const TOKENS: &str = r"(?x) \b (?:
    gh[pousr]_[A-Za-z0-9_]{20,} (?: \.[\w-]{10,} )* | ghs_\d+_[\w.-]{20,} | github_pat_\w{20,}
  | glpat-[\w-]{20,} | npm_[A-Za-z0-9]{36} | pypi-AgE[\w-]{40,} | hf_[A-Za-z]{34}
  | (?: AKIA | ASIA ) [A-Z0-9]{16} \b | AIza[\w-]{35} | GOCSPX-[\w-]{20,} | ya29\.[\w-]{30,}
  | sk-(?: ant | proj | svcacct | or )-[\w-]{20,} | sk-[A-Za-z0-9]{32,} | xai-[A-Za-z0-9]{40,}
  | [sr]k_live_[A-Za-z0-9]{16,} | whsec_[A-Za-z0-9]{24,} | SG\.[\w-]{22}\.[\w-]{43}
  | xox[abeprs]-[A-Za-z0-9-]{10,} | hooks\.slack\.com/services/[\w/]{20,}
  | eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,} )";
/// A key that is cut short is withheld for as long as it looks like one.
const PRIVATE_KEY: &str = r"(?x) -----BEGIN [A-Z0-9\x20]* PRIVATE\x20KEY [A-Z\x20]* -----
  ( (?: (?: \\[rn] | \W )* (?: [A-Za-z0-9+/=]{32,} | (?: Proc-Type | DEK-Info | Version ): [^\n]* ) )+
    (?: (?: \\[rn] | \W )* [A-Za-z0-9+/=\s]* (?: \\[rn] | \W )* -----END )? )";
const ADDRESS_PASSWORD: &str = r"://[\w.%-]{0,64}:([^\s/@:$<{'\x22]{4,128})@\w";
/// Whatever follows such a name, if it then looks random.
const ASSIGNED: &str = r#"(?xi)
    (?: (?: secret | passw(?:or)?d | api.?key | access.?key | account.?key | private.?key | token ) (?: _key )?
        ["']? \x20* (?: := | => | [:=] ) \x20* ["']? | authorization ["']? : \x20* ["']? (?: bearer | basic | token ) \x20 )
    ( [\w+/.~!@\#%^*-]{12,} ={0,2} ) (?: ["'`&;,)}\]<\s] | \z )"#;

/// By its name alone. Templates such as `.env.example` are no secret.
pub fn is_secret_file(path: &str) -> bool {
    let name = crate::util::text::file_name(path);
    let is = |text: &str, names: &[&str]| names.iter().any(|name| text.eq_ignore_ascii_case(name));
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let is_template = || {
        is(
            extension,
            &[
                "example", "sample", "template", "dist", "defaults", "js", "ts",
            ],
        )
    };
    (name.starts_with(".env.") && !is_template())
        || is(
            extension,
            &[
                "env", "pem", "key", "p8", "p12", "pfx", "jks", "keystore", "ppk", "kdbx",
                "tfstate", "tfvars",
            ],
        )
        || (stem.is_empty()
            && is(
                extension,
                &[
                    "envrc",
                    "netrc",
                    "npmrc",
                    "pypirc",
                    "pgpass",
                    "htpasswd",
                    "git-credentials",
                    "dockercfg",
                ],
            ))
        || is(
            name,
            &[
                "id_rsa",
                "id_dsa",
                "id_ecdsa",
                "id_ed25519",
                "keystore.properties",
                "kubeconfig",
            ],
        )
        || (is(
            stem,
            &[
                "credentials",
                "secrets",
                "service-account",
                "service_account",
            ],
        ) && is(extension, &["", "json", "yml", "yaml", "toml"]))
}

/// `text` with each credential replaced by a note, and every line at its number.
pub fn withhold(text: String) -> String {
    static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
        [PRIVATE_KEY, TOKENS, ADDRESS_PASSWORD, ASSIGNED].map(|pattern| {
            RegexBuilder::new(pattern)
                .unicode(false)
                .build()
                .expect("tested")
        })
    });
    PATTERNS.iter().fold(text, |text, pattern| {
        let is_vague = pattern.as_str() == ASSIGNED;
        let secrets = pattern
            .captures_iter(text.as_bytes())
            .filter_map(|found| found.get(1).or(found.get(0)))
            .filter(|secret| !is_vague || looks_random(secret.as_bytes()));
        let mut kept = String::new();
        let mut position = 0;
        for secret in secrets {
            let end = secret.end();
            kept += &text[position..secret.start()];
            kept += WITHHELD;
            kept.extend(text[secret.start()..end].matches('\n'));
            position = end;
        }
        if kept.is_empty() {
            text
        } else {
            kept + &text[position..]
        }
    })
}

/// Tells a value from the code that computes one, such as `settings.oauth2_token`.
fn looks_random(value: &[u8]) -> bool {
    let count = |class: fn(&u8) -> bool| value.iter().filter(|byte| class(byte)).count();
    let digit_runs = value.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let digit_runs = digit_runs.filter(|run| run[0].is_ascii_digit()).count();
    let is_name = value
        .iter()
        .all(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(byte));
    count(u8::is_ascii_alphabetic) > 0 && digit_runs >= if is_name { 2 } else { 1 }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::util::testing;

    const RANDOM: &str = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8";

    #[test]
    fn credentials_go_and_their_surroundings_stay() {
        for (before, after) in [
            ("token ghp_", " leaked"),
            ("ghs_42_eyJhbGc.", ".sig"),
            ("key: sk-ant-api03-", ""),
            ("postgres://shop:", "@db/shop"),
            ("redis://:", "@cache"),
            ("Server=db;Password=", ";Encrypt=true"),
            ("DB_PASSWORD=", "\nPORT=1"),
            ("SECRET_KEY = '", "'"),
            ("{\"apiKey\": \"", "\"}"),
            ("curl -H 'Authorization: Bearer ", "'"),
            ("https://a.example/?access_token=", "&page=2"),
        ] {
            let safe = withhold(format!("one {before}{RANDOM}{after} two"));
            let is_framed = safe.starts_with("one ") && safe.ends_with(" two");
            assert!(is_framed && !safe.contains(&RANDOM[4..]), "{safe}");
        }
    }

    #[test]
    fn a_private_key_goes_however_it_is_written() {
        let begin = ["-----BEGIN RSA PRIVATE", "KEY-----"].join(" ");
        for separator in ["\n", "\r\n    ", "\\n", "\\n\" +\n    \""] {
            for end in ["", "tAiL==\n-----END RSA"] {
                let text = [&begin, RANDOM, RANDOM, end].join(separator) + "\nnext()";
                let safe = withhold(text.clone());
                assert!(
                    !safe.contains(&RANDOM[..8]) && !safe.contains("tAiL"),
                    "{safe}"
                );
                assert_eq!(
                    safe.lines().position(|line| line == "next()"),
                    Some(text.lines().count() - 1)
                );
            }
        }
    }

    #[test]
    fn code_about_credentials_stays() {
        for code in [
            "token = settings.oauth2_access_token",
            "password = read_password(sha256, utf8)",
            "if line == '-----BEGIN PRIVATE KEY-----':\n    parse(line)",
            "postgres://user:${PASSWORD}@db",
            "task-0123456789abcdef0123456789abcdef",
            "next_token: Optional[str] = None",
        ] {
            assert_eq!(withhold(code.into()), code);
        }
    }

    #[test]
    fn secret_files_are_known_by_name() {
        for path in [
            ".env",
            "a/.env.production",
            "prod.env",
            "tls/Server.KEY",
            ".aws/credentials",
            ".npmrc",
            "id_rsa",
        ] {
            assert!(is_secret_file(path), "{path}");
        }
        for path in [
            ".env.example",
            "env.py",
            "id_rsa.pub",
            "src/credentials.rs",
            "keys.json",
            "key",
        ] {
            assert!(!is_secret_file(path), "{path}");
        }
    }

    proptest! {
        #![proptest_config(testing::seeded(500))]

        #[test]
        fn lines_keep_their_numbers(
            text in "(-----BEGIN PRIVATE KEY-----|-----END|token=|://a:|@|ghp_|a1b2c3d4e5f6g7h8i9|Proc-Type:|é|語|\n|\"| ){0,20}",
        ) {
            prop_assert_eq!(withhold(text.clone()).matches('\n').count(), text.matches('\n').count());
        }
    }
}
