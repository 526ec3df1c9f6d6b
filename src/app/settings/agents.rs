//! From `--agents`, `--model` and their kin to a roster.

use indexmap::IndexMap;

use super::file::AgentConfig;
use crate::providers::{Provider, Registry, Transport};
use crate::text::{one_line, quoted};
use crate::workflow::{Member, Roster};

const DEFAULT_AGENTS: [&str; 2] = ["codex", "claude"];
const MOST_AGENTS: usize = 100;

/// What was typed. Each override is `NAME=VALUE`.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct AgentChoices {
    /// The agents, comma-separated; `codex:sol` runs a provider under a name [default: codex,claude]
    #[arg(short, long, value_name = "PROVIDER[:NAME],…", value_delimiter = ',')]
    pub agents: Vec<String>,
    /// An agent's model; repeatable
    #[arg(short, long, value_name = "NAME=MODEL")]
    pub model: Vec<String>,
    /// An agent's reasoning effort; repeatable
    #[arg(short, long, value_name = "NAME=LEVEL")]
    pub effort: Vec<String>,
    /// Its effort for reviews and the merge; repeatable
    #[arg(long, value_name = "NAME=LEVEL")]
    pub review_effort: Vec<String>,
    /// Have an agent judge in place of Jev, so that no TypeSafe key is needed; `jev` undoes a config's choice
    #[arg(long, value_name = "AGENT")]
    pub judge: Option<String>,
}

/// A name becomes a file name and an option of the judge's.
pub fn check_agent_name(name: &str) -> Result<(), String> {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    let numbered_device = name.len() == 4
        && (name.starts_with("com") || name.starts_with("lpt"))
        && name.ends_with(|c: char| c.is_ascii_digit());
    if !name.starts_with(|c: char| c.is_ascii_lowercase()) || !name.chars().all(allowed) || name.len() > 24 {
        Err(format!(
            "`{}` cannot name an agent: use a letter, then letters, digits or `-`, 24 at most",
            one_line(name, 40)
        ))
    } else if numbered_device || ["auto", "none", "tie", "con", "prn", "aux", "nul"].contains(&name) {
        Err(format!("`{name}` cannot name an agent: the word is reserved"))
    } else {
        Ok(())
    }
}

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
        _ => Ok(()),
    }
}

/// Checks a roster that comes from a journal.
pub fn check_recorded(roster: &Roster, registry: &Registry) -> Result<(), String> {
    roster.everyone().try_for_each(|member| {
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
        .filter(|config| config.provider.as_deref().unwrap_or(name).eq_ignore_ascii_case(&provider.id))
        .cloned()
        .unwrap_or_default();
    let default_model =
        if let Transport::Chat(chat) = &provider.transport { chat.model.clone() } else { None };
    Ok(Member {
        name: name.into(),
        label: if name == provider.id {
            provider.label.clone()
        } else {
            format!("{} ({name})", provider.label)
        },
        provider: provider.id.clone(),
        model: config.model.or(default_model),
        effort: config.effort,
        review_effort: config.review_effort,
        reads_repo: matches!(provider.transport, Transport::Cli(_)),
    })
}

impl AgentChoices {
    pub fn roster(
        &self,
        configured: &IndexMap<String, AgentConfig>,
        configured_judge: Option<&str>,
        registry: &Registry,
    ) -> Result<Roster, String> {
        let config = |name: &str| {
            configured.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, config)| config)
        };
        let mut agents: Vec<Member> = Vec::new();
        for spec in self.specs(configured) {
            let spec = spec.to_lowercase();
            let (provider, name) = spec.split_once(':').unwrap_or((&spec, &spec));
            let (provider, name) = (provider.trim(), name.trim());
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

        let is_agent = |name: &str| agents.iter().any(|member| member.name == name);
        let judge = self
            .judge
            .as_deref()
            .or(configured_judge)
            .map(str::to_lowercase)
            .filter(|judge| judge != "jev" || is_agent("jev"));
        let players = agents.len();
        // A provider can judge without drafting.
        if let Some(judge) = judge.as_ref().filter(|judge| !is_agent(judge)) {
            let names = quoted(agents.iter().map(|member| &member.name));
            registry.find(judge).map_err(|_| {
                format!("the judge `{judge}` is neither a provider nor one of the agents, {names}")
            })?;
            agents.push(member(judge, judge, config(judge), registry)?);
        }
        self.apply_overrides(&mut agents)?;
        agents.iter().try_for_each(|member| check_member(member, registry.find(&member.provider)?))?;
        let judge = agents.iter().find(|member| Some(&member.name) == judge.as_ref()).cloned();
        agents.truncate(players);
        Ok(Roster { agents, judge })
    }

    fn specs(&self, configured: &IndexMap<String, AgentConfig>) -> Vec<String> {
        let typed: Vec<_> = self.agents.iter().filter(|spec| !spec.trim().is_empty()).cloned().collect();
        let from_config = configured
            .iter()
            .map(|(name, config)| format!("{}:{name}", config.provider.as_ref().unwrap_or(name)))
            .collect();
        [typed, from_config]
            .into_iter()
            .find(|specs: &Vec<_>| !specs.is_empty())
            .unwrap_or(DEFAULT_AGENTS.map(String::from).into())
    }

    fn apply_overrides(&self, agents: &mut [Member]) -> Result<(), String> {
        type Slot = fn(&mut Member) -> &mut Option<String>;
        let flags: [(_, _, Slot); 3] = [
            ("--model", &self.model, |member| &mut member.model),
            ("--effort", &self.effort, |member| &mut member.effort),
            ("--review-effort", &self.review_effort, |member| &mut member.review_effort),
        ];
        for (flag, overrides, slot) in flags {
            for typed in overrides {
                let (name, value) = typed.split_once('=').ok_or_else(|| {
                    format!("{flag} takes NAME=VALUE, as in {flag} {}={typed}", agents[0].name)
                })?;
                let name = name.trim().to_lowercase();
                let Some(index) = agents.iter().position(|member| member.name == name) else {
                    let named: Vec<_> = agents
                        .iter()
                        .filter(|member| member.provider == name)
                        .map(|member| &member.name)
                        .collect();
                    return Err(match named.is_empty() {
                        true => format!(
                            "{flag} names `{name}`, which is not among the agents, {}",
                            quoted(agents.iter().map(|member| &member.name))
                        ),
                        false => format!(
                            "{flag} names the provider `{name}`; name one of its agents, {}",
                            quoted(named)
                        ),
                    });
                };
                *slot(&mut agents[index]) = Some(value.trim().into());
            }
        }
        Ok(())
    }
}
