//! Workflows and prompts on disk. Each is read with the standing of the file that names it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use indexmap::IndexSet;

use super::shared_flows::{self, Found, Namer};
use crate::diagnostic::Source;
use crate::locked;
use crate::platform::paths::{resolve, shown};
use crate::platform::secrets::Secrets;
use crate::repository::walk::is_kdl;
use crate::repository::{Address, Folder, PathError, Repository, Standing};
use crate::text::{self, Hint, MIB, suggest};
use crate::workflow::builtin::{self, BuiltIn, PREFIX};
use crate::workflow::sources::{Sources, Unreadable, Wanted};

pub const LARGEST_FILE: usize = 4 * MIB;
const CONFINED: &str = "a file can lead only to files of its own repository that git does not ignore; \
    one in ~/.config/jev-planner can lead anywhere";

/// Its files replace the prompts of the same name.
#[derive(Clone)]
pub struct PromptsFolder {
    pub folder: Folder,
    pub named_by: Standing,
}

/// One file that was read.
#[derive(Clone, Debug)]
pub struct Lead {
    /// The real path of the file that named it.
    from: Option<PathBuf>,
    /// Its path as it was named, with any links in it.
    pub to: PathBuf,
}

pub struct DiskSources {
    repository: Arc<Repository>,
    prompts: Option<PromptsFolder>,
    secrets: Arc<Secrets>,
    /// By name, the texts that an editor holds in place of the files'.
    unsaved: Texts,
    /// How a file that names an address counts.
    files_count_as: Namer,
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
    leads: Vec<Lead>,
    /// The paths at which a file would have taken the place of another.
    sought: Vec<PathBuf>,
    /// Each pinned.
    addresses: IndexSet<Address>,
    remarks: IndexSet<String>,
}

/// Asks again for files that were read before the repository was known. Without git, only a run's folder makes
/// a tree of them.
pub fn check_leads(leads: &[Lead], repository: &Repository) -> Result<(), String> {
    for Lead { from, to } in leads {
        let named_by = from.as_ref().map_or(Ok(Standing::User), |from| repository.standing_of(from));
        match named_by.and_then(|named_by| repository.readable(&named_by, to)) {
            // A compiled workflow does not need its files any more.
            Err(reason) if !reason.is_missing() => {
                return Err(format!("the workflow leads to {}, but {reason}; {CONFINED}", shown(to)));
            }
            _ => {}
        }
    }
    Ok(())
}

/// What messages call the file at this real path.
pub fn name_of(real: &Path) -> String {
    Some(shown(real)).filter(|name| !name.starts_with(PREFIX)).unwrap_or(real.display().to_string())
}

