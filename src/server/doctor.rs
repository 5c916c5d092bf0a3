//! The checks of `bugsleuth doctor`. Each says what it found, or how to mend it.

use std::sync::Arc;

use anyhow::{Context, ensure};
use bytesize::ByteSize;
use serde_json::json;

use crate::bot::code::Reader;
use crate::config::{ConfigError, RepoConfig};
use crate::diagnosis::Policy;
use crate::forge::{Check, Finding, Forge, Repository, Webhook};
use crate::investigate::{Code, Explorer, Investigator, Revision};
use crate::model::{Allowance, Conversation, Model, ToolSpec, ToolUse};
use crate::prove::{Engine, Prover};
use crate::publish::Tracker;
use crate::render;
use crate::store::{self, Address, Store};
use crate::util::data_dir::DataDir;

const MIN_FREE: ByteSize = ByteSize::mb(500);
/// Each takes several requests.
const MAX_REPOSITORIES: usize = 100;

/// What `serve` would run with. A part that the settings do not give is a failed check.
pub struct Doctor {
    pub access: anyhow::Result<(Arc<dyn Forge>, Arc<dyn Webhook>)>,
    pub database: anyhow::Result<Address>,
    pub data: DataDir,
    pub investigator: anyhow::Result<Investigator>,
    /// Whether a coding agent starts, if one is named.
    pub agent: anyhow::Result<()>,
    pub prover: anyhow::Result<Option<Prover>>,
    /// Whether to run each repository's test command.
    pub tries_tests: bool,
}

impl Doctor {
    /// Hands over each result as soon as it is known, since a model may take a while.
    pub async fn examine(self, mut show: impl FnMut(Check)) {
        let forge = self.access.as_ref().ok().map(|(forge, _)| forge.name());
        match self.access {
            Ok((forge, webhook)) => {
                let checks = webhook.check().await;
                let has_access = checks.first().is_some_and(|(_, result)| result.is_ok());
                checks.into_iter().for_each(&mut show);
                if has_access {
                    let prover = self.prover.as_ref().ok().and_then(Option::as_ref);
                    let checks =
                        repositories(&forge, &self.data, prover.filter(|_| self.tries_tests)).await;
                    checks.into_iter().for_each(&mut show);
                }
            }
            Err(error) => show(("Key", Err(error))),
        }
        let mut show =
            |(name, found): (_, anyhow::Result<String>)| show((name, found.map(Finding::Good)));
        show(("Database", database(self.database, forge).await));
        show(("Disk", disk(&self.data)));
        match self.prover {
            Ok(None) if !self.tries_tests => {}
            prover => show(("Proof", engine(prover).await)),
        }
        let models = match self.investigator.map(|investigator| investigator.models) {
            Ok(Some(models)) => models,
            Ok(None) => {
                return show((
                    "Models",
                    Ok(
                        "none, so the bot posts ranked suspects; BUGSLEUTH_EXPLORER names one"
                            .into(),
                    ),
                ));
            }
            Err(error) => return show(("Models", Err(error))),
        };
        let explorer = match &models.explorer {
            Explorer::Model(model) => call_a_tool(model, true).await,
            Explorer::Agent(agent) => self
                .agent
                .map(|()| format!("{} starts; its model was not asked", agent.name())),
        };
        show(("Explorer", explorer));
        show(("Structurer", call_a_tool(&models.structurer, false).await));
    }
}

/// A repository in which the bot is installed.
struct Installed {
    name: String,
    repository: Arc<dyn Repository>,
    config: Result<RepoConfig, ConfigError>,
}

