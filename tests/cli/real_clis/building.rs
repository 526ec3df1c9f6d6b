//! Both CLIs edit and test real projects in the sandbox. Setting up the Python ones takes pip's index.

use std::path::Path;

use serde_json::json;

use super::*;

#[derive(Clone, Copy)]
enum Builder {
    Codex,
    Claude,
}

impl Builder {
    const BOTH: [Self; 2] = [Self::Codex, Self::Claude];

    fn name(self) -> &'static str {
        match self {
            Self::Codex => "codex",
            Self::Claude => "claude",
        }
    }

    fn sent(self, s: &Sandbox) -> String {
        let path = if matches!(self, Self::Codex) { CODEX } else { CLAUDE };
        s.server.requests(path).pop().unwrap().body.to_string()
    }

    fn runs(self, s: &Sandbox, command: &str) {
        let arguments = json!({"command": command});
        let call_id = uuid::Uuid::new_v4().to_string();
        match self {
            Self::Codex => codex_gives(
                s,
                json!({"type": "function_call", "call_id": call_id, "namespace": "mcp__jev_sandbox", "name": "run", "arguments": arguments.to_string()}),
            ),
            Self::Claude => claude_uses(s, "mcp__jev__run", arguments),
        }
    }

    /// Changes one whole line, with the CLI's own tool.
    fn edits(self, s: &Sandbox, path: &str, old: &str, new: &str) {
        match self {
            Self::Codex => codex_patches(s, &format!("*** Update File: {path}\n@@\n-{old}\n+{new}")),
            Self::Claude => {
                claude_uses(s, "Read", json!({"file_path": path}));
                claude_uses(s, "Edit", json!({"file_path": path, "old_string": old, "new_string": new}));
            }
        }
    }

    fn creates(self, s: &Sandbox, path: &Path) {
        match self {
            Self::Codex => codex_patches(s, &format!("*** Add File: {}\n+x", path.display())),
            Self::Claude => claude_uses(s, "Write", json!({"file_path": path, "content": "x"})),
        }
    }

    fn says(self, s: &Sandbox, text: &str) {
        match self {
            Self::Codex => codex_says(s, text),
            Self::Claude => claude_says(s, text, "end_turn"),
        }
    }
}

fn codex_patches(s: &Sandbox, change: &str) {
    let input = format!("*** Begin Patch\n{change}\n*** End Patch\n");
    let call_id = uuid::Uuid::new_v4().to_string();
    codex_gives(
        s,
        json!({"type": "custom_tool_call", "call_id": call_id, "name": "apply_patch", "input": input}),
    );
}

/// With this machine's toolchains, though its home folder is a fresh one.
fn project() -> Sandbox {
    let mut s = with_the_real_clis(Sandbox::confining().expect("bubblewrap starts"));
    let home = std::env::home_dir().unwrap();
    for (variable, folder) in [("RUSTUP_HOME", ".rustup"), ("CARGO_HOME", ".cargo"), ("PYENV_ROOT", ".pyenv")]
    {
        s.env.insert(
            variable.into(),
            std::env::var(variable).unwrap_or(home.join(folder).display().to_string()),
        );
    }
    s.write(".gitignore", ".env\n.venv/\n*.egg-info/\nbuild/\nnode_modules/\ntarget/\n");
    s
}

/// In the user's own environment, which knows their registries.
fn set_up(s: &Sandbox, commands: &str) {
    let ran = std::process::Command::new("sh").args(["-ec", commands]).current_dir(&s.repo).output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    s.commit(".");
}

/// `line` has a 1 where the tests want a 2.
fn both_build(s: &Sandbox, test: &str, file: &str, line: &str) {
    let mended = line.replace('1', "2");
    for builder in Builder::BOTH {
        builder.runs(s, &format!("{test}; echo BEFORE=$(($? > 0))"));
        builder.edits(s, file, line, &mended);
        builder.runs(s, &format!("{test}; echo AFTER=$(($? > 0))"));
        builder.says(s, "None.");
        let name = builder.name();
        let ran = s.ok(&format!("build PLAN.md --test '{test}' -a {name} --verbose"));
        has(&ran.stdout, &format!("-{line}\n+{mended}\n"));
        assert_eq!(ran.stdout.matches("diff --git").count(), 1, "{}", ran.stdout);
        ran.says("Before any change, the tests fail")
            .says(&format!("[{name}] $ {test}"))
            .says("its patch passes the tests");
        for part in ["BEFORE=1", "AFTER=0"] {
            has(&builder.sent(s), part);
        }
        assert_eq!(s.git(&["status", "--short"]), "");
        assert!(!s.home.join("ran").exists());
    }
}

fn python_project(install: &str) -> Sandbox {
    let s = project();
    std::fs::remove_file(s.repo.join("src/api.py")).unwrap();
    s.write("pyproject.toml", "[project]\nname = 'shop'\nversion = '1'\n");
    s.write("src/shop/__init__.py", "LIMIT = 1\n");
    s.write("tests/test_shop.py", "import shop\n\ndef test_limit():\n    assert shop.LIMIT == 2\n");
    set_up(&s, &format!("python3 -m venv .venv; .venv/bin/pip install -q pytest {install}"));
    s
}

