//! What all the branches of a run share: the clock, open calls, counts and rounds.

use std::collections::{HashMap, HashSet};

use super::history_digest::HistoryDigest;
use super::*;
use crate::template::{Value, value};
use crate::text::{Text, unterminated};

#[derive(Default)]
pub struct World {
    pub now: u64,
    pub commands: Vec<Command>,
    /// Each open call, with its outcome once that has come.
    pub(super) open: HashMap<String, Option<Outcome>>,
    pub agent_calls: u64,
    pub judge_calls: u64,
    pub stages_run: u64,
    /// Bytes, since a loop can save and say without ever waiting for the driver.
    pub(super) told: usize,
    /// Only in a program that asks a person.
    pub history: Option<HistoryDigest>,
    pub dropped: Vec<String>,
    rounds: Vec<RunRound>,
    folders: HashSet<String>,
}

struct RunRound {
    title: String,
    folder: String,
    opened_at: u64,
    is_open: bool,
    timing: RoundTiming,
}

/// One visit of a stage.
#[derive(Clone)]
pub struct Visit {
    pub id: VisitId,
    pub stage: String,
    pub round: Option<usize>,
}

impl World {
    pub fn new(history: Option<HistoryDigest>) -> Self {
        Self { history, ..Self::default() }
    }

    pub fn receive(&mut self, event: Event) {
        if let Some(slot) = self.open.get_mut(event.call.as_str()) {
            self.now = self.now.max(event.at);
            *slot = Some(event.outcome);
        }
    }

    pub fn tell(&mut self, note: Note) {
        self.told = self.told.saturating_add(note.size());
        self.commands.push(Command::Tell(note));
    }

    pub fn drop_agent(&mut self, agent: &str) {
        if !self.dropped.iter().any(|dropped| dropped == agent) {
            self.dropped.push(agent.into());
        }
        self.tell(Note::Dropped { agent: agent.into() });
    }

    pub fn open_round(&mut self, title: String, id: &str, folder: Option<&str>) -> usize {
        let number = self.rounds.len() + 1;
        let base = folder.map_or(format!("round{number}"), str::to_owned);
        let folder = if self.folders.insert(base.clone()) { base } else { format!("{base}-{number}") };
        self.tell(Note::Round { title: title.clone(), folder: folder.clone() });
        let timing = RoundTiming { round: number, stage: id.into(), ..RoundTiming::default() };
        self.rounds.push(RunRound { title, folder, opened_at: self.now, is_open: true, timing });
        number - 1
    }

    pub fn close_round(&mut self, index: usize) {
        let round = &mut self.rounds[index];
        if std::mem::take(&mut round.is_open) {
            round.timing.total_ms = self.now - round.opened_at;
            let title = round.title.clone();
            let folder = round.folder.clone();
            let timing = round.timing.clone();
            self.save(Some(index), "timings.json", &value::from(timing.to_json()));
            self.tell(Note::RoundEnded { title, folder, timing });
        }
    }

    pub fn close_rounds(&mut self) {
        for index in 0..self.rounds.len() {
            self.close_round(index);
        }
    }

    pub fn save(&mut self, round: Option<usize>, name: &str, content: &Value) {
        let text = content.as_str().map_or_else(|| format!("{:#}", value::json(content)), str::to_owned);
        let path = round.map_or(name.into(), |round| format!("{}/{name}", self.rounds[round].folder));
        self.tell(Note::Saved { path, text: Text::new(unterminated(&text)) });
    }

    /// Adds a call's time to its round: an agent's, or else the judge's.
    pub fn spend(&mut self, visit: &Visit, agent: Option<&str>, since: u64) {
        let Some(timing) = visit.round.map(|round| &mut self.rounds[round].timing) else { return };
        let total = match agent {
            Some(agent) => timing.agents.entry(agent.into()).or_default(),
            None => timing.judge_ms.get_or_insert(0),
        };
        *total = total.saturating_add(self.now - since);
    }

    pub fn timings(&self) -> Timings {
        let so_far = |round: &RunRound| {
            if round.is_open {
                RoundTiming { total_ms: self.now - round.opened_at, ..round.timing.clone() }
            } else {
                round.timing.clone()
            }
        };
        Timings { total_ms: self.now, rounds: self.rounds.iter().map(so_far).collect() }
    }
}
