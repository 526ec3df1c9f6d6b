//! Putting together the first line of a new run's journal.

use std::path::{Path, PathBuf};

use super::context::TaskContext;
use super::selection::Selection;
use super::{DEFAULT_TIMEOUT, Workspace, check_timeout};
use crate::launch::start::{NewRun, RunOrigin};
use crate::providers::jev;
use crate::record::header::{FORMAT, Header, RunOptions};
use crate::repository::Repository;
use crate::workflow::budget::DEFAULT_MAX_CALLS;
use crate::workflow::builtin;

/// A header with the default options, for a run that is not kept.
pub fn plain_header(selection: &Selection, task: &str) -> Header {
    let Selection { program, settings, roster, .. } = selection;
    let options = RunOptions {
        repository: String::new(),
        workflow_file: builtin::short_name(&program.files.entry).unwrap_or_default(),
        prompts: None,
        conversations: true,
        timeout: DEFAULT_TIMEOUT,
        judge_model: String::new(),
        has_default_judge_model: true,
        max_calls: DEFAULT_MAX_CALLS,
        json: false,
        output: None,
        scripted: true,
        rerun: None,
        context: Vec::new(),
        updates: None,
    };
    Header {
        format: FORMAT,
        version: env!("CARGO_PKG_VERSION").into(),
        token: uuid::Uuid::new_v4().to_string(),
        started: format!("{:.0}", jiff::Timestamp::now()),
        workflow: program.root.name.text.clone(),
        task: task.into(),
        settings: settings.clone(),
        roster: roster.into(),
        options,
        files: Default::default(),
    }
}

impl NewRun {
    pub fn header(
        &self,
        origin: RunOrigin,
        task: &str,
        output: Option<&Path>,
        context: &TaskContext,
    ) -> Result<Header, String> {
        let Self { workspace, selection, settings, .. } = self;
        let Workspace { layer, repository, secrets, environment, .. } = &**workspace;
        let (config, mut header) =
            (&layer.config, plain_header(selection, &secrets.redact(&context.join(task)?)));
        header.settings.values_mut().for_each(|value| secrets.scrub(value));
        let judge_model = settings.judge_model.clone().or(config.judge_model.clone());
        let portable = |path: &PathBuf| repository.portable(path);
        let options = RunOptions {
            repository: Repository::identity(&repository.directory),
            workflow_file: selection
                .entry_file
                .as_ref()
                .map_or(header.options.workflow_file.clone(), portable),
            prompts: selection.prompts.as_ref().map(portable),
            conversations: settings.conversations.or(config.resume).unwrap_or(true),
            timeout: check_timeout(settings.attempt.timeout.or(config.timeout).unwrap_or(DEFAULT_TIMEOUT))?,
            has_default_judge_model: judge_model.is_none(),
            judge_model: judge_model.unwrap_or_else(|| jev::default_model(environment)),
            max_calls: settings.max_calls(workspace).unwrap_or(DEFAULT_MAX_CALLS),
            json: settings.attempt.json.or(config.json).unwrap_or(false),
            output: output.map(|path| repository.portable(path)),
            scripted: matches!(origin, RunOrigin::Scripted),
            rerun: if let RunOrigin::Rerun(options) = origin { Some(options) } else { None },
            context: context.paths.iter().map(portable).collect(),
            updates: settings.updates.clone(),
        };
        Ok(Header { options, files: selection.program.files.clone().into(), ..header })
    }
}
