//! `lsp`, through a small client and through Neovim.

use serde_json::{Value, json};

use crate::support::editor::Editor;
use crate::support::*;

const PROMPT: &str = "Merge {{ plans }} for {{ task }}.\n";

/// A workflow whose stage `decide` holds this line.
fn flow(line: &str) -> String {
    format!(
        r#"workflow flow {{
    param bar 0.6 help="How sure to be."
    ask draft text="{{{{ task }}}} {{{{ bar }}}}" into=plans
    ask look agent="{{{{ agents[0] }}}}" text=Look into=review {{
        returns {{ list findings {{ text title; one-of severity minor grave }} }}
    }}
    judge weigh into=verdict {{
        state plans
        noul ready "Ready?"
        choice best "Which?" {{ options "{{{{ plans }}}}"; option tie }}
    }}
    set decide {{
        {line}
    }}
    ask merge prompt="merge.md" into=merged
    finish done output="{{{{ merged }}}}"
}}
"#
    )
}

fn editing() -> (Sandbox, Editor) {
    let s = Sandbox::new();
    s.write("flow.kdl", flow(""));
    s.write("merge.md", PROMPT);
    let editor = Editor::new(&s);
    (s, editor)
}

fn field_of(items: &Value, key: &str) -> Vec<String> {
    items.as_array().into_iter().flatten().map(|item| item[key].as_str().unwrap().into()).collect()
}

/// The bytes of `text` in a range on one line.
fn bytes_in(text: &str, range: &Value) -> std::ops::Range<usize> {
    let offset = |position: &Value| {
        let line = position["line"].as_u64().unwrap() as usize;
        let start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
        let units: Vec<_> =
            text[start..].encode_utf16().take(position["character"].as_u64().unwrap() as usize).collect();
        start + String::from_utf16(&units).unwrap().len()
    };
    offset(&range["start"])..offset(&range["end"])
}

