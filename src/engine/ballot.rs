//! Typed questions and their answers, in TypeSafe's terms.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::Usage;

/// What a judge is asked, in one call.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ballot {
    /// What the questions are about.
    pub state: Json,
    /// By id. A choice comes in several rotations: `best`, `best.2` and so on.
    pub questions: IndexMap<String, Question>,
    /// Whether a state that is too large may be cut.
    pub may_shorten: bool,
    /// The declared judge that it goes to. None for Jev, or whoever takes its place.
    pub(crate) server: Option<String>,
}

/// One question. It serialises as the System One API takes it.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum Question {
    /// Yes or no. `criteria` may say what counts as `true` and as `false`.
    Noul {
        instructions: String,
        #[serde(skip_serializing_if = "IndexMap::is_empty")]
        criteria: IndexMap<String, String>,
    },
    /// A place on a scale. `criteria` are its levels, lowest first.
    Score { instructions: String, criteria: Vec<String> },
    /// One of several options. `criteria` are their names and descriptions.
    Choice { instructions: String, criteria: IndexMap<String, Option<String>> },
}

/// The answer to one [`Question`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum Judgment {
    /// The probability of yes.
    Noul { noul: f64 },
    /// The expected level, from 0, and a confidence from 0 to 1.
    Score { score: f64, confidence: f64 },
    /// Each option's probability. One that is left out has none.
    Choice { probabilities: IndexMap<String, f64> },
}

/// A judge's answers to a [`Ballot`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Verdict {
    /// The model that answered.
    pub model: String,
    /// By question id.
    pub answers: IndexMap<String, Judgment>,
    /// What the call used.
    #[serde(default)]
    pub usage: Usage,
}

impl Question {
    /// Its text.
    pub fn instructions(&self) -> &str {
        let (Self::Noul { instructions, .. }
        | Self::Score { instructions, .. }
        | Self::Choice { instructions, .. }) = self;
        instructions
    }

    /// Whether a judgment can be an answer to this question.
    pub(crate) fn admits(&self, judgment: &Judgment) -> Result<(), String> {
        let within = |what: &str, number: f64, top: f64| {
            if (0.0..=top).contains(&number) {
                Ok(())
            } else {
                Err(format!("has the {what} {number}, outside 0 to {top}"))
            }
        };
        match (self, judgment) {
            (Self::Noul { .. }, Judgment::Noul { noul }) => within("probability", *noul, 1.0),
            (Self::Score { criteria, .. }, Judgment::Score { score, confidence }) => {
                // Rounded probabilities can add up to a little more than the top level.
                let top = criteria.len() as f64 - 1.0;
                within("score", if *score <= top * 1.02 { score.min(top) } else { *score }, top).and(within(
                    "confidence",
                    *confidence,
                    1.0,
                ))
            }
            (Self::Choice { criteria, .. }, Judgment::Choice { probabilities }) => {
                if let Some(stranger) = probabilities.keys().find(|option| !criteria.contains_key(*option)) {
                    return Err(format!(
                        "has the option `{}`, which was not offered",
                        crate::text::one_line(stranger, 60)
                    ));
                }
                probabilities
                    .values()
                    .try_for_each(|probability| within("probability", *probability, 1.0))?;
                let sum = probabilities.values().sum::<f64>();
                let slack = (0.05 + 0.005 * criteria.len() as f64).min(0.9);
                if (sum - 1.0).abs() <= slack {
                    Ok(())
                } else {
                    Err(format!("has probabilities that add up to {sum:.2}"))
                }
            }
            _ => Err("is of the wrong type".into()),
        }
    }

    /// A choice is asked with each of up to four options in front, since Jev favours the first.
    pub(crate) fn rotations(&self) -> usize {
        if let Self::Choice { criteria, .. } = self { criteria.len().min(4) } else { 1 }
    }

    pub(crate) fn rotated(&self, turn: usize) -> Self {
        let Self::Choice { instructions, criteria } = self else { return self.clone() };
        let options =
            criteria.iter().cycle().skip(turn * criteria.len() / self.rotations()).take(criteria.len());
        Self::Choice {
            instructions: instructions.clone(),
            criteria: options.map(|(name, about)| (name.clone(), about.clone())).collect(),
        }
    }
}

impl Judgment {
    pub(crate) fn noul(&self) -> Option<f64> {
        if let Self::Noul { noul } = self { Some(*noul) } else { None }
    }

    /// With its confidence.
    pub(crate) fn score(&self) -> Option<(f64, f64)> {
        if let Self::Score { score, confidence } = self { Some((*score, *confidence)) } else { None }
    }

    pub(crate) fn probability_of(&self, option: &str) -> Option<f64> {
        if let Self::Choice { probabilities } = self { probabilities.get(option).copied() } else { None }
    }

    /// A score from the probability of each level, by TypeSafe's formulas.
    pub(crate) fn from_levels(levels: &[f64]) -> Self {
        let total: f64 = levels.iter().sum();
        let weighted = |weight: &dyn Fn(f64) -> f64| {
            levels.iter().enumerate().map(|(i, p)| p / total * weight(i as f64)).sum::<f64>()
        };
        let mode = first_highest(levels) as f64;
        let middle = (levels.len() as f64 - 1.0) / 2.0;
        let spread = (0..levels.len()).map(|i| (i as f64 - middle).abs()).sum::<f64>() / levels.len() as f64;
        let confidence = (1.0 - weighted(&|level| (level - mode).abs()) / spread).max(0.0);
        Self::Score { score: rounded(weighted(&|level| level)), confidence: rounded(confidence) }
    }
}

/// A tie goes to the earlier.
pub fn first_highest(numbers: &[f64]) -> usize {
    (0..numbers.len()).fold(0, |best, index| if numbers[index] > numbers[best] { index } else { best })
}

/// Averaging leaves noise that would break ties and print badly.
pub fn rounded(number: f64) -> f64 {
    (number * 1e4).round() / 1e4 + 0.0
}
