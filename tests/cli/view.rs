//! Agents work in a private copy of the repository.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::support::*;

const LIST: &str = "find . ! -type d | sort >$call/files";

/// The files that an agent finds, in a run with these flags.
fn seen(s: &Sandbox, flags: &str) -> Vec<String> {
    s.write("../home/w.kdl", "workflow w { ask a agent=claude text=Go; finish f }");
    let call = format!("claude.{}", s.spent().0 + 1);
    s.step(&call, LIST);
    s.ok(&format!("-w ../home/w.kdl {flags} TASK"));
    s.logged(&call, "files").lines().map(|line| line[2..].to_owned()).collect()
}

fn views(s: &Sandbox) -> Vec<PathBuf> {
    let views = fs::read_dir(s.home.join(".cache/jev-planner/views"));
    views.into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

fn is_private(path: &Path) -> bool {
    fs::metadata(path).unwrap().permissions().mode() & 0o077 == 0
}

#[test]
fn it_holds_what_git_does_not_ignore_and_no_link_that_leads_elsewhere() {
    let s = Sandbox::new();
    for path in ["private/deploy.pem", "untracked.py", "deep/.env.local", "../home/notes"] {
        s.write(path, "x");
    }
    s.link("inner", "src/api.py");
    s.link("outer", s.home.join("notes"));
    s.link("ignored", "private/deploy.pem");
    s.link("token", ".git/config");
    let expected = [".gitignore", "README.md", "inner", "src/api.py", "untracked.py"];
    assert_eq!(seen(&s, "--events events.jsonl"), expected);
    fs::remove_file(s.repo.join("events.jsonl")).unwrap();
    assert_eq!(seen(&s, ""), expected, "an earlier run's journal is there");
    assert_eq!(views(&s), [] as [PathBuf; 0]);
}

#[test]
fn a_subfolder_gets_its_own_files_and_the_guidance_above_it() {
    let s = Sandbox::new();
    s.write("other/large.py", "x");
    s.step(
        "claude.1",
        "find .. -type f | sort >$call/files; text=\"See $PWD/api.py and ${PWD%/*}/README.md\"",
    );
    let ran = s.flow("ask a agent=claude text=Go into=x\nfinish f output=\"{{ x }}\"", "--cwd src").exits(0);
    assert_eq!(s.logged("claude.1", "files"), "../README.md\n../src/api.py\n");
    assert_eq!(ran.stdout, "See api.py and ../README.md\n");
}

#[test]
fn installed_packages_can_be_read_and_a_huge_file_is_not_copied() {
    let s = Sandbox::new();
    s.write(".gitignore", "node_modules/\n");
    s.write("package.json", "{}");
    s.write("node_modules/left/index.js", "PACKAGE");
    fs::File::create(s.repo.join("data.bin")).unwrap().set_len(1 << 30).unwrap();
    s.step("claude.1", "cat node_modules/left/index.js data.bin >$call/read");
    s.flow("ask a agent=claude text=Go\nfinish f", "").exits(0);
    has(&s.logged("claude.1", "read"), "PACKAGE[This file has 1073741824 bytes");
}

#[test]
fn edits_during_a_run_stay_apart_but_a_programs_work_is_seen() {
    let s = Sandbox::new();
    s.step("claude.1", "echo EDITED >$HOME/../repo/src/api.py; echo x >written");
    s.step("claude.2", "cat src/api.py >$call/read");
    s.step("claude.3", "cat built.txt >$call/read");
    let stages = "ask a agent=claude text=A\nask b agent=claude text=B\n\
        exec e \"sh\" \"-c\" \"echo BUILT >built.txt\"\nask c agent=claude text=C\nfinish f";
    s.flow(stages, "--allow-exec").exits(0);
    assert_eq!([s.logged("claude.2", "read"), s.logged("claude.3", "read")], ["SOURCE = 1\n", "BUILT\n"]);
    assert!(!s.repo.join("written").exists());
}

#[test]
fn resume_goes_on_in_the_runs_own_view() {
    let s = Sandbox::new();
    s.run("--max-calls 2 TASK").exits(1);
    assert!(is_private(&views(&s)[0]));
    assert!(is_private(&s.runs()[0]));
    s.write("src/api.py", "SOURCE = 2\n");
    s.step("codex.2", "cat src/api.py >$call/read");
    let result = s.ok("resume --max-calls 9 --json").says("src/api.py").json();
    assert_eq!(s.logged("codex.2", "read").as_str(), "SOURCE = 1\n");
    assert_eq!(result["cost"].get("staleCalls"), None);
    assert_eq!(s.logged("codex.2", "folder"), s.logged("codex.1", "folder"));
    assert_eq!(views(&s).len(), 0);
}

#[test]
fn without_its_view_a_run_goes_on_only_with_the_same_files() {
    let s = Sandbox::new();
    s.run("--mode ultra --max-calls 2 TASK").exits(1);
    fs::remove_dir_all(&views(&s)[0]).unwrap();
    s.run("resume --max-calls 4").exits(1).says("budget");
    fs::remove_dir_all(&views(&s)[0]).unwrap();
    s.write("src/api.py", "SOURCE = 2\n");
    s.refused("resume --max-calls 9", "src/api.py").says("--allow-stale");
    assert_eq!(
        s.ok("resume --max-calls 9 --allow-stale --json").json()["cost"]["staleFiles"],
        json!(["src/api.py"])
    );
}

#[test]
fn no_view_is_made_when_no_agent_can_read() {
    let s = Sandbox::new();
    s.flow("read r path=\"README.md\" into=x\nfinish f", "").exits(0);
    assert!(!s.home.join(".cache").exists());
}

#[test]
fn git_runs_nothing_that_a_repository_configures() {
    let s = Sandbox::new();
    s.commit(".");
    let spy = s.program("spy", "echo >>$HOME/ran; cat");
    for setting in ["filter.x.clean", "filter.x.process", "core.fsmonitor", "core.pager", "diff.external"] {
        s.git(&["config", setting, spy.to_str().unwrap()]);
    }
    s.write(".gitattributes", "* filter=x\n");
    s.write("src/api.py", "SOURCE = 2\n");
    s.ok("--agents claude,glm TASK");
    s.ok("rerun");
    assert!(!s.home.join("ran").exists());
}

#[test]
fn an_empty_git_folder_above_and_a_conflict_work_as_they_do_for_git() {
    let s = Sandbox::new();
    let blob = s.git(&["hash-object", "README.md"]);
    let sides: String = (1..4).map(|side| format!("100644 {} {side}\tclash.md\n", blob.trim())).collect();
    s.write("../home/sides", sides);
    s.write("clash.md", "<<<<<<<\n");
    finish(s.shell("git update-index --index-info <$HOME/sides").spawn().unwrap()).exits(0);
    assert_eq!(seen(&s, ""), [".gitignore", "README.md", "clash.md", "src/api.py"]);

    fs::remove_dir_all(s.repo.join(".git")).unwrap();
    fs::create_dir(s.repo.join("../.git")).unwrap();
    assert_eq!(seen(&s, ""), [".gitignore", "README.md", "clash.md", "src/api.py"]);
}

#[test]
fn a_configured_runs_folder_is_ignored_by_git_and_hidden_from_agents() {
    let s = Sandbox::new();
    s.write("jev-planner.json", json!({"runsDir": "plans/runs"}).to_string());
    s.ok("TASK");
    s.step("claude.2", LIST);
    s.ok("TASK");
    lacks(&s.git(&["status", "--short", "-uall"]), "plans/");
    lacks(&s.logged("claude.2", "files"), "plans/");
}

#[test]
fn an_old_cli_or_a_sandbox_that_cannot_start_is_found_before_paying() {
    for (file, text, remedy) in [
        ("codex-version", "codex-cli 0.147.9", "npm install -g @openai/codex"),
        ("sandbox-error", "bwrap: No permissions to create new namespace", "user namespaces"),
    ] {
        let s = Sandbox::new();
        s.write(&format!("../home/{file}"), text);
        s.refused("TASK", text).says(remedy);
        has(&s.run("doctor").exits(1).stdout, remedy);
    }
}

#[test]
fn inside_codexs_own_sandbox_the_network_is_blamed_and_not_the_timeout() {
    let mut s = Sandbox::new();
    s.env.insert("CODEX_SANDBOX_NETWORK_DISABLED".into(), "1".into());
    s.step("claude.1", "sleep 600");
    let ran =
        s.flow("ask a agent=claude text=Go\nfinish f", "--timeout 0.5").exits(1).says("Codex's own sandbox");
    lacks(&ran.stderr, "allows longer");
}

#[test]
fn a_branch_cannot_stop_ignoring_a_file() {
    let private = ["deep/key.pem", "private/notes.md", "scratch.txt", ":odd[1].pem"];
    for default_branch in ["main", "ours"] {
        let s = Sandbox::new();
        s.git(&["checkout", "-qb", default_branch]);
        s.write(".gitignore", "private/\n*.pem\n");
        s.write(".git/info/exclude", "scratch.txt\n");
        s.commit(".");
        s.git(&["checkout", "-qb", "theirs"]);
        s.write(".gitignore", "!scratch.txt\n");
        s.write("tracked.pem", "Theirs");
        s.commit(".");
        s.write("new.py", "Mine");
        for path in private {
            s.write(path, "HIDDEN");
            s.flow(&format!("read r path=\"{path}\" into=x\nfinish f"), "").exits(2).says("git ignores it");
        }
        let public = [".gitignore", "README.md", "flow.kdl", "new.py", "src/api.py", "tracked.pem"];
        assert_eq!(seen(&s, ""), public);
        s.git(&["add", "-N", "."]);
        assert_eq!(seen(&s, ""), public);
        s.piped("-w pr-review", s.git(&["diff"]).as_bytes()).exits(2).says("may hold secrets");
    }
}

#[test]
fn the_remote_says_which_branch_is_the_default() {
    let s = Sandbox::new();
    s.git(&["checkout", "-qb", "stable"]);
    s.commit(".");
    s.git(&["update-ref", "refs/remotes/origin/stable", "HEAD"]);
    s.git(&["symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/stable"]);
    s.git(&["checkout", "-qb", "main"]);
    s.git(&["branch", "-qD", "stable"]);
    s.git(&["rm", "-q", ".gitignore"]);
    s.commit(".");
    s.write("private/notes.md", "HIDDEN");
    assert_eq!(seen(&s, ""), ["README.md", "src/api.py"]);
}

#[test]
fn a_subfolder_of_a_download_keeps_to_the_rules_above_it() {
    let s = Sandbox::new();
    fs::remove_dir_all(s.repo.join(".git")).unwrap();
    s.write("src/private/notes.md", "HIDDEN");
    assert_eq!(seen(&s, "--cwd src"), ["api.py"]);
}

#[test]
fn one_line_says_what_else_the_view_lacks() {
    let s = Sandbox::new();
    lacks(&s.ok("TASK").stderr, "lacks");
    s.write("other/deep/a.py", "x");
    s.write("other/b.py", "x");
    s.write("src/lib/x", "x");
    s.git(&["init", "-q", "src/lib"]);
    s.commit("src/lib");
    s.commit(".");
    s.git(&["sparse-checkout", "set", "src"]);
    fs::remove_dir_all(s.repo.join("src/lib")).unwrap();
    fs::create_dir(s.repo.join("src/lib")).unwrap();
    s.git(&["init", "-q", "theirs"]);
    s.link("outer", &s.home);
    fs::File::create(s.repo.join("data.bin")).unwrap().set_len(1 << 30).unwrap();
    s.ok("-q TASK").says(
        "lacks paths outside the sparse checkout (other); submodules that are not checked out (src/lib); \
         nested clones (theirs); links that lead out of it (outer); the content of files above 16 MiB (data.bin)\n",
    );
    s.ok("--cwd src TASK").says("lacks submodules that are not checked out (lib)\n");
}

#[test]
fn a_journal_hides_only_the_untracked_files_of_a_real_run() {
    let s = Sandbox::new();
    s.write("src/journal.jsonl", "{\"format\":\"csv\",\"rows\":3}\n");
    s.write("src/new.py", "x");
    let expected = [".gitignore", "README.md", "src/api.py", "src/journal.jsonl", "src/new.py"];
    assert_eq!(seen(&s, "--rounds-dir out/first"), expected);
    assert_eq!(seen(&s, ""), expected);

    s.write("src/journal.jsonl", s.read("out/first/journal.jsonl"));
    assert_eq!(seen(&s, ""), [".gitignore", "README.md", "src/api.py"]);
    s.ok("TASK").says("untracked files beside a run's journal (out/first, src)");
}

#[test]
fn a_folder_whose_files_are_all_hidden_is_refused() {
    let s = Sandbox::new();
    s.write(".gitignore", "*\n");
    s.write("projects/shop/app/main.py", "x");
    s.refused("--cwd projects/shop TASK", "projects/shop/app/main.py").says("git init");
    s.git(&["init", "-q", "projects/shop"]);
    s.ok("--cwd projects/shop TASK");
    s.write(".gitignore", "");
    s.refused("--cwd projects TASK", "they would see no file");
}

#[test]
fn an_empty_folder_can_be_planned() {
    let s = Sandbox::new();
    s.write("new/.env", "HIDDEN");
    s.write("new/.gitignore", "node_modules\n");
    s.write("new/node_modules/left/index.js", "x");
    fs::create_dir(s.repo.join("new/src")).unwrap();
    s.ok("--cwd new --rounds-dir first TASK");
    finish(s.shell("cd new; jev-planner 'A new task' >PLAN.md").spawn().unwrap()).exits(0);
}

#[test]
fn without_git_a_chat_agents_snapshot_has_the_views_files() {
    let s = Sandbox::new();
    fs::remove_dir_all(s.repo.join(".git")).unwrap();
    s.write("private/notes.md", "x");
    s.ok("--mode solo -a openai TASK");
    let sent = s.server.requests("/openai")[0].body.to_string();
    has(&sent, "README TEXT");
    has(&sent, "src/api.py");
    lacks(&sent, "notes.md");
}
