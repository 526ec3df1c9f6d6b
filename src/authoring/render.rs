//! Finding the prompts that a stage sends.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;

use super::scenario;
use crate::diagnostic::refusal::Refusal;
use crate::engine::{Call, CallId, Note, Outcome};
use crate::record::RunRecord;
use crate::record::entry::{Entry, Sent, Started};
use crate::record::header::Header;
use crate::record::journal::Journal;
use crate::record::paths::PathMemo;
use crate::record::transcriber::Transcriber;
use crate::repository::FileIndex;
use crate::runtime::driver::{Input, OutcomeSource, drive};
use crate::runtime::job::Job;
use crate::runtime::recorder::Recorder;
use crate::runtime::scenario::Scenario;
use crate::runtime::{rehearsal, scripted};
use crate::settings::WorkflowChoices;
use crate::settings::header::plain_header;
use crate::settings::locate::Located;
use crate::settings::recorded::select_again;
use crate::settings::selection::Selection;
use crate::text::{Text, quoted, suggest};
use crate::workflow::Program;

/// Which prompt is wanted.
pub struct WantedPrompt<'a> {
    pub stage: &'a str,
    pub agent: Option<&'a str>,
    /// Among those that match, from 0.
    pub place: usize,
}

pub struct Rendered {
    pub call: String,
    pub continues: bool,
    pub text: Text,
}

/// What a run asked for, whether or not it was sent.
struct Requests {
    calls: Vec<Started>,
    stages: Vec<String>,
    /// The stage in which it failed, and why.
    failure: Option<(String, String)>,
}

fn stage_names(program: &Program) -> Vec<String> {
    program.stages().map(|stage| stage.name.text.clone()).collect()
}

/// With earlier answers from a scenario or, without one, the made-up ones of rehearsal.
pub fn scripted(
    wanted: &WantedPrompt,
    mut selection: Selection,
    scenario: Option<Scenario>,
) -> Result<Rendered, Refusal> {
    // A scenario gives verdicts as such, and not as an agent's words.
    selection.roster.judges = Default::default();
    let sample_task = selection.program.root.task.or_sample("(the task)");
    let play = |scenario: &Scenario| {
        let job = scenario::job(&selection, scenario.task.as_deref().unwrap_or(sample_task), scenario)?;
        let session = scripted::play(&job, Recorder::in_memory(&job), scenario, None);
        Requests { stages: stage_names(&selection.program), ..Requests::of(session.record()) }.pick(wanted)
    };
    if let Some(scenario) = scenario {
        return play(&scenario);
    }
    let job = scenario::job(&selection, sample_task, &Scenario::default())?;
    let made_up = rehearsal::scenarios(&job.setup);
    let (plain, others) = made_up.split_first().expect("there is always the plain one");
    play(plain).or_else(|refusal| others.iter().find_map(|other| play(other).ok()).ok_or(refusal))
}

pub fn as_sent(wanted: &WantedPrompt, located: &Located) -> Result<Rendered, Refusal> {
    Requests::of(&RunRecord::read(&located.folder)?).pick(wanted)
}

/// With a recorded run's answers, and today's workflow and prompts.
pub fn with_answers_of(
    wanted: &WantedPrompt,
    mut located: Located,
    choices: WorkflowChoices,
) -> Result<Rendered, Refusal> {
    let Journal { header, entries, .. } = Journal::read(&located.folder)?;
    let record = RunRecord::of(header.clone(), entries.iter().cloned());
    let selection = select_again(&header, choices, &mut located)?;
    let repository = &located.workspace.repository;
    let paths = PathMemo::recorded(record.paths.clone());
    if let Ok(listing) = repository.listing() {
        paths.set_index(FileIndex::of(&listing, Vec::new(), repository.prefix()));
    }
    let today = Header { options: header.options, ..plain_header(&selection, &header.task) };
    let job = Job::new(selection.program.clone(), today, paths)?;

    let mut answers = RecordedAnswers {
        record: &record,
        inputs: answers_that_stood(&record, &entries).into_iter(),
        asked: IndexMap::new(),
    };
    let engine = drive(&job.setup, &mut answers);
    let calls = answers.asked.values().map(|call| Started::new(call, 0)).collect();
    let failure = engine.failure().map(|failure| (failure.stage.clone(), failure.reason.clone()));
    Requests { calls, stages: stage_names(&selection.program), failure }.pick(wanted)
}

/// All but the outcomes that failed the run.
fn answers_that_stood(record: &RunRecord, entries: &[Entry]) -> Vec<Input> {
    let fatal: HashSet<_> = record.calls.iter().filter(|call| call.is_fatal).map(|call| call.input).collect();
    let inputs = entries.iter().filter_map(|entry| Input::recorded(entry, |_| false));
    inputs.zip(1..).filter(|(_, number)| !fatal.contains(number)).map(|(input, _)| input).collect()
}

/// Gives a run's answers to today's workflow, and notes what that asks.
struct RecordedAnswers<'a> {
    record: &'a RunRecord,
    inputs: std::vec::IntoIter<Input>,
    asked: IndexMap<String, Arc<Call>>,
}

impl OutcomeSource for RecordedAnswers<'_> {
    fn next(&mut self, engine: &Transcriber) -> Option<Input> {
        self.asked.extend(engine.pending.clone());
        let mut input = self.inputs.next()?;
        // What the run took without a repair stands, whatever today's checks make of it.
        if let Outcome::Answer(reply) = &mut input.outcome {
            let repair = CallId::repair_of(&input.call);
            Arc::make_mut(reply).is_stand_in = self.record.latest(&repair).is_none();
        }
        Some(input)
    }
}

impl Requests {
    fn of(record: &RunRecord) -> Self {
        let calls: Vec<_> = record.calls.iter().map(|call| call.started.clone()).collect();
        let drawn = record.graphs.iter().flat_map(|graph| &graph.stages).map(|stage| &stage.name);
        let stages = drawn.chain(calls.iter().flat_map(|call| &call.stages)).cloned().collect();
        let failure =
            record.notes().filter(|_| record.conclusion.is_none()).last().and_then(|note| match note {
                Note::Failed { stage, reason, .. } => Some((stage.clone(), reason.clone())),
                _ => None,
            });
        Self { calls, stages, failure }
    }

    fn pick(&self, wanted: &WantedPrompt) -> Result<Rendered, Refusal> {
        let mut matching = Vec::new();
        for call in self.calls.iter().filter(|call| call.stages.iter().any(|stage| stage == wanted.stage)) {
            if let Sent::Ask { agent, continues, prompt, .. } = &call.sent
                && wanted.agent.is_none_or(|wanted| wanted.eq_ignore_ascii_case(agent))
            {
                matching.push(Rendered {
                    call: call.call.clone(),
                    continues: continues.is_some(),
                    text: prompt.clone(),
                });
            }
        }
        let asks = self.calls.iter().filter(|call| matches!(call.sent, Sent::Ask { .. }));
        let reason = match &self.failure {
            _ if wanted.place < matching.len() => return Ok(matching.swap_remove(wanted.place)),
            _ if !self.stages.iter().any(|stage| stage == wanted.stage) => {
                format!("there is no stage `{}`; {}", wanted.stage, suggest(wanted.stage, &self.stages))
            }
            Some((stage, reason)) if matching.is_empty() => {
                format!("the run ends first, in the stage `{stage}`: {reason}; give it a --scenario")
            }
            _ => format!(
                "this run sends no such prompt, only {}; a --scenario can steer it",
                quoted(asks.take(30).map(|call| &call.call))
            ),
        };
        Err(reason.into())
    }
}
