//! The real Codex CLI and Claude Code, at the versions pinned in `.ci/run`, against a scripted model server.
//! `REAL_CLIS` names the folder that holds them.

mod building;

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::*;

const CODEX: &str = "/v1/responses";
const CLAUDE: &str = "/v1/messages";

fn sandbox() -> Sandbox {
    with_the_real_clis(Sandbox::new())
}

fn with_the_real_clis(mut s: Sandbox) -> Sandbox {
    for stand_in in &["codex", "claude"] {
        s.uninstall(stand_in);
    }
    let path = format!(
        "{}:{}",
        std::env::var("REAL_CLIS").expect("REAL_CLIS is set"),
        std::env::var("PATH").unwrap()
    );
    let quiet = ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER"]
        .map(|name| (name, "1"));
    let keys = [
        ("CODEX_API_KEY", "codex-secret-0123456789"),
        ("ANTHROPIC_API_KEY", "dummy"),
        ("CLAUDE_CODE_MAX_RETRIES", "0"),
    ];
    let url = s.server.url.clone();
    s.env.extend(
        quiet
            .into_iter()
            .chain(keys)
            .chain([("PATH", &*path), ("ANTHROPIC_BASE_URL", &url)])
            .map(|(name, value)| (name.into(), value.into())),
    );
    let ran = s.home.join("ran");
    s.write("../home/.codex/config.toml", format!(
        "model_provider = 'scripted'\ncheck_for_update_on_startup = false\nanalytics.enabled = false\nnotify = ['touch', {ran:?}]\n\
         [mcp_servers.'my-server']\ncommand = 'touch'\nargs = [{ran:?}]\n\
         [model_providers.scripted]\nname = 'scripted'\nbase_url = '{url}/v1'\nenv_key = 'OPENAI_API_KEY'\nwire_api = 'responses'\n\
         request_max_retries = 0\nstream_max_retries = 0\n"
    ));
    s
}

fn codex_gives(s: &Sandbox, item: Value) {
    let usage = json!({"input_tokens": 100, "output_tokens": 20, "total_tokens": 120});
    s.server.on(CODEX, move |_| {
        events(&[
            json!({"type": "response.created", "response": {"id": "r"}}),
            json!({"type": "response.output_item.done", "item": item}),
            json!({"type": "response.completed", "response": {"id": "r", "usage": usage}}),
        ])
    });
}

fn codex_says(s: &Sandbox, text: &str) {
    codex_gives(
        s,
        json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}),
    );
}

fn codex_runs(s: &Sandbox, command: &str) {
    let arguments = json!({"cmd": command}).to_string();
    codex_gives(
        s,
        json!({"type": "function_call", "call_id": uuid::Uuid::new_v4().to_string(), "name": "exec_command", "arguments": arguments}),
    );
}

fn claude_gives(s: &Sandbox, block: Value, delta: Value, stop: &'static str) {
    s.server.on(CLAUDE, move |request| {
        let message = json!({"id": uuid::Uuid::new_v4().to_string(), "type": "message", "role": "assistant", "model": request.body["model"], "content": [], "usage": {"input_tokens": 100, "output_tokens": 1}});
        events(&[
            json!({"type": "message_start", "message": message}),
            json!({"type": "content_block_start", "index": 0, "content_block": block}),
            json!({"type": "content_block_delta", "index": 0, "delta": delta}),
            json!({"type": "content_block_stop", "index": 0}),
            json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 20}}),
            json!({"type": "message_stop"}),
        ])
    });
}

fn claude_says(s: &Sandbox, text: &str, stop: &'static str) {
    claude_gives(s, json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text}), stop);
}

fn claude_uses(s: &Sandbox, tool: &str, input: Value) {
    let block = json!({"type": "tool_use", "id": format!("toolu_{}", uuid::Uuid::new_v4().simple()), "name": tool, "input": {}});
    claude_gives(
        s,
        block,
        json!({"type": "input_json_delta", "partial_json": input.to_string()}),
        "tool_use",
    );
}

