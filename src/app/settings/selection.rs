//! The flags that choose a workflow and its agents, merged over a config.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;

use super::AgentChoices;
use super::file::{Config, Layer, Mode, ReviewMode, word};
use crate::diagnostic::refusal::Refusal;
use crate::providers::Registry;
use crate::record::journal::{Header, RunOptions};
use crate::repository::{Repository, shown};
use crate::workflow::files::{Files, Trust, names_like};
use crate::workflow::{Program, Roster, builtin};

pub const DEFAULT_MAX_CALLS: u64 = 100;
pub const DEFAULT_TIMEOUT: f64 = 600.0;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Where")]
pub struct WorkspaceFlags {
    /// The repository [default: the current folder]
    #[arg(short = 'C', long, value_name = "DIR")]
    pub cwd: Option<PathBuf>,
    /// Read this config in place of the repository's jev-planner.json
    #[arg(short, long, value_name = "FILE", overrides_with = "no_config")]
    pub config: Option<PathBuf>,
    /// Read no config
    #[arg(long)]
    pub no_config: bool,
    /// More providers, in the form of the built-in registry
    #[arg(long, value_name = "FILE")]
    pub providers: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Workflow")]
pub struct WorkflowFlags {
    /// A built-in mode [default: balanced]
    #[arg(long, ignore_case = true, conflicts_with = "workflow")]
    pub mode: Option<Mode>,
    /// A workflow file, or a built-in workflow's name
    #[arg(short, long, value_name = "FILE|NAME")]
    pub workflow: Option<String>,
    /// A param of the workflow; repeatable
    #[arg(long, value_name = "NAME=VALUE")]
    pub set: Vec<String>,
    /// A folder of prompts that replace those of the same file name
    #[arg(long, value_name = "DIR")]
    pub prompts: Option<PathBuf>,
    /// The most reviews to run: 0, 1 or 2
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub review_rounds: Option<String>,
    /// What the first review is
    #[arg(long, value_name = "MODE", ignore_case = true)]
    pub review_mode: Option<ReviewMode>,
    /// Have disputed claims about the repository checked; implies a debate
    #[arg(long, overrides_with = "no_claim_checks")]
    pub claim_checks: bool,
    #[arg(long, hide = true)]
    pub no_claim_checks: bool,
    /// Who merges: an agent, `auto`, or `none` to keep the stronger plan
    #[arg(long, value_name = "NAME")]
    pub finalizer: Option<String>,
    /// How long a round waits for slow agents; 0 waits for all
    #[arg(long, value_name = "SECONDS", allow_negative_numbers = true)]
    pub straggler_grace: Option<String>,
    #[command(flatten, next_help_heading = "Agents")]
    pub agents: AgentChoices,
}

/// A flag with a `--no-` form.
pub fn switch(on: bool, off: bool) -> Option<bool> {
    (on || off).then_some(on)
}

pub fn check_timeout(seconds: f64) -> Result<f64, String> {
    if seconds > 0.0 && seconds <= 1e6 {
        Ok(seconds)
    } else {
        Err(format!("the timeout must be more than 0 seconds and at most a million, not {seconds}"))
    }
}

/// The repository, with what is set up for it.
pub struct Workspace {
    pub repository: Arc<Repository>,
    pub registry: Registry,
    pub layer: Layer,
}

impl WorkspaceFlags {
    pub fn open(&self) -> Result<Workspace, Refusal> {
        let registry = Registry::load(self.providers.as_deref())?;
        let named = self
            .config
            .as_ref()
            .filter(|_| !self.no_config)
            .map(|path| Layer::read(path, Trust::User, &registry))
            .transpose()?;
        let configured = named.as_ref().and_then(|layer| Some(layer.base.join(layer.config.cwd.as_ref()?)));
        let repository = Repository::open(&self.cwd.clone().or(configured).unwrap_or(".".into()))?;
        let layer = match named {
            Some(layer) => layer,
            None if self.no_config => Layer::new(Config::default(), &repository.directory, Trust::User),
            None => Layer::discover(&repository, &registry)?,
        };
        Ok(Workspace { repository: repository.into(), registry, layer })
    }
}

/// A compiled workflow with its params and agents.
pub struct Selection {
    pub program: Arc<Program>,
    pub settings: IndexMap<String, String>,
    pub roster: Roster,
    /// With the defaults for all that these flags do not set.
    pub options: RunOptions,
    pub warnings: Vec<String>,
}

impl Selection {
    pub fn header(&self, task: String) -> Header {
        let Self { program, settings, roster, options, .. } = self;
        Header::new(
            program.root.name.text.clone(),
            task,
            settings.clone(),
            roster.clone(),
            options.clone(),
            program.files.clone(),
        )
    }
}

impl RunOptions {
    /// The budget of a resume without `--max-calls`. A journal can lower the default, but not raise it.
    pub fn resumed_max_calls(&self) -> u64 {
        self.max_calls.min(DEFAULT_MAX_CALLS)
    }

