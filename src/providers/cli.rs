//! Agents that are programs: the prompt goes to stdin, and stdout is read in the provider's dialect.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use serde_json::json;
use tempfile::NamedTempFile;
use tokio::process::Command;

use super::call::{Agent, CallContext, CallError, Pending};
use super::dialect::Transcript;
use super::inspect::Installed;
use super::launch::{Cli, Facts};
use super::price::Pricing;
use super::run_tool::RunTool;
use crate::engine::{Prompt, Reply, Usage};
use crate::platform::process::Launcher;
use crate::record::spending::Charge;
use crate::template::{Term, Value};
use crate::text::last_words;

/// The name under which templates see the command that starts our MCP server with the tool `run`.
const RUN_SERVER: &str = "run_server";
/// A field of a session, which says where its last call worked.
const IN_A_COPY: &str = "in_a_copy";

pub struct CliAgent {
    cli: Arc<Cli>,
    pricing: Arc<Pricing>,
    installed: Installed,
}

impl CliAgent {
    pub async fn connect(
        cli: Arc<Cli>,
        pricing: Arc<Pricing>,
        launcher: &Arc<Launcher>,
        directory: &Path,
    ) -> Result<Self, String> {
        Ok(Self { installed: cli.inspect(launcher, directory).await?, cli, pricing })
    }

    /// What templates see in this call. An entry's own names come first.
    fn facts(&self, prompt: &Prompt, session: &str, context: &CallContext) -> Facts {
        let text = |path: &Path| Value::from(path.to_string_lossy().as_ref());
        let copy = context.copy.as_ref().map(|copy| &copy.place.copy);
        let readable = context
            .view
            .iter()
            .flat_map(|view| std::iter::once(copy.unwrap_or(&view.root)).chain(&view.dependencies));
        let mut facts = Facts::from([
            ("model".into(), prompt.model.clone().into()),
            ("effort".into(), prompt.effort.clone().into()),
            ("session".into(), session.into()),
            (RUN_SERVER.into(), Vec::<Value>::new().into()),
            ("readable".into(), readable.map(|path| text(path)).collect::<Vec<_>>().into()),
        ]);
        facts.extend(self.installed.facts.clone());
        if self.cli.probes.iter().all(|probe| probe.name != "directory") {
            facts.insert("directory".into(), text(&context.directory));
        }
        facts
    }

    fn write_files(
        &self,
        prompt: &Prompt,
        facts: &mut Facts,
        context: &CallContext,
    ) -> Result<Vec<NamedTempFile>, CallError> {
        let mut files = Vec::new();
        if let Some(copy) = context.copy.as_ref().filter(|_| prompt.writes) {
            let tool = serde_json::to_string(&RunTool::in_a_copy(copy, context))
                .map_err(|error| error.to_string())?;
            let file = files.push_mut(private_file(&tool)?);
            let program = context.launcher.environment.own_program()?;
            let words = [&*program.to_string_lossy(), "mcp", "--run-tool", &file.path().to_string_lossy()]
                .map(Value::from);
            facts.insert(RUN_SERVER.into(), words.to_vec().into());
        }
        for (name, line) in self.cli.files.iter().filter(|(_, line)| line.is_for(prompt.writes)) {
            let content = line.render(&|name| facts.get(name).cloned()).map_err(String::from)?.concat();
            let file = files.push_mut(private_file(&content)?);
            facts.insert(name.clone(), file.path().to_string_lossy().as_ref().into());
        }
        Ok(files)
    }

