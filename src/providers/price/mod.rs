//! From a request's tokens to dollars.

pub mod declaration;
pub mod list;

use std::collections::HashMap;
use std::sync::Mutex;

use serde::Deserialize;

use crate::engine::Usage;
use crate::locked;
use crate::record::spending::Charge;

/// In dollars a million tokens.
#[derive(Clone, Copy, Deserialize)]
pub struct Rates {
    /// They apply to all the tokens of a request whose prompt has more than this many.
    pub above: u64,
    pub input: f64,
    #[serde(default)]
    pub output: f64,
    /// Without these two, all input costs the same.
    pub cached: Option<f64>,
    pub cache_write: Option<f64>,
}

/// What a server says that a request used.
#[derive(Clone, Copy, Default)]
pub struct Reading {
    /// With those that were read from the cache or written to it.
    pub input: Option<u64>,
    pub cached: u64,
    pub cache_write: u64,
    /// With thinking.
    pub output: Option<u64>,
    pub usd: Option<f64>,
    /// It adds up several requests, so it does not tell how large any prompt was.
    pub is_a_sum: bool,
}

/// How the cost of a provider's calls is known.
#[derive(Default)]
pub enum Pricing {
    #[default]
    Unknown,
    /// The provider says it with each answer.
    Reported,
    Own(Rates),
    Listed {
        vendor: String,
        /// By model. Finding one compiles patterns, which is too slow to do for each request.
        found: Mutex<HashMap<String, &'static [Rates]>>,
    },
}

impl Rates {
    fn cost_of(&self, reading: &Reading) -> Option<f64> {
        // A server need not count what is free.
        let counted = |tokens: Option<u64>, rate: f64| tokens.or((rate == 0.0).then_some(0));
        let input = counted(reading.input, self.input)?;
        let cached = reading.cached.min(input);
        let written = reading.cache_write.min(input - cached);
        let parts = [
            (input - cached - written, self.input),
            (cached, self.cached.unwrap_or(self.input)),
            (written, self.cache_write.unwrap_or(self.input)),
            (counted(reading.output, self.output)?, self.output),
        ];
        Some(parts.iter().map(|(tokens, rate)| *tokens as f64 * rate).sum::<f64>() / 1e6)
    }
}

impl Pricing {
    pub fn listed(vendor: &str) -> Self {
        Self::Listed { vendor: vendor.into(), found: Mutex::default() }
    }

    fn tiers(&self, model: &str) -> &[Rates] {
        match self {
            Self::Unknown | Self::Reported => &[],
            Self::Own(rates) => std::slice::from_ref(rates),
            Self::Listed { vendor, found } => {
                locked(found).entry(model.into()).or_insert_with(|| list::tiers(vendor, model))
            }
        }
    }

    /// Why the cost of this model's answers would not be known, if so.
    pub fn lacks(&self, model: &str) -> Option<String> {
        match self {
            Self::Unknown => Some("its entry gives none".into()),
            Self::Listed { .. } if model.is_empty() => {
                Some("its model is not named, which --model does".into())
            }
            Self::Listed { .. } if self.tiers(model).is_empty() => {
                Some(format!("the list of {} lacks `{model}`", list::date()))
            }
            _ => None,
        }
    }

    /// What the server reports counts first, and then the price of the first of `models` that has one.
    pub fn charge(&self, models: &[&str], reading: Reading) -> Charge {
        let reported = reading.usd.filter(|usd| *usd >= 0.0);
        let estimate = || {
            let tiers = models.iter().map(|model| self.tiers(model)).find(|tiers| !tiers.is_empty())?;
            let prompt = reading.input.filter(|_| !reading.is_a_sum).unwrap_or(0);
            tiers.iter().rfind(|rates| prompt > rates.above).unwrap_or(&tiers[0]).cost_of(&reading)
        };
        let usd = reported.or_else(estimate);
        Charge {
            usage: Usage { input_tokens: reading.input, output_tokens: reading.output, usd },
            is_estimate: reported.is_none() && usd.is_some_and(|usd| usd > 0.0),
            is_partial: false,
        }
    }
}
