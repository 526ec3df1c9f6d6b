//! The command line: one file a subcommand.

mod attempt;
mod build;
mod check;
mod console;
mod doctor;
mod eject;
mod ending;
mod eval;
mod explain;
mod fetch;
mod flags;
mod follow_up;
mod generate;
mod graph;
mod help;
mod misspelt;
mod person;
mod prune;
mod render;
mod report;
mod rerun;
mod resume;
mod review;
mod run;
mod runs;
mod schema;
mod servers;
mod show;
mod stdin;
mod test;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};

use crate::diagnostic::refusal::Refusal;
use crate::launch::{FAILED, REFUSED};
use crate::platform::Environment;
use crate::settings::{Workspace, WorkspaceChoices};

const INTERRUPTED: u8 = 130;

/// A subcommand's exit code, unless it was refused.
type Exit = Result<u8, Refusal>;

/// AI agents plan, build and review changes, in flows that you can change and test.
#[derive(clap::Parser)]
#[command(
    name = "jev-planner",
    version,
    disable_version_flag = true,
    args_conflicts_with_subcommands = true,
    args_override_self = true
)]
#[command(
    override_usage = "jev-planner [plan|run] [OPTIONS] [TASK]...\n       jev-planner <COMMAND> [OPTIONS]"
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print the version
    #[arg(short = 'v', short_alias = 'V', long, action = clap::ArgAction::Version)]
    version: (),
    #[command(flatten)]
    run: run::Args,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Run a workflow on a task (the default)
    #[command(visible_alias = "plan")]
    Run(run::Args),
    /// Have agents turn a plan into a tested patch, in a sandbox
    Build(build::Args),
    /// Review this branch and its uncommitted work
    Review(review::Args),
    /// Go on with a run, making only the calls that have no recorded answer
    Resume(resume::Args),
    /// Run again with today's workflow and prompts, reusing the answers that still apply
    Rerun(rerun::Args),
    /// Change a plan as you wish, in one call
    Revise(follow_up::ReviseArgs),
    /// Say which steps of a plan this branch, or a piped diff, has done
    Verify(follow_up::VerifyArgs),
    /// Print a finished run's result
    Show(show::Args),
    /// Remove old runs and left-over views
    Prune(prune::Args),
    /// Serve Claude Code, Codex and other MCP clients on stdio
    Mcp(servers::McpArgs),
    /// Serve editors the Language Server Protocol on stdio
    Lsp(servers::LspArgs),
    /// List the runs
    Runs(runs::Args),
    /// Write a run's report.html and round files again
    Report(report::Args),
    /// Find the mistakes in workflows and their prompts
    Check(check::Args),
    /// Show a workflow's stages and params, and the least and most that it can cost
    Explain(explain::Args),
    /// Run *.test.yaml scenarios
    Test(test::Args),
    /// Measure variants of a run on cases, such as the repository's own commits
    Eval(eval::Args),
    /// Draw a workflow
    Graph(graph::Args),
    /// Print the prompt that an agent would get
    Render(render::Args),
    /// Copy a built-in workflow, with all that it uses, for editing
    Eject(eject::Args),
    /// Get the flows that come from other repositories, and say what each can do
    Fetch(fetch::Args),
    /// Check the agents, the Jev key and the sandbox, at no cost
    Doctor(doctor::Args),
    /// Print shell completions
    Completions(generate::CompletionsArgs),
    /// Print the manual page
    Man,
    /// Print a schema
    Schema(schema::Args),
}

/// The whole program.
pub fn main() -> ExitCode {
    Environment::note_that_this_is_our_own_program();
    // Once for everything, so that no step has to start a thread of its own.
    crate::syntax::on_large_stack(parse_and_run)
}

fn parse_and_run() -> ExitCode {
    let has = |word: &str| std::env::args_os().any(|arg| arg == word);
    let mut command = match Cli::command() {
        command if has("-h") => help::short(command),
        command if has("--help") || has("help") => help::long(command),
        command => command,
    };
    let exit = misspelt::check_first_word(&command).map_err(Refusal::from).and_then(|()| {
        let matches = command.try_get_matches_from_mut(arguments());
        let cli =
            matches.and_then(|matches| Cli::from_arg_matches(&matches)).unwrap_or_else(|error| error.exit());
        let subcommand = cli.command.unwrap_or(Command::Run(cli.run));
        if let (Command::Run(args), false) = (&subcommand, insists()) {
            misspelt::check_task(&args.task, &command)?;
        }
        dispatch(subcommand)
    });
    ExitCode::from(exit.unwrap_or_else(|refusal| {
        console::refuse(&refusal);
        if matches!(refusal, Refusal::Interrupted) { INTERRUPTED } else { REFUSED }
    }))
}

/// `plan` is the way to insist on a task that looks like something else.
fn insists() -> bool {
    std::env::args_os().nth(1).is_some_and(|word| word == "plan")
}

/// A task that starts as a list or with front matter gets a space before it, so that it is taken for no flag.
fn arguments() -> impl Iterator<Item = OsString> {
    std::env::args_os().map(|argument| match argument.to_str() {
        Some(text) if ["- ", "-\t", "-- ", "---"].iter().any(|start| text.starts_with(start)) => {
            format!(" {text}").into()
        }
        _ => argument,
    })
}

fn dispatch(command: Command) -> Exit {
    match command {
        Command::Run(args) => run::main(args, insists()),
        Command::Build(args) => build::main(args),
        Command::Review(args) => review::main(args),
        Command::Resume(args) => resume::main(args),
        Command::Rerun(args) => rerun::main(args),
        Command::Revise(args) => follow_up::revise(args),
        Command::Verify(args) => follow_up::verify(args),
        Command::Show(args) => show::main(args),
        Command::Prune(args) => prune::main(args),
        Command::Mcp(args) => servers::mcp(args),
        Command::Lsp(args) => servers::lsp(args),
        Command::Runs(args) => runs::main(args),
        Command::Report(args) => report::main(args),
        Command::Check(args) => check::main(args),
        Command::Explain(args) => explain::main(args),
        Command::Test(args) => test::main(args),
        Command::Eval(args) => eval::main(args),
        Command::Graph(args) => graph::main(args),
        Command::Render(args) => render::main(args),
        Command::Eject(args) => eject::main(args),
        Command::Fetch(args) => fetch::main(args),
        Command::Doctor(args) => doctor::main(args),
        Command::Completions(args) => generate::completions(args),
        Command::Man => generate::man(),
        Command::Schema(args) => schema::main(args),
    }
}

fn open(choices: &WorkspaceChoices) -> Result<Workspace, Refusal> {
    Workspace::open(choices, &Environment::of_this_process())
}

/// One thread is plenty: the work is all waiting.
fn block_on<T>(work: impl Future<Output = Result<T, Refusal>>) -> Result<T, Refusal> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|error| format!("cannot start: {error}"))?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    result
}
