//! What a called workflow costs, and what is known of its result.

use indexmap::IndexMap;

use super::estimate::Estimate;
use super::stage::WayOut;
use super::{CostRange, Forecaster, Knowledge, Known};
use crate::template::Term;
use crate::workflow::*;

impl Forecaster<'_> {
    pub(super) fn call(&mut self, stage: &Stage, call: &WorkflowCall, before: &Knowledge) -> Vec<WayOut> {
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
            for name in &call.keep {
                self.write(&mut state, &name.text, result.field(&name.text));
            }
            if let Some(into) = &stage.into {
                self.write(&mut state, &into.text, result.clone());
            }
            WayOut { state, cost, accepted: false }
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
    pub(super) fn result(&self, name: &str, finish: &Finish, state: &Knowledge) -> Estimate {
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
