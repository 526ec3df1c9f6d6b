//! A journal's lines after the first.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use super::graph::Graph;
use super::spending::Charge;
use crate::engine::{CallKind, Cause, FileSelection, Judgment, Note, Patch, Usage};
use crate::text::Text;

/// `at` is in milliseconds on the run's clock, which stands still between attempts.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Entry {
    /// A long text, before the first line that refers to it.
    Text {
        id: String,
        text: Arc<str>,
    },
    /// What the sources and settings came to.
    Outline {
        params: Map<String, Json>,
        graphs: Vec<Graph>,
    },
    /// The run's own sources and outputs in the repository, whose changes make no answer stale.
    Own {
        paths: BTreeSet<String>,
    },
    /// A fingerprint: a line `HASH PATH`, or `- PATH`, for each file in which it differs from `base`.
    Files {
        id: String,
        base: Option<String>,
        lines: Text,
    },
    /// The agents' view was made or brought up to date, and has this fingerprint.
    View {
        files: String,
    },
    /// Where a later attempt sends the result, in place of the header's `output` and `json`.
    Output {
        path: Option<String>,
        json: bool,
    },
    /// A call is about to be made.
    Started(Started),
    /// One of a call's requests has ended.
    Charged {
        call: String,
        #[serde(flatten)]
        charge: Charge,
    },
    /// A call has finished a round of tools. `kept` is what its agent needs to go on from there.
    Round {
        call: String,
        kept: Arc<Json>,
    },
    /// This and `Abandoned` are the engine's inputs, which are numbered from 1.
    Outcome {
        at: u64,
        call: String,
        outcome: Received,
    },
    /// A call was not made, since its conversation was not ours to continue.
    Abandoned {
        at: u64,
        call: String,
    },
    /// What the engine did after that input, or with 0 at its start.
    Step {
        at: u64,
        after: usize,
        notes: Vec<Note>,
    },
    /// What `missing_paths` found: for a path that the repository lacks, the nearest that it has.
    Paths {
        found: IndexMap<String, Option<Vec<String>>>,
    },
    /// The paths that the output cites and the repository lacks, each with the nearest.
    Missing {
        paths: IndexMap<String, Vec<String>>,
    },
    /// The answers of these calls were made before these files changed.
    Stale {
        calls: Vec<String>,
        files: BTreeSet<String>,
    },
    Warning {
        at: u64,
        text: String,
    },
    /// An attempt ended. Another may follow.
    Ended {
        at: u64,
        state: State,
        reason: Option<String>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Started {
    pub at: u64,
    pub call: String,
    /// The visit of the stage that makes it.
    pub visit: String,
    /// The stages that it runs inside, outermost first, and then its own.
    pub stages: Vec<String>,
    /// The item of an `each` that it is for, such as `12 of 38: src/api.py`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub item: Option<Arc<str>>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub repair: bool,
    pub sent: Sent,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answerer: Option<Answerer>,
    /// The fingerprint of the view that the answer was made on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files: Option<String>,
    /// For an answer from an earlier run, the milliseconds that it took then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reused: Option<u64>,
    /// It goes on from the rounds of tools that this call had finished when it was last made.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub goes_on: bool,
}

/// A request, with all in it that could change its answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sent {
    Ask {
        agent: String,
        model: Option<String>,
        effort: Option<String>,
        /// A hash of the prompts and answers of the conversation so far.
        continues: Option<String>,
        prompt: Text,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        writes: bool,
        /// The patch that its copy starts with, if it works in one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        on: Option<Text>,
    },
    /// `ballot` is JSON, with `state` and `questions`.
    Judge {
        ballot: Text,
        may_shorten: bool,
        /// None for Jev.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        server: Option<String>,
    },
    Read {
        path: String,
    },
    ReadMatching(FileSelection),
    Exec {
        program: String,
        args: Vec<Text>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        cwd: Option<Text>,
        #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
        env: IndexMap<String, Text>,
        stdin: Text,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        on: Option<Text>,
    },
    /// `preceding` is a hash of all that led up to the question.
    Human {
        text: Text,
        options: IndexMap<String, String>,
        preceding: String,
    },
    Timer {
        ms: u64,
    },
}

