//! A language server on stdio, for workflows and the prompts that they use.

mod answers;
mod client;
mod messages;
mod positions;
mod project;

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};

use gen_lsp_types::{
    DidChangeTextDocumentParams, DidChangeWatchedFilesParams, DidChangeWorkspaceFoldersParams,
    DidCloseTextDocumentParams, DidOpenTextDocumentParams, DidSaveTextDocumentParams, InitializeParams,
    LspNotificationMethod, RegistrationRequest, TextDocumentContentChangeEvent, TextDocumentItem,
    WorkspaceFolder, WorkspaceFolders, WorkspaceFoldersChangeEvent,
};
use lsp_server::{Connection, Message, Notification, Response};
use serde_json::from_value;

use crate::diagnostic::refusal::Refusal;
use crate::editor::DoneChecks;
use crate::syntax::on_large_stack;
use client::{Client, path_of};
use project::{OpenText, Project, project_of};

struct Server {
    client: Client,
    /// One for each folder of the workspace, or one with no folder.
    projects: Vec<Project>,
    events: Sender<Event>,
    is_rehearsing: bool,
}

enum Event {
    Message(Message),
    /// For the project with this folder.
    Rehearsed(Option<PathBuf>, DoneChecks),
    Disconnected,
}

/// Answers one editor. False if it left without asking the server to shut down.
pub fn serve() -> Result<bool, Refusal> {
    let (connection, threads) = Connection::stdio();
    let broken = |error: &dyn std::fmt::Display| format!("no editor began a session: {error}");
    let (id, params) = connection.initialize_start().map_err(|error| broken(&error))?;
    let params: InitializeParams = from_value(params).map_err(|error| broken(&error))?;
    let projects = projects_in(first_folders(&params))?;
    connection
        .initialize_finish(id, serde_json::json!(messages::greeting()))
        .map_err(|error| broken(&error))?;
    let client = Client { connection };
    let watching = params.capabilities.workspace.and_then(|workspace| workspace.did_change_watched_files);
    if watching.and_then(|watching| watching.dynamic_registration) == Some(true) {
        client.request::<RegistrationRequest>(messages::watch_files());
    }
    let (events, incoming) = mpsc::channel();
    let was_shut_down = Server { client, projects, events, is_rehearsing: false }.serve(&incoming);
    threads.join().map_err(|error| format!("cannot read the editor's message: {error}"))?;
    Ok(was_shut_down)
}

fn paths_of(folders: &[WorkspaceFolder]) -> Vec<PathBuf> {
    folders.iter().filter_map(|folder| path_of(&folder.uri)).collect()
}

fn first_folders(params: &InitializeParams) -> Vec<PathBuf> {
    match &params.workspace_folders_initialize_params.workspace_folders {
        Some(WorkspaceFolders::WorkspaceFolderList(folders)) if !folders.is_empty() => paths_of(folders),
        #[expect(deprecated, reason = "an editor without workspace folders sends only this")]
        _ => params.root_uri.iter().filter_map(path_of).collect(),
    }
}

/// A folder that cannot be opened is passed over, so that the others are still served.
fn projects_in(folders: Vec<PathBuf>) -> Result<Vec<Project>, Refusal> {
    let projects: Vec<_> = folders.into_iter().filter_map(|folder| Project::new(Some(folder)).ok()).collect();
    if projects.is_empty() { Ok(vec![Project::new(None)?]) } else { Ok(projects) }
}

