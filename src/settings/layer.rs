//! A config as it was found and read, with the standing that it has.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value as Json;

use super::config::Config;
use super::mistakes::{locate, mistake, refuse_secrets, without_place};
use crate::diagnostic::refusal::{Refusal, read_source};
use crate::diagnostic::{Code, Source};
use crate::providers::Registry;
use crate::repository::{PathError, Readable, Repository, Standing};
use crate::text;

pub const FILE_NAME: &str = "jev-planner.json";

/// A config with where it came from: a file, a run to repeat, or nowhere.
#[derive(Clone)]
pub struct Layer {
    pub config: Config,
    /// What its paths are relative to.
    pub base: PathBuf,
    pub standing: Standing,
    pub file: Option<PathBuf>,
    origin: Origin,
    /// Where the workflow, prompts, params, context and budget are looked for next.
    pub beneath: Option<Box<Layer>>,
}

/// It decides how a refusal points at a key.
#[derive(Clone)]
pub enum Origin {
    File(Arc<Source>),
    /// A run's journal.
    Run,
    Other,
}

impl Layer {
    pub fn new(config: Config, base: &Path, standing: Standing, origin: Origin) -> Self {
        Self { config, base: base.into(), standing, file: None, origin, beneath: None }
    }

    /// Where a config is looked for: from the `--cwd` folder up, to the first that has one or to the root.
    pub fn places(repository: &Repository) -> Vec<PathBuf> {
        let mut places = Vec::new();
        for folder in
            repository.directory.ancestors().take_while(|folder| folder.starts_with(repository.root()))
        {
            places.push(folder.join(FILE_NAME));
            if folder.join(FILE_NAME).symlink_metadata().is_ok() {
                break;
            }
        }
        places
    }

    /// The nearest one.
    pub fn discover(repository: &Repository, registry: &Registry) -> Result<Self, Refusal> {
        let Some(path) = Self::places(repository).pop().filter(|path| path.symlink_metadata().is_ok()) else {
            return Ok(Self::new(
                Config::default(),
                &repository.directory,
                repository.standing(),
                Origin::Other,
            ));
        };
        // We chose the path, so even an ignored config is read.
        let file = repository
            .readable(&Standing::User, &path)
            .map_err(|reason| format!("cannot read {FILE_NAME}: {reason}; pass --config or --no-config"))?;
        let layer = Self::read(&file, &path, repository.standing(), registry)?;
        if layer.config.cwd.is_some() {
            return Err(layer.refuse("cwd", "is allowed only in a file passed with --config"));
        }
        if layer.config.sandbox.is_some() {
            return Err(
                layer.refuse("sandbox", "is allowed only in your own config, or in one passed with --config")
            );
        }
        Ok(layer)
    }

    /// `path` is where the file was found, which may be a link.
    pub fn read(
        file: &Readable,
        path: &Path,
        standing: Standing,
        registry: &Registry,
    ) -> Result<Self, Refusal> {
        let source = without_comments(&*read_source(file)?);
        let json: Json = serde_json::from_str(&source.text).map_err(|error| {
            let message = format!(
                "{}:{}:{}: this is not valid JSON: {}",
                source.name,
                error.line(),
                error.column(),
                without_place(&error)
            );
            // No snippet: the file has not been searched for secrets yet.
            if source.span_at(error.line(), error.column()).text().starts_with(text::is_odd_space) {
                format!("{message}; {}", text::ODD_SPACE)
            } else {
                message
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
            standing,
            file: Some(path.into()),
            origin: Origin::File(source),
            beneath: None,
        };
        let Config { mode, workflow, task, task_file, .. } = &layer.config;
        match (mode.is_some() && workflow.is_some(), task.is_some() && task_file.is_some()) {
            (true, _) => Err(layer.refuse("workflow", "cannot be given together with `mode`")),
            (_, true) => Err(layer.refuse("taskFile", "cannot be given together with `task`")),
            _ => Ok(layer),
        }
    }

    /// Whether somebody wrote these settings, as opposed to a run having recorded them.
    pub fn is_written(&self) -> bool {
        matches!(self.origin, Origin::File(_))
    }

    /// Points at a top-level key.
    pub fn refuse(&self, key: &str, why: &str) -> Refusal {
        match &self.origin {
            Origin::File(source) => locate(source, [key])
                .problem(Code::Config, format!("`{key}` {why}"), "change it, or pass --no-config")
                .into(),
            Origin::Run => format!("the run's `{key}` {why}; pass --{key}").into(),
            Origin::Other => format!("`{key}` {why}").into(),
        }
    }

    /// Takes the path of `key` through a door, with this config's standing.
    pub fn path<T>(
        &self,
        key: &str,
        written: &str,
        door: impl FnOnce(&Standing, &Path) -> Result<T, PathError>,
    ) -> Result<T, Refusal> {
        door(&self.standing, &self.base.join(written)).map_err(|reason| {
            let remedy = match reason {
                PathError::Io(_) | PathError::Link { .. } => "",
                _ => "; a file of the repository cannot name such a path",
            };
            self.refuse(key, &format!("cannot be {written}: {reason}{remedy}"))
        })
    }
}

/// Comments and trailing commas become spaces, so every key keeps its place.
fn without_comments(source: &Source) -> Arc<Source> {
    let mut text = source.text.clone();
    // What it cannot make sense of is left for the parser to point at.
    let _ = json_strip_comments::strip(&mut text);
    Source::new(&source.name, text)
}
