//! The tool `run`, which a chat agent gets from us and a CLI from our MCP server.

use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::call::CallContext;
use crate::platform::output::{OnLine, Output};
use crate::platform::process::Launcher;
use crate::platform::sandbox::{Confined, Place};
use crate::repository::{WorkingCopy, make_paths_relative};
use crate::text::excerpt;

pub const NAME: &str = "run";
/// Codex gives up on a tool after 900 seconds, and leaves its command running.
const LONGEST_COMMAND: Duration = Duration::from_secs(600);
const LONGEST_OUTPUT: usize = 16_000;

/// Those of `edit_file`, `write_file` and `run`.
pub static WRITING_TOOLS: LazyLock<Vec<Json>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../prompts/system/writing-tools.json"))
        .expect("the file is valid JSON")
});

#[derive(Serialize, Deserialize)]
pub struct RunTool {
    place: Place,
    time: Duration,
}

impl RunTool {
    /// A command that hangs must leave the agent time to answer.
    pub(super) fn in_a_copy(copy: &WorkingCopy, context: &CallContext) -> Self {
        Self { place: copy.place.clone(), time: LONGEST_COMMAND.min(context.deadline.remaining() / 2) }
    }

    /// Gives what the agent is told.
    pub async fn run(&self, command: &str, launcher: &Arc<Launcher>, on_line: OnLine<'_>) -> String {
        // Models write for bash.
        let shell = if Path::new("/bin/bash").exists() { "/bin/bash" } else { "/bin/sh" };
        let words = ["/bin/sh", "-c", r#"exec "$0" -c "$1" 2>&1"#, shell, command];
        let output = Output::default();
        let confined = Confined { time: Some(self.time), on_line, ..Confined::new(words, "") };
        let ending = match self.place.run(launcher, confined, &output).await {
            Ok(code) => format!("[Exit code {code}.]"),
            Err(error) => format!("[No exit code: {error}.]"),
        };
        let mut printed = output.stdout(&launcher.secrets);
        // An agent's other tools would refuse the paths that commands see.
        make_paths_relative(&mut printed, self.place.root_inside(), &self.place.prefix);
        format!("{}\n{ending}", excerpt(&printed, LONGEST_OUTPUT)).trim_start().into()
    }
}
