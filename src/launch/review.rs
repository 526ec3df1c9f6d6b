//! A run that reviews the current branch, with the diff that git gives and the settings of the base.

use std::path::PathBuf;

use super::{Attempted, Host, launch};
use crate::diagnostic::refusal::Refusal;
use crate::platform::paths::resolve;
use crate::platform::unblocked;
use crate::providers::jev;
use crate::record::header::Header;
use crate::repository::{Base, BaseFiles, BranchDiff, Repository};
use crate::runtime::preview::asks_nobody;
use crate::settings::from_base::FromBase;
use crate::settings::selection::Selection;
use crate::settings::task::Task;
use crate::settings::{AgentChoices, AnswerSource, RunRequest, RunSettings, RunSpec, Workspace, posted};
use crate::template::diff;
use crate::text::{head, some_of};
use crate::workflow::forecast::Forecast;
use crate::workflow::{Judges, Member, Roster, TaskKind};

/// A workflow with this param is told which commit it reviews.
const COMMIT_PARAM: &str = "commit";
const MOST_COMMITS: usize = 50;
/// In characters, for each commit.
const LONGEST_MESSAGE: usize = 2000;

pub struct ReviewRequest {
    pub from_base: FromBase,
    pub agents: AgentChoices,
    pub settings: RunSettings,
    /// The file that lists the comments which the change has already.
    pub posted: Option<PathBuf>,
}

/// None if the branch has no change, and the workflow has no empty review to print for free.
pub async fn review(request: ReviewRequest, mut host: Host) -> Result<Option<Attempted>, Refusal> {
    let (spec, host) = unblocked(move || {
        let spec = request.prepare(&mut host)?.map(RunRequest::resolve).transpose()?;
        Ok::<_, Refusal>((spec.and_then(if_worth_running), host))
    })
    .await?;
    match spec {
        Some(spec) => launch(spec, host).await.map(Some),
        None => Ok(None),
    }
}

/// With no change, a workflow is run only if that asks nobody. It then needs no program and no key.
fn if_worth_running(mut spec: RunSpec) -> Option<RunSpec> {
    if !spec.job.header.task.starts_with(diff::NO_CHANGE) {
        return Some(spec);
    }
    spec.forecast = Forecast::default();
    asks_nobody(&spec.job, &spec.file_reader()).then_some(spec)
}

impl ReviewRequest {
    fn prepare(self, host: &mut Host) -> Result<Option<RunRequest>, Refusal> {
        let own_files = self.own_files(host);
        let Self { from_base: FromBase { workspace, mut selection, files }, agents, mut settings, posted } =
            self;
        let workflow = &selection.program.root;
        if workflow.task != TaskKind::Diff {
            return Err(format!(
                "the workflow `{}` is no review, since it lacks `task=diff`",
                workflow.name.text
            )
            .into());
        }
        if let Some(path) = &posted {
            let comments = posted::read(&workspace.typed_file(path)?)?;
            selection.settings.insert("posted".into(), serde_json::json!(comments).to_string());
            host.inputs.push(path.clone());
        }

        let repository = &workspace.repository;
        let BranchDiff { bytes, commit, .. } = take_the_diff(repository, &files, &own_files, host)?;
        let subject = subject(repository, &files.base);
        let task = if bytes.is_empty() {
            host.remark(&format!("there is no change to review: {subject}"));
            // Whatever reads a format needs a document, even one with nothing in it.
            if workflow.param("format").is_none() {
                return Ok(None);
            }
            Task::new(diff::NO_CHANGE)
        } else {
            let uncommitted = if commit.is_some() { "" } else { ", with its uncommitted work" };
            host.remark(&format!("reviewing {subject}{uncommitted}"));
            let intent = intent(&subject, repository, &files.base)?;
            Task::read_from(Ok(&[intent.as_bytes(), &bytes].concat()[..]), "git")?
        };
        if let Some(commit) = commit.filter(|_| workflow.param(COMMIT_PARAM).is_some()) {
            selection.settings.entry(COMMIT_PARAM.into()).or_insert(commit);
        }

        if agents.agents.is_empty() && workspace.layer.config.agents.is_empty() {
            leave_out_the_missing(&mut selection.roster, &workspace, host);
        }
        let config = &workspace.layer.config;
        let has_chosen_a_judge =
            agents.judge.is_some() || config.judge.is_some() || settings.judge_model.is_some();
        // With no agent at all, the refusal proposes both agents and a judge.
        let has_an_agent = selection.roster.agents.iter().any(|agent| {
            workspace
                .registry
                .find(&agent.provider)
                .is_ok_and(|provider| provider.lacks(&workspace.environment).is_none())
        });
        if has_an_agent
            && !bytes.is_empty()
            && !has_chosen_a_judge
            && workspace.environment.variable(jev::KEY_VARIABLE).is_none()
        {
            host.remark(&format!("{} is not set, so an agent judges", jev::KEY_VARIABLE));
            selection.roster.judges = Judges::of_agent(selection.roster.agents.last().cloned());
        }
        settings.base = Some(files.base.commit.clone());
        Ok(Some(RunRequest {
            workspace: workspace.into(),
            selection,
            task,
            settings,
            answers: AnswerSource::Agents,
        }))
    }

