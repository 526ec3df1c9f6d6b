//! The editor at the other end, and what is sent to it.

use std::path::PathBuf;

use gen_lsp_types::{self as lsp, Uri};
use lsp_server::{Connection, Message, Notification, Request};

pub struct Client {
    pub connection: Connection,
}

/// None for what is no file, such as a buffer that was never saved.
pub fn path_of(uri: &Uri) -> Option<PathBuf> {
    if uri.scheme() == "file" { uri.to_file_path().ok() } else { None }
}

impl Client {
    pub fn send(&self, message: impl Into<Message>) {
        // If the editor has gone, so will its end of the connection.
        let _ = self.connection.sender.send(message.into());
    }

    pub fn notify<N: lsp::Notification>(&self, params: N::Params) {
        self.send(Notification::new(N::METHOD.to_string(), params));
    }

    /// The answer is not waited for.
    pub fn request<R: lsp::Request>(&self, params: R::Params) {
        self.send(Request::new(0.into(), R::METHOD.to_string(), params));
    }
}
