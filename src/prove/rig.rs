//! A sandbox that is ready for one project, with one deadline for all its runs.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::SemaphorePermit;
use tokio::time::{Instant, timeout_at};

use super::container::{self, Containers};
use super::copy::{self, Edits};
use super::installed::Installed;
use super::output::Output;
use super::prover::{Engine, Prover, Subject};
use super::{bubblewrap, process};
use crate::diagnosis::{NotRun, ProofStep, TestRun};
use crate::repo::snapshot::Snapshot;
use crate::util::blocking;

/// The root of a container cannot be written to, so caches go elsewhere.
const VARIABLES: &str = "CI=true NO_COLOR=1 LANG=C.UTF-8 XDG_CACHE_HOME=/tmp/cache \
    npm_config_cache=/tmp/npm PYTHONDONTWRITEBYTECODE=1 CARGO_NET_OFFLINE=true GOPROXY=off";

pub struct Rig<'a> {
    prover: &'a Prover,
    pub subject: &'a Subject,
    deadline: Instant,
    /// It is made for the first run.
    place: Option<Place>,
    pub runs: Vec<TestRun>,
    _turn: SemaphorePermit<'a>,
}

enum Place {
    Installed(Installed),
    Image(String),
}

/// The files of a run.
#[derive(Clone)]
pub enum Files {
    Today,
    Other(Arc<Snapshot>),
}

impl Files {
    /// Of another commit, less what the policy hides.
    pub async fn at(subject: &Subject, revision: String) -> Option<Self> {
        let (folder, policy) = (subject.folder.clone(), subject.policy.clone());
        blocking::run(move || {
            let mut snapshot = Snapshot::from_commit(&folder, &revision).ok()?;
            policy.hide_in(&mut snapshot);
            Some(Self::Other(snapshot.into()))
        })
        .await
    }

    pub fn snapshot<'a>(&'a self, subject: &'a Subject) -> &'a Snapshot {
        match self {
            Self::Today => subject.codebase.snapshot(),
            Self::Other(snapshot) => snapshot,
        }
    }
}

impl<'a> Rig<'a> {
    /// The time starts once it is this one's turn.
    pub async fn new(prover: &'a Prover, subject: &'a Subject) -> Self {
        let turn = prover.turns.acquire().await.expect("it is never closed");
        Self {
            prover,
            subject,
            deadline: Instant::now() + prover.limits.time,
            place: None,
            runs: Vec::new(),
            _turn: turn,
        }
    }

    /// After which the test alone counts as hanging. It is run four times, so a slower one could not
    /// be proved in any case.
    pub fn patience(&self) -> Duration {
        self.prover.limits.time / 4
    }

    pub fn is_out_of_time(&self) -> bool {
        Instant::now() >= self.deadline
    }

    /// Each run has a fresh copy, so that no test can leave anything for the next.
    pub async fn run(
        &mut self,
        step: ProofStep,
        files: &Files,
        edits: &Edits,
        test_file: &str,
    ) -> Result<Output, NotRun> {
        if self.is_out_of_time() {
            return Err(NotRun::Limit);
        }
        if self.place.is_none() {
            let place = timeout_at(self.deadline, self.prepare()).await;
            self.place = Some(place.unwrap_or(Err(NotRun::Limit))?);
        }
        let command = self.subject.plan.run.for_file(test_file);
        self.subject.progress.step(&format!("Running {command}"));
        let end = match (step, files) {
            (ProofStep::TestAlone, Files::Today) => {
                self.deadline.min(Instant::now() + self.patience())
            }
            _ => self.deadline,
        };
        let ended = timeout_at(end, self.execute(files, edits, command.words())).await;
        let hangs = ended.is_err() && end < self.deadline;
        let output = self
            .note(
                step,
                Some(test_file),
                command.to_string(),
                ended.unwrap_or(Err(NotRun::Limit)),
            )
            .await;
        match output {
            _ if hangs => Ok(Output::hanging(self.patience())),
            Ok(Output {
                code: 126 | 127, ..
            }) => Err(NotRun::Command),
            output => output,
        }
    }

