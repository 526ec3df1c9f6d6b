//! Answering an editor's requests.

use lsp_server::{ErrorCode, Request, Response};
use serde_json::Value as Json;

use super::messages::Params;
use super::positions::Lines;
use super::{Server, messages, path_of};
use crate::app::editor::Editor;

impl Server {
    pub(super) fn respond(&mut self, Request { id, method, params }: Request) -> Response {
        let answer: fn(&mut Self, &str, &Lines, &Params) -> Option<Json> = match method.as_str() {
            "textDocument/completion" => Self::complete,
            "textDocument/hover" => Self::hover,
            "textDocument/definition" => Self::define,
            "textDocument/documentSymbol" => Self::outline,
            "textDocument/codeAction" => Self::fix,
            _ => {
                return Response::new_err(
                    id,
                    ErrorCode::MethodNotFound as i32,
                    format!("there is no {method}"),
                );
            }
        };
        let params: Params = match serde_json::from_value(params) {
            Ok(params) => params,
            Err(error) => return Response::new_err(id, ErrorCode::InvalidParams as i32, error.to_string()),
        };
        let name = path_of(&params.text_document.uri).map(|path| Editor::name(&path)).unwrap_or_default();
        let text = self.editor.text(&name).cloned();
        Response::new_ok(id, text.and_then(|text| answer(self, &name, &Lines::of(&text), &params)))
    }

    fn complete(&mut self, name: &str, lines: &Lines, params: &Params) -> Option<Json> {
        Some(messages::completions(&self.editor.complete(name, lines.offset(params.position))?, lines))
    }

    fn hover(&mut self, name: &str, lines: &Lines, params: &Params) -> Option<Json> {
        let (span, text) = self.editor.hover(name, lines.offset(params.position))?;
        Some(messages::hover(&text, lines.range(&span.range)))
    }

    fn define(&mut self, name: &str, lines: &Lines, params: &Params) -> Option<Json> {
        let spans = self.editor.definitions(name, lines.offset(params.position))?;
        Some(spans.iter().filter_map(|span| self.location(span)).collect())
    }

    fn outline(&mut self, name: &str, lines: &Lines, _: &Params) -> Option<Json> {
        Some(messages::symbols(&self.editor.outline(name)?, lines))
    }

    fn fix(
        &mut self,
        name: &str,
        lines: &Lines,
        Params { range, text_document, .. }: &Params,
    ) -> Option<Json> {
        let (start, end) = (lines.offset(range.start), lines.offset(range.end));
        let remarks = self.editor.remarks(name)?;
        let selected = remarks.iter().filter(|remark| remark.range.start <= end && start <= remark.range.end);
        Some(selected.filter_map(|remark| messages::quick_fix(remark, lines, &text_document.uri)).collect())
    }
}
