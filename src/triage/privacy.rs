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
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| PERSONAL.parse().expect("tested"));
    secrets::withhold(PATTERN.replace_all(text, "[removed]").into_owned())
}

pub fn scrub(item: &mut Item) {
    item.title = anonymous(&item.title);
    item.text = anonymous(&item.text);
    let Some(crash) = &mut item.crash else { return };
    crash.message = anonymous(&crash.message);
    crash.trace = anonymous(&crash.trace);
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
            "device id: R58M1",
            "my name is Reviewer",
        ] {
            assert_eq!(
                anonymous(&format!("v2.10 fails, {personal}, since 2026-01-02")),
                "v2.10 fails, [removed], since 2026-01-02"
            );
        }
    }
}
