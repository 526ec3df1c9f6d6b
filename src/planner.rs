//! The library's way to run a workflow.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;

use crate::diagnostic::refusal::Refusal;
use crate::display::events::Progress;
use crate::engine::Decision;
use crate::launch::{self, Attempted, Host};
use crate::platform::{CancelHandle, Environment, unblocked};
use crate::providers::Registry;
use crate::providers::call::{Agent, Judge};
use crate::record::entry::State;
use crate::record::result::RunResult;
use crate::repository::{PathError, Repository, Standing};
use crate::runtime::live::PresetAnswer;
use crate::settings::locate::{self, Latest};
use crate::settings::selection::Selection;
use crate::settings::sources::{DiskSources, Lead, PromptsFolder, check_leads};
use crate::settings::task::Task;
use crate::settings::{
    AgentChoices, AnswerSource, OWN_PROVIDER, RunRequest, RunSettings, Workspace, WorkspaceChoices,
    provider_of, roster,
};
use crate::workflow::sources::Compiler;
use crate::workflow::{Member, Program, Roster, check_agent_name};

/// Why there is no result.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// Nothing was called. The text is ready to print, diagnostics included.
    Refused(String),
    /// The run began and did not finish.
    #[non_exhaustive]
    Failed {
        /// What went wrong, and then any answer that a full disk kept out of the folder.
        reason: String,
        /// Where its answers are kept, if [`Planner::keep_in`] was used.
        folder: Option<PathBuf>,
    },
    /// Its [`CancelHandle`] was used.
    #[non_exhaustive]
    Cancelled {
        /// Where its answers are kept, if it had begun and [`Planner::keep_in`] was used.
        folder: Option<PathBuf>,
    },
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Refused(reason) | Self::Failed { reason, .. } => f.write_str(reason),
            Self::Cancelled { .. } => f.write_str("the run was cancelled"),
        }
    }
}

impl std::error::Error for Error {}

fn refused(refusal: impl Into<Refusal>) -> Error {
    match refusal.into() {
        Refusal::Interrupted => Error::Cancelled { folder: None },
        refusal => Error::Refused(refusal.render(false)),
    }
}

/// A workflow that compiled, with its prompts and all that it calls.
#[derive(Clone, Debug)]
pub struct Workflow {
    program: Arc<Program>,
    entry_file: Option<PathBuf>,
    prompts: Option<PathBuf>,
    /// Whether these were allowed also depends on the repository that it runs in.
    leads: Vec<Lead>,
    consulted: Vec<PathBuf>,
}

impl Workflow {
    /// Compiles the file at `name` or, if there is none, the built-in workflow of that name.
    pub fn load(name: &str) -> Result<Self, Error> {
        Self::compile(name, None)
    }

    /// As [`Workflow::load`], with the files in `prompts` replacing the prompts of the same name.
    pub fn load_with_prompts(name: &str, prompts: impl AsRef<Path>) -> Result<Self, Error> {
        Self::compile(name, Some(prompts.as_ref()))
    }

    fn compile(name: &str, prompts: Option<&Path>) -> Result<Self, Error> {
        let environment = Environment::of_this_process();
        let registry = Registry::load(None, &environment).unwrap_or_else(|_| Registry::built_in());
        let repository = Repository::around(environment.folder.clone(), &environment);
        let prompts = prompts.map(|path| prompts_folder(path, &repository)).transpose()?;
        let sources =
            DiskSources::new(repository.into(), prompts.clone(), registry.secrets(&environment).into());
        let entry = sources.entry(name, &environment.folder, &Standing::User).map_err(refused)?;
        Ok(Self {
            program: Compiler::new(&sources).compile(&entry).map_err(refused)?.into(),
            entry_file: sources.real_path(&entry.name),
            prompts: prompts.map(|prompts| prompts.folder.path().into()),
            leads: sources.leads(),
            consulted: sources.consulted(),
        })
    }
}

fn prompts_folder(path: &Path, repository: &Repository) -> Result<PromptsFolder, Error> {
    let open = || {
        let folder = repository.folder(&Standing::User, path)?;
        folder.path().metadata()?;
        Ok(PromptsFolder { folder, named_by: Standing::User })
    };
    open().map_err(|error: PathError| refused(format!("cannot open the prompts folder: {error}")))
}

