//! What an editor asks about workflows and their prompts, on text that may be unsaved or broken.
//!
//! Files go by the names that diagnostics use, and places in them by byte offsets.

mod checks;
mod completion;
mod definition;
mod hover;
mod outline;
mod remarks;
mod spot;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::diagnostic::Source;
use crate::diagnostic::refusal::Refusal;
use crate::platform::Environment;
use crate::platform::paths::resolve;
use crate::repository::walk::{self, is_kdl};
use crate::settings::sources::{
    DiskSources, LARGEST_FILE, PromptsFolder, Texts, declares_a_workflow, name_of,
};
use crate::settings::{AgentChoices, Workspace, WorkspaceChoices, roster};
use crate::syntax::{Node, unfinished};
use crate::template::infer::watcher::{Sighting, TypeWatcher, Watched};
use crate::text::unix_lines;
use crate::workflow::sources::{Compiler, FrozenSources};
use crate::workflow::{AgentCheck, Analysis, Roster, grammar};
pub use checks::DoneChecks;
pub use completion::Completions;
pub use outline::Symbol;
pub use remarks::Remark;

/// How deep workflows are looked for around a file. A folder that is no project may be the whole home.
const NEARBY: usize = 2;

pub struct Editor {
    setup: Arc<Configured>,
    /// The project's folder, until it has been searched for workflows.
    unsearched: Option<Unsearched>,
    /// KDL files that the next survey looks at.
    found: BTreeSet<PathBuf>,
    open: Texts,
    /// By workflow, the files that it leads to, and itself.
    uses: BTreeMap<String, BTreeSet<String>>,
    /// By workflow, until one of its files changes.
    checked: HashMap<String, checks::WorkflowCheck>,
    /// The workflows with a file that has changed since one of theirs was last opened, saved or closed.
    being_edited: HashSet<String>,
}

struct Unsearched {
    folder: PathBuf,
    deepest: Option<usize>,
}

/// What the config says.
struct Configured {
    workspace: Workspace,
    prompts: Option<PromptsFolder>,
    roster: Roster,
}

/// An open file of ours, less the lines that cannot be parsed. A prompt has no nodes.
struct Document {
    source: Arc<Source>,
    nodes: Vec<Node>,
}

/// One workflow's view of a document.
struct Study {
    analysis: Analysis,
    watched: Watched,
}

impl Configured {
    fn read(choices: &WorkspaceChoices, environment: &Arc<Environment>) -> Result<Self, Refusal> {
        let workspace = Workspace::open(choices, environment)?;
        let roster = roster(&AgentChoices::default(), &workspace.layer.config, &workspace.registry)?;
        Ok(Self { prompts: workspace.prompts(None)?, roster, workspace })
    }

    fn has_the_agents_of(&self, other: &Self) -> bool {
        self.roster.agents == other.roster.agents
    }

    fn sources(&self, unsaved: Texts) -> DiskSources {
        self.workspace.sources(self.prompts.clone()).with_unsaved(unsaved)
    }
}

/// Stricter than `check`, which was asked to look: a misspelt or indented `workflow` counts only with a stage.
fn is_a_workflow(text: &str) -> bool {
    let starts_with_a_stage = |line: &str| line.split_whitespace().next().is_some_and(grammar::is_stage);
    let mut lines = text.strip_prefix(' ').unwrap_or(text).lines();
    declares_a_workflow(text)
        && lines.any(|line| line.split([' ', '\t']).next() == Some("workflow") || starts_with_a_stage(line))
}

impl Editor {
    /// It has read no config yet: see [`Editor::read_config`].
    pub fn new(project: Option<PathBuf>, environment: &Arc<Environment>) -> Result<Self, Refusal> {
        let choices = WorkspaceChoices { cwd: project.clone(), no_config: true, ..Default::default() };
        let setup = Configured::read(&choices, environment)?;
        let repository = &setup.workspace.repository;
        let deepest = (project.is_none() && !repository.tree.is_checkout()).then_some(2 * NEARBY);
        let unsearched = Some(Unsearched { folder: repository.directory.clone(), deepest });
        let (found, open, uses, checked, being_edited) = Default::default();
        Ok(Self { setup: setup.into(), unsearched, found, open, uses, checked, being_edited })
    }

    /// If the config has a mistake, the earlier settings stay.
    pub fn read_config(&mut self) -> Result<(), Refusal> {
        let Workspace { choices, environment, .. } = &self.setup.workspace;
        let setup = Configured::read(&WorkspaceChoices { no_config: false, ..choices.clone() }, environment)?;
        if !setup.has_the_agents_of(&self.setup) {
            self.checked.clear();
        }
        self.setup = setup.into();
        Ok(())
    }

    pub fn name(path: &Path) -> String {
        name_of(&resolve(path).unwrap_or(path.into()))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.setup.workspace.environment.typed(name)
    }

    /// The text of an open file, with Unix line ends.
    pub fn text(&self, name: &str) -> Option<&Arc<str>> {
        self.open.get(name)
    }

