//! The flags that say where triage reads from.

use std::path::PathBuf;

use url::Url;

use crate::triage::item::Source;
use crate::triage::sources::Sources;
use crate::triage::stores::Feed;

#[derive(clap::Args)]
pub struct SourceArgs {
    /// Review exports, tables, JSON and crash logs, folders of them, or - for standard input
    #[arg(value_name = "PATH", required_unless_present_any = ["play_package", "app_store_app"])]
    paths: Vec<PathBuf>,
    /// What the items are, where the format does not say
    #[arg(long = "as", value_enum, ignore_case = true, value_name = "KIND")]
    source: Option<Source>,
    /// The R8 or ProGuard mapping of the build that crashed
    #[arg(long, value_name = "FILE")]
    mapping: Option<PathBuf>,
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
}

impl SourceArgs {
    pub fn open(self) -> anyhow::Result<Sources> {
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
        Sources::open(self.paths, self.source, self.mapping.as_deref(), feeds)
    }

    /// The same for the same sources, so that a monitor finds its own state again.
    pub fn key(&self) -> String {
        let paths: Vec<_> = self
            .paths
            .iter()
            .filter_map(|path| std::path::absolute(path).ok())
            .collect();
        let sources = serde_json::json!([paths, self.play_package, self.app_store_app]);
        format!("{:08x}", crc32fast::hash(sources.to_string().as_bytes()))
    }
}
