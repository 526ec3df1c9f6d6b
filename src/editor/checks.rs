//! Checking the workflows that use a file. A rehearsal can take seconds, so it is handed out as work to do elsewhere.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Configured, Editor};
use crate::authoring::check::{Check, CheckSettings, Depth};
use crate::diagnostic::{Code, Problems, Source};
use crate::settings::sources::{DiskSources, Texts};
use crate::workflow::sources::{Compiler, FrozenSources};

/// What `check` finds in one workflow.
pub(super) struct WorkflowCheck {
    pub problems: Problems,
    pub files: FrozenSources,
    /// No slip hid any of its files.
    was_built: bool,
    depth: Depth,
}

/// Workflows to check, with the texts and the config of one moment.
pub struct DueChecks {
    setup: Arc<Configured>,
    texts: Texts,
    workflows: Vec<String>,
    depth: Depth,
}

pub struct DoneChecks {
    setup: Arc<Configured>,
    by_workflow: Vec<(String, WorkflowCheck)>,
}

impl DueChecks {
    pub fn run(self) -> DoneChecks {
        let sources = self.setup.sources(self.texts.clone());
        let compiler = Compiler::new(&sources);
        let check = |workflow: &String| (workflow.clone(), self.check(workflow, &sources, &compiler));
        DoneChecks { by_workflow: self.workflows.iter().map(check).collect(), setup: self.setup }
    }

    fn check(&self, workflow: &str, sources: &DiskSources, compiler: &Compiler) -> WorkflowCheck {
        let Configured { workspace, roster, .. } = &*self.setup;
        let depth = self.depth;
        match sources.file(&workspace.environment.typed(workflow)) {
            Ok(source) => {
                let built = compiler.build(&source);
                let settings = CheckSettings::default();
                let problems =
                    Check::new(&settings, workspace, compiler, roster.clone()).file(&source, depth);
                WorkflowCheck {
                    problems,
                    was_built: built.problems.errors() == 0,
                    files: built.into_files(),
                    depth,
                }
            }
            Err(why) => {
                let problem =
                    Source::new(workflow, "").span(0..0).problem(Code::UnreadableFile, why.reason, why.help);
                WorkflowCheck {
                    problems: problem.into(),
                    was_built: false,
                    files: FrozenSources::default(),
                    depth,
                }
            }
        }
    }
}

impl Editor {
    /// Those of these workflows that were not checked as far since their last change.
    fn due(&self, mut workflows: Vec<String>, depth: Depth) -> Option<DueChecks> {
        workflows.retain(|workflow| self.checked.get(workflow).is_none_or(|checked| checked.depth < depth));
        (!workflows.is_empty()).then(|| DueChecks {
            setup: self.setup.clone(),
            texts: self.open.clone(),
            workflows,
            depth,
        })
    }

    /// Checks the types of the workflows that use this file.
    pub fn check(&mut self, name: &str) {
        let Some(due) = self.due(self.users(name), Depth::Types) else { return };
        for (workflow, checked) in due.run().by_workflow {
            self.note_uses(&workflow, &checked.files, checked.was_built);
            self.checked.insert(workflow, checked);
        }
    }

    /// Of the workflows that use an open file and are not being edited. The results go to [`Editor::adopt`].
    pub fn due_rehearsals(&self) -> Option<DueChecks> {
        let is_wanted = |(workflow, files): &(&String, &BTreeSet<String>)| {
            !self.being_edited.contains(*workflow) && self.open.keys().any(|file| files.contains(file))
        };
        self.due(
            self.uses.iter().filter(is_wanted).map(|(workflow, _)| workflow.clone()).collect(),
            Depth::Rehearsal,
        )
    }

    /// Keeps what was found in the workflows that have not changed meanwhile. The others are checked anew.
    pub fn adopt(&mut self, done: DoneChecks) {
        for (workflow, rehearsed) in done.by_workflow {
            let has_same_texts = self
                .checked
                .remove(&workflow)
                .is_some_and(|typed| typed.files.texts == rehearsed.files.texts);
            if has_same_texts && done.setup.has_the_agents_of(&self.setup) {
                self.checked.insert(workflow, rehearsed);
            }
        }
    }
}
