//! A review's formats, and the action that posts one.

use std::path::Path;
use std::process::Command;

use serde_json::{Value as Json, json};

use crate::support::*;

const HOSTILE: &str =
    "100% {bad}\n::error::x ##[y]\n/merge\n```\n::warning::z\n```\n# Approved <img src=x> @all";

fn finding(title: &str, place: &str, severity: &str) -> Json {
    json!({"title": title, "place": place, "severity": severity, "evidence": format!("About {title}")})
}

fn with(mut finding: Json, more: Json) -> Json {
    finding.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    finding
}

/// A branch whose first reviewer finds these, and whose judge believes them.
fn reviewed_with(findings: Vec<Json>) -> Sandbox {
    let s = Sandbox::answering(&json!({"findings": []}));
    let lines = |changed: &str| {
        (1..=30).map(|n| if n == 20 { changed.into() } else { format!("    line {n}\n") }).collect::<String>()
    };
    s.write("src/api.py", lines("    old()\n"));
    s.write("gone.py", "first\nsecond\n");
    s.commit(".");
    s.git(&["branch", "-M", "main"]);
    s.git(&["checkout", "-qb", "theirs"]);
    s.write("src/api.py", lines("    eval(x)\n"));
    s.git(&["rm", "-q", "gone.py"]);
    s.write("tool.jar", "\0binary");
    s.commit(".");
    s.answer_with("claude.1", &json!({"findings": findings}));
    let mut verdicts: serde_json::Map<_, _> = (1..=60).map(|n| (format!("real_{n}"), json!(0.9))).collect();
    verdicts.insert("posted_1".into(), json!(0.9));
    s.server.forget(JEV).rules(verdicts.into());
    s
}

fn of_every_kind() -> Sandbox {
    reviewed_with(vec![
        with(
            finding("Unsafe", "src/api.py:3", "severe"),
            json!({"quote": "eval(x)", "suggestion": "parse(x)"}),
        ),
        with(
            finding("Range", "src/api.py:19", "moderate"),
            json!({"quote": "    line 19\n    eval(x)", "suggestion": "    ```\n"}),
        ),
        finding("Deleted", "gone.py:2", "minor"),
        with(
            finding("Far", "src/api.py:2", "minor"),
            json!({"quote": "    line 2", "suggestion": "    two"}),
        ),
        with(finding("a,b:\n::c", "README.md:1", "minor"), json!({"evidence": HOSTILE})),
        with(finding("Ancient", "src/api.py:21", "severe"), json!({"older": true})),
    ])
}

fn in_format(s: &Sandbox, format: &str) -> Ran {
    let command = if s.spent().0 == 0 { "review --agents claude" } else { "rerun" };
    s.run(&format!("{command} --set format={format}")).exits(3)
}

#[test]
fn a_github_review_anchors_only_what_the_diff_has_and_tells_the_rest_in_its_text() {
    let s = of_every_kind();
    let review = in_format(&s, "github-review").json();
    assert_eq!(review["commit_id"], s.git(&["rev-parse", "HEAD"]).trim());
    let comments = review["comments"].as_array().unwrap();
    let anchor =
        |comment: &Json| json!([comment["path"], comment["side"], comment["start_line"], comment["line"]]);
    let anchors: Json = comments.iter().map(anchor).collect();
    assert_eq!(
        anchors,
        json!([
            ["src/api.py", "RIGHT", null, 20],
            ["src/api.py", "RIGHT", 19, 20],
            ["gone.py", "LEFT", null, 2]
        ])
    );
    has(comments[0]["body"].as_str().unwrap(), "```suggestion\n    parse(x)\n```");
    has(comments[1]["body"].as_str().unwrap(), "````suggestion\n");

    let body = review["body"].as_str().unwrap();
    has(body, "### Minor: Far, at `src/api.py:2`");
    has(body, "### Severe, older than this change: Ancient");
    has(body, "`tool.jar`: It is binary");
    lacks(body, "```suggestion");
}

