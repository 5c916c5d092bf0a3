//! What the lines above a trace say of the app, its version and the time.

use super::date;
use super::pattern::pattern;
use crate::triage::item::Item;

/// Adds the app, the version and the time that the lines above a trace give.
pub(super) fn describe(item: Item, header: &[&str]) -> Item {
    let time =
        pattern!(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9:]{8}(?:[.,][0-9]+)?(?:Z| ?[+-][0-9:]{4,5})?");
    let bare_version = pattern!(r"^[#\s]*Version: ([0-9][\w.+-]*)");
    let lines = || header.iter().rev();
    Item {
        app: lines().find_map(|line| package(line)).map(Into::into),
        version: lines().find_map(|line| {
            version(line).or_else(|| Some(bare_version.captures(line)?[1].to_owned()))
        }),
        date: lines().find_map(|line| date::certain(time.find(line)?.as_str())),
        ..item
    }
}

/// `Process: com.example.shop:sync, PID: 7`
pub(super) fn package(line: &str) -> Option<&str> {
    let found = pattern!(
        r"^[#\s]*(?:Process|Package|Application|Bundle Identifier|Cmd line): (\w+(?:\.\w+)+)"
    )
    .captures(line)?;
    Some(found.get(1)?.as_str())
}

/// The app's version. A bare `version` is more often a library's or the system's.
pub(super) fn version(line: &str) -> Option<String> {
    let found = pattern!(
        r#"(?:(?i-u:version[ _]?name|app[ _]?version)["'=: ]+v?|^Package: \S+ v[0-9]+ \()([0-9][0-9A-Za-z.+-]*)"#
    )
    .captures(line)?;
    Some(found[1].trim_end_matches('.').to_owned())
}
