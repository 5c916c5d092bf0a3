//! What a run uses, what that costs, and how much it may use.

use std::collections::BTreeMap;
use std::ops::AddAssign;
use std::sync::LazyLock;

use anyhow::{Context, ensure};
use regex::Regex;
use serde::{Deserialize, Serialize};

/// No model is this cheap by the million, and none this dear by the token.
const LEAST_PRICE: f64 = 0.001;
/// What Bedrock adds for keeping a request within a region.
const REGIONAL_FACTOR: f64 = 1.1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub tool_calls: u64,
    pub turns: u64,
    /// This includes the tokens read from the cache and those written to it.
    pub input_tokens: u64,
    pub cached_tokens: u64,
    #[serde(default)]
    pub cache_write_tokens: u64,
    pub output_tokens: u64,
    /// Absent unless every model's price and token counts are known.
    #[serde(default)]
    pub cost_usd: Option<f64>,
}

impl Usage {
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.cost_usd = match (self.cost_usd, more.cost_usd) {
            (_, cost) if *self == Self::default() => cost,
            (cost, _) if more == Self::default() => cost,
            (ours, theirs) => ours.zip(theirs).map(|(ours, theirs)| ours + theirs),
        };
        self.tool_calls += more.tool_calls;
        self.turns += more.turns;
        // The sums saturate, because a server may report any number.
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(more.cached_tokens);
        self.cache_write_tokens = self
            .cache_write_tokens
            .saturating_add(more.cache_write_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
    }
}

/// In US dollars for a million tokens. The cache's two prices default to that of input.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    input: f64,
    output: f64,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
}

impl Price {
    pub fn cost(&self, usage: &Usage) -> f64 {
        let fresh = usage
            .input_tokens
            .saturating_sub(usage.cached_tokens)
            .saturating_sub(usage.cache_write_tokens);
        let parts = [
            (fresh, self.input),
            (usage.cached_tokens, self.cache_read.unwrap_or(self.input)),
            (
                usage.cache_write_tokens,
                self.cache_write.unwrap_or(self.input),
            ),
            (usage.output_tokens, self.output),
        ];
        parts
            .iter()
            .map(|&(tokens, price)| tokens as f64 * price)
            .sum::<f64>()
            / 1e6
    }

    /// The most that a prompt and a reply can cost, which is when nothing is in the cache yet.
    pub(super) fn exchange_cost(&self, prompt: u64, reply: u64) -> f64 {
        (prompt as f64 * self.input.max(self.cache_write.unwrap_or(0.0))
            + reply as f64 * self.output)
            / 1e6
    }
}

/// By model name.
#[derive(Deserialize)]
pub struct Prices(BTreeMap<String, Price>);

impl Prices {
    pub fn shipped() -> Self {
        Self::parse(include_str!("prices.json")).expect("a test parses the file")
    }

    pub fn parse(json: &str) -> anyhow::Result<Self> {
        let prices: Self = serde_json::from_str(json)
            .context(r#"it must look like {"MODEL": {"input": 2, "output": 10}}"#)?;
        for (model, price) in &prices.0 {
            let all = [
                Some(price.input),
                Some(price.output),
                price.cache_read,
                price.cache_write,
            ];
            ensure!(
                all.iter().flatten().all(|&price| price >= 0.0),
                "{model} has a negative price"
            );
            ensure!(
                (all.iter().flatten()).all(|&price| price == 0.0 || price >= LEAST_PRICE),
                "{model} has a price below {LEAST_PRICE}; give dollars for a million tokens, and not for one"
            );
        }
        Ok(prices)
    }

    pub fn overridden_by(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    /// A router's `vendor/model` has the model's price unless it has its own. OpenRouter also
    /// writes a dot in a version where Anthropic writes a dash.
    pub fn find(&self, model: &str) -> Option<Price> {
        let bare = model.rsplit('/').next().unwrap_or(model);
        [model, bare, &bare.replace('.', "-")]
            .iter()
            .find_map(|name| self.0.get(*name))
            .copied()
            .or_else(|| self.find_on_bedrock(bare))
    }

    /// Its ids are such as `eu.anthropic.claude-haiku-5-5-20260101-v1:0`.
    fn find_on_bedrock(&self, id: &str) -> Option<Price> {
        static ID: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^(?:([a-z-]+)\.)?anthropic\.(.+?)(?:-[0-9]{8})?(?:-v[0-9]+(?::[0-9]+)?)?$")
                .unwrap()
        });
        let id = ID.captures(id)?;
        let price = self.0.get(&id[2])?;
        let is_global = id.get(1).is_some_and(|scope| scope.as_str() == "global");
        let factor = if is_global { 1.0 } else { REGIONAL_FACTOR };
        Some(Price {
            input: price.input * factor,
            output: price.output * factor,
            cache_read: price.cache_read.map(|price| price * factor),
            cache_write: price.cache_write.map(|price| price * factor),
        })
    }
}