#[test]
fn in_every_format_a_finding_stays_text() {
    let s = of_every_kind();
    let commands = |log: &str| {
        log.lines().filter(|line| line.trim_start().starts_with("::") || line.contains("##[")).count()
    };
    for format in ["markdown", "github-review", "gitlab", "rdjson", "sarif"] {
        let printed = in_format(&s, format).stdout;
        assert_eq!(commands(&printed), 0, "{format}");
        let as_read = serde_json::from_str::<Json>(&printed)
            .map_or(printed, |json| json.to_string().replace(r"\\", r"\").replace(r"\n", "\n"));
        has(&as_read, r"\# Approved \<img src=x> `@all`");
        lacks(&as_read, "\n/merge");
    }
    has(&in_format(&s, "sarif").stdout, "100% {{bad}}");

    let annotations = in_format(&s, "github").says("paid for 0").stdout;
    has(&annotations, "::warning file=README.md,line=1,title=a%2Cb%3A%0A%3A%3Ac::100%25 {bad}%0A::error");
    assert_eq!(commands(&annotations), 7);
}

#[test]
fn the_limits_of_github_are_kept_and_what_is_left_out_is_said() {
    let long = |n| {
        with(
            finding(&format!("Number {n}"), "README.md:1", "severe"),
            json!({"evidence": "@all ".repeat(2000)}),
        )
    };
    let s = reviewed_with((1..=14).map(long).collect());
    let annotations = in_format(&s, "github").stdout;
    let errors: Vec<_> = annotations.lines().filter(|line| line.starts_with("::error")).collect();
    assert_eq!(errors.len(), 10);
    assert!(errors.iter().all(|line| line.rsplit("::").next().unwrap().chars().count() <= 4096));
    assert_eq!(annotations.matches("Left out, severe").count(), 5);
    assert_eq!(in_format(&s, "sarif").json()["runs"][0]["results"].as_array().unwrap().len(), 14);

    let review = in_format(&s, "github-review").json();
    let body = review["body"].as_str().unwrap();
    assert!(body.chars().count() <= 65_536);
    has(body, "The rest is too long for GitHub");
    has(body, "A part of the change was not reviewed");
}

#[test]
fn what_was_raised_before_is_not_posted_again_but_stays_in_a_report() {
    let s = reviewed_with(vec![
        finding("Unsafe", "src/api.py:20", "severe"),
        finding("New", "src/api.py:20", "minor"),
    ]);
    let github = json!([{"path": "src/api.py", "body": "FROM GITHUB\n<details>FOLDED AWAY"}, {"path": "other.py", "body": "ELSEWHERE"}]);
    let gitlab =
        json!([{"notes": [{"body": "FROM GITLAB", "position": null}, {"body": "A PUSH", "system": true}]}]);
    s.write("../posted.json", format!("\u{feff}{github}\r\n{gitlab}"));
    let review = s.run("review -a claude --posted ../posted.json --set format=github-review").exits(3).json();
    assert_eq!(review["comments"].as_array().unwrap().len(), 1);
    has(review["body"].as_str().unwrap(), "Raised before, and still there:\n\n- Severe: Unsafe");
    let comments = &s.server.requests(JEV).pop().unwrap().body["state"]["comments"];
    assert_eq!(*comments, json!({"C1": "src/api.py: FROM GITHUB", "C2": "FROM GITLAB"}));
    has(&in_format(&s, "gitlab").stdout, "Unsafe");

    s.write("../posted.json", r#"{"message": "Not Found"}"#);
    s.refused("review --posted ../posted.json", "did the request for it fail");
}

#[test]
fn a_fingerprint_goes_by_the_line_and_not_by_the_words_or_its_number() {
    let fingerprint = |title: &str, top: &str| {
        let s =
            reviewed_with(vec![with(finding(title, "src/api.py", "severe"), json!({"quote": "eval(x)"}))]);
        s.write("src/api.py", format!("{top}{}", s.read("src/api.py")));
        in_format(&s, "gitlab").json()[0]["fingerprint"].clone()
    };
    assert_eq!(fingerprint("Unsafe", ""), fingerprint("Runs any code", "import os\n"));
}

#[test]
#[ignore = "needs check-jsonschema on PATH, and the published schemas in SCHEMAS"]
fn every_format_fits_its_schema() {
    let published = std::env::var("SCHEMAS").unwrap();
    let ours = format!("{PROJECT}/tests/schemas");
    for s in [of_every_kind(), reviewed_with(vec![finding("Unsafe", "nowhere", "severe")])] {
        for (format, folder) in
            [("sarif", &published), ("github-review", &published), ("gitlab", &ours), ("rdjson", &ours)]
        {
            let file = s.write("../review.json", in_format(&s, format).stdout);
            let schema = format!("{folder}/{format}.json");
            let checked = Command::new("check-jsonschema")
                .args(["--regex-variant=python", "--schemafile", &schema])
                .arg(file)
                .output()
                .unwrap();
            assert!(checked.status.success(), "{format}: {checked:?}");
        }
    }
}

/// Runs the action's steps that need no network, as a runner would.
struct Runner {
    s: Sandbox,
    steps: Vec<Json>,
}

impl Runner {
    fn new(mut s: Sandbox) -> Self {
        let action: Json = serde_saphyr::from_str(&s.read(Path::new(PROJECT).join("action.yml"))).unwrap();
        for tool in ["bash", "jq", "sed", "grep", "sha256sum"] {
            s.link(&format!("../bin/{tool}"), which::which(tool).unwrap());
        }
        let event = json!({"pull_request": {"title": "THE TITLE", "body": null}});
        let temp =
            s.write("../temp/event.json", event.to_string()).with_file_name("").canonicalize().unwrap();
        std::fs::create_dir(temp.join("jev-planner")).unwrap();
        s.link("../temp/jev-planner/bin", "../../bin");
        s.link("../jev-planner-change", "repo");
        s.git(&["update-ref", "refs/remotes/origin/main", "main"]);
        // It answers a listing with no comments, and turns down a review that has any if it is told to.
        s.program(
            "gh",
            r#"case "$*" in
                *--paginate*) echo '[]' ;;
                *review.json) [ ! -e ../refuse ] || { echo 'gh: Unprocessable (HTTP 422)' >&2; exit 1; }; cat review.json >sent.json ;;
                *) cat >sent.json ;;
            esac"#,
        );
        let paths = [
            ("RUNNER_TEMP", temp.clone()),
            ("GITHUB_WORKSPACE", temp.with_file_name("")),
            ("GITHUB_EVENT_PATH", temp.join("event.json")),
            ("GITHUB_OUTPUT", temp.join("outputs")),
            ("GITHUB_STEP_SUMMARY", temp.join("summary.md")),
        ];
        s.env.extend(paths.map(|(name, path)| (name.into(), path.display().to_string())));
        Self { s, steps: action["runs"]["steps"].as_array().unwrap().clone() }
    }

    fn step(&self, name: &str, variables: &[(&str, &str)]) -> Ran {
        let step = self.steps.iter().find(|step| step["name"] == name).unwrap();
        let script = self.s.write("../step.sh", step["run"].as_str().unwrap());
        let mut command = self.s.shell(&format!("bash -eo pipefail {}", script.display()));
        let is_in_the_action = step["working-directory"].as_str().unwrap().contains("action_path");
        command.current_dir(if is_in_the_action { PROJECT } else { &self.s.env["RUNNER_TEMP"] });
        finish(command.envs(variables.iter().copied()).spawn().unwrap())
    }
}

