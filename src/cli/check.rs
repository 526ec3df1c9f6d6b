//! `check`

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Exit, REFUSED, console};
use crate::app::settings::AgentChoices;
use crate::app::settings::selection::{WorkflowFlags, Workspace, WorkspaceFlags};
use crate::diagnostic::{Code, Format, Problems, Source};
use crate::display::progress::note;
use crate::providers::Registry;
use crate::text::{nearest, plural};
use crate::workflow::files::{Files, Trust};
use crate::workflow::forecast::UNBOUNDED;
use crate::workflow::{self, Program, Roster};

#[derive(clap::Args)]
pub struct Args {
    /// Workflow files, folders of them, or built-in names [default: the workflows under the current folder]
    #[arg(value_name = "FILE|DIR|NAME")]
    targets: Vec<String>,
    #[arg(long, default_value = "human", ignore_case = true)]
    format: Format,
    /// Fail on warnings too
    #[arg(long)]
    deny_warnings: bool,
    /// Fail a workflow that could make more agent calls than this, repairs included
    #[arg(long, value_name = "N")]
    max_calls: Option<u64>,
    /// A param, for the workflows that have it; repeatable
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,
    /// A folder of prompts that replace those of the same file name
    #[arg(long, value_name = "DIR")]
    prompts: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Agents")]
    agents: AgentChoices,
    #[command(flatten)]
    place: WorkspaceFlags,
}

/// The files under a folder that `wanted` picks, without hidden and build folders.
pub fn walk(folder: &Path, wanted: &dyn Fn(&str) -> bool) -> Vec<PathBuf> {
    let mut entries: Vec<_> = std::fs::read_dir(folder).into_iter().flatten().flatten().collect();
    entries.sort_by_key(std::fs::DirEntry::file_name);
    let visit = |entry: std::fs::DirEntry| match (entry.file_name().to_string_lossy(), entry.file_type()) {
        (name, _) if name.starts_with('.') || name == "node_modules" || name == "target" => Vec::new(),
        (_, Ok(kind)) if kind.is_dir() => walk(&entry.path(), wanted),
        (name, _) => wanted(&name.to_lowercase()).then(|| entry.path()).into_iter().collect(),
    };
    entries.into_iter().flat_map(visit).collect()
}

pub fn workflow_files(folder: &Path) -> Vec<PathBuf> {
    walk(folder, &|name| name.ends_with(".kdl"))
}

pub fn declares_a_workflow(source: &Source) -> bool {
    source.text.lines().any(|line| line.trim_start().starts_with("workflow "))
}

struct Check<'a> {
    args: &'a Args,
    place: &'a Workspace,
    files: Files,
    roster: Roster,
}

pub fn main(args: Args) -> Exit {
    let place = args.place.open()?;
    let prompts = WorkflowFlags { prompts: args.prompts.clone(), ..Default::default() }.prompts(&place)?;
    let roster = args.agents.roster(
        &place.layer.config.agents,
        place.layer.config.judge.as_deref(),
        &place.registry,
    )?;
    let check = Check {
        args: &args,
        place: &place,
        files: Files::on_disk(place.repository.clone(), prompts),
        roster,
    };

    let (mut problems, mut checked, mut params) = (Problems::default(), 0, Vec::new());
    for name in targets(&args.targets, &place) {
        let entry = check.files.entry(&name, Path::new(""), Trust::User);
        let is_folder = Path::new(&name).is_dir();
        match entry.map_err(|reason| {
            if is_folder { "this folder has no .kdl file; name another".into() } else { reason }
        }) {
            // Other programs keep their settings in KDL too.
            Ok(source) if args.targets.is_empty() && !declares_a_workflow(&source) => continue,
            Ok(source) => problems.extend(check.file(&source, &mut params)),
            Err(reason) => {
                let (message, help) = reason.rsplit_once("; ").unwrap_or((&reason, ""));
                problems.add(&Source::new(name, "").span(0..0), Code::UnreadableFile, message, help);
            }
        }
        checked += 1;
    }
    if checked == 0 {
        return Err("there is no workflow to check here; name a file, a folder or a built-in workflow".into());
    }
    let is_unused = |typed: &&String| {
        !typed.split_once('=').is_some_and(|(name, _)| params.iter().any(|param| param == name))
    };
    if let Some(typed) = args.set.iter().find(is_unused).filter(|_| problems.errors() == 0) {
        return Err(format!("--set {typed} sets no param of these workflows").into());
    }
    let problems = problems.sorted();
    console::print_styled(&problems.render(args.format, ::console::colors_enabled()));
    note(&format!(
        "{} checked: {}, {}",
        plural(checked, "file"),
        plural(problems.errors(), "error"),
        plural(problems.warnings(), "warning")
    ));
    Ok(if problems.errors() > 0 || (args.deny_warnings && problems.warnings() > 0) { REFUSED } else { 0 })
}

