//! What those who watch a run are told.

use super::CallRecord;
use super::entry::State;
use super::header::Header;
use crate::engine::Note;

#[derive(Clone, Copy)]
pub enum Update<'a> {
    /// Something about the run as a whole, for a person.
    Remark(&'a str),
    /// The view is taking a while.
    Copying {
        done: usize,
        total: usize,
    },
    /// An attempt begins.
    Began(&'a Header),
    Note(&'a Note),
    CallStarted(&'a CallRecord),
    Activity {
        call: &'a str,
        agent: &'a str,
        text: &'a str,
    },
    CallEnded(&'a CallRecord),
    Ended {
        state: State,
        reason: Option<&'a str>,
    },
}
