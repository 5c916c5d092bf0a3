//! Takes out what identifies a person or a device. Names in a column are never read at all; this
//! is for what people write into the text.

use std::sync::LazyLock;

use regex::Regex;

use super::item::Item;
use crate::util::{secrets, text};

const PERSONAL: &str = r"(?x)
    [\w.+-]+ @ [\w-]+ (?: \.[\w-]+ )+                                   # e-mail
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
    let text = PATTERN.replace_all(text, "[removed]");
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
        ] {
            assert_eq!(anonymous(text), text);
        }
        assert_eq!(anonymous("call me on 555-0199"), "call me on [removed]");
        assert_eq!(
            anonymous_if("cannot allocate 1073741824 bytes", false),
            "cannot allocate 1073741824 bytes"
        );
    }
}
