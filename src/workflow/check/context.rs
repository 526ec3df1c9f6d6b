//! What the terms of one workflow can see beside its variables.

use std::collections::{HashMap, HashSet};

use super::AgentCheck;
use crate::diagnostic::Span;
use crate::template::infer::Surroundings;
use crate::template::infer::watcher::TypeWatcher;
use crate::template::types::Type;
use crate::text::Hint;
use crate::workflow::{BUILT_IN_NAMES, Roster, Workflow, budget};

pub struct Context<'a> {
    agents: AgentCheck<'a>,
    pub built_in: HashMap<&'static str, Type>,
    pub writers: HashMap<String, String>,
    keys_read: HashSet<String>,
    pub watcher: Option<&'a TypeWatcher>,
    /// By variable, and only for a watcher.
    written_at: HashMap<String, Vec<Span>>,
}

impl<'a> Context<'a> {
    pub fn bare(agents: AgentCheck<'a>, watcher: Option<&'a TypeWatcher>) -> Self {
        Self {
            agents,
            built_in: HashMap::new(),
            writers: HashMap::new(),
            keys_read: HashSet::new(),
            watcher,
            written_at: HashMap::new(),
        }
    }

    /// What params, `require`s and `var`s can see.
    pub fn start(&mut self, workflow: &Workflow) {
        self.built_in.insert("task", Type::text());
        if workflow.reads_the_budget() {
            self.built_in.insert(budget::NAME, budget::of_type());
        }
        self.built_in.extend(BUILT_IN_NAMES.iter().filter_map(|name| Some((*name, Roster::type_of(name)?))));
        if self.watcher.is_some() {
            for name in workflow.variables() {
                self.written_at.entry(name.text.clone()).or_default().push(name.span.clone());
            }
        }
    }

    /// What stages can see as well.
    pub fn enter(&mut self, workflow: &Workflow) {
        let visits = workflow.stages().map(|stage| (stage.name.text.as_str(), Type::WHOLE));
        self.built_in.insert("visits", Type::record(visits));
        let round = Type::record([
            ("round", Type::WHOLE),
            ("stage", Type::text()),
            ("totalMs", Type::WHOLE),
            ("agents", Type::WHOLE.by_agent()),
            ("judgeMs", Type::WHOLE.optional()),
        ]);
        let run = [
            ("agent_calls", Type::WHOLE),
            ("judge_calls", Type::WHOLE),
            ("judge", Type::text().optional()),
            ("dropped", Type::agent().list()),
            ("packages", Type::text().list()),
            ("timings", Type::record([("totalMs", Type::WHOLE), ("rounds", round.list())])),
        ];
        self.built_in.insert("run", Type::record(run));
        self.keys_read =
            workflow.paths_read.iter().flat_map(|path| path.split('.').skip(1)).map(str::to_owned).collect();
        for stage in workflow.stages() {
            for name in stage.writes() {
                self.writers.entry(name.text.clone()).or_insert_with(|| stage.name.text.clone());
            }
        }
    }
}

impl Surroundings for Context<'_> {
    fn built_in(&self, name: &str) -> Option<Type> {
        self.built_in.get(name).cloned()
    }

    fn built_in_names(&self) -> Vec<&str> {
        self.built_in.keys().copied().collect()
    }

    fn writer(&self, name: &str) -> Option<&str> {
        self.writers.get(name).map(String::as_str)
    }

    fn unknown_agent(&self, name: &str) -> Option<Hint> {
        (self.agents)(name)
    }

    fn is_looked_up(&self, name: &str) -> bool {
        self.keys_read.contains(name)
    }

    fn watcher(&self) -> Option<&TypeWatcher> {
        self.watcher
    }

    fn written_at(&self, name: &str) -> Vec<Span> {
        self.written_at.get(name).cloned().unwrap_or_default()
    }
}
