//! The path that a run took through each workflow.

use indexmap::IndexMap;
use serde_json::{Value as Json, json};

use crate::display::graph::{self, Walked};
use crate::engine::Note;
use crate::record::RunRecord;
use crate::record::entry::State;
use crate::record::graph::{ArrowKind, GraphEdge};

/// The id of the call or visit at which an unfinished run stands.
fn halt(record: &RunRecord) -> Option<&str> {
    let last_visit = |stage: Option<&str>| {
        record.story.iter().rev().find_map(|note| match note {
            Note::Stage { name, visit, .. } if stage.is_none_or(|stage| stage == name) => {
                Some(visit.as_str())
            }
            _ => None,
        })
    };
    match record.failure().filter(|_| record.state == Some(State::Failed)) {
        _ if record.conclusion.is_some() => None,
        Some((stage, call)) => call.or_else(|| last_visit(Some(stage))),
        None => last_visit(record.question().map(|question| question.stage).as_deref()),
    }
}

fn is_inside(id: &str, visit: &str) -> bool {
    id.strip_prefix(visit).is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '[']))
}

pub fn graphs(record: &RunRecord) -> Vec<Json> {
    let halt = halt(record);
    let how = record.state.unwrap_or(State::Interrupted).name();
    let mut walked = IndexMap::<&str, Walked>::new();
    for note in record.notes() {
        match note {
            Note::Stage { name, workflow, visit, .. } => {
                let walked = walked.entry(workflow).or_default();
                *walked.visits.entry(name.clone()).or_default() += 1;
                walked.halted.extend(halt.filter(|halt| is_inside(halt, visit)).map(|_| (name.clone(), how)));
            }
            Note::Edge { workflow, index } => {
                walked.entry(workflow).or_default().edges.insert(*index);
            }
            _ => {}
        }
    }
    let drawn = walked.iter_mut().filter_map(|(file, walked)| {
        let graph = record.graphs.iter().find(|graph| graph.file == *file)?;
        let is_caught = |edge: &GraphEdge| edge.kind == ArrowKind::Catch && walked.edges.contains(&edge.index);
        let caught = graph.stages.iter().filter(|stage| stage.edges.iter().any(is_caught));
        walked.halted.extend(caught.map(|stage| (stage.name.clone(), State::Failed.name())));
        Some(json!({"name": graph.name, "has_halted": !walked.halted.is_empty(), "svg": graph::svg(graph, Some(walked))}))
    });
    drawn.collect()
}
