//! Where in a run something happens. An id is structural, so it is the same on every replay.

use std::fmt;
use std::sync::Arc;

const REPAIR: &str = "+repair";
const AFRESH: &str = "~afresh";

/// One visit of a stage, such as `review#2/revise#1`. The default is the run itself.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct VisitId {
    text: Arc<str>,
    /// Outermost first.
    stages: Arc<[String]>,
    /// Which item of an `each` it works on, such as `12 of 38: src/api.py`.
    pub item: Option<Arc<str>>,
}

/// One call, such as `review#2/revise#1/codex`.
#[derive(Clone, Debug, PartialEq)]
pub struct CallId {
    text: String,
    pub visit: VisitId,
    /// It asks for a mended answer.
    pub is_repair: bool,
}

impl VisitId {
    /// How many stages lie around this one.
    pub fn depth(&self) -> usize {
        self.stages().len().saturating_sub(1)
    }

    fn joined(&self, part: &str) -> String {
        if self.text.is_empty() { part.into() } else { format!("{}/{part}", self.text) }
    }

    pub fn enter(&self, stage: &str, number: u64) -> Self {
        let stages = self.stages.iter().cloned().chain([stage.into()]).collect();
        Self { text: self.joined(&format!("{stage}#{number}")).into(), stages, item: self.item.clone() }
    }

    /// Where an `accept` body tries this agent's answer.
    pub fn trial(&self, agent: &str) -> Self {
        Self { text: self.joined(agent).into(), ..self.clone() }
    }

    /// Where a `call` runs its workflow for the item with this number.
    pub fn numbered(&self, number: usize) -> Self {
        Self { text: format!("{}[{number}]", self.text).into(), ..self.clone() }
    }

    pub fn working_on(&self, item: &str) -> Self {
        let item = self.item.as_ref().map_or(item.into(), |outer| format!("{outer} › {item}"));
        Self { item: Some(item.into()), ..self.clone() }
    }

    pub fn call(&self, part: &str) -> CallId {
        CallId { text: self.joined(part), visit: self.clone(), is_repair: false }
    }

    /// The stages that it runs inside, outermost first, and then its own.
    pub fn stages(&self) -> &[String] {
        &self.stages
    }
}

impl CallId {
    pub fn repair(&self) -> Self {
        Self { text: format!("{}{REPAIR}", self.text), visit: self.visit.clone(), is_repair: true }
    }

    /// The same request, in a new conversation.
    pub fn afresh(&self) -> Self {
        Self { text: format!("{}{AFRESH}", self.text), ..self.clone() }
    }

    /// The id of the repair in the same exchange as this recorded call.
    pub fn repair_of(call: &str) -> String {
        format!("{}{REPAIR}", call.trim_end_matches(AFRESH).trim_end_matches(REPAIR))
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }
}

impl fmt::Display for VisitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl fmt::Display for CallId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
