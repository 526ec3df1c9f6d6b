//! Expressions and prompts: minijinja, with types ahead of a run and no silent `undefined` in it.
//!
//! A template is parsed into [`ast`], which the type checker reads. To evaluate it, [`strict`] prints
//! it back as minijinja source in which every look-up and comparison goes through a guard.

pub mod ast;
pub mod citations;
pub mod conversation;
pub mod diff;
mod environment;
mod fault;
mod filters;
mod guards;
pub mod infer;
mod lower;
pub mod markdown;
mod origin;
mod strict;
pub mod types;
pub mod unfinished;
pub mod value;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use minijinja::Value;

use crate::diagnostic::{Code, Problems, Source, Span};
use ast::{Expr, Kind, Stmt};
use environment::Compiled;
pub use environment::fuel_spent;
pub use fault::{Fault, FaultKind};
pub use guards::UNGUARDED;
pub use origin::Origin;
pub use strict::{Constant, LONGEST_PATTERN, WHOLE};

/// A prompt with all its includes in place. Prompts that include each other can multiply.
const LARGEST_TEMPLATE: usize = 8 * crate::text::MIB;

/// Finds the value of a name.
pub type Names<'a> = &'a dyn Fn(&str) -> Option<Value>;

/// Compiles the prompt that an `{% include %}` names, or reports why not.
pub type Includes<'a> = &'a mut dyn FnMut(&str, &Span) -> Arc<Term>;

/// A literal, an expression or a text template.
#[derive(Debug)]
pub struct Term {
    pub body: Body,
    pub origin: Origin,
    /// Every name that it mentions.
    pub names: BTreeSet<String>,
    /// Every `a.b` that it reads. A name that is used as a whole has the field [`WHOLE`].
    pub paths: BTreeSet<String>,
    pub literals: Vec<Constant>,
    strict: String,
    compiled: Compiled,
}

#[derive(Debug)]
pub enum Body {
    Expr(Expr),
    Text(Vec<Stmt>),
}

impl Term {
    pub fn literal(value: Value, span: &Span) -> Self {
        let body = Body::Expr(Expr { kind: Kind::Const(value), range: 0..0 });
        Self {
            body,
            origin: Origin::whole(span),
            names: BTreeSet::new(),
            paths: BTreeSet::new(),
            literals: Vec::new(),
            strict: String::new(),
            compiled: Compiled::default(),
        }
    }

    /// Stands in for what had a mistake, so that checking goes on.
    pub fn invalid(span: &Span) -> Self {
        Self { body: Body::Expr(Expr { kind: Kind::Invalid, range: 0..0 }), ..Self::literal(().into(), span) }
    }

    /// A bare expression, as `when=` takes.
    pub fn expression(text: &str, span: &Span, problems: &mut Problems) -> Self {
        let origin = Origin::string(text, span);
        Self::new(Body::Expr(lower::expression(text, &origin, problems)), origin)
    }

    /// A KDL string. One `{{ … }}` and nothing else keeps the expression's type.
    pub fn string(text: &str, span: &Span, includes: Includes, problems: &mut Problems) -> Self {
        if !text.contains('{') {
            return Self::literal(text.into(), span);
        }
        let origin = Origin::string(text, span);
        match <[Stmt; 1]>::try_from(lower::template(text, &origin, includes, problems)) {
            Ok([Stmt::Emit(expr)]) => Self::new(Body::Expr(expr), origin),
            Ok(one) => Self::text(one.into(), origin, problems),
            Err(many) => Self::text(many, origin, problems),
        }
    }

    pub fn file(source: &Arc<Source>, includes: Includes, problems: &mut Problems) -> Self {
        let origin = Origin::file(source);
        Self::text(lower::template(&source.text, &origin, includes, problems), origin, problems)
    }

    /// Renders a built-in prompt that no workflow sees.
    pub fn render_built_in(text: &str, values: &serde_json::Value) -> Result<String, String> {
        let term = Self::file(
            &Source::new("built-in prompt", text),
            &mut |_, at| Self::invalid(at).into(),
            &mut Problems::default(),
        );
        Ok(term.render(&|name| values.get(name).map(value::from))?)
    }

