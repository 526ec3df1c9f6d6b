//! One folder of the editor's workspace, with its own config and its open files.

use std::path::{Path, PathBuf};

use gen_lsp_types::{
    Location, PublishDiagnosticsNotification, PublishDiagnosticsParams, ShowMessageNotification, Uri,
};
use indexmap::IndexMap;

use super::client::{Client, path_of};
use super::messages;
use super::positions::Lines;
use crate::diagnostic::Span;
use crate::diagnostic::refusal::Refusal;
use crate::editor::{Editor, Remark};
use crate::platform::Environment;

pub struct Project {
    /// As the editor names it, which may be through a link. None if the editor has no folder open.
    pub folder: Option<PathBuf>,
    pub editor: Editor,
    /// Two URIs can name one file.
    open: IndexMap<Uri, OpenFile>,
    /// A text has changed since the diagnostics were published.
    pub is_behind: bool,
    disk_has_changed: bool,
    /// What the user was last told of the config.
    complaint: Option<String>,
}

struct OpenFile {
    name: String,
    version: i32,
    has_diagnostics: bool,
}

/// An open file, on its way from one project to another.
pub struct OpenText {
    pub uri: Uri,
    pub version: i32,
    pub text: String,
}

/// The one with the innermost folder around a file, or else the first. There is always one.
pub fn project_of<'p>(projects: &'p mut [Project], uri: &Uri) -> &'p mut Project {
    let path = path_of(uri).unwrap_or_default();
    // Of several that are equally close, this gives the last, so the list is turned round.
    projects.iter_mut().rev().max_by_key(|project| project.closeness_to(&path)).expect("there is a project")
}

impl Project {
    pub fn new(folder: Option<PathBuf>) -> Result<Self, Refusal> {
        Ok(Self {
            editor: Editor::new(folder.clone(), &Environment::of_this_process())?,
            folder,
            open: IndexMap::new(),
            is_behind: false,
            disk_has_changed: false,
            complaint: None,
        })
    }

    /// How many parts of the path its folder has, if the path lies in that.
    fn closeness_to(&self, path: &Path) -> Option<usize> {
        self.folder.as_ref().filter(|folder| path.starts_with(folder)).map(|folder| folder.iter().count())
    }

    pub fn open(&mut self, OpenText { uri, version, text }: OpenText, client: &Client) {
        let Some(name) = path_of(&uri).map(|path| Editor::name(&path)) else { return };
        self.editor.change(&name, &text);
        self.open.insert(uri.clone(), OpenFile { name, version, has_diagnostics: false });
        self.save(&uri, client);
    }

    pub fn change(&mut self, uri: &Uri, version: i32, text: &str) {
        let Some(file) = self.open.get_mut(uri) else { return };
        file.version = version;
        self.editor.change(&file.name, text);
        self.is_behind = true;
    }

    pub fn save(&mut self, uri: &Uri, client: &Client) {
        let Some(name) = path_of(uri).map(|path| Editor::name(&path)) else { return };
        self.editor.search_near(&name);
        self.read_the_disk(client);
        self.editor.settle(&name);
        self.is_behind = true;
    }

    pub fn close(&mut self, uri: &Uri, client: &Client) {
        self.show(uri, None, client);
        let Some(closed) = self.open.shift_remove(uri) else { return };
        if self.open.values().all(|file| file.name != closed.name) {
            self.editor.close(&closed.name);
            self.disk_has_changed = true;
        }
        self.is_behind = true;
    }

    /// Takes its diagnostics back, and gives its open files.
    pub fn leave(mut self, client: &Client) -> Vec<OpenText> {
        let mut texts = Vec::new();
        for uri in self.open.keys().cloned().collect::<Vec<_>>() {
            self.show(&uri, None, client);
            let OpenFile { name, version, .. } = &self.open[&uri];
            let text = self.editor.text(name).map(|text| text.to_string()).unwrap_or_default();
            texts.push(OpenText { uri, version: *version, text });
        }
        texts
    }

    pub fn note_change_on_disk(&mut self, path: PathBuf) {
        self.editor.note_change_on_disk(path);
        self.disk_has_changed = true;
        self.is_behind = true;
    }

    /// A mistake in the config is told once, and only to someone who has a file of ours open.
    fn read_the_disk(&mut self, client: &Client) {
        let complaint = self.editor.read_config().err().map(|refusal| refusal.render(false));
        self.editor.survey();
        if complaint != self.complaint && self.open.values().any(|file| self.editor.is_ours(&file.name)) {
            if let Some(text) = &complaint {
                client.notify::<ShowMessageNotification>(messages::warning(text));
            }
            self.complaint = complaint;
        }
    }

    pub fn publish(&mut self, client: &Client) {
        if std::mem::take(&mut self.disk_has_changed) {
            self.read_the_disk(client);
        }
        // A workflow's check tells which prompts it now uses.
        for file in self.open.values() {
            self.editor.check(&file.name);
        }
        for uri in self.open.keys().cloned().collect::<Vec<_>>() {
            let remarks = self.editor.remarks(&self.open[&uri].name);
            self.show(&uri, remarks, client);
        }
    }

    /// A file that is not ours hears nothing, unless it has diagnostics to lose.
    fn show(&mut self, uri: &Uri, remarks: Option<Vec<Remark>>, client: &Client) {
        let Some(file) = self.open.get(uri).filter(|file| remarks.is_some() || file.has_diagnostics) else {
            return;
        };
        let lines = Lines::of(self.editor.text(&file.name).map_or("", |text| text));
        let diagnostic = |remark: &Remark| {
            let span = &remark.problem.span;
            let elsewhere = if span.source.name == file.name { None } else { self.location(span) };
            messages::diagnostic(remark, &lines, elsewhere)
        };
        let diagnostics: Vec<_> = remarks.iter().flatten().map(diagnostic).collect();
        let has_diagnostics = !diagnostics.is_empty();
        let params = PublishDiagnosticsParams { uri: uri.clone(), version: Some(file.version), diagnostics };
        client.notify::<PublishDiagnosticsNotification>(params);
        self.open[uri].has_diagnostics = has_diagnostics;
    }

    pub fn location(&self, span: &Span) -> Option<Location> {
        let uri = match self.open.iter().find(|(_, file)| file.name == span.source.name) {
            Some((uri, _)) => uri.clone(),
            None => {
                let real = self.editor.path_to_open(&span.source.name)?;
                Uri::from_file_path(self.as_the_editor_names(&real).unwrap_or(real)).ok()?
            }
        };
        Some(Location { uri, range: Lines::of(&span.source.text).range(&span.range) })
    }

    fn as_the_editor_names(&self, real: &Path) -> Option<PathBuf> {
        let folder = self.folder.as_ref()?;
        Some(folder.join(real.strip_prefix(folder.canonicalize().ok()?).ok()?))
    }
}
