//! The repository, with what is set up for it.

use std::path::PathBuf;
use std::sync::Arc;

use super::WorkspaceChoices;
use super::config::Config;
use super::layer::Layer;
use crate::app::sources::{DiskSources, PromptsFolder, Trust};
use crate::diagnostic::refusal::Refusal;
use crate::platform::Environment;
use crate::platform::paths::shown;
use crate::platform::secrets::Secrets;
use crate::providers::Registry;
use crate::repository::Repository;

pub struct Workspace {
    pub choices: WorkspaceChoices,
    pub environment: Arc<Environment>,
    pub repository: Arc<Repository>,
    pub registry: Arc<Registry>,
    pub secrets: Arc<Secrets>,
    pub layer: Layer,
}

impl Workspace {
    pub fn open(choices: &WorkspaceChoices, environment: &Arc<Environment>) -> Result<Self, Refusal> {
        let registry = Registry::load(choices.providers.as_deref(), environment)?;
        let named = choices.config.as_ref().filter(|_| !choices.no_config);
        let named =
            named.map(|path| Layer::read(&environment.typed(path), Trust::User, &registry)).transpose()?;
        let configured = named.as_ref().and_then(|layer| Some(layer.base.join(layer.config.cwd.as_ref()?)));
        let repository =
            Repository::open(&choices.cwd.clone().or(configured).unwrap_or(".".into()), environment)?;
        let layer = match named {
            Some(layer) => layer.over_defaults(environment, &registry)?,
            None if choices.no_config => Layer::new(Config::default(), &repository.directory, Trust::User),
            None => Layer::discover(&repository, &registry)?.over_defaults(environment, &registry)?,
        };
        let secrets = registry.secrets(environment).into();
        Ok(Self {
            choices: choices.clone(),
            environment: environment.clone(),
            repository: repository.into(),
            registry: registry.into(),
            secrets,
            layer,
        })
    }

    /// The same providers and environment, under another config or in another repository.
    pub fn with(&self, layer: Layer, repository: &Arc<Repository>) -> Self {
        let Self { choices, environment, registry, secrets, .. } = self;
        let (environment, registry, secrets) = (environment.clone(), registry.clone(), secrets.clone());
        Self {
            choices: choices.clone(),
            environment,
            repository: repository.clone(),
            registry,
            secrets,
            layer,
        }
    }

    /// The folder that was typed, or else the config's.
    pub fn prompts(&self, typed: Option<&PathBuf>) -> Result<Option<PromptsFolder>, Refusal> {
        let layer = self.layer.that_sets(|config| config.prompts.is_some());
        let folder = match (typed, &layer.config.prompts) {
            (Some(path), _) => PromptsFolder { path: self.environment.typed(path), trust: Trust::User },
            (_, Some(path)) => PromptsFolder {
                path: layer.path("prompts", path, |path| self.repository.confine(path))?,
                trust: layer.trust,
            },
            _ => return Ok(None),
        };
        match folder.path.is_dir() {
            true => Ok(Some(folder)),
            false => Err(format!("the prompts folder {} does not exist", shown(&folder.path)).into()),
        }
    }

    pub fn sources(&self, prompts: Option<PromptsFolder>) -> DiskSources {
        DiskSources::new(Some(self.repository.clone()), prompts, self.secrets.clone())
    }

    /// The config and the providers file.
    pub fn settings_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.layer.file.iter().chain(&self.choices.providers)
    }
}
