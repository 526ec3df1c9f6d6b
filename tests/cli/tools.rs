//! Chat agents read the view through tools.

use serde_json::{Value, json};

use crate::support::chat::*;
use crate::support::*;

const ONE_CALL: &str = "ask a text=Go into=x\nfinish f output=\"{{ x.kimi }}\"";

fn results_of(s: &Sandbox, calls: Vec<(&'static str, Value)>) -> Vec<String> {
    let progress = format!("[kimi] {}", calls[0].0);
    s.server.on("/moonshot", move |_| calling(&calls)).on("/moonshot", |_| saying("Done"));
    let result = s.flow(ONE_CALL, "-a kimi --json --verbose").exits(0).says(&progress).json();
    assert_eq!(result["cost"]["agentCalls"], json!(1));
    assert_eq!(result["cost"]["usage"]["inputTokens"], json!(200));
    results(&s.server.requests("/moonshot")[1])
}

#[test]
fn they_read_search_and_list_in_pages() {
    let s = Sandbox::new();
    s.write("src/deep/long.txt", "line\r\n".repeat(600));
    s.write("wide.txt", [0xff, 0xfe, b'h', 0, b'i', 0]);
    s.write(".gitignore", "node_modules/\n");
    s.write("package.json", "{}");
    s.write("node_modules/left/index.js", "source of left");
    let cases = [
        ("read_file", json!({"path": "./src/api.py"}), "1\tSOURCE = 1\n"),
        ("read_file", json!({"path": "wide.txt"}), "1\thi\n"),
        (
            "read_file",
            json!({"path": "src/deep/long.txt"}),
            "500\tline\n[There is more; call again with offset=500.]",
        ),
        ("read_file", json!({"path": "src/deep/long.txt", "offset": "599"}), "600\tline\n"),
        ("read_file", json!({"path": "src"}), "`list_files` lists it"),
        ("search", json!({"pattern": "source"}), "src/api.py:1: SOURCE = 1\n"),
        (
            "search",
            json!({"pattern": "source", "glob": "node_modules/left"}),
            "node_modules/left/index.js:1: source of left\n",
        ),
        ("search", json!({"pattern": "line", "offset": 100}), "offset=200.]"),
        ("search", json!({"pattern": "("}), "unclosed group"),
        ("list_files", json!({"glob": "src/*"}), "src/api.py\n"),
        ("list_files", json!({"glob": "*.txt"}), "src/deep/long.txt\nwide.txt\n"),
        ("write_file", json!({}), "`list_files`"),
    ];
    let results =
        results_of(&s, cases.iter().map(|(name, arguments, _)| (*name, arguments.clone())).collect());
    assert_eq!(results.len(), cases.len());
    for (result, (name, arguments, end)) in results.iter().zip(cases) {
        assert!(result.ends_with(end), "{name} {arguments}: {result}");
    }
}

#[test]
fn they_reach_nothing_outside_the_view() {
    let s = Sandbox::new();
    let outside = s.write("../home/notes", "HIDDEN");
    s.write(".gitignore", "node_modules/\nprivate/\n");
    s.write("package.json", "{}");
    for path in &["private/key.pem", "node_modules/left/.env"] {
        s.write(path, "HIDDEN");
    }
    s.write("key.txt", &s.env["ZAI_API_KEY"]);
    s.link("node_modules/left/out", &outside);
    s.link("node_modules/up", &s.repo);
    let paths = [
        ".env",
        "node_modules/../.env",
        "node_modules/left/.env",
        "node_modules/left/out",
        "node_modules/up/private/key.pem",
        "../.run",
        "key.txt",
        outside.to_str().unwrap(),
    ];
    let globs = [
        "**",
        "node_modules/**",
        "node_modules/up/**",
        "node_modules/../**",
        "../**",
        s.home.to_str().unwrap(),
    ];
    let reads = paths.map(|path| ("read_file", json!({"path": path})));
    let searches = globs.map(|glob| ("search", json!({"pattern": "HID+EN|secret", "glob": glob})));
    let results = results_of(&s, reads.into_iter().chain(searches).collect()).concat();
    has(&results, "[ZAI_API_KEY]");
    for secret in &["HIDDEN", "secret-0123", ".jev-planner"] {
        lacks(&results, secret);
    }
}

#[test]
fn what_a_server_wants_back_is_sent_back_in_later_turns_too() {
    let s = Sandbox::new();
    let call = json!({"id": "g", "function": {"name": "search", "arguments": {"pattern": "SOURCE"}}, "extra_content": "SIGNED"});
    let plan = "# Plan\n".repeat(40);
    let pieces = [
        json!({"reasoning_details": [1], "content": plan}),
        json!({"reasoning_details": [2], "tool_calls": [call]}),
    ];
    s.server.on("/moonshot", move |_| deltas(&pieces, "stop")).on("/moonshot", |_| saying("It is final."));
    let ran = s.flow(&ONE_CALL.replace("\n", "\nask b text=More\n"), "-a kimi").exits(0);
    assert!(ran.stdout.starts_with("# Plan"));
    assert!(ran.stdout.ends_with("It is final.\n"));
    let last = s.server.requests("/moonshot").remove(2);
    let calling = &last.body["messages"][2];
    assert_eq!(
        [
            &calling["reasoning_details"],
            &calling["reasoning_content"],
            &calling["tool_calls"][0]["extra_content"]
        ],
        [&json!([1, 2]), &json!(""), &json!("SIGNED")]
    );
    assert_eq!(results(&last), ["src/api.py:1: SOURCE = 1\n"]);
    assert_eq!(last.body["messages"][4]["content"], json!("It is final."));
}

#[test]
fn the_loop_ends() {
    for obeys in [true, false] {
        let s = Sandbox::new();
        s.server.on("/moonshot", move |request| match results(request).last() {
            Some(last) if obeys && last.contains("Give your answer now") => saying("Done"),
            _ => calling(&[("list_files", json!({"glob": "*"}))]),
        });
        s.flow(ONE_CALL, "-a kimi").exits(i32::from(!obeys));
        assert_eq!(s.spent().0, if obeys { 32 } else { 33 });
    }
}

#[test]
fn results_that_outgrow_the_context_make_room_for_an_answer() {
    let s = Sandbox::new();
    s.server.on("/moonshot", |request| match results(request).first() {
        None => calling(&[
            ("read_file", json!({"path": "README.md"})),
            ("read_file", json!({"path": "src/api.py"})),
        ]),
        Some(first) if first.contains("README") => {
            status(400, json!({"error": {"message": "exceeded model token limit"}}))
        }
        Some(_) => saying(&results(request)[1]),
    });
    has(&s.flow(ONE_CALL, "-a kimi").exits(0).says("more than its context holds").stdout, "SOURCE");
}

#[test]
fn a_model_that_refuses_tools_gets_the_snapshot_once_and_for_all() {
    for (code, message) in [
        (400, "x does not support tools"),
        (404, "No endpoints found that support tool use"),
        (500, "tools param requires --jinja flag"),
    ] {
        let s = Sandbox::new();
        s.server.on("/moonshot", move |request| match request.body.get("tools") {
            Some(_) => status(code, json!({"error": {"message": message}})),
            None => saying("Done"),
        });
        let ran = s.flow("ask a text=One\nask b text=Two\nfinish f", "-a kimi").exits(0);
        assert_eq!(ran.stderr.matches("takes no tools").count(), 1);
        assert_eq!(s.spent(), (3, 0));
        has(&s.server.requests("/moonshot")[2].body.to_string(), "cannot open");
    }
}

#[test]
fn a_secret_of_several_lines_is_masked_however_a_file_has_it() {
    let mut s = Sandbox::new();
    let key = "-----BEGIN KEY-----\nHIDDEN0123456789ab\nEND=\n-----END KEY-----";
    s.env.insert("DEPLOY_KEY".into(), key.into());
    s.write("plain.key", key);
    s.write("indented.yml", format!("key: |\r\n  {}", key.replace('\n', "\r\n  ")));
    let calls = vec![
        ("search", json!({"pattern": ".", "glob": "plain.key"})),
        ("search", json!({"pattern": "HIDDEN0"})),
        ("read_file", json!({"path": "indented.yml"})),
    ];
    let results = results_of(&s, calls);
    assert_eq!(results[0], "plain.key:1: [DEPLOY_KEY]\n");
    assert_eq!(results[1], "[Nothing.]");
    lacks(&results[2], "HIDDEN");
}

#[test]
fn a_right_guess_at_a_secret_finds_the_same_as_a_wrong_one() {
    let mut s = Sandbox::new();
    s.env.insert("MY_TOKEN".into(), "hunter2hunter2xyz".into());
    s.write("conf.txt", "token = hunter2hunter2xyz\n");
    let guesses = ["= hunter2|MY_TOKEN", "= hunter3|MY_TOKEN"];
    let results = results_of(&s, guesses.map(|pattern| ("search", json!({"pattern": pattern}))).into());
    assert_eq!(results[0], "conf.txt:1: token = [MY_TOKEN]\n");
    assert_eq!(results[1], results[0]);
}

fn piece(index: Option<u8>, id: &str, name: &str, arguments: &str) -> Value {
    json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]})
}

