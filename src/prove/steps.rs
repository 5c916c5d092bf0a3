//! The test alone, then with the change, then its neighbours. Only what newly fails counts.

use std::collections::BTreeSet;
use std::time::Instant;

use indexmap::IndexSet;

use super::claim::Claim;
use super::copy::Edits;
use super::neighbours::nearest_tests;
use super::output::{Output, Symptom};
use super::prover::{Prover, Subject};
use super::rig::{Files, Rig};
use crate::diagnosis::{NotRun, Proof, ProofStatus, ProofStep};
use crate::repo::role::Role;
use crate::report::Report;
use crate::util::text::file_name;

const MAX_NEIGHBOURS: usize = 4;
const MAX_NAMES: usize = 50;
/// How many of a project's test files are tried, to see whether its command works.
const MAX_TRIED: usize = 3;

/// A proof, and the output that the explorer is to see if it has a second try.
pub struct Attempt {
    pub proof: Proof,
    pub output: String,
    /// The errors of the report, one of which the test must show.
    pub symptom: Symptom,
}

struct Steps<'a> {
    rig: Rig<'a>,
    claim: &'a Claim<'a>,
    attempt: Attempt,
}

impl Prover {
    pub async fn prove(&self, subject: &Subject, claim: &Claim<'_>, report: &Report) -> Attempt {
        let mut steps = Steps {
            rig: Rig::new(self, subject).await,
            claim,
            attempt: Attempt {
                symptom: Symptom::of(report),
                proof: Proof::default(),
                output: String::new(),
            },
        };
        let status = steps.take().await;
        let Steps {
            rig, mut attempt, ..
        } = steps;
        attempt.proof.runs = rig.runs;
        attempt.proof.status = status.unwrap_or_default();
        attempt.proof.reason = status.err();
        attempt
    }

    /// Runs the command on a test that the project has, until one passes. Only then is there no `reason`.
    pub async fn try_plan(&self, subject: &Subject, file: Option<&str>) -> Proof {
        let codebase = &subject.codebase;
        let snapshot = codebase.snapshot();
        let is_test = |&id: &usize| {
            let name = file_name(snapshot.path(id)).to_lowercase();
            let has_code = !codebase.outline(id).symbols.is_empty()
                || name.contains(".test.")
                || name.contains(".spec.");
            codebase.role(id) == Role::Test && has_code && !name.starts_with("conftest")
        };
        let mut found: Vec<_> = (0..snapshot.files().len())
            .filter(is_test)
            .map(|id| snapshot.path(id))
            .collect();
        found.sort_by_key(|path| !file_name(path).to_lowercase().contains("test"));
        let mut rig = Rig::new(self, subject).await;
        let mut reason = Some(NotRun::NoTest);
        for file in file
            .map_or(found, |file| vec![file])
            .into_iter()
            .take(MAX_TRIED)
        {
            reason = match rig
                .run(ProofStep::Unchanged, &Files::Today, &Edits::default(), file)
                .await
            {
                Ok(output) if output.has_passed() => None,
                Ok(output) if output.is_unloaded(&Symptom::default()) => Some(NotRun::Unloaded),
                Ok(_) => Some(NotRun::FailsAlready),
                Err(reason) => Some(reason),
            };
            if !matches!(reason, Some(NotRun::Unloaded | NotRun::FailsAlready)) {
                break;
            }
        }
        Proof {
            reason,
            runs: rig.runs,
            ..Proof::default()
        }
    }
}

