//! The help: commands by job, and for `-h` only the flags that most runs need.

use clap::{Arg, Command};

use super::console;
use crate::platform::Environment;
use crate::providers::Registry;
use crate::settings::shared_flows::users_own_names;
use crate::workflow::builtin;

const JOBS: [(&str, &[&str]); 5] = [
    ("Plan, build and review", &["run", "revise", "build", "verify", "review"]),
    ("Work with earlier runs", &["runs", "show", "report", "resume", "rerun", "prune"]),
    ("Write and share flows", &["eject", "check", "explain", "graph", "render", "fetch"]),
    ("Test and measure flows", &["test", "eval"]),
    ("Set up", &["doctor", "mcp", "lsp", "completions", "man", "schema"]),
];
/// Of the flags that stand under a heading.
const EVERYDAY_FLAGS: [&str; 5] = ["mode", "workflow", "agents", "output", "test"];
const MORE: &str = "--help lists every flag.";

/// With the providers listed, which takes reading the registry.
pub fn with_lists(command: Command) -> Command {
    let environment = Environment::of_this_process();
    let registry = Registry::load(None, &environment).unwrap_or_else(|_| Registry::built_in());
    let providers: String =
        registry.all().map(|provider| format!("  {:12}{}\n", provider.id, provider.summary())).collect();
    let own = users_own_names(&environment).join(", ");
    let own = if own.is_empty() { own } else { format!("Your workflows:\n  {own}\n\n") };
    let epilogue = format!(
        "Providers:\n{providers}\nBuilt-in workflows:\n  {}\n\n{own}\
         --json, --verbose, --claim-checks and --allow-any-task have --no- forms, which override a config.\n\
         Exit codes: 1 the run failed, 2 refused before any call, 3 to 125 a workflow's verdict, 130 interrupted.",
        builtin::workflow_names().join(", "),
    );
    command.after_help(epilogue.clone()).mut_subcommand("run", |run| run.after_help(epilogue))
}

/// For `--help`.
pub fn long(command: Command) -> Command {
    let line = |name: &&str| {
        let about = command.find_subcommand(name).and_then(Command::get_about);
        format!("  {name:13}{}\n", about.map(ToString::to_string).unwrap_or_default())
    };
    let jobs = JOBS.map(|(job, names)| format!("{job}:\n{}\n", names.iter().map(line).collect::<String>()));
    with_commands(with_lists(command), &jobs.concat())
}

/// For `-h`.
pub fn short(command: Command) -> Command {
    let rows = JOBS.map(|(job, names)| vec![format!("{job}:"), names.join(", ")]);
    with_commands(with_everyday_flags(command), &(console::table(rows, "") + "\n"))
}

fn with_everyday_flags(command: Command) -> Command {
    let is_rare = |arg: &Arg| {
        let name = arg.get_long().unwrap_or_default();
        ["scenario", "allow-any-task", "version"].contains(&name)
            || (arg.get_help_heading().is_some() && !EVERYDAY_FLAGS.contains(&name))
    };
    let command = if command.get_arguments().any(is_rare) { command.after_help(MORE) } else { command };
    let shorten = |arg: Arg| if is_rare(&arg) { arg.hide(true) } else { arg.help_heading(None) };
    command.mut_args(shorten).mut_subcommands(with_everyday_flags)
}

/// clap lists commands only under one heading.
fn with_commands(command: Command, commands: &str) -> Command {
    let template =
        format!("{{about}}\n\n{{usage-heading}} {{usage}}\n\n{commands}{{all-args}}{{after-help}}");
    command.help_template(template).mut_subcommands(|subcommand| subcommand.hide(true))
}
