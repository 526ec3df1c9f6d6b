//! Chat APIs.

use std::time::Instant;

use serde_json::json;

use crate::support::*;

const ONE_CALL: &str = "ask a text=\"{{ task }}\" into=x\nfinish f output=\"{{ x | items | first | last }}\"";

#[test]
fn the_snapshot_goes_once_and_the_history_with_it() {
    let s = Sandbox::new();
    s.ok("--mode ultra --agents kimi,deepseek,openai,openrouter,ollama -m ollama=local TASK");
    let review = &s.server.requests("/moonshot")[1];
    let sent = review.body["messages"].to_string();
    assert_eq!(sent.matches("README TEXT").count(), 1);
    ["src/api.py", "THOUGHTS", "# Chat plan"].iter().for_each(|part| has(&sent, part));
    ["SOURCE", "HIDDEN"].iter().for_each(|part| lacks(&sent, part));
    has(&review.headers, "bearer moonshot-secret");
    assert_eq!(
        review.body.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["model", "messages", "stream", "stream_options"]
    );
    lacks(&s.server.requests("/deepseek")[1].body.to_string(), "THOUGHTS");
    lacks(&s.server.requests("/ollama")[0].headers, "authorization");
    s.refused("--agents codex,ollama TASK", "--model ollama=MODEL");
}

#[test]
fn what_retrying_cannot_mend_fails_at_once_with_its_reason() {
    type Step = fn(&Request) -> Response;
    let cases: [(Step, _); 10] = [
        (|request| completion(request, "Half a", "model_context_window_exceeded"), "cut off"),
        (|request| completion(request, "Half a", "length"), "cut off"),
        (|request| completion(request, "Part", "sensitive"), "filtered"),
        (|request| completion(request, "Part", "tool_calls"), "did not finish"),
        (|request| completion(request, " \n", "stop"), "blank"),
        (|_| status(429, json!({"error": {"code": "1113", "message": "Recharge"}})), "Recharge"),
        (|_| status(402, json!({"error": {"message": "No balance"}})), "No balance"),
        (
            |_| status(401, json!({"error": {"message": "Bad key ZAI-secret-0123456789"}})),
            "Bad key [ZAI_API_KEY]; check ZAI_API_KEY",
        ),
        (|_| events(&[json!({"error": {"code": 400, "message": "Inside a 200"}})]), "Inside a 200"),
        (
            |_| Response { headers: "Retry-After: 9999\r\n".into(), ..status(429, "Later") },
            "would pass the timeout",
        ),
    ];
    for (step, reason) in cases {
        let s = Sandbox::new();
        s.server.on("/zai", step);
        assert_eq!(s.flow(ONE_CALL, "-a glm").exits(1).says(reason).stdout, "");
        assert_eq!(s.spent(), (1, 0), "{reason}");
    }
}

#[test]
fn passing_failures_are_retried_after_the_delay_asked_for() {
    let s = Sandbox::new();
    s.server
        .on("/zai", |_| events(&[json!({"choices": [{"delta": {"content": "A stream that is cut"}}]})]))
        .on("/zai", |_| Response { headers: "Retry-After: 0.5\r\n".into(), ..status(503, "<html>") })
        .on("/zai", |request| completion(request, "Whole", "stop"));
    let began = Instant::now();
    assert_eq!(s.flow(ONE_CALL, "-a glm").exits(0).says("trying again in 0.5s").stdout, "Whole\n");
    assert!(began.elapsed().as_millis() >= 1250);
}

#[test]
fn a_server_may_answer_whole_or_leave_its_last_event_open() {
    let s = Sandbox::new();
    let choice = json!({"choices": [{"message": {"content": "Plain"}, "finish_reason": "stop"}]});
    s.server.on("/zai", move |_| status(200, &choice)).on("/zai", |request| {
        let response = completion(request, "Open", "stop");
        Response { body: response.body.trim_end().into(), ..response }
    });
    assert_eq!(s.flow(ONE_CALL, "-a glm").exits(0).says("no token count").stdout, "Plain\n");
    lacks(&s.flow(ONE_CALL, "-a glm").exits(0).stderr, "no token count");
}

#[test]
fn a_prompt_that_the_server_cut_silently_gives_no_plan() {
    for (words, tokens) in [(30_000, 5000), (3600, 4096)] {
        let s = Sandbox::new();
        s.write("task.md", "considerable ".repeat(words));
        s.server.on("/ollama", move |_| events(&[json!({"choices": [{"delta": {"content": "Plan"}, "finish_reason": "stop"}], "usage": {"prompt_tokens": tokens}})]));
        s.write("flow.kdl", format!("workflow w {{ {ONE_CALL} }}"));
        assert_eq!(
            s.run("-w flow.kdl -a ollama -m ollama=x -f task.md")
                .exits(1)
                .says("cut the prompt short")
                .stdout,
            ""
        );
    }
}

#[test]
fn a_conversation_that_outgrows_the_context_starts_afresh() {
    let s = Sandbox::new();
    s.server.on("/zai", |request| match request.body["messages"].as_array().unwrap().len() {
        2 => completion(request, "# Plan", "stop"),
        _ => status(400, json!({"error": {"code": "1261", "message": "Prompt too long"}})),
    });
    s.ok("--mode ultra --agents codex,glm TASK").says("GLM cannot continue its conversation");
}
