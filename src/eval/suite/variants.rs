//! The workflows of an evaluation, each with its settings and agents.

use indexmap::IndexMap;

use super::Reader;
use crate::diagnostic::refusal::Refusal;
use crate::eval::EvalSettings;
use crate::launch::BUILD;
use crate::providers::jev;
use crate::repository::Standing;
use crate::settings::config::Config;
use crate::settings::layer::{Layer, Origin};
use crate::settings::selection::{Selection, select};
use crate::settings::{AgentChoices, WorkflowChoices, Workspace, roster};
use crate::text::as_typed;
use crate::workflow::Member;
use crate::workflow::budget::DEFAULT_MAX_CALLS;

const TEST_TIMEOUT: &str = "test_timeout";

/// A workflow with its settings.
pub struct Variant {
    pub name: String,
    pub layer: Layer,
    pub selection: Selection,
    /// Its own config names them.
    has_own_agents: bool,
}

/// What turns a plan into a score by the tests.
pub struct TestParts {
    pub builder: Variant,
    /// Tries a case's tests before anything is paid for.
    pub checker: Variant,
    /// Runs the reference's tests on a patch.
    pub resolver: Variant,
}

impl Variant {
    /// Whether its result is a patch already, and no plan that has yet to be built.
    pub fn gives_a_patch(&self) -> bool {
        self.selection.program.root.result_names.iter().any(|name| name == "patch")
    }

    /// With those of these params that it has.
    pub fn with<'p>(&self, params: impl IntoIterator<Item = (&'p str, &'p str)>) -> Selection {
        let mut selection = self.selection.clone();
        for (name, value) in
            params.into_iter().filter(|(name, _)| self.selection.program.root.param(name).is_some())
        {
            selection.settings.insert(name.into(), value.into());
        }
        selection
    }
}

/// Only who runs and where. A default mode or prompt would change what a variant's name stands for.
pub(super) fn defaults(
    settings: &EvalSettings,
    workspace: &Workspace,
    remarks: &mut Vec<String>,
) -> Result<Layer, Refusal> {
    let Workspace { environment, registry, repository, .. } = workspace;
    let none = || Layer::new(Config::default(), &repository.directory, Standing::User, Origin::Other);
    let mut layer = Layer::defaults(environment, registry)?.unwrap_or_else(none);
    let Config { agents, judge, judge_model, timeout, sandbox, .. } = layer.config;
    layer.config = Config { agents, judge, judge_model, timeout, sandbox, ..Config::default() };

    let has_picked_agents = !settings.agents.is_empty() || !layer.config.agents.is_empty();
    let has_a_judge = settings.judge.is_some()
        || layer.config.judge.is_some()
        || environment.variable(jev::KEY_VARIABLE).is_some();
    if has_picked_agents && !has_a_judge {
        let typed = AgentChoices { agents: settings.agents.clone(), ..AgentChoices::default() };
        let first = roster(&typed, &layer.config, registry)?.agents.remove(0);
        remarks.push(format!("{} is not set, so {} judges", jev::KEY_VARIABLE, first.provider));
        layer.config.judge = Some(first.provider);
    }
    Ok(layer)
}

/// Gives a lone agent a twin, if that is all that keeps the workflow from running.
fn double_a_lone_agent(selection: &mut Selection) -> bool {
    let can_run = |selection: &Selection| selection.program.bind(selection.inputs(DEFAULT_MAX_CALLS)).is_ok();
    let [only] = &selection.roster.agents[..] else { return false };
    let mut doubled = selection.clone();
    doubled.roster.agents.push(Member {
        name: format!("{}2", only.name),
        label: format!("{} 2", only.label),
        ..only.clone()
    });
    let helps = !can_run(selection) && can_run(&doubled);
    if helps {
        *selection = doubled;
    }
    helps
}

