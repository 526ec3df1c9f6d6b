//! Nothing passes for a plan or a verdict that is not one.

use serde_json::json;

use crate::support::*;

const ECHO: &str = "ask a agent=claude text=Go into=x\nfinish f output=\"{{ x }}\"";
const GATE: &str = r#"ask a agent=claude text=Go into=x { returns { list findings of=text } }
    finish f output="{{ x.findings }}""#;
const PLAN: &str = "# Limits\n\n1. Add a bucket.\n\n```sh\npytest\n```\n\n2. Call it.";

/// What a workflow makes of these answers, and how many of them it asked for.
fn outcome(stages: &str, answers: &[&str]) -> (String, usize) {
    let s = Sandbox::new();
    for (answer, n) in answers.iter().zip(1..) {
        s.answer(&format!("claude.{n}"), answer);
    }
    (s.flow(stages, "").stdout.trim_end().into(), s.spent().0)
}

#[test]
fn a_sign_off_does_not_replace_the_plan() {
    let plan = format!("# Plan\n\n{}", "1. A step of it.\n".repeat(20));
    let before = |agent: &str, text: &str| match agent {
        "codex" => json!({"type": "item.completed", "item": {"type": "agent_message", "text": text}}),
        _ => {
            json!({"type": "assistant", "message": {"content": [{"type": "text", "text": text}, {"type": "tool_use"}]}})
        }
    };
    for agent in ["codex", "claude"] {
        for (first, last, expected) in [
            (&*plan, "It is final.", format!("{plan}\n\nIt is final.\n")),
            ("I will look.", "No", "No\n".into()),
            (&*plan.replace("step", "stop"), &*plan, plan.clone()),
        ] {
            let s = Sandbox::new();
            s.write("../home/events", format!("{}\n", before(agent, first)));
            s.answer(&format!("{agent}.1"), last);
            let step = s.read(format!("../home/steps/{agent}.1"));
            s.step(&format!("{agent}.1"), &format!("cat $HOME/events; {step}"));
            assert_eq!(s.flow(&ECHO.replace("claude", agent), "").exits(0).stdout, expected);
            has(&s.journal(), json!(first).as_str().unwrap().lines().last().unwrap());
        }
    }
}

#[test]
fn what_is_no_plan_gets_one_repair_and_resume_asks_again() {
    for (call, answer) in [
        (1, "You've hit your limit · resets 6am (UTC)"),
        (1, "I can't help with that request."),
        (2, "Two things first:\n\n1. Per user or per key?\n2. **Which store?**"),
        (3, "# Plan\n\nLet me look.<tool_call>read_file\n<arg_key>path</arg_key>\n</tool_call>"),
        (3, "[TOOL_CALLS]read_file{\"path\": \"a\"}\n- done"),
        (3, "```python\n# a comment\n```"),
    ] {
        let s = Sandbox::new();
        for n in &[call, call + 1] {
            s.answer(&format!("codex.{n}"), answer);
        }
        let failed = s.run("--mode ultra TASK").exits(1).says("is not a plan");
        assert_eq!(failed.says(answer.lines().next().unwrap()).stdout, "");
        lacks(&s.logged(&format!("codex.{}", call + 1), "prompt"), "json");
        assert_eq!(s.ok("resume").stdout, "# Merged by codex\n");
    }
}

#[test]
fn plans_of_every_style_cost_no_repair() {
    let stages = ECHO.replace("into=x", "into=x { check \"answer is plan_shaped\" no }");
    for plan in [
        "Limits\n======\nAdd a bucket.",
        "**Step 1:** add a bucket",
        "1) Add a bucket",
        "计划\n1、添加令牌桶",
        "• Add a bucket",
        "- Parse `<tool_call>` tags, such as <tool_call>\n\n```xml\n<tool_call>\n```",
    ] {
        assert_eq!(outcome(&stages, &[plan]), (plan.into(), 1));
    }
}

#[test]
fn thinking_and_a_fence_around_the_whole_come_off() {
    for answer in [
        format!("<think>\nA ``` fence, and {{\"a\": 1}}.\n</think>\n\n{PLAN}"),
        format!("<thinking>Hm.</thinking>{PLAN}"),
        format!("The template opened it.\n</think>\n{PLAN}"),
        format!("So be it.</think>{PLAN}"),
        format!("```markdown\n{PLAN}\n```"),
        format!("````\n{PLAN}\n````"),
        format!("<think>Hm.</think>\n~~~MD\n{PLAN}\n~~~"),
    ] {
        assert_eq!(outcome(ECHO, &[&answer]), (PLAN.into(), 1), "{answer}");
    }
    let s = Sandbox::new();
    s.answer("claude.1", "<think>\nIt never ends");
    s.flow(ECHO, "").exits(1).says("all thinking");
}

