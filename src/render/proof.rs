//! What running the test has shown, in words.

use super::inert;
use super::links::Links;
use super::phrases::Phrases;
use crate::diagnosis::{NotRun, Origin, Proof, ProofStatus, ProofStep, TestRun};

const MAX_NAMED_TESTS: usize = 5;

/// Why, and the remedy.
pub fn why_not_run(reason: NotRun) -> &'static str {
    match reason {
        NotRun::NoTest => {
            "There is no test that applies to this code. A hint that names a test file to follow may help."
        }
        NotRun::Image => {
            "The image is not among those that the operator allows. Name one of them under `test`."
        }
        NotRun::Sandbox => "The sandbox did not start. The operator's log has the cause.",
        NotRun::Setup => "The set-up failed. Mend `setup` under `test`.",
        NotRun::Command => {
            "The test command did not start. Check it, and that its tools are installed."
        }
        NotRun::Limit => {
            "A run went over a limit on time, memory, processes, disk or output. Narrow the command, or raise the limit."
        }
        NotRun::Unloaded => {
            "The test could not be loaded, or none ran. Check that the dependencies are installed, or ask again."
        }
        NotRun::OtherFailure => {
            "The test fails, but not with the reported error. Ask again, with a hint."
        }
        NotRun::FailsAlready => {
            "The command fails without the new test too. Narrow it, or mend the test that fails."
        }
        NotRun::Flaky => {
            "The test fails only some of the time, so its passing shows nothing. Ask again, with a hint."
        }
    }
}

/// The line under the cause.
pub fn summary(proof: &Proof, has_patch: bool, links: &Links, phrases: &Phrases) -> String {
    let say = |english| phrases.say(english).to_owned();
    let reproduced = || {
        let failure = inert::code(proof.failure.as_deref().unwrap_or("exit"));
        phrases.fill("**Reproduced.** The test below fails with {}.", &[&failure])
    };
    let passes = || phrases.say("It passes with the change.").to_owned();
    let mut sentences = match proof.status {
        ProofStatus::NotRun => {
            let why = proof.reason.map_or("", why_not_run);
            vec![phrases.fill("**Not run.** {}", &[&say(why)])]
        }
        ProofStatus::NotReproduced => {
            vec![
                phrases
                    .say("**Not reproduced.** The test below passes as the code is.")
                    .into(),
            ]
        }
        ProofStatus::Reproduced if !has_patch => vec![reproduced()],
        ProofStatus::Reproduced => {
            vec![
                reproduced(),
                phrases.say("**The change does not make it pass.**").into(),
            ]
        }
        ProofStatus::BreaksTests => {
            let broken = phrases.fill(
                "**But these tests newly fail:** {}.",
                &[&names(&proof.broken_tests, phrases)],
            );
            vec![reproduced(), passes(), broken]
        }
        ProofStatus::Fixed => {
            vec![
                reproduced(),
                passes(),
                phrases
                    .say("No other test that was run newly fails.")
                    .into(),
            ]
        }
    };
    if proof.status >= ProofStatus::BreaksTests && !proof.edited_tests.is_empty() {
        let edited = names(&proof.edited_tests, phrases);
        sentences.push(phrases.fill("The change also edits these tests: {}.", &[&edited]));
    }
    sentences.extend(proof.origin.as_ref().map(|origin| match origin {
        Origin::FirstBad { commit } => {
            phrases.fill("The test first fails at {}.", &[&links.to_commit(commit)])
        }
        Origin::Range { good, bad } => phrases.fill(
            "The test passes at {} and fails at {}.",
            &[&links.to_commit(good), &links.to_commit(bad)],
        ),
        Origin::Older { tag } => phrases.fill("The test fails at {} too.", &[&inert::code(tag)]),
        Origin::FixedSince { tag } => phrases.fill(
            "**It fails at {}, so the bug is fixed already.**",
            &[&inert::code(tag)],
        ),
    }));
    sentences.join(" ")
}

fn names(tests: &[String], phrases: &Phrases) -> String {
    let (named, rest) = tests.split_at(tests.len().min(MAX_NAMED_TESTS));
    let mut names: Vec<_> = named.iter().map(|name| inert::code(name)).collect();
    if !rest.is_empty() {
        names.push(phrases.fill("{} more", &[&rest.len().to_string()]));
    }
    names.join(", ")
}

/// Such as "With the change: exit code 0".
pub fn ending(run: &TestRun, phrases: &Phrases) -> String {
    let step = match run.step {
        ProofStep::Setup => phrases.say("Set-up"),
        ProofStep::Unchanged => phrases.say("As the code is"),
        ProofStep::TestAlone => phrases.say("With the test alone"),
        ProofStep::WithChange => phrases.say("With the change"),
    };
    let end = run.exit_code.map_or(phrases.say("stopped").into(), |code| {
        phrases.fill("exit code {}", &[&code.to_string()])
    });
    format!("{step}: {end}")
}

pub fn runs(proof: &Proof, phrases: &Phrases) -> Option<String> {
    let mut blocks = Vec::new();
    for run in &proof.runs {
        blocks.push(format!(
            "{} · {}",
            inert::code(&run.command),
            ending(run, phrases)
        ));
        blocks
            .extend((!run.output.is_empty()).then(|| inert::block("text", &run.output.join("\n"))));
    }
    (!blocks.is_empty()).then(|| inert::folded(phrases.say("What was run"), &blocks.join("\n\n")))
}

/// For the explorer.
pub fn what_went_wrong(proof: &Proof, errors: &[String]) -> String {
    match (proof.status, proof.reason) {
        (_, Some(NotRun::OtherFailure)) => return format!("Your test fails, but its output shows none of the report's errors: {:?}.", &errors[..errors.len().min(MAX_NAMED_TESTS)]),
        (_, Some(NotRun::Flaky)) => "Your test failed without your change, and then passed without it. Make it fail every time.",
        (ProofStatus::NotRun, _) => "Your test could not be loaded, uses a name that is not there, or did not run.",
        (ProofStatus::NotReproduced, _) => "Your test passes without your change, so it does not show the bug.",
        (ProofStatus::Reproduced, _) => "Your test fails, as it should. But you gave no change that makes it pass.",
        _ => "Your test fails without your change and passes with it. But the change makes other tests fail.",
    }
    .into()
}

/// For `doctor` and `config check`: the run that passed, or why none did.
pub fn trial(proof: &Proof) -> Result<String, String> {
    let last = proof.runs.last();
    let command = last.map_or("", |run| &run.command);
    let lines = last.map(|run| run.output.join(" | ")).unwrap_or_default();
    match proof.reason {
        None => Ok(format!("`{command}` passes")),
        Some(NotRun::NoTest) => Err("no test file was found to try".into()),
        Some(NotRun::FailsAlready) => Err(format!("`{command}` fails: {lines}")),
        Some(reason) => Err(format!("{} {command} {lines}", why_not_run(reason))
            .trim_end()
            .into()),
    }
}
