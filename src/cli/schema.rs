//! `schema`: the schemas, generated from the code.

use indexmap::IndexMap;
use serde_json::{Value as Json, json};

use super::{Exit, console};
use crate::providers::Registry;
use crate::record::result::RunResult;
use crate::runtime::scenario::Scenario;
use crate::settings::config::Config;
use crate::syntax::grammar::{ANY_NAME, Accepts, Rule, Slot};

#[derive(clap::Args)]
pub struct Args {
    of: SchemaKind,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum SchemaKind {
    /// jev-planner.json, as JSON Schema
    Config,
    /// Scenario files, as JSON Schema
    Scenario,
    /// Evaluation files, as JSON Schema
    Evaluation,
    /// The --json result, as JSON Schema
    Result,
    /// The workflow language, as KDL Schema
    Language,
}

pub fn main(args: Args) -> Exit {
    let schema = match args.of {
        SchemaKind::Config => config_schema(),
        SchemaKind::Scenario => json!(schemars::schema_for!(Scenario)),
        SchemaKind::Evaluation => json!(schemars::schema_for!(crate::eval::EvaluationFile)),
        SchemaKind::Result => json!(
            schemars::generate::SchemaSettings::default()
                .for_serialize()
                .into_generator()
                .into_root_schema_for::<RunResult>()
        ),
        SchemaKind::Language => return console::print(&language_schema()),
    };
    console::print(&format!("{schema:#}\n"))
}

fn config_schema() -> Json {
    let mut schema = json!(schemars::schema_for!(Config));
    let registry = Registry::built_in();
    // Users add providers, so the built-in ones are offered and not required.
    let agents = registry.all().map(|provider| {
        (provider.id.as_str(), json!({"$ref": "#/$defs/AgentConfig", "description": provider.summary()}))
    });
    schema["properties"]["agents"]["properties"] = agents.collect();
    schema["$defs"]["AgentConfig"]["properties"]["provider"]["examples"] =
        registry.all().map(|provider| provider.id.as_str()).collect();
    schema
}

/// Rules refer to one another, so each is defined once under an id.
fn language_schema() -> String {
    let mut ids = IndexMap::<*const Rule, (String, &Rule)>::new();
    let mut waiting: std::collections::VecDeque<_> =
        crate::workflow::grammar::FILE.child_rules().map(|rule| ("", rule)).collect();
    while let Some((parent, rule)) = waiting.pop_front() {
        let is_taken = rule.name == ANY_NAME || ids.values().any(|(id, _)| id == rule.name);
        let id = if is_taken {
            format!("{parent}-{}", rule.name.replace(ANY_NAME, "field"))
        } else {
            rule.name.into()
        };
        if let indexmap::map::Entry::Vacant(slot) = ids.entry(rule) {
            slot.insert((id, rule));
            waiting.extend(rule.child_rules().map(|child| (rule.name, child)));
        }
    }
    let reference = |rule: &Rule| format!("node ref=#\"[id=\"{}\"]\"#", ids[&std::ptr::from_ref(rule)].0);
    let definition = |(id, rule): &(String, &Rule)| {
        let mut lines: Vec<String> = rule.once.then(|| "max 1".into()).into_iter().collect();
        if !rule.args.is_empty() {
            let names: Vec<_> = rule.args.iter().map(|slot| slot.name).collect();
            let most = if rule.more_args { String::new() } else { format!("; max {}", rule.args.len()) };
            lines.push(format!(
                "value description=\"{}\" {{ min {}{most} }}",
                names.join(", "),
                rule.args.iter().filter(|slot| slot.required).count()
            ));
        }
        lines.extend(rule.slots().map(property));
        if rule.any_props {
            lines.push("other-props-allowed #true".into());
        }
        if !rule.children.is_empty() {
            lines.push("children {".into());
            lines.extend(
                rule.child_rules().map(|child| format!("    {}", reference(child))).chain(["}".into()]),
            );
        }
        let name = if rule.name == ANY_NAME { String::new() } else { format!("{} ", rule.name) };
        let body: String = lines.iter().map(|line| format!("            {line}\n")).collect();
        format!("        node {name}id={id} description={} {{\n{body}        }}\n", Json::from(rule.about))
    };
    let top: String = crate::workflow::grammar::FILE
        .child_rules()
        .map(|rule| format!("    {}\n", reference(rule)))
        .collect();
    let definitions: String = ids.values().map(definition).collect();
    format!(
        "document {{\n    info {{ title \"jev-planner workflows\" \
         lang=en }}\n{top}    definitions {{\n{definitions}    }}\n}}\n"
    )
}

fn property(slot: &Slot) -> String {
    let kind = match slot.accepts {
        Accepts::Any => None,
        Accepts::Text => Some("type string".into()),
        Accepts::Number => Some("type number".into()),
        Accepts::Flag => Some("type boolean".into()),
        Accepts::OneOf(words) => Some(format!("enum {}", words.join(" "))),
    };
    let rules: Vec<String> = kind.into_iter().chain(slot.required.then(|| "required #true".into())).collect();
    format!(
        "prop {}{}",
        slot.name,
        if rules.is_empty() { String::new() } else { format!(" {{ {} }}", rules.join("; ")) }
    )
}
