//! What is said of the word under the cursor.

use super::spot::{NodePart, Spot};
use super::{Editor, Study, sighting_at};
use crate::diagnostic::Span;
use crate::syntax::grammar::{Accepts, Rule, Slot};
use crate::template::infer::watcher::{Role, Sighting, Watched};
use crate::template::types::{Scale, Type};
use crate::text::{plural, quoted};
use crate::workflow::budget::DEFAULT_MAX_CALLS;
use crate::workflow::sources::Compiler;
use crate::workflow::{Inputs, grammar};

/// A type is shown down to this many records within records.
const DEEPEST_SHOWN: usize = 3;

impl Editor {
    /// Plain text, and the word that it is about.
    pub fn hover(&self, name: &str, offset: usize) -> Option<(Span, String)> {
        let document = Self::document(name, self.own_text(name)?)?;
        match Spot::at(&document.nodes, offset) {
            Some(Spot { node, rule: Some(rule), part: NodePart::Name, .. }) => {
                let cost = (rule.name == "workflow").then(|| self.cost(name)).flatten();
                let paragraphs: Vec<_> = cost.into_iter().chain(node_help(&node.name, rule)).collect();
                Some((node.span.clone(), paragraphs.join("\n\n")))
            }
            Some(spot @ Spot { part: NodePart::Key(prop), .. }) => {
                let about = grammar::about_property(&spot.node.name, &prop.name);
                Some((prop.span.clone(), format!("{}\n\n{about}", property_usage(spot.slot()?))))
            }
            _ => {
                let is_typed = |watched: &Watched| {
                    sighting_at(watched, offset).is_some_and(|seen| !seen.of.is_unknown())
                };
                let study = self.study(&document, &|_| None, is_typed)?;
                let sighting = sighting_at(&study.watched, offset)?;
                Some((sighting.span.clone(), value_help(sighting, &study)))
            }
        }
    }

    /// As `explain` gives it for the configured agents. None while the workflow has errors.
    fn cost(&self, name: &str) -> Option<String> {
        let sources = self.setup.sources(self.open.clone());
        let roster = &self.setup.roster;
        let program = Compiler::new(&sources).compile(&sources.file(&self.path(name)).ok()?).ok()?;
        let inputs =
            Inputs { roster, settings: &Default::default(), task: None, max_calls: DEFAULT_MAX_CALLS };
        let cost = program.forecast(inputs, program.binding(inputs).ok()?.values()).cost;
        Some(format!(
            "A finished run with {} ({}):\n  agent calls: {}\n  judge calls: {}\n  rounds: {}\n  repairs: {}",
            plural(roster.agents.len(), "agent"),
            roster.names().join(", "),
            cost.agent_calls,
            cost.judge_calls,
            cost.rounds,
            cost.repairs,
        ))
    }
}

fn node_help(name: &str, rule: &Rule) -> Vec<String> {
    let listed =
        |title: &str, words: Vec<&str>| (!words.is_empty()).then(|| format!("{title}: {}", words.join(", ")));
    let properties = listed("Properties", rule.slots().map(|slot| slot.name).collect());
    let children =
        rule.child_rules().map(|child| child.name).filter(|name| name.starts_with(char::is_alphabetic));
    let help = [rule.usage(name), rule.about.into()].into_iter();
    help.chain(properties).chain(listed("In its block", children.collect())).collect()
}

fn property_usage(slot: &Slot) -> String {
    let value = match slot.accepts {
        Accepts::Any => "VALUE".into(),
        Accepts::Text => "TEXT".into(),
        Accepts::Number => "NUMBER".into(),
        Accepts::Flag => "#true|#false".into(),
        Accepts::OneOf(words) => words.join("|"),
    };
    format!("{}={value}", slot.name)
}

fn value_help(Sighting { span, role, of, written_at }: &Sighting, study: &Study) -> String {
    let link = if *role == Role::Filter { " gives" } else { ":" };
    let mut help = format!("{}{link} {}", span.text(), described(of, 1));
    let declared = written_at.first().unwrap_or(span);
    let mut params = study.analysis.workflows().iter().flat_map(|workflow| &workflow.params);
    let param = params.find(|param| param.name.span.place() == declared.place());
    if let Some(param) = param.filter(|param| !param.help.is_empty()) {
        help += &format!("\n\n{}", param.help);
    }
    help
}

/// More fully than a diagnostic names a type: with scales, options and a line for each field.
fn described(of: &Type, depth: usize) -> String {
    match of {
        Type::Number { scale: Scale::UpTo(top), .. } => format!("a number from 0 to {top}"),
        Type::Text(words) if words.agents && words.listed.is_empty() => "an agent's name".into(),
        Type::Text(words) if words.agents => format!("an agent's name, or {}", quoted(words.listed.iter())),
        Type::Text(words) if words.declared => format!("one of {}", quoted(words.listed.iter())),
        Type::List(item) if !item.is_unknown() => format!("a list, each {}", described(item, depth)),
        Type::Map(keys, value) if !value.is_unknown() => {
            format!("a map{}, each {}", if keys.agents { " by agent" } else { "" }, described(value, depth))
        }
        Type::Optional(inner) if !inner.is_unknown() => format!("none or {}", described(inner, depth)),
        Type::Record(fields) if depth <= DEEPEST_SHOWN => {
            let line = |(name, of)| format!("\n{}{name}: {}", "  ".repeat(depth), described(of, depth + 1));
            format!("a record{}", fields.iter().map(line).collect::<String>())
        }
        _ => of.to_string(),
    }
}
