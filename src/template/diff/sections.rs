//! Finding each file's lines in a text that has words around them.
//!
//! The diff library passes over what it does not understand. Here that is an error, since a review would miss it.

use crate::template::markdown::fence;

const GIT_HEADERS: [&str; 14] = [
    "index ",
    "old mode ",
    "new mode ",
    "new file mode ",
    "deleted file mode ",
    "similarity index ",
    "dissimilarity index ",
    "rename from ",
    "rename to ",
    "copy from ",
    "copy to ",
    "Binary files ",
    "--- ",
    "+++ ",
];
/// Two paths of the longest kind. The library takes quadratic time to tell them apart.
const LONGEST_HEADER: usize = 9000;
/// Editors and shells trim the blank context lines that end a diff.
const MOST_TRIMMED_LINES: usize = 10;

pub struct Section {
    /// From 1.
    pub line: usize,
    pub text: String,
}

#[derive(Default)]
pub struct Sections {
    pub files: Vec<Section>,
    pub prose: String,
    /// The line after the last file.
    end: usize,
}

pub fn damaged(line: usize, why: impl std::fmt::Display) -> String {
    format!("the diff is damaged at line {line}: {why}")
}

/// A diff in a Markdown fence after the last bare one is a quotation, as in a plan that comes as context.
pub fn split(text: &str) -> Result<Sections, String> {
    let lines: Vec<_> = text.lines().collect();
    let bare = Scanner { lines: &lines, at: 0, quotes_from: 0 }.scan()?;
    let quotes_from = if bare.files.is_empty() { lines.len() } else { bare.end };
    Scanner { lines: &lines, at: 0, quotes_from }.scan()
}

/// Every fenced diff is a quotation.
pub fn split_bare(text: &str) -> Result<Sections, String> {
    Scanner { lines: &text.lines().collect::<Vec<_>>(), at: 0, quotes_from: 0 }.scan()
}

/// Only the lines with which git begins each file, for a text that cannot be split.
pub fn git_headers(text: &str) -> Vec<Section> {
    let lines: Vec<_> = text.lines().collect();
    let is_a_header = |line: &&&str| {
        line.len() <= LONGEST_HEADER
            && GIT_HEADERS.iter().any(|start| line.starts_with(start))
            && !line.starts_with("--- ")
    };
    let mut sections = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        if line.starts_with("diff --git ") && line.len() <= LONGEST_HEADER {
            let headers = lines[at + 1..].iter().take_while(is_a_header);
            let text = [line].into_iter().chain(headers).map(|line| format!("{line}\n")).collect();
            sections.push(Section { line: at + 1, text });
        }
    }
    sections
}

struct Scanner<'a> {
    lines: &'a [&'a str],
    at: usize,
    /// From this line on, what is fenced is prose.
    quotes_from: usize,
}

/// The numbers of old and new lines in `@@ -1,2 +1,3 @@`.
fn hunk_lengths(header: &str) -> Option<(usize, usize)> {
    let (old, new) = header.strip_prefix("@@ -")?.split_once(" @@")?.0.split_once(" +")?;
    let length = |range: &str| {
        let (start, length) = range.split_once(',').unwrap_or((range, "1"));
        start.parse::<u32>().ok().and(length.parse().ok())
    };
    length(old).zip(length(new))
}

