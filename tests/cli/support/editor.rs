//! A small client of `lsp`. In a text, `‸` marks the cursor.

use std::collections::HashMap;
use std::io::BufReader;
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Stdio};

use lsp_server::{Message, Notification, Request};
use reqwest::Url;
use serde_json::{Value, json};

use super::Sandbox;

pub struct Editor {
    server: Child,
    replies: BufReader<ChildStdout>,
    root: PathBuf,
    versions: HashMap<String, i32>,
    /// The last diagnostics, by URI.
    published: HashMap<String, Value>,
    pub messages: Vec<String>,
    pub requests: Vec<Request>,
}

impl Editor {
    pub fn new(s: &Sandbox) -> Self {
        Self::capable_of(s, json!({}))
    }

    pub fn capable_of(s: &Sandbox, capabilities: Value) -> Self {
        let root = Url::from_file_path(&s.repo).unwrap();
        Self::initialised_with(s, json!({"rootUri": root.as_str(), "capabilities": capabilities}))
    }

    pub fn initialised_with(s: &Sandbox, params: Value) -> Self {
        let mut server = s.command("lsp").stdin(Stdio::piped()).stderr(Stdio::inherit()).spawn().unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap());
        let (versions, published, messages, requests) = Default::default();
        let mut editor =
            Self { server, replies, root: s.repo.clone(), versions, published, messages, requests };
        editor.request("initialize", params).unwrap();
        editor.send(Notification::new("initialized".into(), json!({})));
        editor
    }

    pub fn uri(&self, file: &str) -> String {
        Url::from_file_path(self.root.join(file)).unwrap().into()
    }

    pub fn send(&mut self, message: impl Into<Message>) {
        message.into().write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    /// Gives the answer, if the next message is one.
    fn receive(&mut self) -> Option<Result<Value, i32>> {
        match Message::read(&mut self.replies).unwrap().expect("the server has ended") {
            Message::Response(response) => return Some(response.response_result.map_err(|error| error.code)),
            Message::Notification(Notification { params, .. }) => match params["uri"].as_str() {
                Some(uri) => drop(self.published.insert(uri.into(), params.clone())),
                None => self.messages.push(params["message"].as_str().unwrap().into()),
            },
            Message::Request(request) => self.requests.push(request),
        }
        None
    }

    pub fn request(&mut self, method: &str, params: Value) -> Result<Value, i32> {
        self.send(Request::new(1.into(), method.into(), params));
        std::iter::repeat_with(|| self.receive()).flatten().next().unwrap()
    }

    pub fn notify(&mut self, event: &str, file: &str) {
        self.published.remove(&self.uri(file));
        self.send(Notification::new(
            format!("textDocument/{event}"),
            json!({"textDocument": {"uri": self.uri(file)}}),
        ));
    }

    /// Opens the file or changes it, and gives the cursor's position.
    pub fn type_in(&mut self, file: &str, text: &str) -> Value {
        let before = text.split('‸').next().unwrap();
        let line = before.rsplit('\n').next().unwrap();
        let cursor = json!({"line": before.matches('\n').count(), "character": line.encode_utf16().count()});
        let text = text.replace('‸', "");
        let uri = self.uri(file);
        let version = *self.versions.entry(file.into()).and_modify(|version| *version += 1).or_default();
        let params = json!({
            "textDocument": {"uri": uri, "languageId": "kdl", "version": version, "text": text},
            "contentChanges": [{"text": text}],
        });
        self.send(Notification::new(
            format!("textDocument/did{}", if version == 0 { "Open" } else { "Change" }),
            params,
        ));
        cursor
    }

    pub fn ask(&mut self, method: &str, file: &str, text: &str) -> Value {
        let at = self.type_in(file, text);
        let params = json!({"textDocument": {"uri": self.uri(file)}, "position": at, "range": {"start": at, "end": at}, "context": {"diagnostics": [], "triggerKind": 1}});
        self.request(&format!("textDocument/{method}"), params).unwrap()
    }

    /// Waits for diagnostics of the file's latest text, and gives those that `are_awaited`.
    pub fn diagnostics_when(&mut self, file: &str, are_awaited: impl Fn(&[Value]) -> bool) -> Vec<Value> {
        loop {
            let latest =
                self.published.get(&self.uri(file)).filter(|last| last["version"] == self.versions[file]);
            match latest.and_then(|last| last["diagnostics"].as_array()).filter(|found| are_awaited(found)) {
                Some(found) => return found.clone(),
                None => drop(self.receive()),
            }
        }
    }

    pub fn diagnostics(&mut self, file: &str) -> Vec<Value> {
        self.diagnostics_when(file, |_| true)
    }

    pub fn has_heard_of(&self, file: &str) -> bool {
        self.published.contains_key(&self.uri(file))
    }

    /// Gives the exit code.
    pub fn shut_down(&mut self) -> i32 {
        self.request("shutdown", Value::Null).unwrap();
        self.notify("didClose", "flow.kdl");
        self.send(Notification::new("exit".into(), Value::Null));
        super::exit_code(&mut self.server)
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        self.server.kill().unwrap();
        self.server.wait().unwrap();
    }
}
