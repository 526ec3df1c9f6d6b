//! What the engine tells its driver along the way.

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value as Json;

use super::{CallId, VisitId};
use crate::workflow::ActionKind;

#[derive(Debug)]
pub enum Notice {
    /// `workflow` is the stage's file.
    Stage {
        visit: VisitId,
        name: String,
        kind: ActionKind,
        workflow: String,
    },
    Round {
        title: String,
        folder: String,
    },
    RoundEnded {
        title: String,
        folder: String,
        times: RoundTimes,
    },
    /// The agents that are still working have `ms` left.
    Grace {
        ms: u64,
    },
    Dropped {
        agent: String,
    },
    Repair {
        agent: String,
        problem: String,
    },
    /// An answer was read into its declared fields.
    Structured {
        call: CallId,
        fields: Json,
    },
    /// By question, the question and its answer.
    Verdict {
        visit: VisitId,
        answers: Json,
    },
    /// `to` is none if `accept` turned an answer down.
    Gate {
        visit: VisitId,
        comparisons: Vec<Comparison>,
        to: Option<String>,
        because: Option<String>,
        /// The stages that it would have gone to, each with the cap that stood in the way.
        capped: IndexMap<String, u64>,
    },
    /// What a `where` held the judge's answers against.
    Sifted {
        comparisons: Vec<Comparison>,
    },
    Edge {
        workflow: String,
        index: usize,
    },
    /// `text` lacks the newline that ends the file.
    Saved {
        path: String,
        text: String,
    },
    Say {
        text: String,
    },
    Warning {
        text: String,
    },
}

/// One comparison of a gate, as it came out.
#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    pub name: String,
    pub value: Json,
    pub relation: Relation,
    pub bar: Json,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Relation {
    Below,
    AtMost,
    Equal,
    Unequal,
    AtLeast,
    Above,
}

/// An item of `run.timings.rounds`.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RoundTimes {
    pub round: usize,
    pub stage: String,
    pub total_ms: u64,
    pub agents: IndexMap<String, u64>,
    pub judge_ms: Option<u64>,
}

/// `run.timings`
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RunTimes {
    pub total_ms: u64,
    pub rounds: Vec<RoundTimes>,
}

impl Notice {
    /// About how many bytes of it a workflow decides.
    pub fn size(&self) -> usize {
        match self {
            Self::Saved { text, .. } | Self::Say { text } | Self::Warning { text } => text.len(),
            Self::Round { title, .. } | Self::RoundEnded { title, .. } => title.len(),
            Self::Structured { fields: json, .. } | Self::Verdict { answers: json, .. } => size_of_json(json),
            Self::Gate { comparisons, because, .. } => {
                comparisons.iter().map(Comparison::size).sum::<usize>()
                    + because.as_ref().map_or(0, String::len)
            }
            Self::Sifted { comparisons } => comparisons.iter().map(Comparison::size).sum(),
            _ => 0,
        }
    }
}

impl Comparison {
    fn size(&self) -> usize {
        size_of_json(&self.value) + size_of_json(&self.bar)
    }
}

fn size_of_json(json: &Json) -> usize {
    match json {
        Json::String(text) => text.len(),
        Json::Array(items) => items.iter().map(size_of_json).sum(),
        Json::Object(fields) => fields.iter().map(|(key, field)| key.len() + size_of_json(field)).sum(),
        _ => 8,
    }
}
