//! Writing a file of a copy for an agent. The sandbox does it, so no link can lead the write elsewhere.

use std::path::{Component, Path, PathBuf};

use super::WorkingCopy;
use crate::platform::output::Output;
use crate::platform::sandbox::Confined;
use crate::repository::names::is_public;
use crate::text::{LARGEST_TEXT, last_words};

const WRITE: &str = r#"PATH=/usr/bin:/bin:$PATH; mkdir -p "./$1" && cat >"./$2""#;

impl WorkingCopy {
    /// `path` starts where agents do.
    pub async fn write(&self, path: &str, content: &str) -> Result<(), String> {
        let path = self.own_path(path)?;
        let folder = path.parent().unwrap_or(&path).to_string_lossy();
        let file = path.to_string_lossy();
        let output = Output::default();
        let written =
            self.run(Confined::new(["/bin/sh", "-c", WRITE, "sh", &folder, &file], content), &output).await;
        match written.map_err(|error| error.to_string())? {
            0 => Ok(()),
            _ => Err(last_words(&output.stderr(&self.launcher.secrets))),
        }
    }

    /// Replaces the one place that has `find`.
    pub async fn replace(&self, path: &str, find: &str, replacement: &str) -> Result<(), String> {
        let file = self.view().await?.resolve(&self.own_path(path)?).filter(|file| file.path().is_file());
        let bytes = file
            .ok_or("there is no such file")?
            .start(LARGEST_TEXT + 1)
            .map_err(|error| error.to_string())?;
        let text = String::from_utf8(bytes).ok().filter(|text| text.len() <= LARGEST_TEXT);
        let text = text.ok_or("this file is too large, or is not UTF-8; change it with a command")?;
        // Agents are shown lines without their ends.
        let has_windows_lines = text.matches("\r\n").count() * 2 > text.matches('\n').count();
        let with_its_line_ends = |lines: &str| {
            if has_windows_lines {
                lines.replace("\r\n", "\n").replace('\n', "\r\n")
            } else {
                lines.to_owned()
            }
        };
        let find = if text.contains(find) && !find.starts_with('\n') {
            find.to_owned()
        } else {
            with_its_line_ends(find)
        };
        match text.matches(&find).count() {
            _ if find.is_empty() => Err("`find` is empty".into()),
            0 => Err("`find` is not in the file; read it again, and copy the passage exactly".into()),
            1 => self.write(path, &text.replacen(&find, &with_its_line_ends(replacement), 1)).await,
            count => Err(format!(
                "`find` is in the file {count} times; add lines around it until it is there once"
            )),
        }
    }

    fn own_path(&self, path: &str) -> Result<PathBuf, String> {
        let path: PathBuf = Path::new(path).components().filter(|step| *step != Component::CurDir).collect();
        let from_the_root = self.place.prefix.join(&path);
        if self.place.shared_inside().any(|(shared, _)| from_the_root.starts_with(shared)) {
            return Err("installed packages cannot be changed".into());
        }
        if path.as_os_str().is_empty() || !is_public(&path) {
            return Err("give a relative path with no `..`, such as src/main.py; `.env*` and `.git` cannot be changed".into());
        }
        Ok(path)
    }
}
