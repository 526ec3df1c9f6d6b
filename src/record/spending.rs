//! What calls and runs cost. An unknown amount is never zero.

use std::fmt::{self, Display};
use std::iter::Sum;
use std::ops::Not;

use serde::{Deserialize, Serialize};

use super::entry::Received;
use super::{CallRecord, RunRecord};
use crate::engine::Usage;

/// What one request used. A call to an API makes one for each round of tools, and for each retry.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Charge {
    pub usage: Usage,
    /// Its dollars come from tokens and a price, and not from whoever bills them.
    #[serde(default, skip_serializing_if = "Not::not", rename = "estimate")]
    pub is_estimate: bool,
    /// The request broke off, so it may have used more.
    #[serde(default, skip_serializing_if = "Not::not", rename = "partial")]
    pub is_partial: bool,
}

/// A sum over charges, of dollars or of tokens.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Total {
    pub known: f64,
    /// Some part is not known.
    #[serde(rename = "atLeast")]
    pub is_partial: bool,
    #[serde(rename = "estimated")]
    pub is_estimate: bool,
}

impl Charge {
    pub fn dollars(&self) -> Total {
        Total { is_estimate: self.is_estimate, ..self.part(self.usage.usd) }
    }

    pub fn tokens_in(&self) -> Total {
        self.part(self.usage.input_tokens.map(|tokens| tokens as f64))
    }

    pub fn tokens_out(&self) -> Total {
        self.part(self.usage.output_tokens.map(|tokens| tokens as f64))
    }

    /// A journal may hold any number, and none must buy room under a limit.
    fn part(&self, amount: Option<f64>) -> Total {
        let amount = amount.filter(|amount| *amount >= 0.0);
        Total {
            known: amount.unwrap_or(0.0),
            is_partial: self.is_partial || amount.is_none(),
            is_estimate: false,
        }
    }
}

impl Sum for Total {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let total = parts.fold(Self::default(), |sum, part| Self {
            known: sum.known + part.known,
            is_partial: sum.is_partial || part.is_partial,
            is_estimate: sum.is_estimate || part.is_estimate,
        });
        // Adding leaves noise that would print badly.
        Self { known: (total.known * 1e9).round() / 1e9, ..total }
    }
}

impl Total {
    pub const UNKNOWN: Self = Self { known: 0.0, is_partial: true, is_estimate: false };

    pub fn whole(self) -> Option<f64> {
        (!self.is_partial).then_some(self.known)
    }

    pub fn as_dollars(self) -> String {
        self.worded(Dollars(self.known))
    }

    pub fn as_tokens(self) -> String {
        self.worded(self.known)
    }

    fn worded(self, amount: impl Display) -> String {
        match (self.is_partial, self.is_estimate) {
            (true, _) if self.known == 0.0 => "unknown".into(),
            (true, true) => format!("at least {amount} (estimated)"),
            (true, false) => format!("at least {amount}"),
            (false, true) => format!("about {amount}"),
            (false, false) => amount.to_string(),
        }
    }
}

pub struct Dollars(pub f64);

impl Display for Dollars {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        // Two digits that matter, so that something never reads as nothing.
        let places = if self.0 > 0.0 { (1.0 - self.0.log10().floor()).clamp(2.0, 9.0) } else { 2.0 };
        write!(f, "${:.*}", places as usize, self.0)
    }
}

impl CallRecord {
    /// What this run paid for it. One with no account of itself has a charge of unknown size.
    pub fn bill(&self) -> Vec<Charge> {
        let mut charges = self.charges.clone();
        if self.is_paid() && (charges.is_empty() || self.ended.is_none()) {
            let usage = self.outcome.as_ref().and_then(Received::usage).unwrap_or_default();
            charges.push(Charge { usage, ..Charge::default() });
        }
        charges
    }

    pub fn total(&self, part: fn(&Charge) -> Total) -> Total {
        self.bill().iter().map(part).sum()
    }
}

impl RunRecord {
    /// Over all its attempts, with the calls that failed or were stopped.
    pub fn total(&self, part: fn(&Charge) -> Total) -> Total {
        self.calls.iter().map(|call| call.total(part)).sum()
    }

    pub fn dollars(&self) -> Total {
        if self.header.options.scripted { Total::default() } else { self.total(Charge::dollars) }
    }
}