    async fn note(
        &mut self,
        step: ProofStep,
        file: Option<&str>,
        command: String,
        ended: Result<process::Ended, NotRun>,
    ) -> Result<Output, NotRun> {
        let output =
            blocking::run(move || ended.map(|ended| Output::new(ended.code, &ended.output))).await;
        if !matches!(output, Err(NotRun::Sandbox)) {
            self.runs.push(TestRun {
                step,
                file: file.map(Into::into),
                command,
                exit_code: output.as_ref().ok().map(|output| output.code),
                output: output
                    .as_ref()
                    .map(Output::failing_lines)
                    .unwrap_or_default(),
            });
        }
        output
    }

    async fn archive(&self, files: &Files, edits: &Edits) -> Result<Vec<u8>, NotRun> {
        let (subject, files, edits) = (self.subject.clone(), files.clone(), edits.clone());
        let limit = self.prover.limits.folder() / 2;
        blocking::run(move || copy::archive(files.snapshot(&subject), &edits, limit)).await
    }

    async fn execute(
        &self,
        files: &Files,
        edits: &Edits,
        command: &[String],
    ) -> Result<process::Ended, NotRun> {
        let archive = self.archive(files, edits).await?;
        let limits = self.prover.limits;
        let words = |folder: &str| {
            let mut words: Vec<_> = VARIABLES.split(' ').map(String::from).collect();
            words.push(python_path(folder, files.snapshot(self.subject)));
            [words, command.into()].concat()
        };
        match (&self.prover.engine, &self.place) {
            (Engine::Bubblewrap { program, hidden }, Some(Place::Installed(installed))) => {
                let words = words(&installed.start.to_string_lossy());
                let command = bubblewrap::command(program, hidden, installed, limits, &words);
                process::run(command, &archive, Some(limits.memory)).await
            }
            (Engine::Containers(containers), Some(Place::Image(image))) => {
                containers
                    .run(image, limits, &words(container::WORK), &archive)
                    .await
            }
            _ => unreachable!("the engine has made the place"),
        }
    }

    async fn prepare(&mut self) -> Result<Place, NotRun> {
        match &self.prover.engine {
            Engine::Bubblewrap { .. } => {
                let subject = self.subject.clone();
                Ok(Place::Installed(
                    blocking::run(move || Installed::find(&subject)).await,
                ))
            }
            Engine::Containers(containers) => self.image(containers).await.map(Place::Image),
        }
    }

    async fn image(&mut self, containers: &Containers) -> Result<String, NotRun> {
        let subject = self.subject;
        let Subject { plan, policy, .. } = subject;
        let image = (plan.image.as_ref())
            .filter(|image| containers.allows(image))
            .ok_or(NotRun::Image)?;
        let Some(setup) = &plan.setup else {
            return Ok(image.clone());
        };
        // It has the network, so it gets no model's text, and no branch that anyone may have pushed.
        let files = match subject.is_branch {
            true => Files::at(subject, "HEAD".into())
                .await
                .ok_or(NotRun::Setup)?,
            false => Files::Today,
        };
        let folder = subject.folder.canonicalize().unwrap_or_default();
        let hidden = format!("{:?}", (&policy.never_read, &policy.others_never_read));
        let project = [&*folder.to_string_lossy(), &hidden];
        let name = containers
            .prepared_name(image, setup, project, files.snapshot(subject))
            .await?;
        if containers.has(&name).await {
            return Ok(name);
        }
        subject.progress.step("Running the set-up");
        let archive = self.archive(&files, &Edits::default()).await?;
        let ended = containers
            .prepare(image, setup, &name, self.prover.limits, &archive)
            .await;
        match self
            .note(ProofStep::Setup, None, setup.clone(), ended)
            .await?
            .code
        {
            0 => Ok(name),
            _ => Err(NotRun::Setup),
        }
    }
}

/// Puts the copy ahead of any installed release of the same project.
fn python_path(folder: &str, snapshot: &Snapshot) -> String {
    let is_package = |id| snapshot.path(id).ends_with("/__init__.py");
    let holds_packages =
        snapshot.below("src").any(is_package) && snapshot.find("src/__init__.py").is_none();
    match holds_packages {
        true => format!("PYTHONPATH={folder}/src:{folder}"),
        false => format!("PYTHONPATH={folder}"),
    }
}
