//! The repository, with what is set up for it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::WorkspaceChoices;
use super::config::Config;
use super::layer::{Layer, Origin};
use super::sources::{DiskSources, PromptsFolder};
use crate::diagnostic::refusal::{Refusal, cannot_read};
use crate::platform::Environment;
use crate::platform::paths::shown;
use crate::platform::secrets::Secrets;
use crate::providers::{Provider, Registry};
use crate::repository::{Readable, Repository, Standing, Writable};

pub struct Workspace {
    pub choices: WorkspaceChoices,
    pub environment: Arc<Environment>,
    pub repository: Arc<Repository>,
    pub registry: Arc<Registry>,
    pub secrets: Arc<Secrets>,
    pub layer: Layer,
    /// The ids of the providers that the user's own configs pick, or else the defaults.
    pub users_providers: Vec<String>,
}

impl Workspace {
    pub fn open(choices: &WorkspaceChoices, environment: &Arc<Environment>) -> Result<Self, Refusal> {
        let registry = Registry::load(choices.providers.as_deref(), environment)?;
        let read_named = |path: &PathBuf| {
            let file = Readable::typed(path, environment).map_err(|why| cannot_read(path, why))?;
            Layer::read(&file, &environment.typed(path), Standing::User, &registry)
        };
        let named = choices.config.as_ref().filter(|_| !choices.no_config).map(read_named).transpose()?;
        let configured = named.as_ref().and_then(|layer| Some(layer.base.join(layer.config.cwd.as_ref()?)));
        let repository =
            Repository::open(&choices.cwd.clone().or(configured).unwrap_or(".".into()), environment)?;
        let layer = match named {
            Some(layer) => layer.over_defaults(environment, &registry)?,
            None if choices.no_config => {
                Layer::new(Config::default(), &repository.directory, Standing::User, Origin::Other)
            }
            None => Layer::discover(&repository, &registry)?.over_defaults(environment, &registry)?,
        };
        Ok(Self {
            choices: choices.clone(),
            environment: environment.clone(),
            repository: repository.into(),
            secrets: registry.secrets(environment).into(),
            registry: registry.into(),
            users_providers: layer.users_providers(),
            layer,
        })
    }

    /// The same providers and environment, under another config or in another repository.
    pub fn with(&self, layer: Layer, repository: &Arc<Repository>) -> Self {
        let Self { choices, environment, registry, secrets, .. } = self;
        let environment = environment.clone();
        let registry = registry.clone();
        let secrets = secrets.clone();
        Self {
            choices: choices.clone(),
            environment,
            repository: repository.clone(),
            registry,
            secrets,
            layer,
            users_providers: self.users_providers.clone(),
        }
    }

    /// The repository, at the folder where agents start.
    pub fn agents_repository(&self, starts_at_root: bool) -> Arc<Repository> {
        if starts_at_root { self.repository.at_its_root().into() } else { self.repository.clone() }
    }

    /// Whether this provider works in the real repository, where it may write, and the user has not picked it.
    /// `typed` are the providers that they have named for this attempt.
    pub fn is_an_unchosen_writer(&self, provider: &str, typed: &[String]) -> bool {
        let mut chosen = self.users_providers.iter().chain(typed);
        self.registry.find(provider).is_ok_and(Provider::skips_the_view) && !chosen.any(|id| id == provider)
    }

    /// The folder that was typed, or else the config's.
    pub fn prompts(&self, typed: Option<&PathBuf>) -> Result<Option<PromptsFolder>, Refusal> {
        let layer = self.layer.that_sets(|config| config.prompts.is_some());
        let prompts = match (typed, &layer.config.prompts) {
            (Some(path), _) => {
                let folder = self.repository.folder(&Standing::User, &self.environment.typed(path));
                PromptsFolder {
                    folder: folder.map_err(|why| cannot_read(path, why))?,
                    named_by: Standing::User,
                }
            }
            (_, Some(path)) => PromptsFolder {
                folder: layer.path("prompts", path, |by, path| self.repository.folder(by, path))?,
                named_by: layer.standing.clone(),
            },
            _ => return Ok(None),
        };
        if !prompts.folder.path().is_dir() {
            return Err(format!("the prompts folder {} does not exist", shown(prompts.folder.path())).into());
        }
        Ok(Some(prompts))
    }

    /// The folder that the config gives for runs.
    pub fn runs_dir(&self) -> Result<Option<Writable>, Refusal> {
        let Some(written) = &self.layer.config.runs_dir else { return Ok(None) };
        self.layer.path("runsDir", written, |by, path| self.repository.writable(by, path)).map(Some)
    }

    pub fn sources(&self, prompts: Option<PromptsFolder>) -> DiskSources {
        DiskSources::new(self.repository.clone(), prompts, self.secrets.clone())
    }

    /// A file that the command line names.
    pub fn typed_file(&self, path: &Path) -> Result<Readable, Refusal> {
        let file = self.repository.readable(&Standing::User, &self.environment.typed(path));
        file.map_err(|why| cannot_read(path, why))
    }

    /// For whom a file speaks.
    pub fn standing_of(&self, file: &Readable) -> Result<Standing, Refusal> {
        self.repository.standing_of(file.path()).map_err(|why| cannot_read(file.path(), why))
    }

    /// The paths of its config and providers, with those at which a config would have been found.
    pub fn consulted(&self) -> Vec<PathBuf> {
        let WorkspaceChoices { config, no_config, providers, .. } = &self.choices;
        let typed = config.iter().filter(|_| !no_config).chain(providers);
        let mut paths: Vec<_> = typed.map(|path| self.environment.typed(path)).collect();
        if config.is_none() && !no_config {
            paths.extend(Layer::places(&self.repository));
        }
        paths
    }

    /// The config and the providers file.
    pub fn settings_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.layer.file.iter().chain(&self.choices.providers)
    }
}