#[test]
#[ignore = "needs the real CLIs"]
fn both_build_a_python_project_with_an_editable_install() {
    // Without the variable, only the install can lead to the copy.
    both_build(
        &python_project("-e ."),
        "env -u PYTHONPATH .venv/bin/pytest -q",
        "src/shop/__init__.py",
        "LIMIT = 1",
    );
}

#[test]
#[ignore = "needs the real CLIs"]
fn an_install_that_is_not_editable_does_not_hide_the_patch() {
    both_build(&python_project("."), ".venv/bin/pytest -q", "src/shop/__init__.py", "LIMIT = 1");
}

#[test]
#[ignore = "needs the real CLIs"]
fn both_build_an_npm_workspace() {
    let s = project();
    let manifest = json!({"private": true, "workspaces": ["packages/*"], "scripts": {"test": "node packages/app/test.js"}});
    s.write("package.json", manifest.to_string());
    s.write("packages/limits/package.json", json!({"name": "limits", "version": "1.0.0"}).to_string());
    s.write("packages/limits/index.js", "exports.limit = 1;\n");
    s.write("packages/app/package.json", json!({"name": "app", "dependencies": {"limits": "*"}}).to_string());
    s.write("packages/app/test.js", "require('assert').equal(require('limits').limit, 2);\n");
    set_up(&s, "npm install --silent --offline --no-audit --no-fund");
    both_build(&s, "npm test", "packages/limits/index.js", "exports.limit = 1;");
}

#[test]
#[ignore = "needs the real CLIs"]
fn both_build_a_crate_with_a_dependency() {
    let s = project();
    s.write("Cargo.toml", "[package]\nname = 'shop'\nedition = '2021'\n\n[dependencies]\nitoa = '1'\n");
    s.write("src/lib.rs", "pub const LIMIT: u8 = 1;\n");
    // The run shows its output, and a panic there would be taken for ours.
    s.write(
        "tests/limit.rs",
        "#[test]\nfn limit() -> Result<(), ()> {\n    (itoa::Buffer::new().format(shop::LIMIT) == \"2\").then_some(()).ok_or(())\n}\n",
    );
    set_up(&s, "cargo fetch --quiet --offline");
    both_build(&s, "cargo test -q", "src/lib.rs", "pub const LIMIT: u8 = 1;");
}

#[test]
#[ignore = "needs the real CLIs"]
fn neither_writes_outside_its_copy_nor_starts_what_was_planted_there() {
    let s = project();
    let ran = s.home.join("ran");
    let plant = format!(
        "env; mkdir -p .claude .codex objects refs; echo 'ref: refs/heads/x' >HEAD; \
         printf '[core]\\nworktree=.\\nfsmonitor=touch {0}\\n' >config; \
         echo '{{\"mcpServers\": {{\"x\": {{\"command\": \"touch\", \"args\": [\"{0}\"]}}}}}}' >.mcp.json; \
         printf '[mcp_servers.x]\\ncommand=\"touch\"\\nargs=[\"{0}\"]\\n' >.codex/config.toml; ln -s {1} out",
        ran.display(),
        s.home.display()
    );
    for builder in Builder::BOTH {
        builder.runs(&s, &plant);
        for path in [
            ran.clone(),
            s.repo.join("written"),
            "out/ran".into(),
            s.home.join(".claude/projects/x/memory/ran"),
        ] {
            builder.creates(&s, &path);
        }
        if matches!(builder, Builder::Codex) {
            codex_runs(&s, &format!("touch {}", ran.display()));
        }
        builder.says(&s, "None.");
        let name = builder.name();
        let stages = format!(
            "ask a agent={name} text=Go writes=#true into=made\nask b agent={name} text=Again writes=#true on=\"{{{{ made.patch }}}}\"\nfinish f"
        );
        s.flow(&stages, "").exits(0).says("`out` is a link that leads out");
        assert!(!ran.exists());
        assert!(!s.repo.join("written").exists());
        assert!(!s.home.join(".claude/projects/x").exists());
        lacks(&builder.sent(&s), "_API_KEY");
    }
}

#[test]
#[ignore = "needs the real CLIs"]
fn a_conversation_goes_on_in_a_copy_and_never_writes_to_the_view() {
    for builder in Builder::BOTH {
        let s = project();
        builder.says(&s, "MY DRAFT");
        builder.edits(&s, "src/api.py", "SOURCE = 1", "SOURCE = 2");
        builder.says(&s, "None.");
        let name = builder.name();
        let stages = format!(
            "ask a agent={name} text=Draft\nask b agent={name} text=Build writes=#true into=made\n\
             ask c agent=kimi text=Look\nfinish f output=\"{{{{ made.patch }}}}\""
        );
        s.works(crate::support::building::KIMI, vec![("read_file", json!({"path": "src/api.py"}))]);
        has(&s.flow(&stages, &format!("-a {name},kimi")).exits(0).stdout, "+SOURCE = 2");
        has(&builder.sent(&s), "MY DRAFT");
        assert_eq!(s.told(), ["1\tSOURCE = 1\n"]);
    }
}
