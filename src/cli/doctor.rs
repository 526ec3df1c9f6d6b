//! `doctor`

use indexmap::IndexSet;

use super::run::RunFlags;
use super::{Exit, FAILED, block_on, console};
use crate::platform::process::Launcher;
use crate::providers::jev::{self, Jev};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    flags: RunFlags,
}

pub fn main(args: Args) -> Exit {
    let place = args.flags.place.open()?;
    let config = &place.layer.config;
    let roster =
        args.flags.workflow.agents.roster(&config.agents, config.judge.as_deref(), &place.registry)?;
    let ids: IndexSet<_> = roster.everyone().map(|member| &member.provider).collect();
    let providers = ids.into_iter().map(|id| place.registry.find(id)).collect::<Result<Vec<_>, _>>()?;
    let launcher = Launcher::standalone(place.registry.keys());

    let jev = async {
        match (&roster.judge, Jev::from_environment(jev::model(None))) {
            (Some(agent), _) => Ok(format!("not needed, since {} judges", agent.label)),
            (None, Ok(jev)) => jev.health().await,
            (None, Err(reason)) => {
                Err(format!("{reason}, or have an agent judge with --judge {}", roster.agents[0].name))
            }
        }
    };
    let agents = futures_util::future::join_all(providers.iter().map(|provider| provider.health(&launcher)));
    let (agents, jev) = block_on(futures_util::future::join(agents, jev))?;

    let findings: Vec<_> =
        providers.iter().map(|provider| provider.label.as_str()).zip(agents).chain([("Jev", jev)]).collect();
    let rows = findings.iter().map(|(label, health)| {
        let (mark, text) = health.as_ref().map_or_else(|problem| ("FAIL", problem), |found| ("ok", found));
        vec![mark.into(), label.to_string(), launcher.keys.redact(text).into_owned()]
    });
    let printed = console::print(&console::table(rows, ""))?;
    Ok(if findings.iter().any(|(_, health)| health.is_err()) { FAILED } else { printed })
}
