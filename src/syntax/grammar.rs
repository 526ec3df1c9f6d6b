//! Which nodes, arguments and properties a kind of file may hold.

use std::collections::HashSet;

use kdl::KdlValue;

use super::{Literal, Node};
use crate::diagnostic::{Code, Problems};
use crate::text::{quoted, suggest};

#[derive(Clone, Copy)]
pub enum Accepts {
    Any,
    Text,
    Number,
    Flag,
    OneOf(&'static [&'static str]),
}

#[derive(Clone, Copy)]
pub struct Slot {
    pub name: &'static str,
    pub accepts: Accepts,
    pub required: bool,
    /// For a wrong value, where what it accepts does not say enough.
    pub hint: &'static str,
}

pub const fn must(name: &'static str, accepts: Accepts) -> Slot {
    Slot { name, accepts, required: true, hint: "" }
}

pub const fn may(name: &'static str, accepts: Accepts) -> Slot {
    Slot { name, accepts, required: false, hint: "" }
}

/// The `name` of a rule for nodes that users name.
pub const ANY_NAME: &str = "*";

pub struct Rule {
    pub name: &'static str,
    pub about: &'static str,
    pub args: &'static [Slot],
    /// The last argument may be repeated.
    pub more_args: bool,
    pub props: &'static [&'static [Slot]],
    /// Users name the properties.
    pub any_props: bool,
    pub children: &'static [&'static [&'static Rule]],
    pub once: bool,
}

pub const LEAF: Rule = Rule {
    name: "",
    about: "",
    args: &[],
    more_args: false,
    props: &[],
    any_props: false,
    children: &[],
    once: false,
};

impl Rule {
    pub fn slots(&self) -> impl Iterator<Item = &'static Slot> {
        self.props.iter().copied().flatten()
    }

    pub fn child_rules(&self) -> impl Iterator<Item = &'static Rule> {
        self.children.iter().copied().flatten().copied()
    }

    pub fn child_rule(&self, name: &str) -> Option<&'static Rule> {
        self.child_rules().find(|rule| rule.name == name || rule.name == ANY_NAME)
    }

    /// The slot of the argument at this place.
    pub fn argument(&self, index: usize) -> Option<&'static Slot> {
        self.args.get(index).or(self.args.last().filter(|_| self.more_args))
    }

    /// Such as `exec NAME PROGRAM ARGUMENT…`.
    pub fn usage(&self, name: &str) -> String {
        let args: String = self.args.iter().map(|slot| format!(" {}", slot.name.to_uppercase())).collect();
        format!("{name}{args}{}", if self.more_args { "…" } else { "" })
    }

    /// Reports all that is wrong with the nodes of a block that follows this rule.
    pub fn check_children(&self, nodes: &[Node], problems: &mut Problems) {
        let mut seen = HashSet::new();
        for node in nodes {
            let Some(rule) = self.child_rule(&node.name) else {
                let message = format!("`{}` is not known in {}", node.name, self.described());
                if self.slots().any(|slot| slot.name == node.name) {
                    let help = format!("it is a property: write {}=… on the `{}` line", node.name, self.name);
                    problems.add(&node.span, Code::UnknownNode, message, help);
                } else {
                    problems.unknown(
                        &node.span,
                        Code::UnknownNode,
                        message,
                        &node.name,
                        self.child_rules().map(|r| r.name),
                    );
                }
                continue;
            };
            if rule.once && !seen.insert(&node.name) {
                problems.add(
                    &node.span,
                    Code::Duplicate,
                    format!("`{}` is given twice", node.name),
                    "keep one",
                );
            }
            if rule.name == ANY_NAME && !node.children.is_empty() {
                let help = format!(
                    "write the inner record as its value: {} \"{{{{ {{'name': value}} }}}}\"",
                    node.name
                );
                problems.add(&node.span, Code::Misplaced, "a field takes a value, and no block", help);
                continue;
            }
            rule.check_args(node, problems);
            rule.check_props(node, problems);
            rule.check_children(&node.children, problems);
        }
    }

    fn described(&self) -> String {
        if self.name.is_empty() { self.about.into() } else { format!("`{}`", self.name) }
    }

    fn check_args(&self, node: &Node, problems: &mut Problems) {
        let usage = || format!("write `{}`", self.usage(&node.name));
        if let Some(slot) = self.args.get(node.args.len()).filter(|slot| slot.required) {
            problems.add(
                &node.span,
                Code::Arguments,
                format!("`{}` lacks its {}", node.name, slot.name),
                usage(),
            );
        }
        for (index, entry) in node.args.iter().enumerate() {
            let Some(slot) = self.argument(index) else {
                let message = format!("`{}` has an argument too many", node.name);
                return problems.add(
                    &entry.span,
                    Code::Arguments,
                    message,
                    usage() + "; quote text that has spaces",
                );
            };
            slot.check(entry, problems);
        }
    }

    fn check_props(&self, node: &Node, problems: &mut Problems) {
        let mut seen = HashSet::new();
        for prop in &node.props {
            if !seen.insert(&prop.name) {
                problems.add(
                    &prop.span,
                    Code::Duplicate,
                    format!("`{}` is given twice", prop.name),
                    "keep one",
                );
            }
            let message = || format!("`{}` has no property `{}`", node.name, prop.name);
            match self.slots().find(|slot| slot.name == prop.name) {
                Some(slot) => slot.check(&prop.entry, problems),
                None if self.any_props => {}
                None if prop.name.starts_with('-') => {
                    let value = prop.entry.span.text().trim_matches('"');
                    let help =
                        format!("to pass it as an argument, quote all of it: \"{}={value}\"", prop.name);
                    problems.add(&prop.span, Code::UnknownProperty, message(), help);
                }
                None => {
                    let known = self.slots().map(|slot| slot.name);
                    problems.unknown(&prop.span, Code::UnknownProperty, message(), &prop.name, known);
                }
            }
        }
        for slot in self.slots().filter(|slot| slot.required && node.prop(slot.name).is_none()) {
            let message = format!("`{}` needs `{}=`", node.name, slot.name);
            problems.add(&node.span, Code::Missing, message, format!("add {}=… to this line", slot.name));
        }
    }
}

impl Slot {
    fn check(&self, entry: &Literal, problems: &mut Problems) {
        let (wanted, help) = match (self.accepts, &entry.value) {
            (Accepts::Any, _)
            | (Accepts::Text, KdlValue::String(_))
            | (Accepts::Number, KdlValue::Integer(_) | KdlValue::Float(_))
            | (Accepts::Flag, KdlValue::Bool(_)) => return,
            (Accepts::OneOf(words), KdlValue::String(word)) if words.contains(&word.as_str()) => return,
            (Accepts::OneOf([only]), _) => {
                (format!("`{only}`, or be left out"), format!("write {}={only}", self.name).into())
            }
            (Accepts::OneOf(words), _) => (format!("one of {}", quoted(words)), suggest(entry.word(), words)),
            (Accepts::Text, _) => ("text".into(), format!("write \"{}\"", entry.span.text()).into()),
            (Accepts::Number, _) => ("a number".into(), "write it without quotes, such as `0.5`".into()),
            (Accepts::Flag, _) => ("a boolean".into(), "write `#true` or `#false`".into()),
        };
        let help = if self.hint.is_empty() { help } else { self.hint.into() };
        problems.add(&entry.span, Code::BadValue, format!("`{}` must be {wanted}", self.name), help);
    }
}
