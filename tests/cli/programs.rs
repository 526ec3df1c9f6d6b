//! Where an `exec` stage runs, what it needs, and when it runs again.

use crate::support::*;

const ASK: &str = "ask a agent=codex text=Go into=x { returns { bool ok } }";

fn answering(is_ok: bool) -> Sandbox {
    let s = Sandbox::new();
    s.answer_with("codex.1", &serde_json::json!({"ok": is_ok}));
    s
}

#[test]
fn a_program_that_only_one_branch_needs_is_not_demanded_of_the_others() {
    let s = answering(true);
    let lint = "exec lint \"absent\"\nfinish f";
    s.flow(&format!("{ASK}\n{lint}"), "--allow-exec").exits(2).says("`absent` is not on PATH");
    let branching = format!("{ASK}\nset g {{ then f when=\"x.ok\"; then lint }}\n{lint}");
    s.flow(&branching, "--allow-exec").exits(0).says("a stage that runs it will fail");
}

#[test]
fn the_printed_command_goes_on_after_a_program_that_failed() {
    let s = Sandbox::new();
    s.program("flaky", "[ -e $HOME/tried ] || ! mkdir $HOME/tried");
    let said = s.flow("exec t \"flaky\"\nfinish f", "--allow-exec").exits(1).stderr;
    let command = said.split("jev-planner resume").nth(1).unwrap().lines().next().unwrap();
    s.ok(&format!("resume {command}"));
}

#[test]
fn an_offline_rerun_replays_programs_or_stops() {
    let s = Sandbox::new();
    s.program("post", "echo $1 >>$HOME/posted; echo Posted");
    let stages =
        "param word one\nexec t \"post\" \"{{ word }}\" into=ran\nfinish f output=\"{{ ran.stdout }}\"";
    s.flow(stages, "--allow-exec").exits(0);
    has(&s.ok("rerun --offline").stdout, "Posted");
    let said =
        s.run("rerun --offline --allow-exec --set word=two").exits(1).says("`post` would have to be run");
    assert_eq!(s.read("../home/posted"), "one\n");
    s.ok(&format!(
        "resume {}",
        said.stderr.split("jev-planner resume").nth(1).unwrap().lines().next().unwrap()
    ));
    assert_eq!(s.read("../home/posted"), "one\ntwo\n");
}

const PLACED: &str = r#"
    param place src
    exec t "sh" "-c" "cat api.py; echo \"$GREETING\"" cwd="{{ place }}" ON into=ran { env GREETING="$(id) {{ task }}" }
    finish f output="{{ ran.stdout }}""#;

#[test]
fn a_program_starts_in_its_folder_with_its_variables() {
    let s = Sandbox::new();
    let stages = PLACED.replace("ON", "");
    assert_eq!(s.flow(&stages, "--allow-exec").exits(0).stdout, format!("SOURCE = 1\n$(id) {TASK}\n"));
    s.flow(&stages, "--allow-exec --set place=..").exits(2).says("cannot start in `..`");
    s.flow(&stages, "--allow-exec --set place=lost").exits(2).says("`lost`");
    s.flow("exec t \"./lost.sh\" cwd=src\nfinish f", "--allow-exec").exits(2).says("src/./lost.sh");
    s.flow("exec a \"mkdir\" new\nexec b \"env\" cwd=new\nfinish f", "--allow-exec").exits(0);
    s.flow(&stages.replace("GREETING=", "A-B="), "--allow-exec").exits(2).says("cannot name a variable");
}

#[test]
fn so_does_one_in_the_sandbox() {
    let Some(s) = Sandbox::confining() else { return };
    let stages = PLACED.replace("ON", "on=\"\"");
    assert_eq!(s.flow(&stages, "").exits(0).stdout, format!("SOURCE = 1\n$(id) {TASK}\n"));
    s.flow(&stages, "--set place=lost").exits(1).says("lost");
}

#[test]
fn a_scenario_takes_its_task_from_a_file_and_holds_a_programs_arguments() {
    let s = Sandbox::new();
    s.write("flows/label.kdl", "workflow w { exec label \"gh\" \"edit\" \"{{ task }}\"; finish f }");
    s.write("flows/task.md", "From a file\n");
    let expecting = |task_file: &str, word: &str| {
        let scenario = format!(
            "taskFile: {task_file}\nprograms: {{ label: ok }}\nexpect: {{ commands: {{ label: [[gh, {word}, From a file]] }} }}"
        );
        s.write("flows/label.test.yaml", scenario);
        s.run("test flows")
    };
    expecting("task.md", "edit").exits(0);
    has(&expecting("task.md", "close").exits(1).stdout, r#"ran [["gh", "edit", "From a file"]]"#);
    expecting("../.env", "edit").exits(2).says("cannot read `../.env`");
}
