//! A person's turn, in a pseudo-terminal and with nobody there.

use std::io::{Read, Write};
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::support::*;

const FLOW: &str = r#"human approve text="SHIP IT?" into=d { option yes "Go on"; option no }
finish done output="GOT {{ d.choice }}/{{ d.comment }}""#;

/// Types each reply once its cue is on the screen. Gives the exit code and the screen.
fn at_a_terminal(stages: &str, replies: &[(&str, &str)]) -> (i32, String) {
    let mut s = Sandbox::new();
    s.write("flow.kdl", format!("workflow flow {{\n{stages}\n}}"));
    s.step("codex.1", "sleep 30");
    s.program("editor", r#"echo "$1 TEXT" >"$2""#);
    s.env.extend(
        [("EDITOR", "editor LONG"), ("TERM", "xterm")].map(|(name, value)| (name.into(), value.into())),
    );
    let script = which::which("script").unwrap();
    let line = if cfg!(target_os = "linux") {
        format!("exec {} -qec 'exec jev-planner -w flow.kdl Ship this' /dev/null", script.display())
    } else {
        format!("exec {} -q /dev/null jev-planner -w flow.kdl Ship this", script.display())
    };
    let mut child = s.shell(&line).stdin(Stdio::piped()).spawn().unwrap();
    let mut keys = child.stdin.take().unwrap();
    let mut output = child.stdout.take().unwrap();
    let screen = Arc::new(Mutex::new(String::new()));
    let reader = std::thread::spawn({
        let screen = screen.clone();
        let mut chunk = [0; 4096];
        move || {
            while let Ok(length @ 1..) = output.read(&mut chunk) {
                *screen.lock().unwrap() += &String::from_utf8_lossy(&chunk[..length]);
            }
        }
    });
    let mut seen = 0;
    for (cue, reply) in replies {
        wait_until(|| screen.lock().unwrap()[seen..].contains(cue));
        seen += screen.lock().unwrap()[seen..].find(cue).unwrap() + cue.len();
        keys.write_all(reply.as_bytes()).unwrap();
    }
    let code = exit_code(&mut child);
    reader.join().unwrap();
    (code, screen.lock().unwrap().clone())
}

#[test]
fn a_line_can_be_edited_and_a_wrong_choice_is_explained() {
    let replies = [
        ("Your choice", "maybe\r"),
        ("`yes`, `no`", ""),
        ("Your choice", "o\x1b[Dn\r"),
        ("A comment", "e\r"),
    ];
    let (code, screen) = at_a_terminal(FLOW, &replies);
    assert_eq!(code, 0, "{screen}");
    has(&screen, "GOT no/LONG TEXT");
}

#[test]
fn ctrl_c_interrupts_and_decides_nothing() {
    for replies in [&[("Your choice", "\x03")][..], &[("Your choice", "1\r"), ("A comment", "\x03")]] {
        let (code, screen) = at_a_terminal(FLOW, replies);
        assert_eq!(code, 130, "{screen}");
        has(&screen, "jev-planner resume");
    }
}

/// The echo would wrap to a new line, and the spinner's first line would then not be cleared.
#[test]
fn ctrl_c_is_not_echoed_under_the_spinner() {
    let (code, screen) = at_a_terminal("ask a agent=codex text=Go\nfinish f", &[("Codex", "\x03")]);
    assert_eq!(code, 130, "{screen}");
    lacks(&screen, "^C");
}

#[test]
fn with_nobody_to_ask_the_question_is_printed() {
    let s = Sandbox::new();
    s.flow(FLOW, "").exits(1).says("SHIP IT?").says("Go on");
    let question = json!({"stage": "approve", "text": "SHIP IT?", "options": {"yes": "Go on", "no": ""}});
    assert_eq!(s.run("resume --json").exits(1).json(), json!({"state": "waiting", "question": question}));
}

#[test]
fn the_start_of_a_name_will_do_if_only_one_starts_so() {
    let s = Sandbox::new();
    let stages = r#"human ok text=Go into=d { option yes; option no; option not_yet }; finish f output="{{ d.choice }}""#;
    assert_eq!(s.flow(stages, "--answer ok=Y").exits(0).stdout, "yes\n");
    assert_eq!(s.flow(stages, "--answer ok=no").exits(0).stdout, "no\n");
    s.flow(stages, "--answer ok=n").exits(2).says("has no option `n`");
}
