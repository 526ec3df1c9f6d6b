//! Chat APIs.

use std::time::Instant;

use serde_json::json;

use crate::support::*;

const ONE_CALL: &str = "ask a text=\"{{ task }}\" into=x\nfinish f output=\"{{ x | items | first | last }}\"";

#[test]
fn the_snapshot_goes_once_and_the_history_with_it() {
    let s = Sandbox::new();
    s.providers(r#"chat plain url="URL/plain" model=m tools=#false"#);
    s.ok("--mode ultra --agents kimi,deepseek,plain,openrouter,ollama -m ollama=local TASK");
    let review = &s.server.requests("/moonshot")[1];
    let sent = review.body["messages"].to_string();
    assert_eq!(sent.matches("README TEXT").count(), 1);
    for part in &["src/api.py", "THOUGHTS", "# Chat plan"] {
        has(&sent, part);
    }
    for part in &["SOURCE", "HIDDEN"] {
        lacks(&sent, part);
    }
    has(&review.headers, "bearer moonshot-secret");
    assert_eq!(
        review.body.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["model", "messages", "stream", "stream_options", "tools"]
    );
    let plain = s.server.requests("/plain").remove(1).body;
    assert!(plain.get("tools").is_none());
    assert!(!plain.to_string().contains("THOUGHTS"));
    assert_eq!(s.server.requests("/openrouter")[0].body["plugins"][0]["enabled"], false);
    lacks(&s.server.requests("/ollama")[0].headers, "authorization");
    s.refused("--agents codex,ollama TASK", "--model ollama=MODEL");
}

#[test]
fn what_retrying_cannot_mend_fails_at_once_with_its_reason() {
    type Step = fn(&Request) -> Response;
    let cases: [(Step, _); 12] = [
        (
            |_| {
                events(&[json!({"choices": [{"delta": {"refusal": "I will not"}, "finish_reason": "stop"}]})])
            },
            "refused: I will not",
        ),
        (
            |_| {
                status(400, json!({"error": {"message": "Provider error", "metadata": {"raw": "The cause"}}}))
            },
            "The cause",
        ),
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
    s.server.on("/ollama", move |_| status(200, &choice)).on("/ollama", |request| {
        let response = completion(request, "Open", "stop");
        Response { body: response.body.trim_end().into(), ..response }
    });
    assert_eq!(s.flow(ONE_CALL, "-a ollama -m ollama=x").exits(0).says("no token count").stdout, "Plain\n");
    lacks(&s.flow(ONE_CALL, "-a ollama -m ollama=x").exits(0).stderr, "no token count");
}

#[test]
fn a_prompt_that_the_server_cut_silently_gives_no_plan() {
    for (text, times, tokens) in [
        ("considerable ", 30_000, 5000),
        ("considerable ", 3600, 4096),
        ("请求数量超过上限时接口应当拒绝请求。", 800, 3000),
        ("リクエストが多すぎるときは拒否します。", 800, 3000),
    ] {
        let s = Sandbox::new();
        s.write("task.md", text.repeat(times));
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

const TWO_CALLS: &str = "ask a text=\"{{ task }}\"\nask b text=\"{{ 'more words ' * 400 }}\"\nfinish f";

fn counted(tokens: u64) -> Response {
    let choice = json!({"delta": {"content": "Plan"}, "finish_reason": "stop"});
    events(&[json!({"choices": [choice], "usage": {"prompt_tokens": tokens}})])
}

#[test]
fn a_dropped_first_turn_starts_afresh_where_the_server_cuts() {
    for (agent, path, calls) in [("ollama", "/ollama", 3), ("openrouter", "/openrouter", 2)] {
        let s = Sandbox::new();
        s.server.on(path, |_| counted(3000)).on(path, |_| counted(3100));
        s.flow(TWO_CALLS, &format!("-a {agent} -m {agent}=x")).exits(0);
        assert_eq!(s.spent(), (calls, 0), "{agent}");
    }
}

#[test]
fn a_conversation_that_outgrows_the_context_starts_afresh() {
    for (code, body) in [
        (400, json!({"error": {"code": "1261", "message": "Prompt exceeds max length"}})),
        (400, json!([{"error": {"message": "The input token count (9) exceeds the maximum"}}])),
        (413, json!("Request Entity Too Large")),
        (500, json!({"error": {"message": "This model's maximum prompt length is 8"}})),
        (200, json!({"error": {"code": 400, "message": "Error", "metadata": {"raw": "prompt is too long"}}})),
    ] {
        let s = Sandbox::new();
        s.server.on("/zai", move |request| match request.body["messages"].as_array().unwrap().len() {
            2 => completion(request, "Plan", "stop"),
            _ => status(code, &body),
        });
        s.flow(TWO_CALLS, "-a glm").exits(0).says("GLM cannot continue its conversation");
        assert_eq!(s.spent(), (3, 0));
    }
}

#[test]
fn parts_pings_and_other_words_for_stop_are_read() {
    let s = Sandbox::new();
    s.server.on("/zai", |_| {
        let thought = json!({"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]});
        let parts =
            [json!([thought, {"type": "text", "text": "Never drop "}]), json!("the "), json!(["table"])];
        let mut chunks = parts.map(|content| json!({"choices": [{"delta": {"content": content}}]})).to_vec();
        chunks.push(json!({"choices": [{"finish_reason": "eos"}]}));
        let response = events(&chunks);
        Response { body: format!("event: ping\ndata: \"x\n\ndata: ping\n\n{}", response.body), ..response }
    });
    assert_eq!(s.flow(ONE_CALL, "-a glm -e glm=low").exits(0).stdout, "Never drop the table\n");
    assert_eq!(s.spent(), (1, 0));
    assert_eq!(s.server.requests("/zai")[0].body["reasoning_effort"], json!("low"));
}

#[test]
fn an_entry_can_add_and_remove_fields_and_headers() {
    let s = Sandbox::new();
    let entry = r##"chat azure url="URL/azure/?api-version=1" model=m key-env=OPENAI_API_KEY {
        body #"{"max_tokens": 9000, "stream_options": null}"#
        header api-key "{{ key }}"
        header Authorization #null
    }"##;
    s.write("../home/.config/jev-planner/providers.kdl", entry.replace("URL", &s.server.url));
    s.server.on("/azure", |request| completion(request, "Plan", "stop"));
    s.flow(ONE_CALL, "-a azure").exits(0);
    let request = s.server.requests("/azure/chat/completions?api-version=1").remove(0);
    assert_eq!(request.body["max_tokens"], json!(9000));
    assert_eq!(request.body.get("stream_options"), None);
    has(&request.headers, "api-key: openai-secret");
    lacks(&request.headers, "authorization");
}

#[test]
fn a_bad_certificate_is_not_retried_and_its_remedy_is_named() {
    let mut s = Sandbox::new();
    let [ours, trusted] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap());
    let key = ours.signing_key.serialize_der().try_into().unwrap();
    let provider = rustls::crypto::aws_lc_rs::default_provider().into();
    let config = rustls::ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let config = config.unwrap().with_no_client_auth();
    let config = std::sync::Arc::new(config.with_single_cert(vec![ours.cert.der().clone()], key).unwrap());
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    s.env.insert("ZAI_BASE_URL".into(), format!("https://{}", listener.local_addr().unwrap()));
    s.env.insert("SSL_CERT_FILE".into(), s.write("../home/ca.pem", trusted.cert.pem()).display().to_string());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let _ = rustls::ServerConnection::new(config.clone()).unwrap().complete_io(&mut stream);
        }
    });
    lacks(&s.flow(ONE_CALL, "-a glm").exits(1).says("SSL_CERT_FILE").stderr, "trying again");
}
