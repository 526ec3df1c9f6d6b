//! Applying a patch to a copy, and taking one from it.

use std::ffi::OsStr;
use std::path::PathBuf;

use super::WorkingCopy;
use super::screen::{Screened, screen};
use crate::platform::secrets::Secrets;
use crate::platform::unblocked;
use crate::repository::git;
use crate::text::{git_patch_sections, one_line, printable, terminated};

const APPLY: &str = "git apply --whitespace=nowarn";
const LIST_CHANGES: &str = "git ls-files -z --modified --others --exclude-standard";

/// Reads the paths to remove, a blank line, and the paths to add. The shared git folder is read-only, so the index
/// and the new objects go to a temporary one.
const STAGE: &str = r#"objects=$(git rev-parse --git-path objects)
export GIT_INDEX_FILE="${TMPDIR:-/tmp}/index" GIT_OBJECT_DIRECTORY="${TMPDIR:-/tmp}"
export GIT_ALTERNATE_OBJECT_DIRECTORIES="$objects"
git read-tree HEAD </dev/null
while IFS= read -r path && [ -n "$path" ]; do printf '%s\n' "$path"; done | git update-index --force-remove --stdin
git update-index --add --replace --stdin
"#;
const DIFF: &str = "git diff-index --cached --patch --binary HEAD --";
/// Our git folder gives every file the driver `plain`.
const BINARY_DIFF: &str = "git -c diff.plain.binary=true diff-index --cached --patch --binary HEAD --";

/// How a copy differs from the view.
#[derive(Default)]
pub struct CopyChanges {
    /// It is printable text with no secret in it, and `git apply` takes it at the repository's root.
    pub patch: String,
    /// For each change that the patch leaves out, a sentence that says why.
    pub refused: Vec<String>,
}

impl WorkingCopy {
    async fn git(&self, script: &str, input: &str) -> Result<Vec<u8>, String> {
        self.baseline.workshop.git(&self.place, script, input, &self.launcher).await
    }

    pub(super) async fn apply(&self, patch: &str) -> Result<(), String> {
        if patch.trim().is_empty() {
            return Ok(());
        }
        let applied = self.git(APPLY, &terminated(patch)).await;
        applied.map(drop).map_err(|reason| {
            format!("the starting patch does not apply to the repository as it is now: {reason}")
        })
    }

    pub(super) async fn screened(&self) -> Result<Screened, String> {
        let listed = self.git(LIST_CHANGES, "").await?;
        let baseline = self.baseline.clone();
        let place = self.place.clone();
        unblocked(move || screen(&git::fields(&listed).collect::<Vec<&OsStr>>(), &place, &baseline)).await
    }

    pub async fn changes(&self) -> Result<CopyChanges, String> {
        let Screened { written, removed, refused } = self.screened().await?;
        let sentence =
            |(path, why): (PathBuf, &str)| format!("`{}` {why}", one_line(&path.to_string_lossy(), 200));
        let refused = refused.into_iter().map(sentence).collect();
        if written.is_empty() && removed.is_empty() {
            return Ok(CopyChanges { patch: String::new(), refused });
        }
        // With `./` before it, no name is taken for a quoted one.
        let lines = |paths: &[PathBuf]| {
            paths.iter().map(|path| format!("./{}\n", path.display())).collect::<String>()
        };
        let paths = format!("{}\n{}", lines(&removed), lines(&written));

        let diff = self.git(&format!("{STAGE}{DIFF}"), &paths).await?;
        let texts: Vec<_> =
            git_patch_sections(&diff).map(|section| as_plain_text(section, &self.launcher.secrets)).collect();
        if texts.iter().all(Option::is_some) {
            return Ok(CopyChanges { patch: texts.into_iter().flatten().collect(), refused });
        }
        let encoded = self.git(&format!("{STAGE}{BINARY_DIFF}"), &paths).await?;
        let either = |(text, encoded): (Option<&str>, &[u8])| {
            text.map_or(String::from_utf8_lossy(encoded).into_owned(), str::to_owned)
        };
        Ok(CopyChanges {
            patch: texts.into_iter().zip(git_patch_sections(&encoded)).map(either).collect(),
            refused,
        })
    }
}

/// None if it would be altered on its way to a journal or a terminal. Git's binary form is taken for such a file.
fn as_plain_text<'s>(section: &'s [u8], secrets: &Secrets) -> Option<&'s str> {
    str::from_utf8(section).ok().filter(|text| printable(text) == *text && secrets.redact(text) == *text)
}
