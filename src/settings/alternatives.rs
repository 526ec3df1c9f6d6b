//! What would work on this machine, when a run lacks something. It is proposed, and never taken unasked.

use super::Workspace;
use crate::providers::{Provider, Transport};
use crate::workflow::{Member, Roster};

/// What nobody has chosen, so that something else may be proposed for it.
#[derive(Clone, Copy)]
pub struct MaySuggest {
    pub agents: bool,
    pub a_mode: bool,
}

#[derive(Clone, Copy)]
pub struct Lacks {
    pub an_agent: bool,
    pub the_judge_key: bool,
}

/// The providers whose program is installed, or whose key is set. A server with no key may not be running.
pub fn at_hand(workspace: &Workspace) -> impl Iterator<Item = &Provider> {
    workspace.registry.all().filter(|provider| {
        let is_doubtful = match &provider.transport {
            Transport::Chat(chat) => chat.key_env.is_none() || chat.model.is_none(),
            Transport::Cli(_) => provider.skips_the_view(),
        };
        !is_doubtful && provider.lacks(&workspace.environment).is_none()
    })
}

impl Lacks {
    pub fn flags_that_would_do(
        self,
        may_suggest: MaySuggest,
        roster: &Roster,
        workspace: &Workspace,
    ) -> Option<String> {
        // A judge that was picked stays, so it must not depend on the agents that are replaced.
        let stands_alone = |judge: &Member| at_hand(workspace).any(|provider| provider.id == judge.name);
        if !roster.judges.is_jev_alone() && (self.the_judge_key || !roster.judges.agents().all(stands_alone))
        {
            return None;
        }
        let judged_by =
            |agent: &str| if self.the_judge_key { format!(" --judge {agent}") } else { String::new() };
        if !self.an_agent {
            return Some(judged_by(&roster.agents.last()?.name).trim_start().into());
        }
        let ids: Vec<_> =
            at_hand(workspace).filter(|_| may_suggest.agents).map(|provider| &provider.id).collect();
        Some(match ids[..] {
            [] => return None,
            [only] if may_suggest.a_mode && roster.judges.is_jev_alone() => {
                format!("--agents {only} --mode solo")
            }
            [only] => format!("--agents {only}:one,{only}:two{}", judged_by("two")),
            [first, second, ..] => format!("--agents {first},{second}{}", judged_by(second)),
        })
    }
}
