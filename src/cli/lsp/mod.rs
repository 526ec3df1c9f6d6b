//! `lsp`: a language server on stdio, for workflows and the prompts that they use.

mod answers;
mod messages;
mod positions;

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};

use indexmap::IndexMap;
use lsp_server::{Connection, Message, Notification, Request, Response};
use reqwest::Url;
use serde_json::{Value as Json, json};

use super::{Exit, FAILED};
use crate::app::editor::{DoneChecks, Editor, Remark};
use crate::diagnostic::Span;
use crate::platform::Environment;
use crate::syntax::on_large_stack;
use messages::{Params, TextDocument};
use positions::Lines;

#[derive(clap::Args)]
pub struct Args {
    /// Changes nothing; some editors pass it
    #[arg(long, hide = true)]
    stdio: bool,
}

struct Server {
    connection: Connection,
    editor: Editor,
    /// The project's folder as the editor names it, which may be through a link.
    project: Option<PathBuf>,
    /// By URI. Two can name one file.
    open: IndexMap<String, OpenFile>,
    /// A text has changed since the diagnostics were published.
    is_behind: bool,
    disk_has_changed: bool,
    /// What the user was last told of the config.
    complaint: Option<String>,
    events: Sender<Event>,
    is_rehearsing: bool,
}

enum Event {
    Message(Message),
    Rehearsed(DoneChecks),
    Disconnected,
}

struct OpenFile {
    name: String,
    version: Option<i64>,
    has_diagnostics: bool,
}

fn path_of(uri: &str) -> Option<PathBuf> {
    Url::parse(uri).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()
}

pub fn main(_: Args) -> Exit {
    let (connection, threads) = Connection::stdio();
    let broken = |error: lsp_server::ProtocolError| format!("no editor began a session: {error}");
    let (id, client) = connection.initialize_start().map_err(broken)?;
    let root = client["rootUri"].as_str().or(client["workspaceFolders"][0]["uri"].as_str());
    let project = root.and_then(path_of).filter(|folder| folder.is_dir());
    let editor = Editor::new(project.clone(), &Environment::of_this_process())?;
    connection.initialize_finish(id, messages::greeting()).map_err(broken)?;
    let (events, incoming) = mpsc::channel();
    let server = Server {
        connection,
        project,
        editor,
        open: IndexMap::new(),
        is_behind: false,
        disk_has_changed: false,
        complaint: None,
        events,
        is_rehearsing: false,
    };
    if client["capabilities"]["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"] == true {
        server.send(Request::new(0.into(), "client/registerCapability".into(), messages::watch_files()));
    }
    let was_shut_down = server.serve(&incoming);
    threads.join().map_err(|error| format!("cannot read the editor's message: {error}"))?;
    Ok(if was_shut_down { 0 } else { FAILED })
}

impl Server {
    /// True if the editor asked for the end.
    fn serve(mut self, incoming: &Receiver<Event>) -> bool {
        let (messages, events) = (self.connection.receiver.clone(), self.events.clone());
        std::thread::spawn(move || {
            let mut all = messages.iter().map(Event::Message).chain([Event::Disconnected]);
            all.try_for_each(|event| events.send(event).ok())
        });
        loop {
            // While keystrokes are waiting, diagnostics would be out of date at once.
            let waiting = incoming.try_recv().ok();
            if waiting.is_none() && std::mem::take(&mut self.is_behind) {
                self.publish();
                self.start_a_rehearsal();
            }
            match waiting.or_else(|| incoming.recv().ok()) {
                Some(Event::Message(Message::Request(request))) if request.method == "shutdown" => {
                    self.send(Response::new_ok(request.id, ()));
                    // The connection ends with the editor's `exit`.
                    return incoming.iter().any(|event| matches!(event, Event::Disconnected));
                }
                Some(Event::Message(Message::Request(request))) => {
                    let response = self.respond(request);
                    self.send(response);
                }
                Some(Event::Message(Message::Notification(notification))) => self.take_note(notification),
                Some(Event::Message(Message::Response(_))) => {}
                Some(Event::Rehearsed(done)) => {
                    self.editor.adopt(done);
                    (self.is_rehearsing, self.is_behind) = (false, true);
                }
                Some(Event::Disconnected) | None => return false,
            }
        }
    }

    /// One at a time, on a thread of its own, so that no answer waits for it.
    fn start_a_rehearsal(&mut self) {
        if !self.is_rehearsing
            && let Some(due) = self.editor.due_rehearsals()
        {
            let events = self.events.clone();
            std::thread::spawn(move || events.send(Event::Rehearsed(on_large_stack(|| due.run()))).ok());
            self.is_rehearsing = true;
        }
    }

