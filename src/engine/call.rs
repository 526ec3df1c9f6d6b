//! `call`: running another workflow, once or for each item.

use super::frame::{Frame, Scope, Thread};
use super::machine::Machine;
use super::world::Visit;
use super::{Failure, FailureKind};
use crate::template::{Value, value};
use crate::workflow::params::Values;
use crate::workflow::{BUILT_IN_NAMES, FanOut, WorkflowCall};

impl Machine {
    pub async fn call_workflow(
        &self,
        call: &WorkflowCall,
        frame: &mut Frame<'_>,
        thread: &mut Thread,
        visit: &Visit,
    ) -> Result<Value, Failure> {
        if let Some(history) = &mut self.world().history {
            history.see_variables(frame);
        }
        let scope = Scope::new(self, frame, visit);
        if let Some(fan_out) = &call.fan_out {
            return self.call_for_each(call, fan_out, &scope).await;
        }
        let given = scope.fields(&call.with)?.into_iter().collect();
        let params = self.params(call, &given, &scope)?;
        let record = self.workflow(&call.workflow, params, thread, visit).await?;
        for name in &call.keep {
            let kept = record.get(&name.text).ok_or_else(|| {
                self.mistake(visit, name.fault(format!("the call has no result `{}`", name.text)))
            })?;
            frame.write(name, kept.clone());
        }
        Ok(Value::from_pairs(record))
    }

    async fn call_for_each(
        &self,
        call: &WorkflowCall,
        fan_out: &FanOut,
        scope: &Scope<'_>,
    ) -> Result<Value, Failure> {
        let mut work = Vec::new();
        let mut given = Values::new();
        // Every item's arguments are checked before the first is paid for.
        for item in self.items(fan_out, scope)? {
            for (name, term) in &call.with {
                // What is the same for every item may be dear, as reading a whole diff is.
                if item.number == 1 || fan_out.each.is_read_by(term) {
                    given.insert(name.text.clone(), item.scope().eval(term)?);
                }
            }
            let params = self.params(call, &given, &item.scope())?;
            let visit = Visit { id: item.visit.id.numbered(item.number), ..item.visit };
            work.push(async move {
                let mut thread = Thread::branch(visit.round);
                let mut record = self.workflow(&call.workflow, params, &mut thread, &visit).await?;
                self.leave_round(&mut thread);
                record.insert("item".into(), item.value);
                Ok(Value::from_pairs(record))
            });
        }
        self.side_by_side(work, fan_out, scope).await
    }

    /// The variables that the called workflow starts with.
    fn params(&self, call: &WorkflowCall, given: &Values, scope: &Scope) -> Result<Values, Failure> {
        for (name, term) in &call.with {
            if let Some(Err(reason)) =
                call.workflow.param(&name.text).map(|param| param.admit(&given[&name.text]))
            {
                return Err(self.failure(
                    scope.visit,
                    FailureKind::Unmet(term.fault(&reason).into()),
                    reason,
                ));
            }
        }
        let handed_down = self.hand_down(call, given, scope)?;
        let built_in = |name: &str| handed_down.get(name).or(self.constants.get(name)).cloned();
        let params = call.workflow.bind(given, &built_in);
        let mut params = params.map_err(|reason| self.failure(scope.visit, FailureKind::Stage, reason))?;
        params.extend(handed_down);
        Ok(params)
    }

    /// The built-in names that this call, or one around it, has replaced.
    fn hand_down(&self, call: &WorkflowCall, given: &Values, scope: &Scope) -> Result<Values, Failure> {
        let replaced = BUILT_IN_NAMES.iter().filter_map(|name| scope.frame.variables.get_key_value(*name));
        let mut values: Values = replaced.map(|(name, value)| (name.clone(), value.clone())).collect();
        for (name, term) in &call.with {
            if name.text == "task" {
                values.insert("task".into(), value::text(&given["task"]).into());
            } else if name.text == "agents" {
                let roster = self.setup.roster.only(&scope.get(term, "a list of agents", value::words)?);
                let roster = roster.map_err(|reason| scope.fault(term.fault(&reason)))?;
                values.extend(roster.values().map(|(name, value)| (name.into(), value)));
            }
        }
        Ok(values)
    }
}
