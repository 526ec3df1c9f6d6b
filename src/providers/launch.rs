//! A `cli` entry of the registry, and all that is found out about its program before the first call.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{try_join, try_join_all};
use serde_json::{Value as Json, json};

use super::dialect::Dialect;
use crate::platform::paths::shown;
use crate::platform::process::Launcher;
use crate::platform::{Deadline, Environment, unblocked};
use crate::template::{Fault, Names, Term, Value, value};
use crate::text::{self, MIB, last_words, one_line};
use crate::workflow::Assertion;

const TIME_TO_LOOK_UP: Duration = Duration::from_secs(30);

/// What an entry's templates see, beside its own loads, probes and files.
pub const NAMES: [&str; 7] = ["env", "installation", "directory", "readable", "model", "effort", "session"];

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
}

/// A run of the program before the first call, whose result the arguments can use.
pub struct Probe {
    pub name: String,
    pub line: Line,
    pub json: bool,
}

#[derive(Clone, PartialEq, PartialOrd)]
pub struct Version([u64; 3]);

/// What a short run of the program printed.
pub struct Said {
    pub success: bool,
    pub stdout: String,
    pub stderr: String,
}

/// By name, what templates can see before a call.
pub type Facts = HashMap<String, Value>;

/// A program that is there, is new enough and meets its entry's `require`s.
pub struct Installed {
    pub program: PathBuf,
    /// As it prints it, if it was asked.
    pub version: Option<String>,
    pub keys: Vec<String>,
    pub facts: Facts,
}

