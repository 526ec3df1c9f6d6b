//! A sandbox that is set up for one repository, and is known to start.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::git_folder;
use crate::platform::output::Output;
use crate::platform::process::Launcher;
use crate::platform::sandbox::{Additions, Confined, Place, Sandbox, SandboxError, Shared};
use crate::platform::unblocked;
use crate::repository::{GitError, Repository, View};
use crate::text::last_words;

const PYTHON_MANIFESTS: [&str; 3] = ["pyproject.toml", "setup.py", "setup.cfg"];
const SHARING_MORE: &str = "`sandbox.read` in your own config makes more folders readable";
/// Prints the first of its arguments that is no program.
const FIND_MISSING: &str =
    r#"for name; do command -v "$name" >/dev/null || { printf %s "$name"; exit; }; done"#;

#[derive(Clone)]
pub struct Workshop {
    pub(super) repository: Arc<Repository>,
    sandbox: Sandbox,
    /// By its real path, so that nothing in a copy can stand in for it.
    git: String,
}

impl Workshop {
    /// Tries the sandbox as commands will get it, and looks there for `programs`.
    pub async fn open(
        repository: Arc<Repository>,
        view: &View,
        additions: &Additions,
        programs: &BTreeSet<String>,
        launcher: &Arc<Launcher>,
    ) -> Result<Self, String> {
        let environment = &repository.environment;
        let sandbox = Sandbox::of_this_machine(environment, additions)?;
        let git = environment.find_program("git").and_then(|git| git.canonicalize().ok());
        let git = git.ok_or(GitError::NotInstalled.to_string())?.to_string_lossy().into_owned();
        // What the repository itself has on PATH is not in the empty copy that is tried.
        let is_its_own = |name: &&String| {
            environment.find_program(name).is_some_and(|path| path.starts_with(repository.installed_root()))
        };
        let programs: Vec<_> = programs.iter().filter(|name| !is_its_own(name)).map(String::as_str).collect();

        let mut workshop = Self { repository: repository.clone(), sandbox, git };
        workshop.share(&view.dependencies);
        if let Some(root) = repository.origin.clone() {
            let origin = Repository::around(root, environment);
            let installed = unblocked(move || {
                origin.listing().map(|listing| {
                    listing
                        .dependencies(origin.root())
                        .iter()
                        .map(|path| origin.root().join(path))
                        .collect::<Vec<_>>()
                })
            });
            workshop.share(&installed.await.map_err(|error| error.to_string())?);
        }
        let mut missing = workshop.first_missing(&programs, launcher).await;
        if missing.is_err() && workshop.sandbox.has_overlays {
            workshop.sandbox.has_overlays = false;
            missing = workshop.first_missing(&programs, launcher).await;
        }
        match missing {
            Ok(None) => Ok(workshop),
            Ok(Some(name)) => {
                Err(format!("the program `{name}` is not among what the sandbox can read; {SHARING_MORE}"))
            }
            Err(error) => Err(format!("{error}; {}", Sandbox::remedy(&error.to_string()))),
        }
    }

    /// What works less well on this machine, if anything.
    pub fn drawback(&self) -> Option<&'static str> {
        (!self.sandbox.has_overlays)
            .then_some("installed packages are read-only in the sandbox, since it has no overlays; those take bubblewrap 0.11 on Linux")
    }

    async fn first_missing(
        &self,
        programs: &[&str],
        launcher: &Arc<Launcher>,
    ) -> Result<Option<String>, SandboxError> {
        let empty_copy = || {
            let folder = tempfile::tempdir()?;
            let real = folder.path().canonicalize()?;
            let place = self.place(real.join("copy"), real.join("git"));
            std::fs::create_dir_all(place.copy.join(&place.prefix))?;
            git_folder::create(&place.git)?;
            git_folder::link(&place)?;
            Ok::<_, io::Error>((folder, place))
        };
        let (_folder, place) = empty_copy().map_err(|error| SandboxError::NotStarted(error.to_string()))?;
        let words =
            ["/bin/sh", "-c", FIND_MISSING, "sh", &self.git].into_iter().chain(programs.iter().copied());
        let output = Output::default();
        place.run(launcher, Confined::new(words, ""), &output).await?;
        Ok(Some(output.stdout(&launcher.secrets)).filter(|name| !name.is_empty()))
    }

    pub(super) fn place(&self, copy: PathBuf, git: PathBuf) -> Place {
        Place {
            sandbox: self.sandbox.clone(),
            copy,
            repository: self.repository.installed_root().into(),
            prefix: self.repository.prefix().into(),
            git,
            may_write_git: false,
        }
    }

    /// Runs a script of ours, in which `git` is the real git, at the root of a copy. It sees no installed packages.
    pub(super) async fn git(
        &self,
        place: &Place,
        script: &str,
        input: &str,
        launcher: &Arc<Launcher>,
    ) -> Result<Vec<u8>, String> {
        /// Far above the size of any patch that is taken.
        const LARGEST_OUTPUT: usize = 128 * crate::text::MIB;
        let mut place = Place { prefix: PathBuf::new(), ..place.clone() };
        let root = self.repository.installed_root();
        place.sandbox.shared.retain(|shared| {
            !shared.is_overlaid && !shared.path.starts_with(root)
                || Path::new(&self.git).starts_with(&shared.path)
        });
        place.sandbox.variables.retain(|name, _| name == "PATH");
        let script = format!("set -e; git() {{ \"$0\" \"$@\"; }}\n{script}");
        let output = Output::keeping(LARGEST_OUTPUT);
        let ran =
            place.run(launcher, Confined::new(["/bin/sh", "-c", &script, &self.git], input), &output).await;
        match ran.map_err(|error| error.to_string())? {
            0 => output.exact_stdout().ok_or_else(|| "git printed more than 128 MiB".into()),
            _ => Err(last_words(&output.stderr(&launcher.secrets))),
        }
    }

    /// A virtualenv is shared whole, since its programs lie beside its packages.
    pub(super) fn share(&mut self, dependencies: &[PathBuf]) {
        let all = &mut self.sandbox.shared;
        for packages in dependencies {
            let whole = packages.ancestors().nth(if packages.ends_with("site-packages") { 3 } else { 0 });
            let path = whole.unwrap_or(packages).to_owned();
            all.retain(|shared| !shared.path.starts_with(&path));
            all.push(Shared { path, is_overlaid: true });
        }
        // That would put the real repository back over the copy.
        all.retain(|shared| shared.path != self.repository.installed_root());
    }
}

/// Puts the copy's Python packages first. An install that is not editable would have tests load the old code.
pub(super) fn prefer_own_python_code(place: &mut Place, view: &View) {
    let project = &view.prefix;
    if !PYTHON_MANIFESTS.iter().any(|name| view.has(&project.join(name))) {
        return;
    }
    let source = project.join("src");
    let is_a_module = |path: &Path| path.starts_with(&source) && path.extension() == Some(OsStr::new("py"));
    let has_src_layout = !view.has(&source.join("__init__.py")) && view.paths().any(is_a_module);
    let folder: PathBuf =
        place.root_inside().join(if has_src_layout { &source } else { project }).components().collect();
    place.sandbox.variables.entry("PYTHONPATH".into()).or_insert(folder.to_string_lossy().into_owned());
}
