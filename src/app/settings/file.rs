//! Finding and reading `jev-planner.json`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value as Json;

use super::config::Config;
use crate::app::sources::Trust;
use crate::diagnostic::refusal::{Refusal, read_source};
use crate::diagnostic::{Code, Problem, Source, Span};
use crate::providers::Registry;
use crate::repository::{PathError, Repository};
use crate::text;

pub const FILE_NAME: &str = "jev-planner.json";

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