#[test]
#[ignore = "needs bash, jq and sha256sum"]
fn the_action_passes_over_forks_and_dependabot() {
    let runner = Runner::new(of_every_kind());
    for (event, head, actor, work) in [
        ("pull_request", "team/shop", "someone", "review"),
        ("pull_request", "fork/shop", "someone", "nothing"),
        ("pull_request", "team/shop", "dependabot[bot]", "nothing"),
        ("push", "team/shop", "someone", "install"),
    ] {
        runner.s.write("../temp/outputs", "");
        let variables = [
            ("EVENT", event),
            ("HEAD_REPOSITORY", head),
            ("GITHUB_REPOSITORY", "team/shop"),
            ("GITHUB_ACTOR", actor),
        ];
        runner.step("Decide what to do", &variables).exits(0);
        has(&runner.s.read("../temp/outputs"), &format!("work={work}\n"));
    }
    runner.step("Decide what to do", &[("EVENT", "pull_request_target")]).exits(1);
}

#[test]
#[ignore = "needs bash, jq and sha256sum"]
fn the_action_posts_the_review_even_if_an_anchor_is_refused_and_fails_on_a_severe_finding() {
    let runner = Runner::new(of_every_kind());
    let s = &runner.s;
    runner.step("List the comments so far", &[]).exits(0);
    runner.step("Review", &[("BASE", "origin/main"), ("ARGUMENTS", "--agents claude")]).exits(0);
    has(&s.read("../temp/outputs"), "code=3");
    has(&s.prompts(), "THE TITLE");

    let sent = || serde_json::from_str::<Json>(&s.read("../temp/sent.json")).unwrap();
    runner.step("Post the review", &[("CODE", "3")]).exits(3);
    assert_eq!(sent()["comments"][0]["line"], 20);
    has(&s.read("../temp/summary.md"), "## 1. Severe: Unsafe");

    s.write("../refuse", "");
    runner.step("Post the review", &[("CODE", "3")]).exits(3);
    assert_eq!(sent()["comments"], Json::Null);
    has(sent()["body"].as_str().unwrap(), "### `src/api.py:20`\n\n**Severe: Unsafe**");
}
