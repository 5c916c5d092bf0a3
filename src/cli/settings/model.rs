//! The flags of the models and of the funnel.

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use clap::builder::{FalseyValueParser, RangedU64ValueParser};
use secrecy::SecretString;
use url::Url;

use super::agent::AgentArgs;
use super::common::{duration, given};
use super::run::RunArgs;
use crate::cli::output::BadUsage;
use crate::explore::Limits;
use crate::explore::agent::Agent;
use crate::investigate::{Explorer, Investigator, Models};
use crate::model::{Endpoint, ExtraHeaders, MIN_WINDOW, Model, ModelName, RequestLimits};
use crate::util::environment::{self, SecretError};

const FLAT_CALLS: usize = 50;

#[derive(clap::Args)]
pub struct MapArgs {
    /// The size of the repository map, which in a diagnosis gives most of it up to code
    #[arg(long, env = "BUGSLEUTH_MAP_TOKENS", value_name = "N", default_value_t = Limits::DEFAULT.map_tokens, value_parser = between(100, 200_000))]
    pub map_tokens: usize,
}

#[derive(clap::Args)]
pub struct FunnelArgs {
    /// Calls to any tool
    #[arg(long, env = "BUGSLEUTH_EXPLORE_CALLS", value_name = "N", default_value_t = Limits::DEFAULT.explore_calls, value_parser = between(1, 200))]
    explore_calls: usize,
    /// Further calls, to read_file alone
    #[arg(long, env = "BUGSLEUTH_DEEP_DIVE_CALLS", value_name = "N", default_value_t = Limits::DEFAULT.deep_dive_calls, value_parser = between(0, 200))]
    deep_dive_calls: usize,
    #[command(flatten)]
    map: MapArgs,
    /// The size of one tool result
    #[arg(long, env = "BUGSLEUTH_TOOL_RESULT_TOKENS", value_name = "N", default_value_t = Limits::DEFAULT.result_tokens, value_parser = between(200, 50_000))]
    tool_result_tokens: usize,
}

impl FunnelArgs {
    pub fn limits(&self, time: Duration) -> Limits {
        Limits {
            explore_calls: self.explore_calls,
            deep_dive_calls: self.deep_dive_calls,
            map_tokens: self.map.map_tokens,
            result_tokens: self.tool_result_tokens,
            range_share: Limits::DEFAULT.range_share,
            time,
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Models")]
pub struct ModelArgs {
    /// The model that investigates, as openai:MODEL, anthropic:MODEL, chat:MODEL or agent:NAME. With none, the result is ranked suspects
    #[arg(long, env = "BUGSLEUTH_EXPLORER", value_name = "MODEL")]
    explorer: Option<String>,
    /// Its server's base URL, up to /v1 [default: the provider's own]
    #[arg(
        long,
        env = "BUGSLEUTH_EXPLORER_URL",
        value_name = "URL",
        hide_env_values = true
    )]
    explorer_url: Option<String>,
    /// Its key, if the server wants one
    #[arg(
        long,
        env = "BUGSLEUTH_EXPLORER_API_KEY",
        value_name = "KEY",
        hide_env_values = true
    )]
    explorer_api_key: Option<String>,
    /// Further headers for its server, each as `Name: value` on a line of its own
    #[arg(
        long,
        env = "BUGSLEUTH_EXPLORER_HEADERS",
        value_name = "LINES",
        hide_env_values = true
    )]
    explorer_headers: Option<String>,
    /// The cheap model that structures the report [default: the explorer]
    #[arg(long, env = "BUGSLEUTH_STRUCTURER", value_name = "MODEL")]
    structurer: Option<String>,
    /// Its server's base URL [default: the explorer's]
    #[arg(
        long,
        env = "BUGSLEUTH_STRUCTURER_URL",
        value_name = "URL",
        hide_env_values = true
    )]
    structurer_url: Option<String>,
    /// Its key [default: the explorer's, on the same server]
    #[arg(
        long,
        env = "BUGSLEUTH_STRUCTURER_API_KEY",
        value_name = "KEY",
        hide_env_values = true
    )]
    structurer_api_key: Option<String>,
    /// Further headers for its server [default: the explorer's, on the same server]
    #[arg(
        long,
        env = "BUGSLEUTH_STRUCTURER_HEADERS",
        value_name = "LINES",
        hide_env_values = true
    )]
    structurer_headers: Option<String>,
    #[command(flatten)]
    pub agent: AgentArgs,
    #[command(flatten)]
    funnel: FunnelArgs,
    /// The size of one model reply, reasoning included
    #[arg(long, env = "BUGSLEUTH_REPLY_TOKENS", value_name = "N", default_value_t = 32_000, value_parser = between(100, 200_000))]
    reply_tokens: usize,
    /// The time for one model reply, in seconds or such as 10m
    #[arg(long, env = "BUGSLEUTH_MODEL_TIMEOUT", value_name = "TIME", default_value = "5m", value_parser = duration)]
    model_timeout: Duration,
    /// The time for a whole exploration
    #[arg(long, env = "BUGSLEUTH_EXPLORE_TIMEOUT", value_name = "TIME", default_value = "20m", value_parser = duration)]
    explore_timeout: Duration,
    /// Further tries when a model's server is down or busy
    #[arg(long, env = "BUGSLEUTH_MODEL_RETRIES", value_name = "N", default_value_t = 3, value_parser = between(0, 10))]
    model_retries: usize,
    /// The models' context window; the map and the tool results shrink to fit [default: learned from the server]
    #[arg(long, env = "BUGSLEUTH_CONTEXT_TOKENS", value_name = "N", value_parser = clap::value_parser!(u64).range(MIN_WINDOW..))]
    context_tokens: Option<u64>,
    /// Give the explorer no repository map
    #[arg(long, env = "BUGSLEUTH_NO_MAP", value_parser = FalseyValueParser::new())]
    no_map: bool,
    /// Replace the phases by a flat cap of 50 calls to any tool
    #[arg(long, env = "BUGSLEUTH_NO_FUNNEL", value_parser = FalseyValueParser::new())]
    no_funnel: bool,
    #[command(flatten)]
    run: RunArgs,
}

