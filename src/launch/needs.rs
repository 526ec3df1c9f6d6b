//! Before the first call: is all that this workflow needs there?

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures_util::future::{join, try_join_all};
use indexmap::IndexMap;

use super::confinement;
use super::host::Host;
use crate::diagnostic::refusal::{Refusal, Workaround};
use crate::platform::process::Launcher;
use crate::platform::{CancelHandle, unblocked};
use crate::providers::Transport;
use crate::providers::jev::{Jev, JudgeServer};
use crate::record::entry::Answerer;
use crate::runtime::job::{Answerers, Job};
use crate::runtime::services::Services;
use crate::settings::alternatives::Lacks;
use crate::settings::{Attempt, OWN_PROVIDER, RunSpec, Start, Workspace, check_recorded};
use crate::text::one_line;
use crate::workflow::forecast::Forecast;
use crate::workflow::{JEV, Member};

/// The services of a run, short of its providers' agents, which [`connect_beside`] adds.
pub async fn find(spec: &RunSpec, host: &mut Host) -> Result<Services, Refusal> {
    let Attempt { workspace, settings, .. } = &spec.attempt;
    let mut services = Services {
        repository: workspace.repository.clone(),
        secrets: workspace.secrets.clone(),
        files: spec.file_reader(),
        agents: host.agents.clone(),
        viewers: HashSet::new(),
        judges: host.judge.iter().map(|judge| (JEV.into(), judge.clone())).collect(),
        answerers: Answerers::default(),
        person: host.person.clone(),
        allow_exec: settings.allow_exec,
    };
    if spec.resumed().is_some() && !spec.forecast.agents.is_empty() {
        check_recorded(&spec.job.setup.roster, &workspace.registry, |name| {
            services.agents.contains_key(name)
        })?;
    }
    check_writers_were_chosen(spec, &services)?;
    confinement::check(spec, &services)?;
    check_is_the_same_judge(spec, &services)?;

    let judges = unconnected_judges(spec, &services)?;
    for server in &judges {
        services.answerers.judges.insert(server.name.clone(), server.answerer());
    }
    let job = spec.job.clone();
    let mut forecast = spec.forecast.clone();
    if spec.is_offline() {
        forecast.execs = false;
        forecast.keys.clear();
    }
    let shared_workspace = workspace.clone();
    let mut services = unblocked(move || {
        services.check(&forecast)?;
        name_the_answerers(&job, &forecast, &shared_workspace, &mut services)?;
        Ok::<_, Refusal>(services)
    })
    .await?;
    if spec.is_offline() {
        return Ok(services);
    }
    check_programs(spec, &services, host)?;
    check_presence(spec, &services, &judges)?;
    check_prices(spec, &services, &judges)?;
    for server in judges {
        let name = server.name.clone();
        let environment = workspace.environment.clone();
        services.judges.insert(name, Arc::new(unblocked(move || Jev::connect(server, &environment)).await?));
    }
    Ok(services)
}

/// One that only some branch runs must not keep a run from the others.
fn check_programs(spec: &RunSpec, services: &Services, host: &mut Host) -> Result<(), String> {
    let lack = |program: &String| Some((program.clone(), services.lack_of(program)?));
    let (missing, reasons): (Vec<_>, Vec<_>) = spec.forecast.unbuilt.iter().filter_map(lack).unzip();
    if missing.is_empty() {
        return Ok(());
    }
    let Job { header, setup, .. } = &spec.job;
    if !setup.program.can_finish_without(&missing, header.inputs(), &setup.params) {
        return Err(reasons.join("; "));
    }
    for reason in reasons {
        host.warn(format!("{reason}, so a stage that runs it will fail"));
    }
    Ok(())
}

