//! Reading a providers file.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use reqwest::header::HeaderName;
use serde_json::{Map, Value as Json};

use super::chat::{self, Chat, WireKind};
use super::dialect::Dialect;
use super::jev::JudgeServer;
use super::launch::{self, Cli, Line, Probe, Version};
use super::{Provider, Transport, price};
use crate::diagnostic::{Code, Problems, Source};
use crate::syntax::grammar::Accepts::{Any, Flag, OneOf, Text};
use crate::syntax::grammar::{LEAF, Rule, Slot, may, must};
use crate::syntax::{self, Literal, Node};
use crate::template::Term;
use crate::workflow::{Assertion, JEV, check_agent_name};

const ID: &[Slot] = &[must("id", Text)];
const WORDS: &[Slot] = &[must("argument", Text)];
const WHEN: &[Slot] = &[may("when", Text)];
const LIST: Rule = Rule { args: WORDS, more_args: true, once: true, ..LEAF };

static FILE: Rule = Rule { about: "a providers file", children: &[&[&CLI, &CHAT, &JUDGE]], ..LEAF };
static CLI: Rule = Rule {
    name: "cli",
    args: ID,
    props: &[&[
        must("program", Text),
        may("label", Text),
        may("install", Text),
        may("dialect", OneOf(&["text", "codex", "claude"])),
        may("folder", OneOf(&["view", "real"])),
    ]],
    children: &[&[
        &Rule { name: "args", once: false, props: &[WHEN], ..LIST },
        &Rule { name: "env", args: &[must("name", Text), must("value", Text)], props: &[WHEN], ..LEAF },
        &Rule {
            name: "probe",
            args: &[must("name", Text), must("argument", Text)],
            once: false,
            props: &[&[may("json", Flag)]],
            ..LIST
        },
        &Rule { name: "login", props: &[&[may("fix", Text)]], ..LIST },
        &Rule { name: "model", ..LIST },
        &Rule { name: "effort", ..LIST },
        &Rule { name: "start", ..LIST },
        &Rule { name: "resume", ..LIST },
        &Rule { name: "once", ..LIST },
        &Rule { name: "key", ..LIST },
        &Rule { name: "pass-key", ..LIST },
        &Rule { name: "identity", ..LIST },
        &Rule { name: "version", props: &[&[may("least", Text)]], ..LIST },
        &Rule { name: "load", args: &[must("name", Text), must("path", Text)], ..LEAF },
        &Rule { name: "file", args: &[must("name", Text), must("content", Text)], ..LEAF },
        &price::declaration::RULE,
        &Rule { name: "require", args: &[must("condition", Text), must("message", Text)], ..LEAF },
    ]],
    ..LEAF
};
static CHAT: Rule = Rule {
    name: "chat",
    args: ID,
    props: &[&[
        must("url", Text),
        may("wire", OneOf(WireKind::NAMES)),
        may("label", Text),
        may("model", Text),
        may("url-env", Text),
        may("key-env", Text),
        may("effort-field", Text),
        may("replay-reasoning", Flag),
        may("detect-truncation", Flag),
        may("tools", Flag),
        may("images", Flag),
    ]],
    children: &[&[
        &price::declaration::RULE,
        &Rule { name: "final-errors", args: &[must("code", Any)], ..LIST },
        &Rule { name: "body", args: &[must("fields", Text)], once: true, ..LEAF },
        &Rule { name: "header", args: &[must("name", Text), must("value", Any)], ..LEAF },
    ]],
    ..LEAF
};

static JUDGE: Rule = Rule {
    name: "judge",
    args: ID,
    props: &[&[must("url", Text), must("model", Text), may("key-env", Text), may("label", Text)]],
    children: &[&[&price::declaration::RULE]],
    ..LEAF
};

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

struct TermReader<'a> {
    /// What its templates can see.
    names: Vec<&'a str>,
    problems: &'a mut Problems,
}

impl<'a> TermReader<'a> {
    fn new(node: &'a Node, problems: &'a mut Problems) -> Self {
        let declared =
            node.children.iter().filter(|child| ["probe", "load", "file"].contains(&child.name.as_str()));
        Self {
            names: declared.filter_map(|child| child.arg_text(0)).chain(launch::NAMES).collect(),
            problems,
        }
    }

    fn checked(&mut self, term: Term) -> Term {
        term.check_names(&self.names, self.problems);
        term
    }

    fn template(&mut self, literal: &Literal) -> Term {
        let term =
            Term::string(literal.word(), &literal.span, &mut |_, at| Term::invalid(at).into(), self.problems);
        self.checked(term)
    }

    fn condition(&mut self, literal: &Literal) -> Term {
        let term = Term::expression(literal.word(), &literal.span, self.problems);
        self.checked(term)
    }

    fn line(&mut self, node: &Node, skip: usize) -> Line {
        let words = node.args.iter().skip(skip).map(|word| self.template(word)).collect();
        Line { words, when: node.prop("when").map(|when| self.condition(when)) }
    }

    fn only_line(&mut self, parent: &Node, name: &str) -> Option<Line> {
        parent.child(name).map(|node| self.line(node, 0))
    }

    /// The nodes of this kind, each by its first argument.
    fn named_lines(&mut self, parent: &Node, kind: &str) -> Vec<(String, Line)> {
        parent.all(kind).map(|node| (node.args[0].word().to_owned(), self.line(node, 1))).collect()
    }

    fn least_version(&mut self, parent: &Node) -> Option<Version> {
        let least = parent.child("version")?.prop("least")?;
        let version = Version::find_in(least.word());
        if version.is_none() {
            self.problems.add(
                &least.span,
                Code::BadValue,
                "this is no version",
                "write one such as \"1.2.0\"",
            );
        }
        version
    }

    fn cli(mut self, node: &Node, folder: &Path) -> Cli {
        let probe =
            |(probe, (name, line)): (&Node, _)| Probe { name, line, json: probe.flag("json") == Some(true) };
        let requires = node.all("require").map(|require| Assertion {
            condition: self.condition(&require.args[0]),
            message: self.template(&require.args[1]),
        });
        Cli {
            requires: requires.collect(),
            program: node.text("program").unwrap_or_default().into(),
            declared_in: folder.into(),
            install: node.text("install").map(str::to_owned),
            dialect: match node.text("dialect") {
                Some("codex") => Dialect::Codex,
                Some("claude") => Dialect::Claude,
                _ => Dialect::Text,
            },
            in_real_folder: node.text("folder") == Some("real"),
            own_keys: words(node.child("key")),
            pass_keys: self.only_line(node, "pass-key"),
            version: words(node.child("version")),
            least_version: self.least_version(node),
            login: words(node.child("login")),
            login_fix: node.child("login").and_then(|login| login.text("fix")).map(str::to_owned),
            loads: self.named_lines(node, "load"),
            files: self.named_lines(node, "file"),
            probes: node.all("probe").zip(self.named_lines(node, "probe")).map(probe).collect(),
            priced_model: node
                .child("price")
                .and_then(|price| price.prop("model"))
                .map(|model| self.template(model)),
            identity: self.only_line(node, "identity"),
            env: self.named_lines(node, "env"),
            args: node.all("args").map(|args| self.line(args, 0)).collect(),
            model: self.only_line(node, "model"),
            effort: self.only_line(node, "effort"),
            start: self.only_line(node, "start"),
            resume: self.only_line(node, "resume"),
            once: self.only_line(node, "once"),
        }
    }
}
