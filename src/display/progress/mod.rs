//! Progress on stderr, as plain lines.

mod live;

use std::io::Write;

use console::style;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish};

use crate::engine::{CallKind, Note, RoundTiming};
use crate::record::entry::Received;
use crate::record::{CallEnd, CallRecord, Update};
use crate::text::{duration, no_commands, one_line, printable};
use crate::workflow::Roster;
use live::{Live, bar_style};

const PREFIX: &str = "[jev-planner]";

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Verbosity {
    Quiet,
    Normal,
    Verbose,
}

/// Prints a line of ours on stderr. With stderr closed there is nobody to tell.
fn say(line: &str) {
    let _ = writeln!(std::io::stderr(), "{} {}", style(PREFIX).for_stderr().dim(), no_commands(line));
}

pub fn note(text: &str) {
    say(&printable(text));
}

pub fn warn(text: &str) {
    say(&format!("{} {}", style("warning:").for_stderr().yellow(), printable(text)));
}

pub fn error(text: &str) {
    say(&format!("{} {}", style("error:").for_stderr().red().bold(), printable(text)));
}

pub struct ProgressView {
    verbosity: Verbosity,
    is_animated: bool,
    roster: Roster,
    live: Option<Live>,
    /// The title of a round that has made no call yet, and may make none.
    unannounced_round: Option<String>,
    /// While the view is made, or hidden once that has been said.
    copying: Option<ProgressBar>,
}

impl ProgressView {
    pub fn new(verbosity: Verbosity, is_dumb_terminal: bool) -> Self {
        let is_animated =
            verbosity > Verbosity::Quiet && console::Term::stderr().is_term() && !is_dumb_terminal;
        Self {
            verbosity,
            is_animated,
            roster: Roster::default(),
            live: None,
            unannounced_round: None,
            copying: None,
        }
    }

    pub fn show(&mut self, update: Update) {
        if let Update::Copying { done, total } = update {
            return self.show_copying(done, total);
        }
        self.copying.take().inspect(|bar| bar.finish_and_clear());
        if let Some(live) = &mut self.live {
            live.update(update);
        }
        match update {
            Update::Began(header) => {
                self.roster = header.roster.clone();
                self.live = (self.is_animated && !header.options.scripted).then(|| Live::new(&self.roster));
            }
            Update::Note(Note::Round { title, .. }) => self.unannounced_round = Some(one_line(title, 200)),
            Update::CallStarted(_) => {
                if let Some(title) =
                    self.unannounced_round.take().filter(|_| self.verbosity > Verbosity::Quiet)
                {
                    self.above_the_bars(|| note(&format!("{title}…")));
                }
            }
            Update::Note(Note::RoundEnded { .. }) if self.unannounced_round.take().is_some() => {}
            Update::Ended { .. } => self.live = None,
            Update::Note(Note::Warning { text }) => self.above_the_bars(|| warn(text)),
            Update::Activity { agent, text, .. } if self.verbosity == Verbosity::Verbose => {
                self.above_the_bars(|| {
                    let name = style(format!("[{agent}]")).for_stderr().cyan();
                    let _ = writeln!(std::io::stderr(), "{name} {}", no_commands(text));
                });
            }
            _ => {
                if let Some((_, line)) = self.line(update).filter(|(least, _)| self.verbosity >= *least) {
                    self.above_the_bars(|| note(&line));
                }
            }
        }
    }

    fn show_copying(&mut self, done: usize, total: usize) {
        const DOING: &str = "Taking stock of the repository's files";
        if self.copying.is_none() {
            let bar = ProgressBar::hidden()
                .with_style(bar_style("{msg}: {human_pos} of {human_len}"))
                .with_message(DOING);
            match &self.live {
                Some(live) => drop(live.bars.add(bar.clone())),
                None if self.is_animated => bar.set_draw_target(ProgressDrawTarget::stderr()),
                None if self.verbosity > Verbosity::Quiet => note(&format!("{DOING}: {total} in all")),
                None => {}
            }
            self.copying = Some(bar.with_finish(ProgressFinish::AndClear));
        }
        if let Some(bar) = &self.copying {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        }
    }

