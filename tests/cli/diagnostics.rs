//! Every diagnostic, as users see it. Each snapshot has the input's faulty lines and all that is printed.

use crate::support::*;

const JUDGED: &str = r#"ask draft text="Go" into=plans
judge assess into=v {
    state plans
    noul gaps "Gaps?"
    score risk "Risk?" { level Low; level High }
    choice best "Best?" { options "{{ plans }}"; option tie }
    choice size "Size?" { option small; option large }
}"#;

fn checked(s: &Sandbox, text: &str, flags: &str) -> String {
    s.write("flow.kdl", text);
    let ran = s.run(&format!("check --deny-warnings {flags} flow.kdl")).exits(2);
    format!("{}{}\n", ran.stdout, ran.stderr)
}

fn each_workflow(s: &Sandbox, bodies: &[&str]) -> String {
    bodies.iter().map(|body| checked(s, &format!("workflow w {{\n{body}\n}}\n"), "")).collect()
}

#[test]
fn kdl_slips() {
    insta::assert_snapshot!(each_workflow(
        &Sandbox::new(),
        &[
            "param on true\nfinish f",
            "ask a prompt=prompts/draft.md\nfinish f",
            "ask a text={{ task }}\nfinish f",
            "ask a text=Go timeout=90s\nfinish f",
            "# a comment\nfinish f",
            "ask a text=Go\n{\n}",
            "exec lint \"cargo\" --color=never\nfinish f",
            "ask a text=r#\"old\"#\nfinish f",
            "ask a text='single quotes'\nfinish f",
            "ask a text=\"C:\\path\"\nfinish f",
            "ask a text=\"never closed",
            "ask a text=\"say \"hi\" now\"",
            "ask a text=\"\"\"one line\"\"\"",
            "description = \"x\"\nfinish f",
            "set a {",
            "}",
            "/* open",
            &"set a {\n".repeat(40),
        ]
    ));
}

#[test]
fn structure() {
    let s = Sandbox::new();
    s.write("draft.md", "Go");
    insta::assert_snapshot!(
        each_workflow(
            &s,
            &[
                "aks a text=Go\nfinish f",
                "ask a text=Go inot=x effort=high text=Again\nfinish f extra",
                "ask a { into x }\nset a\nfinish f exit=1",
                "ask cross-review text=Go into=task\nfinish f",
                "ask a prompt=\"drafts.md\"\ncall b workflow=\"flow.kdl\"\ncall c workflow=\"builtin:ultar\"\nfinish f",
                "parallel p { ask a text=Go into=x { then f }; ask b text=Go into=x }\nfinish f",
                "ask a text=Go each=\"{{ agents }}\" as=x\nask b text=Go where=\"true\"\nfinish f",
                "judge j into=v { score s \"?\" { level One } }\nhuman h text=Go\nfinish f { save \"../x\" y }",
                "param n 5 max=2\nread r path=\"x\" into=tool\nexec e \"{{ tool }}\"\nfinish f output=\"{{ n }}\"",
                "call c workflow=\"builtin:lib/review\" { with plan=1 grace=soon; keep plnas }\nfinish f",
            ]
        ) + &checked(&s, "workflow w language=2 { finish f }", "")
            + &checked(&s, "", "")
    );
}

#[test]
fn graph() {
    insta::assert_snapshot!(each_workflow(
        &Sandbox::new(),
        &[
            "set a { then finsh }\nfinish finish",
            "set a\nset b { then a when=\"task == 'x'\"; then f }\nfinish f",
            "set a { then f when=\"task == 'x'\" }\nfinish f",
            "set a\nset b max-visits=1\nset c",
            "set a { then b when=\"task == 'x'\"; then f }\nask b text=Go into=plan\nfinish f output=\"{{ plan }}\"",
            "param spare 1\nset a { then f; then b }\nset b\nfinish f",
        ]
    ));
}

