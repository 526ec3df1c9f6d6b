//! Follows types along every path of a workflow, and into the workflows that it calls.

mod ask;
mod flow;
mod stage;

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::params::Values;
use super::{
    Assertion, BUILT_IN_NAMES, Each, FanOut, Name, Param, Roster, Stage, SystemPrompts, Workflow, budget,
};
use crate::diagnostic::{Code, Problems, Span};
use crate::template::infer::watcher::{Role, Sighting, Watcher};
use crate::template::infer::{Infer, Locals, Surroundings, Variables, loop_type};
use crate::template::types::{Scale, Type, Words};
use crate::template::{Term, value};
use crate::text::Hint;

/// Gives a hint for a name that cannot be an agent's.
pub type AgentCheck<'a> = &'a (dyn Fn(&str) -> Option<Hint> + Sync);

/// The types of a call's arguments, by the called workflow's params.
type Signature = Vec<Option<Type>>;

/// A workflow is checked once for each signature that it is called with, up to this many.
const MOST_SIGNATURES: usize = 32;

/// A signature, the record that a call with it gives, and what is wrong for it.
pub type Checked = (Signature, Type, Problems);

struct Checker<'a> {
    /// How often a result has depended on who the agents are.
    agent_lookups: &'a AtomicUsize,
    agents: AgentCheck<'a>,
    watcher: Option<&'a Watcher>,
    checked: HashMap<String, Vec<Checked>>,
}

/// `params` are the values of a run; without them, a param with no default may be anything.
pub fn workflow(root: &Workflow, params: Option<&Values>, agents: AgentCheck) -> Problems {
    watched(root, params, agents, None)
}

pub fn watched(
    root: &Workflow,
    params: Option<&Values>,
    agents: AgentCheck,
    watcher: Option<&Watcher>,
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
        let find = |among: &[Checked]| among.iter().find(|(known, ..)| *known == signature).cloned();
        // What an earlier check found tells a watcher nothing.
        let shared = find(&crate::locked(&workflow.checked)).filter(|_| self.watcher.is_none());
        let own = find(earlier).filter(|_| shared.is_none());
        self.agent_lookups.fetch_add(usize::from(own.is_some()), Relaxed);
        if let Some((_, result, problems)) = shared.or(own) {
            return (result, problems);
        }
        let (context, lookups_before) =
            (Context::bare(self.agents, self.watcher), self.agent_lookups.load(Relaxed));
        let mut walk =
            Walk { checker: self, context, problems: Problems::default(), declared: Variables::new() };
        let result = walk.workflow(workflow, &signature);
        let problems = walk.problems.sorted();
        let checked = (signature, result.clone(), problems.clone());
        let mut shared = crate::locked(&workflow.checked);
        if self.agent_lookups.load(Relaxed) == lookups_before && shared.len() < 4 * MOST_SIGNATURES {
            shared.push(checked.clone());
        }
        self.checked.entry(workflow.file().into()).or_default().push(checked);
        (result, problems)
    }
}

struct Context<'a> {
    agents: AgentCheck<'a>,
    built_in: HashMap<&'static str, Type>,
    writers: HashMap<String, String>,
    keys_read: HashSet<String>,
    watcher: Option<&'a Watcher>,
    /// By variable, and only for a watcher.
    written_at: HashMap<String, Vec<Span>>,
}

impl<'a> Context<'a> {
    fn bare(agents: AgentCheck<'a>, watcher: Option<&'a Watcher>) -> Self {
        Self {
            agents,
            built_in: HashMap::new(),
            writers: HashMap::new(),
            keys_read: HashSet::new(),
            watcher,
            written_at: HashMap::new(),
        }
    }

    /// What params, `require`s and `var`s can see.
    fn start(&mut self, workflow: &Workflow) {
        self.built_in.insert("task", Type::text());
        self.built_in.extend(workflow.reads_the_budget().then(|| (budget::NAME, budget::of_type())));
        self.built_in.extend(BUILT_IN_NAMES.iter().filter_map(|name| Some((*name, Roster::type_of(name)?))));
        if self.watcher.is_some() {
            for name in workflow.variables() {
                self.written_at.entry(name.text.clone()).or_default().push(name.span.clone());
            }
        }
    }

