//! Workflows and prompts on disk, and which files each may lead to.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::diagnostic::Source;
use crate::locked;
use crate::platform::paths::{resolve, shown};
use crate::platform::secrets::Secrets;
use crate::repository::{PathError, Repository};
use crate::text::{self, Hint, MIB, suggest};
use crate::workflow::builtin::{self, PREFIX};
use crate::workflow::sources::{Sources, Unreadable, Wanted};

pub const LARGEST_FILE: usize = 4 * MIB;
const CONFINED: &str = "a repository's files can lead only to files inside it that git does not ignore";

/// Who named a path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trust {
    User,
    /// A discovered config or a journal, which may have come with a clone.
    Repository,
}

/// Its files replace the prompts of the same name.
#[derive(Clone)]
pub struct PromptsFolder {
    pub path: PathBuf,
    pub trust: Trust,
}

/// One file that was read.
#[derive(Clone, Debug)]
pub struct Lead {
    /// The real path of the file that named it, or of the link in a prompts folder.
    from: Option<PathBuf>,
    pub to: PathBuf,
}

pub struct DiskSources {
    /// None while it is not known where the workflow will run. See [`check_leads`].
    repository: Option<Arc<Repository>>,
    prompts: Option<PromptsFolder>,
    secrets: Arc<Secrets>,
    /// By name, the texts that an editor holds in place of the files'.
    unsaved: Texts,
    memory: Mutex<Opened>,
}

pub type Texts = HashMap<String, Arc<str>>;

#[derive(Default)]
struct Opened {
    /// By a file's name in messages.
    real_paths: HashMap<String, PathBuf>,
    /// By a replacement's name, the prompt it replaced, beside which its includes are also sought.
    replaced: HashMap<String, String>,
    /// By holder and reference, since workflows share their parts.
    opened: HashMap<(String, String, Wanted), Arc<Source>>,
    /// Files that a discovered config led to.
    confined: HashSet<String>,
    leads: Vec<Lead>,
}

/// Applies a repository's rules to files that were read before it was known.
pub fn check_leads(leads: &[Lead], repository: &Repository) -> Result<(), String> {
    for Lead { from, to } in leads {
        if let Some(from) = from.as_ref().filter(|from| repository.holds(from))
            && let Err(reason) = repository.readable(to)
        {
            return Err(format!("{} leads to {}, but {reason}; {CONFINED}", shown(from), shown(to)));
        }
    }
    Ok(())
}

/// What messages call the file at this real path.
pub fn name_of(real: &Path) -> String {
    Some(shown(real)).filter(|name| !name.starts_with(PREFIX)).unwrap_or(real.display().to_string())
}

/// The names in a folder that end as `like` does.
fn names_like(folder: &Path, like: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let alike = entries.filter(|path| path.extension() == like.extension());
    let mut names: Vec<_> = alike.filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())).collect();
    names.sort();
    names
}

impl Sources for DiskSources {
    fn open(&self, holder: &str, reference: &str, wanted: Wanted) -> Result<Arc<Source>, Unreadable> {
        let key = (holder.to_owned(), reference.to_owned(), wanted);
        let known = locked(&self.memory).opened.get(&key).cloned();
        let source = known.map_or_else(|| self.replacement_or_original(holder, reference, wanted), Ok)?;
        Ok(locked(&self.memory).opened.entry(key).or_insert(source).clone())
    }
}

impl DiskSources {
    pub fn new(
        repository: Option<Arc<Repository>>,
        prompts: Option<PromptsFolder>,
        secrets: Arc<Secrets>,
    ) -> Self {
        Self { repository, prompts, secrets, unsaved: Texts::new(), memory: Mutex::default() }
    }

    pub fn with_unsaved(self, unsaved: Texts) -> Self {
        Self { unsaved, ..self }
    }

    /// A file that the user named.
    pub fn file(&self, path: &Path) -> Result<Arc<Source>, Unreadable> {
        self.read(path, None, Trust::User)
    }

    /// The file `name` under `base` if there is one, or else the built-in workflow of that name.
    pub fn entry(&self, name: &str, base: &Path, trust: Trust) -> Result<Arc<Source>, Unreadable> {
        let (path, with_extension) = (base.join(name), base.join(format!("{name}.kdl")));
        let found = match builtin::workflow(name.strip_prefix(PREFIX).unwrap_or(name)) {
            _ if path.is_absolute() && self.users_own(name).as_ref() == Some(&path) => {
                self.read(&path, None, Trust::User)
            }
            _ if path.is_file() && !name.starts_with(PREFIX) => self.read(&path, None, trust),
            Some(path) => builtin::source(&path),
            None if let Some(own) = self.users_own(name) => self.read(&own, None, Trust::User),
            None if with_extension.is_file() => self.read(&with_extension, None, trust),
            None => Err(Unreadable {
                reason: "there is no such file or built-in workflow".into(),
                help: suggest(name.trim_end_matches(".kdl"), builtin::workflow_names()),
            }),
        };
        found.map_err(|why| Unreadable {
            reason: format!("cannot read the workflow `{name}`: {}", why.reason),
            ..why
        })
    }

