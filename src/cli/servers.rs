//! `mcp` and `lsp`, which hand stdin and stdout to a server.

use super::{Exit, FAILED, block_on};

#[derive(clap::Args)]
pub struct McpArgs {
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
    if args.worker {
        block_on(crate::mcp::work())?;
    } else {
        block_on(crate::mcp::serve())?;
    }
    Ok(0)
}

pub fn lsp(_: LspArgs) -> Exit {
    let was_shut_down = crate::lsp::serve()?;
    Ok(if was_shut_down { 0 } else { FAILED })
}
