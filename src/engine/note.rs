//! What the engine tells along the way. A journal keeps these as they are, so that reading a run needs no engine.

use std::fmt;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use crate::text::{Text, as_typed, one_line, plural};
use crate::workflow::ActionKind;

/// `visit` is an id such as `review#2/revise#1`, and `depth` counts the stages around that one.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "note", rename_all = "snake_case")]
pub enum Note {
    Stage {
        visit: String,
        depth: usize,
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
        timing: RoundTiming,
    },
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
    Structured {
        call: String,
        fields: Json,
    },
    Verdict {
        visit: String,
        answers: Json,
    },
    Gate(Gate),
    /// What a `where` held the judge's answers against. Each is named after its question.
    Sifted {
        readings: Vec<Comparison>,
    },
    Edge {
        workflow: String,
        index: usize,
    },
    /// The file has a newline after `text`.
    Saved {
        path: String,
        text: Text,
    },
    Say {
        text: String,
    },
    Warning {
        text: String,
    },
    /// The engine no longer waits for this call.
    Cancelled {
        call: String,
    },
    /// With a `call`, `resume` makes that one again.
    Failed {
        stage: String,
        reason: String,
        call: Option<String>,
    },
    Finished(Box<Conclusion>),
}

/// What the outermost `finish` gave.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Conclusion {
    pub outcome: String,
    pub output: Text,
    pub exit: u8,
    pub summary: Option<String>,
    pub results: Map<String, Json>,
    pub timings: Timings,
    pub agent_calls: u64,
    pub judge_calls: u64,
    pub dropped: Vec<String>,
}

/// `to` is none if `accept` turned an answer down.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Gate {
    pub visit: String,
    pub depth: usize,
    pub readings: Vec<Comparison>,
    pub to: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub because: Option<String>,
    /// The stages that it would have gone to, each with the cap that stood in the way.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub capped: IndexMap<String, u64>,
    /// The stages with a cap that it did not go to, each with the reason, in words that name the params.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub declined: IndexMap<String, String>,
}

/// One comparison of a gate, as it came out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    pub name: String,
    pub value: Json,
    pub relation: Relation,
    pub bar: Json,
    /// The param that `bar` is the value of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub param: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    Below,
    AtMost,
    Equal,
    Unequal,
    AtLeast,
    Above,
}

/// How long a round took, in milliseconds.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RoundTiming {
    /// Counted from 1.
    pub round: usize,
    /// The round's `round-id`.
    pub stage: String,
    /// From its start to the next round's.
    pub total_ms: u64,
    /// By agent, the time that its finished calls took.
    pub agents: IndexMap<String, u64>,
    /// The time that the judge took, if it was asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judge_ms: Option<u64>,
}

/// How long a run took, in milliseconds.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Timings {
    /// The whole run, without the pauses between attempts.
    pub total_ms: u64,
    /// Each round.
    pub rounds: Vec<RoundTiming>,
}

impl Note {
    /// About how many bytes of it a workflow decides.
    pub fn size(&self) -> usize {
        let size_of_readings = |readings: &[Comparison]| -> usize {
            readings.iter().map(|reading| size_of_json(&reading.value) + size_of_json(&reading.bar)).sum()
        };
        match self {
            Self::Saved { text, .. } => text.len(),
            Self::Say { text } | Self::Warning { text } => text.len(),
            Self::Round { title, .. } | Self::RoundEnded { title, .. } => title.len(),
            Self::Structured { fields: json, .. } | Self::Verdict { answers: json, .. } => size_of_json(json),
            Self::Gate(gate) => {
                size_of_readings(&gate.readings) + gate.because.as_ref().map_or(0, String::len)
            }
            Self::Sifted { readings } => size_of_readings(readings),
            _ => 0,
        }
    }

    pub fn texts(&mut self) -> Option<&mut Text> {
        match self {
            Self::Saved { text, .. } => Some(text),
            Self::Finished(conclusion) => Some(&mut conclusion.output),
            _ => None,
        }
    }
}

impl RoundTiming {
    /// As a template reads it, with every field there.
    pub(crate) fn to_json(&self) -> Json {
        let mut json = serde_json::json!(self);
        json["judgeMs"] = self.judge_ms.into();
        json
    }
}

impl Relation {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Below => "<",
            Self::AtMost => "≤",
            Self::Equal => "=",
            Self::Unequal => "≠",
            Self::AtLeast => "≥",
            Self::Above => ">",
        }
    }
}

impl Gate {
    /// Why it went where it did. Empty if the author wants nothing said.
    pub fn reason(&self) -> String {
        let compared = || self.readings.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
        let mut reason = self.because.as_ref().map_or_else(compared, |because| one_line(because, 300));
        for (stage, cap) in &self.capped {
            let limit = match cap {
                0 => format!("{stage} is allowed no visit"),
                _ => format!("{stage} has had its {}", plural(cap, "visit")),
            };
            reason += &if reason.is_empty() { limit } else { format!(", but {limit}") };
        }
        reason
    }
}

impl Comparison {
    /// As it is displayed, with the name of the param that would change it.
    pub fn with_its_param(&self) -> String {
        match &self.param {
            Some(param) => format!("{self}, which is `{param}`"),
            None => self.to_string(),
        }
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_reading(f, &self.name, &self.value, self.relation.symbol(), &self.bar)
    }
}

pub fn write_reading(
    f: &mut fmt::Formatter<'_>,
    name: &str,
    value: &Json,
    symbol: &str,
    bar: &Json,
) -> fmt::Result {
    let shown = |json: &Json| one_line(&as_typed(json), 40);
    match symbol == Relation::Equal.symbol() {
        true if *bar == true && name.contains(" is ") => f.write_str(name),
        true if name.ends_with(':') => write!(f, "{name} {}", shown(bar)),
        true => write!(f, "{name} = {}", shown(bar)),
        false => write!(f, "{name} {} {symbol} {}", shown(value), shown(bar)),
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
