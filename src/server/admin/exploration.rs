//! What the explorer was sent, which tools it called, and what it wrote.

use maud::{Markup, html};

use crate::explore::{Exploration, Phase, TranscriptEntry};

pub fn explored(exploration: &Exploration) -> Markup {
    let phases = [
        (Phase::Explore, "Explore"),
        (Phase::DeepDive, "Deep dive"),
        (Phase::Report, "After the tools closed"),
    ];
    let calls_in = |wanted: Phase| -> Vec<_> {
        let calls = exploration
            .transcript
            .iter()
            .filter_map(|entry| match entry {
                TranscriptEntry::Call {
                    phase,
                    summary,
                    ran,
                    result,
                } if *phase == wanted => Some((summary, *ran, result)),
                _ => None,
            });
        calls.collect()
    };
    let prompts = exploration
        .transcript
        .iter()
        .filter_map(|entry| match entry {
            TranscriptEntry::Prompt { text } => Some(text),
            _ => None,
        });
    html! {
        h2 { "Exploration by " (exploration.explorer) }
        details { summary { "The report, the suspects and the map, as sent" } @for text in prompts { pre { (text) } } }
        @for (phase, name) in phases {
            @let calls = calls_in(phase);
            @if !calls.is_empty() { h3 { (name) } }
            @for (summary, ran, result) in calls {
                details { summary { code { (summary) } @if !ran { span.bad { " did not run" } } } pre { (result) } }
            }
        }
        h2 { "Raw report" }
        pre { (exploration.markdown.as_deref().unwrap_or("The explorer wrote none.")) }
    }
}
