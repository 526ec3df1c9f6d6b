//! Between the engine's types and the journal's.

use serde_json::json;

use super::entry::{Entry, Received, Sent, Spent, Started, StoredCause, StoredJudgment};
use super::graph::Graph;
use crate::engine::note::{
    Conclusion, Gate, Note, RoundTiming, StageKind, StoredReading, StoredRelation, Timings,
};
use crate::engine::*;
use crate::template::value;
use crate::text::Text;
use crate::workflow::ActionKind;

impl Entry {
    pub fn outline(setup: &Setup) -> Self {
        Self::Outline {
            params: setup.params.iter().map(|(name, given)| (name.clone(), value::json(given))).collect(),
            graphs: setup.program.workflows.iter().map(|workflow| Graph::of(workflow)).collect(),
        }
    }
}

impl Started {
    /// A call that is made now, by nobody in particular.
    pub fn new(call: &Call, at: u64) -> Self {
        let (visit, stages) = (call.id.visit.to_string(), call.id.visit.stages().to_vec());
        let (repair, sent) = (call.id.is_repair, Sent::from(&call.request));
        Self {
            at,
            call: call.id.to_string(),
            visit,
            stages,
            item: call.id.visit.item.clone(),
            repair,
            sent,
            answerer: None,
            files: None,
            reused: None,
        }
    }
}

impl From<&Request> for Sent {
    fn from(request: &Request) -> Self {
        match request {
            Request::Ask(prompt) => {
                let earlier = prompt.history.iter().flat_map(|turn| [&*turn.prompt, &turn.reply.text]);
                Self::Ask {
                    agent: prompt.agent.clone(),
                    model: prompt.model.clone(),
                    effort: prompt.effort.clone(),
                    continues: (!prompt.history.is_empty()).then(|| crate::text::sha256(earlier)),
                    prompt: Text::new(prompt.text.clone()),
                }
            }
            Request::Judge(Ballot { state, questions, may_shorten }) => Self::Judge {
                ballot: Text::new(json!({"state": state, "questions": questions}).to_string()),
                may_shorten: *may_shorten,
            },
            Request::Read { path } => Self::Read { path: path.clone() },
            Request::Exec(Invocation { program, args, stdin, .. }) => Self::Exec {
                program: program.clone(),
                args: args.iter().map(|arg| Text::new(&**arg)).collect(),
                stdin: Text::new(&**stdin),
            },
            Request::Human(Inquiry { text, options, preceding }) => Self::Human {
                text: Text::new(&**text),
                options: options
                    .iter()
                    .map(|option| (option.name.clone(), option.description.clone()))
                    .collect(),
                preceding: preceding.clone(),
            },
            Request::Timer { ms } => Self::Timer { ms: *ms },
        }
    }
}

impl Entry {
    /// The line for one of the engine's inputs.
    pub fn input(call: &str, at: u64, outcome: &Outcome) -> Self {
        let outcome = match outcome {
            Outcome::Abandoned => return Self::Abandoned { at, call: call.into() },
            Outcome::Answer(reply) => Received::Answer {
                text: Text::new(&*reply.text),
                messages: reply.messages.iter().map(|message| Text::new(&**message)).collect(),
                session: reply.session.clone(),
                usage: reply.usage.into(),
            },
            Outcome::Verdict(Verdict { model, answers, usage }) => Received::Verdict {
                model: model.clone(),
                answers: answers.iter().map(|(id, judgment)| (id.clone(), judgment.clone().into())).collect(),
                usage: (*usage).into(),
            },
            Outcome::File(text) => Received::File(Text::new(&**text)),
            Outcome::Exit(ProgramExit { code, stdout, stderr, truncated }) => Received::Exit {
                code: *code,
                stdout: Text::new(&**stdout),
                stderr: Text::new(&**stderr),
                truncated: *truncated,
            },
            Outcome::Decision(Decision { choice, comment }) => {
                Received::Decision { choice: choice.clone(), comment: comment.clone() }
            }
            Outcome::Elapsed => Received::Elapsed,
            Outcome::Failed(CallFailure { reason, cause }) => {
                Received::Failed { reason: reason.clone(), cause: (*cause).into() }
            }
            Outcome::Lost { reason, paid } => Received::Lost { reason: reason.clone(), paid: *paid },
        };
        Self::Outcome { at, call: call.into(), outcome }
    }
}

