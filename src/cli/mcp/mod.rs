//! `mcp`: a server on stdio through which a coding agent starts runs and waits for them.

mod protocol;
mod reply;
mod tools;
mod worker;

use std::collections::HashSet;
use std::io::{BufRead, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::Value as Json;

use super::Exit;
use crate::locked;
use protocol::{Incoming, ToolRequest};
use tools::RunTools;

#[derive(clap::Args)]
pub struct Args {
    /// Be the process of one run
    #[arg(long, hide = true)]
    worker: bool,
}

#[derive(Default)]
struct Server {
    tools: RunTools,
    /// The ids of the tool calls whose answers the client still wants.
    awaited: Mutex<HashSet<Json>>,
    has_lost_its_client: AtomicBool,
}

pub fn main(args: Args) -> Exit {
    if args.worker {
        return worker::main();
    }
    Server::default().serve();
    Ok(0)
}

fn send(message: &Json) {
    // A client that has gone has closed stdin too.
    let _ = writeln!(std::io::stdout().lock(), "{message}");
}

impl Server {
    /// Each tool call gets a thread, so that a `wait` holds up no `cancel`.
    fn serve(&self) {
        std::thread::scope(|scope| {
            for line in std::io::stdin().lock().split(b'\n').map_while(Result::ok) {
                match protocol::read(&encoding_rs::UTF_8.decode(&line).0) {
                    Incoming::Answered(response) => send(&response),
                    Incoming::Call(call) => {
                        locked(&self.awaited).insert(call.request.id.clone());
                        scope.spawn(|| self.answer(call));
                    }
                    Incoming::Cancelled(id) => _ = locked(&self.awaited).remove(&id),
                    Incoming::Nothing => {}
                }
            }
            self.has_lost_its_client.store(true, Relaxed);
        });
    }

    fn answer(&self, ToolRequest { request, tool, arguments }: ToolRequest) {
        let is_awaited =
            || locked(&self.awaited).contains(&request.id) && !self.has_lost_its_client.load(Relaxed);
        let said = self.tools.call(&tool, arguments, &is_awaited).map_err(|refusal| refusal.render(false));
        if locked(&self.awaited).remove(&request.id) {
            send(&request.tool_result(said));
        }
    }
}
