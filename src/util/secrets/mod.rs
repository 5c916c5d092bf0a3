//! Credentials that people commit or paste by mistake. They reach no model, comment or page.

mod files;
mod look;
mod named;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

pub use files::is_secret_file;
pub use named::WITHHELD;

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

/// `text` with each credential replaced by a note, and every line at its number.
pub fn withhold(text: String) -> String {
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [PRIVATE_KEY, TOKENS, ADDRESS_PASSWORD].map(|pattern| {
            RegexBuilder::new(pattern)
                .unicode(false)
                .build()
                .expect("tested")
        })
    });
    let text = PATTERNS.iter().fold(text, |text, pattern| {
        let secrets: Vec<_> = pattern
            .captures_iter(text.as_bytes())
            .filter_map(|found| Some(found.get(1).or(found.get(0))?.range()))
            .collect();
        replace(text, &secrets)
    });
    let secrets = named::find(&text);
    replace(text, &secrets)
}

fn replace(text: String, secrets: &[Range<usize>]) -> String {
    if secrets.is_empty() {
        return text;
    }
    let mut kept = String::new();
    let mut position = 0;
    for secret in secrets {
        kept += &text[position..secret.start];
        kept += WITHHELD;
        kept.extend(text[secret.clone()].matches('\n'));
        position = secret.end;
    }
    kept + &text[position..]
}
