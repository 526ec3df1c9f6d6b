//! A `cli` entry of the registry: a program, and how it is started.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use super::dialect::Dialect;
use crate::platform::Environment;
use crate::platform::paths::shown;
use crate::repository::Readable;
use crate::template::{Fault, Names, Term, Value, value};
use crate::text::MIB;
use crate::workflow::Assertion;

/// What an entry's templates see, beside its own loads, probes and files.
pub const NAMES: [&str; 8] =
    ["env", "installation", "directory", "readable", "model", "effort", "session", "run_server"];

pub struct Cli {
    pub program: String,
    /// The folder of its providers file, which a relative `program` starts from.
    pub declared_in: PathBuf,
    pub install: Option<String>,
    pub dialect: Dialect,
    pub in_real_folder: bool,
    pub own_keys: Vec<String>,
    /// Further keys that it is given, which the user's settings for it name.
    pub pass_keys: Option<Line>,
    pub version: Vec<String>,
    pub least_version: Option<Version>,
    pub login: Vec<String>,
    pub login_fix: Option<String>,
    /// The user's settings files for the program.
    pub loads: Vec<(String, Line)>,
    /// Written for each call.
    pub files: Vec<(String, Line)>,
    pub probes: Vec<Probe>,
    pub requires: Vec<Assertion>,
    /// What decides its answers, beside its arguments.
    pub identity: Option<Line>,
    pub priced_model: Option<Term>,
    pub env: Vec<(String, Line)>,
    pub args: Vec<Line>,
    pub model: Option<Line>,
    pub effort: Option<Line>,
    pub start: Option<Line>,
    pub resume: Option<Line>,
    pub once: Option<Line>,
}

pub struct Line {
    pub words: Vec<Term>,
    pub when: Option<Term>,
    /// If given, it is only for the calls that write, or only for the others.
    pub writes: Option<bool>,
}

/// A run of the program before the first call, whose result the arguments can use.
pub struct Probe {
    pub name: String,
    pub line: Line,
    pub json: bool,
}

#[derive(Clone, PartialEq, PartialOrd)]
pub struct Version([u64; 3]);

/// By name, what templates can see before a call.
pub type Facts = HashMap<String, Value>;

impl Line {
    /// A word that is a list becomes several.
    pub fn render(&self, names: Names) -> Result<Vec<String>, Fault> {
        if !self.when.as_ref().map_or(Ok(true), |when| when.holds(names))? {
            return Ok(Vec::new());
        }
        let values = self.words.iter().map(|word| word.eval(names)).collect::<Result<Vec<_>, _>>()?;
        Ok(values.iter().flat_map(value::arguments).collect())
    }

    pub fn is_for(&self, writes: bool) -> bool {
        self.writes.is_none_or(|own| own == writes)
    }

    fn written(&self) -> Json {
        self.words.iter().chain(&self.when).map(Term::written).collect()
    }
}

impl Version {
    /// The first `1.2` or `1.2.3` in a text.
    pub fn find_in(text: &str) -> Option<Self> {
        text.split(|c: char| !c.is_ascii_digit() && c != '.').find_map(|word| {
            let mut parts = word.split('.').map(|part| part.parse().ok());
            Some(Self([parts.next()??, parts.next()??, parts.next().flatten().unwrap_or(0)]))
        })
    }
}

impl std::fmt::Display for Version {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self([major, minor, patch]) = self;
        write!(f, "{major}.{minor}.{patch}")
    }
}

impl Cli {
    fn path(&self) -> PathBuf {
        if self.program.contains('/') {
            self.declared_in.join(&self.program)
        } else {
            self.program.clone().into()
        }
    }

    pub(super) fn can_write(&self) -> bool {
        self.args.iter().any(|line| line.writes == Some(true))
    }

    pub(super) fn install_advice(&self, verb: &str) -> String {
        self.install.as_ref().map_or(format!("{verb} it"), |install| format!("{verb} it with `{install}`"))
    }

    pub fn locate(&self, environment: &Environment) -> Result<PathBuf, String> {
        let missing = || format!("`{}` is not on PATH; {}", self.program, self.install_advice("install"));
        environment.find_program(self.path()).ok_or_else(missing)
    }

    /// `env`, and the settings files.
    pub(super) fn load(&self, environment: &Environment) -> Result<Facts, String> {
        let mut facts = Facts::from([("env".into(), Value::from_pairs(environment.texts()))]);
        for (name, line) in &self.loads {
            let path = PathBuf::from(line.render(&|name| facts.get(name).cloned())?.concat());
            let settings =
                read_settings(&path).map_err(|reason| format!("cannot read {}: {reason}", shown(&path)))?;
            facts.insert(name.clone(), value::from(settings));
        }
        Ok(facts)
    }

    /// The model that answers if the run names none, as far as its settings tell.
    pub(super) fn configured_model(&self, facts: &Facts) -> String {
        let named =
            self.priced_model.as_ref().and_then(|term| term.render(&|name| facts.get(name).cloned()).ok());
        named.unwrap_or_default()
    }

    pub fn identity(&self, environment: &Environment) -> Json {
        let facts = self.load(environment).unwrap_or_default();
        let declared =
            self.identity.as_ref().and_then(|line| line.render(&|name| facts.get(name).cloned()).ok());
        // Letting an entry write must not have its earlier answers bought again.
        let named = self.env.iter().chain(&self.files).filter(|(_, line)| line.is_for(false));
        let named = named.map(|(name, line)| json!([name, line.written()]));
        let chosen = [&self.model, &self.effort, &self.start, &self.resume, &self.once];
        json!([
            self.path().to_string_lossy(),
            self.dialect as u8,
            self.args.iter().filter(|line| line.is_for(false)).map(Line::written).collect::<Json>(),
            chosen.map(|line| line.as_ref().map(Line::written)),
            named.collect::<Json>(),
            declared,
        ])
    }
}

/// TOML or JSON. A file that is not there holds no settings, and a relative one would be the repository's.
fn read_settings(path: &Path) -> Result<Json, String> {
    if path.is_relative() || !path.exists() {
        return Ok(json!({}));
    }
    let text = Readable::among_the_users_settings(path).text(4 * MIB).map_err(|error| error.to_string())?;
    match path.extension() {
        _ if text.trim().is_empty() => Ok(json!({})),
        // With no snippet, since the file may hold a key.
        Some(kind) if kind == "toml" => toml::from_str(&text).map_err(|error| error.message().to_owned()),
        _ => serde_json::from_str(&text).map_err(|error| error.to_string()),
    }
}
