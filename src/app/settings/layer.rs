//! A config as it was found and read, with the trust that it gets.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value as Json;

use super::config::Config;
use super::mistakes::{locate, mistake, refuse_secrets, without_place};
use crate::app::sources::Trust;
use crate::diagnostic::refusal::{Refusal, read_source};
use crate::diagnostic::{Code, Source};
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
