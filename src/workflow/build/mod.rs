//! Reads KDL nodes into the model, following includes, prompts and calls. After a mistake it goes on
//! with a stand-in, so that one pass finds them all.

mod actions;
mod ask;
mod constants;
mod doubts;
mod exit_codes;
mod judge;
mod parts;
mod settings;
mod stage;
mod terms;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use indexmap::IndexSet;

use super::sources::{Compiler, FrozenSources, Wanted};
use super::{Action, Name, Stage, SystemPrompts, TaskKind, Workflow, grammar, graph};
use crate::diagnostic::{Code, Problems, Source, Span};
use crate::syntax::Node;
use crate::template::Constant;
pub use parts::{Findings, Parts};

/// The most files in a chain of calls, includes and prompt includes.
const LONGEST_CHAIN: usize = 16;

struct Builder<'a> {
    compiler: &'a Compiler<'a>,
    found: Findings,
    /// The files being read, outermost first.
    chain: Vec<String>,
    /// The names and paths that the current workflow's terms mention.
    mentioned: BTreeSet<String>,
    literals: IndexSet<Constant>,
}

pub fn build(entry: &Arc<Source>, compiler: &Compiler) -> (Arc<Workflow>, SystemPrompts, Findings) {
    let mut builder = Builder::new(entry, compiler);
    let root = builder.workflow(entry);
    let [returns, repair, judge] = ["returns", "repair", "judge"]
        .map(|name| builder.prompt(&format!("builtin:system/{name}.md"), &root.name.span));
    (root, SystemPrompts { returns, repair, judge }, builder.found)
}

pub fn fragment(source: &Arc<Source>, compiler: &Compiler) -> Problems {
    let mut builder = Builder::new(source, compiler);
    builder.fragment(source, &mut settings::Settings::default());
    builder.found.problems.sorted()
}

impl<'a> Builder<'a> {
    fn new(entry: &Arc<Source>, compiler: &'a Compiler<'a>) -> Self {
        let texts = [(entry.name.clone(), entry.text.clone())].into();
        let found = Findings {
            files: FrozenSources { entry: entry.name.clone(), texts, ..FrozenSources::default() },
            ..Findings::default()
        };
        Self {
            compiler,
            found,
            chain: vec![entry.name.clone()],
            mentioned: BTreeSet::new(),
            literals: IndexSet::new(),
        }
    }

    /// Reads the file that `reference`, written at `at`, leads to.
    fn follow<T>(
        &mut self,
        reference: &str,
        at: &Span,
        wanted: Wanted,
        read: impl FnOnce(&mut Self, &Arc<Source>) -> T,
    ) -> Option<T> {
        let source = match self.compiler.sources.open(&at.source.name, reference, wanted) {
            Ok(source) => source,
            Err(why) => {
                self.found.problems.add(
                    at,
                    Code::UnreadableFile,
                    format!("cannot read `{reference}`: {}", why.reason),
                    why.help,
                );
                return None;
            }
        };
        if self.chain.contains(&source.name) {
            let help = format!(
                "{} leads back to it; to repeat work, loop with `max-visits`",
                self.chain.join(" → ")
            );
            self.found.problems.add(at, Code::Recursion, format!("`{reference}` uses itself"), help);
            return None;
        }
        if self.chain.len() > LONGEST_CHAIN {
            self.found.problems.add(
                at,
                Code::TooLarge,
                format!("files lead more than {LONGEST_CHAIN} deep"),
                "flatten them",
            );
            return None;
        }
        self.found
            .files
            .links
            .entry(at.source.name.clone())
            .or_default()
            .insert(reference.into(), source.name.clone());
        self.found.files.texts.entry(source.name.clone()).or_insert_with(|| source.text.clone());
        self.chain.push(source.name.clone());
        let result = read(self, &source);
        self.chain.pop();
        Some(result)
    }

    fn nodes(&mut self, source: &Arc<Source>, rule: &crate::syntax::grammar::Rule) -> Option<Arc<Vec<Node>>> {
        let (nodes, slips) = self.compiler.parse(source);
        self.found.problems.extend(slips);
        rule.check_children(nodes.as_ref()?, &mut self.found.problems);
        nodes
    }

    fn workflow(&mut self, source: &Arc<Source>) -> Arc<Workflow> {
        self.once(&self.compiler.parts.workflows, source, |builder| builder.workflow_file(source))
    }

    fn workflow_file(&mut self, source: &Arc<Source>) -> Arc<Workflow> {
        let nodes = self.nodes(source, &grammar::FILE);
        if nodes.as_ref().is_some_and(|nodes| nodes.is_empty()) {
            self.found.problems.add(
                &source.span(0..0),
                Code::Missing,
                "this file holds no workflow",
                "write `workflow NAME { … }`",
            );
        }
        let outer = (std::mem::take(&mut self.mentioned), std::mem::take(&mut self.literals));
        let workflow =
            match nodes.as_ref().and_then(|nodes| nodes.iter().find(|node| node.name == "workflow")) {
                Some(node) => Arc::new(self.workflow_node(node)),
                None => broken(&source.span(0..0)),
            };
        (self.mentioned, self.literals) = outer;
        self.doubt(&workflow);
        self.found.workflows.push(workflow.clone());
        workflow
    }

