//! Finding the plan that `revise` and `verify` work on. It is the file that people edit, if there is one.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::Workspace;
use super::locate::{self, described, is_of_branch, on_another_branch};
use crate::diagnostic::refusal::{Refusal, cannot_read};
use crate::platform::paths::{resolve, shown};
use crate::record::header::{Header, StoredOutput};
use crate::record::{RunRecord, location};
use crate::repository::{Repository, Standing, Writable};
use crate::template::diff;
use crate::template::markdown::is_plan_shaped;
use crate::text::{LARGEST_TEXT, printable, shell_word};

pub enum WhichPlan {
    /// This branch's latest.
    Latest,
    /// That of the run in this real folder.
    OfRun(PathBuf),
    /// As it was typed.
    File(PathBuf),
}

pub struct Plan {
    pub text: String,
    /// None if the text is the one that the run recorded.
    pub file: Option<PlanFile>,
    /// The run that wrote it, with its task and agents.
    pub run: Option<PlanningRun>,
    /// Why the run's file was not taken, if it had one.
    pub warning: Option<String>,
}

#[derive(Clone)]
pub struct PlanFile {
    pub file: Writable,
    /// With the hash of what was read.
    pub stored: StoredOutput,
}

pub struct PlanningRun {
    pub folder: PathBuf,
    /// The folder that it worked in, where its paths start.
    pub home: PathBuf,
    pub record: RunRecord,
    plan: String,
}

/// Whether it is a run of `revise` or `verify`.
pub fn builds_on_a_plan(header: &Header) -> bool {
    header.settings.contains_key("plan")
}

/// Its result `plan`. Or else its output, if that is all that it gives, looks like a plan, and is no review.
fn plan_of(record: &RunRecord) -> Option<&str> {
    let conclusion = record.conclusion.as_ref()?;
    let is_only_a_plan = || {
        conclusion.exit == 0
            && conclusion.results.is_empty()
            && is_plan_shaped(&conclusion.output)
            && !diff::is_in(&record.header.task)
    };
    record.text_result("plan").or_else(|| is_only_a_plan().then_some(&conclusion.output))
}

/// The share of their lines that two texts have in common.
fn likeness(a: &str, b: &str) -> f64 {
    let [a, b] = [a, b].map(|text| text.lines().collect::<HashSet<_>>());
    a.intersection(&b).count() as f64 / a.union(&b).count() as f64
}

impl PlanningRun {
    fn read(folder: &Path, workspace: &Workspace) -> Result<Self, Refusal> {
        let record = RunRecord::read(folder)?;
        Ok(Self::of(record, folder, workspace)?)
    }

    fn of(record: RunRecord, folder: &Path, workspace: &Workspace) -> Result<Self, String> {
        let run = || described(&record.header, folder);
        let plan = match plan_of(&record) {
            _ if record.header.options.scripted => {
                Err(format!("{} is scripted, so its plan is not a real one", run()))
            }
            None if record.conclusion.is_none() => {
                Err(format!("{} has not finished; `resume` goes on with it", run()))
            }
            None => Err(format!("{} has no `plan` among its results", run())),
            Some(plan) => Ok(plan.to_owned()),
        }?;
        let folder = resolve(folder).unwrap_or(folder.into());
        let home =
            locate::home(&folder, &workspace.environment).unwrap_or(workspace.repository.directory.clone());
        Ok(Self { folder, home, record, plan })
    }

    /// The latest first, from the folder where the command was typed and those above it. A run that cannot be
    /// read is an error, since an older plan was not meant.
    fn all(workspace: &Workspace) -> Result<impl Iterator<Item = Result<Self, Refusal>>, Refusal> {
        let Workspace { repository, environment, .. } = workspace;
        let mut parents = locate::parents(workspace)?;
        for above in repository
            .directory
            .ancestors()
            .skip(1)
            .take_while(|folder| folder.starts_with(repository.root()))
        {
            parents.extend(location::default_parent(&Repository::around(above.into(), environment)));
        }
        Ok(location::list(&parents).into_iter().rev().filter_map(|folder| match RunRecord::read(&folder) {
            Ok(record) => Self::of(record, &folder, workspace).ok().map(Ok),
            Err(error) => Some(Err(error.into())),
        }))
    }

