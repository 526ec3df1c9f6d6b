//! Finding the mistakes in workflows.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use indexmap::IndexMap;

use super::rehearsals::{Agents, Rehearsals};
use crate::diagnostic::refusal::Refusal;
use crate::diagnostic::{Code, Problems, Source};
use crate::locked;
use crate::providers::Registry;
use crate::repository::{Address, Standing, walk};
use crate::settings::sources::declares_a_workflow;
use crate::settings::{AgentChoices, Workspace, roster};
use crate::text::{Hint, nearest, plural};
use crate::workflow::budget::DEFAULT_MAX_CALLS;
use crate::workflow::forecast::UNBOUNDED;
use crate::workflow::sources::{Compiler, Unreadable};
use crate::workflow::{Binding, Inputs, Program, Roster};

#[derive(Default)]
pub struct CheckSettings {
    /// Files, folders or built-in names. With none, the workflows under the repository's folder.
    pub targets: Vec<String>,
    pub max_calls: Option<u64>,
    /// Each `NAME=VALUE`, for the workflows that have it.
    pub set: Vec<String>,
    pub prompts: Option<PathBuf>,
    /// It is rehearsed beside the made-up ones.
    pub task: Option<String>,
    pub agents: AgentChoices,
}

#[derive(Default)]
pub struct Checked {
    pub files: usize,
    pub problems: Problems,
    /// What rehearsal could not vouch for.
    pub gaps: Vec<String>,
}

/// How far a check goes.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Depth {
    Types,
    Rehearsal,
}

pub struct Check<'a> {
    settings: &'a CheckSettings,
    workspace: &'a Workspace,
    compiler: &'a Compiler<'a>,
    roster: Roster,
    /// The params of all the workflows so far.
    params: Vec<String>,
    rehearsals: Rehearsals<'a>,
}

pub fn check(settings: &CheckSettings, workspace: &Workspace) -> Result<Checked, Refusal> {
    let sources = workspace.sources(workspace.prompts(settings.prompts.as_ref())?);
    let roster = roster(&settings.agents, &workspace.layer.config, &workspace.registry)?;
    let compiler = Compiler::new(&sources);
    let mut check = Check::new(settings, workspace, &compiler, roster);
    let folder = &workspace.environment.folder;
    let mut checked = Checked::default();
    let mut named: Vec<_> =
        targets(&settings.targets, workspace).into_iter().map(|name| (name, &Standing::User)).collect();
    // It is one of this repository's workflows, though no file here holds it.
    let layer = workspace.layer.that_sets(|config| config.workflow.is_some());
    let shared =
        layer.config.workflow.clone().filter(|name| settings.targets.is_empty() && Address::is_meant(name));
    named.extend(shared.map(|address| (address, &layer.standing)));
    for (name, named_by) in named {
        match sources.entry(&name, folder, named_by) {
            // Other programs keep their settings in KDL too.
            Ok(source) if settings.targets.is_empty() && !declares_a_workflow(&source.text) => continue,
            Ok(source) => checked.problems.extend(check.file(&source, Depth::Rehearsal)),
            Err(why) => {
                let Unreadable { reason, help } = if folder.join(&name).is_dir() {
                    Unreadable { reason: "this folder has no .kdl file".into(), help: "name another".into() }
                } else {
                    why
                };
                checked.problems.add(&Source::new(name, "").span(0..0), Code::UnreadableFile, reason, help);
            }
        }
        checked.files += 1;
    }
    if checked.files == 0 {
        return Err("there is no workflow to check here; name a file, a folder or a built-in workflow".into());
    }
    let is_used = |typed: &str| {
        typed.split_once('=').is_some_and(|(name, _)| check.params.iter().any(|param| param == name))
    };
    if let Some(typed) =
        settings.set.iter().find(|typed| !is_used(typed)).filter(|_| checked.problems.errors() == 0)
    {
        return Err(format!("--set {typed} sets no param of these workflows").into());
    }
    Ok(Checked { problems: checked.problems.sorted(), gaps: check.rehearsals.gaps(), ..checked })
}

/// Checks a workflow that is in no file.
pub fn check_source(source: &Arc<Source>, workspace: &Workspace) -> Result<Problems, Refusal> {
    let settings = CheckSettings::default();
    let sources = workspace.sources(None);
    let compiler = Compiler::new(&sources);
    let roster = roster(&settings.agents, &workspace.layer.config, &workspace.registry)?;
    Ok(Check::new(&settings, workspace, &compiler, roster).file(source, Depth::Rehearsal).sorted())
}

