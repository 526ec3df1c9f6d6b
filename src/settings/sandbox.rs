//! What the user's own configs add to the sandbox.

use std::path::PathBuf;

use super::Workspace;
use crate::platform::paths::resolve;
use crate::platform::sandbox::Additions;

impl Workspace {
    pub fn sandbox_additions(&self) -> Result<Additions, String> {
        let users_own = self.layer.all().filter(|layer| layer.standing.is_the_users());
        let configs: Vec<_> = users_own.filter_map(|layer| layer.config.sandbox.as_ref()).collect();
        let mut additions = Additions::default();
        // The uppermost config comes last, and so wins.
        for config in configs.into_iter().rev() {
            for written in &config.read {
                additions.readable.extend(self.readable_path(written)?);
            }
            additions.variables.extend(config.env.iter().cloned());
            additions.memory_mib = config.memory_mib.map(u64::from).or(additions.memory_mib);
        }
        Ok(additions)
    }

    /// None if it is not there, since one config serves many repositories.
    fn readable_path(&self, written: &str) -> Result<Option<PathBuf>, String> {
        let root = self.repository.installed_root();
        let path = match (written.strip_prefix("~/"), &self.environment.home) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => root.join(written),
        };
        if !path.exists() {
            return Ok(None);
        }
        let path: PathBuf = path.components().collect();
        let is_behind_a_link = path.starts_with(root) && !resolve(&path).is_ok_and(|real| real == path);
        if is_behind_a_link {
            return Err(format!(
                "`sandbox.read` has {written}, which leads elsewhere through a link or a `..`"
            ));
        }
        Ok(Some(path))
    }
}