fn refused(error: PathError) -> Unreadable {
    Unreadable { reason: error.to_string(), help: CONFINED.into() }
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
    pub fn new(repository: Arc<Repository>, prompts: Option<PromptsFolder>, secrets: Arc<Secrets>) -> Self {
        Self {
            repository,
            prompts,
            secrets,
            unsaved: Texts::new(),
            files_count_as: Namer::File,
            memory: Mutex::default(),
        }
    }

    pub fn with_unsaved(self, unsaved: Texts) -> Self {
        Self { unsaved, ..self }
    }

    /// It fetches the pinned addresses that files name.
    pub fn fetching(self) -> Self {
        Self { files_count_as: Namer::FileToFetch, ..self }
    }

    /// A file that the user named.
    pub fn file(&self, path: &Path) -> Result<Arc<Source>, Unreadable> {
        self.read(path, None, &Standing::User)
    }

    /// The workflow that `name` stands for, as a path under `base` or as a name.
    pub fn entry(&self, name: &str, base: &Path, named_by: &Standing) -> Result<Arc<Source>, Unreadable> {
        let found = self.find_entry(name, base, named_by);
        found.map_err(|why| Unreadable {
            reason: format!("cannot read the workflow `{name}`: {}", why.reason),
            ..why
        })
    }

    fn find_entry(&self, name: &str, base: &Path, named_by: &Standing) -> Result<Arc<Source>, Unreadable> {
        if Address::is_meant(name) {
            return self
                .at_address(name, if named_by.is_the_users() { Namer::User } else { self.files_count_as });
        }
        let environment = &self.repository.environment;
        let path = base.join(name);
        let users_own = shared_flows::users_own(name, environment);
        // No file of a repository can take the place of a bare name.
        let is_a_file_name = is_kdl(name) && !name.starts_with(PREFIX);
        if is_a_file_name && users_own.as_ref() != Some(&path) && self.seek(&path) {
            return self.read(&path, None, named_by);
        }
        if let Some(built_in) = builtin::workflow(name.strip_prefix(PREFIX).unwrap_or(name)) {
            return builtin::source(&built_in);
        }
        if let Some(own) = users_own {
            return self.file(&own);
        }
        let mut files = [path, base.join(format!("{name}.kdl"))].into_iter();
        match files.find(|file| !name.starts_with(PREFIX) && self.seek(file)) {
            Some(file) => self.read(&file, None, named_by),
            None => Err(Unreadable {
                reason: "there is no such file or built-in workflow".into(),
                help: suggest(
                    name.trim_end_matches(".kdl"),
                    [builtin::workflow_names(), shared_flows::users_own_names(environment)].concat(),
                ),
            }),
        }
    }

    fn at_address(&self, name: &str, namer: Namer) -> Result<Arc<Source>, Unreadable> {
        let Found { pinned, path, remark } = shared_flows::find(name, namer, &self.repository.environment)?;
        let its_own = self.repository.standing_of(&path).map_err(refused)?;
        let source = self.read(&path, None, &its_own)?;
        let mut memory = locked(&self.memory);
        memory.addresses.insert(pinned);
        memory.remarks.extend(remark);
        Ok(source)
    }

    /// Those that have been read, in order.
    pub fn addresses(&self) -> IndexSet<Address> {
        locked(&self.memory).addresses.clone()
    }

    /// What each branch or tag was taken for.
    pub fn remarks(&self) -> IndexSet<String> {
        locked(&self.memory).remarks.clone()
    }

    pub fn leads(&self) -> Vec<Lead> {
        locked(&self.memory).leads.clone()
    }

    /// Every path that was read, or looked at in vain.
    pub fn consulted(&self) -> Vec<PathBuf> {
        let memory = locked(&self.memory);
        memory.leads.iter().map(|lead| &lead.to).chain(&memory.sought).cloned().collect()
    }

    fn seek(&self, path: &Path) -> bool {
        locked(&self.memory).sought.push(path.into());
        path.is_file()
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
        let Some((prompts, name)) = self.prompts.as_ref().zip(name) else {
            return self.original(holder, reference, wanted);
        };
        let replacement = prompts.folder.as_named().join(name);
        if !self.seek(&replacement) {
            return self.original(holder, reference, wanted);
        }
        let source = self.read(&replacement, None, &prompts.named_by)?;
        if let Ok(original) = self.original(holder, reference, wanted) {
            locked(&self.memory).replaced.insert(source.name.clone(), original.name.clone());
        }
        Ok(source)
    }

    fn original(&self, holder: &str, reference: &str, wanted: Wanted) -> Result<Arc<Source>, Unreadable> {
        if reference.starts_with(PREFIX) {
            return BuiltIn.open(holder, reference, wanted);
        }
        if wanted == Wanted::Workflow && Address::is_meant(reference) {
            return self.at_address(reference, self.files_count_as);
        }
        let is_beside_it =
            self.real_path(holder).is_some_and(|real| self.seek(&real.with_file_name("").join(reference)));
        let is_a_bare_name = wanted == Wanted::Workflow && !is_kdl(reference) && !is_beside_it;
        if is_a_bare_name
            && !Address::is_meant(holder)
            && let Some(own) = shared_flows::users_own(reference, &self.repository.environment)
        {
            return self.file(&own);
        }
        let replaced = locked(&self.memory).replaced.get(holder).cloned().filter(|_| !is_beside_it);
        self.beside(replaced.as_deref().unwrap_or(holder), reference, wanted)
    }

    fn beside(&self, holder: &str, reference: &str, wanted: Wanted) -> Result<Arc<Source>, Unreadable> {
        let Some(real) = self.real_path(holder) else {
            return BuiltIn.open(holder, reference, wanted);
        };
        let named_by = self.repository.standing_of(&real).map_err(refused)?;
        self.read(&real.with_file_name("").join(reference), Some(real), &named_by)
    }

    /// `from` is the file that names it, if one does.
    fn read(
        &self,
        path: &Path,
        from: Option<PathBuf>,
        named_by: &Standing,
    ) -> Result<Arc<Source>, Unreadable> {
        let real = resolve(path).unwrap_or(path.into());
        let address = || self.repository.address_of(&real).map(|address| address.to_string());
        let name = self.repository.name_at_the_base(&real).or_else(address).unwrap_or_else(|| name_of(&real));
        let unusable =
            |error: std::io::Error| Unreadable { reason: error.to_string(), help: "mend the file".into() };
        let file = self.repository.readable(named_by, path);
        let is_absent = file.as_ref().map_or_else(PathError::is_missing, |file| !file.path().is_file());
        let text = match self.unsaved.get(&name) {
            // It is not redacted, since an editor counts columns in the text that it has.
            Some(unsaved) if file.is_ok() || is_absent => {
                text::read(unsaved.as_bytes(), LARGEST_FILE).map_err(unusable)?
            }
            _ if is_absent => return Err(self.no_such_file(path, named_by)),
            _ => {
                let mut text = file.map_err(refused)?.text(LARGEST_FILE).map_err(unusable)?;
                self.secrets.scrub(&mut text);
                text
            }
        };
        let mut memory = locked(&self.memory);
        memory.real_paths.insert(name.clone(), real);
        memory.leads.push(Lead { from, to: path.into() });
        Ok(Source::new(name, text))
    }

    fn no_such_file(&self, path: &Path, named_by: &Standing) -> Unreadable {
        let folder = self.repository.folder(named_by, &path.with_file_name(""));
        let neighbours = folder.map(|folder| folder.entries()).unwrap_or_default();
        let alike = neighbours.iter().filter(|neighbour| neighbour.extension() == path.extension());
        let names = alike.filter_map(|neighbour| neighbour.file_name()?.to_str());
        let near = text::nearest(&path.file_name().unwrap_or_default().to_string_lossy(), names);
        let help = near.map_or("a path is relative to the file that holds it".into(), Hint::did_you_mean);
        Unreadable { reason: "there is no such file".into(), help }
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
