//! The repository as a run sees it: the agents' view, and the paths that `missing_paths` goes by.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::recorder::Recorder;
use crate::platform::process::Launcher;
use crate::platform::{CancelHandle, unblocked};
use crate::record::Update;
use crate::record::entry::Entry;
use crate::record::paths::PathMemo;
use crate::repository::{
    Attachment, Baseline, CONTEXT_FOLDER, CopyProgress, FileIndex, Fingerprint, Listing, Repository, View,
    ViewError, ViewFolder, ViewMaker, Workshop,
};

const TIME_BETWEEN_REPORTS: Duration = Duration::from_millis(500);

/// The run's own files in the repository, by [`Fingerprint::name`].
#[derive(Clone, Default)]
pub struct OwnFiles {
    /// Its sources and outputs, whose changes make no answer stale.
    pub aside: BTreeSet<String>,
    /// Those that it writes as it goes, which agents must not see.
    pub hidden: BTreeSet<String>,
}

/// A fingerprint with its id.
pub struct Files {
    pub id: String,
    pub fingerprint: Fingerprint,
}

pub struct ViewKeeper {
    pub repository: Arc<Repository>,
    pub own: Arc<OwnFiles>,
    pub attachments: Arc<[Attachment]>,
    pub cancel: CancelHandle,
    /// None from when the repository may have changed until it is next needed.
    listing: Option<Arc<Listing>>,
    /// False once the repository may have changed, or a view has been made or reopened with its attachments.
    is_index_current: bool,
    folder: Option<ViewFolder>,
    pub view: Option<Arc<View>>,
    /// The view's, or what it would have if there is none.
    pub files: Option<Arc<Files>>,
    /// Only in a run with stages that work in a copy.
    pub workshop: Option<Workshop>,
    pub baseline: Option<Arc<Baseline>>,
}

pub type Tell<'a> = &'a mut (dyn FnMut(u64, Update) + Send);

impl Files {
    pub fn new(fingerprint: Fingerprint) -> Self {
        Self { id: fingerprint.id(), fingerprint }
    }
}

impl ViewKeeper {
    pub fn new(repository: Arc<Repository>, own: OwnFiles, cancel: CancelHandle) -> Self {
        let own = own.into();
        Self {
            repository,
            own,
            attachments: Arc::default(),
            cancel,
            listing: None,
            is_index_current: false,
            folder: None,
            view: None,
            files: None,
            workshop: None,
            baseline: None,
        }
    }

    /// After a program, a person or an agent has had the chance to change the repository.
    pub fn forget_listing(&mut self) {
        self.listing = None;
        self.is_index_current = false;
    }

    async fn listing(&mut self) -> Result<Arc<Listing>, ViewError> {
        if let Some(listing) = &self.listing {
            return Ok(listing.clone());
        }
        let repository = self.repository.clone();
        let listing = unblocked(move || repository.listing()).await?;
        Ok(self.listing.insert(listing.into()).clone())
    }

    /// A repository that cannot be listed lacks nothing, as far as anyone can tell.
    pub async fn update_index(&mut self, paths: &Arc<PathMemo>) {
        if std::mem::replace(&mut self.is_index_current, true) {
            return;
        }
        let Ok(listing) = self.listing().await else { return };
        let repository = self.repository.clone();
        let paths = paths.clone();
        let attached = self.attached_files();
        unblocked(move || paths.set_index(FileIndex::of(&listing, attached, repository.prefix()))).await;
    }

    fn attached_files(&self) -> Vec<String> {
        let folder = Fingerprint::name(&self.repository.prefix().join(CONTEXT_FOLDER));
        let names = self.files.iter().flat_map(|files| files.fingerprint.0.keys());
        names.filter(|name| name.starts_with(&folder)).cloned().collect()
    }

    /// Without `copies`, only the fingerprint is taken.
    pub async fn make_view(&mut self, copies: bool, tell: Tell<'_>) -> Result<(), ViewError> {
        self.folder =
            copies.then(|| ViewFolder::create(&self.repository)).transpose().map_err(ViewError::Write)?;
        self.is_index_current = false;
        self.update_view(tell).await
    }

