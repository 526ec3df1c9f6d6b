//! Reading a providers file.

mod rules;
mod terms;

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use reqwest::header::HeaderName;
use serde_json::{Map, Value as Json};

use super::chat::{self, Chat, WireKind};
use super::jev::JudgeServer;
use super::{Provider, Transport, price};
use crate::diagnostic::{Code, Problems, Source};
use crate::syntax::{self, Literal, Node};
use crate::template::Term;
use crate::workflow::{JEV, check_agent_name};
use rules::FILE;
use terms::TermReader;

#[derive(Default)]
pub struct Declared {
    pub providers: Vec<Provider>,
    pub judges: Vec<JudgeServer>,
}

pub fn read(source: &Arc<Source>, folder: &Path) -> Result<Declared, Problems> {
    syntax::on_large_stack(|| {
        let nodes = syntax::parse(source)?;
        let mut problems = Problems::default();
        FILE.check_children(&nodes, &mut problems);
        let mut problems = problems.or(Problems::default())?;
        let mut declared = Declared::default();
        let mut ids = HashSet::new();
        for node in &nodes {
            let id = node.arg_text(0).unwrap_or_default();
            let at = &node.args[0].span;
            if let Err(reason) = check_agent_name(id) {
                problems.add(at, Code::BadName, reason, "pick another id");
            } else if !ids.insert(id) {
                problems.add(at, Code::Duplicate, format!("`{id}` is declared twice"), "keep one");
            } else if node.name.as_str() == "judge" && id == JEV {
                problems.add(at, Code::BadName, "`jev` is TypeSafe's judge", "pick another id");
            }
            check_variable_names(node, &mut problems);
            declared.add(node, folder, &mut problems);
        }
        problems.or(declared)
    })
}

impl Declared {
    fn add(&mut self, node: &Node, folder: &Path, problems: &mut Problems) {
        let text = |name| node.text(name).map(str::to_owned);
        let id = node.args[0].word().to_owned();
        let label = text("label").unwrap_or(id.clone());
        let pricing = price::declaration::read(node, problems).into();
        let transport = match node.name.as_str() {
            "cli" => Transport::Cli(TermReader::new(node, problems).cli(node, folder).into()),
            "chat" => Transport::Chat(chat(node, problems).into()),
            _ => {
                let [url, model] = ["url", "model"].map(|name| text(name).unwrap_or_default());
                return self.judges.push(JudgeServer {
                    name: id,
                    label,
                    url,
                    key_env: text("key-env"),
                    model,
                    pricing,
                });
            }
        };
        self.providers.push(Provider { id, label, transport, pricing });
    }
}

fn words(node: Option<&Node>) -> Vec<String> {
    node.iter().flat_map(|node| &node.args).map(|literal| literal.word().to_owned()).collect()
}

fn check_variable_names(node: &Node, problems: &mut Problems) {
    for entry in ["key-env", "url-env"].into_iter().filter_map(|name| node.prop(name)) {
        if !entry
            .value
            .as_string()
            .is_some_and(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
        {
            // With no snippet, since a key pasted here must not be printed.
            let at = Source::new(entry.span.source.name.clone(), "\n".repeat(entry.span.line()))
                .span_at(entry.span.line(), 1);
            problems.add(
                &at,
                Code::BadValue,
                "`key-env` and `url-env` take the name of an environment variable",
                "export the value, and name it here",
            );
        }
    }
}

fn chat(node: &Node, problems: &mut Problems) -> Chat {
    let text = |name| node.text(name).map(str::to_owned);
    let wire: WireKind = serde_json::from_value(text("wire").into()).unwrap_or_default();
    Chat {
        wire,
        sees_pictures: node.flag("images").unwrap_or(!wire.is_chat()),
        url: text("url").unwrap_or_default(),
        url_env: text("url-env"),
        key_env: text("key-env"),
        model: text("model"),
        effort_field: text("effort-field"),
        replay_reasoning: wire.is_chat() && node.flag("replay-reasoning") == Some(true),
        detect_truncation: node.flag("detect-truncation").unwrap_or(wire.is_chat()),
        has_tools: node.flag("tools") != Some(false),
        final_errors: words(node.child("final-errors")),
        body: node.child("body").and_then(|body| body_fields(&body.args[0], problems)).unwrap_or_default(),
        headers: node.all("header").filter_map(|node| header(node, problems)).collect(),
    }
}

fn body_fields(written: &Literal, problems: &mut Problems) -> Option<Map<String, Json>> {
    let help = r##"write a raw string, such as #"{"max_tokens": 32000}"#"##;
    let report =
        |error| problems.add(&written.span, Code::BadValue, format!("this is no JSON object: {error}"), help);
    serde_json::from_str(written.word()).map_err(report).ok()
}

fn header(node: &Node, problems: &mut Problems) -> Option<(HeaderName, Option<Term>)> {
    let name = &node.args[0];
    let value = &node.args[1];
    let report =
        |_| problems.add(&name.span, Code::BadName, "no header can have this name", "use letters and `-`");
    let name = HeaderName::try_from(name.word()).map_err(report).ok()?;
    let mut reader = TermReader { names: chat::HEADER_NAMES.into(), problems };
    Some((name, (!value.value.is_null()).then(|| reader.template(value))))
}
