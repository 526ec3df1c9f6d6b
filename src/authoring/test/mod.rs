//! Running scenario files.

mod coverage;
pub mod expect;
mod tester;

pub(super) use coverage::untaken_edges;

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::scenario::TEST_SUFFIXES;
use crate::diagnostic::refusal::Refusal;
use crate::platform::paths::shown;
use crate::repository::{Standing, walk};
use crate::settings::Workspace;
use crate::settings::sources::declares_a_workflow;
use crate::syntax::on_large_stack;
use crate::workflow::sources::Compiler;
pub use coverage::Coverage;
use tester::Tester;

#[derive(Default)]
pub struct Tested {
    pub scenarios: Vec<TestedScenario>,
    /// Why files could not be used at all.
    pub refusals: Vec<Refusal>,
    pub unreadable_files: usize,
    pub coverage: Coverage,
}

/// How one scenario came out.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TestedScenario {
    /// The file that holds it.
    pub file: String,
    /// Its `name`, or else its number in the file.
    pub name: String,
    /// How the run differs from what is expected. Empty if it passed.
    pub faults: Vec<String>,
}

/// `paths` are scenario files, or folders to search.
pub fn test(paths: &[PathBuf], prompts: Option<&PathBuf>, workspace: &Workspace) -> Result<Tested, Refusal> {
    let sources = workspace.sources(workspace.prompts(prompts)?);
    let compiler = Compiler::new(&sources);
    let paths: Vec<_> = paths.iter().map(|path| workspace.environment.typed(path)).collect();
    let mut files = Vec::new();
    for path in &paths {
        let found = Some(scenario_files(path)).filter(|found| !found.is_empty());
        files.extend(found.ok_or_else(|| format!("there is no *.test.yaml in {}", shown(path)))?);
    }
    let tester = || Tester::new(&sources, &compiler, workspace);
    let testers: Vec<_> = files.par_iter().map(|path| on_large_stack(|| tester().run(path))).collect();
    let mut all = tester();
    for tester in testers {
        all.add(tester);
    }
    // A workflow that no scenario runs counts as well.
    for path in paths.iter().flat_map(|path| walk::kdl_files(path)) {
        let source = sources.file(&path);
        if source
            .is_ok_and(|source| declares_a_workflow(&source.text) && !all.tested.coverage.knows(&source.name))
        {
            all.program(Path::new(""), &path.to_string_lossy(), &Standing::User);
        }
    }
    Ok(all.tested)
}

fn scenario_files(path: &Path) -> Vec<PathBuf> {
    match path.extension() {
        _ if path.is_dir() => {
            walk::files(path, |name| TEST_SUFFIXES.iter().any(|suffix| name.ends_with(suffix)))
        }
        Some(extension) if extension == "kdl" => vec![path.with_extension("test.yaml")],
        _ => vec![path.into()],
    }
}
