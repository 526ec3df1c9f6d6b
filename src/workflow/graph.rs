//! Joins stages into a graph, and proves that every walk through it ends in a `finish`.

use std::collections::HashMap;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use petgraph::visit::{Dfs, EdgeFiltered, EdgeRef};

use super::{Action, Edge, EdgeKind, Name, Stage, StageId};
use crate::diagnostic::{Code, Problems};
use crate::text::nearest;

/// A stage's edges as written, each with its target's name.
pub type Exits = Vec<(Name, Edge)>;

pub fn connect(stages: Vec<(Stage, Exits)>, problems: &mut Problems) -> DiGraph<Stage, Edge> {
    let mut graph = DiGraph::new();
    let exits: Vec<_> = stages.into_iter().map(|(stage, exits)| (graph.add_node(stage), exits)).collect();
    let names: Vec<String> = graph.node_weights().map(|stage: &Stage| stage.name.text.clone()).collect();
    let ids: HashMap<_, _> = names.iter().zip(graph.node_indices()).collect();
    let mut unknown = 0;
    for (from, mut exits) in exits {
        let name = graph[from].name.clone();
        let goes_on = !matches!(graph[from].action, Action::Finish(_));
        let implicit = goes_on && !exits.iter().any(|(_, edge)| edge.kind == EdgeKind::Then);
        match names.get(from.index() + 1) {
            Some(next) if implicit => {
                let edge = Edge { kind: EdgeKind::Then, when: None, because: None, span: name.span.clone() };
                let at = exits.iter().take_while(|(_, edge)| edge.kind == EdgeKind::Accept).count();
                exits.insert(at, (Name { text: next.clone(), span: name.span.clone() }, edge));
            }
            None if implicit => {
                let message = format!("nothing follows the stage `{}`", name.text);
                problems.add(
                    &name.span,
                    Code::DeadEnd,
                    message,
                    "add a `finish` after it, or a `then` to its block",
                );
            }
            _ => {}
        }
        let last = exits.iter().rfind(|(_, edge)| edge.kind == EdgeKind::Then);
        if let Some((target, edge)) = last {
            check_last_edge(&name, edge, ids.get(&target.text).map(|to| &graph[*to]), problems);
        }
        for (target, edge) in exits {
            let mut to = ids.get(&target.text);
            if to.is_none() {
                let message = format!("there is no stage `{}` to go to", target.text);
                problems.unknown(&target.span, Code::UnknownStage, message, &target.text, &names);
                unknown += 1;
                // Going on with the likely target keeps one typo from causing other errors.
                to = (unknown < Problems::LIMIT)
                    .then(|| nearest(&target.text, &names))
                    .flatten()
                    .map(|near| &ids[near]);
            }
            match to {
                Some(to) => drop(graph.add_edge(from, *to, edge)),
                None => graph[from].loose_gates.extend(edge.when.filter(|_| edge.kind == EdgeKind::Then)),
            }
        }
    }
    graph
}

fn check_last_edge(from: &Name, edge: &Edge, target: Option<&Stage>, problems: &mut Problems) {
    let why = match target.filter(|target| target.max_visits.is_some()) {
        _ if edge.when.is_some() => "it has a `when`".into(),
        Some(target) => format!("`{}` may have used up its visits", target.name.text),
        None => return,
    };
    let message = format!("the last edge of `{}` may not be takeable: {why}", from.text);
    problems.add(
        &edge.span,
        Code::DeadEnd,
        message,
        "end its edges with a `then` that has no `when` and leads to a stage without `max-visits`",
    );
}

/// Reports unbounded loops and what can never run. Gives each stage's rank, and whether it is in a loop.
pub fn survey(
    graph: &DiGraph<Stage, Edge>,
    problems: &mut Problems,
    warnings: &mut Problems,
) -> (Vec<usize>, Vec<bool>) {
    let is_cycle = |group: &[StageId]| group.len() > 1 || graph.contains_edge(group[0], group[0]);
    let mut in_loop = vec![false; graph.node_count()];
    for group in kosaraju_scc(graph).iter().filter(|group| is_cycle(group)) {
        for stage in group {
            in_loop[stage.index()] = true;
        }
    }

    let uncapped = EdgeFiltered::from_fn(graph, |edge| graph[edge.target()].max_visits.is_none());
    let mut rank = vec![0; graph.node_count()];
    for (place, mut group) in kosaraju_scc(&uncapped).into_iter().rev().enumerate() {
        group.sort();
        for stage in &group {
            rank[stage.index()] = place;
        }
        let last = &graph[group[group.len() - 1]];
        if is_cycle(&group) && last.max_visits.is_none() {
            let names = crate::text::quoted(group.iter().take(8).map(|stage| &graph[*stage].name.text));
            let help =
                "add max-visits=N to one of these stages, and give the stage before it another way out";
            problems.add(
                &last.name.span,
                Code::UnboundedLoop,
                format!("the loop through {names} may never end"),
                help,
            );
        }
    }
    warn_of_unreachable(graph, warnings);
    (rank, in_loop)
}

fn warn_of_unreachable(graph: &DiGraph<Stage, Edge>, warnings: &mut Problems) {
    let Some(entry) = graph.node_indices().next() else { return };
    let mut search = Dfs::new(graph, entry);
    while search.next(graph).is_some() {}
    for id in graph.node_indices() {
        let Name { text, span } = &graph[id].name;
        if !search.discovered.contains(id.index()) {
            warnings.add(
                span,
                Code::Unreachable,
                format!("the stage `{text}` can never run"),
                format!("add `then {text}` somewhere, or remove it"),
            );
        }
        let mut edges: Vec<_> = graph.edges(id).filter(|edge| edge.weight().kind == EdgeKind::Then).collect();
        edges.sort_by_key(EdgeRef::id);
        let may_be_passed = |edge: &&petgraph::graph::EdgeReference<Edge>| {
            edge.weight().when.is_some() || graph[edge.target()].max_visits.is_some()
        };
        for edge in edges.iter().skip_while(may_be_passed).skip(1) {
            warnings.add(
                &edge.weight().span,
                Code::Unreachable,
                "this edge can never be taken",
                "an edge above it always holds; reorder them",
            );
        }
    }
}
