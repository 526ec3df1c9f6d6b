//! `mcp` and `lsp`, which hand stdin and stdout to a server.

use super::{Exit, FAILED, block_on};

#[derive(clap::Args)]
pub struct McpArgs {
    /// Let a client start builds, and other workflows that run commands in the sandbox
    #[arg(long)]
    allow_exec: bool,
    /// Serve one agent call the tool `run`, as this file describes it
    #[arg(long, hide = true, value_name = "FILE")]
    run_tool: Option<std::path::PathBuf>,
    /// Be the process of one run
    #[arg(long, hide = true)]
    worker: bool,
}

#[derive(clap::Args)]
pub struct LspArgs {
    /// Changes nothing; some editors pass it
    #[arg(long, hide = true)]
    stdio: bool,
}

pub fn mcp(args: McpArgs) -> Exit {
    match &args.run_tool {
        Some(file) => block_on(crate::mcp::serve_run_tool(file))?,
        None if args.worker => block_on(crate::mcp::work(args.allow_exec))?,
        None => block_on(crate::mcp::serve(args.allow_exec))?,
    }
    Ok(0)
}

pub fn lsp(_: LspArgs) -> Exit {
    let was_shut_down = crate::lsp::serve()?;
    Ok(if was_shut_down { 0 } else { FAILED })
}
