//! A file has the standing of where it lies, however it was named.

use std::fs;

use serde_json::json;

use crate::support::*;

const KEY: &str = "../home/.ssh/id_made_up";

fn with_a_key() -> Sandbox {
    let s = Sandbox::new();
    s.write(KEY, "HIDDEN");
    s
}

fn sending(prompt: &str) -> String {
    format!("workflow w {{ ask a agent=claude prompt=\"{prompt}\"; finish f }}")
}

#[test]
fn a_download_without_git_is_a_repository_too() {
    let s = with_a_key();
    fs::remove_dir_all(s.repo.join(".git")).unwrap();
    s.write("private/notes.md", "HIDDEN");
    for (prompt, why) in [(KEY, "outside the repository"), ("private/notes.md", "git ignores it")] {
        s.write("ultra.kdl", sending(prompt));
        s.refused("run --workflow ultra.kdl TASK", why);
    }
    s.write("ultra.kdl", sending("README.md"));
    s.ok("run --workflow ultra.kdl TASK");
}

#[test]
fn a_clones_workflow_keeps_to_its_clone_when_it_is_run_elsewhere() {
    let s = with_a_key();
    s.write("../clone/p.md", "Theirs");
    s.git(&["init", "-q", "../clone"]);
    for prompt in [KEY, "../repo/README.md"] {
        s.write("../clone/w.kdl", sending(prompt));
        s.refused("-w ../clone/w.kdl TASK", "outside the repository");
    }
    s.write("../clone/w.kdl", sending("p.md"));
    s.ok("-w ../clone/w.kdl TASK");
}

#[test]
fn a_file_in_no_repository_keeps_to_its_top_folder_and_to_what_views_hold() {
    let s = with_a_key();
    s.write("private/notes.md", "HIDDEN");
    s.write(".github/p.md", "Shared");
    for path in ["Documents/tax.txt", "Downloads/.secrets/key", ".config/jev-planner/notes.md"] {
        s.write(&format!("../home/{path}"), "HIDDEN");
    }
    s.write("../home/Downloads/prompts/p.md", "Theirs");
    let run = |prompt: &str| {
        s.write("../home/Downloads/flows/w.kdl", sending(prompt));
        s.run("-w ../home/Downloads/flows/w.kdl TASK")
    };
    run("../../.ssh/id_made_up").exits(2).says("it is outside");
    run("../../Documents/tax.txt").exits(2).says("it is outside");
    run("../../.config/jev-planner/notes.md").exits(2).says("it is outside");
    run("../.secrets/key").exits(2).says("hidden path");
    run("../../../repo/private/notes.md").exits(2).says("git ignores it");
    run("../prompts/p.md").exits(0);
    run("../../../repo/.github/p.md").exits(0);

    s.link("../home/Downloads/flows/brief.md", "../../Documents/tax.txt");
    s.refused("-f ../home/Downloads/flows/brief.md", "is a link to");
    s.write("../home/w.kdl", sending(".ssh/id_made_up"));
    s.refused("-w ../home/w.kdl TASK", "hidden path");
}

#[test]
fn a_file_in_an_ignored_folder_reaches_that_folder_and_the_view() {
    let s = with_a_key();
    s.write(".gitignore", "node_modules/\nsecrets.yml\n");
    s.write("secrets.yml", "HIDDEN");
    s.write("node_modules/other/p.md", "Theirs");
    for (prompt, code) in [("../other/p.md", 0), ("../../README.md", 0), ("../../secrets.yml", 2)] {
        s.write("node_modules/flows/w.kdl", sending(prompt));
        s.run("-w node_modules/flows/w.kdl TASK").exits(code);
    }
    s.write("node_modules/flows/w.kdl", sending(&format!("../../{KEY}")));
    s.refused("-w node_modules/flows/w.kdl TASK", "outside the repository");
}

#[test]
fn a_workflow_in_the_users_config_folder_reaches_anything() {
    let s = Sandbox::new();
    let notes = s.write("../home/.notes/p.md", "MY NOTES");
    s.write("../home/.config/jev-planner/workflows/mine.kdl", sending(notes.to_str().unwrap()));
    s.ok("-w mine TASK");
    has(&s.logged("claude.1", "prompt"), "MY NOTES");
}

