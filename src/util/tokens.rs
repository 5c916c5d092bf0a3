//! Token counts without a tokenizer, since each provider has its own.

/// Tokenizers get three to four bytes of code into a token; the low end keeps budgets safe.
const BYTES_PER_TOKEN: usize = 3;

/// A cautious guess. The estimates of a text's pieces never add up to less than that of the whole.
pub fn estimate(text: &str) -> usize {
    text.len().div_ceil(BYTES_PER_TOKEN)
}

/// `text` cut to about `budget` tokens. The middle goes, because a report starts with the
/// complaint and a log ends with the failure.
pub fn shorten(text: &str, budget: usize) -> String {
    let bytes = budget.saturating_mul(BYTES_PER_TOKEN);
    if text.len() <= bytes {
        return text.to_owned();
    }
    let head = text.floor_char_boundary(bytes - bytes / 3);
    let tail = text.ceil_char_boundary(text.len() - bytes / 3);
    let cut = text[head..tail].chars().count();
    format!(
        "{}\n[{cut} characters cut]\n{}",
        &text[..head],
        &text[tail..]
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shorten_keeps_both_ends_and_says_what_it_cut() {
        let text = format!("start {} end", "é".repeat(100));
        assert_eq!(shorten(&text, 4), "start é\n[99 characters cut]\n end");
        assert_eq!(shorten("short", 4), "short");
    }
}
