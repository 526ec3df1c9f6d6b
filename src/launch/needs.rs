//! Before the first call: is all that this workflow needs there?

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures_util::future::{join, try_join_all};
use indexmap::IndexMap;

use super::Host;
use crate::diagnostic::refusal::{Refusal, Workaround};
use crate::platform::process::Launcher;
use crate::platform::{CancelHandle, unblocked};
use crate::providers::jev::{self, Jev};
use crate::providers::{Provider, Transport};
use crate::record::entry::Answerer;
use crate::runtime::job::{Answerers, Job};
use crate::runtime::services::Services;
use crate::settings::{AttemptSettings, OWN_PROVIDER, Workspace};
use crate::workflow::Member;
use crate::workflow::forecast::Forecast;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    NewRun {
        may_suggest_agents: bool,
    },
    Resume,
    /// Nothing will be paid for, so no agent or key is needed.
    Offline,
}

/// Services that lack only their providers' agents.
pub struct Needs {
    workspace: Arc<Workspace>,
    services: Services,
    /// By provider.
    unconnected: IndexMap<String, Vec<Member>>,
    cancel: CancelHandle,
}

pub async fn find(
    job: &Job,
    forecast: &Forecast,
    workspace: &Arc<Workspace>,
    settings: &AttemptSettings,
    purpose: Purpose,
    host: &mut Host,
) -> Result<Needs, Refusal> {
    let is_unchosen = |member: &&Member| {
        !host.agents.contains_key(&member.name) && workspace.is_an_unchosen_writer(&member.provider, settings)
    };
    if !settings.allow_exec
        && purpose != Purpose::Offline
        && let Some(Member { provider, .. }) = job.needed_agents(forecast).into_iter().find(is_unchosen)
    {
        return Err(format!(
            "the provider `{provider}` works in the real repository and can change it, and a config or a journal picked it; \
             pass --allow-exec if you want that"
        )
        .into());
    }
    let services = Services {
        repository: workspace.repository.clone(),
        secrets: workspace.secrets.clone(),
        agents: host.agents.clone(),
        viewers: HashSet::new(),
        judge: host.judge.clone(),
        answerers: Answerers::default(),
        person: host.person.clone(),
        allow_exec: settings.allow_exec,
    };
    let mut needs = Needs {
        workspace: workspace.clone(),
        services,
        unconnected: IndexMap::new(),
        cancel: host.cancel.clone(),
    };
    let (job, forecast) = (job.clone(), forecast.clone());
    unblocked(move || needs.fill(&job, &forecast, purpose).map(|()| needs)).await
}

fn own_answerer() -> Answerer {
    Answerer { name: OWN_PROVIDER.into(), resolved: Some(String::new()), may_write: false }
}

impl Needs {
    pub fn has_viewers(&self) -> bool {
        !self.services.viewers.is_empty()
    }

    fn fill(&mut self, job: &Job, forecast: &Forecast, purpose: Purpose) -> Result<(), Refusal> {
        let Workspace { registry, environment, .. } = &*self.workspace;
        let services = &mut self.services;
        services.check(forecast)?;
        let mut answerers = HashMap::new();
        for member in job.needed_agents(forecast) {
            let (answerer, is_viewer) = if services.agents.contains_key(&member.name) {
                (own_answerer(), member.reads_repo)
            } else {
                let provider = registry.find(&member.provider)?;
                self.unconnected.entry(provider.id.clone()).or_default().push(member.clone());
                let answerer =
                    answerers.entry(&provider.id).or_insert_with(|| provider.answerer(environment));
                (answerer.clone(), !provider.skips_the_view())
            };
            services.answerers.agents.insert(member.name.clone(), answerer);
            services.viewers.extend(is_viewer.then(|| member.name.clone()));
        }
        let model = &job.header.options.judge_model;
        let needs_jev = forecast.judges && job.setup.roster.judge.is_none() && services.judge.is_none();
        services.answerers.judge =
            Some(if needs_jev { jev::answerer(model, environment) } else { own_answerer() });
        if purpose == Purpose::Offline {
            self.unconnected.clear();
            return Ok(());
        }
        self.check_presence(job, needs_jev, purpose)?;
        if needs_jev {
            self.services.judge = Some(Arc::new(Jev::new(model.clone(), environment)?));
        }
        Ok(())
    }

