//! `runs`

use super::{Exit, console, open};
use crate::settings::WorkspaceChoices;
use crate::text::{duration, one_line};
use crate::upkeep::runs::{ListedRun, list};

#[derive(clap::Args)]
pub struct Args {
    /// Print them as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    workspace: WorkspaceChoices,
}

pub fn main(args: Args) -> Exit {
    let runs = list(&open(&args.workspace)?)?;
    if args.json {
        return console::print(&format!("{:#}\n", serde_json::json!(runs)));
    }
    if runs.is_empty() {
        return console::print("There are no runs here yet.\n");
    }
    let titles = ["RUN", "BRANCH", "WORKFLOW", "STATE", "TIME", "CALLS", "TASK"].map(String::from).into();
    console::print(&console::table([titles].into_iter().chain(runs.iter().map(row)), ""))
}

pub fn row(ListedRun { run, state, summary, error, .. }: &ListedRun) -> Vec<String> {
    let name = one_line(run, 40);
    let blank = String::new;
    let Some(run) = summary else {
        return vec![
            name,
            blank(),
            blank(),
            state.to_string(),
            blank(),
            blank(),
            one_line(error.as_deref().unwrap_or_default(), 200),
        ];
    };
    let state = format!("{state}{}", if run.scripted { " (scripted)" } else { "" });
    vec![
        name,
        one_line(run.branch.as_deref().unwrap_or_default(), 24),
        one_line(&run.workflow, 24),
        state,
        duration(run.total_ms),
        run.agent_calls.to_string(),
        one_line(&run.task, 60),
    ]
}