fn targets(typed: &[String], place: &Workspace) -> Vec<String> {
    let under = |folder: &Path| {
        workflow_files(folder).iter().map(|path| path.to_string_lossy().into_owned()).collect::<Vec<_>>()
    };
    if typed.is_empty() {
        return under(&place.repository.directory);
    }
    // A folder with no workflow in it stays, to be reported.
    typed
        .iter()
        .flat_map(|name| {
            Some(under(Path::new(name))).filter(|found| !found.is_empty()).unwrap_or(vec![name.clone()])
        })
        .collect()
}

impl Check<'_> {
    fn file(&self, source: &Arc<Source>, params: &mut Vec<String>) -> Problems {
        if Path::new(&source.name).ends_with("providers.kdl") {
            return Registry::built_in().add(source).err().unwrap_or_default();
        }
        if !declares_a_workflow(source) && workflow::is_fragment(source, &self.files) {
            return workflow::check_fragment(source, &self.files);
        }
        let program = match Program::compile(source, &self.files, &|name| self.unknown_agent(name)) {
            Ok(program) => program,
            Err(problems) => return problems,
        };
        params.extend(program.root.param_names().map(str::to_owned));
        let mut problems = program.warnings.clone();
        if self.args.max_calls.is_some() || !self.args.set.is_empty() || !self.args.agents.agents.is_empty() {
            problems.extend(self.rehearse(&program));
        }
        problems
    }

    /// Without `--agents`, any name could be an agent's, so only a likely slip is reported.
    fn unknown_agent(&self, name: &str) -> Option<String> {
        if !self.args.agents.agents.is_empty() {
            return self.roster.find(name).err();
        }
        let known: Vec<_> = self
            .roster
            .names()
            .into_iter()
            .chain(self.place.registry.all().map(|provider| provider.id.clone()))
            .collect();
        let is_variant = |known: &String| {
            name.strip_prefix(known.as_str()).is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
        };
        let near = nearest(name, &known).filter(|_| !known.iter().any(is_variant))?;
        Some(format!("did you mean `{near}`? If the name is right, pass the run's --agents"))
    }

    /// What a run with these agents and params would be refused for, and what it could cost.
    fn rehearse(&self, program: &Program) -> Problems {
        let (workflow, mut problems) = (&program.root, Problems::default());
        let settings = self
            .args
            .set
            .iter()
            .filter_map(|typed| typed.split_once('='))
            .filter(|(name, _)| workflow.param(name).is_some());
        let settings = settings.map(|(name, value)| (name.into(), value.into())).collect();
        let params = workflow.given(&settings, &|name| self.roster.value_of(name)).unwrap_or_else(|reason| {
            problems.add(&workflow.name.span, Code::CannotRun, reason, "change --set");
            Default::default()
        });
        let forecast = program.forecast(&self.roster, &params, None);
        if !self.args.agents.agents.is_empty() || !self.args.set.is_empty() {
            problems.extend(program.check_with(&params, &|name| self.unknown_agent(name)));
            problems.extend(forecast.refusals);
        }
        let most = forecast.cost.most_calls();
        if let Some(budget) = self.args.max_calls.filter(|budget| most > *budget) {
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
