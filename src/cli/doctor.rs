//! `doctor`

use super::run::RunFlags;
use super::{Exit, FAILED, block_on, console, open};
use crate::upkeep::doctor::{Diagnosis, Examination, examine};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    flags: RunFlags,
}

pub fn main(args: Args) -> Exit {
    let Examination { diagnoses, others, flags } =
        block_on(examine(&args.flags.workflow, &open(&args.flags.common.workspace)?))?;
    let row = |Diagnosis { label, health, is_needed }: &Diagnosis| match health {
        Ok(found) => vec!["ok".into(), label.clone(), found.clone()],
        Err(problem) if !is_needed => {
            vec!["--".into(), label.clone(), format!("only building needs it: {problem}")]
        }
        Err(problem) => vec!["FAIL".into(), label.clone(), problem.clone()],
    };
    let mut text = console::table(diagnoses.iter().map(row), "");
    if !others.is_empty() {
        let rows = others.into_iter().map(|(id, summary)| vec![id, summary]);
        text += &format!("\nAlso on this machine, and not checked:\n{}", console::table(rows, "  "));
    }
    if let Some(flags) = flags {
        text += &format!("\nAdd this to a run, and it works with what you have:\n  {flags}\n");
    }
    let printed = console::print(&text)?;
    Ok(if diagnoses.iter().any(|diagnosis| diagnosis.is_needed && diagnosis.health.is_err()) {
        FAILED
    } else {
        printed
    })
}
