//! Finding a recorded run, and what its journal may tell us to do.

use std::path::{Path, PathBuf};

use crate::app::settings::file::{AgentConfig, Config, Layer};
use crate::app::settings::selection::{Workspace, WorkspaceFlags};
use crate::diagnostic::refusal::Refusal;
use crate::record::folder;
use crate::record::journal::{self, Entry, Header, Recorded};
use crate::repository::{Repository, resolve, shown};
use crate::text::one_line;
use crate::workflow::files::Trust;

/// Where this repository's runs are kept.
pub fn parents(place: &Workspace) -> Result<Vec<PathBuf>, Refusal> {
    let Workspace { layer, repository, .. } = place;
    let configured = layer
        .config
        .runs_dir
        .as_ref()
        .map(|parent| layer.path("runsDir", parent, |path| repository.confine(path)));
    Ok(configured.transpose()?.into_iter().chain([folder::default_parent(repository)?]).collect())
}

/// Which run is meant when none is named.
#[derive(Clone, Copy, PartialEq)]
pub enum Latest {
    /// A scenario tried meanwhile must not hide the run that was paid for.
    Real,
    /// Nor must a free experiment hand its settings to the next one.
    Paid,
}

/// `run` is a folder or the name of one. Gives the repository that it is for, too.
pub fn run(
    run: Option<&Path>,
    latest: Latest,
    flags: &WorkspaceFlags,
) -> Result<(PathBuf, Workspace), Refusal> {
    let holds_run = |folder: &PathBuf| folder.join(journal::FILE_NAME).symlink_metadata().is_ok();
    let typed = run
        .map(|path| if path.ends_with(journal::FILE_NAME) { path.with_file_name("") } else { path.into() });
    if let Some(folder) = typed.clone().filter(holds_run) {
        let folder =
            resolve(&folder).map_err(|error| format!("cannot open {}: {error}", folder.display()))?;
        let cwd = flags.cwd.clone().or_else(|| home(&folder));
        return Ok((folder, WorkspaceFlags { cwd, ..flags.clone() }.open()?));
    }
    let place = flags.open()?;
    let parents = parents(&place)?;
    let found = match &typed {
        Some(name) => parents
            .iter()
            .chain([&place.repository.directory])
            .map(|parent| parent.join(name))
            .find(holds_run),
        None => {
            let is_passed_over = |run: Recorded| {
                let paid = |entry: &Entry| matches!(entry, Entry::Started(call) if !call.reused && matches!(&*call.kind, "ask" | "judge"));
                let is_free = run.header.options.rerun.is_some() && !run.entries.iter().any(paid);
                run.header.options.scripted || (latest == Latest::Paid && is_free)
            };
            let runs = folder::list(&parents);
            runs.iter()
                .rfind(|folder| !Recorded::read(folder).is_ok_and(is_passed_over))
                .or(runs.last())
                .cloned()
        }
    };
    let sought = typed.map_or("run".into(), |name| format!("run `{}`", name.display()));
    let missing = || format!("there is no {sought} in {}; `jev-planner runs` lists them", shown(&parents[0]));
    Ok((found.ok_or_else(missing)?, place))
}

/// The folder that a run worked in, if that is around its own and in the same git repository.
fn home(folder: &Path) -> Option<PathBuf> {
    let recorded = || {
        let (identity, root) = (
            Recorded::<Header>::read(folder).ok()?.header.options.repository,
            Repository::open(folder).ok()?.root,
        );
        folder
            .ancestors()
            .take_while(|around| around.starts_with(&root))
            .find(|around| Repository::identity(around) == identity)
    };
    folder::home(folder).or_else(recorded).map(PathBuf::from)
}

/// Going on in another repository would send that one to the agents, and write into it.
pub fn check_home(
    header: &Header,
    folder: &Path,
    place: &Workspace,
    flags: &WorkspaceFlags,
) -> Result<(), String> {
    let here = &place.repository.directory;
    // A repository that has moved still holds its runs.
    let holds_it = resolve(folder).is_ok_and(|folder| {
        folder.starts_with(here)
            && Repository::open(&folder)
                .is_ok_and(|around| !around.is_git || around.root == place.repository.root)
    });
    match flags.cwd.is_some() || holds_it || header.options.repository == Repository::identity(here) {
        true => Ok(()),
        false => Err(format!("{} did not run in this folder; pass its repository with --cwd", shown(folder))),
    }
}

/// For saying which run was taken.
pub fn described(header: &Header, folder: &Path) -> String {
    format!("{} ({}: {})", shown(folder), one_line(&header.workflow, 30), one_line(&header.task, 60))
}

/// Makes a run's own settings the config of a new one. They get no more trust than a discovered config.
pub fn adopt_settings(place: &mut Workspace, header: &Header, folder: &Path) {
    let Header { options, roster, .. } = header;
    let agent = |member: &crate::workflow::Member| {
        let (model, effort, review_effort) =
            (member.model.clone(), member.effort.clone(), member.review_effort.clone());
        (
            member.name.clone(),
            AgentConfig { provider: Some(member.provider.clone()), model, effort, review_effort },
        )
    };
    let in_runs_dir = parents(place).is_ok_and(|parents| {
        parents.len() > 1 && resolve(&parents[0]).is_ok_and(|parent| folder.starts_with(parent))
    });
    let config = Config {
        agents: roster.everyone().map(agent).collect(),
        judge: roster.judge.as_ref().map(|judge| judge.name.clone()),
        workflow: Some(options.workflow_file.clone()),
        prompts: options.prompts.clone(),
        set: header.settings.iter().map(|(name, value)| (name.clone(), value.as_str().into())).collect(),
        judge_model: Some(options.judge_model.clone()),
        timeout: Some(options.timeout),
        max_calls: Some(options.max_calls.min(place.layer.config.max_calls.unwrap_or(u64::MAX))),
        verbose: place.layer.config.verbose,
        resume: Some(options.conversations),
        json: Some(options.json),
        allow_any_task: Some(true),
        runs_dir: folder
            .parent()
            .filter(|parent| in_runs_dir && place.repository.confine(parent).is_ok())
            .map(|parent| place.repository.portable(parent)),
        ..Config::default()
    };
    place.layer = Layer::new(config, &place.repository.directory, Trust::Repository);
}

/// The run's agents, as `--agents` takes them. An agent that only judged is not one of them.
pub fn agent_specs(header: &Header) -> Vec<String> {
    header.roster.agents.iter().map(|member| format!("{}:{}", member.provider, member.name)).collect()
}
