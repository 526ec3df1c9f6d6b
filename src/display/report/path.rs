//! The path that a run took through each workflow.

use indexmap::IndexMap;
use serde_json::{Value as Json, json};

use crate::display::graph::{self, Walked};
use crate::record::RunRecord;
use crate::record::note::Note;

pub fn graphs(record: &RunRecord) -> Vec<Json> {
    let mut walked = IndexMap::<&str, Walked>::new();
    for note in record.notes() {
        match note {
            Note::Stage { name, workflow, .. } => {
                *walked.entry(workflow).or_default().visits.entry(name.clone()).or_default() += 1
            }
            Note::Edge { workflow, index } => {
                walked.entry(workflow).or_default().edges.insert(*index);
            }
            _ => {}
        }
    }
    let drawn = walked.iter().filter_map(|(file, walked)| {
        let graph = record.graphs.iter().find(|graph| graph.file == *file)?;
        Some(json!({"name": graph.name, "svg": graph::svg(graph, Some(walked))}))
    });
    drawn.collect()
}
