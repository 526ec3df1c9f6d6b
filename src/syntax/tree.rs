//! Putting the values and braces that the scan meets together as nodes. What follows a `/-` is left out.

use super::{Literal, Node, Property};

#[derive(Default)]
pub struct NodeBuilder {
    block: OpenBlock,
    /// The blocks around it, outermost first.
    outer: Vec<OpenBlock>,
}

#[derive(Default)]
struct OpenBlock {
    nodes: Vec<Node>,
    open: Option<OpenNode>,
    is_left_out: bool,
}

struct OpenNode {
    node: Node,
    is_left_out: bool,
    has_children: bool,
    /// It is an argument, unless a `=` follows.
    last: Option<Scanned>,
}

pub struct Scanned {
    pub literal: Literal,
    pub is_left_out: bool,
}

impl OpenNode {
    fn settle_last(&mut self) {
        self.node.args.extend(self.last.take().filter(|last| !last.is_left_out).map(|last| last.literal));
    }
}

impl NodeBuilder {
    pub fn name(&mut self, Scanned { literal, is_left_out }: Scanned) {
        self.end_node();
        let (args, props, children) = Default::default();
        let node = Node { name: literal.word().into(), span: literal.span, args, props, children };
        self.block.open = Some(OpenNode { node, is_left_out, has_children: false, last: None });
    }

    pub fn argument_or_key(&mut self, entry: Scanned) {
        if let Some(open) = &mut self.block.open {
            open.settle_last();
            open.last = Some(entry);
        }
    }

    /// What follows a `=`.
    pub fn value(&mut self, entry: Literal) {
        let Some(open) = &mut self.block.open else { return };
        match open.last.take() {
            Some(Scanned { is_left_out: true, .. }) => {}
            Some(Scanned { literal: key, .. }) => {
                open.node.props.push(Property { name: key.word().into(), span: key.span, entry })
            }
            // The `=` was a slip.
            None => open.node.args.push(entry),
        }
    }

    /// Whether the current node has its block already.
    pub fn has_children(&self) -> bool {
        self.block.open.as_ref().is_some_and(|open| open.has_children)
    }

    pub fn open_block(&mut self, is_left_out: bool) {
        self.outer
            .push(std::mem::replace(&mut self.block, OpenBlock { is_left_out, ..OpenBlock::default() }));
    }

    pub fn close_block(&mut self) {
        self.end_node();
        let Some(outer) = self.outer.pop() else { return };
        let closed = std::mem::replace(&mut self.block, outer);
        if let Some(open) = self.block.open.as_mut().filter(|_| !closed.is_left_out) {
            (open.node.children, open.has_children) = (closed.nodes, true);
        }
    }

    pub fn end_node(&mut self) {
        if let Some(mut open) = self.block.open.take().filter(|open| !open.is_left_out) {
            open.settle_last();
            self.block.nodes.push(open.node);
        }
    }

    pub fn finish(mut self) -> Vec<Node> {
        self.end_node();
        self.block.nodes
    }
}
