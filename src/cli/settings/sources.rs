//! The flags that say where triage reads from.

use std::path::{Path, PathBuf};

use anyhow::Context;
use serde_json::json;
use url::Url;

use super::common::given;
use crate::triage::item::Source;
use crate::triage::sources::Sources;
use crate::triage::stores::Feed;
use crate::util::environment;

#[derive(clap::Args)]
pub struct SourceArgs {
    /// What the items are, where the format does not say
    #[arg(long = "as", value_enum, ignore_case = true, value_name = "KIND")]
    source: Option<Source>,
    /// An R8 or ProGuard mapping, a source map, or a folder of them; may be repeated
    #[arg(long, value_name = "PATH")]
    mapping: Vec<PathBuf>,
    /// The app of the items that name none
    #[arg(long, value_name = "NAME")]
    app: Option<String>,
    /// Pull this app's reviews from Google Play
    #[arg(
        long,
        env = "BUGSLEUTH_PLAY_PACKAGE",
        value_name = "NAME",
        requires = "play_key_file",
        help_heading = "Stores"
    )]
    play_package: Option<String>,
    /// The JSON key of a service account that may read them
    #[arg(
        long,
        env = "BUGSLEUTH_PLAY_KEY_FILE",
        value_name = "FILE",
        help_heading = "Stores"
    )]
    play_key_file: Option<PathBuf>,
    #[arg(
        long,
        env = "BUGSLEUTH_PLAY_URL",
        value_name = "URL",
        default_value = "https://androidpublisher.googleapis.com",
        help_heading = "Stores"
    )]
    play_url: Url,
    /// Pull this app's reviews from App Store Connect, by its numeric Apple ID
    #[arg(long, env = "BUGSLEUTH_APP_STORE_APP", value_name = "ID", requires_all = ["app_store_key_file", "app_store_key_id", "app_store_issuer"], help_heading = "Stores")]
    app_store_app: Option<String>,
    /// The .p8 file of a team key
    #[arg(
        long,
        env = "BUGSLEUTH_APP_STORE_KEY_FILE",
        value_name = "FILE",
        help_heading = "Stores"
    )]
    app_store_key_file: Option<PathBuf>,
    /// That key's ID
    #[arg(
        long,
        env = "BUGSLEUTH_APP_STORE_KEY_ID",
        value_name = "ID",
        help_heading = "Stores"
    )]
    app_store_key_id: Option<String>,
    /// Its issuer's ID
    #[arg(
        long,
        env = "BUGSLEUTH_APP_STORE_ISSUER",
        value_name = "ID",
        help_heading = "Stores"
    )]
    app_store_issuer: Option<String>,
    #[arg(
        long,
        env = "BUGSLEUTH_APP_STORE_URL",
        value_name = "URL",
        default_value = "https://api.appstoreconnect.apple.com",
        help_heading = "Stores"
    )]
    app_store_url: Url,
    /// Pull this project's events from Sentry, with the token in BUGSLEUTH_SENTRY_TOKEN
    #[arg(
        long,
        env = "BUGSLEUTH_SENTRY_PROJECT",
        value_name = "ORG/PROJECT",
        help_heading = "Stores"
    )]
    sentry_project: Option<String>,
    #[arg(
        long,
        env = "BUGSLEUTH_SENTRY_URL",
        value_name = "URL",
        default_value = "https://sentry.io",
        help_heading = "Stores"
    )]
    sentry_url: Url,
}

impl SourceArgs {
    pub fn has_feeds(&self) -> bool {
        self.play_package.is_some()
            || self.app_store_app.is_some()
            || given(&self.sentry_project).is_some()
    }

    pub fn open(&self, paths: Vec<PathBuf>) -> anyhow::Result<Sources> {
        let mut feeds = Vec::new();
        if let (Some(package), Some(key)) = (&self.play_package, &self.play_key_file) {
            feeds.push(Feed::google_play(&self.play_url, package, key)?);
        }
        if let (Some(app), Some(key), Some(id), Some(issuer)) = (
            &self.app_store_app,
            &self.app_store_key_file,
            &self.app_store_key_id,
            &self.app_store_issuer,
        ) {
            feeds.push(Feed::app_store(&self.app_store_url, app, key, id, issuer)?);
        }
        if let Some(project) = given(&self.sentry_project) {
            let token = environment::secret("BUGSLEUTH_SENTRY_TOKEN")?
                .context("set BUGSLEUTH_SENTRY_TOKEN to a token with the scope project:read")?;
            feeds.push(Feed::sentry(&self.sentry_url, project, token.into())?);
        }
        Sources::open(paths, self.source, &self.mapping, self.app.clone(), feeds)
    }

    /// The name under which earlier releases kept what these sources had.
    pub fn earlier_watch(&self, paths: &[PathBuf], state: Option<&Path>) -> String {
        let paths: Vec<_> = paths
            .iter()
            .filter_map(|path| std::path::absolute(path).ok())
            .collect();
        // The first three alone name the state files of earlier releases.
        let mut sources = vec![
            json!(paths),
            json!(self.play_package),
            json!(self.app_store_app),
        ];
        sources.extend(given(&self.sentry_project).map(|project| json!(project)));
        sources.extend(state.map(|file| json!(std::path::absolute(file).ok())));
        format!(
            "{:08x}",
            crc32fast::hash(json!(sources).to_string().as_bytes())
        )
    }
}
