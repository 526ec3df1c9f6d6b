//! `report`

use std::path::PathBuf;

use super::{Exit, console, locate};
use crate::app::settings::selection::WorkspaceFlags;
use crate::display::progress::warn;
use crate::display::report;
use crate::engine::Progress;
use crate::record::journal::{Recorded, State};
use crate::repository::shown;
use crate::runtime::job::Job;
use crate::runtime::keeper::{Halt, Keeper};
use crate::runtime::session::Session;

#[derive(clap::Args)]
pub struct Args {
    /// A run folder, or its name [default: the latest]
    run: Option<PathBuf>,
    #[command(flatten)]
    place: WorkspaceFlags,
}

pub fn main(args: Args) -> Exit {
    let (folder, place) = locate::run(args.run.as_deref(), locate::Latest::Real, &args.place)?;
    let recorded = Recorded::read(&folder)?;
    let job = Job::recorded(&recorded, &place.repository)?;
    let session = Session::replay(&job.setup, &recorded.entries);
    let halt = match recorded.ending() {
        _ if matches!(session.ended, Some(Ok(_))) => None,
        Some((state, reason)) => Some(Halt { state, reason: reason.unwrap_or_default().into() }),
        None => {
            Some(Halt { state: State::Interrupted, reason: "the run was killed, or is still going".into() })
        }
    };
    let watcher = Box::new(|_, progress: &Progress| {
        if let Progress::Warning { text } = progress {
            warn(text);
        }
    });
    let mut keeper = Keeper::resume(job, session, folder.clone(), None, watcher);
    keeper.publish();
    report::write(&keeper, halt.as_ref())?;
    console::print(&format!("{}\n", shown(&folder.join(report::FILE_NAME))))
}
