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
use crate::engine::{Prompt, Reply, Usage};
use crate::platform::process::Launcher;
use crate::record::spending::Charge;
use crate::template::{Term, Value};
use crate::text::last_words;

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
        let readable =
            context.view.iter().flat_map(|view| std::iter::once(&view.root).chain(&view.dependencies));
        let mut facts = Facts::from([
            ("model".into(), prompt.model.clone().into()),
            ("effort".into(), prompt.effort.clone().into()),
            ("session".into(), session.into()),
            ("readable".into(), readable.map(|path| text(path)).collect::<Vec<_>>().into()),
        ]);
        facts.extend(self.installed.facts.clone());
        if self.cli.probes.iter().all(|probe| probe.name != "directory") {
            facts.insert("directory".into(), text(&context.directory));
        }
        facts
    }

    /// They may hold the user's keys, so they are private, and go when they are dropped.
    fn write_files(&self, facts: &mut Facts) -> Result<Vec<NamedTempFile>, CallError> {
        let mut files = Vec::new();
        for (name, line) in &self.cli.files {
            let content = line.render(&|name| facts.get(name).cloned()).map_err(String::from)?.concat();
            let mut file = tempfile::Builder::new().prefix("jev-planner-").tempfile()?;
            file.write_all(content.as_bytes())?;
            facts.insert(name.clone(), file.path().to_string_lossy().as_ref().into());
            files.push(file);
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
        for line in cli.args.iter().chain(chosen.into_iter().flatten()).chain(conversation) {
            command.args(line.render(&names)?);
        }
        for (name, line) in &cli.env {
            command.envs(line.render(&names)?.into_iter().map(|value| (name, value)));
        }
        Ok(command)
    }

    fn session(&self, prompt: &Prompt) -> Result<String, CallError> {
        let Some(earlier) = prompt.history.last() else { return Ok(uuid::Uuid::new_v4().to_string()) };
        // The id comes from a journal, and goes on a command line.
        let id = earlier.reply.session["id"].as_str().filter(|id| uuid::Uuid::try_parse(id).is_ok());
        id.filter(|_| self.cli.resume.is_some()).map(str::to_owned).ok_or(CallError::ConversationLost)
    }

    async fn call(&self, prompt: &Prompt, context: &CallContext) -> Result<Reply, CallError> {
        let session = self.session(prompt)?;
        let earlier = prompt.history.last().map(|turn| &turn.reply.session);
        let mut facts = self.facts(prompt, &session, context);
        let _files = self.write_files(&mut facts)?;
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
