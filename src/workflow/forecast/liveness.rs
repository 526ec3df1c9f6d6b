//! Where each variable is last needed. Forgetting it there keeps the forecast of a long workflow linear.

use std::collections::HashMap;

use petgraph::visit::EdgeRef;

use crate::workflow::{StageId, Workflow};

/// By stage, the variables that no later stage reads or adds to.
pub fn last_uses(workflow: &Workflow) -> HashMap<StageId, Vec<&str>> {
    let graph = &workflow.graph;
    let rank = |id: StageId| workflow.rank[id.index()];
    let mut ids: Vec<_> = graph.node_indices().collect();
    ids.sort_by_key(|id| std::cmp::Reverse(rank(*id)));
    let mut last_uses = HashMap::<_, Vec<_>>::new();
    let mut seen = std::collections::HashSet::new();
    // The lowest rank that an edge from here on leads to.
    let mut lowest_target = usize::MAX;
    for id in ids {
        lowest_target = graph.edges(id).map(|edge| rank(edge.target())).fold(lowest_target, usize::min);
        let written = graph[id].writes().into_iter().map(|name| name.text.as_str());
        let last =
            graph[id].reads.iter().map(String::as_str).chain(written).filter(|name| seen.insert(*name));
        let last = last.collect();
        if lowest_target > rank(id) {
            last_uses.insert(id, last);
        }
    }
    last_uses
}
