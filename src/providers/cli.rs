//! Agents that are programs: the prompt goes to stdin, and stdout is read in the provider's dialect.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::dialect::{Dialect, Transcript};
use crate::engine::{Prompt, Reply};
use crate::platform::process::{self, Launcher};
use crate::providers::call::{Agent, CallContext, CallError, Pending};
use crate::repository::Repository;
use crate::template::{Names, Term, Value, value};
use crate::text::one_line;

const TIME_TO_LOOK_UP: Duration = Duration::from_secs(30);

/// A `cli` entry of the registry.
pub struct Cli {
    pub program: String,
    /// The folder of its providers file, which a relative `program` starts from.
    pub declared_in: PathBuf,
    pub install: Option<String>,
    pub dialect: Dialect,
    pub own_keys: Vec<String>,
    pub version: Vec<String>,
    pub login: Vec<String>,
    pub login_fix: Option<String>,
    pub probes: Vec<Probe>,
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

/// What a short run of the program printed.
pub struct Said {
    pub success: bool,
    pub stdout: String,
    pub stderr: String,
}

impl Line {
    fn render(&self, names: Names) -> Result<Vec<String>, String> {
        match self.when.as_ref().map_or(Ok(true), |when| when.holds(names))? {
            true => self.words.iter().map(|word| word.render(names)).collect(),
            false => Ok(Vec::new()),
        }
    }
}

impl Cli {
    pub fn locate(&self) -> Result<PathBuf, String> {
        let path = std::path::absolute(self.declared_in.join(&self.program))
            .ok()
            .filter(|_| self.program.contains('/'));
        let found = process::find(path.as_deref().and_then(Path::to_str).unwrap_or(&self.program));
        let fix = self
            .install
            .as_ref()
            .map_or("install it".into(), |install| format!("install it with `{install}`"));
        found.ok_or_else(|| format!("`{}` is not on PATH; {fix}", self.program))
    }

    pub async fn look_up(
        &self,
        args: &[String],
        launcher: &Arc<Launcher>,
        directory: &Path,
    ) -> Result<Said, String> {
        let mut command = launcher.command(&self.locate()?, directory, &self.own_keys);
        command.args(args);
        let shown = format!("`{} {}`", self.program, args.first().map_or("", String::as_str));
        let ended = tokio::time::timeout(TIME_TO_LOOK_UP, launcher.capture(command, "")).await;
        let (exit, stdout) = ended
            .map_err(|_| format!("{shown} does not end"))?
            .map_err(|error| format!("{shown} cannot be run: {error}"))?;
        Ok(Said { success: exit.status.success(), stdout: stdout.text(), stderr: exit.stderr.text() })
    }
}

pub struct CliAgent {
    cli: Arc<Cli>,
    program: PathBuf,
    directory: PathBuf,
    /// `installation`, and the probes' results.
    facts: HashMap<String, Value>,
}

impl CliAgent {
    pub async fn connect(
        cli: Arc<Cli>,
        launcher: &Arc<Launcher>,
        repository: &Repository,
    ) -> Result<Self, String> {
        let (program, directory) = (cli.locate()?, repository.directory.clone());
        let installation = Value::from(installation(&program).to_string_lossy().into_owned());
        let probe = async |probe: &Probe| {
            let args = probe.line.render(&|name| (name == "installation").then(|| installation.clone()))?;
            let said = cli.look_up(&args, launcher, &directory).await?;
            let found = match probe.json {
                true => serde_json::from_str(&said.stdout).ok().filter(|_| said.success),
                false => Some(json!({"success": said.success, "stdout": said.stdout, "stderr": said.stderr})),
            };
            let failed =
                || format!("`{} {}` failed: {}", cli.program, args.join(" "), last_words(&said.stderr));
            Ok::<_, String>((probe.name.clone(), value::from(found.ok_or_else(failed)?)))
        };
        let probed =
            futures_util::future::try_join_all(cli.probes.iter().map(probe).collect::<Vec<_>>()).await?;
        let facts = probed.into_iter().chain([("installation".into(), installation.clone())]).collect();
        Ok(Self { cli, program, directory, facts })
    }

