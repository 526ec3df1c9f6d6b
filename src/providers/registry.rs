//! The providers: those built in, and the user's, declared in the same KDL form.

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;

use super::jev::JudgeServer;
use super::{Provider, declaration, jev};
use crate::diagnostic::refusal::{Refusal, cannot_read, read_source};
use crate::diagnostic::{Problems, Source};
use crate::platform::Environment;
use crate::platform::secrets::Secrets;
use crate::repository::Readable;
use crate::text::{one_line, suggest};
use crate::workflow::JEV;

pub struct Registry {
    providers: IndexMap<String, Provider>,
    judges: IndexMap<String, JudgeServer>,
    /// This has those of redefined providers too, since their keys may still be in the environment.
    key_variables: Vec<String>,
}

impl Registry {
    pub fn built_in() -> Self {
        let mut registry = Self {
            providers: IndexMap::new(),
            judges: IndexMap::new(),
            key_variables: vec![jev::KEY_VARIABLE.into()],
        };
        let source = Source::new("builtin:providers.kdl", include_str!("../../providers.kdl"));
        registry.add(&source, Path::new("")).expect("the built-in providers are sound");
        registry
    }

    /// The built-in providers, then those in the user's config folder, then those in `extra`.
    pub fn load(extra: Option<&Path>, environment: &Arc<Environment>) -> Result<Self, Refusal> {
        let mut registry = Self::built_in();
        let own = environment.config_folder.as_ref().map(|folder| folder.join("providers.kdl"));
        if let Some(path) = own.filter(|path| path.exists()) {
            registry
                .add(&read_source(&Readable::among_the_users_settings(&path))?, &path.with_file_name(""))?;
        }
        if let Some(path) = extra {
            let file = Readable::typed(path, environment).map_err(|why| cannot_read(path, why))?;
            registry.add(&read_source(&file)?, &environment.typed(path).with_file_name(""))?;
        }
        Ok(registry)
    }

    /// A relative `program` starts from `folder`.
    pub fn add(&mut self, source: &Arc<Source>, folder: &Path) -> Result<(), Problems> {
        let declared = declaration::read(source, folder)?;
        for judge in declared.judges {
            self.key_variables.extend(judge.key_env.clone());
            self.judges.insert(judge.name.clone(), judge);
        }
        for provider in declared.providers {
            self.key_variables.extend_from_slice(provider.key_variables());
            self.providers.insert(provider.id.clone(), provider);
        }
        Ok(())
    }

    pub fn all(&self) -> impl Iterator<Item = &Provider> {
        self.providers.values()
    }

    pub fn find(&self, id: &str) -> Result<&Provider, String> {
        let unknown = || format!("there is no provider `{id}`; {}", suggest(id, self.providers.keys()));
        self.providers.get(id).ok_or_else(unknown)
    }

    pub fn declared_judge(&self, name: &str) -> Option<&JudgeServer> {
        self.judges.get(name)
    }

    /// Jev with this model, or a declared judge.
    pub fn judge(
        &self,
        name: &str,
        jev_model: &str,
        environment: &Environment,
    ) -> Result<JudgeServer, String> {
        if name == JEV {
            return Ok(JudgeServer::jev(jev_model, environment));
        }
        let unknown =
            || format!("there is no judge `{}` (pass --providers as the run did)", one_line(name, 40));
        self.declared_judge(name).cloned().ok_or_else(unknown)
    }

    pub fn secrets(&self, environment: &Environment) -> Secrets {
        Secrets::new(environment, self.key_variables.clone())
    }
}
