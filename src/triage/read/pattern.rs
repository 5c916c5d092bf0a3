//! Fixed regular expressions, written where they are used.

/// A regular expression that is compiled when it is first used.
macro_rules! pattern {
    ($pattern:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("a fixed pattern"));
        &*PATTERN
    }};
}
pub(super) use pattern;