impl<'a> Scanner<'a> {
    fn line(&self, ahead: usize) -> &'a str {
        self.lines.get(self.at + ahead).copied().unwrap_or("\u{4}")
    }

    fn damaged<T>(&self, why: &str) -> Result<T, String> {
        Err(damaged(self.at + 1, why))
    }

    fn take(&mut self, into: &mut String) {
        into.extend([self.line(0), "\n"]);
        self.at += 1;
    }

    fn scan(mut self) -> Result<Sections, String> {
        let mut found = Sections::default();
        while self.at < self.lines.len() {
            let (line, number) = (self.line(0), self.at + 1);
            let has_names = line.starts_with("--- ") && self.line(1).starts_with("+++ ");
            let is_binary = line.starts_with("Binary files ") && line.ends_with(" differ");
            if line.starts_with("diff --git ") || has_names || is_binary {
                found.files.push(Section { line: number, text: self.file()? });
                found.end = self.at;
            } else if line.starts_with("diff --cc ") || line.starts_with("diff --combined ") {
                return self.damaged("this is a merge's combined diff; compare with one parent instead");
            } else if hunk_lengths(line).is_some() {
                return self.damaged("this hunk belongs to no file");
            } else {
                (0..self.quoted_lines().unwrap_or(1)).for_each(|_| self.take(&mut found.prose));
            }
        }
        Ok(found)
    }

    /// How long the fenced block is that begins here.
    fn quoted_lines(&mut self) -> Option<usize> {
        let (marks, _) = fence(self.line(0)).filter(|_| self.at >= self.quotes_from)?;
        let closes = |line: &&str| {
            line.starts_with(marks) && fence(line).is_some_and(|(_, language)| language.is_empty())
        };
        let inside = self.lines[self.at + 1..].iter().position(closes);
        if inside.is_none() {
            self.quotes_from = self.lines.len();
        }
        Some(inside? + 2)
    }

    fn file(&mut self) -> Result<String, String> {
        let (mut text, is_git) = (String::new(), self.line(0).starts_with("diff --git "));
        loop {
            let line = self.line(0);
            if line.len() > LONGEST_HEADER {
                return self.damaged("this file's name is too long");
            }
            self.take(&mut text);
            if line.starts_with("+++ ") {
                self.hunks(&mut text)?;
                return Ok(text);
            }
            if is_git && self.line(0) == "GIT binary patch" {
                self.skip_binary_patch();
                return Ok(text + "Binary files differ\n");
            }
            if line.starts_with("Binary files ")
                || !GIT_HEADERS.iter().any(|start| self.line(0).starts_with(start))
            {
                return Ok(text);
            }
        }
    }

    fn skip_binary_patch(&mut self) {
        self.at += 1;
        while ["literal ", "delta "].iter().any(|start| self.line(0).starts_with(start)) {
            self.at += 1;
            self.at += self.lines[self.at..]
                .iter()
                .take_while(|line| !line.is_empty() && !line.contains(' '))
                .count();
            self.at += usize::from(self.line(0).is_empty());
        }
    }

    fn hunks(&mut self, text: &mut String) -> Result<(), String> {
        if hunk_lengths(self.line(0)).is_none() {
            return self.damaged("a hunk must begin here, with a line such as `@@ -1,2 +1,3 @@`");
        }
        while let Some(lengths) = hunk_lengths(self.line(0)) {
            self.take(text);
            self.hunk(lengths, text)?;
        }
        // A mail's signature, a patch's separator and the next file's name may follow.
        let next = self.line(0);
        if next.starts_with("@@ ") {
            return self.damaged("this hunk's header cannot be read");
        }
        let ends_it = matches!(next.trim_end(), "--" | "---") || next.starts_with("--- ");
        match next.starts_with(['+', '-']) && !ends_it {
            true => self.damaged("this line is beyond what its hunk's header counts"),
            false => Ok(()),
        }
    }

    fn hunk(&mut self, (mut old, mut new): (usize, usize), text: &mut String) -> Result<(), String> {
        loop {
            match self.line(0).chars().next() {
                // "No newline at end of file", in any language.
                Some('\\') => {
                    self.at += 1;
                    continue;
                }
                Some(' ') | None if old > 0 && new > 0 => (old, new) = (old - 1, new - 1),
                Some('-') if old > 0 => old -= 1,
                Some('+') if new > 0 => new -= 1,
                _ if old == new && old <= MOST_TRIMMED_LINES => {
                    *text += &"\n".repeat(old);
                    return Ok(());
                }
                _ => return self.damaged("the hunk above is shorter than its header says"),
            }
            self.take(text);
        }
    }
}
