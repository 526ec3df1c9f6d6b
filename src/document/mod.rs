//! KDL files as trees with spans, checked against a grammar.

pub mod grammar;
mod slips;

use std::sync::Arc;

use kdl::{KdlDocument, KdlNode, KdlValue};

use crate::diagnostic::{Code, Problems, Source, Span};

#[derive(Debug)]
pub struct Node {
    pub name: String,
    /// Of the name.
    pub span: Span,
    pub args: Vec<Entry>,
    pub props: Vec<Property>,
    pub children: Vec<Node>,
}

#[derive(Debug)]
pub struct Entry {
    pub value: KdlValue,
    pub span: Span,
}

#[derive(Debug)]
pub struct Property {
    pub name: String,
    pub span: Span,
    pub entry: Entry,
}

/// Call this on a large stack: see [`on_large_stack`].
pub fn parse(source: &Arc<Source>) -> Result<Vec<Node>, Problems> {
    let text = slips::screen(source)?;
    let document = KdlDocument::parse_v2(&text).map_err(|error| {
        // Later errors only follow from the first.
        let first = error.diagnostics.first();
        let range = first.map_or(0..0, |first| first.span.offset()..first.span.offset() + first.span.len());
        let message = first.and_then(|first| first.message.as_deref()).unwrap_or("it cannot be parsed");
        let help = "a line is a name, then arguments and key=value properties, then an optional { block }";
        source.span(range).problem(Code::KdlSyntax, format!("this is not valid KDL: {message}"), help)
    })?;
    Ok(document.nodes().iter().map(|node| Node::new(node, source)).collect())
}

/// The parsers recurse, and a caller's thread may have little stack to spare.
pub fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(64 * crate::text::MIB).spawn_scoped(scope, work);
        thread
            .expect("a thread can be started")
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

impl Node {
    fn new(node: &KdlNode, source: &Arc<Source>) -> Self {
        let span = |span: miette::SourceSpan| source.span(span.offset()..span.offset() + span.len());
        let (mut args, mut props) = (Vec::new(), Vec::new());
        for entry in node.entries() {
            let whole = span(entry.span());
            let value = entry.value().clone();
            let Some(name) = entry.name() else {
                args.push(Entry { value, span: whole });
                continue;
            };
            let name_span = span(name.span());
            let after_name = &source.text[name_span.range.end.min(whole.range.end)..whole.range.end];
            let written = after_name.trim_start().trim_start_matches('=').trim_start();
            let entry = Entry { value, span: source.span(whole.range.end - written.len()..whole.range.end) };
            props.push(Property { name: name.value().into(), span: name_span, entry });
        }
        let children = node.iter_children().map(|child| Self::new(child, source)).collect();
        Self { name: node.name().value().into(), span: span(node.name().span()), args, props, children }
    }

    pub fn prop(&self, name: &str) -> Option<&Entry> {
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

impl Entry {
    pub fn number(&self) -> Option<f64> {
        self.value.as_float().or(self.value.as_integer().map(|whole| whole as f64))
    }
}
