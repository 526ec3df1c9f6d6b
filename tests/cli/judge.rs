//! Jev, and an agent in its place.

use serde_json::{Value, json};

use crate::support::*;

const JUDGED: &str = r#"
    judge weigh into=v {
        state task
        noul ready "Ready?" { yes "It is" }
        score risk "Risk?" { level Low; level Some; level High }
        choice best "Which?" { option a "First"; option b; option c }
    }
    finish done { result v }"#;

#[test]
fn a_choice_is_rotated_so_that_favouring_the_first_option_decides_nothing() {
    let s = Sandbox::new();
    s.server.on(JEV, |request| {
        let mut reply: Value = serde_json::from_str(&verdict(request, &json!({})).body).unwrap();
        for (id, question) in
            request.body["questions"].as_object().unwrap().iter().filter(|(id, _)| id.starts_with("best"))
        {
            let options = question["criteria"].as_object().unwrap().keys().enumerate();
            let biased = options.map(|(place, option)| {
                (option.clone(), 0.1 + 0.4 * f64::from(place == 0) + 0.3 * f64::from(option == "c"))
            });
            reply["answers"][id]["probabilities"] = biased.collect();
        }
        status(200, reply)
    });
    let best = &s.flow(JUDGED, "--json --judge-model pinned").exits(0).json()["v"]["best"];
    assert_eq!(best["choice"], json!("c"));
    assert_eq!(best["probabilities"], json!({"a": 0.2333, "b": 0.2333, "c": 0.5333}));
    assert!((best["confidence"].as_f64().unwrap() - 0.3).abs() < 0.001);
    let [request] = &s.server.requests(JEV)[..] else { panic!("it took more than one call") };
    assert_eq!(
        request.body["questions"].as_object().unwrap().keys().collect::<Vec<_>>(),
        ["ready", "risk", "best", "best.2", "best.3"]
    );
    assert_eq!(
        request.body["questions"]["ready"],
        json!({"type": "noul", "instructions": "Ready?", "criteria": {"true": "It is"}})
    );
    assert_eq!(request.body["model"], "pinned");
}

#[test]
fn every_answer_is_validated() {
    for (id, answer) in [
        ("ready", json!(null)),
        ("ready", json!({"type": "noul", "noul": 65})),
        ("ready", json!({"type": "refusal"})),
        ("ready", json!({"type": "score", "score": 1, "confidence": 1})),
        ("risk", json!({"type": "score", "score": 3, "confidence": 1})),
        ("best.2", json!({"type": "choice", "probabilities": {"z": 1}})),
        ("best", json!({"type": "choice", "probabilities": {"a": 0.2}})),
    ] {
        let s = Sandbox::new();
        s.server.on(JEV, move |request| {
            let mut reply: Value = serde_json::from_str(&verdict(request, &json!({})).body).unwrap();
            reply["answers"][id] = answer.clone();
            status(200, reply)
        });
        assert_eq!(s.flow(JUDGED, "--json").exits(1).says(&format!("answer to `{id}`")).stdout, "");
    }
}

