//! Long texts, which a journal stores once however often they are sent, answered or saved.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// From this many bytes on. It is part of the format, since requests are compared as they are stored.
const SHORTEST_SHARED: usize = 200;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Text {
    /// Empty from when a reference is read until its table resolves it.
    content: Arc<str>,
    /// Its hash, if it is long.
    id: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Stored {
    Inline(Arc<str>),
    Shared { text: String },
}

impl From<Stored> for Text {
    fn from(stored: Stored) -> Self {
        match stored {
            Stored::Inline(content) => Self { content, id: None },
            Stored::Shared { text } => Self { content: Arc::default(), id: Some(text) },
        }
    }
}

impl From<Text> for Stored {
    fn from(Text { content, id }: Text) -> Self {
        id.map_or(Self::Inline(content), |text| Self::Shared { text })
    }
}

impl Text {
    pub fn new(content: impl Into<Arc<str>>) -> Self {
        let content = content.into();
        let id = (content.len() >= SHORTEST_SHARED).then(|| super::sha256([&*content])[..32].to_owned());
        Self { content, id }
    }
}

impl std::ops::Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.content
    }
}

/// The long texts of one journal, by id.
#[derive(Default)]
pub struct TextTable(HashMap<String, Arc<str>>);

impl TextTable {
    pub fn insert(&mut self, id: String, content: Arc<str>) {
        self.0.insert(id, content);
    }

    /// Gives a text the content that the table has for it. False if it refers to one that is not there.
    pub fn resolve(&self, text: &mut Text) -> bool {
        let Some(id) = &text.id else { return true };
        self.0.get(id).map(|content| text.content = content.clone()).is_some()
    }

    /// The id and content of a text that has yet to be stored.
    pub fn unknown(&self, text: &mut Text) -> Option<(String, Arc<str>)> {
        if self.resolve(text) { None } else { Some((text.id.clone()?, text.content.clone())) }
    }
}
