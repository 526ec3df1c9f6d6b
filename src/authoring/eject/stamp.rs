//! The file in which a folder remembers what was ejected into it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Copies;
use crate::platform::paths::shown;
use crate::text::LARGEST_TEXT;
use crate::workflow::builtin;

pub const FILE_NAME: &str = ".ejected.json";

#[derive(Default, Deserialize, Serialize)]
pub struct Stamp {
    pub workflows: BTreeSet<String>,
    /// By path. They are kept whole, since a later release no longer has them.
    pub originals: BTreeMap<String, Original>,
}

#[derive(Deserialize, Serialize)]
pub struct Original {
    /// The release that wrote it.
    pub version: String,
    pub text: String,
}

impl Stamp {
    pub fn read(copies: &Copies) -> Result<Option<Self>, String> {
        if !copies.has(FILE_NAME) {
            return Ok(None);
        }
        let unreadable = |why: String| {
            format!("cannot read {}: {why}; restore it, or remove it", shown(&copies.path(FILE_NAME)))
        };
        let text = copies.open(FILE_NAME).and_then(|file| Ok(file.text(LARGEST_TEXT)?));
        let text = text.map_err(|error| unreadable(error.to_string()))?;
        serde_json::from_str(&text).map(Some).map_err(|error| unreadable(error.to_string()))
    }

    /// A release that wrote some of it, and is later than this one.
    pub fn newer_version(&self) -> Option<&str> {
        let numbers =
            |version: &str| version.split('.').map_while(|part| part.parse().ok()).collect::<Vec<u64>>();
        let mut versions = self.originals.values().map(|original| original.version.as_str());
        versions.find(|version| numbers(version) > numbers(env!("CARGO_PKG_VERSION")))
    }

    /// Whether this file was ejected as it is today, whatever has been made of it since.
    pub fn has_todays(&self, path: &str) -> bool {
        self.originals.get(path).map(|original| original.text.as_str()) == builtin::text(path)
    }

    /// Records today's text of a built-in file.
    pub fn note(&mut self, path: &str) {
        let text = builtin::text(path).unwrap_or_default().into();
        self.originals.insert(path.into(), Original { version: env!("CARGO_PKG_VERSION").into(), text });
    }

    /// Its path and its text.
    pub fn as_file(&self) -> (String, String) {
        (FILE_NAME.into(), format!("{:#}\n", serde_json::json!(self)))
    }
}
