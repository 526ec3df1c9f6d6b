//! For the tests of stages that work in the sandbox.

use std::io::Write;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::chat::{calling, results, saying};
use super::{Ran, Sandbox};

pub const KIMI: &str = "/moonshot";
pub const GLM: &str = "/zai";

pub type ToolUse = (&'static str, Value);

pub fn runs(command: &str) -> ToolUse {
    ("run", json!({"command": command}))
}

pub fn writes(path: &str, content: &str) -> ToolUse {
    ("write_file", json!({"path": path, "content": content}))
}

pub fn edits(path: &str, find: &str, replace: &str) -> ToolUse {
    ("edit_file", json!({"path": path, "find": find, "replace": replace}))
}

static BUBBLEWRAP_STARTS: LazyLock<bool> = LazyLock::new(|| {
    let flags = "--unshare-all --unshare-user --disable-userns --ro-bind / / --proc /proc true";
    Command::new("bwrap").args(flags.split(' ')).output().is_ok_and(|ran| ran.status.success())
});

impl Sandbox {
    /// `check.sh` passes once `SOURCE` is 2. None where bubblewrap does not start, unless `NEEDS_BUBBLEWRAP` is set.
    pub fn confining() -> Option<Self> {
        if !*BUBBLEWRAP_STARTS {
            assert!(std::env::var_os("NEEDS_BUBBLEWRAP").is_none(), "bubblewrap does not start");
            // `eprintln!` would be swallowed with the rest of a passing test's output.
            let test = std::thread::current().name().unwrap_or_default().to_owned();
            let _ = writeln!(std::io::stderr(), "skipped, since bubblewrap does not start here: {test}");
            return None;
        }
        let s = Self::new();
        s.link("../bin/bwrap", which::which("bwrap").unwrap());
        s.write("check.sh", "grep -q '= 2' src/api.py\n");
        s.write("PLAN.md", "# Plan\n\n1. Set SOURCE to 2.\n");
        s.commit(".");
        Some(s)
    }

    /// The agent behind `path` uses these tools in one round, and then answers.
    pub fn works(&self, path: &str, tools: Vec<ToolUse>) -> &Self {
        self.server.on(path, move |_| calling(&tools)).on(path, |_| saying("None."));
        self
    }

    /// What Kimi's tools have said in its latest request.
    pub fn told(&self) -> Vec<String> {
        results(&self.server.requests(KIMI).pop().unwrap())
    }

    /// Has Kimi work in a writing stage, whose patch is the output.
    pub fn patch_after(&self, tools: Vec<ToolUse>) -> Ran {
        self.server.forget(KIMI);
        self.works(KIMI, tools).writing_stage("")
    }

    pub fn writing_stage(&self, flags: &str) -> Ran {
        let stages =
            "ask make agent=kimi text=Go writes=#true into=made\nfinish done output=\"{{ made.patch }}\"";
        self.flow(stages, &format!("-a kimi {flags}"))
    }

    /// What a command prints in the sandbox, with its exit code.
    pub fn confined(&self, command: &str) -> String {
        self.patch_after(vec![runs(command)]).exits(0);
        self.told().remove(0)
    }

    pub fn users_config(&self, config: &Value) {
        self.write("../home/.config/jev-planner/config.json", config.to_string());
    }

    pub fn git_apply(&self, patch: &str) {
        let file = self.write("../patch", patch);
        self.git(&["apply", file.to_str().unwrap()]);
    }
}