impl ModelArgs {
    pub fn investigator(&self) -> anyhow::Result<Investigator> {
        let endpoints = self.endpoints(environment::secret);
        let endpoints = endpoints.map_err(|error| BadUsage(format!("{error:#}")))?;
        let mut limits = self.funnel.limits(self.explore_timeout);
        if self.no_funnel {
            (limits.explore_calls, limits.deep_dive_calls) = (FLAT_CALLS, 0);
        }
        if self.no_map {
            limits.map_tokens = 0;
        }
        Ok(Investigator {
            models: endpoints
                .map(|(explorer, structurer)| self.models(explorer, structurer))
                .transpose()?,
            limits,
            prover: None,
        })
    }

    pub fn has_explorer(&self) -> bool {
        given(&self.explorer).is_some()
    }

    pub fn has_structurer(&self) -> bool {
        given(&self.structurer).is_some()
    }

    /// For a report that is already written: the structurer can stand in for the explorer.
    pub fn without_exploring(mut self) -> Result<Self, BadUsage> {
        if given(&self.explorer).is_none() || self.agent_preset().is_some() {
            let structurer = given(&self.structurer).ok_or_else(|| {
                BadUsage(
                    "--explorer-report needs a model to structure it; set BUGSLEUTH_STRUCTURER"
                        .into(),
                )
            })?;
            self.explorer = Some(structurer.into());
            self.explorer_url = self.structurer_url.clone();
            self.explorer_api_key = self.structurer_api_key.clone();
            self.explorer_headers = self.structurer_headers.clone();
        }
        Ok(self)
    }

    fn models(&self, explorer: Option<Endpoint>, structurer: Endpoint) -> anyhow::Result<Models> {
        let requests = RequestLimits {
            timeout: self.model_timeout,
            retries: self.model_retries,
            reply_tokens: self.reply_tokens as u32,
            window: self.context_tokens,
        };
        let prices = self.run.prices()?;
        let explorer = explorer
            .map(|endpoint| Model::new(endpoint, requests, &prices))
            .transpose()?;
        let structurer = Model::new(structurer, requests, &prices)?;
        Ok(Models {
            allowance: self.run.allowance(explorer.iter().chain([&structurer]))?,
            trust: self.run.trust(),
            agent_price: self.agent.model().and_then(|model| prices.find(model)),
            explorer: match explorer {
                Some(model) => Explorer::Model(Box::new(model)),
                None => Explorer::Agent(Box::new(self.explorer_agent()?)),
            },
            structurer,
        })
    }

    fn agent_preset(&self) -> Option<&str> {
        given(&self.explorer)?.strip_prefix("agent:")
    }

    fn explorer_agent(&self) -> anyhow::Result<Agent> {
        let url = given(&self.explorer_url).map(base_url).transpose();
        self.agent.agent(
            self.agent_preset().unwrap_or_default(),
            url.map_err(|error| BadUsage(format!("BUGSLEUTH_EXPLORER_URL: {error}")))?,
            given(&self.explorer_api_key),
        )
    }

