//! An MCP server on stdio through which a coding agent starts runs and waits for them.

mod order;
mod reply;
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
use tools::RunTools;
pub use worker::work;

/// Answers one client, until it hangs up.
pub async fn serve() -> Result<(), Refusal> {
    let serving = RunTools::default().serve(rmcp::transport::stdio()).await;
    let serving = serving.map_err(|error| format!("no MCP client began a session: {error}"))?;
    serving.waiting().await.map_err(|error| error.to_string())?;
    Ok(())
}

impl ServerHandler for RunTools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION")))
            .with_instructions(tools::INSTRUCTIONS)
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
        let Some(said) = context.ct.run_until_cancelled(call).await else {
            return Err(ErrorData::internal_error("the call was cancelled", None));
        };
        let content = |text: &str| vec![ContentBlock::text(printable(text))];
        let result = match said {
            Ok(text) => CallToolResult::success(content(&text)),
            Err(refusal) => CallToolResult::error(content(&refusal.render(false))),
        };
        Ok(result.into())
    }
}
