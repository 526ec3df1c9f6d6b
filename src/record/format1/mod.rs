//! Journal format 1 held only a run's inputs. One replay, under the rules of its release, derives the rest.

mod block;
mod citations;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::entry::{Answerer, Entry, Received, Started, State};
use super::header::Header;
use super::paths::PathMemo;
use super::transcriber::Transcriber;
use crate::diagnostic::Format;
use crate::engine::{Call, Cause, FileRequest, Judgment, Note, Outcome, Request, Rules, Setup, Usage};
use crate::template::citations::missing;
use crate::text::Text;
use crate::workflow::Program;

/// Thinking and fences stayed in an answer, and its last block counted.
const RULES: Rules = Rules {
    tidy: |answer| answer.into(),
    find_block: block::find,
    unread_code_fails: false,
    failure_erases_entry: false,
    guards_unlike_values: false,
    books_verdicts_apart: false,
    repairs_stray_keys: false,
};

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum OldEntry {
    Started {
        at: u64,
        call: String,
        hash: String,
        took: Option<u64>,
    },
    Event {
        at: u64,
        call: String,
        outcome: OldOutcome,
    },
    Paths {
        found: IndexMap<String, Option<Vec<String>>>,
    },
    /// A hash of `git status`, which names no file.
    Repository {},
    Warning {
        at: u64,
        text: String,
    },
    Ended {
        at: u64,
        state: State,
        reason: Option<String>,
    },
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OldOutcome {
    Answer {
        text: String,
        #[serde(default)]
        session: Json,
        #[serde(default)]
        usage: Usage,
    },
    Verdict {
        model: String,
        answers: IndexMap<String, Judgment>,
        #[serde(default)]
        usage: Usage,
    },
    File(String),
    Exit {
        code: i32,
        stdout: String,
        stderr: String,
        truncated: bool,
    },
    Decision {
        choice: String,
        comment: String,
    },
    Elapsed,
    Failed(String),
    Lost,
    Abandoned,
}

impl OldOutcome {
    fn received(self) -> Option<Received> {
        Some(match self {
            Self::Answer { text, session, usage } => {
                Received::Answer { text: Text::new(text), messages: Vec::new(), session, patch: None, usage }
            }
            Self::Verdict { model, answers, usage } => Received::Verdict { model, answers, usage },
            Self::File(text) => Received::File(Text::new(text)),
            Self::Exit { code, stdout, stderr, truncated } => {
                Received::Exit { code, stdout: Text::new(stdout), stderr: Text::new(stderr), truncated }
            }
            Self::Decision { choice, comment } => Received::Decision { choice, comment },
            Self::Elapsed => Received::Elapsed,
            Self::Failed(reason) => Received::Failed { reason, cause: Cause::Other },
            Self::Lost => Received::Lost { reason: None, paid: false },
            Self::Abandoned => return None,
        })
    }
}

pub fn migrate(header: &Header, old: &[OldEntry]) -> Result<Vec<Entry>, String> {
    let setup = setup(header, old)?;
    // An outcome that failed the run was withheld from every later attempt, which made its call again.
    let mut withheld = HashMap::new();
    loop {
        match Replay::new(header, &setup).run(old, &withheld)? {
            Pass::Whole(entries) => return Ok(entries),
            Pass::FailedAt { input, failure } => withheld.insert(input, *failure),
        };
    }
}

fn setup(header: &Header, old: &[OldEntry]) -> Result<Setup, String> {
    let program =
        Program::rebuild(&header.files).map_err(|problems| problems.render(Format::Human, false))?;
    let roster = header.roster.clone();
    let params = program.bind(header.inputs())?;
    let found = old
        .iter()
        .filter_map(|entry| if let OldEntry::Paths { found } = entry { Some(found.clone()) } else { None });
    let paths = Arc::new(citations::OldPaths(PathMemo::recorded(found.flatten().collect())));
    let task = header.task.clone();
    let conversations = header.options.conversations;
    Ok(Setup {
        packages: Vec::new(),
        program: program.into(),
        task,
        params,
        judges: roster.judges.clone(),
        judge_label: header.judge_label(),
        roster,
        max_calls: header.options.max_calls,
        conversations,
        paths,
        rules: RULES,
    })
}

enum Pass {
    Whole(Vec<Entry>),
    FailedAt { input: usize, failure: Box<Note> },
}

struct Replay<'a> {
    header: &'a Header,
    setup: &'a Setup,
    transcriber: Transcriber,
    entries: Vec<Entry>,
    inputs: usize,
    reused: HashSet<String>,
}

impl<'a> Replay<'a> {
    fn new(header: &'a Header, setup: &'a Setup) -> Self {
        let (transcriber, notes) = Transcriber::begin(setup);
        let mut replay = Self {
            header,
            setup,
            transcriber,
            entries: vec![Entry::outline(setup)],
            inputs: 0,
            reused: HashSet::new(),
        };
        replay.step(0, notes);
        replay
    }

