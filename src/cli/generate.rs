//! `completions` and `man`, generated from the flags.

use clap::CommandFactory;

use super::{Cli, Exit, console, help};

#[derive(clap::Args)]
pub struct CompletionsArgs {
    shell: clap_complete::Shell,
}

pub fn completions(args: CompletionsArgs) -> Exit {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "jev-planner", &mut script);
    console::print(&String::from_utf8_lossy(&script))
}

/// One page, with a section for each subcommand.
pub fn man() -> Exit {
    let mut command = help::with_lists(Cli::command()).disable_help_subcommand(true);
    command.build();
    let mut page = Vec::new();
    let mut render = || {
        clap_mangen::Man::new(command.clone().subcommand_help_heading("Commands")).render(&mut page)?;
        for subcommand in command.get_subcommands().filter(|subcommand| subcommand.get_name() != "run") {
            let mut options = Vec::new();
            clap_mangen::Man::new(subcommand.clone()).render_options_section(&mut options)?;
            let options = String::from_utf8_lossy(&options).replace(".SH ", ".SS ");
            page.extend(
                format!(".SH \"JEV-PLANNER {}\"\n{options}", subcommand.get_name().to_uppercase()).bytes(),
            );
        }
        std::io::Result::Ok(())
    };
    render().map_err(|error| error.to_string())?;
    console::print(&String::from_utf8_lossy(&page))
}