impl Received {
    /// `borrowed`: it was made for another run, whose conversation is not ours to continue.
    pub fn to_outcome(&self, borrowed: bool) -> Outcome {
        match self.clone() {
            Self::Answer { text, messages, session, usage } => {
                let messages = messages.iter().map(|message| message.to_string()).collect();
                Outcome::Answer(
                    Reply {
                        text: text.to_string(),
                        messages,
                        session,
                        usage: usage.into(),
                        borrowed,
                        is_stand_in: false,
                    }
                    .into(),
                )
            }
            Self::Verdict { model, answers, usage } => {
                let answers = answers.into_iter().map(|(id, judgment)| (id, judgment.into())).collect();
                Outcome::Verdict(Verdict { model, answers, usage: usage.into() })
            }
            Self::File(text) => Outcome::File(text.to_string()),
            Self::Exit { code, stdout, stderr, truncated } => Outcome::Exit(ProgramExit {
                code,
                stdout: stdout.to_string(),
                stderr: stderr.to_string(),
                truncated,
            }),
            Self::Decision { choice, comment } => Outcome::Decision(Decision { choice, comment }),
            Self::Elapsed => Outcome::Elapsed,
            Self::Failed { reason, cause } => Outcome::Failed(CallFailure { reason, cause: cause.into() }),
            Self::Lost { reason, paid } => Outcome::Lost { reason, paid },
        }
    }
}

impl From<Notice> for Note {
    fn from(notice: Notice) -> Self {
        let depth = |visit: &VisitId| visit.stages().len().saturating_sub(1);
        match notice {
            Notice::Stage { visit, name, kind, workflow } => Self::Stage {
                depth: depth(&visit),
                visit: visit.to_string(),
                name,
                kind: kind.into(),
                workflow,
            },
            Notice::Round { title, folder } => Self::Round { title, folder },
            Notice::RoundEnded { title, folder, times } => {
                Self::RoundEnded { title, folder, timing: times.into() }
            }
            Notice::Grace { ms } => Self::Grace { ms },
            Notice::Dropped { agent } => Self::Dropped { agent },
            Notice::Repair { agent, problem } => Self::Repair { agent, problem },
            Notice::Structured { call, fields } => Self::Structured { call: call.to_string(), fields },
            Notice::Verdict { visit, answers } => Self::Verdict { visit: visit.to_string(), answers },
            Notice::Gate { visit, comparisons, to, because, capped } => {
                let readings = comparisons.into_iter().map(StoredReading::from).collect();
                Self::Gate(Gate {
                    depth: depth(&visit),
                    visit: visit.to_string(),
                    readings,
                    to,
                    because,
                    capped,
                })
            }
            Notice::Sifted { comparisons } => {
                Self::Sifted { readings: comparisons.into_iter().map(StoredReading::from).collect() }
            }
            Notice::Edge { workflow, index } => Self::Edge { workflow, index },
            Notice::Saved { path, text } => Self::Saved { path, text: Text::new(text) },
            Notice::Say { text } => Self::Say { text },
            Notice::Warning { text } => Self::Warning { text },
        }
    }
}

impl From<Failure> for Note {
    fn from(failure: Failure) -> Self {
        Self::Failed {
            call: failure.call().map(CallId::to_string),
            stage: failure.stage,
            reason: failure.reason,
        }
    }
}

impl From<Ending> for Note {
    fn from(ending: Ending) -> Self {
        let Ending { outcome, output, exit, summary, results, times, agent_calls, judge_calls, dropped } =
            ending;
        let timings =
            Timings { total_ms: times.total_ms, rounds: times.rounds.into_iter().map(Into::into).collect() };
        let output = Text::new(output);
        Self::Finished(
            Conclusion {
                outcome,
                output,
                exit,
                summary,
                results,
                timings,
                agent_calls,
                judge_calls,
                dropped,
            }
            .into(),
        )
    }
}

impl From<RoundTimes> for RoundTiming {
    fn from(RoundTimes { round, stage, total_ms, agents, judge_ms }: RoundTimes) -> Self {
        Self { round, stage, total_ms, agents, judge_ms }
    }
}

impl From<Comparison> for StoredReading {
    fn from(Comparison { name, value, relation, bar }: Comparison) -> Self {
        Self { name, value, relation: relation.into(), bar }
    }
}

/// Converts between two types that have the same fields or variants.
macro_rules! alike {
    ($from:ident => $to:ident { $($field:ident),* }) => {
        impl From<$from> for $to {
            fn from($from { $($field),* }: $from) -> Self {
                Self { $($field),* }
            }
        }
    };
    ($from:ident => $to:ident: $($variant:ident $({ $($field:ident),* })?),*) => {
        impl From<$from> for $to {
            fn from(value: $from) -> Self {
                match value {
                    $($from::$variant $({ $($field),* })? => Self::$variant $({ $($field),* })?,)*
                }
            }
        }
    };
}

alike!(Usage => Spent { input_tokens, output_tokens, usd });
alike!(Spent => Usage { input_tokens, output_tokens, usd });
alike!(Judgment => StoredJudgment: Noul { noul }, Score { score, confidence }, Choice { probabilities });
alike!(StoredJudgment => Judgment: Noul { noul }, Score { score, confidence }, Choice { probabilities });
alike!(Cause => StoredCause: RunTimeout, StageTimeout, Network, BadAnswer, Other);
alike!(StoredCause => Cause: RunTimeout, StageTimeout, Network, BadAnswer, Other);
alike!(Relation => StoredRelation: Below, AtMost, Equal, Unequal, AtLeast, Above);
alike!(ActionKind => StageKind: Ask, Judge, Set, Parallel, Call, Read, Exec, Human, Finish);
