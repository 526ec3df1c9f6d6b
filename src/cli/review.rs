//! `review`

use std::path::PathBuf;

use super::flags::{CommonFlags, OwnWorkflowFlags};
use super::{Exit, attempt, ending, stdin};
use crate::launch::{self, ReviewRequest};
use crate::platform::Environment;
use crate::settings::{WorkflowChoices, from_base};

const UNUSED_STDIN: &str = "something is piped in, but `review` takes its diff from git; \
    use `jev-planner -w pr-review` for a piped diff, or pass `</dev/null`";

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: 0 nothing blocks, 3 a severe finding held up, 4 a part was not reviewed.\n\
    `jev-planner explain pr-review` lists the params, such as --set format=github-review."
)]
pub struct Args {
    /// The branch or commit that the change is to go into [default: the default branch]
    base: Option<String>,
    /// The pull request's comments, as GitHub or GitLab lists them; these are not raised again
    #[arg(long, value_name = "FILE")]
    posted: Option<PathBuf>,
    #[command(flatten)]
    workflow: OwnWorkflowFlags,
    #[command(flatten)]
    common: CommonFlags,
}

pub fn main(Args { base, posted, workflow, common }: Args) -> Exit {
    let choices = WorkflowChoices::from(workflow);
    let environment = Environment::of_this_process();
    let from_base = from_base::settings(base.as_deref(), &common.workspace, &choices, &environment)?;
    let workspace = &from_base.workspace;
    let host = common.attempt.host(workspace)?;
    let verbosity = common.attempt.verbosity(workspace);
    if stdin::has_data(&host.cancel, UNUSED_STDIN) {
        return Err(UNUSED_STDIN.into());
    }
    let settings = common.settings(&choices.agents)?;
    let request = ReviewRequest { from_base, agents: choices.agents, settings, posted };
    match attempt::see_through(host, |host| launch::review(request, host))? {
        Some(attempted) => ending::print(attempted, verbosity),
        None => Ok(0),
    }
}
