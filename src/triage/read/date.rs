//! Dates as stores, spreadsheets and people spell them. One without a zone is in UTC.

use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::tz::Offset;

use super::pattern::pattern;

pub(super) enum ParsedDate {
    Certain(Timestamp),
    /// Both ways to read `01/02/2024`, of which at least one is a date.
    Ambiguous {
        day_first: Option<Timestamp>,
        month_first: Option<Timestamp>,
    },
}

pub(super) fn certain(text: &str) -> Option<Timestamp> {
    match read(text)? {
        ParsedDate::Certain(date) => Some(date),
        ParsedDate::Ambiguous { .. } => None,
    }
}

pub(super) fn read(text: &str) -> Option<ParsedDate> {
    let text = text.trim();
    if let Some(date) = text.parse().ok().or_else(|| epoch(text)) {
        return Some(ParsedDate::Certain(date));
    }
    let text = text.to_lowercase();
    let (day, time, offset) = split_time(&text)?;
    let at = |year: &str, month: i8, day: &str| {
        let day = day.trim_end_matches(char::is_alphabetic).parse().ok()?;
        let year = match (year.len(), year.parse::<i16>().ok()?) {
            (2, year) => 2000 + year,
            (4, year) => year,
            _ => return None,
        };
        let date = Date::new(year, month, day).ok()?;
        offset.to_timestamp(date.to_datetime(time)).ok()
    };
    let numeric = |year, month: &str, day| at(year, month.parse().ok()?, day);
    let parts: Vec<_> = day
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|part| month(part).is_some() || part.starts_with(|c: char| c.is_ascii_digit()))
        .collect();
    let date = match parts[..] {
        [all] if all.len() == 8 => numeric(&all[..4], &all[4..6], &all[6..]),
        [year, name, day] if year.len() == 4 && year.parse::<u16>().is_ok() => {
            at(year, month(name).or_else(|| name.parse().ok())?, day)
        }
        [name, day, year] | [day, name, year] if month(name).is_some() => {
            at(year, month(name)?, day)
        }
        // Nobody who writes dots puts the month first.
        [first, second, year] if day.contains('.') => numeric(year, second, first),
        [first, second, year] => {
            let day_first = numeric(year, second, first);
            let month_first = numeric(year, first, second);
            if day_first != month_first {
                return Some(ParsedDate::Ambiguous {
                    day_first,
                    month_first,
                });
            }
            day_first
        }
        _ => None,
    };
    date.map(ParsedDate::Certain)
}

fn epoch(text: &str) -> Option<Timestamp> {
    let whole = text.split('.').next()?;
    text.parse::<f64>().ok()?;
    match whole.len() {
        9 | 10 => Timestamp::from_second(whole.parse().ok()?).ok(),
        12 | 13 => Timestamp::from_millisecond(whole.parse().ok()?).ok(),
        _ => None,
    }
}

fn month(word: &str) -> Option<i8> {
    const NAMES: &str =
        "january february march april may june july august september october november december";
    let mut months = (1..).zip(NAMES.split(' '));
    Some(
        months
            .find(|(_, name)| word.len() >= 3 && name.starts_with(word))?
            .0,
    )
}

/// What precedes the time of day, that time, and its zone.
fn split_time(text: &str) -> Option<(&str, Time, Offset)> {
    if !text.contains(':') {
        return Some((text, Time::midnight(), Offset::UTC));
    }
    let clock = pattern!(
        r"[t\s]([0-9]{1,2}):([0-9]{2})(?::([0-9]{2})(?:[.,][0-9]+)?)?\s*([ap]m)?\s*(?:z|utc|gmt)?\s*(?:([+-])([0-9]{1,2}):?([0-9]{2})?)?$"
    )
    .captures(text)?;
    let part = |index| clock.get(index).map_or("", |part| part.as_str());
    let number = |index| part(index).parse::<i8>().unwrap_or(0);
    let hour = match part(4) {
        "am" => number(1) % 12,
        "pm" => number(1) % 12 + 12,
        _ => number(1),
    };
    let sign = if part(5) == "-" { -1 } else { 1 };
    let seconds = sign * (i32::from(number(6)) * 3600 + i32::from(number(7)) * 60);
    Some((
        &text[..clock.get(0)?.start()],
        Time::new(hour, number(2), number(3), 0).ok()?,
        Offset::from_seconds(seconds).ok()?,
    ))
}
