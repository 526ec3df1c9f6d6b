//! `fetch`

use super::{Exit, REFUSED, console, open};
use crate::authoring::fetch::{Abilities, Fetched, fetch};
use crate::display::progress::note;
use crate::settings::WorkspaceChoices;
use crate::text::{one_line, printable};

const LONGEST_DESCRIPTION: usize = 400;

#[derive(clap::Args)]
pub struct Args {
    /// Each git+URL@REV#PATH, or a workflow that names some [default: the config and the workflows here]
    #[arg(value_name = "ADDRESS|FILE|DIR")]
    targets: Vec<String>,
    #[command(flatten)]
    workspace: WorkspaceChoices,
}

pub fn main(args: Args) -> Exit {
    let Fetched { flows, remarks, refusals } = fetch(&args.targets, &open(&args.workspace)?)?;
    for remark in &remarks {
        note(remark);
    }
    let code = console::print(&flows.iter().map(described).collect::<Vec<_>>().join("\n"))?;
    refusals.iter().for_each(console::refuse);
    if flows.is_empty() && refusals.is_empty() {
        note("nothing here names a flow of another repository");
    }
    Ok(if refusals.is_empty() { code } else { REFUSED })
}

fn described(can: &Abilities) -> String {
    let mut rows = vec![
        vec!["agent calls".into(), can.cost.agent_calls.to_string()],
        vec!["judge calls".into(), can.cost.judge_calls.to_string()],
    ];
    for (what, items) in [
        ("runs on your machine", &can.programs),
        ("runs in the sandbox", &can.confined_programs),
        ("gives programs the keys", &can.keys),
        ("has agents edit a copy in", &can.writing_stages),
        ("reads", &can.reads),
    ] {
        rows.extend(items.iter().map(|item| vec![what.into(), one_line(item, item.len())]));
    }
    let is_harmless =
        can.programs.is_empty() && can.confined_programs.is_empty() && can.writing_stages.is_empty();
    let verdict = if is_harmless { "  It runs no program, and its agents only read.\n" } else { "" };
    let title = format!(
        "{}\n  {}",
        printable(&can.address.to_string()),
        one_line(&can.description, LONGEST_DESCRIPTION)
    );
    format!("{}\n{}{verdict}", title.trim_end(), console::table(rows, "  "))
}
