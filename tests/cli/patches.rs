//! Writing stages: what goes into a patch, and that a patch is a value like any other.

use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;
use serde_json::json;

use crate::support::building::*;
use crate::support::chat::*;
use crate::support::*;

const TWICE: &str = r#"
    ask make agent=kimi text=Go writes=#true into=made
    exec test sh check.sh on="{{ made.patch }}" any-code=#true into=tested
    ask mend agent=kimi text="It gave {{ tested.code }}" writes=#true on="{{ made.patch }}" into=mended
    finish done output="{{ mended.patch }}"
"#;

fn last_prompt(s: &Sandbox) -> String {
    let request = s.server.requests(KIMI).pop().unwrap();
    request.body["messages"].as_array().unwrap().last().unwrap()["content"].to_string()
}

#[test]
fn a_patch_applies_to_the_byte_whatever_the_files_hold() {
    let Some(s) = Sandbox::confining() else { return };
    s.write("windows.txt", "one\r\ntwo\r\n");
    s.write("latin.txt", b"caf\xe9\n");
    s.write("compose.yml", "key: ZAI-secret-0123456789\nport: 1\n");
    s.write("old name.txt", "old");
    s.link("guide", "README.md");
    s.commit(".");
    let commands = r#"printf 'th\351\n' >>latin.txt; printf '\033[31m\n' >red; printf '\0\1' >z.bin; chmod +x check.sh;
        mv 'old name.txt' 'née "x".txt'; : >empty; ln -sf PLAN.md guide; rm -r src; echo file >src"#;
    let tools = vec![
        edits("windows.txt", "one\ntwo", "1\n2"),
        edits("compose.yml", "port: 1", "port: 2"),
        runs(commands),
    ];
    let patch = s.patch_after(tools).exits(0).stdout;
    has(&patch, "-two\r\n+1\r\n");
    lacks(&(s.journal() + &patch), "ZAI-secret");
    assert_eq!(s.ok("show").stdout, patch);
    s.git_apply(&patch);

    let expected: [(&str, &[u8]); 9] = [
        ("windows.txt", b"1\r\n2\r\n"),
        ("latin.txt", b"caf\xe9\nth\xe9\n"),
        ("compose.yml", b"key: ZAI-secret-0123456789\nport: 2\n"),
        ("red", b"\x1b[31m\n"),
        ("z.bin", b"\0\x01"),
        ("née \"x\".txt", b"old"),
        ("empty", b""),
        ("guide", b"# Plan\n\n1. Set SOURCE to 2.\n"),
        ("src", b"file\n"),
    ];
    for (path, content) in expected {
        assert_eq!(std::fs::read(s.repo.join(path)).unwrap(), content, "{path}");
    }
    assert_ne!(s.repo.join("check.sh").metadata().unwrap().permissions().mode() & 0o100, 0);
}

#[test]
fn random_edits_come_back_whole() {
    let Some(s) = Sandbox::confining() else { return };
    let mut rng = fastrand::Rng::with_seed(27);
    let pieces = [
        "a",
        "b\n",
        "\n",
        "\r\n",
        "\r",
        " ",
        "é",
        "\u{202e}",
        "\u{c}",
        "diff --git a/x b/x\n",
        "-- \n",
        "\\",
    ];
    let mut text = || (0..rng.usize(0..12)).map(|_| *rng.choice(&pieces).unwrap()).collect::<String>();
    let changes: Vec<_> = (0..40).map(|number| (format!("random/{number}"), text(), text())).collect();
    for (path, before, _) in &changes {
        s.write(path, before);
    }
    let patch =
        s.patch_after(changes.iter().map(|(path, _, after)| writes(path, after)).collect()).exits(0).stdout;
    s.git_apply(&patch);
    for (path, _, after) in &changes {
        assert_eq!(&s.read(path), after, "{path}");
    }
}

#[test]
fn a_repositorys_attributes_and_ignored_files_have_no_part_in_it() {
    let Some(s) = Sandbox::confining() else { return };
    s.write(".gitattributes", "*.py -diff ident text eol=crlf\n");
    s.write(".git/info/exclude", "*.log\n");
    let commands =
        "echo x >a.log; mkdir private __pycache__; echo x >private/x; echo x >__pycache__/x; : >.gitignore";
    let patch = s.patch_after(vec![edits("src/api.py", "1", "2"), runs(commands)]).exits(0).stdout;
    has(&patch, "+SOURCE = 2\n");
    assert_eq!(patch.matches("diff --git").count(), 2, "{patch}");
}

