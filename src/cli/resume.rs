//! `resume`

use std::path::PathBuf;

use super::attempt::{AttemptFlags, Delivery, check_writable, interrupts};
use super::needs::{self, Purpose};
use super::{Exit, block_on, locate, rerun};
use crate::app::settings::check_recorded;
use crate::app::settings::selection::{Workspace, WorkspaceFlags, check_timeout};
use crate::diagnostic::refusal::Refusal;
use crate::display::progress::{Verbosity, note, warn};
use crate::engine::Request;
use crate::platform::process::Launcher;
use crate::record::journal::{Journal, RunOptions, State};
use crate::runtime::job::Job;
use crate::runtime::keeper::Keeper;
use crate::runtime::live::{self, Terms};
use crate::runtime::session::Session;
use crate::text::plural;

#[derive(clap::Args)]
pub struct Args {
    /// A run folder, or its name [default: the latest]
    run: Option<PathBuf>,
    /// Run a program again that was interrupted or failed, and may have done part of its work
    #[arg(long)]
    repeat_exec: bool,
    #[command(flatten)]
    attempt: AttemptFlags,
    #[command(flatten)]
    place: WorkspaceFlags,
}

pub fn main(args: Args) -> Exit {
    let (folder, place) = locate::run(args.run.as_deref(), locate::Latest::Real, &args.place)?;
    let (journal, recorded) = Journal::reopen(&folder)?;
    let job = Job::recorded(&recorded, &place.repository)?;
    let session = Session::replay(&job.setup, &recorded.entries);
    let (options, flags) = (&job.header.options, &args.attempt);
    let delivered = matches!(recorded.ending(), Some((State::Finished, _)));
    let delivery = Delivery {
        json: flags.json().unwrap_or(options.json),
        output: output(flags, options, delivered, &place)?,
        verbosity: flags.verbosity(place.layer.config.verbose),
        max_calls: flags.max_calls.unwrap_or(options.resumed_max_calls()),
        flags,
        place: &args.place,
        repository: &place.repository,
    };
    let watcher = flags.watcher(&job, delivery.verbosity)?;
    let mut keeper =
        Keeper::resume(job.clone(), session, folder.clone(), (!delivered).then_some(journal), watcher);
    let leftovers = Launcher::new(keeper.mark(), Default::default()).kill_leftovers();
    if leftovers > 0 {
        warn(&format!(
            "stopped {leftovers} {} that the run had left behind",
            if leftovers == 1 { "process" } else { "processes" }
        ));
    }
    let described = locate::described(&job.header, &folder);
    if keeper.session.ended.is_some() {
        if delivered && delivery.verbosity > Verbosity::Quiet {
            note(&format!("{described} has finished already"));
        }
        let halt = keeper.end(keeper.session.now, None);
        return delivery.deliver(&keeper, halt);
    }

    locate::check_home(&job.header, &folder, &place, &args.place)?;
    check_continuable(&keeper, &place, args.repeat_exec)?;
    let terms = Terms {
        max_calls: delivery.max_calls,
        timeout: check_timeout(flags.timeout.unwrap_or(options.timeout))?,
        decisions: flags.decisions(&job.setup.program)?,
        reuse: options
            .rerun
            .as_ref()
            .map(|of| rerun::continued(of, &keeper.session, &place))
            .unwrap_or_default(),
        ..Terms::default()
    };
    let halt = block_on(async {
        let services = needs::services(&job, &place, flags, Purpose::Resume).await?;
        if delivery.verbosity > Verbosity::Quiet {
            let recorded = keeper.session.attempts.iter().filter(|attempt| {
                matches!(attempt.how(), "answered" | "reused") && attempt.call.kind() != "timer"
            });
            note(&format!("resuming {described} from {}", plural(recorded.count(), "recorded answer")));
        }
        Ok::<_, Refusal>(live::drive(&mut keeper, services, terms, &mut interrupts()).await)
    })??;
    delivery.deliver(&keeper, halt)
}

/// A journal may send the result only where a discovered config could. Once delivered, the file may
/// have been edited, so it is not written again unasked.
fn output(
    flags: &AttemptFlags,
    options: &RunOptions,
    delivered: bool,
    place: &Workspace,
) -> Result<Option<PathBuf>, String> {
    let output = match (&flags.output, options.output.as_ref().filter(|_| !delivered)) {
        (Some(path), _) => Some(place.repository.directory.join(path)).filter(|_| path.as_os_str() != "-"),
        (_, Some(path)) => place
            .repository
            .writable(path.as_ref())
            .inspect_err(|why| {
                warn(&format!("the result goes to stdout, not to {path}: {why}; pass --output"))
            })
            .ok(),
        _ => None,
    };
    output.iter().try_for_each(|path| check_writable(path)).map(|()| output.clone())
}

fn check_continuable(keeper: &Keeper, place: &Workspace, repeat_exec: bool) -> Result<(), String> {
    if keeper.job.header.options.scripted {
        return Err(
            "this run is scripted, and real answers must not be mixed into it; run the scenario again".into(),
        );
    }
    check_recorded(&keeper.job.setup.roster, &place.registry)?;
    for call in
        keeper.session.pending.values().filter(|call| !repeat_exec && keeper.session.was_started(&call.id))
    {
        if let Request::Exec { program, .. } = &call.request {
            return Err(format!(
                "`{program}` (stage `{}`) did not finish, and may have \
                 done part of its work; pass --repeat-exec to run it again",
                call.stage
            ));
        }
    }
    Ok(())
}
