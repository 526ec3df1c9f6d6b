//! What passes `check` cannot fail after paying, or take the wrong edge in silence.

use serde_json::{Value, json};

use crate::support::*;

const FLOW: &str = r#"workflow t {
    param floor high ignored=#true
    ask draft text="{{ task }}" into=plans { quorum grace=1 failures=drop }
    ask look agent="{{ agents[0] }}" text=Review into=review {
        returns {
            bool approved; text owner; number count; list files of=text; one-of level low high
            number line optional=#true
            list findings { text title; one-of severity low high }
        }
    }
    judge weigh into=v {
        state task plans
        noul ready "Ready?"
        score risk "Risk?" { level a; level b; level c }
        choice best "Best?" { options "{{ plans }}" }
    }
    STAGE
    finish done
}"#;

fn saying(template: &str) -> String {
    format!("set s {{ say {} }}", Value::from(template))
}

fn problems(stage: &str, flags: &str) -> Vec<Value> {
    let s = Sandbox::new();
    s.write("flow.kdl", FLOW.replace("STAGE", stage));
    serde_json::from_str(&s.run(&format!("check --format json {flags}")).stdout).unwrap()
}

#[track_caller]
fn assert_found(stage: &str, code: &str, words: &str) {
    let found = problems(stage, "--agents codex,claude");
    let is_it =
        |problem: &Value| problem["code"] == code && problem["message"].as_str().unwrap().contains(words);
    assert!(found.iter().any(is_it), "{stage}: {found:#?}");
}

#[test]
fn a_fault_is_found_with_the_answers_that_lead_to_it() {
    for (expression, cause) in [
        ("review.findings[0].title", "when codex in `look` returns no `findings`: this list is empty"),
        (
            "review.files | max if not review.approved",
            "returns `approved` as false, and codex in `look` returns no `files`",
        ),
        ("5 // review.count", "returns `count` as 0: this divides by zero"),
        ("plans.claude", "claude in `draft`"),
        ("{'low': 1, 'hihg': 2}[review.level]", "returns `level` as `high`"),
        ("['a', 'b', 'c'][v.risk.score]", "gives `risk`"),
        ("review.owner | int", "with ordinary answers"),
        ("(review.owner | split(':'))[1]", "with ordinary answers"),
        ("review.owner | lines | select('startingwith', 'V' ~ 'ERDICT') | first", "found nothing"),
        ("review.files[0] if v.ready.noul == 0.37", "gives `ready` 0.37"),
        ("review.files[0] if review.owner == 'nobody'", "returns `owner` as \"nobody\""),
        ("review.files[0] if review.line is none", "leaves out `line`"),
    ] {
        assert_found(&saying(&format!("{{{{ {expression} }}}}")), "may-fault", cause);
    }
    assert_found("ask b agent=\"{{ review.owner }}\" text=Go", "may-fault", "no agent is named");
    assert_found("ask b text=\"{{ review.files | join }}\"", "may-fault", "the prompt is empty");
    assert_found(
        "exec e git into=d { say \"{{ d.stdout | lines | first }}\" }",
        "may-fault",
        "`e` prints \"\"",
    );
    assert_found(
        "human h text=Go into=d { option a; option b; say \"{{ {'a': 1}[d.choice] }}\" }",
        "may-fault",
        "`b`",
    );
}

#[test]
fn one_that_no_answer_avoids_is_an_error() {
    for expression in [
        "v.best.choice != agents[2]",
        "'%s %s' | format(review.owner)",
        "review.owner | indent('  ')",
        "review.files | batch(0)",
        "[1, 'a'][0] == 'a'",
        "1 in [1, 'a'][1]",
        "[1, 'a'] | max",
    ] {
        assert_found(&saying(&format!("{{{{ {expression} }}}}")), "fault", "");
    }
    assert_found("ask b text=Go { quorum keep=3 failures=drop }", "fault", "it needs 3 answers");
}

#[test]
fn what_runs_and_cannot_be_meant_is_a_warning() {
    for (template, code) in [
        ("{{ review.findings is none }}", "foregone"),
        ("{{ review.count is defined }}", "foregone"),
        ("{{ 'aproved' in review }}", "foregone"),
        ("{{ 'lgtm' in plans }}", "foregone"),
        ("{{ v.risk.score > 2 }}", "foregone"),
        ("{{ 0 <= v.ready.noul }}", "foregone"),
        ("{{ 1 if review.level }}", "foregone"),
        ("{{ review.findings | selectattr('severity') }}", "foregone"),
        ("{{ review.owner is number }}", "foregone"),
        ("{{ review.files is odd }}", "foregone"),
        ("{{ review.level in 'low, high' }}", "suspect"),
        ("{{ review.findings | sort(attribute='severity') }}", "suspect"),
        ("{{ review.findings | map(attribute='severity') | sort | last | default('') }}", "suspect"),
        ("{{ review.owner | bool }}", "suspect"),
        (
            "{% set n = 0 %}{% for f in review.files %}{% if f %}{% set n = 1 %}{% endif %}{% endfor %}{{ n }}",
            "suspect",
        ),
        ("Merge { review.owner }", "suspect"),
        (
            "{% macro m(f) %}{{ f.titel }}{% endmacro %}{{ m(review) if review.owner == 'a' ~ 'b' }}",
            "may-fault",
        ),
    ] {
        assert_found(&saying(template), code, "");
    }
    assert_found(
        "set s { let x \"{{ f }}\" each=\"{{ review.findings }}\" as=f order-by=\"{{ f.severity }}\" }",
        "suspect",
        "alphabet",
    );
    let compared = saying("{{ review.level == floor }}");
    has(&json!(problems(&compared, "--set floor=High")).to_string(), "did you mean `high`");
}

