//! What a run tells those who watch it.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value as Json;

/// One thing that happened in a run. `--events` writes these as JSON lines.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum Progress {
    /// A stage began. `id` is its place in the run, such as `review#2/revise#1`; `workflow` is its file.
    Stage { id: String, name: String, kind: &'static str, workflow: String },
    /// A round opened.
    Round { title: String, folder: String },
    /// A round closed.
    RoundEnded { title: String, folder: String, timing: RoundTiming },
    /// A call to an agent, the judge, a program or a person began. `who` is a label.
    CallStarted { call: String, kind: &'static str, who: String },
    /// An agent reported what it is doing.
    Activity { call: String, agent: String, text: String },
    /// A call ended: `answered`, `reused`, `failed`, `stopped` or `restarted`.
    CallEnded { call: String, who: String, ms: u64, how: &'static str, error: Option<String> },
    /// The agents that are still working have `ms` left.
    Grace { ms: u64 },
    /// An agent is no longer waited for.
    Dropped { agent: String },
    /// An answer did not fit its `returns`, and is asked for again.
    Repair { agent: String, problem: String },
    /// An answer was read into its declared fields.
    Structured { call: String, fields: Json },
    /// The judge's answers, by question, each with the question's text.
    Verdict { stage: String, answers: Json },
    /// Conditions were tested. `to` is the stage they led to; none if `accept` turned an answer down.
    Gate { stage: String, readings: Vec<Reading>, to: Option<String> },
    /// The run followed edge number `index` of the workflow in this file.
    Edge { workflow: String, index: usize },
    /// A `save` or a round's timings, with its path in the run folder.
    Saved { path: String, text: String },
    /// A `say`.
    Say { text: String },
    /// Something that the user should know.
    Warning { text: String },
    /// The last event: `finished`, or `failed`, `interrupted`, `stopped` or `waiting` with the reason.
    Ended { state: String, reason: Option<String> },
}

/// One comparison of a gate, as it came out.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Reading {
    /// The question or expression that was read.
    pub name: String,
    /// Its value.
    pub value: Json,
    /// How the value stands to the bar, such as `≥`.
    pub relation: &'static str,
    /// What it was compared with.
    pub bar: Json,
}

impl std::fmt::Display for Reading {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let shown = |value: &Json| crate::text::one_line(value.as_str().unwrap_or(&value.to_string()), 40);
        match self.relation {
            "=" => write!(f, "{} = {}", self.name, shown(&self.bar)),
            _ => write!(f, "{} {} {} {}", self.name, shown(&self.value), self.relation, shown(&self.bar)),
        }
    }
}

/// How long a round took, in milliseconds.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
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
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Timings {
    /// The whole run, without the pauses between attempts.
    pub total_ms: u64,
    /// Each round.
    pub rounds: Vec<RoundTiming>,
}
