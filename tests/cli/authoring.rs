//! `check`, `explain`, `test`, `graph`, `render`, `eject` and `schema`.

use serde_json::json;

use crate::support::*;

const LOOP: &str = r#"workflow review {
    param bar 0.65
    ask draft text="Draft {{ task }}" into=plans
    judge assess into=verdict {
        state plans
        noul gaps "Any gaps?"
        then revise when="verdict.gaps.noul >= bar"
        then done
    }
    ask revise text="Revise" into=plans max-visits=5 { then assess }
    finish done output="{{ plans | length }} <plans>"
}"#;

#[test]
fn explain_derives_the_cost_of_each_mode() {
    let s = Sandbox::new();
    for (n, agents) in [(2, "codex,claude"), (3, "codex,claude,glm"), (5, "codex,claude,glm,kimi,deepseek")] {
        for (flags, calls, verdicts, rounds) in [
            ("--mode fast", [n, n + 1], [1, n + 1], [1, 2]),
            ("--mode balanced", [n + 1, 3 * n + 1], [1, 3], [2, 4]),
            ("--mode ultra", [2 * n + 1, 3 * n + 1], [1, 2], [3, 4]),
            ("--mode ultra --finalizer none", [2 * n, 3 * n + 1], [1, 2], [2, 4]),
            ("--mode ultra --review-rounds 0", [n + 1, n + 1], [1, 1], [2, 2]),
            ("--mode ultra --judge claude", [2 * n + 2, 3 * n + 3], [1, 2], [4, 6]),
            ("--mode debate", [2 * n + 1, 4 * n + 1], [1, 2], [3, 5]),
        ] {
            let found = s.ok(&format!("explain --json --agents {agents} {flags}")).json();
            let bounds = ["agentCalls", "judgeCalls", "rounds"]
                .map(|key| [&found[key]["min"], &found[key]["max"]].map(|bound| bound.as_u64().unwrap()));
            assert_eq!(bounds, [calls, verdicts, rounds], "{flags} with {n}");
        }
    }
}

#[test]
fn past_its_budget_explain_gives_a_safe_bound() {
    let s = Sandbox::new();
    s.write("flow.kdl", LOOP.replace("max-visits=5", "max-visits=1000000"));
    let found = s.ok("explain --json -w flow.kdl").json();
    assert_eq!(found["widened"], json!(true));
    assert_eq!(found["agentCalls"], json!({"min": 2, "max": 2_000_002}));
}

#[test]
fn check_gates_on_calls_and_warnings_and_speaks_json_and_github() {
    let s = Sandbox::new();
    s.write("flows/a.kdl", LOOP);
    s.write("layout.kdl", "pane split=true");
    s.ok("check --max-calls 12");
    has(&s.run("check flows --max-calls 11").exits(2).stdout, "12 agent calls");
    s.write("flows/a.kdl", LOOP.replace("param bar", "param spare 1\nparam bar"));
    s.ok("check flows");
    s.run("check flows --deny-warnings").exits(2);

    s.write("flows/a.kdl", LOOP.replace("then done", "then dnoe"));
    let expected = json!([{
        "severity": "error", "code": "unknown-stage", "message": "there is no stage `dnoe` to go to", "help": "did you mean `done`?",
        "file": "flows/a.kdl", "line": 8, "column": 14, "endLine": 8, "endColumn": 18,
    }]);
    assert_eq!(s.run("check --format json flows").exits(2).json(), expected);
    has(
        &s.run("check --format github flows").stdout,
        "::error file=flows/a.kdl,line=8,col=14,endLine=8,endColumn=18,title=unknown-stage::",
    );
    has(&s.run("check src").exits(2).stdout, "no .kdl file");
}

