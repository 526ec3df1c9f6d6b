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

/// A text with Unix line ends, as the editor that saved `model` would save it.
pub fn encode_like(model: &[u8], text: &str) -> Vec<u8> {
    let (decoded, encoding, _) = encoding_rs::UTF_8.decode(model);
    let mark = if encoding_rs::Encoding::for_bom(model).is_some() { "\u{feff}" } else { "" };
    let mostly_has_returns = decoded.matches("\r\n").count() * 2 > decoded.matches('\n').count();
    let text = format!("{mark}{}", if mostly_has_returns { text.replace('\n', "\r\n") } else { text.into() });
    // The library reads UTF-16, and does not write it.
    if encoding == encoding_rs::UTF_16LE {
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    } else if encoding == encoding_rs::UTF_16BE {
        text.encode_utf16().flat_map(u16::to_be_bytes).collect()
    } else {
        text.into_bytes()
    }
}
