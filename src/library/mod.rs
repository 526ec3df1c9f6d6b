//! The library's front end. Like the command line, it turns a request into one call of the layers beneath.

mod cast;
mod diagnostic;
mod error;
mod explanation;
mod planner;
mod providers;
mod scenarios;
mod testing;
mod workflow;

use std::path::PathBuf;

use crate::diagnostic::refusal::Refusal;
use crate::platform::Environment;
use crate::settings::{Workspace, WorkspaceChoices};
pub use diagnostic::Diagnostic;
pub use error::Error;
pub use explanation::Explanation;
pub use planner::Planner;
pub use providers::{Jev, Provider};
pub use scenarios::{TestReport, test};
pub use workflow::Workflow;

/// A program says in its own code what it wants, so the library reads no `jev-planner.json`.
fn without_config(cwd: Option<PathBuf>) -> WorkspaceChoices {
    WorkspaceChoices { cwd, no_config: true, ..WorkspaceChoices::default() }
}

fn open(choices: &WorkspaceChoices) -> Result<Workspace, Refusal> {
    Workspace::open(choices, &Environment::of_this_process())
}
