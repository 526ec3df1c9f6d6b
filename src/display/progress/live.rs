//! On a terminal, a live line for each call.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressState, ProgressStyle};

use crate::engine::{CallKind, Note};
use crate::record::Update;
use crate::text::{duration, one_line};
use crate::workflow::Roster;

pub(super) struct Live {
    pub(super) bars: MultiProgress,
    heading: ProgressBar,
    round: String,
    calls: HashMap<String, ProgressBar>,
    grace: Option<ProgressBar>,
    name_width: usize,
}

pub(super) fn bar_style(template: &str) -> ProgressStyle {
    let clock = |state: &ProgressState, out: &mut dyn std::fmt::Write| {
        let _ = write!(out, "{:>6}", whole_seconds(state.elapsed()));
    };
    ProgressStyle::with_template(template).expect("the templates are ours").with_key("clock", clock)
}

fn whole_seconds(time: Duration) -> String {
    if time.as_secs() < 10 { format!("{}s", time.as_secs()) } else { duration(time.as_secs() * 1000) }
}

impl Live {
    pub(super) fn new(roster: &Roster) -> Self {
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

    pub(super) fn update(&mut self, update: Update) {
        match update {
            Update::Note(Note::Round { title, .. }) => self.round = format!("{} · ", one_line(title, 60)),
            Update::Note(Note::Stage { name, .. }) => {
                self.heading.set_message(format!("{}{name}", self.round));
            }
            // The terminal is the person's while they answer.
            Update::CallStarted(call) if call.kind() == CallKind::Human => {
                let _ = self.bars.clear();
                self.bars.set_draw_target(ProgressDrawTarget::hidden());
            }
            Update::CallStarted(call) => {
                let bar = self.add(bar_style(&format!(
                    "  {{prefix:{}!}} {{clock}}  {{wide_msg:.dim}}",
                    self.name_width
                )));
                bar.set_prefix(one_line(&call.who, 40));
                if let Some(item) = &call.started.item {
                    bar.set_message(one_line(item, 200));
                }
                self.calls.insert(call.id().into(), bar);
            }
            Update::Activity { call, text, .. } => {
                if let Some(bar) = self.calls.get(call) {
                    bar.set_message(text.to_owned());
                }
            }
            Update::CallEnded(call) => {
                let bar = self.calls.remove(call.id());
                if bar.is_none() && self.bars.is_hidden() {
                    self.bars.set_draw_target(ProgressDrawTarget::stderr());
                }
                self.remove(bar);
                let grace = self.grace.take_if(|_| self.calls.is_empty());
                self.remove(grace);
            }
            Update::Note(Note::Grace { ms }) => {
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
