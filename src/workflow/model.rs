//! What a workflow is made of.

use std::collections::BTreeSet;
use std::sync::Arc;

use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

use serde::{Deserialize, Serialize};

use super::budget;
use crate::diagnostic::Span;
use crate::template::{Constant, Fault, FaultKind, Term, diff};

pub type StageId = NodeIndex;

/// The built-in names that a `call` can replace, for the called workflow and those that it calls.
pub const HANDED_DOWN: [&str; 2] = ["task", "agents"];
/// Names that always mean what the language says.
pub const BUILT_IN_NAMES: [&str; 5] = ["task", "agents", "roster", "visits", "run"];

#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

impl Name {
    pub fn fault(&self, reason: String) -> Fault {
        Fault { kind: FaultKind::Other, reason, span: self.span.clone() }
    }
}

pub type Bindings = Vec<(Name, Term)>;

#[derive(Debug)]
pub struct Workflow {
    pub name: Name,
    pub description: String,
    pub task: TaskKind,
    pub params: Vec<Param>,
    pub requires: Vec<Assertion>,
    pub vars: Bindings,
    pub graph: DiGraph<Stage, Edge>,
    /// By stage: its place in an order in which only edges into capped stages lead backwards.
    pub rank: Vec<usize>,
    /// By stage: whether it lies on a cycle.
    pub in_loop: Vec<bool>,
    /// The keys that a caller's record always has, whichever `finish` ends the call.
    pub result_names: Vec<String>,
    /// Every `a.b` that its terms read.
    pub paths_read: BTreeSet<String>,
    /// The `exec` stages that must succeed, since nothing looks at their code.
    pub unread_codes: BTreeSet<String>,
    /// The numbers and short texts that its own terms hold, which answers may be compared with.
    pub literals: Vec<Constant>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TaskKind {
    Required,
    Optional,
    /// It must hold a diff, whose bytes need not be UTF-8.
    Diff,
}

#[derive(Debug)]
pub struct Param {
    pub name: Name,
    pub default: Option<Term>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub one_of: Vec<String>,
    pub help: String,
    pub ignored: bool,
}

#[derive(Debug)]
pub struct Assertion {
    pub condition: Term,
    pub message: Term,
}

#[derive(Debug)]
pub struct Edge {
    pub kind: EdgeKind,
    pub when: Option<Arc<Term>>,
    /// Why it was taken, in the author's words.
    pub because: Option<Box<Term>>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EdgeKind {
    Then,
    Accept,
    Catch,
}

#[derive(Clone, Copy)]
pub struct Route<'a> {
    /// Unique in its workflow.
    pub index: usize,
    pub edge: &'a Edge,
    pub to: StageId,
}

#[derive(Debug)]
pub struct Stage {
    pub name: Name,
    pub max_visits: Option<Term>,
    pub round: Option<Round>,
    pub action: Action,
    pub into: Option<Name>,
    pub effects: Vec<Effect>,
    /// Of edges that lead to no stage. They are kept only to be checked.
    pub loose_gates: Vec<Arc<Term>>,
    /// The names and paths that it, its body and its edges mention.
    pub reads: BTreeSet<String>,
}

#[derive(Debug)]
pub struct Round {
    pub title: Term,
    pub id: String,
    pub folder: Option<String>,
}

#[derive(Debug)]
pub enum Action {
    Ask(Box<Ask>),
    Judge(JudgeStage),
    Set(Vec<Let>),
    Parallel(Vec<Stage>),
    Call(WorkflowCall),
    Read(Box<Read>),
    Exec(Box<Exec>),
    Human(Human),
    Finish(Box<Finish>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ActionKind {
    Ask,
    Judge,
    Set,
    Parallel,
    Call,
    Read,
    Exec,
    Human,
    Finish,
}

impl ActionKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ask => "ask",
            Self::Judge => "judge",
            Self::Set => "set",
            Self::Parallel => "parallel",
            Self::Call => "call",
            Self::Read => "read",
            Self::Exec => "exec",
            Self::Human => "human",
            Self::Finish => "finish",
        }
    }
}

/// `save`, which has a file, or `say`.
#[derive(Debug)]
pub struct Effect {
    pub file: Option<Term>,
    pub content: Term,
    pub when: Option<Term>,
    pub each: Option<Each>,
}

#[derive(Debug)]
pub struct Each {
    pub over: Term,
    /// One name, or a map's name and value.
    pub names: Vec<String>,
    pub filter: Option<Term>,
    pub order: Option<Term>,
}

impl Each {
    /// Whether the term can come out differently from one item to the next.
    pub fn is_read_by(&self, term: &Term) -> bool {
        term.names.contains("loop") || self.names.iter().any(|name| term.names.contains(name))
    }
}

/// An `each` whose items are worked on side by side.
#[derive(Debug)]
pub struct FanOut {
    pub each: Each,
    pub limit: Term,
    pub concurrency: Term,
}

