//! `param`, `var`, `require` and `include`.

use std::sync::Arc;

use super::Builder;
use crate::diagnostic::{Code, Source};
use crate::syntax::{Literal, Node};
use crate::workflow::sources::Wanted;
use crate::workflow::{Assertion, Bindings, Param, grammar};

#[derive(Default)]
pub struct Settings {
    pub params: Vec<Param>,
    pub requires: Vec<Assertion>,
    pub vars: Bindings,
    included: Vec<String>,
}

impl Builder<'_> {
    pub(super) fn settings(&mut self, nodes: &[Node], settings: &mut Settings) {
        for node in nodes {
            match (node.name.as_str(), node.args.first().zip(node.arg_text(0))) {
                ("param", _) => settings.params.push(self.param(node)),
                ("var", _) => settings.vars.push((self.declared(node), self.arg(node, 1))),
                ("require", _) => settings.requires.push(self.assertion(node)),
                ("include", Some((entry, path))) => {
                    self.follow(path, &entry.span, Wanted::Workflow, |builder, source| {
                        builder.fragment(source, settings);
                    });
                }
                _ => {}
            }
        }
        let params = settings.params.iter().map(|param| &param.name);
        self.distinct("name", params.chain(settings.vars.iter().map(|(name, _)| name)));
    }

    pub(super) fn fragment(&mut self, source: &Arc<Source>, settings: &mut Settings) {
        if !settings.included.contains(&source.name) {
            settings.included.push(source.name.clone());
            if let Some(nodes) = self.nodes(source, &grammar::FRAGMENT) {
                self.settings(&nodes, settings);
            }
        }
    }

    fn param(&mut self, node: &Node) -> Param {
        let one_of = node.child("one-of").map_or(&[][..], |one_of| &one_of.args);
        let param = Param {
            name: self.declared(node),
            default: node.args.get(1).map(|default| self.term(default)),
            min: node.prop("min").and_then(Literal::number),
            max: node.prop("max").and_then(Literal::number),
            one_of: one_of.iter().filter_map(|entry| entry.value.as_string()).map(str::to_owned).collect(),
            help: node.text("help").unwrap_or_default().into(),
            ignored: node.flag("ignored") == Some(true),
        };
        if let Some((default, value)) = param.default.as_ref().and_then(|term| Some((term, term.constant()?)))
            && let Err(reason) = param.admit(value)
        {
            let is_quoted = param.one_of.is_empty() && value.as_str().is_some_and(crate::text::is_literal);
            let help = if is_quoted { "write it without quotes" } else { "change the default or its bounds" };
            self.found.problems.add(default.span(), Code::BadValue, reason, help);
        }
        param
    }
}
