//! Refusing a flag that a run would not use. A command that asks one agent has many such.

use super::{AgentChoices, RunSpec};
use crate::workflow::Action;

pub fn check(typed: &AgentChoices, names_a_judge_model: bool, spec: &RunSpec) -> Result<(), String> {
    let program = &spec.job.setup.program;
    let unused = |flag: &str, why: &str| {
        Err(format!("{flag} does not apply: the workflow `{}` {why}", program.root.name.text))
    };
    if typed.judge.is_some() && !spec.forecast.judges {
        return unused("--judge", "asks no judge");
    }
    if names_a_judge_model && !spec.forecast.judges {
        return unused("--judge-model", "asks no judge");
    }
    let has_a_review =
        program.stages().any(|stage| matches!(&stage.action, Action::Ask(ask) if ask.review_effort));
    if !typed.review_effort.is_empty() && !has_a_review && !spec.forecast.judges {
        return unused("--review-effort", "goes by --effort");
    }
    for (flag, settings) in [("--model", &typed.model), ("--effort", &typed.effort)] {
        for setting in settings {
            let agent = setting.split('=').next().unwrap_or(setting).trim().to_lowercase();
            if !spec.forecast.agents.contains(&agent) {
                return unused(flag, &format!("does not ask `{agent}`; --agents {agent} has it do so"));
            }
        }
    }
    Ok(())
}
