//! The user's own `config.json`, which lies beneath every other config.

use super::config::{AgentConfig, Config};
use super::configured_providers;
use super::layer::Layer;
use crate::diagnostic::refusal::Refusal;
use crate::platform::Environment;
use crate::providers::Registry;
use crate::repository::{Readable, Standing};

const FILE_NAME: &str = "config.json";

impl Layer {
    pub fn over_defaults(self, environment: &Environment, registry: &Registry) -> Result<Self, Refusal> {
        Ok(match Self::defaults(environment, registry)? {
            Some(defaults) => self.over(defaults),
            None => self,
        })
    }

    pub fn defaults(environment: &Environment, registry: &Registry) -> Result<Option<Self>, Refusal> {
        let path = environment.config_folder.as_ref().map(|folder| folder.join(FILE_NAME));
        let Some(path) = path.filter(|path| path.exists()) else { return Ok(None) };
        let defaults =
            Self::read(&Readable::among_the_users_settings(&path), &path, Standing::User, registry)?;
        let Config { task, task_file, output, runs_dir, cwd, .. } = &defaults.config;
        let local = [
            ("task", task),
            ("taskFile", task_file),
            ("output", output),
            ("runsDir", runs_dir),
            ("cwd", cwd),
        ];
        if let Some((key, _)) = local.iter().find(|(_, value)| value.is_some()) {
            return Err(defaults.refuse(key, "belongs to one repository, and cannot be a default for all"));
        }
        Ok(Some(defaults))
    }

    pub fn over(mut self, defaults: Self) -> Self {
        self.config.fill_in(defaults.config.clone());
        self.beneath = Some(defaults.into());
        self
    }

    /// This one and those beneath it, the uppermost first.
    pub fn all(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |layer| layer.beneath.as_deref())
    }

    /// The ids of the providers that the user's own configs pick, or else the defaults.
    pub fn users_providers(&self) -> Vec<String> {
        let users_own = self.all().find(|layer| layer.standing.is_the_users());
        configured_providers(users_own.map_or(&Config::default(), |layer| &layer.config))
    }

    /// A path has the base and the standing of the config that names it.
    pub fn that_sets(&self, is_set: impl Fn(&Config) -> bool) -> &Self {
        self.all().find(|layer| is_set(&layer.config)).unwrap_or(self)
    }
}

impl Config {
    /// Takes the settings that mean the same wherever they are written.
    fn fill_in(&mut self, defaults: Self) {
        self.review_mode = self.review_mode.or(defaults.review_mode);
        self.review_rounds = self.review_rounds.or(defaults.review_rounds);
        self.claim_checks = self.claim_checks.or(defaults.claim_checks);
        self.finalizer = self.finalizer.take().or(defaults.finalizer);
        self.straggler_grace = self.straggler_grace.or(defaults.straggler_grace);
        self.test = self.test.take().or(defaults.test);
        self.judge = self.judge.take().or(defaults.judge);
        self.judge_model = self.judge_model.take().or(defaults.judge_model);
        self.timeout = self.timeout.or(defaults.timeout);
        self.resume = self.resume.or(defaults.resume);
        self.rounds = self.rounds.or(defaults.rounds);
        self.json = self.json.or(defaults.json);
        self.verbose = self.verbose.or(defaults.verbose);
        self.allow_any_task = self.allow_any_task.or(defaults.allow_any_task);
        let names_agents = !self.agents.is_empty();
        for (name, default) in defaults.agents {
            match self.agents.get_mut(&name) {
                Some(agent) => agent.fill_in(default),
                None if !names_agents => drop(self.agents.insert(name, default)),
                None => {}
            }
        }
    }
}

impl AgentConfig {
    fn fill_in(&mut self, default: Self) {
        if self.provider.is_none() || self.provider == default.provider {
            self.provider = default.provider;
            self.model = self.model.take().or(default.model);
            self.effort = self.effort.take().or(default.effort);
            self.review_effort = self.review_effort.take().or(default.review_effort);
        }
    }
}
