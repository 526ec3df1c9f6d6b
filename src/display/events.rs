//! What `--events` writes, and the library's `on_progress` is told.

use serde::Serialize;
use serde_json::Value as Json;

use crate::engine::{Comparison, Gate, Note, RoundTiming, write_reading};
use crate::record::Update;
use crate::record::entry::Received;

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
        write_reading(f, &self.name, &self.value, self.relation, &self.bar)
    }
}

impl Progress {
    pub(crate) fn of(update: Update) -> Option<Self> {
        Some(match update {
            Update::Remark(_) | Update::Copying { .. } | Update::Began(_) => return None,
            Update::Note(note) => return Self::of_note(note.clone()),
            Update::CallStarted(call) => {
                Self::CallStarted { call: call.id().into(), kind: call.kind().name(), who: call.who.clone() }
            }
            Update::Activity { call, agent, text } => {
                Self::Activity { call: call.into(), agent: agent.into(), text: text.into() }
            }
            Update::CallEnded(call) => Self::CallEnded {
                call: call.id().into(),
                who: call.who.clone(),
                ms: call.duration(),
                how: call.end().name(),
                error: call.outcome.as_ref().and_then(Received::reason).map(str::to_owned),
            },
            Update::Ended { state, reason } => {
                Self::Ended { state: state.name().into(), reason: reason.map(str::to_owned) }
            }
        })
    }

    fn of_note(note: Note) -> Option<Self> {
        let reading = |Comparison { name, value, relation, bar, .. }| Reading {
            name,
            value,
            relation: relation.symbol(),
            bar,
        };
        Some(match note {
            Note::Stage { visit, name, kind, workflow, .. } => {
                Self::Stage { id: visit, name, kind: kind.name(), workflow }
            }
            Note::Round { title, folder } => Self::Round { title, folder },
            Note::RoundEnded { title, folder, timing } => Self::RoundEnded { title, folder, timing },
            Note::Grace { ms } => Self::Grace { ms },
            Note::Dropped { agent } => Self::Dropped { agent },
            Note::Repair { agent, problem } => Self::Repair { agent, problem },
            Note::Structured { call, fields } => Self::Structured { call, fields },
            Note::Verdict { visit, answers } => Self::Verdict { stage: visit, answers },
            Note::Gate(Gate { visit, readings, to, .. }) => {
                Self::Gate { stage: visit, readings: readings.into_iter().map(reading).collect(), to }
            }
            Note::Edge { workflow, index } => Self::Edge { workflow, index },
            Note::Saved { path, text } => Self::Saved { path, text: format!("{}\n", &*text) },
            Note::Say { text } => Self::Say { text },
            Note::Warning { text } => Self::Warning { text },
            Note::Sifted { .. } | Note::Cancelled { .. } | Note::Failed { .. } | Note::Finished(_) => {
                return None;
            }
        })
    }
}
