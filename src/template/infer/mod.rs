//! Works out the type of a term, and reports what cannot be right.

mod comparisons;
mod conditions;
mod doubts;
mod expressions;
pub(super) mod filters;
pub(super) mod gives;
mod macros;
mod statements;
pub mod watcher;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::ast::{Macro, Stmt};
use super::types::{Type, Words};
use super::{Body, Origin, Term};
use crate::diagnostic::{Code, Problems, Span};
use crate::text::Hint;
use watcher::TypeWatcher;

/// The variables that every path has written, and what is known of them.
pub type Variables = HashMap<String, Type>;

/// Names bound on top of the variables. The last of a name counts.
pub type Locals = Vec<(String, Type)>;

/// What a workflow knows beyond its variables.
pub trait Surroundings {
    fn built_in(&self, name: &str) -> Option<Type>;
    fn built_in_names(&self) -> Vec<&str>;
    /// A stage that writes the variable on some path.
    fn writer(&self, name: &str) -> Option<&str>;
    /// A hint, if no agent has this name.
    fn unknown_agent(&self, name: &str) -> Option<Hint>;
    /// Whether the workflow reads a field or key of this name.
    fn is_looked_up(&self, name: &str) -> bool;

    /// There is one only for an editor.
    fn watcher(&self) -> Option<&TypeWatcher> {
        None
    }

    /// Where a variable is declared or written.
    fn written_at(&self, _name: &str) -> Vec<Span> {
        Vec::new()
    }
}

pub struct Infer<'a> {
    surroundings: &'a dyn Surroundings,
    variables: &'a Variables,
    locals: Locals,
    origin: Origin,
    in_gate: bool,
    /// Under `default` or `is defined`.
    lenient: bool,
    /// In a loop's body, with no `with` or `set` block in between.
    may_jump: bool,
    macros: Vec<(Arc<Macro>, Origin)>,
    /// Those whose bodies are being checked, outermost first.
    called_macros: Vec<String>,
    macro_calls: usize,
    /// How many tests such as `is string` were met.
    type_tests: usize,
    problems: &'a mut Problems,
}

/// The pseudo-variable that records an `'x' in agents` on the way here.
fn agent_fact(name: &str) -> String {
    format!("<agent {name}>")
}

/// No variables, and no agents to check.
struct Nothing;

impl Surroundings for Nothing {
    fn built_in(&self, _: &str) -> Option<Type> {
        None
    }

    fn built_in_names(&self) -> Vec<&str> {
        Vec::new()
    }

    fn writer(&self, _: &str) -> Option<&str> {
        None
    }

    fn unknown_agent(&self, _: &str) -> Option<Hint> {
        None
    }

    fn is_looked_up(&self, _: &str) -> bool {
        false
    }
}

impl Term {
    /// Checks a term outside any workflow, which sees only these names.
    pub fn check_names(&self, names: &[&str], problems: &mut Problems) {
        let locals = names.iter().map(|name| (name.to_string(), Type::Any)).collect();
        Infer::new(self, &Nothing, &Variables::new(), &locals, problems).term(self);
    }
}

impl<'a> Infer<'a> {
    pub fn new(
        term: &Term,
        surroundings: &'a dyn Surroundings,
        variables: &'a Variables,
        locals: &Locals,
        problems: &'a mut Problems,
    ) -> Self {
        let locals = locals.clone();
        let origin = term.origin.clone();
        Self {
            surroundings,
            variables,
            locals,
            origin,
            in_gate: false,
            lenient: false,
            may_jump: false,
            macros: Vec::new(),
            called_macros: Vec::new(),
            macro_calls: 0,
            type_tests: 0,
            problems,
        }
    }

    pub fn term(&mut self, term: &Term) -> Type {
        match &term.body {
            Body::Expr(expr) => self.expr(expr).bounded(),
            Body::Text(body) => {
                self.block(body);
                Type::Text(Words { filled: always_prints(body), ..Words::default() })
            }
        }
    }

    /// Checks that the words of a type can name agents.
    pub fn agent_names(&mut self, of: &Type) {
        self.only_agents(of, &(0..0));
        for name in of.words().listed.iter().filter(|_| !of.words().declared) {
            self.agent_name(name, &(0..0));
        }
    }

    fn only_agents(&mut self, of: &Type, at: &Range<usize>) {
        if let Some(word) = of.words().not_agents.first().filter(|_| !self.lenient) {
            let help = format!("rule it out first, with an edge or an `if` that tests for '{word}'");
            self.report(at, Code::UnknownAgent, format!("this may be `{word}`, which is no agent"), help);
        }
    }

    fn agent_name(&mut self, name: &str, at: &Range<usize>) {
        if self.lenient || self.find(&agent_fact(name)).is_some() {
            return;
        }
        if let Some(help) = self.surroundings.unknown_agent(name) {
            self.report(at, Code::UnknownAgent, format!("no agent is named `{name}`"), help);
        }
    }

    fn report(&mut self, at: &Range<usize>, code: Code, message: String, help: impl Into<Hint>) -> Type {
        self.problems.add(&self.origin.locate(at), code, message, help);
        Type::Any
    }

    fn unknown<S: AsRef<str>>(
        &mut self,
        at: &Range<usize>,
        code: Code,
        message: String,
        word: &str,
        known: impl IntoIterator<Item = S>,
    ) -> Type {
        self.problems.unknown(&self.origin.locate(at), code, message, word, known);
        Type::Any
    }

    fn find(&self, name: &str) -> Option<Type> {
        let local = self.locals.iter().rev().find(|(local, _)| local == name).map(|(_, of)| of);
        local.or(self.variables.get(name)).cloned().or_else(|| self.surroundings.built_in(name))
    }

    fn scoped<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.locals.len();
        let result = check(self);
        self.locals.truncate(mark);
        result
    }
}

fn always_prints(body: &[Stmt]) -> bool {
    body.iter().any(|stmt| match stmt {
        Stmt::Text(text) => !text.is_empty(),
        Stmt::If { then, otherwise, .. } => always_prints(then) && always_prints(otherwise),
        _ => false,
    })
}

/// The type of `loop`.
pub fn loop_type() -> Type {
    let counts = ["index", "index0", "revindex", "revindex0", "length"].map(|name| (name, Type::WHOLE));
    Type::record(counts.into_iter().chain([("first", Type::Bool), ("last", Type::Bool)]))
}
