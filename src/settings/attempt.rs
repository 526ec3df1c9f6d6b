//! The limits and outputs of a run, beside its workflow and agents.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use super::Workspace;
use super::plan::PlanFile;
use crate::diagnostic::refusal::Refusal;
use crate::platform::paths::shown;
use crate::record::location::Destination;
use crate::repository::{Repository, Standing, Writable};
use crate::runtime::budget::check_dollars;
use crate::runtime::live::PresetAnswer;
use crate::text::suggest;
use crate::workflow::budget::DEFAULT_MAX_CALLS;
use crate::workflow::{Action, HumanOption, Program};

pub const DEFAULT_TIMEOUT: f64 = 600.0;

/// What each attempt at a run is given anew. None leaves it to the config, or to the run's own journal.
#[derive(Clone, Default)]
pub struct AttemptSettings {
    /// Relative to the repository. `-` is the caller.
    pub output: Option<PathBuf>,
    pub json: Option<bool>,
    pub timeout: Option<f64>,
    pub max_calls: Option<u64>,
    /// Infinite for no limit, whatever a config says.
    pub max_usd: Option<f64>,
    pub allow_exec: bool,
    /// The ids of the providers that the user named for this attempt, beside those of their own configs.
    pub chosen_providers: Vec<String>,
    pub repeat_exec: bool,
    pub allow_stale: bool,
    /// The result `patch` is applied to the working tree, if the run exits with 0.
    pub apply: bool,
    pub answers: Vec<PresetAnswer>,
    pub context: Vec<PathBuf>,
}

/// What a new run is given once.
#[derive(Clone, Default)]
pub struct RunSettings {
    pub attempt: AttemptSettings,
    pub allow_any_task: Option<bool>,
    pub judge_model: Option<String>,
    /// The name of a judge that the front end brings.
    pub own_judge: Option<String>,
    pub conversations: Option<bool>,
    /// Relative to the repository.
    pub rounds_dir: Option<PathBuf>,
    pub rounds: Option<bool>,
    /// Stages may run in the sandbox, whoever picked the workflow.
    pub allow_confined: bool,
    /// The agents were named for this run, so others are not suggested.
    pub has_own_agents: bool,
    /// The commit at which the branch began, if the default branch is not to tell.
    pub base: Option<String>,
    /// The file that a revision took its plan from.
    pub updates: Option<PlanFile>,
}

pub fn check_timeout(seconds: f64) -> Result<f64, String> {
    if seconds > 0.0 && seconds <= 1e6 {
        Ok(seconds)
    } else {
        Err(format!("the timeout must be more than 0 seconds and at most a million, not {seconds}"))
    }
}

impl AttemptSettings {
    /// What was typed, or else the lowest limit of any config or of the run itself.
    pub fn max_usd(&self, workspace: &Workspace, remembered: Option<f64>) -> Result<Option<f64>, String> {
        let limits = workspace.layer.all().filter_map(|layer| layer.config.max_usd).chain(remembered);
        self.max_usd.or(limits.reduce(f64::min)).map_or(Ok(None), check_dollars)
    }

    /// The file that was typed, or else `otherwise`'s. None if the result goes to the caller.
    pub fn output_file(
        &self,
        repository: &Repository,
        otherwise: impl FnOnce() -> Result<Option<Writable>, Refusal>,
    ) -> Result<Option<Writable>, Refusal> {
        let unwritable = |path: &Path, why: &dyn Display| {
            Refusal::from(format!("cannot write the output to {}: {why}", shown(path)))
        };
        let output = match &self.output {
            Some(path) if path.as_os_str() == "-" => None,
            Some(path) if path.as_os_str().as_encoded_bytes().ends_with(b"/") => {
                return Err(unwritable(path, &"it is a folder"));
            }
            Some(path) => {
                Some(repository.writable(&Standing::User, path).map_err(|why| unwritable(path, &why))?)
            }
            None => otherwise()?,
        };
        if let Some(file) = &output {
            file.probe().map_err(|why| unwritable(file.path(), &why))?;
        }
        Ok(output)
    }

    pub fn check_answers(&self, program: &Program) -> Result<(), String> {
        let questions = program.stages().filter_map(|stage| match &stage.action {
            Action::Human(human) => Some((&stage.name.text, human)),
            _ => None,
        });
        let questions: Vec<_> = questions.collect();
        for PresetAnswer { stage, decision } in &self.answers {
            let asked = questions.iter().filter(|(name, _)| *name == stage);
            let options: Vec<_> =
                asked.clone().flat_map(|(_, human)| &human.options).map(|option| &option.name).collect();
            let choice = &decision.choice;
            if options.is_empty() {
                let hint = suggest(stage, questions.iter().map(|(name, _)| name));
                return Err(format!("there is no `human` stage `{stage}`; {hint}"));
            }
            if asked.clone().all(|(_, human)| HumanOption::meant_by(choice, &human.options).is_none()) {
                return Err(format!(
                    "the stage `{stage}` has no option `{choice}`; {}",
                    suggest(choice, options)
                ));
            }
        }
        Ok(())
    }
}

impl RunSettings {
    pub fn destination(&self, workspace: &Workspace) -> Result<Destination, Refusal> {
        let Workspace { layer, repository, .. } = workspace;
        let destination = if let Some(folder) = &self.rounds_dir {
            let unusable = |why| format!("cannot keep the run in {}: {why}", shown(folder));
            Destination::Exactly(repository.writable(&Standing::User, folder).map_err(unusable)?)
        } else if self.rounds.or(layer.config.rounds) == Some(false) {
            Destination::Nowhere
        } else {
            workspace.runs_dir()?.map_or(Destination::Default, Destination::Under)
        };
        destination.check(repository)?;
        Ok(destination)
    }

    /// The budget that was set, if the one who set it may. A discovered config can only lower the default.
    pub fn max_calls(&self, workspace: &Workspace) -> Option<u64> {
        let budgets = || {
            workspace
                .layer
                .all()
                .filter_map(|layer| Some((layer.config.max_calls?, layer.standing.is_the_users())))
        };
        let usual =
            budgets().find(|(_, is_the_users)| *is_the_users).map_or(DEFAULT_MAX_CALLS, |(calls, _)| calls);
        self.attempt.max_calls.or(budgets().map(|(calls, _)| calls).find(|calls| *calls <= usual))
    }
}
