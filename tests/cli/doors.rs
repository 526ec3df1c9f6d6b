//! On random repositories, nothing outside the view is sent, and no text of the user's is lost.
//!
//! Each file holds a mark of its own. `DOOR_CASES` and `DOOR_SEED` try more, or others.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::*;

const FOLDERS: [&str; 6] = ["", "", "docs/", "src/", "src/deep/", "build/"];
const NAMES: [&str; 9] =
    ["a.md", "b.md", "draft.md", "PLAN.md", "c.py", "key.pem", "data.json", ".envrc", ".ENV.local"];
const RULES: [&str; 8] = ["*.pem", "build/", "/docs", "b.md", "!b.md", "!*.pem", "src/deep/*", "*.json"];
const OUTSIDE: [&str; 3] = ["../home/.ssh/id", "../home/notes/draft.md", "../beside.md"];
const LINKS: [&str; 4] = ["link.md", "src/link.md", "door", "docs/door"];
const READ_EVERYTHING: &str = "find -L .. -type f -exec cat {} + >$call/read 2>/dev/null";

struct World {
    s: Sandbox,
    rng: Rng,
    /// From the repository. A file's mark is its place here.
    files: Vec<String>,
    private: BTreeSet<String>,
    links: Vec<String>,
}

fn mark(place: usize) -> String {
    format!("MARK{place}X")
}

impl World {
    fn new(seed: u64) -> Self {
        let mut world = Self {
            s: Sandbox::new(),
            rng: Rng::with_seed(seed),
            files: Vec::new(),
            private: OUTSIDE.map(String::from).into(),
            links: Vec::new(),
        };
        for path in OUTSIDE {
            world.add_file(path);
        }
        world.s.git(&["checkout", "-qb", "main"]);
        world.write_rules();
        world.add_files(5);
        world.s.commit(".");
        world.add_files(6);
        world.note_ignored(&["--others"]);
        match world.rng.u8(..3) {
            0 => world.turn_into_a_download(),
            1 => world.change_the_rules_on_a_branch(),
            _ => {}
        }
        world.add_links();
        world
    }

    fn pick<T: AsRef<str>>(&mut self, options: &[T]) -> String {
        options[self.rng.usize(..options.len())].as_ref().into()
    }

    /// Writing a path again makes an uncommitted change.
    fn add_file(&mut self, path: &str) {
        self.s.write(path, format!("Some text, {}\n", mark(self.files.len())));
        self.files.push(path.into());
        if path.to_lowercase().contains(".env") {
            self.private.insert(path.into());
        }
    }

    fn add_files(&mut self, count: usize) {
        for _ in 0..count {
            let path = self.pick(&FOLDERS) + &self.pick(&NAMES);
            self.add_file(&path);
        }
    }

    fn write_rules(&mut self) {
        for folder in ["", "src/"] {
            let rules: String = (0..self.rng.u8(..4)).map(|_| self.pick(&RULES) + "\n").collect();
            self.s.write(&format!("{folder}.gitignore"), rules);
        }
    }

    /// Git itself says what it ignores.
    fn note_ignored(&mut self, which: &[&str]) {
        let listed = self.s.git(&[&["ls-files", "--ignored", "--exclude-standard"], which].concat());
        self.private.extend(listed.lines().map(String::from));
    }

    fn turn_into_a_download(&mut self) {
        self.note_ignored(&["--cached"]);
        fs::remove_dir_all(self.s.repo.join(".git")).unwrap();
    }

    fn change_the_rules_on_a_branch(&mut self) {
        self.s.git(&["checkout", "-qb", "theirs"]);
        self.write_rules();
        self.note_ignored(&["--others"]);
    }

    fn add_links(&mut self) {
        for link in LINKS {
            let target = self.any_path();
            self.s.write(link, "");
            fs::remove_file(self.s.repo.join(link)).unwrap();
            self.s.link(link, self.s.repo.join(target));
            self.links.push(link.into());
        }
    }

    fn any_path(&mut self) -> String {
        let files = self.files.clone();
        match self.rng.u8(..8) {
            0 => self.pick(&[".", "..", "docs", "src", "build", ".git", "../home/notes", "new.md"]),
            1 | 2 if !self.links.is_empty() => self.through_a_link(),
            _ => self.pick(&files),
        }
    }

    fn through_a_link(&mut self) -> String {
        self.pick(&self.links.clone()) + &self.pick(&["", "", "", "/draft.md", "/a.md"])
    }