#[test]
fn a_plan_that_mentions_such_things_is_untouched() {
    for answer in [
        "# Parser\n\n- Strip `<think>` and `</think>`.\n- Drop all up to </think>\n- Match <think>.*</think>",
        "# Parser\n\n```\n<think>\nA sample\n</think>\n```",
        "<think> tags leak into the log.\n\n- Strip them.",
        "```\n# build\nmake\n```\nThen:\n```\nmake test\n```",
        "```python\n# limit\nx = 1\n```",
        "```markdown\n# One\n```\n\n```sh\nls\n```",
    ] {
        assert_eq!(outcome(ECHO, &[answer]), (answer.into(), 1));
    }
}

#[test]
fn blocks_that_differ_are_asked_about() {
    let [found, none] =
        [r#"["severe"]"#, "[]"].map(|list| format!("```json\n{{\"findings\": {list}}}\n```\n"));
    let other_shape = "```json\n{\"findings\": 3}\n```\n";
    for (first, calls) in [
        (format!("{found}The diff has this fixture:\n{none}"), 2),
        (format!("{none}{found}"), 2),
        (format!("{found}Once more:\n{found}"), 1),
        (format!("{other_shape}{found}"), 1),
        (format!("<think>\n{none}</think>{found}"), 1),
    ] {
        assert_eq!(outcome(GATE, &[&first, &found]), (r#"["severe"]"#.into(), calls), "{first}");
    }
}

#[test]
fn a_slip_with_one_meaning_costs_no_repair() {
    for (written, read) in [
        (r#"["a",],"#, Some("a")),
        (r#"["\d+ and \.\n"]"#, Some("\\d+ and \\.\n")),
        (r#"["it\'s in C:\Users\me"]"#, Some(r"it's in C:\Users\me")),
        ("[\"one\n\n```\n\ttwo}\"]", Some("one\n\n```\n\ttwo}")),
        (r#"["\bword\d"]"#, None),
        (r#"["C:\new\dir"]"#, None),
        (r#"["a" "b"]"#, None),
        (r#"["cut off"#, None),
    ] {
        let answers =
            [&*format!("```json\n{{\"findings\": {written}}}\n```"), r#"{"findings": ["repaired"]}"#];
        let expected = (json!([read.unwrap_or("repaired")]).to_string(), 1 + usize::from(read.is_none()));
        assert_eq!(outcome(GATE, &answers), expected, "{written}");
    }
}

#[test]
fn a_scripted_text_stands_for_a_plan_unless_it_is_checked() {
    let s = Sandbox::new();
    let scenario = |step: &str, calls: u8| {
        format!(
            "workflow: balanced\nanswers: {{merge: {{'*': [{step}, Done]}}}}\nexpect: {{agent_calls: {calls}}}\n"
        )
    };
    s.write("a.test.yaml", [scenario("Why?", 3), scenario("{text: Why?, checked: true}", 4)].join("---\n"));
    s.ok("test");
}

#[test]
fn an_optional_block_may_be_left_out_but_not_broken() {
    let stages = r#"ask a agent=codex text=Go into=x {
            check "answer is plan_shaped" "it is no plan"
            returns optional=#true { number n optional=#true }
        }
        finish f output="{{ x.n | default('none') }} {{ x.prose }}""#;
    for (first, expected, calls) in [
        ("# Plan", "none # Plan\n", 1),
        ("Words\n```json\n{\"n\": 1}\n```", "1 Words\n", 1),
        ("# Plan\n```json\n{\"n\": \n```", "2 # Plan\n", 2),
        ("Usage limit reached", "2 \n", 2),
    ] {
        let s = Sandbox::new();
        s.answer("codex.1", first);
        s.answer_with("codex.2", &serde_json::json!({"n": 2}));
        assert_eq!(s.flow(stages, "").exits(0).stdout, expected);
        assert_eq!(s.spent().0, calls);
    }
    Sandbox::new().flow(&stages.replace("n optional=#true", "n"), "").exits(2).says("would lack `n`");
}
