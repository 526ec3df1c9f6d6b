//! A workflow's graph as DOT, Mermaid or SVG.

mod svg;

use std::collections::{HashMap, HashSet};

use crate::record::graph::{ArrowKind, Graph, GraphEdge, GraphStage};
use crate::text::one_line;
use crate::workflow::ActionKind;
pub use svg::svg;

#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum GraphFormat {
    Dot,
    Mermaid,
    Svg,
}

/// What a run did in one workflow.
#[derive(Default)]
pub struct Walked {
    pub visits: HashMap<String, usize>,
    pub edges: HashSet<usize>,
    /// The stages that did not end well, each with a word for how.
    pub halted: HashMap<String, &'static str>,
}

pub fn draw(graph: &Graph, format: GraphFormat) -> String {
    match format {
        GraphFormat::Dot => dot(graph),
        GraphFormat::Mermaid => mermaid(graph),
        GraphFormat::Svg => svg(graph, None),
    }
}

fn lines(stage: &GraphStage) -> impl Iterator<Item = String> {
    [stage.name.clone(), stage.summary.clone()].into_iter().chain(stage.cap.clone())
}

/// Each edge, with the place of the stage that it leaves.
fn edges(graph: &Graph) -> impl Iterator<Item = (usize, GraphEdge)> {
    let stages = graph.stages.iter().enumerate();
    stages.flat_map(|(from, stage)| stage.edges.iter().map(move |edge| (from, edge.clone())))
}

fn dot(graph: &Graph) -> String {
    let escape = |text: String| text.replace('\\', "\\\\").replace('"', "\\\"");
    let mut out = format!("digraph \"{}\" {{\n    node [shape=box];\n", escape(one_line(&graph.name, 100)));
    for (index, stage) in graph.stages.iter().enumerate() {
        let style = if stage.kind == ActionKind::Finish { ", style=rounded" } else { "" };
        out += &format!(
            "    s{index} [label=\"{}\"{style}];\n",
            lines(stage).map(escape).collect::<Vec<_>>().join("\\n")
        );
    }
    for (from, GraphEdge { to, gate, kind, .. }) in edges(graph) {
        let style = if kind == ArrowKind::Catch { ", style=dashed" } else { "" };
        out += &format!("    s{from} -> s{to} [label=\"{}\"{style}];\n", escape(gate));
    }
    out + "}\n"
}

fn mermaid(graph: &Graph) -> String {
    let entity = |c: char| if "\"#&<>`|".contains(c) { format!("#{};", c as u32) } else { c.into() };
    let escape = |text: String| text.chars().map(entity).collect::<String>();
    let mut out = String::from("flowchart TD\n");
    for (index, stage) in graph.stages.iter().enumerate() {
        let (open, close) = if stage.kind == ActionKind::Finish { ("([", "])") } else { ("[", "]") };
        out += &format!(
            "    s{index}{open}\"{}\"{close}\n",
            lines(stage).map(escape).collect::<Vec<_>>().join("<br>")
        );
    }
    for (from, GraphEdge { to, gate, kind, .. }) in edges(graph) {
        let label = if gate.is_empty() { gate } else { format!("|\"{}\"|", escape(gate)) };
        out +=
            &format!("    s{from} {}{label} s{to}\n", if kind == ArrowKind::Catch { "-.->" } else { "-->" });
    }
    out
}