    fn output(&self) -> Option<&StoredOutput> {
        self.record.output_file.as_ref().or(self.record.header.options.updates.as_ref())
    }

    fn wrote_to(&self, real: &Path) -> bool {
        self.output()
            .is_some_and(|output| resolve(&self.home.join(&output.path)).is_ok_and(|own| own == real))
    }
}

impl Plan {
    pub fn find(which: WhichPlan, workspace: &Workspace) -> Result<Self, Refusal> {
        let branch = workspace.repository.branch();
        match which {
            WhichPlan::OfRun(folder) => Self::of_run(PlanningRun::read(&folder, workspace)?, workspace),
            WhichPlan::File(path) => {
                let real = workspace.typed_file(&path)?.path().to_owned();
                let plan = Self::in_file(&real, workspace)?;
                // People plan on one branch and work on another, so the text decides if this one has no run.
                let wrote_it: Vec<_> =
                    PlanningRun::all(workspace)?.flatten().filter(|run| run.wrote_to(&real)).collect();
                let own = wrote_it.iter().position(|run| is_of_branch(&run.record.header, branch.as_deref()));
                let place =
                    own.or_else(|| wrote_it.iter().position(|run| likeness(&run.plan, &plan.text) >= 0.5));
                Ok(Self { run: place.and_then(|place| wrote_it.into_iter().nth(place)), ..plan })
            }
            WhichPlan::Latest => {
                let mut elsewhere = None;
                for run in PlanningRun::all(workspace)? {
                    let run = run?;
                    if is_of_branch(&run.record.header, branch.as_deref()) {
                        return Self::of_latest_run(run, workspace);
                    }
                    elsewhere
                        .get_or_insert_with(|| on_another_branch("plan", &run.record.header, &run.folder));
                }
                let why = elsewhere.unwrap_or("no run here has given a plan".into());
                Err(format!("{why}\n  --plan FILE takes a plan from a file").into())
            }
        }
    }

    /// The caller has made sure that this real path may be read and written.
    fn in_file(real: &Path, workspace: &Workspace) -> Result<Self, Refusal> {
        let repository = &workspace.repository;
        let file = repository.writable(&Standing::User, real).map_err(|why| cannot_read(real, why))?;
        // The hash comes first, so that an edit in between keeps the file from being replaced.
        let held = file.hash();
        let text = workspace.typed_file(real)?.text(LARGEST_TEXT).map_err(|why| cannot_read(real, why))?;
        let result = serde_json::from_str::<serde_json::Value>(&text).unwrap_or_default();
        if result.is_object() && result["outcome"].is_null() {
            return Err(format!("{} is JSON, but no run's result, so it is no plan", shown(real)).into());
        }
        let in_json = result["plan"].as_str().or(result["output"].as_str());
        let text = in_json.unwrap_or(&text).trim_end().to_owned();
        if text.is_empty() {
            return Err(format!("{} is empty, so it is no plan", shown(real)).into());
        }
        let stored = StoredOutput { path: repository.portable(real), json: in_json.is_some(), held };
        Ok(Self { text, file: Some(PlanFile { file, stored }), run: None, warning: None })
    }

    /// A rerun, or a revision to stdout, writes no file. That must not hide the file that people are editing.
    fn of_latest_run(latest: PlanningRun, workspace: &Workspace) -> Result<Self, Refusal> {
        if latest.output().is_some() {
            return Self::of_run(latest, workspace);
        }
        let header = &latest.record.header;
        let wrote_this_task = |run: &PlanningRun| {
            run.output().is_some()
                && run.record.header.task == header.task
                && is_of_branch(&run.record.header, header.options.branch.as_deref())
        };
        let Some(earlier) = PlanningRun::all(workspace)?.flatten().find(wrote_this_task) else {
            return Self::of_run(latest, workspace);
        };
        let written = earlier.plan.trim_end().to_owned();
        if written == latest.plan.trim_end() {
            return Self::of_run(earlier, workspace);
        }
        let Ok(Self { text, file: Some(PlanFile { file, .. }), .. }) = Self::of_run(earlier, workspace)
        else {
            return Self::of_run(latest, workspace);
        };
        let name = shown(file.path());
        if text != written && text != latest.plan.trim_end() {
            let run = location::name(&latest.folder);
            return Err(format!(
                "{name} has been edited, and the later run {run} has a plan that was written to no file; \
                 name one of the two"
            )
            .into());
        }
        let warning = format!("the latest plan was not written to {name}, so that file is not used");
        Ok(Self { warning: Some(warning), ..Self::of_run(latest, workspace)? })
    }