enum Seat {
    Provider { spec: String, model: Option<String> },
    Own { name: String, reads_repo: bool },
}

/// Sets up one run. It reads no `jev-planner.json`, prints nothing, and keeps no folder unless asked.
#[must_use]
pub struct Planner {
    cast: Cast,
    directory: Option<PathBuf>,
    settings: RunSettings,
    host: Host,
}

/// What is run, and by whom.
struct Cast {
    workflow: Workflow,
    seats: Vec<Seat>,
    judging_agent: Option<String>,
    params: IndexMap<String, String>,
}

impl Planner {
    /// A run in the current folder, with no agents yet and with Jev as the judge.
    pub fn new(workflow: Workflow) -> Self {
        Self {
            cast: Cast { workflow, seats: Vec::new(), judging_agent: None, params: IndexMap::new() },
            directory: None,
            settings: RunSettings { rounds: Some(false), has_own_agents: true, ..RunSettings::default() },
            host: Host::new(Box::new(|_, _| {})),
        }
    }

    /// Adds an agent of a built-in or user-declared provider: `codex`, or `codex:sol` to name it.
    pub fn provider(mut self, spec: &str, model: Option<&str>) -> Self {
        self.settings.attempt.chosen_providers.push(provider_of(spec));
        self.cast.seats.push(Seat::Provider { spec: spec.into(), model: model.map(str::to_owned) });
        self
    }

    /// Adds an agent of your own. `reads_repo` tells workflows whether it can open the repository's files.
    /// If it can, [`CallContext::directory`](crate::CallContext::directory) is a private copy for it to work in.
    pub fn agent(mut self, name: &str, reads_repo: bool, agent: impl Agent + 'static) -> Self {
        self.cast.seats.push(Seat::Own { name: name.into(), reads_repo });
        self.host.agents.insert(name.into(), Arc::new(agent));
        self
    }

    /// Uses a judge of your own in place of Jev.
    pub fn judge(mut self, judge: impl Judge + 'static) -> Self {
        self.settings.own_judge = Some(judge.name().into());
        self.host.judge = Some(Arc::new(judge));
        self.cast.judging_agent = None;
        self
    }

    /// Has one of the agents judge in place of Jev, as `--judge` does.
    pub fn judged_by(mut self, agent: &str) -> Self {
        (self.host.judge, self.cast.judging_agent) = (None, Some(agent.into()));
        self
    }

    /// Sets a param, as `--set` does.
    pub fn set(mut self, name: &str, value: impl ToString) -> Self {
        self.cast.params.insert(name.into(), value.to_string());
        self
    }

    /// The repository to work in.
    pub fn directory(self, directory: impl Into<PathBuf>) -> Self {
        Self { directory: Some(directory.into()), ..self }
    }

    /// Keeps the journal, the rounds and the report in this new or empty folder.
    pub fn keep_in(mut self, folder: impl Into<PathBuf>) -> Self {
        self.settings.rounds_dir = Some(folder.into());
        self
    }

