//! How the patterns for secrets are built.

use regex::bytes::{Regex, RegexBuilder};

pub fn pattern(source: &str) -> Regex {
    RegexBuilder::new(source)
        .unicode(false)
        .build()
        .expect("tested")
}