impl Line {
    /// A word that is a list becomes several.
    pub fn render(&self, names: Names) -> Result<Vec<String>, Fault> {
        if !self.when.as_ref().map_or(Ok(true), |when| when.holds(names))? {
            return Ok(Vec::new());
        }
        let values = self.words.iter().map(|word| word.eval(names)).collect::<Result<Vec<_>, _>>()?;
        Ok(values.iter().flat_map(value::arguments).collect())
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

    fn install_advice(&self, verb: &str) -> String {
        self.install.as_ref().map_or(format!("{verb} it"), |install| format!("{verb} it with `{install}`"))
    }

    pub fn locate(&self, environment: &Environment) -> Result<PathBuf, String> {
        let missing = || format!("`{}` is not on PATH; {}", self.program, self.install_advice("install"));
        environment.find_program(self.path()).ok_or_else(missing)
    }

    /// `env`, and the settings files.
    fn load(&self, environment: &Environment) -> Result<Facts, String> {
        let mut facts = Facts::from([("env".into(), Value::from_pairs(environment.texts()))]);
        for (name, line) in &self.loads {
            let path = PathBuf::from(line.render(&|name| facts.get(name).cloned())?.concat());
            let settings =
                read_settings(&path).map_err(|reason| format!("cannot read {}: {reason}", shown(&path)))?;
            facts.insert(name.clone(), value::from(settings));
        }
        Ok(facts)
    }

    pub fn identity(&self, environment: &Environment) -> Json {
        let facts = self.load(environment).unwrap_or_default();
        let declared =
            self.identity.as_ref().and_then(|line| line.render(&|name| facts.get(name).cloned()).ok());
        let named = self.env.iter().chain(&self.files).map(|(name, line)| json!([name, line.written()]));
        let chosen = [&self.model, &self.effort, &self.start, &self.resume, &self.once];
        json!([
            self.path().to_string_lossy(),
            self.dialect as u8,
            self.args.iter().map(Line::written).collect::<Json>(),
            chosen.map(|line| line.as_ref().map(Line::written)),
            named.collect::<Json>(),
            declared,
        ])
    }

    pub async fn inspect(
        self: &Arc<Self>,
        launcher: &Arc<Launcher>,
        directory: &Path,
    ) -> Result<Installed, String> {
        let (cli, environment) = (self.clone(), launcher.environment.clone());
        let (program, mut facts) =
            unblocked(move || Ok::<_, String>((cli.locate(&environment)?, cli.load(&environment)?))).await?;
        facts.insert("installation".into(), installation(&program).to_string_lossy().as_ref().into());
        facts.insert("directory".into(), directory.to_string_lossy().as_ref().into());
        let passed =
            self.pass_keys.as_ref().map(|line| line.render(&|name| facts.get(name).cloned())).transpose()?;
        let keys = [self.own_keys.clone(), passed.unwrap_or_default()].concat();
        let mut installed = Installed { program, version: None, keys, facts };

        let probes = self.probes.iter().map(|probe| self.probe(probe, &installed, launcher, directory));
        // An old version fails the probes too, and its age is the better reason.
        let probed = async { Ok(try_join_all(probes.collect::<Vec<_>>()).await) };
        let version = async {
            match self.least_version {
                Some(_) => self.ask_version(&installed, launcher, directory).await.map(Some),
                None => Ok(None),
            }
        };
        let (version, probed) = try_join(version, probed).await?;
        installed.version = version;
        installed.facts.extend(probed?);
        let names = |name: &str| installed.facts.get(name).cloned();
        for Assertion { condition, message } in &self.requires {
            if !condition.holds(&names)? {
                return Err(one_line(&message.render(&names)?, 1000));
            }
        }
        Ok(installed)
    }

    pub async fn ask_version(
        &self,
        installed: &Installed,
        launcher: &Arc<Launcher>,
        directory: &Path,
    ) -> Result<String, String> {
        let (program, said) =
            (&self.program, self.look_up(&self.version, installed, launcher, directory).await?);
        if !said.success {
            return Err(format!(
                "`{program}` does not start: {}; install it again",
                last_words(&said.stderr)
            ));
        }
        let printed = one_line(&said.stdout, 80);
        let found = said.stdout.lines().rev().find_map(Version::find_in);
        match self.least_version.as_ref().filter(|least| found.as_ref().is_none_or(|found| found < least)) {
            Some(least) => Err(format!(
                "`{program}` is {printed}, and it takes {least} or later to confine it; {}",
                self.install_advice("update")
            )),
            None => Ok(printed),
        }
    }

    async fn probe(
        &self,
        probe: &Probe,
        installed: &Installed,
        launcher: &Arc<Launcher>,
        directory: &Path,
    ) -> Result<(String, Value), String> {
        let args = probe.line.render(&|name| installed.facts.get(name).cloned())?;
        let said = self.look_up(&args, installed, launcher, directory).await?;
        let found = match probe.json {
            true => serde_json::from_str(&said.stdout).ok().filter(|_| said.success),
            false => Some(json!({"success": said.success, "stdout": said.stdout, "stderr": said.stderr})),
        };
        let failed = || format!("`{} {}` failed: {}", self.program, args.join(" "), last_words(&said.stderr));
        Ok((probe.name.clone(), value::from(found.ok_or_else(failed)?)))
    }

    pub async fn look_up(
        &self,
        args: &[String],
        installed: &Installed,
        launcher: &Arc<Launcher>,
        directory: &Path,
    ) -> Result<Said, String> {
        let mut command = launcher.command(&installed.program, directory, &installed.keys);
        command.args(args);
        let shown = format!("`{} {}`", self.program, args.first().map_or("", String::as_str));
        let ended = Deadline::after(TIME_TO_LOOK_UP).limit(launcher.capture(command, "")).await;
        let (exit, stdout) = ended
            .ok_or_else(|| format!("{shown} does not end"))?
            .map_err(|error| format!("{shown} cannot be run: {error}"))?;
        let [stdout, stderr] = [stdout, exit.stderr].map(|output| output.text(&launcher.secrets));
        Ok(Said { success: exit.status.success(), stdout, stderr })
    }
}

/// TOML or JSON. A file that is not there holds no settings, and a relative one would be the repository's.
fn read_settings(path: &Path) -> Result<Json, String> {
    if path.is_relative() || !path.exists() {
        return Ok(json!({}));
    }
    let text = text::read_file(path, 4 * MIB).map_err(|error| error.to_string())?;
    match path.extension() {
        _ if text.trim().is_empty() => Ok(json!({})),
        // With no snippet, since the file may hold a key.
        Some(kind) if kind == "toml" => toml::from_str(&text).map_err(|error| error.message().to_owned()),
        _ => serde_json::from_str(&text).map_err(|error| error.to_string()),
    }
}

/// The folder that holds the program's own files: its npm tree, or else just the program.
fn installation(program: &Path) -> PathBuf {
    let real = program.canonicalize().unwrap_or(program.into());
    real.ancestors().filter(|folder| folder.ends_with("node_modules")).last().unwrap_or(&real).into()
}
