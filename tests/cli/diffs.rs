//! The filters that read diffs, on what git really writes.

use serde_json::{Value as Json, json};

use crate::support::*;

fn evaluate(s: &Sandbox, expression: &str, diff: &str) -> Ran {
    s.write(
        "../flow.kdl",
        format!("workflow flow {{ finish done {{ result value=\"{{{{ {expression} }}}}\" }} }}"),
    );
    s.piped("run --workflow ../flow.kdl --json --no-rounds", diff.as_bytes())
}

fn value(s: &Sandbox, expression: &str, diff: &str) -> Json {
    evaluate(s, expression, diff).exits(0).json()["value"].clone()
}

fn numbered(lines: std::ops::RangeInclusive<usize>) -> String {
    lines.map(|n| format!("line {n}\n")).collect()
}

/// A change of every kind, staged.
fn changed() -> Sandbox {
    let s = Sandbox::new();
    s.write("a/long.txt", numbered(1..=40) + "\n\n");
    s.write("old name.txt", numbered(100..=120));
    s.write("gone.txt", "-- a comment\nbye");
    s.commit(".");
    s.write(
        "a/long.txt",
        numbered(1..=40).replace("line 20\n", "++ twenty\n").replace("line 40\n", "forty\n") + "\n\n",
    );
    s.git(&["mv", "old name.txt", "b.txt"]);
    s.git(&["rm", "-q", "gone.txt"]);
    s.write("b/größe \"x\".txt", "new\n");
    s.write("empty file", "");
    s.write("logo.png", b"\x89PNG\r\n\x1a\n\0\0\0\x01\0\0\0\x02\0\0");
    s.git(&["add", "-A"]);
    s
}

#[test]
fn every_way_to_write_a_diff_gives_the_same_files() {
    let s = changed();
    let expression =
        "task | diff_files | map(attribute='path') | zip(task | diff_files | map(attribute='status'))";
    let expected = json!([
        ["a/long.txt", "modified"],
        ["b.txt", "renamed"],
        ["b/größe \"x\".txt", "added"],
        ["empty file", "added"],
        ["gone.txt", "deleted"],
        ["logo.png", "added"]
    ]);
    for flags in [
        "diff",
        "diff --no-prefix",
        "diff --color=always",
        "diff --binary --stat -p",
        "diff -U0",
        "diff --src-prefix=before/ --dst-prefix=after/",
        "diff --src-prefix=OLD: --dst-prefix=NEW:",
        "-c diff.mnemonicPrefix=true -c core.quotePath=false -c diff.suppressBlankEmpty=true diff",
    ] {
        let diff = s.git(&format!("{flags} --cached").split(' ').collect::<Vec<_>>());
        assert_eq!(value(&s, expression, &diff), expected, "{flags}");
        assert_eq!(value(&s, expression, &diff.replace('\n', "\r\n")), expected, "{flags} with CRLF");
        assert_eq!(value(&s, expression, &diff.replace('\n', "  \n")), expected, "{flags} with padded lines");
    }
    s.commit(".");
    for command in [&["format-patch", "-1", "--stdout"][..], &["show"]] {
        assert_eq!(value(&s, expression, &s.git(command)), expected, "{command:?}");
        has(value(&s, "task | diff_prose", &s.git(command)).as_str().unwrap(), "Change");
    }
}

#[test]
fn lines_have_their_numbers_even_if_the_end_was_trimmed() {
    let s = changed();
    let file = value(&s, "task | diff_files | first", s.git(&["diff", "--cached", "a"]).trim_end());
    assert_eq!(file["hunks"][0], json!({"start": 17, "end": 23, "old_start": 17, "added": [20]}));
    assert_eq!(file["hunks"][1]["end"], 42);
    has(file["text"].as_str().unwrap(), "  19  line 19\n     -line 20\n  20 +++ twenty\n");
}

#[test]
fn a_digest_stays_the_same_from_release_to_release() {
    assert_eq!(value(&Sandbox::new(), "['a', 1] | digest", "Any task"), "39e97e69c213cbee");
}

