//! Loading a workflow.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::error::{Error, refused};
use crate::platform::Environment;
use crate::providers::Registry;
use crate::repository::{PathError, Repository, Standing};
use crate::settings::sources::{DiskSources, Lead, PromptsFolder};
use crate::workflow::Program;
use crate::workflow::sources::Compiler;

/// A workflow that compiled, with its prompts and all that it calls.
#[derive(Clone, Debug)]
pub struct Workflow {
    pub(super) program: Arc<Program>,
    pub(super) entry_file: Option<PathBuf>,
    pub(super) prompts: Option<PathBuf>,
    /// Whether these were allowed also depends on the repository that it runs in.
    pub(super) leads: Vec<Lead>,
    pub(super) consulted: Vec<PathBuf>,
}

impl Workflow {
    /// Compiles the file at `name` or, if there is none, the built-in workflow of that name.
    pub fn load(name: &str) -> Result<Self, Error> {
        Self::compile(name, None)
    }

    /// As [`Workflow::load`], with the files in `prompts` replacing the prompts of the same name.
    pub fn load_with_prompts(name: &str, prompts: impl AsRef<Path>) -> Result<Self, Error> {
        Self::compile(name, Some(prompts.as_ref()))
    }

    fn compile(name: &str, prompts: Option<&Path>) -> Result<Self, Error> {
        let environment = Environment::of_this_process();
        let registry = Registry::load(None, &environment).unwrap_or_else(|_| Registry::built_in());
        let repository = Repository::around(environment.folder.clone(), &environment);
        let prompts = prompts.map(|path| prompts_folder(path, &repository)).transpose()?;
        let sources =
            DiskSources::new(repository.into(), prompts.clone(), registry.secrets(&environment).into());
        let entry = sources.entry(name, &environment.folder, &Standing::User).map_err(refused)?;
        Ok(Self {
            program: Compiler::new(&sources).compile(&entry).map_err(refused)?.into(),
            entry_file: sources.real_path(&entry.name),
            prompts: prompts.map(|prompts| prompts.folder.path().into()),
            leads: sources.leads(),
            consulted: sources.consulted(),
        })
    }
}

fn prompts_folder(path: &Path, repository: &Repository) -> Result<PromptsFolder, Error> {
    let open = || {
        let folder = repository.folder(&Standing::User, path)?;
        folder.path().metadata()?;
        Ok(PromptsFolder { folder, named_by: Standing::User })
    };
    open().map_err(|error: PathError| refused(format!("cannot open the prompts folder: {error}")))
}
