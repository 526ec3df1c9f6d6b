//! What is known at each stage: the join of all paths that lead to it.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexSet;
use petgraph::Direction::Incoming;
use petgraph::visit::DfsPostOrder;

use super::{At, Signature, Walk};
use crate::diagnostic::Problems;
use crate::template::infer::Variables;
use crate::template::types::Type;
use crate::workflow::{Action, EdgeKind, StageId, Workflow};

impl Walk<'_, '_> {
    pub(super) fn workflow(&mut self, workflow: &Workflow, signature: &Signature) -> Type {
        let graph = &workflow.graph;
        if graph.node_count() == 0 {
            return Type::Any;
        }
        let start = self.settings(workflow, signature);
        let mut order = Vec::new();
        let mut search = DfsPostOrder::new(graph, workflow.entry());
        order.extend(std::iter::from_fn(|| search.next(graph)));
        order.reverse();
        let place: HashMap<_, _> = order.iter().zip(0usize..).map(|(id, place)| (*id, place)).collect();

        let mut on_entry = HashMap::from([(workflow.entry(), start)]);
        let mut waiting = BTreeSet::from([0]);
        // By stage, since only what its last check found still holds.
        let mut problems = vec![Problems::default(); graph.node_count()];
        let mut results = vec![None; graph.node_count()];
        let before_stages = std::mem::take(&mut self.problems);
        let revisited = after_a_loop(workflow, &order);
        while let Some(id) = waiting.pop_first().map(|place| order[place]) {
            // Most stages are checked once, and hand their variables on without a copy.
            let joins = id == workflow.entry() || graph.edges_directed(id, Incoming).nth(1).is_some();
            let known = if joins && revisited[id.index()] {
                on_entry.get(&id).cloned()
            } else {
                on_entry.remove(&id)
            };
            let (exits, result) = self.visit(workflow, id, known.unwrap_or_default());
            problems[id.index()] = std::mem::take(&mut self.problems);
            results[id.index()] = result;
            for (to, variables) in exits {
                if absorb(&mut on_entry, to, variables) {
                    waiting.insert(place[&to]);
                }
            }
        }
        self.problems = before_stages;
        for found in problems {
            self.problems.extend(found);
        }

        // Stages that nothing leads to still have their typos found.
        let mut anything: Variables =
            self.context.writers.keys().map(|name| (name.clone(), Type::Any)).collect();
        anything.insert("error".into(), Type::text());
        anything.extend(self.declared.iter().map(|(name, of)| (name.clone(), of.present().clone())));
        for id in graph.node_indices().filter(|id| !place.contains_key(id)).take(200) {
            self.visit(workflow, id, anything.clone());
        }
        either_result(results.into_iter().flatten().collect())
    }

    /// Checks a stage and its edges. Gives what each next stage starts with, or a `finish`'s record.
    fn visit(
        &mut self,
        workflow: &Workflow,
        id: StageId,
        mut known: Variables,
    ) -> (Vec<(StageId, Variables)>, Option<Type>) {
        let stage = &workflow.graph[id];
        let routes = workflow.routes(id);
        let mut exits = Vec::new();
        for route in routes.iter().filter(|route| route.edge.kind == EdgeKind::Catch) {
            exits.push((
                route.to,
                known.clone().into_iter().chain([("error".into(), Type::text())]).collect(),
            ));
        }
        let accepted = self.stage(stage, &mut known);
        if let Action::Finish(finish) = &stage.action {
            return (exits, Some(self.finish(&stage.name, finish, At::top(&known))));
        }
        exits.extend(
            routes
                .iter()
                .find(|route| route.edge.kind == EdgeKind::Accept)
                .map(|route| route.to)
                .zip(accepted),
        );
        for gate in &stage.loose_gates {
            self.gate(gate, At::top(&known));
        }
        let mut thens = routes.iter().filter(|route| route.edge.kind == EdgeKind::Then).peekable();
        while let Some(route) = thens.next() {
            let gate = route.edge.when.as_ref().map(|when| self.gate(when, At::top(&known)));
            let [holding, failing] = gate.unwrap_or_default();
            let mut taken = if thens.peek().is_some() { known.clone() } else { std::mem::take(&mut known) };
            taken.extend(holding);
            if let Some(because) = &route.edge.because {
                self.term(because, At::top(&taken));
            }
            exits.push((route.to, taken));
            // An edge into a capped stage can be passed over even when it holds.
            if workflow.graph[route.to].max_visits.is_none() {
                known.extend(failing);
            }
        }
        (exits, None)
    }
}

/// By stage: whether a loop leads to it, so that it may be checked again.
fn after_a_loop(workflow: &Workflow, order: &[StageId]) -> Vec<bool> {
    let mut after = workflow.in_loop.clone();
    for id in order {
        after[id.index()] |= workflow.graph.neighbors_directed(*id, Incoming).any(|from| after[from.index()]);
    }
    after
}

/// Joins another way into a stage with those known. True if that taught anything.
fn absorb(on_entry: &mut HashMap<StageId, Variables>, stage: StageId, other: Variables) -> bool {
    let Some(known) = on_entry.get_mut(&stage) else {
        on_entry.insert(stage, other);
        return true;
    };
    let mut changed = false;
    known.retain(|name, of| {
        let joined =
            other.get(name).map(|theirs| if of == theirs { of.clone() } else { of.or_any(theirs).bounded() });
        changed |= joined.as_ref() != Some(of);
        joined.map(|joined| *of = joined).is_some()
    });
    changed
}

/// A field that only some `finish` gives may be none.
fn either_result(results: Vec<Type>) -> Type {
    let records =
        results.iter().map(|result| if let Type::Record(fields) = result { Some(fields) } else { None });
    let Some(records) = records.collect::<Option<Vec<_>>>().filter(|records| !records.is_empty()) else {
        return Type::Any;
    };
    let names: IndexSet<_> = records.iter().flat_map(|fields| fields.keys()).collect();
    Type::record(names.into_iter().map(|name| {
        let each = records.iter().map(|fields| fields.get(name).cloned().unwrap_or(Type::none()));
        (name, each.fold(Type::Never, |all, of| all.or_any(&of)))
    }))
}
