//! Where the compiler gets workflows and prompts. It reads no file itself.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock};

use serde::{Deserialize, Serialize};

use crate::diagnostic::refusal::Refusal;
use crate::diagnostic::{Problems, Source};
use crate::locked;
use crate::syntax::{self, Node};
use crate::text::Hint;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Wanted {
    Workflow,
    Prompt,
}

pub struct Unreadable {
    pub reason: String,
    pub help: Hint,
}

impl std::fmt::Display for Unreadable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}; {}", self.reason, self.help)
    }
}

impl From<Unreadable> for Refusal {
    fn from(why: Unreadable) -> Self {
        Self::Message(why.to_string())
    }
}

pub trait Sources: Sync {
    /// The file that `reference` leads to from the file named `holder`. One name means one text.
    fn open(&self, holder: &str, reference: &str, wanted: Wanted) -> Result<Arc<Source>, Unreadable>;
}

/// Every file that a compilation read, and what each reference led to.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FrozenSources {
    pub entry: String,
    pub texts: BTreeMap<String, String>,
    /// By file, and then by a reference in it, the file that this led to.
    pub links: BTreeMap<String, BTreeMap<String, String>>,
}

impl FrozenSources {
    /// `start` and all that it leads to, by the references for which `follows` holds.
    pub fn reached_from<'a>(&'a self, start: &'a str, follows: impl Fn(&str) -> bool) -> HashSet<&'a str> {
        let mut waiting = vec![start];
        let mut reached = HashSet::from([start]);
        while let Some(holder) = waiting.pop() {
            for (reference, file) in self.links.get(holder).into_iter().flatten() {
                if follows(reference) && reached.insert(file) {
                    waiting.push(file);
                }
            }
        }
        reached
    }

    pub fn entry_source(&self) -> Arc<Source> {
        Source::new(&self.entry, self.texts.get(&self.entry).cloned().unwrap_or_default())
    }
}

impl Sources for FrozenSources {
    fn open(&self, holder: &str, reference: &str, _: Wanted) -> Result<Arc<Source>, Unreadable> {
        let name = self.links.get(holder).and_then(|links| links.get(reference));
        let source = name.and_then(|name| Some(Source::new(name, self.texts.get(name)?)));
        source.ok_or(Unreadable { reason: "the journal does not hold it".into(), help: Hint::default() })
    }
}

/// The nodes, unless the slips are past mending.
type Parsed = (Option<Arc<Vec<Node>>>, Problems);

/// Compiles workflows from one set of sources, parsing and building the parts that they share once.
pub struct Compiler<'a> {
    pub(super) sources: &'a dyn Sources,
    pub(super) parts: super::build::Parts,
    parsed: Mutex<HashMap<String, Arc<OnceLock<Parsed>>>>,
}

impl<'a> Compiler<'a> {
    pub fn new(sources: &'a dyn Sources) -> Self {
        Self { sources, parts: Default::default(), parsed: Mutex::default() }
    }

    pub(super) fn parse(&self, source: &Arc<Source>) -> Parsed {
        let slot = locked(&self.parsed).entry(source.name.clone()).or_default().clone();
        let parse = || match syntax::parse_mending(source) {
            Ok((nodes, slips)) => (Some(nodes.into()), slips),
            Err(slips) => (None, slips),
        };
        slot.get_or_init(parse).clone()
    }
}
