//! What a finished run gives: the `--json` result, and the library's typed one.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value as Json};

use super::entry::{Sent, State};
use super::spending::Charge;
use super::{CallEnd, RunRecord};
use crate::engine::{Conclusion, Note, Timings, Usage};

/// The result of a run that reached a `finish`. It serialises as `--json` prints it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct RunResult {
    /// The name of the `finish` stage.
    pub outcome: String,
    /// Its `output`: for the modes, the plan.
    pub output: String,
    /// Its `result` keys. The modes give `plan`, `verdict` and `finalizer`, and may give `selected` and `debate`.
    #[serde(flatten)]
    pub results: Map<String, Json>,
    /// How long the run and its rounds took.
    pub timings: Timings,
    /// What it used.
    pub cost: Cost,
    /// True if the answers came from a scenario.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub scripted: bool,
    /// Its `exit`: 0, or the workflow's own verdict from 3 to 125.
    #[serde(skip)]
    pub exit: u8,
    /// Its `summary`.
    #[serde(skip)]
    pub summary: Option<String>,
}

/// What a run used.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Cost {
    /// The keys of a `result` named `cost`. The modes give `mode`, `reviewMode`, `reviewRounds` and `synthesized`.
    #[serde(flatten)]
    pub declared: Map<String, Json>,
    /// The agent calls that the workflow made, with repairs and any agent's verdicts.
    pub agent_calls: u64,
    /// The verdicts that it asked for.
    pub judge_calls: u64,
    /// The agents that were not waited for.
    pub dropped: Vec<String>,
    /// Agent calls paid for: more after a resume, fewer after a rerun.
    pub paid_agent_calls: u64,
    /// Agent and judge calls answered from an earlier run.
    pub reused_calls: u64,
    /// The calls whose answers were made on files that have changed since. Absent if there is none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stale_calls: Vec<String>,
    /// Those files.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stale_files: Vec<String>,
    /// Totals over the paid calls. One is null unless it is known of every call.
    pub usage: Usage,
    /// The dollars that are known, where `usage.usd` is null. Absent if there are none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usd_at_least: Option<f64>,
    /// True if some of the dollars come from tokens and a price, and not from whoever bills them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub usd_estimated: bool,
}

#[derive(Serialize)]
pub struct OpenQuestion {
    pub stage: String,
    pub text: String,
    /// By name, each one's description.
    pub options: indexmap::IndexMap<String, String>,
}

const OWN_COST_KEYS: [&str; 10] = [
    "agentCalls",
    "judgeCalls",
    "dropped",
    "paidAgentCalls",
    "reusedCalls",
    "staleCalls",
    "staleFiles",
    "usage",
    "usdAtLeast",
    "usdEstimated",
];

impl RunRecord {
    pub fn reused_calls(&self) -> u64 {
        self.calls.iter().filter(|call| call.end() == CallEnd::Reused && call.kind().costs_money()).count()
            as u64
    }

    fn total_usage(&self) -> Usage {
        let tokens = |part| self.total(part).whole().map(|sum| sum as u64);
        Usage {
            input_tokens: tokens(Charge::tokens_in),
            output_tokens: tokens(Charge::tokens_out),
            usd: self.total(Charge::dollars).whole(),
        }
    }

    pub fn text_result(&self, key: &str) -> Option<&str> {
        self.conclusion.as_ref()?.results.get(key)?.as_str()
    }

    /// The stage of the last failure, and the call that a resume makes again.
    pub fn failure(&self) -> Option<(&str, Option<&str>)> {
        self.story.iter().rev().find_map(|note| match note {
            Note::Failed { stage, call, .. } => Some((stage.as_str(), call.as_deref())),
            _ => None,
        })
    }

    /// What a run that waits for a person asks.
    pub fn question(&self) -> Option<OpenQuestion> {
        let unanswered = self.calls.iter().filter(|_| self.state == Some(State::Waiting));
        let mut open =
            unanswered.filter(|call| self.latest(call.id()).is_some_and(|last| last.outcome.is_none()));
        open.find_map(|call| {
            let Sent::Human { text, options, .. } = &call.started.sent else { return None };
            Some(OpenQuestion {
                stage: call.stage().into(),
                text: text.to_string(),
                options: options.clone(),
            })
        })
    }

    pub fn result(&self) -> Option<RunResult> {
        let Conclusion {
            outcome,
            output,
            exit,
            summary,
            mut results,
            timings,
            agent_calls,
            judge_calls,
            dropped,
        } = self.conclusion.clone()?;
        let mut declared =
            results.shift_remove("cost").and_then(|cost| cost.as_object().cloned()).unwrap_or_default();
        declared.retain(|key, _| !OWN_COST_KEYS.contains(&key.as_str()));
        let dollars = self.dollars();
        let cost = Cost {
            declared,
            agent_calls,
            judge_calls,
            dropped,
            paid_agent_calls: self.paid_agent_calls,
            reused_calls: self.reused_calls(),
            stale_calls: self.stale_calls.iter().cloned().collect(),
            stale_files: self.stale_files.iter().cloned().collect(),
            usage: self.total_usage(),
            usd_at_least: (dollars.is_partial && dollars.known > 0.0).then_some(dollars.known),
            usd_estimated: dollars.is_estimate,
        };
        let scripted = self.header.options.scripted;
        Some(RunResult {
            outcome,
            output: output.to_string(),
            results,
            timings,
            cost,
            scripted,
            exit,
            summary,
        })
    }
}
