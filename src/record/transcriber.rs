//! An engine with its open calls, whose every step comes out as notes.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::engine::*;

pub struct Transcriber {
    engine: Engine,
    /// By id, the calls that the engine waits for; after a failure, those left in flight.
    pub pending: IndexMap<String, Arc<Call>>,
    pub ended: Option<Result<(), Failure>>,
}

impl Transcriber {
    pub fn begin(setup: &Setup) -> (Self, Vec<Note>) {
        let (engine, commands) = Engine::start(setup.clone());
        let mut transcriber = Self { engine, pending: IndexMap::new(), ended: None };
        let notes = transcriber.obey(commands);
        (transcriber, notes)
    }

    /// An outcome for a call that is not open is passed over.
    pub fn feed(&mut self, call: &str, at: u64, outcome: Outcome) -> Vec<Note> {
        let Some(call) = self.pending.shift_remove(call) else { return Vec::new() };
        let commands = self.engine.handle(Event { at, call: call.id.clone(), outcome });
        self.obey(commands)
    }

    pub fn failure(&self) -> Option<&Failure> {
        self.ended.as_ref()?.as_ref().err()
    }

    fn obey(&mut self, commands: Vec<Command>) -> Vec<Note> {
        let mut notes = Vec::new();
        for command in commands {
            match command {
                Command::Start(call) => drop(self.pending.insert(call.id.to_string(), call)),
                Command::Cancel(call) => {
                    self.pending.shift_remove(call.as_str());
                    notes.push(Note::Cancelled { call: call.to_string() });
                }
                Command::Tell(note) => notes.push(note),
                Command::End(result) => {
                    self.ended = Some(result.as_ref().as_ref().map(drop).map_err(Failure::clone));
                    notes
                        .push(result.map_or_else(Note::from, |conclusion| Note::Finished(conclusion.into())));
                }
            }
        }
        notes
    }
}
