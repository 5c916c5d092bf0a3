//! Credentials that people commit or paste by mistake. They reach no model, comment or page.

mod files;
mod look;
mod named;
mod pattern;
mod places;
mod runs;
mod spelling;
#[cfg(test)]
mod tests;
mod unnamed;

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use self::pattern::pattern;

pub use files::{is_secret_attachment, is_secret_file};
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
/// A note changes what stands beside its neighbours, so a text that has changed is read again.
const MAX_ROUNDS: usize = 4;
/// The least size of a section in bytes.
const SECTION: usize = 16 << 10;

/// `text` with each credential replaced by a note, and every line at its number.
pub fn withhold(text: String) -> String {
    let keys = private_keys(text.as_bytes());
    let text = replace(&text, &keys).unwrap_or(text);
    let mut safe = String::new();
    let mut copied = 0;
    for section in sections(&text) {
        if let Some(changed) = withhold_in(&text[section.clone()]) {
            safe += &text[copied..section.start];
            safe += &changed;
            copied = section.end;
        }
    }
    if copied == 0 {
        text
    } else {
        safe + &text[copied..]
    }
}

/// Only a private key reaches across an empty line, so the rest can be judged in sections. They
/// fit the processor's cache, and one secret does not have a whole file read again.
fn sections(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end;
        let least = text.len().min(start + SECTION);
        let gap = memchr::memmem::find(&text.as_bytes()[least..], b"\n\n");
        end = gap.map_or(text.len(), |gap| least + gap + 2);
        (start < end).then_some(start..end)
    })
}

/// `None` if nothing is to be withheld.
fn withhold_in(section: &str) -> Option<String> {
    let mut safe: Option<String> = None;
    for _ in 0..MAX_ROUNDS {
        let mut is_changed = false;
        for find in [
            tokens,
            places::in_addresses,
            places::after_flags,
            named::find,
            places::in_calls,
            places::near_signing_in,
            unnamed::find,
        ] {
            let text = safe.as_deref().unwrap_or(section);
            if let Some(changed) = replace(text, &find(text.as_bytes())) {
                (safe, is_changed) = (Some(changed), true);
            }
        }
        if !is_changed {
            break;
        }
    }
    safe
}

fn private_keys(text: &[u8]) -> Vec<Range<usize>> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| pattern(PRIVATE_KEY));
    PATTERN
        .captures_iter(text)
        .filter_map(|found| Some(found.get(1)?.range()))
        .collect()
}

fn tokens(text: &[u8]) -> Vec<Range<usize>> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| pattern(TOKENS));
    PATTERN.find_iter(text).map(|found| found.range()).collect()
}

/// `secrets` are in order and without overlap.
fn replace(text: &str, secrets: &[Range<usize>]) -> Option<String> {
    if secrets.is_empty() {
        return None;
    }
    let mut kept = String::new();
    let mut position = 0;
    for secret in secrets {
        // A search of limited reach may have ended inside a character.
        let secret = text.floor_char_boundary(secret.start).max(position)
            ..text.ceil_char_boundary(secret.end);
        kept += &text[position..secret.start];
        kept += WITHHELD;
        kept.extend(text[secret.clone()].matches('\n'));
        position = secret.end;
    }
    Some(kept + &text[position..])
}
