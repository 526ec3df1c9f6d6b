//! What a workflow declares, as a tree.

use std::ops::Range;

use super::Editor;
use super::spot::file_rule;
use crate::diagnostic::Span;
use crate::syntax::Node;
use crate::syntax::grammar::{ANY_NAME, Rule};
use crate::template::infer::watcher::Role;
use crate::text::printable;
use crate::workflow::grammar;

pub struct Symbol {
    pub name: String,
    pub role: Role,
    /// The node that declares it, such as `ask`.
    pub node: String,
    /// Where its name stands.
    pub span: Span,
    pub extent: Range<usize>,
    pub children: Vec<Symbol>,
}

impl Editor {
    pub fn outline(&self, name: &str) -> Option<Vec<Symbol>> {
        Some(symbols(&Self::document(name, self.own_text(name)?)?.nodes))
    }
}

pub fn symbols(nodes: &[Node]) -> Vec<Symbol> {
    in_block(nodes, file_rule(nodes))
}

/// Every symbol of this role, however deep it lies.
pub fn all(role: Role, symbols: Vec<Symbol>) -> Vec<Symbol> {
    let mut found = Vec::new();
    for mut symbol in symbols {
        let inner = all(role, std::mem::take(&mut symbol.children));
        found.extend((symbol.role == role).then_some(symbol).into_iter().chain(inner));
    }
    found
}

fn in_block(nodes: &[Node], block: &Rule) -> Vec<Symbol> {
    let known = nodes.iter().filter_map(|node| Some((node, block.child_rule(&node.name)?)));
    let symbols = known.flat_map(|(node, rule)| declared_by(node, rule));
    // Editors reject a whole outline over one symbol with an empty name.
    symbols.filter(|symbol| !printable(&symbol.name).trim().is_empty()).collect()
}

fn declared_by(node: &Node, rule: &Rule) -> Vec<Symbol> {
    let children = in_block(&node.children, rule);
    let symbol = |name: &str, span: &Span, role| Symbol {
        name: name.into(),
        role,
        node: node.name.clone(),
        span: span.clone(),
        extent: span.range.clone(),
        children: Vec::new(),
    };
    let role = match rule.name {
        ANY_NAME => {
            return vec![Symbol { node: "field".into(), ..symbol(&node.name, &node.span, Role::Field) }];
        }
        "result" => {
            let passed =
                node.args.iter().map(|argument| symbol(argument.word(), &argument.span, Role::Field));
            return passed
                .chain(node.props.iter().map(|prop| symbol(&prop.name, &prop.span, Role::Field)))
                .collect();
        }
        _ if rule.args.first().is_none_or(|slot| slot.name != "name") => return children,
        "workflow" => Role::File,
        "param" => Role::Param,
        "var" | "let" => Role::Variable,
        "option" => Role::Option,
        name if grammar::is_stage(name) => Role::Stage,
        _ => Role::Field,
    };
    match node.args.first().filter(|name| !name.word().trim().is_empty()) {
        Some(name) => {
            let extent = node.span.range.start..end_of(node);
            vec![Symbol { extent, children, ..symbol(name.word(), &name.span, role) }]
        }
        None => children,
    }
}

fn end_of(node: &Node) -> usize {
    let values = node.args.iter().chain(node.props.iter().map(|prop| &prop.entry));
    let ends = values.map(|value| value.span.range.end).chain(node.children.last().map(end_of));
    ends.max().unwrap_or(node.span.range.end)
}