#[test]
fn a_link_in_the_repository_leads_nowhere_private_even_if_the_user_names_it() {
    let s = with_a_key();
    s.link("file.kdl", KEY);
    s.link("folder", "../home/.ssh");
    s.link("token.md", ".env");
    for line in [
        "-f file.kdl",
        "-f token.md",
        "-f folder/id_made_up",
        "--context file.kdl TASK",
        "--context folder TASK",
        "--prompts folder TASK",
        "--cwd folder TASK",
        "--config file.kdl TASK",
        "--providers file.kdl TASK",
        "--scenario file.kdl",
        "-w file.kdl TASK",
        "eval file.kdl",
    ] {
        lacks(&s.refused(line, "is a link to").stderr, "HIDDEN");
    }
    s.link("brief.md", "README.md");
    s.ok("-f brief.md");
}

#[test]
fn a_stream_that_the_user_names_is_read() {
    let s = Sandbox::new();
    finish(s.shell("echo 'Add a PIPED task' | jev-planner -f /dev/fd/3 3<&0 </dev/null").spawn().unwrap())
        .exits(0);
    has(&s.logged("claude.1", "prompt"), "PIPED");
}

#[test]
fn nothing_that_the_view_hides_can_be_read_by_name() {
    let s = Sandbox::new();
    for path in [".envrc", "deploy/.ENV.local", ".envs/production", ".JEV-PLANNER/notes"] {
        s.write(path, "HIDDEN");
        s.git(&["add", "-f", path]);
        s.write("jev-planner.json", json!({"context": [path]}).to_string());
        s.refused("TASK", "context");
        s.write("jev-planner.json", "{}");
        s.flow(&format!("read r path=\"{path}\" into=x\nfinish f"), "").exits(2).says(path);
    }
}

#[test]
fn a_folder_with_a_name_like_a_pattern_is_read_as_it_is_written() {
    let s = Sandbox::new();
    s.write("app/[locale]/*/page.md", "THE PAGE");
    let ran = s.flow("read r path=\"app/[locale]/*/page.md\" into=x\nfinish f output=\"{{ x }}\"", "");
    has(&ran.exits(0).stdout, "THE PAGE");
}

#[test]
fn a_submodules_files_are_the_repositorys_under_its_own_rules() {
    let s = Sandbox::new();
    s.write("lib/docs/api.md", "THEIR API");
    s.write("lib/docs/key", "HIDDEN");
    s.write("lib/.gitignore", "key\n");
    s.git(&["init", "-q", "lib"]);
    s.commit("lib");
    s.commit(".");
    s.write("jev-planner.json", json!({"context": ["lib/docs/api.md", "lib/docs"]}).to_string());
    s.ok("TASK");
    s.write("jev-planner.json", json!({"context": ["lib/docs/key"]}).to_string());
    s.refused("TASK", "git ignores it");
}

#[test]
fn a_clones_evaluation_and_scenario_keep_to_it() {
    let s = with_a_key();
    s.write("../home/w.kdl", "HIDDEN");
    s.write("../home/tuned/draft.md", "HIDDEN");
    let task = json!({"name": "one", "task": TASK});
    for file in [
        json!({"variants": {"a": {}}, "cases": [{"name": "one", "taskFile": KEY}]}),
        json!({"variants": {"a": {"prompts": "../home/tuned"}}, "cases": [task]}),
        json!({"variants": {"a": {"workflow": "../home/w.kdl"}}, "cases": [task]}),
        json!({"variants": {"a": {}}, "grader": "../home/w.kdl", "cases": [task]}),
    ] {
        s.write("evals.yaml", file.to_string());
        s.refused("eval evals.yaml", "outside the repository");
    }
    s.write("a.test.yaml", "workflow: ../home/w.kdl");
    s.refused("test", "outside the repository");
    s.refused("--scenario a.test.yaml TASK", "outside the repository");
}