/// The servers that the run may ask for a verdict, and that the front end has not brought.
fn unconnected_judges(spec: &RunSpec, services: &Services) -> Result<Vec<JudgeServer>, String> {
    let Workspace { registry, environment, .. } = &*spec.attempt.workspace;
    let names = spec.job.setup.roster.judges.servers();
    let needed = names.filter(|name| spec.forecast.judges && !services.judges.contains_key(*name));
    needed.map(|name| registry.judge(name, &spec.job.header.options.judge_model, environment)).collect()
}

/// By provider, the agents that the run may ask and that the front end has not brought.
fn unconnected<'s>(spec: &'s RunSpec, services: &Services) -> IndexMap<&'s str, Vec<&'s Member>> {
    let mut by_provider = IndexMap::<_, Vec<_>>::new();
    if spec.is_offline() {
        return by_provider;
    }
    for member in spec.job.needed_agents(&spec.forecast) {
        if !services.agents.contains_key(&member.name) {
            by_provider.entry(member.provider.as_str()).or_default().push(member);
        }
    }
    by_provider
}

fn check_writers_were_chosen(spec: &RunSpec, services: &Services) -> Result<(), String> {
    let Attempt { workspace, settings, .. } = &spec.attempt;
    for provider in unconnected(spec, services).keys() {
        if !settings.allow_exec && workspace.is_an_unchosen_writer(provider, &settings.chosen_providers) {
            return Err(format!(
                "the provider `{provider}` works in the real repository and can change it, and a config or a journal picked it; \
                 pass --allow-exec if you want that"
            ));
        }
    }
    Ok(())
}

/// The journal calls every verdict by the name of the judge that the run began with.
fn check_is_the_same_judge(spec: &RunSpec, services: &Services) -> Result<(), String> {
    let Some(recorded) = &spec.job.header.options.own_judge else { return Ok(()) };
    let is_the_same = services.judges.get(JEV).is_some_and(|judge| judge.name() == recorded);
    if spec.forecast.judges && !is_the_same {
        return Err(format!(
            "this run uses `{}`, a judge from the program that began it, so only that program can resume it; \
             `rerun` can take another",
            one_line(recorded, 60)
        ));
    }
    Ok(())
}

/// Notes who stands behind each agent and the judge, and which agents work in the view.
fn name_the_answerers(
    job: &Job,
    forecast: &Forecast,
    workspace: &Workspace,
    services: &mut Services,
) -> Result<(), String> {
    let Workspace { registry, environment, .. } = workspace;
    let own = Answerer { name: OWN_PROVIDER.into(), resolved: Some(String::new()), may_write: false };
    let mut of_providers = HashMap::new();
    for member in job.needed_agents(forecast) {
        let (answerer, uses_the_view) = if services.agents.contains_key(&member.name) {
            (own.clone(), member.reads_repo)
        } else {
            let provider = registry.find(&member.provider)?;
            let answerer = of_providers.entry(&provider.id).or_insert_with(|| provider.answerer(environment));
            (answerer.clone(), !provider.skips_the_view())
        };
        services.answerers.agents.insert(member.name.clone(), answerer);
        if uses_the_view {
            services.viewers.insert(member.name.clone());
        }
    }
    let own_judge =
        Answerer { resolved: Some(job.header.options.own_judge.clone().unwrap_or_default()), ..own };
    services.answerers.judges.entry(JEV.into()).or_insert(own_judge);
    Ok(())
}