    fn send(&self, message: impl Into<Message>) {
        // If the editor has gone, so will its end of the connection.
        let _ = self.connection.sender.send(message.into());
    }

    fn take_note(&mut self, Notification { method, params }: Notification) {
        if method == messages::FILES_CHANGED {
            let changes = params["changes"].as_array().into_iter().flatten();
            changes
                .filter_map(|change| path_of(change["uri"].as_str()?))
                .for_each(|path| self.editor.note_change_on_disk(path));
            (self.disk_has_changed, self.is_behind) = (true, true);
        } else if let Ok(params) = serde_json::from_value::<Params>(params)
            && let Some(path) = path_of(&params.text_document.uri)
        {
            self.follow(&method, &Editor::name(&path), params);
        }
    }

    /// Follows what the user does with a file.
    fn follow(
        &mut self,
        method: &str,
        name: &str,
        Params { text_document, mut content_changes, .. }: Params,
    ) {
        let TextDocument { uri, version, text } = text_document;
        match (method, text.or(content_changes.pop().map(|change| change.text))) {
            ("textDocument/didOpen", Some(text)) => {
                self.editor.change(name, &text);
                self.open.insert(uri, OpenFile { name: name.into(), version, has_diagnostics: false });
                self.check_in_full(name);
            }
            ("textDocument/didChange", Some(text)) if let Some(file) = self.open.get_mut(&uri) => {
                file.version = version;
                self.editor.change(name, &text);
            }
            ("textDocument/didSave", _) => self.check_in_full(name),
            ("textDocument/didClose", _) => {
                self.show(&uri, None);
                self.open.shift_remove(&uri);
                if self.open.values().all(|file| file.name != name) {
                    self.editor.close(name);
                    self.disk_has_changed = true;
                }
            }
            _ => return,
        }
        self.is_behind = true;
    }

    fn check_in_full(&mut self, name: &str) {
        self.editor.search_near(name);
        self.read_the_disk();
        self.editor.settle(name);
    }

    /// A mistake in the config is told once, and only to someone who has a file of ours open.
    fn read_the_disk(&mut self) {
        let complaint = self.editor.read_config().err().map(|refusal| refusal.render(false));
        self.editor.survey();
        if complaint != self.complaint && self.open.values().any(|file| self.editor.is_ours(&file.name)) {
            if let Some(text) = &complaint {
                self.send(Notification::new("window/showMessage".into(), messages::warning(text)));
            }
            self.complaint = complaint;
        }
    }

    fn publish(&mut self) {
        if std::mem::take(&mut self.disk_has_changed) {
            self.read_the_disk();
        }
        // A workflow's check tells which prompts it now uses.
        self.open.values().for_each(|file| self.editor.check(&file.name));
        for uri in self.open.keys().cloned().collect::<Vec<_>>() {
            let remarks = self.editor.remarks(&self.open[&uri].name);
            self.show(&uri, remarks);
        }
    }

    /// A file that is not ours hears nothing, unless it has diagnostics to lose.
    fn show(&mut self, uri: &str, remarks: Option<Vec<Remark>>) {
        let Some(file) = self.open.get(uri).filter(|file| remarks.is_some() || file.has_diagnostics) else {
            return;
        };
        let lines = Lines::of(self.editor.text(&file.name).map_or("", |text| text));
        let diagnostic = |remark: &Remark| {
            let elsewhere = Some(&remark.problem.span).filter(|span| span.source.name != file.name);
            messages::diagnostic(remark, &lines, elsewhere.and_then(|span| self.location(span)))
        };
        let diagnostics: Vec<_> = remarks.iter().flatten().map(diagnostic).collect();
        let params = json!({"uri": uri, "version": file.version, "diagnostics": diagnostics});
        self.send(Notification::new("textDocument/publishDiagnostics".into(), params));
        self.open.entry(uri.into()).and_modify(|file| file.has_diagnostics = !diagnostics.is_empty());
    }

    fn location(&self, span: &Span) -> Option<Json> {
        let uri = match self.open.iter().find(|(_, file)| file.name == span.source.name) {
            Some((uri, _)) => uri.clone(),
            None => {
                let real = self.editor.path_to_open(&span.source.name)?;
                let in_project = |project: &PathBuf| {
                    Some(project.join(real.strip_prefix(project.canonicalize().ok()?).ok()?))
                };
                Url::from_file_path(self.project.as_ref().and_then(in_project).as_ref().unwrap_or(&real))
                    .ok()?
                    .into()
            }
        };
        Some(json!({"uri": uri, "range": Lines::of(&span.source.text).range(&span.range)}))
    }
}