#[test]
fn a_long_file_comes_in_parts_that_lose_nothing() {
    let s = Sandbox::new();
    s.write("big.txt", numbered(1..=500) + &"é".repeat(3000));
    s.git(&["add", "-A"]);
    let parts = value(&s, "task | diff_files(1000)", &s.git(&["diff", "--cached", "big.txt"]));
    let texts: Vec<_> = parts.as_array().unwrap().iter().map(|part| part["text"].as_str().unwrap()).collect();
    assert!(texts.iter().all(|text| text.len() <= 1000 && text.starts_with("=== big.txt (added, part ")));
    for n in 1..=500 {
        has(&texts.concat(), &format!(" {n} +line {n}\n"));
    }
    assert_eq!(texts.concat().matches('é').count(), 3000);

    let name = "deep/".repeat(300) + "file.txt";
    let part =
        value(&s, "task | diff_files(1000) | first", &format!("--- {name}\n+++ {name}\n@@ -1 +1 @@\n-a\n+b"));
    assert!(part["path"] == name);
    assert!(part["text"].as_str().unwrap().len() <= 1000);
}

#[test]
fn a_damaged_diff_is_never_read_in_part() {
    let s = Sandbox::new();
    let start = "--- a/x\n+++ b/x\n";
    for (diff, why) in [
        (format!("{start}@@ -1 +1 @@\n-a\n+b\n+unseen\n"), "line 6: this line is beyond"),
        (format!("{start}@@ -1 +1,3 @@\n-a\n+b\n"), "shorter than its header says"),
        (format!("{start}+no hunk\n"), "a hunk must begin here"),
        (format!("{start}@@ -1 +1 @@\n-a\n+b\nwords\n@@ -5 +5 @@\n-c\n+d\n"), "belongs to no file"),
        (format!("{start}@@ -1 +1 @@\n-a\n+b\n@@ -5 +5,x @@\n-c\n+d\n"), "header cannot be read"),
        (format!("{start}@@ -0,0 +{},2 @@\n+a\n+b\n", usize::MAX), "a hunk must begin here"),
        ("diff --cc x\n".into(), "combined diff"),
    ] {
        let ran = evaluate(&s, "task | diff_files", &diff);
        assert_ne!(ran.says(why).code, 0);
    }
}

#[test]
fn a_quoted_diff_is_prose_unless_a_bare_one_follows_or_there_is_none() {
    let s = Sandbox::new();
    let [one, two] = ["one", "two"].map(|name| format!("--- a/{name}\n+++ b/{name}\n@@ -1 +1 @@\n-a\n+b\n"));
    for (task, paths) in [
        (format!("{one}\n```diff\n{two}```"), json!(["one"])),
        (format!("```\n{one}```\n{two}"), json!(["one", "two"])),
        (format!("```diff\n{two}```"), json!(["two"])),
        (format!("{one}```\n{two}"), json!(["one", "two"])),
    ] {
        assert_eq!(value(&s, "task | diff_files | map(attribute='path')", &task), paths, "{task}");
    }
}

#[test]
fn a_place_is_moved_into_the_diff() {
    let s = changed();
    let diff = s.git(&["diff", "--cached"]);
    for (words, file, line, exact) in [
        ("a/long.txt:20", "a/long.txt", 20, true),
        ("in `./a/long.txt`, utf8(), lines 18-19", "a/long.txt", 18, true),
        ("long.txt#L38.", "a/long.txt", 38, true),
        ("a/long.txt:25", "a/long.txt", 23, false),
        ("a/long.txt", "a/long.txt", 20, false),
        ("gone.txt:2", "gone.txt", 1, false),
        ("other/long.txt:18", "a/long.txt", 20, false),
    ] {
        let place = value(&s, &format!("'{words}' | diff_place(task | diff_files)"), &diff);
        assert_eq!(place, json!({"file": file, "line": line, "exact": exact}), "{words}");
    }
}

