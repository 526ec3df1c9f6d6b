//! The cases of an evaluation, with what git knows of them.

use std::path::Path;

use indexmap::IndexMap;

use super::{Reader, SEE_THE_MANUAL, Suite, Variant};
use crate::diagnostic::Code;
use crate::diagnostic::refusal::Refusal;
use crate::eval::files::is_generated;
use crate::eval::format::{KnownFinding, Script, WrittenCase};
use crate::repository::{GitError, Repository};
use crate::runtime::scenario::{Expect, Scenario};
use crate::settings::task;
use crate::template::diff;
use crate::text::{self, LARGEST_TEXT, suggest};

/// The judge could not take more characters than this.
const LONGEST_DIFF: usize = 300_000;
const MOST_FILES_IN_A_DIFF: usize = 500;

#[derive(Default)]
pub struct Case {
    pub name: String,
    pub task: String,
    /// None for the working tree.
    pub at: Option<String>,
    pub changed: Vec<String>,
    /// As much of the real change as the judge is shown.
    pub diff: String,
    pub tests: Option<Tests>,
    pub findings: Vec<KnownFinding>,
    pub expect: Option<Expect>,
    pub script: IndexMap<String, Script>,
    pub check_script: Option<Scenario>,
}

pub struct Tests {
    pub command: String,
    /// The whole patch from `at` to the reference. No agent is ever shown it.
    pub reference: String,
}

fn failed(error: GitError) -> Refusal {
    error.to_string().into()
}

