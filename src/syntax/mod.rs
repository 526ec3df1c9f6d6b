//! KDL files as trees with spans, checked against a grammar.

pub mod grammar;
mod screen;
mod skeleton;
mod stack;
pub mod unfinished;

use std::sync::Arc;

use kdl::{KdlDocument, KdlNode, KdlValue};

use crate::diagnostic::{Code, Problems, Source, Span};
use skeleton::Skeleton;
pub use stack::{on_large_stack, side_by_side};

#[derive(Debug)]
pub struct Node {
    pub name: String,
    /// Of the name.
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

/// Reads past the slips that can mean only one thing, so that they do not hide the file's other mistakes.
pub fn parse_mending(source: &Arc<Source>) -> Result<(Vec<Node>, Problems), Problems> {
    let (skeleton, slips) = screen::screen(source)?;
    let document = KdlDocument::parse_v2(&skeleton.text).map_err(|error| {
        if !slips.is_empty() {
            return slips.clone();
        }
        // Later errors only follow from the first.
        let first = error.diagnostics.first();
        let range = first.map_or(0..0, |first| skeleton.original(first.span));
        let message = first.and_then(|first| first.message.as_deref()).unwrap_or("it cannot be parsed");
        let help = "a line is a name, then arguments and key=value properties, then an optional { block }";
        source.span(range).problem(Code::KdlSyntax, format!("this is not valid KDL: {message}"), help).into()
    })?;
    Ok((document.nodes().iter().map(|node| Node::new(node, source, &skeleton)).collect(), slips))
}

impl Node {
    fn new(node: &KdlNode, source: &Arc<Source>, skeleton: &Skeleton) -> Self {
        let span = |span| source.span(skeleton.original(span));
        let named = |name: &kdl::KdlIdentifier| {
            let span = span(name.span());
            (skeleton.cut_string(&span).unwrap_or(name.value()).to_owned(), span)
        };
        let valued = |entry: &kdl::KdlEntry, span: Span| Literal {
            value: skeleton.cut_string(&span).map_or_else(|| entry.value().clone(), KdlValue::from),
            span,
        };
        let (mut args, mut props) = (Vec::new(), Vec::new());
        for entry in node.entries() {
            // A property's span covers `key=value`.
            let end = entry.span().offset() + entry.span().len();
            let length = entry.format().map_or(entry.span().len(), |format| format.value_repr.len());
            let value = valued(entry, span((end - length, length).into()));
            match entry.name().map(named) {
                Some((name, span)) => props.push(Property { name, span, entry: value }),
                None => args.push(value),
            }
        }
        let children = node.iter_children().map(|child| Self::new(child, source, skeleton)).collect();
        let (name, span) = named(node.name());
        Self { name, span, args, props, children }
    }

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