    fn command(
        &self,
        prompt: &Prompt,
        session: &str,
        launcher: &Launcher,
    ) -> Result<tokio::process::Command, String> {
        let cli = &self.cli;
        let names = |name: &str| match name {
            "model" => Some(prompt.model.clone().into()),
            "effort" => Some(prompt.effort.clone().into()),
            "session" => Some(session.into()),
            _ => self.facts.get(name).cloned(),
        };
        let conversation = match (prompt.history.is_empty(), prompt.keep && cli.resume.is_some()) {
            (false, _) => &cli.resume,
            (true, true) => &cli.start,
            (true, false) => &cli.once,
        };
        let chosen = [
            cli.model.as_ref().filter(|_| prompt.model.is_some()),
            cli.effort.as_ref().filter(|_| prompt.effort.is_some()),
        ];
        let mut command = launcher.command(&self.program, &self.directory, &cli.own_keys);
        for line in cli.args.iter().chain(chosen.into_iter().flatten()).chain(conversation) {
            command.args(line.render(&names)?);
        }
        for (name, line) in &cli.env {
            command.envs(line.render(&names)?.into_iter().map(|value| (name, value)));
        }
        Ok(command)
    }

    async fn call(&self, prompt: &Prompt, context: &CallContext) -> Result<Reply, CallError> {
        let earlier = prompt.history.last().map(|turn| &turn.reply.session);
        // The id comes from a journal, and goes on a command line.
        let resumed = earlier.map(|session| {
            session["id"].as_str().filter(|id| uuid::Uuid::try_parse(id).is_ok() && self.cli.resume.is_some())
        });
        let session =
            resumed.map(|id| id.map(str::to_owned).ok_or(CallError::ConversationLost)).transpose()?;
        let session = session.unwrap_or_else(|| uuid::Uuid::new_v4().to_string());

        let command = self.command(prompt, &session, &context.launcher)?;
        let mut transcript = Transcript::new(self.cli.dialect, session, earlier, &self.directory, context);
        let exit = context
            .launcher
            .run(command, &as_message(&prompt.text)?, &mut |bytes| transcript.read(bytes))
            .await?;
        let trouble = (!exit.status.success())
            .then(|| format!("{} ({})", last_words(&exit.stderr.text()), exit.status));
        let mut reply = transcript.end(trouble)?;
        if !prompt.keep || self.cli.resume.is_none() {
            reply.session.take();
        }
        Ok(reply)
    }
}

impl Agent for CliAgent {
    fn ask<'a>(&'a self, prompt: &'a Prompt, context: &'a CallContext) -> Pending<'a, Reply> {
        Box::pin(self.call(prompt, context))
    }
}

/// A CLI takes a prompt such as `/usage` for a command of its own, and reports success.
fn as_message(prompt: &str) -> Result<std::borrow::Cow<'_, str>, String> {
    if !prompt.trim_start().starts_with(['/', '!']) {
        return Ok(prompt.into());
    }
    Term::render_built_in(include_str!("../../prompts/system/message.md"), &json!({"prompt": prompt}))
        .map(Into::into)
}

/// The folder that holds the program's own files: its npm tree, or else just the program.
fn installation(program: &Path) -> PathBuf {
    let real = program.canonicalize().unwrap_or(program.into());
    real.ancestors().filter(|folder| folder.ends_with("node_modules")).last().unwrap_or(&real).into()
}

/// The end of stderr, where a program says why it failed.
pub fn last_words(stderr: &str) -> String {
    let mut lines: Vec<_> = stderr
        .lines()
        .rev()
        .filter(|line| !line.trim().is_empty())
        .take(5)
        .map(|line| one_line(line, 400))
        .collect();
    lines.reverse();
    if lines.is_empty() { "it gave no reason".into() } else { lines.join(" | ") }
}
