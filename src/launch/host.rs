//! What a front end lends to a run.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use crate::engine::Note;
use crate::platform::CancelHandle;
use crate::platform::paths::resolve;
use crate::providers::call::{Agent, Judge};
use crate::record::Update;
use crate::repository::{Fingerprint, Repository};
use crate::runtime::recorder::Watcher;
use crate::runtime::services::Person;
use crate::runtime::view_keeper::OwnFiles;

pub struct Host {
    pub watcher: Watcher,
    pub cancel: CancelHandle,
    pub person: Option<Person>,
    /// By name, agents that are no provider's.
    pub agents: HashMap<String, Arc<dyn Agent>>,
    pub judge: Option<Arc<dyn Judge>>,
    /// Files that the front end has read for the run, such as the task's.
    pub inputs: Vec<PathBuf>,
    /// Files that it writes while the run goes, such as a redirected stdout.
    pub streams: Vec<PathBuf>,
    /// What it was warned of before the run had a journal to keep that in.
    pub early_warnings: Vec<String>,
}

impl Host {
    pub fn new(watcher: Watcher) -> Self {
        let (cancel, agents) = Default::default();
        Self {
            watcher,
            cancel,
            person: None,
            agents,
            judge: None,
            inputs: Vec::new(),
            streams: Vec::new(),
            early_warnings: Vec::new(),
        }
    }

    pub fn remark(&mut self, text: &str) {
        (self.watcher)(0, Update::Remark(text));
    }

    pub fn warn(&mut self, text: String) {
        self.early_warnings.push(text.clone());
        (self.watcher)(0, Update::Note(&Note::Warning { text }));
    }

    /// `others` are the run's sources and its output file.
    pub fn own_files<'p>(
        &'p self,
        others: impl IntoIterator<Item = &'p PathBuf>,
        repository: &Repository,
    ) -> OwnFiles {
        let name = |path: &PathBuf| {
            let real = resolve(&repository.environment.typed(path)).ok()?;
            Some(Fingerprint::name(real.strip_prefix(repository.root()).ok()?))
        };
        OwnFiles {
            aside: others.into_iter().chain(&self.inputs).chain(&self.streams).filter_map(name).collect(),
            hidden: self.streams.iter().filter_map(name).collect(),
        }
    }
}
