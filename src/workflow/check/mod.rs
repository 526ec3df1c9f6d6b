//! Follows types along every path of a workflow, and into the workflows that it calls.

mod ask;
mod call;
mod context;
mod flow;
mod stage;
mod terms;
mod variables;

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::params::Values;
use super::{Param, SystemPrompts, Workflow};
use crate::diagnostic::Problems;
use crate::template::infer::watcher::TypeWatcher;
use crate::template::infer::{Locals, Variables};
use crate::template::types::Type;
use crate::text::Hint;
use context::Context;

/// Gives a hint for a name that cannot be an agent's.
pub type AgentCheck<'a> = &'a (dyn Fn(&str) -> Option<Hint> + Sync);

/// The types of a call's arguments, by the called workflow's params.
type Signature = Vec<Option<Type>>;

/// A workflow is checked once for each signature that it is called with, up to this many.
const MOST_SIGNATURES: usize = 32;

/// What a check of a workflow found for one signature.
#[derive(Clone, Debug)]
pub struct CheckedCall {
    signature: Signature,
    /// The record that such a call gives.
    result: Type,
    problems: Problems,
}

struct Checker<'a> {
    /// How often a result has depended on who the agents are.
    agent_lookups: &'a AtomicUsize,
    agents: AgentCheck<'a>,
    watcher: Option<&'a TypeWatcher>,
    checked: HashMap<String, Vec<CheckedCall>>,
}

/// `params` are the values of a run; without them, a param with no default may be anything.
pub fn workflow(root: &Workflow, params: Option<&Values>, agents: AgentCheck) -> Problems {
    watched(root, params, agents, None)
}

pub fn watched(
    root: &Workflow,
    params: Option<&Values>,
    agents: AgentCheck,
    watcher: Option<&TypeWatcher>,
) -> Problems {
    let given = |param: &Param| Some(Type::of_scalar(params?.get(&param.name.text)?));
    let signature = root
        .params
        .iter()
        .map(|param| given(param).filter(|of| *of != Type::Any && *of != Type::none()))
        .collect();
    let agent_lookups = &AtomicUsize::new(0);
    let agents = &|name: &str| {
        agent_lookups.fetch_add(1, Relaxed);
        agents(name)
    };
    Checker { agents, agent_lookups, watcher, checked: HashMap::new() }.workflow(root, signature).1
}

pub fn system_prompts(prompts: &SystemPrompts) -> Problems {
    let mut problems = Problems::default();
    prompts.returns.check_names(&["prompt", "shape", "notes"], &mut problems);
    prompts
        .repair
        .check_names(&["resumed", "prompt", "answer", "problem", "whole", "structured"], &mut problems);
    prompts.judge.check_names(&["state", "questions", "shape"], &mut problems);
    problems
}

impl Checker<'_> {
    /// The record that a call gives, and what is wrong with the workflow for these arguments.
    fn workflow(&mut self, workflow: &Workflow, mut signature: Signature) -> (Type, Problems) {
        let earlier = self.checked.entry(workflow.file().into()).or_default();
        if earlier.len() >= MOST_SIGNATURES {
            signature.fill(Some(Type::Any));
        }
        let find = |among: &[CheckedCall]| among.iter().find(|known| known.signature == signature).cloned();
        // What an earlier check found tells a watcher nothing.
        let shared = find(&crate::locked(&workflow.checked)).filter(|_| self.watcher.is_none());
        let own = find(earlier).filter(|_| shared.is_none());
        self.agent_lookups.fetch_add(usize::from(own.is_some()), Relaxed);
        if let Some(CheckedCall { result, problems, .. }) = shared.or(own) {
            return (result, problems);
        }
        let (context, lookups_before) =
            (Context::bare(self.agents, self.watcher), self.agent_lookups.load(Relaxed));
        let mut walk =
            Walk { checker: self, context, problems: Problems::default(), declared: Variables::new() };
        let result = walk.workflow(workflow, &signature);
        let problems = walk.problems.sorted();
        let checked = CheckedCall { signature, result: result.clone(), problems: problems.clone() };
        let mut shared = crate::locked(&workflow.checked);
        if self.agent_lookups.load(Relaxed) == lookups_before && shared.len() < 4 * MOST_SIGNATURES {
            shared.push(checked.clone());
        }
        self.checked.entry(workflow.file().into()).or_default().push(checked);
        (result, problems)
    }
}

/// One workflow under one signature.
struct Walk<'c, 'a> {
    checker: &'c mut Checker<'a>,
    context: Context<'a>,
    problems: Problems,
    /// Each variable's one type: all that is written to it, joined.
    declared: Variables,
}

/// Where a term stands.
#[derive(Clone, Copy)]
struct At<'v> {
    variables: &'v Variables,
    locals: &'v Locals,
}

impl<'v> At<'v> {
    /// Outside any `each` or gate.
    fn top(variables: &'v Variables) -> Self {
        const NO_LOCALS: &Locals = &Vec::new();
        Self { variables, locals: NO_LOCALS }
    }

    /// With these locals in place of its own.
    fn with(self, locals: &'v Locals) -> Self {
        Self { locals, ..self }
    }
}
