//! The server from which an agent CLI gets the tool `run`, for one call.

use std::path::Path;
use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult,
    PaginatedRequestParams, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::sync::Mutex;

use crate::diagnostic::refusal::{Refusal, cannot_read};
use crate::platform::Environment;
use crate::platform::process::Launcher;
use crate::providers::Registry;
use crate::providers::run_tool::{self, RunTool, WRITING_TOOLS};
use crate::repository::Readable;
use crate::text::LARGEST_TEXT;

struct RunServer {
    /// One command at a time, since one could move a mount point while the next is starting.
    tool: Mutex<RunTool>,
    launcher: Arc<Launcher>,
}

/// `file` is what the run wrote for this call.
pub async fn serve_run_tool(file: &Path) -> Result<(), Refusal> {
    let text =
        Readable::among_the_users_settings(file).text(LARGEST_TEXT).map_err(|why| cannot_read(file, why))?;
    let tool = serde_json::from_str(&text).map_err(|why| cannot_read(file, why))?;
    let environment = Environment::of_this_process();
    let secrets = Registry::built_in().secrets(&environment);
    super::answer(RunServer {
        tool: Mutex::new(tool),
        launcher: Launcher::standalone(environment, secrets.into()),
    })
    .await
}

impl ServerHandler for RunServer {
    fn get_info(&self) -> ServerConfig {
        super::server_with_tools()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let definition = WRITING_TOOLS.iter().find(|tool| tool["name"] == run_tool::NAME);
        let tool = definition.and_then(|tool| {
            Some(Tool::new(
                run_tool::NAME,
                tool["description"].as_str()?,
                tool["parameters"].as_object()?.clone(),
            ))
        });
        Ok(ListToolsResult::with_all_items(tool.into_iter().collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = request.arguments.filter(|_| request.name == run_tool::NAME).unwrap_or_default();
        let Some(command) = arguments.get("command").and_then(|command| command.as_str()) else {
            return Ok(CallToolResult::error(vec![ContentBlock::text(
                "the one tool is `run`, and it takes `command`",
            )])
            .into());
        };
        let running = async { self.tool.lock().await.run(command, &self.launcher, &|_| {}).await };
        let said = context.ct.run_until_cancelled(running).await.ok_or_else(super::cancelled)?;
        Ok(CallToolResult::success(vec![ContentBlock::text(said)]).into())
    }
}
