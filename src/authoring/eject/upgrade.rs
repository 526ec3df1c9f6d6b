//! What the built-in files have changed since they were ejected, and bringing that into the copies.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::stamp::{FILE_NAME, Original, Stamp};
use super::{Copies, files_of, paths_to_copy, short_name};
use crate::diagnostic::refusal::Refusal;
use crate::platform::paths::shown;
use crate::repository::Kept;
use crate::settings::sources::LARGEST_FILE;
use crate::text::compare::unified;
use crate::workflow::builtin;

pub struct Upgrade {
    copies: Copies,
    stamp: Stamp,
    /// Without a stamp, the copies as they are now stand in for what was ejected.
    pub is_stamped: bool,
    /// What an `eject` would write today.
    paths: BTreeSet<String>,
}

/// What became of one file.
pub enum Merge {
    Added,
    Clean,
    /// It has conflict markers.
    Conflict,
    /// The built-in workflow no longer uses it. The copy stays.
    Retired,
    /// The copy was removed, and is not brought back.
    LeftOut,
}

pub struct Merged {
    pub files: Vec<(PathBuf, Merge)>,
    /// The copies that had edits which git lacks, as they were.
    pub kept: Vec<Kept>,
}

fn merged(original: &str, copies: &Copies, path: &str, today: &str) -> Result<(Merge, String), String> {
    if copies.path(path).is_symlink() {
        return Err(format!(
            "{} is a link, so nothing was written; put a copy of the file in its place",
            shown(&copies.path(path))
        ));
    }
    let mut ours = copies.read(path)?;
    // Or a marker would join its last line.
    if !ours.ends_with('\n') {
        ours.push('\n');
    }
    let (merge, text) = match diffy::merge(original, &ours, today) {
        Ok(text) => (Merge::Clean, text),
        Err(marked) => (Merge::Conflict, marked),
    };
    let has_crlf = copies
        .open(path)
        .and_then(|file| Ok(file.start(LARGEST_FILE)?))
        .is_ok_and(|bytes| bytes.contains(&b'\r'));
    Ok((merge, if has_crlf { text.replace('\n', "\r\n") } else { text }))
}

impl Upgrade {
    /// Of all that the folder's stamp lists. Without a stamp, of the workflow `name`.
    pub fn of(copies: Copies, name: Option<&str>) -> Result<Self, Refusal> {
        let named = name.map(files_of).transpose()?;
        let stamp = Stamp::read(&copies)?;
        let here = shown(&copies.folder);
        if let Some(version) = stamp.as_ref().and_then(Stamp::newer_version) {
            return Err(format!("{here} is from jev-planner {version}, which is newer than this one").into());
        }
        let is_stamped = stamp.is_some();
        let stamp = match (stamp, named) {
            _ if !copies.folder.is_dir() => return Err(format!("there is no folder {here}").into()),
            (Some(stamp), Some(files)) if !stamp.workflows.contains(&short_name(&files)) => {
                return Err(format!("{} was not ejected into {here}", short_name(&files)).into());
            }
            (Some(stamp), _) => stamp,
            (None, None) => {
                return Err(format!("{here} has no {FILE_NAME}; name the workflow that it holds").into());
            }
            (None, Some(files)) => {
                let mut stamp = Stamp { workflows: [short_name(&files)].into(), ..Stamp::default() };
                for path in paths_to_copy(&files).into_iter().filter(|path| copies.has(path)) {
                    let text = copies.read(&path)?;
                    stamp.originals.insert(path, Original { version: "your copy".into(), text });
                }
                Some(stamp)
                    .filter(|stamp| !stamp.originals.is_empty())
                    .ok_or(format!("{here} holds no copy of it"))?
            }
        };
        let mut paths = BTreeSet::new();
        // The files of one that is no longer built in count as retired.
        let is_built_in =
            |workflow: &&String| builtin::workflow(workflow.trim_start_matches(builtin::PREFIX)).is_some();
        for workflow in stamp.workflows.iter().filter(is_built_in) {
            paths.extend(paths_to_copy(&files_of(workflow)?));
        }
        Ok(Self { copies, stamp, is_stamped, paths })
    }

    fn today(&self, path: &str) -> Option<&'static str> {
        builtin::text(path).filter(|_| self.paths.contains(path))
    }

    fn changed(&self) -> impl Iterator<Item = (&String, Option<&Original>)> {
        let paths: BTreeSet<_> = self.paths.iter().chain(self.stamp.originals.keys()).collect();
        let all = paths.into_iter().map(|path| (path, self.stamp.originals.get(path)));
        all.filter(|(path, original)| original.map(|original| original.text.as_str()) != self.today(path))
    }

    /// A unified diff for each file that has changed.
    pub fn diffs(&self) -> Vec<String> {
        let diff = |(path, original): (&String, Option<&Original>)| {
            let copy = shown(&self.copies.path(path));
            let today = self.today(path);
            let before =
                original.map_or("/dev/null".into(), |original| format!("a/{copy}\t{}", original.version));
            let after =
                today.map_or("/dev/null".into(), |_| format!("b/{copy}\t{}", env!("CARGO_PKG_VERSION")));
            let hunks = unified(original.map_or("", |original| &original.text), today.unwrap_or(""), 3);
            format!("--- {before}\n+++ {after}\n{hunks}")
        };
        self.changed().map(diff).collect()
    }

    /// Merges the changes into the copies, as git would, and stamps the folder anew.
    pub fn merge(mut self) -> Result<Merged, Refusal> {
        if !self.is_stamped {
            let why =
                "so there is no record of what you edited; eject to another folder, and make them there";
            return Err(format!("{} has no {FILE_NAME}, {why}", shown(&self.copies.folder)).into());
        }
        let mut files = Vec::new();
        let mut texts = Vec::new();
        for (path, original) in self.changed() {
            let is_there = self.copies.has(path);
            let (merge, text) = match self.today(path) {
                None => (Merge::Retired, None),
                Some(_) if original.is_some() && !is_there => (Merge::LeftOut, None),
                Some(today) if !is_there => (Merge::Added, Some(today.into())),
                Some(today) => {
                    let original = original.map_or("", |original| &original.text);
                    let (merge, text) = merged(original, &self.copies, path, today)?;
                    (merge, Some(text))
                }
            };
            texts.extend(text.map(|text| (path.clone(), text)));
            files.push((self.copies.path(path), merge));
        }
        self.stamp.originals.clear();
        for path in &self.paths {
            self.stamp.note(path);
        }
        texts.push(self.stamp.as_file());
        Ok(Merged { files, kept: self.copies.write(&texts)? })
    }
}
