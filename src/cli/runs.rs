//! `runs`

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::{Exit, console, open};
use crate::settings::WorkspaceChoices;
use crate::text::{duration, one_line, plural};
use crate::upkeep::runs::{ListedRun, list};
use crate::upkeep::spending::{Account, since};

#[derive(clap::Args)]
pub struct Args {
    /// Print them as JSON
    #[arg(long)]
    json: bool,
    /// Only those of the last so many days, or since a date in UTC, with their total and that of evaluations
    #[arg(long, value_name = "DAYS|DATE", value_parser = start_of)]
    since: Option<Timestamp>,
    #[command(flatten)]
    workspace: WorkspaceChoices,
}

fn start_of(typed: &str) -> Result<Timestamp, &'static str> {
    let start = match typed.trim_end_matches(['d', 'D']).parse::<u16>() {
        Ok(days) => Timestamp::now().checked_sub(SignedDuration::from_hours(i64::from(days) * 24)),
        Err(_) => format!("{typed}T00:00Z").parse(),
    };
    start.map_err(|_| "write a number of days, such as 30, or a date, such as 2027-01-01")
}

pub fn main(args: Args) -> Exit {
    let workspace = open(&args.workspace)?;
    let (json, text) = match args.since {
        Some(start) => {
            let account = since(start, &workspace)?;
            (json!(account), account_as_text(&account))
        }
        None => {
            let runs = list(&workspace)?;
            (json!(runs), if runs.is_empty() { "There are no runs here yet.\n".into() } else { table(&runs) })
        }
    };
    console::print(&if args.json { format!("{json:#}\n") } else { text })
}

fn table(runs: &[ListedRun]) -> String {
    let titles =
        ["RUN", "BRANCH", "WORKFLOW", "STATE", "TIME", "CALLS", "COST", "TASK"].map(String::from).into();
    console::table([titles].into_iter().chain(runs.iter().map(row)), "")
}

fn account_as_text(Account { runs, evaluation_runs, evaluation_usd, usd }: &Account) -> String {
    let listed = if runs.is_empty() { String::new() } else { table(runs) + "\n" };
    let evaluations = match evaluation_runs {
        0 => String::new(),
        count => format!(" and {} ({})", plural(*count, "evaluation run"), evaluation_usd.as_dollars()),
    };
    format!("{listed}Total of {}{evaluations}: {}\n", plural(runs.len(), "run"), usd.as_dollars())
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
        run.usd.as_dollars(),
        one_line(&run.task, 60),
    ]
}
