//! `mcp`: a server on stdio through which a coding agent starts runs and waits for them.

mod reply;
mod worker;

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value as Json;

use super::{Exit, block_on, open};
use crate::app::detached::{self, Order};
use crate::app::settings::WorkspaceChoices;
use crate::diagnostic::refusal::Refusal;
use crate::locked;
use crate::record::{journal, location};
use crate::text::printable;

/// Codex gives up on a call after 300 s.
const LONGEST_WAIT: Duration = Duration::from_secs(240);
const TIME_TO_STOP: Duration = Duration::from_secs(20);
const TIME_BETWEEN_LOOKS: Duration = Duration::from_millis(100);
const INSTRUCTIONS: &str = "Several AI agents draft and review an implementation plan for this repository. \
    A run takes minutes and costs money, so start one only if the user asks. Call `start` once, and then `wait` \
    until it gives the result.";

#[derive(clap::Args)]
pub struct Args {
    /// Be the process of one run
    #[arg(long, hide = true)]
    worker: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WhichRun {
    /// The name that `start` gave. By default the last run started here.
    run: Option<String>,
}

#[derive(Default)]
struct Server {
    last: Mutex<Option<PathBuf>>,
}

pub fn main(args: Args) -> Exit {
    if args.worker {
        return worker::main();
    }
    block_on(async {
        let serving = Server::default().serve(rmcp::transport::stdio()).await;
        let serving = serving.map_err(|error| format!("no MCP client began a session: {error}"))?;
        Ok(serving.waiting().await.map(|_| 0).map_err(|error| error.to_string())?)
    })
}

fn read<T: serde::de::DeserializeOwned>(arguments: Json) -> Result<T, String> {
    serde_json::from_value(arguments).map_err(|error| format!("wrong arguments: {error}"))
}

async fn until_it_ends(folder: &std::path::Path, patience: Duration) {
    let began = Instant::now();
    while journal::is_live(folder) && began.elapsed() < patience {
        tokio::time::sleep(TIME_BETWEEN_LOOKS).await;
    }
}

impl Server {
    fn folder(&self, WhichRun { run }: WhichRun) -> Result<PathBuf, Refusal> {
        match run {
            Some(name) => detached::find(&open(&WorkspaceChoices::default())?, &name),
            None => Ok(locked(&self.last).clone().ok_or("no run was started here; name one in `run`")?),
        }
    }

    async fn call(&self, tool: &str, arguments: Json) -> Result<String, Refusal> {
        match tool {
            "start" => {
                let folder = worker::start(&read(arguments)?).await?;
                let name = location::name(locked(&self.last).insert(folder));
                Ok(format!("The run {name} has started. Call `wait` for its result."))
            }
            "wait" => {
                let folder = self.folder(read(arguments)?)?;
                until_it_ends(&folder, LONGEST_WAIT).await;
                reply::about(&folder)
            }
            "cancel" => {
                let folder = self.folder(read(arguments)?)?;
                if journal::is_live(&folder) {
                    detached::ask_to_stop(&folder);
                    until_it_ends(&folder, TIME_TO_STOP).await;
                }
                reply::after_cancel(&folder)
            }
            _ => Err(format!("there is no tool `{tool}`").into()),
        }
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tool = |name: &'static str, description: &'static str, is_read_only| {
            Tool::new(name, description, serde_json::Map::new())
                .annotate(ToolAnnotations::new().read_only(is_read_only).destructive(false))
        };
        Ok(ListToolsResult::with_all_items(vec![
            tool(
                "start",
                "Start planning a task, or revising a plan. It costs money, and returns at once.",
                false,
            )
            .with_input_schema::<Order>(),
            tool("wait", "Get a run's result, or its progress after four minutes; then call it again.", true)
                .with_input_schema::<WhichRun>(),
            tool("cancel", "Stop a run. The answers so far are kept.", false).with_input_schema::<WhichRun>(),
        ]))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let content = |text: &str| vec![ContentBlock::text(printable(text))];
        Ok(match self.call(&request.name, request.arguments.unwrap_or_default().into()).await {
            Ok(text) => CallToolResult::success(content(&text)),
            Err(refusal) => CallToolResult::error(content(&refusal.render(false))),
        }
        .into())
    }
}
