//! The keys of an evaluation file.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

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
    /// As in a scenario.
    pub expect: Option<Expect>,
    /// A reminder that the task names a changed file. It changes nothing.
    #[serde(default, rename = "namesFiles")]
    _names_files: bool,
    /// By variant, answers and verdicts. If any case has this, nobody is called.
    #[serde(default)]
    pub script: IndexMap<String, Script>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Script {
    pub run: Scenario,
    pub grade: Scenario,
}
