//! Text as people save it, mistype it and read it on a terminal.

use std::borrow::Cow;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

pub const MIB: usize = 1 << 20;
/// Of a task, a file that `read` reads, and an answer.
pub const LARGEST_TEXT: usize = 16 * MIB;

pub const NOT_TEXT: &str = "it is not UTF-8 text; save it as UTF-8";

/// Reads UTF-8, or UTF-16 with a byte order mark, and gives it Unix line ends.
pub fn read(source: impl Read, limit: usize) -> io::Result<String> {
    match read_lossily(source, limit)? {
        Lossy { text, is_text: true } => Ok(unix_lines(&text)),
        _ => Err(io::Error::other(NOT_TEXT)),
    }
}

pub struct Lossy {
    pub text: String,
    /// Nothing was replaced, and there is no NUL.
    pub is_text: bool,
}

pub fn read_lossily(source: impl Read, limit: usize) -> io::Result<Lossy> {
    let mut bytes = Vec::new();
    source.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        return Err(io::Error::other(format!("it is larger than the limit of {} MiB", limit / MIB)));
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    Ok(Lossy { is_text: !malformed && !text.contains('\0'), text: text.into() })
}

pub fn read_file(path: &Path, limit: usize) -> io::Result<String> {
    read(File::open(path)?, limit)
}

/// The first `limit` bytes of a file.
pub fn read_start(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit as u64).read_to_end(&mut bytes).map(|_| bytes)
}

pub fn unix_lines(text: &str) -> String {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into() }
}

/// Replaces the characters that could drive a terminal or reorder what it shows.
pub fn printable(text: &str) -> Cow<'_, str> {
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
    let line = |line: &str| match line.trim_start().starts_with("::") {
        true => line.replacen("::", ": :", 1),
        false => line.into(),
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
