//! From KDL to a checked graph of stages.

pub mod budget;
mod build;
pub mod builtin;
mod check;
pub mod forecast;
pub mod grammar;
mod graph;
mod judges;
mod model;
pub mod params;
mod roster;
pub mod sources;
mod vet;

use std::sync::Arc;

use crate::diagnostic::{Code, Problems, Source};
use crate::syntax::{Node, on_large_stack};
use crate::template::infer::watcher::TypeWatcher;
use crate::template::{Term, citations};
pub use check::AgentCheck;
pub use judges::{JEV, Judges, Juror};
pub use model::*;
pub use params::Inputs;
pub use roster::{Member, Roster, check_agent_name};
use sources::{Compiler, FrozenSources};
pub use vet::Binding;

/// A workflow with all that it calls, in which the compiler found no error.
#[derive(Debug)]
pub struct Program {
    pub root: Arc<Workflow>,
    /// The root and every workflow that it can call, each once.
    pub workflows: Vec<Arc<Workflow>>,
    pub system: SystemPrompts,
    /// All that was read, so that a run can outlive its files.
    pub files: FrozenSources,
    pub warnings: Problems,
    _built: (),
}

/// The words that the engine itself sends to a model.
#[derive(Debug)]
pub struct SystemPrompts {
    pub returns: Arc<Term>,
    pub repair: Arc<Term>,
    pub judge: Arc<Term>,
}

/// What was made of a workflow, mistakes or not.
pub struct Analysis {
    model: Program,
    pub problems: Problems,
}

impl Analysis {
    pub fn workflows(&self) -> &[Arc<Workflow>] {
        &self.model.workflows
    }

    pub fn files(&self) -> &FrozenSources {
        &self.model.files
    }

    pub fn into_files(self) -> FrozenSources {
        self.model.files
    }

    /// The engine takes only a `Program`, and there is none while there are errors.
    pub fn into_program(self) -> Result<Program, Problems> {
        // Warnings next to errors are mostly their echo.
        let warnings =
            self.model.warnings.iter().chain(self.problems.iter()).cloned().collect::<Problems>().sorted();
        self.problems.or(Program { warnings, ..self.model })
    }
}

impl Compiler<'_> {
    /// Without the type checks.
    pub fn build(&self, entry: &Arc<Source>) -> Analysis {
        let (root, system, found) = on_large_stack(|| build::build(entry, self));
        let build::Findings { files, workflows, problems, warnings } = found;
        let model = Program { root, workflows, system, files, warnings: warnings.sorted(), _built: () };
        Analysis { model, problems }
    }

    pub fn analyse(&self, entry: &Arc<Source>, agents: AgentCheck) -> Analysis {
        let Analysis { model, mut problems } = self.build(entry);
        problems.extend(on_large_stack(|| check::workflow(&model.root, None, agents)));
        problems.extend(check::system_prompts(&model.system));
        Analysis { model, problems }
    }

    /// Tells `watcher` the types in its file, if the workflow leads there.
    pub fn watch(&self, entry: &Arc<Source>, agents: AgentCheck, watcher: &TypeWatcher) -> Analysis {
        let Analysis { model, mut problems } = self.build(entry);
        problems.extend(on_large_stack(|| check::watched(&model.root, None, agents, Some(watcher))));
        Analysis { model, problems }
    }

    /// Takes any name for an agent's.
    pub fn compile(&self, entry: &Arc<Source>) -> Result<Program, Problems> {
        self.analyse(entry, &|_| None).into_program()
    }

    /// Whether this is a file that only declares params, as `include` takes.
    pub fn is_fragment(&self, source: &Arc<Source>) -> bool {
        let is_setting = |node: &Node| grammar::is_shared_setting(&node.name);
        on_large_stack(|| self.parse(source).0)
            .is_some_and(|nodes| !nodes.is_empty() && nodes.iter().all(is_setting))
    }

    pub fn check_fragment(&self, source: &Arc<Source>) -> Problems {
        on_large_stack(|| build::fragment(source, self))
    }
}

impl Program {
    /// Builds the sources of a recorded run without the type checks, which may have grown stricter since.
    pub fn rebuild(sources: &FrozenSources) -> Result<Self, Problems> {
        Compiler::new(sources).build(&sources.entry_source()).into_program()
    }

    /// The filters and tests that a rebuilt program uses and this release lacks. A run would fail on reaching one.
    pub fn retired_filters(&self) -> Problems {
        let problems = on_large_stack(|| check::workflow(&self.root, None, &|_| None));
        problems.iter().filter(|problem| problem.code == Code::UnknownFilter).cloned().collect()
    }

    pub fn stages(&self) -> impl Iterator<Item = &Stage> {
        self.workflows.iter().flat_map(|workflow| workflow.stages()).flat_map(Stage::with_nested)
    }

    /// Whether it fits its work to the run's budget.
    pub fn heeds_the_budget(&self) -> bool {
        self.workflows.iter().any(|workflow| workflow.reads_the_budget())
    }

    /// Whether some template asks which paths the repository lacks.
    pub fn cites_paths(&self) -> bool {
        self.workflows.iter().any(|workflow| workflow.paths_read.contains(citations::INDEX))
    }
}
