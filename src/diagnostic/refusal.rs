//! Why something was turned down before any call was made.

use std::path::Path;
use std::sync::Arc;

use crate::diagnostic::{Format, Problem, Problems, Source};
use crate::platform::paths::shown;
use crate::repository::{Readable, ViewError};
use crate::text::{self, MIB};

#[derive(Debug)]
pub enum Refusal {
    Message(String),
    Problems(Problems),
    /// It was cancelled before its first call.
    Interrupted,
    /// The run needs programs or keys that are not there.
    Lacking {
        needs: Vec<String>,
        workaround: Option<Workaround>,
    },
}

/// Flags with which a run would have all that it needs.
#[derive(Debug)]
pub struct Workaround {
    pub flags: String,
    pub spares_the_judge_key: bool,
}

impl Refusal {
    /// Says what was refused, unless a place in a file shows that.
    pub fn about(self, subject: &str) -> Self {
        match self {
            Self::Message(_) | Self::Lacking { .. } => {
                Self::Message(format!("{subject}: {}", self.render(false)))
            }
            _ => self,
        }
    }

    pub fn render(&self, colour: bool) -> String {
        match self {
            Self::Message(message) => text::printable(message).into_owned(),
            Self::Problems(problems) => problems.render(Format::Human, colour),
            Self::Interrupted => "the run was interrupted before its first call".into(),
            Self::Lacking { needs, .. } => text::printable(&needs.join("\n  ")).into_owned(),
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

impl From<ViewError> for Refusal {
    fn from(error: ViewError) -> Self {
        if matches!(error, ViewError::Cancelled) {
            Self::Interrupted
        } else {
            Self::Message(error.to_string())
        }
    }
}

/// Reads a config, a scenario or a providers file.
pub fn read_source(file: &Readable) -> Result<Arc<Source>, Refusal> {
    let text = file.text(4 * MIB).map_err(|error| cannot_read(file.path(), error))?;
    Ok(Source::new(file.name(), text))
}

pub fn cannot_read(path: &Path, reason: impl std::fmt::Display) -> Refusal {
    format!("cannot read {}: {reason}", shown(path)).into()
}
