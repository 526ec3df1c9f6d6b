//! A run as its journal tells it. Lists, reports, results and reruns all read this, and nothing else.

use std::collections::{BTreeSet, HashMap};

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value as Json};

use super::entry::{Entry, Received, Sent, Started, State};
use super::files::Fingerprints;
use super::graph::Graph;
use super::header::{Header, StoredOutput};
use super::spending::Charge;
use super::{CallRecord, Update};
use crate::engine::{CallKind, Conclusion, Note};
use crate::workflow::ActionKind;

pub struct RunRecord {
    pub header: Header,
    pub params: Map<String, Json>,
    pub graphs: Vec<Graph>,
    pub now: u64,
    /// The file that the last attempt was to write the result to.
    pub output_file: Option<StoredOutput>,
    /// In the order in which they started. A call that was made again is here twice.
    pub calls: Vec<CallRecord>,
    pub story: Vec<Note>,
    pub conclusion: Option<Conclusion>,
    /// How the last attempt ended; none while one runs, and if it was killed.
    pub state: Option<State>,
    pub reason: Option<String>,
    /// Over all attempts, as the budget counts them.
    pub paid_agent_calls: u64,
    pub paid_verdicts: u64,
    pub known_usd: f64,
    /// Someone who gave a whole answer at a cost that is not known.
    pub unpriced: Option<String>,
    pub paths: IndexMap<String, Option<Vec<String>>>,
    pub missing: IndexMap<String, Vec<String>>,
    pub own_paths: BTreeSet<String>,
    pub fingerprints: Fingerprints,
    /// The ids of the fingerprints that the view has had.
    pub views: Vec<String>,
    /// A program, a person or an agent may have changed the repository since the last of those.
    pub is_view_behind: bool,
    pub stale_calls: IndexSet<String>,
    pub stale_files: BTreeSet<String>,
    /// How many inputs the engine has had.
    pub inputs: usize,
    /// How often it has been resumed.
    pub resumes: usize,
    /// An attempt has named its own files, as each does when it begins.
    has_begun: bool,
    /// By call id, its last place in `calls`.
    latest: HashMap<String, usize>,
    /// The places of the calls that have not ended.
    open: BTreeSet<usize>,
    /// Those of `judge` stages.
    judging_visits: BTreeSet<String>,
}

type Tell<'a> = &'a mut dyn FnMut(u64, Update);

impl RunRecord {
    pub fn new(header: Header) -> Self {
        Self {
            output_file: StoredOutput::at(header.options.output.clone(), header.options.json),
            header,
            params: Map::new(),
            graphs: Vec::new(),
            now: 0,
            calls: Vec::new(),
            story: Vec::new(),
            conclusion: None,
            state: None,
            reason: None,
            paid_agent_calls: 0,
            paid_verdicts: 0,
            known_usd: 0.0,
            unpriced: None,
            paths: IndexMap::new(),
            missing: IndexMap::new(),
            own_paths: BTreeSet::new(),
            fingerprints: Fingerprints::default(),
            views: Vec::new(),
            is_view_behind: false,
            stale_calls: IndexSet::new(),
            stale_files: BTreeSet::new(),
            inputs: 0,
            resumes: 0,
            has_begun: false,
            latest: HashMap::new(),
            open: BTreeSet::new(),
            judging_visits: BTreeSet::new(),
        }
    }

    pub fn of(header: Header, entries: impl IntoIterator<Item = Entry>) -> Self {
        let mut record = Self::new(header);
        for entry in entries {
            record.apply(entry, &mut |_, _| {});
        }
        record
    }

    /// That of the view in which the run last worked.
    pub fn last_fingerprint(&self) -> Option<crate::repository::Fingerprint> {
        self.fingerprints.get(self.views.last()?)
    }

    /// Whether an earlier attempt paid for this answer, and the last one went on from it.
    pub fn has_kept(&self, call: &CallRecord) -> bool {
        call.has_answer() && call.is_paid() && call.resumes_before < self.resumes
    }

    pub fn latest(&self, call: &str) -> Option<&CallRecord> {
        self.latest.get(call).map(|place| &self.calls[*place])
    }

    pub fn notes(&self) -> impl Iterator<Item = &Note> {
        self.story.iter()
    }

    /// Each once, in the order in which they came.
    pub fn warnings(&self) -> IndexSet<&String> {
        self.notes()
            .filter_map(|note| if let Note::Warning { text } = note { Some(text) } else { None })
            .collect()
    }

