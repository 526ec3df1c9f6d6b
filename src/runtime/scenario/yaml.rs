//! A YAML file that a user wrote, and pointing at its mistakes.

use std::path::Path;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_saphyr::Options;

use crate::diagnostic::refusal::{Refusal, read_source};
use crate::diagnostic::{Code, Problem, Source, Span};
use crate::repository::{Readable, Repository, Standing};
use crate::text;

pub struct YamlFile {
    pub source: Arc<Source>,
}

fn options() -> Options {
    serde_saphyr::options! { strict_booleans: true, with_snippet: false }
}

impl YamlFile {
    /// The text of a file that this one names, by a path from `base`.
    pub fn text_of(
        &self,
        written: &str,
        base: &Path,
        standing: &Standing,
        repository: &Repository,
        code: Code,
    ) -> Result<String, Refusal> {
        let file = repository.readable(standing, &base.join(written));
        file.and_then(|file| Ok(file.text(crate::text::LARGEST_TEXT)?)).map_err(|why| {
            let help = "a path is relative to this file, and stays in its repository";
            self.find(written).problem(code, format!("cannot read `{written}`: {why}"), help).into()
        })
    }

    pub fn read(file: &Readable) -> Result<Self, Refusal> {
        Ok(Self { source: read_source(file)? })
    }

    /// `help` is for a mistake of which nothing more is known.
    pub fn document<T: DeserializeOwned>(&self, help: &str) -> Result<T, Refusal> {
        serde_saphyr::from_str_with_options(&self.source.text, options())
            .map_err(|error| mistake(&self.source, &error, help).into())
    }

    /// All that `---` separates.
    pub fn documents<T: DeserializeOwned>(&self, help: &str) -> Result<Vec<T>, Refusal> {
        serde_saphyr::from_str_multiple_with_options(&self.source.text, options())
            .map_err(|error| mistake(&self.source, &error, help).into())
    }

    /// Where a word first stands, as a key if it does.
    pub fn find(&self, word: &str) -> Span {
        let text = &self.source.text;
        let stands_alone = |at: &usize| {
            !text[..*at].ends_with(is_word_part) && !text[at + word.len()..].starts_with(is_word_part)
        };
        let at = text
            .match_indices(&format!("{word}:"))
            .chain(text.match_indices(word))
            .map(|(at, _)| at)
            .find(stands_alone);
        self.source.span(at.map_or(0..0, |at| at..at + word.len()))
    }
}

fn mistake(source: &Arc<Source>, error: &serde_saphyr::Error, help: &str) -> Problem {
    let at = error
        .location()
        .map_or(source.span(0..0), |at| source.span_at(at.line() as usize, at.column() as usize));
    let message = error.to_string();
    let rest = &source.text[at.range.start..];
    let is_quoted = rest
        .strip_prefix(['"', '\''])
        .and_then(|rest| rest.split(['"', '\'']).next())
        .is_some_and(text::is_literal);
    match odd_space(source) {
        Some(problem) => problem,
        None if is_quoted && message.starts_with("invalid") => {
            at.problem(Code::Scenario, "this is quoted, which makes it text", "write it without quotes")
        }
        None => at.problem(Code::Scenario, message.split(" at line ").next().unwrap_or_default(), help),
    }
}

/// The first one that stands where YAML needs a plain space.
pub(super) fn odd_space(source: &Arc<Source>) -> Option<Problem> {
    let is_structural =
        |at: &usize| source.text[..*at].trim_end_matches(' ').ends_with(['\n', ':', '-', ',', '{', '[']);
    let at = source.text.match_indices(text::is_odd_space).map(|(at, _)| at).find(is_structural)?;
    Some(source.span(at..at + 1).problem(
        Code::Scenario,
        "YAML does not take this for a space",
        text::ODD_SPACE,
    ))
}

fn is_word_part(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}
