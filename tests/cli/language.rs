//! The workflow language, run for real.

use serde_json::json;

use crate::support::*;

const FINDINGS: &str = r#"
    ask look agent=claude text="Look" into=review {
        returns {
            list findings { text title; one-of severity low high; number line optional=#true }
            one-of owner "{{ agents }}"
        }
    }
    finish done output="{{ review.prose }}|{{ review.findings }}|{{ review.owner }}""#;

#[test]
fn expressions_keep_their_types_and_filters_do_their_jobs() {
    let s = Sandbox::new();
    for (template, expected) in [
        (
            "{{ 1 + 1 }} {{ true }} [{{ none }}] {{ [1, 'a'] }} {{ 'x' ~ false }}",
            r#"2 true [] [1,"a"] xfalse"#,
        ),
        (
            "{{ {'a': 1} | merge({'b': 2}, {'a': 3}) }} {{ [[1], [2, 3]] | flatten }}",
            r#"{"a":3,"b":2} [1,2,3]"#,
        ),
        (
            "{{ [{'k': 'b'}, {'k': 'a'}, {'k': 'b'}] | number('k') | group('k') | map('map', 'tojson') | map('length') | join }}",
            "21",
        ),
        (
            "{{ 'The  cache, is SHARED.' | fold }}; {{ 1 | plural('call') }}, {{ 2 | plural('reply', 'replies') }}",
            "the cache is shared; 1 call, 2 replies",
        ),
        ("{{ '`````' | fenced }}", "``````\n`````\n``````"),
        (
            "{{ [] | first | default('none at all') }} {{ 0 < 1 < 2 }} {{ 3 not in [1] }} {{ -2 ** 2 }}",
            "none at all true true 4",
        ),
        (
            "{% macro twice(x, by=2) %}{{ x * by }}{% endmacro %}{% for n in range(9) if n > 1 %}{{ twice(n) }}{% break %}{% endfor %}",
            "4",
        ),
        (
            "{% raw %}{{ task }} \\\" é{% endraw %}{% if false %}a{% elif true %}b{% else %}c{% endif %}",
            "{{ task }} \" éb",
        ),
    ] {
        assert_eq!(
            s.flow(&format!("finish done output=\"{template}\""), "--no-rounds").exits(0).stdout.trim_end(),
            expected
        );
    }
}

#[test]
fn where_types_are_unknown_a_typo_still_never_passes_a_gate() {
    let s = Sandbox::new();
    for (gate, reason) in [
        ("mixed[0].scroe > 0", "did you mean `score`"),
        ("mixed[1] >= 0.65", "cannot be ordered"),
        ("mixed[2] < 0.5", "cannot be ordered"),
        ("mixed[0]", "must be a boolean"),
        ("mixed[:1] | selectattr('scroe') | length == 0", "no `scroe`"),
        ("mixed[1:2] | select('lt', 1) | length == 0", "cannot be ordered"),
        ("mixed[9] == 1", "has no `9`"),
        ("mixed[:0] | first == 1", "found nothing"),
        ("'n/a' | float < 0.5", "not a number"),
    ] {
        let stages = format!(
            "var mixed \"{{{{ [{{'score': 1}}, '0.1', none] }}}}\"\nset gate {{ then done when=\"{gate}\"; then done; catch done }}\nfinish done output=passed"
        );
        assert_eq!(s.flow(&stages, "--no-rounds").exits(2).says(reason).stdout, "", "{gate}");
    }
}

#[test]
fn what_an_agent_or_user_wrote_is_never_rendered() {
    let s = Sandbox::new();
    s.answer("codex.1", "# Plan {{ 6 * 7 }} {% include '.env' %}");
    s.ok("--mode ultra 'Render {{ 7 * 7 }} & <b>'");
    has(&s.logged("claude.1", "prompt"), "Render {{ 7 * 7 }} & <b>");
    has(&s.logged("claude.2", "prompt"), "Plan {{ 6 * 7 }} {% include '.env' %}");
}

#[test]
fn structured_answers_are_read_as_models_write_them() {
    let block = r#"{"findings": [{"title": "a ``` b", "severity": "high", "line": 3}], "owner": "codex"}"#;
    let other = "```json\n{\"port\": 80}\n```";
    for (answer, prose) in [
        (format!("Notes\r\n\r\n```json\r\n{block}\r\n```\r\n"), "Notes".to_owned()),
        (format!("Notes\n```JSON\n{block}\n```\nHope that helps!\n{other}"), "Notes".into()),
        (format!("{other}\nNotes\n```json\n{block}\n```"), format!("{other}\nNotes")),
        (format!("Notes\n~~~\n{block}\n~~~"), "Notes".into()),
        (format!("Notes: ```json {block} ```"), "Notes:".into()),
        (format!("Notes\n{block}"), "Notes".into()),
        (format!("```json\n{block}"), String::new()),
        (r#"{"Findings": [{"TITLE": "a ``` b", "severity": " High", "line": "3", "extra": 1}], "owner": "Codex"}"#.into(), String::new()),
    ] {
        let s = Sandbox::new();
        s.answer("claude.1", &answer);
        let expected = format!("{prose}|[{{\"title\":\"a ``` b\",\"severity\":\"high\",\"line\":3}}]|codex\n");
        assert_eq!(s.flow(FINDINGS, "").exits(0).stdout, expected, "{answer}");
        assert_eq!(s.spent(), (1, 0));
    }
}

#[test]
fn an_agent_can_be_named_by_its_label() {
    let s = Sandbox::new();
    s.answer("claude.1", r#"{"findings": [], "owner": "Codex (sol)"}"#);
    assert_eq!(s.flow(FINDINGS, "--agents claude,codex:sol").exits(0).stdout, "|[]|sol\n");
}

#[test]
fn a_broken_last_block_is_repaired_and_the_prose_is_kept() {
    for flags in ["", "--no-resume"] {
        let s = Sandbox::new();
        s.answer("claude.1", "An example:\n```json\n{\"findings\": [], \"owner\": \"codex\"}\n```\n```json\n{\"findings\": [{\"title\": \n```");
        s.answer("claude.2", "Sorry!\n```json\n{\"findings\": [], \"owner\": \"claude\"}\n```");
        let output = s.flow(FINDINGS, flags).exits(0).stdout;
        assert!(output.starts_with("An example:"), "{output}");
        assert!(output.ends_with("|[]|claude\n"), "{output}");
        has(&s.logged("claude.2", "prompt"), "does not parse");
        assert_eq!(s.logged("claude.2", "prompt").contains("An example:"), flags == "--no-resume");
    }
}

#[test]
fn a_block_that_stays_bad_fails_the_run() {
    let s = Sandbox::new();
    assert_eq!(s.flow(FINDINGS, "").exits(1).says("after one repair").stdout, "");
    assert_eq!(s.spent(), (2, 0));
}

#[test]
fn parallel_branches_overlap_in_conversations_of_their_own() {
    let s = Sandbox::new();
    s.step("claude.2", "until [ -e $HOME/calls/claude.3 ]; do sleep 0.01; done");
    let stages = r#"
        ask before agent=claude text=Before
        parallel both { ask left agent=claude text=Left into=left; ask right agent=claude text=Right into=right }
        ask after agent=claude text="{{ resumed }}"
        finish done output="{{ left }} {{ right }}""#;
    assert_eq!(s.flow(stages, "--timeout 20").exits(0).stdout, "# Plan of claude # Plan of claude\n");
    lacks(&(s.logged("claude.2", "args") + &s.logged("claude.3", "args")), "--resume");
    assert_eq!(s.logged("claude.4", "prompt"), "true");
}

#[test]
fn each_keeps_the_items_order_and_its_limit() {
    let s = Sandbox::new();
    let stages = r#"
        set list { let items "{{ task | split }}" }
        ask one_by_one agent=claude text="{{ loop.index }} {{ word }}" each="{{ items }}" as=word limit=3 concurrency=2 into=all
        finish done output="{{ all | join }} {{ run.timings.totalMs }}""#;
    s.write("s.yaml", "answers: { one_by_one: { claude: [{ text: a, after: 9 }, { text: b, after: 1 }, { text: c, after: 1 }] } }");
    assert_eq!(s.flow(stages, "--scenario s.yaml").exits(0).stdout, "abc 9000\n");
    s.flow(&stages.replace("limit=3", "limit=2"), "").exits(2).says("more than this limit");
    s.flow(&stages.replace("limit=3", "limit=2").replace("task |", "(task ~ run.agent_calls) |"), "")
        .exits(1)
        .says("limit=2");
    assert_eq!(s.spent(), (0, 0));
}

#[test]
fn a_quorum_can_drop_failures_down_to_its_keep() {
    let s = Sandbox::new();
    s.write(
        "s.yaml",
        "agents: [codex, claude, glm]\nanswers: { poll: { codex: { fail: down }, claude: { after: 5 } } }",
    );
    let stages = "ask poll text=Go into=all { quorum keep=2 failures=drop }\nfinish done output=\"{{ all | list }} {{ run.dropped }}\"";
    assert_eq!(s.flow(stages, "--scenario s.yaml").exits(0).stdout, "[\"claude\",\"glm\"] [\"codex\"]\n");
    s.flow(&stages.replace("keep=2", "keep=3"), "--scenario s.yaml")
        .exits(1)
        .says("it needs 3 answers")
        .says("down");
}

#[test]
fn catch_binds_the_error_and_stops_the_stages_other_calls() {
    let s = Sandbox::new();
    s.step("codex.1", "sleep 600");
    s.step("claude.1", "fail 'no credit'");
    let stages = "ask try text=Go { catch failed }\nfinish done\nfinish failed output=\"{{ error }}\" exit=4";
    assert_eq!(s.flow(stages, "").exits(4).stdout, "Claude failed: no credit\n");
}

#[test]
fn a_call_passes_on_its_exit_code_and_fills_in_missing_results() {
    let s = Sandbox::new();
    s.write("part.kdl", "workflow part { param n; set s { then big when=\"n > 1\"; then small }\nfinish big exit=3 output=big { result extra=1 }\nfinish small }");
    let stages = |n| {
        format!(
            "call c workflow=\"part.kdl\" into=r {{ with n={n}; say \"extra: {{{{ r.extra | default('none') }}}}\" }}\nfinish done from=\"{{{{ r }}}}\""
        )
    };
    assert_eq!(s.flow(&stages(2), "--json").exits(3).json()["extra"], json!(1));
    s.flow(&stages(1), "").exits(0).says("extra: none");
}

#[test]
fn params_are_typed_and_a_callees_require_refuses_before_any_call() {
    let s = Sandbox::new();
    s.write("flow.kdl", "workflow w { param bar 0.5 max=1; param n 2; param on #false; param kind a { one-of a b }; param who\nfinish f output=\"{{ [bar, n, on, kind, who] }}\" }");
    assert_eq!(
        s.ok("-w flow.kdl --set bar=1 --set n=3 --set on=TRUE --set kind=B --set who=7 TASK").stdout,
        "[1.0,3,true,\"b\",\"7\"]\n"
    );
    for (setting, naming) in [
        ("bar=high", "a number"),
        ("bar=2", "1 or less"),
        ("n=1.5", "whole"),
        ("kind=c", "one of"),
        ("baar=1", "`bar`"),
        ("n=1", "--set who="),
    ] {
        s.refused(&format!("-w flow.kdl --set {setting} TASK"), naming);
    }
    s.refused("-w triage --agents claude TASK", "two or more agents");
    s.flow("ask a text=Go\nask b text=Go agent=kimi\nfinish f", "").exits(2).says("no agent is named `kimi`");
    assert_eq!(s.spent(), (0, 0));
}

#[test]
fn exec_has_no_shell_no_keys_bounded_output_and_a_timeout() {
    let s = Sandbox::new();
    let stages = r#"exec show "sh" "-c" "cat; echo \"$0\"; env; exit 7" "{{ task }}; $(boom)" stdin="fed " into=out
        finish done output="{{ out.code }} {{ out.stdout }}""#;
    s.flow(stages, "").exits(2).says("--allow-exec");
    let output = s.flow(stages, "--allow-exec").exits(0).stdout;
    assert!(output.starts_with("7 fed Add rate limiting; $(boom)\n"), "{output}");
    lacks(&output, "_API_KEY");

    let flood = "exec e \"head\" \"-c\" 5000000 \"/dev/zero\" into=out\nfinish f output=\"{{ out.truncated }} {{ out.stdout | length < 1100000 }}\"";
    assert_eq!(s.flow(flood, "--allow-exec").exits(0).stdout, "true true\n");
    s.flow("exec e \"sleep\" 600 timeout=0.1\nfinish f", "--allow-exec").exits(1).says("timed out");
    s.flow("ask a text=Go\nexec e \"no-such-tool\"\nfinish f", "--allow-exec").exits(2).says("not on PATH");
}

#[test]
fn a_saved_files_name_cannot_leave_its_round() {
    let s = Sandbox::new();
    s.answer("claude.1", "../../../escaped");
    s.flow("ask a agent=claude text=Go into=name round=One { save \"{{ name }}\" x }\nfinish f", "")
        .exits(1)
        .says("cannot be saved");
    assert!(!s.repo.join("escaped").exists());
}

#[test]
fn missing_paths_finds_files_and_passes_over_what_only_looks_like_one() {
    let s = Sandbox::new();
    s.write("text.md", "See `src/api.py:12-30`, api.py#L3, **src/apii.py**, [it](lib/api.py), ./docs/new.md. Use Node.js and/or \
        https://x.dev/a.md, example.com/b.html, e.g. TCP/IP, res.json(), /etc/x.conf, src/*.py, v1.2, src/new/, `app/[id]/page.tsx`");
    let stages = "read r path=\"text.md\" into=text\nfinish f output=\"{% for c in text | missing_paths %}{{ c.path }}{{ c.near }} {% endfor %}\"";
    let expected =
        r#"src/apii.py["src/api.py"] lib/api.py["src/api.py"] docs/new.md[] src/new/[] app/[id]/page.tsx[]"#;
    assert_eq!(s.flow(stages, "").exits(0).stdout.trim(), expected);
}

#[test]
fn missing_paths_reads_trees_and_leaves_samples_and_suffixes_alone() {
    let s = Sandbox::new();
    let stages = "read r path=\"text.md\" into=text\nfinish f output=\"{{ text | missing_paths | map(attribute='path') | join(' ') }}\"";
    for (text, expected) in [
        (
            "Edit Shop.Web/Cart.cs and `deploy/Dockerfile`, but add no Dockerfile.",
            "Shop.Web/Cart.cs deploy/Dockerfile",
        ),
        ("Name them `.test.ts`, `_test.go` or `.d.ts`, for .js/.ts or a.ts/b.ts, as path/to/x.py.", ""),
        ("Add `.eslintrc.json`, `__init__.py` and `_config.yml`.", ".eslintrc.json __init__.py _config.yml"),
        ("```js\n// src/new.js\nimport x from './lib/x.js'\nread('data.json')\n```", "src/new.js"),
        ("```sh\npytest tests/test_new.py > out.txt\n```", "tests/test_new.py"),
        (
            "```\nsrc/\n├── api.py\n├── limit/   # new\n│   └── api.py\n│\n└── b.py (new)\n```",
            "src/limit/api.py src/b.py",
        ),
        ("shop/\n|-- README.md\n`-- src\n    |-- api.py\n    `-- Makefile", "src/Makefile"),
        ("| File | Why |\n|---|---|\n| src/c.py | new |", "src/c.py"),
    ] {
        s.write("text.md", text);
        assert_eq!(s.flow(stages, "").exits(0).stdout.trim(), expected, "{text}");
    }
}

#[test]
fn an_earlier_block_never_stands_in_for_a_later_one() {
    let stages = "ask a agent=claude text=Go into=r { returns { bool approved } }\nfinish f output=\"{{ r.approved }}\"";
    let draft = "```json\n{\"approved\": true}\n```\n";
    let real = r#"{"approved": false}"#;
    for (answer, calls) in [
        (format!("{draft}{real}"), 2),
        (format!("<think>{draft}</think>{real}"), 1),
        (format!("{draft}```json\n{{\n \"appr"), 2),
        (format!("{draft}```\n{{\n\n approved: false\n}}\n```"), 2),
        (format!("{draft}```json\n{{\"review\": {real}}}\n```"), 2),
        (format!("{draft}```json\n// mine\n[{real}]\n```"), 2),
        (format!("{draft}> {real}"), 2),
        (format!("[\n{real},\n{{\"approved\": true}}\n]"), 2),
    ] {
        let s = Sandbox::new();
        s.answer("claude.1", &answer);
        s.answer("claude.2", real);
        assert_eq!(s.flow(stages, "").exits(0).stdout.as_str(), "false\n", "{answer}");
        assert_eq!(s.spent().0, calls, "{answer}");
    }
}

#[test]
fn a_sign_is_part_of_an_option_and_a_missing_optional_field_is_not_defined() {
    let s = Sandbox::new();
    s.answer("claude.1", r#"{"vote": -1, "grade": "B-"}"#);
    s.answer("claude.2", r#"{"vote": 0, "grade": "needs work"}"#);
    let stages = r#"ask a agent=claude text=Go into=r {
            returns { one-of vote "0" "1"; one-of grade B needs_work; text blocker optional=#true }
        }
        finish f output="{{ r.vote }} {{ r.grade }} {{ r.blocker is defined }}""#;
    assert_eq!(s.flow(stages, "").exits(0).stdout, "0 needs_work false\n");
    for part in &["`vote` must be", "`grade` must be"] {
        has(&s.logged("claude.2", "prompt"), part);
    }
}

#[test]
fn what_is_sure_to_fail_later_is_refused_first() {
    let s = Sandbox::new();
    s.flow("ask a text=Go\nask b text=Go agent=\"{{ agents[2] }}\"\nfinish f", "")
        .exits(2)
        .says("has no `2`");
    assert_eq!(s.spent(), (0, 0));
}

#[test]
fn a_template_cannot_bring_the_process_down() {
    let s = Sandbox::new();
    for template in [
        "{% for a in agents %}{% with z=a %}{% break %}{% endwith %}{% endfor %}",
        "{% for a in agents %}{% with z=a %}{% if z %}{% continue %}{% endif %}{% endwith %}{% endfor %}",
        "{% for a in agents %}{% set z %}lost{% break %}{% endset %}{% endfor %}",
        "{% for a in [] %}{% else %}{% break %}{% endfor %}",
    ] {
        s.flow(&format!("finish f output=\"{template}\""), "").exits(2).says("must stand in a loop's body");
    }
    let inner_loop = "{% with z=1 %}{% for a in agents %}{{ a }}{% break %}{% endfor %}{% endwith %}";
    assert_eq!(s.flow(&format!("finish f output=\"{inner_loop}\""), "").exits(0).stdout, "codex\n");
    let wide = "ask a agent=claude text=Go into=x\nfinish f output=\"{{ [x] | tojson(indent=10**12) }}\"";
    s.flow(wide, "").says("takes 10000 at most");
}

#[test]
fn an_exit_code_that_is_taken_over_is_checked() {
    let s = Sandbox::new();
    let finish = |exit: &str| format!("finish f from=\"{{{{ {{'outcome': 'x', 'exit': {exit} }} }}}}\"");
    for exit in ["256", "1", "-3", "'3'", "none"] {
        s.flow(&finish(exit), "").exits(2).says("must be 0, or 3 to 125");
    }
    s.flow(&finish("7"), "").exits(7);
}

#[test]
fn a_call_hands_down_another_task_and_other_agents() {
    let s = Sandbox::new();
    let calling = |agents: &str| {
        format!(
            "call plan workflow=\"builtin:ultra\" into=planned {{ with task=\"INNER\" agents=\"{{{{ {agents} }}}}\" }}\n\
             finish done output=\"{{{{ task }}}} {{{{ agents | length }}}}\""
        )
    };
    assert_eq!(s.flow(&calling("agents[1:]"), "-a glm,codex,claude").exits(0).stdout, format!("{TASK} 3\n"));
    has(&s.logged("claude.1", "prompt"), "INNER");
    lacks(&s.logged("claude.1", "prompt"), TASK);
    assert_eq!(s.spent().0, 5);
    assert_eq!(s.server.count("/completions"), 0);
    s.ok("check flow.kdl -a glm,codex,claude --max-calls 14");
    for (agents, naming) in [("agents[:1]", "two"), ("['kimi', 'codex']", "`kimi`"), ("3", "must be")] {
        s.flow(&calling(agents), "").exits(2).says(naming);
    }
    assert_eq!(s.spent().0, 5);
}

#[test]
fn a_programs_json_is_read_into_its_declared_fields() {
    let s = Sandbox::new();
    let stages = r#"exec lint "lint" any-code=#true into=lint {
            returns { list problems { text file_path; record at { number row } } }
        }
        finish done output="rows {{ lint.problems | map(attribute='at.row') }}""#;
    let one = r#"{"filePath": "a", "at": {"row": 7}, "more": 1}"#;
    for (script, outcome) in [
        (format!("echo '[{one}]'; exit 1"), Ok("rows [7]")),
        (format!("echo '{one}'"), Ok("rows [7]")),
        (format!("echo '{one}'; echo '{one}'"), Ok("rows [7,7]")),
        (r#"echo '{"problems": []}'"#.into(), Ok("rows []")),
        ("true".into(), Ok("rows []")),
        ("echo 'bad config' >&2; exit 2".into(), Err("exited with 2: bad config")),
        ("echo 'All good'".into(), Err("it is no JSON")),
        (r#"echo '{"error": "crashed"}'"#.into(), Err("`problems[0].file_path` is missing")),
    ] {
        s.program("lint", &script);
        match (s.flow(stages, "--allow-exec"), outcome) {
            (ran, Ok(output)) => has(&ran.exits(0).stdout, output),
            (ran, Err(why)) => drop(ran.exits(1).says(why)),
        }
    }
    s.flow(&stages.replace("lint.problems |", "[lint.problems[0]] |"), "--allow-exec")
        .says("returns no `problems`");
}

#[test]
fn a_gate_says_what_is_true() {
    let s = Sandbox::new();
    for (edge, line) in [
        (r#"when="'zebra' not in task""#, "] 'zebra' is not in task → a"),
        (r#"when="'rate' not in task""#, "] 'rate' is in task → b"),
        (r#"when="not (task is startingwith('Add'))""#, "] task is startingwith 'Add' → b"),
        (r#"when="agents | length > 1""#, "] length of agents: 2 > 1 → a"),
        (r#"when="agents | length > 1" because="{{ agents[1] }} is here too""#, "] claude is here too → a"),
    ] {
        s.flow(&format!("set route {{ then a {edge}; then b }}; finish a; finish b"), "").exits(0).says(line);
    }
    s.flow(r#"set route { then a because="{{ tsak }}" }; finish a"#, "")
        .exits(2)
        .says("did you mean `task`?");
}

#[test]
fn a_cap_that_overrules_the_judge_is_named() {
    let s = Sandbox::new();
    s.server.rules(serde_json::json!({"needs_another_pass": 0.9}));
    let line = "needs_another_pass 0.9 ≥ 0.65, but review has had its 1 visit";
    lacks(&s.ok("--review-rounds 1 TASK").says(line).stderr, "argue");
    has(&s.read(s.runs()[0].join("report.html")), line);
    s.ok("--review-rounds 0 TASK").says("but review is allowed no visit → conclude");
}

#[test]
fn a_bounded_param_with_no_default_keeps_a_whole_number_whole() {
    let s = Sandbox::new();
    for number in ["3790", "2.5"] {
        let ran =
            s.flow("param issue min=1\nfinish f output=\"#{{ issue }}\"", &format!("--set issue={number}"));
        assert_eq!(ran.exits(0).stdout.trim(), format!("#{number}"));
    }
}

#[test]
fn a_map_has_the_methods_that_jinja_users_type() {
    let s = Sandbox::new();
    let text = "{% for k, v in m.items() %}{{ k }}{{ v }}{% endfor %} {{ m.keys() | join }} {{ m.values() | sum }} {{ m | values | max }}";
    let ran = s.flow(&format!("var m \"{{{{ {{'a': 1, 'b': 2}} }}}}\"\nfinish f output=\"{text}\""), "");
    assert_eq!(ran.exits(0).stdout.trim(), "a1b2 ab 3 2");
    s.flow("finish f output=\"{{ task.values() }}\"", "").exits(2).says("type-mismatch");
}
