//! Progress on stderr: plain lines, and on a terminal a live line for each call as well.

use std::collections::HashMap;
use std::io::Write;
use std::time::{Duration, Instant};

use console::style;
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressState, ProgressStyle};

use crate::engine::{Progress, RoundTiming};
use crate::text::{duration, one_line, printable};
use crate::workflow::Roster;

const PREFIX: &str = "[jev-planner]";

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Verbosity {
    Quiet,
    Normal,
    Verbose,
}

/// Prints a line of ours on stderr. With stderr closed there is nobody to tell.
fn say(line: &str) {
    let _ = writeln!(std::io::stderr(), "{} {line}", style(PREFIX).for_stderr().dim());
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
    roster: Roster,
    live: Option<Live>,
}

struct Live {
    bars: MultiProgress,
    heading: ProgressBar,
    round: String,
    calls: HashMap<String, ProgressBar>,
    grace: Option<ProgressBar>,
    name_width: usize,
}

impl ProgressView {
    pub fn new(verbosity: Verbosity, roster: Roster, may_animate: bool) -> Self {
        let animated = may_animate
            && verbosity > Verbosity::Quiet
            && console::Term::stderr().is_term()
            && crate::platform::secrets::variable("TERM").is_none_or(|term| term != "dumb");
        Self { verbosity, live: animated.then(|| Live::new(&roster)), roster }
    }

    pub fn show(&mut self, progress: &Progress) {
        if let Some(live) = &mut self.live {
            live.update(progress);
        }
        match progress {
            Progress::Ended { .. } => self.live = None,
            Progress::Warning { text } => self.above_the_bars(|| warn(text)),
            Progress::Activity { agent, text, .. } if self.verbosity == Verbosity::Verbose => {
                self.above_the_bars(|| {
                    let name = style(format!("[{agent}]")).for_stderr().cyan();
                    let _ = writeln!(std::io::stderr(), "{name} {text}");
                });
            }
            _ => {
                if let Some((_, line)) = self.line(progress).filter(|(least, _)| self.verbosity >= *least) {
                    self.above_the_bars(|| note(&line));
                }
            }
        }
    }

    fn above_the_bars(&self, print: impl FnOnce()) {
        match &self.live {
            Some(live) => live.bars.suspend(print),
            None => print(),
        }
    }

    /// The line for an event, and the least verbosity that shows it.
    fn line(&self, progress: &Progress) -> Option<(Verbosity, String)> {
        use Verbosity::{Normal, Verbose};
        Some(match progress {
            Progress::Round { title, .. } => (Normal, format!("{}…", one_line(title, 200))),
            Progress::Say { text } => (Normal, text.clone()),
            Progress::Gate { readings, to, .. } => {
                let readings: Vec<_> = readings.iter().map(ToString::to_string).collect();
                (
                    Normal,
                    format!("{} → {}", readings.join(", "), to.as_deref().unwrap_or("not accepted"))
                        .trim_start()
                        .into(),
                )
            }
            Progress::CallEnded { who, ms, how: "failed", .. } => {
                (Normal, format!("{who} failed after {}", duration(*ms)))
            }
            Progress::CallEnded { who, how: "restarted", .. } => {
                (Normal, format!("{who} cannot continue its conversation, and starts afresh"))
            }
            Progress::CallEnded { who, how: "reused", .. } => {
                (Verbose, format!("{who}'s earlier answer is reused"))
            }
            Progress::CallEnded { who, ms, how: "answered", .. }
                if self.roster.everyone().any(|member| member.label == *who) =>
            {
                (Normal, format!("{who} answered in {}", duration(*ms)))
            }
            Progress::Grace { ms } if self.live.is_none() => {
                (Normal, format!("the others have {} more", duration(*ms)))
            }
            Progress::Dropped { agent } => (Normal, format!("going on without {}", self.roster.label(agent))),
            Progress::Repair { agent, problem } => (
                Normal,
                format!("asking {} to mend its answer: {}", self.roster.label(agent), one_line(problem, 300)),
            ),
            Progress::RoundEnded { title, timing, .. } => (Verbose, self.round_line(title, timing)),
            Progress::Verdict { answers, .. } => {
                let lines =
                    answers.as_object()?.iter().map(|(id, asked)| format!("\n  {id}: {}", asked["answer"]));
                (Verbose, format!("Verdict:{}", lines.collect::<String>()))
            }
            _ => return None,
        })
    }

