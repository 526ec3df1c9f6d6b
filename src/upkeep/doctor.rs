//! Checking the providers, the judges and the sandbox, at no cost.

use futures_util::future::{join, join_all};
use indexmap::IndexSet;

use crate::authoring::explain::explain_selection;
use crate::diagnostic::refusal::Refusal;
use crate::launch::try_the_sandbox;
use crate::platform::process::Launcher;
use crate::providers::Health;
use crate::providers::jev::{self, Jev};
use crate::settings::alternatives::{Lacks, MaySuggest, at_hand};
use crate::settings::selection::select;
use crate::settings::{RunSettings, WorkflowChoices, Workspace, roster};
use crate::workflow::{JEV, Roster};

pub struct Diagnosis {
    pub label: String,
    pub health: Health,
    /// Whether the selected workflow would be refused for a fault here.
    pub is_needed: bool,
}

pub struct Examination {
    pub diagnoses: Vec<Diagnosis>,
    /// The other providers that this machine has, each by its id and with what it is.
    pub others: Vec<(String, String)>,
    /// With these, a run would lack no program and no key.
    pub flags: Option<String>,
}

pub async fn examine(choices: &WorkflowChoices, workspace: &Workspace) -> Result<Examination, Refusal> {
    let Workspace { registry, environment, secrets, layer, .. } = workspace;
    let roster = roster(&choices.agents, &layer.config, registry)?;
    let ids: IndexSet<_> = roster.everyone().map(|member| &member.provider).collect();
    let providers = ids.iter().map(|id| registry.find(id)).collect::<Result<Vec<_>, _>>()?;
    let launcher = Launcher::standalone(environment.clone(), secrets.clone());
    // A workflow that cannot be compiled or priced is for `check` to explain.
    let selection = select(choices, workspace).ok();
    let priced = selection
        .as_ref()
        .and_then(|selection| explain_selection(selection, &RunSettings::default(), workspace).ok());
    let asks_a_judge = priced.as_ref().is_none_or(|priced| priced.forecast.judges);

    let agents = join_all(providers.iter().map(|provider| provider.health(&launcher)));
    let (agents, judges) = join(agents, examine_judges(&roster, asks_a_judge, workspace)).await;
    let redact = |text: String| secrets.redact(&text).into_owned();
    let labelled = providers.iter().map(|provider| provider.label.clone()).zip(agents).chain(judges);
    let diagnosis = |(label, health): (String, Health)| Diagnosis {
        label,
        health: health.map(redact).map_err(redact),
        is_needed: true,
    };
    let sandbox = Diagnosis {
        is_needed: priced.as_ref().is_some_and(|priced| priced.forecast.confines),
        ..diagnosis(("Sandbox".into(), try_the_sandbox(workspace).await))
    };
    let diagnoses = labelled.map(diagnosis).chain([sandbox]);

    let lacks = Lacks {
        an_agent: providers.iter().any(|provider| provider.lacks(environment).is_some()),
        the_judge_key: asks_a_judge
            && roster.judges.servers().any(|name| name == JEV)
            && environment.variable(jev::KEY_VARIABLE).is_none(),
    };
    let may_suggest = MaySuggest {
        agents: choices.agents.agents.is_empty(),
        a_mode: selection.is_some_and(|selection| selection.is_unchosen),
    };
    let others = at_hand(workspace).filter(|provider| !ids.contains(&provider.id));
    Ok(Examination {
        diagnoses: diagnoses.collect(),
        others: others.map(|provider| (provider.id.clone(), provider.summary())).collect(),
        flags: lacks
            .flags_that_would_do(may_suggest, &roster, workspace)
            .filter(|flags| !flags.is_empty() && priced.is_some()),
    })
}

async fn examine_judges(roster: &Roster, is_asked: bool, workspace: &Workspace) -> Vec<(String, Health)> {
    let Workspace { registry, environment, secrets, .. } = workspace;
    let needless = |why: &str| vec![("Jev".into(), Ok(format!("not needed, since {why}")))];
    if !is_asked {
        return needless("this workflow asks no judge");
    }
    if roster.judges.servers().next().is_none() {
        return needless(&format!("{} judges", roster.judges.label().unwrap_or_default()));
    }
    let model = jev::default_model(environment);
    let servers = roster.judges.servers().flat_map(|name| registry.judge(name, &model, environment));
    join_all(servers.map(async |server| {
        let health = match Jev::connect(server.clone(), environment) {
            Ok(judge) => judge.health(secrets).await,
            Err(reason) if server.name == JEV => {
                Err(format!("{reason}, or have an agent judge with --judge {}", roster.agents[0].name))
            }
            Err(reason) => Err(reason),
        };
        (server.label, health)
    }))
    .await
}