/// Who a request went to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answerer {
    /// A provider's id, or the judge's model.
    pub name: String,
    /// A hash of its address, arguments and settings. Format 1 had none.
    pub resolved: Option<String>,
    /// It worked in the real repository and may have written there, so its answers are never reused.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_write: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Received {
    Answer {
        text: Text,
        /// All that the agent said in this turn, if that is more than the answer.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        messages: Vec<Text>,
        #[serde(default, skip_serializing_if = "Json::is_null")]
        session: Json,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        patch: Option<Patch>,
        #[serde(default)]
        usage: Usage,
    },
    Verdict {
        model: String,
        answers: IndexMap<String, Judgment>,
        #[serde(default)]
        usage: Usage,
    },
    File(Text),
    Files(BTreeMap<String, Text>),
    Exit {
        code: i32,
        stdout: Text,
        stderr: Text,
        truncated: bool,
    },
    Decision {
        choice: String,
        comment: String,
    },
    Elapsed,
    Failed {
        reason: String,
        cause: Cause,
    },
    /// The conversation could not be continued.
    Lost {
        reason: Option<String>,
        paid: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Finished,
    Failed,
    Interrupted,
    /// At its budget or a limit, or at a call that `--offline` would not pay for.
    Stopped,
    /// It waits for a person's answer.
    Waiting,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Finished => "finished",
            Self::Failed => "failed",
            Self::Interrupted => "interrupted",
            Self::Stopped => "stopped",
            Self::Waiting => "waiting",
        }
    }
}

impl Entry {
    pub fn texts(&mut self) -> Vec<&mut Text> {
        match self {
            Self::Files { lines, .. } => vec![lines],
            Self::Started(started) => started.sent.texts(),
            Self::Outcome { outcome, .. } => outcome.texts(),
            Self::Step { notes, .. } => notes.iter_mut().flat_map(Note::texts).collect(),
            _ => Vec::new(),
        }
    }
}

impl Sent {
    fn texts(&mut self) -> Vec<&mut Text> {
        match self {
            Self::Ask { prompt, on, .. } => std::iter::once(prompt).chain(on).collect(),
            Self::Judge { ballot: text, .. } | Self::Human { text, .. } => vec![text],
            Self::Exec { args, cwd, env, stdin, on, .. } => {
                args.iter_mut().chain(cwd).chain(env.values_mut()).chain([stdin]).chain(on).collect()
            }
            Self::Read { .. } | Self::ReadMatching(_) | Self::Timer { .. } => Vec::new(),
        }
    }

    pub fn kind(&self) -> CallKind {
        match self {
            Self::Ask { .. } => CallKind::Ask,
            Self::Judge { .. } => CallKind::Judge,
            Self::Read { .. } | Self::ReadMatching(_) => CallKind::Read,
            Self::Exec { .. } => CallKind::Exec,
            Self::Human { .. } => CallKind::Human,
            Self::Timer { .. } => CallKind::Timer,
        }
    }

    /// The patch that its copy starts with, if it works in one.
    pub fn starts_on(&self) -> Option<&str> {
        match self {
            Self::Ask { on, .. } | Self::Exec { on, .. } => on.as_deref(),
            _ => None,
        }
    }

    /// The program with its arguments. Empty for any other request.
    pub fn command(&self) -> Vec<&str> {
        let Self::Exec { program, args, .. } = self else { return Vec::new() };
        std::iter::once(&**program).chain(args.iter().map(|arg| &**arg)).collect()
    }

    /// Whether it runs a program in the real repository.
    pub fn is_unconfined_exec(&self) -> bool {
        matches!(self, Self::Exec { on: None, .. })
    }

    /// Equal for equal requests, in any run. It is short, since long texts stand in it by their hashes.
    pub fn key(&self) -> String {
        serde_json::json!(self).to_string()
    }

    /// Whether whoever answered was shown the same.
    pub fn reads_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Human { text, options, .. }, Self::Human { text: theirs, options: offered, .. }) => {
                **text == **theirs && options == offered
            }
            _ => self.key() == other.key(),
        }
    }
}

impl Received {
    fn texts(&mut self) -> Vec<&mut Text> {
        match self {
            Self::Answer { text, messages, patch, .. } => std::iter::once(text)
                .chain(messages)
                .chain(patch.as_mut().map(|patch| &mut patch.text))
                .collect(),
            Self::File(text) => vec![text],
            Self::Files(texts) => texts.values_mut().collect(),
            Self::Exit { stdout, stderr, .. } => vec![stdout, stderr],
            _ => Vec::new(),
        }
    }

    /// What an agent changed, unless that is nothing.
    pub fn patch(&self) -> Option<&Text> {
        match self {
            Self::Answer { patch: Some(patch), .. } if !patch.text.is_empty() => Some(&patch.text),
            _ => None,
        }
    }

    /// Why there is no answer.
    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Failed { reason, .. } | Self::Lost { reason: Some(reason), .. } => Some(reason),
            _ => None,
        }
    }

    pub fn usage(&self) -> Option<Usage> {
        match self {
            Self::Answer { usage, .. } | Self::Verdict { usage, .. } => Some(*usage),
            _ => None,
        }
    }
}