    /// The time allowed for each call; ten minutes by default.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.settings.attempt.timeout = Some(timeout.as_secs_f64());
        self
    }

    /// The most agent calls to make; 100 by default.
    pub fn max_calls(mut self, calls: u64) -> Self {
        self.settings.attempt.max_calls = Some(calls);
        self
    }

    /// Lets `exec` stages run programs.
    pub fn allow_exec(mut self) -> Self {
        self.settings.attempt.allow_exec = true;
        self
    }

    /// Lets [`Planner::resume`] run a program again that did not finish, as `--repeat-exec` does.
    pub fn repeat_exec(mut self) -> Self {
        self.settings.attempt.repeat_exec = true;
        self
    }

    /// Lets [`Planner::resume`] go on with files that have changed, as `--allow-stale` does.
    pub fn allow_stale(mut self) -> Self {
        self.settings.attempt.allow_stale = true;
        self
    }

    /// Accepts a task that looks like a placeholder.
    pub fn allow_any_task(mut self) -> Self {
        self.settings.allow_any_task = Some(true);
        self
    }

    /// Answers a `human` stage once, as `--answer` does.
    pub fn answer(mut self, stage: &str, option: &str, comment: &str) -> Self {
        let decision = Decision { choice: option.into(), comment: comment.into() };
        self.settings.attempt.answers.push(PresetAnswer { stage: stage.into(), decision });
        self
    }

    /// Is called with each round, call, verdict, gate and saved file as it happens.
    pub fn on_progress(mut self, mut watch: impl FnMut(&Progress) + Send + 'static) -> Self {
        self.host.watcher = Box::new(move |_, update| Progress::of(update).iter().for_each(&mut watch));
        self
    }

    /// Lets this handle stop the run, which then gives [`Error::Cancelled`] and can be resumed.
    pub fn cancelled_by(mut self, handle: &CancelHandle) -> Self {
        self.host.cancel = handle.clone();
        self
    }

    /// Runs the workflow, on a tokio runtime. Dropping the future stops the agents.
    pub async fn run(self, task: &str) -> Result<RunResult, Error> {
        let Self { cast, directory, mut settings, host } = self;
        let (environment, task) = (Environment::of_this_process(), Task::new(task));
        settings.rounds_dir = settings.rounds_dir.map(|folder| environment.typed(folder));
        let request = unblocked(move || {
            let workspace = Workspace::open(&without_config(directory), &environment)?;
            let selection = cast.select(&workspace)?;
            Ok::<_, Refusal>(RunRequest {
                workspace: workspace.into(),
                selection,
                task,
                settings,
                answers: AnswerSource::Agents,
            })
        });
        conclude(launch::start(request.await.map_err(refused)?, host).await)
    }

    /// Goes on with the run that is kept in this folder, making only the calls that have no recorded answer.
    ///
    /// The workflow, task, params and providers are the run's own. Your own agents and judge, the limits and
    /// the permissions are this planner's.
    pub async fn resume(self, folder: impl AsRef<Path>) -> Result<RunResult, Error> {
        let Self { directory, settings, host, .. } = self;
        let (environment, folder) = (Environment::of_this_process(), folder.as_ref().to_owned());
        let located = unblocked(move || {
            locate::run(Some(&folder), Latest::Real, &without_config(directory), &environment)
        });
        conclude(launch::resume(located.await.map_err(refused)?, settings.attempt, host).await)
    }
}

fn without_config(cwd: Option<PathBuf>) -> WorkspaceChoices {
    WorkspaceChoices { cwd, no_config: true, ..WorkspaceChoices::default() }
}

fn conclude(attempted: Result<Attempted, Refusal>) -> Result<RunResult, Error> {
    let attempted = attempted.map_err(refused)?;
    let unrecorded = attempted.unrecorded();
    let Attempted { record, folder, delivery, .. } = attempted;
    match delivery {
        Some(delivery) => Ok(delivery.result),
        None if record.state == Some(State::Interrupted) => Err(Error::Cancelled { folder }),
        None => {
            let reason = format!("{}\n\n{unrecorded}", record.reason.unwrap_or_default()).trim_end().into();
            Err(Error::Failed { reason, folder })
        }
    }
}

impl Cast {
    fn select(self, workspace: &Workspace) -> Result<Selection, String> {
        let roster = self.roster(&workspace.registry)?;
        let Workflow { program, entry_file, prompts, leads, consulted } = self.workflow;
        check_leads(&leads, &workspace.repository)?;
        let files = leads.into_iter().map(|lead| lead.to).collect();
        Ok(Selection {
            entry_file,
            prompts,
            files,
            consulted,
            ..Selection::new(program, self.params, roster)
        })
    }

    fn roster(&self, registry: &Registry) -> Result<Roster, String> {
        let mut roster = Roster::default();
        for seat in &self.seats {
            let member = seat.member(registry)?;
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
        Ok(Roster { judge: judge.transpose()?, ..roster })
    }
}

impl Seat {
    fn member(&self, registry: &Registry) -> Result<Member, String> {
        match self {
            Self::Provider { spec, model } => {
                let name = spec.rsplit(':').next().unwrap_or(spec);
                let model = model.iter().map(|model| format!("{name}={model}")).collect();
                let choices = AgentChoices { agents: vec![spec.clone()], model, ..AgentChoices::default() };
                Ok(roster(&choices, &Default::default(), registry)?.agents.swap_remove(0))
            }
            Self::Own { name, reads_repo } => {
                check_agent_name(name)?;
                let (name, label, provider) = (name.clone(), name.clone(), OWN_PROVIDER.into());
                Ok(Member { name, label, provider, reads_repo: *reads_repo, ..Member::default() })
            }
        }
    }
}
