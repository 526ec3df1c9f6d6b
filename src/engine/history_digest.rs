//! A digest of all that has happened, by which a person's answer is tied to what they were asked about.

use serde_json::json;

use super::frame::Frame;
use super::{FileRequest, Outcome, Request};
use crate::template::value;
use crate::text::sha256;

/// Answers come in any order, so the parts are sorted before they are digested.
#[derive(Default)]
pub struct HistoryDigest(Vec<String>);

impl HistoryDigest {
    pub fn see_call(&mut self, request: &Request, outcome: &Outcome) {
        let seen = match (request, outcome) {
            (Request::Ask(prompt), Outcome::Answer(reply)) => json!([prompt.agent, prompt.text, reply.text]),
            (Request::Judge(ballot), Outcome::Verdict(verdict)) => json!([ballot.state, verdict.answers]),
            (Request::Read(FileRequest::One(path)), Outcome::File(text)) => json!([path, text]),
            (Request::Read(_), Outcome::Files(texts)) => json!(texts),
            (Request::Exec(run), Outcome::Exit(exit)) => {
                json!([run.program, run.args, run.stdin, exit.code, exit.stdout, exit.stderr])
            }
            (Request::Human(inquiry), Outcome::Decision(decision)) => {
                json!([inquiry.text, decision.choice, decision.comment])
            }
            _ => return,
        };
        self.see_text(&seen.to_string());
        if let Outcome::Answer(reply) = outcome
            && let Some(patch) = &reply.patch
        {
            self.see_text(&patch.text);
        }
    }

    pub fn see_variables(&mut self, frame: &Frame) {
        for (name, value) in &frame.variables {
            self.0.push(sha256([name, &value::text(value)]));
        }
    }

    pub fn see_text(&mut self, text: &str) {
        self.0.push(sha256([text]));
    }

    pub fn digest(&mut self) -> String {
        self.0.sort();
        sha256(&self.0)
    }
}
