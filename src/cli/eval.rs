//! `eval` and `eval init`

use std::path::PathBuf;

use clap::builder::RangedU64ValueParser;
use indicatif::{ProgressBar, ProgressStyle};

use super::{Exit, INTERRUPTED, attempt, block_on, console, open};
use crate::diagnostic::refusal::Refusal;
use crate::display::evaluation::{brief, table};
use crate::display::progress::{error, note, warn};
use crate::eval::{EvalSettings, Evaluated, Evaluator, Price, init};
use crate::launch::FAILED;
use crate::platform::CancelHandle;
use crate::platform::echo::SilentControlKeys;
use crate::platform::paths::shown;
use crate::platform::signals::cancel_on_signals;
use crate::record::evaluation::{Graded, LeftOut, Standing};
use crate::settings::{AttemptSettings, Workspace, WorkspaceChoices};
use crate::text::plural;
use crate::workflow::budget::DEFAULT_MAX_CALLS;
use crate::workflow::forecast::Bounds;

const WORSE: u8 = 3;
/// Each run's report has all of its own.
const MOST_WARNINGS: usize = 10;

fn count() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=10_000)
}

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// The evaluation file
    #[arg(required = true)]
    file: Option<PathBuf>,
    /// Show what it can cost, and call nobody
    #[arg(long)]
    dry_run: bool,
    /// Add a variant of the baseline for each value of this param; repeatable
    #[arg(long, value_name = "NAME=A,B,…")]
    sweep: Vec<String>,
    /// Draw each case's answers this many times
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = count())]
    repeat: usize,
    /// The most runs at once
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = count())]
    jobs: usize,
    /// The most agent calls to pay for, over all runs
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_CALLS)]
    max_calls: u64,
    /// The most dollars to spend, over all runs
    #[arg(long, value_name = "DOLLARS", value_parser = attempt::dollars, allow_negative_numbers = true)]
    max_usd: Option<f64>,
    /// The time for each call [default: 600]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<f64>,
    /// The agents of the variants that name none [default: your own config's, or codex,claude]
    #[arg(short, long, value_name = "PROVIDER[:NAME],…", value_delimiter = ',')]
    agents: Vec<String>,
    /// Who judges in place of Jev, in the variants too; several are averaged
    #[arg(long, value_name = "AGENT")]
    judge: Option<String>,
    /// Leave out the scores that need a judge
    #[arg(long)]
    no_judge: bool,
    /// Try the runs again that failed before
    #[arg(long)]
    retry_failed: bool,
    /// Let `exec` stages run programs
    #[arg(long)]
    allow_exec: bool,
    /// Exit with 3 if a variant is shown to be worse than the baseline
    #[arg(long)]
    fail_if_worse: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    place: RepositoryFlags,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print an evaluation file with cases from the git history
    Init(InitArgs),
}

#[derive(clap::Args)]
struct InitArgs {
    /// How many commits to make cases of
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = count())]
    from_git: usize,
    /// Take only commits for which this command fails before and passes after; it runs in the sandbox
    #[arg(long, value_name = "COMMAND")]
    test: Option<String>,
    /// Make cases for reviews, of the commits that a later one fixed
    #[arg(long, conflicts_with = "test")]
    reviews: bool,
    #[command(flatten)]
    place: RepositoryFlags,
}

#[derive(clap::Args)]
struct RepositoryFlags {
    /// The repository [default: the current folder]
    #[arg(short = 'C', long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// More providers, in the form of the built-in registry
    #[arg(long, value_name = "FILE")]
    providers: Option<PathBuf>,
}

impl RepositoryFlags {
    /// Each variant is a config of its own.
    fn open(self) -> Result<Workspace, Refusal> {
        open(&WorkspaceChoices { cwd: self.cwd, providers: self.providers, config: None, no_config: true })
    }
}

fn say_left_out(LeftOut { name, reason }: &LeftOut) {
    warn(&format!("the case `{name}` is left out, since {reason}"));
}

fn print_a_file(InitArgs { from_git, test, reviews, place }: InitArgs) -> Exit {
    let workspace = place.open()?;
    let written = match &test {
        Some(test) => block_on(async {
            let cancel = CancelHandle::new();
            cancel_on_signals(&cancel).await;
            note("running the tests of each commit that could make a case");
            init::tested(test, from_git, &workspace, &cancel, &say_left_out).await
        })?,
        None if reviews => init::reviews(&workspace.repository, from_git)?,
        None => init::plans(&workspace.repository, from_git)?,
    };
    if written.cases < from_git {
        note(&format!("the history has only {}", plural(written.cases, "suitable commit")));
    }
    console::print(&written.text)
}

