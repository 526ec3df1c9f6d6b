//! Making cases of a repository's commits.

mod reviews;
mod tested;

use std::path::Path;

use serde_json::{Value as Json, json};

use super::files::is_generated;
use crate::diagnostic::refusal::Refusal;
use crate::repository::{Commit, Repository};
use crate::text::plural;
pub use reviews::reviews;
pub use tested::tested;

const MOST_COMMITS_READ: usize = 5000;
const FILES: std::ops::RangeInclusive<usize> = 2..=30;
const FEWEST_WORDS: usize = 4;
/// A message that starts so describes no task.
const CHORES: &str = "merge revert release bump version prepare wip fixup squash amend chore";

const ABOUT_VARIANTS: &str = "# Each variant has the form of jev-planner.json. The first is the baseline.\n";
const PLANNERS: &str = "variants:\n  solo: { workflow: solo }\n  balanced: {}\n";
const ABOUT_TASKS: &str = "# Read the tasks. Reword one that gives its solution away; `namesFiles` marks those that name a changed file.\n";

/// An evaluation file.
pub struct Written {
    pub text: String,
    pub cases: usize,
}

/// A commit that reads as a task.
struct Candidate {
    case: Json,
    files: Vec<String>,
}

impl Written {
    fn new(variants: &str, about_cases: &str, cases: &[Json]) -> Result<Self, Refusal> {
        Ok(Self {
            text: format!("{ABOUT_VARIANTS}{variants}\n{about_cases}{}", yaml(&json!({"cases": cases}))?),
            cases: cases.len(),
        })
    }
}

fn yaml(json: &Json) -> Result<String, String> {
    serde_saphyr::to_string(json).map_err(|error| error.to_string())
}

pub fn plans(repository: &Repository, count: usize) -> Result<Written, Refusal> {
    let cases: Vec<_> = candidates(repository)?.take(count).map(|candidate| candidate.case).collect();
    if cases.is_empty() {
        let (least, most) = FILES.into_inner();
        let files = plural(most, "changed file");
        return Err(
            format!("no commit makes a good case: one needs a real message, and {least} to {files}").into()
        );
    }
    Written::new(PLANNERS, ABOUT_TASKS, &cases)
}

/// The newest first.
fn history(repository: &Repository) -> Result<Vec<Commit>, Refusal> {
    if repository.commit_id("HEAD").is_none() {
        return Err("there is no git history here to make cases of".into());
    }
    Ok(repository.commits(MOST_COMMITS_READ).map_err(|error| error.to_string())?)
}

/// Its parent, and its files less the generated ones. None if some lie outside `--cwd`.
fn parent_and_files(commit: &Commit, repository: &Repository) -> Option<(String, Vec<String>)> {
    // A shallow clone lacks its oldest commit's parent.
    let parent = repository.commit_id(&format!("{}^", commit.id))?;
    let mut files = repository.changed_files(&parent, &commit.id).ok()?;
    files.retain(|path| !is_generated(path));
    files.iter().all(|path| Path::new(path).starts_with(repository.prefix())).then_some((parent, files))
}

fn candidates(repository: &Repository) -> Result<impl Iterator<Item = Candidate>, Refusal> {
    Ok(history(repository)?.into_iter().filter_map(|commit| {
        let task = task_of(&commit)?;
        let (parent, files) =
            parent_and_files(&commit, repository).filter(|(_, files)| FILES.contains(&files.len()))?;
        let mut case =
            json!({"name": name_of(&task, &commit), "task": task, "at": parent, "reference": commit.id});
        if files.iter().filter_map(|path| path.rsplit('/').next()).any(|name| task.contains(name)) {
            case["namesFiles"] = true.into();
        }
        Some(Candidate { case, files })
    }))
}

/// A quick guess, to pick commits by.
fn may_be_a_test(path: &str) -> bool {
    let path = path.to_lowercase();
    path.contains("test") || path.contains("spec")
}

/// Its message without trailers, if that reads as a task.
fn task_of(Commit { author, message, .. }: &Commit) -> Option<String> {
    let is_trailer =
        |line: &&str| line.split_once(": ").is_some_and(|(key, _)| key.contains('-') && !key.contains(' '));
    let (subject, body) = message.trim().split_once('\n').unwrap_or((message.trim(), ""));
    let body: Vec<_> = body.lines().filter(|line| !is_trailer(line)).collect();
    let task = format!("{subject}\n{}", body.join("\n")).trim().to_owned();
    let first = subject.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty());
    let first = first.unwrap_or_default().to_lowercase();
    let is_a_version = first == "v" || subject.starts_with(|c: char| c.is_ascii_digit());
    let is_chore = is_a_version || CHORES.split(' ').any(|chore| chore == first);
    let is_bot = ["[bot]", "dependabot", "renovate", "github-actions"]
        .iter()
        .any(|mark| author.to_lowercase().contains(mark));
    // Chinese and Japanese have no spaces.
    let is_real = task.split_whitespace().count() >= FEWEST_WORDS
        || task.chars().filter(|c| !c.is_ascii()).count() >= 8;
    (is_real && !is_chore && !is_bot).then_some(task)
}

fn name_of(task: &str, commit: &Commit) -> String {
    let words = task.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).take(4);
    words.chain([&commit.id[..7]]).collect::<Vec<_>>().join("-").to_lowercase()
}
