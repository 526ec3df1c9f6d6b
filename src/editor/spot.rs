//! The part of a KDL node that an offset is in, with its rule in the grammar.

use crate::diagnostic::Span;
use crate::syntax::grammar::{Rule, Slot};
use crate::syntax::{Literal, Node, Property};
use crate::workflow::grammar;
use crate::workflow::sources::Wanted;

pub struct Spot<'a> {
    pub node: &'a Node,
    /// None for a node that is unknown here.
    pub rule: Option<&'static Rule>,
    pub part: NodePart<'a>,
    /// The node whose block holds it.
    pub parent: Option<&'a Node>,
    pub parent_rule: &'static Rule,
}

pub enum NodePart<'a> {
    Name,
    Argument(usize, &'a Literal),
    Key(&'a Property),
    Value(&'a Property),
}

/// A cursor just after a word is still at it.
pub fn touches(span: &Span, offset: usize) -> bool {
    (span.range.start..=span.range.end).contains(&offset)
}

pub fn file_rule(nodes: &[Node]) -> &'static Rule {
    let is_fragment = nodes.iter().any(|node| grammar::is_shared_setting(&node.name))
        && !nodes.iter().any(|node| node.name == "workflow");
    if is_fragment { &grammar::FRAGMENT } else { &grammar::FILE }
}

fn part_at(node: &Node, offset: usize) -> Option<NodePart<'_>> {
    let argument = node.args.iter().enumerate().find(|(_, argument)| touches(&argument.span, offset));
    let value = node.props.iter().find(|prop| touches(&prop.entry.span, offset));
    let key = node.props.iter().find(|prop| touches(&prop.span, offset));
    let name = touches(&node.span, offset).then_some(NodePart::Name);
    name.or(argument.map(|(index, argument)| NodePart::Argument(index, argument)))
        .or(value.map(NodePart::Value))
        .or(key.map(NodePart::Key))
}

impl<'a> Spot<'a> {
    pub fn at(nodes: &'a [Node], offset: usize) -> Option<Self> {
        let (mut nodes, mut parent, mut parent_rule) = (nodes, None, file_rule(nodes));
        loop {
            let node = nodes.iter().rfind(|node| node.span.range.start <= offset)?;
            let rule = parent_rule.child_rule(&node.name);
            if let Some(part) = part_at(node, offset) {
                return Some(Self { node, rule, part, parent, parent_rule });
            }
            nodes = &node.children;
            parent = Some(node);
            parent_rule = rule?;
        }
    }

    pub fn slot(&self) -> Option<&'static Slot> {
        match self.part {
            NodePart::Name => None,
            NodePart::Argument(index, _) => self.rule?.argument(index),
            NodePart::Key(prop) | NodePart::Value(prop) => {
                self.rule?.slots().find(|slot| slot.name == prop.name)
            }
        }
    }

    pub fn value(&self) -> Option<&'a Literal> {
        match self.part {
            NodePart::Argument(_, argument) => Some(argument),
            NodePart::Value(prop) => Some(&prop.entry),
            NodePart::Name | NodePart::Key(_) => None,
        }
    }

    fn is_value_of(&self, slots: &[&str]) -> bool {
        self.value().is_some() && self.slot().is_some_and(|slot| slots.contains(&slot.name))
    }

    pub fn names_a_stage(&self) -> bool {
        self.is_value_of(&["stage", "then"])
    }

    pub fn names_a_file(&self) -> Option<Wanted> {
        let is_included = self.node.name == "include" && self.value().is_some();
        let workflow = (is_included || self.is_value_of(&["workflow"])).then_some(Wanted::Workflow);
        workflow.or(self.is_value_of(&["prompt"]).then_some(Wanted::Prompt))
    }
}
