//! What each kind of stage costs, and what is known after it.

use indexmap::IndexMap;

use super::estimate::Estimate;
use super::{Bounds, CostRange, Forecaster, Known, State, UNBOUNDED};
use crate::template::{Term, value};
use crate::workflow::*;

const ONE: Bounds = Bounds::new(1, 1);

/// One way in which a stage can end.
pub(super) struct Step {
    pub state: State,
    pub cost: CostRange,
    pub accepted: bool,
}

fn asks(calls: Bounds, rounds: Bounds, repairable: bool) -> CostRange {
    let repairs = Bounds::new(0, if repairable { calls.max } else { 0 });
    CostRange { agent_calls: calls, rounds, repairs, ..CostRange::default() }
}

impl State {
    /// The item hides any variable of its name.
    fn inside(&self, each: &Each) -> Self {
        let mut inside = self.clone();
        inside.known.extend(each.names.iter().map(|name| (name.clone(), Estimate::Unknown)));
        inside
    }
}

impl Forecaster<'_> {
    pub(super) fn stage(&mut self, stage: &Stage, mut state: State, may_accept: bool) -> Vec<Step> {
        let mut cost = CostRange::default();
        match &stage.action {
            Action::Call(call) => match &call.fan_out {
                None => return self.call(stage, call, &state),
                Some(fan_out) if self.size(&fan_out.each, &state).max > 0 => {
                    let ways = self.call(stage, call, &state.inside(&fan_out.each));
                    let once = ways.iter().map(|way| way.cost).reduce(CostRange::or).unwrap_or_default();
                    cost = self.fanned_out(fan_out, once, &state);
                }
                Some(_) => {}
            },
            Action::Ask(ask) => match &ask.audience {
                Audience::Panel(panel) => return self.panel(stage, ask, panel, state, may_accept),
                Audience::One(agent) => {
                    self.asked(agent, &state);
                    cost = asks(ONE, ONE, ask.may_repair());
                }
                Audience::Each { agent, fan_out } => {
                    self.asked(agent, &state.inside(&fan_out.each));
                    cost = self.fanned_out(fan_out, asks(ONE, ONE, ask.may_repair()), &state);
                }
            },
            Action::Judge(judge) => cost = self.judge(judge, &state),
            Action::Set(lets) => {
                for binding in lets {
                    let estimate = match (&binding.each, &binding.value) {
                        (None, LetValue::Term(term)) => self.foresee(term, &state),
                        _ => Estimate::Unknown,
                    };
                    self.write(&mut state, &binding.name.text, estimate);
                }
            }
            Action::Parallel(branches) => {
                let on_entry = state.clone();
                for branch in branches {
                    let (after, own) = self.any_way(branch, on_entry.clone());
                    cost = cost.beside(own);
                    self.copy_writes(branch, &after, &mut state);
                }
            }
            Action::Read(path) => {
                self.forecast.reads.extend(self.estimate(path, &state).known().as_ref().map(value::text))
            }
            Action::Exec(exec) => {
                let program = self.estimate(&exec.program, &state).known().as_ref().map(value::text);
                // Stages are met in order, and an earlier program may build this one.
                let is_first = !std::mem::replace(&mut self.forecast.execs, true);
                self.forecast
                    .unbuilt
                    .extend(program.clone().filter(|program| is_first || !program.contains('/')));
                self.forecast.keys.extend(exec.keys.iter().cloned());
                self.forecast.programs.extend(program);
            }
            Action::Human(_) | Action::Finish(_) => {}
        }
        stage.into.iter().for_each(|into| self.write(&mut state, &into.text, Estimate::Unknown));
        vec![Step { state, cost, accepted: false }]
    }

    /// A stage of a body: what holds however it ends.
    fn any_way(&mut self, stage: &Stage, before: State) -> (State, CostRange) {
        let mut steps = self.stage(stage, before.clone(), false).into_iter();
        let Some(Step { mut state, mut cost, .. }) = steps.next() else {
            return (before, CostRange::default());
        };
        for other in steps {
            cost = cost.or(other.cost);
            for name in stage.writes().iter().map(|name| &name.text) {
                if state.known.get(name) != other.state.known.get(name) {
                    self.write(&mut state, name, Estimate::Unknown);
                }
            }
        }
        (state, cost)
    }

    fn copy_writes(&self, stage: &Stage, from: &State, to: &mut State) {
        for name in stage.writes() {
            self.write(to, &name.text, from.known.get(&name.text).cloned().unwrap_or(Estimate::Unknown));
        }
    }

    /// What all the items cost, if one costs `once`.
    fn fanned_out(&mut self, fan_out: &FanOut, once: CostRange, state: &State) -> CostRange {
        let (items, most) =
            (self.size(&fan_out.each, state), self.count(&fan_out.limit, state).unwrap_or(UNBOUNDED));
        if items.min > most {
            let reason = format!("there are {} items, more than this limit", items.min);
            self.refuse(fan_out.limit.span(), reason, "raise it");
        }
        let items = items.map(|count| count.min(most));
        let waves =
            match self.count(&fan_out.concurrency, state).filter(|width| *width > 0 && most != UNBOUNDED) {
                Some(width) => items.map(|count| count.div_ceil(width)),
                None => Bounds::new(items.min.min(1), items.max),
            };
        CostRange { rounds: once.times(waves).rounds, ..once.times(items) }
    }

    fn size(&self, each: &Each, state: &State) -> Bounds {
        let (least, most) = match self.estimate(&each.over, state) {
            Estimate::Known(list) => {
                (list.len().unwrap_or(0) as u64, list.len().map_or(UNBOUNDED, |count| count as u64))
            }
            other => {
                other.names().map_or((0, UNBOUNDED), |(names, least)| (least as u64, names.len() as u64))
            }
        };
        Bounds::new(if each.filter.is_some() { 0 } else { least }, most)
    }

    fn asked(&mut self, agent: &Term, state: &State) {
        let names =
            self.foresee(agent, state).known().map_or(self.roster.names(), |name| vec![value::text(&name)]);
        self.involve(&names, agent);
    }

    fn involve(&mut self, names: &[String], written: &Term) {
        for name in names {
            match self.roster.find(name) {
                Ok(_) => {
                    self.forecast.agents.insert(name.clone());
                }
                Err(help) => self.refuse(written.span(), format!("no agent is named `{name}`"), &help),
            }
        }
    }

    fn judge(&mut self, judge: &JudgeStage, state: &State) -> CostRange {
        let questions = judge
            .questions
            .iter()
            .map(|question| question.each.as_ref().map_or(ONE, |each| self.size(each, state)));
        let calls = questions.fold(Bounds::default(), Bounds::plus).map(|count| count.min(1));
        self.forecast.judges |= calls.max > 0;
        let by_agent = self.roster.judge.as_ref().filter(|_| calls.max > 0).map(|agent| {
            self.forecast.agents.insert(agent.name.clone());
            asks(calls, calls, true)
        });
        CostRange { judge_calls: calls, ..by_agent.unwrap_or_default() }
    }

    fn panel(
        &mut self,
        stage: &Stage,
        ask: &Ask,
        panel: &Panel,
        mut state: State,
        may_accept: bool,
    ) -> Vec<Step> {
        let agents = match &panel.agents {
            Some(agents) => self.foresee(agents, &state),
            None => self.find("agents", &state),
        };
        let (asked, least) = agents.names().unwrap_or((self.roster.names(), 0));
        self.involve(&asked, panel.agents.as_ref().unwrap_or(&ask.prompt));
        let calls = Bounds::new(least as u64, asked.len() as u64);
        let cost = asks(calls, calls.map(|count| count.min(1)), ask.may_repair());

        let earlier = stage.into.as_ref().and_then(|into| state.known.get(&into.text)).map(Estimate::names);
        let earlier = earlier.unwrap_or(Some((Vec::new(), 0)));
        let (answered, kept) = self.fewest_answers(panel.quorum.as_ref(), least, &state);
        let drops_failures = panel.quorum.as_ref().is_some_and(|quorum| quorum.drop_failures);
        let map = |least_answered: usize, least_kept: usize| match &earlier {
            Some((had, least_had)) => {
                let may_fail = if drops_failures { asked.len() } else { 0 };
                self.answers(
                    had,
                    &asked,
                    least_had.saturating_sub(may_fail).max(least_answered).max(least_kept),
                )
            }
            None => Estimate::Unknown,
        };
        let (all, so_far) = (map(answered, kept), map(1, 0));
        let mut on_accept = state.clone();
        stage.into.iter().for_each(|into| self.write(&mut state, &into.text, all.clone()));
        let Some(accept) = panel.accept.as_ref().filter(|_| may_accept && calls.max > 0) else {
            return vec![Step { state, cost, accepted: false }];
        };

        stage.into.iter().for_each(|into| self.write(&mut on_accept, &into.text, so_far.clone()));
        let (mut inside, mut one_try) = (on_accept.clone(), CostRange::default());
        ["agent", "answer"].iter().for_each(|name| self.write(&mut inside, name, Estimate::Unknown));
        for stage in &accept.body {
            let (after, cost) = self.any_way(stage, inside);
            (inside, one_try) = (after, one_try.then(cost));
        }
        accept.body.iter().for_each(|stage| self.copy_writes(stage, &inside, &mut on_accept));
        accept.into.iter().for_each(|into| self.write(&mut on_accept, &into.text, Estimate::Unknown));
        let tries = |least: usize| cost.then(one_try.times(Bounds::new(least as u64, calls.max)));
        let holds = self.estimate(&accept.when, &inside).truth();
        let passed =
            (holds != Some(false)).then(|| Step { state: on_accept, cost: tries(1), accepted: true });
        let refused = (holds != Some(true) || answered == 0).then(|| Step {
            state,
            cost: tries(answered),
            accepted: false,
        });
        passed.into_iter().chain(refused).collect()
    }

    /// How few of `asked` agents may answer, and how few entries the map may then hold.
    fn fewest_answers(&self, quorum: Option<&Quorum>, asked: usize, state: &State) -> (usize, usize) {
        let Some(quorum) = quorum else { return (asked, 0) };
        let keep = self.count(&quorum.keep, state).unwrap_or(0) as usize;
        let waits_for_all =
            self.estimate(&quorum.grace, state).known().as_ref().and_then(value::number) == Some(0.0);
        match (quorum.drop_failures, waits_for_all) {
            (true, _) => (0, keep),
            (false, true) => (asked, 0),
            (false, false) => (asked.div_ceil(2), keep.min(asked)),
        }
    }

    /// A map of answers from at least `least` of those who had answered or were asked.
    fn answers(&self, had: &[String], asked: &[String], least: usize) -> Estimate {
        if had.iter().any(|name| self.roster.find(name).is_err()) {
            return Estimate::Unknown;
        }
        let of: Vec<_> = self
            .roster
            .names()
            .into_iter()
            .filter(|name| had.contains(name) || asked.contains(name))
            .collect();
        match least >= of.len() {
            true => Estimate::Fields(of.into_iter().map(|name| (name, Estimate::Unknown)).collect()),
            false => Estimate::Some { of, least },
        }
    }

    fn call(&mut self, stage: &Stage, call: &WorkflowCall, before: &State) -> Vec<Step> {
        // Past the budget, one forecast of the called workflow has to serve every caller.
        let argument =
            |term| if self.steps_left > 0 { self.estimate(term, before) } else { Estimate::Unknown };
        let mut arguments = self.handed_down.clone();
        arguments.extend(call.with.iter().map(|(name, term)| (name.text.clone(), argument(term))));
        if let Some((_, term)) = call.with.iter().find(|(name, _)| name.text == "agents") {
            self.narrow_roster(&mut arguments, term);
        }
        let mut handed_down = arguments.clone();
        handed_down.retain(|name, _| BUILT_IN_NAMES.contains(&name.as_str()));
        let around = std::mem::replace(&mut self.handed_down, handed_down);
        let endings = self.workflow(&call.workflow, arguments, &stage.name.span);
        self.handed_down = around;
        let step = |(result, cost): (Estimate, CostRange)| {
            let mut state = before.clone();
            call.keep.iter().for_each(|name| self.write(&mut state, &name.text, result.field(&name.text)));
            stage.into.iter().for_each(|into| self.write(&mut state, &into.text, result.clone()));
            Step { state, cost, accepted: false }
        };
        endings.into_iter().map(step).collect()
    }

    /// Makes `agents` and `roster` what a workflow that is handed these agents will see.
    fn narrow_roster(&mut self, arguments: &mut Known, written: &Term) {
        let names = arguments["agents"].names().filter(|(names, least)| names.len() == *least);
        arguments.insert("roster".into(), Estimate::Unknown);
        match names.map(|(names, _)| self.roster.only(&names)) {
            Some(Ok(roster)) => {
                arguments.extend(roster.values().map(|(name, value)| (name.into(), Estimate::Known(value))));
            }
            Some(Err(reason)) => self.refuse(written.span(), reason, "`agents` picks among the run's agents"),
            None => {}
        }
    }

    /// The record of a `finish`, as far as it is known.
    pub(super) fn result(&self, name: &str, finish: &Finish, state: &State) -> Estimate {
        let mut fields = IndexMap::new();
        if let Some(Estimate::Partly(forwarded)) = finish.from.as_ref().map(|from| self.estimate(from, state))
        {
            fields.extend(forwarded);
        }
        for (key, term) in
            finish.fields.iter().filter(|(key, _)| !matches!(key.text.as_str(), "output" | "summary"))
        {
            fields.insert(key.text.clone(), self.estimate(term, state));
        }
        fields.insert("outcome".into(), Estimate::Known(name.into()));
        Estimate::Partly(fields.into_iter().collect())
    }
}
