//! `report.html`

use std::process::Command;

use serde_json::json;

use crate::support::*;

fn hostile_run(s: &Sandbox) -> std::path::PathBuf {
    let url = &s.server.url;
    let plan = format!(
        "# Title\n\n<script>document.title='ran'</script><img src='{url}/fetched' onerror='document.title=1'>\n\n\
         ![chart]({url}/fetched) [click](javascript:alert(1)) </pre></article> Edit `src/apii.py`, as in [the API](src/api.py). {}\n\n{}deep",
        "long".repeat(100),
        "> ".repeat(5000),
    );
    for call in &["codex.1", "codex.5"] {
        s.answer(call, &plan);
    }
    s.server.rules(json!({"rulings_1": "author"}));
    s.ok("--mode claim-checks '<script>alert(1)</script> task'");
    s.runs()[0].join("report.html")
}

#[test]
fn it_tells_the_whole_run_and_is_rebuilt_from_the_journal_alone() {
    let s = Sandbox::new();
    let file = hostile_run(&s);
    let html = s.read(&file);
    for part in [
        "<h1>Title</h1>",
        "apii.py</code> <span class=\"soft\">near src",
        "class=\"taken\"",
        ", critical",
        "gate 0.65",
        "<del>",
        "the API (src/api.py)",
        "Objections with their replies",
        "Disputes with their verdict",
        "The judge sided with\">author",
        "Find what is wrong with each of the other plans",
        "at least $4.00 (estimated)",
    ] {
        assert!(
            html.contains(part),
            "the report lacks {part}: {}",
            &html[html.find("id=\"output").unwrap()..][..600]
        );
    }
    for part in &["<script", "<img", "href=\"javascript"] {
        assert!(!html.contains(part), "the report has {part}");
    }

    let whole = tree(&s.runs()[0]);
    for path in whole.keys().filter(|path| !path.ends_with("journal.jsonl")) {
        std::fs::remove_file(path).unwrap();
    }
    s.write("src/apii.py", "");
    has(&s.ok("report").stdout, "report.html");
    assert!(tree(&s.runs()[0]) == whole);
}

fn first_report(s: &Sandbox) -> String {
    s.read(s.runs()[0].join("report.html"))
}

#[test]
fn a_failed_run_says_what_is_kept_and_how_to_go_on_and_a_resumed_one_has_both_attempts() {
    let s = Sandbox::new();
    s.step("codex.2", "fail 'usage limit'");
    s.run("--finalizer codex TASK").exits(1);
    let command = format!("jev-planner resume {}", s.runs()[0].file_name().unwrap().display());
    for _ in ["as the run wrote it", "rebuilt"] {
        for part in [
            "badge failed",
            "usage limit",
            "Kept: 3 answers",
            &command,
            "conclude (failed)",
            "merge (failed)",
        ] {
            has(&first_report(&s), part);
        }
        s.ok("report");
    }

    finish(s.shell(&command).spawn().unwrap()).exits(0);
    let html = first_report(&s);
    for part in &[
        "badge finished",
        "final&#x2f;plan.md</a>",
        "<pre class=\"copy\"># Merged by codex",
        "finalizer = <b>codex",
    ] {
        has(&html, part);
    }
    for part in &["(failed)", "Kept:"] {
        lacks(&html, part);
    }
    let merges: Vec<_> = timeline(&html).into_iter().filter(|row| row.contains("merge")).collect();
    assert!(merges.len() == 2, "{merges:?}");
    assert!(merges[0].ends_with("failed"), "{merges:?}");
    assert!(merges[1].ends_with("critical"), "{merges:?}");
}