    fn workflow_node(&mut self, node: &Node) -> Workflow {
        if let Some(language) =
            node.prop("language").filter(|language| language.number().is_some_and(|n| n != 1.0))
        {
            let message = format!("this workflow is written in language {}", language.span.text());
            self.found.problems.add(
                &language.span,
                Code::BadValue,
                message,
                "this jev-planner reads language 1; upgrade it",
            );
        }
        let mut settings = settings::Settings::default();
        self.settings(&node.children, &mut settings);
        let stages = self.stages(node, false);
        self.check_stage_names(node, &stages);
        self.check_constants(&stages, &settings);
        for param in settings
            .params
            .iter()
            .filter(|param| !param.ignored && !self.mentioned.contains(&param.name.text))
        {
            let message = format!("the param `{}` is never used", param.name.text);
            self.found.warnings.add(
                &param.name.span,
                Code::UnusedParam,
                message,
                "use it, remove it, or mark it `ignored=#true`",
            );
        }
        let result_names = result_names(stages.iter().map(|(stage, _)| stage));
        let graph = graph::connect(stages, &mut self.found.problems);
        let (rank, in_loop) = graph::survey(&graph, &mut self.found.problems, &mut self.found.warnings);
        let name = node.args.first().map_or(&node.span, |name| &name.span).clone();
        Workflow {
            name: Name { text: node.arg_text(0).unwrap_or_default().into(), span: name },
            description: node
                .child("description")
                .and_then(|node| node.arg_text(0))
                .unwrap_or_default()
                .into(),
            task: match node.text("task") {
                Some("optional") => TaskKind::Optional,
                Some("diff") => TaskKind::Diff,
                _ => TaskKind::Required,
            },
            params: settings.params,
            requires: settings.requires,
            vars: settings.vars,
            unread_codes: exit_codes::unread(&graph),
            literals: self.literals.drain(..).collect(),
            graph,
            rank,
            in_loop,
            result_names,
            paths_read: std::mem::take(&mut self.mentioned),
        }
    }

    fn check_stage_names(&mut self, node: &Node, stages: &[(Stage, graph::Exits)]) {
        if stages.is_empty() {
            self.found.problems.add(
                &node.span,
                Code::Missing,
                "this workflow has no stage",
                "add one, such as `finish done`",
            );
        }
        let all = stages.iter().flat_map(|(stage, _)| stage.with_nested());
        self.distinct("stage", all.map(|stage| &stage.name));
    }

    fn distinct<'n>(&mut self, what: &str, names: impl IntoIterator<Item = &'n Name>) {
        let mut first = HashMap::new();
        for name in names.into_iter().filter(|name| !name.text.is_empty()) {
            if let Some(earlier) =
                first.insert(&name.text, &name.span).filter(|_| !self.found.problems.is_full())
            {
                let help = format!("the other is at {}; rename or remove one", earlier.place());
                self.found.problems.add(
                    &name.span,
                    Code::Duplicate,
                    format!("the {what} `{}` is given twice", name.text),
                    help,
                );
            }
        }
    }
}

/// A workflow with no stages, of which the checker assumes nothing.
fn broken(at: &Span) -> Arc<Workflow> {
    Arc::new(Workflow {
        name: Name { text: String::new(), span: at.clone() },
        description: String::new(),
        task: TaskKind::Optional,
        params: Vec::new(),
        requires: Vec::new(),
        vars: Vec::new(),
        graph: Default::default(),
        rank: Vec::new(),
        in_loop: Vec::new(),
        result_names: Vec::new(),
        paths_read: BTreeSet::new(),
        unread_codes: BTreeSet::new(),
        literals: Vec::new(),
    })
}

fn result_names<'s>(stages: impl Iterator<Item = &'s Stage>) -> Vec<String> {
    let mut own = IndexSet::from(["summary".to_owned()]);
    let mut called = IndexSet::new();
    let mut forwards = false;
    for stage in stages.flat_map(Stage::with_nested) {
        match &stage.action {
            Action::Finish(finish) => {
                forwards |= finish.from.is_some();
                own.extend(finish.fields.iter().map(|(name, _)| name.text.clone()));
            }
            Action::Call(call) if stage.into.is_some() && call.fan_out.is_none() => {
                called.extend(call.workflow.result_names.iter().cloned());
            }
            _ => {}
        }
    }
    own.extend(called.into_iter().filter(|_| forwards));
    own.into_iter().collect()
}
