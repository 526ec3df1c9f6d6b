//! A program with its task, params and agents, ready for any driver.

use std::collections::HashMap;
use std::sync::Arc;

use crate::diagnostic::refusal::Refusal;
use crate::engine::{Call, Request, Rules, Setup};
use crate::record::entry::Answerer;
use crate::record::header::Header;
use crate::record::paths::PathMemo;
use crate::workflow::forecast::Forecast;
use crate::workflow::{JEV, Member, Program};

#[derive(Clone)]
pub struct Job {
    pub header: Arc<Header>,
    pub setup: Setup,
    pub paths: Arc<PathMemo>,
}

/// Who answers a run's requests.
#[derive(Clone, Default)]
pub struct Answerers {
    /// By the agent's name.
    pub agents: HashMap<String, Answerer>,
    /// By the server's name.
    pub judges: HashMap<String, Answerer>,
}

impl Job {
    pub fn new(program: Arc<Program>, header: Header, paths: PathMemo) -> Result<Self, Refusal> {
        let roster = header.roster.clone();
        let params = program.bind(header.inputs())?;
        let task = header.task.clone();
        let conversations = header.options.conversations;
        let paths = Arc::new(paths);
        let setup = Setup {
            program,
            task,
            params,
            judges: roster.judges.clone(),
            judge_label: header.judge_label(),
            roster,
            max_calls: header.options.max_calls,
            conversations,
            packages: header.options.packages.clone(),
            paths: paths.clone(),
            rules: Rules::CURRENT,
        };
        Ok(Self { header: header.into(), setup, paths })
    }

    /// Refuses what is sure to go wrong, and says what the run will need.
    pub fn vet(&self) -> Result<Forecast, Refusal> {
        let Setup { program, params, .. } = &self.setup;
        program.vet(self.header.inputs(), params)
    }

    /// What a run that has begun will need. Today's checks may be stricter than those that it passed.
    pub fn forecast(&self) -> Forecast {
        let Setup { program, params, .. } = &self.setup;
        program.forecast(self.header.inputs(), params)
    }

    /// The agents that the run may ask.
    pub fn needed_agents(&self, forecast: &Forecast) -> Vec<&Member> {
        self.setup.roster.everyone().filter(|member| forecast.agents.contains(&member.name)).collect()
    }
}

impl Answerers {
    pub fn judge(&self, server: Option<&str>) -> Option<&Answerer> {
        self.judges.get(server.unwrap_or(JEV))
    }

    pub fn of(&self, call: &Call) -> Option<&Answerer> {
        match &call.request {
            Request::Ask(prompt) => self.agents.get(&prompt.agent),
            Request::Judge(ballot) => self.judge(ballot.server.as_deref()),
            _ => None,
        }
    }
}
