//! Cases for a review, with no labelling: a commit whose lines a later fix changed has that fix as its finding.

use std::collections::HashMap;
use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;
use serde_json::{Value as Json, json};

use super::{FILES, Written, history, may_be_a_test, name_of, parent_and_files, task_of};
use crate::diagnostic::refusal::Refusal;
use crate::repository::{Commit, Repository};
use crate::text::head;

const VARIANTS: &str = "variants:\n  review: { workflow: pr-review }\n  shorter: { workflow: pr-review, set: { most_shown: 5 } }\n";
const ABOUT_FINDINGS: &str = "# Each finding is a later fix of the commit's lines. Read them, and remove one that mends something else.\n";
/// A larger commit does more than mend one fault.
const MOST_FILES_IN_A_FIX: usize = 5;
/// In characters.
const LONGEST_MESSAGE: usize = 1000;
const LONGEST_FIX: usize = 2500;
const DOCUMENTS: [&str; 4] = [".md", ".rst", ".txt", ".adoc"];

fn is_a_fix(message: &str) -> bool {
    static MENDS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)\b(fix(e[sd])?|bug(fix)?|hotfix|regression|crash(es)?)\b")
            .expect("the pattern is valid")
    });
    static TRIFLES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)\b(typos?|spelling|docs?|comments?|lint\w*|format\w*|style|ci)\b")
            .expect("the pattern is valid")
    });
    let subject = message.trim().lines().next().unwrap_or_default();
    MENDS.is_match(subject) && !TRIFLES.is_match(subject)
}

/// The commit that wrote most of the code which this fix changed, and the finding about it.
fn blamed_by(fix: &Commit, repository: &Repository) -> Option<(String, Json)> {
    let message = task_of(fix).filter(|message| is_a_fix(message))?;
    let (parent, mut files) =
        parent_and_files(fix, repository).filter(|(_, files)| files.len() <= MOST_FILES_IN_A_FIX)?;
    files.retain(|path| !may_be_a_test(path) && !DOCUMENTS.iter().any(|ending| path.ends_with(ending)));
    let mut lines = IndexMap::<_, usize>::new();
    for file in &files {
        for origin in repository.origins_of_changed_lines(&fix.id, file).ok()? {
            *lines.entry(origin).or_default() += 1;
        }
    }
    let ((commit, file), _) = lines.into_iter().max_by_key(|(_, count)| *count)?;
    let diff = repository.diff(&parent, &fix.id, &files, &["--patch"]).ok()?;
    let description = format!(
        "A later commit mended this.\n\n{}\n\n{}",
        head(&message, LONGEST_MESSAGE),
        head(&diff, LONGEST_FIX)
    );
    Some((commit, json!({"file": file, "description": description})))
}

pub fn reviews(repository: &Repository, count: usize) -> Result<Written, Refusal> {
    let commits = history(repository)?;
    let by_id: HashMap<_, _> = commits.iter().map(|commit| (commit.id.as_str(), commit)).collect();
    let mut cases = IndexMap::new();
    for (id, finding) in commits.iter().filter_map(|fix| blamed_by(fix, repository)) {
        let Some(commit) = by_id.get(id.as_str()) else { continue };
        let can_show_it = |(_, files): (_, Vec<String>)| {
            files.len() <= *FILES.end() && files.iter().any(|file| finding["file"] == *file)
        };
        if !parent_and_files(commit, repository).is_some_and(can_show_it) {
            continue;
        }
        let task = task_of(commit).unwrap_or_default();
        let case = || (json!({"name": name_of(&task, commit), "task": task, "change": id}), Vec::new());
        cases.entry(id.clone()).or_insert_with(case).1.push(finding);
        if cases.len() == count {
            break;
        }
    }
    if cases.is_empty() {
        return Err("no commit makes a good case: one needs a later, small commit that changes its lines and calls itself a fix".into());
    }
    let with_findings = |(mut case, findings): (Json, Vec<Json>)| {
        case["findings"] = findings.into();
        case
    };
    Written::new(VARIANTS, ABOUT_FINDINGS, &cases.into_values().map(with_findings).collect::<Vec<_>>())
}
