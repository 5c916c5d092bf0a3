//! When did it break? The regression test is run at earlier commits.

use std::collections::HashSet;

use git2::Oid;

use super::claim::Claim;
use super::copy::Edits;
use super::output::{Output, Symptom};
use super::prover::{Prover, Subject};
use super::rig::{Files, Rig};
use super::steps::passes;
use crate::diagnosis::{Diagnosis, Origin, ProofStep};
use crate::repo::ancestry;
use crate::report::Report;

/// With the releases that are tried first. Halving gets through thousands of commits in twelve.
const MAX_RUNS: usize = 20;
/// Where in the range to look, in eighths. A commit that cannot run most often has neighbours that cannot.
const EIGHTHS: [usize; 7] = [4, 2, 6, 1, 7, 3, 5];

#[derive(PartialEq)]
enum Seen {
    Passes,
    Fails,
    CannotRun,
}

struct Search<'a> {
    rig: Rig<'a>,
    diagnosis: &'a Diagnosis,
    symptom: Symptom,
    runs: usize,
}

impl Prover {
    /// For a test that passes today.
    pub async fn fails_at(
        &self,
        subject: &Subject,
        diagnosis: &Diagnosis,
        report: &Report,
        commit: String,
    ) -> bool {
        let mut search = Search::new(self, subject, diagnosis, report).await;
        // What fails there without the test proves nothing.
        let Some(files) = Files::at(subject, commit.clone()).await else {
            return false;
        };
        let Some(with) = search.run(&files, true).await else {
            return false;
        };
        if search.judge(&with, &[]) != Seen::Fails {
            return false;
        }
        let without = search.run(&files, false).await;
        without.is_some_and(|without| {
            without.code == 0
                || without.is_unloaded(&search.symptom)
                || !with.failed.is_subset(&without.failed)
        })
    }

    /// For a test that fails today. `releases` are tags with their commits, in the order to try them.
    pub async fn bisect(
        &self,
        subject: &Subject,
        diagnosis: &Diagnosis,
        report: &Report,
        releases: &[(String, String)],
    ) -> Option<Origin> {
        let snapshot = subject.codebase.snapshot();
        let mut bad = ancestry::tip(snapshot)?;
        let mut search = Search::new(self, subject, diagnosis, report).await;
        // The fault may be in what is not committed yet.
        if releases.is_empty()
            || (snapshot.commit().is_none() && search.look(bad).await != Seen::Fails)
        {
            return None;
        }
        let mut oldest_bad = None;
        let mut tried = HashSet::from([bad]);
        for (tag, commit) in releases {
            let Some(fork) = ancestry::fork(snapshot, commit) else {
                continue;
            };
            if ancestry::between(snapshot, &[fork], bad)?.is_empty() || !tried.insert(fork) {
                continue;
            }
            match search.look(fork).await {
                Seen::Passes => return search.narrow(fork, bad).await,
                Seen::Fails => {
                    bad = fork;
                    // Only a release that is itself that commit has been seen to fail.
                    if fork.to_string() == *commit {
                        oldest_bad = Some(tag.clone());
                    }
                }
                Seen::CannotRun => {}
            }
        }
        oldest_bad.map(|tag| Origin::Older { tag })
    }
}

impl<'a> Search<'a> {
    async fn new(
        prover: &'a Prover,
        subject: &'a Subject,
        diagnosis: &'a Diagnosis,
        report: &Report,
    ) -> Self {
        Self {
            rig: Rig::new(prover, subject).await,
            diagnosis,
            symptom: Symptom::of(report),
            runs: 0,
        }
    }

    async fn narrow(&mut self, mut good: Oid, mut bad: Oid) -> Option<Origin> {
        let snapshot = self.rig.subject.codebase.snapshot();
        let mut all_good = vec![good];
        let mut skipped = HashSet::new();
        let mut places = EIGHTHS.iter().cycle();
        loop {
            let mut left = ancestry::between(snapshot, &all_good, bad)?;
            if left.len() == 1 {
                let commit = bad.to_string();
                return Some(Origin::FirstBad { commit });
            }
            left.retain(|commit| *commit != bad && !skipped.contains(commit));
            if left.is_empty() || self.runs >= MAX_RUNS || self.rig.is_out_of_time() {
                let (good, bad) = (good.to_string(), bad.to_string());
                return Some(Origin::Range { good, bad });
            }
            let commit = left[left.len() * places.next()? / 8];
            match self.look(commit).await {
                Seen::Passes => {
                    good = commit;
                    all_good.push(commit);
                }
                Seen::Fails => bad = commit,
                Seen::CannotRun => {
                    skipped.insert(commit);
                    continue;
                }
            }
            places = EIGHTHS.iter().cycle();
        }
    }

    async fn look(&mut self, commit: Oid) -> Seen {
        self.runs += 1;
        let failing = self
            .diagnosis
            .proof
            .as_ref()
            .map_or(&[][..], |proof| &proof.failing_tests);
        let output = match Files::at(self.rig.subject, commit.to_string()).await {
            Some(files) => self.run(&files, true).await,
            None => None,
        };
        output.map_or(Seen::CannotRun, |output| self.judge(&output, failing))
    }

    /// Where the test's diff does not fit an earlier file, today's file goes there whole.
    async fn run(&mut self, files: &Files, with_test: bool) -> Option<Output> {
        let (subject, diagnosis) = (self.rig.subject, self.diagnosis);
        let claim = Claim::from(diagnosis);
        let (file, test) = claim.test?;
        let on = |files: &Files| Edits::default().and(test, &claim, files.snapshot(subject));
        // But not a file that has the code under test as well.
        let is_apart = !diagnosis
            .affected_files
            .iter()
            .any(|cited| cited.place.path == file)
            && !diagnosis
                .proposed_changes
                .iter()
                .any(|change| change.proposal.path == file);
        let edits = match with_test {
            true => on(files).or_else(|| on(&Files::Today).filter(|_| is_apart))?,
            false => Edits::default(),
        };
        self.rig
            .run(ProofStep::TestAlone, files, &edits, file)
            .await
            .ok()
    }

    fn judge(&self, output: &Output, failing: &[String]) -> Seen {
        let symptom = &self.symptom;
        if passes(output, failing, symptom) {
            Seen::Passes
        } else if output.is_unloaded(symptom)
            || output.is_exhausted(symptom)
            || output.lacks_a_name(&Output::default(), symptom)
            || !symptom.is_shown_by(output)
        {
            Seen::CannotRun
        } else {
            Seen::Fails
        }
    }
}
