//! `render`

use std::path::PathBuf;

use super::{Exit, console, open};
use crate::authoring::render::{self, WantedPrompt};
use crate::authoring::scenario;
use crate::display::progress::note;
use crate::platform::Environment;
use crate::settings::locate::{self, Latest};
use crate::settings::selection::select;
use crate::settings::{WorkflowChoices, WorkspaceChoices};

#[derive(clap::Args)]
pub struct Args {
    /// An `ask` stage, or a `call` around one
    stage: String,
    /// Whose prompt [default: the first agent that is asked]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Which of the matching prompts, for a stage that runs several times
    #[arg(long, value_name = "N", default_value = "1")]
    call: std::num::NonZeroUsize,
    /// Take the earlier answers from this scenario [default: made-up ones]
    #[arg(long, value_name = "FILE", conflicts_with = "run")]
    scenario: Option<PathBuf>,
    /// Take them from this run, or from the latest; the prompts are today's
    #[arg(long, value_name = "RUN", num_args = 0..=1)]
    run: Option<Option<PathBuf>>,
    /// With --run, print the prompt as it was sent then
    #[arg(long, requires = "run")]
    as_sent: bool,
    #[command(flatten)]
    flags: WorkflowChoices,
    #[command(flatten)]
    workspace: WorkspaceChoices,
}

pub fn main(args: Args) -> Exit {
    let wanted =
        &WantedPrompt { stage: &args.stage, agent: args.agent.as_deref(), place: args.call.get() - 1 };
    let environment = Environment::of_this_process();
    let rendered = match (&args.run, &args.scenario) {
        (Some(run), _) => {
            let located = locate::run(run.as_deref(), Latest::Paid, &args.workspace, &environment)?;
            if args.as_sent {
                render::as_sent(wanted, &located)
            } else {
                render::with_answers_of(wanted, located, args.flags)
            }
        }
        (_, Some(path)) => {
            let staged = scenario::stage(path, args.flags, &args.workspace, &environment)?;
            render::scripted(wanted, staged.selection, Some(staged.scenario))
        }
        _ => render::scripted(wanted, select(&args.flags, &open(&args.workspace)?)?, None),
    }?;
    note(&format!(
        "{}{}",
        rendered.call,
        if rendered.continues { ", continuing its conversation" } else { "" }
    ));
    console::print(&format!("{}\n", rendered.text.trim_end()))
}
