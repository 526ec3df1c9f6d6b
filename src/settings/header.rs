//! What a journal's first line says of any run, whatever its options.

use super::DEFAULT_TIMEOUT;
use super::selection::Selection;
use crate::record::header::{FORMAT, Header, RunOptions};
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
        own_judge: None,
        max_calls: DEFAULT_MAX_CALLS,
        max_usd: None,
        json: false,
        output: None,
        scripted: true,
        rerun: None,
        context: Vec::new(),
        packages: Vec::new(),
        branch: None,
        base: None,
        starts_at_root: false,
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
        roster: roster.clone(),
        options,
        files: Default::default(),
    }
}
