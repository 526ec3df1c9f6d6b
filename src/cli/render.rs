//! `render`

use std::path::PathBuf;

use super::{Exit, console, locate, scenario};
use crate::app::settings::selection::{WorkflowFlags, WorkspaceFlags};
use crate::diagnostic::refusal::Refusal;
use crate::display::progress::note;
use crate::record::journal::Recorded;
use crate::repository::FileIndex;
use crate::runtime::job::Job;
use crate::runtime::keeper::Keeper;
use crate::runtime::scenario::Scenario;
use crate::runtime::scripted;
use crate::runtime::session::Session;
use crate::text::{quoted, suggest};

#[derive(clap::Args)]
pub struct Args {
    /// An `ask` stage, or a `call` around one
    stage: String,
    /// Whose prompt [default: the first agent that is asked]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Which of the matching prompts, for a stage that runs several times
    #[arg(long, value_name = "N", default_value = "1")]
    call: std::num::NonZeroUsize,
    /// Take the earlier answers from this scenario [default: placeholders]
    #[arg(long, value_name = "FILE", conflicts_with = "run")]
    scenario: Option<PathBuf>,
    /// Take them from this run, or from the latest; the prompts are today's
    #[arg(long, value_name = "RUN", num_args = 0..=1)]
    run: Option<Option<PathBuf>>,
    /// With --run, print the prompt as it was sent then
    #[arg(long, requires = "run")]
    as_sent: bool,
    #[command(flatten)]
    flags: WorkflowFlags,
    #[command(flatten)]
    place: WorkspaceFlags,
}

pub fn main(mut args: Args) -> Exit {
    let (job, session) = match args.run.take() {
        Some(run) => replayed(run, &mut args)?,
        None => played(&mut args)?,
    };
    let asks = || session.calls.iter().filter_map(|call| Some((call, call.prompt()?)));
    let wanted = |agent: &str| args.agent.as_ref().is_none_or(|wanted| wanted.eq_ignore_ascii_case(agent));
    let matching: Vec<_> =
        asks().filter(|(call, prompt)| call.is_within(&args.stage) && wanted(&prompt.agent)).collect();
    if let Some((call, prompt)) = matching.get(args.call.get() - 1) {
        note(&format!(
            "{}{}",
            call.id,
            if prompt.history.is_empty() { "" } else { ", continuing its conversation" }
        ));
        return console::print(&format!("{}\n", prompt.text.trim_end()));
    }
    let stages: Vec<_> = job.setup.program.stages().map(|stage| &stage.name.text).collect();
    Err(match &session.ended {
        _ if !stages.contains(&&args.stage) => {
            format!("there is no stage `{}`; {}", args.stage, suggest(&args.stage, stages))
        }
        Some(Err(failure)) if matching.is_empty() => format!(
            "the run ends first, in the stage `{}`: {}; give it a --scenario",
            failure.stage, failure.reason
        ),
        _ => format!(
            "this run sends no such prompt, only {}; a --scenario can steer it",
            quoted(asks().take(30).map(|(call, _)| &call.id))
        ),
    }
    .into())
}

fn replayed(run: Option<PathBuf>, args: &mut Args) -> Result<(Job, Session), Refusal> {
    let (folder, mut place) = locate::run(run.as_deref(), locate::Latest::Paid, &args.place)?;
    let recorded: Recorded = Recorded::read(&folder)?;
    let job = if args.as_sent {
        Job::recorded(&recorded, &place.repository)?
    } else {
        locate::adopt_settings(&mut place, &recorded.header, &folder);
        args.flags.agents.agents = locate::agent_specs(&recorded.header);
        let selection = args.flags.select(&place)?;
        let header = selection.header(recorded.header.task.clone());
        let header = crate::record::journal::Header { options: recorded.header.options.clone(), ..header };
        Job::new(selection.program, header, FileIndex::of(place.repository.clone()), &recorded.entries)?
    };
    let session = Session::replay(&job.setup, &recorded.entries);
    Ok((job, session))
}

fn played(args: &mut Args) -> Result<(Job, Session), Refusal> {
    let (selection, mut scenario) = match &args.scenario {
        Some(path) => scenario::select(path, &args.place, &mut args.flags)
            .map(|(_, selection, scenario)| (selection, scenario))?,
        None => (args.flags.select(&args.place.open()?)?, Scenario::default()),
    };
    let mut header = selection.header(scenario.task.clone().unwrap_or("(the task)".into()));
    header.roster.judge = None;
    let job = Job::new(selection.program, header, FileIndex::scripted(scenario.files.keys().cloned()), &[])?;
    // With no scenario, the gates go one way and then, if that misses the stage, the other.
    let mut play = |high| {
        scenario.improvise = args.scenario.is_none().then_some(high);
        let mut keeper = Keeper::in_memory(job.clone(), Box::new(|_, _| {}));
        scripted::play(&mut keeper, &scenario);
        keeper.session
    };
    let reaches = |session: &Session| {
        session.calls.iter().any(|call| call.prompt().is_some() && call.is_within(&args.stage))
    };
    let session = Some(play(false)).filter(reaches).unwrap_or_else(|| play(true));
    Ok((job, session))
}
