//! A scratch git repository, a cleared environment and scripted services, for one test.

pub mod building;
pub mod chat;
pub mod editor;
pub mod server;
pub mod wires;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
pub use server::*;

pub const TASK: &str = "Add rate limiting";
pub const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

pub struct Sandbox {
    _root: tempfile::TempDir,
    pub repo: PathBuf,
    pub home: PathBuf,
    pub server: Server,
    pub env: BTreeMap<String, String>,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

#[track_caller]
pub fn has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

#[track_caller]
pub fn lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} is in:\n{text}");
}

#[track_caller]
pub fn wait_until(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(20);
    while !condition() {
        assert!(Instant::now() < deadline, "waited in vain");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn is_alive(pid: &str) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap().stdout;
    state.trim_ascii().first().is_some_and(|state| *state != b'Z')
}

pub fn signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

/// Runs `wait`, and kills the process if that takes longer than any test should.
fn with_a_deadline<T>(process: Pid, wait: impl FnOnce() -> T) -> T {
    let (done, watched) = mpsc::channel::<()>();
    let watchdog = std::thread::spawn(move || {
        let is_late = watched.recv_timeout(Duration::from_secs(240)) == Err(RecvTimeoutError::Timeout);
        is_late && kill_process(process, Signal::KILL).is_ok()
    });
    let waited = wait();
    drop(done);
    assert!(!watchdog.join().unwrap(), "the process did not end");
    waited
}

/// For a child whose output is read elsewhere.
pub fn exit_code(child: &mut Child) -> i32 {
    let status = with_a_deadline(Pid::from_child(child), || child.wait().unwrap());
    status.code().unwrap_or(-1)
}

pub fn finish(child: Child) -> Ran {
    let output = with_a_deadline(Pid::from_child(&child), || child.wait_with_output().unwrap());
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    lacks(&stderr, "panicked");
    Ran { code: output.status.code().unwrap_or(-1), stdout, stderr }
}

/// Every file under a folder, with its text.
pub fn tree(folder: &Path) -> BTreeMap<PathBuf, String> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| {
            if path.is_dir() {
                tree(&path)
            } else {
                [(path.clone(), String::from_utf8_lossy(&fs::read(path).unwrap()).into())].into()
            }
        })
        .collect()
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, part: &str) -> Self {
        has(&self.stderr, part);
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

impl Sandbox {
    pub fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let [repo, home, bin] =
            ["repo", "home", "bin"].map(|name| root.path().canonicalize().unwrap().join(name));
        for folder in &[&repo, &bin, &home.join("calls")] {
            fs::create_dir_all(folder).unwrap();
        }
        // Only these, so that a real agent CLI can never be found.
        for tool in ["git", "sh", "cat", "env", "mkdir", "sleep", "head", "tr", "find", "sort"] {
            symlink(which::which(tool).unwrap(), bin.join(tool)).unwrap();
        }
        for agent in ["codex", "claude"] {
            symlink(Path::new(PROJECT).join("tests/cli/support/agent.sh"), bin.join(agent)).unwrap();
        }
        symlink(env!("CARGO_BIN_EXE_jev-planner"), bin.join("jev-planner")).unwrap();
        let server = Server::start();
        let mut env = BTreeMap::from([
            ("PATH".into(), bin.display().to_string()),
            ("HOME".into(), home.display().to_string()),
        ]);
        for prefix in ["TYPESAFE", "DEEPSEEK", "MOONSHOT", "ZAI", "OPENAI", "OPENROUTER", "OLLAMA"] {
            let path =
                if prefix == "TYPESAFE" { String::new() } else { format!("/{}", prefix.to_lowercase()) };
            env.insert(format!("{prefix}_BASE_URL"), format!("{}{path}", server.url));
            if prefix != "OLLAMA" {
                env.insert(format!("{prefix}_API_KEY"), format!("{prefix}-secret-0123456789"));
            }
        }
        for (variable, path) in [("ANTHROPIC_BASE_URL", "anthropic"), ("GOOGLE_GEMINI_BASE_URL", "gemini")] {
            env.insert(variable.into(), format!("{}/{path}", server.url));
        }
        let sandbox = Self { _root: root, repo, home, server, env };
        sandbox.write("README.md", "# Shop\nREADME TEXT\n");
        sandbox.write("src/api.py", "SOURCE = 1\n");
        sandbox.write(".gitignore", ".env\nprivate/\n");
        sandbox.write(".env", "TOKEN=HIDDEN\n");
        sandbox.git(&["init", "-q"]);
        sandbox.git(&["add", "-A"]);
        sandbox
    }

    /// With all committed. Claude gives this structured answer every time, and the judge believes a first finding.
    pub fn answering(answer: &Value) -> Self {
        let s = Self::new();
        s.commit(".");
        for call in 1..=30 {
            s.answer_with(&format!("claude.{call}"), answer);
        }
        s.server.rules(serde_json::json!({"real_1": 0.9}));
        s
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.repo.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// The user's own providers file. `URL` stands for the scripted server.
    pub fn providers(&self, entries: &str) {
        self.write("../home/.config/jev-planner/providers.kdl", entries.replace("URL", &self.server.url));
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.repo.join(path)).unwrap()
    }

    pub fn link(&self, path: &str, target: impl AsRef<Path>) {
        symlink(target, self.repo.join(path)).unwrap();
    }

    pub fn git(&self, args: &[&str]) -> String {
        let output = Command::new("git")
            .args(args)
            .current_dir(&self.repo)
            .env_clear()
            .envs(&self.env)
            .output()
            .unwrap();
        assert!(output.status.success());
        String::from_utf8(output.stdout).unwrap()
    }

    /// Commits all that is in this checkout.
    pub fn commit(&self, checkout: &str) {
        self.git(&["-C", checkout, "add", "-A"]);
        let author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"];
        self.git(&[&author[..], &["-C", checkout, "commit", "-qm", "Change"]].concat());
    }

    /// Puts a shell script on PATH.
    pub fn program(&self, name: &str, code: &str) -> PathBuf {
        // Through `sh`: a file that one of our threads has had open for writing may be too busy to run.
        let path = self.home.join("../bin").join(name);
        let write = Command::new("sh")
            .args(["-c", "printf '#!/bin/sh\\n%s\\n' \"$1\" >\"$0\""])
            .arg(&path)
            .arg(code)
            .status();
        assert!(write.unwrap().success());
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    pub fn uninstall(&self, program: &str) {
        fs::remove_file(self.home.join("../bin").join(program)).unwrap();
    }

    /// Shell code for a stand-in CLI to run in that call, such as `codex.2`. It may set `text`, or `fail`.
    pub fn step(&self, call: &str, code: &str) {
        self.write(&format!("../home/steps/{call}"), code);
    }

    pub fn answer(&self, call: &str, text: &str) {
        let escaped = Value::from(text).to_string();
        self.step(call, &format!("text={}", shlex::try_quote(&escaped[1..escaped.len() - 1]).unwrap()));
    }

    pub fn answer_with(&self, call: &str, block: &Value) {
        self.answer(call, &format!("```json\n{block}\n```"));
    }

    /// All that Claude was sent, if nobody else was called.
    pub fn prompts(&self) -> String {
        (1..=self.spent().0).map(|call| self.logged(&format!("claude.{call}"), "prompt")).collect()
    }

    /// `prompt`, `args`, `env`, `folder` or `pid` of a call that was made.
    #[track_caller]
    pub fn logged(&self, call: &str, what: &str) -> String {
        let logged = fs::read_to_string(self.home.join("calls").join(call).join(what));
        logged.unwrap_or_else(|_| panic!("{call} logged no {what}"))
    }

    pub fn has_logged(&self, call: &str, what: &str) -> bool {
        fs::metadata(self.home.join("calls").join(call).join(what)).is_ok_and(|file| file.len() > 0)
    }

    /// Agent calls, and judge calls.
    pub fn spent(&self) -> (usize, usize) {
        let clis = fs::read_dir(self.home.join("calls")).unwrap().count();
        (
            clis + ["/completions", "/responses", "/messages", "alt=sse"]
                .map(|end| self.server.count(end))
                .iter()
                .sum::<usize>(),
            self.server.count(JEV),
        )
    }

    pub fn command(&self, line: &str) -> Command {
        let args = shlex::split(&line.replace("TASK", &format!("'{TASK}'"))).unwrap();
        self.prepared(env!("CARGO_BIN_EXE_jev-planner"), args)
    }

    /// A line for `sh`, which finds `jev-planner` on PATH.
    pub fn shell(&self, line: &str) -> Command {
        self.prepared("sh", vec!["-c".into(), line.into()])
    }

    fn prepared(&self, program: &str, args: Vec<String>) -> Command {
        let mut command = Command::new(program);
        command.args(args).current_dir(&self.repo).env_clear().envs(&self.env);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn start(&self, line: &str) -> Child {
        self.command(line).spawn().unwrap()
    }

    pub fn run(&self, line: &str) -> Ran {
        finish(self.start(line))
    }

    /// As typed in another folder, which is given from the repository.
    pub fn run_in(&self, folder: &str, line: &str) -> Ran {
        finish(self.command(line).current_dir(self.repo.join(folder)).spawn().unwrap())
    }

    pub fn piped(&self, line: &str, stdin: &[u8]) -> Ran {
        let mut child = self.command(line).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(stdin).unwrap();
        finish(child)
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> Ran {
        self.run(line).exits(0)
    }

    #[track_caller]
    pub fn refused(&self, line: &str, naming: &str) -> Ran {
        let before = self.spent();
        let ran = self.run(line).exits(2).says(naming);
        assert_eq!(self.spent(), before, "`{line}` made calls");
        ran
    }

    /// Runs a workflow with these stages.
    pub fn flow(&self, stages: &str, flags: &str) -> Ran {
        self.write("flow.kdl", format!("workflow flow {{\n{stages}\n}}\n"));
        self.run(&format!("run --workflow flow.kdl {flags} TASK"))
    }

    pub fn runs(&self) -> Vec<PathBuf> {
        let mut runs: Vec<_> = fs::read_dir(self.repo.join(".jev-planner"))
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .filter(|path| path.is_dir())
            .collect();
        runs.sort_by_key(|run| {
            (
                run.to_string_lossy().rsplit('/').next().unwrap()[..15].to_owned(),
                run.as_os_str().len(),
                run.clone(),
            )
        });
        runs
    }

    /// The first run's journal; empty before there is one.
    pub fn journal(&self) -> String {
        let run = self.repo.join(".jev-planner").exists().then(|| self.runs().into_iter().next()).flatten();
        run.and_then(|run| fs::read_to_string(run.join("journal.jsonl")).ok()).unwrap_or_default()
    }
}