    pub fn new(workflow_file: String) -> Self {
        let (timeout, max_calls, judge_model) =
            (DEFAULT_TIMEOUT, DEFAULT_MAX_CALLS, crate::providers::jev::model(None));
        Self {
            repository: String::new(),
            workflow_file,
            prompts: None,
            conversations: true,
            timeout,
            judge_model,
            max_calls,
            json: false,
            output: None,
            scripted: false,
            rerun: None,
        }
    }
}

impl WorkflowFlags {
    pub fn names_a_workflow(&self) -> bool {
        self.mode.is_some() || self.workflow.is_some()
    }

    pub fn prompts(&self, place: &Workspace) -> Result<Option<(PathBuf, Trust)>, Refusal> {
        let Workspace { layer, repository, .. } = place;
        let prompts = match (&self.prompts, &layer.config.prompts) {
            (Some(folder), _) => (folder.clone(), Trust::User),
            (_, Some(folder)) => {
                (layer.path("prompts", folder, |path| repository.confine(path))?, layer.trust)
            }
            _ => return Ok(None),
        };
        if prompts.0.is_dir() {
            Ok(Some(prompts))
        } else {
            Err(format!("the prompts folder {} does not exist", shown(&prompts.0)).into())
        }
    }

    pub fn select(&self, place: &Workspace) -> Result<Selection, Refusal> {
        let Workspace { layer, repository, registry } = place;
        let roster = self.agents.roster(&layer.config.agents, layer.config.judge.as_deref(), registry)?;
        let prompts = self.prompts(place)?;
        let files = Files::on_disk(repository.clone(), prompts.clone());
        // A mode is always the built-in one, whatever files the repository has.
        let built_in = |mode: Mode| {
            files.entry(&format!("{}{}", builtin::PREFIX, word(mode)), Path::new(""), Trust::User)
        };
        let entry = match (self.mode, &self.workflow, &layer.config.workflow) {
            (Some(mode), ..) => built_in(mode)?,
            (_, Some(name), _) => files.entry(name, Path::new(""), Trust::User)?,
            (.., Some(name)) => files
                .entry(name, &layer.base, layer.trust)
                .map_err(|reason| layer.refuse("workflow", &format!("is unusable: {reason}")))?,
            _ => built_in(layer.config.mode.unwrap_or(Mode::Balanced))?,
        };
        let program = Arc::new(Program::compile(&entry, &files, &|_| None)?);
        let mut warnings = prompts
            .as_ref()
            .map(|(folder, _)| check_replacements(folder, &program))
            .transpose()?
            .unwrap_or_default();
        warnings.extend(twins(&roster));
        let workflow_file =
            builtin::short_name(&entry.name).unwrap_or_else(|| repository.portable(Path::new(&entry.name)));
        let options = RunOptions {
            repository: Repository::identity(&repository.directory),
            prompts: prompts.map(|(folder, _)| repository.portable(&folder)),
            ..RunOptions::new(workflow_file)
        };
        Ok(Selection { settings: self.settings(layer, &program)?, program, roster, options, warnings })
    }

