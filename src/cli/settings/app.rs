//! The bot's credentials: from the settings, or as `bugsleuth setup` has stored them.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;

use super::common::given;
use super::forge::ForgeArgs;
use crate::forge::gitea::GiteaWebhook;
use crate::forge::github::{App, AppWebhook, Credentials, GitHub};
use crate::forge::{Forge, Webhook};
use crate::util::data_dir::DataDir;
use crate::util::environment::SecretError;

pub const NO_SECRET: &str = "BUGSLEUTH_WEBHOOK_SECRET is not set: choose a long random one, \
    such as the output of `openssl rand -hex 32`, and give the same to `setup` and `serve`";

#[derive(clap::Args)]
pub struct CredentialsArgs {
    /// Where `setup` keeps the App's credentials [default: credentials.json in the data folder]
    #[arg(long, env = "BUGSLEUTH_CREDENTIALS_FILE", value_name = "PATH")]
    credentials_file: Option<PathBuf>,
}

impl CredentialsArgs {
    pub fn file(&self, data: &DataDir) -> PathBuf {
        self.credentials_file
            .clone()
            .unwrap_or_else(|| data.root().join("credentials.json"))
    }
}

#[derive(clap::Args)]
pub struct AppArgs {
    /// The App's ID or client ID, for an App that was not registered with `setup`
    #[arg(long, env = "BUGSLEUTH_APP_ID", value_name = "ID")]
    app_id: Option<String>,
    /// The App's private key, as GitHub gave it
    #[arg(
        long,
        env = "BUGSLEUTH_PRIVATE_KEY_FILE",
        value_name = "PATH",
        hide_env_values = true
    )]
    private_key_file: Option<PathBuf>,
    /// The webhook's secret. Prefer the variable: other users can see a flag
    #[arg(
        long,
        env = "BUGSLEUTH_WEBHOOK_SECRET",
        value_name = "SECRET",
        hide_env_values = true
    )]
    webhook_secret: Option<String>,
    #[command(flatten)]
    stored: CredentialsArgs,
    #[command(flatten)]
    pub forge: ForgeArgs,
}

/// Who the bot is on its forge.
pub struct BotAccess {
    pub forge: Arc<dyn Forge>,
    pub webhook: Arc<dyn Webhook>,
    /// The file that holds the key, which a coding agent must not read.
    pub key_file: Option<PathBuf>,
}

/// The GitHub App, and what is kept with its key.
struct LoadedApp {
    app: App,
    stored_secret: Option<String>,
    key_file: PathBuf,
}

fn unset(variable: &str) -> String {
    format!(
        "{variable} is not set: run `bugsleuth setup` to register the App, or take it from your App's settings"
    )
}

impl AppArgs {
    pub fn load(&self, data: &DataDir) -> anyhow::Result<BotAccess> {
        let secret = given(&self.webhook_secret);
        if let Some(gitea) = self.forge.gitea_with_token()? {
            let secret = secret.context(NO_SECRET)?.into();
            return Ok(BotAccess {
                forge: Arc::new(gitea.clone()),
                webhook: Arc::new(GiteaWebhook { gitea, secret }),
                key_file: None,
            });
        }
        let LoadedApp {
            app,
            stored_secret,
            key_file,
        } = self.app(data)?;
        let secret = secret
            .or(stored_secret.as_deref())
            .with_context(|| unset("BUGSLEUTH_WEBHOOK_SECRET"))?
            .into();
        Ok(BotAccess {
            forge: Arc::new(GitHub::App(app.clone())),
            webhook: Arc::new(AppWebhook { app, secret }),
            key_file: Some(key_file),
        })
    }

    /// As the bot, for a command that takes no deliveries.
    pub fn forge(&self, data: &DataDir) -> anyhow::Result<Arc<dyn Forge>> {
        Ok(match self.forge.gitea_with_token()? {
            Some(gitea) => Arc::new(gitea),
            None => Arc::new(GitHub::App(self.app(data)?.app)),
        })
    }

    /// As the user if there is a token, or else as the App if there is one.
    pub fn forge_to_file_in(
        &self,
        data: &DataDir,
        is_dry_run: bool,
    ) -> anyhow::Result<Arc<dyn Forge>> {
        let has_app = given(&self.app_id).is_some() || self.has_stored_app(data);
        match self.forge.forge_to_write_to() {
            Err(error) if error.is::<SecretError>() => Err(error),
            Err(_) if has_app => self.forge(data),
            Err(_) if is_dry_run => self.forge.forge(),
            forge => forge,
        }
    }

    fn has_stored_app(&self, data: &DataDir) -> bool {
        self.stored.file(data).exists() || self.stored.credentials_file.is_some()
    }

    /// An ID in the settings names an App of its own, so then nothing stored is used.
    fn app(&self, data: &DataDir) -> anyhow::Result<LoadedApp> {
        if given(&self.app_id).is_none() && self.has_stored_app(data) {
            let file = self.stored.file(data);
            let stored = Credentials::read(&file)?;
            let api = self
                .forge
                .api_or(Some(&stored.github_api_url), Some(&stored.github_url))?;
            let app = App::with_key(api, &stored.app_id, stored.private_key.as_bytes());
            let app = app.with_context(|| {
                format!(
                    "the key in {} is damaged: run `bugsleuth setup --replace`",
                    file.display()
                )
            })?;
            return Ok(LoadedApp {
                app,
                stored_secret: Some(stored.webhook_secret),
                key_file: file,
            });
        }
        let app_id = given(&self.app_id).with_context(|| unset("BUGSLEUTH_APP_ID"))?;
        let key_file = self
            .private_key_file
            .clone()
            .with_context(|| unset("BUGSLEUTH_PRIVATE_KEY_FILE"))?;
        Ok(LoadedApp {
            app: App::new(self.forge.api()?, app_id, &key_file)?,
            stored_secret: None,
            key_file,
        })
    }
}