    fn text(body: Vec<Stmt>, origin: Origin, problems: &mut Problems) -> Self {
        if strict::included_size(&body) > LARGEST_TEMPLATE {
            let message = "with its includes, this template is larger than 8 MiB";
            problems.add(&origin.span, Code::TooLarge, message, "include less");
            return Self::invalid(&origin.span);
        }
        Self::new(Body::Text(body), origin)
    }

    fn new(body: Body, origin: Origin) -> Self {
        let printed = match &body {
            Body::Expr(expr) => strict::expression(expr),
            Body::Text(body) => strict::template(body),
        };
        Self {
            body,
            origin,
            names: printed.names,
            paths: printed.paths,
            literals: printed.literals,
            strict: printed.source,
            compiled: Compiled::default(),
        }
    }

    pub fn span(&self) -> &Span {
        &self.origin.span
    }

    pub fn expr(&self) -> Option<&Expr> {
        match &self.body {
            Body::Expr(expr) => Some(expr),
            Body::Text(_) => None,
        }
    }

    pub fn constant(&self) -> Option<&Value> {
        self.expr()?.constant()
    }

    /// As the author wrote it.
    pub fn written(&self) -> String {
        self.origin.text().map_or_else(|| self.constant().map(value::text).unwrap_or_default(), str::to_owned)
    }

    pub fn eval(&self, names: Names) -> Result<Value, Fault> {
        let result = match (self.constant(), &self.body) {
            (Some(value), _) => return Ok(value.clone()),
            (_, Body::Expr(Expr { kind: Kind::Name(name), .. })) => {
                return names(name).ok_or_else(|| self.fault(&format!("`{name}` has no value")));
            }
            (_, Body::Expr(_)) => environment::evaluate(&self.strict, &self.compiled, &self.names, names),
            (_, Body::Text(_)) => {
                environment::render(&self.strict, &self.compiled, &self.names, names).map(Value::from)
            }
        };
        result.map_err(|environment::Failed { kind, reason, .. }| {
            let place = (kind != FaultKind::TooMuchWork).then(|| self.place_of_fault(names)).flatten();
            Fault { kind, reason, span: place.unwrap_or(self.span().clone()) }
        })
    }

    /// Evaluates it once more, with each step on a line of its own.
    fn place_of_fault(&self, names: Names) -> Option<Span> {
        let (source, places) = strict::by_line(self);
        let failed = match self.body {
            Body::Expr(_) => environment::evaluate(&source, &Compiled::default(), &self.names, names).err(),
            Body::Text(_) => environment::render(&source, &Compiled::default(), &self.names, names).err(),
        };
        places.get(failed?.line?.checked_sub(2)?).cloned()
    }

    pub fn render(&self, names: Names) -> Result<String, Fault> {
        self.eval(names).map(|value| value::text(&value))
    }

    /// Evaluates and converts, or says that the value is not `wanted`.
    pub fn eval_as<T>(
        &self,
        names: Names,
        wanted: &str,
        convert: impl Fn(&Value) -> Option<T>,
    ) -> Result<T, Fault> {
        let value = self.eval(names)?;
        convert(&value)
            .ok_or_else(|| self.fault(&format!("this must be {wanted}, but is {}", value::brief(&value))))
    }

    pub fn holds(&self, names: Names) -> Result<bool, Fault> {
        self.eval_as(names, "a boolean", value::boolean)
    }

    pub fn fault(&self, reason: &str) -> Fault {
        Fault { kind: FaultKind::Other, reason: reason.into(), span: self.span().clone() }
    }
}

impl Expr {
    pub fn names(&self) -> BTreeSet<String> {
        strict::expression(self).names
    }

    /// Evaluates a part of a term on its own.
    pub fn eval(&self, names: Names) -> Result<Value, String> {
        let printed = strict::expression(self);
        environment::evaluate(&printed.source, &Compiled::default(), &printed.names, names)
            .map_err(|failed| failed.reason)
    }
}