    fn check_presence(&self, job: &Job, needs_jev: bool, purpose: Purpose) -> Result<(), Refusal> {
        let Workspace { registry, environment, .. } = &*self.workspace;
        let mut needs = Vec::new();
        for (id, members) in &self.unconnected {
            let provider = registry.find(id)?;
            needs.extend(provider.lacks(environment).map(|what| format!("{}: {what}", provider.label)));
            let is_chat = matches!(provider.transport, Transport::Chat(_));
            for Member { name, .. } in members.iter().filter(|member| is_chat && member.model.is_none()) {
                needs.push(format!("{} has no default model; pass --model {name}=MODEL", provider.label));
            }
        }
        let (are_agents_ready, lacks_key) =
            (needs.is_empty(), needs_jev && environment.variable(jev::KEY_VARIABLE).is_none());
        needs.extend(lacks_key.then(|| jev::MISSING_KEY.to_owned()));
        let flags = match purpose {
            _ if needs.is_empty() => return Ok(()),
            Purpose::NewRun { .. } if are_agents_ready => {
                job.setup.roster.agents.last().map(|last| format!("--judge {}", last.name))
            }
            Purpose::NewRun { may_suggest_agents: true } if job.setup.roster.judge.is_none() => {
                let judge = if lacks_key { " --judge two" } else { "" };
                registry
                    .all()
                    .find(|provider| self.is_ready(provider))
                    .map(|Provider { id, .. }| format!("--agents {id}:one,{id}:two{judge}"))
            }
            _ => None,
        };
        Err(Refusal::Lacking {
            needs,
            workaround: flags.map(|flags| Workaround { flags, spares_the_judge_key: lacks_key }),
        })
    }

    /// A server with no key may not be running.
    fn is_ready(&self, provider: &Provider) -> bool {
        provider.lacks(&self.workspace.environment).is_none()
            && !matches!(&provider.transport, Transport::Chat(chat) if chat.key_env.is_none() || chat.model.is_none())
    }

    /// Probes the providers while the view is made. Both are seen to their end, so that neither leaves
    /// anything behind.
    pub async fn connect_beside(
        mut self,
        view: impl Future<Output = Result<(), Refusal>>,
    ) -> Result<Services, Refusal> {
        let (workspace, cancel) = (self.workspace.clone(), self.cancel.clone());
        let launcher = Launcher::standalone(workspace.environment.clone(), workspace.secrets.clone());
        let connected = async {
            tokio::select! {
                connected = self.connect(&launcher) => connected.map_err(Refusal::from),
                () = cancel.used_after(0) => Err(Refusal::Interrupted),
            }
        };
        let (connected, viewed) = join(connected, view).await;
        launcher.settle().await;
        connected.and(viewed).map_err(|refusal| cancel.fault().map_or(refusal, Refusal::from))?;
        Ok(self.services)
    }

    async fn connect(&mut self, launcher: &Arc<Launcher>) -> Result<(), String> {
        if self.unconnected.is_empty() {
            return Ok(());
        }
        // Like the view, it is a folder that the repository's settings have no say in.
        let elsewhere =
            tempfile::tempdir().map_err(|error| format!("no temporary folder can be made: {error}"))?;
        let (workspace, elsewhere) = (&*self.workspace, elsewhere.path());
        let mut connecting = Vec::new();
        for (id, members) in &self.unconnected {
            let provider = workspace.registry.find(id)?;
            let directory =
                if provider.skips_the_view() { &workspace.repository.directory } else { elsewhere };
            let unusable = |reason: String| {
                format!("{} cannot be used: {}", members[0].label, workspace.secrets.redact(&reason))
            };
            connecting.push(async move { provider.connect(launcher, directory).await.map_err(unusable) });
        }
        for (members, agent) in self.unconnected.values().zip(try_join_all(connecting).await?) {
            self.services.agents.extend(members.iter().map(|member| (member.name.clone(), agent.clone())));
        }
        Ok(())
    }
}