impl Reader<'_> {
    pub(super) fn variants(
        &self,
        written: IndexMap<String, Config>,
        builder: Option<&Variant>,
        remarks: &mut Vec<String>,
    ) -> Result<Vec<Variant>, Refusal> {
        let mut variants = Vec::new();
        for (name, config) in self.with_sweeps(written)? {
            let mut variant = self.variant(name, config)?;
            match builder.filter(|_| variant.gives_a_patch()) {
                _ if variant.has_own_agents => {}
                // Then only the plan sets it apart from the others.
                Some(builder) => variant.selection.roster = builder.selection.roster.clone(),
                None if double_a_lone_agent(&mut variant.selection) => {
                    remarks.push(format!("`{}` needs two agents, so it has yours twice", variant.name));
                }
                None => {}
            }
            variants.push(variant);
        }
        Ok(variants)
    }

    fn with_sweeps(&self, written: IndexMap<String, Config>) -> Result<Vec<(String, Config)>, Refusal> {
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
        Ok(configs)
    }

    pub(super) fn judges_part(&self, name: &str, workflow: &str) -> Result<Option<Variant>, Refusal> {
        (!self.settings.skips_the_judge).then(|| self.part(name, workflow)).transpose()
    }

    pub(super) fn test_parts(&self, mut builder: Config) -> Result<TestParts, Refusal> {
        if builder.mode.is_none() {
            builder.workflow.get_or_insert(BUILD.into());
        }
        let mut builder = self.variant("builder".into(), builder)?;
        if !builder.gives_a_patch() || builder.selection.program.root.param("plan").is_none() {
            let message = "the builder must take the param `plan`, and give the result `patch`";
            return Err(self.refuse(
                "builder",
                message.into(),
                "leave out its workflow, which is then `build`",
            ));
        }
        if !builder.has_own_agents {
            builder.selection.roster.agents.truncate(1);
        }
        let runs_the_tests = |name, workflow| {
            let mut part = self.part(name, workflow)?;
            let timeout = builder.selection.settings.get(TEST_TIMEOUT);
            part.selection = part.with(timeout.map(|seconds| (TEST_TIMEOUT, seconds.as_str())));
            // It asks nobody, so a change of agents must not have the tests run again.
            part.selection.roster =
                roster(&AgentChoices::default(), &Config::default(), &self.workspace.registry)?;
            Ok::<_, Refusal>(part)
        };
        let checker = runs_the_tests("check", "builtin:lib/check-case")?;
        let resolver = runs_the_tests("tests", "builtin:lib/resolve")?;
        Ok(TestParts { builder, checker, resolver })
    }

    fn part(&self, name: &str, workflow: &str) -> Result<Variant, Refusal> {
        self.variant(name.into(), Config { workflow: Some(workflow.into()), ..Config::default() })
    }

    fn variant(&self, name: String, mut config: Config) -> Result<Variant, Refusal> {
        self.check_keys(&name, &config)?;
        let has_own_agents = !config.agents.is_empty();
        let agents = AgentChoices {
            agents: if has_own_agents { Vec::new() } else { self.settings.agents.clone() },
            judge: self.settings.judge.clone(),
            ..AgentChoices::default()
        };
        // As flags, so that a name which the workflow lacks is an error.
        let set =
            config.set.drain(..).map(|(param, value)| format!("{param}={}", as_typed(&value))).collect();
        let layer =
            Layer::new(config, &self.base, self.standing.clone(), Origin::Other).over(self.defaults.clone());
        let workspace = self.workspace.with(layer.clone(), &self.workspace.repository);
        let selection = select(&WorkflowChoices { set, agents, ..WorkflowChoices::default() }, &workspace);
        let mut selection = selection.map_err(|refusal| refusal.about(&format!("the variant `{name}`")))?;
        selection.warnings.clear();
        Ok(Variant { name, layer, selection, has_own_agents })
    }

    fn check_keys(&self, name: &str, config: &Config) -> Result<(), Refusal> {
        let Config { task, task_file, output, cwd, runs_dir, rounds, resume, max_calls, max_usd, .. } =
            config;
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
            ("sandbox", config.sandbox.is_some()),
            ("test", config.test.is_some()),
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
            return Err(self.refuse(name, format!("`{name}` has both `mode` and `workflow`"), "keep one"));
        }
        Ok(())
    }
}
