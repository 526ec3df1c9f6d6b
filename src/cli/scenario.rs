//! What a scenario file sets up, for `run --scenario`, `render` and `test`.

use std::path::{Path, PathBuf};

use crate::app::settings::selection::{Selection, WorkflowFlags, Workspace, WorkspaceFlags};
use crate::diagnostic::refusal::Refusal;
use crate::display::progress::warn;
use crate::runtime::scenario::{Scenario, ScenarioFile};

pub const TEST_SUFFIXES: [&str; 2] = [".test.yaml", ".test.yml"];

/// The folder that the scenario's workflow is relative to, and that workflow's name.
pub fn workflow_of(path: &Path, scenario: &Scenario) -> (PathBuf, Option<String>) {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let beside =
        TEST_SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix)).map(|stem| format!("{stem}.kdl"));
    (path.with_file_name(""), scenario.workflow.clone().or(beside))
}

/// The file's first scenario, under the flags. A discovered config is for real runs, and is passed over.
pub fn select(
    path: &Path,
    place: &WorkspaceFlags,
    flags: &mut WorkflowFlags,
) -> Result<(Workspace, Selection, Scenario), Refusal> {
    let mut file = ScenarioFile::read(path)?;
    if file.scenarios.len() > 1 {
        warn(&format!("{} holds {} scenarios; this is the first", path.display(), file.scenarios.len()));
    }
    let scenario = file.scenarios.swap_remove(0);
    let mut place = WorkspaceFlags { no_config: place.config.is_none(), ..place.clone() }.open()?;
    if let (false, (folder, Some(name))) = (flags.names_a_workflow(), workflow_of(path, &scenario)) {
        let beside = folder.join(&name);
        flags.workflow = Some(if beside.is_file() { beside.to_string_lossy().into() } else { name });
    }
    if flags.agents.agents.is_empty() {
        flags.agents.agents.clone_from(&scenario.agents);
    }
    place.layer.config.set.extend(scenario.set.clone());
    let mut selection = flags.select(&place)?;
    // The script has verdicts, not an agent's words for them.
    selection.roster.judge = None;
    file.check(&scenario, &selection.program, &selection.roster)?;
    Ok((place, selection, scenario))
}
