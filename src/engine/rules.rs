//! The rules that have changed between releases, so that a migration can replay a run under its own.

use std::borrow::Cow;

use super::block::{self, Found};
use super::tidy;

#[derive(Clone, Copy)]
pub struct Rules {
    /// Takes from an answer what is not part of it.
    pub tidy: fn(&str) -> Cow<'_, str>,
    /// Finds the JSON block with these fields.
    pub find_block: for<'a> fn(&'a str, &[&str]) -> Found<'a>,
}

impl Rules {
    pub const CURRENT: Self = Self { tidy: tidy::answer, find_block: block::find };
}