pub(super) fn targets(typed: &[String], workspace: &Workspace) -> Vec<String> {
    let under = |folder: &Path| -> Vec<String> {
        walk::kdl_files(folder).iter().map(|path| path.to_string_lossy().into_owned()).collect()
    };
    if typed.is_empty() {
        return under(&workspace.repository.directory);
    }
    // A folder with no workflow in it stays, to be reported.
    let expand = |name: &String| {
        Some(under(&workspace.environment.typed(name)))
            .filter(|found| !found.is_empty())
            .unwrap_or(vec![name.clone()])
    };
    typed.iter().flat_map(expand).collect()
}

impl<'a> Check<'a> {
    pub fn new(
        settings: &'a CheckSettings,
        workspace: &'a Workspace,
        compiler: &'a Compiler<'a>,
        roster: Roster,
    ) -> Self {
        let agents = if settings.agents.agents.is_empty() { Agents::Usual } else { Agents::Given };
        let rehearsals = Rehearsals::new(workspace, agents(roster.clone()), settings.task.as_deref());
        Self { settings, workspace, compiler, roster, params: Vec::new(), rehearsals }
    }

    pub fn file(&mut self, source: &Arc<Source>, depth: Depth) -> Problems {
        if Path::new(&source.name).ends_with("providers.kdl") {
            return Registry::built_in().add(source, Path::new("")).err().unwrap_or_default();
        }
        if !declares_a_workflow(&source.text) && self.compiler.is_fragment(source) {
            return self.compiler.check_fragment(source);
        }
        let named = Mutex::new(Vec::new());
        let look_up = |name: &str| {
            locked(&named).push(name.to_owned());
            self.unknown_agent(name)
        };
        let program = match self.compiler.analyse(source, &look_up).into_program() {
            Ok(program) => Arc::new(program),
            Err(problems) => return problems,
        };
        self.params.extend(program.root.param_names().map(str::to_owned));
        let mut problems = program.warnings.clone();
        if self.settings.max_calls.is_some() || self.has_inputs() {
            problems.extend(self.examine(&program));
        }
        if problems.errors() == 0 && depth == Depth::Rehearsal {
            problems.extend(self.rehearsals.rehearse(&program, self.settings_for(&program), &locked(&named)));
        }
        problems
    }

    /// The params of this workflow that `--set` names.
    fn settings_for(&self, program: &Program) -> IndexMap<String, String> {
        let typed = self.settings.set.iter().filter_map(|typed| typed.split_once('='));
        let own = typed.filter(|(name, _)| program.root.param(name).is_some());
        own.map(|(name, value)| (name.into(), value.into())).collect()
    }

    fn has_inputs(&self) -> bool {
        !self.settings.set.is_empty() || !self.settings.agents.agents.is_empty()
    }

    /// Without `--agents`, any name could be an agent's, so only a likely slip is reported.
    fn unknown_agent(&self, name: &str) -> Option<Hint> {
        if !self.settings.agents.agents.is_empty() {
            return self.roster.find(name).err().map(Hint::from);
        }
        let known: Vec<_> = self
            .roster
            .names()
            .into_iter()
            .chain(self.workspace.registry.all().map(|provider| provider.id.clone()))
            .collect();
        let is_variant = |known: &String| {
            name.strip_prefix(known.as_str()).is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
        };
        let near = nearest(name, &known).filter(|_| !known.iter().any(is_variant))?;
        let hint = Hint::did_you_mean(near);
        Some(Hint { text: format!("{hint} If the name is right, pass the run's --agents"), ..hint })
    }

    /// What a run with these agents and params would be refused for, and what it could cost.
    fn examine(&self, program: &Program) -> Problems {
        let workflow = &program.root;
        let mut problems = Problems::default();
        let settings = self.settings_for(program);
        let max_calls = self.settings.max_calls.unwrap_or(DEFAULT_MAX_CALLS);
        let inputs = Inputs { roster: &self.roster, settings: &settings, task: None, max_calls };
        let binding = program.binding(inputs).unwrap_or_else(|reason| {
            problems.add(&workflow.name.span, Code::CannotRun, reason, "change --set");
            Binding::Partial(Default::default())
        });
        let forecast = program.examine(inputs, binding.values(), &|name| self.unknown_agent(name));
        if self.has_inputs() {
            problems.extend(forecast.refusals);
            problems.extend(forecast.warnings);
        }
        // One that takes all the budget there is would otherwise fit none, since any answer may need a repair.
        let most = if program.heeds_the_budget() {
            forecast.cost.agent_calls.max
        } else {
            forecast.cost.most_calls()
        };
        if let Some(budget) = self.settings.max_calls.filter(|budget| most > *budget) {
            let most = if most == UNBOUNDED { "any number of".into() } else { most.to_string() };
            let message = format!(
                "with {}, this can make {most} agent calls, and the budget is {budget}",
                plural(self.roster.agents.len(), "agent")
            );
            problems.add(
                &workflow.name.span,
                Code::OverBudget,
                message,
                "lower a `max-visits` or `limit`; `jev-planner explain` shows the costs",
            );
        }
        problems
    }
}
