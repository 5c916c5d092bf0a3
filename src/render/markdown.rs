//! The comment: its point in the first ten seconds, the rest folded or small.

use super::links::Links;
use super::{Context, Venue, inert, remarks, wording};
use crate::diagnosis::{Change, Citation, Diagnosis};
use crate::diagnosis::{Finding, Lead, Outcome};
use crate::util::text;

/// GitHub refuses a comment over 65,536 characters, and the bot adds a status line.
const MAX_BYTES: usize = 60_000;
const MAX_CAUSE_CHARS: usize = 1_200;
const MAX_SENTENCE_CHARS: usize = 400;
/// A longer diff is left out whole, since half a change would mislead.
const MAX_DIFF_BYTES: usize = 4_000;
const MAX_STEPS: usize = 20;

pub fn markdown(finding: &Finding, context: &Context) -> String {
    let links = Links {
        repository: context.repository_url.as_ref(),
        commit: finding.commit.as_deref(),
    };
    let mut blocks = match &finding.outcome {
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
            blocks.extend(suspects(&finding.leads, &links));
            blocks
        }
        Outcome::SuspectsOnly if finding.leads.is_empty() => vec![
            format!("**No suspects.** {}", wording::TOO_VAGUE),
            format!("**What would help:** {}", wording::WHAT_WOULD_HELP),
        ],
        Outcome::SuspectsOnly => suspects(&finding.leads, &links),
    };
    blocks.extend(finding.suspects.notes.iter().cloned());
    // First, since it may be all that the maintainer needs.
    blocks.splice(..0, remarks::possibly_fixed(&finding.remarks, &links));
    blocks.extend(remarks::closing(finding, &links));
    blocks.extend(how_it_was_found(finding));
    let footer = footer(finding, context, &links);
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

fn how_it_was_found(finding: &Finding) -> Option<String> {
    finding.explorer.as_ref().filter(|_| !finding.is_outside)?;
    let steps: String = (1..)
        .zip(finding.steps.iter().take(MAX_STEPS))
        .map(|(number, step)| format!("\n{number}. {}", inert::code(step)))
        .collect();
    Some(format!(
        "<details><summary>How this was found</summary>\n\nA search ranked the files against the report, \
         then the model read the code: {}.\n{steps}\n\n</details>",
        wording::effort(finding)
    ))
}

fn footer(finding: &Finding, context: &Context, links: &Links) -> String {
    let mut parts = vec!["bugsleuth".to_owned()];
    parts.extend(
        links
            .commit
            .map(|commit| format!("commit {}", links.to_commit(commit))),
    );
    parts.push(context.date.to_string());
    parts.extend(
        finding
            .explorer
            .as_ref()
            .filter(|_| !finding.is_outside)
            .map(|model| format!("written by {}", inert::code(model))),
    );
    let mut last = wording::what_was_checked(finding, context.venue).to_owned();
    if context.venue != Venue::CommandLine {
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
    use crate::locate::Suspects;
    use crate::model::Usage;

    fn render(diagnosis: Diagnosis) -> String {
        let finding = Finding {
            outcome: Outcome::Diagnosed(diagnosis),
            commit: Some("0123456789".repeat(4)),
            suspects: Suspects::default(),
            leads: Vec::new(),
            explorer: Some("big".into()),
            steps: vec!["read_file cart.py".into()],
            is_outside: false,
            checks: Vec::new(),
            withheld: None,
            remarks: Default::default(),
            usage: Usage {
                tool_calls: 1,
                ..Usage::default()
            },
        };
        let repository_url = Some("https://github.example/o/r".parse().unwrap());
        markdown(
            &finding,
            &Context {
                repository_url,
                date: jiff::civil::date(2026, 1, 2),
                venue: Venue::Issue { has_model: true },
            },
        )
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
