//! An `ask` of several agents at once, with its quorum and `accept`.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::task::Poll;

use indexmap::IndexMap;

use super::exchange::Answered;
use super::frame::{Frame, Scope, Thread};
use super::keyed_futures::KeyedFutures;
use super::machine::Machine;
use super::world::Visit;
use super::{Comparison, Failure, FailureKind, Gate, Note, Request, gate};
use crate::template::{Fault, FaultKind, Value, value};
use crate::workflow::{Accept, Ask, Member, Panel, Quorum, Stage};

/// What a panel waits for.
enum Happened<'w> {
    Answer(String, Result<Answered, Failure>),
    GraceEnded,
    Tried(String, Result<Trial<'w>, Failure>),
}

/// One answer's run through an `accept` body.
struct Trial<'w> {
    frame: Frame<'w>,
    passed: bool,
    comparisons: Vec<Comparison>,
}

impl Machine {
    /// The map of answers, and the agent that `accept` passed, with what its body wrote.
    #[expect(clippy::too_many_arguments, reason = "they are the stage's whole context")]
    pub(super) async fn panel<'w>(
        &self,
        stage: &Stage,
        ask: &Ask,
        panel: &Panel,
        frame: &Frame<'w>,
        thread: &mut Thread,
        visit: &Visit,
        accepts_to: Option<&str>,
    ) -> Result<(Value, Option<(String, Frame<'w>)>), Failure> {
        let scope = Scope::new(self, frame, visit);
        let mut calls = KeyedFutures::new();
        let members = self.panel_members(panel, &scope)?;
        for member in &members {
            calls.push(
                member.name.clone(),
                self.exchange(self.prepare(ask, member, &member.name, &scope, Some(thread))?),
            );
        }
        let earlier = stage.into.as_ref().and_then(|into| frame.variables.get(&into.text));
        let mut tally =
            Tally::new(panel, earlier, members.iter().map(|member| member.name.clone()).collect(), &scope)?;
        tally.check_reachable(None, &scope)?;
        let accept = panel.accept.as_ref().filter(|_| accepts_to.is_some());
        let mut untried = VecDeque::<String>::new();
        let mut trying = KeyedFutures::new();
        let mut timer = KeyedFutures::new();
        loop {
            if let Some(accept) = accept.filter(|_| trying.len() == 0)
                && let Some(agent) = untried.pop_front()
            {
                let mut own = frame.clone();
                if let Some(into) = &stage.into {
                    own.write(into, self.in_roster_order(&tally.answers));
                }
                own.variables.extend([
                    ("agent".into(), Value::from(&agent)),
                    ("answer".into(), tally.answers[&agent].clone()),
                ]);
                let visit = Visit { id: visit.id.trial(&agent), ..visit.clone() };
                trying.push(agent, self.try_answer(accept, own, visit));
            }
            if calls.len() + trying.len() == 0 {
                return Ok((self.in_roster_order(&tally.answers), None));
            }
            let happened = poll_fn(|context| {
                if let Poll::Ready((agent, answered)) = calls.poll_next(context) {
                    return Poll::Ready(Happened::Answer(agent, answered));
                }
                if timer.poll_next(context).is_ready() {
                    return Poll::Ready(Happened::GraceEnded);
                }
                trying.poll_next(context).map(|(agent, trial)| Happened::Tried(agent, trial))
            });
            match happened.await {
                Happened::Answer(agent, Ok(answered)) => {
                    tally.answers.insert(agent.clone(), answered.remember(&agent, thread));
                    untried.push_back(agent);
                    if let Some(ms) = tally.count_answer().filter(|_| calls.len() > 0) {
                        self.tell(Note::Grace { ms });
                        timer.push((), async move {
                            self.call(&visit.id.call("(grace)"), Request::Timer { ms }).await
                        });
                    }
                }
                Happened::Answer(agent, Err(failure))
                    if tally.dropping.is_some() && failure.is_catchable() =>
                {
                    tally.asked.retain(|name| *name != agent);
                    if self.setup.rules.failure_erases_entry {
                        tally.answers.shift_remove(&agent);
                    }
                    tally.check_reachable(Some(failure.clone()), &scope)?;
                    self.tell(Note::Warning { text: failure.reason });
                    self.world().drop_agent(&agent);
                }
                Happened::Answer(_, Err(failure)) | Happened::Tried(_, Err(failure)) => return Err(failure),
                Happened::GraceEnded => tally.grace_ended = true,
                Happened::Tried(agent, Ok(Trial { frame, passed, comparisons })) => {
                    let to = accepts_to.filter(|_| passed).map(str::to_owned);
                    let trial = visit.id.trial(&agent);
                    self.tell(Note::Gate(Gate {
                        visit: trial.to_string(),
                        depth: trial.depth(),
                        readings: comparisons,
                        to,
                        because: None,
                        capped: IndexMap::new(),
                        declined: IndexMap::new(),
                    }));
                    if passed {
                        for agent in &calls.stop() {
                            self.world().drop_agent(agent);
                        }
                        return Ok((self.in_roster_order(&tally.answers), Some((agent, frame))));
                    }
                }
            }
            if tally.grace_ended && tally.answers.len() >= tally.keep {
                for agent in &calls.stop() {
                    self.world().drop_agent(agent);
                }
            }
            if calls.len() == 0 {
                timer.stop();
            }
        }
    }

    fn panel_members(&self, panel: &Panel, scope: &Scope) -> Result<Vec<&Member>, Failure> {
        let everyone = self.setup.roster.agents.iter();
        let mut names = scope.find("agents").as_ref().and_then(value::words).unwrap_or_default();
        if let Some(agents) = &panel.agents {
            names = scope.get(agents, "a list of agents", value::words)?;
            names.iter().try_for_each(|name| self.member(name, agents, scope).map(drop))?;
        }
        Ok(everyone.filter(|member| names.contains(&member.name)).collect())
    }

    fn in_roster_order(&self, answers: &IndexMap<String, Value>) -> Value {
        let rank = |name: &str| {
            self.setup.roster.agents.iter().position(|member| member.name == name).unwrap_or(usize::MAX)
        };
        Value::from_pairs(answers.clone().sorted_by(|a, _, b, _| rank(a).cmp(&rank(b))))
    }

    async fn try_answer<'w>(
        &self,
        accept: &Accept,
        mut frame: Frame<'w>,
        visit: Visit,
    ) -> Result<Trial<'w>, Failure> {
        let mut thread = Thread::branch(visit.round);
        for stage in &accept.body {
            self.nested(stage, &mut frame, &mut thread, &visit).await?;
        }
        self.leave_round(&mut thread);
        let scope = Scope::new(self, &frame, &visit);
        let mut comparisons = Vec::new();
        let passed = scope.holds(&accept.when)?;
        gate::read(&accept.when, &scope, &mut comparisons);
        Ok(Trial { frame, passed, comparisons })
    }
}