/// What is left of the caps on a run. An absent one is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Allowance {
    pub tokens: Option<u64>,
    pub usd: Option<f64>,
}

impl Allowance {
    pub fn less(self, used: &Usage) -> Self {
        Self {
            tokens: self.tokens.map(|left| left.saturating_sub(used.tokens())),
            usd: self.usd.map(|left| left - used.cost_usd.unwrap_or(0.0)),
        }
    }

    /// What would be left after sending a prompt and getting a reply of these sizes.
    pub fn less_exchange(self, prompt: u64, reply: u64, price: Option<Price>) -> Self {
        self.less(&Usage {
            input_tokens: prompt,
            output_tokens: reply,
            cost_usd: price.map(|price| price.exchange_cost(prompt, reply)),
            ..Usage::default()
        })
    }

    /// The longest reply that this pays for.
    pub(super) fn reply_tokens(self, price: Option<Price>) -> u64 {
        let paid = self
            .usd
            .zip(price)
            .filter(|(left, price)| *left < 0.0 || price.output > 0.0);
        let by_cost = paid.map(|(left, price)| (left * 1e6 / price.output) as u64);
        self.tokens
            .into_iter()
            .chain(by_cost)
            .min()
            .unwrap_or(u64::MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_token_has_its_price() {
        let price = Prices::shipped()
            .find("anthropic/claude-sonnet-5-6")
            .unwrap();
        let usage = Usage {
            input_tokens: 7_000_000,
            cached_tokens: 5_000_000,
            cache_write_tokens: 1_000_000,
            output_tokens: 100_000,
            ..Usage::default()
        };
        assert_eq!(price.cost(&usage), 2.0 + 1.0 + 2.5 + 1.0);
    }

    #[test]
    fn bedrock_has_the_models_price_and_a_tenth_more_within_a_region() {
        for (id, output) in [
            ("global.anthropic.claude-sonnet-5-6", 10.0),
            ("anthropic.claude-sonnet-5-6", 11.0),
            ("us-gov.anthropic.claude-sonnet-5-6-v1", 11.0),
            (
                "arn:aws:bedrock:eu-west-1:1:inference-profile/eu.anthropic.claude-sonnet-5-6-20260101-v1:0",
                11.0,
            ),
        ] {
            assert_eq!(Prices::shipped().find(id).unwrap().output, output, "{id}");
        }
    }

    #[test]
    fn a_price_by_the_token_is_refused_and_a_free_model_is_not() {
        let refusal = Prices::parse(r#"{"m": {"input": 0.0000025, "output": 0.00001}}"#).err();
        assert!(refusal.unwrap().to_string().contains("for a million"));
        assert!(Prices::parse(r#"{"m": {"input": 0, "output": 0}}"#).is_ok());
    }

    #[test]
    fn a_cost_is_known_only_if_all_its_parts_are() {
        let turn = |cost_usd| Usage {
            turns: 1,
            cost_usd,
            ..Usage::default()
        };
        let mut total = Usage::default();
        for (more, expected) in [
            (turn(Some(1.0)), Some(1.0)),
            (Usage::default(), Some(1.0)),
            (turn(Some(2.0)), Some(3.0)),
            (turn(None), None),
            (turn(Some(1.0)), None),
        ] {
            total += more;
            assert_eq!(total.cost_usd, expected);
        }
    }

    #[test]
    fn a_mangled_price_list_is_refused_or_has_no_negative_price() {
        crate::util::testing::for_mangled(500, r#"{"m": {"input": 2, "output": 10}}"#, |json| {
            let price = Prices::parse(json).ok().and_then(|prices| prices.find("m"));
            assert!(price.is_none_or(|price| price.exchange_cost(1, 1) >= 0.0));
        });
    }
}