    /// A key or a header goes only to the server that it was given for.
    /// An agent has no endpoint of ours.
    fn endpoints(
        &self,
        secret: impl Fn(&str) -> Result<Option<String>, SecretError>,
    ) -> anyhow::Result<Option<(Option<Endpoint>, Endpoint)>> {
        let Some(explorer) = given(&self.explorer) else {
            return Ok(None);
        };
        let endpoint = |setting,
                        model: &str,
                        url: Option<&str>,
                        key: Option<&str>,
                        headers: Option<&str>,
                        sibling: Option<&Endpoint>| {
            let model: ModelName = model
                .parse()
                .map_err(|remedy| anyhow!("{setting} is `{model}`; {remedy}"))?;
            let other = sibling;
            let sibling = sibling
                .filter(|sibling| sibling.model.wire.default_url() == model.wire.default_url());
            let url = match url {
                Some(url) => base_url(url).with_context(|| format!("{setting}_URL"))?,
                None => {
                    sibling.map_or_else(|| model.wire.default_url(), |sibling| sibling.url.clone())
                }
            };
            let is_at = |other: &Url| other.origin() == url.origin();
            let needs_usual = key.is_none()
                && is_at(&model.wire.default_url())
                && sibling.is_none_or(|sibling| !is_at(&sibling.url));
            let usual = match needs_usual {
                true => secret(model.wire.key_variable())?,
                false => None,
            };
            let key = key.or(usual.as_deref());
            ensure!(
                key.is_none_or(|key| key.bytes().all(|byte| byte.is_ascii_graphic())),
                "the API key of {setting} holds a space, a line break or a character that no key has; paste it again"
            );
            let shared = || sibling.filter(|sibling| is_at(&sibling.url))?.key.clone();
            let headers = match headers {
                Some(lines) => {
                    ExtraHeaders::parse(lines).with_context(|| format!("{setting}_HEADERS"))?
                }
                None => other
                    .filter(|other| is_at(&other.url))
                    .map(|other| other.headers.clone())
                    .unwrap_or_default(),
            };
            anyhow::Ok(Endpoint {
                headers,
                key: key.map(SecretString::from).or_else(shared),
                model,
                url,
                setting,
            })
        };
        let first = if self.agent_preset().is_some() {
            ensure!(
                given(&self.structurer).is_some(),
                "an agent: explorer needs a model to structure its report; set BUGSLEUTH_STRUCTURER"
            );
            ensure!(
                given(&self.explorer_headers).is_none(),
                "BUGSLEUTH_EXPLORER_HEADERS cannot reach an agent: explorer; set them in its preset"
            );
            None
        } else {
            Some(endpoint(
                "BUGSLEUTH_EXPLORER",
                explorer,
                given(&self.explorer_url),
                given(&self.explorer_api_key),
                given(&self.explorer_headers),
                None,
            )?)
        };
        let second = endpoint(
            "BUGSLEUTH_STRUCTURER",
            given(&self.structurer).unwrap_or(explorer),
            given(&self.structurer_url),
            given(&self.structurer_api_key),
            given(&self.structurer_headers),
            first.as_ref(),
        )?;
        Ok(Some((first, second)))
    }
}

fn base_url(setting: &str) -> anyhow::Result<Url> {
    let url = Url::parse(
        setting
            .trim_end_matches('/')
            .trim_end_matches("/chat/completions")
            .trim_end_matches("/responses")
            .trim_end_matches("/messages"),
    )
    .ok();
    url.filter(|url| matches!(url.scheme(), "http" | "https"))
        .context("not an HTTP address; write it as in http://127.0.0.1:11434/v1")
}

fn between(least: u64, most: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(least..=most)
}

#[cfg(test)]
mod tests {
    use clap::{Args, FromArgMatches};
    use secrecy::ExposeSecret;

    use super::*;

    /// The host and key of the explorer and of the structurer, with `OPENAI_API_KEY=usual`.
    fn resolve(flags: &str) -> [String; 2] {
        let command =
            ModelArgs::augment_args(clap::Command::new("test")).mut_args(|arg| arg.env(None));
        let matches = command
            .no_binary_name(true)
            .get_matches_from(flags.split(' '));
        let endpoints = ModelArgs::from_arg_matches(&matches)
            .unwrap()
            .endpoints(|_| Ok(Some("usual".into())));
        let (explorer, structurer) = endpoints.unwrap().unwrap();
        [explorer.unwrap(), structurer].map(|Endpoint { url, key, .. }| {
            format!(
                "{} {}",
                url.host().unwrap(),
                key.as_ref().map_or("-", |key| key.expose_secret())
            )
        })
    }

    #[test]
    fn a_key_goes_only_to_the_server_that_it_belongs_to() {
        assert_eq!(
            resolve("--explorer chat:a"),
            ["api.openai.com usual", "api.openai.com usual"]
        );
        assert_eq!(
            resolve("--explorer chat:a --explorer-url http://one/v1"),
            ["one -", "one -"]
        );
        let keyed = "--explorer chat:a --explorer-url http://one/v1 --explorer-api-key k --structurer chat:b";
        assert_eq!(resolve(keyed), ["one k", "one k"]);
        assert_eq!(
            resolve(&format!("{keyed} --structurer-url http://two/v1")),
            ["one k", "two -"]
        );
        assert_eq!(
            resolve(&keyed.replace("chat:b", "anthropic:b")),
            ["one k", "api.anthropic.com usual"]
        );
    }
}
