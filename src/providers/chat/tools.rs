//! `read_file`, `search` and `list_files`, over the view.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use globset::GlobBuilder;
use grep_matcher::LineTerminator;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Searcher, SearcherBuilder, sinks};
use rayon::prelude::*;
use serde_json::Value as Json;

use crate::platform::secrets::Secrets;
use crate::repository::{Readable, View};
use crate::text::{LARGEST_TEXT, head};

const BYTES_PER_PAGE: usize = 24_000;
const LINES_PER_PAGE: usize = 500;
const MATCHES_PER_PAGE: usize = 100;
/// So many are searched side by side, before asking whether the page is full.
const FILES_PER_BATCH: usize = 1024;
/// Longer lines are cut to this many characters.
const LONGEST_LINE: usize = 2000;
const LONGEST_MATCH: usize = 300;

pub static DEFINITIONS: LazyLock<Vec<Json>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../../prompts/system/tools.json")).expect("the file is valid JSON")
});

pub struct Tools<'a> {
    pub view: &'a View,
    pub secrets: &'a Secrets,
}

/// A bounded part of a result.
struct Page<'a> {
    text: String,
    offset: usize,
    seen: usize,
    most: usize,
    is_full: bool,
    secrets: &'a Secrets,
}

impl Page<'_> {
    /// False once the page is full.
    fn add(&mut self, label: impl FnOnce() -> String, line: &str, longest: usize) -> bool {
        if self.seen >= self.offset {
            self.is_full = self.seen - self.offset >= self.most || self.text.len() >= BYTES_PER_PAGE;
            if self.is_full {
                return false;
            }
            // Before it is cut, since half a secret would not be recognised.
            let line = self.secrets.redact(line.trim_end());
            let kept = head(&line, longest);
            self.text += &format!("{}{kept}{}\n", label(), if kept.len() < line.len() { "…" } else { "" });
        }
        self.seen += 1;
        true
    }

    fn finish(self) -> String {
        match (self.is_full, self.text.is_empty()) {
            (true, _) => format!("{}[There is more; call again with offset={}.]", self.text, self.seen),
            (_, true) => "[Nothing.]".into(),
            _ => self.text,
        }
    }
}

/// Lines may end in LF or in CRLF.
fn searcher() -> Searcher {
    SearcherBuilder::new().line_terminator(LineTerminator::crlf()).build()
}

pub fn arguments_of(written: &str) -> Result<Json, String> {
    let written = Some(written).filter(|written| !written.trim().is_empty()).unwrap_or("{}");
    serde_json::from_str(written).map_err(|_| "the arguments are not JSON".into())
}

pub fn needed<'a>(arguments: &'a Json, key: &str) -> Result<&'a str, String> {
    arguments[key].as_str().ok_or_else(|| format!("`{key}` is missing"))
}