pub fn main(args: Args) -> Exit {
    if let Some(Command::Init(args)) = args.command {
        return print_a_file(args);
    }
    let workspace = args.place.open()?;
    let typed = AttemptSettings { max_usd: args.max_usd, ..AttemptSettings::default() };
    let settings = EvalSettings {
        file: args.file.unwrap_or_default(),
        sweeps: args.sweep,
        repeats: args.repeat,
        jobs: args.jobs,
        max_calls: args.max_calls,
        max_usd: typed.max_usd(&workspace, None)?,
        timeout: args.timeout,
        agents: args.agents,
        judge: args.judge.map(|judge| judge.to_lowercase()),
        skips_the_judge: args.no_judge,
        retries_failures: args.retry_failed,
        allow_exec: args.allow_exec,
        streams: attempt::redirected_files(),
    };
    let cancel = CancelHandle::new();
    let mut evaluator = Evaluator::new(&settings, &workspace, cancel.clone())?;
    if args.fail_if_worse && !evaluator.has_rivals() {
        return Err("--fail-if-worse needs a second variant to compare with the baseline".into());
    }
    for remark in evaluator.remarks() {
        note(remark);
    }
    for warning in &evaluator.warnings {
        warn(warning);
    }
    if args.dry_run {
        return print_prices(&evaluator, args.json);
    }
    if evaluator.is_scripted() {
        note("scripted evaluation: every answer, verdict and time comes from the file, and nobody is called");
    }
    let style = ProgressStyle::with_template("{spinner} {pos} of {len} runs {bar:30} {elapsed}")
        .expect("it is valid");
    let bar = ProgressBar::new(evaluator.runs() as u64).with_style(style);
    bar.enable_steady_tick(std::time::Duration::from_millis(200));
    let watch = |case: &str, variant: &str, run: &Graded| {
        bar.inc(1);
        bar.suspend(|| note(&format!("{variant} on {case}: {}", brief(run))));
    };
    let _silent = SilentControlKeys::new();
    let evaluated = block_on(async {
        cancel_on_signals(&cancel).await;
        if evaluator.has_tests() {
            bar.suspend(|| note("checking that each case's tests fail before its change, and pass after it"));
        }
        evaluator.prepare(&|case| bar.suspend(|| say_left_out(case))).await?;
        bar.set_length(evaluator.runs() as u64);
        evaluator.run(&watch).await
    });
    bar.finish_and_clear();
    print_result(evaluated?, args.json, args.fail_if_worse)
}

fn print_prices(evaluator: &Evaluator, json: bool) -> Exit {
    let sum =
        |part: fn(&Price) -> Bounds| evaluator.prices.iter().map(part).fold(Bounds::default(), Bounds::plus);
    let total = Price {
        name: "in all".into(),
        agent_calls: sum(|price| price.agent_calls),
        judge_calls: sum(|price| price.judge_calls),
    };
    if json {
        let bounds = |calls: Bounds| serde_json::json!({"min": calls.min, "max": calls.max});
        let agent_calls = bounds(total.agent_calls);
        let judge_calls = bounds(total.judge_calls);
        let priced = serde_json::json!({"runs": evaluator.runs(), "agentCalls": agent_calls, "judgeCalls": judge_calls});
        return console::print(&format!("{priced:#}\n"));
    }
    let head = vec![plural(evaluator.runs(), "run"), "agent calls".into(), "judge calls".into()];
    let row = |price: &Price| {
        vec![price.name.clone(), price.agent_calls.to_string(), price.judge_calls.to_string()]
    };
    let rows = [head].into_iter().chain(evaluator.prices.iter().chain([&total]).map(row));
    note(
        "equal requests and answers from earlier runs are free, so it will often cost less; repairs cost more",
    );
    console::print(&console::table(rows, ""))
}

fn print_result(
    Evaluated { evaluation, page, paid_calls, dollars, warnings, trouble }: Evaluated,
    json: bool,
    fails_if_worse: bool,
) -> Exit {
    for warning in warnings.iter().take(MOST_WARNINGS) {
        warn(warning);
    }
    let code = if json {
        console::print(&format!("{:#}\n", serde_json::json!(evaluation)))?
    } else {
        let advice = evaluation.recommendation.as_ref().map(|advice| format!("\n{}\n", advice.sentence));
        console::print(&(console::table(table(&evaluation), "") + &advice.unwrap_or_default()))?
    };
    let cost = if dollars.known > 0.0 { format!(", {}", dollars.as_dollars()) } else { String::new() };
    note(&format!("paid for {}{cost}; page: {}", plural(paid_calls, "agent call"), shown(&page)));
    if evaluation.variants.values().any(|summary| summary.failed > 0) {
        note("failed runs count against their variant; --retry-failed tries them again");
    }
    let verdicts: Vec<_> = evaluation.variants.values().flat_map(|summary| &summary.overall).collect();
    let Some(trouble) = trouble else {
        let is_worse = verdicts.iter().any(|overall| overall.matchup.verdict == Standing::Worse);
        return Ok(match evaluation.variant_without_results() {
            _ if !fails_if_worse => code,
            _ if is_worse => WORSE,
            Some(name) => {
                error(&format!("every run of `{name}` failed, so nothing was compared"));
                FAILED
            }
            None if verdicts.len() + 1 < evaluation.variants.len() => {
                error("a variant shares no score with the baseline, so it was not compared");
                FAILED
            }
            None => code,
        });
    };
    let is_interrupted = matches!(trouble, Refusal::Interrupted);
    if !is_interrupted {
        console::refuse(&trouble);
    }
    note(&format!(
        "{} left; the same command goes on, and pays for nothing twice",
        plural(evaluation.unfinished, "case")
    ));
    Ok(if is_interrupted { INTERRUPTED } else { FAILED })
}