#[derive(Debug)]
pub struct Ask {
    pub prompt: Arc<Term>,
    pub audience: Audience,
    pub returns: Option<Returns>,
    /// These check the answer's text.
    pub checks: Vec<Assertion>,
    pub review_effort: bool,
    pub fresh_session: bool,
    pub writes: bool,
    /// The patch that its copy starts with.
    pub on: Option<Term>,
    pub timeout: Option<Term>,
}

#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "an Ask is boxed already")]
pub enum Audience {
    One(Term),
    Each { agent: Term, fan_out: FanOut },
    Panel(Panel),
}

#[derive(Debug)]
pub struct Panel {
    pub agents: Option<Term>,
    pub quorum: Option<Quorum>,
    pub accept: Option<Accept>,
}

#[derive(Debug)]
pub struct Quorum {
    pub grace: Term,
    pub keep: Term,
    pub drop_failures: bool,
}

#[derive(Debug)]
pub struct Accept {
    pub when: Arc<Term>,
    pub into: Option<Name>,
    pub body: Vec<Stage>,
}

#[derive(Debug)]
pub struct Returns {
    /// An answer may do without the block.
    pub is_optional: bool,
    pub fields: Vec<Field>,
    pub checks: Vec<Assertion>,
}

#[derive(Debug)]
pub struct Field {
    pub name: String,
    pub help: Option<String>,
    pub optional: bool,
    pub shape: FieldShape,
}

#[derive(Debug)]
pub enum FieldShape {
    Text,
    Number,
    Bool,
    /// Each term gives an option, or a list of them.
    OneOf(Vec<Term>),
    List(Box<FieldShape>),
    Record(Vec<Field>),
}

#[derive(Debug)]
pub struct JudgeStage {
    pub state: Bindings,
    pub questions: Vec<DeclaredQuestion>,
    pub shorten: bool,
}

#[derive(Debug)]
pub struct DeclaredQuestion {
    pub name: Name,
    pub text: Term,
    pub each: Option<Each>,
    pub form: QuestionForm,
}

#[derive(Debug)]
pub enum QuestionForm {
    /// The criteria that are given, by `true` and `false`.
    Noul(Vec<(&'static str, Term)>),
    Score(Vec<Term>),
    Choice(Vec<ChoiceOptions>),
}

/// `option` or `options`: the value is one name, or a list of them.
#[derive(Debug)]
pub struct ChoiceOptions {
    pub names: Term,
    pub description: Option<Term>,
    pub each: Option<Each>,
}

#[derive(Debug)]
pub struct Let {
    pub name: Name,
    pub value: LetValue,
    pub each: Option<Each>,
    pub key: Option<Term>,
}

#[derive(Debug)]
pub enum LetValue {
    Term(Box<Term>),
    Record(Bindings),
}

#[derive(Debug)]
pub struct WorkflowCall {
    pub workflow: Arc<Workflow>,
    pub with: Bindings,
    pub keep: Vec<Name>,
    pub fan_out: Option<Box<FanOut>>,
}

#[derive(Debug)]
pub enum Read {
    /// `path=`
    One(Term),
    /// `paths=`
    Matching { patterns: Term, at_base: bool },
}

#[derive(Debug)]
pub struct Exec {
    pub program: Term,
    pub args: Vec<Term>,
    pub cwd: Option<Term>,
    pub env: Bindings,
    pub stdin: Option<Term>,
    /// The variables of the providers' keys that it is given.
    pub keys: Vec<String>,
    pub takes_any_code: bool,
    /// What its stdout holds as JSON.
    pub returns: Option<Returns>,
    pub checks: Vec<Assertion>,
    /// With a patch, it runs confined, in a copy that has the patch.
    pub on: Option<Term>,
    pub timeout: Option<Term>,
}

#[derive(Debug)]
pub struct Human {
    pub text: Arc<Term>,
    pub options: Vec<HumanOption>,
}

/// One of the answers that a person is offered.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HumanOption {
    /// What a decision names it by.
    pub name: String,
    /// What picking it means.
    pub description: String,
}

#[derive(Debug)]
pub struct Finish {
    pub from: Option<Term>,
    /// `output`, `exit` and `summary`, where given, and then the results.
    pub fields: Bindings,
}

impl TaskKind {
    /// `words`, or what must take their place in a run that is only made up.
    pub fn or_sample(self, words: &str) -> &str {
        if self == Self::Diff { diff::SAMPLE } else { words }
    }
}

impl Workflow {
    pub fn entry(&self) -> StageId {
        StageId::new(0)
    }

    pub fn file(&self) -> &str {
        &self.name.span.source.name
    }

    pub fn stages(&self) -> impl Iterator<Item = &Stage> {
        self.graph.node_weights()
    }

    /// A stage's edges, in the order they were written.
    pub fn routes(&self, from: StageId) -> Vec<Route<'_>> {
        let edges = self.graph.edges(from);
        let mut routes: Vec<_> =
            edges.map(|e| Route { index: e.id().index(), edge: e.weight(), to: e.target() }).collect();
        routes.sort_by_key(|route| route.index);
        routes
    }