    fn of_run(run: PlanningRun, workspace: &Workspace) -> Result<Self, Refusal> {
        let recorded =
            |run: PlanningRun, warning| Self { text: run.plan.clone(), file: None, run: Some(run), warning };
        let Some(output) = run.output() else { return Ok(recorded(run, None)) };
        let path = run.home.join(&output.path);
        let name = shown(&path);
        let Some(real) = resolve(&path).ok().filter(|real| real.is_file()) else {
            return Ok(recorded(run, Some(format!("{name} is gone, so the run's own plan is taken"))));
        };
        let repository = &workspace.repository;
        if !repository.may_be_a_runs_result(&path) {
            // Nothing of it is used here but whether it still has the plan.
            let is_untouched =
                Self::in_file(&real, workspace).is_ok_and(|plan| plan.text == printable(run.plan.trim_end()));
            let remedy = format!("a run's record cannot name that file; pass --plan {}", shell_word(&name));
            if !is_untouched {
                return Err(format!("{name} is no longer the run's plan, and {remedy}").into());
            }
            return Ok(recorded(run, Some(format!("{name} is not rewritten: {remedy}"))));
        }
        let plan = Self::in_file(&real, workspace)?;
        if plan.is_another_branchs(&run, &real, workspace)? {
            let warning =
                format!("{name} now has the plan of another branch, so the run's own plan is taken");
            return Ok(recorded(run, Some(warning)));
        }
        Ok(Self { run: Some(run), ..plan })
    }

    /// An untracked file stays when the branch changes, so two branches may have written to one.
    fn is_another_branchs(
        &self,
        ours: &PlanningRun,
        real: &Path,
        workspace: &Workspace,
    ) -> Result<bool, Refusal> {
        let likeness = |run: &PlanningRun| likeness(&self.text, &run.plan);
        if self.text == ours.plan.trim_end() {
            return Ok(false);
        }
        let branch = ours.record.header.options.branch.as_deref();
        let mut later = PlanningRun::all(workspace)?.flatten().take_while(|run| run.folder != ours.folder);
        Ok(later.any(|run| {
            !is_of_branch(&run.record.header, branch) && run.wrote_to(real) && likeness(&run) > likeness(ours)
        }))
    }

    /// The wishes that this text follows. The last one may have been undone, or never have reached the file.
    pub fn wishes(&self) -> &str {
        let Some(run) = &self.run else { return "" };
        let given = |param| run.record.header.settings.get(param).map_or("", String::as_str);
        if likeness(&self.text, given("plan")) > likeness(&self.text, &run.plan) {
            given("earlier_wishes")
        } else {
            run.record.text_result("wishes").unwrap_or_default()
        }
    }

    /// What the plan's trial changed, if it had one.
    pub fn trial_patch(&self) -> Option<&str> {
        let trial = self.run.as_ref()?.record.conclusion.as_ref()?.results.get("trial")?;
        trial["patch"].as_str().filter(|patch| !patch.is_empty())
    }

    /// Words that tell the user which plan was taken.
    pub fn described(&self) -> String {
        match (&self.file, &self.run) {
            (Some(PlanFile { file, .. }), _) => format!("{}, as it is now", shown(file.path())),
            (None, Some(run)) => format!("the plan of {}", described(&run.record.header, &run.folder)),
            (None, None) => unreachable!("a plan comes from a file or from a run"),
        }
    }
}
