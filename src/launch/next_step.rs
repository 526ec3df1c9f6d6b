//! The command that goes on with a run, with every flag that its journal cannot supply.

use std::path::Path;

use super::handover::Handover;
use super::resume::resumed_max_calls;
use crate::engine::{CallKind, Cause, FailureKind};
use crate::platform::paths::shown;
use crate::record::entry::State;
use crate::record::header::{Header, StoredAgent};
use crate::runtime::session::Session;
use crate::text::shell_word;
use crate::workflow::builtin;

pub enum NextStep {
    Resume(String),
    /// The workflow would only fail the same way, so it has to be mended first.
    Rerun(String),
}

struct CommandLine(String);

impl CommandLine {
    fn flag(&mut self, flag: &str) {
        self.0 += &format!(" {flag}");
    }

    fn add(&mut self, flag: &str, value: impl ToString) {
        self.flag(&format!("{flag} {}", shell_word(&value.to_string())));
    }
}

impl Handover {
    pub(super) fn next_step(&self, session: &Session, folder: &Path) -> NextStep {
        match session.failure().is_some_and(|failure| failure.call().is_none()) || session.is_full() {
            true => NextStep::Rerun(self.rerun_command(&session.job.header, folder)),
            false => NextStep::Resume(self.resume_command(session, folder)),
        }
    }

    /// `remembered` is the output that the command would take from the journal.
    fn command(
        &self,
        verb: &str,
        header: &Header,
        folder: &Path,
        remembered: Option<&String>,
    ) -> CommandLine {
        let (workspace, repository) = (&self.workspace, &self.workspace.repository);
        let mut command = CommandLine(format!("jev-planner {verb} {}", shell_word(&shown(folder))));
        if workspace.environment.folder != repository.directory {
            command.add("--cwd", shown(&repository.directory));
        }
        workspace.choices.providers.iter().for_each(|file| command.add("--providers", shown(file)));
        let is_remembered = |path: &Path| {
            repository.output(&repository.standing(), path).is_ok()
                && remembered == Some(&repository.portable(path))
        };
        if let Some(output) = self.output.as_ref().filter(|output| !is_remembered(output.path())) {
            command.add("--output", repository.portable(output.path()));
        }
        self.settings.context.iter().for_each(|path| command.add("--context", path.display()));
        // The next command has only the journal's word for who was picked.
        let is_unchosen =
            |agent: &StoredAgent| workspace.is_an_unchosen_writer(&agent.provider, &Default::default());
        if self.settings.allow_exec || header.roster.everyone().any(is_unchosen) {
            command.flag("--allow-exec");
        }
        if self.json != header.options.json {
            command.flag(if self.json { "--json" } else { "--no-json" });
        }
        command
    }

    fn resume_command(&self, session: &Session, folder: &Path) -> String {
        let (record, options) = (session.record(), &session.job.header.options);
        let mut command = self.command("resume", &session.job.header, folder, options.output.as_ref());
        let question = session.pending().find(|call| call.kind() == CallKind::Human);
        if let Some(call) = question.filter(|_| record.state == Some(State::Waiting)) {
            command.add("--answer", format!("{}=OPTION", call.stage()));
        }
        let max_calls = self.budget.raised_for(record).unwrap_or(self.budget.max_calls);
        if max_calls != resumed_max_calls(options) {
            command.add("--max-calls", max_calls);
        }
        let ran_out = session
            .failure()
            .is_some_and(|failure| matches!(failure.kind, FailureKind::Call(_, Cause::RunTimeout)));
        let timeout = self.settings.timeout.unwrap_or(options.timeout) * if ran_out { 2.0 } else { 1.0 };
        if timeout != options.timeout {
            command.add("--timeout", timeout);
        }
        command.0
    }

    pub(super) fn rerun_command(&self, header: &Header, folder: &Path) -> String {
        let options = &header.options;
        let (repository, mut command) =
            (&self.workspace.repository, self.command("rerun", header, folder, None));
        let own_file = Some(&options.workflow_file).filter(|file| !file.starts_with(builtin::PREFIX));
        for (flag, path) in [("--workflow", own_file), ("--prompts", options.prompts.as_ref())] {
            let path = path.map(|path| repository.directory.join(path));
            if let Some(path) = path
                .filter(|path| path.is_dir() || repository.readable(&repository.standing(), path).is_err())
            {
                command.add(flag, shown(&path));
            }
        }
        command.0
    }
}
