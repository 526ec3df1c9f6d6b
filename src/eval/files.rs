//! Holding the paths that a plan cites against those that the real change touched.

use std::collections::{HashMap, HashSet};

use crate::record::evaluation::Score;
use crate::template::{citations, diff};
use crate::text::is_git_patch;

const LOCKFILES: &str =
    "go.sum package-lock.json npm-shrinkwrap.json pnpm-lock.yaml packages.lock.json bun.lockb";
const GENERATED_ENDINGS: &str =
    ".lock .lockfile .snap .min.js .min.css .map .pb.go _pb2.py .g.dart .Designer.cs";
const GENERATED_FOLDERS: &str = "vendor node_modules dist generated __generated__ __snapshots__";

/// No plan needs to name such a file.
pub fn is_generated(path: &str) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    LOCKFILES.split(' ').any(|lockfile| lockfile == name)
        || GENERATED_ENDINGS.split(' ').any(|ending| name.ends_with(ending))
        || name.contains(".generated.")
        || folders.split('/').any(|folder| GENERATED_FOLDERS.split(' ').any(|generated| generated == folder))
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub struct CaseFiles {
    /// All that the case's commit or its reference has.
    by_name: HashMap<String, Vec<String>>,
    folders: HashSet<String>,
    /// Those that the reference changed, less the generated ones.
    wanted: Vec<String>,
}

impl CaseFiles {
    pub fn new(existing: Vec<String>, changed: &[String]) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        let mut folders = HashSet::new();
        for path in existing.into_iter().chain(changed.iter().cloned()).collect::<HashSet<_>>() {
            folders.extend(path.rsplit('/').skip(1).map(str::to_owned));
            by_name.entry(file_name(&path).to_owned()).or_default().push(path);
        }
        Self {
            by_name,
            folders,
            wanted: changed.iter().filter(|path| !is_generated(path)).cloned().collect(),
        }
    }

    /// A plan may shorten a path.
    fn meant_by(&self, cited: &str) -> Vec<&str> {
        let namesakes = || self.by_name.get(file_name(cited)).into_iter().flatten().map(String::as_str);
        match namesakes().find(|path| *path == cited) {
            Some(path) => vec![path],
            None => namesakes()
                .filter(|path| path.strip_suffix(cited).is_some_and(|rest| rest.ends_with('/')))
                .collect(),
        }
    }

    /// A patch names the files that it changes.
    pub fn score(&self, output: &str) -> Vec<(Score, f64)> {
        if !is_git_patch(output) {
            return self.score_of_a_plan(output);
        }
        let names: String = diff::paths(output, false).iter().map(|path| format!("`{path}`\n")).collect();
        let mut scores = self.score_of_a_plan(&names);
        scores.retain(|(score, _)| *score != Score::InventedPaths);
        scores
    }

    fn score_of_a_plan(&self, plan: &str) -> Vec<(Score, f64)> {
        let cited = citations::cited(plan, &|folder| self.folders.contains(folder));
        let mut named = HashSet::new();
        let mut invented = 0;
        for path in cited.iter().filter(|path| !path.ends_with('/') && !is_generated(path)) {
            match self.meant_by(path)[..] {
                [] => invented += 1,
                [only] => _ = named.insert(only),
                // `mod.rs` alone names none of them.
                _ => {}
            }
        }
        // A file with an unusual name counts where it is spelt out.
        named.extend(
            self.wanted.iter().map(String::as_str).filter(|path| plan.contains(&format!("`{path}`"))),
        );
        let found = self.wanted.iter().filter(|path| named.contains(path.as_str())).count() as f64;
        let mut scores = vec![(Score::InventedPaths, invented as f64)];
        if !self.wanted.is_empty() {
            scores.push((Score::FileRecall, found / self.wanted.len() as f64));
            scores.push((Score::FilePrecision, found / (named.len() + invented).max(1) as f64));
        }
        scores
    }
}
