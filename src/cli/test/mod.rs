//! `test`

mod coverage;
mod expect;
mod suite;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use super::check::{declares_a_workflow, walk, workflow_files};
use super::scenario::TEST_SUFFIXES;
use super::{Exit, FAILED, REFUSED, console};
use crate::app::settings::selection::{WorkflowFlags, WorkspaceFlags};
use crate::display::progress::error;
use crate::workflow::files::{Files, Trust};
use suite::Suite;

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
    let place = WorkspaceFlags { no_config: true, providers: args.providers, ..Default::default() }.open()?;
    let prompts = WorkflowFlags { prompts: args.prompts, ..Default::default() }.prompts(&place)?;
    let files = Files::on_disk(place.repository.clone(), prompts);
    let paths = if args.paths.is_empty() { vec![".".into()] } else { args.paths };
    let mut found = Vec::new();
    for path in &paths {
        let in_path = Some(scenario_files(path)).filter(|files| !files.is_empty());
        found.extend(in_path.ok_or_else(|| format!("there is no *.test.yaml in {}", path.display()))?);
    }
    let mut all = Suite::new(&files, &place.registry);
    for suite in on_every_core(&found, |path| Suite::new(&files, &place.registry).run(path)) {
        all.add(suite);
    }
    // A workflow that no scenario runs counts as well.
    for path in paths.iter().flat_map(|path| workflow_files(path)) {
        let source = files.entry(&path.to_string_lossy(), Path::new(""), Trust::User);
        if source.is_ok_and(|source| declares_a_workflow(&source) && !all.coverage.knows(&source.name)) {
            all.program(Path::new(""), &path.to_string_lossy());
        }
    }
    console::print_styled(&all.listing);
    all.refusals.iter().for_each(console::refuse);
    console::print(&format!("\n{}{} passed, {} failed\n", all.coverage.report(), all.passed, all.failed))?;
    let too_low = args.min_coverage.filter(|least| all.coverage.percent() < *least);
    if let Some(least) = too_low {
        error(&format!("the coverage is below {least}%"));
    }
    let exit = match all.refusals.is_empty() {
        false => REFUSED,
        true if all.failed > 0 || too_low.is_some() => FAILED,
        true => 0,
    };
    // The process ends here, and freeing every workflow would only delay that.
    std::mem::forget(all);
    std::mem::forget(files);
    Ok(exit)
}

/// The results are in the items' order.
fn on_every_core<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        indices.map_while(|index| Some((index, work(items.get(index)?)))).collect::<Vec<_>>()
    };
    let cores = std::thread::available_parallelism().map_or(1, usize::from).min(items.len());
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let workers: Vec<_> =
            (0..cores).map(|_| scope.spawn(|| crate::syntax::on_large_stack(worker))).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

fn scenario_files(path: &Path) -> Vec<PathBuf> {
    match path.extension() {
        _ if path.is_dir() => walk(path, &|name| TEST_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))),
        Some(extension) if extension == "kdl" => vec![path.with_extension("test.yaml")],
        _ => vec![path.into()],
    }
}
