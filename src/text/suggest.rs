//! Guessing what a misspelt word was meant to be.

use std::fmt::Display;

use super::{head, quoted};

/// The candidate that `word` is most likely a slip for.
pub fn nearest<S: AsRef<str>>(word: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let word = head(word, 200).to_lowercase();
    let allowed = (word.chars().count() + 1) / 3;
    candidates
        .into_iter()
        .filter(|candidate| candidate.as_ref().len().abs_diff(word.len()) <= allowed)
        .map(|candidate| (strsim::osa_distance(&word, &candidate.as_ref().to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= allowed)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// What to do about a mistake.
#[derive(Clone, Debug, Default)]
pub struct Hint {
    pub text: String,
    /// The word that a misspelt one was likely meant to be.
    pub meant: Option<String>,
}

impl Hint {
    pub fn did_you_mean(word: &str) -> Self {
        Self { text: format!("did you mean `{word}`?"), meant: Some(word.into()) }
    }
}

impl<T: Into<String>> From<T> for Hint {
    fn from(text: T) -> Self {
        Self { text: text.into(), meant: None }
    }
}

impl Display for Hint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.text)
    }
}

/// "did you mean", or else what there is to choose from.
pub fn suggest<S: AsRef<str>>(word: &str, candidates: impl IntoIterator<Item = S>) -> Hint {
    const SHOWN: usize = 16;
    let candidates: Vec<S> = candidates.into_iter().collect();
    match nearest(word, &candidates) {
        Some(near) => Hint::did_you_mean(near.as_ref()),
        None if candidates.is_empty() => "there is none to choose from here".into(),
        None => {
            let more = if candidates.len() > SHOWN { ", …" } else { "" };
            format!("choose from {}{more}", quoted(candidates.iter().take(SHOWN).map(AsRef::as_ref))).into()
        }
    }
}
