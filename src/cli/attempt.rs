//! What `run`, `resume` and `rerun` share: watching an attempt, and handing over how it ended.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::{Exit, FAILED, INTERRUPTED, console};
use crate::app::settings::selection::{WorkspaceFlags, switch};
use crate::display::progress::{ProgressView, Verbosity, error, note, warn};
use crate::display::report;
use crate::engine::Progress;
use crate::record::journal::State;
use crate::repository::{Repository, resolve, shown};
use crate::runtime::job::Job;
use crate::runtime::keeper::{Halt, Keeper, Watcher};
use crate::text::{duration, plural, printable, suggest};
use crate::workflow::{Action, Program};

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Output")]
pub struct AttemptFlags {
    /// Write the result to this file, relative to --cwd, in place of stdout
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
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

    /// Seconds allowed for each call [default: 600]
    #[arg(long, value_name = "SECONDS", help_heading = "Limits", allow_negative_numbers = true)]
    pub timeout: Option<f64>,
    /// Stop before the agent call that would exceed this, counted across resumes [default: 100]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    pub max_calls: Option<u64>,
    /// Let `exec` stages run programs
    #[arg(long, help_heading = "Limits")]
    pub allow_exec: bool,
    /// Answer a `human` stage once; repeatable
    #[arg(long, value_name = "STAGE=OPTION[:COMMENT]", help_heading = "Limits")]
    answer: Vec<String>,
}

impl AttemptFlags {
    pub fn json(&self) -> Option<bool> {
        switch(self.json, self.no_json)
    }

    pub fn verbosity(&self, configured: Option<bool>) -> Verbosity {
        match switch(self.verbose, self.no_verbose).or(configured) {
            _ if self.quiet => Verbosity::Quiet,
            Some(true) => Verbosity::Verbose,
            _ => Verbosity::Normal,
        }
    }

    pub fn decisions(&self, program: &Program) -> Result<Vec<[String; 3]>, String> {
        let questions = program.stages().filter_map(|stage| {
            if let Action::Human(human) = &stage.action { Some((&stage.name.text, human)) } else { None }
        });
        let questions: Vec<_> = questions.collect();
        let decision = |typed: &String| {
            let (stage, rest) =
                typed.split_once('=').ok_or_else(|| format!("--answer takes STAGE=OPTION, not `{typed}`"))?;
            let (option, comment) = rest.split_once(':').unwrap_or((rest, ""));
            let (option, asked) =
                (option.trim().to_lowercase(), questions.iter().filter(|(name, _)| *name == stage));
            let options: Vec<_> = asked.flat_map(|(_, human)| &human.options).map(|(name, _)| name).collect();
            if options.is_empty() {
                return Err(format!(
                    "there is no `human` stage `{stage}`; {}",
                    suggest(stage, questions.iter().map(|(name, _)| name))
                ));
            }
            if !options.contains(&&option) {
                return Err(format!(
                    "the stage `{stage}` has no option `{option}`; {}",
                    suggest(&option, options)
                ));
            }
            Ok([stage.into(), option, comment.trim().into()])
        };
        self.answer.iter().map(decision).collect()
    }

    pub fn watcher(&self, job: &Job, verbosity: Verbosity) -> Result<Watcher, String> {
        let create = |path: &PathBuf| {
            File::create(path)
                .map_err(|error| format!("cannot write the events to {}: {error}", path.display()))
        };
        let mut events = self.events.as_ref().map(create).transpose()?;
        let mut view = ProgressView::new(verbosity, job.setup.roster.clone(), !job.header.options.scripted);
        Ok(Box::new(move |at, progress| {
            view.show(progress);
            let Some(file) = &mut events else { return };
            let mut line = serde_json::json!(progress);
            line["at"] = at.into();
            if let Err(error) = file.write_all(format!("{}\n", printable(&line.to_string())).as_bytes()) {
                events = None;
                view.show(&Progress::Warning { text: format!("no more events are written: {error}") });
            }
        }))
    }
}

/// Ctrl-C, SIGTERM and a closed terminal. Call this inside the runtime.
pub fn interrupts() -> UnboundedReceiver<()> {
    let (send, receive) = unbounded_channel();
    // Under `nohup` stderr is never a terminal, and a hang-up is meant to be ignored.
    let hangup = std::io::IsTerminal::is_terminal(&std::io::stderr()).then(SignalKind::hangup);
    for mut signals in
        [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hangup).flat_map(signal)
    {
        let send = send.clone();
        tokio::spawn(async move { while signals.recv().await.is_some() && send.send(()).is_ok() {} });
    }
    receive
}

