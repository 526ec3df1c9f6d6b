//! `jev-planner.json`

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::app::sources::Trust;
use crate::diagnostic::refusal::{Refusal, read_source};
use crate::diagnostic::{Code, Problem, Source, Span};
use crate::providers::Registry;
use crate::repository::{PathError, Repository};
use crate::text;

pub const FILE_NAME: &str = "jev-planner.json";

/// Settings for every run from this folder. Each key stands for the flag of the same name, and flags win.
/// Paths are relative to this file.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    #[serde(rename = "$schema")]
    pub _schema: Option<String>,
    /// The agents, in order, by provider id or by a name that sets `provider`.
    #[serde(default)]
    pub agents: IndexMap<String, AgentConfig>,
    /// A built-in mode.
    pub mode: Option<Mode>,
    /// A workflow file or a built-in workflow, in place of `mode`.
    pub workflow: Option<String>,
    /// The workflow's params.
    #[serde(default)]
    pub set: IndexMap<String, Json>,
    /// A folder of prompts that replace those of the same file name.
    pub prompts: Option<String>,
    /// What the first review is.
    pub review_mode: Option<ReviewMode>,
    /// The most reviews to run.
    #[schemars(range(max = 2))]
    pub review_rounds: Option<u8>,
    /// Have disputed claims about the repository checked.
    pub claim_checks: Option<bool>,
    /// An agent, `auto` or `none`.
    pub finalizer: Option<String>,
    /// Seconds to wait for slow agents; 0 waits for all.
    #[schemars(range(min = 0))]
    pub straggler_grace: Option<f64>,
    /// The agent that judges in place of Jev.
    pub judge: Option<String>,
    /// The TypeSafe model.
    pub judge_model: Option<String>,
    /// Seconds allowed for each call.
    pub timeout: Option<f64>,
    /// The most agent calls. A discovered config can only lower the default of 100.
    pub max_calls: Option<u64>,
    /// Whether agents continue their conversations.
    pub resume: Option<bool>,
    /// Whether to keep a run folder.
    pub rounds: Option<bool>,
    /// A folder in which each run gets a folder of its own.
    pub runs_dir: Option<String>,
    /// Print the result as JSON.
    pub json: Option<bool>,
    /// Show what the agents do.
    pub verbose: Option<bool>,
    /// Accept a task that looks like a placeholder.
    pub allow_any_task: Option<bool>,
    /// The file to write the result to.
    pub output: Option<String>,
    /// The task.
    pub task: Option<String>,
    /// The file that holds the task.
    pub task_file: Option<String>,
    /// Files and folders for the agents to read beside the task.
    #[serde(default)]
    pub context: Vec<String>,
    /// The repository. Only in a file passed with `--config`.
    pub cwd: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct AgentConfig {
    /// The provider's id, if the key is a name of your own.
    pub provider: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    /// The effort for reviews and the merge.
    pub review_effort: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    Solo,
    Fast,
    Lean,
    Balanced,
    Ultra,
    Debate,
    ClaimChecks,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum ReviewMode {
    Standard,
    Debate,
}

/// The word for a mode, as it is typed.
pub fn word(value: impl Serialize) -> String {
    crate::text::as_typed(&serde_json::json!(value))
}

/// A config with where it came from: a file, a run to repeat, or nowhere.
#[derive(Clone)]
pub struct Layer {
    pub config: Config,
    /// What its paths are relative to.
    pub base: PathBuf,
    pub trust: Trust,
    pub file: Option<PathBuf>,
    source: Option<Arc<Source>>,
    /// Where the workflow, prompts, params, context and budget are looked for next.
    pub beneath: Option<Box<Layer>>,
}

impl Layer {
    pub fn new(config: Config, base: &Path, trust: Trust) -> Self {
        Self { config, base: base.into(), trust, file: None, source: None, beneath: None }
    }

    /// The nearest one, from the `--cwd` folder up to the repository's root.
    pub fn discover(repository: &Repository, registry: &Registry) -> Result<Self, Refusal> {
        let folders =
            repository.directory.ancestors().take_while(|folder| folder.starts_with(&repository.root));
        let Some(path) =
            folders.map(|folder| folder.join(FILE_NAME)).find(|path| path.symlink_metadata().is_ok())
        else {
            return Ok(Self::new(Config::default(), &repository.directory, Trust::Repository));
        };
        if path.is_symlink() {
            repository.readable(&path).map_err(|reason| {
                format!("{FILE_NAME} is a link that is not followed: {reason}; pass --config or --no-config")
            })?;
        }
        let layer = Self::read(&path, Trust::Repository, registry)?;
        match layer.config.cwd {
            Some(_) => Err(layer.refuse("cwd", "is allowed only in a file passed with --config")),
            None => Ok(layer),
        }
    }

    pub fn read(path: &Path, trust: Trust, registry: &Registry) -> Result<Self, Refusal> {
        let source = read_source(path)?;
        let json: Json = serde_json::from_str(&source.text).map_err(|error| {
            let message = format!(
                "{}:{}:{}: this is not valid JSON: {}",
                source.name,
                error.line(),
                error.column(),
                without_place(&error)
            );
            // No snippet: the file has not been searched for secrets yet.
            match source.span_at(error.line(), error.column()).text().starts_with(text::is_odd_space) {
                true => format!("{message}; {}", text::ODD_SPACE),
                false => format!("{message}; JSON has no comments and no trailing commas"),
            }
        })?;
        refuse_secrets(&json, &source.name, registry)?;
        if !json.is_object() {
            return Err(format!("{} must hold one JSON object", source.name).into());
        }
        let config = serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&source.text))
            .map_err(|error| mistake(&source, &error))?;
        let layer = Self {
            config,
            base: path.with_file_name(""),
            trust,
            file: Some(path.into()),
            source: Some(source),
            beneath: None,
        };
        let Config { mode, workflow, task, task_file, .. } = &layer.config;
        match (mode.is_some() && workflow.is_some(), task.is_some() && task_file.is_some()) {
            (true, _) => Err(layer.refuse("workflow", "cannot be given together with `mode`")),
            (_, true) => Err(layer.refuse("taskFile", "cannot be given together with `task`")),
            _ => Ok(layer),
        }
    }

    /// As if it had named this workflow itself.
    pub fn with_workflow(self, workflow: String) -> Self {
        Self { config: Config { workflow: Some(workflow), mode: None, ..self.config }, source: None, ..self }
    }

    /// Whether somebody wrote these settings, as opposed to a run having recorded them.
    pub fn is_written(&self) -> bool {
        self.source.is_some()
    }

    /// Points at a top-level key.
    pub fn refuse(&self, key: &str, why: &str) -> Refusal {
        match &self.source {
            Some(source) => locate(source, [key])
                .problem(Code::Config, format!("`{key}` {why}"), "change it, or pass --no-config")
                .into(),
            None => format!("the run's `{key}` {why}; pass --{key}").into(),
        }
    }

    /// Where the path of `key` leads. `admit` decides if a discovered config may name it.
    pub fn path(
        &self,
        key: &str,
        written: &str,
        admit: impl Fn(&Path) -> Result<PathBuf, PathError>,
    ) -> Result<PathBuf, Refusal> {
        let path = self.base.join(written);
        match self.trust {
            Trust::User => Ok(path),
            Trust::Repository => admit(&path).map_err(|reason| {
                self.refuse(
                    key,
                    &format!("cannot be {written}: {reason}; only the command line can name such a path"),
                )
            }),
        }
    }
}