impl Steps<'_> {
    async fn take(&mut self) -> Result<ProofStatus, NotRun> {
        let (subject, claim) = (self.rig.subject, self.claim);
        let snapshot = subject.codebase.snapshot();
        let apply = |edits: Edits, diff| edits.and(diff, claim, snapshot);
        let (file, test) = claim.test.ok_or(NotRun::NoTest)?;
        let test_alone = apply(Edits::default(), test).ok_or(NotRun::NoTest)?;
        let Some(before) = self.reproduce(file, &test_alone, test).await? else {
            return Ok(ProofStatus::NotReproduced);
        };

        // Until it has been seen to end, a test that hangs may only be slow.
        let unmended = if before.hangs {
            Err(NotRun::Limit)
        } else {
            Ok(ProofStatus::Reproduced)
        };
        let Some(patch) = claim.change else {
            return unmended;
        };
        let change = apply(Edits::default(), patch).ok_or(NotRun::NoTest)?;
        let both = apply(change.clone(), test).ok_or(NotRun::NoTest)?;
        let is_test = |&file: &usize| subject.codebase.role(file) == Role::Test;
        self.attempt.proof.edited_tests = (self.changed_files().into_iter().filter(is_test))
            .map(|file| snapshot.path(file).to_owned())
            .collect();
        let mut broken: Option<BTreeSet<_>> = None;
        for _ in 0..2 {
            let start = Instant::now();
            let after = self.run(ProofStep::WithChange, &both, file).await?;
            if before.hangs && start.elapsed() > self.rig.patience() / 2 {
                return Err(NotRun::Limit);
            }
            if !passes(
                &after,
                &self.attempt.proof.failing_tests,
                &self.attempt.symptom,
            ) {
                self.attempt.output = after.text;
                return unmended;
            }
            // A test that fails only once of two times is not the change's doing.
            let new = &after.failed - &before.failed;
            broken = Some(broken.map_or(new.clone(), |first| &first & &new));
            self.attempt.output = after.text;
        }

        let again = self.run(ProofStep::TestAlone, &test_alone, file).await?;
        if passes(
            &again,
            &self.attempt.proof.failing_tests,
            &self.attempt.symptom,
        ) {
            self.attempt.output = before.text;
            return Err(NotRun::Flaky);
        }

        let mut broken = broken.unwrap_or_default();
        let mut wanted = MAX_NEIGHBOURS;
        for neighbour in self.neighbours(file) {
            // One that has no tests, or does not end in time, has shown nothing.
            if let Ok(failing) = self.newly_failing(&neighbour, &change).await {
                broken.extend(failing);
                wanted -= 1;
            }
            if wanted == 0 {
                break;
            }
        }
        if broken.is_empty() {
            return Ok(ProofStatus::Fixed);
        }
        self.attempt.proof.broken_tests = broken.into_iter().take(MAX_NAMES).collect();
        Ok(ProofStatus::BreaksTests)
    }

    async fn run(&mut self, step: ProofStep, edits: &Edits, file: &str) -> Result<Output, NotRun> {
        let output = self.rig.run(step, &Files::Today, edits, file).await?;
        match output.is_exhausted(&self.attempt.symptom) {
            true => Err(NotRun::Limit),
            false => Ok(output),
        }
    }

    /// The failing run, or `None` if the test passes.
    async fn reproduce(
        &mut self,
        file: &str,
        test: &Edits,
        diff: &str,
    ) -> Result<Option<Output>, NotRun> {
        let before = self.run(ProofStep::TestAlone, test, file).await?;
        self.attempt.output.clone_from(&before.text);
        if before.has_passed() {
            return Ok(None);
        }
        if before.failed.is_empty() && before.is_unloaded(&self.attempt.symptom) {
            return Err(NotRun::Unloaded);
        }
        let Subject { codebase, plan, .. } = self.rig.subject;
        let unchanged = match codebase.snapshot().find(file).is_none() && plan.run.names_the_file()
        {
            true => Output::default(),
            false => {
                self.run(ProofStep::Unchanged, &Edits::default(), file)
                    .await?
            }
        };
        let symptom = &self.attempt.symptom;
        let failing = &before.failed - &unchanged.failed;
        if failing.is_empty() && unchanged.code != 0 && !unchanged.is_unloaded(symptom) {
            let is_touched = |name: &String| diff.contains(own_name(name));
            return match before.failed.is_empty() || before.failed.iter().any(is_touched) {
                true => Err(NotRun::FailsAlready),
                false if before.is_unloaded(symptom) => Err(NotRun::Unloaded),
                false => Ok(None),
            };
        }
        if before.lacks_a_name(&unchanged, symptom) && !failing.is_empty() {
            return Err(NotRun::Unloaded);
        }
        if !symptom.is_shown_by(&before) {
            return Err(NotRun::OtherFailure);
        }
        self.attempt.proof.failure = before.failure(&unchanged, symptom);
        self.attempt.proof.failing_tests = failing.into_iter().take(MAX_NAMES).collect();
        Ok(Some(before))
    }

    fn changed_files(&self) -> IndexSet<usize> {
        let snapshot = self.rig.subject.codebase.snapshot();
        (self.claim.changed.iter())
            .filter_map(|path| snapshot.find(path))
            .collect()
    }

    /// The nearest tests of the changed files, but for those that the test's own command has run.
    fn neighbours(&self, own: &str) -> Vec<String> {
        let Subject { codebase, plan, .. } = self.rig.subject;
        let snapshot = codebase.snapshot();
        let ranked: Vec<_> = (self.changed_files().iter())
            .map(|&file| nearest_tests(codebase, file))
            .collect();
        let mut commands = vec![plan.run.for_file(own)];
        let mut files = Vec::new();
        for rank in 0..2 * MAX_NEIGHBOURS {
            for &file in ranked.iter().filter_map(|tests| tests.get(rank)) {
                let command = plan.run.for_file(snapshot.path(file));
                if !commands.contains(&command) && files.len() < 2 * MAX_NEIGHBOURS {
                    commands.push(command);
                    files.push(snapshot.path(file).to_owned());
                }
            }
        }
        files
    }

    /// Where the runner names no test, the file stands for them.
    async fn newly_failing(
        &mut self,
        file: &str,
        change: &Edits,
    ) -> Result<BTreeSet<String>, NotRun> {
        let with = self.run(ProofStep::WithChange, change, file).await?;
        if with.none_ran() {
            return Err(NotRun::Unloaded);
        }
        if with.code == 0 {
            return Ok(BTreeSet::new());
        }
        let without = self
            .run(ProofStep::Unchanged, &Edits::default(), file)
            .await?;
        if without.failed.is_empty() && without.is_unloaded(&Symptom::default()) {
            return Err(NotRun::Unloaded);
        }
        let new_in = |with: &Output| match with.failed.is_empty() {
            true if with.code != 0 && (without.has_passed() || !without.failed.is_empty()) => {
                [file.to_owned()].into()
            }
            _ => &with.failed - &without.failed,
        };
        if new_in(&with).is_empty() {
            return Ok(BTreeSet::new());
        }
        let again = self
            .run(ProofStep::WithChange, change, file)
            .await
            .unwrap_or(with);
        let broken = new_in(&again);
        self.attempt.output += &again.text;
        Ok(broken)
    }
}

/// Whether the tests that `failing` names pass, even if others beside them fail.
pub(super) fn passes(output: &Output, failing: &[String], symptom: &Symptom) -> bool {
    let only_others_fail = !failing.is_empty()
        && !output.failed.is_empty()
        && !failing.iter().any(|name| output.failed.contains(name));
    output.has_passed() || (only_others_fail && !output.is_unloaded(symptom))
}

/// A test's name as its source has it, without the file, the suite and the parameters.
fn own_name(name: &str) -> &str {
    let name = name.split(['(', '[']).next().unwrap_or(name);
    name.rsplit([':', '>', '›', '/'])
        .next()
        .unwrap_or(name)
        .trim()
}