    fn run(mut self, old: &[OldEntry], withheld: &HashMap<usize, Note>) -> Result<Pass, String> {
        for entry in old {
            match entry {
                OldEntry::Started { at, call, hash, took } => self.start(call, *at, hash, *took)?,
                OldEntry::Event { at, call, outcome } => {
                    let outcome = self.receive(call, *at, outcome);
                    let was_going = self.transcriber.ended.is_none();
                    if let Some(failure) = withheld.get(&self.inputs) {
                        self.step(*at, vec![failure.clone()]);
                        continue;
                    }
                    let notes = self.transcriber.feed(call, *at, outcome);
                    if let Some(failure) =
                        self.transcriber.failure().filter(|failure| was_going && failure.call().is_some())
                    {
                        return Ok(Pass::FailedAt {
                            input: self.inputs,
                            failure: Box::new(failure.clone().into()),
                        });
                    }
                    self.step(*at, notes);
                }
                OldEntry::Paths { found } => self.entries.push(Entry::Paths { found: found.clone() }),
                OldEntry::Repository {} => {}
                OldEntry::Warning { at, text } => {
                    self.entries.push(Entry::Warning { at: *at, text: text.clone() });
                }
                OldEntry::Ended { at, state, reason } => {
                    if *state == State::Finished && !matches!(self.transcriber.ended, Some(Ok(()))) {
                        return Err(
                            "it is marked as finished, but its answers do not lead to a `finish`".into()
                        );
                    }
                    self.entries.push(Entry::Ended { at: *at, state: *state, reason: reason.clone() });
                }
            }
        }
        Ok(Pass::Whole(self.entries))
    }

    fn start(&mut self, id: &str, at: u64, hash: &str, reused: Option<u64>) -> Result<(), String> {
        let call = self
            .transcriber
            .pending
            .get(id)
            .ok_or_else(|| format!("its workflow does not make the call {id}"))?;
        let answerer = match &call.request {
            Request::Ask(prompt) => {
                self.setup.roster.member(&prompt.agent).map(|member| member.provider.clone())
            }
            Request::Judge(_) => Some(self.header.options.judge_model.clone()),
            _ => None,
        };
        if hash != request_hash(call, answerer.as_deref().unwrap_or_default()) {
            return Err(format!("its workflow would send a different request for {id}"));
        }
        let answerer = answerer.map(|name| Answerer { name, resolved: None, may_write: false });
        self.entries.push(Entry::Started(Started { answerer, reused, ..Started::new(call, at) }));
        _ = if reused.is_some() { self.reused.insert(id.into()) } else { self.reused.remove(id) };
        Ok(())
    }

    fn receive(&mut self, id: &str, at: u64, outcome: &OldOutcome) -> Outcome {
        self.inputs += 1;
        let Some(received) = outcome.clone().received() else {
            self.entries.push(Entry::Abandoned { at, call: id.into() });
            return Outcome::Abandoned;
        };
        // A read had no line for its start.
        if let Some(call) =
            self.transcriber.pending.get(id).filter(|call| matches!(call.request, Request::Read(_)))
        {
            self.entries.push(Entry::Started(Started::new(call, at)));
        }
        let outcome = received.to_outcome(self.reused.contains(id));
        self.entries.push(Entry::Outcome { at, call: id.into(), outcome: received });
        outcome
    }

    fn step(&mut self, at: u64, notes: Vec<Note>) {
        if let Some(Note::Finished(conclusion)) = notes.last() {
            let missing = missing(&conclusion.output, &*self.setup.paths).into_iter();
            self.entries.push(Entry::Missing {
                paths: missing.map(|missing| (missing.path, missing.near)).collect(),
            });
        }
        if !notes.is_empty() {
            self.entries.push(Entry::Step { at, after: self.inputs, notes });
        }
    }
}

/// What format 1 kept in place of a request. It shows that the replay sends what the run did.
fn request_hash(call: &Call, answerer: &str) -> String {
    let head = match &call.request {
        Request::Ask(prompt) => json!([answerer, prompt.agent, prompt.model, prompt.effort]),
        Request::Judge(ballot) => json!([answerer, ballot.state, ballot.questions, ballot.may_shorten]),
        Request::Read(FileRequest::One(path)) => json!(path),
        Request::Read(FileRequest::Matching(selection)) => json!(selection),
        Request::Exec(invocation) => json!([invocation.program, invocation.args, invocation.stdin]),
        Request::Human(inquiry) => {
            let options = inquiry.options.iter().map(|option| json!([option.name, option.description]));
            json!([inquiry.text, options.collect::<Json>()])
        }
        Request::Timer { ms } => json!([call.id.as_str(), ms]),
    };
    let head = head.to_string();
    let texts = call.prompt().into_iter().flat_map(|prompt| {
        prompt.history.iter().flat_map(|turn| [&*turn.prompt, &turn.reply.text]).chain([&*prompt.text])
    });
    crate::text::sha256([call.kind().name(), &head].into_iter().chain(texts))
}
