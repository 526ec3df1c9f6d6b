//! An evaluation file, read and checked.

use std::collections::HashSet;
use std::path::PathBuf;

use indexmap::IndexMap;

use super::EvalSettings;
use super::files::is_generated;
use super::format::{EvaluationFile, Script, WrittenCase};
use crate::diagnostic::Code;
use crate::diagnostic::refusal::Refusal;
use crate::repository::{Repository, Standing};
use crate::runtime::scenario::{Expect, YamlFile};
use crate::settings::config::Config;
use crate::settings::layer::{Layer, Origin};
use crate::settings::selection::{Selection, select};
use crate::settings::{AgentChoices, WorkflowChoices, Workspace, task};
use crate::text::{self, LARGEST_TEXT, as_typed, suggest};

const SEE_THE_MANUAL: &str = "docs/evaluation.md describes the file";
const GRADER: &str = "builtin:lib/grade";
/// The judge could not take more characters than this.
const LONGEST_DIFF: usize = 300_000;
const MOST_FILES_IN_A_DIFF: usize = 500;

/// A workflow with its settings.
pub struct Variant {
    pub name: String,
    pub layer: Layer,
    pub selection: Selection,
}

pub struct Case {
    pub name: String,
    pub task: String,
    /// None for the working tree.
    pub at: Option<String>,
    pub changed: Vec<String>,
    pub diff: String,
    pub expect: Option<Expect>,
    pub script: IndexMap<String, Script>,
}

pub struct Suite {
    pub name: String,
    pub variants: Vec<Variant>,
    pub grader: Option<Variant>,
    pub cases: Vec<Case>,
    /// The file itself and its cases' files, which agents must not see.
    pub own_files: Vec<PathBuf>,
}

struct Reader<'a> {
    file: YamlFile,
    base: PathBuf,
    standing: Standing,
    workspace: &'a Workspace,
    settings: &'a EvalSettings,
}

impl Suite {
    pub fn read(settings: &EvalSettings, workspace: &Workspace) -> Result<Self, Refusal> {
        let path = workspace.environment.typed(&settings.file);
        let readable = workspace.typed_file(&path)?;
        let standing = workspace.standing_of(&readable)?;
        let file = YamlFile::read(&readable)?;
        let written: EvaluationFile = file.document(SEE_THE_MANUAL)?;
        let reader = Reader { file, base: path.with_file_name(""), standing, workspace, settings };
        let grader = Config { workflow: Some(written.grader.unwrap_or(GRADER.into())), ..Config::default() };
        let variants = reader.variants(written.variants)?;
        let grader = reader.grader(grader)?;
        let task_files =
            written.cases.iter().filter_map(|case| Some(reader.base.join(case.task_file.as_ref()?)));
        let own_files = task_files.chain([path.clone()]).collect();

        let mut names = HashSet::new();
        if let Some(twin) = written.cases.iter().find(|case| !names.insert(&case.name)) {
            return Err(reader.refuse(
                &twin.name,
                format!("two cases are named `{}`", twin.name),
                "rename one",
            ));
        }
        if written.cases.is_empty() {
            return Err(reader.refuse(
                "cases",
                "there is no case".into(),
                "`jev-planner eval init` makes some",
            ));
        }
        let cases = written.cases.into_iter().map(|case| reader.case(case, &variants, grader.as_ref()));
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { name, cases: cases.collect::<Result<_, _>>()?, variants, grader, own_files })
    }

    pub fn is_scripted(&self) -> bool {
        self.cases.iter().any(|case| !case.script.is_empty())
    }
}