impl Reader<'_> {
    /// `usual_test` is the file's.
    pub(super) fn case(
        &self,
        written: WrittenCase,
        usual_test: Option<&str>,
        is_scripted: bool,
    ) -> Result<Case, Refusal> {
        let WrittenCase {
            name,
            task,
            task_file,
            at,
            reference,
            files,
            test,
            change,
            findings,
            expect,
            script,
            check_script,
            ..
        } = written;
        let mut case = Case { name, findings, expect, script, check_script, ..Case::default() };
        case.task = match (task, task_file) {
            (Some(task), None) => task,
            (None, Some(file)) => self.file.text_of(
                &file,
                &self.base,
                &self.standing,
                &self.workspace.repository,
                Code::Config,
            )?,
            (None, None) if change.is_some() => String::new(),
            _ => {
                return Err(self.fault_of(
                    &case,
                    "needs exactly one of `task` and `taskFile`",
                    SEE_THE_MANUAL,
                ));
            }
        };
        if reference.is_some() && !files.is_empty() {
            return Err(self.fault_of(&case, "has both `reference` and `files`", "keep one"));
        }
        if change.is_some() && (reference.is_some() || at.is_some()) {
            return Err(self.fault_of(
                &case,
                "has a `change` to review, so it takes no `reference` or `at`",
                "remove it",
            ));
        }
        case.changed = files.iter().map(|path| path.trim_start_matches("./").into()).collect();
        case.at = at.map(|at| self.commit(&at, &self.workspace.repository)).transpose()?;

        if let Some(change) = change {
            self.add_the_change(&mut case, &change)?;
        }
        self.check_the_commit(&case)?;
        let reference =
            reference.map(|reference| self.add_the_reference(&mut case, &reference)).transpose()?;
        let has_tests_to_take = reference.is_some() || is_scripted;
        if test.is_some() && !has_tests_to_take {
            return Err(self.fault_of(
                &case,
                "has a `test`, and no `reference` to take its tests from",
                "add one",
            ));
        }
        if let Some(command) = test.as_deref().or(usual_test).filter(|_| has_tests_to_take) {
            case.tests = Some(self.tests(&case, command, reference.as_deref())?);
        }
        self.check_the_findings(&mut case)?;
        task::check(&case.task, true, false)
            .map_err(|_| self.fault_of(&case, "has no real task", "write one"))?;
        case.task = case.task.trim().into();
        Ok(case)
    }

    fn fault_of(&self, case: &Case, why: &str, help: &str) -> Refusal {
        self.refuse(&case.name, format!("the case `{}` {why}", case.name), help)
    }

    fn commit(&self, name: &str, repository: &Repository) -> Result<String, Refusal> {
        let help = "a shallow clone may lack it; `git fetch --unshallow` gets the rest";
        repository.commit_id(name).ok_or_else(|| {
            self.refuse(
                name.trim_end_matches('^'),
                format!("there is no commit `{name}` in this repository"),
                help,
            )
        })
    }

    /// Gives the reference's full id.
    fn add_the_reference(&self, case: &mut Case, reference: &str) -> Result<String, Refusal> {
        let repository = &self.workspace.repository;
        let commit = self.commit(reference, repository)?;
        let parent = self.commit(&format!("{reference}^"), repository)?;
        if case.at.is_none() {
            case.at = Some(parent.clone());
            self.check_the_commit(case)?;
        }
        if case.at.as_ref().and_then(|at| repository.merge_base(at, &commit)).as_ref() == Some(&commit) {
            return Err(self.fault_of(
                case,
                "shows the agents its own solution",
                "`at` is the commit before the change",
            ));
        }
        case.changed = repository.changed_files(&parent, &commit).map_err(failed)?;
        let shown: Vec<_> = case
            .changed
            .iter()
            .filter(|path| !is_generated(path))
            .take(MOST_FILES_IN_A_DIFF)
            .cloned()
            .collect();
        let whole = repository.diff(&parent, &commit, &shown, &["--patch"]).map_err(failed)?;
        case.diff = text::head(&self.workspace.secrets.redact(&whole), LONGEST_DIFF).into();
        Ok(commit)
    }

    fn add_the_change(&self, case: &mut Case, change: &str) -> Result<(), Refusal> {
        let repository = &self.workspace.repository;
        let parent = format!("{change}^");
        let (base, head) = change.split_once("...").or(change.split_once("..")).unwrap_or((&parent, change));
        let head = self.commit(head, repository)?;
        let base = repository.merge_base(&self.commit(base, repository)?, &head);
        let base = base.ok_or_else(|| {
            self.fault_of(case, "has a `change` whose ends share no commit", "fetch their history")
        })?;
        let files = repository.changed_files(&base, &head).map_err(failed)?;
        let diff = repository.diff(&base, &head, &files, &["--patch"]).map_err(failed)?;
        if diff.is_empty() || diff.len() > LARGEST_TEXT {
            return Err(self.fault_of(
                case,
                "has a `change` that is empty, or larger than 16 MiB",
                "name another",
            ));
        }
        case.task = format!("{}\n\n{diff}", case.task);
        case.at = Some(head);
        Ok(())
    }

    fn tests(&self, case: &Case, command: &str, reference: Option<&str>) -> Result<Tests, Refusal> {
        if command.trim().is_empty() {
            return Err(self.refuse(
                "test",
                "`test` is empty".into(),
                "write the command that runs the tests",
            ));
        }
        let repository = &self.workspace.repository;
        let mut tests = Tests { command: command.into(), reference: String::new() };
        if let Some((at, reference)) = case.at.as_deref().zip(reference) {
            let mut files = repository.changed_files(at, reference).map_err(failed)?;
            files.retain(|path| Path::new(path).starts_with(repository.prefix()));
            tests.reference = repository.diff(at, reference, &files, &["--binary"]).map_err(failed)?;
        }
        Ok(tests)
    }

    fn check_the_commit(&self, case: &Case) -> Result<(), Refusal> {
        let Some(commit) = &case.at else { return Ok(()) };
        let repository = &self.workspace.repository;
        if repository.is_a_stash_of_untracked_files(commit) {
            return Err(self.fault_of(
                case,
                "would show agents the files that a stash put away",
                "name a commit of the history",
            ));
        }
        repository
            .files_at(commit)
            .map_err(|error| format!("the case `{}` cannot be run: {error}", case.name))?;
        Ok(())
    }

    /// A comment is matched only within its file, so a misspelt one could never be found.
    fn check_the_findings(&self, case: &mut Case) -> Result<(), Refusal> {
        for finding in &mut case.findings {
            finding.file = finding.file.trim_start_matches("./").into();
        }
        let Some(commit) = case.at.as_ref().filter(|_| !case.findings.is_empty()) else { return Ok(()) };
        let mut files = self.workspace.repository.files_at(commit).map_err(failed)?;
        files.extend(diff::paths(&case.task, true));
        match case.findings.iter().find(|finding| !files.contains(&finding.file)) {
            Some(KnownFinding { file, .. }) => Err(self.refuse(
                file,
                format!("the case `{}` has no file `{file}`", case.name),
                &suggest(file, &files).text,
            )),
            None => Ok(()),
        }
    }

    pub(super) fn check_scripts(&self, case: &WrittenCase, suite: &Suite) -> Result<(), Refusal> {
        let parts = suite.test_parts.as_ref();
        let mut scripts: Vec<(&Scenario, Option<&Variant>)> =
            case.check_script.iter().map(|script| (script, parts.map(|parts| &parts.checker))).collect();
        for (name, Script { run, grade, build, test, matching }) in &case.script {
            let names = suite.variants.iter().map(|variant| &variant.name);
            let unknown =
                || self.refuse(name, format!("there is no variant `{name}`"), &suggest(name, names).text);
            scripts.extend([
                (run, Some(suite.variants.iter().find(|variant| variant.name == *name).ok_or_else(unknown)?)),
                (grade, suite.grader.as_ref()),
                (build, parts.map(|parts| &parts.builder)),
                (test, parts.map(|parts| &parts.resolver)),
                (matching, suite.matcher.as_ref()),
            ]);
        }
        for (scenario, variant) in scripts {
            if let Some(Variant { selection, .. }) = variant {
                scenario.check(&self.file, &selection.program, &selection.roster)?;
            }
        }
        Ok(())
    }
}
