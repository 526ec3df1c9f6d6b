//! A workflow's graph as DOT, Mermaid or SVG.

mod svg;

use std::collections::{HashMap, HashSet};

use crate::text::one_line;
use crate::workflow::{Action, Audience, EdgeKind, Route, Stage, Workflow};
pub use svg::svg;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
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
}

pub fn draw(workflow: &Workflow, format: GraphFormat) -> String {
    match format {
        GraphFormat::Dot => dot(workflow),
        GraphFormat::Mermaid => mermaid(workflow),
        GraphFormat::Svg => svg(workflow, None),
    }
}

/// A term without the braces around it.
fn bare(term: &crate::template::Term) -> String {
    let written = one_line(&term.written(), 200);
    written
        .strip_prefix("{{")
        .and_then(|rest| rest.strip_suffix("}}"))
        .filter(|_| term.expr().is_some())
        .map_or(written.clone(), |inside| inside.trim().into())
}

/// What a stage does, in a few words.
pub fn summary(stage: &Stage) -> String {
    let names = |names: &mut dyn Iterator<Item = &String>| names.cloned().collect::<Vec<_>>().join(", ");
    let detail = match &stage.action {
        Action::Ask(ask) => match &ask.audience {
            Audience::One(agent) => bare(agent),
            Audience::Each { each, limit, .. } => {
                format!("for each of {}, {} at most", bare(&each.over), bare(limit))
            }
            Audience::Panel(panel) => {
                let asked = panel.agents.as_ref().map_or("all agents".into(), bare);
                format!("{asked}{}", if panel.quorum.is_some() { ", with a quorum" } else { "" })
            }
        },
        Action::Judge(judge) => names(&mut judge.questions.iter().map(|question| &question.name.text)),
        Action::Set(lets) => names(&mut lets.iter().map(|binding| &binding.name.text)),
        Action::Parallel(branches) => names(&mut branches.iter().map(|branch| &branch.name.text)),
        Action::Call(call) => call.workflow.file().rsplit('/').next().unwrap_or_default().into(),
        Action::Read(path) => bare(path),
        Action::Exec(exec) => bare(&exec.program),
        Action::Human(human) => names(&mut human.options.iter().map(|(name, _)| name)),
        Action::Finish(finish) => finish
            .fields
            .iter()
            .find(|(key, _)| key.text == "exit")
            .map(|(_, code)| format!("exit {}", bare(code)))
            .unwrap_or_default(),
    };
    one_line(&format!("{} {detail}", stage.kind()), 120)
}

pub fn cap(stage: &Stage) -> Option<String> {
    stage.max_visits.as_ref().map(|cap| format!("max-visits: {}", bare(cap)))
}

/// When an edge is taken; empty for a stage's only way on.
pub fn gate(workflow: &Workflow, routes: &[Route], route: &Route) -> String {
    let has_others =
        routes.iter().any(|other| other.index < route.index && other.edge.kind != EdgeKind::Catch);
    match (route.edge.kind, route.edge.when.as_deref().map(bare)) {
        (EdgeKind::Catch, _) => "on failure".into(),
        (EdgeKind::Accept, when) => format!("first answer with {}", when.unwrap_or_default()),
        (_, Some(when)) => format!("if {when}"),
        _ if workflow.graph[route.to].max_visits.is_some() => "if it has visits left".into(),
        _ if has_others => "otherwise".into(),
        _ => String::new(),
    }
}

fn lines(stage: &Stage) -> impl Iterator<Item = String> {
    [stage.name.text.clone(), summary(stage)].into_iter().chain(cap(stage))
}

/// Each edge's ends, gate and kind.
fn edges(workflow: &Workflow) -> impl Iterator<Item = (usize, usize, String, EdgeKind)> {
    workflow.graph.node_indices().flat_map(move |from| {
        let routes = workflow.routes(from);
        routes
            .iter()
            .map(|route| (from.index(), route.to.index(), gate(workflow, &routes, route), route.edge.kind))
            .collect::<Vec<_>>()
    })
}

fn dot(workflow: &Workflow) -> String {
    let escape = |text: String| text.replace('\\', "\\\\").replace('"', "\\\"");
    let mut out =
        format!("digraph \"{}\" {{\n    node [shape=box];\n", escape(one_line(&workflow.name.text, 100)));
    for (index, stage) in workflow.stages().enumerate() {
        let style = if stage.kind() == "finish" { ", style=rounded" } else { "" };
        out += &format!(
            "    s{index} [label=\"{}\"{style}];\n",
            lines(stage).map(escape).collect::<Vec<_>>().join("\\n")
        );
    }
    for (from, to, gate, kind) in edges(workflow) {
        let style = if kind == EdgeKind::Catch { ", style=dashed" } else { "" };
        out += &format!("    s{from} -> s{to} [label=\"{}\"{style}];\n", escape(gate));
    }
    out + "}\n"
}

fn mermaid(workflow: &Workflow) -> String {
    let entity = |c: char| if "\"#&<>`|".contains(c) { format!("#{};", c as u32) } else { c.into() };
    let escape = |text: String| text.chars().map(entity).collect::<String>();
    let mut out = String::from("flowchart TD\n");
    for (index, stage) in workflow.stages().enumerate() {
        let (open, close) = if stage.kind() == "finish" { ("([", "])") } else { ("[", "]") };
        out += &format!(
            "    s{index}{open}\"{}\"{close}\n",
            lines(stage).map(escape).collect::<Vec<_>>().join("<br>")
        );
    }
    for (from, to, gate, kind) in edges(workflow) {
        let label = if gate.is_empty() { gate } else { format!("|\"{}\"|", escape(gate)) };
        out +=
            &format!("    s{from} {}{label} s{to}\n", if kind == EdgeKind::Catch { "-.->" } else { "-->" });
    }
    out
}
