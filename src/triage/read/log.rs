//! The crashes in a text, in whichever format.

use super::crash::Crashes;
use super::mappings::Mappings;
use super::{apple, crashlytics, logcat, plain, tombstone};
use crate::triage::item::Crash;

/// `None` if it is no log.
pub(super) fn crashes(text: &str, mapping: Option<&Mappings>) -> Option<Crashes> {
    // A log is often copied from a terminal or a web page.
    let text = &crate::util::text::plain(text);
    let found = |crashes: Crashes| (!crashes.is_empty()).then_some(crashes);
    found(crashlytics::find(text, mapping))
        .or_else(|| found(apple::reports(text, mapping)))
        .or_else(|| found(tombstone::find(text)))
        .or_else(|| logcat::find(text, mapping))
        .or_else(|| found(plain::find(text, mapping)))
}

/// The first trace in what someone has written.
pub fn pasted_crash(text: &str, mapping: Option<&Mappings>) -> Option<Crash> {
    let found = crashes(text, mapping)?.into_iter();
    found.filter_map(|(_, item)| item.ok()?.crash).next()
}
