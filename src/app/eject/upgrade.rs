//! What the built-in files have changed since they were ejected, and bringing that into the copies.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::stamp::{FILE_NAME, Original, Stamp};
use super::{copies, create, exists, files_of, read_file, replace, short_name};
use crate::app::sources::LARGEST_FILE;
use crate::diagnostic::refusal::Refusal;
use crate::platform::paths::shown;
use crate::workflow::builtin;

pub struct Upgrade {
    folder: PathBuf,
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

fn read_copy(path: &Path) -> Result<String, String> {
    read_file(path, LARGEST_FILE).map_err(|error| format!("cannot read {}: {error}", shown(path)))
}

fn merged(original: &str, copy: &Path, today: &str) -> Result<(Merge, String), String> {
    if copy.is_symlink() {
        return Err(format!(
            "{} is a link, so nothing was written; put a copy of the file in its place",
            shown(copy)
        ));
    }
    let mut ours = read_copy(copy)?;
    // Or a marker would join its last line.
    if !ours.ends_with('\n') {
        ours.push('\n');
    }
    let (merge, text) = match diffy::merge(original, &ours, today) {
        Ok(text) => (Merge::Clean, text),
        Err(marked) => (Merge::Conflict, marked),
    };
    let has_crlf = std::fs::read(copy).is_ok_and(|bytes| bytes.contains(&b'\r'));
    Ok((merge, if has_crlf { text.replace('\n', "\r\n") } else { text }))
}

impl Upgrade {
    /// Of all that the folder's stamp lists. Without a stamp, of the workflow `name`.
    pub fn of(folder: &Path, name: Option<&str>) -> Result<Self, Refusal> {
        let named = name.map(files_of).transpose()?;
        let (stamp, here) = (Stamp::read(folder)?, shown(folder));
        if let Some(version) = stamp.as_ref().and_then(Stamp::newer_version) {
            return Err(format!("{here} is from jev-planner {version}, which is newer than this one").into());
        }
        let is_stamped = stamp.is_some();
        let stamp = match (stamp, named) {
            _ if !folder.is_dir() => return Err(format!("there is no folder {here}").into()),
            (Some(stamp), Some(files)) if !stamp.workflows.contains(&short_name(&files)) => {
                return Err(format!("{} was not ejected into {here}", short_name(&files)).into());
            }
            (Some(stamp), _) => stamp,
            (None, None) => {
                return Err(format!("{here} has no {FILE_NAME}; name the workflow that it holds").into());
            }
            (None, Some(files)) => {
                let mut stamp = Stamp { workflows: [short_name(&files)].into(), ..Stamp::default() };
                for path in copies(&files).into_iter().filter(|path| exists(&folder.join(path))) {
                    let text = read_copy(&folder.join(&path))?;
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
            paths.extend(copies(&files_of(workflow)?));
        }
        Ok(Self { folder: folder.into(), stamp, is_stamped, paths })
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
            let (copy, today) = (shown(&self.folder.join(path)), self.today(path));
            let before =
                original.map_or("/dev/null".into(), |original| format!("a/{copy}\t{}", original.version));
            let after =
                today.map_or("/dev/null".into(), |_| format!("b/{copy}\t{}", env!("CARGO_PKG_VERSION")));
            let patch =
                diffy::create_patch(original.map_or("", |original| &original.text), today.unwrap_or(""));
            let text = patch.to_string();
            format!("--- {before}\n+++ {after}\n{}", &text[text.find("@@").unwrap_or(text.len())..])
        };
        self.changed().map(diff).collect()
    }

    /// Merges the changes into the copies, as git would, and stamps the folder anew.
    pub fn merge(mut self) -> Result<Vec<(PathBuf, Merge)>, Refusal> {
        if !self.is_stamped {
            let why = "so your edits cannot be told from the built-in's; eject to another folder, and make them there";
            return Err(format!("{} has no {FILE_NAME}, {why}", shown(&self.folder)).into());
        }
        let (mut merges, mut texts) = (Vec::new(), Vec::new());
        for (path, original) in self.changed() {
            let copy = self.folder.join(path);
            let (merge, text) = match self.today(path) {
                None => (Merge::Retired, None),
                Some(_) if original.is_some() && !exists(&copy) => (Merge::LeftOut, None),
                Some(today) if !exists(&copy) => (Merge::Added, Some(today.into())),
                Some(today) => {
                    let (merge, text) = merged(original.map_or("", |original| &original.text), &copy, today)?;
                    (merge, Some(text))
                }
            };
            texts.extend(text.map(|text| (copy.clone(), text)));
            merges.push((copy, merge));
        }
        for (copy, text) in texts {
            if exists(&copy) { replace(&copy, &text) } else { create(&copy, &text) }?;
        }
        self.stamp.originals.clear();
        self.paths.iter().for_each(|path| self.stamp.note(path));
        self.stamp.write(&self.folder)?;
        Ok(merges)
    }
}