#[test]
fn what_a_patch_cannot_hold_is_taken_back_and_named_in_a_repair() {
    let Some(s) = Sandbox::confining() else { return };
    s.link("elsewhere", &s.home);
    s.write("private/key", "HIDDEN");
    let ran = s.home.join("ran");
    let cases = [
        ("ln -s /etc/passwd link".into(), "`link` is a link that leads out"),
        ("ln -s ../.. src/up".into(), "`src/up` is a link that leads out"),
        ("mkdir private; touch private/key; ln -s private/key key".into(), "`key` is a link that leads out"),
        (
            format!("git init -q sub; git -C sub config core.fsmonitor 'touch {}'", ran.display()),
            "is a nested repository",
        ),
        ("echo x >.env.local".into(), "`.env.local` has a name that is kept from agents"),
        ("mkdir elsewhere; echo x >elsewhere/.profile".into(), "that agents are not shown"),
        ("rm README.md; mkfifo README.md".into(), "`README.md` is no file"),
        ("truncate -s 1G huge".into(), "`huge` would take the changed files past 16 MiB"),
    ];
    for (command, complaint) in cases {
        let command: String = command;
        let patch = s.patch_after(vec![edits("src/api.py", "1", "2"), runs(&command)]).exits(0).stdout;
        has(&last_prompt(&s), complaint);
        has(&patch, "+SOURCE = 2");
        assert_eq!(patch.matches("diff --git").count(), 1, "{patch}");
    }
    assert!(!ran.exists());

    s.server.forget(KIMI);
    s.works(KIMI, vec![runs("ln -s / root")]).works(KIMI, vec![runs("ln -s / root")]);
    s.writing_stage("").exits(1).says("still unusable after one repair");
}

#[test]
fn from_a_subfolder_a_patch_has_paths_from_the_root_and_stays_inside() {
    let Some(s) = Sandbox::confining() else { return };
    s.works(KIMI, vec![edits("api.py", "1", "2"), runs("echo x >../new; mkdir private; echo x >private/x")]);
    let patch = s.writing_stage("--cwd src").exits(0).stdout;
    assert!(patch.starts_with("diff --git a/src/api.py"), "{patch}");
    assert_eq!(patch.matches("diff --git").count(), 1, "{patch}");
    has(&last_prompt(&s), "`new` lies outside the folder");
}

#[test]
fn the_tools_see_each_others_changes_and_name_a_mistake() {
    let Some(s) = Sandbox::confining() else { return };
    let tools = vec![
        writes("src/deep/new.py", "NEW = 1\nNEW = 1\n"),
        runs("rm README.md; git status --short"),
        ("list_files", json!({"glob": "*"})),
        ("search", json!({"pattern": "NEW"})),
        edits("src/deep/new.py", "NEW", "OLD"),
        edits("src/deep/new.py", "ABSENT", ""),
    ];
    s.patch_after(tools).exits(0);
    let told = s.told();
    assert_eq!(told[1], "D README.md\n?? src/deep/\n[Exit code 0.]");
    has(&told[2], "src/deep/new.py");
    lacks(&told[2], "README.md");
    has(&told[3], "src/deep/new.py:2");
    has(&told[4], "2 times");
    has(&told[5], "is not in the file");
}

#[test]
fn a_reader_on_a_patch_sees_it_and_gets_no_tool_to_write() {
    let Some(s) = Sandbox::confining() else { return };
    s.works(KIMI, vec![edits("src/api.py", "1", "2")]);
    s.works(GLM, vec![("read_file", json!({"path": "src/api.py"})), runs("true")]);
    let stages = "ask a agent=kimi text=Go writes=#true into=made\nask b agent=glm text=Look on=\"{{ made.patch }}\"\nfinish f";
    s.flow(stages, "-a kimi,glm").exits(0);
    let request = s.server.requests(GLM).pop().unwrap();
    has(&results(&request)[0], "SOURCE = 2");
    has(&results(&request)[1], "no such tool");
    lacks(&request.body["tools"].to_string(), "write_file");
}

