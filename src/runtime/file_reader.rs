//! Reading the files that `read` stages ask for.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use crate::engine::{FileMatcher, FileRequest, FileSelection, Outcome};
use crate::platform::secrets::Secrets;
use crate::repository::{PathError, Repository};
use crate::text::{LARGEST_TEXT, read_lossily};

#[derive(Clone)]
pub struct FileReader {
    /// At the `--cwd` folder.
    pub repository: Arc<Repository>,
    /// At the folder where agents start, since they name the files that `paths=` reads.
    pub agents_repository: Arc<Repository>,
    /// The commit that the run was told its branch began at.
    pub base: Option<String>,
    pub secrets: Arc<Secrets>,
}

/// An agent may have chosen the path, so it has the repository's standing whoever wrote the workflow.
pub fn read_text(repository: &Repository, path: &str) -> Result<String, PathError> {
    Ok(repository.readable(&repository.standing(), Path::new(path))?.text(LARGEST_TEXT)?)
}

impl FileReader {
    pub fn read(&self, request: &FileRequest) -> Outcome {
        let outcome = match request {
            FileRequest::One(path) => read_text(&self.repository, path)
                .map(|text| Outcome::File(self.masked(text)))
                .map_err(|error| error.to_string()),
            FileRequest::Matching(selection) => self.matching(selection).map(Outcome::Files),
        };
        outcome.unwrap_or_else(Outcome::failed)
    }

    fn masked(&self, mut text: String) -> String {
        self.secrets.scrub(&mut text);
        text
    }

    fn matching(&self, selection: &FileSelection) -> Result<BTreeMap<String, String>, String> {
        let matcher = selection.matcher()?;
        let repository = &self.agents_repository;
        if !selection.at_base {
            return self.texts_in(repository, &matcher);
        }
        // A download has no base, and so no file there.
        if !repository.tree.is_checkout() {
            return Ok(BTreeMap::new());
        }
        let base = repository.base(self.base.as_deref())?;
        let is_wanted =
            |path: &Path| from_the_start(path, repository).is_some_and(|path| matcher.takes(path));
        let export = repository.export_some(&base.commit, &is_wanted).map_err(|error| error.to_string())?;
        self.texts_in(&export.repository, &matcher)
    }

    /// What is not there, is no text or is not for agents to see is left out.
    fn texts_in(
        &self,
        repository: &Repository,
        matcher: &FileMatcher,
    ) -> Result<BTreeMap<String, String>, String> {
        let mut paths: BTreeSet<_> = matcher.paths.iter().map(|path| path.to_string()).collect();
        if !matcher.globs.is_empty() {
            let listing = repository.listing().map_err(|error| error.to_string())?;
            let listed = listing.paths().filter_map(|path| from_the_start(path, repository));
            paths.extend(listed.filter(|path| matcher.takes(path)).map(str::to_owned));
        }
        let mut texts = BTreeMap::new();
        let mut size = 0;
        for path in paths {
            let Some(text) = source_text(repository, &path) else { continue };
            size += text.len();
            if size > LARGEST_TEXT {
                return Err("they are together larger than the limit of 16 MiB".into());
            }
            texts.insert(path, self.masked(text));
        }
        Ok(texts)
    }
}

/// A path from the root, as one from the folder where agents start.
fn from_the_start<'p>(path: &'p Path, repository: &Repository) -> Option<&'p str> {
    path.strip_prefix(repository.prefix()).ok()?.to_str()
}

/// A stray byte of another encoding must not have a whole file left out.
fn source_text(repository: &Repository, path: &str) -> Option<String> {
    let file = repository.readable(&repository.standing(), Path::new(path)).ok()?;
    let text = read_lossily(file.open().ok()?, LARGEST_TEXT).ok()?.text;
    (!text.contains('\0')).then(|| text.replace("\r\n", "\n"))
}
