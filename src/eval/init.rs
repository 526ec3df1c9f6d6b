//! Making cases of a repository's commits.

use serde_json::json;

use super::files::is_generated;
use crate::diagnostic::refusal::Refusal;
use crate::repository::{Commit, Repository};
use crate::text::plural;

const MOST_COMMITS_READ: usize = 5000;
const FILES: std::ops::RangeInclusive<usize> = 2..=30;
const FEWEST_WORDS: usize = 4;
/// A message that starts so describes no task.
const CHORES: &str = "merge revert release bump version prepare wip fixup squash amend chore";

const HEAD: &str = "\
# Each variant has the form of jev-planner.json. The first is the baseline.
variants:
  solo: { workflow: solo }
  balanced: {}

# Read the tasks. Reword one that gives its solution away; `namesFiles` marks those that name a changed file.
";

/// An evaluation file, and how many cases it has.
pub fn from_git(repository: &Repository, count: usize) -> Result<(String, usize), Refusal> {
    if repository.commit_id("HEAD").is_none() {
        return Err("there is no git history here to make cases of".into());
    }
    let mut cases = Vec::new();
    for commit in repository.commits(MOST_COMMITS_READ).map_err(|error| error.to_string())? {
        if cases.len() == count {
            break;
        }
        let Some(task) = task_of(&commit) else { continue };
        // A shallow clone lacks its oldest commit's parent.
        let Some((parent, mut files)) =
            repository.commit_id(&format!("{}^", commit.id)).zip(repository.changed_files(&commit.id).ok())
        else {
            continue;
        };
        files.retain(|path| !is_generated(path));
        let is_in_reach =
            files.iter().all(|path| std::path::Path::new(path).starts_with(repository.prefix()));
        if FILES.contains(&files.len()) && is_in_reach {
            let mut case =
                json!({"name": name_of(&task, &commit), "task": task, "at": parent, "reference": commit.id});
            if files.iter().filter_map(|path| path.rsplit('/').next()).any(|name| task.contains(name)) {
                case["namesFiles"] = true.into();
            }
            cases.push(case);
        }
    }
    if cases.is_empty() {
        let (least, most) = FILES.into_inner();
        return Err(format!(
            "no commit makes a good case: one needs a real message, and {least} to {}",
            plural(most, "changed file")
        )
        .into());
    }
    let yaml = serde_saphyr::to_string(&json!({"cases": cases})).map_err(|error| error.to_string())?;
    Ok((format!("{HEAD}{yaml}"), cases.len()))
}

/// Its message without trailers, if that reads as a task.
fn task_of(Commit { author, message, .. }: &Commit) -> Option<String> {
    let is_trailer =
        |line: &&str| line.split_once(": ").is_some_and(|(key, _)| key.contains('-') && !key.contains(' '));
    let (subject, body) = message.trim().split_once('\n').unwrap_or((message.trim(), ""));
    let body: Vec<_> = body.lines().filter(|line| !is_trailer(line)).collect();
    let task = format!("{subject}\n{}", body.join("\n")).trim().to_owned();
    let first = subject.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default().to_lowercase();
    let is_chore = CHORES.split(' ').any(|chore| chore == first)
        || first.is_empty() && !subject.starts_with('[')
        || first == "v";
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
