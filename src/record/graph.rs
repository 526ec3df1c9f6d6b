//! A workflow's stages and edges in words, from which it is drawn and explained.

use serde::{Deserialize, Serialize};

use crate::template::Term;
use crate::text::one_line;
use crate::workflow::{Action, ActionKind, Audience, EdgeKind, FanOut, Route, Stage, StageId, Workflow};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Graph {
    pub name: String,
    pub file: String,
    pub stages: Vec<GraphStage>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GraphStage {
    pub name: String,
    pub kind: ActionKind,
    pub summary: String,
    pub cap: Option<String>,
    pub edges: Vec<GraphEdge>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GraphEdge {
    /// Unique in its workflow.
    pub index: usize,
    /// A place in `stages`.
    pub to: usize,
    pub kind: ArrowKind,
    /// When it is taken; empty for a stage's only way on.
    pub gate: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ArrowKind {
    Then,
    Accept,
    Catch,
}

impl Graph {
    pub fn of(workflow: &Workflow) -> Self {
        let stages = workflow.graph.node_indices().map(|id| GraphStage::of(workflow, id)).collect();
        Self { name: workflow.name.text.clone(), file: workflow.file().into(), stages }
    }

    /// False only for a damaged journal.
    pub fn is_sound(&self) -> bool {
        self.stages.iter().flat_map(|stage| &stage.edges).all(|edge| edge.to < self.stages.len())
    }
}

impl GraphStage {
    fn of(workflow: &Workflow, id: StageId) -> Self {
        let stage = &workflow.graph[id];
        let routes = workflow.routes(id);
        let edge = |route: &Route| GraphEdge {
            index: route.index,
            to: route.to.index(),
            gate: gate(workflow, &routes, route),
            kind: match route.edge.kind {
                EdgeKind::Then => ArrowKind::Then,
                EdgeKind::Accept => ArrowKind::Accept,
                EdgeKind::Catch => ArrowKind::Catch,
            },
        };
        let name = stage.name.text.clone();
        let kind = stage.kind();
        Self {
            name,
            kind,
            summary: summary(stage),
            cap: cap(stage),
            edges: routes.iter().map(edge).collect(),
        }
    }
}

/// A term without the braces around it.
fn bare(term: &Term) -> String {
    let written = one_line(&term.written(), 200);
    written
        .strip_prefix("{{")
        .and_then(|rest| rest.strip_suffix("}}"))
        .filter(|_| term.expr().is_some())
        .map_or(written.clone(), |inside| inside.trim().into())
}

/// What a stage does, in a few words.
fn summary(stage: &Stage) -> String {
    let names = |names: &mut dyn Iterator<Item = &String>| names.cloned().collect::<Vec<_>>().join(", ");
    let detail = match &stage.action {
        Action::Ask(ask) => match &ask.audience {
            Audience::One(agent) => bare(agent),
            Audience::Each { fan_out, .. } => for_each(fan_out),
            Audience::Panel(panel) => {
                let asked = panel.agents.as_ref().map_or("all agents".into(), bare);
                format!("{asked}{}", if panel.quorum.is_some() { ", with a quorum" } else { "" })
            }
        },
        Action::Judge(judge) => names(&mut judge.questions.iter().map(|question| &question.name.text)),
        Action::Set(lets) => names(&mut lets.iter().map(|binding| &binding.name.text)),
        Action::Parallel(branches) => names(&mut branches.iter().map(|branch| &branch.name.text)),
        Action::Call(call) => {
            let file = call.workflow.file().rsplit('/').next().unwrap_or_default();
            call.fan_out.as_ref().map_or(file.into(), |fan_out| format!("{file} {}", for_each(fan_out)))
        }
        Action::Read(read) => bare(read.term()),
        Action::Exec(exec) => bare(&exec.program),
        Action::Human(human) => names(&mut human.options.iter().map(|option| &option.name)),
        Action::Finish(finish) => finish
            .fields
            .iter()
            .find(|(key, _)| key.text == "exit")
            .map(|(_, code)| format!("exit {}", bare(code)))
            .unwrap_or_default(),
    };
    let place = match &stage.action {
        Action::Ask(ask) if ask.writes => ", writing in a copy",
        Action::Ask(ask) if ask.on.is_some() => ", in a copy",
        Action::Exec(exec) if exec.on.is_some() => ", confined",
        _ => "",
    };
    one_line(&format!("{} {detail}{place}", stage.kind().name()), 120)
}

fn for_each(FanOut { each, limit, .. }: &FanOut) -> String {
    format!("for each of {}, {} at most", bare(&each.over), bare(limit))
}

fn cap(stage: &Stage) -> Option<String> {
    stage.max_visits.as_ref().map(|cap| format!("max-visits: {}", bare(cap)))
}

fn gate(workflow: &Workflow, routes: &[Route], route: &Route) -> String {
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
