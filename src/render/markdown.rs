//! The comment: its point in the first ten seconds, the rest folded or small.

use super::links::Links;
use super::wording::{self, Venue};
use super::{inert, remarks};
use crate::diagnosis::{Change, Citation, Diagnosis};
use crate::diagnosis::{Lead, Outcome, Record};
use crate::util::text;

/// GitHub refuses a comment over 65,536 characters, and the bot adds a status line.
const MAX_BYTES: usize = 60_000;
const MAX_CAUSE_CHARS: usize = 1_200;
const MAX_SENTENCE_CHARS: usize = 400;
/// A longer diff is left out whole, since half a change would mislead.
const MAX_DIFF_BYTES: usize = 4_000;
const MAX_STEPS: usize = 20;

pub fn markdown(record: &Record, venue: Venue) -> String {
    let links = Links {
        repository: record.web.as_ref(),
        commit: record.commit.as_deref(),
    };
    let mut blocks = match &record.outcome {
        Outcome::Diagnosed(diagnosis) => diagnosed(diagnosis, &links),
        Outcome::Inconclusive { reason, question } => {
            let mut blocks = vec![format!(
                "**Inconclusive.** {}",
                wording::why_inconclusive(*reason)
            )];
            let question = wording::question(*reason, question.as_deref());
            blocks.extend(
                question.map(|question| format!("**What would help:** {}", sentence(question))),
            );
            blocks.extend(suspects(&record.leads, &links));
            blocks
        }
        Outcome::SuspectsOnly(_) if record.leads.is_empty() => vec![
            format!("**No suspects.** {}", wording::TOO_VAGUE),
            format!("**What would help:** {}", wording::WHAT_WOULD_HELP),
        ],
        Outcome::SuspectsOnly(_) => suspects(&record.leads, &links),
    };
    blocks.extend(record.suspects.notes.iter().cloned());
    // First, since it may be all that the maintainer needs.
    if let Some(remark) = remarks::possibly_fixed(&record.remarks, &links) {
        blocks.insert(0, format!("**Possibly already fixed.** {remark}"));
    }
    blocks.extend(remarks::closing(record, &links));
    blocks.extend(how_it_was_found(record));
    let footer = footer(record, venue, &links);
    // Whole blocks go, never part of one, so that no fence or tag is left open.
    while blocks.iter().map(|block| block.len() + 2).sum::<usize>() + footer.len() >= MAX_BYTES {
        blocks.pop();
    }
    blocks.push(footer);
    blocks.join("\n\n") + "\n"
}

fn diagnosed(diagnosis: &Diagnosis, links: &Links) -> Vec<String> {
    let cause = inert::text(&text::clip(&diagnosis.root_cause, MAX_CAUSE_CHARS));
    let mut blocks = vec![format!("**Likely cause:** {cause}")];
    let (Citation { place, quote_line }, others) =
        diagnosis.affected_files.split_first().expect("validated");
    blocks.push(links.snippet(
        &place.path,
        (place.start_line, place.end_line),
        *quote_line,
        &place.quote,
    ));
    let others = others.iter().map(|Citation { place, .. }| {
        format!(
            "- {}: {}",
            links.link(&place.path, Some((place.start_line, place.end_line))),
            sentence(&place.reason)
        )
    });
    let others: Vec<_> = others.collect();
    if !others.is_empty() {
        blocks.push(format!("**Also involved**\n{}", others.join("\n")));
    }
    blocks.extend(
        diagnosis
            .proposed_changes
            .iter()
            .map(|change| proposed(change, links)),
    );
    let assessment = &diagnosis.assessment;
    blocks.push(format!(
        "**Complexity** {} · **Risk** {} · **Confidence** {}. {}",
        assessment.complexity,
        assessment.risk,
        wording::confidence(diagnosis),
        sentence(&assessment.rationale),
    ));
    blocks.extend(
        diagnosis
            .caveat
            .iter()
            .map(|caveat| format!("**Not verified:** {}", sentence(caveat))),
    );
    blocks
}

fn proposed(Change { proposal, diff, .. }: &Change, links: &Links) -> String {
    let target = match proposal.new_file {
        Some(_) => format!("a new file, {}", inert::code(&proposal.path)),
        None => links.link(&proposal.path, None),
    };
    let heading = format!(
        "**Proposed change** in {target}: {}",
        sentence(&proposal.description)
    );
    match diff {
        Some(diff) if diff.len() <= MAX_DIFF_BYTES => {
            format!("{heading}\n\n{}", inert::block("diff", diff))
        }
        _ => heading,
    }
}

