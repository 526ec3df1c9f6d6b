//! Declared judges, and panels of them.

use serde_json::json;

use crate::support::*;

const OURS: &str = "/ours/v1/systemone";
const STAGES: &str = r#"judge j into=v {
    state task
    noul ready "Is it clear?"
    score size "How large?" { level small; level medium; level large; }
    choice best "Which?" { option a; option b; }
}
finish f output="{{ v.ready.noul }} {{ v.size.score }} {{ v.best.choice }} {{ v.best.probabilities.a }}""#;

fn with_our_judge() -> Sandbox {
    let mut s = Sandbox::new();
    s.env.insert("OURS".into(), "ours-0123456789-abcdef".into());
    s.providers(r#"judge ours url="URL/ours" model=small key-env=OURS label=Ours"#);
    s.server.rules(json!({"ready": 0.5, "best": "a"}));
    s
}

fn our_verdict(request: &Request) -> Response {
    verdict(request, &json!({"ready": 0.9, "best": "b"}))
}

#[test]
fn a_declared_judge_needs_only_its_own_key_and_no_agent_sees_that() {
    let mut s = with_our_judge();
    s.server.on(OURS, our_verdict);
    s.env.remove("TYPESAFE_API_KEY");
    assert_eq!(s.flow(STAGES, "--judge ours").exits(0).stdout, "0.9 1.0 b 0.0\n");
    let request = s.server.requests(OURS).remove(0);
    assert_eq!(request.body["model"], "small");
    has(&request.headers, "bearer ours-");
    s.ok("--judge ours TASK");
    lacks(&s.logged("codex.1", "env"), "OURS=");
    has(&s.ok("doctor --judge ours").stdout, "OURS is accepted");

    s.refused("--judge ours,Ours TASK", "twice");
    s.refused("--judge ours, TASK", "neither");
    s.env.remove("OURS");
    s.refused("--judge claude,ours TASK", "OURS is not set");
    s.providers(r#"judge jev url="URL" model=m"#);
    s.refused("TASK", "TypeSafe's judge");
}

#[test]
fn each_member_counts_the_same_in_every_kind_of_answer() {
    let s = with_our_judge();
    s.server.on(OURS, our_verdict);
    s.answer_with(
        "claude.1",
        &json!({"probabilities": {"ready": 0.1, "size": {"2": 1}, "best": {"a": 0.2, "b": 0.8}}}),
    );
    assert_eq!(s.flow(STAGES, "--judge jev,ours,claude").exits(0).stdout, "0.5 1.3333 b 0.4\n");
    let report = s.read(s.runs()[0].join("report.html"));
    has(&report, "Jev + Ours + Claude");
    has(&report, "Jev <b>0.5</b>, Ours <b>0.9</b>, Claude <b>0.1</b>");
    assert_eq!(report.matches("The judges differ").count(), 3);

    s.ok("rerun").says("paid for 0");
    assert_eq!(s.ok("rerun --judge jev,ours").says("paid for 0").stdout, "0.7 1.0 a 0.5\n");
    let explained = s.ok("explain -w flow.kdl --judge codex,claude,jev --json").json();
    assert_eq!([&explained["agentCalls"]["max"], &explained["rounds"]["max"]], [2, 1]);
}

#[test]
fn a_failed_member_fails_the_verdict_and_only_it_is_asked_again() {
    let s = with_our_judge();
    s.server.on(OURS, |_| status(401, "{}")).on(OURS, our_verdict);
    assert_eq!(s.flow(STAGES, "--judge ours,jev").exits(1).says("Ours failed").says("check OURS").stdout, "");
    assert_eq!(s.ok("resume").stdout, "0.7 1.0 a 0.5\n");
    assert_eq!((s.server.requests(JEV).len(), s.server.requests(OURS).len()), (1, 2));
}
