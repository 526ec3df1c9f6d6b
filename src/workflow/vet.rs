//! Holding a program against the agents and params that it is to run with.

use super::forecast::Forecast;
use super::params::{Inputs, Values};
use super::{AgentCheck, Program, budget, check};
use crate::diagnostic::refusal::Refusal;
use crate::syntax::on_large_stack;
use crate::template::Value;

/// The params of a program, as far as its inputs settle them.
pub enum Binding {
    /// Every param has its value, and the `require`s hold.
    Whole(Values),
    /// Only these are set; the others may be anything.
    Partial(Values),
}

impl Binding {
    pub fn values(&self) -> &Values {
        let (Self::Whole(values) | Self::Partial(values)) = self;
        values
    }
}

impl Inputs<'_> {
    fn built_in(&self, name: &str) -> Option<Value> {
        match name {
            "task" => self.task.map(Value::from),
            budget::NAME => Some(budget::value(self.max_calls, self.roster)),
            _ => self.roster.value_of(name),
        }
    }
}

impl Program {
    /// Every param's value.
    pub fn bind(&self, inputs: Inputs) -> Result<Values, String> {
        let built_in = |name: &str| inputs.built_in(name);
        self.root.bind(&self.root.given(inputs.settings, &built_in)?, &built_in)
    }

    /// Without a task, what cannot be bound is left open, so that a workflow can be priced and checked early.
    pub fn binding(&self, inputs: Inputs) -> Result<Binding, String> {
        match self.bind(inputs) {
            Ok(params) => Ok(Binding::Whole(params)),
            Err(reason) if inputs.task.is_some() => Err(reason),
            Err(_) => self.root.given(inputs.settings, &|name| inputs.built_in(name)).map(Binding::Partial),
        }
    }

    /// What a run will need and can cost. Its `refusals` are all that is sure to go wrong with these inputs.
    pub fn examine(&self, inputs: Inputs, params: &Values, agents: AgentCheck) -> Forecast {
        let mut forecast = self.forecast(inputs, params);
        let mistyped = on_large_stack(|| check::workflow(&self.root, Some(params), agents));
        // The forecast would meet the same mistakes, and word them less well.
        if mistyped.errors() > 0 {
            forecast.refusals = mistyped;
        } else {
            forecast.warnings = mistyped;
        }
        forecast
    }

    /// As `examine`, for a run with exactly these agents.
    pub fn vet(&self, inputs: Inputs, params: &Values) -> Result<Forecast, Refusal> {
        let mut forecast =
            self.examine(inputs, params, &|name| inputs.roster.find(name).err().map(Into::into));
        Ok(std::mem::take(&mut forecast.refusals).or(forecast)?)
    }
}
