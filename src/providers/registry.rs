//! The providers: those built in, and the user's, declared in the same KDL form.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;

use super::chat::Chat;
use super::cli::{Cli, Line, Probe};
use super::dialect::Dialect;
use crate::diagnostic::refusal::Refusal;
use crate::diagnostic::{Code, Problems, Source};
use crate::platform::secrets::{Keys, variable};
use crate::syntax::grammar::Accepts::{Any, Flag, OneOf, Text};
use crate::syntax::grammar::{LEAF, Rule, Slot, may, must};
use crate::syntax::{self, Node};
use crate::template::Term;
use crate::text::suggest;

const ID: &[Slot] = &[must("id", Text)];
const WORDS: &[Slot] = &[must("argument", Text)];
const WHEN: &[Slot] = &[may("when", Text)];
const LIST: Rule = Rule { args: WORDS, more_args: true, once: true, ..LEAF };

static FILE: Rule = Rule { about: "a providers file", children: &[&[&CLI, &CHAT]], ..LEAF };
static CLI: Rule = Rule {
    name: "cli",
    args: ID,
    props: &[&[
        must("program", Text),
        may("label", Text),
        may("install", Text),
        may("dialect", OneOf(&["text", "codex", "claude"])),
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
        &Rule { name: "version", ..LIST },
    ]],
    ..LEAF
};
static CHAT: Rule = Rule {
    name: "chat",
    args: ID,
    props: &[&[
        must("url", Text),
        may("label", Text),
        may("model", Text),
        may("url-env", Text),
        may("key-env", Text),
        may("effort-field", Text),
        may("replay-reasoning", Flag),
        may("detect-truncation", Flag),
    ]],
    children: &[&[&Rule { name: "final-errors", args: &[must("code", Any)], ..LIST }]],
    ..LEAF
};

pub struct Provider {
    pub id: String,
    pub label: String,
    pub transport: Transport,
}

pub enum Transport {
    Cli(Arc<Cli>),
    Chat(Arc<Chat>),
}

pub struct Registry {
    providers: IndexMap<String, Provider>,
    /// Of providers that were redefined too: their keys may still be in the environment.
    key_variables: Vec<String>,
}

impl Provider {
    pub fn key_variables(&self) -> &[String] {
        match &self.transport {
            Transport::Cli(cli) => &cli.own_keys,
            Transport::Chat(chat) => chat.key_env.as_slice(),
        }
    }

    pub fn takes_effort(&self) -> bool {
        match &self.transport {
            Transport::Cli(cli) => cli.effort.is_some(),
            Transport::Chat(chat) => chat.effort_field.is_some(),
        }
    }

    /// What it is and needs, for `--help`.
    pub fn summary(&self) -> String {
        match &self.transport {
            Transport::Cli(cli) => format!("{}: the `{}` CLI, logged in", self.label, cli.program),
            Transport::Chat(chat) => {
                format!("{}: chat API, {}", self.label, chat.key_env.as_deref().unwrap_or("no key"))
            }
        }
    }
}

impl Registry {
    pub fn built_in() -> Self {
        let mut registry = Self {
            providers: IndexMap::new(),
            key_variables: vec![crate::providers::jev::KEY_VARIABLE.into()],
        };
        let source = Source::new("builtin:providers.kdl", include_str!("../../providers.kdl"));
        registry.add(&source).expect("the built-in providers are sound");
        registry
    }

    /// The built-in providers, then those in the user's config folder, then those in `extra`.
    pub fn load(extra: Option<&Path>) -> Result<Self, Refusal> {
        let absolute = |name| variable(name).map(PathBuf::from).filter(|folder| folder.is_absolute());
        let folder = absolute("XDG_CONFIG_HOME").or_else(|| Some(absolute("HOME")?.join(".config")));
        let own = folder.map(|folder| folder.join("jev-planner/providers.kdl")).filter(|file| file.exists());
        let mut registry = Self::built_in();
        for path in own.as_deref().into_iter().chain(extra) {
            registry.add(&crate::diagnostic::refusal::read_source(path)?)?;
        }
        Ok(registry)
    }

