//! As much of the Model Context Protocol as a server of tools needs. The SDK would add a tenth to the install's time.

use serde_json::{Value as Json, json};

use super::tools;
use crate::text::printable;

/// A session in one of these begins with `initialize`. Oldest first.
const SESSION_VERSIONS: [&str; 4] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];
/// It has no sessions: each request names it.
const STATELESS_VERSION: &str = "2026-07-28";

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const METHOD_NOT_FOUND: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;
const UNSUPPORTED_VERSION: i32 = -32022;

/// What a line from the client asks of the server.
pub enum Incoming {
    /// It takes no work, and this is the response.
    Answered(Json),
    Call(ToolRequest),
    /// The client has given up on the request with this id.
    Cancelled(Json),
    Nothing,
}

pub struct ToolRequest {
    pub request: RpcRequest,
    pub tool: String,
    pub arguments: Json,
}

#[derive(Default)]
pub struct RpcRequest {
    pub id: Json,
    is_stateless: bool,
}

pub fn read(line: &str) -> Incoming {
    let unreadable = |code, message| Incoming::Answered(RpcRequest::default().error(code, message));
    let message = match serde_json::from_str(line) {
        _ if line.trim().is_empty() => return Incoming::Nothing,
        Ok(message @ Json::Object(_)) => message,
        Ok(_) => return unreadable(INVALID_REQUEST, "a message must be one object"),
        Err(_) => return unreadable(PARSE_ERROR, "this line is not JSON"),
    };
    match (message["method"].as_str(), message.get("id")) {
        (Some(method), Some(id)) => request(id.clone(), method, &message["params"]),
        (Some("notifications/cancelled"), None) => {
            Incoming::Cancelled(message["params"]["requestId"].clone())
        }
        _ => Incoming::Nothing,
    }
}

fn request(id: Json, method: &str, params: &Json) -> Incoming {
    let version = params["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str();
    let request = RpcRequest { id, is_stateless: version == Some(STATELESS_VERSION) };
    let versions = [&SESSION_VERSIONS[..], &[STATELESS_VERSION]].concat();
    let us = json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")});
    Incoming::Answered(match (method, params["name"].as_str()) {
        ("initialize", _) => request.result(json!({
            "protocolVersion": agreed_version(&params["protocolVersion"]),
            "capabilities": {"tools": {}},
            "serverInfo": us,
            "instructions": tools::INSTRUCTIONS,
        })),
        _ if version.is_some_and(|version| !versions.contains(&version)) => {
            let mut response =
                request.error(UNSUPPORTED_VERSION, "this version of the protocol is not supported");
            response["error"]["data"] = json!({"requested": version, "supported": versions});
            response
        }
        ("server/discover", _) => request.cacheable_result(json!({
            "supportedVersions": versions,
            "capabilities": {"tools": {}},
            "instructions": tools::INSTRUCTIONS,
            "_meta": {"io.modelcontextprotocol/serverInfo": us},
        })),
        ("ping", _) => request.result(json!({})),
        ("tools/list", _) => request.cacheable_result(json!({"tools": tools::definitions()})),
        // Taking them for none would have `cancel` stop the last run in place of the one that was meant.
        ("tools/call", _) if !params["arguments"].is_object() && !params["arguments"].is_null() => {
            request.error(INVALID_PARAMS, "the arguments must be an object")
        }
        ("tools/call", Some(tool)) => {
            let arguments = params["arguments"].as_object().cloned().unwrap_or_default().into();
            return Incoming::Call(ToolRequest { request, tool: tool.into(), arguments });
        }
        ("tools/call", None) => request.error(INVALID_PARAMS, "the call names no tool"),
        _ => request.error(METHOD_NOT_FOUND, &format!("there is no method {method}")),
    })
}

/// The client's if we have it, and else our latest.
fn agreed_version(wanted: &Json) -> &'static str {
    let [.., latest] = SESSION_VERSIONS;
    SESSION_VERSIONS.into_iter().find(|version| wanted == version).unwrap_or(latest)
}

impl RpcRequest {
    /// A tool's failure is a result too, so that the model gets to read it.
    pub fn tool_result(&self, said: Result<String, String>) -> Json {
        let (Ok(text) | Err(text)) = &said;
        self.result(json!({"content": [{"type": "text", "text": printable(text)}], "isError": said.is_err()}))
    }

    fn result(&self, mut result: Json) -> Json {
        if self.is_stateless {
            result["resultType"] = "complete".into();
        }
        json!({"jsonrpc": "2.0", "id": self.id, "result": result})
    }

    /// Asking again costs nothing, so the client is told to keep no copy.
    fn cacheable_result(&self, mut result: Json) -> Json {
        if self.is_stateless {
            result["ttlMs"] = 0.into();
            result["cacheScope"] = "private".into();
        }
        self.result(result)
    }

    fn error(&self, code: i32, message: &str) -> Json {
        let mut response = json!({"jsonrpc": "2.0", "error": {"code": code, "message": message}});
        if !self.id.is_null() {
            response["id"] = self.id.clone();
        }
        response
    }
}