impl Reader<'_> {
    fn refuse(&self, word: &str, message: String, help: &str) -> Refusal {
        self.file.find(word).problem(Code::Config, message, help).into()
    }

    fn variants(&self, written: IndexMap<String, Config>) -> Result<Vec<Variant>, Refusal> {
        let mut configs: Vec<_> = written.into_iter().collect();
        let Some((_, baseline)) = configs.first().cloned() else {
            return Err(self.refuse(
                "variants",
                "there is no variant".into(),
                "add one, such as `balanced: {}`",
            ));
        };
        for typed in &self.settings.sweeps {
            let (param, values) =
                typed.split_once('=').ok_or_else(|| format!("--sweep takes NAME=A,B,…, not `{typed}`"))?;
            for value in values.split(',').map(str::trim) {
                let name = format!("{param}={value}");
                let mut config = baseline.clone();
                config.set.insert(param.into(), value.into());
                configs.retain(|(other, _)| *other != name);
                configs.push((name, config));
            }
        }
        let agents = AgentChoices { judge: self.settings.judge.clone(), ..AgentChoices::default() };
        configs.into_iter().map(|(name, config)| self.variant(name, config, agents.clone())).collect()
    }

    fn grader(&self, config: Config) -> Result<Option<Variant>, Refusal> {
        let judge = self.settings.judge.clone().filter(|judge| self.workspace.registry.find(judge).is_ok());
        if self.settings.judge.as_ref().is_some_and(|name| judge.is_none() && name != "jev") {
            return Err("for an evaluation, --judge takes a provider, such as `claude`".into());
        }
        let agents =
            AgentChoices { agents: judge.iter().cloned().collect(), judge, ..AgentChoices::default() };
        (!self.settings.skips_the_judge).then(|| self.variant("grader".into(), config, agents)).transpose()
    }

    fn variant(&self, name: String, mut config: Config, agents: AgentChoices) -> Result<Variant, Refusal> {
        let Config { task, task_file, output, cwd, runs_dir, rounds, resume, max_calls, max_usd, .. } =
            &config;
        let texts = [
            ("task", task),
            ("taskFile", task_file),
            ("output", output),
            ("cwd", cwd),
            ("runsDir", runs_dir),
        ];
        let others = [
            ("rounds", rounds.is_some()),
            ("resume", resume.is_some()),
            ("maxCalls", max_calls.is_some()),
            ("maxUsd", max_usd.is_some()),
            ("context", !config.context.is_empty()),
        ];
        let mut keys = texts.map(|(key, text)| (key, text.is_some())).into_iter().chain(others);
        if let Some((key, _)) = keys.find(|(_, is_given)| *is_given) {
            return Err(self.refuse(
                key,
                format!("a variant cannot set `{key}`"),
                "the evaluation decides that; remove it",
            ));
        }
        if config.mode.is_some() && config.workflow.is_some() {
            return Err(self.refuse(&name, format!("`{name}` has both `mode` and `workflow`"), "keep one"));
        }
        // As flags, so that a name which the workflow lacks is an error.
        let set =
            config.set.drain(..).map(|(param, value)| format!("{param}={}", as_typed(&value))).collect();
        let layer = Layer::new(config, &self.base, self.standing.clone(), Origin::Other);
        let workspace = self.workspace.with(layer.clone(), &self.workspace.repository);
        let selection = select(&WorkflowChoices { set, agents, ..WorkflowChoices::default() }, &workspace);
        let mut selection = selection.map_err(|refusal| refusal.about(&format!("the variant `{name}`")))?;
        selection.warnings.clear();
        Ok(Variant { name, layer, selection })
    }

    fn commit(&self, name: &str, repository: &Repository) -> Result<String, Refusal> {
        let help = "a shallow clone may lack it; `git fetch --unshallow` gets the rest";
        repository.commit_id(name).ok_or_else(|| {
            self.refuse(
                name.trim_end_matches('^'),
                format!("there is no commit `{name}` in this repository"),
                help,
            )
        })
    }

    fn task_in(&self, written: &str) -> Result<String, Refusal> {
        let file = self.workspace.repository.readable(&self.standing, &self.base.join(written));
        file.and_then(|file| Ok(file.text(LARGEST_TEXT)?)).map_err(|error| {
            let help = "a path is relative to this file, and stays in its repository";
            self.refuse(written, format!("cannot read `{written}`: {error}"), help)
        })
    }

    fn case(
        &self,
        case: WrittenCase,
        variants: &[Variant],
        grader: Option<&Variant>,
    ) -> Result<Case, Refusal> {
        let WrittenCase { name, task, task_file, at, reference, files, expect, script, .. } = case;
        let refuse = |why: &str, help| self.refuse(&name, format!("the case `{name}` {why}"), help);
        let task = match (task, task_file) {
            (Some(task), None) => task,
            (None, Some(file)) => self.task_in(&file)?,
            _ => return Err(refuse("needs exactly one of `task` and `taskFile`", SEE_THE_MANUAL)),
        };
        task::check(&task, true, false).map_err(|_| refuse("has no real task", "write one"))?;
        if reference.is_some() && !files.is_empty() {
            return Err(refuse("has both `reference` and `files`", "keep one"));
        }
        for (variant_name, Script { run, grade }) in &script {
            let names = || variants.iter().map(|variant| &variant.name);
            let unknown = || {
                self.refuse(
                    variant_name,
                    format!("there is no variant `{variant_name}`"),
                    &suggest(variant_name, names()).text,
                )
            };
            let variant =
                variants.iter().find(|variant| variant.name == *variant_name).ok_or_else(unknown)?;
            for (scenario, Variant { selection, .. }) in
                [(run, variant)].into_iter().chain(grader.map(|grader| (grade, grader)))
            {
                scenario.check(&self.file, &selection.program, &selection.roster)?;
            }
        }

        let repository = &self.workspace.repository;
        let mut at = at.map(|at| self.commit(&at, repository)).transpose()?;
        let check_is_whole = |commit: &str| {
            repository.files_at(commit).map_err(|error| format!("the case `{name}` cannot be run: {error}"))
        };
        if let Some(commit) = &at {
            if repository.is_a_stash_of_untracked_files(commit) {
                return Err(refuse(
                    "would show agents the files that a stash put away",
                    "name a commit of the history",
                ));
            }
            check_is_whole(commit)?;
        }
        let mut changed = files;
        let mut diff = String::new();
        for path in &mut changed {
            *path = path.trim_start_matches("./").into();
        }
        if let Some(reference) = reference {
            let commit = self.commit(&reference, repository)?;
            let parent = self.commit(&format!("{reference}^"), repository)?;
            if at.is_none() {
                check_is_whole(&parent)?;
            }
            if *at.get_or_insert(parent) == commit {
                return Err(refuse(
                    "shows the agents its own solution",
                    "`at` is the commit before the change",
                ));
            }
            changed = repository.changed_files(&commit).map_err(|error| error.to_string())?;
            let shown: Vec<_> = changed
                .iter()
                .filter(|path| !is_generated(path))
                .take(MOST_FILES_IN_A_DIFF)
                .cloned()
                .collect();
            if !shown.is_empty() {
                let whole = repository.diff(&commit, &shown).map_err(|error| error.to_string())?;
                diff = text::head(&self.workspace.secrets.redact(&whole), LONGEST_DIFF).into();
            }
        }
        Ok(Case { name, task: task.trim().into(), at, changed, diff, expect, script })
    }
}
