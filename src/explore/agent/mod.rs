//! A coding agent as the explorer. A preset says how to start it; nothing here knows any one agent.
//!
//! ```text
//! bugsleuth ─▶ supervisor ─▶ [bubblewrap ─▶] agent ─▶ bridge
//!     ▲                                                  │
//!     └──────────────── MCP over a Unix socket ──────────┘
//! ```

mod output;
mod preset;
mod process;
mod setup;
mod socket;
mod supervisor;
mod workspace;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use tokio::net::UnixListener;
use tokio::time::sleep;
use url::Url;

use self::preset::{Launch, Preset};
use self::process::ProcessOutput;
pub use self::socket::bridge;
pub use self::supervisor::supervise;
use self::workspace::Workspace;
use super::builtin::system_prompt;
use super::mcp::{FunnelTools, Server};
use super::{Exploration, Limits, TranscriptEntry};
use crate::model::Usage;
use crate::util::sandbox::Sandbox;
use crate::util::{blocking, text, tokens};

const PROMPT: &str = include_str!("prompt.md");
/// Besides a turn for each call, an agent needs some to find the tools, to get the briefing and to
/// report.
const SPARE_TURNS: usize = 8;
/// Not every agent has a turn cap, so one that goes on calling the closed tools is stopped. The
/// limit is generous because one turn can hold many calls.
const MAX_CALLS_AFTER_CLOSING: usize = 20;
const MAX_ANSWER_TOKENS: usize = 20_000;
const MAX_ERROR_TOKENS: usize = 250;
const CHECK_TIME: Duration = Duration::from_secs(60);
/// A value as short as `1` or `ollama` is no secret, and hiding it would garble the text.
const MIN_SECRET_BYTES: usize = 8;

pub struct Agent {
    name: String,
    preset: Preset,
    program: PathBuf,
    /// This program, which is also the supervisor and the bridge.
    bugsleuth: PathBuf,
    model: Option<String>,
    url: Option<Url>,
    key: Option<SecretString>,
    /// The part of our environment that the agent gets.
    passed: Vec<(String, String)>,
    sandbox: Option<Sandbox>,
}

impl Agent {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Starts the sandbox and the agent as a run would, so that a broken set-up shows at start-up
    /// and not in the first job.
    pub async fn check(&self) -> anyhow::Result<()> {
        let sandbox = (
            &self.bugsleuth,
            vec!["--version".to_owned()],
            "the agent's sandbox does not start. It needs user namespaces, which containers forbid, \
             and Ubuntu 24.04 too until AppArmor has its profile bwrap-userns-restrict. Allow them as \
             docs/agents.md shows, or set BUGSLEUTH_AGENT_SANDBOX=off",
        );
        let agent = self.preset.check_arguments.clone().map(|arguments| {
            let remedy = "the agent does not start. If it needs files outside /usr, such as its \
                          Node.js, name their folder in BUGSLEUTH_AGENT_READABLE";
            (&self.program, arguments, remedy)
        });
        for (program, arguments, remedy) in
            self.sandbox.iter().map(|_| sandbox.clone()).chain(agent)
        {
            let launch = Launch {
                arguments,
                ..Launch::default()
            };
            let output = self
                .run(
                    &Workspace::create()?,
                    program,
                    launch,
                    "",
                    sleep(CHECK_TIME),
                )
                .await?;
            ensure!(
                output.status.is_some_and(|status| status.success()),
                "{remedy}{}",
                self.quote(&output.stderr)
            );
        }
        Ok(())
    }

    pub async fn explore(
        &self,
        tools: FunnelTools,
        limits: &Limits,
    ) -> anyhow::Result<Exploration> {
        let workspace = Workspace::create()?;
        let listener = UnixListener::bind(workspace.socket())
            .context("cannot open the agent's socket; set TMPDIR to a shorter path")?;
        let mut late_calls = tools.calls_after_closing();
        let stop = async {
            tokio::select! {
                () = sleep(limits.time) => {}
                _ = late_calls.wait_for(|&count| count > MAX_CALLS_AFTER_CLOSING) => {}
            }
        };
        let system_prompt = system_prompt(limits);
        let launch = self
            .preset
            .fill(&self.values(&workspace, &system_prompt, limits));
        let prompt = if self.preset.uses("system_prompt") {
            PROMPT.into()
        } else {
            format!("{system_prompt}\n{PROMPT}")
        };
        let server = Server::new(tools);
        let output = tokio::select! {
            output = self.run(&workspace, &self.program, launch, &prompt, stop) => output?,
            error = socket::host(listener, server.clone()) => bail!("the agent's socket failed: {error}"),
        };

        let mut log = blocking::run(move || server.toolbox().record()).await;
        let markdown = self.report_in(&output)?;
        let quoted_output = || self.quote(markdown.as_ref().unwrap_or(&output.stderr));
        ensure!(
            log.calls > 0,
            "{} called none of bugsleuth's tools{}, so it saw no code; check that it starts the MCP \
             server and that its model can call tools{}",
            self.name,
            if output.status.is_none() {
                " in time"
            } else {
                ""
            },
            quoted_output()
        );
        ensure!(
            log.is_briefed,
            "{} never called `locate`, so it did not read the bug report{}",
            self.name,
            quoted_output()
        );
        log.transcript
            .extend(markdown.clone().map(|text| TranscriptEntry::Reply { text }));
        Ok(Exploration {
            commit: log.commit,
            explorer: self.name.clone(),
            markdown,
            shown: log.shown,
            transcript: log.transcript,
            usage: Usage {
                tool_calls: log.calls,
                ..self.preset.output.usage(&output.stdout)
            },
            window: None,
            saw_images: false,
            refused_images: 0,
            unread_comments: log.unread_comments,
        })
    }