    /// The real paths of what this command reads and writes, which is no part of the change.
    fn own_files(&self, host: &Host) -> Vec<PathBuf> {
        let Workspace { environment, repository, .. } = &self.from_base.workspace;
        let attempt = &self.settings.attempt;
        let typed = host.streams.iter().chain(&self.posted).map(|path| environment.typed(path));
        let output = attempt.output.iter().map(|path| repository.directory.join(path));
        typed.chain(output).filter_map(|path| resolve(&path).ok()).collect()
    }
}

fn take_the_diff(
    repository: &Repository,
    base: &BaseFiles,
    left_out: &[PathBuf],
    host: &mut Host,
) -> Result<BranchDiff, String> {
    let diff = repository.branch_diff(base, left_out)?;
    if !diff.withheld.is_empty() {
        let names = some_of(diff.withheld.iter().map(|path| path.display()));
        host.warn(format!("the uncommitted text of {names} may hold secrets, so it is left out"));
    }
    Ok(diff)
}

/// The diff that `review` would take, for a command with settings of its own. `left_out` are real paths.
pub fn change_of_the_branch(
    base: Option<&str>,
    mut left_out: Vec<PathBuf>,
    workspace: &Workspace,
    host: &mut Host,
) -> Result<String, Refusal> {
    let Workspace { repository, environment, .. } = workspace;
    let base = repository.base(base)?;
    let export = repository.export_some(&base.commit, &|path| path.ends_with(".gitattributes"))?;
    let subject = subject(repository, &base);
    left_out.extend(host.streams.iter().filter_map(|path| resolve(&environment.typed(path)).ok()));
    let BranchDiff { bytes, .. } = take_the_diff(repository, &BaseFiles { base, export }, &left_out, host)?;
    if bytes.is_empty() {
        return Err(format!("there is no change: {subject}; pass --base, or pipe a diff in").into());
    }
    host.remark(&format!("taking the change of {subject}"));
    Ok(Task::read_from(Ok(&bytes[..]), "git")?.text)
}

/// The lines of another diff are not those of the commit that an earlier review was of.
pub(super) fn forget_the_commit_of(earlier: &Header, selection: &mut Selection) {
    if earlier.options.base.is_some()
        && selection.settings.get(COMMIT_PARAM) == earlier.settings.get(COMMIT_PARAM)
    {
        selection.settings.shift_remove(COMMIT_PARAM);
    }
}

fn subject(repository: &Repository, base: &Base) -> String {
    let branch = repository.branch().unwrap_or("HEAD".into());
    let commit = head(&base.commit, 7);
    if base.name.starts_with(commit) {
        format!("{branch} against {commit}")
    } else {
        format!("{branch} against {} ({commit})", base.name)
    }
}

/// The words before the diff. Each message is quoted, so that none can pass for a part of the diff.
fn intent(subject: &str, repository: &Repository, base: &Base) -> Result<String, String> {
    let mut intent = format!("Review of {subject}\n\n");
    for message in repository.messages_since(base, MOST_COMMITS).map_err(|error| error.to_string())? {
        intent += "A commit's message:\n";
        for line in head(&message, LONGEST_MESSAGE).lines() {
            intent += &format!("> {line}\n");
        }
        intent += "\n";
    }
    Ok(intent)
}

/// Of the default agents, one is enough.
pub(super) fn leave_out_the_missing(roster: &mut Roster, workspace: &Workspace, host: &mut Host) {
    let is_there = |agent: &Member| {
        workspace
            .registry
            .find(&agent.provider)
            .is_ok_and(|provider| provider.lacks(&workspace.environment).is_none())
    };
    if roster.agents.iter().any(is_there) {
        for missing in roster.agents.extract_if(.., |agent| !is_there(agent)) {
            host.remark(&format!("{} is not installed, so it is left out", missing.label));
        }
    }
}
