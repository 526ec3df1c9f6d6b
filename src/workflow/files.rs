//! Where workflows and prompts come from, and which files each may lead to.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use serde::{Deserialize, Serialize};

use super::builtin::{self, PREFIX};
use crate::diagnostic::{Problems, Source};
use crate::locked;
use crate::repository::{Repository, resolve, shown};
use crate::syntax::{self, Node};
use crate::text::{self, MIB, suggest};

const LARGEST_FILE: usize = 4 * MIB;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Wanted {
    Workflow,
    Prompt,
}

/// Who named a path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trust {
    User,
    /// A discovered config or a journal, which may have come with a clone.
    Repository,
}

pub struct Unreadable {
    pub reason: String,
    pub help: String,
}

/// Every file that a compilation read, and what each reference led to.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Frozen {
    pub entry: String,
    pub texts: BTreeMap<String, String>,
    pub links: BTreeMap<String, BTreeMap<String, String>>,
}

type Parsed = Result<Arc<Vec<Node>>, Problems>;

pub struct Files {
    store: Store,
    pub(super) parts: super::build::Parts,
    /// Workflows share their parts, and parsing is most of what compiling costs.
    parsed: Mutex<HashMap<String, Arc<OnceLock<Parsed>>>>,
}

enum Store {
    Disk(Disk),
    Frozen(Frozen),
}

struct Disk {
    repository: Arc<Repository>,
    prompts: Option<(PathBuf, Trust)>,
    /// By a replacement's name, the prompt it replaced, beside which its includes are also sought.
    replaced: Mutex<HashMap<String, String>>,
    /// By holder and reference, since workflows share their parts.
    opened: Mutex<HashMap<(String, String, Wanted), Arc<Source>>>,
    /// Files that a discovered config led to.
    confined: Mutex<Vec<String>>,
}

impl Files {
    pub fn on_disk(repository: Arc<Repository>, prompts: Option<(PathBuf, Trust)>) -> Self {
        let (replaced, opened, confined) = Default::default();
        let disk = Disk { repository, prompts, replaced, opened, confined };
        Self { store: Store::Disk(disk), parts: Default::default(), parsed: Mutex::default() }
    }

    pub fn frozen(frozen: &Frozen) -> (Self, Arc<Source>) {
        let entry = Source::new(&frozen.entry, frozen.texts.get(&frozen.entry).cloned().unwrap_or_default());
        (
            Self {
                store: Store::Frozen(frozen.clone()),
                parts: Default::default(),
                parsed: Mutex::default(),
            },
            entry,
        )
    }

    /// The file `name` under `base` if there is one, or else the built-in workflow of that name.
    pub fn entry(&self, name: &str, base: &Path, trust: Trust) -> Result<Arc<Source>, String> {
        let path = base.join(name);
        let with_extension = base.join(format!("{name}.kdl"));
        let built_in = builtin::workflow(name.strip_prefix(PREFIX).unwrap_or(name));
        let found = match (&self.store, built_in) {
            (Store::Disk(disk), _) if path.is_file() && !name.starts_with(PREFIX) => disk.read(&path, trust),
            (_, Some(path)) => built_in_source(&path),
            (Store::Disk(disk), _) if with_extension.is_file() => disk.read(&with_extension, trust),
            _ => Err(Unreadable {
                reason: "there is no such file or built-in workflow".into(),
                help: suggest(name.trim_end_matches(".kdl"), builtin::workflow_names()),
            }),
        };
        found.map_err(|Unreadable { reason, help }| {
            format!("cannot read the workflow `{name}`: {reason}; {help}")
        })
    }

    pub fn open(&self, holder: &str, reference: &str, wanted: Wanted) -> Result<Arc<Source>, Unreadable> {
        match &self.store {
            Store::Disk(disk) => {
                let key = (holder.to_owned(), reference.to_owned(), wanted);
                let known = locked(&disk.opened).get(&key).cloned();
                let source = known.map_or_else(|| disk.open(holder, reference, wanted), Ok)?;
                Ok(locked(&disk.opened).entry(key).or_insert(source).clone())
            }
            Store::Frozen(frozen) => {
                let name = frozen.links.get(holder).and_then(|links| links.get(reference));
                let source = name.and_then(|name| Some(Source::new(name, frozen.texts.get(name)?)));
                source
                    .ok_or(Unreadable { reason: "the journal does not hold it".into(), help: String::new() })
            }
        }
    }

    pub fn parse(&self, source: &Arc<Source>) -> Parsed {
        let slot = locked(&self.parsed).entry(source.name.clone()).or_default().clone();
        slot.get_or_init(|| syntax::parse(source).map(Arc::new)).clone()
    }
}