    fn round_line(&self, title: &str, timing: &RoundTiming) -> String {
        let agents = timing.agents.iter().map(|(name, ms)| (self.roster.label(name), *ms));
        let parts: Vec<_> = agents
            .chain(timing.judge_ms.map(|ms| ("Jev", ms)))
            .map(|(who, ms)| format!("{who} {}", duration(ms)))
            .collect();
        let parts = if parts.is_empty() { String::new() } else { format!(" ({})", parts.join(", ")) };
        format!("{}: {}{parts}", one_line(title, 200), duration(timing.total_ms))
    }
}

fn bar_style(template: &str) -> ProgressStyle {
    let clock = |state: &ProgressState, out: &mut dyn std::fmt::Write| {
        let _ = write!(out, "{:>6}", whole_seconds(state.elapsed()));
    };
    ProgressStyle::with_template(template).expect("the templates are ours").with_key("clock", clock)
}

fn whole_seconds(time: Duration) -> String {
    if time.as_secs() < 10 { format!("{}s", time.as_secs()) } else { duration(time.as_secs() * 1000) }
}

impl Live {
    fn new(roster: &Roster) -> Self {
        let bars = MultiProgress::new();
        let heading =
            bars.add(ProgressBar::new_spinner().with_style(bar_style("{spinner:.cyan} {wide_msg:.bold}")));
        heading.enable_steady_tick(Duration::from_millis(120));
        let name_width =
            roster.everyone().map(|member| member.label.chars().count()).max().unwrap_or(0).clamp(3, 18);
        Self { bars, heading, round: String::new(), calls: HashMap::new(), grace: None, name_width }
    }

    fn add(&self, style: ProgressStyle) -> ProgressBar {
        let bar = self.bars.add(ProgressBar::new_spinner().with_style(style));
        bar.enable_steady_tick(Duration::from_millis(250));
        bar
    }

    fn remove(&self, bar: Option<ProgressBar>) {
        if let Some(bar) = bar {
            bar.finish_and_clear();
            self.bars.remove(&bar);
        }
    }

    fn update(&mut self, progress: &Progress) {
        match progress {
            Progress::Round { title, .. } => self.round = format!("{} · ", one_line(title, 60)),
            Progress::Stage { name, .. } => self.heading.set_message(format!("{}{name}", self.round)),
            // The terminal is the person's while they answer.
            Progress::CallStarted { kind: "human", .. } => {
                let _ = self.bars.clear();
                self.bars.set_draw_target(ProgressDrawTarget::hidden());
            }
            Progress::CallStarted { call, who, .. } => {
                let bar = self.add(bar_style(&format!(
                    "  {{prefix:{}!}} {{clock}}  {{wide_msg:.dim}}",
                    self.name_width
                )));
                bar.set_prefix(one_line(who, 40));
                self.calls.insert(call.clone(), bar);
            }
            Progress::Activity { call, text, .. } => {
                if let Some(bar) = self.calls.get(call) {
                    bar.set_message(text.clone());
                }
            }
            Progress::CallEnded { call, .. } => {
                let bar = self.calls.remove(call);
                if bar.is_none() && self.bars.is_hidden() {
                    self.bars.set_draw_target(ProgressDrawTarget::stderr());
                }
                self.remove(bar);
                let grace = self.grace.take_if(|_| self.calls.is_empty());
                self.remove(grace);
            }
            Progress::Grace { ms } => {
                let ends = Instant::now() + Duration::from_millis(*ms);
                let left = move |_: &ProgressState, out: &mut dyn std::fmt::Write| {
                    let _ = match ends.checked_duration_since(Instant::now()) {
                        Some(left) => {
                            write!(out, "grace: {} left", whole_seconds(left + Duration::from_millis(999)))
                        }
                        None => out.write_str("grace over; one more is needed"),
                    };
                };
                let earlier =
                    self.grace.replace(self.add(bar_style("  {left:.yellow}").with_key("left", left)));
                self.remove(earlier);
            }
            _ => {}
        }
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.calls.values().chain(&self.grace).chain([&self.heading]).for_each(ProgressBar::finish_and_clear);
    }
}
