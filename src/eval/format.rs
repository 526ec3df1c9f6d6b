//! The keys of an evaluation file.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::runtime::scenario::{Expect, Scenario};
use crate::settings::config::Config;

/// Variants of a run, and the cases to try them on. Paths are relative to this file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EvaluationFile {
    /// By name, each in the form of `jev-planner.json`. The first is the baseline.
    pub variants: IndexMap<String, Config>,
    pub cases: Vec<WrittenCase>,
    /// The workflow that does the judge's part. `jev-planner eject lib/grade` gives the built-in one.
    pub grader: Option<String>,
    /// The shell command that runs the tests, for every case that has a `reference` and no `test` of its own.
    pub test: Option<String>,
    /// Who builds the variants' plans, in the form of a variant. By default `build` with the first agent.
    pub builder: Option<Config>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(rename = "Case")]
pub struct WrittenCase {
    pub name: String,
    pub task: Option<String>,
    /// The file that holds the task.
    pub task_file: Option<String>,
    /// The commit that agents see. By default the parent of `reference`, or else the working tree.
    pub at: Option<String>,
    /// The commit that did the task.
    pub reference: Option<String>,
    /// In place of `reference`: the files that the task has to change.
    #[serde(default)]
    pub files: Vec<String>,
    /// The shell command that runs the tests. They must fail on `at` and pass on `reference`.
    pub test: Option<String>,
    /// For a review: a commit, or `BASE...HEAD`. Its diff is added to the task, and agents see its last commit.
    pub change: Option<String>,
    /// What a review should report, and what it should not.
    #[serde(default)]
    pub findings: Vec<KnownFinding>,
    /// As in a scenario.
    pub expect: Option<Expect>,
    /// A reminder that the task names a changed file. It changes nothing.
    #[serde(default, rename = "namesFiles")]
    _names_files: bool,
    /// By variant, answers and verdicts. If any case has this, nobody is called.
    #[serde(default)]
    pub script: IndexMap<String, Script>,
    /// In a scripted evaluation, how the tests go on `at` and on `reference`.
    pub check_script: Option<Scenario>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KnownFinding {
    /// From the repository's root.
    pub file: String,
    pub description: String,
    /// False for a remark that is wrong, or not worth making.
    #[serde(default = "yes")]
    pub real: bool,
}

fn yes() -> bool {
    true
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Script {
    pub run: Scenario,
    pub grade: Scenario,
    pub build: Scenario,
    pub test: Scenario,
    #[serde(rename = "match")]
    pub matching: Scenario,
}