    fn above_the_bars(&self, print: impl FnOnce()) {
        match &self.live {
            Some(live) => live.bars.suspend(print),
            None => print(),
        }
    }

    /// The line for an update, and the least verbosity that shows it.
    fn line(&self, update: Update) -> Option<(Verbosity, String)> {
        match update {
            Update::Remark(text) => Some((Verbosity::Normal, text.into())),
            Update::Note(note) => self.note_line(note),
            Update::CallEnded(call) => call_line(call),
            _ => None,
        }
    }

    fn note_line(&self, note: &Note) -> Option<(Verbosity, String)> {
        use Verbosity::{Normal, Verbose};
        Some(match note {
            Note::Say { text } => (Normal, text.clone()),
            Note::Gate(gate) if gate.because.as_deref() != Some("") => {
                let line = format!("{} → {}", gate.reason(), gate.to.as_deref().unwrap_or("not accepted"));
                (Normal, line.trim_start().into())
            }
            Note::Grace { ms } if self.live.is_none() => {
                (Normal, format!("the others have {} more", duration(*ms)))
            }
            Note::Dropped { agent } => (Normal, format!("going on without {}", self.roster.label(agent))),
            Note::Repair { agent, problem } => (
                Normal,
                format!("asking {} to mend its answer: {}", self.roster.label(agent), one_line(problem, 300)),
            ),
            Note::RoundEnded { title, timing, .. } => (Verbose, self.round_line(title, timing)),
            Note::Verdict { answers, .. } => {
                let lines =
                    answers.as_object()?.iter().map(|(id, asked)| format!("\n  {id}: {}", asked["answer"]));
                (Verbose, format!("Verdict:{}", lines.collect::<String>()))
            }
            _ => return None,
        })
    }

    fn round_line(&self, title: &str, timing: &RoundTiming) -> String {
        let agents = timing.agents.iter().map(|(name, ms)| (self.roster.label(name), *ms));
        let judge = self.roster.judges.label().map_or("Jev".into(), |judge| format!("{judge} as judge"));
        let parts: Vec<_> = agents
            .chain(timing.judge_ms.map(|ms| (&*judge, ms)))
            .map(|(who, ms)| format!("{who} {}", duration(ms)))
            .collect();
        let parts = if parts.is_empty() { String::new() } else { format!(" ({})", parts.join(", ")) };
        format!("{}: {}{parts}", one_line(title, 200), duration(timing.total_ms))
    }
}

fn call_line(call: &CallRecord) -> Option<(Verbosity, String)> {
    let who = &call.who;
    let took = duration(call.duration());
    let (verbosity, line) = match call.end() {
        CallEnd::Failed => (Verbosity::Normal, format!("{who} failed after {took}")),
        CallEnd::Restarted => {
            let reason = call.outcome.as_ref().and_then(Received::reason);
            let why = reason.map(|reason| format!(": {}", one_line(reason, 300))).unwrap_or_default();
            (Verbosity::Normal, format!("{who} cannot continue its conversation, and starts afresh{why}"))
        }
        CallEnd::Reused => (Verbosity::Verbose, format!("{who}'s earlier answer is reused")),
        CallEnd::Answered if call.kind() == CallKind::Exec && call.started.item.is_some() => {
            (Verbosity::Normal, format!("{who} ran for {took} in `{}`", call.stage()))
        }
        CallEnd::Answered if call.kind() == CallKind::Ask || call.started.item.is_some() => (
            Verbosity::Normal,
            format!("{who} {} in {took}", if call.is_verdict { "judged" } else { "answered" }),
        ),
        CallEnd::Answered | CallEnd::Stopped => return None,
    };
    Some((verbosity, call.started.item.as_ref().map_or(line.clone(), |item| format!("{line} ({item})"))))
}
