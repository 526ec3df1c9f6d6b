//! `read`: one file of the repository, or all that match.

use std::collections::HashSet;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Serialize};

use super::frame::Scope;
use super::machine::Machine;
use super::{Failure, Outcome, Request};
use crate::template::{Value, value};
use crate::workflow::Read;

#[derive(Clone, Debug)]
pub enum FileRequest {
    One(String),
    Matching(FileSelection),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileSelection {
    /// Each is a path, or a glob if it has a `*`.
    pub patterns: Vec<String>,
    /// As they were where the branch began, and not as they are.
    pub at_base: bool,
}

/// Tells which paths a [`FileSelection`] takes.
pub struct FileMatcher<'a> {
    pub paths: HashSet<&'a str>,
    pub globs: GlobSet,
}

impl FileSelection {
    pub fn matcher(&self) -> Result<FileMatcher<'_>, String> {
        let not_a_glob = |error: globset::Error| error.to_string();
        let mut paths = HashSet::new();
        let mut globs = GlobSetBuilder::new();
        for pattern in &self.patterns {
            let pattern = pattern.trim_start_matches("./");
            if pattern.contains('*') {
                globs.add(GlobBuilder::new(pattern).literal_separator(true).build().map_err(not_a_glob)?);
            } else {
                paths.insert(pattern);
            }
        }
        Ok(FileMatcher { paths, globs: globs.build().map_err(not_a_glob)? })
    }
}

impl FileMatcher<'_> {
    pub fn takes(&self, path: &str) -> bool {
        self.paths.contains(path) || self.globs.is_match(path)
    }
}

impl Machine {
    pub(super) async fn read(&self, read: &Read, scope: &Scope<'_>) -> Result<Value, Failure> {
        let id = scope.visit.id.call("read");
        let (request, what) = match read {
            Read::One(path) => {
                let path = scope.text(path)?;
                (FileRequest::One(path.clone()), format!("reading `{path}`"))
            }
            Read::Matching { patterns, at_base } => {
                let selection = FileSelection { patterns: scope.words(patterns)?, at_base: *at_base };
                if selection.patterns.is_empty() {
                    return Ok(value::from(serde_json::Map::new()));
                }
                (FileRequest::Matching(selection), "reading the files".into())
            }
        };
        match self.call(&id, Request::Read(request)).await {
            Outcome::File(text) => Ok(text.into()),
            Outcome::Files(texts) => Ok(Value::from_pairs(texts)),
            other => Err(self.unanswered(scope.visit, &id, &what, other)),
        }
    }
}
