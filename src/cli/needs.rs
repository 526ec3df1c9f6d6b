//! Before the first call: is all that this workflow needs there?

use super::attempt::AttemptFlags;
use crate::app::settings::selection::Workspace;
use crate::diagnostic::refusal::Refusal;
use crate::platform::secrets::variable;
use crate::providers::Transport;
use crate::providers::jev::{KEY_VARIABLE, MISSING_KEY};
use crate::runtime::Services;
use crate::runtime::job::Job;
use crate::text::shell_word;
use crate::workflow::forecast::Forecast;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// `agents_typed`: the command line names the agents.
    NewRun {
        agents_typed: bool,
    },
    Resume,
    /// Nothing will be paid for, so no agent or key is needed.
    Offline,
}

pub async fn services(
    job: &Job,
    place: &Workspace,
    flags: &AttemptFlags,
    purpose: Purpose,
) -> Result<Services, Refusal> {
    let mut forecast = job.vet()?;
    if purpose == Purpose::Resume {
        // The journal has what was read, even if the file is gone.
        forecast.reads.clear();
    }
    let mut services = Services::new(place.repository.clone(), place.registry.keys(), flags.allow_exec);
    services.check(&forecast)?;
    services.person = super::person::at_the_terminal();
    if purpose != Purpose::Offline {
        check_providers(job, &forecast, place, purpose)?;
        services.connect(job, &forecast, &place.registry).await?;
    }
    Ok(services)
}

fn check_providers(
    job: &Job,
    forecast: &Forecast,
    place: &Workspace,
    purpose: Purpose,
) -> Result<(), String> {
    let mut lacking = Vec::new();
    for member in job.needed_agents(forecast) {
        let provider = place.registry.find(&member.provider)?;
        let needs_model = matches!(provider.transport, Transport::Chat(_)) && member.model.is_none();
        lacking.extend(provider.lacks().map(|what| format!("{}: {what}", provider.label)));
        lacking.extend(
            needs_model.then(|| {
                format!("{} has no default model; pass --model {}=MODEL", provider.label, member.name)
            }),
        );
    }
    lacking.dedup();
    let agents_ready = lacking.is_empty();
    let lacks_key = forecast.judges && job.setup.roster.judge.is_none() && variable(KEY_VARIABLE).is_none();
    lacking.extend(lacks_key.then(|| MISSING_KEY.to_owned()));
    if let (false, Purpose::NewRun { agents_typed }) = (lacking.is_empty(), purpose) {
        let flags = workable_flags(job, place, agents_ready, agents_typed, lacks_key);
        let intro = if lacks_key {
            "With an agent as the judge, this needs no key:"
        } else {
            "This works with what you have:"
        };
        lacking.extend(flags.map(|flags| format!("{intro}\n    {}", this_command_with(&flags))));
    }
    if lacking.is_empty() { Ok(()) } else { Err(lacking.join("\n  ")) }
}

/// Flags with which the run would have all that it needs, if there are any.
fn workable_flags(
    job: &Job,
    place: &Workspace,
    agents_ready: bool,
    agents_typed: bool,
    lacks_key: bool,
) -> Option<String> {
    if agents_ready {
        return Some(format!("--judge {}", job.setup.roster.agents.last()?.name));
    }
    let usable = |provider: &&crate::providers::Provider| {
        provider.lacks().is_none()
            && !matches!(&provider.transport, Transport::Chat(chat) if chat.key_env.is_none() || chat.model.is_none())
    };
    let id =
        &place.registry.all().find(usable).filter(|_| !agents_typed && job.setup.roster.judge.is_none())?.id;
    Some(format!("--agents {id}:one,{id}:two{}", if lacks_key { " --judge two" } else { "" }))
}

fn this_command_with(flags: &str) -> String {
    let mut words: Vec<_> =
        std::env::args_os().skip(1).map(|word| shell_word(&word.to_string_lossy())).collect();
    let end_of_options = words.iter().position(|word| word == "--").unwrap_or(words.len());
    words.insert(end_of_options, flags.into());
    format!("jev-planner {}", words.join(" "))
}
