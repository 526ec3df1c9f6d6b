//! Before the first call of a run that works in copies: may it, can its agents, and does the sandbox start?

use std::collections::BTreeSet;

use super::host::Host;
use crate::diagnostic::refusal::Refusal;
use crate::platform::process::Launcher;
use crate::providers::{Health, Transport};
use crate::repository::{Repository, View, Workshop};
use crate::runtime::services::Services;
use crate::runtime::view_keeper::ViewKeeper;
use crate::settings::{RunSpec, Workspace};

/// It starts nothing.
pub(super) fn check(spec: &RunSpec, services: &Services) -> Result<(), String> {
    let RunSpec { forecast, attempt, job, .. } = spec;
    if !forecast.confines {
        return Ok(());
    }
    if !spec.may_confine && !attempt.settings.allow_exec {
        return Err(format!(
            "the workflow `{}` runs commands in a sandbox, and a config, a journal or an MCP client picked it; \
             pass --allow-exec if you want that{}",
            job.header.workflow,
            if spec.resumed().is_some() { "" } else { ", or name it yourself with --workflow" }
        ));
    }
    let Workspace { registry, environment, .. } = &*attempt.workspace;
    let in_copies =
        job.setup.roster.everyone().filter(|member| forecast.agents_in_copies.contains(&member.name));
    for member in in_copies.filter(|member| !services.agents.contains_key(&member.name)) {
        let provider = registry.find(&member.provider)?;
        let writes = forecast.writers.contains(&member.name);
        if let Some(why) = provider.unfit_for_a_copy(writes) {
            let work = if writes { "write" } else { "work" };
            return Err(format!(
                "{} cannot {work} in a copy, since {why}; pick other --agents",
                member.label
            ));
        }
        if writes && matches!(provider.transport, Transport::Cli(_)) {
            environment.own_program()?;
        }
    }
    Ok(())
}

pub(super) async fn probe(spec: &RunSpec, keeper: &mut ViewKeeper, host: &mut Host) -> Result<(), Refusal> {
    let Some(view) = keeper.view.as_ref().filter(|_| spec.forecast.confines) else { return Ok(()) };
    let workspace = &spec.attempt.workspace;
    let launcher = Launcher::standalone(workspace.environment.clone(), workspace.secrets.clone());
    let additions = workspace.sandbox_additions()?;
    let programs = &spec.forecast.confined_programs;
    let opened = Workshop::open(keeper.repository.clone(), view, &additions, programs, &launcher).await;
    let workshop = opened.map_err(|reason| format!("this workflow needs a sandbox, but {reason}"))?;
    if let Some(drawback) = workshop.drawback() {
        host.warn(drawback.into());
    }
    keeper.workshop = Some(workshop);
    Ok(())
}

/// Apart from any run.
pub async fn try_the_sandbox(workspace: &Workspace) -> Health {
    let launcher = &Launcher::standalone(workspace.environment.clone(), workspace.secrets.clone());
    // The current folder may be one that no run would work in, such as the home folder.
    let folder = tempfile::tempdir().map_err(|error| format!("no temporary folder can be made: {error}"))?;
    let repository = Repository::open(folder.path(), &workspace.environment)?;
    let additions = workspace.sandbox_additions()?;
    let workshop =
        Workshop::open(repository.into(), &View::default(), &additions, &BTreeSet::new(), launcher).await?;
    Ok(workshop.drawback().map_or("it starts".into(), |drawback| format!("it starts, but {drawback}")))
}
