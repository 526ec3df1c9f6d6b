//! Which programs' exit codes a workflow never looks at.

use std::collections::{BTreeSet, HashMap, HashSet};

use petgraph::graph::DiGraph;

use crate::template::WHOLE;
use crate::workflow::{Action, Edge, Stage, StageId};

/// Whoever is handed the whole record gets the code with it.
fn is_read(variable: &str, by: &Stage) -> bool {
    ["code", WHOLE].iter().any(|field| by.reads.contains(&format!("{variable}.{field}")))
}

/// The names of those `exec` stages.
pub fn unread(graph: &DiGraph<Stage, Edge>) -> BTreeSet<String> {
    let paths = graph.node_weights().flat_map(|stage| &stage.reads).filter_map(|path| path.split_once('.'));
    let ever_read: HashSet<_> =
        paths.filter(|(_, field)| ["code", WHOLE].contains(field)).map(|(variable, _)| variable).collect();
    let mut writers = HashMap::<&str, usize>::new();
    for name in graph.node_weights().flat_map(Stage::writes) {
        *writers.entry(&name.text).or_default() += 1;
    }

    let mut unread = BTreeSet::new();
    for id in graph.node_indices() {
        for stage in graph[id].with_nested() {
            let variable =
                stage.into.as_ref().map(|into| into.text.as_str()).filter(|into| ever_read.contains(into));
            let is_dealt_with =
                || variable.is_some_and(|into| writers[into] == 1 || is_read_after(graph, id, into));
            if matches!(&stage.action, Action::Exec(exec) if !exec.takes_any_code && !is_dealt_with()) {
                unread.insert(stage.name.text.clone());
            }
        }
    }
    unread
}

/// Whether some path from this stage reads the code before another program's replaces it.
fn is_read_after(graph: &DiGraph<Stage, Edge>, start: StageId, variable: &str) -> bool {
    let mut waiting = vec![start];
    let mut seen = HashSet::from([start]);
    while let Some(id) = waiting.pop() {
        let stage = &graph[id];
        if id != start && stage.writes().iter().any(|name| name.text == variable) {
            continue;
        }
        if is_read(variable, stage) {
            return true;
        }
        waiting.extend(graph.neighbors(id).filter(|next| seen.insert(*next)));
    }
    false
}
