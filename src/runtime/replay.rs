//! Bringing an engine to where an unfinished run stopped.

use std::collections::HashSet;

use super::job::Job;
use super::recorder::Recorder;
use super::session::Session;
use crate::engine::{Note, Outcome};
use crate::record::entry::{Entry, Sent};
use crate::record::transcriber::Transcriber;

/// This release does not send the request that the journal has for this call.
pub struct Divergence {
    pub call: String,
}

struct ReplayedStep {
    at: u64,
    after: usize,
    notes: Vec<Note>,
}

pub struct Replayed {
    transcriber: Transcriber,
    /// The steps that the journal lacks, since the run was killed first or had failed already.
    unrecorded: Vec<ReplayedStep>,
}

fn fails_by_a_call(note: &Note) -> bool {
    matches!(note, Note::Failed { call: Some(_), .. })
}

impl Replayed {
    /// An outcome that failed the run is withheld, which leaves its call open to be made again. Failures that
    /// the workflow dealt with replay as they happened.
    pub fn new(job: &Job, entries: &[Entry]) -> Result<Self, Divergence> {
        let (mut recorded, mut withheld, mut failures) = (HashSet::new(), HashSet::new(), Vec::new());
        for entry in entries {
            if let Entry::Step { after, notes, .. } = entry {
                recorded.insert(*after);
                withheld.extend(notes.iter().any(fails_by_a_call).then_some(*after));
            }
        }
        loop {
            let (transcriber, mut steps) = feed(job, entries, &withheld)?;
            // An answer that came after the first failure can be a failure too.
            let Some(mut fatal) = steps.pop_if(|step| step.notes.iter().any(fails_by_a_call)) else {
                let unrecorded =
                    failures.into_iter().chain(steps).filter(|step| !recorded.contains(&step.after));
                return Ok(Self { transcriber, unrecorded: unrecorded.collect() });
            };
            withheld.insert(fatal.after);
            fatal.notes.retain(fails_by_a_call);
            failures.push(fatal);
        }
    }

    pub fn has_ended(&self) -> bool {
        self.transcriber.ended.is_some()
    }

    pub fn pending(&self) -> impl Iterator<Item = &crate::engine::Call> {
        self.transcriber.pending.values().map(|call| &**call)
    }

    pub fn into_session(self, job: Job, mut recorder: Recorder) -> Session {
        recorder.tell(crate::record::Update::Began(&job.header));
        let mut session = Session { job, recorder, transcriber: self.transcriber, is_full: false };
        self.unrecorded.into_iter().for_each(|step| session.add_step(step.at, step.after, step.notes));
        session
    }
}

/// Goes up to the end, or to the first call that fails the run.
fn feed(
    job: &Job,
    entries: &[Entry],
    withheld: &HashSet<usize>,
) -> Result<(Transcriber, Vec<ReplayedStep>), Divergence> {
    let (mut transcriber, notes) = Transcriber::begin(&job.setup);
    let (mut steps, mut inputs, mut reused) =
        (vec![ReplayedStep { at: 0, after: 0, notes }], 0, HashSet::new());
    for entry in entries {
        let (at, call, outcome) = match entry {
            Entry::Started(started) => {
                let asked = transcriber.pending.get(&started.call).map(|call| Sent::from(&call.request));
                if !asked.is_some_and(|asked| asked.reads_as(&started.sent)) {
                    return Err(Divergence { call: started.call.clone() });
                }
                _ = if started.reused.is_some() {
                    reused.insert(&started.call)
                } else {
                    reused.remove(&started.call)
                };
                continue;
            }
            Entry::Outcome { at, call, outcome } => (*at, call, outcome.to_outcome(reused.contains(call))),
            Entry::Abandoned { at, call } => (*at, call, Outcome::Abandoned),
            _ => continue,
        };
        inputs += 1;
        if !withheld.contains(&inputs) {
            let notes = transcriber.feed(call, at, outcome);
            let is_fatal = notes.iter().any(fails_by_a_call);
            steps.push(ReplayedStep { at, after: inputs, notes });
            if is_fatal {
                break;
            }
        }
    }
    Ok((transcriber, steps))
}