    pub fn param(&self, name: &str) -> Option<&Param> {
        self.params.iter().find(|param| param.name.text == name)
    }

    /// Each place where one is declared or written.
    pub fn variables(&self) -> impl Iterator<Item = &Name> {
        let params = self.params.iter().map(|param| &param.name);
        params.chain(self.vars.iter().map(|(name, _)| name)).chain(self.stages().flat_map(Stage::writes))
    }

    pub fn reads_the_budget(&self) -> bool {
        self.paths_read.contains(budget::NAME) && !self.variables().any(|name| name.text == budget::NAME)
    }

    pub fn param_names(&self) -> impl Iterator<Item = &str> {
        self.params.iter().map(|param| param.name.text.as_str())
    }
}

impl Stage {
    pub fn kind(&self) -> ActionKind {
        match self.action {
            Action::Ask(_) => ActionKind::Ask,
            Action::Judge(_) => ActionKind::Judge,
            Action::Set(_) => ActionKind::Set,
            Action::Parallel(_) => ActionKind::Parallel,
            Action::Call(_) => ActionKind::Call,
            Action::Read(_) => ActionKind::Read,
            Action::Exec(_) => ActionKind::Exec,
            Action::Human(_) => ActionKind::Human,
            Action::Finish(_) => ActionKind::Finish,
        }
    }

    pub fn panel(&self) -> Option<&Panel> {
        match &self.action {
            Action::Ask(ask) => match &ask.audience {
                Audience::Panel(panel) => Some(panel),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn fan_out(&self) -> Option<&FanOut> {
        match &self.action {
            Action::Ask(ask) if let Audience::Each { fan_out, .. } = &ask.audience => Some(fan_out),
            Action::Call(call) => call.fan_out.as_deref(),
            _ => None,
        }
    }

    pub fn accept(&self) -> Option<&Accept> {
        self.panel()?.accept.as_ref()
    }

    /// The stages of its `parallel` or `accept` body.
    pub fn body(&self) -> &[Stage] {
        match &self.action {
            Action::Parallel(branches) => branches,
            _ => self.accept().map_or(&[], |accept| &accept.body),
        }
    }

    pub fn with_nested(&self) -> Vec<&Stage> {
        std::iter::once(self).chain(self.body().iter().flat_map(Stage::with_nested)).collect()
    }

    /// The variables that it or its body writes.
    pub fn writes(&self) -> Vec<&Name> {
        let own: Vec<&Name> = match &self.action {
            Action::Set(lets) => lets.iter().map(|binding| &binding.name).collect(),
            Action::Call(call) => call.keep.iter().collect(),
            _ => self.accept().iter().flat_map(|accept| &accept.into).collect(),
        };
        self.into.iter().chain(own).chain(self.body().iter().flat_map(Stage::writes)).collect()
    }
}

impl Ask {
    pub fn may_repair(&self) -> bool {
        self.returns.is_some() || !self.checks.is_empty() || self.writes
    }

    pub fn works_in_a_copy(&self) -> bool {
        self.writes || self.on.is_some()
    }

    /// The texts that an answer has, if it is a record.
    pub fn own_fields(writes: bool) -> &'static [&'static str] {
        if writes { &["prose", "raw", "patch"] } else { &["prose", "raw"] }
    }
}

impl HumanOption {
    /// The one with this name, or else the only one whose name starts so.
    pub(crate) fn meant_by<'o>(typed: &str, options: &'o [Self]) -> Option<&'o Self> {
        let starting_so: Vec<_> = options.iter().filter(|option| option.name.starts_with(typed)).collect();
        match starting_so[..] {
            [only] if !typed.is_empty() => Some(only),
            _ => options.iter().find(|option| option.name == typed),
        }
    }
}

impl Read {
    /// What says which files it reads.
    pub fn term(&self) -> &Term {
        match self {
            Self::One(term) | Self::Matching { patterns: term, .. } => term,
        }
    }
}

impl Exec {
    pub const FIELDS: [&str; 4] = ["code", "stdout", "stderr", "truncated"];
}

impl Effect {
    /// A saved file stays in its round's folder, and leaves the run's own files alone.
    pub fn check_file_name(name: &str) -> Result<(), String> {
        let taken =
            ["journal.jsonl", "report.html", "timings.json"].iter().any(|own| own.eq_ignore_ascii_case(name));
        let unsafe_character = name.contains(|c: char| c == '/' || c == '\\' || c.is_control());
        if taken || unsafe_character || name.is_empty() || name.starts_with('.') || name.len() > 200 {
            Err(format!("a file cannot be saved as `{}`", crate::text::one_line(name, 80)))
        } else {
            Ok(())
        }
    }
}

impl Finish {
    pub fn allows_exit(code: f64) -> bool {
        code.fract() == 0.0 && (code == 0.0 || (3.0..=125.0).contains(&code))
    }
}
