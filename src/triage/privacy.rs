//! Takes out what identifies a person or a device. Names in a column are never read at all; this
//! is for what people write into the text.

use std::sync::LazyLock;

use regex::Regex;

use super::item::Item;
use crate::util::{secrets, text};

const PERSONAL: &str = r"(?x)
    [\w.+-]+ (?: %2[Bb] [\w.-]+ )? (?: @ | %40 | %2540 ) [\w-]+ (?: \.[\w-]+ )+ # e-mail, also in an address
  | (?-u:\b) [[:xdigit:]]{8} (?: -[[:xdigit:]]{4} ){3} -[[:xdigit:]]{12} # UUID
  | (?-u:\b) (?: [[:xdigit:]]{8}- )? [[:xdigit:]]{14,} (?-u:\b)          # IMEI, Android id, UDID
  | (?: [[:xdigit:]]{2}: ){5} [[:xdigit:]]{2}                            # MAC
  | \+ [0-9] [0-9\x20()-]{8,} [0-9]                                      # telephone
  | (?: /Users/ | /home/ | \\Users\\ ) [^/\\\s]+
  | (?i: device.?id | serial (?: \x20number )? ) (?: [:=] | \x20is ) \x20* [\w-]*[0-9][\w-]*
  | (?: [Mm]y\x20name\x20is | [Rr]egards, | [Ss]incerely, ) \s+ \p{Lu}\w+ (?: \x20\p{Lu}\w+ )?";

pub fn anonymous(text: &str) -> String {
    anonymous_if(text, true)
}

/// Outside prose, a long row of digits is a size or a time more often than a telephone number.
fn anonymous_if(text: &str, is_prose: bool) -> String {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| PERSONAL.parse().expect("tested"));
    static DIGITS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?:\([0-9]{2,5}\) ?)?[0-9]{2,}(?:[ ./-][0-9]{2,})*").expect("tested")
    });
    let text = without_passwords(&without_account_numbers(text));
    let text = PATTERN.replace_all(&text, "[removed]");
    let text = DIGITS.replace_all(&text, |found: &regex::Captures| {
        let number = found.get_match();
        let is_personal = is_telephone_number(
            &text[..number.start()],
            number.as_str(),
            &text[number.end()..],
            is_prose,
        );
        if is_personal {
            "[removed]"
        } else {
            number.as_str()
        }
        .to_owned()
    });
    secrets::withhold(text.into_owned())
}

/// Cards, IMEIs and IBANs, however they are grouped. Their check digits tell them from other numbers.
fn without_account_numbers(text: &str) -> String {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u:\b)(?:[A-Za-z]{2}[0-9]{2}(?:[ \u{a0}-]?[0-9A-Za-z]){11,30}|[0-9](?:[ \u{a0}./-]?[0-9]){12,40})").expect("tested")
    });
    let mut kept = String::new();
    let mut rest = text;
    while let Some(found) = NUMBER.find(rest) {
        // A date or a word may follow the number, so each end of a group is tried, the last first.
        let after = &rest[found.start()..];
        let is_end = |&end: &usize| {
            after.is_char_boundary(end)
                && !after[end..].starts_with(|c: char| c.is_ascii_alphanumeric())
        };
        let end = (13..=found.len())
            .rev()
            .filter(is_end)
            .find(|&end| has_check_digits(&after[..end]));
        let first_group = after
            .find(|c: char| !c.is_ascii_alphanumeric())
            .unwrap_or(after.len());
        kept += &rest[..found.start()];
        kept += end.map_or(&after[..first_group], |_| "[removed]");
        rest = &after[end.unwrap_or(first_group)..];
    }
    kept + rest
}

fn has_check_digits(number: &str) -> bool {
    let values: Vec<_> = number.chars().filter_map(|c| c.to_digit(36)).collect();
    if values[0] > 9 {
        let rotated = values[4..].iter().chain(&values[..4]);
        let rest = rotated.fold(0, |rest, &value| {
            (rest * if value > 9 { 100 } else { 10 } + value) % 97
        });
        return values.len() >= 15 && rest == 1;
    }
    let weigh = |(place, &digit): (usize, &u32)| {
        if place % 2 == 0 {
            digit
        } else {
            digit * 2 % 10 + digit / 5
        }
    };
    let sum: u32 = values.iter().rev().enumerate().map(weigh).sum();
    // One number in ten passes, so a time in milliseconds or one that starts with its year is spared.
    let is_time =
        values.len() == 13 && values[0] == 1 || number.starts_with("20") && values.len() != 16;
    (13..=19).contains(&values.len()) && sum.is_multiple_of(10) && !is_time
}

/// "My password is wrong" is a complaint, and "my password is hunter2" a secret.
fn without_passwords(text: &str) -> String {
    static TOLD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?i)\b((?:password|passwd|passcode|passphrase|pwd|pw|pin(?: code)?|cvv|cvc)(?: is:?| was| ?[:=]) *)("[^"\n]+"|'[^'\n]+'|\S+)"#).expect("tested")
    });
    static ORDINARY: text::WordList = text::WordList::new(
        "not never no always still now already also just only too very being a an the my what so right wrong correct \
        incorrect invalid valid fine ok okay good bad weak strong short long same different visible hidden shown lost gone \
        reset empty blank forgotten unknown broken sent set case on in at definitely apparently",
    );
    let replace = |found: &regex::Captures| {
        let word = found[2].trim_end_matches(['.', ',', '!', '?', ';', ')']);
        let is_participle = word.bytes().all(|byte| byte.is_ascii_lowercase())
            && (word.ends_with("ed") || word.ends_with("ing"));
        match is_participle
            || ORDINARY.contains(&word.to_lowercase())
            || word.starts_with("[removed")
        {
            true => found[0].to_owned(),
            false => format!("{}[removed]{}", &found[1], &found[2][word.len()..]),
        }
    };
    TOLD.replace_all(text, replace).into_owned()
}

