//! The tests `glob` and `matching`.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};

use globset::{GlobBuilder, GlobSetBuilder};
use minijinja::Error;

use crate::locked;
use crate::template::fault::fault;
use crate::template::{Value, value};

/// A loop tests many texts against one pattern, which is slow to compile.
const MOST_KEPT: usize = 64;

type Matcher = Arc<dyn Fn(&str) -> bool + Send + Sync>;
type Matchers = HashMap<(Pattern, Vec<String>), Matcher>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Pattern {
    Glob,
    Regex,
}

impl Pattern {
    pub fn of_test(name: &str) -> Option<Self> {
        [("glob", Self::Glob), ("matching", Self::Regex)]
            .into_iter()
            .find(|(test, _)| *test == name)
            .map(|(_, kind)| kind)
    }

    pub fn compile(self, patterns: Vec<String>) -> Result<Matcher, String> {
        static KEPT: LazyLock<Mutex<Matchers>> = LazyLock::new(Mutex::default);
        let key = (self, patterns);
        let mut kept = locked(&KEPT);
        if let Some(matcher) = kept.get(&key) {
            return Ok(matcher.clone());
        }
        let matcher = match self {
            Self::Glob => globs(&key.1).map_err(|error| format!("this is no glob: {}", error.kind()))?,
            Self::Regex => regexes(&key.1).map_err(|error| {
                format!(
                    "this is no regular expression: {}",
                    error.to_string().rsplit("error: ").next().unwrap_or_default()
                )
            })?,
        };
        if kept.len() == MOST_KEPT {
            kept.clear();
        }
        kept.insert(key, matcher.clone());
        Ok(matcher)
    }

    /// `patterns` is one, or a list of which any may match.
    pub fn test(self, text: &Value, patterns: &Value) -> Result<bool, Error> {
        let not_text =
            |found| fault(format!("a pattern and what it tests must be text, not {}", value::brief(found)));
        let words = patterns.as_str().map(|one| vec![one.into()]).or_else(|| value::words(patterns));
        let matcher = self.compile(words.ok_or_else(|| not_text(patterns))?).map_err(fault)?;
        Ok(matcher(text.as_str().ok_or_else(|| not_text(text))?))
    }
}

/// As in `.gitignore`, one without a slash matches a name in any folder.
fn globs(patterns: &[String]) -> Result<Matcher, globset::Error> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let anchored = if pattern.contains('/') {
            pattern.trim_start_matches('/').into()
        } else {
            format!("**/{pattern}")
        };
        let whole = if anchored.ends_with('/') { anchored + "**" } else { anchored };
        set.add(GlobBuilder::new(&whole).literal_separator(true).build()?);
    }
    let set = set.build()?;
    Ok(Arc::new(move |path| set.is_match(path)))
}

fn regexes(patterns: &[String]) -> Result<Matcher, regex::Error> {
    let set = regex::RegexSet::new(patterns)?;
    Ok(Arc::new(move |text| set.is_match(text)))
}
