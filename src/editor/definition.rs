//! Where the word under the cursor is defined.

use std::path::PathBuf;

use super::outline::{all, symbols};
use super::remarks::mentions;
use super::spot::{NodePart, Spot};
use super::{Document, Editor, is_kdl, sighting_at};
use crate::diagnostic::{Source, Span};
use crate::repository::Standing;
use crate::syntax::Node;
use crate::template::infer::watcher::Role;
use crate::text::sha256;
use crate::workflow::sources::FrozenSources;
use crate::workflow::{Analysis, builtin};

impl Editor {
    /// A variable has one for each stage that writes it.
    pub fn definitions(&self, name: &str, offset: usize) -> Option<Vec<Span>> {
        let document = Self::document(name, self.own_text(name)?)?;
        let spot = Spot::at(&document.nodes, offset);
        if let Some(spot) = spot.as_ref().filter(|spot| spot.names_a_stage()) {
            return Some(declared(Role::Stage, spot.value()?.word(), &document.nodes));
        }
        let study = self.study(&document, &|_| None, |watched| !watched.sightings.is_empty())?;
        let files = study.analysis.files();
        if let Some(file) = named_file(&document, offset, files) {
            return Some(vec![file]);
        }
        if let Some(found) = spot.and_then(|spot| in_the_called(&spot, &study.analysis)) {
            return Some(found);
        }
        let sighting = sighting_at(&study.watched, offset)?;
        if sighting.role != Role::Field {
            return Some(sighting.written_at.clone());
        }
        let is_visit = document.source.text[..sighting.span.range.start].ends_with("visits.");
        let role = if is_visit { Role::Stage } else { Role::Field };
        let nearest_first = [name].into_iter().chain(files.texts.keys().map(String::as_str));
        nearest_first
            .map(|file| declared_in(role, sighting.span.text(), file, files))
            .find(|found| !found.is_empty())
    }

    /// Where an editor can open a file. The built-in ones are written into the cache for that.
    pub fn path_to_open(&self, name: &str) -> Option<PathBuf> {
        let Some(wanted) = name.strip_prefix(builtin::PREFIX) else { return Some(self.path(name)) };
        let paths = builtin::paths();
        let version = sha256(paths.iter().filter_map(|path| builtin::text(path)));
        let folder =
            self.setup.workspace.environment.cache_folder.as_ref()?.join("builtin").join(&version[..12]);
        for path in paths.iter().filter(|path| !folder.join(path).exists()) {
            let file = self.setup.workspace.repository.writable(&Standing::User, &folder.join(path)).ok()?;
            // Changing the copy would change no run.
            file.create_read_only(builtin::text(path)?.as_bytes()).ok()?;
        }
        Some(folder.join(wanted))
    }
}

fn declared(role: Role, word: &str, nodes: &[Node]) -> Vec<Span> {
    all(role, symbols(nodes))
        .into_iter()
        .filter(|symbol| symbol.name == word)
        .map(|symbol| symbol.span)
        .collect()
}

fn declared_in(role: Role, word: &str, file: &str, files: &FrozenSources) -> Vec<Span> {
    let text = files.texts.get(file).filter(|text| is_kdl(file) && text.contains(word));
    let document = text.and_then(|text| Editor::document(file, text));
    document.map_or(Vec::new(), |document| declared(role, word, &document.nodes))
}

/// The start of the prompt or workflow whose path is at this offset.
fn named_file(Document { source, .. }: &Document, offset: usize, files: &FrozenSources) -> Option<Span> {
    let is_here = |reference: &str| {
        mentions(&source.text, reference).iter().any(|range| (range.start - 1..=range.end).contains(&offset))
    };
    let (_, file) = files.links.get(&source.name)?.iter().rfind(|(reference, _)| is_here(reference))?;
    Some(Source::new(file, "").span(0..0))
}

/// The param that a `with` sets, or the result that a `keep` takes.
fn in_the_called(spot: &Spot, analysis: &Analysis) -> Option<Vec<Span>> {
    let links = analysis.files().links.get(&spot.node.span.source.name)?;
    let file = links.get(spot.parent?.text("workflow")?)?;
    match (spot.node.name.as_str(), &spot.part) {
        ("with", NodePart::Key(prop)) => {
            let called = analysis.workflows().iter().find(|workflow| workflow.file() == file)?;
            Some(vec![called.param(&prop.name)?.name.span.clone()])
        }
        ("keep", NodePart::Argument(_, result)) => {
            Some(declared_in(Role::Field, result.word(), file, analysis.files()))
        }
        _ => None,
    }
}
