//! From KDL to a checked graph of stages.

mod build;
pub mod builtin;
mod check;
pub mod files;
pub mod forecast;
pub mod grammar;
mod graph;
mod model;
pub mod params;
mod roster;

use std::sync::Arc;

use crate::diagnostic::{Problems, Source};
use crate::syntax::on_large_stack;
use crate::template::Term;
pub use check::AgentCheck;
use files::{Files, Frozen};
pub use model::*;
pub use roster::{Member, Roster};

/// A workflow with all that it calls, in which the compiler found no error.
#[derive(Debug)]
pub struct Program {
    pub root: Arc<Workflow>,
    /// The root and every workflow that it can call, each once.
    pub workflows: Vec<Arc<Workflow>>,
    pub system: SystemPrompts,
    /// All that was read, so that a run can outlive its files.
    pub files: Frozen,
    pub warnings: Problems,
    _checked: (),
}

/// The words that the engine itself sends to a model.
#[derive(Debug)]
pub struct SystemPrompts {
    pub returns: Arc<Term>,
    pub repair: Arc<Term>,
    pub judge: Arc<Term>,
}

impl Program {
    pub fn compile(entry: &Arc<Source>, files: &Files, agents: AgentCheck) -> Result<Self, Problems> {
        on_large_stack(|| {
            let (root, system, found) = build::build(entry, files);
            let build::Findings { files, workflows, mut problems, warnings } = found;
            problems.extend(check::workflow(&root, None, agents));
            problems.extend(check::system_prompts(&system));
            // Warnings next to errors are mostly their echo.
            problems.or(Self { root, workflows, system, files, warnings: warnings.sorted(), _checked: () })
        })
    }

    /// Checks the types again, now that the agents and the params' values are known.
    pub fn check_with(&self, params: &params::Values, agents: AgentCheck) -> Problems {
        on_large_stack(|| check::workflow(&self.root, Some(params), agents))
    }

    pub fn stages(&self) -> impl Iterator<Item = &Stage> {
        self.workflows.iter().flat_map(|workflow| workflow.stages()).flat_map(Stage::with_nested)
    }
}

/// Whether this is a file that only declares params, as `include` takes.
pub fn is_fragment(source: &Arc<Source>, files: &Files) -> bool {
    let nodes = on_large_stack(|| files.parse(source));
    nodes.is_ok_and(|nodes| {
        !nodes.is_empty() && nodes.iter().all(|node| grammar::is_shared_setting(&node.name))
    })
}

pub fn check_fragment(source: &Arc<Source>, files: &Files) -> Problems {
    on_large_stack(|| build::fragment(source, files))
}