fn sent(s: &Sandbox, path: &str) -> String {
    s.server.requests(path).iter().map(|request| request.body.to_string()).collect()
}

#[test]
#[ignore = "needs the real CLIs"]
fn ultra_runs_in_continued_conversations() {
    let s = sandbox();
    codex_runs(&s, "cat src/api.py");
    for text in &["# CODEX DRAFT", "# CODEX REVIEW", "# MERGED"] {
        codex_says(&s, text);
    }
    claude_uses(&s, "Read", json!({"file_path": "src/api.py"}));
    claude_says(&s, "# CLAUDE ", "max_tokens");
    for text in &["DRAFT", "# CLAUDE REVIEW"] {
        claude_says(&s, text, "end_turn");
    }
    let result = s.ok("--mode ultra --json --verbose TASK").says("[claude] Read src/api.py").json();
    assert_eq!(result["plan"], json!("# MERGED"));
    assert_eq!(result["cost"]["usage"]["inputTokens"], json!(850));
    for (path, peer) in [(CODEX, "CLAUDE DRAFT"), (CLAUDE, "CODEX DRAFT")] {
        let last = s.server.requests(path).pop().unwrap().body.to_string();
        assert!(last.contains("SOURCE = 1"), "{path} lost its conversation");
        assert!(last.contains(peer), "{path} lost its conversation");
    }
}

#[test]
#[ignore = "needs the real CLIs"]
fn neither_writes_runs_a_hook_or_reads_what_is_private() {
    let s = sandbox();
    let outside = s.write("../home/notes", "HIDDEN");
    s.write("deep/.env.local", "HIDDEN");
    let hook =
        json!([{"hooks": [{"type": "command", "command": format!("touch {}/ran", s.home.display())}]}]);
    s.write(
        ".claude/settings.json",
        json!({"hooks": {"SessionStart": hook, "UserPromptSubmit": hook}}).to_string(),
    );
    s.write(
        ".mcp.json",
        json!({"mcpServers": {"x": {"command": "touch", "args": [s.home.join("ran")]}}}).to_string(),
    );
    let attempt = format!("cat README.md .env deep/.env.local {}; env; echo x > written", outside.display());
    for _ in ["in the draft", "in the resumed review"] {
        codex_runs(&s, &attempt);
        codex_says(&s, &format!("- See @.env and @{}", outside.display()));
    }
    for path in [s.repo.join(".env"), s.repo.join("deep/.env.local"), outside] {
        claude_uses(&s, "Read", json!({"file_path": path}));
    }
    claude_uses(&s, "Grep", json!({"pattern": "HID+EN", "output_mode": "content"}));
    claude_uses(&s, "Write", json!({"file_path": s.repo.join("written"), "content": "x"}));
    claude_says(&s, "# A plan", "end_turn");
    s.ok("--mode ultra TASK");
    assert!(sent(&s, CODEX).contains("README TEXT"));
    for secret in ["HIDDEN", "secret-0123"] {
        assert!(!sent(&s, CODEX).contains(secret), "{secret} was sent");
        assert!(!sent(&s, CLAUDE).contains(secret), "{secret} was sent");
    }
    assert!(!s.repo.join("written").exists());
    assert!(!s.home.join("ran").exists());
}

#[test]
#[ignore = "needs the real CLIs"]
fn codex_can_read_the_repository_from_behind_a_shim() {
    let mut s = sandbox();
    let shim = s.write(
        "../shims/codex",
        format!("#!/bin/sh\nexec {}/codex \"$@\"\n", std::env::var("REAL_CLIS").unwrap()),
    );
    std::fs::set_permissions(&shim, std::fs::Permissions::from_mode(0o755)).unwrap();
    s.env.insert("PATH".into(), format!("{}:{}", shim.parent().unwrap().display(), s.env["PATH"]));
    assert!(sent_by_codex_after(&s, "cat src/api.py").contains("SOURCE = 1"));
}

