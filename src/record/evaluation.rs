//! What an evaluation found. It serialises as `eval --json` prints it.

use std::path::PathBuf;

use indexmap::IndexMap;
use serde::Serialize;

#[derive(Serialize)]
pub struct Evaluation {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub scripted: bool,
    /// The first is the baseline.
    pub variants: IndexMap<String, Summary>,
    /// Those that every variant has been through.
    pub cases: Vec<CaseResult>,
    /// How many others there are.
    pub unfinished: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub cases: usize,
    /// Runs.
    pub failed: usize,
    #[serde(flatten)]
    pub scores: IndexMap<Score, Option<Interval>>,
    pub against_baseline: Option<Matchup>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Score {
    FileRecall,
    FilePrecision,
    InventedPaths,
    Coverage,
    Expected,
    Words,
    AgentCalls,
    Tokens,
    Usd,
    Seconds,
}

/// A mean over cases with its 95% interval, which one case does not have.
#[derive(Clone, Copy, Serialize)]
pub struct Interval {
    pub mean: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Matchup {
    pub wins: usize,
    pub ties: usize,
    pub losses: usize,
    pub verdict: Standing,
    /// While undecided, about how many cases would settle it if they went on like these.
    pub cases_needed: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Standing {
    Better,
    Worse,
    Undecided,
}

#[derive(Serialize)]
pub struct CaseResult {
    pub name: String,
    #[serde(skip)]
    pub task: String,
    /// By variant, one for each repeat.
    pub runs: IndexMap<String, Vec<Graded>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Graded {
    pub folder: PathBuf,
    pub failure: Option<String>,
    #[serde(skip)]
    pub output: String,
    #[serde(flatten)]
    pub scores: IndexMap<Score, f64>,
    /// 1 for a win, 0 for a tie and -1 for a loss.
    pub against_baseline: Option<i8>,
}

impl Evaluation {
    /// The first whose runs all failed.
    pub fn variant_without_results(&self) -> Option<&String> {
        let has_a_result = |name: &String| {
            self.cases.iter().flat_map(|case| &case.runs[name]).any(|run| run.failure.is_none())
        };
        self.variants.keys().find(|name| !has_a_result(name))
    }
}

impl Score {
    pub const ALL: [Self; 10] = [
        Self::FileRecall,
        Self::FilePrecision,
        Self::InventedPaths,
        Self::Coverage,
        Self::Expected,
        Self::Words,
        Self::AgentCalls,
        Self::Tokens,
        Self::Usd,
        Self::Seconds,
    ];

    pub fn is_a_share(self) -> bool {
        matches!(self, Self::FileRecall | Self::FilePrecision | Self::Coverage | Self::Expected)
    }
}