#[test]
fn a_waiting_run_shows_its_question_and_a_verdict_is_not_green() {
    let s = Sandbox::new();
    s.flow(r#"human approve text="Ship **it**?" { option no "Hold it back" }; finish held exit=3"#, "")
        .exits(1);
    for part in [
        "badge waiting",
        "<strong>it</strong>",
        "Hold it back",
        "--answer approve=OPTION",
        "approve (waiting)",
    ] {
        has(&first_report(&s), part);
    }
    s.run("resume --answer approve=no").exits(3);
    has(&first_report(&s), "badge flagged\">finished: held, exit 3");
}

#[test]
fn a_mistake_in_the_workflow_leads_to_rerun() {
    let s = Sandbox::new();
    s.flow(r#"ask a agent=claude text=x into=t; finish done output="{{ t | int }}""#, "").exits(1);
    for part in &["Mend the workflow", "jev-planner rerun 2", "done (failed)"] {
        has(&first_report(&s), part);
    }
}

#[test]
fn tokens_and_cost_are_summed_over_the_calls_that_report_them() {
    let s = Sandbox::new();
    let usage = s.ok("--mode solo --agents claude --json TASK").json()["cost"]["usage"].clone();
    let html = first_report(&s);
    has(&html, &format!("Tokens in</span><b>{}</b>", usage["inputTokens"].as_u64().unwrap()));
    has(&html, &format!("{} out, about $1.00", usage["outputTokens"].as_u64().unwrap()));
    has(&html, "Cost</span><b>about $1.00</b>");
}

#[test]
#[ignore = "needs chromium on PATH"]
fn in_a_browser_it_runs_nothing_fetches_nothing_and_fits_a_phone() {
    let s = Sandbox::new();
    let report = s.read(hostile_run(&s)).replace("<details", "<details open");
    s.write("open.html", report);
    let probe = "<iframe src='open.html' width='360' onload=\"const page = this.contentDocument;
        document.body.textContent = `overflow ${page.documentElement.scrollWidth - page.documentElement.clientWidth}; title ${page.title}`\"></iframe>";
    let mut chromium = Command::new("chromium");
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
    ]);
    chromium.args([
        "--disable-component-update",
        "--disable-sync",
        "--allow-file-access-from-files",
        "--dump-dom",
    ]);
    chromium
        .arg(format!("--user-data-dir={}", s.home.display()))
        .args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    let dom = chromium.arg(s.write("probe.html", probe)).output().unwrap().stdout;
    has(&String::from_utf8_lossy(&dom), "overflow 0; title claim_checks: ");
    assert!(s.server.requests("/fetched").is_empty());
}

/// The report of a scripted run.
fn scripted(s: &Sandbox, scenario: &str) -> String {
    s.write("scenario.yaml", format!("task: Add a limit\n{scenario}"));
    s.run("--scenario scenario.yaml");
    s.read(s.runs().pop().unwrap().join("report.html"))
}

/// Each row of the timeline, without its markup.
fn timeline(html: &str) -> Vec<String> {
    let words = |row: &str| {
        let pieces =
            row.split("</a>").next().unwrap().split('<').filter_map(|piece| Some(piece.split_once('>')?.1));
        pieces.collect::<Vec<_>>().join(" ").split_whitespace().collect::<Vec<_>>().join(" ")
    };
    html.split("<a class=\"lane\"").skip(1).map(words).collect()
}

#[test]
fn the_timeline_marks_all_that_the_run_waited_for() {
    let html = scripted(
        &Sandbox::new(),
        r##"
workflow: balanced
agents: [codex, claude, deepseek]
answers:
  draft:
    codex: {after: 25}
    claude: [{after: 300, text: Hello, checked: true}, {after: 5}]
    deepseek: {after: 590}
  merge: {"*": {after: 360}}
verdicts: {assess: {after: 2}}"##,
    );
    let expected = [
        "Codex draft 25s",
        "Claude draft 5m00s, critical",
        "DeepSeek draft 6m35s, stopped",
        "Claude draft, repair 5.0s, critical",
        "Grace draft 1m30s, critical",
        "Jev assess › weigh 2.0s, critical",
        "Codex conclude › merge 6m00s, critical",
    ];
    assert_eq!(timeline(&html), expected);
}