#[test]
fn a_misspelling_of_any_kind_is_marked_and_its_fix_mends_it() {
    let (_s, mut editor) = editing();
    for (line, code) in [
        (r#"say "😀 é {{ verdict.r‸edy.noul }}""#, "unknown-field"),
        (r#"say "{{ pl‸nas }}""#, "unknown-name"),
        (r#"say "{{ plans | le‸nght }}""#, "unknown-filter"),
        (r#"say "{{ review.findings[0].severity == 'g‸rvae' }}""#, "unknown-option"),
        (r#"say "{{ review.findings | map(attribute='t‸itel') | join }}""#, "unknown-field"),
        (r#"say "{{ plans.c‸odx }}""#, "unknown-agent"),
        (r#"say "{% include 'm‸erg.md' %}""#, "unreadable-file"),
        (r#"say "{{ review.findings[0].severity == 'gr‸a ve' }}""#, "unknown-option"),
        ("then m‸egre", "unknown-stage"),
        ("t‸hne merge", "unknown-node"),
        (r#"say Hi w‸hn="bar > 0""#, "unknown-property"),
    ] {
        for marked in [flow(line), format!("\u{feff}{}", flow(line).replace('\n', "\r\n"))] {
            let actions = editor.ask("codeAction", "flow.kdl", &marked);
            assert_eq!(field_of(&editor.diagnostics("flow.kdl").into(), "code"), [code], "{line}");
            let mut text = marked.replace('‸', "");
            let edit = &actions[0]["edit"]["changes"][editor.uri("flow.kdl")][0];
            text.replace_range(bytes_in(&text, &edit["range"]), edit["newText"].as_str().expect(line));
            editor.type_in("flow.kdl", &text);
            assert_eq!(editor.diagnostics("flow.kdl"), [] as [Value; 0], "{text}");
        }
    }
    assert_eq!(editor.shut_down(), 0);
}

#[test]
fn a_prompt_and_its_workflow_see_each_others_unsaved_text() {
    let (_s, mut editor) = editing();
    editor.type_in("merge.md", "{{ verdict.redy }}");
    has(editor.diagnostics("merge.md")[0]["message"].as_str().unwrap(), "did you mean `ready`?");

    let text = flow("");
    editor.type_in("flow.kdl", &text);
    let pointer = editor.diagnostics("flow.kdl").remove(0);
    assert_eq!(&text[bytes_in(&text, &pointer["range"])], "merge.md");
    assert_eq!(pointer["relatedInformation"][0]["location"]["uri"], editor.uri("merge.md"));

    editor.type_in("flow.kdl", &text.replace("noul ready", "noul redy"));
    editor.diagnostics_when("merge.md", <[_]>::is_empty);
    editor.notify("didClose", "flow.kdl");
    editor.diagnostics_when("merge.md", |found| found.len() == 1);
}

#[test]
fn an_open_file_is_checked_once_a_workflow_names_it() {
    let (_s, mut editor) = editing();
    editor.type_in("another.md", "{{ plnas }}");
    editor.ask("hover", "flow.kdl", &flow(""));
    editor.diagnostics("flow.kdl");
    editor.type_in("flow.kdl", &flow("").replace("merge.md", "another.md"));
    assert_eq!(editor.diagnostics("another.md").len(), 1);
}

#[test]
fn a_mistake_that_shows_in_a_built_in_prompt_is_marked_where_it_is_named() {
    let (_s, mut editor) = editing();
    let text = "workflow w {\n ask a prompt=\"builtin:merge.md\" into=x\n finish f\n}";
    editor.type_in("new folder/né.kdl", text);
    let first = editor.diagnostics("new folder/né.kdl").remove(0);
    assert_eq!(&text[bytes_in(text, &first["range"])], "builtin:merge.md");
}

#[test]
fn saving_rehearses_and_calls_nobody() {
    let (s, mut editor) = editing();
    editor.type_in("flow.kdl", &flow(""));
    editor.diagnostics("flow.kdl");
    editor.type_in("flow.kdl", &flow(r#"say "{{ review.findings[0].title }}""#));
    assert!(editor.diagnostics("flow.kdl").is_empty());
    editor.notify("didSave", "flow.kdl");
    let found = editor.diagnostics_when("flow.kdl", |found| !found.is_empty()).remove(0);
    assert_eq!(found["code"], json!("may-fault"));
    assert_eq!(found["severity"], json!(2));
    has(found["message"].as_str().unwrap(), "returns no `findings`");
    assert_eq!(s.spent(), (0, 0));
}

#[test]
fn no_answer_waits_for_a_rehearsal_and_an_outdated_one_is_dropped() {
    let (_s, mut editor) = editing();
    let slow = "{% for a in range(1000) %}{% for b in range(100) %}{% endfor %}{% endfor %}";
    let faulty = |index| {
        format!("workflow w‸ {{ set s {{ say \"{slow}\" }}; finish f output=\"{{{{ [1][{index}] }}}}\" }}")
    };
    editor.type_in("slow.kdl", &faulty(3));
    editor.diagnostics("slow.kdl");
    assert_eq!(editor.ask("documentSymbol", "slow.kdl", &faulty(4))[0]["name"], "w");
    editor.notify("didSave", "slow.kdl");
    assert!(editor.diagnostics("slow.kdl").is_empty());
    let found = editor.diagnostics_when("slow.kdl", |found| !found.is_empty());
    has(found[0]["message"].as_str().unwrap(), "`4`");
}

#[test]
fn other_agents_in_the_config_change_the_diagnostics() {
    let (s, mut editor) = editing();
    editor.type_in("named.kdl", "workflow w { ask a agent=codx text=Plan; finish f }");
    assert_eq!(editor.diagnostics("named.kdl")[0]["code"], "unknown-agent");
    s.write("jev-planner.json", r#"{"agents": {"codx": {"provider": "codex"}}}"#);
    editor.notify("didSave", "named.kdl");
    editor.diagnostics_when("named.kdl", <[_]>::is_empty);
}

#[test]
fn rehearsals_findings_outlast_a_change_of_agents_and_a_look_at_a_prompt() {
    let (s, mut editor) = editing();
    let has_the_fault = |found: &[Value]| found.iter().any(|found| found["code"] == "fault");
    s.write("plain.md", "Plan");
    editor.type_in("sure.kdl", r#"workflow w { ask a prompt="plain.md"; finish f output="{{ [1][3] }}" }"#);
    editor.diagnostics_when("sure.kdl", has_the_fault);

    s.write("jev-planner.json", r#"{"agents": {"claude": {}}}"#);
    editor.notify("didSave", "jev-planner.json");
    editor.diagnostics_when("sure.kdl", <[_]>::is_empty);
    editor.diagnostics_when("sure.kdl", has_the_fault);

    editor.type_in("plain.md", "Plan");
    editor.diagnostics_when("sure.kdl", <[_]>::is_empty);
    editor.diagnostics_when("sure.kdl", has_the_fault);
    editor.notify("didClose", "plain.md");
    editor.diagnostics("plain.md");
    editor.ask("hover", "other.md", "Words");
    editor.diagnostics_when("sure.kdl", has_the_fault);
}

#[test]
fn findings_last_while_their_files_do_and_follow_the_disk() {
    let (s, mut editor) = editing();
    editor.type_in("sure.kdl", r#"workflow w { finish f output="{{ [1][3] }}" }"#);
    editor.type_in("README.md", "Words");
    editor.type_in("flow.kdl", &flow(""));
    editor.diagnostics("flow.kdl");
    editor.diagnostics_when("sure.kdl", |found| !found.is_empty());
    editor.notify("didSave", "sure.kdl");
    editor.type_in("other.md", "Words");
    editor.ask("hover", "flow.kdl", &flow(""));
    editor.diagnostics("flow.kdl");
    editor.ask("hover", "other.md", "Words");
    assert_eq!(editor.diagnostics("sure.kdl")[0]["code"], "fault");

    s.write("merge.md", "{{ plnas }}");
    editor.notify("didSave", "other.md");
    editor.diagnostics_when("flow.kdl", |found| found.len() == 1);
    s.write("merge.md", PROMPT);
    let changes = json!({"changes": [{"uri": editor.uri("merge.md"), "type": 2}]});
    editor.send(lsp_server::Notification::new("workspace/didChangeWatchedFiles".into(), changes));
    editor.diagnostics_when("flow.kdl", <[_]>::is_empty);
}

#[test]
fn completion_knows_the_types_while_the_line_is_broken() {
    let (_s, mut editor) = editing();
    for (line, offered, withheld) in [
        ("‸", "let then catch", "ask"),
        ("th‸", "then", "noul"),
        ("then ‸", "merge done", "when="),
        ("then merge ‸", "when= because=", "merge"),
        ("then merge when=\"‸", "verdict bar task", "merged"),
        ("then merge when=\"verdict.‸", "ready best", "task"),
        ("then unwritten when=\"verdict.‸", "ready best", "task"),
        ("then merge when=\"bar > 0 and (verdict.ready.n‸\"", "noul", "ready"),
        ("then merge when=\"verdict.best.choice == '‸", "tie codex claude", "grave"),
        ("say \"{{ plans | ‸", "length fenced", "plans"),
        ("say \"{{ plans.‸ }}\"", "codex claude", "tie"),
        ("say \"{{ task is ‸ }}", "plan_shaped", "length"),
        ("say \"{{ review.findings | selectattr('‸", "title severity", "findings"),
        ("say \"{{ review.findings | selectattr('severity', 'eq', '‸') }}\"", "minor grave", "title"),
        ("say \"{{ review.findings[0].severity in [\\\"‸", "minor grave", "title"),
        ("say \"{% for f in review.findings %}{% if f.severity == '‸", "minor grave", "title"),
        ("say \"{{ bar + }} and {{ verdict.‸", "ready", "task"),
        ("say \"\"\"\n  {{ bar\n  {% fi %} é\n  {{ verdict.‸\n  \"\"\"", "ready", "task"),
        ("say \"{{ bar + }} {{ task == \\\"x\\\" and verdict.‸\"", "ready", "task"),
        ("say \"{% ‸", "for endif", "task"),
        ("say #\"It's {{ verdict.‸", "ready", "task"),
        ("say \"\"\"\n  One\n  {{ verdict.‸\n  \"\"\"", "ready", "task"),
        ("let x \"{{ f.‸ }}\" each=\"{{ review.findings }}\" as=f", "title", "ready"),
        ("let x \"{{ f.‸ each=\"{{ review.findings }}\" as=f", "title", "ready"),
        ("let x each=\"{{ review.findings }}\" as=f {\n name \"{{ f.‸", "title", "ready"),
        ("say \"an earlier slip\n then merge when=\"verdict.‸", "ready", "task"),
        ("}\n ask again ‸ {", "prompt= into= max-visits=", "workflow="),
        ("}\n ask again text=Go session=‸ {", "fresh", "text="),
        ("}\n ask again text=Go agent=‸ {", "codex claude", "plans"),
        ("}\n ask again prompt=\"me‸\" {", "merge.md builtin:draft.md src/", "flow.kdl"),
        ("}\n exec run cat any-code=‸ {", "#true #false", "cat"),
        ("}\n call plan workflow=\"‸", "flow.kdl builtin:ultra.kdl", "merge.md"),
        ("}\n call plan workflow=\"builtin:ultra\" {\n with ‸", "review_rounds finalizer", "plans"),
        ("}\n call plan workflow=\"builtin:ultra\" {\n keep ‸", "plan verdict", "review_rounds"),
        ("}\n judge again into=v {\n state ‸", "plans verdict", "merged"),
        ("say \"plain ‸\"", "", "task"),
        ("// ‸", "", "then"),
    ] {
        let labels = field_of(&editor.ask("completion", "flow.kdl", &flow(line)), "label");
        let is_offered = |word: &str| labels.iter().any(|label| label == word);
        assert!(offered.split_whitespace().all(is_offered), "{line}: {labels:?}");
        assert!(!is_offered(withheld), "{line}: {labels:?}");
    }

    let item = editor.ask("completion", "flow.kdl", &flow("say \"{{ verdict.‸ }}\""))[0].take();
    assert_eq!(item["label"], json!("ready"));
    assert_eq!(item["detail"], json!("a record of `noul`"));
}

#[test]
fn an_offer_takes_the_place_of_the_whole_word() {
    let (_s, mut editor) = editing();
    for (file, text, replaced) in [
        ("flow.kdl", flow("say \"é {{ verdict.re‸a }}\""), "rea"),
        ("flow.kdl", flow("").replace("into=merged", "in‸to=merged"), "into"),
        ("flow.kdl", flow("").replace("merge.md", "src/‸api.md"), "src/api.md"),
        ("flow.kdl", flow("").replace("\"merge.md\"", "builtin:d‸"), "builtin:d"),
        ("merge.md", "{%- include 'src/‸a.md".into(), "src/a.md"),
    ] {
        let range = editor.ask("completion", file, &text)[0]["textEdit"]["range"].take();
        let text = text.replace('‸', "");
        assert_eq!(&text[bytes_in(&text, &range)], replaced);
    }
}

#[test]
fn types_reach_a_prompt_through_the_workflows_that_call_its_own() {
    let s = Sandbox::new();
    s.ok("eject ultra --to .github/flows");
    let mut editor = Editor::new(&s);
    let prompt = ".github/flows/prompts/merge.md";
    let labels = field_of(&editor.ask("completion", prompt, "It's {% if verdict.‸"), "label");
    assert!(labels.contains(&"needs_another_pass".into()), "{labels:?}");
    for slip in ["{{ nope( }}", "{{ task", "{% if %}\n{% endif %}", "{{ 'it }}"] {
        let text = format!("{{% for p in [verdict] %}}\n{slip}\n{{{{ p.‸");
        assert_eq!(field_of(&editor.ask("completion", prompt, &text), "label"), labels, "{slip}");
    }
    assert_eq!(editor.ask("completion", prompt, "Plain verdict.‸"), Value::Null);
    let hover = editor.ask("hover", prompt, "{{ verdict.completeness.sc‸ore }}");
    assert_eq!(hover["contents"]["value"], "score: a number from 0 to 3");
    let places = field_of(&editor.ask("definition", prompt, "{{ verdict.completen‸ess }}"), "uri");
    assert_eq!(places[0], editor.uri(".github/flows/workflows/lib/assess.kdl"));
}

#[test]
fn hover_gives_a_type_or_help_and_the_cost() {
    let (_s, mut editor) = editing();
    for (text, expected) in [
        (
            flow("say \"{{ ver‸dict }}\""),
            "verdict: a record\n  ready: a record\n    noul: a number from 0 to 1",
        ),
        (flow("say \"{{ verdict.best.ch‸oice }}\""), "choice: an agent's name, or `tie`"),
        (flow("say \"{{ b‸ar }}\"\n say \"a slip"), "bar: a number\n\nHow sure to be."),
        (flow("say \"{{ plans | len‸gth }}\""), "length gives a whole number"),
        (flow("").replace("into=review", "into=rev‸iew"), "severity: one of `minor`, `grave`"),
        (flow("th‸en merge"), "then STAGE\n\nAn edge."),
        (flow("say Hi wh‸en=\"true\""), "when=TEXT\n\nA condition"),
        (flow("").replacen("workflow", "work‸flow", 1), "agent calls: 5\n  judge calls: 1"),
    ] {
        has(editor.ask("hover", "flow.kdl", &text)["contents"]["value"].as_str().expect(expected), expected);
    }
}

#[test]
fn every_property_has_its_help() {
    let (s, mut editor) = editing();
    let schema = kdl::KdlDocument::parse_v2(&s.ok("schema language").stdout).unwrap().to_string();
    let mut helped = Vec::new();
    let blocks = "‸|workflow w { ‸ }|workflow w { ask a { ‸ } }|workflow w { set a { ‸ } }|workflow w { ask a { returns { ‸ } } }";
    for block in blocks.split('|').map(|block| if block == "‸" { "workflow w\n‸" } else { block }) {
        for node in field_of(&editor.ask("completion", "flow.kdl", block), "label") {
            let items = editor.ask("completion", "flow.kdl", &block.replace('‸', &format!("{node} a b c ‸")));
            let details = field_of(&items, "label").into_iter().zip(field_of(&items, "detail"));
            helped.extend(details.filter(|(_, detail)| !detail.is_empty()).map(|(label, _)| label));
        }
    }
    for property in schema.lines().filter_map(|line| line.trim().strip_prefix("prop ")?.split(' ').next()) {
        assert!(
            property == "{" || helped.contains(&format!("{}=", property.trim_matches('"'))),
            "{property}"
        );
    }
    assert!(helped.len() > 50);
}

#[test]
fn definitions_lead_to_stages_variables_and_files() {
    let (s, mut editor) = editing();
    s.write("part.kdl", "workflow part {\n param size 1\n finish f { result total=\"{{ size }}\" }\n}");
    let calling = |line: &str| format!("}}\n call c workflow=\"part.kdl\" {{\n {line}");
    for (line, expected) in [
        ("then mer‸ge".into(), "ask merge"),
        ("say \"{{ visits.lo‸ok }}\"".into(), "ask look"),
        ("say \"{{ pla‸ns }}\"".into(), "ask draft"),
        ("say \"{{ b‸ar }}\"".into(), "param bar"),
        ("say \"{{ verdict.rea‸dy.noul }}\"".into(), "noul ready"),
        ("let x each=\"{{ agents }}\" as=plans {\n name \"{{ pla‸ns }}\"\n }".into(), "let x"),
        ("say \"{% include 'mer‸ge.md' %}\"".into(), "Merge {{"),
        (calling("").replace("part", "pa‸rt"), "workflow part"),
        (calling("with si‸ze=2"), "param size"),
        (calling("keep tot‸al"), "finish f"),
        ("}\n call c workflow=\"builtin:ul‸tra\" {".into(), "// Every agent"),
    ] {
        let text = flow(&line);
        let place = editor.ask("definition", "flow.kdl", &text)[0].take();
        let path = reqwest::Url::parse(place["uri"].as_str().expect(&line)).unwrap().to_file_path().unwrap();
        let target = if path.ends_with("flow.kdl") { text } else { s.read(path) };
        has(
            target.lines().nth(place["range"]["start"]["line"].as_u64().unwrap() as usize).unwrap(),
            expected,
        );
    }
}

#[test]
fn a_project_and_a_file_may_be_opened_through_links() {
    let (mut s, _) = editing();
    s.link("../link", "repo");
    s.link("alias.kdl", "flow.kdl");
    s.repo.set_file_name("link");
    let mut editor = Editor::new(&s);
    let places = editor.ask("definition", "flow.kdl", &flow("").replace("merge.md", "merge‸.md"));
    assert_eq!(field_of(&places, "uri"), [editor.uri("merge.md")]);
    editor.type_in("alias.kdl", &flow(""));
    editor.notify("didClose", "alias.kdl");
    editor.type_in("flow.kdl", &flow("thne"));
    assert_eq!(editor.diagnostics("flow.kdl").len(), 1);
}

#[test]
fn the_outline_survives_a_broken_line() {
    let (_s, mut editor) = editing();
    let outline = editor.ask("documentSymbol", "flow.kdl", &flow("let x \"{{ not closed"));
    let declared = &outline[0]["children"];
    assert_eq!(field_of(declared, "name"), ["bar", "draft", "look", "weigh", "decide", "merge", "done"]);
    assert_eq!(field_of(&declared[3]["children"], "name"), ["ready", "best"]);
}

#[test]
fn other_files_are_left_alone() {
    let (_s, mut editor) = editing();
    for (file, text) in [
        ("config.kdl", "include \"x.kdl\"\nlayout { pane true ‸"),
        ("README.md", "{{ ‸"),
        ("ci.kdl", "workflows {\n  workflow \"x\" ‸\n}"),
    ] {
        for method in ["completion", "hover", "definition", "documentSymbol", "codeAction"] {
            assert_eq!(editor.ask(method, file, text), Value::Null);
        }
        editor.type_in("flow.kdl", &flow(""));
        editor.diagnostics("flow.kdl");
        assert!(!editor.has_heard_of(file));
    }
    assert_eq!(editor.request("textDocument/formatting", json!({})), Err(-32601));
    assert_eq!(editor.request("textDocument/hover", json!({})), Err(-32602));
}

#[test]
fn the_config_gives_agents_and_prompts_and_a_broken_one_is_named_once() {
    let (s, mut editor) = editing();
    s.write("jev-planner.json", "{\"agnets\": {}}");
    editor.type_in("flow.kdl", &flow(""));
    editor.notify("didSave", "flow.kdl");
    editor.ask("hover", "flow.kdl", &flow(""));
    assert!(matches!(&editor.messages[..], [only] if only.contains("agnets")), "{:?}", editor.messages);

    s.write("jev-planner.json", r#"{"agents": {"glm": {}, "kimi": {}}, "prompts": "tuned"}"#);
    s.write("tuned/merge.md", PROMPT);
    assert_eq!(field_of(&editor.ask("completion", "tuned/merge.md", "{{ plans.‸"), "label"), ["glm", "kimi"]);
}

#[test]
fn a_repositorys_workflow_shows_nothing_of_a_file_that_it_may_not_read() {
    let (_s, mut editor) = editing();
    editor.type_in("flow.kdl", &flow("").replace("merge.md", ".env"));
    has(&Value::from(editor.diagnostics("flow.kdl")).to_string(), "it is a .env file");
}

#[test]
fn no_place_in_a_half_typed_file_brings_it_down() {
    let (_s, mut editor) = editing();
    let text = flow("say #\"é😀 {{ 'a' ~ \"b\" }}\"# /* ü */ \\\n when=\"\"\"\n  bar \\u{3e} 0\n  \"\"\"");
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..150 {
        let [cursor, resumes] = [(); 2].map(|()| text.floor_char_boundary(rng.usize(15..text.len())));
        let typed = format!("{}‸{}", &text[..cursor], &text[resumes.max(cursor)..]);
        for method in ["completion", "hover", "definition", "documentSymbol"] {
            editor.ask(method, "flow.kdl", &typed);
        }
    }
    assert_eq!(editor.shut_down(), 0);
}

/// With the set-up that the manual gives.
#[test]
#[ignore = "needs Neovim 0.11 or later on PATH"]
fn neovim_shows_fixes_completes_and_jumps() {
    let s = Sandbox::new();
    s.write("flow.kdl", flow("say \"😀 {{ verdict.redy.noul }}\""));
    s.write("merge.md", PROMPT);
    let manual = s.read(format!("{PROJECT}/docs/editors.md"));
    s.write("../init.lua", manual.split("```lua\n").nth(1).unwrap().split("```").next().unwrap());
    let nvim = which::which("nvim").unwrap();
    let line = format!(
        "{} --clean --headless -u ../init.lua -l {PROJECT}/tests/cli/support/neovim.lua",
        nvim.display()
    );
    let seen = finish(s.shell(&line).spawn().unwrap()).exits(0).json();
    assert_eq!(seen["marked"], "redy");
    assert_eq!(seen["fixed"], "        say \"😀 {{ verdict.ready.noul }}\"");
    has(seen["hover"].as_str().unwrap(), "noul: a number from 0 to 1");
    assert_eq!(seen["jumped_to"], "merge.md");
    assert_eq!(seen["offered"], json!(["ready", "best", "model"]));
}

#[test]
fn only_an_editor_that_can_watch_files_is_asked_to() {
    for can_watch in [true, false] {
        let watching = json!({"didChangeWatchedFiles": {"dynamicRegistration": can_watch}});
        let s = Sandbox::new();
        let mut editor = Editor::capable_of(&s, json!({"workspace": watching}));
        editor.ask("hover", "flow.kdl", "‸");
        assert_eq!(editor.requests.len(), usize::from(can_watch));
        for request in std::mem::take(&mut editor.requests) {
            assert_eq!(request.method, "client/registerCapability");
            has(&request.params["registrations"][0]["registerOptions"].to_string(), "jev-planner.json");
            editor.send(lsp_server::Response::new_ok(request.id, ()));
        }
        assert_eq!(editor.shut_down(), 0);
    }
}

#[test]
fn each_workspace_folder_is_served_with_its_own_config_and_workflows() {
    let s = Sandbox::new();
    for name in ["one", "two", "three"] {
        s.git(&["init", "-q", name]);
        s.write(
            &format!("{name}/jev-planner.json"),
            json!({"agents": {name: {"provider": "codex"}}}).to_string(),
        );
        s.write(&format!("{name}/flows/w.kdl"), "workflow w { ask a prompt=\"../prompts/p.md\"; finish f }");
        s.write(&format!("{name}/prompts/p.md"), "{{ task }}");
    }
    let folder = |name: &str| json!({"uri": format!("file://{}/{name}", s.repo.display()), "name": name});
    let folders = [folder("one"), folder("two")];
    let mut editor = Editor::initialised_with(&s, json!({"workspaceFolders": folders, "capabilities": {}}));
    let event = json!({"event": {"added": [folder("three")], "removed": []}});
    editor.type_in("three/prompts/p.md", "{{ tsak }}");
    editor.send(lsp_server::Notification::new("workspace/didChangeWorkspaceFolders".into(), event));
    for name in ["one", "two", "three"] {
        let prompt = format!("{name}/prompts/p.md");
        editor.type_in(&prompt, "{{ tsak }}");
        editor.diagnostics_when(&prompt, |found| found.len() == 1);
        let flow = "workflow w { ask a text=Go agent=‸; finish f }";
        let offers = editor.ask("completion", &format!("{name}/other.kdl"), flow);
        has(&offers.to_string(), &format!("\"label\":\"{name}\""));
    }
}

#[test]
fn no_symbol_has_an_empty_name() {
    let s = Sandbox::new();
    let flow = "workflow w { set s { let x { \"\" 1; kept 2 } }; finish f { result \"\" \" \"=1 } }";
    let outline = Editor::new(&s).ask("documentSymbol", "flow.kdl", flow).to_string();
    has(&outline, "\"name\":\"kept\"");
    lacks(&outline, "\"name\":\"\"");
    lacks(&outline, "\"name\":\" \"");
}
