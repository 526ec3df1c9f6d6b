//! What a scenario file sets up, for `run --scenario`, `render` and `test`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::diagnostic::Code;
use crate::diagnostic::refusal::Refusal;
use crate::platform::Environment;
use crate::record::paths::PathMemo;
use crate::repository::{FileIndex, Standing};
use crate::runtime::job::Job;
use crate::runtime::scenario::{Scenario, ScenarioFile};
use crate::settings::header::plain_header;
use crate::settings::selection::{Selection, select};
use crate::settings::{NamedWorkflow, WorkflowChoices, Workspace, WorkspaceChoices};

pub const TEST_SUFFIXES: [&str; 2] = [".test.yaml", ".test.yml"];

pub struct Staged {
    pub workspace: Workspace,
    pub selection: Selection,
    pub scenario: Scenario,
}

/// The folder that the scenario's workflow is relative to, and that workflow's name.
pub(super) fn workflow_of(path: &Path, scenario: &Scenario) -> (PathBuf, Option<String>) {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let beside =
        TEST_SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix)).map(|stem| format!("{stem}.kdl"));
    (path.with_file_name(""), scenario.workflow.clone().or(beside))
}

/// A scenario file that the user named, and for whom it speaks.
pub(super) fn read(path: &Path, workspace: &Workspace) -> Result<(ScenarioFile, Standing), Refusal> {
    let file = workspace.typed_file(path)?;
    let standing = workspace.standing_of(&file)?;
    let ScenarioFile { yaml, mut scenarios } = ScenarioFile::read(&file)?;
    for scenario in &mut scenarios {
        let Some(written) = scenario.task_file.take() else { continue };
        if scenario.task.is_some() {
            let message = "this scenario has both `task` and `taskFile`";
            return Err(yaml.find(&written).problem(Code::Scenario, message, "keep one").into());
        }
        let base = path.with_file_name("");
        scenario.task =
            Some(yaml.text_of(&written, &base, &standing, &workspace.repository, Code::Scenario)?);
    }
    Ok((ScenarioFile { yaml, scenarios }, standing))
}

/// A workflow that only lies beside the file was named by the user, through the file's own name.
pub(super) fn namer_of_the_workflow(scenario: &Scenario, file: &Standing) -> Standing {
    if scenario.workflow.is_some() { file.clone() } else { Standing::User }
}

/// The file's first scenario, under these choices. A discovered config is for real runs, and is passed over.
pub fn stage(
    path: &Path,
    mut choices: WorkflowChoices,
    workspace: &WorkspaceChoices,
    environment: &Arc<Environment>,
) -> Result<Staged, Refusal> {
    let path = environment.typed(path);
    let mut workspace = Workspace::open(
        &WorkspaceChoices { no_config: workspace.config.is_none(), ..workspace.clone() },
        environment,
    )?;
    let (mut file, standing) = read(&path, &workspace)?;
    let count = file.scenarios.len();
    let scenario = file.scenarios.swap_remove(0);
    if let (false, (base, Some(name))) = (choices.names_a_workflow(), workflow_of(&path, &scenario)) {
        let named_by = namer_of_the_workflow(&scenario, &standing);
        choices.named_elsewhere = Some(NamedWorkflow { name, base, named_by });
    }
    if choices.agents.agents.is_empty() {
        choices.agents.agents.clone_from(&scenario.agents);
    }
    workspace.layer.config.set.extend(scenario.set.clone());
    let mut selection = select(&choices, &workspace)?;
    // The script has verdicts, not an agent's words for them.
    selection.roster.judges = Default::default();
    scenario.check(&file.yaml, &selection.program, &selection.roster)?;
    if count > 1 {
        selection
            .warnings
            .push(format!("{} holds {count} scenarios; this is the first", file.yaml.source.name));
    }
    Ok(Staged { workspace, selection, scenario })
}

/// A job that is only played in memory.
pub(super) fn job(selection: &Selection, task: &str, scenario: &Scenario) -> Result<Job, Refusal> {
    let paths = PathMemo::default();
    paths.set_index(FileIndex::of_paths(scenario.files.keys().cloned()));
    Job::new(selection.program.clone(), plain_header(selection, task), paths)
}