fn built_in_source(path: &str) -> Result<Arc<Source>, Unreadable> {
    builtin::text(path).map(|text| Source::new(format!("{PREFIX}{path}"), text)).ok_or_else(|| {
        let paths = builtin::paths();
        let (top, name) = path.split_once('/').unwrap_or_default();
        let known = paths.iter().filter_map(|known| known.strip_prefix(top)?.strip_prefix('/'));
        let known =
            known.filter(|known| !known.ends_with(".yaml")).map(|known| known.trim_end_matches(".kdl"));
        let name = name.trim_end_matches(".kdl");
        Unreadable { reason: "no such file is built in".into(), help: suggest(name, known) }
    })
}

/// The names in a folder that end as `like` does.
pub fn names_like(folder: &Path, like: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let alike = entries.filter(|path| path.extension() == like.extension());
    let mut names: Vec<_> = alike.filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())).collect();
    names.sort();
    names
}

impl Disk {
    fn open(&self, holder: &str, reference: &str, wanted: Wanted) -> Result<Arc<Source>, Unreadable> {
        let replacement =
            self.prompts.as_ref().zip(Path::new(reference.trim_start_matches(PREFIX)).file_name());
        let replacement = replacement.map(|((folder, trust), name)| (folder.join(name), *trust));
        let Some((path, trust)) = replacement.filter(|(path, _)| wanted == Wanted::Prompt && path.is_file())
        else {
            return self.original(holder, reference, wanted);
        };
        let link = resolve(path.parent().unwrap_or(&path))
            .unwrap_or_default()
            .join(path.file_name().unwrap_or_default());
        let source =
            self.read(&path, if self.repository.holds(&link) { Trust::Repository } else { trust })?;
        if let Ok(original) = self.original(holder, reference, wanted) {
            locked(&self.replaced).insert(source.name.clone(), original.name.clone());
        }
        Ok(source)
    }

    fn original(&self, holder: &str, reference: &str, wanted: Wanted) -> Result<Arc<Source>, Unreadable> {
        if let Some(name) = reference.strip_prefix(PREFIX) {
            return built_in_source(&match wanted {
                Wanted::Workflow => builtin::workflow(name).unwrap_or(format!("workflows/{name}")),
                Wanted::Prompt => format!("prompts/{name}"),
            });
        }
        if let Some(holder) = holder.strip_prefix(PREFIX) {
            return built_in_source(&builtin::beside(holder, reference));
        }
        let path = Path::new(holder).with_file_name("").join(reference);
        let replaced = locked(&self.replaced).get(holder).cloned();
        if let Some(replaced) = replaced.filter(|replaced| !path.exists() && replaced != holder) {
            return match replaced.strip_prefix(PREFIX) {
                Some(replaced) => built_in_source(&builtin::beside(replaced, reference)),
                None => self
                    .read(&Path::new(&replaced).with_file_name("").join(reference), self.trust_in(&replaced)),
            };
        }
        self.read(&path, self.trust_in(holder))
    }

    /// A file's name is its real path, so it needs no resolving.
    fn trust_in(&self, holder: &str) -> Trust {
        let confined = locked(&self.confined).iter().any(|name| name == holder);
        let cloned = || std::path::absolute(holder).is_ok_and(|real| self.repository.holds(&real));
        if confined || cloned() { Trust::Repository } else { Trust::User }
    }

    fn read(&self, path: &Path, trust: Trust) -> Result<Arc<Source>, Unreadable> {
        let path = std::path::absolute(path).unwrap_or(path.into());
        let refused = |reason| Unreadable {
            reason,
            help: "a repository's files can lead only to files inside it that git does not ignore".into(),
        };
        if trust == Trust::Repository {
            self.repository.confine(&path).map_err(refused)?;
        }
        if !path.is_file() {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let near = text::nearest(&name, names_like(&path.with_file_name(""), &path));
            let help = near.map_or("a path is relative to the file that holds it".into(), |near| {
                format!("did you mean `{near}`?")
            });
            return Err(Unreadable { reason: "there is no such file".into(), help });
        }
        let real = match trust {
            Trust::Repository => self.repository.readable(&path).map_err(refused)?,
            Trust::User => resolve(&path).unwrap_or(path),
        };
        let name =
            Some(shown(&real)).filter(|name| !name.starts_with(PREFIX)).unwrap_or(real.display().to_string());
        if trust == Trust::Repository {
            locked(&self.confined).push(name.clone());
        }
        let text = text::read_file(&real, LARGEST_FILE);
        Ok(Source::new(
            name,
            text.map_err(|error| Unreadable { reason: error.to_string(), help: "mend the file".into() })?,
        ))
    }
}
