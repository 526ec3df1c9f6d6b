//! The settings of a branch's review. They come from the base, so that a change to them is only reviewed.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::config::Config;
use super::layer::{FILE_NAME, Layer};
use super::selection::{Selection, select};
use super::{WorkflowChoices, Workspace, WorkspaceChoices};
use crate::diagnostic::refusal::{Refusal, cannot_read};
use crate::platform::Environment;
use crate::repository::{Base, BaseFiles, Repository, Standing};
use crate::workflow::TaskKind;

const USUAL_WORKFLOW: &str = "builtin:pr-review";

pub struct FromBase {
    pub workspace: Workspace,
    pub selection: Selection,
    pub files: Arc<BaseFiles>,
}

/// `base` is the branch or commit that was named, if one was.
pub fn settings(
    base: Option<&str>,
    workspace: &WorkspaceChoices,
    workflow: &WorkflowChoices,
    environment: &Arc<Environment>,
) -> Result<FromBase, Refusal> {
    // The branch's own config is not even read, since it may be broken.
    let bare = Workspace::open(&WorkspaceChoices { no_config: true, ..workspace.clone() }, environment)?;
    let base = bare.repository.base(base)?;

    // A large repository takes seconds to copy, and most reviews need only its configs and attributes.
    let is_a_setting = |path: &Path| path.ends_with(FILE_NAME) || path.ends_with(".gitattributes");
    let typed_workflow = workflow.workflow.as_ref().map(PathBuf::from);
    let mut typed = typed_workflow.iter().chain(&workflow.prompts).chain(&workspace.config);
    if !typed.any(|path| inside(path, &bare.repository).is_some()) {
        let few = Opened::with(&is_a_setting, &base, &bare, workspace)?;
        if !few.workspace.layer.names_files() {
            return few.select(workflow.clone());
        }
    }
    Opened::with(&|_| true, &base, &bare, workspace)?.select(workflow.clone())
}

/// From the root, for a typed path that may name one of the repository's files.
fn inside(typed: &Path, repository: &Repository) -> Option<PathBuf> {
    // The branch may have put a link on the way, so the path counts as it is written.
    let mut path = PathBuf::new();
    for name in &repository.environment.typed(typed) {
        if name == ".." {
            path.pop();
        } else {
            path.push(name);
        }
    }
    let is_a_bare_name = typed.components().count() == 1 && typed.extension().is_none() && !path.is_dir();
    path.strip_prefix(repository.root()).ok().filter(|_| !is_a_bare_name).map(Path::to_owned)
}

struct Opened {
    workspace: Workspace,
    files: Arc<BaseFiles>,
}

impl Opened {
    fn with(
        is_wanted: &dyn Fn(&Path) -> bool,
        base: &Base,
        bare: &Workspace,
        choices: &WorkspaceChoices,
    ) -> Result<Self, Refusal> {
        let export = bare.repository.export_some(&base.commit, is_wanted)?;
        let files = Arc::new(BaseFiles { base: base.clone(), export });
        let repository = Arc::new(bare.repository.beside(files.clone()));
        let mut opened = Self { workspace: bare.with(bare.layer.clone(), &repository), files };
        if !choices.no_config {
            let layer =
                opened.config(choices.config.as_deref())?.over_defaults(&bare.environment, &bare.registry)?;
            opened.workspace.users_providers = layer.users_providers();
            opened.workspace.layer = opened.with_real_outputs(layer);
            // A typed config that the base lacks is taken as it is, so the change must not touch it.
            let is_the_bases =
                choices.config.as_ref().is_none_or(|typed| opened.at_the_base(typed).is_some());
            opened.workspace.choices.no_config = is_the_bases;
        }
        Ok(opened)
    }

    fn config(&self, typed: Option<&Path>) -> Result<Layer, Refusal> {
        let Workspace { repository, registry, environment, .. } = &self.workspace;
        let Some(typed) = typed else {
            return Layer::discover(&self.files.export.repository.beside(self.files.clone()), registry);
        };
        let path = self.at_the_base(typed).unwrap_or(environment.typed(typed));
        let file = repository.readable(&Standing::User, &path).map_err(|why| cannot_read(typed, why))?;
        let layer = Layer::read(&file, &path, Standing::User, registry)?;
        if layer.config.cwd.is_some() && self.workspace.choices.cwd.is_none() {
            return Err(layer.refuse("cwd", "cannot pick what `review` looks at; pass --cwd"));
        }
        Ok(layer)
    }

    /// The files that the config reads stay the base's. What it writes to must outlast those.
    fn with_real_outputs(&self, mut layer: Layer) -> Layer {
        let repository = &self.workspace.repository;
        let mut reading = layer.clone();
        reading.config = Config {
            workflow: layer.config.workflow.take(),
            prompts: layer.config.prompts.take(),
            context: std::mem::take(&mut layer.config.context),
            ..Config::default()
        };
        layer.beneath = Some(reading.into());
        layer.base = repository.directory.join(repository.portable(&layer.base));
        if !layer.standing.is_the_users() {
            layer.standing = repository.standing();
        }
        layer
    }

    /// The base's copy of a typed path, if it has one.
    fn at_the_base(&self, typed: &Path) -> Option<PathBuf> {
        let path = self.files.export.repository.root().join(inside(typed, &self.workspace.repository)?);
        path.exists().then_some(path)
    }

    fn select(self, mut choices: WorkflowChoices) -> Result<FromBase, Refusal> {
        if let Some(path) = choices.workflow.as_ref().and_then(|name| self.at_the_base(name.as_ref())) {
            choices.workflow = Some(path.to_string_lossy().into_owned());
        }
        if let Some(path) = choices.prompts.as_ref().and_then(|folder| self.at_the_base(folder)) {
            choices.prompts = Some(path);
        }
        let Self { workspace, files } = self;
        let picker = workspace.layer.that_sets(|config| config.mode.is_some() || config.workflow.is_some());
        if choices.workflow.is_none() && picker.config.workflow.is_some() {
            let selection = select(&choices, &workspace)?;
            // The config's workflow may be the one that the team plans with.
            if selection.program.root.task == TaskKind::Diff {
                return Ok(FromBase { selection, workspace, files });
            }
        }
        choices.workflow.get_or_insert(USUAL_WORKFLOW.into());
        Ok(FromBase { selection: select(&choices, &workspace)?, workspace, files })
    }
}

impl Layer {
    /// Whether it leads to a workflow, prompts or context.
    fn names_files(&self) -> bool {
        self.all().any(|Self { config, .. }| {
            config.workflow.is_some() || config.prompts.is_some() || !config.context.is_empty()
        })
    }
}