#[test]
fn gates() {
    let s = Sandbox::new();
    let gates = [
        "v.gpas.noul > 0.5",
        "v.gaps.score > 0.5",
        "v.best.choice >= 0.5",
        "v.gaps.noul >= '0.5'",
        "v.gaps >= 0.5",
        "v.gaps.noul",
        "not v.gaps",
        "v.gaps.noul >= 65",
        "v.risk.score > 2",
        "v.size.choice == 'huge'",
        "v.best.choice in ['tei']",
        "v.size.probabilities.smal > 0.5",
        "plans | lenght > 1",
        "plans is nothing",
        "plans.codx == '' or roster.codex.lable == ''",
        "visits.drfat > 0",
        "roster.codex.model | length > 0",
        "{{ v.gaps.noul > 0.5 }}",
        "v.gaps.noul > 0.5 && true",
        "plans.pop() == []",
    ];
    let bodies =
        gates.map(|gate| format!("{JUDGED}\nset gate {{ then f when=\"{gate}\"; then f }}\nfinish f"));
    insta::assert_snapshot!(each_workflow(&s, &bodies.each_ref().map(String::as_str)));
}

#[test]
fn types_reach_prompts_includes_filters_and_called_workflows() {
    let s = Sandbox::new();
    s.write("p.md", "Plan {{ taks }}\n{% for f in review.findings | selectattr('severty') %}{% include 'row.md' %}{% endfor %}\n");
    s.write("row.md", "- {{ f.titel }} {{ f.line + 1 }}\n");
    s.write("bad.md", "Fine\n{% for x in agents %}\n");
    s.write("layout.md", "{% extends 'row.md' %}");
    s.write("part.kdl", "workflow part {\nparam v\nparam bar 0.5\nset s { then f when=\"v.gaps.noul > bar and v.gap\"; then f }\nfinish f\n}");
    insta::assert_snapshot!(each_workflow(
        &s,
        &[
            "ask a agent=claude text=Go into=review { returns { list findings { text title; text severity; number line optional=#true } } }\nask b prompt=\"p.md\"\nfinish f",
            "ask a prompt=\"bad.md\"\nask b prompt=\"layout.md\"\nfinish f",
            &format!("{JUDGED}\ncall c workflow=\"part.kdl\" {{ with v bar=65 }}\nfinish f"),
            "var x 1\nset s { let x \"one\" }\nask a text=Go agents=\"codex,claude\" timeout=\"90\"\nfinish f",
            "finish f output=\"\"\"\n    One \\\"{{ task }}\\\"\\tand\n      two {{ task | replace('a') }} {{ agnets }}\n    \"\"\"",
        ]
    ));
}

#[test]
fn settings_configs_and_scenarios() {
    let s = Sandbox::new();
    let mut printed =
        checked(&s, "workflow w { call c workflow=\"builtin:ultra\"; finish f }", "--agents claude");
    printed += &checked(&s, "workflow w { ask a text=Go; finish f }", "--max-calls 1");
    for scenario in
        ["answers:\n  a: { codex: { txet: Hi } }", "answers:\n  b: { cladue: Hi }", "task: [one\n"]
    {
        s.write("flow.test.yaml", scenario);
        printed += &s.run("test").exits(2).stderr;
    }
    s.write("jev-planner.json", "{\n  \"reviewRound\": 1\n}");
    insta::assert_snapshot!(printed + &s.run("TASK").stderr);
}

#[test]
fn faults_and_doubts() {
    let look = "ask look agent=\"{{ agents[0] }}\" text=Go into=r { returns { list findings of=text } }";
    insta::assert_snapshot!(each_workflow(
        &Sandbox::new(),
        &[
            &format!("{look}\nfinish f output=\"First: {{{{ r.findings[0] }}}}\""),
            &format!("{look}\nfinish f output=\"{{{{ r.findings | batch(0) }}}}\""),
            &format!("{look}\nfinish f output=\"{{{{ r.findings is none }}}}\""),
            "ask a text=\"Plan {task}\"\nfinish f",
        ],
    ));
}

#[test]
fn every_code_has_a_snapshot_and_is_documented() {
    let snapshots: String = tree(format!("{PROJECT}/tests/cli/snapshots").as_ref()).into_values().collect();
    let codes: Vec<_> = include_str!("../../src/diagnostic/code.rs").split('"').skip(1).step_by(2).collect();
    assert!(codes.len() > 30);
    for code in codes {
        assert!(snapshots.lines().any(|line| line == code), "`{code}` has no snapshot");
        assert!(
            std::fs::read_to_string(format!("{PROJECT}/docs/checking.md"))
                .unwrap()
                .contains(&format!("`{code}`")),
            "`{code}` is not documented"
        );
    }
}