    pub fn apply(&mut self, entry: Entry, tell: Tell) {
        match entry {
            Entry::Text { .. } => {}
            Entry::Outline { params, graphs } => {
                (self.params, self.graphs) = (params, graphs.into_iter().filter(Graph::is_sound).collect());
            }
            Entry::Own { paths } => {
                self.resumes += usize::from(std::mem::replace(&mut self.has_begun, true));
                self.own_paths.extend(paths);
            }
            Entry::Files { id, base, lines } => self.fingerprints.insert(id, base.as_deref(), lines),
            Entry::View { files } => {
                self.views.push(files);
                self.is_view_behind = false;
            }
            Entry::Output { path, json } => self.output_file = StoredOutput::at(path, json),
            Entry::Started(started) => self.start(started, tell),
            Entry::Charged { call, charge } => {
                if let Some(place) = self.latest.get(&call).copied() {
                    self.count(place, charge);
                    self.calls[place].charges.push(charge);
                }
            }
            Entry::Round { call, kept } => {
                if let Some(place) = self.latest.get(&call) {
                    self.calls[*place].rounds.push(kept);
                }
            }
            Entry::Outcome { at, call, outcome } => self.receive(&call, at, Some(outcome), tell),
            Entry::Abandoned { at, call } => self.receive(&call, at, None, tell),
            Entry::Step { at, notes, .. } => {
                for note in notes {
                    self.note(at, note, tell);
                }
            }
            Entry::Paths { found } => self.paths.extend(found),
            Entry::Missing { paths } => self.missing = paths,
            Entry::Stale { calls, files } => {
                self.stale_calls.extend(calls);
                self.stale_files.extend(files);
            }
            Entry::Warning { at, text } => self.note(at, Note::Warning { text }, tell),
            Entry::Ended { at, state, reason } => {
                self.now = self.now.max(at);
                for place in self.open.clone() {
                    self.close(place, None, tell);
                }
                tell(self.now, Update::Ended { state, reason: reason.as_deref() });
                self.state = Some(state);
                self.reason = reason;
            }
        }
    }

    fn start(&mut self, started: Started, tell: Tell) {
        self.now = self.now.max(started.at);
        self.state = None;
        self.reason = None;
        let who = match &started.sent {
            Sent::Ask { agent, .. } => self.header.roster.label(agent).into(),
            Sent::Judge { server, .. } => self.header.server_label(server.as_deref()).into(),
            Sent::Exec { program, .. } => program.clone(),
            Sent::Human { .. } => "You".into(),
            other => other.kind().name().into(),
        };
        let is_verdict = self.judging_visits.contains(&started.visit);
        let last_made = self.latest.get(&started.call).filter(|_| started.goes_on);
        let call = CallRecord {
            rounds: last_made.map(|place| std::mem::take(&mut self.calls[*place].rounds)).unwrap_or_default(),
            charges: Vec::new(),
            follows: self.inputs,
            is_verdict,
            resumes_before: self.resumes,
            started,
            who,
            ended: None,
            outcome: None,
            input: 0,
            is_fatal: false,
        };
        self.paid_agent_calls += u64::from(call.is_paid() && call.kind() == CallKind::Ask);
        self.paid_verdicts += u64::from(call.is_paid() && call.kind() == CallKind::Judge);
        self.is_view_behind |= call.may_change_files();
        if call.is_announced() {
            tell(self.now, Update::CallStarted(&call));
        }
        // A killed attempt leaves its calls open, and nobody knows when they stopped.
        let earlier = self.latest.insert(call.id().into(), self.calls.len());
        if let Some(place) = earlier {
            self.open.remove(&place);
        }
        self.open.insert(self.calls.len());
        self.calls.push(call);
    }

    fn receive(&mut self, call: &str, at: u64, outcome: Option<Received>, tell: Tell) {
        self.now = self.now.max(at);
        self.state = None;
        self.reason = None;
        self.inputs += 1;
        if let Some(place) = self.latest.get(call) {
            self.close(*place, outcome, tell);
        }
    }

    fn close(&mut self, place: usize, outcome: Option<Received>, tell: Tell) {
        if !self.open.remove(&place) {
            return;
        }
        let call = &mut self.calls[place];
        let was_paid = call.is_paid();
        call.ended = Some(self.now);
        call.outcome = outcome;
        call.input = self.inputs;
        if matches!(call.outcome, Some(Received::Answer { .. })) {
            call.rounds.clear();
        }
        self.paid_agent_calls -= u64::from(was_paid && !call.is_paid() && call.kind() == CallKind::Ask);
        self.is_view_behind |= call.may_change_files();
        if call.is_announced() {
            tell(self.now, Update::CallEnded(call));
        }
        // The agents of a library's user send no charges.
        if let Some(usage) = call
            .outcome
            .as_ref()
            .and_then(Received::usage)
            .filter(|_| call.is_paid() && call.charges.is_empty())
        {
            self.count(place, Charge { usage, ..Charge::default() });
        }
    }

    fn count(&mut self, place: usize, charge: Charge) {
        self.known_usd += charge.dollars().known;
        if charge.usage.usd.is_none() && !charge.is_partial {
            self.unpriced = Some(self.calls[place].who.clone());
        }
    }

    fn note(&mut self, at: u64, note: Note, tell: Tell) {
        self.now = self.now.max(at);
        if let Note::Stage { visit, kind: ActionKind::Judge, .. } = &note {
            self.judging_visits.insert(visit.clone());
        }
        let place = |call: &String| self.latest.get(call).copied();
        match &note {
            Note::Cancelled { call } => {
                if let Some(place) = place(call) {
                    self.close(place, None, tell);
                }
                return;
            }
            Note::Failed { call, .. } => {
                if let Some(place) = call.as_ref().and_then(place) {
                    self.calls[place].is_fatal = true;
                }
            }
            Note::Finished(conclusion) => self.conclusion = Some((**conclusion).clone()),
            _ => tell(self.now, Update::Note(&note)),
        }
        self.story.push(note);
    }
}
