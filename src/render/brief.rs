//! A record in one line, for a list.

use maud::{Markup, html};

use super::wording;
use crate::diagnosis::{Outcome, Record};
use crate::util::text;

const MAX_CAUSE_CHARS: usize = 220;

/// Its place and its cause. A suspect is never shown as more than that.
pub fn brief(record: &Record) -> Markup {
    let place = record.named_places().first().map(|&(path, lines)| {
        lines.map_or_else(
            || path.into(),
            |(first, last)| wording::place(path, first, last),
        )
    });
    html! {
        @if let Some(diagnosis) = record.diagnosis() {
            code { (place.unwrap_or_default()) } " · " (super::html::sentence(&text::clip(&text::one_line(&diagnosis.root_cause), MAX_CAUSE_CHARS)))
        } @else {
            span.faint {
                @if let Outcome::Inconclusive { reason, .. } = record.outcome { (wording::why_inconclusive(reason)) " " }
                @match place {
                    Some(place) => { "Suspect: " code { (place) } }
                    None if record.explorer.is_none() => { (wording::TOO_VAGUE) }
                    None => {}
                }
            }
        }
    }
}
