//! The flags that say how much a run may spend, and how sure it must be.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::builder::FalseyValueParser;

use crate::cli::output::BadUsage;
use crate::diagnosis::{Level, Trust};
use crate::model::{Allowance, Model, Prices};
use crate::util::text;

#[derive(clap::Args)]
pub struct RunArgs {
    /// A cap on one run's tokens, in and out, over all its models
    #[arg(long, env = "BUGSLEUTH_MAX_TOKENS", value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_tokens: Option<u64>,
    /// A cap on one run's cost, in US dollars
    #[arg(long, env = "BUGSLEUTH_MAX_COST", value_name = "USD", value_parser = dollars)]
    max_cost: Option<f64>,
    /// A JSON file of prices that add to or replace the built-in ones
    #[arg(long, env = "BUGSLEUTH_PRICES", value_name = "FILE")]
    prices: Option<PathBuf>,
    /// Have a fresh conversation try to refute each diagnosis
    #[arg(long, env = "BUGSLEUTH_SECOND_OPINION", value_parser = FalseyValueParser::new())]
    second_opinion: bool,
    /// Below this confidence, a diagnosis is withheld and the run is inconclusive
    #[arg(long, env = "BUGSLEUTH_MIN_CONFIDENCE", value_enum, ignore_case = true, default_value_t = Level::Low)]
    min_confidence: Level,
}

impl RunArgs {
    pub fn prices(&self) -> anyhow::Result<Prices> {
        let Some(path) = &self.prices else {
            return Ok(Prices::shipped());
        };
        let read = || Prices::parse(&text::decode(&std::fs::read(path)?));
        let own =
            read().with_context(|| format!("cannot use BUGSLEUTH_PRICES, {}", path.display()))?;
        Ok(Prices::shipped().overridden_by(own))
    }

    /// A cap on cost that could not be kept is refused rather than ignored.
    pub fn allowance<'a>(
        &self,
        mut models: impl Iterator<Item = &'a Model>,
    ) -> Result<Allowance, BadUsage> {
        match models.find(|model| self.max_cost.is_some() && model.price().is_none()) {
            Some(model) => Err(BadUsage(format!(
                "BUGSLEUTH_MAX_COST needs the price of {}; give it in BUGSLEUTH_PRICES, or cap BUGSLEUTH_MAX_TOKENS instead",
                model.name()
            ))),
            None => Ok(Allowance {
                tokens: self.max_tokens,
                usd: self.max_cost,
            }),
        }
    }

    pub fn trust(&self) -> Trust {
        Trust {
            second_opinion: self.second_opinion,
            min_confidence: self.min_confidence,
        }
    }
}

pub fn dollars(setting: &str) -> anyhow::Result<f64> {
    let amount = setting
        .trim()
        .trim_start_matches('$')
        .parse()
        .unwrap_or(f64::NAN);
    ensure!(
        amount > 0.0 && amount.is_finite(),
        "give an amount above zero, such as 0.25"
    );
    Ok(amount)
}
