//! Finding out, before anything is paid for, what a run would ask, and which earlier answers it would take.

use std::collections::BTreeSet;

use super::driver::{Input, OutcomeSource, drive};
use super::file_reader::FileReader;
use super::job::Job;
use super::reuse::{Reusable, Reuse};
use super::view_keeper::Files;
use crate::engine::{Call, Outcome, Reply, Request};
use crate::record::transcriber::Transcriber;

#[derive(Default)]
pub struct Preview {
    /// Changed or gone, since an answer that would be reused was made.
    pub altered: BTreeSet<String>,
    pub added: BTreeSet<String>,
    /// The outermost stage around the first of those answers.
    pub first_stale_stage: Option<String>,
    /// Some answer has no fingerprint to go by.
    pub has_unchecked: bool,
}

/// A conversation that an earlier run had is not ours to continue.
pub(super) fn continues_a_borrowed_conversation(call: &Call) -> bool {
    call.prompt().and_then(|prompt| prompt.history.last()).is_some_and(|last| last.reply.borrowed)
}

/// Answers from the earlier runs where it can, and notes what has changed since.
struct Previewer<'a> {
    /// It loses each answer that is taken.
    reuse: Reuse,
    now: Option<&'a Files>,
    files: &'a FileReader,
    preview: Preview,
}

impl OutcomeSource for Previewer<'_> {
    fn next(&mut self, engine: &Transcriber) -> Option<Input> {
        if engine.ended.is_some() {
            return None;
        }
        let input = |call: &Call, outcome| Some(Input { at: 0, call: call.id.to_string(), outcome });
        let waiting: Vec<_> = engine.pending.values().cloned().collect();
        for call in &waiting {
            if let Request::Read(request) = &call.request {
                return input(call, self.files.read(request));
            }
        }
        if let Some(found) = self.reuse.next(&waiting, &[], self.now) {
            self.reuse.note(&found, &mut self.preview);
            if let Some(outcome) = &self.reuse.call(found.earlier).outcome {
                return input(&found.call, outcome.to_outcome(true));
            }
        }
        waiting.iter().find_map(|call| input(call, self.reuse.stand_in(call)?))
    }
}

/// Answers a workflow's reads, and nothing else.
struct OnlyReads<'a>(&'a FileReader);

impl OutcomeSource for OnlyReads<'_> {
    fn next(&mut self, engine: &Transcriber) -> Option<Input> {
        let call = engine.pending.values().next().filter(|_| engine.ended.is_none())?;
        let Request::Read(request) = &call.request else { return None };
        Some(Input { at: 0, call: call.id.to_string(), outcome: self.0.read(request) })
    }
}

/// Whether the run would end without a call to any agent, judge, program or person.
pub fn asks_nobody(job: &Job, files: &FileReader) -> bool {
    drive(&job.setup, &mut OnlyReads(files)).ended.is_some()
}

impl Reuse {
    /// Plays the run with the earlier answers.
    pub fn preview(&self, job: &Job, now: Option<&Files>, files: &FileReader) -> Preview {
        let mut previewer = Previewer { reuse: self.clone(), now, files, preview: Preview::default() };
        previewer.reuse.allow_stale = true;
        drive(&job.setup, &mut previewer);
        previewer.preview
    }

    fn note(&self, found: &Reusable, preview: &mut Preview) {
        let run = &self.runs[found.earlier.run];
        let call = self.call(found.earlier);
        preview.has_unchecked |=
            call.started.answerer.as_ref().is_some_and(|answerer| answerer.resolved.is_none());
        preview.added.extend(found.changes.added.iter().cloned());
        let mut altered = found.changes.altered.clone();
        // What the earlier run's own programs changed, this run's may change again.
        let first_view = run.views.first().filter(|first| call.started.files.as_ref() != Some(first));
        if !altered.is_empty()
            && !run.stale_calls.contains(call.id())
            && let Some(first) = first_view.and_then(|id| run.fingerprints.get(id))
            && let Some(later) = self.made_on(found.earlier).and_then(|(_, fingerprint)| fingerprint())
        {
            altered.retain(|name| first.0.get(name) == later.0.get(name));
        }
        if !altered.is_empty() && preview.first_stale_stage.is_none() {
            preview.first_stale_stage = found.call.id.visit.stages().first().cloned();
        }
        preview.altered.extend(altered);
    }

    /// For a call that will be made anew, so that the preview reaches the calls that do not depend on it.
    fn stand_in(&self, call: &Call) -> Option<Outcome> {
        match &call.request {
            _ if continues_a_borrowed_conversation(call) => Some(Outcome::Abandoned),
            // Fields cannot be made to differ from every real answer, as a text can.
            Request::Ask(prompt) if prompt.shape.is_some() || prompt.writes => None,
            Request::Ask(_) => {
                let reply = Reply::new(uuid::Uuid::new_v4().to_string());
                Some(Outcome::Answer(Reply { is_stand_in: true, ..reply }.into()))
            }
            Request::Timer { .. } => Some(Outcome::Elapsed),
            _ => Some(self.runs.first()?.latest(call.id.as_str())?.outcome.as_ref()?.to_outcome(true)),
        }
    }
}