    /// The values of the preset's placeholders. The bug report is not among them, because agents
    /// act on `@path` and `/command` in a prompt.
    fn values(&self, workspace: &Workspace, system_prompt: &str, limits: &Limits) -> Value {
        let url = self
            .url
            .as_ref()
            .map(|url| url.as_str().trim_end_matches('/'));
        let socket = workspace.socket().display().to_string();
        json!({
            "home": workspace.home().display().to_string(),
            "key": self.key.as_ref().map(ExposeSecret::expose_secret),
            "max_turns": limits.explore_calls + limits.deep_dive_calls + SPARE_TURNS,
            "model": self.model,
            "prompt": PROMPT,
            "server": self.bugsleuth.display().to_string(),
            "server_arguments": ["mcp", "--connect", socket],
            "socket": socket,
            "system_prompt": system_prompt,
            "url": url,
            "url_without_version": url.map(|url| url.trim_end_matches("/v1beta").trim_end_matches("/v1")),
        })
    }

    async fn run(
        &self,
        workspace: &Workspace,
        program: &Path,
        launch: Launch,
        prompt: &str,
        stop: impl Future<Output = ()>,
    ) -> anyhow::Result<ProcessOutput> {
        workspace
            .write(prompt, &launch.files)
            .context("cannot write the agent's files")?;
        let sandbox = self
            .sandbox
            .iter()
            .flat_map(|sandbox| sandbox.prefix(workspace.root(), &workspace.work()));
        let command = sandbox
            .chain([program.into()])
            .chain(launch.arguments.into_iter().map(OsString::from))
            .collect();
        let environment = [self.passed.clone(), launch.environment].concat();
        process::run(&self.bugsleuth, workspace, command, environment, stop)
            .await
            .with_context(|| format!("cannot start {}", self.name))
    }

    /// `None` where the agent ran out of time or turns, or had nothing to say.
    fn report_in(&self, output: &ProcessOutput) -> anyhow::Result<Option<String>> {
        let layout = &self.preset.output;
        let Some(status) = output.status else {
            return Ok(None);
        };
        if status.success() {
            let answer = layout.answer(&output.stdout);
            if answer.is_none() {
                tracing::warn!(
                    "{} printed no report where its preset looks for one",
                    self.name
                );
            }
            return Ok(answer.map(|text| tokens::shorten(&self.redact(&text), MAX_ANSWER_TOKENS)));
        }
        let error_text = layout.error_text(&output.stdout, &output.stderr);
        ensure!(
            layout.is_out_of_turns(&error_text),
            "{} failed ({status}){}",
            self.name,
            self.quote(&error_text)
        );
        Ok(None)
    }

    /// Quotes the agent's output, to be appended to an error message. Secrets are hidden before the
    /// text is shortened, because a cut could split one and leave its half unrecognised.
    fn quote(&self, words: &str) -> String {
        let words = text::one_line(&self.redact(words));
        if words.is_empty() {
            return words;
        }
        format!(
            ". It said: {}",
            text::one_line(&tokens::shorten(&words, MAX_ERROR_TOKENS))
        )
    }

    fn redact(&self, text: &str) -> String {
        let passed = self
            .passed
            .iter()
            .filter(|(name, value)| {
                self.preset.pass_environment.contains(name) || value.contains('@')
            })
            .map(|(_, value)| value.as_str());
        let in_url = self
            .url
            .iter()
            .flat_map(|url| [url.password(), url.query()])
            .flatten();
        let secrets = passed
            .chain(in_url)
            .chain(self.key.as_ref().map(ExposeSecret::expose_secret))
            .filter(|value| value.len() >= MIN_SECRET_BYTES);
        secrets.fold(text.into(), |text, secret| text.replace(secret, "[hidden]"))
    }
}
