//! The vendors' list prices, as `prices.json` has them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::Rates;

/// The lists that an entry can name.
pub const VENDORS: &[&str] = &["anthropic", "deepseek", "google", "moonshotai", "openai", "typesafe", "zai"];

static PRICES: LazyLock<Prices> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../../prices.json")).expect("the script writes this form")
});

#[derive(Deserialize)]
struct Prices {
    date: String,
    lists: BTreeMap<String, Vec<Model>>,
}

#[derive(Deserialize)]
struct Model {
    names: Names,
    tiers: Vec<Rates>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Names {
    Equals(String),
    StartsWith(String),
    EndsWith(String),
    Contains(String),
    Regex(String),
    Or(Vec<Names>),
    And(Vec<Names>),
    Not(Box<Names>),
}

impl Names {
    fn include(&self, name: &str) -> bool {
        match self {
            Self::Equals(text) => name == text,
            Self::StartsWith(text) => name.starts_with(text),
            Self::EndsWith(text) => name.ends_with(text),
            Self::Contains(text) => name.contains(text),
            Self::Regex(pattern) => Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(name)),
            Self::Or(rules) => rules.iter().any(|rule| rule.include(name)),
            Self::And(rules) => rules.iter().all(|rule| rule.include(name)),
            Self::Not(rule) => !rule.include(name),
        }
    }
}

/// The day on which the lists were taken.
pub fn date() -> &'static str {
    &PRICES.date
}

/// A model's rates, from the smallest prompts up. There are none if the list lacks it.
pub fn tiers(vendor: &str, model: &str) -> &'static [Rates] {
    let name = model.to_lowercase();
    let found = PRICES.lists.get(vendor).into_iter().flatten().find(|model| model.names.include(&name));
    found.map_or(&[], |model| &model.tiers)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(names: &Names) {
        match names {
            Names::Regex(pattern) => drop(Regex::new(pattern).unwrap()),
            Names::Or(rules) | Names::And(rules) => rules.iter().for_each(check),
            Names::Not(rule) => check(rule),
            _ => {}
        }
    }

    #[test]
    fn every_vendor_has_a_list_whose_patterns_compile() {
        assert!(PRICES.lists.keys().eq(VENDORS));
        PRICES.lists.values().flatten().for_each(|model| check(&model.names));
    }
}
