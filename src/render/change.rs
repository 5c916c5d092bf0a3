//! The proposed change and its test, in the comment.

use indexmap::IndexSet;

use super::inert;
use super::links::Links;
use super::phrases::Phrases;
use super::wording::sentence;
use crate::diagnosis::{Change, Diagnosis, Patch, Undone};
use crate::history::NamedCommit;

/// A longer diff is left out whole, since half a change would mislead.
const MAX_DIFF_BYTES: usize = 16_000;
/// A longer one is folded, so that the assessment stays in sight.
const MAX_OPEN_LINES: usize = 60;

/// A posted comment is read back by these.
pub const TEST: &str = "Regression test";
pub const UNRUN_TEST: &str = "Regression test (not run)";
pub const INCOMPLETE: [&str; 3] = [PARTIAL, TOO_LONG, ALTERED];
const PARTIAL: &str = "**The diff is partial.** The rest is to be done by hand.";
const TOO_LONG: &str = "The diff is too long to show here.";
const ALTERED: &str =
    "Some of these lines cannot be shown as they are, so make this change by hand.";

pub fn proposal(diagnosis: &Diagnosis, links: &Links, phrases: &Phrases) -> Vec<String> {
    let target = |Change {
                      proposal,
                      updates_a_test,
                      ..
                  }: &Change| match proposal.new_file {
        None if *updates_a_test => {
            phrases.fill("an existing test, {}", &[&links.link(&proposal.path, None)])
        }
        Some(_) => phrases.fill("a new file, {}", &[&inert::code(&proposal.path)]),
        None => links.link(&proposal.path, None),
    };
    let mut blocks = match &diagnosis.proposed_changes[..] {
        [] => return Vec::new(),
        [change] => vec![phrases.fill(
            "**Proposed change** in {}: {}",
            &[&target(change), &sentence(&change.proposal.description)],
        )],
        changes => {
            let items = changes.iter().map(|change| {
                let item = format!(
                    "\n- {}: {}",
                    target(change),
                    sentence(&change.proposal.description)
                );
                match diagnosis.patch.is_some() && !change.is_in_patch {
                    true => format!("{item} *{}*", phrases.say("Not in the diff.")),
                    false => item,
                }
            });
            vec![format!(
                "**{}**{}",
                phrases.say("Proposed changes"),
                // One edit may be made in several places of a file.
                items
                    .collect::<IndexSet<_>>()
                    .into_iter()
                    .collect::<String>()
            )]
        }
    };
    if diagnosis.has_partial_patch() {
        blocks.push(phrases.say(PARTIAL).into());
    }
    if let Some(patch) = &diagnosis.patch {
        let shown = diffs(patch, links, phrases);
        let is_long =
            patch.text.lines().count() > MAX_OPEN_LINES && patch.text.len() <= MAX_DIFF_BYTES;
        blocks.push(if is_long {
            inert::folded(phrases.say("The diff"), &shown)
        } else {
            shown
        });
    }
    blocks.extend(warnings(&diagnosis.proposed_changes, links, phrases));
    blocks.extend(
        diagnosis
            .limits
            .iter()
            .map(|limits| phrases.fill("**Limits:** {}", &[&sentence(limits)])),
    );
    blocks
}

pub fn regression_test(diagnosis: &Diagnosis, links: &Links, phrases: &Phrases) -> Option<String> {
    let test = diagnosis.regression_test.as_ref()?;
    let mut blocks = vec![
        sentence(&test.change.proposal.description),
        diffs(&test.patch, links, phrases),
    ];
    blocks.extend(warnings(std::slice::from_ref(&test.change), links, phrases));
    let heading = match diagnosis.has_run_its_test() {
        true => phrases.say(TEST),
        false => phrases.say(UNRUN_TEST),
    };
    Some(inert::folded(heading, &blocks.join("\n\n")))
}

fn warnings(changes: &[Change], links: &Links, phrases: &Phrases) -> Option<String> {
    let undone = changes
        .iter()
        .flat_map(|change| &change.undoes)
        .map(|undone: &Undone| {
            let NamedCommit {
                commit, subject, ..
            } = &undone.named;
            phrases.fill(
                undone.phrase(),
                &[&links.to_commit(commit), &inert::text(subject)],
            )
        });
    let mut all: IndexSet<_> = undone.collect();
    let others: Vec<_> = (changes.iter().flat_map(|change| &change.warnings))
        .map(|warning| phrases.translate(warning))
        .collect();
    all.extend((!others.is_empty()).then(|| sentence(&others.join(" "))));
    (!all.is_empty()).then(|| phrases.fill("**Warning:** {}", &[&Vec::from_iter(all).join(" ")]))
}

/// One for each repository, since none would apply in two.
fn diffs(patch: &Patch, links: &Links, phrases: &Phrases) -> String {
    if patch.text.len() > MAX_DIFF_BYTES {
        return phrases.say(TOO_LONG).into();
    }
    let mut patches = patch.by_repository(links.parts);
    // The one with no heading must not stand under another's.
    patches.sort_keys();
    let mut blocks = Vec::new();
    for (repository, patch) in patches {
        blocks.extend(repository.map(|name| phrases.fill("In {}:", &[&inert::code(name)])));
        blocks.push(diff(&patch, phrases));
    }
    blocks.join("\n\n")
}

fn diff(patch: &Patch, phrases: &Phrases) -> String {
    let note = if patch.is_altered {
        phrases.say(ALTERED)
    } else if patch.text.contains("\r\n") {
        phrases.say(
            "These lines end in CRLF. If copying drops that, use `git apply --ignore-whitespace`.",
        )
    } else {
        return inert::patch(patch);
    };
    format!("{}\n\n{note}", inert::patch(patch))
}