impl Server {
    /// True if the editor asked for the end.
    fn serve(mut self, incoming: &Receiver<Event>) -> bool {
        let messages = self.client.connection.receiver.clone();
        let events = self.events.clone();
        std::thread::spawn(move || {
            let mut all = messages.iter().map(Event::Message).chain([Event::Disconnected]);
            all.try_for_each(|event| events.send(event).ok())
        });
        loop {
            // While keystrokes are waiting, diagnostics would be out of date at once.
            let waiting = incoming.try_recv().ok();
            if waiting.is_none() {
                self.catch_up();
            }
            match waiting.or_else(|| incoming.recv().ok()) {
                Some(Event::Message(Message::Request(request))) if request.method == "shutdown" => {
                    self.client.send(Response::new_ok(request.id, ()));
                    // The connection ends with the editor's `exit`.
                    return incoming.iter().any(|event| matches!(event, Event::Disconnected));
                }
                Some(Event::Message(Message::Request(request))) => {
                    let response = self.respond(request);
                    self.client.send(response);
                }
                // A notification gets no answer, not even if it is malformed.
                Some(Event::Message(Message::Notification(notification))) => _ = self.take_note(notification),
                Some(Event::Message(Message::Response(_))) => {}
                Some(Event::Rehearsed(folder, done)) => {
                    self.is_rehearsing = false;
                    if let Some(project) = self.projects.iter_mut().find(|project| project.folder == folder) {
                        project.editor.adopt(done);
                        project.is_behind = true;
                    }
                }
                Some(Event::Disconnected) | None => return false,
            }
        }
    }

    fn catch_up(&mut self) {
        for project in &mut self.projects {
            if std::mem::take(&mut project.is_behind) {
                project.publish(&self.client);
            }
            // One at a time, on a thread of its own, so that no answer waits for it.
            if !self.is_rehearsing
                && let Some(due) = project.editor.due_rehearsals()
            {
                let events = self.events.clone();
                let folder = project.folder.clone();
                std::thread::spawn(move || {
                    events.send(Event::Rehearsed(folder, on_large_stack(|| due.run()))).ok()
                });
                self.is_rehearsing = true;
            }
        }
    }

    /// Follows what the user does with files and folders.
    fn take_note(&mut self, Notification { method, params }: Notification) -> serde_json::Result<()> {
        let Self { projects, client, .. } = self;
        match LspNotificationMethod::from(method.as_str()) {
            LspNotificationMethod::TextDocumentDidOpen => {
                let DidOpenTextDocumentParams { text_document } = from_value(params)?;
                let TextDocumentItem { uri, version, text, .. } = text_document;
                project_of(projects, &uri).open(OpenText { uri, version, text }, client);
            }
            LspNotificationMethod::TextDocumentDidChange => {
                let DidChangeTextDocumentParams { text_document, content_changes } = from_value(params)?;
                let uri = text_document.text_document_identifier.uri;
                // We ask for whole texts, so the last one is all that matters.
                if let Some(TextDocumentContentChangeEvent::TextDocumentContentChangeWholeDocument(whole)) =
                    content_changes.last()
                {
                    project_of(projects, &uri).change(&uri, text_document.version, &whole.text);
                }
            }
            LspNotificationMethod::TextDocumentDidSave => {
                let DidSaveTextDocumentParams { text_document, .. } = from_value(params)?;
                project_of(projects, &text_document.uri).save(&text_document.uri, client);
            }
            LspNotificationMethod::TextDocumentDidClose => {
                let DidCloseTextDocumentParams { text_document } = from_value(params)?;
                project_of(projects, &text_document.uri).close(&text_document.uri, client);
            }
            LspNotificationMethod::WorkspaceDidChangeWatchedFiles => {
                let DidChangeWatchedFilesParams { changes } = from_value(params)?;
                // A file in one folder may be used from another.
                for path in changes.iter().filter_map(|change| path_of(&change.uri)) {
                    for project in projects.iter_mut() {
                        project.note_change_on_disk(path.clone());
                    }
                }
            }
            LspNotificationMethod::WorkspaceDidChangeWorkspaceFolders => {
                let DidChangeWorkspaceFoldersParams { event } = from_value(params)?;
                self.change_folders(&event);
            }
            _ => {}
        }
        Ok(())
    }

    /// Any open file may belong to another project now, so all are opened anew.
    fn change_folders(
        &mut self,
        WorkspaceFoldersChangeEvent { added, removed }: &WorkspaceFoldersChangeEvent,
    ) {
        let removed = paths_of(removed);
        let folders = self.projects.iter().filter_map(|project| project.folder.clone());
        let folders = folders.filter(|folder| !removed.contains(folder)).chain(paths_of(added)).collect();
        let Ok(projects) = projects_in(folders) else { return };
        for earlier in std::mem::replace(&mut self.projects, projects) {
            for text in earlier.leave(&self.client) {
                project_of(&mut self.projects, &text.uri).open(text, &self.client);
            }
        }
    }
}