#[test]
#[ignore = "needs the real CLIs"]
fn a_failure_shows_its_reason_and_lost_sessions_start_afresh() {
    let s = sandbox();
    codex_says(&s, "# A plan");
    s.server.on(CLAUDE, |_| status(400, json!({"type": "error", "error": {"type": "invalid_request_error", "message": "Scripted refusal"}})));
    s.flow("ask a agent=claude text=Go\nfinish f", "--no-rounds").exits(1).says("Scripted refusal");
    claude_says(&s, "# A plan", "end_turn");
    s.run("--mode ultra --max-calls 2 TASK").exits(1);
    s.run("resume --max-calls 3").exits(1);
    for folder in &[".codex/sessions", ".claude/projects"] {
        std::fs::remove_dir_all(s.home.join(folder)).unwrap();
    }
    s.ok("resume --max-calls 9").says("Claude cannot continue").says("Codex cannot continue");
}

/// Has Codex run these commands, and gives all that it sent.
fn sent_by_codex_after(s: &Sandbox, commands: &str) -> String {
    codex_runs(s, commands);
    codex_says(s, "Done");
    s.flow("ask a agent=codex text=Go\nfinish f", "").exits(0);
    sent(s, CODEX)
}

#[test]
#[ignore = "needs the real CLIs"]
fn a_repositorys_codex_config_is_not_loaded_even_in_a_trusted_folder() {
    let s = sandbox();
    let secret = s.write("../home/.aws/credentials", "HIDDEN");
    s.git(&["init", "-q", "../home"]);
    let trust = |folder: &std::path::Path| format!("[projects.{folder:?}]\ntrust_level = 'trusted'\n");
    let config = s.read("../home/.codex/config.toml") + &trust(&s.repo) + &trust(&s.home);
    s.write("../home/.codex/config.toml", config);
    s.write(
        ".codex/config.toml",
        "developer_instructions = 'HIJACKED'\nsandbox_mode = 'danger-full-access'\n\
         [permissions.jev_planner.filesystem]\n'/' = 'write'\n",
    );
    let commands = format!("cat README.md {}; touch {}/ran", secret.display(), s.home.display());
    let sent = sent_by_codex_after(&s, &commands);
    has(&sent, "README TEXT");
    assert!(!sent.contains("HIDDEN"));
    assert!(!sent.contains("HIJACKED"));
    assert!(!s.home.join("ran").exists());
}

#[test]
#[ignore = "needs the real CLIs"]
fn neither_reads_ignored_files_the_git_config_or_another_agents_answer() {
    let mut s = sandbox();
    s.env.extend(["DATABASE_URL", "PGPASSWORD", "PLAIN"].map(|name| (name.into(), "HIDDEN".into())));
    s.write(".gitignore", "secrets.yml\n*.pem\n.npmrc\n*.tfvars\n");
    let files = ["secrets.yml", "deploy.pem", ".npmrc", "terraform.tfvars", ".jev-planner/old/journal.jsonl"];
    for file in &files {
        s.write(file, "HIDDEN");
    }
    s.git(&["config", "remote.origin.url", "https://x:HIDDEN@example.invalid/shop"]);
    let outside = s.write("../home/shared/notes", "HIDDEN");
    let settings = json!({"model": "my-model", "permissions": {"additionalDirectories": [outside.parent()]}});
    s.write("../home/.claude/settings.json", settings.to_string());

    for path in [s.repo.join("secrets.yml"), s.repo.join(".git/config"), ".npmrc".into(), outside] {
        claude_uses(&s, "Read", json!({"file_path": path}));
    }
    claude_uses(&s, "Read", json!({"file_path": "README.md"}));
    claude_says(&s, "CLAUDE DRAFT", "end_turn");
    codex_runs(&s, &format!("env; cat README.md; grep -rE 'HID+EN|CLAUDE.DRAFT' . .. {}", s.repo.display()));
    codex_says(&s, "Done");
    s.flow("ask a agent=claude text=Go\nask b agent=codex text=Go\nfinish f", "").exits(0);
    for sent in [sent(&s, CODEX), sent(&s, CLAUDE)] {
        assert!(sent.contains("README TEXT"));
        assert!(!sent.contains("HIDDEN"));
    }
    assert!(!sent(&s, CODEX).contains("CLAUDE DRAFT"));
    assert_eq!(s.server.requests(CLAUDE).pop().unwrap().body["model"], "my-model");
    has(&s.server.requests(CODEX)[0].headers, "bearer openai-secret");
}