async fn repositories(
    forge: &Arc<dyn Forge>,
    data: &DataDir,
    prover: Option<&Prover>,
) -> Vec<Check> {
    let installed = match installed(&**forge).await {
        Ok(installed) => installed,
        Err(error) => return vec![("Labels", Err(error))],
    };
    let mut checks = vec![("Labels", labels(&installed).await)];
    checks.extend(
        other_code(&installed)
            .await
            .transpose()
            .map(|found| ("Code", found)),
    );
    let hidden = never_read(&installed, data).await;
    checks.extend(hidden.map(|found| ("Hidden files", Ok(found))));
    if !installed.is_empty() {
        checks.push(("Audience", audiences(forge, &installed).await));
    }
    for own in &installed {
        if own.config.as_ref().is_ok_and(|config| config.pull_requests) {
            let found = pull_requests(own).await;
            checks.push((
                "Pull requests",
                found.with_context(|| format!("in {}", own.name)),
            ));
        }
        if let (Some(prover), Ok(config)) = (prover, &own.config)
            && let Some(plan) = config.test()
        {
            let tried = async {
                let (code, policy) = code_of(own, config, config.policy(), data).await?;
                let proof = code.try_plan(prover, &policy, &plan, None).await?;
                render::trial(&proof).map_err(anyhow::Error::msg)
            };
            let found = tried.await.with_context(|| format!("in {}", own.name));
            checks.push((
                "Tests",
                found.map(|passed| Finding::Good(format!("in {}, {passed}", own.name))),
            ));
        }
    }
    checks
}

async fn pull_requests(own: &Installed) -> anyhow::Result<Finding> {
    own.repository.pulls().await?;
    Ok(Finding::Good(format!(
        "the bot may open them in {}",
        own.name
    )))
}

async fn audiences(forge: &Arc<dyn Forge>, installed: &[Installed]) -> anyhow::Result<Finding> {
    let mut mute = Vec::new();
    for own in installed {
        let now = Tracker::new(forge.clone(), own.repository.clone())
            .circumstances()
            .await?;
        if now.bars_all_of(own.config.as_ref().map_or(&[][..], RepoConfig::code)) {
            mute.push(&*own.name);
        }
    }
    ensure!(
        mute.is_empty(),
        "no result is posted in {}, since not everyone who can read the issues there may read the private code; give both the same readers, or read the results on the operator's pages",
        mute.join(", ")
    );
    Ok(Finding::Good(
        "whoever can read the issues may read their code".into(),
    ))
}

async fn installed(forge: &dyn Forge) -> anyhow::Result<Vec<Installed>> {
    let mut all = Vec::new();
    for reference in forge.installed(MAX_REPOSITORIES).await? {
        let repository = forge.open(&reference).await?;
        let config = RepoConfig::load(&*repository).await?;
        all.push(Installed {
            name: reference.name,
            repository,
            config,
        });
    }
    Ok(all)
}

/// A project may mark its bugs by an issue type alone, so this fails only where nothing would ever run.
async fn labels(installed: &[Installed]) -> anyhow::Result<Finding> {
    let mut deaf = Vec::new();
    let mut mistakes = Vec::new();
    for Installed {
        name,
        repository,
        config,
    } in installed
    {
        match config {
            Err(mistake) => mistakes.push(format!("in {name}, {mistake}")),
            Ok(config)
                if config.runs_on_labels()
                    && !config.is_triggered_by(&repository.labels().await?) =>
            {
                deaf.push(name.as_str())
            }
            Ok(_) => {}
        }
    }
    let extent = if installed.len() == MAX_REPOSITORIES {
        format!(" (of the first {MAX_REPOSITORIES} repositories)")
    } else {
        String::new()
    };
    let found = match &*deaf {
        [] => format!("each repository that wants one has a label that starts a run{extent}"),
        _ => format!(
            "no label starts a run in {}{extent}; add one whose last word is `bug`, or set `trigger_labels`",
            deaf.join(", ")
        ),
    };
    ensure!(
        mistakes.is_empty(),
        "{}; otherwise {found}",
        mistakes.join("; ")
    );
    ensure!(deaf.is_empty() || deaf.len() < installed.len(), found);
    Ok(if deaf.is_empty() {
        Finding::Good(found)
    } else {
        Finding::Doubtful(found)
    })
}

/// `None` if no repository names another under `code`.
async fn other_code(installed: &[Installed]) -> anyhow::Result<Option<Finding>> {
    let mut is_named = false;
    for own in installed {
        let reader = Reader::new(own.repository.clone(), None);
        for name in own.config.as_ref().map_or(&[][..], RepoConfig::code) {
            is_named = true;
            ensure!(
                reader.may_read(name).await?,
                "{} cannot read {name}, which must be public or name it under `read_by`, and be open to the bot",
                own.name
            );
        }
    }
    Ok(is_named.then(|| Finding::Good("each repository under `code` can be read".into())))
}

