//! The flags that let tests be run.

use std::path::Path;
use std::time::Duration;

use anyhow::{anyhow, ensure};
use bytesize::ByteSize;
use clap::builder::FalseyValueParser;

use super::common::{duration, given};
use crate::cli::output::BadUsage;
use crate::prove::{Containers, Engine, Plan, ProofLimits, Prover, TestCommand};
use crate::util::environment::secret_files;

const BUBBLEWRAP: &str = "bubblewrap";
const LEAST_MEMORY: ByteSize = ByteSize::mb(64);

#[derive(clap::Args)]
#[command(next_help_heading = "Proof")]
pub struct ProofArgs {
    /// Where tests may run: bubblewrap, or a container client with its flags, such as `docker --host ssh://HOST`
    #[arg(long, env = "BUGSLEUTH_PROOF_ENGINE", value_name = "ENGINE")]
    proof_engine: Option<String>,
    /// The images that a repository may name, with commas between. A `*` at the end stands for any rest
    #[arg(long, env = "BUGSLEUTH_PROOF_IMAGES", value_name = "IMAGES")]
    proof_images: Option<String>,
    /// The time for all the runs of one proof, or of one bisection
    #[arg(long, env = "BUGSLEUTH_PROOF_TIMEOUT", value_name = "TIME", default_value = "10m", value_parser = duration)]
    proof_timeout: Duration,
    /// The memory of one run
    #[arg(
        long,
        env = "BUGSLEUTH_PROOF_MEMORY",
        value_name = "SIZE",
        default_value = "4GB"
    )]
    proof_memory: ByteSize,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Proof")]
pub struct BotProofArgs {
    #[command(flatten)]
    proof: ProofArgs,
    /// Also prove runs that no maintainer has asked for
    #[arg(long, env = "BUGSLEUTH_PROOF_FOR_STRANGERS", value_parser = FalseyValueParser::new())]
    proof_for_strangers: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Proof")]
pub struct TestArgs {
    /// Run the regression test before and after the change, with a command such as 'pytest -q {file}'
    #[arg(long, value_name = "COMMAND")]
    test: Option<TestCommand>,
    /// Run it in a container of this image, and not with what is installed here
    #[arg(long, value_name = "IMAGE", requires = "test")]
    test_image: Option<String>,
    /// A shell command that installs the dependencies in that image
    #[arg(long, value_name = "COMMAND", requires = "test_image")]
    test_setup: Option<String>,
    #[command(flatten)]
    proof: ProofArgs,
}

impl TestArgs {
    pub fn is_given(&self) -> bool {
        self.test.is_some()
    }

    pub fn prover(&self, data: &Path) -> anyhow::Result<Option<Prover>> {
        let Some(run) = self.test.clone() else {
            return self.proof.prover(data);
        };
        let plan = Plan {
            run,
            image: self.test_image.clone(),
            setup: self.test_setup.clone(),
        };
        self.proof.for_plan(plan, data).map(Some)
    }
}

impl BotProofArgs {
    pub fn prover(&self, data: &Path) -> anyhow::Result<Option<Prover>> {
        let mut prover = self.proof.prover(data)?;
        if let Some(prover) = &mut prover {
            prover.serves_strangers = self.proof_for_strangers;
        }
        Ok(prover)
    }

    /// A server has no checkout with dependencies, and has its key on the same machine.
    pub fn for_server(&self, data: &Path) -> anyhow::Result<Option<Prover>> {
        ensure!(
            given(&self.proof.proof_engine) != Some(BUBBLEWRAP),
            BadUsage("the server runs tests in containers only; set BUGSLEUTH_PROOF_ENGINE to podman or docker".into())
        );
        self.prover(data)
    }
}

impl ProofArgs {
    /// For repositories' own plans, which run only once an engine is named.
    fn prover(&self, data: &Path) -> anyhow::Result<Option<Prover>> {
        let images = given(&self.proof_images)
            .unwrap_or_default()
            .split(',')
            .map(str::trim);
        let images: Vec<_> = images
            .filter(|image| !image.is_empty())
            .map(Into::into)
            .collect();
        let Some(engine) = given(&self.proof_engine) else {
            ensure!(
                images.is_empty(),
                BadUsage(
                    "BUGSLEUTH_PROOF_IMAGES needs BUGSLEUTH_PROOF_ENGINE, such as podman or docker"
                        .into()
                )
            );
            return Ok(None);
        };
        ensure!(
            engine == BUBBLEWRAP || !images.is_empty(),
            BadUsage("name the images that tests may run in, in BUGSLEUTH_PROOF_IMAGES".into())
        );
        self.with(engine, images, data).map(Some)
    }

    /// For a plan that the person at the terminal has asked for, and so allows.
    pub fn for_plan(&self, plan: Plan, data: &Path) -> anyhow::Result<Prover> {
        let is_installed = |name: &&str| which::which_global(name).is_ok();
        let engine = match (given(&self.proof_engine), &plan.image) {
            (Some(engine), Some(_)) => engine,
            (_, None) => BUBBLEWRAP,
            (None, Some(_)) => ["podman", "docker"]
                .into_iter()
                .find(is_installed)
                .unwrap_or("podman"),
        };
        let mut prover = self.with(engine, Vec::from_iter(plan.image.clone()), data)?;
        prover.plan = Some(plan);
        Ok(prover)
    }

    fn with(&self, engine: &str, images: Vec<String>, data: &Path) -> anyhow::Result<Prover> {
        ensure!(
            self.proof_memory >= LEAST_MEMORY,
            BadUsage("give BUGSLEUTH_PROOF_MEMORY at least 64MB, with its unit".into())
        );
        let find = |program: &str| {
            which::which_global(program).map_err(|_| {
                anyhow!("{program} is not installed, and a test is never run without a sandbox; install bubblewrap, or podman or Docker for a test with an image")
            })
        };
        let engine = if engine == BUBBLEWRAP {
            Engine::Bubblewrap {
                program: find("bwrap")?,
                hidden: (secret_files().map(|(_, file)| file))
                    .chain([data.into()])
                    .collect(),
            }
        } else {
            let client = shlex::split(engine).filter(|words| !words.is_empty());
            let client = client.ok_or(BadUsage("BUGSLEUTH_PROOF_ENGINE is no command".into()))?;
            find(&client[0])?;
            Engine::Containers(Containers { client, images })
        };
        let limits = ProofLimits {
            time: self.proof_timeout,
            memory: self.proof_memory.0,
        };
        Ok(Prover::new(engine, limits))
    }
}