/// Its start, which is never all of it.
pub fn excerpt(text: &str) -> String {
    const MAX_WORDS: usize = 12;
    const MAX_UNSPACED_CHARS: usize = 30;
    let words: Vec<_> = text.split_whitespace().collect();
    let start: String = match words.len() {
        0 | 1 => text
            .chars()
            .take((text.chars().count() * 3 / 4).min(MAX_UNSPACED_CHARS))
            .collect(),
        count => words[..(count * 3 / 4).min(MAX_WORDS)].join(" "),
    };
    format!("{start} …")
}

fn is_telephone_number(before: &str, number: &str, after: &str, is_prose: bool) -> bool {
    static CUE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)\b(?:call|phone|tel|mobile|cell|whatsapp|contact|reach|text me|my number)\b\D{0,15}$").expect("tested")
    });
    static DATE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"^(?:(?:19|20)\d\d[./-][01]\d[./-][0-3]\d|[0-3]\d[./-][0-3]\d[./-](?:19|20)\d\d)\b",
        )
        .expect("tested")
    });
    let digits = number.bytes().filter(u8::is_ascii_digit).count();
    let is_part_of_a_word = before
        .ends_with(|c: char| c.is_ascii_alphanumeric() || "#_/$".contains(c))
        || after.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
    if !(7..=13).contains(&digits) || is_part_of_a_word || DATE.is_match(number) {
        return false;
    }
    // Four numbers with dots are a version or a network address.
    let is_version = number.matches('.').count() == 3;
    let is_grouped = digits < number.len();
    CUE.is_match(&before[before.floor_char_boundary(before.len().saturating_sub(40))..])
        || (digits >= 9 && !is_version && (is_grouped || (is_prose && digits >= 10)))
}

pub fn scrub(item: &mut Item) {
    item.title = anonymous(&item.title);
    item.text = anonymous(&item.text);
    let Some(crash) = &mut item.crash else { return };
    let anonymous = |text: &str| anonymous_if(text, false);
    crash.message = anonymous(&crash.message);
    crash.trace = anonymous(&crash.trace);
    crash.detail = crash.detail.as_deref().map(anonymous);
    let Some(trace) = &mut crash.parsed else {
        return;
    };
    let errors = trace
        .errors
        .iter_mut()
        .flat_map(|error| [&mut error.kind, &mut error.message]);
    let frames = trace
        .frames
        .iter_mut()
        .flat_map(|frame| [&mut frame.path, &mut frame.function]);
    for part in errors.chain(frames.flatten()) {
        // `Report::new` takes control characters out of the printed trace, but never sees these.
        *part = anonymous(&text::printable(part));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn people_and_devices_go_and_the_complaint_stays() {
        for personal in [
            "a.b@example.com",
            "123e4567-e89b-12d3-a456-426614174000",
            "9774d56d682e549c",
            "+1 555 010 0199",
            "(555) 010-0199",
            "555.010.0199",
            "5550100199",
            "020 7946 0958",
            "06 39 98 12 34",
            "010-0000-0199",
            "device id: R58M1",
            "my name is Reviewer",
            "a.b%2Bshop%40example.com",
            "4111 1111 1111 1111",
            "5555-5555-5555-4444",
            "3782 822463 10005",
            "49-015420-323751-8",
            "DE89 3704 0044 0532 0130 00",
            "GB82WEST12345698765432",
        ] {
            assert_eq!(
                anonymous(&format!("v2.10 fails, {personal}, since 2026-01-02")),
                "v2.10 fails, [removed], since 2026-01-02"
            );
        }
    }

    #[test]
    fn other_numbers_stay_and_a_short_one_goes_after_a_cue() {
        for text in [
            "since 2026-01-02 10:15",
            "build 120.10.6099.144",
            "error 0x80070057",
            "order #1234567890",
            "on 31.12.2025",
            "my password is wrong, and the PIN is rejected",
            "ticket 4111 1111 1111 1112",
        ] {
            assert_eq!(anonymous(text), text);
        }
        assert_eq!(
            anonymous("My password is sunflower, pin: 1234."),
            "My password is [removed], pin: [removed]."
        );
        assert_eq!(
            anonymous("paid 20 4111111111111111 12 27"),
            "paid 20 [removed] 12 27"
        );
        assert_eq!(
            anonymous("to NL91 ABNA 0417 1643 00 from me"),
            "to [removed] from me"
        );
        assert_eq!(excerpt("Login fails on my phone"), "Login fails on …");
        assert_eq!(anonymous("call me on 555-0199"), "call me on [removed]");
        assert_eq!(
            anonymous_if("cannot allocate 1073741824 bytes", false),
            "cannot allocate 1073741824 bytes"
        );
    }
}