    pub fn change(&mut self, name: &str, text: &str) {
        // A space keeps the columns of the first line.
        let text = text.strip_prefix('\u{feff}').map_or(text.into(), |rest| format!(" {rest}"));
        self.open.insert(name.into(), unix_lines(&text).into());
        if is_kdl(name) && is_a_workflow(&text) {
            self.uses.entry(name.into()).or_default().insert(name.into());
        } else {
            self.uses.remove(name);
        }
        for workflow in self.users(name) {
            self.checked.remove(&workflow);
            self.being_edited.insert(workflow);
        }
    }

    /// The user has paused in this file, so its workflows are worth a rehearsal.
    pub fn settle(&mut self, name: &str) {
        for workflow in self.users(name) {
            self.being_edited.remove(&workflow);
        }
    }

    /// The next [`Editor::survey`] finds out whether the file on disk differs.
    pub fn close(&mut self, name: &str) {
        self.open.remove(name);
        self.settle(name);
    }

    /// Takes in the workflows around a file, and the first time those of the whole project.
    pub fn search_near(&mut self, name: &str) {
        self.found.extend(walk::visible_kdl_files(&self.path(name).with_file_name(""), Some(NEARBY)));
        if let Some(Unsearched { folder, deepest }) = self.unsearched.take() {
            self.found.extend(walk::visible_kdl_files(&folder, deepest));
        }
    }

    pub fn note_change_on_disk(&mut self, path: PathBuf) {
        self.found.extend(Some(path).filter(|path| is_kdl(path)));
    }

    /// Reads the files again, to see which workflows use which, and forgets the checks of texts that have changed.
    pub fn survey(&mut self) {
        let mut paths = std::mem::take(&mut self.found);
        paths.extend(self.uses.keys().map(|workflow| self.path(workflow)));
        let sources = self.setup.sources(self.open.clone());
        let compiler = Compiler::new(&sources);
        let mut uses = std::mem::take(&mut self.uses);
        let mut checked = std::mem::take(&mut self.checked);
        let files = paths.iter().filter_map(|path| sources.file(path).ok());
        for workflow in files.filter(|source| is_a_workflow(&source.text)) {
            let name = &workflow.name;
            let built = compiler.build(&workflow);
            self.uses.extend(uses.remove_entry(name));
            self.note_uses(name, built.files(), built.problems.errors() == 0);
            self.checked.extend(
                checked.remove_entry(name).filter(|(_, check)| check.files.texts == built.files().texts),
            );
        }
    }

    /// A workflow keeps its files while a slip hides them.
    fn note_uses(&mut self, workflow: &str, files: &FrozenSources, was_built: bool) {
        let used = self.uses.entry(workflow.into()).or_default();
        if was_built {
            used.clear();
        }
        used.extend(files.texts.keys().cloned());
    }

    /// The workflows that lead to a file, or are it. Callers come first, since their types flow down.
    fn users(&self, name: &str) -> Vec<String> {
        let mut users: Vec<_> = self.uses.iter().filter(|(_, files)| files.contains(name)).collect();
        users.sort_by_key(|(_, files)| std::cmp::Reverse(files.len()));
        users.into_iter().map(|(workflow, _)| workflow.clone()).collect()
    }

    /// Whether it is a workflow, or a file that one uses. Any other file is left alone.
    pub fn is_ours(&self, name: &str) -> bool {
        self.uses.values().any(|files| files.contains(name))
    }

    fn own_text(&self, name: &str) -> Option<&str> {
        self.open
            .get(name)
            .filter(|text| self.is_ours(name) && text.len() <= LARGEST_FILE)
            .map(|text| &**text)
    }

    fn document(name: &str, text: &str) -> Option<Document> {
        if is_kdl(name) {
            unfinished::readable(name, text).map(|(source, nodes)| Document { source, nodes })
        } else {
            Some(Document { source: Source::new(name, text), nodes: Vec::new() })
        }
    }

    /// Studies a document through the workflows that use it, until one of them tells enough.
    fn study(
        &self,
        document: &Document,
        agents: AgentCheck,
        is_enough: impl Fn(&Watched) -> bool,
    ) -> Option<Study> {
        let name = &document.source.name;
        let mut texts = self.open.clone();
        texts.insert(name.clone(), document.source.text.as_str().into());
        let sources = self.setup.sources(texts);
        let compiler = Compiler::new(&sources);
        let mut first = None;
        for workflow in self.users(name).iter().filter_map(|user| sources.file(&self.path(user)).ok()) {
            let watcher = TypeWatcher::of(name);
            let study =
                Study { analysis: compiler.watch(&workflow, agents, &watcher), watched: watcher.finish() };
            if is_enough(&study.watched) {
                return Some(study);
            }
            first.get_or_insert(study);
        }
        first
    }
}

/// The value at this offset, as well as its type was ever known.
fn sighting_at(watched: &Watched, offset: usize) -> Option<&Sighting> {
    let here = watched.sightings.iter().filter(|sighting| spot::touches(&sighting.span, offset));
    here.max_by_key(|sighting| (sighting.span.range.start, !sighting.of.is_unknown()))
}