/// Finds out now, and not after the last call, that the output cannot be written.
pub fn check_writable(path: &Path) -> Result<(), String> {
    let attempt = || match path.ancestors().find(|part| part.exists()) {
        _ if path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/") => {
            Err(std::io::Error::other("it is a folder"))
        }
        Some(file) if file == path => Ok(rustix::fs::access(file, rustix::fs::Access::WRITE_OK)?),
        _ if path.iter().any(|part| part.len() > 255) => Err(std::io::ErrorKind::InvalidFilename.into()),
        folder => {
            resolve(path).and_then(|_| tempfile::tempfile_in(folder.unwrap_or(Path::new(".")))).map(drop)
        }
    };
    attempt().map_err(|error| format!("cannot write the output to {}: {error}", shown(path)))
}

/// How the end of an attempt is handed over.
pub struct Delivery<'a> {
    pub json: bool,
    pub output: Option<PathBuf>,
    pub verbosity: Verbosity,
    pub max_calls: u64,
    pub flags: &'a AttemptFlags,
    pub place: &'a WorkspaceFlags,
    pub repository: &'a Repository,
}

impl Delivery<'_> {
    pub fn deliver(&self, keeper: &Keeper, halt: Option<Halt>) -> Exit {
        let result = keeper.result();
        let written = result.as_ref().map(|result| {
            self.write(&if self.json {
                format!("{:#}", serde_json::json!(result))
            } else {
                result.output.clone()
            })
        });
        report::write(keeper, halt.as_ref()).unwrap_or_else(|reason| warn(&reason));
        let Some((result, written)) = result.zip(written) else { return Ok(self.explain(keeper, halt)) };
        keeper.trouble.iter().for_each(|trouble| warn(trouble));
        if self.verbosity == Verbosity::Verbose {
            note(&format!("Total: {}", duration(result.timings.total_ms)));
        }
        if self.verbosity > Verbosity::Quiet {
            self.note_reuse(keeper);
            keeper
                .folder
                .iter()
                .for_each(|folder| note(&format!("report: {}", shown(&folder.join(report::FILE_NAME)))));
            let calls = || {
                format!(
                    "{}, {}",
                    plural(result.cost.agent_calls, "agent call"),
                    plural(result.cost.judge_calls, "judge call")
                )
            };
            let summary = result.summary.unwrap_or_else(|| {
                format!("{}: {}, {}", keeper.job.header.workflow, result.outcome, calls())
            });
            note(&format!("{}{summary}", if result.scripted { "scripted: " } else { "" }));
        }
        Ok(if written? == 0 { result.exit } else { FAILED })
    }

    fn note_reuse(&self, keeper: &Keeper) {
        if keeper.job.header.options.rerun.is_some() {
            let paid = keeper.session.attempts.iter().filter(|attempt| attempt.is_paid()).count();
            note(&format!("reused {}, paid for {paid}", plural(keeper.session.reused_calls(), "call")));
        }
    }

    fn write(&self, result: &str) -> Exit {
        let text =
            if result.is_empty() { String::new() } else { format!("{}\n", result.trim_end_matches('\n')) };
        let Some(path) = &self.output else { return console::print(&text) };
        match path
            .parent()
            .map_or(Ok(()), std::fs::create_dir_all)
            .and_then(|()| std::fs::write(path, printable(&text).as_bytes()))
        {
            Ok(()) if self.verbosity > Verbosity::Quiet => note(&format!("wrote {}", shown(path))),
            Ok(()) => {}
            Err(reason) => {
                error(&format!("cannot write {}: {reason}; the result is on stdout instead", shown(path)));
                return console::print(&text).map(|_| FAILED);
            }
        }
        Ok(0)
    }

    /// Says why there is no result, and how to go on.
    fn explain(&self, keeper: &Keeper, halt: Option<Halt>) -> u8 {
        let Halt { state, reason } =
            halt.unwrap_or(Halt { state: State::Failed, reason: "the run stopped".into() });
        for (call, answer) in keeper.unrecorded_answers() {
            warn(&format!("the answer of {call} could not be recorded, so here it is:\n{answer}"));
        }
        self.note_reuse(keeper);
        error(&reason);
        match (&keeper.folder, &keeper.session.ended) {
            _ if keeper.job.header.options.scripted => {}
            (None, _) => note("with --no-rounds nothing was kept, so the run cannot be resumed"),
            (Some(folder), Some(Err(failure))) if failure.call.is_none() => {
                let command = self.rerun_command(keeper, folder);
                note(&format!(
                    "mend the workflow or its settings; \
                 this then reuses the answers so far:\n    {command}"
                ));
            }
            (Some(folder), _) => {
                let command = self.resume_command(keeper, folder, state);
                note(&format!("the answers so far are kept; to go on:\n    {command}"));
            }
        }
        if state == State::Interrupted { INTERRUPTED } else { FAILED }
    }
}