    /// A file right in the user's `workflows` folder, by its name or by the path that a run recorded.
    fn users_own(&self, name: &str) -> Option<PathBuf> {
        let folder = self.repository.as_ref()?.environment.config_folder.as_ref()?.join("workflows");
        let folder = resolve(&folder).ok()?;
        let path = folder.join(format!("{}.kdl", name.trim_end_matches(".kdl")));
        (path.parent() == Some(&folder) && path.is_file()).then_some(path)
    }

    pub fn leads(&self) -> Vec<Lead> {
        locked(&self.memory).leads.clone()
    }

    /// None for a built-in file.
    pub fn real_path(&self, name: &str) -> Option<PathBuf> {
        locked(&self.memory).real_paths.get(name).cloned()
    }

    fn replacement_or_original(
        &self,
        holder: &str,
        reference: &str,
        wanted: Wanted,
    ) -> Result<Arc<Source>, Unreadable> {
        let name =
            Path::new(reference.trim_start_matches(PREFIX)).file_name().filter(|_| wanted == Wanted::Prompt);
        let Some((folder, name)) =
            self.prompts.as_ref().zip(name).filter(|(folder, name)| folder.path.join(name).is_file())
        else {
            return self.original(holder, reference, wanted);
        };
        let link = resolve(&folder.path).unwrap_or_default().join(name);
        let trust = if self.is_held(&link) { Trust::Repository } else { folder.trust };
        let source = self.read(&folder.path.join(name), Some(link), trust)?;
        if let Ok(original) = self.original(holder, reference, wanted) {
            locked(&self.memory).replaced.insert(source.name.clone(), original.name.clone());
        }
        Ok(source)
    }

    fn original(&self, holder: &str, reference: &str, wanted: Wanted) -> Result<Arc<Source>, Unreadable> {
        if let Some(name) = reference.strip_prefix(PREFIX) {
            return builtin::source(&match wanted {
                Wanted::Workflow => builtin::workflow(name).unwrap_or(format!("workflows/{name}")),
                Wanted::Prompt => format!("prompts/{name}"),
            });
        }
        let is_beside_it =
            self.real_path(holder).is_some_and(|real| real.with_file_name("").join(reference).exists());
        let replaced = locked(&self.memory).replaced.get(holder).cloned().filter(|_| !is_beside_it);
        self.beside(replaced.as_deref().unwrap_or(holder), reference)
    }

    fn beside(&self, holder: &str, reference: &str) -> Result<Arc<Source>, Unreadable> {
        let Some(real) = self.real_path(holder) else {
            return builtin::source(&builtin::beside(holder.trim_start_matches(PREFIX), reference));
        };
        let is_confined = locked(&self.memory).confined.contains(holder);
        let trust = if is_confined || self.is_held(&real) { Trust::Repository } else { Trust::User };
        self.read(&real.with_file_name("").join(reference), Some(real), trust)
    }

    fn is_held(&self, real: &Path) -> bool {
        self.repository.as_ref().is_some_and(|repository| repository.holds(real))
    }

    fn read(&self, path: &Path, from: Option<PathBuf>, trust: Trust) -> Result<Arc<Source>, Unreadable> {
        let refused = |error: PathError| Unreadable { reason: error.to_string(), help: CONFINED.into() };
        let confining = self.repository.as_ref().filter(|_| trust == Trust::Repository);
        confining.map(|repository| repository.confine(path)).transpose().map_err(refused)?;
        let (resolved, is_on_disk) = (resolve(path).unwrap_or(path.into()), path.is_file());
        let unsaved = self.unsaved.get(&name_of(&resolved));
        if !is_on_disk && unsaved.is_none() {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let near = text::nearest(&name, names_like(&path.with_file_name(""), path));
            let help = near
                .as_deref()
                .map_or("a path is relative to the file that holds it".into(), Hint::did_you_mean);
            return Err(Unreadable { reason: "there is no such file".into(), help });
        }
        let real = match confining.filter(|_| is_on_disk) {
            Some(repository) => repository.readable(path).map_err(refused)?,
            None => resolved,
        };
        let read = match unsaved {
            Some(text) => text::read(text.as_bytes(), LARGEST_FILE),
            None => text::read_file(&real, LARGEST_FILE),
        };
        let mut text =
            read.map_err(|error| Unreadable { reason: error.to_string(), help: "mend the file".into() })?;
        // An editor counts columns in the text that it has.
        if unsaved.is_none() {
            self.secrets.scrub(&mut text);
        }
        let name = name_of(&real);
        let mut memory = locked(&self.memory);
        memory.confined.extend(confining.map(|_| name.clone()));
        memory.real_paths.insert(name.clone(), real.clone());
        memory.leads.push(Lead { from, to: real });
        Ok(Source::new(name, text))
    }
}

/// Other programs keep their settings in KDL too. A slip in the first word must not hide a workflow among them.
pub fn declares_a_workflow(text: &str) -> bool {
    text.lines().any(|line| {
        let mut words =
            line.split(|c: char| c.is_whitespace() || "{}\"".contains(c)).filter(|word| !word.is_empty());
        let first = crate::text::head(words.next().unwrap_or_default(), 20).to_lowercase();
        let is_near = strsim::osa_distance(&first, "workflow") <= 2 && !line.starts_with(char::is_whitespace);
        first == "workflow" || is_near || (first == "finish" && words.next().is_some())
    })
}
