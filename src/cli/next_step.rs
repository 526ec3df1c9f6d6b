//! The command that goes on with a run, with every flag that its journal cannot supply.

use std::path::Path;

use super::attempt::Delivery;
use crate::app::settings::selection::DEFAULT_MAX_CALLS;
use crate::record::journal::State;
use crate::repository::shown;
use crate::runtime::keeper::Keeper;
use crate::text::shell_word;
use crate::workflow::builtin;

struct Command(String);

impl Command {
    fn add(&mut self, flag: &str, value: impl ToString) {
        self.0 += &format!(" {flag} {}", shell_word(&value.to_string()));
    }
}

impl Delivery<'_> {
    fn command(&self, verb: &str, keeper: &Keeper, folder: &Path) -> Command {
        let (options, repository) = (&keeper.job.header.options, self.repository);
        let mut command = Command(format!("jev-planner {verb} {}", shell_word(&shown(folder))));
        if std::env::current_dir().ok().as_ref() != Some(&repository.directory) {
            command.add("--cwd", shown(&repository.directory));
        }
        self.place.providers.iter().for_each(|file| command.add("--providers", shown(file)));
        let is_remembered = |path: &Path| {
            verb == "resume"
                && repository.writable(path).is_ok()
                && options.output == Some(repository.portable(path))
        };
        if let Some(output) = self.output.as_ref().filter(|output| !is_remembered(output)) {
            command.add("--output", repository.portable(output));
        }
        for (needed, flag) in [
            (self.flags.allow_exec, " --allow-exec"),
            (self.json != options.json, if self.json { " --json" } else { " --no-json" }),
        ] {
            command.0.extend(needed.then_some(flag));
        }
        command
    }

    pub fn resume_command(&self, keeper: &Keeper, folder: &Path, state: State) -> String {
        let (session, options) = (&keeper.session, &keeper.job.header.options);
        let mut command = self.command("resume", keeper, folder);
        if let Some(call) =
            session.pending.values().find(|call| call.kind() == "human" && state == State::Waiting)
        {
            command.add("--answer", format!("{}=OPTION", call.stage));
        }
        let spent = session.paid_calls.max(if session.paid_verdicts >= DEFAULT_MAX_CALLS {
            session.paid_verdicts
        } else {
            0
        });
        if spent >= self.max_calls {
            command.add("--max-calls", spent * 2 + 2);
        } else if self.max_calls != options.resumed_max_calls() {
            command.add("--max-calls", self.max_calls);
        }
        let timeout = self.flags.timeout.unwrap_or(options.timeout);
        if matches!(&session.ended, Some(Err(failure)) if failure.reason.contains("--timeout")) {
            command.add("--timeout", timeout * 2.0);
        } else if timeout != options.timeout {
            command.add("--timeout", timeout);
        }
        command.0
    }

    pub fn rerun_command(&self, keeper: &Keeper, folder: &Path) -> String {
        let options = &keeper.job.header.options;
        let mut command = self.command("rerun", keeper, folder);
        let own_file = Some(&options.workflow_file).filter(|file| !file.starts_with(builtin::PREFIX));
        for (flag, path) in [("--workflow", own_file), ("--prompts", options.prompts.as_ref())] {
            let path = path.map(|path| self.repository.directory.join(path));
            if let Some(path) = path.filter(|path| path.is_dir() || self.repository.readable(path).is_err()) {
                command.add(flag, shown(&path));
            }
        }
        command.0
    }
}
