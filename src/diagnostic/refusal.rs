//! Why something was turned down before any call was made.

use std::path::Path;
use std::sync::Arc;

use crate::diagnostic::{Format, Problem, Problems, Source};
use crate::text::{self, MIB};

#[derive(Debug)]
pub enum Refusal {
    Message(String),
    Problems(Problems),
}

impl Refusal {
    pub fn render(&self, colour: bool) -> String {
        match self {
            Self::Message(message) => text::printable(message).into_owned(),
            Self::Problems(problems) => problems.render(Format::Human, colour),
        }
    }
}

impl From<String> for Refusal {
    fn from(message: String) -> Self {
        Self::Message(message)
    }
}

impl From<&str> for Refusal {
    fn from(message: &str) -> Self {
        Self::Message(message.into())
    }
}

impl From<Problems> for Refusal {
    fn from(problems: Problems) -> Self {
        Self::Problems(problems)
    }
}

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        Self::Problems(problem.into())
    }
}

/// Reads a config, a scenario or a providers file.
pub fn read_source(path: &Path) -> Result<Arc<Source>, Refusal> {
    let name = crate::repository::shown(path);
    let text = text::read_file(path, 4 * MIB).map_err(|error| format!("cannot read {name}: {error}"))?;
    Ok(Source::new(name, text))
}
