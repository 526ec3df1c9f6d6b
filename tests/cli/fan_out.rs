//! `call … each`, and how items are named.

use crate::support::*;

const EACH: &str = r#"
    call look workflow="one.kdl" each="{{ ['auth', 'db', 'ui'] }}" as=topic limit=5 concurrency=1 into=notes {
        with topic
    }
    finish done output="{% for n in notes %}{{ n.item }}={{ n.output }};{% endfor %}""#;

fn with_callee() -> Sandbox {
    let s = Sandbox::new();
    s.write(
        "one.kdl",
        r#"workflow one {
            param topic
            require "topic != 'bad'" "that is no topic"
            ask inspect agent=claude text="Look at {{ topic }}" into=note
            finish done output="{{ note }}"
        }"#,
    );
    s
}

#[test]
fn results_keep_the_order_of_the_items_whoever_is_first() {
    let s = with_callee();
    s.write("flow.kdl", format!("workflow flow {{{}\n}}", EACH.replace("concurrency=1", "")));
    s.write(
        "flow.test.yaml",
        "answers: {inspect: {claude: [{text: A, after: 9}, {text: B, after: 5}, C]}}\n\
         expect: {output: auth=A;db=B;ui=C;, result: {timings: {totalMs: 9000}}}",
    );
    s.ok("test flow.test.yaml");
    let cost = s.ok("explain --workflow flow.kdl --json").json();
    assert_eq!(cost["agentCalls"]["max"], 3);
    assert_eq!(cost["rounds"]["max"], 1);
}

#[test]
fn a_failure_names_its_item_and_resume_and_rerun_pay_only_for_the_rest() {
    let s = with_callee();
    s.step("claude.2", "fail 'usage limit'");
    s.flow(EACH, "").exits(1).says("(1 of 3: auth)").says("the stage `inspect` (2 of 3: db), Claude failed");
    s.ok("resume").says("(3 of 3: ui)");
    assert_eq!(s.spent().0, 4);

    s.write("flow.kdl", s.read("flow.kdl").replace("'auth', ", "'cache', 'auth', "));
    s.ok("rerun").says("reused 3 calls, paid for 1");
    has(&s.logged("claude.5", "prompt"), "Look at cache");
}

#[test]
fn no_item_is_paid_for_if_a_later_one_is_refused_or_there_are_too_many() {
    let s = with_callee();
    s.flow(&EACH.replace("'ui'", "'bad'"), "").exits(1).says("(3 of 3: bad), that is no topic");
    s.flow(&EACH.replace("limit=5", "limit=2"), "").exits(2).says("3 items, more than this limit");
    assert_eq!(s.spent().0, 0);
}

#[test]
fn mistakes_are_found_by_check() {
    let s = with_callee();
    for (from, to, message) in [
        ("limit=5", "", "`call` with `each=` needs `limit=`"),
        ("with topic", "with topic; keep output", "`keep` does not go with `each=`"),
        ("n.item", "n.itme", "did you mean `item`?"),
        ("with topic", "with topic=\"{{ ['a'][loop.index0] }}\"", "has no `1`"),
    ] {
        s.flow(&EACH.replace(from, to), "").exits(2).says(message);
    }
}

#[test]
fn a_workflow_fits_its_items_to_the_budget() {
    let s = with_callee();
    let stages = r#"
        require "task != ''" "unreachable"
        var words "{{ task | split }}"
        require "words | length <= budget.calls - budget.per_verdict" "{{ words | length }} calls are too many"
        call look workflow="one.kdl" each="{{ words }}" as=topic limit="{{ budget.calls }}" { with topic }
        finish done"#;
    s.flow(stages, "--max-calls 2").exits(2).says("3 calls are too many");
    s.flow(stages, "--max-calls 3 --judge codex").exits(2).says("3 calls are too many");
    assert_eq!(s.spent().0, 0);
    s.flow(stages, "--max-calls 3").exits(0);
    assert_eq!(s.ok("explain --workflow flow.kdl --max-calls 7 --json").json()["agentCalls"]["max"], 7);
}

#[test]
fn a_variable_named_budget_is_the_workflows_own() {
    let s = Sandbox::new();
    let ask = "ask a agent=claude text=x into=budget";
    has(
        &s.flow(&format!("{ask}; finish done output=\"{{{{ budget }}}}\""), "").exits(0).stdout,
        "Plan of claude",
    );
    s.flow(&format!("set early {{ say \"{{{{ budget }}}}\" }}; {ask}; finish done"), "")
        .exits(2)
        .says("read before it is written");
}

#[test]
fn each_item_of_a_call_gets_its_own_arguments_beside_the_shared_ones() {
    let s = Sandbox::new();
    s.write(
        "part.kdl",
        r#"workflow part { param a; param b; param c; finish f output="{{ a }}{{ b }}{{ c }}" }"#,
    );
    let ran = s.flow(
        r#"call all workflow="part.kdl" each="{{ ['x', 'y'] }}" as=letter limit=2 into=parts {
            with a="{{ letter }}" b="{{ loop.index }}" c="{{ task | length > 0 }}"
        }
        finish f output="{{ parts | map(attribute='output') | join(' ') }}""#,
        "",
    );
    assert_eq!(ran.exits(0).stdout, "x1true y2true\n");
}
