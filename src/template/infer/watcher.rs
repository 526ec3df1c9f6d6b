//! What the checker knows at each place of one file, kept for an editor.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Mutex;

use super::Infer;
use crate::diagnostic::Span;
use crate::locked;
use crate::template::ast::{Expr, Kind};
use crate::template::types::Type;

/// Stands for the word that is being typed. Whatever the checker would accept in its place is offered.
pub const CURSOR: &str = "jevcursor";

pub struct TypeWatcher {
    file: String,
    watched: Mutex<Watched>,
}

#[derive(Default)]
pub struct Watched {
    /// In the order of checking, so that of two at one place the later knows more.
    pub sightings: Vec<Sighting>,
    pub offers: Vec<Offer>,
    /// By name, the last `each`, `for` or `set` that bound it.
    binders: HashMap<String, Span>,
}

/// A word that stands for a value.
pub struct Sighting {
    pub span: Span,
    pub role: Role,
    pub of: Type,
    /// Where a variable gets its value.
    pub written_at: Vec<Span>,
}

pub struct Offer {
    pub word: String,
    pub role: Role,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Node,
    Property,
    Stage,
    Param,
    Variable,
    Field,
    Option,
    /// A filter or a test.
    Filter,
    File,
}

impl Offer {
    pub fn new(word: impl Into<String>, role: Role, detail: impl ToString) -> Self {
        Self { word: word.into(), role, detail: detail.to_string() }
    }
}

/// The pseudo-variable that tells a bound name from a variable of the same name.
fn bound(name: &str) -> String {
    format!("<bound {name}>")
}

impl TypeWatcher {
    pub fn of(file: &str) -> Self {
        Self { file: file.into(), watched: Mutex::default() }
    }

    pub fn finish(self) -> Watched {
        std::mem::take(&mut locked(&self.watched))
    }

    pub fn sight(&self, sighting: Sighting) {
        if sighting.span.source.name == self.file {
            locked(&self.watched).sightings.push(sighting);
        }
    }

    /// Keeps the offers if `word` is the cursor.
    pub fn offer(&self, word: &str, offers: impl Iterator<Item = Offer>) {
        if word == CURSOR {
            locked(&self.watched).offers.extend(offers);
        }
    }

    /// Gives a local to add beside the name's own.
    pub fn bind(&self, name: &str, at: &Span) -> (String, Type) {
        locked(&self.watched).binders.insert(name.into(), at.clone());
        (bound(name), Type::Any)
    }
}

impl Infer<'_> {
    pub(super) fn sight(&self, expr: &Expr, of: &Type) {
        let Some(watcher) = self.surroundings.watcher() else { return };
        let (at, role, written_at) = match &expr.kind {
            Kind::Name(name) if self.find(&bound(name)).is_some() => {
                let binder = locked(&watcher.watched).binders.get(name).cloned();
                (&expr.range, Role::Variable, binder.into_iter().collect())
            }
            Kind::Name(name) => (&expr.range, Role::Variable, self.surroundings.written_at(name)),
            Kind::Field(_, field) => (&field.range, Role::Field, Vec::new()),
            Kind::Filter(_, apply) | Kind::Test(_, apply) => (&apply.name.range, Role::Filter, Vec::new()),
            _ => return,
        };
        watcher.sight(Sighting { span: self.origin.locate(at), role, of: of.clone(), written_at });
    }

    pub(super) fn offer(&self, word: &str, offers: impl Iterator<Item = Offer>) {
        if let Some(watcher) = self.surroundings.watcher() {
            watcher.offer(word, offers);
        }
    }

    pub(super) fn watch_binding(&mut self, names: &[String], at: &Range<usize>) {
        if let Some(watcher) = self.surroundings.watcher() {
            let at = self.origin.locate(at);
            self.locals.extend(names.iter().map(|name| watcher.bind(name, &at)));
        }
    }
}
