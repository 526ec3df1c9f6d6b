//! Follows types along every path of a workflow, and into the workflows that it calls.

mod ask;
mod call;
mod context;
mod flow;
mod stage;
mod terms;
mod variables;

use std::collections::HashMap;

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
struct CheckedCall {
    signature: Signature,
    /// The record that such a call gives.
    result: Type,
    problems: Problems,
}

struct Checker<'a> {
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
    Checker { agents, watcher, checked: HashMap::new() }.workflow(root, signature).1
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
        if let Some(known) = earlier.iter().find(|known| known.signature == signature) {
            return (known.result.clone(), known.problems.clone());
        }
        let context = Context::bare(self.agents, self.watcher);
        let mut walk =
            Walk { checker: self, context, problems: Problems::default(), declared: Variables::new() };
        let result = walk.workflow(workflow, &signature);
        let problems = walk.problems.sorted();
        let checked = CheckedCall { signature, result: result.clone(), problems: problems.clone() };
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