#[test]
fn only_a_workflow_for_diffs_takes_other_bytes_and_it_takes_nothing_else() {
    let s = Sandbox::new();
    let diff = b"--- a/x\n+++ b/x\n@@ -0,0 +1 @@\n+caf\xe9 # \revil()\n";
    s.piped("--mode solo", diff).exits(2).says("not UTF-8");
    s.write(
        "flow.kdl",
        r#"workflow flow task=diff { finish done output="{{ (task | diff_files)[0].text }}" }"#,
    );
    has(&s.piped("-w flow.kdl", diff).exits(0).stdout, "1 +caf\u{fffd} # \u{240d}evil()");
    s.refused("-w flow.kdl TASK", "needs a diff as its task");
    s.flow(r#"ask a text=x; call inner workflow="builtin:pr-review"; finish done"#, "")
        .exits(2)
        .says("needs a diff");
    assert_eq!(s.spent().0, 0);
}

#[test]
fn globs_and_regular_expressions() {
    let s = Sandbox::new();
    let paths = "['a.lock', 'x/b.lock', 'src/c.rs', 'src/d/e.rs']";
    for (test, matched) in [
        ("'glob', '*.lock'", json!(["a.lock", "x/b.lock"])),
        ("'glob', ['src/*.rs', '/a.*']", json!(["a.lock", "src/c.rs"])),
        ("'glob', 'src/'", json!(["src/c.rs", "src/d/e.rs"])),
        ("'matching', '/[de]/|^a'", json!(["a.lock", "src/d/e.rs"])),
    ] {
        assert_eq!(value(&s, &format!("{paths} | select({test})"), "a task"), matched, "{test}");
    }
    for (test, why) in [
        ("task is matching('(')", "unclosed group"),
        ("task is glob(['[a'])", "no glob"),
        ("1 is glob('1')", "must be text"),
    ] {
        evaluate(&s, test, "a task").exits(2).says(why);
    }
}

/// Of each file: its heading, and its changed lines with their numbers.
fn changes(s: &Sandbox, diff: &str) -> Vec<String> {
    let text = value(s, "task | diff_files | map(attribute='text') | join", diff);
    let is_a_change =
        |line: &&str| line.starts_with("===") || line.get(5..6).is_some_and(|sign| "+-".contains(sign));
    let mut lines: Vec<_> = text.as_str().unwrap().lines().filter(is_a_change).map(String::from).collect();
    lines.sort();
    lines
}

#[test]
fn a_series_of_patches_gives_what_one_diff_of_them_all_does() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..6 {
        let s = Sandbox::new();
        // Every line is unlike all others, so there is only one shortest diff.
        let mut lines: Vec<_> = (1..=60).map(|n| format!("line {n}\n")).collect();
        s.write("first.txt", lines.concat());
        s.commit(".");
        s.write("passing.txt", "It comes and goes\n");
        let mut name = "first.txt";
        for commit in 1..=4 {
            if commit == 3 {
                s.git(&["mv", name, "second.txt"]);
                s.git(&["rm", "-q", "passing.txt"]);
                name = "second.txt";
            }
            for edit in 0..3 {
                let at = rng.usize(..lines.len() - 2);
                let new = (0..rng.usize(1..3)).map(|n| format!("new {commit}.{edit}.{n}\n"));
                lines.splice(at..at + rng.usize(..3), new);
            }
            s.write(name, lines.concat());
            s.commit(".");
        }
        let whole = changes(&s, &s.git(&["diff", "HEAD~4"]));
        // In a log, a file that came and went looks like one that went and came back.
        for command in [
            "format-patch --stdout -4",
            "format-patch --stdout -4 -U0",
            "log -p -4 -- :!pass*",
            "log -p -4 --reverse -- :!pass*",
        ] {
            assert_eq!(changes(&s, &s.git(&command.split(' ').collect::<Vec<_>>())), whole, "{command}");
        }
    }
}

#[test]
fn patches_that_do_not_follow_from_each_other_are_all_shown() {
    let s = Sandbox::new();
    let patch = |new: &str| format!("--- a/x\n+++ b/x\n@@ -1 +1 @@\n-old\n+{new}\n");
    let shown = changes(&s, &format!("{}\nOr else:\n{}", patch("one"), patch("two"))).concat();
    has(&shown, "+one");
    has(&shown, "+two");
}

