//! From `--agents`, `--model` and their kin to a roster.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::AgentChoices;
use super::config::{AgentConfig, Config};
use crate::providers::{Provider, Registry, Transport};
use crate::text::{one_line, quoted};
use crate::workflow::{JEV, Judges, Juror, Member, Roster, check_agent_name};

/// The provider of an agent that the library's user brings.
pub const OWN_PROVIDER: &str = "(library)";

const DEFAULT_AGENTS: [&str; 2] = ["codex", "claude"];
const MOST_AGENTS: usize = 100;

/// Models and efforts go on a command line, and may come from a stranger's config or journal.
fn check_member(member: &Member, provider: &Provider) -> Result<(), String> {
    let Member { name, model, effort, review_effort, .. } = member;
    for (what, value) in [("model", model), ("effort", effort), ("effort", review_effort)] {
        if value.as_ref().is_some_and(|value| {
            value.is_empty() || value.starts_with('-') || value.contains(char::is_control)
        }) {
            return Err(format!(
                "`{}` cannot be the {what} of `{name}`",
                one_line(value.as_deref().unwrap_or_default(), 60)
            ));
        }
    }
    if effort.is_some() | review_effort.is_some() && !provider.takes_effort() {
        return Err(format!(
            "`{name}` takes no effort setting; the provider `{}` declares none",
            provider.id
        ));
    }
    match &provider.transport {
        Transport::Cli(cli) if model.is_some() && cli.model.is_none() => {
            Err(format!("`{name}` takes no model; the provider `{}` declares none", provider.id))
        }
        Transport::Cli(_) => Ok(()),
        Transport::Chat(chat) => effort.iter().chain(review_effort).try_for_each(|level| {
            chat.check_effort(level)
                .map_err(|why| format!("`{}` cannot be the effort of `{name}`: {why}", one_line(level, 60)))
        }),
    }
}

/// Checks a roster that comes from a journal. `is_supplied` names the agents that the caller brings.
pub fn check_recorded(
    roster: &Roster,
    registry: &Registry,
    is_supplied: impl Fn(&str) -> bool,
) -> Result<(), String> {
    roster.everyone().filter(|member| !is_supplied(&member.name)).try_for_each(|member| {
        if member.provider == OWN_PROVIDER {
            return Err(format!(
                "`{}` is an agent from the program that began this run, so only that program can resume it",
                member.name
            ));
        }
        let provider = registry
            .find(&member.provider)
            .map_err(|reason| format!("{reason} (pass --providers as the run did)"))?;
        check_agent_name(&member.name).and(check_member(member, provider))
    })
}

fn member(
    provider: &str,
    name: &str,
    config: Option<&AgentConfig>,
    registry: &Registry,
) -> Result<Member, String> {
    let provider = registry.find(provider)?;
    check_agent_name(name)?;
    if name != provider.id && registry.find(name).is_ok() {
        return Err(format!(
            "`{name}` cannot name an agent of `{}`: it is another provider's id",
            provider.id
        ));
    }
    let config = config
        .filter(|config| config.provider.as_deref().unwrap_or(name).trim().eq_ignore_ascii_case(&provider.id))
        .cloned()
        .unwrap_or_default();
    let trimmed = |setting: Option<String>| setting.map(|text| text.trim().to_owned());
    Ok(Member {
        name: name.into(),
        label: if name == provider.id {
            provider.label.clone()
        } else {
            format!("{} ({name})", provider.label)
        },
        provider: provider.id.clone(),
        has_default_model: config.model.is_none(),
        model: trimmed(config.model).or(provider.default_model().map(str::to_owned)),
        effort: trimmed(config.effort),
        review_effort: trimmed(config.review_effort),
        reads_repo: provider.reads_repo(),
    })
}

/// One agent, from a spec such as `codex` or `codex:sol`.
pub fn agent(spec: &str, model: Option<String>, registry: &Registry) -> Result<Member, String> {
    let spec = spec.to_lowercase();
    let (provider, name) = provider_and_name(&spec);
    let config = AgentConfig { provider: Some(provider.into()), model, ..AgentConfig::default() };
    let member = member(provider, name, Some(&config), registry)?;
    check_member(&member, registry.find(provider)?)?;
    Ok(member)
}

fn provider_and_name(spec: &str) -> (&str, &str) {
    let (provider, name) = spec.split_once(':').unwrap_or((spec, spec));
    (provider.trim(), name.trim())
}

