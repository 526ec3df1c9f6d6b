//! A program with its task, params and agents: checked, and ready for any driver.

use std::sync::Arc;

use super::paths::PathMemo;
use crate::diagnostic::refusal::Refusal;
use crate::engine::{Call, Request, Setup};
use crate::record::journal::{Entry, Header, Recorded};
use crate::repository::{FileIndex, Repository};
use crate::workflow::files::Files;
use crate::workflow::forecast::Forecast;
use crate::workflow::{Member, Program};

/// Of a task, and of a file that `read` reads.
pub const LARGEST_TEXT: usize = 16 * crate::text::MIB;

#[derive(Clone)]
pub struct Job {
    pub header: Arc<Header>,
    pub setup: Setup,
    pub paths: Arc<PathMemo>,
}

impl Job {
    /// `entries` are those of an earlier attempt, if there was one.
    pub fn new(
        program: Arc<Program>,
        header: Header,
        index: FileIndex,
        entries: &[Entry],
    ) -> Result<Self, Refusal> {
        let built_in = |name: &str| {
            if name == "task" { Some(header.task.clone().into()) } else { header.roster.value_of(name) }
        };
        let params = program.root.bind(&program.root.given(&header.settings, &built_in)?, &built_in)?;
        let paths = Arc::new(PathMemo::new(index, entries));
        let (task, roster, conversations) =
            (header.task.clone(), header.roster.clone(), header.options.conversations);
        Ok(Self {
            header: header.into(),
            setup: Setup { program, task, params, roster, conversations, paths: paths.clone() },
            paths,
        })
    }

    /// A recorded run, with the workflow and prompts that its journal holds.
    pub fn recorded(recorded: &Recorded, repository: &Arc<Repository>) -> Result<Self, Refusal> {
        let (files, entry) = Files::frozen(&recorded.header.files);
        let program = Program::compile(&entry, &files, &|_| None)?;
        Self::new(
            program.into(),
            recorded.header.clone(),
            FileIndex::of(repository.clone()),
            &recorded.entries,
        )
    }

    /// Finds what would go wrong with these agents and params, and what the run will need.
    pub fn vet(&self) -> Result<Forecast, Refusal> {
        let Setup { program, task, params, roster, .. } = &self.setup;
        program.check_with(params, &|name| roster.find(name).err()).or(())?;
        let mut forecast = program.forecast(roster, params, Some(task));
        Ok(std::mem::take(&mut forecast.refusals).or(forecast)?)
    }

    /// The agents that the run may ask.
    pub fn needed_agents(&self, forecast: &Forecast) -> Vec<&Member> {
        self.setup.roster.everyone().filter(|member| forecast.agents.contains(&member.name)).collect()
    }

    pub fn hash(&self, call: &Call) -> String {
        let provider = |agent| {
            self.setup
                .roster
                .everyone()
                .find(|member| member.name == agent)
                .map(|member| member.provider.as_str())
        };
        call.hash(call.agent().and_then(provider).unwrap_or(match call.request {
            Request::Judge(_) => &self.header.options.judge_model,
            _ => "",
        }))
    }
}
