//! Finding each file's lines in a text that has words around them.
//!
//! The diff library passes over what it does not understand. Here that is an error, since a review would miss it.

use super::content::Content;
use super::notices::Notice;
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

const UNKNOWN_NOTICE: &str = "this line may name a file that the diff leaves out; \
    run diff with LC_ALL=C, or put a blank line between your words and the diff";

pub struct Section {
    /// From 1.
    pub line: usize,
    /// The files of one commit have the same number, and words stand between those of two.
    pub patch: usize,
    pub text: String,
}

#[derive(Default)]
pub struct Sections {
    pub files: Vec<Section>,
    /// The files that it only mentions.
    pub notices: Vec<Notice>,
    pub prose: String,
    /// The line after the last file.
    end: usize,
}

impl Sections {
    /// Whether its patches are known to come in their order, as mails and plain diffs do.
    pub fn is_oldest_first(&self) -> bool {
        let starts_a_mail =
            |line: &str| line.starts_with("From ") && line.trim_end().ends_with(" 00:00:00 2001");
        self.prose.lines().any(starts_a_mail)
            || !self.files.iter().any(|file| file.text.starts_with("diff --git "))
    }
}

pub fn damaged(line: usize, why: impl std::fmt::Display) -> String {
    format!("the diff is damaged at line {line}: {why}")
}

/// A diff in a Markdown fence after the last bare one is a quotation, as in a plan that comes as context.
pub fn split(text: &str) -> Result<Sections, String> {
    let lines: Vec<_> = text.lines().collect();
    let bare = Scanner { lines: &lines, at: 0, quotes_from: 0 }.scan()?;
    if bare.prose.lines().all(|line| fence(line).is_none()) {
        return Ok(bare);
    }
    let quotes_from = if bare.files.is_empty() { lines.len() } else { bare.end };
    drop(bare);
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
            sections.push(Section { line: at + 1, patch: 0, text });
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

/// As `diff -ru old/a new/a`, which `diff` writes before each file of two folders.
fn is_a_diff_command(line: &str) -> bool {
    line.starts_with("diff -") && !line.starts_with("diff --git ")
}

/// A line that ends in a colon is taken for someone's words about the diff.
fn may_be_a_translated_notice(line: &str) -> bool {
    line.starts_with(char::is_alphanumeric) && !line.starts_with("diff ") && !line.trim_end().ends_with(':')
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
        // The file that an `Index:` line has announced, until its lines come.
        let mut announced: Option<Notice> = None;
        // Whether the last file came from `diff` on two folders.
        let mut compares_folders = false;
        // The line after the last file or notice.
        let mut after_the_last = None;
        let mut patch = 0;
        let has_git_files = self.lines.iter().any(|line| line.starts_with("diff --git "));
        while self.at < self.lines.len() {
            let line = self.line(0);
            let number = self.at + 1;
            let follows_the_last = after_the_last == Some(self.at);
            // Git's commit messages are prose, and git writes no such notice.
            let is_a_notice = |notice: &Notice| !notice.may_be_prose || !has_git_files || follows_the_last;
            if self.is_at_a_file() {
                let command = self.at.checked_sub(1).map_or("", |before| self.lines[before]);
                compares_folders = is_a_diff_command(command) && announced.is_none();
                announced = None;
                patch += usize::from(!follows_the_last);
                found.files.push(Section { line: number, patch, text: self.file()? });
                found.end = self.at;
                after_the_last = Some(self.at);
            } else if line.starts_with("diff --cc ") || line.starts_with("diff --combined ") {
                return self.damaged("this is a merge's combined diff; compare with one parent instead");
            } else if hunk_lengths(line).is_some() {
                return self.damaged("this hunk belongs to no file");
            } else if let Some(notice) = Notice::in_index_lines(line, self.line(1)) {
                found.notices.extend(announced.replace(notice));
                self.at += 2;
            } else if let Some(notice) = Notice::in_line(line).filter(is_a_notice) {
                found.notices.push(notice);
                self.at += 1;
                after_the_last = Some(self.at);
            } else if let Some(notice) = announced.as_mut().filter(|_| line.starts_with("svn:mime-type ")) {
                notice.content = Content::Binary;
                self.at += 1;
            } else {
                let leads_to_a_file = is_a_diff_command(self.line(1)) && self.line(2).starts_with("--- ");
                let adjoins_a_file =
                    (compares_folders && follows_the_last) || (leads_to_a_file && announced.is_none());
                if adjoins_a_file && may_be_a_translated_notice(line) {
                    return self.damaged(UNKNOWN_NOTICE);
                }
                for _ in 0..self.quoted_lines().unwrap_or(1) {
                    self.take(&mut found.prose);
                }
            }
        }
        found.notices.extend(announced);
        if found.files.is_empty() {
            found.notices.retain(|notice| !notice.may_be_prose);
        }
        Ok(found)
    }

    fn is_at_a_file(&self) -> bool {
        let line = self.line(0);
        let has_names = line.starts_with("--- ") && self.line(1).starts_with("+++ ");
        let is_binary = line.starts_with("Binary files ") && line.trim_end().ends_with(" differ");
        line.starts_with("diff --git ") || has_names || is_binary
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
        let mut text = String::new();
        let is_git = self.line(0).starts_with("diff --git ");
        // A terminal pads every line that is copied from it. A name may end in a space too, but not on both lines.
        let is_padded = self.line(0).ends_with(' ') && self.line(1).ends_with(' ');
        loop {
            let line = if is_padded { self.line(0).trim_end() } else { self.line(0) };
            if line.len() > LONGEST_HEADER {
                return self.damaged("this file's name is too long");
            }
            text.extend([line, "\n"]);
            self.at += 1;
            if line.starts_with("+++ ") {
                self.hunks(&mut text)?;
                text.shrink_to_fit();
                return Ok(text);
            }
            if is_git && self.line(0).trim_end() == "GIT binary patch" {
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
                .map(|line| line.trim_end())
                .take_while(|line| !line.is_empty() && !line.contains(' '))
                .count();
            self.at += usize::from(self.line(0).trim_end().is_empty());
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
        if next.starts_with(['+', '-']) && !ends_it {
            self.damaged("this line is beyond what its hunk's header counts")
        } else {
            Ok(())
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
