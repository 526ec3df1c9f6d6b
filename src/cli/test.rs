//! `test`

use std::path::PathBuf;

use ::console::style;

use super::{Exit, FAILED, REFUSED, console, open};
use crate::authoring::test::{TestedScenario, test};
use crate::display::progress::error;
use crate::settings::WorkspaceChoices;
use crate::text::printable;

#[derive(clap::Args)]
pub struct Args {
    /// Scenario files, or folders to search for *.test.yaml [default: the current folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Fail unless the scenarios take this share of the workflows' edges
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    min_coverage: Option<f64>,
    /// A folder of prompts that replace those of the same file name
    #[arg(long, value_name = "DIR")]
    prompts: Option<PathBuf>,
    /// More providers, for scenarios whose agents need them
    #[arg(long, value_name = "FILE")]
    providers: Option<PathBuf>,
}

fn percent(typed: &str) -> Result<f64, &'static str> {
    typed
        .trim_end_matches('%')
        .parse()
        .ok()
        .filter(|share| (0.0..=100.0).contains(share))
        .ok_or("it must be from 0 to 100")
}

pub fn main(args: Args) -> Exit {
    let workspace =
        open(&WorkspaceChoices { no_config: true, providers: args.providers, ..Default::default() })?;
    let paths = if args.paths.is_empty() { vec![".".into()] } else { args.paths };
    let tested = test(&paths, args.prompts.as_ref(), &workspace)?;
    console::print_styled(&tested.scenarios.iter().map(lines).collect::<String>());
    tested.refusals.iter().for_each(console::refuse);
    let passed = tested.scenarios.iter().filter(|scenario| scenario.faults.is_empty()).count();
    let failed = tested.scenarios.len() - passed + tested.unreadable_files;
    // What could not be read has no edges to count.
    let coverage = Some(&tested.coverage).filter(|_| tested.refusals.is_empty());
    let report = coverage.map(|coverage| coverage.report()).unwrap_or_default();
    console::print(&format!("\n{report}{passed} passed, {failed} failed\n"))?;
    let too_low =
        args.min_coverage.filter(|least| coverage.is_some_and(|coverage| coverage.percent() < *least));
    if let Some(least) = too_low {
        error(&format!("the coverage is below {least}%"));
    }
    Ok(match tested.refusals.is_empty() {
        false => REFUSED,
        true if failed > 0 || too_low.is_some() => FAILED,
        true => 0,
    })
}

fn lines(TestedScenario { file, name, faults }: &TestedScenario) -> String {
    let mark = if faults.is_empty() { style("ok  ").green() } else { style("FAIL").red().bold() };
    let faults =
        faults.iter().flat_map(|fault| fault.lines()).map(|line| format!("       {}\n", printable(line)));
    format!("{mark} {}: {name}\n{}", printable(file), faults.collect::<String>())
}
