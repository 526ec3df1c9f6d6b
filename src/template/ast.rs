//! The part of minijinja's syntax that can be checked, owned and with whole spans.

use std::ops::Range;
use std::sync::Arc;

use super::filters::{self, FieldArgs, Filter};
use super::{Term, Value};

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: Kind,
    pub range: Range<usize>,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Const(Value),
    Name(String),
    Field(Box<Expr>, Word),
    Item(Box<Expr>, Box<Expr>),
    Slice(Box<Expr>, Box<[Option<Expr>; 3]>),
    Not(Box<Expr>),
    Negate(Box<Expr>),
    Binary(Op, Box<Expr>, Box<Expr>),
    If { test: Box<Expr>, then: Box<Expr>, otherwise: Box<Expr> },
    Filter(Box<Expr>, Apply),
    Test(Box<Expr>, Apply),
    Call(Apply),
    List(Vec<Expr>),
    Map(Vec<(Expr, Expr)>),
    Invalid,
}

#[derive(Clone, Debug)]
pub struct Word {
    pub text: String,
    pub range: Range<usize>,
}

#[derive(Clone, Debug)]
pub struct Apply {
    pub name: Word,
    pub args: Vec<Expr>,
    pub named: Vec<(String, Expr)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    Equality(&'static str),
    Order(&'static str),
    Arithmetic(&'static str),
    And,
    Or,
    In,
    Concat,
}

#[derive(Debug)]
pub enum Stmt {
    Text(String),
    Emit(Expr),
    For {
        targets: Vec<String>,
        over: Expr,
        filter: Option<Expr>,
        body: Vec<Stmt>,
        otherwise: Vec<Stmt>,
    },
    If {
        test: Expr,
        then: Vec<Stmt>,
        otherwise: Vec<Stmt>,
    },
    Set {
        targets: Vec<String>,
        value: Expr,
    },
    Capture {
        name: String,
        body: Vec<Stmt>,
    },
    /// A block whose `set`s end with it.
    Scope(Vec<Stmt>),
    Macro(Arc<Macro>),
    Include(Arc<Term>),
    /// `break` or `continue`.
    Jump(Word),
}

#[derive(Debug)]
pub struct Macro {
    pub name: String,
    /// Each with its default.
    pub params: Vec<(String, Option<Expr>)>,
    pub body: Vec<Stmt>,
}

impl Expr {
    pub fn constant(&self) -> Option<&Value> {
        match &self.kind {
            Kind::Const(value) => Some(value),
            _ => None,
        }
    }

    pub fn literal_text(&self) -> Option<&str> {
        self.constant()?.as_str()
    }

    /// The names of `a.b.c`.
    pub fn path(&self) -> Option<Vec<&str>> {
        match &self.kind {
            Kind::Name(name) => Some(vec![name]),
            Kind::Field(of, field) => Some([of.path()?, vec![&field.text]].concat()),
            _ => None,
        }
    }
}

impl Apply {
    pub fn named(&self, name: &str) -> Option<&Expr> {
        self.named.iter().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    /// The arguments of a filter that name fields of its items.
    pub fn attributes(&self) -> Vec<&Expr> {
        let positional = match filters::find(&self.name.text).map(|filter| filter.fields) {
            Some(FieldArgs::All) => &self.args[..],
            Some(FieldArgs::At(index)) => self.args.get(index..=index).unwrap_or_default(),
            Some(FieldArgs::None) | None => &[],
        };
        positional.iter().chain(self.named("attribute")).collect()
    }

    /// Whether this filter or test is there to deal with a missing value.
    pub fn forgives(&self) -> bool {
        let name = self.name.text.as_str();
        matches!(name, "defined" | "undefined") || filters::find(name).is_some_and(|filter| filter.forgives)
    }

    /// The filter itself, and any that it names, as `map` does.
    pub fn filters(&self) -> impl Iterator<Item = &'static Filter> {
        let names = self.args.iter().filter_map(Expr::literal_text).chain([self.name.text.as_str()]);
        names.filter_map(filters::find)
    }
}