#[test]
fn a_patch_survives_a_kill_and_a_resume_needs_no_flag() {
    let Some(s) = Sandbox::confining() else { return };
    s.write("check.sh", "sleep 2; grep -q '= 2' src/api.py\n");
    s.works(KIMI, vec![edits("src/api.py", "1", "2")]).works(KIMI, vec![writes("more", "x\n")]);
    s.write("flow.kdl", format!("workflow flow {{{TWICE}}}"));
    let run = s.start("-w flow.kdl -a kimi TASK");
    wait_until(|| s.journal().contains("\"exec\":{"));
    signal(&run, Signal::KILL);
    finish(run);

    let patch = s.ok("resume").stdout;
    has(&patch, "+SOURCE = 2");
    has(&patch, "b/more");
    assert_eq!(s.spent(), (4, 0));
    assert_eq!(std::fs::read_dir(s.home.join(".cache/jev-planner/views")).unwrap().count(), 0);
}

#[test]
fn a_call_that_failed_halfway_goes_on_from_its_changes() {
    let Some(s) = Sandbox::confining() else { return };
    s.server.on(KIMI, |_| calling(&[edits("src/api.py", "1", "2")])).on(KIMI, |_| status(401, "{}"));
    s.writing_stage("").exits(1);
    s.server.forget(KIMI).on(KIMI, |_| saying(""));
    has(&s.ok("resume").stdout, "+SOURCE = 2");
    assert_eq!(s.told(), ["Done."]);
}

#[test]
fn the_patch_that_a_call_starts_on_is_part_of_its_identity() {
    let Some(s) = Sandbox::confining() else { return };
    let stages = TWICE.replace("text=\"It gave {{ tested.code }}\"", "text=Again session=fresh");
    s.works(KIMI, vec![edits("src/api.py", "1", "2")]);
    let first = s.flow(&stages, "-a kimi").exits(0).stdout;
    s.refused("rerun", "--allow-exec");
    assert_eq!(s.ok("rerun -w flow.kdl --offline").says("paid for 0").stdout, first);

    s.server.forget(KIMI);
    s.works(KIMI, vec![edits("src/api.py", "1", "3")]);
    has(&s.ok("rerun -w flow.kdl --from make").says("paid for 2").stdout, "+SOURCE = 3");
}

#[test]
fn a_cli_writes_only_if_its_entry_says_how_and_keeps_its_work_through_a_timeout() {
    let Some(s) = Sandbox::confining() else { return };
    let program = s.program(
        "editor",
        "echo \"$1 $GIT_DIR\" >>made; if [ -e \"$HOME/slow\" ]; then sleep 60; fi; echo Done",
    );
    let entry =
        |args: &str| s.providers(&format!("cli kimi program={:?} {{ {args} }}", program.to_str().unwrap()));
    entry("args \"read\"");
    s.writing_stage("").exits(2).says("its entry has no `args … writes=#true`");

    entry("args \"read\" writes=#false; args \"{{ run_server[1] }}\" writes=#true");
    let slow = s.write("../home/slow", "");
    s.writing_stage("--timeout 1").exits(1).says("timed out");
    std::fs::remove_file(slow).unwrap();
    has(&s.ok("resume --timeout 60").stdout, "+mcp /dev/null\n+mcp /dev/null\n");
    assert!(!s.repo.join("made").exists());
}

#[test]
fn mistakes_with_patches_are_found_before_any_call() {
    let s = Sandbox::new();
    let cases = [
        ("ask a text=Go into=made\nexec e ls on=\"{{ made.codex.patch }}\"", "has no field"),
        ("ask a text=Go writes=#true into=made\nexec e ls on=\"{{ made.codex }}\"", "text"),
        ("exec e ls on=main", "this is no patch"),
        ("exec e ls on=\"\" { key ZAI_API_KEY }", "`key` does not go with `on=`"),
        ("ask a text=Go writes=#true { returns { text patch } }", "this field name is taken"),
    ];
    for (stages, message) in cases {
        s.flow(&format!("{stages}\nfinish f"), "").exits(2).says(message);
    }
    s.write("flow.kdl", "workflow f {\nask a agent=codex text=Go writes=#true into=made\nexec e ls on=\"{{ made.prose }}\"\nfinish f\n}");
    has(&s.run("check flow.kdl").stdout, "a patch, such as the `patch` of an answer");
    s.write("flow.test.yaml", "task: Go\nanswers: { a: { codex: { patch: words } } }");
    has(&format!("{:?}", s.run("test flow.test.yaml")), "is no diff");
    assert_eq!(s.spent(), (0, 0));
}