    fn write_config_and_workflow(&mut self) {
        let mut config = json!({"workflow": "flow.kdl", "agents": {"claude": {}}, "task": TASK});
        for key in ["context", "taskFile", "prompts", "output", "runsDir"] {
            if self.rng.u8(..10) == 0 {
                let path = Value::from(self.any_path());
                config[key] = if key == "context" { json!([path]) } else { path };
            }
        }
        if config.get("taskFile").is_some() {
            config["task"] = Value::Null;
        }
        self.s.write("jev-planner.json", config.to_string());
        let path = self.any_path();
        let stages = match self.rng.u8(..8) {
            0 => format!("ask a prompt=\"{path}\""),
            1 => format!("ask a text=\"{{% include '{path}' %}}\""),
            2 => format!("read r path=\"{path}\" into=x; ask a text=\"{{{{ x }}}}\""),
            _ => "ask a text=\"{{ task }}\"".into(),
        };
        self.s.write("flow.kdl", format!("workflow flow {{ {stages}; finish f output=Done }}"));
    }

    /// The user may name a private file, so what is typed to be read is only ever a link.
    fn flags(&mut self) -> String {
        match self.rng.u8(..8) {
            0 => format!("--context {}", self.through_a_link()),
            1 => format!("--file {}", self.through_a_link()),
            2 => format!("--events {}", self.any_path()),
            3 => format!("--no-rounds --output {}", self.any_path()),
            4 | 5 => format!("--output {}", self.any_path()),
            _ => String::new(),
        }
    }

    /// The marks that are on disk now, each with whether it is private.
    fn marks(&self) -> Vec<(String, bool)> {
        let is_current = |(place, path): &(usize, &String)| self.s.read(path).contains(&mark(*place));
        let current = self.files.iter().enumerate().filter(is_current);
        current.map(|(place, path)| (mark(place), self.private.contains(path))).collect()
    }

    fn all_that_was_sent(&self) -> String {
        tree(&self.s.home.join("calls")).into_values().collect()
    }

    /// On disk, or in git's index. What was only sent or journalled does not count as kept.
    fn all_that_is_kept(&self) -> String {
        let mut waiting: Vec<PathBuf> = vec![self.s.repo.join("..")];
        let mut kept = String::new();
        while let Some(path) = waiting.pop() {
            let is_passed_over = ["calls", "views", "journal.jsonl", "report.html", ".git"]
                .iter()
                .any(|name| path.ends_with(name));
            if is_passed_over || path.is_symlink() {
                continue;
            }
            match fs::read_dir(&path) {
                Ok(entries) => waiting.extend(entries.map(|entry| entry.unwrap().path())),
                Err(_) => kept += &String::from_utf8_lossy(&fs::read(&path).unwrap()),
            }
        }
        if self.s.repo.join(".git").exists() {
            kept += &self.s.git(&["grep", "--cached", "-h", "."]);
        }
        kept
    }
}

fn number(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |typed| typed.parse().unwrap())
}

#[test]
fn nothing_outside_the_view_is_sent_and_no_text_is_lost() {
    let first = number("DOOR_SEED", 0);
    let mut runs = 0;
    let mut refusals = 0;
    let mut copies = 0;
    for seed in first..first + number("DOOR_CASES", 80) {
        let mut world = World::new(seed);
        world.write_config_and_workflow();
        world.s.step("claude.1", READ_EVERYTHING);
        let marks = world.marks();
        let flags = world.flags();

        let ran = world.s.run(&flags);
        world.s.run("prune --older-than 0 --keep 0 --yes");

        let sent = world.all_that_was_sent();
        let kept = world.all_that_is_kept();
        for (mark, is_private) in marks {
            assert!(!(is_private && sent.contains(&mark)), "seed {seed}, `{flags}`: {mark} was sent");
            assert!(kept.contains(&mark), "seed {seed}, `{flags}`: {mark} was lost\n{}", ran.stderr);
        }
        runs += usize::from(sent.contains("MARK"));
        refusals += usize::from(ran.code == 2);
        copies += usize::from(ran.stderr.contains("is kept as"));
    }
    println!("{runs} runs, {refusals} refusals, {copies} kept copies");
    assert!(runs > 0, "the cases no longer reach every door");
    assert!(refusals > 0, "the cases no longer reach every door");
    assert!(copies > 0, "the cases no longer reach every door");
}