#[test]
fn correct_workflows_get_no_false_alarm() {
    let s = Sandbox::new();
    for body in [
        "var x #null\nset a { then f when=\"x is none or x.n > 1\"; then b }\nset b max-visits=1 { let x { n 2 }; then a }\nfinish f".replace("then b }", "then b; then f }"),
        "var x #null\nset a { let x \"{{ {'n': 1} if task }}\"; then g when=\"x is none\"; then f }\nfinish f output=\"{{ x.n }}\"\nfinish g".into(),
        "var all \"{{ [] }}\"\nset a max-visits=3 { let all \"{{ all + [{'n': visits.a}] }}\"; then a; then f }\nfinish f output=\"{{ all | sum(attribute='n') }}\"".into(),
        format!("{JUDGED}\nset g {{ then f when=\"v.best.choice == 'tie'\"; then m }}\nask m text=Go agent=\"{{{{ v.best.choice }}}}\"\nfinish f"),
        format!("{JUDGED}\nfinish f output=\"{{{{ plans[v.best.choice] if v.best.choice in plans }}}}\""),
        "ask a text=Go agent=claude into=r { returns { number n optional=#true }; then f when=\"r.n is number and r.n > 3 or not r.prose\"; then f }\nfinish f".into(),
        "var phase draft\nset a { then f when=\"phase == 'review'\"; then f }\nfinish f".into(),
        "ask a text=\"{% if agent == 'gemini' %}{% set x = 1 %}{% else %}{% set x = 2 %}{% endif %}{{ x }}\" into=answer\nfinish f output=\"{{ answer.sol }}\"".into(),
        "ask a text=Go into=p\nfinish f output=\"{{ p.codx | default('') }}{{ p.claud if 'claud' in p }}{{ roster.codex.model or 'default' }}\"".into(),
        "/* a { */ /-set skipped { x }\nfinish f output=#\"C:\\{{ task }} \"quoted\"\"# // } note".into(),
        format!("{JUDGED}\nset g {{ then f when=\"v.best.choice == 'codex' and v.risk.score * 100 > 65 and not run.dropped\"; then f }}\nfinish f"),
    ] {
        s.write("flow.kdl", format!("workflow w {{\n{body}\n}}"));
        s.ok("check --deny-warnings flow.kdl");
    }
}

#[test]
fn gates_that_would_always_or_never_hold() {
    let s = Sandbox::new();
    let more = "ask look text=Go into=all { returns { one-of level low high } }\n\
        judge sift into=w { state task; noul real \"?\" each=\"{{ all }}\" as=x }\n\
        set s { let good \"v.gaps.noul > 0.9\"; let bad \"{% if task %}true{% else %}false{% endif %}\" }";
    let gates = [
        "all.codex.level > 'low'",
        "all | items | map('last') | map(attribute='level') | max == 'high'",
        "not good or not bad",
        "'REJECT' in plans",
        "w.real | selectattr('noul') | length > 0",
        "(true if v.gaps else false) or v.gaps.noul | bool or v.gaps.noul is true",
        "all.codex.level | lower == 'hihg'",
        "[all.codex] | groupby('level') | selectattr('grouper', 'eq', 'hihg') | length > 0",
        "v.gaps.noul | round(2) >= 65",
        "plans[v.best.choice] == ''",
    ];
    let bodies = gates
        .map(|gate| format!("{JUDGED}\n{more}\nset gate {{ then f when=\"{gate}\"; then f }}\nfinish f"));
    let tie = format!("{JUDGED}\nask merge text=Go agent=\"{{{{ v.best.choice }}}}\"\nfinish f");
    insta::assert_snapshot!(
        each_workflow(&s, &bodies.each_ref().map(String::as_str)) + &each_workflow(&s, &[&tie])
    );
}

/// `is not none` would also hold for false.
#[test]
fn the_remedy_for_an_optional_boolean_keeps_its_meaning() {
    let stages =
        "ask a agent=codex text=Go into=r { returns { bool ok optional=#true }; then f when=r.ok; then f }";
    Sandbox::new().flow(&format!("{stages}\nfinish f"), "").exits(2).says("`r.ok is true`");
}

#[test]
fn an_unpacked_word_is_not_blamed_for_the_others_in_its_row() {
    let s = Sandbox::new();
    s.answer("codex.1", r#"{"status": "done"}"#);
    let stages = r#"ask a agent=codex text=Go into=r { returns { one-of status done missing } }
        finish f output="{% for word, title in [['done', 'Done']] %}{{ title if r.status == word }}{% endfor %}""#;
    assert_eq!(s.flow(stages, "").exits(0).stdout, "Done\n");
}
