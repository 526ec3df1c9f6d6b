//! Running the scenarios of a file.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Tested, TestedScenario, expect};
use crate::authoring::scenario::{self, workflow_of};
use crate::diagnostic::refusal::Refusal;
use crate::repository::Standing;
use crate::runtime::recorder::Recorder;
use crate::runtime::scenario::{Scenario, ScenarioFile};
use crate::runtime::scripted;
use crate::settings::selection::Selection;
use crate::settings::sources::DiskSources;
use crate::settings::{AgentChoices, Workspace, roster};
use crate::text::{as_typed, one_line};
use crate::workflow::sources::Compiler;
use crate::workflow::{Program, TaskKind};

pub struct Tester<'a> {
    sources: &'a DiskSources,
    compiler: &'a Compiler<'a>,
    workspace: &'a Workspace,
    /// By the workflow's path as asked for; none if it has errors.
    programs: HashMap<PathBuf, Option<Arc<Program>>>,
    /// The workflows, agents, params and tasks that are known to be able to run.
    vetted: HashSet<String>,
    pub tested: Tested,
}

impl<'a> Tester<'a> {
    pub fn new(sources: &'a DiskSources, compiler: &'a Compiler<'a>, workspace: &'a Workspace) -> Self {
        Self {
            sources,
            compiler,
            workspace,
            programs: HashMap::new(),
            vetted: HashSet::new(),
            tested: Tested::default(),
        }
    }

    pub fn add(&mut self, other: Self) {
        self.programs.extend(other.programs);
        self.tested.coverage.add(other.tested.coverage);
        self.tested.scenarios.extend(other.tested.scenarios);
        self.tested.refusals.extend(other.tested.refusals);
        self.tested.unreadable_files += other.tested.unreadable_files;
    }

    pub fn run(mut self, path: &Path) -> Self {
        let (file, standing) = match scenario::read(path, self.workspace) {
            Ok(read) => read,
            Err(refusal) => {
                return Self {
                    tested: Tested { refusals: vec![refusal], unreadable_files: 1, ..self.tested },
                    ..self
                };
            }
        };
        for (scenario, number) in file.scenarios.iter().zip(1..) {
            let faults = self.scenario(path, &file, &standing, scenario).unwrap_or_else(|refusal| {
                self.tested.refusals.extend(refusal);
                vec!["it could not be run".into()]
            });
            let name =
                scenario.name.as_ref().map_or(format!("scenario {number}"), |name| one_line(name, 200));
            self.tested.scenarios.push(TestedScenario { file: file.yaml.source.name.clone(), name, faults });
        }
        self
    }

    pub fn program(&mut self, folder: &Path, name: &str, named_by: &Standing) -> Option<Arc<Program>> {
        if let Some(known) = self.programs.get(&folder.join(name)) {
            return known.clone();
        }
        let entry = self.sources.entry(name, folder, named_by).map_err(Refusal::from);
        let program = entry.and_then(|entry| Ok(Arc::new(self.compiler.compile(&entry)?)));
        let program = program.map_err(|refusal| self.tested.refusals.push(refusal)).ok();
        if let Some(program) = &program {
            self.tested.coverage.include(program);
        }
        self.programs.insert(folder.join(name), program.clone());
        program
    }

    /// How the run differs from what the scenario expects. An error that is none has been noted already.
    fn scenario(
        &mut self,
        path: &Path,
        file: &ScenarioFile,
        standing: &Standing,
        scenario: &Scenario,
    ) -> Result<Vec<String>, Option<Refusal>> {
        let refused = |reason: String| Some(Refusal::from(format!("{}: {reason}", file.yaml.source.name)));
        let (folder, name) = workflow_of(path, scenario);
        let name = name.ok_or_else(|| refused("it needs a `workflow:`".into()))?;
        let program =
            self.program(&folder, &name, &scenario::namer_of_the_workflow(scenario, standing)).ok_or(None)?;
        let agents = AgentChoices { agents: scenario.agents.clone(), ..Default::default() };
        let roster = roster(&agents, &Default::default(), &self.workspace.registry).map_err(refused)?;
        scenario.check(&file.yaml, &program, &roster).map_err(Refusal::from)?;

        let settings = scenario.set.iter().map(|(name, value)| (name.clone(), as_typed(value))).collect();
        let task = scenario.task.as_deref().unwrap_or(match program.root.task {
            TaskKind::Optional => "",
            kind => kind.or_sample("A scripted task"),
        });
        let job = scenario::job(&Selection::new(program, settings, roster), task.trim(), scenario).and_then(
            |job| {
                let key = format!("{:?}", (name, &scenario.agents, &scenario.set, task));
                if !self.vetted.contains(&key) {
                    job.vet()?;
                    self.vetted.insert(key);
                }
                Ok(job)
            },
        );
        let job = match job {
            Ok(job) => job,
            Err(refusal) => return Ok(expect::of_refusal(&scenario.expect, &refusal.render(false))),
        };
        let session = scripted::play(&job, Recorder::in_memory(&job), scenario, None);
        self.tested.coverage.record(session.record());
        Ok(expect::of_run(&scenario.expect, session.record()))
    }
}
