//! Finding a recorded run, and the repository that it is for.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Workspace, WorkspaceChoices};
use crate::diagnostic::refusal::Refusal;
use crate::platform::Environment;
use crate::platform::paths::{resolve, shown};
use crate::record::header::Header;
use crate::record::{RunRecord, location};
use crate::repository::{JOURNAL_NAME, Repository};
use crate::text::one_line;

pub struct Located {
    /// Its real path.
    pub folder: PathBuf,
    pub workspace: Workspace,
    /// The caller has said which repository it is for.
    names_repository: bool,
}

/// Which run is meant when none is named.
#[derive(Clone, Copy, PartialEq)]
pub enum Latest {
    /// A scenario tried meanwhile must not hide the run that was paid for.
    Real,
    /// Of this branch. A free experiment must not hand its settings to the next one.
    Paid,
    /// Of this branch.
    Finished,
}

impl Latest {
    fn takes(self, record: &RunRecord) -> bool {
        let is_free =
            record.header.options.rerun.is_some() && !record.calls.iter().any(|call| call.is_paid());
        !record.header.options.scripted
            && match self {
                Self::Real => true,
                Self::Paid => !is_free,
                Self::Finished => record.conclusion.is_some(),
            }
    }
}

/// A run that names no branch may be of any, and with none checked out any run may be meant.
pub fn is_of_branch(header: &Header, branch: Option<&str>) -> bool {
    header.options.branch.as_deref().zip(branch).is_none_or(|(its_own, ours)| its_own == ours)
}

/// Of these runs, the latest that is of this kind, and among those one that `is_preferred`.
fn latest_of(
    runs: &[PathBuf],
    latest: Latest,
    is_preferred: &dyn Fn(&RunRecord) -> bool,
    repository: &Repository,
) -> Result<Option<PathBuf>, String> {
    let branch = repository.branch().filter(|_| latest != Latest::Real);
    let mut second_best = None;
    let mut last_resort = None;
    let mut elsewhere = None;
    for folder in runs.iter().rev() {
        // A run that cannot be read is taken, and so named, in place of an older one that was not meant.
        let Ok(record) = RunRecord::read(folder) else { return Ok(second_best.or(Some(folder)).cloned()) };
        if !is_of_branch(&record.header, branch.as_deref()) {
            elsewhere.get_or_insert_with(|| on_another_branch("run", &record.header, folder));
        } else if !latest.takes(&record) {
            last_resort.get_or_insert(folder);
        } else if is_preferred(&record) {
            return Ok(Some(folder.clone()));
        } else {
            second_best.get_or_insert(folder);
        }
    }
    match (second_best.or(last_resort), elsewhere) {
        (None, Some(refusal)) => Err(refusal),
        (folder, _) => Ok(folder.cloned()),
    }
}

/// Says that this branch has no such thing, and names the latest that another has.
pub fn on_another_branch(what: &str, header: &Header, folder: &Path) -> String {
    format!(
        "this branch has no {what}; to take the latest of `{}`, name it: {}",
        one_line(header.options.branch.as_deref().unwrap_or_default(), 80),
        described(header, folder)
    )
}

/// Where this repository's runs are kept.
pub fn parents(workspace: &Workspace) -> Result<Vec<PathBuf>, Refusal> {
    let configured = workspace.runs_dir()?.map(|parent| parent.path().to_owned());
    Ok(configured.into_iter().chain([location::default_parent(&workspace.repository)?]).collect())
}

/// `run` is a folder or the name of one.
pub fn run(
    run: Option<&Path>,
    latest: Latest,
    choices: &WorkspaceChoices,
    environment: &Arc<Environment>,
) -> Result<Located, Refusal> {
    let holds_run = |folder: &PathBuf| folder.join(JOURNAL_NAME).symlink_metadata().is_ok();
    let real = |folder: PathBuf| {
        resolve(&folder).map_err(|error| format!("cannot open {}: {error}", shown(&folder)))
    };
    let names_repository = choices.cwd.is_some();
    let typed =
        run.map(|path| if path.ends_with(JOURNAL_NAME) { path.with_file_name("") } else { path.into() });
    if let Some(folder) = typed.as_ref().map(|path| environment.typed(path)).filter(holds_run) {
        let folder = real(folder)?;
        let cwd = choices.cwd.clone().or_else(|| home(&folder, environment));
        let workspace = Workspace::open(&WorkspaceChoices { cwd, ..choices.clone() }, environment)?;
        return Ok(Located { folder, workspace, names_repository });
    }
    let workspace = Workspace::open(choices, environment)?;
    let parents = parents(&workspace)?;
    let found = match &typed {
        Some(name) => parents
            .iter()
            .chain([&workspace.repository.directory])
            .map(|parent| parent.join(name))
            .find(holds_run),
        None => latest_of(&location::list(&parents), latest, &|_| true, &workspace.repository)?,
    };
    let sought = typed.map_or("run".into(), |name| format!("run `{}`", name.display()));
    let missing = || format!("there is no {sought} in {}; `jev-planner runs` lists them", shown(&parents[0]));
    Ok(Located { folder: real(found.ok_or_else(missing)?)?, workspace, names_repository })
}

/// The folder that a run worked in, if that is around its own and in the same git repository.
pub fn home(folder: &Path, environment: &Arc<Environment>) -> Option<PathBuf> {
    let recorded = || {
        let identity = RunRecord::read(folder).ok()?.header.options.repository;
        let root = Repository::open(folder, environment).ok()?.tree.root;
        let mut around = folder.ancestors().take_while(|around| around.starts_with(&root));
        around.find(|around| Repository::identity(around) == identity)
    };
    location::home(folder).or_else(recorded).map(PathBuf::from)
}

impl Located {
    /// For a run that was not named: takes the latest that `is_preferred` instead, if there is one.
    pub fn prefer(
        &mut self,
        latest: Latest,
        is_preferred: &dyn Fn(&RunRecord) -> bool,
    ) -> Result<(), Refusal> {
        let runs = location::list(&parents(&self.workspace)?);
        if let Some(folder) = latest_of(&runs, latest, is_preferred, &self.workspace.repository)? {
            self.folder = resolve(&folder).unwrap_or(folder);
        }
        Ok(())
    }

    /// Going on in another repository would send that one to the agents, and write into it.
    pub fn check_home(&self, header: &Header) -> Result<(), String> {
        let Workspace { repository, environment, .. } = &self.workspace;
        // A repository that has moved still holds its runs.
        let holds_it = self.folder.starts_with(&repository.directory)
            && Repository::open(&self.folder, environment)
                .is_ok_and(|around| !around.tree.is_checkout() || around.tree == repository.tree);
        if self.names_repository
            || holds_it
            || header.options.repository == Repository::identity(&repository.directory)
        {
            Ok(())
        } else {
            Err(format!("{} did not run in this folder; pass its repository with --cwd", shown(&self.folder)))
        }
    }
}

/// Words that tell the user which run was taken.
pub fn described(header: &Header, folder: &Path) -> String {
    format!("{} ({}: {})", shown(folder), one_line(&header.workflow, 30), header.title(60))
}