    /// What stages can see as well.
    fn enter(&mut self, workflow: &Workflow) {
        let visits = workflow.stages().map(|stage| (stage.name.text.as_str(), Type::WHOLE));
        self.built_in.insert("visits", Type::record(visits));
        let round = Type::record([
            ("round", Type::WHOLE),
            ("stage", Type::text()),
            ("totalMs", Type::WHOLE),
            ("agents", Type::WHOLE.by_agent()),
            ("judgeMs", Type::WHOLE.optional()),
        ]);
        let run = [
            ("agent_calls", Type::WHOLE),
            ("judge_calls", Type::WHOLE),
            ("judge", Type::text().optional()),
            ("dropped", Type::agent().list()),
            ("timings", Type::record([("totalMs", Type::WHOLE), ("rounds", round.list())])),
        ];
        self.built_in.insert("run", Type::record(run));
        self.keys_read =
            workflow.paths_read.iter().flat_map(|path| path.split('.').skip(1)).map(str::to_owned).collect();
        for stage in workflow.stages() {
            for name in stage.writes() {
                self.writers.entry(name.text.clone()).or_insert_with(|| stage.name.text.clone());
            }
        }
    }
}

impl Surroundings for Context<'_> {
    fn built_in(&self, name: &str) -> Option<Type> {
        self.built_in.get(name).cloned()
    }

    fn built_in_names(&self) -> Vec<&str> {
        self.built_in.keys().copied().collect()
    }

    fn writer(&self, name: &str) -> Option<&str> {
        self.writers.get(name).map(String::as_str)
    }

    fn unknown_agent(&self, name: &str) -> Option<Hint> {
        (self.agents)(name)
    }

    fn is_looked_up(&self, name: &str) -> bool {
        self.keys_read.contains(name)
    }

    fn watcher(&self) -> Option<&Watcher> {
        self.watcher
    }

    fn written_at(&self, name: &str) -> Vec<Span> {
        self.written_at.get(name).cloned().unwrap_or_default()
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
struct At<'v>(&'v Variables, &'v Locals);

const NO_LOCALS: &Locals = &Vec::new();

impl Walk<'_, '_> {
    fn infer<'s>(&'s mut self, term: &Term, At(variables, locals): At<'s>) -> Infer<'s> {
        Infer::new(term, &self.context, variables, locals, &mut self.problems)
    }

    fn term(&mut self, term: &Term, at: At) -> Type {
        self.infer(term, at).term(term)
    }

    fn gate(&mut self, term: &Term, at: At) -> [Locals; 2] {
        self.infer(term, at).gate(term)
    }

    fn assertion(&mut self, assertion: &Assertion, at: At) {
        let [_, failing] = self.gate(&assertion.condition, at);
        self.term(&assertion.message, At(at.0, &[at.1.clone(), failing].concat()));
    }

    fn mismatch(&mut self, term: &Term, wanted: &str, found: &Type) -> Type {
        let (code, help): (_, String) = match (found, term.constant().and_then(|value| value.as_str())) {
            (Type::Optional(_), _) => {
                (Code::MaybeNone, "test it with `is not none` first, or add `| default(…)`".into())
            }
            (_, Some(word)) if word.parse::<f64>().is_ok() => {
                (Code::TypeMismatch, "write it without quotes".into())
            }
            (_, Some(word)) if word.contains(',') => {
                (Code::TypeMismatch, "write a list: \"{{ ['a', 'b'] }}\"".into())
            }
            (_, Some(word)) => (Code::TypeMismatch, format!("to use a variable, write \"{{{{ {word} }}}}\"")),
            _ => (
                Code::TypeMismatch,
                "a string that is one {{ … }} and nothing else keeps the expression's type".into(),
            ),
        };
        self.problems.add(term.span(), code, format!("this must be {wanted}, but it is {found}"), help);
        Type::Any
    }

    /// Checks that a term is a `like`, and never none.
    fn wanted(&mut self, term: &Term, like: &Type, at: At) -> Type {
        let of = self.term(term, at);
        if fits(&of, like) { of } else { self.mismatch(term, &like.to_string(), &of) }
    }

    /// A count or a number of seconds.
    fn amount(&mut self, term: &Term, like: &Type, least: f64, at: At) {
        self.wanted(term, like, at);
        if term.constant().and_then(value::number).is_some_and(|number| number < least) {
            self.problems.add(
                term.span(),
                Code::BadValue,
                "this number is too small",
                format!("use {least} or more"),
            );
        }
    }

    /// The words of a term that gives one text, a list of them, or a map's keys.
    fn words(&mut self, term: &Term, at: At) -> Words {
        let of = self.term(term, at);
        match of.item().unwrap_or(of.clone()) {
            word @ (Type::Text(_) | Type::Any | Type::Never) => word.words(),
            _ => self.mismatch(term, "text or a list of texts", &of).words(),
        }
    }

    /// The locals inside an `each`, and the type of its items.
    fn each(&mut self, each: Option<&Each>, at: At) -> (Locals, Type) {
        let mut locals = at.1.clone();
        let Some(each) = each else { return (locals, Type::Never) };
        let over = self.term(&each.over, at);
        let entry = over.entry().filter(|_| !over.is_unknown() || each.names.len() == 2);
        let item = match (&entry, over.item()) {
            (Some([name, value]), _) => Type::record([("name", name.clone()), ("value", value.clone())]),
            (None, Some(item)) if each.names.len() != 2 => item,
            _ => self.mismatch(
                &each.over,
                if each.names.len() == 2 { "a map" } else { "a list or a map" },
                &over,
            ),
        };
        let bound = if each.names.len() == 2 {
            entry.unwrap_or([Type::Any, Type::Any]).into()
        } else {
            vec![item.clone()]
        };
        locals.extend(each.names.iter().cloned().zip(bound));
        locals.push(("loop".into(), loop_type()));
        if let Some(watcher) = self.context.watcher {
            locals.extend(each.names.iter().map(|name| watcher.bind(name, each.over.span())));
        }
        if let Some(filter) = &each.filter {
            let [holding, _] = self.gate(filter, At(at.0, &locals));
            locals.extend(holding);
        }
        if let Some(order) = &each.order {
            let of = self.term(order, At(at.0, &locals));
            if matches!(of, Type::Record(_) | Type::Map(..) | Type::Optional(_)) {
                self.mismatch(order, "a number, a text, a boolean or a list of them", &of);
            }
            self.infer(order, At(at.0, &locals)).sortable(&of, &(0..0));
        }
        (locals, item)
    }

    fn fan_out(&mut self, fan_out: &FanOut, at: At) -> (Locals, Type) {
        self.amount(&fan_out.limit, &Type::WHOLE, 0.0, at);
        self.amount(&fan_out.concurrency, &Type::WHOLE, 1.0, at);
        self.each(Some(&fan_out.each), at)
    }

    fn write(&mut self, name: &Name, mut of: Type, variables: &mut Variables) {
        let declared = self.declared.entry(name.text.clone()).or_insert(Type::Never);
        match declared.join(&of) {
            Some(joined) => *declared = joined.bounded(),
            None => {
                let message = format!("`{}` is {declared}, but this writes {of}", name.text);
                self.problems.add(
                    &name.span,
                    Code::TypeMismatch,
                    message,
                    "a variable has one type; use another name",
                );
                of = Type::Any;
            }
        }
        if let Some(watcher) = self.context.watcher {
            let (span, of) = (name.span.clone(), of.clone());
            watcher.sight(Sighting { span, role: Role::Variable, of, written_at: Vec::new() });
        }
        variables.insert(name.text.clone(), of.bounded());
    }

    /// The variables that a workflow starts with.
    fn settings(&mut self, workflow: &Workflow, signature: &Signature) -> Variables {
        self.context.start(workflow);
        let mut variables = Variables::new();
        for (param, given) in workflow.params.iter().zip(signature) {
            let default = param.default.as_ref().map(|default| self.term(default, At(&variables, NO_LOCALS)));
            let of = match given.clone().or(default).unwrap_or(Type::Any) {
                _ if !param.one_of.is_empty() => {
                    Type::Text(Words { listed: param.one_of.clone().into(), ..Words::none() }.declared())
                }
                // Whoever runs it can set these to anything of their kind.
                Type::Text(words) if !words.declared && !words.agents => {
                    let only = words.listed.first().filter(|_| words.listed.len() == 1);
                    let setting = only.map(|word| word.as_str().into()).or(words.setting);
                    Type::Text(Words { setting, ..Words::default() })
                }
                of if given.is_none() && of == Type::none() => Type::Any,
                of => of,
            };
            self.write(&param.name, of, &mut variables);
        }
        for (name, value) in &workflow.vars {
            let of = self.term(value, At(&variables, NO_LOCALS));
            self.write(name, of, &mut variables);
        }
        workflow.requires.iter().for_each(|require| self.assertion(require, At(&variables, NO_LOCALS)));
        for cap in workflow.stages().filter_map(|stage: &Stage| stage.max_visits.as_ref()) {
            if cap
                .names
                .iter()
                .all(|name| variables.contains_key(name) || self.context.built_in.contains_key(name.as_str()))
            {
                self.amount(cap, &Type::WHOLE, 0.0, At(&variables, NO_LOCALS));
            }
        }
        self.context.enter(workflow);
        variables
    }
}

fn fits(of: &Type, like: &Type) -> bool {
    match (of, like) {
        (Type::Optional(_), _) if !matches!(like, Type::Optional(_) | Type::Any) => false,
        (Type::Number { whole: false, .. }, Type::Number { whole: true, scale: Scale::Free }) => false,
        _ => of.join(like).is_some(),
    }
}
