//! Our answers, in the protocol's shapes.

use gen_lsp_types::{
    CodeAction, CodeActionKind, CodeActionOptions, CompletionItem, CompletionItemKind, CompletionOptions,
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, DidChangeWatchedFilesNotification,
    DidChangeWatchedFilesRegistrationOptions, DocumentSymbol, FileSystemWatcher, Hover, InitializeResult,
    Location, MarkupContent, MarkupKind, MessageType, Notification, Range, Registration, RegistrationParams,
    ServerCapabilities, ServerInfo, ShowMessageParams, SymbolKind, TextDocumentSyncKind,
    TextDocumentSyncOptions, TextEdit, Uri, WorkspaceEdit, WorkspaceFoldersServerCapabilities,
    WorkspaceOptions,
};

use super::positions::Lines;
use crate::editor::{Completions, Remark, Symbol};
use crate::template::infer::watcher::{Offer, Role};
use crate::text::{head, one_line, printable};

const NAME: &str = env!("CARGO_PKG_NAME");
const LONGEST_HOVER: usize = 10_000;

pub fn greeting() -> InitializeResult {
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::Full),
        save: Some(true.into()),
        ..Default::default()
    };
    let triggers = [".", "|", "=", "'", "/"].map(String::from).into();
    let fixes =
        CodeActionOptions { code_action_kinds: Some(vec![CodeActionKind::QuickFix]), ..Default::default() };
    let folders =
        WorkspaceFoldersServerCapabilities { supported: Some(true), change_notifications: Some(true.into()) };
    let capabilities = ServerCapabilities {
        text_document_sync: Some(sync.into()),
        completion_provider: Some(CompletionOptions {
            trigger_characters: Some(triggers),
            ..Default::default()
        }),
        code_action_provider: Some(fixes.into()),
        hover_provider: Some(true.into()),
        definition_provider: Some(true.into()),
        document_symbol_provider: Some(true.into()),
        workspace: Some(WorkspaceOptions { workspace_folders: Some(folders), ..Default::default() }),
        ..Default::default()
    };
    let us = ServerInfo { name: NAME.into(), version: Some(env!("CARGO_PKG_VERSION").into()) };
    InitializeResult { capabilities, server_info: Some(us) }
}

pub fn watch_files() -> RegistrationParams {
    let watcher = |pattern: &str| FileSystemWatcher { glob_pattern: pattern.to_owned().into(), kind: None };
    let watchers = ["**/*.{kdl,md}", "**/jev-planner.json"].map(watcher).into();
    let registration = Registration {
        id: "files".into(),
        method: DidChangeWatchedFilesNotification::METHOD.to_string(),
        register_options: Some(serde_json::json!(DidChangeWatchedFilesRegistrationOptions { watchers })),
    };
    RegistrationParams { registrations: vec![registration] }
}

pub fn warning(text: &str) -> ShowMessageParams {
    ShowMessageParams { kind: MessageType::Warning, message: format!("{NAME}: {text}") }
}

/// `elsewhere` is the problem's own location, if that is in another file.
pub fn diagnostic(
    Remark { range, problem, .. }: &Remark,
    lines: &Lines,
    elsewhere: Option<Location>,
) -> Diagnostic {
    let place = if elsewhere.is_some() { format!("{}: ", problem.span.place()) } else { String::new() };
    let message =
        format!("{place}{}\n{}", one_line(&problem.message, 400), one_line(&problem.help.text, 600));
    let related =
        elsewhere.map(|location| DiagnosticRelatedInformation { location, message: "it is here".into() });
    Diagnostic {
        range: lines.range(range),
        severity: Some(if problem.code.is_warning() {
            DiagnosticSeverity::Warning
        } else {
            DiagnosticSeverity::Error
        }),
        code: Some(problem.code.name().to_owned().into()),
        code_description: None,
        source: Some(NAME.into()),
        message: printable(message.trim_end()).into_owned().into(),
        tags: None,
        related_information: Some(related.into_iter().collect()),
        data: None,
    }
}

pub fn quick_fix(remark: &Remark, lines: &Lines, uri: &Uri) -> Option<CodeAction> {
    let fix = remark.fix.as_ref()?;
    let edit = TextEdit { range: lines.range(&fix.range), new_text: fix.word.clone() };
    Some(CodeAction {
        title: format!("Change to `{}`", printable(&fix.word)),
        kind: Some(CodeActionKind::QuickFix),
        is_preferred: Some(true),
        diagnostics: Some(vec![diagnostic(remark, lines, None)]),
        edit: Some(WorkspaceEdit { changes: Some([(uri.clone(), vec![edit])].into()), ..Default::default() }),
        ..Default::default()
    })
}

/// As plain text, since it quotes the user's files.
pub fn hover(text: &str, range: Range) -> Hover {
    let content =
        MarkupContent { kind: MarkupKind::PlainText, value: printable(head(text, LONGEST_HOVER)).into() };
    Hover { contents: content.into(), range: Some(range) }
}

pub fn completions(Completions { replaced, offers }: &Completions, lines: &Lines) -> Vec<CompletionItem> {
    let range = lines.range(replaced);
    let item = |Offer { word, role, detail }: &Offer| CompletionItem {
        label: printable(word).into(),
        kind: Some(completion_kind(*role)),
        detail: Some(one_line(detail, 200)),
        text_edit: Some(TextEdit { range, new_text: word.clone() }.into()),
        ..Default::default()
    };
    offers.iter().map(item).collect()
}

pub fn symbols(symbols: &[Symbol], lines: &Lines) -> Vec<DocumentSymbol> {
    #[expect(deprecated, reason = "the struct has no default for its deprecated field")]
    let entry = |symbol: &Symbol| DocumentSymbol {
        name: printable(&symbol.name).into(),
        detail: Some(symbol.node.clone()),
        kind: symbol_kind(symbol.role),
        tags: None,
        deprecated: None,
        range: lines.range(&symbol.extent),
        selection_range: lines.range(&symbol.span.range),
        children: Some(self::symbols(&symbol.children, lines)),
    };
    symbols.iter().map(entry).collect()
}

fn completion_kind(role: Role) -> CompletionItemKind {
    match role {
        Role::Node => CompletionItemKind::Keyword,
        Role::Property => CompletionItemKind::Property,
        Role::Stage | Role::Filter => CompletionItemKind::Function,
        Role::Param => CompletionItemKind::Constant,
        Role::Variable => CompletionItemKind::Variable,
        Role::Field => CompletionItemKind::Field,
        Role::Option => CompletionItemKind::EnumMember,
        Role::File => CompletionItemKind::File,
    }
}

fn symbol_kind(role: Role) -> SymbolKind {
    match role {
        Role::Node => SymbolKind::Key,
        Role::Property => SymbolKind::Property,
        Role::Stage | Role::Filter => SymbolKind::Function,
        Role::Param => SymbolKind::Constant,
        Role::Variable => SymbolKind::Variable,
        Role::Field => SymbolKind::Field,
        Role::Option => SymbolKind::EnumMember,
        Role::File => SymbolKind::Module,
    }
}
