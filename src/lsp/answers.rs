//! Answering an editor's requests.

use std::sync::Arc;

use gen_lsp_types::{
    CodeAction, CodeActionParams, CompletionItem, CompletionParams, DefinitionParams, DocumentSymbol,
    DocumentSymbolParams, Hover, HoverParams, Location, LspRequestMethod, TextDocumentIdentifier,
};
use lsp_server::{ErrorCode, Request, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::client::path_of;
use super::positions::Lines;
use super::project::{Project, project_of};
use super::{Server, messages};
use crate::editor::Editor;

/// The open file that a request is about.
struct Asked<'a> {
    project: &'a mut Project,
    name: String,
    text: Arc<str>,
}

impl Server {
    pub(super) fn respond(&mut self, request: Request) -> Response {
        match LspRequestMethod::from(request.method.as_str()) {
            LspRequestMethod::TextDocumentCompletion => self.answer(request, Self::complete),
            LspRequestMethod::TextDocumentHover => self.answer(request, Self::hover),
            LspRequestMethod::TextDocumentDefinition => self.answer(request, Self::define),
            LspRequestMethod::TextDocumentDocumentSymbol => self.answer(request, Self::outline),
            LspRequestMethod::TextDocumentCodeAction => self.answer(request, Self::fix),
            _ => {
                let message = format!("there is no {}", request.method);
                Response::new_err(request.id, ErrorCode::MethodNotFound as i32, message)
            }
        }
    }

    fn answer<P: DeserializeOwned, A: Serialize>(
        &mut self,
        request: Request,
        answer: fn(&mut Self, P) -> Option<A>,
    ) -> Response {
        match serde_json::from_value(request.params) {
            Ok(params) => Response::new_ok(request.id, answer(self, params)),
            Err(error) => Response::new_err(request.id, ErrorCode::InvalidParams as i32, error.to_string()),
        }
    }

    fn asked(&mut self, document: &TextDocumentIdentifier) -> Option<Asked<'_>> {
        let name = Editor::name(&path_of(&document.uri)?);
        let project = project_of(&mut self.projects, &document.uri);
        let text = project.editor.text(&name)?.clone();
        Some(Asked { project, name, text })
    }

    fn complete(&mut self, params: CompletionParams) -> Option<Vec<CompletionItem>> {
        let place = params.text_document_position_params;
        let Asked { project, name, text } = self.asked(&place.text_document)?;
        let lines = Lines::of(&text);
        Some(messages::completions(&project.editor.complete(&name, lines.offset(place.position))?, &lines))
    }

    fn hover(&mut self, params: HoverParams) -> Option<Hover> {
        let place = params.text_document_position_params;
        let Asked { project, name, text } = self.asked(&place.text_document)?;
        let lines = Lines::of(&text);
        let (span, said) = project.editor.hover(&name, lines.offset(place.position))?;
        Some(messages::hover(&said, lines.range(&span.range)))
    }

    fn define(&mut self, params: DefinitionParams) -> Option<Vec<Location>> {
        let place = params.text_document_position_params;
        let Asked { project, name, text } = self.asked(&place.text_document)?;
        let spans = project.editor.definitions(&name, Lines::of(&text).offset(place.position))?;
        Some(spans.iter().filter_map(|span| project.location(span)).collect())
    }

    fn outline(&mut self, params: DocumentSymbolParams) -> Option<Vec<DocumentSymbol>> {
        let Asked { project, name, text } = self.asked(&params.text_document)?;
        Some(messages::symbols(&project.editor.outline(&name)?, &Lines::of(&text)))
    }

    fn fix(
        &mut self,
        CodeActionParams { text_document, range, .. }: CodeActionParams,
    ) -> Option<Vec<CodeAction>> {
        let Asked { project, name, text } = self.asked(&text_document)?;
        let lines = Lines::of(&text);
        let selection = lines.offset(range.start)..lines.offset(range.end);
        let remarks = project.editor.remarks(&name)?;
        let selected = remarks
            .iter()
            .filter(|remark| remark.range.start <= selection.end && selection.start <= remark.range.end);
        Some(selected.filter_map(|remark| messages::quick_fix(remark, &lines, &text_document.uri)).collect())
    }
}
