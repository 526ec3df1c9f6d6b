//! What `run`, `resume` and `rerun` share: their flags, and the host that the command line is to a run.

use std::fs::File;
use std::io::Write;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use super::{Exit, block_on, ending, person};
use crate::diagnostic::refusal::Refusal;
use crate::display::events::Progress;
use crate::display::progress::{ProgressView, Verbosity, warn};
use crate::engine::{Decision, Note};
use crate::launch::{Attempted, Host};
use crate::platform::echo::SilentControlKeys;
use crate::platform::paths::file_behind;
use crate::platform::signals::cancel_on_signals;
use crate::record::Update;
use crate::repository::Standing;
use crate::runtime::budget::NO_LIMIT;
use crate::runtime::live::PresetAnswer;
use crate::runtime::recorder::Watcher;
use crate::settings::{AttemptSettings, Workspace, switch};
use crate::text::printable;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Output")]
pub struct AttemptFlags {
    /// Write the result to this file, relative to --cwd, in place of stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Give the result as JSON
    #[arg(long, overrides_with = "no_json")]
    json: bool,
    #[arg(long, hide = true)]
    no_json: bool,
    /// Show what each agent does, the verdicts and the timings
    #[arg(long, overrides_with_all = ["no_verbose", "quiet"])]
    verbose: bool,
    #[arg(long, hide = true)]
    no_verbose: bool,
    /// Print only warnings and errors on stderr
    #[arg(short, long)]
    quiet: bool,
    /// Stream the progress to this file as JSON lines
    #[arg(long, value_name = "FILE")]
    events: Option<PathBuf>,

    /// A text to join to the task, or a folder or image for the agents to look at; repeatable
    #[arg(long, value_name = "PATH", help_heading = "Where")]
    context: Vec<PathBuf>,

    /// Seconds allowed for each call [default: 600]
    #[arg(long, value_name = "SECONDS", help_heading = "Limits", allow_negative_numbers = true)]
    timeout: Option<f64>,
    /// Stop before the agent call that would exceed this, counted across resumes [default: 100]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    max_calls: Option<u64>,
    /// Send nothing more once this much is spent, counted across resumes; `none` lifts a limit
    #[arg(long, value_name = "DOLLARS", value_parser = dollars, help_heading = "Limits", allow_negative_numbers = true)]
    max_usd: Option<f64>,
    /// Let `exec` stages run programs
    #[arg(long, help_heading = "Limits")]
    allow_exec: bool,
    /// Answer a `human` stage once; repeatable
    #[arg(long, value_name = "STAGE=OPTION[:COMMENT]", help_heading = "Limits")]
    answer: Vec<String>,
}

/// Starts the runtime, lets signals cancel the attempt, and prints how it ended.
pub fn drive<F>(host: Host, verbosity: Verbosity, attempt: impl FnOnce(Host) -> F) -> Exit
where
    F: Future<Output = Result<Attempted, Refusal>>,
{
    ending::print(see_through(host, attempt)?, verbosity)
}

pub fn see_through<T, F>(host: Host, attempt: impl FnOnce(Host) -> F) -> Result<T, Refusal>
where
    F: Future<Output = Result<T, Refusal>>,
{
    let _silent = SilentControlKeys::new();
    let attempted = block_on(async {
        cancel_on_signals(&host.cancel).await;
        attempt(host).await
    });
    person::restore_the_terminal();
    attempted
}

/// The files that stdout and stderr go to.
pub fn redirected_files() -> Vec<PathBuf> {
    [std::io::stdout().as_fd(), std::io::stderr().as_fd()].into_iter().filter_map(file_behind).collect()
}

fn begin_events(path: &Path, workspace: &Workspace) -> Result<File, String> {
    let file = workspace.repository.writable(&Standing::User, &workspace.environment.typed(path));
    let (log, kept) = file
        .and_then(|file| Ok(file.begin_log(|line| line.starts_with(b"{\"event\":"))?))
        .map_err(|error| format!("cannot write the events to {}: {error}", path.display()))?;
    if let Some(kept) = kept {
        warn(&kept.to_string());
    }
    Ok(log)
}

fn preset_answer(typed: &str) -> Result<PresetAnswer, String> {
    let (stage, rest) =
        typed.split_once('=').ok_or_else(|| format!("--answer takes STAGE=OPTION, not `{typed}`"))?;
    let (option, comment) = rest.split_once(':').unwrap_or((rest, ""));
    let decision = Decision { choice: option.trim().to_lowercase(), comment: comment.trim().into() };
    Ok(PresetAnswer { stage: stage.into(), decision })
}

impl AttemptFlags {
    pub fn json(&self) -> Option<bool> {
        switch(self.json, self.no_json)
    }

    pub fn settings(&self) -> Result<AttemptSettings, String> {
        Ok(AttemptSettings {
            output: self.output.clone(),
            json: self.json(),
            timeout: self.timeout,
            max_calls: self.max_calls,
            max_usd: self.max_usd,
            allow_exec: self.allow_exec,
            context: self.context.clone(),
            answers: self.answer.iter().map(|typed| preset_answer(typed)).collect::<Result<_, _>>()?,
            ..AttemptSettings::default()
        })
    }

    pub fn verbosity(&self, workspace: &Workspace) -> Verbosity {
        match switch(self.verbose, self.no_verbose).or(workspace.layer.config.verbose) {
            _ if self.quiet => Verbosity::Quiet,
            Some(true) => Verbosity::Verbose,
            _ => Verbosity::Normal,
        }
    }

    pub fn host(&self, workspace: &Workspace) -> Result<Host, String> {
        let inputs = file_behind(std::io::stdin().as_fd()).into_iter().collect();
        let mut streams = redirected_files();
        streams.extend(self.events.clone());
        let host = Host::new(self.watcher(workspace)?);
        Ok(Host {
            person: person::at_the_terminal(workspace.environment.clone(), &host.cancel),
            inputs,
            streams,
            ..host
        })
    }

    fn watcher(&self, workspace: &Workspace) -> Result<Watcher, String> {
        let mut events = self.events.as_ref().map(|path| begin_events(path, workspace)).transpose()?;
        let is_dumb = workspace.environment.variable("TERM") == Some("dumb");
        let mut view = ProgressView::new(self.verbosity(workspace), is_dumb);
        Ok(Box::new(move |at, update| {
            view.show(update);
            let Some(file) = &mut events else { return };
            let Some(progress) = Progress::of(update) else { return };
            let mut line = serde_json::json!(progress);
            line["at"] = at.into();
            if let Err(error) = file.write_all(format!("{}\n", printable(&line.to_string())).as_bytes()) {
                events = None;
                view.show(Update::Note(&Note::Warning {
                    text: format!("no more events are written: {error}"),
                }));
            }
        }))
    }
}

pub fn dollars(typed: &str) -> Result<f64, &'static str> {
    if typed.eq_ignore_ascii_case(NO_LIMIT) {
        return Ok(f64::INFINITY);
    }
    typed.trim_start_matches('$').parse().map_err(|_| "write an amount, such as 2.50, or `none`")
}
