//! Files and streams as people save them.

use std::io::{self, Read};

pub const MIB: usize = 1 << 20;
/// The most bytes in a task, in a file that `read` reads, or in an answer.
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

pub fn unix_lines(text: &str) -> String {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into() }
}