    pub fn add(&mut self, source: &Arc<Source>) -> Result<(), Problems> {
        syntax::on_large_stack(|| {
            let (nodes, mut problems) = (syntax::parse(source)?, Problems::default());
            FILE.check_children(&nodes, &mut problems);
            let mut problems = problems.or(Problems::default())?;
            let mut seen = Vec::new();
            for node in &nodes {
                let id = node.arg_text(0).unwrap_or_default();
                if let Err(reason) = crate::app::settings::check_agent_name(id) {
                    problems.add(&node.args[0].span, Code::BadName, reason, "pick another id");
                } else if seen.contains(&id) {
                    problems.add(
                        &node.args[0].span,
                        Code::Duplicate,
                        format!("`{id}` is declared twice"),
                        "keep one",
                    );
                }
                seen.push(id);
                let transport = match node.name.as_str() {
                    "cli" => Transport::Cli(cli(node, &mut problems).into()),
                    _ => Transport::Chat(chat(node, &mut problems).into()),
                };
                let provider =
                    Provider { id: id.into(), label: node.text("label").unwrap_or(id).into(), transport };
                self.key_variables.extend_from_slice(provider.key_variables());
                self.providers.insert(id.into(), provider);
            }
            problems.or(())
        })
    }

    pub fn all(&self) -> impl Iterator<Item = &Provider> {
        self.providers.values()
    }

    pub fn find(&self, id: &str) -> Result<&Provider, String> {
        self.providers
            .get(id)
            .ok_or_else(|| format!("there is no provider `{id}`; {}", suggest(id, self.providers.keys())))
    }

    pub fn keys(&self) -> Keys {
        Keys::new(self.key_variables.clone())
    }
}

fn words(node: Option<&Node>) -> Vec<String> {
    let entries = node.iter().flat_map(|node| &node.args);
    entries.map(|entry| entry.value.as_string().unwrap_or(entry.span.text()).to_owned()).collect()
}

fn chat(node: &Node, problems: &mut Problems) -> Chat {
    let text = |name| node.text(name).map(str::to_owned);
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
    Chat {
        url: text("url").unwrap_or_default(),
        url_env: text("url-env"),
        key_env: text("key-env"),
        model: text("model"),
        effort_field: text("effort-field"),
        replay_reasoning: node.flag("replay-reasoning") == Some(true),
        detect_truncation: node.flag("detect-truncation") != Some(false),
        final_errors: words(node.child("final-errors")),
    }
}

fn cli(node: &Node, problems: &mut Problems) -> Cli {
    let mut known = vec!["installation", "model", "effort", "session"];
    known.extend(node.all("probe").filter_map(|probe| probe.arg_text(0)));
    let mut line = |node: &Node, skip: usize| {
        let mut term = |entry: &syntax::Literal| {
            Term::string(
                entry.value.as_string().unwrap_or_default(),
                &entry.span,
                &mut |_, at| Term::invalid(at).into(),
                problems,
            )
        };
        let words: Vec<_> = node.args.iter().skip(skip).map(&mut term).collect();
        let when = node
            .prop("when")
            .zip(node.text("when"))
            .map(|(entry, text)| Term::expression(text, &entry.span, problems));
        words.iter().chain(&when).for_each(|term| term.check_names(&known, problems));
        Line { words, when }
    };
    let [model, effort, start, resume, once] =
        ["model", "effort", "start", "resume", "once"].map(|name| node.child(name).map(|node| line(node, 0)));
    let name = |node: &Node| node.arg_text(0).unwrap_or_default().to_owned();
    Cli {
        program: node.text("program").unwrap_or_default().into(),
        declared_in: Path::new(&node.span.source.name).with_file_name(""),
        install: node.text("install").map(str::to_owned),
        dialect: match node.text("dialect") {
            Some("codex") => Dialect::Codex,
            Some("claude") => Dialect::Claude,
            _ => Dialect::Text,
        },
        own_keys: words(node.child("key")),
        version: words(node.child("version")),
        login: words(node.child("login")),
        login_fix: node.child("login").and_then(|login| login.text("fix")).map(str::to_owned),
        probes: node
            .all("probe")
            .map(|probe| Probe {
                name: name(probe),
                line: line(probe, 1),
                json: probe.flag("json") == Some(true),
            })
            .collect(),
        env: node.all("env").map(|env| (name(env), line(env, 1))).collect(),
        args: node.all("args").map(|args| line(args, 0)).collect(),
        model,
        effort,
        start,
        resume,
        once,
    }
}