impl Tools<'_> {
    pub fn call(&self, name: &str, arguments: &str) -> Result<String, String> {
        let arguments = arguments_of(arguments)?;
        let glob = arguments["glob"].as_str().unwrap_or_default();
        let offset = &arguments["offset"];
        let mut page = Page {
            text: String::new(),
            offset: crate::text::as_typed(offset).parse().unwrap_or(0),
            seen: 0,
            most: if name == "search" { MATCHES_PER_PAGE } else { LINES_PER_PAGE },
            is_full: false,
            secrets: self.secrets,
        };
        match name {
            "read_file" => self.read_file(needed(&arguments, "path")?, &mut page)?,
            "search" => self.search(needed(&arguments, "pattern")?, glob, &mut page)?,
            "list_files" => {
                self.files(glob)?
                    .iter()
                    .all(|path| page.add(String::new, &path.to_string_lossy(), LONGEST_LINE));
            }
            _ => {
                return Err(
                    "there is no such tool; those that read are `read_file`, `search` and `list_files`"
                        .into(),
                );
            }
        }
        Ok(page.finish())
    }

    fn read_file(&self, path: &str, page: &mut Page) -> Result<(), String> {
        let file =
            self.view.resolve(Path::new(path)).ok_or("there is no such file; `list_files` finds paths")?;
        if !file.path().is_file() {
            return Err("this is a folder; `list_files` lists it".into());
        }
        let text = self.masked_text(&file)?;
        text.lines().zip(1..).all(|(line, number)| page.add(|| format!("{number}\t"), line, LONGEST_LINE));
        Ok(())
    }

    fn masked_text(&self, file: &Readable) -> Result<String, String> {
        let bytes = file.start(LARGEST_TEXT).map_err(|error| error.to_string())?;
        Ok(self.masked(&bytes).ok_or("this is not a text file")?.into())
    }

    /// A file is masked as a whole, since a secret may span lines. None if it is no text.
    fn masked<'b>(&self, bytes: &'b [u8]) -> Option<Cow<'b, str>> {
        let text = encoding_rs::UTF_8.decode(bytes).0;
        if memchr::memchr(0, text.as_bytes()).is_some() {
            return None;
        }
        match self.secrets.redact(&text) {
            Cow::Owned(masked) => Some(masked.into()),
            Cow::Borrowed(_) => Some(text),
        }
    }

    /// Only masked text is ever searched, so that no pattern can guess at a secret.
    fn search(&self, pattern: &str, glob: &str, page: &mut Page) -> Result<(), String> {
        let matcher = RegexMatcherBuilder::new().case_smart(true).multi_line(true).crlf(true).build(pattern);
        let matcher = matcher.map_err(|error| format!("this is no regular expression: {error}"))?;
        for batch in self.files(glob)?.chunks(FILES_PER_BATCH) {
            for path in self.files_that_match(&matcher, batch) {
                self.add_matches(&matcher, path, page);
                if page.is_full {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// A file that cannot be read has no match.
    fn files_that_match<'p>(&self, matcher: &RegexMatcher, paths: &'p [PathBuf]) -> Vec<&'p Path> {
        let has_a_match =
            |searcher: &mut Searcher, matcher: &RegexMatcher, buffer: &mut Vec<u8>, path: &Path| {
                if self.view.skim(path, LARGEST_TEXT, buffer).is_err() {
                    return false;
                }
                let Some(text) = self.masked(buffer) else { return false };
                let mut is_found = false;
                let stop_at_the_first = |_, _: &[u8]| {
                    is_found = true;
                    Ok(false)
                };
                let _ = searcher.search_slice(matcher, text.as_bytes(), sinks::Bytes(stop_at_the_first));
                is_found
            };
        paths
            .par_iter()
            .map_init(
                || (searcher(), matcher.clone(), Vec::new()),
                |(searcher, matcher, buffer), path| {
                    has_a_match(searcher, matcher, buffer, path).then_some(path.as_path())
                },
            )
            .flatten()
            .collect()
    }

    fn add_matches(&self, matcher: &RegexMatcher, path: &Path, page: &mut Page) {
        let Some(file) = self.view.resolve(path).filter(|file| file.path().is_file()) else { return };
        let Ok(text) = self.masked_text(&file) else { return };
        let add = |number, line: &str| {
            Ok(page.add(|| format!("{}:{number}: ", path.display()), line, LONGEST_MATCH))
        };
        let _ = searcher().search_slice(matcher, text.as_bytes(), sinks::Lossy(add));
    }

    /// As in `.gitignore`, a glob with no slash matches at any depth, and a folder stands for all that it holds.
    fn files(&self, glob: &str) -> Result<Vec<PathBuf>, String> {
        let glob = glob.trim().trim_start_matches("./").trim_end_matches('/');
        // A folder such as `app/[locale]` means itself, though it looks like a pattern.
        let exists = |path: &str| self.view.resolve(path.as_ref());
        let ends = glob.match_indices('/').map(|(end, _)| end).chain([glob.len()]);
        let real =
            ends.map(|end| &glob[..end]).take_while(|start| exists(start).is_some()).last().unwrap_or("");
        let pattern = format!("{}{}", globset::escape(real), &glob[real.len()..]);
        let glob = match glob {
            "" | "." => "**".into(),
            _ if exists(glob).is_some_and(|real| real.path().is_dir()) => format!("{pattern}/**"),
            _ if glob.contains('/') => pattern,
            _ => format!("**/{pattern}"),
        };
        let matcher =
            GlobBuilder::new(&glob).literal_separator(true).build().map_err(|error| error.to_string())?;
        let matcher = matcher.compile_matcher();
        let mut files = self.view.files_near(real.as_ref());
        files.retain(|path| matcher.is_match(path));
        Ok(files)
    }
}