#[test]
fn drafts_are_compared_with_the_final_plan_and_unrelated_answers_with_nothing() {
    let s = Sandbox::new();
    let plans = r#"answers: {draft: {codex: "if a:\n    b\n    c", claude: "Other"}, merge: {"*": "if a:\n    b\nc"}}"#;
    let html = scripted(&s, &format!("workflow: balanced\n{plans}"));
    for part in [
        "<b>codex.md</b>, round1 → the final plan",
        "only its spacing",
        "\n<del>····</del>c",
        "<b>claude.md</b>",
    ] {
        has(&html, part);
    }
    s.answer("claude.1", "The locks are sound.");
    s.answer("claude.2", "Nothing covers an empty list.");
    s.flow("ask a agent=claude text=x; ask b agent=claude text=y; finish done", "").exits(0);
    lacks(&s.read(s.runs()[1].join("report.html")), "What changed");
}

/// The header's words, without their markup.
fn first_screen(html: &str) -> String {
    let header = &html[html.find("<header>").unwrap()..html.find("</header>").unwrap()];
    header.split('<').filter_map(|piece| Some(piece.split_once('>')?.1)).collect()
}

#[test]
fn a_resumed_run_says_what_it_kept_and_a_rerun_names_its_origin() {
    let s = Sandbox::new();
    s.step("codex.2", "fail 'usage limit'");
    s.run("--finalizer codex TASK").exits(1);
    s.ok("resume");
    let html = first_report(&s);
    let header = first_screen(&html);
    has(&header, "Resumed once: it kept 3 answers from before");
    has(&header, "3 agent calls");
    has(&header, "Agent calls3");
    has(&header, "It also paid for 1 agent call that gave no answer.");
    assert_eq!(timeline(&html).iter().filter(|row| row.ends_with("kept")).count(), 3);

    s.ok("rerun");
    let origin = s.runs()[0].file_name().unwrap().display().to_string();
    let header = first_screen(&s.read(s.runs()[1].join("report.html")));
    has(&header, &format!("A rerun of {origin}: it reused 4 answers, and paid for 0."));
    lacks(&header, "Resumed");
    lacks(&header, "also paid");
}

#[test]
fn a_rewritten_revision_shows_its_whole_wish_and_what_changed() {
    let s = Sandbox::new();
    s.write("PLAN.md", "# Plan\n\n- Use Redis\n");
    s.answer("claude.1", "# Plan\n\n- Use memory\n```json\n{\"edits\": [], \"rewritten\": true}\n```");
    let wish = format!("{}and that is THE END", "Keep it simple, ".repeat(20));
    s.ok(&format!("revise PLAN.md -a claude '{wish}'"));
    let html = first_report(&s);
    has(&first_screen(&html), &wish);
    has(&html, "<details open><summary><b>plan</b>, as it was given → the result");
    has(&html, "<del>Redis</del><ins>memory</ins>");
}

#[test]
fn the_first_screen_says_by_the_params_name_why_reviewing_ended() {
    let s = Sandbox::new();
    for (scenario, why) in [
        ("workflow: balanced", "The stage review did not run: needs_another_pass 0"),
        ("workflow: ultra", "0.65, which is review_bar."),
        (
            "workflow: ultra\nset: {review_rounds: 1}\nverdicts: {assess: {needs_another_pass: 0.9}}",
            "did not run again: it has had its 1 visit, since review_rounds is 1.",
        ),
        (
            "workflow: lean\nverdicts: {assess: {needs_another_pass: 0.9}}",
            "its 2 visits, since review_rounds is 2.",
        ),
    ] {
        has(&first_screen(&scripted(&s, scenario)), why);
    }
}

#[test]
fn a_merge_is_compared_with_the_plans_that_it_merged_and_a_severe_finding_stands_out() {
    let s = Sandbox::new();
    has(&scripted(&s, "workflow: ultra"), "<b>codex.md</b>, round2 → the final plan");

    let finding =
        |severity| json!({"title": severity, "place": "src/api.py:1", "severity": severity, "evidence": "E"});
    let s = Sandbox::answering(&json!({"findings": [finding("severe"), finding("minor")]}));
    s.write("src/api.py", "SOURCE = 2\n");
    s.run("review -a claude").exits(3);
    let html = first_report(&s);
    has(&html, "<tr class=\"severe\"><td data-label=\"Title\">severe");
    has(&html, "<tr><td data-label=\"Title\">minor");
    lacks(&html, "Fingerprint");
}