#[test]
fn mended_forms_draw_nothing() {
    let mended = [
        "{{ review.findings[0].title if review.findings | length > 0 }}",
        "{{ review.files | max | default('') }} {{ review.owner | int(0) }} {{ review.count and 5 / review.count }}",
        "{{ plans.claude if 'claude' in plans }} {{ plans.kimi | default('') }} {{ 'glm' in agents }}",
        "{{ review.line is none }} {{ review.level == floor }} {{ v.risk.score >= 2 }} {{ review.level in ['low'] }}",
        "{% set n = 0 %}{% for f in review.files %}{% set m = n + 1 %}{{ m }}{% endfor %}{{ n }}",
        "{% macro m(x) %}{{ x if x is string else x.owner }}{% endmacro %}{{ m('a') }}{{ m(review) }}",
        r#"{"task": 1} ${task} /tasks/{task} {id} {{ '{plans}' }}"#,
    ];
    assert_eq!(problems(&saying(&mended.concat()), "--agents codex,claude"), [] as [Value; 0]);
    let checked = "ask b agent=codex text=Go into=n { check \"answer | int(0) > 0\" Number; say \"{{ 6 / (n | int) }}\" }";
    assert_eq!(problems(checked, ""), [] as [Value; 0]);
}

#[test]
fn agents_that_check_was_not_given_are_no_fault() {
    for stage in [
        saying("{{ agents[4] if review.approved }}"),
        saying("{{ agents[2] }}"),
        "ask b agent=sol text=Go".into(),
    ] {
        assert_eq!(problems(&stage, ""), [] as [Value; 0], "{stage}");
    }
    assert_eq!(problems(&saying("{{ agents[2] }} {{ review.files[0] }}"), "").len(), 1);
}

#[test]
fn a_fault_points_into_its_prompt_and_can_be_kept_as_a_scenario() {
    let s = Sandbox::new();
    s.write("flow.kdl", FLOW.replace("STAGE", "ask b agent=codex prompt=\"p.md\""));
    s.write("p.md", "Go on.\n{% include 'part.md' %}");
    s.write(
        "part.md",
        "First\n{% if 'claude' not in plans %}  {{ review.files | first | upper }}{% endif %}",
    );
    let problem = s.ok("check -w flow.kdl --format json").json()[0].take();
    assert_eq!(
        json!([problem["file"], problem["line"], problem["column"], problem["endColumn"]]),
        json!(["part.md", 2, 36, 56])
    );
    s.run("check --deny-warnings").exits(2);
    s.write("flow.test.yaml", s.ok("check --format scenario").stdout);
    has(&s.run("test").exits(1).stdout, "`first` found nothing");
    s.write("part.md", "{{ review.files | first | default('') }}");
    s.ok("test");
}

#[test]
fn a_run_is_warned_or_refused_before_its_first_call() {
    let s = Sandbox::new();
    let flow =
        |output: &str| format!("ask a agent=claude text=Go into=x\nfinish f output=\"{{{{ {output} }}}}\"");
    s.flow(&flow("x | indent('  ')"), "").exits(2);
    assert_eq!(s.spent(), (0, 0));
    s.answer("claude.1", "7");
    assert_eq!(
        s.flow(&flow("x | int"), "").exits(0).says("warning: flow.kdl:3:21: with ordinary answers").stdout,
        "7\n"
    );
    s.write("tuned/draft.md", "{{ agents[2] }}");
    s.refused("--prompts tuned TASK", "draft.md");
}

#[test]
fn a_param_that_is_set_to_false_never_counts_as_true() {
    let s = Sandbox::new();
    for test in ["{% if deep %}yes{% endif %}", "{{ 'yes' if task and deep }}", "{{ not deep }}"] {
        s.flow(&format!("param deep\nfinish f output=\"{test}\""), "--set deep=false")
            .exits(2)
            .says("counts as true");
    }
}