/// Refuses a run that lacks a program, a key or a model, and names all that it lacks.
fn check_presence(spec: &RunSpec, services: &Services, judges: &[JudgeServer]) -> Result<(), Refusal> {
    let Workspace { registry, environment, .. } = &*spec.attempt.workspace;
    let mut needs = Vec::new();
    for (id, members) in unconnected(spec, services) {
        let provider = registry.find(id)?;
        if let Some(what) = provider.lacks(environment) {
            needs.push(format!("{}: {what}", provider.label));
        }
        for Member { name, model, .. } in members {
            if model.is_none() && matches!(provider.transport, Transport::Chat(_)) {
                needs.push(format!("{} has no default model; pass --model {name}=MODEL", provider.label));
            }
        }
    }
    let are_agents_ready = needs.is_empty();
    let missing_keys: Vec<_> = judges.iter().filter_map(|server| server.key(environment).err()).collect();
    let lacks = Lacks { an_agent: !are_agents_ready, the_judge_key: !missing_keys.is_empty() };
    needs.extend(missing_keys);
    if needs.is_empty() {
        return Ok(());
    }
    // A run that has begun cannot change its agents.
    let flags = match spec.start {
        Start::New { may_suggest, .. } => {
            lacks.flags_that_would_do(may_suggest, &spec.job.setup.roster, &spec.attempt.workspace)
        }
        Start::Resumed(_) => None,
    };
    let workaround = flags.map(|flags| Workaround { flags, spares_the_judge_key: !lacks.an_agent });
    Err(Refusal::Lacking { needs, workaround })
}

/// A limit on dollars would count an answer of unknown cost as free.
fn check_prices(spec: &RunSpec, services: &Services, judges: &[JudgeServer]) -> Result<(), String> {
    if spec.attempt.budget.max_usd.is_none() {
        return Ok(());
    }
    let Workspace { registry, environment, .. } = &*spec.attempt.workspace;
    for member in unconnected(spec, services).into_values().flatten() {
        if let Some(why) =
            registry.find(&member.provider)?.lacks_a_price(member.model.as_deref(), environment)
        {
            return Err(unknown_price(&member.label, &why));
        }
    }
    for server in judges {
        if let Some(why) = server.pricing.lacks(&server.model) {
            return Err(unknown_price(&server.label, &why));
        }
    }
    Ok(())
}

fn unknown_price(who: &str, why: &str) -> String {
    format!(
        "--max-usd needs the price of {who}, and {why}; an entry in providers.kdl can say \
         `price input=… output=…`, in dollars a million tokens"
    )
}

/// Probes the providers while the view is made. Both are seen to their end, so that neither leaves anything behind.
pub async fn connect_beside<T>(
    view: impl Future<Output = Result<T, Refusal>>,
    spec: &RunSpec,
    services: &mut Services,
    cancel: &CancelHandle,
) -> Result<T, Refusal> {
    let workspace = &spec.attempt.workspace;
    let launcher = Launcher::standalone(workspace.environment.clone(), workspace.secrets.clone());
    let connecting = async {
        tokio::select! {
            connected = connect(spec, services, &launcher) => connected.map_err(Refusal::from),
            () = cancel.used_after(0) => Err(Refusal::Interrupted),
        }
    };
    let (connected, viewed) = join(connecting, view).await;
    launcher.settle().await;
    connected.and(viewed).map_err(|refusal| cancel.fault().map_or(refusal, Refusal::from))
}

async fn connect(spec: &RunSpec, services: &mut Services, launcher: &Arc<Launcher>) -> Result<(), String> {
    let unconnected = unconnected(spec, services);
    if unconnected.is_empty() {
        return Ok(());
    }
    let workspace = &*spec.attempt.workspace;
    // Like the view, it is a folder that the repository's settings have no say in.
    let elsewhere =
        tempfile::tempdir().map_err(|error| format!("no temporary folder can be made: {error}"))?;
    let mut connecting = Vec::new();
    for (id, members) in &unconnected {
        let provider = workspace.registry.find(id)?;
        let directory =
            if provider.skips_the_view() { &workspace.repository.directory } else { elsewhere.path() };
        let unusable = |reason: String| {
            format!("{} cannot be used: {}", members[0].label, workspace.secrets.redact(&reason))
        };
        connecting.push(async move { provider.connect(launcher, directory).await.map_err(unusable) });
    }
    for (members, agent) in unconnected.values().zip(try_join_all(connecting).await?) {
        for member in members {
            services.agents.insert(member.name.clone(), agent.clone());
        }
    }
    Ok(())
}