#[test]
fn a_call_is_put_together_however_its_pieces_are_marked() {
    let [start, end] = [r#"{"path":"#, r#""src/api.py"}"#];
    let [whole, other] = [r#"{"path": "src/api.py"}"#, r#"{"path": "README.md"}"#];
    let (first, read) = (Some(0), "read_file");
    let cases = [
        (vec![piece(first, "a", read, ""), piece(first, "b", "", start), piece(first, "c", "", end)], 1),
        (vec![piece(first, "a", read, start), piece(first, "b", read, end), piece(first, "", read, "")], 1),
        (vec![piece(first, "a", read, "{}"), piece(first, "", "", start), piece(first, "", "", end)], 1),
        (vec![piece(first, "a", read, whole), piece(Some(1), "a", read, other)], 2),
        (vec![piece(None, "a", read, whole), piece(None, "a", read, other)], 2),
        (vec![piece(first, "", read, whole), piece(first, "", read, ""), piece(first, "", "", other)], 2),
        (
            vec![piece(first, "a", read, start), piece(Some(1), "b", read, other), piece(first, "", "", end)],
            2,
        ),
        (vec![piece(None, "a", read, start), piece(None, "b", "search", "{}"), piece(None, "a", "", end)], 2),
    ];
    for (pieces, calls) in cases {
        let s = Sandbox::new();
        let shown = json!(pieces);
        s.server.on("/moonshot", move |_| deltas(&pieces, "tool_calls")).on("/moonshot", |_| saying("Done"));
        s.flow(ONE_CALL, "-a kimi").exits(0);
        let request = s.server.requests("/moonshot").remove(1);
        let found = results(&request);
        assert_eq!((found.len(), found[0].as_str()), (calls, "1\tSOURCE = 1\n"), "{shown}");
        let sent = &request.body["messages"][2]["tool_calls"];
        assert_ne!(sent[0]["id"], sent[1]["id"]);
    }
}

#[test]
fn reasoning_goes_back_whole_and_under_its_own_name() {
    let s = Sandbox::new();
    let fragment = |text: &str, signature: Option<&str>| json!({"reasoning": text, "reasoning_details": [{"type": "reasoning.text", "index": 0, "text": text, "signature": signature}]});
    let pieces = [
        fragment("Let me ", None),
        fragment("look.", None),
        fragment("", Some("SIGNED")),
        fragment("Next", None),
        piece(None, "a", "list_files", ""),
    ];
    s.server.on("/openrouter", move |_| deltas(&pieces, "tool_calls")).on("/openrouter", |_| saying("Done"));
    s.flow("ask a text=Go into=x\nfinish f", "-a openrouter").exits(0);
    let body = s.server.requests("/openrouter").remove(1).body;
    let message = &body["messages"][2];
    assert_eq!(
        message["reasoning_details"][0],
        json!({"type": "reasoning.text", "index": 0, "text": "Let me look.", "signature": "SIGNED"})
    );
    assert_eq!(
        [&message["reasoning_details"][1]["text"], &message["reasoning"]],
        ["Next", "Let me look.Next"]
    );
    assert_eq!(body["cache_control"]["type"], "ephemeral");
}

#[test]
fn an_answer_with_no_finish_reason_is_bought_once() {
    for (usage, code) in [(json!({"completion_tokens": 1}), 0), (Value::Null, 1)] {
        let s = Sandbox::new();
        s.server.on("/moonshot", move |_| {
            let open = events(&[json!({"choices": [{"delta": {"content": "Done"}}], "usage": usage})]);
            Response { body: open.body + "data: [DONE]\n\n", ..open }
        });
        s.flow(ONE_CALL, "-a kimi").exits(code);
        assert_eq!(s.spent().0, 1);
    }
}

#[test]
fn a_server_that_refuses_stream_options_is_asked_without_them() {
    let s = Sandbox::new();
    s.server.on("/moonshot", |request| match request.body.get("stream_options") {
        Some(_) => status(
            422,
            json!({"detail": [{"loc": ["body", "stream_options"], "msg": "Extra inputs are not permitted"}]}),
        ),
        None => saying("Done"),
    });
    s.flow("ask a text=Go into=x\nask b text=On into=y\nfinish f", "-a kimi").exits(0);
    assert_eq!(s.spent().0, 3);
}

#[test]
fn a_path_that_looks_like_a_glob_and_the_end_of_a_windows_line_are_found() {
    let s = Sandbox::new();
    s.write("app/[locale]/page.tsx", "one;\r\ntwo;\nthree\r\n");
    let globs = ["app/[locale]/page.tsx", "app/[locale]", "app/[locale]/*.tsx", "app/*/page.tsx", "page.tsx"];
    let calls = globs.map(|glob| ("search", json!({"pattern": "^\\w+;$", "glob": glob})));
    assert_eq!(
        results_of(&s, calls.into()),
        ["app/[locale]/page.tsx:1: one;\napp/[locale]/page.tsx:2: two;\n"; 5]
    );
}
