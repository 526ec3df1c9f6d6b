//! Reading the file and the line out of the words with which a reviewer names a place.

/// What a tool puts before a path, and a reviewer may copy.
const PREFIXES: [&str; 3] = ["./", "a/", "b/"];

pub struct Cited {
    pub path: String,
    pub line: Option<usize>,
    /// It is one of the paths that it was held against.
    pub is_known: bool,
    /// Where the path starts and ends in the words.
    at: usize,
    end: usize,
}

impl Cited {
    fn new(words: &str, mention: &Mention, path: &str, is_known: bool) -> Self {
        Self {
            path: path.into(),
            line: line_number(&words[mention.end..]),
            is_known,
            at: mention.start,
            end: mention.end,
        }
    }

    /// The first of `known` that is named, by its whole path or else by an end that only it has.
    pub fn among(words: &str, known: &[&str]) -> Option<Self> {
        let words = &words.replace('\\', "/");
        let whole = known.iter().filter_map(|path| {
            let mention = mentions(words, path).find(|mention| mention.is_whole(words, path))?;
            Some(Self::new(words, &mention, path, true))
        });
        // An absolute path may end in several, of which the longest is meant.
        if let Some(first) = whole.min_by_key(|cited| (cited.at, usize::MAX - cited.path.len())) {
            return Some(first);
        }
        let mut shortened = known.iter().filter_map(|path| {
            let mention = mentions(words, path.rsplit('/').next()?).next()?;
            let is_its_end = path.ends_with(&format!("/{}", &words[mention.start..mention.end]));
            is_its_end.then(|| Self::new(words, &mention, path, true))
        });
        let first = shortened.next()?;
        shortened.all(|other| other.path == first.path).then_some(first)
    }

    /// The file that is named first, whether or not it is among `known`.
    pub fn anywhere(words: &str, known: &[&str]) -> Option<Self> {
        match (Self::among(words, known), Self::first_path(words)) {
            // Without a line, an earlier word such as `self.handle` is only a description.
            (Some(known), Some(other)) if other.end <= known.at && words[other.end..].starts_with(':') => {
                Some(other)
            }
            (known, other) => known.or(other),
        }
    }

    /// The first word that can be a file's path inside a repository.
    pub fn first_path(words: &str) -> Option<Self> {
        // A Markdown link has two words. Both replacements keep every offset.
        let words = &words.replace('\\', "/").replace("](", "] ");
        let mut start = 0;
        for piece in words.split_inclusive(|c: char| !is_path_part(c) && !"/[]()@+".contains(c)) {
            let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric());
            let mention = Mention { start, end: start + word.len() };
            start += piece.len();
            let path = word.trim_start_matches(['(', '[']).trim_start_matches("./");
            let has_a_line = piece.ends_with(':') && words[start..].starts_with(|c: char| c.is_ascii_digit());
            let looks_like_one =
                path.contains(char::is_alphabetic) && (path.contains(['/', '.']) || has_a_line);
            if looks_like_one && path.split('/').all(|name| !matches!(name, "" | "..")) {
                return Some(Self::new(words, &mention, path, false));
            }
        }
        None
    }
}

/// A word that ends in a given path. It takes in any folders that stand before that.
struct Mention {
    start: usize,
    end: usize,
}

impl Mention {
    /// `pkg/src/api.py` does not name `src/api.py`.
    fn is_whole(&self, words: &str, path: &str) -> bool {
        let folders = &words[self.start..self.end - path.len()];
        folders.is_empty() || folders.starts_with('/') || PREFIXES.contains(&folders)
    }
}

fn is_path_part(c: char) -> bool {
    c.is_alphanumeric() || "_-.".contains(c)
}

fn mentions(words: &str, path: &str) -> impl Iterator<Item = Mention> {
    words.match_indices(path).filter_map(move |(at, _)| {
        let end = at + path.len();
        let goes_on = words[end..].trim_start_matches('.').starts_with(|c| is_path_part(c) || c == '/');
        if words[..at].ends_with(is_path_part) || goes_on {
            return None;
        }
        let start = words[..at].trim_end_matches(|c| is_path_part(c) || c == '/').len();
        Some(Mention { start, end })
    })
}

/// As in `:12`, `#L12` and `, line 12`; but not the 8 of `utf8`.
fn line_number(words: &str) -> Option<usize> {
    let mut words = words.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.find_map(|word| word.strip_prefix('L').unwrap_or(word).parse().ok())
}