#[test]
fn absurd_input_is_refused_and_is_never_a_crash() {
    let s = Sandbox::new();
    let gate = |expression: String| {
        format!("workflow w {{ set s {{ then f when=\"{expression}\"; then f }}; finish f }}")
    };
    let junk = [
        "a {\n",
        "}",
        "/*",
        "/-",
        "=",
        ")",
        "1\n",
        "a=b\n",
        "\"",
        "\\",
        "a 1=2\n",
        "#\"",
        "a b=\n",
        "{};",
        "a {} {}\n",
        "a \"\\q\"\n",
    ];
    let texts = junk.map(|piece| piece.repeat(50_000)).into_iter().chain([
        format!("/*{}*/ x", "*".repeat(200_000)),
        format!("workflow w {{ {} nonsense }}", " ".repeat(100_000)),
        "x".repeat(5 << 20),
        format!("workflow w {{ finish f output=\"{}\" }}", "{{ typo }}".repeat(50_000)),
        format!("workflow w {{ {} }}", "set a; ".repeat(20_000)),
        gate("(".repeat(50_000)),
        gate(vec!["true"; 50_000].join(" and ")),
        gate(vec!["true"; 500].join(" and ")),
        gate(format!("{}true", "not ".repeat(900))),
        format!("workflow w {{ finish f output=\"{}\" }}", "{% if true %}".repeat(20_000)),
    ]);
    for text in texts {
        s.write("flow.kdl", &text);
        let ran = s.run("check flow.kdl");
        assert!(ran.code == 2, "{:?}: {}", &text[..40], ran.stderr);
        assert!(ran.stdout.contains("flow.kdl"), "{:?}: {}", &text[..40], ran.stderr);
    }
    for n in 1..12 {
        drop(s.write(&format!("{n}.md"), format!("{{% include '{}.md' %}}", n + 1).repeat(20)));
    }
    s.write("12.md", "ha");
    has(&s.flow("ask a prompt=\"1.md\"\nfinish f", "").exits(2).stderr, "too-large");
    for runaway in [
        "{{ 'x' * 99999999999 }}",
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
    ] {
        s.flow(&format!("finish f output=\"{runaway}\""), "").exits(2).says("too much work");
    }
}

#[test]
fn the_deepest_expression_that_compiles_also_runs() {
    let s = Sandbox::new();
    for wrap in ["1 + (X)", "[X][0]", "(X if true else 0)", "1 | default(X)", "-(X)"] {
        let nested =
            |depth| (0..depth).fold("run.agent_calls".to_owned(), |inner, _| wrap.replace('X', &inner));
        let codes: Vec<_> = [12, 18, 36, 45]
            .map(|depth| {
                s.flow(&format!("finish f output=\"{{{{ {} }}}}\"", nested(depth)), "--no-rounds").code
            })
            .into();
        assert!(codes[0] == 0, "{wrap}: {codes:?}");
        assert!(codes[3] == 2, "{wrap}: {codes:?}");
        assert!(!codes.contains(&1), "{wrap}: {codes:?}");
    }
}

#[test]
fn a_failing_scenario_shows_where_the_run_diverged() {
    let s = Sandbox::new();
    s.write("flow.kdl", LOOP);
    s.write("untested.kdl", "workflow u { set a; finish b }");
    let expect = "expect:\n  path: [draft, assess, revise]\n  agent_calls: 4\n  output: none\n  exit: 3\n  result: { cost: { judgeCalls: 2 } }\n  prompts: [{ stage: draft, agent: codex, has: [Nope] }]";
    s.write("flow.test.yaml", format!("name: wrong\nverdicts: {{ assess: {{ gaps: 0.6 }} }}\n{expect}"));
    insta::assert_snapshot!(s.run("test").exits(1).stdout);
    s.write("flow.test.yaml", "expect: { agent_calls: 2 }");
    s.ok("test --min-coverage 40");
    s.run("test --min-coverage 41").exits(1).says("below 41%");
}