/// A panel's answers, held against its quorum.
struct Tally<'q> {
    answers: IndexMap<String, Value>,
    /// Those who were asked and have not failed.
    asked: Vec<String>,
    had_answers: bool,
    until_grace: usize,
    grace_ms: u64,
    grace_ended: bool,
    keep: usize,
    /// The quorum, if it drops failures.
    dropping: Option<&'q Quorum>,
}

impl<'q> Tally<'q> {
    fn new(
        panel: &'q Panel,
        earlier: Option<&Value>,
        asked: Vec<String>,
        scope: &Scope,
    ) -> Result<Self, Failure> {
        let earlier = earlier.map(value::pairs).unwrap_or_default();
        let quorum = panel.quorum.as_ref();
        Ok(Self {
            had_answers: !earlier.is_empty(),
            answers: earlier.into_iter().map(|(name, answer)| (value::text(&name), answer)).collect(),
            until_grace: asked.len().div_ceil(2),
            asked,
            grace_ms: (quorum.map_or(Ok(0.0), |quorum| scope.seconds(&quorum.grace))? * 1000.0).ceil() as u64,
            grace_ended: false,
            keep: quorum.map_or(Ok(0), |quorum| scope.count(&quorum.keep))?,
            dropping: quorum.filter(|quorum| quorum.drop_failures),
        })
    }

    /// The grace, if this answer starts it.
    fn count_answer(&mut self) -> Option<u64> {
        self.until_grace = self.until_grace.checked_sub(1)?;
        // If every answer is needed, there is nobody to stop waiting for.
        let can_spare_one = self.had_answers || self.asked.len() > self.keep;
        (self.until_grace == 0 && self.grace_ms > 0 && can_spare_one).then_some(self.grace_ms)
    }

    /// Fails as soon as the map can no longer reach `keep`.
    fn check_reachable(&self, cause: Option<Failure>, scope: &Scope) -> Result<(), Failure> {
        let possible =
            self.answers.len() + self.asked.iter().filter(|name| !self.answers.contains_key(*name)).count();
        let Some(quorum) = self.dropping.filter(|_| possible < self.keep) else { return Ok(()) };
        let short =
            format!("it needs {}, and can have at most {possible}", crate::text::plural(self.keep, "answer"));
        Err(match cause {
            Some(cause) => Failure { reason: format!("{short}; {}", cause.reason), ..cause },
            None => {
                let fault = Fault { kind: FaultKind::Quorum, ..quorum.keep.fault(&short) };
                scope.machine.failure(scope.visit, FailureKind::Unmet(fault.into()), short)
            }
        })
    }
}
