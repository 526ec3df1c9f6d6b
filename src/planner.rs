//! The library's way to run a workflow.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;

use crate::app::settings::selection::{Selection, check_timeout};
use crate::app::settings::{AgentChoices, check_agent_name, task};
use crate::diagnostic::refusal::Refusal;
use crate::engine::Progress;
use crate::providers::Registry;
use crate::providers::call::{Agent, Judge};
use crate::record::folder::Destination;
use crate::record::journal::RunOptions;
use crate::record::result::RunResult;
use crate::repository::{FileIndex, Repository};
use crate::runtime::Services;
use crate::runtime::job::Job;
use crate::runtime::keeper::{Keeper, Watcher};
use crate::runtime::live::{self, Terms};
use crate::workflow::files::{Files, Trust};
use crate::workflow::{Member, Program, Roster};

/// Why there is no result.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// Nothing was called. The text is ready to print, diagnostics included.
    Refused(String),
    /// The run began and did not finish.
    #[non_exhaustive]
    Failed {
        /// What went wrong.
        reason: String,
        /// Where its answers are kept, if [`Planner::keep_in`] was used.
        folder: Option<PathBuf>,
    },
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (Self::Refused(reason) | Self::Failed { reason, .. }) = self;
        f.write_str(reason)
    }
}

impl std::error::Error for Error {}

fn refused(refusal: impl Into<Refusal>) -> Error {
    Error::Refused(refusal.into().render(false))
}

/// A workflow that compiled, with its prompts and all that it calls.
#[derive(Clone, Debug)]
pub struct Workflow(Arc<Program>);

impl Workflow {
    /// Compiles the file at `name` or, if there is none, the built-in workflow of that name.
    pub fn load(name: &str) -> Result<Self, Error> {
        Self::compile(name, None)
    }

    /// As [`Workflow::load`], with the files in `prompts` replacing the prompts of the same name.
    pub fn load_with_prompts(name: &str, prompts: impl AsRef<Path>) -> Result<Self, Error> {
        let folder = prompts
            .as_ref()
            .canonicalize()
            .map_err(|error| refused(format!("cannot open the prompts folder: {error}")))?;
        Self::compile(name, Some((folder, Trust::User)))
    }

    fn compile(name: &str, prompts: Option<(PathBuf, Trust)>) -> Result<Self, Error> {
        let files = Files::on_disk(Repository::open(Path::new(".")).map_err(refused)?.into(), prompts);
        let entry = files.entry(name, Path::new(""), Trust::User).map_err(refused)?;
        Ok(Self(Program::compile(&entry, &files, &|_| None).map_err(refused)?.into()))
    }
}

enum Seat {
    Provider { spec: String, model: Option<String> },
    Own { name: String, reads_repo: bool, agent: Arc<dyn Agent> },
}

/// Sets up one run. It reads no `jev-planner.json`, prints nothing, and keeps no folder unless asked.
#[must_use]
pub struct Planner {
    workflow: Workflow,
    seats: Vec<Seat>,
    judge: Option<Arc<dyn Judge>>,
    judging_agent: Option<String>,
    settings: IndexMap<String, String>,
    directory: PathBuf,
    destination: Destination,
    options: RunOptions,
    allow_exec: bool,
    allow_any_task: bool,
    decisions: Vec<[String; 3]>,
    watcher: Watcher,
}

impl Planner {
    /// A run in the current folder, with no agents yet and with Jev as the judge.
    pub fn new(workflow: Workflow) -> Self {
        let entry = &workflow.0.files.entry;
        Self {
            options: RunOptions::new(
                crate::workflow::builtin::short_name(entry).unwrap_or_else(|| entry.clone()),
            ),
            workflow,
            seats: Vec::new(),
            judge: None,
            judging_agent: None,
            settings: IndexMap::new(),
            directory: ".".into(),
            destination: Destination::Nowhere,
            allow_exec: false,
            allow_any_task: false,
            decisions: Vec::new(),
            watcher: Box::new(|_, _| {}),
        }
    }

    /// Adds an agent of a built-in or user-declared provider: `codex`, or `codex:sol` to name it.
    pub fn provider(mut self, spec: &str, model: Option<&str>) -> Self {
        self.seats.push(Seat::Provider { spec: spec.into(), model: model.map(str::to_owned) });
        self
    }

    /// Adds an agent of your own. `reads_repo` tells workflows whether it can open the repository's files.
    pub fn agent(mut self, name: &str, reads_repo: bool, agent: impl Agent + 'static) -> Self {
        self.seats.push(Seat::Own { name: name.into(), reads_repo, agent: Arc::new(agent) });
        self
    }

    /// Uses a judge of your own in place of Jev.
    pub fn judge(self, judge: impl Judge + 'static) -> Self {
        Self { judge: Some(Arc::new(judge)), judging_agent: None, ..self }
    }

    /// Has one of the agents judge in place of Jev, as `--judge` does.
    pub fn judged_by(self, agent: &str) -> Self {
        Self { judge: None, judging_agent: Some(agent.into()), ..self }
    }

