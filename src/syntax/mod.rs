//! KDL files as trees with spans, checked against a grammar.

pub mod grammar;
mod lexer;
mod plain;
mod scan;
mod stack;
pub mod unfinished;

use std::sync::Arc;

use kdl::KdlValue;

use crate::diagnostic::{Problems, Source, Span};
pub use scan::parse_mending;
pub use stack::on_large_stack;

#[derive(Debug)]
pub struct Node {
    pub name: String,
    /// Where the name stands.
    pub span: Span,
    pub args: Vec<Literal>,
    pub props: Vec<Property>,
    pub children: Vec<Node>,
}

#[derive(Debug)]
pub struct Literal {
    pub value: KdlValue,
    pub span: Span,
}

#[derive(Debug)]
pub struct Property {
    pub name: String,
    pub span: Span,
    pub entry: Literal,
}

/// Call this on a large stack: see [`on_large_stack`].
pub fn parse(source: &Arc<Source>) -> Result<Vec<Node>, Problems> {
    parse_mending(source).and_then(|(nodes, slips)| slips.or(nodes))
}

impl Node {
    pub fn prop(&self, name: &str) -> Option<&Literal> {
        self.props.iter().find(|prop| prop.name == name).map(|prop| &prop.entry)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.prop(name)?.value.as_string()
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        self.prop(name)?.value.as_bool()
    }

    pub fn arg_text(&self, index: usize) -> Option<&str> {
        self.args.get(index)?.value.as_string()
    }

    pub fn child(&self, name: &str) -> Option<&Node> {
        self.children.iter().find(|child| child.name == name)
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Node> {
        self.children.iter().filter(move |child| child.name == name)
    }
}

impl Literal {
    /// A string's value, and anything else as it is written.
    pub fn word(&self) -> &str {
        self.value.as_string().unwrap_or(self.span.text())
    }

    pub fn number(&self) -> Option<f64> {
        self.value.as_float().or(self.value.as_integer().map(|whole| whole as f64))
    }
}