    pub async fn update_view(&mut self, tell: Tell<'_>) -> Result<(), ViewError> {
        let Some(folder) = &self.folder else {
            self.files = Some(self.measure(tell).await?.into());
            return Ok(());
        };
        let root = folder.root();
        let (view, files) = match self.view.clone() {
            Some(earlier) => self.work(tell, move |maker| maker.update(&earlier)).await?,
            None => self.work(tell, move |maker| maker.make(&root)).await?,
        };
        self.view = Some(view.into());
        self.files = Some(files.into());
        Ok(())
    }

    /// It is first taken before any call, so that a sandbox which cannot do the work costs nothing.
    pub async fn update_baseline(&mut self, launcher: &Arc<Launcher>) -> Result<(), String> {
        let (Some(workshop), Some(view), Some(folder)) = (&self.workshop, &self.view, &self.folder) else {
            return Ok(());
        };
        if !self.baseline.as_ref().is_some_and(|baseline| baseline.is_of(view)) {
            self.baseline =
                Some(Baseline::take(workshop.clone(), view.clone(), folder.copies(), launcher).await?.into());
        }
        Ok(())
    }

    /// The repository's fingerprint as it is now.
    pub async fn measure(&mut self, tell: Tell<'_>) -> Result<Files, ViewError> {
        Ok(self.work(tell, |maker| maker.measure()).await?.1)
    }

    /// Goes on in the view that an earlier attempt left, if that still has these files.
    pub async fn reopen(
        &mut self,
        folder: ViewFolder,
        files: Files,
        tell: Tell<'_>,
    ) -> Result<bool, ViewError> {
        let root = folder.root();
        let (view, found) = self.work(tell, move |maker| maker.reopen(&root)).await?;
        let is_whole = view.directory().is_dir()
            && found.fingerprint.changes_since(&files.fingerprint, &self.own.aside).altered.is_empty();
        if is_whole {
            self.folder = Some(folder);
            self.view = Some(view.into());
            self.files = Some(files.into());
            self.is_index_current = false;
        } else {
            unblocked(move || folder.remove()).await;
        }
        Ok(is_whole)
    }

    async fn work(
        &mut self,
        tell: Tell<'_>,
        make: impl FnOnce(&ViewMaker) -> Result<View, ViewError> + Send + 'static,
    ) -> Result<(View, Files), ViewError> {
        let listing = self.listing().await?;
        let repository = self.repository.clone();
        let own = self.own.clone();
        let cancel = self.cancel.clone();
        let progress = Arc::new(CopyProgress::default());
        let counters = progress.clone();
        let attachments = self.attachments.clone();
        let mut making = std::pin::pin!(unblocked(move || {
            let maker = ViewMaker {
                repository: &repository,
                listing: &listing,
                hidden: &own.hidden,
                attachments: &attachments,
                progress: &counters,
                cancel: &cancel,
            };
            let view = make(&maker)?;
            let files = Files::new(view.fingerprint(&own.aside));
            Ok((view, files))
        }));
        loop {
            if let Ok(made) = tokio::time::timeout(TIME_BETWEEN_REPORTS, &mut making).await {
                return made;
            }
            let done = progress.done.load(Relaxed);
            let total = progress.total.load(Relaxed);
            if total > 0 {
                tell(0, Update::Copying { done, total });
            }
        }
    }

    /// Takes charge of a view that will not be worked in again, so that it is removed.
    pub fn adopt(&mut self, folder: Option<ViewFolder>) {
        self.folder = folder;
    }

    pub fn has_new_view(&self) -> bool {
        self.folder.as_ref().is_some_and(|folder| !folder.is_kept)
    }

    pub fn record_view(&self, recorder: &mut Recorder) {
        if let Some(files) = &self.files {
            recorder.add_fingerprint(&files.id, &files.fingerprint);
            recorder.add(Entry::View { files: files.id.clone() });
        }
    }

    /// Gives the view the path by which a later attempt at this run finds it.
    pub fn keep_view_for(&mut self, token: &str, run_folder: &std::path::Path) {
        let Some(folder) = &mut self.folder else { return };
        folder.keep_for(&self.repository, token, run_folder);
        if let Some(view) = self.view.as_mut().and_then(Arc::get_mut) {
            view.root = folder.root();
        }
    }

    /// Removes the view, unless the run can be resumed in it.
    pub async fn leave(self, may_resume: bool) {
        let Self { folder: Some(folder), baseline, .. } = self else { return };
        unblocked(move || {
            drop(baseline);
            folder.remove_copies();
            if !(may_resume && folder.is_kept) {
                folder.remove();
            }
        })
        .await;
    }
}