pub fn roster(choices: &AgentChoices, config: &Config, registry: &Registry) -> Result<Roster, String> {
    let configured = &config.agents;
    let configured_judge = config.judge.as_deref();
    let config = |name: &str| {
        configured.iter().find(|(key, _)| key.trim().eq_ignore_ascii_case(name)).map(|(_, config)| config)
    };
    let mut agents: Vec<Member> = Vec::new();
    for spec in specs(choices, configured) {
        let spec = spec.to_lowercase();
        let (provider, name) = provider_and_name(&spec);
        if agents.iter().any(|member| member.name == name) {
            return Err(format!(
                "the agent `{name}` is listed twice; to run a provider twice, \
                     name each: {provider}:one,{provider}:two"
            ));
        }
        if agents.len() == MOST_AGENTS {
            return Err(format!("a run can have at most {MOST_AGENTS} agents"));
        }
        agents.push(member(provider, name, config(name), registry)?);
    }

    let players = agents.len();
    let judges = judge_names(choices.judge.as_deref().or(configured_judge))?;
    let mut servers = HashMap::new();
    for name in &judges {
        if agents.iter().any(|member| member.name == *name) {
            continue;
        }
        if name == JEV {
            servers.insert(name, Juror::jev());
        } else if let Some(server) = registry.declared_judge(name) {
            servers.insert(name, Juror::Server { name: name.clone(), label: server.label.clone() });
        } else if registry.find(name).is_ok() {
            // A provider can judge without drafting.
            agents.push(member(name, name, config(name), registry)?);
        } else {
            let names = quoted(agents[..players].iter().map(|member| &member.name));
            return Err(format!("the judge `{name}` is neither a provider nor one of the agents, {names}"));
        }
    }
    apply_overrides(choices, &mut agents)?;
    agents.iter().try_for_each(|member| check_member(member, registry.find(&member.provider)?))?;
    let agent = |name: &String| agents.iter().find(|member| member.name == *name).cloned().map(Juror::Agent);
    let judges =
        Judges::new(judges.iter().filter_map(|name| servers.remove(name).or_else(|| agent(name))).collect());
    agents.truncate(players);
    Ok(Roster { agents, judges })
}

fn judge_names(list: Option<&str>) -> Result<Vec<String>, String> {
    let mut names = Vec::new();
    for name in list.into_iter().flat_map(|list| list.split(',')).map(|name| name.trim().to_lowercase()) {
        if names.contains(&name) {
            return Err(format!("the judge `{}` is listed twice", one_line(&name, 40)));
        }
        names.push(name);
    }
    Ok(names)
}

/// The ids of the providers that these flags name.
pub fn typed_providers(choices: &AgentChoices) -> Vec<String> {
    providers_of(&choices.agents, choices.judge.as_deref())
}

/// The ids of the providers that a run under this config would use.
pub fn configured_providers(config: &Config) -> Vec<String> {
    providers_of(&specs(&AgentChoices::default(), &config.agents), config.judge.as_deref())
}

fn providers_of(agents: &[String], judges: Option<&str>) -> Vec<String> {
    let judges = judges.into_iter().flat_map(|list| list.split(','));
    agents.iter().map(String::as_str).chain(judges).map(provider_of).collect()
}

/// `codex:sol` names `codex`.
pub fn provider_of(spec: &str) -> String {
    spec.split(':').next().unwrap_or(spec).trim().to_lowercase()
}

fn specs(choices: &AgentChoices, configured: &IndexMap<String, AgentConfig>) -> Vec<String> {
    let typed: Vec<_> = choices.agents.iter().filter(|spec| !spec.trim().is_empty()).cloned().collect();
    let from_config = configured
        .iter()
        .map(|(name, config)| format!("{}:{name}", config.provider.as_ref().unwrap_or(name)))
        .collect();
    [typed, from_config]
        .into_iter()
        .find(|specs: &Vec<_>| !specs.is_empty())
        .unwrap_or(DEFAULT_AGENTS.map(String::from).into())
}

fn apply_overrides(choices: &AgentChoices, agents: &mut [Member]) -> Result<(), String> {
    type Setting = fn(&mut Member) -> &mut Option<String>;
    let flags: [(_, _, Setting); 3] = [
        ("--model", &choices.model, |member| {
            member.has_default_model = false;
            &mut member.model
        }),
        ("--effort", &choices.effort, |member| &mut member.effort),
        ("--review-effort", &choices.review_effort, |member| &mut member.review_effort),
    ];
    for (flag, overrides, setting) in flags {
        for typed in overrides {
            let (name, value) = typed
                .split_once('=')
                .ok_or_else(|| format!("{flag} takes NAME=VALUE, as in {flag} {}={typed}", agents[0].name))?;
            let name = name.trim().to_lowercase();
            let Some(index) = agents.iter().position(|member| member.name == name) else {
                let named: Vec<_> = agents
                    .iter()
                    .filter(|member| member.provider == name)
                    .map(|member| &member.name)
                    .collect();
                return Err(if named.is_empty() {
                    format!(
                        "{flag} names `{name}`, which is not among the agents, {}",
                        quoted(agents.iter().map(|member| &member.name))
                    )
                } else {
                    format!("{flag} names the provider `{name}`; name one of its agents, {}", quoted(named))
                });
            };
            *setting(&mut agents[index]) = Some(value.trim().into());
        }
    }
    Ok(())
}
