//! Running the scenarios of a file.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use console::style;

use super::coverage::Coverage;
use super::expect;
use crate::app::settings::selection::Selection;
use crate::app::settings::{AgentChoices, typed};
use crate::cli::scenario::workflow_of;
use crate::diagnostic::refusal::Refusal;
use crate::providers::Registry;
use crate::record::journal::RunOptions;
use crate::repository::FileIndex;
use crate::runtime::job::Job;
use crate::runtime::keeper::Keeper;
use crate::runtime::scenario::{Scenario, ScenarioFile};
use crate::runtime::scripted;
use crate::text::{one_line, printable};
use crate::workflow::Program;
use crate::workflow::files::{Files, Trust};

pub struct Suite<'a> {
    files: &'a Files,
    registry: &'a Registry,
    /// By the workflow's path as asked for; none if it has errors.
    programs: HashMap<PathBuf, Option<Arc<Program>>>,
    /// The workflows, agents, params and tasks that are known to be able to run.
    vetted: HashSet<String>,
    pub coverage: Coverage,
    pub listing: String,
    /// Why files could not be used at all.
    pub refusals: Vec<Refusal>,
    pub passed: usize,
    pub failed: usize,
}

impl<'a> Suite<'a> {
    pub fn new(files: &'a Files, registry: &'a Registry) -> Self {
        let (programs, vetted, coverage, listing, refusals) = Default::default();
        Self { files, registry, programs, vetted, coverage, listing, refusals, passed: 0, failed: 0 }
    }

    pub fn add(&mut self, other: Self) {
        self.programs.extend(other.programs);
        self.coverage.add(other.coverage);
        self.listing += &other.listing;
        self.refusals.extend(other.refusals);
        (self.passed, self.failed) = (self.passed + other.passed, self.failed + other.failed);
    }

    pub fn run(mut self, path: &Path) -> Self {
        let file = match ScenarioFile::read(path) {
            Ok(file) => file,
            Err(refusal) => return Self { failed: 1, refusals: vec![refusal], ..self },
        };
        for (scenario, number) in file.scenarios.iter().zip(1..) {
            let faults = self.scenario(path, &file, scenario).unwrap_or_else(|refusal| {
                self.refusals.extend(refusal);
                vec!["it could not be run".into()]
            });
            let name =
                scenario.name.as_ref().map_or(format!("scenario {number}"), |name| one_line(name, 200));
            let mark = if faults.is_empty() { style("ok  ").green() } else { style("FAIL").red().bold() };
            self.listing += &format!("{mark} {}: {name}\n", printable(&file.source.name));
            self.listing.extend(
                faults
                    .iter()
                    .flat_map(|fault| fault.lines())
                    .map(|line| format!("       {}\n", printable(line))),
            );
            *if faults.is_empty() { &mut self.passed } else { &mut self.failed } += 1;
        }
        self
    }

    pub fn program(&mut self, folder: &Path, name: &str) -> Option<Arc<Program>> {
        if let Some(known) = self.programs.get(&folder.join(name)) {
            return known.clone();
        }
        let entry = self.files.entry(name, folder, Trust::User).map_err(Refusal::from);
        let program = entry.and_then(|entry| Ok(Arc::new(Program::compile(&entry, self.files, &|_| None)?)));
        let program = program.map_err(|refusal| self.refusals.push(refusal)).ok();
        program.iter().for_each(|program| self.coverage.include(program));
        self.programs.insert(folder.join(name), program.clone());
        program
    }

    /// How the run differs from what the scenario expects. An error that is none has been noted already.
    fn scenario(
        &mut self,
        path: &Path,
        file: &ScenarioFile,
        scenario: &Scenario,
    ) -> Result<Vec<String>, Option<Refusal>> {
        let refused = |reason: String| Some(Refusal::from(format!("{}: {reason}", file.source.name)));
        let (folder, name) = workflow_of(path, scenario);
        let name = name.ok_or_else(|| refused("it needs a `workflow:`".into()))?;
        let program = self.program(&folder, &name).ok_or(None)?;
        let agents = AgentChoices { agents: scenario.agents.clone(), ..Default::default() };
        let roster = agents.roster(&Default::default(), None, self.registry).map_err(refused)?;
        file.check(scenario, &program, &roster).map_err(Refusal::from)?;

        let settings = scenario.set.iter().map(|(name, value)| (name.clone(), typed(value))).collect();
        let options = RunOptions { scripted: true, ..RunOptions::new(String::new()) };
        let task =
            scenario.task.as_deref().unwrap_or(if program.root.needs_task { "A scripted task" } else { "" });
        let selection =
            Selection { program: program.clone(), settings, roster, options, warnings: Vec::new() };
        let index = FileIndex::scripted(scenario.files.keys().cloned());
        let job = Job::new(program, selection.header(task.trim().into()), index, &[]).and_then(|job| {
            let key = format!("{:?}", (name, &scenario.agents, &scenario.set, task));
            if !self.vetted.contains(&key) {
                job.vet()?;
                self.vetted.insert(key);
            }
            Ok(job)
        });
        let mut keeper = match job {
            Ok(job) => Keeper::in_memory(job, Box::new(|_, _| {})),
            Err(refusal) => return Ok(expect::of_refusal(&scenario.expect, &refusal.render(false))),
        };
        let halt = scripted::play(&mut keeper, scenario);
        self.coverage.record(&keeper.session);
        Ok(expect::of_run(&scenario.expect, &keeper, halt.as_ref()))
    }
}