#[test]
fn a_programs_code_fails_its_stage_unless_the_workflow_deals_with_it() {
    let s = Sandbox::new();
    s.program("broken", "echo 'fatal: bad revision' >&2; exit 128");
    for (stages, code) in [
        ("exec e broken\nfinish f", 1),
        ("exec e broken into=d\nfinish f output=\"{{ d.stdout }}\"", 1),
        ("exec e broken into=d\nexec g env into=d\nfinish f output=\"{{ d.code }}\"", 1),
        ("parallel p { exec e broken into=d }\nfinish f output=\"{{ d.stderr }}\"", 1),
        ("exec e broken { catch g }\nfinish f\nfinish g exit=3", 3),
        ("exec e broken any-code=#true\nfinish f", 0),
        ("exec e broken into=d\nfinish f output=\"{{ d.code | default(0) }}\"", 0),
        ("exec e broken into=d\nfinish f { result d }", 0),
    ] {
        let ran = s.flow(stages, "--allow-exec").exits(code);
        assert_eq!(ran.stderr.contains("exited with 128: fatal: bad revision"), code != 0, "{stages}");
    }
}

#[test]
fn a_script_is_looked_for_unless_an_earlier_program_could_make_it() {
    let s = Sandbox::new();
    s.flow("ask a text=Go\nexec t \"./tset.sh\"\nfinish f", "--allow-exec").exits(2).says("./tset.sh");
    s.flow("ask a text=Go\nexec t \"src/api.py\"\nfinish f", "--allow-exec").exits(2).says("not executable");
    assert_eq!(s.spent(), (0, 0));
    s.flow("exec a env\nexec t \"./built\"\nfinish f", "--allow-exec").exits(1);
}

#[test]
fn a_failed_agent_loses_its_earlier_entry_and_a_straggler_keeps_it() {
    let stages = "ask a text=One into=x\nask b text=Two into=x { quorum grace=0.2 failures=drop }\nfinish f output=\"{{ x | list }}\"";
    for (step, left) in [("fail down", r#"["claude"]"#), ("sleep 600", r#"["codex","claude"]"#)] {
        let s = Sandbox::new();
        s.step("codex.2", step);
        assert_eq!(s.flow(stages, "").exits(0).stdout.trim(), left);
    }
}

#[test]
fn a_bare_check_passes_over_no_workflow() {
    for start in ["worklfow w {", "workflow\tw {", "Workflow w {", "flow w {"] {
        let s = Sandbox::new();
        s.write("other.kdl", "layout { pane size=1 }");
        s.write("good.kdl", "workflow good { finish f }");
        s.write("bad.kdl", format!("{start}\n  finish f output=\"{{{{ typo }}}}\"\n}}"));
        s.run("check").exits(2).says("2 files checked");
    }
}

#[test]
fn a_slip_hides_no_other_mistake_and_valid_kdl_is_no_syntax_error() {
    for (stage, code, words) in [
        ("set s { let x true }", "kdl-syntax", "needs a `#`"),
        ("set s # a remark", "kdl-syntax", "comment"),
        ("ask s text='Go on' timeout=90s", "kdl-syntax", "straight double quotes"),
        ("ask s text={{ task }}", "kdl-syntax", "must be quoted"),
        (r#"ask s text="\d""#, "kdl-syntax", "not an escape"),
        ("read s path=docs/a.md into=x", "kdl-syntax", "must be quoted"),
        ("ask s text=Go timeout=(f64)9", "bad-value", "type annotations"),
        ("ask s text=Go timeout=#inf", "bad-value", "finite"),
        ("ask s \\ /* why */\n text=Go effort=low", "bad-value", "or be left out"),
        ("set s { let x { inner { text a } } }", "misplaced", "no block"),
    ] {
        let found = problems(&format!("{stage}\nset later {{ say \"{{{{ typo }}}}\" }}"), "");
        let codes: Vec<_> = found.iter().map(|problem| problem["code"].as_str().unwrap()).collect();
        assert!(
            codes
                .split_last()
                .is_some_and(|(last, rest)| *last == "unknown-name" && rest.iter().all(|own| *own == code)),
            "{found:#?}"
        );
        has(found[0]["message"].as_str().unwrap(), words);
    }
}

#[test]
fn a_long_chain_of_asks_is_priced_exactly() {
    let s = Sandbox::new();
    let asks: String =
        (1..3000).map(|n| format!("ask a{n} text=\"{{{{ p{} }}}}\" into=p{n}\n", n - 1)).collect();
    s.write("w.kdl", format!("workflow w {{ ask a0 text=Go into=p0\n{asks}finish f }}"));
    let cost = s.ok("explain -w w.kdl --json").json();
    assert_eq!(cost["agentCalls"], json!({"min": 6000, "max": 6000}));
    assert_eq!(cost["widened"], json!(false));
}

#[test]
fn rehearsal_knows_that_an_agent_judges() {
    let s = Sandbox::new();
    let ran = s.flow(r#"finish f output="{{ 10 // budget.per_verdict }}""#, "--judge claude").exits(0);
    assert_eq!(ran.stdout, "10\n");
    lacks(&ran.stderr, "zero");
}