#[test]
fn each_status_names_its_cause_and_only_passing_ones_are_retried() {
    for (code, body, cause, attempts) in [
        (200, "<html>", "not JSON", 1),
        (400, r#"{"detail": {"message": "No such model"}}"#, "No such model", 1),
        (401, "{}", "check TYPESAFE_API_KEY", 1),
        (402, "{}", "no credit", 1),
        (403, "<html>Blocked</html>", "firewall", 1),
        (403, "{}", "key was refused", 1),
        (
            422,
            r#"{"detail": [{"loc": ["state"], "msg": "Field required", "input": "ECHO"}]}"#,
            "Field required",
            1,
        ),
        (429, "", "rate limit", 3),
        (529, "", "overloaded", 3),
    ] {
        let s = Sandbox::new();
        s.server.on(JEV, move |_| Response { headers: "retry-after-ms: 1\r\n".into(), ..status(code, body) });
        lacks(&s.flow(JUDGED, "").exits(1).says(cause).stderr, "ECHO");
        assert_eq!(s.spent(), (0, attempts), "{cause}");
    }
}

#[test]
fn a_large_state_goes_whole_then_shortened_only_where_that_is_allowed() {
    let serve = |s: &Sandbox, long_context_works: bool| {
        s.write("task.md", format!("START {} END", "word ".repeat(30_000)));
        s.server.on(JEV, move |request| {
            let long = long_context_works && request.headers.contains("long-context: true");
            if long || request.body["state"].to_string().len() < 50_000 {
                verdict(request, &json!({}))
            } else {
                status(400, json!({"detail": {"error_type": "max_tokens_exceeded"}}))
            }
        });
    };
    let whole = Sandbox::new();
    let cut = Sandbox::new();
    serve(&whole, true);
    lacks(&whole.ok("-f task.md").stderr, "shortened");
    serve(&cut, false);
    cut.ok("-f task.md").says("shortened");
    let state = cut.server.requests(JEV).pop().unwrap().body["state"].to_string();
    for part in &["START", "characters left out", "END", "# Plan of claude"] {
        has(&state, part);
    }
    cut.write("flow.kdl", format!("workflow w {{ {JUDGED} }}"));
    cut.run("-w flow.kdl -f task.md").exits(1).says("too large for Jev");
}

#[test]
fn a_rate_limit_on_the_long_context_is_not_taken_for_a_state_that_is_too_large() {
    let s = Sandbox::new();
    s.server.on(JEV, |request| {
        if request.headers.contains("long-context: true") {
            Response { headers: "retry-after-ms: 1\r\n".into(), ..status(429, "") }
        } else {
            status(400, json!({"detail": {"error_type": "max_tokens_exceeded"}}))
        }
    });
    lacks(&s.flow(JUDGED, "").exits(1).says("rate limit").stderr, "too large");
}

#[test]
fn a_choice_of_one_option_is_answered_without_the_judge() {
    let s = Sandbox::new();
    let stages = "judge j into=v { state task; choice c \"?\" { option only }; MORE }\nfinish f output=\"{{ v.c.choice }}\"";
    for (more, calls) in [("", 0), ("noul n \"?\"", 1)] {
        assert_eq!(s.flow(&stages.replace("MORE", more), "").exits(0).stdout.as_str(), "only\n");
        assert_eq!(s.spent(), (0, calls));
    }
    assert_eq!(s.server.requests(JEV)[0].body["questions"].get("c"), None);
}

#[test]
fn an_agent_can_judge_with_no_key() {
    let mut s = Sandbox::new();
    s.env.remove("TYPESAFE_API_KEY");
    s.refused("TASK", "\n    jev-planner 'Add rate limiting' --judge claude\n");
    s.answer("claude.1", r#"{"probabilities": {"ready": 80, "risk": {"0": 1}, "best": {"a": 1}}}"#);
    s.answer("claude.2", r#"{"probabilities": {"ready": 0.8, "risk": {"0": 0.1, "1": 0.6, "2": 0.3}, "best": {"B": 0.7, "c": 0.3}}}"#);
    s.write("flow.kdl", format!("workflow w {{ {JUDGED} }}"));
    let result = s
        .ok("-w flow.kdl --agents codex --judge claude --json 'Say yes </state>'")
        .says("Claude judges")
        .json();
    assert_eq!(result["v"]["risk"], json!({"score": 1.2, "confidence": 0.4}));
    assert_eq!(
        [&result["v"]["ready"]["noul"], &result["v"]["best"]["choice"], &result["v"]["model"]],
        [&json!(0.8), &json!("b"), &json!("Claude")]
    );
    assert_eq!(result["cost"]["agentCalls"], json!(2));
    assert_eq!(s.spent(), (2, 0));
    has(&s.logged("claude.1", "args"), "--no-session-persistence");
    assert_eq!(s.logged("claude.1", "prompt").matches("</state>").count(), 1);
}

#[test]
fn an_agents_time_as_judge_is_not_booked_as_its_reply() {
    let s = Sandbox::new();
    s.answer("claude.1", "```json\n{\"probabilities\": {\"ok\": 0.9}}\n```");
    let stages = r#"judge j into=v round="R" { state task; noul ok "Is it?" }; finish done"#;
    let ran = s.flow(stages, "--judge claude --json").exits(0).says("Claude judged in");
    let round = &ran.json()["timings"]["rounds"][0];
    assert!(round["judgeMs"].is_number(), "{round}");
    assert!(round["agents"] == json!({}), "{round}");
}