#[test]
fn a_scenario_that_is_at_fault_cannot_pass() {
    let s = Sandbox::new();
    s.write("flow.kdl", "workflow w { exec e \"ls\" { catch f }; finish f }");
    s.write("flow.test.yaml", "name: no programs");
    has(&s.run("test").exits(1).stdout, "no `programs` for the stage `e`");
    s.write(
        "flow.test.yaml",
        "workflow: ultra\nverdicts: { assess: { needs_another_pass: 65 } }\nexpect: { exit: 1 }",
    );
    has(&s.run("test").exits(1).stdout, "outside 0 to 1");
    s.write("flow.test.yaml", "workflow: ultra\nverdicts: { assess: { rulings_9: author } }");
    has(&s.run("test").exits(1).stdout, "`rulings_9`, which is not asked");
    s.write("flow.test.yaml", "workflow: debate");
    has(&s.run("test").exits(1).stdout, "no `answers` for the stage `critique`");
}

#[test]
fn graphs_show_gates_and_caps_as_text() {
    let s = Sandbox::new();
    s.write("flow.kdl", LOOP.replace(">= bar", ">= bar and task != '<b>\\\"'"));
    let drawn =
        ["dot", "mermaid"].map(|format| s.ok(&format!("graph --workflow flow.kdl --format {format}")).stdout);
    insta::assert_snapshot!(drawn.concat());
    let svg = s.ok("graph flow.kdl --format svg").stdout;
    for part in &["max-visits: 5", "verdict.gaps.noul &gt;= bar", "&lt;b&gt;"] {
        has(&svg, part);
    }
}

#[test]
fn render_prints_a_prompt_from_made_up_answers_a_scenario_or_a_run() {
    let s = Sandbox::new();
    has(&s.ok("render merge").stdout, "# A made-up plan");
    has(
        &s.ok(&format!(
            "render revise --agent claude --call 2 --scenario {PROJECT}/examples/rate-limiting.yaml"
        ))
        .stdout,
        "Disagreements: fixed windows",
    );
    s.ok("TASK");
    assert_eq!(s.ok("render merge --run --as-sent").stdout.trim(), s.logged("codex.2", "prompt").trim());
    s.write("tuned/merge.md", "TUNED {{ plans.claude }}");
    assert_eq!(s.ok("render merge --run --prompts tuned").stdout, "TUNED # Plan of claude\n");
    for reached in [
        "review",
        "merge --mode debate",
        "reply --mode debate",
        "check --mode claim-checks",
        "revise -w plan-approval",
    ] {
        has(&s.ok(&format!("render {reached}")).stdout, "plan");
    }
    s.refused("render marge", "did you mean `merge`");
}

#[test]
fn a_shared_part_is_checked_again_for_other_agents() {
    let s = Sandbox::new();
    s.write("part.kdl", "workflow p { ask a text=Go into=x; finish f output=\"{{ x.glm }}\" }");
    s.write(
        "flow.kdl",
        "workflow w { call c workflow=\"part.kdl\"; call d workflow=\"part.kdl\"; finish f }",
    );
    s.write("flow.test.yaml", "agents: [glm]\n---\nexpect: { error: no agent is named, exit: 2 }");
    s.ok("test");
}

#[test]
fn render_takes_no_other_agents_repair_for_an_answers_own() {
    let s = Sandbox::new();
    let flow = |check: &str| {
        format!(
            "ask draft text=Draft into=plans {{ check \"{check}\" Again }}\nask merge agent=a text=Merge\nfinish done"
        )
    };
    s.answer("claude.1", "Too short");
    s.flow(&flow("answer is plan_shaped"), "-a codex:a,claude:ab").exits(0);
    s.write("flow.kdl", format!("workflow flow {{\n{}\n}}", flow("'claude' in answer")));
    assert_eq!(s.ok("render merge --run").stdout, "Merge\n");
}

#[test]
fn a_scenario_that_does_not_parse_gives_no_coverage() {
    let s = Sandbox::new();
    s.write("flow.test.yaml", "answers: [");
    lacks(&s.run("test flow.test.yaml").exits(2).stdout, "coverage");
}