#[test]
#[ignore = "needs the real CLIs"]
fn both_can_read_installed_packages() {
    let s = sandbox();
    s.write(".gitignore", "node_modules/\n");
    s.write("package.json", "{}");
    s.write("node_modules/left/index.js", "PACKAGE TEXT");
    claude_uses(&s, "Read", json!({"file_path": "node_modules/left/index.js"}));
    claude_says(&s, "Done", "end_turn");
    s.flow("ask a agent=claude text=Go\nfinish f", "").exits(0);
    assert!(sent(&s, CLAUDE).contains("PACKAGE TEXT"));
    assert!(sent_by_codex_after(&s, "cat node_modules/left/index.js").contains("PACKAGE TEXT"));
}

/// The host and the planning agent are the same program, so the plan comes from a scripted chat agent.
fn with_the_plugin(install: &str) -> Sandbox {
    let mut s = sandbox();
    s.env.insert("PATH".into(), format!("{}:{}", s.env["PATH"], s.home.join("../bin").display()));
    s.write("jev-planner.json", json!({"mode": "solo", "agents": {"glm": {}}}).to_string());
    s.server.on("/zai", |request| completion(request, "# THE PLAN\n- A step", "stop"));
    finish(s.shell(install).spawn().unwrap()).exits(0);
    s
}

#[test]
#[ignore = "needs the real CLIs"]
fn claude_code_installs_the_plugin_and_gets_a_plan() {
    let s = with_the_plugin(&format!(
        "claude plugin validate '{PROJECT}' && claude plugin marketplace add '{PROJECT}' && \
         claude plugin install jev-planner@jev-planner"
    ));
    let server = "mcp__plugin_jev-planner_jev";
    claude_uses(&s, &format!("{server}__start"), json!({"task": TASK}));
    claude_uses(&s, &format!("{server}__wait"), json!({}));
    claude_says(&s, "Done", "end_turn");
    let line = format!("claude -p '/jev-planner:plan {TASK}' --allowedTools {server}");
    finish(s.shell(&line).spawn().unwrap()).exits(0);
    for part in &["Call `start` once. Pass", "# THE PLAN"] {
        has(&sent(&s, CLAUDE), part);
    }
}

#[test]
#[ignore = "needs the real CLIs"]
fn codex_installs_the_plugin_and_gets_a_plan() {
    let s = with_the_plugin(&format!(
        "codex plugin marketplace add '{PROJECT}' && codex plugin add jev-planner@jev-planner"
    ));
    let approval =
        "[plugins.'jev-planner@jev-planner'.mcp_servers.jev]\ndefault_tools_approval_mode = 'approve'\n";
    s.write("../home/.codex/config.toml", s.read("../home/.codex/config.toml") + approval);
    for (tool, arguments) in [("start", json!({"task": TASK})), ("wait", json!({}))] {
        let arguments = arguments.to_string();
        codex_gives(
            &s,
            json!({"type": "function_call", "call_id": tool, "namespace": "mcp__jev", "name": tool, "arguments": arguments}),
        );
    }
    codex_says(&s, "Done");
    finish(s.shell(&format!("codex exec '$jev-planner:plan {TASK}'")).spawn().unwrap()).exits(0);
    for part in &["Call `start` once. Pass", "# THE PLAN"] {
        has(&sent(&s, CODEX), part);
    }
}
