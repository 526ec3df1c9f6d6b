//! Checking the providers and the judge, at no cost.

use futures_util::future::{join, join_all};
use indexmap::IndexSet;

use crate::authoring::explain::explain;
use crate::diagnostic::refusal::Refusal;
use crate::platform::process::Launcher;
use crate::providers::Health;
use crate::providers::jev::{self, Jev};
use crate::settings::{RunSettings, WorkflowChoices, Workspace, roster};

pub struct Diagnosis {
    pub label: String,
    pub health: Health,
}

pub async fn examine(choices: &WorkflowChoices, workspace: &Workspace) -> Result<Vec<Diagnosis>, Refusal> {
    let Workspace { registry, environment, secrets, layer, .. } = workspace;
    let roster = roster(&choices.agents, &layer.config, registry)?;
    let ids: IndexSet<_> = roster.everyone().map(|member| &member.provider).collect();
    let providers = ids.into_iter().map(|id| registry.find(id)).collect::<Result<Vec<_>, _>>()?;
    let launcher = Launcher::standalone(environment.clone(), secrets.clone());
    // A workflow that cannot be priced is for `check` to explain.
    let never_judges =
        explain(choices, &RunSettings::default(), workspace).is_ok_and(|priced| !priced.forecast.judges);
    let judge = async {
        match (&roster.judge, Jev::new(jev::default_model(environment), environment)) {
            _ if never_judges => Ok("not needed, since this workflow asks no judge".into()),
            (Some(agent), _) => Ok(format!("not needed, since {} judges", agent.label)),
            (None, Ok(jev)) => jev.health(secrets).await,
            (None, Err(reason)) => {
                Err(format!("{reason}, or have an agent judge with --judge {}", roster.agents[0].name))
            }
        }
    };
    let (agents, judge) =
        join(join_all(providers.iter().map(|provider| provider.health(&launcher))), judge).await;
    let redact = |text: String| secrets.redact(&text).into_owned();
    let labelled =
        providers.iter().map(|provider| provider.label.as_str()).zip(agents).chain([("Jev", judge)]);
    Ok(labelled
        .map(|(label, health)| Diagnosis { label: label.into(), health: health.map(redact).map_err(redact) })
        .collect())
}
