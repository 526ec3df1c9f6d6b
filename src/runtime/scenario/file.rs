//! Reading a file of scenarios, and holding them against their workflow.

use indexmap::IndexMap;

use super::yaml::{YamlFile, odd_space};
use super::{Scenario, unnumbered};
use crate::diagnostic::refusal::Refusal;
use crate::diagnostic::{Code, Problems};
use crate::repository::Readable;
use crate::template::diff;
use crate::workflow::{Action, ActionKind, Program, Roster};

const SEE_THE_MANUAL: &str = "docs/testing.md describes scenarios";

/// The scenarios of one file, separated by `---`.
pub struct ScenarioFile {
    pub yaml: YamlFile,
    pub scenarios: Vec<Scenario>,
}

impl ScenarioFile {
    pub fn read(file: &Readable) -> Result<Self, Refusal> {
        let yaml = YamlFile::read(file)?;
        let scenarios = yaml.documents(SEE_THE_MANUAL)?;
        if scenarios.is_empty() {
            return Err(yaml
                .source
                .span(0..0)
                .problem(Code::Scenario, "this file holds no scenario", "start with `task: …`")
                .into());
        }
        Ok(Self { yaml, scenarios })
    }
}

impl Scenario {
    /// A misspelt name would otherwise script nothing, and the scenario could pass for the wrong reason.
    pub fn check(&self, file: &YamlFile, program: &Program, roster: &Roster) -> Result<(), Problems> {
        let mut problems = Problems::default();
        let mut known = |what: &str, word: &String, names: &[String]| {
            if !names.contains(word) {
                problems.unknown(
                    &file.find(word),
                    Code::Scenario,
                    format!("there is no {what} `{word}`"),
                    word,
                    names,
                );
            }
        };
        let stages = |kind: ActionKind| -> Vec<_> {
            let can_hold = |stage: &&crate::workflow::Stage| {
                [kind, ActionKind::Call].contains(&stage.kind()) || !stage.body().is_empty()
            };
            program.stages().filter(can_hold).map(|stage| stage.name.text.clone()).collect()
        };
        let params: Vec<_> = program.root.param_names().map(str::to_owned).collect();
        for name in self.set.keys() {
            known("param", name, &params);
        }
        let prompts = &self.expect.prompts;
        for stage in self.answers.keys().chain(prompts.iter().map(|prompt| &prompt.stage)) {
            known("`ask` stage", stage, &stages(ActionKind::Ask));
        }
        for stage in self.verdicts.keys() {
            known("`judge` stage", stage, &stages(ActionKind::Judge));
        }
        for stage in self.programs.keys().chain(self.expect.commands.keys()) {
            known("`exec` stage", stage, &stages(ActionKind::Exec));
        }
        for stage in self.decisions.keys() {
            known("`human` stage", stage, &stages(ActionKind::Human));
        }
        let named = self
            .answers
            .values()
            .flat_map(IndexMap::keys)
            .chain(prompts.iter().filter_map(|prompt| prompt.agent.as_ref()));
        for agent in named.filter(|agent| *agent != "*") {
            known("agent", agent, &roster.names());
        }

        let judges = program
            .stages()
            .filter_map(|stage| if let Action::Judge(judge) = &stage.action { Some(judge) } else { None });
        let questions: Vec<_> =
            judges.flat_map(|judge| &judge.questions).map(|question| question.name.text.clone()).collect();
        for id in self.verdicts.values().flat_map(|steps| &steps.0).flat_map(|ruling| ruling.answers.keys()) {
            if !questions.iter().any(|name| name == unnumbered(id)) {
                known("question", id, &questions);
            }
        }
        self.check_patches(file, program, &mut problems);
        problems.or(()).map_err(|problems| odd_space(&file.source).map_or(problems, Problems::from))
    }

    fn check_patches(&self, file: &YamlFile, program: &Program, problems: &mut Problems) {
        for (name, by_agent) in &self.answers {
            let steps = by_agent.values().flat_map(|steps| &steps.0);
            let patches: Vec<_> = steps.filter_map(|step| step.patch.as_deref()).collect();
            let mut named = program.stages().filter(|stage| stage.name.text == *name);
            let only_reads = named.all(|stage| matches!(&stage.action, Action::Ask(ask) if !ask.writes));
            if only_reads && !patches.is_empty() {
                let message = format!("`{name}` is given a `patch`, but no stage of that name writes");
                problems.add(&file.find(name), Code::Scenario, message, "add writes=#true to the stage");
            } else if !patches.into_iter().all(diff::is_a_patch) {
                let message = format!("a `patch` of `{name}` is no diff");
                problems.add(&file.find(name), Code::Scenario, message, "write what `git diff` prints");
            }
        }
    }
}
