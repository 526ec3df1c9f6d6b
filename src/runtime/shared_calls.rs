//! Calls that several runs want at the same time, and that only one of them pays for.

use std::collections::HashMap;
use std::sync::Mutex;

use tokio::sync::watch;

use crate::locked;
use crate::record::entry::Received;

#[derive(Clone)]
pub struct SharedAnswer {
    pub outcome: Received,
    /// In milliseconds.
    pub took: u64,
}

/// A request with who answers it, and how many equal ones its run has made before.
pub type SharedKey = (String, usize);

#[derive(Default)]
pub struct SharedCalls(Mutex<HashMap<SharedKey, watch::Receiver<Option<SharedAnswer>>>>);

pub enum Part {
    /// This run makes the call. If it drops the sender with no answer, another run takes over.
    Lead(watch::Sender<Option<SharedAnswer>>),
    Follow(watch::Receiver<Option<SharedAnswer>>),
}

impl SharedCalls {
    pub fn join(&self, key: SharedKey) -> Part {
        let mut calls = locked(&self.0);
        let may_bring_an_answer = |call: &&watch::Receiver<Option<SharedAnswer>>| {
            call.has_changed().is_ok() || call.borrow().is_some()
        };
        if let Some(call) = calls.get(&key).filter(may_bring_an_answer) {
            return Part::Follow(call.clone());
        }
        let (sender, receiver) = watch::channel(None);
        calls.insert(key, receiver);
        Part::Lead(sender)
    }
}
