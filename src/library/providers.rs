//! The providers that are there to be used, and Jev.

use std::path::Path;

use super::error::{Error, refused};
use crate::engine::{Ballot, Verdict};
use crate::platform::Environment;
use crate::providers::call::{CallContext, Judge, Pending};
use crate::providers::{Registry, jev};

/// An agent CLI or a model API that [`Planner::provider`](crate::Planner::provider) can name.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Provider {
    /// Such as `codex`.
    pub id: String,
    /// Its name in progress and reports.
    pub label: String,
    /// The model that it gets when none is named. An agent CLI picks its own.
    pub default_model: Option<String>,
    /// The program or the key that it needs and that is not there, if any.
    pub lacks: Option<String>,
}

impl Provider {
    /// The built-in providers, the user's own, and those that `file` declares. None is called.
    ///
    /// ```
    /// let providers = jev_planner::Provider::all(None)?;
    /// assert!(providers.iter().any(|provider| provider.id == "claude"));
    /// # Ok::<_, jev_planner::Error>(())
    /// ```
    pub fn all(file: Option<&Path>) -> Result<Vec<Self>, Error> {
        let environment = Environment::of_this_process();
        let registry = Registry::load(file, &environment).map_err(refused)?;
        let described = registry.all().map(|provider| Self {
            id: provider.id.clone(),
            label: provider.label.clone(),
            default_model: provider.default_model().map(str::to_owned),
            lacks: provider.lacks(&environment),
        });
        Ok(described.collect())
    }
}

/// TypeSafe's judge. A run uses it by default, so this is for a [`Judge`] of your own that hands some ballots on.
pub struct Jev(jev::Jev);

impl Jev {
    /// With this model or the default one, and the key in `TYPESAFE_API_KEY`. Nothing is sent yet.
    pub fn new(model: Option<&str>) -> Result<Self, Error> {
        let environment = Environment::of_this_process();
        let model = model.map_or_else(|| jev::default_model(&environment), str::to_owned);
        jev::Jev::connect(jev::JudgeServer::jev(&model, &environment), &environment)
            .map(Self)
            .map_err(refused)
    }
}

impl Judge for Jev {
    fn judge<'a>(&'a self, ballot: &'a Ballot, context: &'a CallContext) -> Pending<'a, Verdict> {
        self.0.judge(ballot, context)
    }

    fn name(&self) -> &str {
        "Jev"
    }
}
