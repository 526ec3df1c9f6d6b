//! The earlier runs whose answers a rerun can take.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::platform::paths::shown;
use crate::record::RunRecord;
use crate::record::header::Header;
use crate::repository::Repository;

const MOST_FOREBEARS: usize = 30;

/// Earlier runs, the latest first, and what could not be read of them.
#[derive(Default)]
pub struct Lineage {
    pub runs: Vec<RunRecord>,
    /// Those that a journal led to.
    pub folders: Vec<PathBuf>,
    pub warnings: Vec<String>,
}

impl Lineage {
    /// The runs that this one repeated: going back to an earlier prompt costs nothing either.
    pub fn behind(header: &Header, folder: &Path, repository: &Repository) -> Self {
        let parent = |header: &Header| Some(repository.directory.join(&header.options.rerun.as_ref()?.of));
        let mut lineage = Self::default();
        let mut next = parent(header);
        let mut seen = HashSet::<PathBuf>::from([folder.into()]);
        while let Some(folder) =
            next.take().filter(|folder| seen.insert(folder.clone()) && seen.len() <= MOST_FOREBEARS)
        {
            match RunRecord::read(&folder) {
                Ok(record) if record.header.options.scripted => {}
                Ok(record) if !is_of(repository, &record.header, &folder) => {
                    lineage
                        .warnings
                        .push(format!("nothing is reused from {}, which ran elsewhere", shown(&folder)));
                }
                Ok(record) => {
                    lineage.folders.push(folder);
                    next = parent(&record.header);
                    lineage.runs.push(record);
                }
                Err(error) => lineage
                    .warnings
                    .push(format!("nothing is reused from the earlier run {}: {error}", shown(&folder))),
            }
        }
        lineage
    }
}

/// A journal may have come with a clone, and must not draw on the answers about another repository.
fn is_of(repository: &Repository, header: &Header, folder: &Path) -> bool {
    header.options.repository == Repository::identity(&repository.directory)
        || repository.writable(&repository.standing(), folder).is_ok()
}