/// `None` if no repository has patterns to check. Those that have are fetched.
async fn never_read(installed: &[Installed], data: &DataDir) -> Option<Finding> {
    let mut has_patterns = false;
    let mut idle = Vec::new();
    for own in installed {
        let Ok(config) = &own.config else { continue };
        let policy = config.policy();
        if policy.never_read.is_empty() {
            continue;
        }
        has_patterns = true;
        let lines = async {
            let (code, _) = code_of(own, config, Policy::default(), data).await?;
            anyhow::Ok(code.idle_patterns(&policy).await?)
        };
        let lines = (lines.await).unwrap_or_else(|error| vec![format!("{error:#}")]);
        idle.extend(lines.iter().map(|line| format!("in {}, {line}", own.name)));
    }
    has_patterns.then(|| match &*idle {
        [] => Finding::Good("each pattern under `never_read` hides something".into()),
        _ => Finding::Doubtful(idle.join("; ")),
    })
}

async fn code_of(
    own: &Installed,
    config: &RepoConfig,
    policy: Policy,
    data: &DataDir,
) -> anyhow::Result<(Code, Policy)> {
    let code = Code::remote(
        own.repository.remote().await?,
        Revision::DefaultBranch,
        data,
    );
    let reader = Reader::new(own.repository.clone(), None);
    Ok(reader.code(code, config.code(), policy).await?)
}

async fn engine(prover: anyhow::Result<Option<Prover>>) -> anyhow::Result<String> {
    let prover = prover?.context("no test can be tried; set BUGSLEUTH_PROOF_ENGINE")?;
    if let Engine::Containers(containers) = prover.engine {
        containers
            .ask(&["info"])
            .await
            .map_err(anyhow::Error::msg)?;
    }
    Ok("the engine answers".into())
}

async fn database(address: anyhow::Result<Address>, forge: Option<&str>) -> anyhow::Result<String> {
    let store = Store::open(&address?).await?;
    store
        .set_mark("probe", store::now())
        .await
        .context("it takes no writes; check its disk and its permissions")?;
    if let Some(forge) = forge {
        store.tie_to(forge).await?;
    }
    let depth = store.depth().await?;
    Ok(format!(
        "it takes writes; {} waiting, {} running",
        depth.waiting, depth.running
    ))
}

fn disk(data: &DataDir) -> anyhow::Result<String> {
    let (folder, remedy) = (
        data.root().display(),
        "or set BUGSLEUTH_DATA_DIR to another folder",
    );
    tempfile::tempfile_in(data.root())
        .with_context(|| format!("cannot write to {folder}; mend its permissions, {remedy}"))?;
    let free = ByteSize(fs4::available_space(data.root())?);
    ensure!(
        free >= MIN_FREE,
        "only {free} free in {folder}; lower BUGSLEUTH_MAX_DISK, {remedy}"
    );
    Ok(format!("{free} free in {folder}"))
}

async fn call_a_tool(model: &Model, needs_tools: bool) -> anyhow::Result<String> {
    let parameters = json!({"type": "object", "properties": {}});
    let tool = ToolSpec {
        name: "ping",
        description: "Confirms that tools work.",
        parameters,
    };
    let allowance = Allowance {
        tokens: Some(2_000),
        usd: None,
    };
    let mut conversation = Conversation::with_tools(
        "This is a test of tool calls.".into(),
        vec![tool],
        allowance,
    );
    conversation.say("Call the tool `ping`.".into());
    let has_called = model
        .reply(&mut conversation, ToolUse::Allowed)
        .await?
        .is_some_and(|reply| !reply.calls.is_empty());
    let name = model.name();
    ensure!(
        has_called || !needs_tools,
        "{name} answers but calls no tool; turn tool calls on in its server, or choose another model"
    );
    Ok(format!(
        "{name} {}",
        if has_called { "calls tools" } else { "answers" }
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_data_folder_that_takes_no_writes_is_named_with_its_remedy() {
        let folder = tempfile::tempdir().unwrap();
        let data = DataDir::open(folder.path().into()).unwrap();
        folder.close().unwrap();
        let message = disk(&data).unwrap_err().to_string();
        assert!(
            message.contains("cannot write to") && message.contains("BUGSLEUTH_DATA_DIR"),
            "{message}"
        );
    }
}
