//! What each kind of stage costs, and what is known after it.

use std::path::Path;

use super::estimate::Estimate;
use super::{Bounds, CostRange, Forecaster, Knowledge, UNBOUNDED};
use crate::template::{Term, value};
use crate::workflow::*;

const ONE: Bounds = Bounds::new(1, 1);

/// One way in which a stage can end.
pub(super) struct WayOut {
    pub state: Knowledge,
    pub cost: CostRange,
    pub accepted: bool,
}

pub(super) fn asks(calls: Bounds, rounds: Bounds, repairable: bool) -> CostRange {
    let repairs = Bounds::new(0, if repairable { calls.max } else { 0 });
    CostRange { agent_calls: calls, rounds, repairs, ..CostRange::default() }
}

impl Knowledge {
    /// The item hides any variable of its name.
    fn inside(&self, each: &Each) -> Self {
        let mut inside = self.clone();
        inside.known.extend(each.names.iter().map(|name| (name.clone(), Estimate::Unknown)));
        inside
    }
}

impl Forecaster<'_> {
    pub(super) fn stage(&mut self, stage: &Stage, mut state: Knowledge, may_accept: bool) -> Vec<WayOut> {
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
                    self.asked(ask, agent, &state);
                    cost = asks(ONE, ONE, ask.may_repair());
                }
                Audience::Each { agent, fan_out } => {
                    self.asked(ask, agent, &state.inside(&fan_out.each));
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
            Action::Read(read) => {
                // Of several files, none has to be there.
                if let Read::One(path) = &**read {
                    self.forecast.reads.extend(self.estimate(path, &state).known().as_ref().map(value::text));
                }
            }
            Action::Exec(exec) => {
                if !self.exec(exec, &state) {
                    return Vec::new();
                }
            }
            Action::Human(_) | Action::Finish(_) => {}
        }
        if let Some(into) = &stage.into {
            self.write(&mut state, &into.text, Estimate::Unknown);
        }
        vec![WayOut { state, cost, accepted: false }]
    }

    /// False if its program is missing.
    fn exec(&mut self, exec: &Exec, state: &Knowledge) -> bool {
        let known = |term| self.estimate(term, state).known().as_ref().map(value::text);
        let mut program = known(&exec.program);
        let cwd = exec.cwd.as_ref().map(known);
        let forecast = &mut self.forecast;
        if exec.on.is_some() {
            forecast.confines = true;
            // A patch may add a folder, or a program that is named by its path.
            forecast.folders.extend(cwd.flatten());
            forecast.confined_programs.extend(program.filter(|program| !program.contains('/')));
            return true;
        }
        if let Some(cwd) = &cwd
            && let Some(path) = program.take_if(|program| program.contains('/'))
        {
            program = cwd.as_ref().map(|cwd| Path::new(cwd).join(path).to_string_lossy().into_owned());
        }
        // Stages are met in order, and an earlier program may build this one, or make its folder.
        let is_first = !std::mem::replace(&mut forecast.execs, true);
        forecast.unbuilt.extend(program.clone().filter(|program| is_first || !program.contains('/')));
        if is_first {
            forecast.first_folder = cwd.clone().flatten();
        }
        forecast.folders.extend(cwd.flatten());
        forecast.keys.extend(exec.keys.iter().cloned());
        forecast.programs.extend(program.clone());
        program.is_none_or(|program| !self.missing_programs.contains(&program))
    }

    /// A stage of a body: what holds however it ends.
    pub(super) fn any_way(&mut self, stage: &Stage, before: Knowledge) -> (Knowledge, CostRange) {
        let mut steps = self.stage(stage, before.clone(), false).into_iter();
        let Some(WayOut { mut state, mut cost, .. }) = steps.next() else {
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

    pub(super) fn copy_writes(&self, stage: &Stage, from: &Knowledge, to: &mut Knowledge) {
        for name in stage.writes() {
            self.write(to, &name.text, from.known.get(&name.text).cloned().unwrap_or(Estimate::Unknown));
        }
    }

    /// What all the items cost, if one costs `once`.
    fn fanned_out(&mut self, fan_out: &FanOut, once: CostRange, state: &Knowledge) -> CostRange {
        let items = self.size(&fan_out.each, state);
        let most = self.count(&fan_out.limit, state).unwrap_or(UNBOUNDED);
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

    fn size(&self, each: &Each, state: &Knowledge) -> Bounds {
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

    fn asked(&mut self, ask: &Ask, agent: &Term, state: &Knowledge) {
        let names =
            self.foresee(agent, state).known().map_or(self.roster.names(), |name| vec![value::text(&name)]);
        self.involve(ask, &names, agent);
    }

    pub(super) fn involve(&mut self, ask: &Ask, names: &[String], written: &Term) {
        if ask.works_in_a_copy() {
            self.forecast.confines |= !names.is_empty();
            self.forecast.agents_in_copies.extend(names.iter().cloned());
        }
        if ask.writes {
            self.forecast.writers.extend(names.iter().cloned());
        }
        for name in names {
            match self.roster.find(name) {
                Ok(_) => {
                    self.forecast.agents.insert(name.clone());
                }
                Err(help) => self.refuse(written.span(), format!("no agent is named `{name}`"), &help),
            }
        }
    }

    fn judge(&mut self, judge: &JudgeStage, state: &Knowledge) -> CostRange {
        let questions = judge
            .questions
            .iter()
            .map(|question| question.each.as_ref().map_or(ONE, |each| self.size(each, state)));
        let calls = questions.fold(Bounds::default(), Bounds::plus).map(|count| count.min(1));
        self.forecast.judges |= calls.max > 0;
        let agents: Vec<_> = self.roster.judges.agents().filter(|_| calls.max > 0).collect();
        self.forecast.agents.extend(agents.iter().map(|agent| agent.name.clone()));
        let times = |factor: usize| calls.map(|count| count * factor as u64);
        CostRange { judge_calls: calls, ..asks(times(agents.len()), times(agents.len().min(1)), true) }
    }
}
