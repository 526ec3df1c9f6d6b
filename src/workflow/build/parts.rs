//! Workflows and prompts, each built once however many workflows use it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::Builder;
use crate::diagnostic::{Problems, Source};
use crate::locked;
use crate::template::Term;
use crate::workflow::Workflow;
use crate::workflow::sources::FrozenSources;

/// All that building a file turned up, in it and in the files that it leads to.
#[derive(Default)]
pub struct Findings {
    pub files: FrozenSources,
    pub workflows: Vec<Arc<Workflow>>,
    pub problems: Problems,
    pub warnings: Problems,
}

/// By file name.
pub type Shelf<T> = Mutex<HashMap<String, (Arc<T>, Arc<Findings>)>>;

#[derive(Default)]
pub struct Parts {
    pub workflows: Shelf<Workflow>,
    pub prompts: Shelf<Term>,
}

impl Findings {
    fn add(&mut self, other: &Self) {
        for (name, text) in &other.files.texts {
            self.files.texts.entry(name.clone()).or_insert_with(|| text.clone());
        }
        for (holder, links) in &other.files.links {
            self.files.links.entry(holder.clone()).or_default().extend(links.clone());
        }
        for workflow in &other.workflows {
            if !self.workflows.iter().any(|known| known.file() == workflow.file()) {
                self.workflows.push(workflow.clone());
            }
        }
        self.problems.extend(other.problems.clone());
        self.warnings.extend(other.warnings.clone());
    }
}

impl Builder<'_> {
    pub(super) fn once<T>(
        &mut self,
        shelf: &Shelf<T>,
        source: &Source,
        build: impl FnOnce(&mut Self) -> Arc<T>,
    ) -> Arc<T> {
        let known = locked(shelf).get(&source.name).cloned();
        let (part, findings) = known.unwrap_or_else(|| {
            let outer = std::mem::take(&mut self.found);
            let part = build(self);
            let own = std::mem::replace(&mut self.found, outer);
            let own = Findings { problems: own.problems.sorted(), warnings: own.warnings.sorted(), ..own };
            locked(shelf).entry(source.name.clone()).or_insert((part, own.into())).clone()
        });
        self.found.add(&findings);
        part
    }
}