#[test]
fn a_finding_is_located_by_its_quote_and_keeps_its_real_file_and_side() {
    let s = changed();
    let diff = s.git(&["diff", "--cached", "-U8"]);
    let texts =
        json!({"a/long.txt": s.read("a/long.txt"), "Makefile": "all:\n", "pkg/a/long.txt": "one\ntwo\n"});
    s.write(
        "../flow.kdl",
        r#"workflow flow {
            param place; param quote; param texts "{{ {} }}"
            set s { let at "{{ place | diff_locate(task | diff_files, quote=quote, texts=texts) }}" }
            finish done output="{{ at.file }} {{ at.side }} {{ at.line }}-{{ at.end_line }} \
                {{- ' exact' if at.exact }}{{ ' quoted' if at.quoted }}{{ ' in_diff' if at.in_diff }}\n{{ at.around }}"
        }"#,
    );
    let locate = |place: &str, quote: &str, texts: &Json| {
        let params = [format!("place={place}"), format!("quote={quote}"), format!("texts={texts}")];
        let flags: String =
            params.iter().map(|param| format!(" --set {}", shlex::try_quote(param).unwrap())).collect();
        s.piped(&format!("-w ../flow.kdl --no-rounds{flags}"), diff.as_bytes()).exits(0).stdout
    };
    for (place, quote, expected) in [
        ("a/long.txt:20", "", "a/long.txt new 20-20 exact in_diff"),
        ("a/long.txt:3", "  ++ twenty\nline 21", "a/long.txt new 20-21 exact quoted in_diff"),
        ("long.txt", "  40 +forty", "a/long.txt new 40-40 exact quoted in_diff"),
        ("somewhere", "forty", "a/long.txt new 40-40 exact quoted in_diff"),
        ("a/long.txt:20", "line 20", "a/long.txt old 20-20 exact quoted in_diff"),
        ("a/long.txt:20", "never written", "a/long.txt new 20-20 exact in_diff"),
        // The diff has this line, and one with the usual context does not.
        ("a/long.txt:14", "", "a/long.txt new 14-14 exact"),
        ("a/long.txt:2", "", "a/long.txt new 2-2 exact"),
        ("a/long.txt:900", "", "a/long.txt new 42-42 in_diff"),
        ("gone.txt:2", "", "gone.txt old 2-2 exact in_diff"),
        ("`pkg/a/long.txt:2`, which calls a/long.txt", "", "pkg/a/long.txt new 2-2 exact"),
        ("[long.txt](a/long.txt:20)", "", "a/long.txt new 20-20 exact in_diff"),
        ("(b/a/long.txt:20)", "", "a/long.txt new 20-20 exact in_diff"),
        ("in the read/write path", "forty", "a/long.txt new 40-40 exact quoted in_diff"),
        ("a/long.txt", "  40 +forty\n  41  \n", "a/long.txt new 40-41 exact quoted in_diff"),
        ("a/long.txt:21", "-line 2", "a/long.txt old 20-20 exact quoted in_diff"),
        ("gone.txt:1", "", "gone.txt old 1-1 exact in_diff"),
        ("Makefile:1", "", "Makefile new 1-1 exact"),
        ("app/[id]/lost.py:7", "", "app/[id]/lost.py new 7-7"),
        ("in self.handle", "", "a/long.txt new 20-20 in_diff"),
        ("../../etc/passwd:1", "", "a/long.txt new 20-20 in_diff"),
    ] {
        assert_eq!(locate(place, quote, &texts).lines().next(), Some(expected), "{place}");
    }
    has(&locate("a/long.txt:20", "", &texts), "   1  line 1\n");
    has(&locate("long.txt:1", "", &json!({"long.txt": "AT THE ROOT"})), "AT THE ROOT");
    // A checkout that lacks the change is no evidence.
    let unchanged = json!({"a/long.txt": numbered(1..=40)});
    let around = locate("a/long.txt:20", "", &unchanged);
    has(&around, "  20  ++ twenty\n");
    lacks(&around, "line 1\n");
}

#[test]
fn adding_up_hides_no_code_and_invents_no_change() {
    let s = Sandbox::new();
    s.write("reverted.txt", numbered(1..=9));
    s.write("edited.txt", numbered(11..=19));
    s.write("again.txt", "old\n");
    s.write("was.bin", "\0");
    s.commit(".");
    s.write("source.txt", numbered(100..=120));
    s.write("reverted.txt", numbered(1..=9).replace("line 5", "five"));
    s.write("edited.txt", numbered(11..=20));
    s.git(&["rm", "-q", "again.txt", "was.bin"]);
    s.commit(".");
    s.write("copy.txt", numbered(100..=120));
    s.write("reverted.txt", numbered(1..=9));
    s.write("again.txt", "CAME BACK\n");
    s.write("was.bin", "NOW TEXT\n");
    s.git(&["mv", "edited.txt", "moved.txt"]);
    s.commit(".");
    s.git(&["rm", "-q", "source.txt"]);
    s.commit(".");
    for command in [
        "format-patch --stdout -3 -C -C",
        "log -p -3 -C -C",
        "log -p -3 -C -C --reverse",
        "log -p -3 --oneline",
    ] {
        let shown = changes(&s, &s.git(&command.split(' ').collect::<Vec<_>>())).join("\n");
        has(&shown, "+line 110");
        has(&shown, "+CAME BACK");
        has(&shown, "+NOW TEXT");
        has(&shown, "=== moved.txt (renamed from edited.txt)");
        lacks(&shown, "=== edited.txt");
        assert!(!command.starts_with("format-patch") || !shown.contains("reverted.txt"), "{shown}");
    }
    let cancels_out = s.git(&["format-patch", "--stdout", "-2", "--", "source.txt"]);
    has(&changes(&s, &cancels_out).concat(), "source.txt");
}