    fn command(&self, prompt: &Prompt, facts: &Facts, context: &CallContext) -> Result<Command, String> {
        let cli = &self.cli;
        let names = |name: &str| facts.get(name).cloned();
        let conversation = match (prompt.history.is_empty(), prompt.keep && cli.resume.is_some()) {
            (false, _) => &cli.resume,
            (true, true) => &cli.start,
            (true, false) => &cli.once,
        };
        let chosen = [
            cli.model.as_ref().filter(|_| prompt.model.is_some()),
            cli.effort.as_ref().filter(|_| prompt.effort.is_some()),
        ];
        let mut command =
            context.launcher.command(&self.installed.program, &context.directory, &self.installed.keys);
        if context.copy.is_some() {
            // Git would run what a command has planted in the copy, and this is outside the sandbox.
            command.env("GIT_DIR", "/dev/null");
        }
        for line in cli
            .args
            .iter()
            .filter(|line| line.is_for(prompt.writes))
            .chain(chosen.into_iter().flatten())
            .chain(conversation)
        {
            command.args(line.render(&names)?);
        }
        for (name, line) in cli.env.iter().filter(|(_, line)| line.is_for(prompt.writes)) {
            command.envs(line.render(&names)?.into_iter().map(|value| (name, value)));
        }
        Ok(command)
    }

    fn session(&self, prompt: &Prompt, context: &CallContext) -> Result<String, CallError> {
        let Some(earlier) = prompt.history.last() else { return Ok(uuid::Uuid::new_v4().to_string()) };
        // Unless its arguments name a folder, as those for writing must, Codex goes on in the one that it was last in.
        let changes_folder = context.copy.is_some() || earlier.reply.session[IN_A_COPY] == true;
        if changes_folder && !prompt.writes {
            return Err(CallError::ConversationLost);
        }
        // The id comes from a journal, and goes on a command line.
        let id = earlier.reply.session["id"].as_str().filter(|id| uuid::Uuid::try_parse(id).is_ok());
        id.filter(|_| self.cli.resume.is_some()).map(str::to_owned).ok_or(CallError::ConversationLost)
    }

    async fn call(&self, prompt: &Prompt, context: &CallContext) -> Result<Reply, CallError> {
        let session = self.session(prompt, context)?;
        let earlier = prompt.history.last().map(|turn| &turn.reply.session);
        let mut facts = self.facts(prompt, &session, context);
        let _files = self.write_files(prompt, &mut facts, context)?;
        let command = self.command(prompt, &facts, context)?;
        let mut transcript = Transcript::new(self.cli.dialect, session, earlier, context);
        let launcher = &context.launcher;
        let exit =
            launcher.run(command, &as_message(&prompt.text)?, &mut |bytes| transcript.read(bytes)).await?;
        let trouble = (!exit.status.success())
            .then(|| format!("{} ({})", last_words(&exit.stderr.text(&launcher.secrets)), exit.status));
        let model = prompt.model.clone().unwrap_or_else(|| self.cli.configured_model(&facts));
        let charge = self.pricing.charge(&[&model], transcript.reading()?);
        if charge.usage != Usage::default() {
            // Claude Code works its dollars out from a price list too.
            context.charge(Charge { is_estimate: charge.usage.usd.is_some(), ..charge });
        }
        let mut reply = Reply { usage: charge.usage, ..transcript.end(trouble)? };
        if !prompt.keep || self.cli.resume.is_none() {
            reply.session.take();
        } else if context.copy.is_some() {
            reply.session[IN_A_COPY] = true.into();
        }
        Ok(reply)
    }
}

impl Agent for CliAgent {
    fn ask<'a>(&'a self, prompt: &'a Prompt, context: &'a CallContext) -> Pending<'a, Reply> {
        Box::pin(self.call(prompt, context))
    }
}

/// It may hold the user's keys, so it is private, and goes when it is dropped.
fn private_file(content: &str) -> std::io::Result<NamedTempFile> {
    let mut file = tempfile::Builder::new().prefix("jev-planner-").tempfile()?;
    file.write_all(content.as_bytes())?;
    Ok(file)
}

/// A CLI takes a prompt such as `/usage` for a command of its own, and reports success.
fn as_message(prompt: &str) -> Result<std::borrow::Cow<'_, str>, String> {
    if !prompt.trim_start().starts_with(['/', '!']) {
        return Ok(prompt.into());
    }
    Term::render_built_in(include_str!("../../prompts/system/message.md"), &json!({"prompt": prompt}))
        .map(Into::into)
}