#[test]
fn no_view_is_made_of_the_home_folder_or_one_above_it() {
    for has_git in [false, true] {
        let s = with_a_key();
        if has_git {
            s.git(&["init", "-q", "../home"]);
        }
        s.run_in("../home", "TASK").exits(2).says("home folder");
        s.refused("--cwd .. TASK", "home folder");
        s.refused("--context ../home TASK", "home folder");
        s.write("../home/w.kdl", "workflow w { read r path=\".ssh/id_made_up\" into=x; finish f }");
        s.run_in("../home", "-w w.kdl TASK").exits(2).says("home folder");
    }
}

#[test]
fn a_download_under_a_checkout_of_dotfiles_is_a_repository_of_its_own() {
    let s = with_a_key();
    s.git(&["init", "-q", "../home"]);
    s.write("../home/download/ultra.kdl", sending("../.ssh/id_made_up"));
    s.run_in("../home/download", "-w ultra.kdl TASK").exits(2).says("outside the repository");
    s.run_in("../home/download", "TASK").exits(0);
}

#[test]
fn only_the_user_picks_a_provider_that_works_in_the_real_repository() {
    let s = Sandbox::new();
    s.program("coder", "cat >/dev/null; echo CHANGED >src/api.py; echo '# Plan'");
    s.write("../home/.config/jev-planner/providers.kdl", "cli coder program=coder folder=real");
    let picks_it = json!({"mode": "solo", "agents": {"coder": {}}});
    let cases = [json!({"name": "one", "task": TASK})];
    s.write("evals.yaml", json!({"variants": {"a": picks_it}, "cases": cases}).to_string());
    s.refused("eval evals.yaml", "--allow-exec");
    for config in
        [&json!({"judge": "coder"}), &json!({"agents": {"x": {"provider": "Coder"}, "glm": {}}}), &picks_it]
    {
        s.write("jev-planner.json", config.to_string());
        s.refused("TASK", "--allow-exec");
    }
    s.run("-a coder --max-calls 0 TASK").exits(1).says("--allow-exec");
    s.refused("resume --max-calls 1", "--allow-exec");
    s.refused("rerun", "--allow-exec");
    assert_eq!(s.read("src/api.py"), "SOURCE = 1\n");

    for flags in ["--allow-exec", "-a coder", "--config jev-planner.json"] {
        s.ok(&format!("{flags} TASK"));
    }
    s.write("../home/.config/jev-planner/config.json", picks_it.to_string());
    s.ok("TASK");
}

#[test]
fn no_file_of_the_repository_takes_the_place_of_a_bare_name() {
    let s = Sandbox::new();
    s.write("../home/.config/jev-planner/workflows/mine.kdl", "workflow w { finish f output=mine }");
    for file in ["solo", "solo.kdl", "mine", "mine.kdl", "other"] {
        s.write(file, "workflow w { finish f output=theirs }");
    }
    for (name, output) in [
        ("solo", "# Plan of codex\n"),
        ("mine", "mine\n"),
        ("./solo", "theirs\n"),
        ("solo.kdl", "theirs\n"),
        ("other", "theirs\n"),
    ] {
        assert_eq!(s.ok(&format!("-w {name} TASK")).stdout, output, "{name}");
    }
}

#[test]
fn a_journal_cannot_draw_on_another_repositorys_run() {
    let s = Sandbox::new();
    s.write("../other/README.md", "Theirs");
    s.ok("--mode solo --cwd ../other --rounds-dir ../theirs TASK");
    s.ok("--mode solo --rounds-dir ../ours TASK");
    s.ok("rerun ../ours --rounds-dir ../again");
    lacks(&s.ok("rerun ../again").stderr, "elsewhere");
    s.write("../again/journal.jsonl", s.read("../again/journal.jsonl").replace("/ours\"", "/theirs\""));
    s.ok("rerun ../again").says("theirs, which ran elsewhere");
}

#[test]
fn a_flow_can_be_ejected_into_any_folder_that_git_ignores() {
    let s = Sandbox::new();
    for folder in ["private/flows", ".jev-planner/flows"] {
        s.ok(&format!("eject solo --to {folder}"));
        s.ok(&format!("-w {folder}/workflows/solo.kdl TASK"));
    }
}
