//! Which edges the scenarios took.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use crate::engine::Note;
use crate::record::RunRecord;
use crate::record::graph::Graph;
use crate::workflow::{Program, Workflow, builtin};

/// By file: the workflow, and the edges taken in it.
#[derive(Default)]
pub struct Coverage(BTreeMap<String, (Arc<Workflow>, HashSet<usize>)>);

impl Coverage {
    /// A built-in workflow that a team's own flow calls is not theirs to cover.
    pub fn include(&mut self, program: &Program) {
        let is_built_in = |workflow: &Workflow| workflow.file().starts_with(builtin::PREFIX);
        for workflow in
            program.workflows.iter().filter(|workflow| is_built_in(&program.root) || !is_built_in(workflow))
        {
            self.0.entry(workflow.file().into()).or_insert_with(|| (workflow.clone(), HashSet::new()));
        }
    }

    pub fn add(&mut self, other: Self) {
        for (file, (workflow, taken)) in other.0 {
            self.0.entry(file).or_insert_with(|| (workflow, HashSet::new())).1.extend(taken);
        }
    }

    pub fn knows(&self, file: &str) -> bool {
        self.0.contains_key(file)
    }

    pub fn record(&mut self, record: &RunRecord) {
        for note in record.notes() {
            if let Note::Edge { workflow, index } = note {
                self.0.get_mut(workflow).map(|(_, taken)| taken.insert(*index));
            }
        }
    }

    fn counts(&self) -> (usize, usize) {
        self.0.values().fold((0, 0), |(taken, all), (workflow, edges)| {
            (taken + edges.len(), all + workflow.graph.edge_count())
        })
    }

    pub fn percent(&self) -> f64 {
        let (taken, all) = self.counts();
        if all == 0 { 100.0 } else { taken as f64 * 100.0 / all as f64 }
    }

    pub fn report(&self) -> String {
        let mut report = String::new();
        for (workflow, taken) in self.0.values() {
            let untaken = untaken_edges(workflow, &|index| taken.contains(&index));
            report.extend(untaken.iter().map(|edge| format!("never taken: {edge}\n")));
        }
        let (taken, all) = self.counts();
        report + &format!("coverage: {taken} of {all} edges ({}%)\n", self.percent().floor())
    }
}

/// Each with its place and its gate.
pub fn untaken_edges(workflow: &Workflow, is_taken: &dyn Fn(usize) -> bool) -> Vec<String> {
    let graph = Graph::of(workflow);
    let mut lines = Vec::new();
    for from in &graph.stages {
        for edge in from.edges.iter().filter(|edge| !is_taken(edge.index)) {
            let place = workflow.graph[petgraph::graph::EdgeIndex::new(edge.index)].span.place();
            let line = format!("{place}: {} → {} {}", from.name, graph.stages[edge.to].name, edge.gate);
            lines.push(line.trim_end().into());
        }
    }
    lines
}
