//! What we read of the protocol's messages, and our answers in its shapes.

use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::positions::{Lines, Position};
use crate::app::editor::{Completions, Remark, Symbol};
use crate::template::infer::watcher::{Offer, Role};
use crate::text::{head, one_line, printable};

pub const FILES_CHANGED: &str = "workspace/didChangeWatchedFiles";

const FULL_TEXT: u8 = 1;
const ERROR: u8 = 1;
const WARNING: u8 = 2;
const LONGEST_HOVER: usize = 10_000;

/// The params of every message about a document. Each has only some of them.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Params {
    pub text_document: TextDocument,
    #[serde(default)]
    pub position: Position,
    #[serde(default)]
    pub range: TextRange,
    #[serde(default)]
    pub content_changes: Vec<Change>,
}

#[derive(Deserialize)]
pub struct TextDocument {
    pub uri: String,
    pub version: Option<i64>,
    pub text: Option<String>,
}

#[derive(Default, Deserialize)]
pub struct TextRange {
    pub start: Position,
    pub end: Position,
}

#[derive(Deserialize)]
pub struct Change {
    pub text: String,
}

pub fn greeting() -> Json {
    json!({
        "serverInfo": {"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")},
        "capabilities": {
            "textDocumentSync": {"openClose": true, "change": FULL_TEXT, "save": true},
            "completionProvider": {"triggerCharacters": [".", "|", "=", "'", "/"]},
            "codeActionProvider": {"codeActionKinds": ["quickfix"]},
            "hoverProvider": true,
            "definitionProvider": true,
            "documentSymbolProvider": true,
        },
    })
}

pub fn watch_files() -> Json {
    let watchers = json!([{"globPattern": "**/*.{kdl,md}"}, {"globPattern": "**/jev-planner.json"}]);
    json!({"registrations": [{"id": "files", "method": FILES_CHANGED, "registerOptions": {"watchers": watchers}}]})
}

pub fn warning(text: &str) -> Json {
    json!({"type": WARNING, "message": format!("jev-planner: {text}")})
}

/// `elsewhere` is the problem's own location, if that is in another file.
pub fn diagnostic(Remark { range, problem, .. }: &Remark, lines: &Lines, elsewhere: Option<Json>) -> Json {
    let place = elsewhere.as_ref().map_or(String::new(), |_| format!("{}: ", problem.span.place()));
    let message =
        format!("{place}{}\n{}", one_line(&problem.message, 400), one_line(&problem.help.text, 600));
    let related = elsewhere.map(|location| json!({"location": location, "message": "it is here"}));
    json!({
        "range": lines.range(range),
        "severity": if problem.code.is_warning() { WARNING } else { ERROR },
        "code": problem.code.name(),
        "source": env!("CARGO_PKG_NAME"),
        "message": printable(message.trim_end()),
        "relatedInformation": related.into_iter().collect::<Json>(),
    })
}

pub fn quick_fix(remark: &Remark, lines: &Lines, uri: &str) -> Option<Json> {
    let fix = remark.fix.as_ref()?;
    Some(json!({
        "title": format!("Change to `{}`", printable(&fix.word)),
        "kind": "quickfix",
        "isPreferred": true,
        "diagnostics": [diagnostic(remark, lines, None)],
        "edit": {"changes": {uri: [{"range": lines.range(&fix.range), "newText": fix.word}]}},
    }))
}

/// As plain text, since it quotes the user's files.
pub fn hover(text: &str, range: Json) -> Json {
    json!({"contents": {"kind": "plaintext", "value": printable(head(text, LONGEST_HOVER))}, "range": range})
}

pub fn completions(Completions { replaced, offers }: &Completions, lines: &Lines) -> Json {
    let range = lines.range(replaced);
    let item = |Offer { word, role, detail }: &Offer| {
        json!({
            "label": printable(word),
            "kind": kinds(*role).completion,
            "detail": one_line(detail, 200),
            "textEdit": {"range": range, "newText": word},
        })
    };
    offers.iter().map(item).collect()
}

pub fn symbols(symbols: &[Symbol], lines: &Lines) -> Json {
    let entry = |symbol: &Symbol| {
        json!({
            "name": printable(&symbol.name),
            "detail": symbol.node,
            "kind": kinds(symbol.role).symbol,
            "range": lines.range(&symbol.extent),
            "selectionRange": lines.range(&symbol.span.range),
            "children": self::symbols(&symbol.children, lines),
        })
    };
    symbols.iter().map(entry).collect()
}

/// The protocol's `CompletionItemKind` and `SymbolKind`.
struct Kinds {
    completion: u8,
    symbol: u8,
}

fn kinds(role: Role) -> Kinds {
    let (completion, symbol) = match role {
        Role::Node => (14, 20),
        Role::Property => (10, 7),
        Role::Stage | Role::Filter => (3, 12),
        Role::Param => (21, 14),
        Role::Variable => (6, 13),
        Role::Field => (5, 8),
        Role::Option => (20, 22),
        Role::File => (17, 2),
    };
    Kinds { completion, symbol }
}
