//! `runs`

use std::path::Path;

use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::{Exit, console, locate};
use crate::app::settings::selection::WorkspaceFlags;
use crate::engine::Outcome;
use crate::record::folder;
use crate::record::journal::{self, Entry, Recorded};
use crate::repository::shown;
use crate::text::{duration, one_line};

#[derive(clap::Args)]
pub struct Args {
    /// Print them as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    place: WorkspaceFlags,
}

/// Only what a listing needs of a header.
#[derive(Deserialize)]
struct Heading {
    workflow: String,
    task: String,
    started: String,
    options: journal::RunOptions,
}

pub fn main(args: Args) -> Exit {
    let runs: Vec<_> =
        folder::list(&locate::parents(&args.place.open()?)?).iter().map(|folder| describe(folder)).collect();
    if args.json {
        return console::print(&format!("{:#}\n", Json::from(runs)));
    }
    if runs.is_empty() {
        return console::print("There are no runs here yet.\n");
    }
    let row = |run: &Json| {
        let text = |key: &str, limit| one_line(run[key].as_str().unwrap_or_default(), limit);
        let state =
            format!("{}{}", text("state", 20), if run["scripted"] == true { " (scripted)" } else { "" });
        let [time, calls] = [
            run["totalMs"].as_u64().map(duration),
            run["agentCalls"].as_u64().map(|calls| calls.to_string()),
        ]
        .map(Option::unwrap_or_default);
        vec![
            text("run", 40),
            text("workflow", 24),
            state,
            time,
            calls,
            text("task", 60) + &text("error", 200),
        ]
    };
    let titles = ["RUN", "WORKFLOW", "STATE", "TIME", "CALLS", "TASK"].map(String::from).into();
    console::print(&console::table([titles].into_iter().chain(runs.iter().map(row)), ""))
}

fn describe(folder: &Path) -> Json {
    let (name, path) = (folder::name(folder), shown(folder));
    let run = match Recorded::<Heading>::read(folder) {
        Ok(run) => run,
        Err(error) => {
            return json!({"run": name, "folder": path, "state": "unreadable", "error": error});
        }
    };
    let (mut calls, mut total_ms, mut paid) = (0u64, 0, std::collections::HashSet::new());
    for entry in &run.entries {
        match entry {
            Entry::Started(started) if started.kind == "ask" && !started.reused => {
                calls += 1;
                paid.insert(&started.call);
            }
            Entry::Event(event) => {
                total_ms = event.at;
                calls = calls.saturating_sub(u64::from(
                    matches!(event.outcome, Outcome::Lost) && paid.contains(&event.call),
                ));
            }
            Entry::Ended { at, .. } => total_ms = *at,
            _ => {}
        }
    }
    let state = if journal::is_live(folder) {
        "running".into()
    } else {
        run.ending().map_or("killed".into(), |(state, _)| state.name())
    };
    json!({
        "run": name,
        "folder": path,
        "workflow": run.header.workflow,
        "state": state,
        "scripted": run.header.options.scripted,
        "started": run.header.started,
        "totalMs": total_ms,
        "agentCalls": calls,
        "task": one_line(&run.header.task, 500),
    })
}
