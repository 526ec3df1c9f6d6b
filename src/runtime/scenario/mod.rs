//! Scenarios: scripted answers, verdicts, failures and delays, and what to expect of them.

mod file;
mod outcomes;
mod steps;
mod yaml;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

pub use file::ScenarioFile;
pub use steps::Steps;
pub use yaml::YamlFile;

/// A scripted run. Sections are keyed by stage: the one that makes the call, or a `call` around it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Scenario {
    /// Shown by `jev-planner test`.
    pub name: Option<String>,
    /// A file, relative to this one, or a built-in workflow. By default `NAME.kdl` beside `NAME.test.yaml`.
    pub workflow: Option<String>,
    pub task: Option<String>,
    /// The file that holds the task, relative to this one.
    #[serde(rename = "taskFile")]
    pub task_file: Option<String>,
    /// As for `--agents`. By default `codex` and `claude`.
    pub agents: Vec<String>,
    /// Params, as for `--set`.
    pub set: IndexMap<String, Json>,
    /// The repository's files, for `read` and `missing_paths`.
    pub files: IndexMap<String, String>,
    /// By stage, then by agent or `*`.
    pub answers: IndexMap<String, IndexMap<String, Steps<Answer>>>,
    pub verdicts: IndexMap<String, Steps<Ruling>>,
    pub programs: IndexMap<String, Steps<ProgramRun>>,
    pub decisions: IndexMap<String, Steps<Pick>>,
    #[serde(skip_serializing)]
    pub expect: Expect,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Answer {
    pub text: Option<String>,
    /// Added to the text as a fenced block.
    pub json: Option<Json>,
    /// In a stage that writes, the whole diff from the view. By default the patch that the call started on.
    pub patch: Option<String>,
    /// Seconds on the virtual clock.
    pub after: f64,
    /// The call fails for this reason.
    pub fail: Option<String>,
    /// The agent has lost the conversation.
    pub lost: bool,
    /// The text is held against the `check`s of its `ask`. Otherwise it stands for one that passes them.
    pub checked: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Ruling {
    pub after: f64,
    pub fail: Option<String>,
    /// By question: a number; for a choice an option, or each option's probability; for a score also
    /// `score` with `confidence`.
    #[serde(flatten)]
    pub answers: IndexMap<String, Json>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ProgramRun {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    pub after: f64,
    pub fail: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Decision")]
pub struct Pick {
    pub choice: String,
    #[serde(default)]
    pub comment: String,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Expect {
    /// The workflow's own stages, in the order they run.
    pub path: Option<Vec<String>>,
    pub agent_calls: Option<u64>,
    pub judge_calls: Option<u64>,
    pub prompts: Vec<ExpectedPrompt>,
    /// By stage, each program that it runs, with its arguments.
    pub commands: IndexMap<String, Vec<Vec<String>>>,
    /// The whole output.
    pub output: Option<String>,
    pub output_has: Vec<String>,
    /// A part of the `--json` result.
    pub result: Option<Json>,
    /// By default 0, or 1 if `error` is given.
    pub exit: Option<u8>,
    /// A part of the reason why the run fails or is refused.
    pub error: Option<String>,
}

/// Holds for every prompt of the stage, unless `agent` or `call` narrows that down.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExpectedPrompt {
    pub stage: String,
    pub agent: Option<String>,
    /// Which of the matching prompts, from 1.
    pub call: Option<usize>,
    #[serde(default)]
    pub has: Vec<String>,
    #[serde(default)]
    pub lacks: Vec<String>,
}

impl Scenario {
    /// As a document of a scenario file, without the keys that have their defaults.
    pub fn to_yaml(&self) -> String {
        fn trim(object: &mut Json, keeps: &dyn Fn(&str) -> bool) {
            let is_default =
                |value: &Json| [json!(null), json!(false), json!(0), json!(0.0), json!("")].contains(value);
            if let Some(fields) = object.as_object_mut() {
                fields.retain(|key, value| keeps(key) || !is_default(value));
            }
        }
        fn values(json: &mut Json) -> Vec<&mut Json> {
            match json {
                Json::Object(fields) => fields.values_mut().collect(),
                Json::Array(items) => items.iter_mut().collect(),
                _ => Vec::new(),
            }
        }
        let mut json = json!(self);
        for step in values(&mut json["answers"]).into_iter().flat_map(values).flat_map(values) {
            trim(step, &|_| false);
        }
        for section in ["verdicts", "programs", "decisions"] {
            let is_answer = |key: &str| section == "verdicts" && !["after", "fail"].contains(&key);
            for step in values(&mut json[section]).into_iter().flat_map(values) {
                trim(step, &is_answer);
            }
        }
        if let Some(sections) = json.as_object_mut() {
            sections.retain(|_, section| !section.is_null() && *section != json!({}));
        }
        serde_saphyr::to_string(&json).unwrap_or_else(|_| format!("{json}\n"))
    }
}

/// `real` for `real_2`.
pub fn unnumbered(id: &str) -> &str {
    id.rsplit_once('_').filter(|(_, number)| number.parse::<usize>().is_ok()).map_or(id, |(name, _)| name)
}
