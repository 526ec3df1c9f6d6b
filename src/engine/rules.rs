//! The rules that have changed between releases, so that a migration can replay a run under its own.

use std::borrow::Cow;

use super::block::{self, FoundBlock};
use super::tidy;

#[derive(Clone, Copy)]
pub struct Rules {
    /// Takes from an answer what is not part of it.
    pub tidy: fn(&str) -> Cow<'_, str>,
    /// Finds the JSON block with these fields.
    pub find_block: for<'a> fn(&'a str, &[&str]) -> FoundBlock<'a>,
    /// A program's non-zero code fails its stage, unless the workflow deals with it.
    pub unread_code_fails: bool,
    /// An agent that fails under `failures=drop` loses its earlier entry.
    pub failure_erases_entry: bool,
    /// Equating unlike values is a fault, and so is dividing by zero.
    pub guards_unlike_values: bool,
    /// An agent's time for a verdict is the judge's, and not its own.
    pub books_verdicts_apart: bool,
    /// A key that resembles a missing optional field gets the repair.
    pub repairs_stray_keys: bool,
}

impl Rules {
    pub const CURRENT: Self = Self {
        tidy: tidy::answer,
        find_block: block::find,
        unread_code_fails: true,
        failure_erases_entry: true,
        guards_unlike_values: true,
        books_verdicts_apart: true,
        repairs_stray_keys: true,
    };
}
