//! The copy of a file that the KDL library parses, and the nodes that come of it.
//!
//! The library overflows its stack on a long comment, and takes minutes to recover from some slips. So it gets only
//! the tokens that the scan has passed, each at its own offset, with a stand-in for each slip that has one meaning.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use kdl::{KdlDocument, KdlEntry, KdlIdentifier, KdlValue};

use super::{Literal, Node, Property};
use crate::diagnostic::{Code, Problems, Source};

pub struct PlainCopy<'a> {
    source: &'a Arc<Source>,
    /// Spaces, wherever nothing has been put.
    bytes: Vec<u8>,
    /// By where a stand-in starts, the value that was meant.
    meant: HashMap<usize, KdlValue>,
    /// Where the nodes and entries start that follow a `/-`.
    left_out: HashSet<usize>,
}

fn range_of(span: miette::SourceSpan) -> Range<usize> {
    span.offset()..span.offset() + span.len()
}

impl<'a> PlainCopy<'a> {
    pub fn blank(source: &'a Arc<Source>) -> Self {
        Self { source, bytes: vec![b' '; source.text.len()], meant: HashMap::new(), left_out: HashSet::new() }
    }

    pub fn keep(&mut self, range: Range<usize>) {
        self.bytes[range.clone()].copy_from_slice(&self.source.text.as_bytes()[range]);
    }

    pub fn end_node_at(&mut self, at: usize) {
        self.bytes[at] = b'\n';
    }

    pub fn stand_in(&mut self, range: Range<usize>, meant: KdlValue) {
        self.meant.insert(range.start, meant);
        self.bytes[range].fill(b'_');
    }

    pub fn leave_out_item(&mut self, start: usize) {
        self.left_out.insert(start);
    }

    pub fn leave_out_block(&mut self, range: Range<usize>) {
        self.bytes[range].fill(b' ');
    }

    pub fn parse(&self) -> Result<Vec<Node>, Problems> {
        let document = KdlDocument::parse_v2(&String::from_utf8_lossy(&self.bytes)).map_err(|error| {
            let start = error.diagnostics.first().map_or(0, |first| first.span.offset());
            let start = self.source.text.floor_char_boundary(start);
            self.source.span(start..start).problem(
                Code::KdlSyntax,
                "this is not valid KDL",
                "separate values with a space",
            )
        })?;
        Ok(self.nodes(&document))
    }

    fn nodes(&self, document: &KdlDocument) -> Vec<Node> {
        let mut nodes = Vec::new();
        for parsed in document.nodes() {
            let name = self.name(parsed.name());
            if self.left_out.contains(&name.span.range.start) {
                continue;
            }
            let children = parsed.children().map(|block| self.nodes(block)).unwrap_or_default();
            let mut node = Node {
                name: name.word().into(),
                span: name.span,
                args: Vec::new(),
                props: Vec::new(),
                children,
            };
            for entry in parsed.entries() {
                self.add_entry(entry, &mut node);
            }
            nodes.push(node);
        }
        nodes
    }

    fn add_entry(&self, parsed: &KdlEntry, node: &mut Node) {
        let end = range_of(parsed.span()).end;
        let length = parsed.format().map_or(0, |format| format.value_repr.len());
        let entry = self.literal(end - length..end, parsed.value().clone());
        let key = parsed.name().map(|name| self.name(name));
        if self.left_out.contains(&key.as_ref().unwrap_or(&entry).span.range.start) {
            return;
        }
        match key {
            Some(key) => node.props.push(Property { name: key.word().into(), span: key.span, entry }),
            None => node.args.push(entry),
        }
    }

    fn name(&self, name: &KdlIdentifier) -> Literal {
        self.literal(range_of(name.span()), name.value().into())
    }

    fn literal(&self, range: Range<usize>, parsed: KdlValue) -> Literal {
        let value = self.meant.get(&range.start).cloned().unwrap_or(parsed);
        Literal { value, span: self.source.span(range) }
    }
}