fn suspects(leads: &[Lead], links: &Links) -> Vec<String> {
    let Some(best) = leads.first() else {
        return Vec::new();
    };
    let items = (1..).zip(leads).map(|(rank, lead)| {
        let place = match &lead.function {
            Some(function) => {
                let link = links.link(&lead.path, Some((function.start_line, function.end_line)));
                format!(
                    "{} in {link}",
                    inert::code(&text::clip(&function.name, MAX_SENTENCE_CHARS))
                )
            }
            None => links.link(&lead.path, None),
        };
        format!("{rank}. {place}: {}", sentence(&lead.reasons.join("; ")))
    });
    let mut blocks = vec![
        format!("**Suspects.** {}", wording::SUSPECTS_CAVEAT),
        items.collect::<Vec<_>>().join("\n"),
    ];
    blocks.extend(best.function.as_ref().map(|function| {
        let first = function.excerpt_line;
        let last = first + function.excerpt.lines().skip(1).count() as u32;
        links.snippet(&best.path, (first, last), first, &function.excerpt)
    }));
    blocks
}

fn how_it_was_found(record: &Record) -> Option<String> {
    record.explorer.as_ref().filter(|_| !record.is_outside)?;
    let steps: String = (1..)
        .zip(record.steps.iter().take(MAX_STEPS))
        .map(|(number, step)| format!("\n{number}. {}", inert::code(step)))
        .collect();
    Some(format!(
        "<details><summary>How this was found</summary>\n\nA search ranked the files against the report, \
         then the model read the code: {}.\n{steps}\n\n</details>",
        wording::effort(record)
    ))
}

fn footer(record: &Record, venue: Venue, links: &Links) -> String {
    let mut parts = vec!["bugsleuth".to_owned()];
    parts.extend(
        links
            .commit
            .map(|commit| format!("commit {}", links.to_commit(commit))),
    );
    parts.extend(record.date.map(|date| date.to_string()));
    parts.extend(
        record
            .explorer
            .as_ref()
            .filter(|_| !record.is_outside)
            .map(|model| format!("written by {}", inert::code(model))),
    );
    let mut last = wording::what_was_checked(record, venue).to_owned();
    if venue != Venue::CommandLine {
        last += " Maintainers can comment `/diagnose [hint]` to run it again.";
    }
    parts.push(last);
    format!("<sub>{}</sub>", parts.join(" · "))
}

fn sentence(foreign: &str) -> String {
    inert::text(&text::clip(foreign, MAX_SENTENCE_CHARS))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::diagnosis::tests::check;
    use crate::model::Usage;

    fn render(diagnosis: Diagnosis) -> String {
        let record = Record {
            outcome: Outcome::Diagnosed(diagnosis),
            commit: Some("0123456789".repeat(4)),
            explorer: Some("big".into()),
            steps: vec!["read_file cart.py".into()],
            usage: Usage {
                tool_calls: 1,
                ..Usage::default()
            },
            web: Some(crate::repo::web::WebPages::on_github(
                "https://github.example/o/r".parse().unwrap(),
            )),
            date: Some(jiff::civil::date(2026, 1, 2)),
            ..Record::default()
        };
        let comment = markdown(&record, Venue::Issue);
        let read_back = Record::from_json(&record.to_json()).unwrap();
        assert_eq!(markdown(&read_back, Venue::Issue), comment);
        comment
    }

    #[test]
    fn a_diagnosis_reads_in_the_designed_order() {
        insta::assert_snapshot!(render(check(&[]).unwrap()));
    }

    #[test]
    fn the_largest_diagnosis_fits_a_comment_and_keeps_its_footer() {
        let noise = "<".repeat(50_000).replace('<', "a & ");
        let change = json!({"path": "cart.py", "description": noise, "before": "price * 2", "after": "x".repeat(3_800)});
        let comment = render(
            check(&[
                ("/root_cause", json!(noise)),
                ("/proposed_changes", json!(vec![change; 10])),
            ])
            .unwrap(),
        );
        assert!(comment.len() <= MAX_BYTES && comment.ends_with("</sub>\n"));
    }

    #[test]
    fn a_mangled_draft_is_refused_or_renders_as_text() {
        let sample = crate::diagnosis::tests::sound_draft();
        crate::util::testing::for_mangled_json(500, &sample, |draft| {
            if let Ok(diagnosis) = check(&[("", draft.clone())]) {
                crate::util::testing::assert_inert(
                    &render(diagnosis),
                    "https://github.example/o/r/",
                );
            }
        });
    }
}
