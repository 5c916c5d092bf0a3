//! The flags of an `agent:` explorer.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use url::Url;

use super::common::given;
use crate::explore::AgentSettings;
use crate::explore::agent::Agent;
use crate::investigate::{Explorer, Investigator};

#[derive(clap::Args)]
pub struct AgentArgs {
    /// The model of an agent: explorer [default: the agent's own choice]
    #[arg(long, env = "BUGSLEUTH_AGENT_MODEL", value_name = "MODEL")]
    agent_model: Option<String>,
    /// Whether the agent runs in bubblewrap [default: on for serve, action and doctor, otherwise off]
    #[arg(
        long,
        env = "BUGSLEUTH_AGENT_SANDBOX",
        value_enum,
        value_name = "SWITCH"
    )]
    agent_sandbox: Option<Switch>,
    /// Further files and folders that the sandbox lets the agent read, with : between them
    #[arg(long, env = "BUGSLEUTH_AGENT_READABLE", value_name = "PATHS")]
    agent_readable: Option<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Switch {
    On,
    Off,
    /// Compose files pass a variable that is not set as an empty one.
    #[value(name = "", hide = true)]
    Unset,
}

impl AgentArgs {
    pub fn agent(
        &self,
        preset: &str,
        url: Option<Url>,
        key: Option<&str>,
    ) -> anyhow::Result<Agent> {
        let mut agent = Agent::new(AgentSettings {
            preset: preset.into(),
            model: given(&self.agent_model).map(Into::into),
            url,
            key: key.map(Into::into),
        })?;
        if self.agent_sandbox == Some(Switch::On) {
            agent.confine(&self.readable(), &[])?;
        }
        Ok(agent)
    }

    /// For `serve` and `action`, where strangers write the reports: confines any agent unless the operator has
    /// opted out, and proves that it starts.
    pub async fn secure(
        &self,
        investigator: &mut Investigator,
        secrets: &[&Path],
    ) -> anyhow::Result<()> {
        let explorer = investigator
            .models
            .as_mut()
            .map(|models| &mut models.explorer);
        let Some(Explorer::Agent(agent)) = explorer else {
            return Ok(());
        };
        if self.agent_sandbox == Some(Switch::Off) {
            tracing::warn!("the agent runs with no sandbox: its program can read the App's key");
        } else {
            agent.confine(&self.readable(), secrets)?;
        }
        agent.check().await
    }

    pub fn model(&self) -> Option<&str> {
        given(&self.agent_model)
    }

    fn readable(&self) -> Vec<PathBuf> {
        let paths = given(&self.agent_readable).into_iter();
        paths.flat_map(std::env::split_paths).collect()
    }
}