    fn settings(&self, layer: &Layer, program: &Program) -> Result<IndexMap<String, String>, Refusal> {
        let (config, workflow) = (&layer.config, &program.root);
        let shorthand = [
            (
                "review_rounds",
                config.review_rounds.map(|rounds| rounds.to_string()),
                self.review_rounds.clone(),
            ),
            ("review_mode", config.review_mode.map(word), self.review_mode.map(word)),
            (
                "claim_checks",
                config.claim_checks.map(|on| on.to_string()),
                switch(self.claim_checks, self.no_claim_checks).map(|on| on.to_string()),
            ),
            (
                "finalizer",
                config.finalizer.as_deref().map(str::to_lowercase),
                self.finalizer.as_deref().map(str::to_lowercase),
            ),
            (
                "straggler_grace",
                config.straggler_grace.map(|seconds| seconds.to_string()),
                self.straggler_grace.clone(),
            ),
        ];
        // A config serves every mode, so what this one lacks is passed over.
        // So is its `set`, if that is for another workflow.
        let mut settings: IndexMap<String, String> = shorthand
            .iter()
            .filter_map(|(name, value, _)| Some((name.to_string(), value.clone()?)))
            .collect();
        settings.retain(|name, _| workflow.param(name).is_some());
        for (name, value) in &config.set {
            match workflow.param(name) {
                Some(_) => {
                    settings.insert(name.clone(), super::typed(value));
                }
                None if self.names_a_workflow() || !layer.is_file() => {}
                None => {
                    let hint = crate::text::suggest(name, workflow.param_names());
                    return Err(layer.refuse(
                        "set",
                        &format!("names `{name}`, which the workflow `{}` lacks; {hint}", workflow.name.text),
                    ));
                }
            }
        }
        for (name, value) in shorthand.into_iter().filter_map(|(name, _, typed)| Some((name, typed?))) {
            if workflow.param(name).is_none() {
                return Err(format!(
                    "--{} does not apply: the workflow `{}` has no param `{name}`",
                    name.replace('_', "-"),
                    workflow.name.text
                )
                .into());
            }
            settings.insert(name.into(), value);
        }
        for typed in &self.set {
            let (name, value) =
                typed.split_once('=').ok_or_else(|| format!("--set takes NAME=VALUE, not `{typed}`"))?;
            settings.insert(name.trim().into(), value.into());
        }
        Ok(settings)
    }
}

/// A misnamed replacement would leave the old prompt in place for a whole paid run.
fn check_replacements(folder: &Path, program: &Program) -> Result<Vec<String>, String> {
    let paths = builtin::paths();
    let known = program.files.texts.keys().chain(&paths).filter(|path| !path.ends_with(".kdl"));
    let known: Vec<_> = known.filter_map(|path| path.rsplit('/').next()).collect();
    let mut strays =
        [names_like(folder, Path::new(".x.md")), names_like(folder, Path::new(".x.txt"))].concat();
    strays.retain(|name| !known.contains(&name.as_str()) && !name.eq_ignore_ascii_case("README.md"));
    let describe = |name: &String| match crate::text::nearest(&name.replace(".md.txt", ".md"), &known) {
        Some(near) => {
            Err(format!("{} replaces no prompt; did you mean `{near}`?", shown(&folder.join(name))))
        }
        None => Ok(format!("{} replaces no prompt of this workflow", shown(&folder.join(name)))),
    };
    strays.iter().map(describe).collect()
}

fn twins(roster: &Roster) -> Option<String> {
    roster.agents.iter().enumerate().find_map(|(index, a)| {
        let b = roster.agents[index + 1..]
            .iter()
            .find(|b| (&a.provider, &a.model, &a.effort) == (&b.provider, &b.model, &b.effort))?;
        Some(format!(
            "{} and {} have the same model and effort, \
         so their answers may barely differ; --model or --effort varies them",
            a.label, b.label
        ))
    })
}
