//! Mistakes that lie between stages, files or params.

use crate::support::*;

const CALLED: &str = r#"workflow called {
    param depth 1 min=1 max=3
    ask a agent="{{ agents[0] }}" text="{{ task }} {{ depth }}" into=x { returns { bool ok } }
    set g { then good when="x.ok"; then bad }
    finish good
    finish bad exit=3
}"#;

fn checked(head: &str, stages: &str, flags: &str) -> Ran {
    let s = Sandbox::new();
    s.write("called.kdl", CALLED);
    s.write("sample.md", "An outage in the shop since noon");
    s.write("flow.kdl", format!("workflow w {head} {{\n{stages}\n}}"));
    s.run(&format!("check flow.kdl --deny-warnings {flags}"))
}

#[track_caller]
fn assert_found(stages: &str, words: &str) {
    has(&checked("", stages, "").exits(2).stdout, words);
}

#[track_caller]
fn assert_sound(stages: &str) {
    assert_eq!(checked("", stages, "").exits(0).stderr.lines().count(), 1);
}

#[test]
fn a_call_is_held_to_what_it_calls() {
    let each = |over: &str, with: &str| {
        format!(
            "call k workflow=\"called.kdl\" each=\"{{{{ {over} }}}}\" as=t limit=3 {{ {with} }}\nfinish f"
        )
    };
    assert_found(&each("[1, 2, 5]", "with depth=\"{{ t }}\""), "from 1 to 3, not 5");
    assert_found(&each("[1, 2]", "with depth=2"), "every item gets the same work");
    assert_sound(&each("[1, 3]", "with depth=\"{{ t }}\""));
    assert_sound(&each("range(2)", ""));

    let gate = "call k workflow=\"called.kdl\" into=k { then no when=\"k.exit == 3\"; then yes }\nfinish yes\nfinish no exit=3";
    assert_sound(gate);
    assert_found(&gate.replace("== 3", "!= 1"), "never exits with 1");
}

#[test]
fn a_variable_that_nothing_reads_beside_one_like_it_is_a_slip() {
    let stages = "ask a agent=codex text=Go into=plan\nask b agent=codex text=\"{{ plan }}\" into=NAME\nfinish f output=\"{{ plan }}\"";
    assert_found(&stages.replace("NAME", "paln"), "nothing reads `paln`");
    assert_sound(&stages.replace("NAME", "remarks"));
    assert_sound(&stages.replace("NAME", "plan2"));
}

#[test]
fn a_question_names_only_what_the_judge_is_shown() {
    let stages = "ask a text=Go into=plans\njudge j into=v { state task; noul ready \"Can `plans` do `task`?\" }\nfinish f output=\"{{ v }}{{ plans }}\"";
    assert_found(stages, "asks about `plans`");
    let sound = stages.replace("state task", "state task plans");
    assert_sound(&sound);
    assert_sound(
        &sound.replace("`task`", "`test`").replace("finish f", "exec t \"make\" into=test\nfinish f"),
    );
    assert_found(&stages.replace("state task", "state task about=old_plans"), "asks about `plans`");
    assert_found(
        &stages.replace("\"Can `plans` do `task`?\"", "\"Ready?\" { yes \"`plans` do\" }"),
        "asks about `plans`",
    );
    assert_found(&sound.replace("?\"", "?\" each=\"{{ agents }}\" as=one"), "`one` is not used");
}

#[test]
fn a_program_may_be_taken_to_print_a_number_and_an_agent_may_not() {
    assert_sound(
        "exec n \"git\" \"rev-list\" \"--count\" \"HEAD\" into=n\nfinish f output=\"{{ n.stdout | int + 1 }}\"",
    );
    assert_found(
        "exec n \"git\"\nask a agent=codex text=Count into=n\nfinish f output=\"{{ n | int }}\"",
        "not a number",
    );
}

#[test]
fn a_stage_that_can_never_work_refuses_the_run_though_a_gate_stands_before_it() {
    let s = Sandbox::new();
    s.write("ours/review.md", "");
    s.refused("--prompts ours TASK", "the prompt is empty");
    s.ok("--prompts ours --review-rounds 0 TASK");
}

#[test]
fn rehearsal_gets_behind_a_gate_on_a_path_or_a_pattern() {
    let behind = |gate: &str| {
        format!(
            "set g {{ then look when=#\"{gate}\"#; then ok }}\n\
             ask look agent=codex text=Look into=r {{ returns {{ list held of=text }} }}\n\
             finish bad output=\"{{{{ r.held[0] }}}}\"\nfinish ok"
        )
    };
    for (head, gate) in [
        ("task=diff", "task | diff_files | selectattr('path', 'glob', 'db/**/*.{sql,py}') | length > 0"),
        ("task=diff", r"task is matching('(?i)drop\\s+table')"),
        ("", r"task is matching('^[A-Z]{2,5}-\\d+')"),
    ] {
        has(&checked(head, &behind(gate), "").exits(2).stdout, "this list is empty");
    }
    let only_a_sample = behind("task | length == 32");
    checked("", &only_a_sample, "").exits(0).says("never took");
    has(&checked("", &only_a_sample, "--file sample.md").exits(2).stdout, "this list is empty");
}

#[test]
fn rehearsal_tries_other_values_of_the_params() {
    let stages = "param depth quick { one-of quick deep }\nset g { then look when=\"depth == 'deep'\"; then ok }\n\
        ask look agent=codex text=Look into=r { returns { list held of=text } }\n\
        finish bad output=\"{{ r.held[0] }}\"\nfinish ok";
    assert_found(stages, "`depth` is `deep`");
    checked("", stages, "--set depth=quick").exits(0);

    let unusable = "param patch \"\"\nset g { then f when=\"patch == ''\"; then t }\nexec t \"sh\" on=\"{{ patch }}\"\nfinish f";
    checked("", unusable, "").exits(0);

    let s = Sandbox::new();
    s.ok("eject ultra --to ours");
    assert_eq!(s.ok("check ours").stderr.lines().count(), 1);
}
