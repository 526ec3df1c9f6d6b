//! An MCP server on stdio through which a coding agent starts runs and waits for them.

mod order;
mod reply;
mod run_server;
mod tools;
mod worker;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use crate::diagnostic::refusal::Refusal;
use crate::text::printable;
pub use run_server::serve_run_tool;
use tools::RunTools;
pub use worker::work;

/// With `allow_exec`, a client may pick a workflow that runs commands in the sandbox.
pub async fn serve(allow_exec: bool) -> Result<(), Refusal> {
    answer(RunTools::new(allow_exec)).await
}

/// Answers one client, until it hangs up.
async fn answer(server: impl ServerHandler) -> Result<(), Refusal> {
    let serving = server.serve(rmcp::transport::stdio()).await;
    let serving = serving.map_err(|error| format!("no MCP client began a session: {error}"))?;
    serving.waiting().await.map_err(|error| error.to_string())?;
    Ok(())
}

fn server_with_tools() -> ServerConfig {
    ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
        .with_server_info(Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION")))
}

fn cancelled() -> ErrorData {
    ErrorData::internal_error("the call was cancelled", None)
}

impl ServerHandler for RunTools {
    fn get_info(&self) -> ServerConfig {
        server_with_tools().with_instructions(tools::INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::definitions()))
    }

    /// A tool's failure is a result too, so that the model gets to read it.
    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let call = self.call(&request.name, request.arguments.unwrap_or_default());
        // A call that the client gives up stops waiting, and leaves its run alone.
        let said = context.ct.run_until_cancelled(call).await.ok_or_else(cancelled)?;
        let content = |text: &str| vec![ContentBlock::text(printable(text))];
        let result = match said {
            Ok(text) => CallToolResult::success(content(&text)),
            Err(refusal) => CallToolResult::error(content(&refusal.render(false))),
        };
        Ok(result.into())
    }
}
