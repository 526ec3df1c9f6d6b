//! Loading and checking a workflow.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::diagnostic::Diagnostic;
use super::error::{Error, refused};
use super::{open, without_config};
use crate::authoring::check::{self, CheckSettings};
use crate::diagnostic::Source;
use crate::platform::Environment;
use crate::providers::Registry;
use crate::repository::{PathError, Repository, Standing};
use crate::settings::Workspace;
use crate::settings::sources::{DiskSources, LARGEST_FILE, Lead, PromptsFolder};
use crate::syntax::on_large_stack;
use crate::text;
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

/// What messages call a workflow that came as a text.
const TEXT_NAME: &str = "(workflow)";

impl Workflow {
    /// Compiles the file at `name` or, if there is none, the built-in workflow of that name.
    ///
    /// ```
    /// use jev_planner::Workflow;
    ///
    /// assert!(Workflow::load("ultra").is_ok());
    /// assert!(Workflow::load("ultar").unwrap_err().to_string().contains("did you mean `ultra`"));
    /// ```
    pub fn load(name: &str) -> Result<Self, Error> {
        Self::compile(name, None)
    }

    /// Compiles a workflow from its text. It lies in no folder, so the only files that it can name are
    /// built-in ones, as `builtin:…`.
    pub fn from_text(kdl: &str) -> Result<Self, Error> {
        let workspace = open(&without_config(None)).map_err(refused)?;
        let source = source_of(kdl, &workspace)?;
        let program = Compiler::new(&workspace.sources(None)).compile(&source).map_err(refused)?;
        Ok(Self {
            program: program.into(),
            entry_file: None,
            prompts: None,
            leads: Vec::new(),
            consulted: Vec::new(),
        })
    }

    /// Finds the mistakes in a file, a folder or a built-in workflow, as `jev-planner check` does. That includes
    /// a rehearsal, so it finds more than [`Workflow::load`] refuses.
    pub fn check(name: &str) -> Result<Vec<Diagnostic>, Error> {
        let workspace = open(&without_config(None)).map_err(refused)?;
        let settings = CheckSettings { targets: vec![name.into()], ..CheckSettings::default() };
        let checked = on_large_stack(|| check::check(&settings, &workspace)).map_err(refused)?;
        Ok(Diagnostic::all_of(&checked.problems))
    }

    /// As [`Workflow::check`], for a text that [`Workflow::from_text`] would take.
    ///
    /// ```
    /// let found = jev_planner::Workflow::check_text(r#"workflow w { finish done output="{{ tsak }}" }"#)?;
    /// assert_eq!((found[0].code, found[0].line, found[0].column), ("unknown-name", 1, 37));
    /// assert!(found[0].help.contains("task"));
    /// # Ok::<_, jev_planner::Error>(())
    /// ```
    pub fn check_text(kdl: &str) -> Result<Vec<Diagnostic>, Error> {
        let workspace = open(&without_config(None)).map_err(refused)?;
        let source = source_of(kdl, &workspace)?;
        let problems = on_large_stack(|| check::check_source(&source, &workspace)).map_err(refused)?;
        Ok(Diagnostic::all_of(&problems))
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

/// It is held to the same limit as a file, and has its secrets masked as a file has, since a journal keeps it.
fn source_of(kdl: &str, workspace: &Workspace) -> Result<Arc<Source>, Error> {
    let read = text::read(kdl.as_bytes(), LARGEST_FILE);
    let mut text = read.map_err(|error| refused(format!("cannot read the workflow: {error}")))?;
    workspace.secrets.scrub(&mut text);
    Ok(Source::new(TEXT_NAME, text))
}
