//! `doctor`

use super::run::RunFlags;
use super::{Exit, FAILED, block_on, console, open};
use crate::upkeep::doctor::{Diagnosis, examine};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    flags: RunFlags,
}

pub fn main(args: Args) -> Exit {
    let findings = block_on(examine(&args.flags.workflow, &open(&args.flags.common.workspace)?))?;
    let row = |Diagnosis { label, health }: &Diagnosis| match health {
        Ok(found) => vec!["ok".into(), label.clone(), found.clone()],
        Err(problem) => vec!["FAIL".into(), label.clone(), problem.clone()],
    };
    let printed = console::print(&console::table(findings.iter().map(row), ""))?;
    Ok(if findings.iter().any(|finding| finding.health.is_err()) { FAILED } else { printed })
}
