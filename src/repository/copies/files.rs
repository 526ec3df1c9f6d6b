//! Copying a view's files. The system shares their blocks where the disk can.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};

use rayon::iter::Either;
use rayon::prelude::*;
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, utimensat};

use crate::repository::View;
use crate::repository::view::folders_of;

/// The time of every copied file. It is long past, so git and build tools see any edit as newer.
const COPIED_AT: Timespec = Timespec { tv_sec: 1_600_000_000, tv_nsec: 0 };

/// By their paths from the root.
pub struct Files {
    folders: BTreeSet<PathBuf>,
    files: Vec<PathBuf>,
    /// Each with its text.
    links: Vec<(PathBuf, PathBuf)>,
}

impl Files {
    pub fn of(view: &View, real_root: &Path) -> Self {
        let paths: Vec<_> = view.paths().collect();
        let (files, links) =
            paths.par_iter().partition_map(|path| match fs::read_link(view.root.join(path)) {
                Err(_) => Either::Left(path.to_path_buf()),
                Ok(respelt) => {
                    // A patch that changes the link must find its real text.
                    let real =
                        fs::read_link(real_root.join(path)).ok().filter(|text| stays_inside(path, text));
                    Either::Right((path.to_path_buf(), real.unwrap_or(respelt)))
                }
            });
        Self { folders: folders_of(paths.into_iter().chain([&*view.prefix.join("_")])), files, links }
    }

    /// `target` must not be there yet.
    pub fn copy(&self, source: &Path, target: &Path) -> io::Result<()> {
        let times = Timestamps { last_access: COPIED_AT, last_modification: COPIED_AT };
        let date = |path: &Path| Ok(utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW)?);
        for folder in &self.folders {
            fs::create_dir(target.join(folder))?;
        }
        self.files.par_iter().try_for_each(|path| {
            let copy = target.join(path);
            fs::copy(source.join(path), &copy).and_then(|_| date(&copy))
        })?;
        for (path, text) in &self.links {
            symlink(text, target.join(path))?;
            date(&target.join(path))?;
        }
        Ok(())
    }
}

/// Whether a link at this path from the root has a text that goes up no further than the root, and then only down.
pub fn stays_inside(link: &Path, text: &Path) -> bool {
    let mut steps = text.components().filter(|step| *step != Component::CurDir).peekable();
    let ups = std::iter::from_fn(|| steps.next_if_eq(&Component::ParentDir)).count();
    ups < link.components().count() && steps.all(|step| matches!(step, Component::Normal(_)))
}