fn without_place(error: &serde_json::Error) -> String {
    error.to_string().split(" at line ").next().unwrap_or_default().into()
}

/// The last of `keys`, each sought after the one before.
fn locate<'k>(source: &Arc<Source>, keys: impl IntoIterator<Item = &'k str>) -> Span {
    let find = |after: std::ops::Range<usize>, key| {
        let quoted = Json::from(key).to_string();
        let mut ranges = source.text[after.end..]
            .match_indices(&quoted)
            .map(|(at, _)| after.end + at..after.end + at + quoted.len());
        ranges.find(|range| source.text[range.end..].trim_start().starts_with(':')).unwrap_or(after)
    };
    source.span(keys.into_iter().fold(0..0, find))
}

fn mistake(source: &Arc<Source>, error: &serde_path_to_error::Error<serde_json::Error>) -> Problem {
    let (path, reason) = (error.path().to_string(), without_place(error.inner()));
    let at = locate(source, path.split('.'));
    // serde words it: unknown field `a`, expected one of `b`, `c`
    let mut words = reason.split('`').skip(1).step_by(2);
    match (reason.starts_with("unknown field"), reason.starts_with("unknown variant"), words.next()) {
        (true, _, Some(key)) => {
            at.problem(Code::Config, format!("there is no key `{path}`"), crate::text::suggest(key, words))
        }
        (_, true, Some(word)) => at.problem(
            Code::Config,
            format!("`{path}` cannot be `{word}`"),
            crate::text::suggest(word, words),
        ),
        _ if reason.split('"').nth(1).is_some_and(text::is_literal) => at.problem(
            Code::Config,
            format!("`{path}` is quoted, which makes it text"),
            "write it without quotes",
        ),
        _ => {
            let reason = reason
                .replace("f64", "a number")
                .replace("u64", "a whole number")
                .replace("u8", "a whole number");
            at.problem(
                Code::Config,
                format!("`{path}`: {}", reason.replace("struct AgentConfig", "an object")),
                "docs/config.md lists each key's type",
            )
        }
    }
}

/// The file is meant to be committed. The message shows no snippet, which would print the secret.
fn refuse_secrets(config: &Json, file: &str, registry: &Registry) -> Result<(), String> {
    let secret = |object: &Json| {
        let looks_secret = |key: &&String| {
            ["key", "token", "secret", "password"].iter().any(|word| key.to_lowercase().ends_with(word))
        };
        object.as_object()?.keys().find(looks_secret).cloned()
    };
    let agents = config["agents"].as_object().into_iter().flatten().filter_map(|(name, agent)| {
        let provider = registry.find(agent["provider"].as_str().unwrap_or(name)).ok();
        Some((
            format!("agents.{name}.{}", secret(agent)?),
            provider.and_then(|provider| provider.key_variables().first().cloned()),
        ))
    });
    let top = secret(config).map(|key| {
        let provider = registry.all().find(|provider| key.to_lowercase().starts_with(&provider.id));
        (
            key,
            provider.map_or(Some(crate::providers::jev::KEY_VARIABLE.into()), |provider| {
                provider.key_variables().first().cloned()
            }),
        )
    });
    match top.into_iter().chain(agents).next() {
        Some((key, variable)) => Err(format!(
            "{file}: `{key}` looks like a secret, and this file is meant to be committed; set {} instead",
            variable.as_deref().unwrap_or("an environment variable")
        )),
        None => Ok(()),
    }
}
