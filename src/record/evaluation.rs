//! What an evaluation found. It serialises as `eval --json` prints it.

use std::path::PathBuf;

use indexmap::IndexMap;
use serde::Serialize;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Evaluation {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub scripted: bool,
    /// The first is the baseline.
    pub variants: IndexMap<String, Summary>,
    /// Those that every variant has been through.
    pub cases: Vec<CaseResult>,
    /// How many others there are.
    pub unfinished: usize,
    pub left_out: Vec<LeftOut>,
    pub recommendation: Option<Recommendation>,
}

/// A case whose tests cannot tell a right patch from none.
#[derive(Serialize)]
pub struct LeftOut {
    pub name: String,
    pub reason: String,
}

#[derive(Serialize)]
pub struct Recommendation {
    pub variant: String,
    pub sentence: String,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub cases: usize,
    /// Runs.
    pub failed: usize,
    #[serde(flatten)]
    pub scores: IndexMap<Score, Option<Interval>>,
    /// Each score against the baseline's, case by case. Of one that is no share, less wins.
    pub comparisons: IndexMap<Score, Matchup>,
    /// Which output the judge preferred.
    pub against_baseline: Option<Matchup>,
    pub overall: Option<Verdict>,
}

/// How a variant stands against the baseline, by the best evidence there is.
#[derive(Serialize)]
pub struct Verdict {
    pub by: Evidence,
    #[serde(flatten)]
    pub matchup: Matchup,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Evidence {
    Tests,
    Findings,
    Judge,
    /// With no judge: `expect`, and the files that an output names.
    Outputs,
}

impl Evidence {
    /// They follow "by".
    pub fn words(self) -> &'static str {
        match self {
            Self::Tests => "the tests",
            Self::Findings => "the findings",
            Self::Judge => "the judge and the files named",
            Self::Outputs => "the outputs alone",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Score {
    Resolved,
    TestsFixed,
    TestsBroken,
    FindingRecall,
    FindingPrecision,
    Comments,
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
    /// The cases rule out a difference that matters.
    Level,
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

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Graded {
    pub folder: PathBuf,
    /// The folders of the runs that built its plan, and that ran the reference's tests on the patch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub built: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tested: Option<PathBuf>,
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
        self.variants.keys().find(|name| !self.has_a_result(name))
    }

    /// What its verdicts go by, if it has any.
    pub fn evidence(&self) -> Option<Evidence> {
        self.variants.values().find_map(|summary| Some(summary.overall.as_ref()?.by))
    }

    pub fn has_a_result(&self, variant: &str) -> bool {
        self.cases.iter().flat_map(|case| &case.runs[variant]).any(|run| run.failure.is_none())
    }
}

impl Score {
    pub const ALL: [Self; 16] = [
        Self::Resolved,
        Self::TestsFixed,
        Self::TestsBroken,
        Self::FindingRecall,
        Self::FindingPrecision,
        Self::Comments,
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
        matches!(
            self,
            Self::Resolved
                | Self::TestsFixed
                | Self::FindingRecall
                | Self::FindingPrecision
                | Self::FileRecall
                | Self::FilePrecision
                | Self::Coverage
                | Self::Expected
        )
    }
}
