//! The command that goes on with a run, with every flag that its journal cannot supply.

use std::path::Path;

use crate::engine::{Call, CallKind, Cause, FailureKind, Request};
use crate::platform::paths::shown;
use crate::record::RunRecord;
use crate::record::entry::State;
use crate::record::header::Header;
use crate::repository::Address;
use crate::runtime::budget::{Budget, NO_LIMIT};
use crate::runtime::session::Session;
use crate::settings::Attempt;
use crate::text::shell_word;
use crate::workflow::{Member, builtin};

pub enum NextStep {
    Resume(String),
    /// The workflow would only fail the same way, so it has to be mended first.
    Rerun(String),
}

impl NextStep {
    pub(super) fn after(attempt: &Attempt, session: &Session, folder: &Path) -> Self {
        let has_failed_by_itself = session.failure().is_some_and(|failure| failure.call().is_none());
        if has_failed_by_itself || session.is_full() {
            Self::Rerun(rerun_command(attempt, &session.job.header, folder, session.job.forecast().confines))
        } else {
            Self::Resume(resume_command(attempt, session, folder))
        }
    }
}

/// For a call that is yet to be answered: its program, if that was started before in the real repository.
pub(super) fn program_cut_short<'c>(call: &'c Call, record: &RunRecord) -> Option<&'c str> {
    let Request::Exec(invocation) = &call.request else { return None };
    (invocation.on.is_none() && record.latest(call.id.as_str()).is_some()).then_some(&invocation.program)
}

fn resume_command(attempt: &Attempt, session: &Session, folder: &Path) -> String {
    let record = session.record();
    let header = &session.job.header;
    let mut command = CommandLine::new("resume", attempt, header, folder, header.options.output.as_ref());
    if record.state == Some(State::Waiting)
        && let Some(question) = session.pending().find(|call| call.kind() == CallKind::Human)
    {
        command.add("--answer", format!("{}=OPTION", question.stage()));
    }
    let failed = session.failure().and_then(|failure| record.latest(failure.call()?.as_str()));
    let has_failed_in_a_program = failed.is_some_and(|call| call.started.sent.is_unconfined_exec());
    if has_failed_in_a_program || session.pending().any(|call| program_cut_short(call, record).is_some()) {
        command.flag("--repeat-exec");
    }
    let max_calls = attempt.budget.raised_for(record).unwrap_or(attempt.budget.max_calls);
    if max_calls != Budget::remembered_by(&header.options).max_calls {
        command.add("--max-calls", max_calls);
    }
    let typed =
        attempt.settings.max_usd.map(|usd| if usd.is_finite() { usd.to_string() } else { NO_LIMIT.into() });
    if let Some(max_usd) = attempt.budget.dollars_raised_for(record).or(typed) {
        command.add("--max-usd", max_usd);
    }
    let timeout = match session.failure().map(|failure| &failure.kind) {
        Some(FailureKind::Call(_, Cause::RunTimeout)) => 2.0 * attempt.timeout,
        _ => attempt.timeout,
    };
    if timeout != header.options.timeout {
        command.add("--timeout", timeout);
    }
    command.0
}

/// A journal cannot pick a workflow that `confines`.
pub(super) fn rerun_command(attempt: &Attempt, header: &Header, folder: &Path, confines: bool) -> String {
    let options = &header.options;
    let repository = &attempt.workspace.repository;
    let mut command = CommandLine::new("rerun", attempt, header, folder, None);
    let may_a_journal_name =
        |path: &Path| !path.is_dir() && repository.readable(&repository.standing(), path).is_ok();
    let workflow = repository.directory.join(&options.workflow_file);
    if options.workflow_file.starts_with(builtin::PREFIX) || Address::is_meant(&options.workflow_file) {
        if confines {
            command.add("--workflow", &options.workflow_file);
        }
    } else if confines || !may_a_journal_name(&workflow) {
        command.add("--workflow", shown(&workflow));
    }
    let prompts = options.prompts.as_ref().map(|recorded| repository.directory.join(recorded));
    if let Some(folder) = prompts.filter(|folder| !may_a_journal_name(folder)) {
        command.add("--prompts", shown(&folder));
    }
    command.0
}

struct CommandLine(String);

impl CommandLine {
    /// With the flags that both verbs need. `remembered` is the output that the command would take from the journal.
    fn new(
        verb: &str,
        attempt: &Attempt,
        header: &Header,
        folder: &Path,
        remembered: Option<&String>,
    ) -> Self {
        let Attempt { workspace, settings, .. } = attempt;
        let repository = &workspace.repository;
        let mut command = Self(format!("jev-planner {verb} {}", shell_word(&shown(folder))));
        if workspace.environment.folder != repository.directory {
            command.add("--cwd", shown(&repository.directory));
        }
        if let Some(file) = &workspace.choices.providers {
            command.add("--providers", shown(file));
        }
        if let Some(output) = &attempt.output {
            let path = repository.portable(output.path());
            let may_a_journal_name_it = repository.output(&repository.standing(), output.path()).is_ok();
            if remembered != Some(&path) || !may_a_journal_name_it {
                command.add("--output", path);
            }
        }
        for path in &settings.context {
            command.add("--context", path.display());
        }
        // The next command has only the journal's word for who was picked.
        let is_unchosen = |agent: &Member| workspace.is_an_unchosen_writer(&agent.provider, &[]);
        if settings.allow_exec || header.roster.everyone().any(is_unchosen) {
            command.flag("--allow-exec");
        }
        if settings.apply {
            command.flag("--apply");
        }
        if attempt.json != header.options.json {
            command.flag(if attempt.json { "--json" } else { "--no-json" });
        }
        command
    }

    fn flag(&mut self, flag: &str) {
        self.0 += &format!(" {flag}");
    }

    fn add(&mut self, flag: &str, value: impl ToString) {
        self.flag(&format!("{flag} {}", shell_word(&value.to_string())));
    }
}
