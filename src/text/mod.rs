//! Text as people read it in messages and on a terminal.

pub mod compare;
mod decode;
mod excerpt;
mod patch;
mod stored;
mod suggest;

use std::borrow::Cow;
use std::fmt::Display;

pub use decode::*;
pub use excerpt::{excerpt, without_what_varies};
pub use patch::{git_patch_sections, is_git_patch, terminated, unterminated};
pub use stored::{Text, TextTable};
pub use suggest::{Hint, nearest, suggest};

/// Replaces the characters that could drive a terminal or reorder what it shows.
pub fn printable(text: &str) -> Cow<'_, str> {
    if is_git_patch(text) && text.contains("\r\n") {
        return text.split("\r\n").map(without_controls).collect::<Vec<_>>().join("\r\n").into();
    }
    without_controls(text)
}

fn without_controls(text: &str) -> Cow<'_, str> {
    let harmful = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if text.contains(harmful) {
        console::strip_ansi_codes(text).replace("\r\n", "\n").replace(harmful, "\u{fffd}").into()
    } else {
        text.into()
    }
}

/// GitHub's runner obeys a line of a log that starts with `::` or holds `##[`.
pub fn no_commands(text: &str) -> String {
    let line = |line: &str| {
        if line.trim_start().starts_with("::") { line.replacen("::", ": :", 1) } else { line.into() }
    };
    text.split_inclusive('\n').map(line).collect::<String>().replace("##[", "## [")
}

pub const ODD_SPACE: &str =
    "this is a no-break or other special space, as pasted from a web page; type a plain one";

/// It looks like a space, and neither YAML nor JSON takes it for one.
pub fn is_odd_space(c: char) -> bool {
    (c.is_whitespace() && !c.is_ascii()) || c == '\u{200b}'
}

/// Whether this would be a number or a boolean if it were not quoted.
pub fn is_literal(word: &str) -> bool {
    word.parse::<f64>().is_ok_and(f64::is_finite) || word.parse::<bool>().is_ok()
}

/// The first `limit` characters.
pub fn head(text: &str, limit: usize) -> &str {
    text.char_indices().nth(limit).map_or(text, |(end, _)| &text[..end])
}

/// One printable line of at most `limit` characters, and an ellipsis if there was more.
pub fn one_line(text: &str, limit: usize) -> String {
    let start = head(text.trim(), limit * 4);
    let line = start.split_whitespace().collect::<Vec<_>>().join(" ");
    let kept = head(&line, limit);
    let cut = kept.len() < line.len() || start.len() < text.trim().len();
    format!("{}{}", printable(kept), if cut { "…" } else { "" })
}

pub fn quoted(words: impl IntoIterator<Item = impl Display>) -> String {
    words.into_iter().map(|word| format!("`{word}`")).collect::<Vec<_>>().join(", ")
}

pub fn plural(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

pub fn duration(ms: u64) -> String {
    match ms.saturating_add(500) / 1000 {
        ..10 => format!("{:.1}s", ms as f64 / 1000.0),
        seconds @ ..60 => format!("{seconds}s"),
        seconds => format!("{}m{:02}s", seconds / 60, seconds % 60),
    }
}

pub fn sha256(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    use sha2::Digest;
    let mut hasher = sha2::Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A word as a shell needs it typed.
pub fn shell_word(word: &str) -> String {
    let plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./:,=@+".contains(c));
    if plain { word.into() } else { shlex::try_quote(word).unwrap_or_default().into_owned() }
}

/// A JSON or YAML value as it would be typed after `--set NAME=`.
pub fn as_typed(value: &serde_json::Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The first few names, and how many more there are.
pub fn some_of(names: impl IntoIterator<Item = impl Display>) -> String {
    const SHOWN: usize = 10;
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(SHOWN).map(|name| name.to_string()).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The end of stderr, where a program says why it failed.
pub fn last_words(stderr: &str) -> String {
    let mut lines: Vec<_> = stderr
        .lines()
        .rev()
        .filter(|line| !line.trim().is_empty())
        .take(5)
        .map(|line| one_line(line, 400))
        .collect();
    lines.reverse();
    if lines.is_empty() { "it gave no reason".into() } else { lines.join(" | ") }
}
