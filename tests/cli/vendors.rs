//! The vendors' own APIs.

use serde_json::{Value, json};

use crate::support::wires::*;
use crate::support::*;

const ONE_CALL: &str = "ask a text=\"{{ task }}\" into=x\nfinish f output=\"{{ x[agents[0]] }}\"";
const TWO_CALLS: &str =
    "ask a text=\"{{ task }}\" into=x\nask b text=More into=y\nfinish f output=\"{{ y[agents[0]] }}\"";

/// Runs a test for each vendor, with its name and its path on the server.
fn for_each_vendor(test: impl Fn(&Sandbox, &'static str, &str)) {
    for vendor in VENDORS {
        let mut s = Sandbox::new();
        s.env.extend(
            ["ANTHROPIC_API_KEY", "GEMINI_API_KEY"]
                .map(|name| (name.into(), format!("{name}-secret-0123456789"))),
        );
        test(&s, vendor, &format!("/{vendor}"));
    }
}

fn conversation(request: &Request) -> Vec<Value> {
    ["messages", "input", "contents"].iter().find_map(|key| request.body[key].as_array()).unwrap().clone()
}

#[test]
fn each_reads_the_repository_and_only_ever_appends_to_its_conversation() {
    for_each_vendor(|s, vendor, path| {
        s.server
            .on(path, |_| reading(vendor))
            .on(path, |_| saying(vendor, "First"))
            .on(path, |_| saying(vendor, "Second"));
        let result = s.flow(TWO_CALLS, &format!("-a {vendor} --json -e {vendor}=high")).exits(0).json();
        assert_eq!(result["output"], "Second");
        let usd = match vendor {
            "anthropic" => 100.0 * 4.0 + 300.0 * 5.0 + 600.0 * 0.2 + 90.0 * 20.0,
            "openai" => 400.0 * 2.0 + 600.0 * 0.1 + 90.0 * 10.0,
            _ => 400.0 * 1.5 + 600.0 * 0.15 + 90.0 * 7.5,
        };
        assert_eq!(
            result["cost"]["usage"],
            json!({"inputTokens": 3000, "outputTokens": 270, "usd": 3.0 * usd / 1e6})
        );
        assert_eq!(result["cost"]["usdEstimated"], true);

        let requests = s.server.requests(path);
        let sent: Vec<_> = requests.iter().map(conversation).collect();
        assert!(sent[1].starts_with(&sent[0]) && sent[2].starts_with(&sent[1]), "{sent:#?}");
        let last = json!(sent[2]).to_string();
        assert_eq!(last.matches(SIGNATURE).count(), 2);
        has(&last, "SOURCE = 1");
        lacks(&last, r#""text":"""#);

        let Request { body, headers, .. } = &requests[0];
        let (pointer, effort, key) = match vendor {
            "anthropic" => ("/output_config/effort", "high", "authorization: bearer anthropic_api"),
            "openai" => ("/reasoning/effort", "high", "authorization: bearer openai-"),
            _ => ("/generationConfig/thinkingConfig/thinkingLevel", "HIGH", "x-goog-api-key: gemini_api"),
        };
        assert_eq!(body.pointer(pointer), Some(&json!(effort)));
        has(headers, key);
        assert_eq!(headers.matches("secret").count(), 1);
        assert_eq!(body["store"] == false, vendor == "openai");
        assert_eq!(body["cache_control"].is_object(), vendor == "anthropic");
    });
}

#[test]
fn an_answer_that_did_not_end_well_fails_once_and_is_charged() {
    let ends = [
        ("anthropic", "max_tokens", "output limit"),
        ("anthropic", "refusal", "refused"),
        ("anthropic", "model_context_window_exceeded", "end of the model's context"),
        ("anthropic", "schema_enforcement_failed", "did not finish"),
        ("openai", "max_output_tokens", "output limit"),
        ("openai", "content_filter", "filtered"),
        ("openai", "steered", "did not finish"),
        ("gemini", "MAX_TOKENS", "output limit"),
        ("gemini", "CONTINUATION", "output limit"),
        ("gemini", "RECITATION", "filtered"),
    ];
    for_each_vendor(|s, vendor, path| {
        for (tried, (_, stop, why)) in ends.into_iter().filter(|end| end.0 == vendor).enumerate() {
            s.server.forget(path).on(path, move |_| events(&turn(vendor, Some("Half a"), Some(stop))));
            s.flow(ONE_CALL, &format!("-a {vendor}"))
                .exits(1)
                .says(why)
                .says("so far it has cost about $0.00");
            assert_eq!(s.server.requests(path).len(), tried + 1);
        }
    });
}

#[test]
fn a_cut_stream_and_a_busy_server_are_tried_again() {
    for_each_vendor(|s, vendor, path| {
        let busy = move |_: &Request| match vendor {
            "anthropic" => {
                events(&[json!({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}})])
            }
            "openai" => Response {
                headers: "x-should-retry: true\r\nretry-after-ms: 10\r\n".into(),
                ..status(400, "Busy")
            },
            _ => status(429, json!({"error": {"message": "Busy", "details": [{"retryDelay": "0.01s"}]}})),
        };
        let cut = move |_: &Request| {
            events(&turn(vendor, Some("Half a"), None)[..if vendor == "anthropic" { 6 } else { 1 }])
        };
        s.server.on(path, cut).on(path, busy).on(path, |_| saying(vendor, "Whole"));
        let ran = s.flow(ONE_CALL, &format!("-a {vendor} --json")).exits(0);
        assert_eq!(ran.stderr.contains("Busy; trying again in 0.0"), vendor != "anthropic", "{}", ran.stderr);
        let result = ran.json();
        assert_eq!((&result["output"], &result["cost"]["usage"]["usd"]), (&json!("Whole"), &Value::Null));
        assert!(result["cost"]["usdAtLeast"].as_f64() > Some(0.0));
    });
}

#[test]
fn an_error_that_will_not_pass_is_not_tried_again() {
    for_each_vendor(|s, vendor, path| {
        s.server.on(path, move |_| match vendor {
            "anthropic" => events(&[json!({"type": "error", "error": {"type": "billing_error", "message": "NO WAY"}})]),
            "openai" => events(&[json!({"type": "response.failed", "response": {"error": {"code": "invalid_prompt", "message": "NO WAY"}}})]),
            _ => events(&[json!({"promptFeedback": {"blockReason": "NO WAY"}})]),
        });
        s.flow(ONE_CALL, &format!("-a {vendor}")).exits(1).says("NO WAY");
        assert_eq!(s.server.requests(path).len(), 1);
    });
}

#[test]
fn a_failed_call_goes_on_from_its_last_round_even_twice_and_in_a_conversation() {
    for_each_vendor(|s, vendor, path| {
        let refusing = |_: &Request| status(401, "{}");
        s.server.on(path, |_| saying(vendor, "First")).on(path, |_| reading(vendor)).on(path, refusing);
        s.server.on(path, |_| reading(vendor)).on(path, refusing).on(path, |_| saying(vendor, "Done"));
        s.flow(TWO_CALLS, &format!("-a {vendor}")).exits(1);
        s.run("resume").exits(1);
        let result = s.ok("resume --json").json();
        assert_eq!(
            (&result["output"], &result["cost"]["usage"]["inputTokens"]),
            (&json!("Done"), &json!(4000))
        );
        let requests = s.server.requests(path);
        assert_eq!((&requests[2].body, &requests[4].body), (&requests[3].body, &requests[5].body));
    });
}

#[test]
fn rounds_are_given_up_if_the_provider_changed_or_the_server_will_not_have_them() {
    let s = Sandbox::new();
    let fail_after_a_round = || {
        s.server.forget("/openai").on("/openai", |_| reading("openai")).on("/openai", |_| status(401, "{}"));
        s.flow(ONE_CALL, "-a openai").exits(1);
        s.server.forget("/openai")
    };
    let last_sent = || conversation(&s.server.requests("/openai").pop().unwrap()).len();
    fail_after_a_round().on("/openai", |_| status(400, "{}")).on("/openai", |_| saying("openai", "Done"));
    s.ok("resume").says("starts afresh");
    assert_eq!(last_sent(), 1);

    fail_after_a_round();
    s.providers(r#"chat openai wire=responses url="URL/openai/other" model=m"#);
    s.ok("resume");
    assert_eq!(last_sent(), 1);
}

#[test]
fn only_the_last_rounds_results_make_room_since_thinking_is_signed() {
    for_each_vendor(|s, vendor, path| {
        s.server.on(path, |_| reading(vendor)).on(path, |_| reading(vendor));
        s.server.on(path, |_| status(400, "prompt is too long")).on(path, |_| saying(vendor, "Done"));
        s.flow(ONE_CALL, &format!("-a {vendor}")).exits(0).says("more than its context holds");
        let sent: Vec<_> = s.server.requests(path).iter().map(conversation).collect();
        assert!(sent[3].starts_with(&sent[1]));
        has(&sent[3].last().unwrap().to_string(), "dropped");
    });
}

#[test]
fn a_picture_goes_once_with_the_prompt_that_names_it() {
    let check = |s: &Sandbox, vendor: &str, path: &str| {
        s.write("../Mock.JPG", "PIXELS");
        s.write("../spec.pdf", "PAGES!");
        s.flow(TWO_CALLS, &format!("-a {vendor} --context ../Mock.JPG --context ../spec.pdf")).exits(0);
        let sent = s.server.requests(path)[1].body.to_string();
        assert_eq!(
            ["UElYRUxT", "UEFHRVMh", "image/jpeg", "application/pdf"].map(|part| sent.matches(part).count()),
            [1; 4]
        );
        lacks(&s.journal(), "UElYRUxT");
    };
    for_each_vendor(|s, vendor, path| {
        s.server.on(path, |_| saying(vendor, "Seen"));
        check(s, vendor, path);
    });
    check(&Sandbox::new(), "openrouter", "/openrouter");
}

#[test]
fn an_entry_picks_a_wire_and_changes_its_headers_and_its_body() {
    let s = Sandbox::new();
    s.providers(
        r##"chat gate wire=messages url="URL/gate?team=a" model=m key-env=OPENAI_API_KEY {
            header Authorization #null; header x-api-key "{{ key }}"; header anthropic-version "2023-06-01"
            body #"{"max_tokens": 9, "cache_control": null, "output_config": {"other": 1}}"#
        }
        chat google wire=gemini url="URL/google?team=a" model="../../x?y""##,
    );
    s.server.on("/gate", |_| events(&turn("anthropic", Some("Wait"), Some("pause_turn"))));
    s.server.on("/gate", |_| status(200, json!({"type": "message", "stop_reason": "end_turn", "content": [{"type": "text", "text": "Done"}]})));
    assert_eq!(s.flow(ONE_CALL, "-a gate -e gate=low").exits(0).stdout, "Done\n");
    let request = s.server.requests("/gate/v1/messages?team=a").remove(1);
    assert_eq!(conversation(&request).last().unwrap()["role"], "assistant");
    assert_eq!(request.body["output_config"], json!({"other": 1, "effort": "low"}));
    assert!(request.body["max_tokens"] == 9 && request.body.get("cache_control").is_none());
    has(&request.headers, "anthropic-version: 2023-06-01");
    lacks(&request.headers, "authorization");

    s.server.on("/google", |_| saying("gemini", "Done"));
    s.flow(ONE_CALL, "-a google").exits(0);
    assert_eq!(
        s.server.requests("/google")[0].path,
        "/google/v1beta/models/..%2f..%2fx%3fy:streamgeneratecontent?team=a&alt=sse"
    );

    s.server.on("/openai", |_| status(404, "Not found"));
    s.flow(ONE_CALL, "-a openai").exits(1).says("wire=chat");
}

#[test]
fn nothing_is_waited_for_after_an_answers_last_event() {
    for_each_vendor(|s, vendor, path| {
        s.server.on(path, |_| {
            let whole = saying(vendor, "Done");
            Response { body: whole.body + "data: {\"error\": \"READ TOO FAR\"}\n\n", ..whole }
        });
        assert_eq!(s.flow(ONE_CALL, &format!("-a {vendor}")).exits(0).stdout, "Done\n");
    });
}

#[test]
fn an_effort_that_the_api_lacks_is_refused_before_any_call() {
    for_each_vendor(|s, vendor, _| {
        s.refused(&format!("-a codex,{vendor} --review-effort {vendor}=hihg TASK"), "`high`");
    });
}
