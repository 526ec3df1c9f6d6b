//! Between the engine's types and the journal's.

use serde_json::json;

use super::entry::{Entry, Received, Sent, Started};
use super::graph::Graph;
use crate::engine::*;
use crate::template::value;
use crate::text::Text;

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
        let visit = call.id.visit.to_string();
        let stages = call.id.visit.stages().to_vec();
        let repair = call.id.is_repair;
        let sent = Sent::from(&call.request);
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
            goes_on: false,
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
                    writes: prompt.writes,
                    on: prompt.on.clone().map(Text::new),
                }
            }
            Request::Judge(Ballot { state, questions, may_shorten, server }) => Self::Judge {
                ballot: Text::new(json!({"state": state, "questions": questions}).to_string()),
                may_shorten: *may_shorten,
                server: server.clone(),
            },
            Request::Read(FileRequest::One(path)) => Self::Read { path: path.clone() },
            Request::Read(FileRequest::Matching(selection)) => Self::ReadMatching(selection.clone()),
            Request::Exec(Invocation { program, args, cwd, env, stdin, on, .. }) => Self::Exec {
                cwd: cwd.as_deref().map(Text::new),
                env: env.iter().map(|(name, value)| (name.clone(), Text::new(&**value))).collect(),
                program: program.clone(),
                args: args.iter().map(|arg| Text::new(&**arg)).collect(),
                stdin: Text::new(&**stdin),
                on: on.clone().map(Text::new),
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
                patch: reply.patch.clone(),
                usage: reply.usage,
            },
            Outcome::Verdict(Verdict { model, answers, usage }) => {
                Received::Verdict { model: model.clone(), answers: answers.clone(), usage: *usage }
            }
            Outcome::File(text) => Received::File(Text::new(&**text)),
            Outcome::Files(texts) => {
                Received::Files(texts.iter().map(|(path, text)| (path.clone(), Text::new(&**text))).collect())
            }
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
                Received::Failed { reason: reason.clone(), cause: *cause }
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
            Self::Answer { text, messages, session, patch, usage } => {
                let messages = messages.iter().map(|message| message.to_string()).collect();
                Outcome::Answer(
                    Reply {
                        text: text.to_string(),
                        messages,
                        session,
                        patch,
                        usage,
                        borrowed,
                        is_stand_in: false,
                    }
                    .into(),
                )
            }
            Self::Verdict { model, answers, usage } => Outcome::Verdict(Verdict { model, answers, usage }),
            Self::File(text) => Outcome::File(text.to_string()),
            Self::Files(texts) => {
                Outcome::Files(texts.into_iter().map(|(path, text)| (path, text.to_string())).collect())
            }
            Self::Exit { code, stdout, stderr, truncated } => Outcome::Exit(ProgramExit {
                code,
                stdout: stdout.to_string(),
                stderr: stderr.to_string(),
                truncated,
            }),
            Self::Decision { choice, comment } => Outcome::Decision(Decision { choice, comment }),
            Self::Elapsed => Outcome::Elapsed,
            Self::Failed { reason, cause } => Outcome::Failed(CallFailure { reason, cause }),
            Self::Lost { reason, paid } => Outcome::Lost { reason, paid },
        }
    }
}
