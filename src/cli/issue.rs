//! The input of `bugsleuth diagnose ISSUE_URL`. It only reads.

use http::StatusCode;
use secrecy::SecretString;
use url::Url;

use super::settings::given;
use crate::bot::intake;
use crate::github::{Api, ApiError, Hosts, RepositoryClient};
use crate::investigate::{Case, Start};
use crate::repo::mirror::Refs;
use crate::repo::snapshot::Snapshot;
use crate::util::blocking;
use crate::util::data_dir::DataDir;
use crate::util::progress::Progress;

#[derive(clap::Args)]
#[command(next_help_heading = "GitHub Enterprise")]
pub struct GitHubArgs {
    /// The REST API, such as https://HOST/api/v3 [default: that of github.com]
    #[arg(long, env = "BUGSLEUTH_GITHUB_API_URL", value_name = "URL")]
    github_api_url: Option<String>,

    /// Base of git addresses and permalinks [default: derived from the API's]
    #[arg(long, env = "BUGSLEUTH_GITHUB_URL", value_name = "URL")]
    github_url: Option<String>,
}

impl GitHubArgs {
    pub fn api(&self) -> anyhow::Result<Api> {
        self.api_or(None, None)
    }

    /// These two addresses apply where the settings give neither.
    pub fn api_or(&self, api: Option<&str>, web: Option<&str>) -> anyhow::Result<Api> {
        Api::new(
            match (given(&self.github_api_url), given(&self.github_url)) {
                (None, None) => Hosts::new(api, web)?,
                (api, web) => Hosts::new(api, web)?,
            },
        )
    }
}

pub fn is_url(argument: &str) -> bool {
    argument.starts_with("https://") || argument.starts_with("http://")
}

/// The issue as a case, and its repository's web address.
pub async fn load(
    url: &str,
    github: &GitHubArgs,
    revision: Option<&str>,
    data: &DataDir,
    progress: &Progress,
) -> anyhow::Result<(Case, Url)> {
    let api = github.api()?;
    let (name, number) = api.hosts().parse_issue_url(url)?;

    progress.step(&format!("Reading {name}#{number}"));
    let read = async {
        let github = RepositoryClient::open(api, &name, token()).await?;
        let report =
            intake::read_report(&github, number, &github.issue(number).await?, None).await?;
        anyhow::Ok((github, report))
    };
    let (github, report) = read
        .await
        .map_err(|error| explained(&format!("{name}#{number}"), &error))?;

    let refs = if revision.is_some() {
        Refs::All
    } else {
        Refs::DefaultBranch
    };
    let (folders, newest) = intake::fetch(&github, refs, data, progress).await?;
    let revision = revision.map_or(newest, str::to_owned);
    let mirror = folders.mirror.clone();
    let snapshot = blocking::run(move || Snapshot::from_commit(&mirror, &revision)).await?;
    let case = Case {
        releases: intake::releases(&github, &folders.mirror, &report)
            .await
            .into(),
        report,
        snapshot,
        cache: folders.cache,
        start: Start::Afresh,
    };
    Ok((case, github.hosts().web_url(&github.repository().name)))
}

pub fn token() -> Option<SecretString> {
    given(&std::env::var("GITHUB_TOKEN").ok()).map(SecretString::from)
}

/// A failure to read from GitHub with `GITHUB_TOKEN` or without, and its remedy.
pub fn explained(what: &str, error: &anyhow::Error) -> anyhow::Error {
    let advice = error
        .downcast_ref()
        .and_then(|error| advice(error, token().is_some()));
    let advice = advice
        .map(|advice| format!(": {advice}"))
        .unwrap_or_default();
    anyhow::anyhow!("cannot read {what}: {error:#}{advice}")
}

fn advice(error: &ApiError, has_token: bool) -> Option<&'static str> {
    Some(match (error, error.status()) {
        (ApiError::RateLimited { .. }, _) if !has_token => "set GITHUB_TOKEN for a higher limit",
        (_, Some(StatusCode::UNAUTHORIZED)) => "set GITHUB_TOKEN to a valid token",
        (_, Some(StatusCode::NOT_FOUND | StatusCode::FORBIDDEN)) if has_token => {
            "check the address, and that GITHUB_TOKEN can read the repository and its issues"
        }
        (_, Some(StatusCode::NOT_FOUND | StatusCode::FORBIDDEN)) => {
            "check the address, and set GITHUB_TOKEN if the repository is private"
        }
        (_, Some(status)) if status.is_server_error() => "try again later",
        _ => return None,
    })
}