    /// Sets a param, as `--set` does.
    pub fn set(mut self, name: &str, value: impl ToString) -> Self {
        self.settings.insert(name.into(), value.to_string());
        self
    }

    /// The repository to work in.
    pub fn directory(self, directory: impl Into<PathBuf>) -> Self {
        Self { directory: directory.into(), ..self }
    }

    /// Keeps the journal, the rounds and the report in this new or empty folder.
    pub fn keep_in(self, folder: impl Into<PathBuf>) -> Self {
        Self { destination: Destination::Exactly(folder.into()), ..self }
    }

    /// The time allowed for each call; ten minutes by default.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.options.timeout = timeout.as_secs_f64();
        self
    }

    /// The most agent calls to make; 100 by default.
    pub fn max_calls(mut self, calls: u64) -> Self {
        self.options.max_calls = calls;
        self
    }

    /// Lets `exec` stages run programs.
    pub fn allow_exec(self) -> Self {
        Self { allow_exec: true, ..self }
    }

    /// Accepts a task that looks like a placeholder.
    pub fn allow_any_task(self) -> Self {
        Self { allow_any_task: true, ..self }
    }

    /// Answers a `human` stage once, as `--answer` does.
    pub fn answer(mut self, stage: &str, option: &str, comment: &str) -> Self {
        self.decisions.push([stage, option, comment].map(str::to_owned));
        self
    }

    /// Is called with each round, call, verdict, gate and saved file as it happens.
    pub fn on_progress(self, mut watch: impl FnMut(&Progress) + Send + 'static) -> Self {
        Self { watcher: Box::new(move |_, progress| watch(progress)), ..self }
    }

    /// Runs the workflow, on a tokio runtime. Dropping the future stops the agents.
    pub async fn run(self, task: &str) -> Result<RunResult, Error> {
        task::check(task, self.workflow.0.root.needs_task, self.allow_any_task).map_err(refused)?;
        let (registry, repository) = (
            Registry::load(None).map_err(refused)?,
            Arc::new(Repository::open(&self.directory).map_err(refused)?),
        );
        let (roster, agents) = self.roster(&registry).map_err(refused)?;
        let Self { workflow: Workflow(program), settings, options, judge, decisions, .. } = self;
        let options = RunOptions { repository: Repository::identity(&repository.directory), ..options };
        let (max_calls, timeout) = (options.max_calls, check_timeout(options.timeout).map_err(refused)?);
        let header = Selection { program: program.clone(), settings, roster, options, warnings: Vec::new() }
            .header(task.trim().into());
        let job =
            Job::new(program, registry.keys().redact_all(header), FileIndex::of(repository.clone()), &[])
                .map_err(refused)?;

        let forecast = job.vet().map_err(refused)?;
        let mut services =
            Services { agents, judge, ..Services::new(repository.clone(), registry.keys(), self.allow_exec) };
        services.check(&forecast).map_err(refused)?;
        services.connect(&job, &forecast, &registry).await.map_err(refused)?;
        let mut keeper = Keeper::start(job, &self.destination, &repository, self.watcher).map_err(refused)?;
        let terms = Terms { max_calls, timeout, decisions, ..Terms::default() };
        let halt =
            live::drive(&mut keeper, services, terms, &mut tokio::sync::mpsc::unbounded_channel().1).await;
        if let Err(text) = crate::display::report::write(&keeper, halt.as_ref()) {
            keeper.tell(keeper.session.now, Progress::Warning { text });
        }
        keeper.result().ok_or_else(|| Error::Failed {
            reason: halt.map(|halt| halt.reason).unwrap_or_default(),
            folder: keeper.folder.clone(),
        })
    }

    #[expect(clippy::type_complexity, reason = "it is a roster and its own agents by name")]
    fn roster(&self, registry: &Registry) -> Result<(Roster, HashMap<String, Arc<dyn Agent>>), String> {
        let (mut roster, mut own) = (Roster::default(), HashMap::new());
        for seat in &self.seats {
            let member = match seat {
                Seat::Provider { spec, model } => {
                    let model = model
                        .iter()
                        .map(|model| format!("{}={model}", spec.rsplit(':').next().unwrap_or(spec)))
                        .collect();
                    AgentChoices { agents: vec![spec.clone()], model, ..Default::default() }
                        .roster(&Default::default(), None, registry)?
                        .agents
                        .swap_remove(0)
                }
                Seat::Own { name, reads_repo, agent } => {
                    check_agent_name(name)?;
                    own.insert(name.clone(), agent.clone());
                    Member {
                        name: name.clone(),
                        label: name.clone(),
                        provider: "(library)".into(),
                        reads_repo: *reads_repo,
                        ..Member::default()
                    }
                }
            };
            if roster.find(&member.name).is_ok() {
                return Err(format!("two agents are named `{}`", member.name));
            }
            roster.agents.push(member);
        }
        if roster.agents.is_empty() {
            return Err("a run needs an agent; add one with `provider` or `agent`".into());
        }
        let judge = self.judging_agent.as_ref().map(|name| {
            roster.find(name).cloned().map_err(|_| format!("the judge `{name}` is not one of the agents"))
        });
        Ok((Roster { judge: judge.transpose()?, ..roster }, own))
    }
}
