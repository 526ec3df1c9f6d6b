//! `test`

mod coverage;
mod expect;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ::console::style;

use super::check::{declares_a_workflow, walk, workflow_files};
use super::scenario::{TEST_SUFFIXES, workflow_of};
use super::{Exit, FAILED, REFUSED, console};
use crate::config::settings::{Place, PlaceFlags, Selection, WorkflowFlags};
use crate::config::{AgentChoices, typed};
use crate::refusal::Refusal;
use crate::repository::FileIndex;
use crate::run::job::Job;
use crate::run::journal::Options;
use crate::run::keeper::Keeper;
use crate::run::scenario::{Scenario, ScenarioFile};
use crate::run::scripted;
use crate::text::{one_line, printable};
use crate::workflow::Program;
use crate::workflow::files::{Files, Trust};
use coverage::Coverage;

#[derive(clap::Args)]
pub struct Args {
    /// Scenario files, or folders to search for *.test.yaml [default: the current folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Fail unless the scenarios take this share of the workflows' edges
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    min_coverage: Option<f64>,
    /// A folder of prompts that replace those of the same file name
    #[arg(long, value_name = "DIR")]
    prompts: Option<PathBuf>,
    /// More providers, for scenarios whose agents need them
    #[arg(long, value_name = "FILE")]
    providers: Option<PathBuf>,
}

fn percent(typed: &str) -> Result<f64, &'static str> {
    typed
        .trim_end_matches('%')
        .parse()
        .ok()
        .filter(|share| (0.0..=100.0).contains(share))
        .ok_or("it must be from 0 to 100")
}

struct Suite {
    place: Place,
    files: Files,
    /// By the workflow's path as asked for; none if it has errors, which were shown.
    programs: HashMap<PathBuf, Option<Arc<Program>>>,
    coverage: Coverage,
    passed: usize,
    failed: usize,
    /// A file could not be used at all.
    broken: bool,
}

pub fn main(args: Args) -> Exit {
    let place = PlaceFlags { no_config: true, providers: args.providers, ..Default::default() }.open()?;
    let prompts = WorkflowFlags { prompts: args.prompts, ..Default::default() }.prompts(&place)?;
    let files = Files::on_disk(place.repository.clone(), prompts);
    let mut suite = Suite {
        place,
        files,
        programs: HashMap::new(),
        coverage: Coverage::default(),
        passed: 0,
        failed: 0,
        broken: false,
    };
    let paths = if args.paths.is_empty() { vec![".".into()] } else { args.paths };
    for path in &paths {
        let found = scenario_files(path);
        if found.is_empty() {
            return Err(format!("there is no *.test.yaml in {}", path.display()).into());
        }
        found.iter().for_each(|file| suite.file(file));
    }
    // A workflow that no scenario runs counts as well.
    for path in paths.iter().flat_map(|path| workflow_files(path)) {
        let source = suite.files.entry(&path.to_string_lossy(), Path::new(""), Trust::User);
        if source.is_ok_and(|source| declares_a_workflow(&source) && !suite.coverage.knows(&source.name)) {
            suite.program(Path::new(""), &path.to_string_lossy());
        }
    }
    console::print(&format!(
        "\n{}{} passed, {} failed\n",
        suite.coverage.report(),
        suite.passed,
        suite.failed
    ))?;
    let too_low = args.min_coverage.filter(|least| suite.coverage.percent() < *least);
    if let Some(least) = too_low {
        console::error(&format!("the coverage is below {least}%"));
    }
    Ok(if suite.broken {
        REFUSED
    } else if suite.failed > 0 || too_low.is_some() {
        FAILED
    } else {
        0
    })
}

fn scenario_files(path: &Path) -> Vec<PathBuf> {
    match path.extension() {
        _ if path.is_dir() => walk(path, &|name| TEST_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))),
        Some(extension) if extension == "kdl" => vec![path.with_extension("test.yaml")],
        _ => vec![path.into()],
    }
}

impl Suite {
    fn refuse(&mut self, refusal: &Refusal) {
        console::refuse(refusal);
        self.broken = true;
    }

    fn file(&mut self, path: &Path) {
        let file = match ScenarioFile::read(path) {
            Ok(file) => file,
            Err(refusal) => {
                self.failed += 1;
                return self.refuse(&refusal);
            }
        };
        for (scenario, number) in file.scenarios.iter().zip(1..) {
            let name = format!(
                "{}: {}",
                printable(&file.source.name),
                scenario.name.as_ref().map_or(format!("scenario {number}"), |name| one_line(name, 200))
            );
            let faults = self.scenario(path, &file, scenario).unwrap_or_else(|refusal| {
                if let Some(refusal) = refusal {
                    self.refuse(&refusal);
                }
                vec!["it could not be run".into()]
            });
            let mark = if faults.is_empty() { style("ok  ").green() } else { style("FAIL").red().bold() };
            let details: String = faults
                .iter()
                .flat_map(|fault| fault.lines())
                .map(|line| format!("       {}\n", printable(line)))
                .collect();
            console::print_styled(&format!("{mark} {name}\n{details}"));
            *if faults.is_empty() { &mut self.passed } else { &mut self.failed } += 1;
        }
    }

    fn program(&mut self, folder: &Path, name: &str) -> Option<Arc<Program>> {
        if let Some(known) = self.programs.get(&folder.join(name)) {
            return known.clone();
        }
        let entry = self.files.entry(name, folder, Trust::User).map_err(Refusal::from);
        let program = entry.and_then(|entry| Ok(Arc::new(Program::compile(&entry, &self.files, &|_| None)?)));
        let program = program.inspect_err(|refusal| self.refuse(refusal)).ok();
        program.iter().for_each(|program| self.coverage.include(program));
        self.programs.insert(folder.join(name), program.clone());
        program
    }

    /// How the run differs from what the scenario expects. An error that is none was shown already.
    fn scenario(
        &mut self,
        path: &Path,
        file: &ScenarioFile,
        scenario: &Scenario,
    ) -> Result<Vec<String>, Option<Refusal>> {
        let refused = |reason: String| Some(Refusal::from(format!("{}: {reason}", file.source.name)));
        let (folder, name) = workflow_of(path, scenario);
        let program = self
            .program(&folder, &name.ok_or_else(|| refused("it needs a `workflow:`".into()))?)
            .ok_or(None)?;
        let agents = AgentChoices { agents: scenario.agents.clone(), ..Default::default() };
        let roster = agents.roster(&Default::default(), None, &self.place.registry).map_err(refused)?;
        file.check(scenario, &program, &roster).map_err(Refusal::from)?;

        let settings = scenario.set.iter().map(|(name, value)| (name.clone(), typed(value))).collect();
        let options = Options { scripted: true, ..Options::new(String::new()) };
        let selection =
            Selection { program: program.clone(), settings, roster, options, warnings: Vec::new() };
        let header = selection.header(
            scenario
                .task
                .as_deref()
                .unwrap_or(if program.root.needs_task { "A scripted task" } else { "" })
                .trim()
                .into(),
        );
        let job = Job::new(program, header, FileIndex::scripted(scenario.files.keys().cloned()), &[])
            .and_then(|job| job.vet().map(|_| job));
        let mut keeper = match job {
            Ok(job) => Keeper::in_memory(job, Box::new(|_, _| {})),
            Err(refusal) => return Ok(expect::of_refusal(&scenario.expect, &refusal.render(false))),
        };
        let halt = scripted::play(&mut keeper, scenario);
        self.coverage.record(&keeper.session);
        Ok(expect::of_run(&scenario.expect, &keeper, halt.as_ref()))
    }
}
