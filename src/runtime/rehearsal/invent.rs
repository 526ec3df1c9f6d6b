//! Made-up answers, each as the step of a scenario.

use serde_json::{Map, Value as Json, json};

use super::choices::{ChoicePoint, Chooser};
use super::material::{Material, beside};
use crate::engine::{Ballot, Call, FileRequest, Inquiry, Prompt, Question, Shape, unrotated};
use crate::runtime::scenario::{Answer, Pick, ProgramRun, Ruling};
use crate::template::diff::SAMPLE as DIFF;
use crate::template::{Value, value};
use crate::text::one_line;
use crate::workflow::TaskKind;

/// The one file of the made-up repository.
pub const KNOWN_FILE: &str = "src/limits.py";
const PLAN: &str = "# A made-up plan\n\n1. Edit `src/limits.py`.\n2. Test it.";
const WORDS: &str = "made-up words";
const LINES: &str = "# More made-up words\n\n- Add `src/limit.py`: one, two\n- Add `docs/new.md`";
const LOCKFILE: &str = "--- a/Cargo.lock\n+++ b/Cargo.lock\n@@ -1 +1 @@\n-version = 3\n+version = 4\n";
const BINARY: &str = "diff --git a/tool b/tool\nBinary files a/tool and b/tool differ\n";
const RENAME: &str = "diff --git a/old.py b/new.py\nrename from old.py\nrename to new.py\n";
const DIFFS: [(&str, &[&str]); 5] = [
    ("a plain diff", &[DIFF]),
    ("a diff of a lockfile alone", &[LOCKFILE]),
    ("a diff of a binary file alone", &[BINARY]),
    ("a diff that only renames a file", &[RENAME]),
    ("a diff of several files, after some words", &["Raise the limit\n\n", LOCKFILE, BINARY, RENAME, DIFF]),
];
const TEST: &str = "diff --git a/tests/test_limits.py b/tests/test_limits.py\n--- a/tests/test_limits.py\n\
    +++ b/tests/test_limits.py\n@@ -1 +1 @@\n-assert LIMIT == 1\n+assert LIMIT == 2\n";
const PATCHES: [(&str, &[&str]); 4] = [
    ("changes a file", &[DIFF, "\n"]),
    ("changes nothing", &[]),
    ("changes a file and its test", &[DIFF, "\n", TEST]),
    ("changes only a binary file", &[BINARY]),
];
const FAILURE: &str = "a made-up failure";
const SEVERAL: usize = 3;
/// Past any usual grace, and within the default timeout.
const LATE: f64 = 590.0;
/// In one answer. Past it, lists get one item, since they may nest.
const MOST_ITEMS: usize = 100;

pub struct Inventor<'a> {
    pub material: &'a Material,
    pub chooser: &'a mut Chooser,
    /// None for the task.
    pub call: Option<&'a Call>,
    /// A text or number was made up, for which a real one could be anything.
    pub gave_free_value: bool,
    pub items: usize,
}

impl<'a> Inventor<'a> {
    fn place<'p>(&self, part: &'p str) -> ChoicePoint<'p>
    where
        'a: 'p,
    {
        let (call, stage) = self.call.map_or(("", ""), |call| (call.id.as_str(), call.stage()));
        ChoicePoint { call, stage, part }
    }

    fn among(&mut self, part: &str, count: usize) -> usize {
        self.chooser.among(self.place(part), count)
    }

    fn tell(&mut self, what: String) {
        let who = match self.call.map(|call| (call.agent(), call.stage())) {
            Some((Some(agent), stage)) => format!("{agent} in `{stage}`"),
            Some((None, stage)) => format!("`{stage}`"),
            None => "the task".into(),
        };
        self.chooser.story.push(format!("{who} {what}"));
    }

    /// The first option is the plain one.
    fn one_of<T: Clone>(&mut self, part: &str, options: &[T], story: impl FnOnce(&T) -> String) -> T {
        let pick = self.among(part, options.len());
        if pick > 0 {
            self.tell(story(&options[pick]));
        }
        options[pick].clone()
    }

    fn happens(&mut self, what: &str) -> bool {
        let happens = self.chooser.seldom(self.place(what));
        if happens {
            self.tell(what.into());
        }
        happens
    }

    pub fn failure(&mut self) -> Option<String> {
        let stages = self.call.map_or(&[][..], |call| call.id.visit.stages());
        let is_forgiven = stages.iter().any(|stage| self.material.forgiving.contains(stage));
        (is_forgiven && self.happens("fails")).then(|| FAILURE.into())
    }

    fn literals_for(&mut self, part: &str) -> &'a [Value] {
        let is_aimed = !self.chooser.seldom(self.place(&format!("{part} source")));
        self.material.literals_for(part, is_aimed)
    }

    /// `verb` begins its story, and `usual` its options.
    fn text(&mut self, part: &str, verb: &str, usual: &[&str]) -> String {
        self.gave_free_value = true;
        let literals = self.literals_for(part);
        let own = literals.get(self.among(&format!("{part} word"), literals.len())).map(value::text);
        let mut options = usual.to_vec();
        options.extend(["3", LINES].into_iter().chain(self.material.agents.first().map(String::as_str)));
        // Alone, and in a plan that gets past the usual checks.
        let in_a_plan = own.as_ref().map(|word| format!("{PLAN}\n{word} 3"));
        options.extend(
            [&own, &own, &in_a_plan]
                .into_iter()
                .flatten()
                .map(String::as_str)
                .filter(|text| !text.is_empty()),
        );
        // Any other is repaired, and the repair is always the plain plan.
        let wants_a_plan = self.call.is_some_and(|call| self.material.wanting_plans.contains(call.stage()));
        if wants_a_plan && usual[0] == PLAN && !self.chooser.seldom(self.place("shape")) {
            options.retain(|text| text.starts_with("# "));
        }
        self.one_of(part, &options, |text| format!("{verb} {}", Json::from(one_line(text, 80)))).into()
    }

    /// One of `usual`, or a number up to `top` at or a `step` beside a gate.
    fn number(&mut self, part: &str, verb: &str, usual: &[f64], [top, step]: [f64; 2]) -> f64 {
        let beside = beside(self.literals_for(part), top, step);
        let near = beside.get(self.among(&format!("{part} bar"), beside.len()));
        let options: Vec<_> = usual.iter().chain(near.into_iter().cycle().take(2)).copied().collect();
        self.one_of(part, &options, |number| format!("{verb} {number}"))
    }

    pub fn task(&mut self, kind: TaskKind) -> String {
        let usual = ["Add a made-up feature", DIFF, ""];
        let matching = &self.material.matching_diff;
        if !matching.is_empty() && self.happens("is a diff that matches the workflow's patterns") {
            return matching.clone();
        }
        match kind {
            TaskKind::Required => self.text("task", "is", &usual[..2]),
            TaskKind::Optional => self.text("task", "is", &usual),
            TaskKind::Diff => self.one_of("task", &DIFFS, |(story, _)| format!("is {story}")).1.concat(),
        }
    }

    /// The path of a file that such a `read` finds, unless it is to find none.
    pub fn path(&mut self, request: &FileRequest) -> Option<String> {
        match request {
            FileRequest::One(path) => self.failure().is_none().then(|| path.clone()),
            FileRequest::Matching(selection) => {
                let path = selection.patterns.first()?.replace("**/", "").replace('*', "made-up");
                self.one_of("files", &[Some(path), None], |_| "finds no file".into())
            }
        }
    }

    pub fn file(&mut self) -> String {
        self.text("text", "reads", &[PLAN, WORDS, DIFF])
    }

    pub fn answer(&mut self, call: &Call, prompt: &Prompt) -> Answer {
        let mut answer = Answer { checked: true, ..Answer::default() };
        if self.material.impatient.contains(call.stage()) {
            let late = call.timeout().map_or(LATE, |timeout| LATE.min(timeout * 0.9));
            let story = |after: &f64| if *after == late { "is slow".into() } else { "answers later".into() };
            answer.after = self.one_of("delay", &[0.0, late / LATE, late], story);
        }
        answer.fail = self.failure();
        answer.lost =
            answer.fail.is_none() && !prompt.history.is_empty() && self.happens("has lost its conversation");
        if answer.fail.is_none() && !answer.lost {
            // A repair is of use only if it passes.
            answer.text = Some(if call.id.is_repair {
                PLAN.into()
            } else {
                self.text("text", "answers", &[PLAN, WORDS])
            });
            let has_a_block = !prompt.may_lack_the_block
                || self.one_of("block", &[true, false], |_| "gives no block".into());
            answer.json =
                prompt.shape.as_ref().filter(|_| has_a_block).map(|shape| self.value(shape, "", None));
            if prompt.writes {
                answer.patch =
                    Some(self.one_of("patch", &PATCHES, |(story, _)| story.to_string()).1.concat());
            }
        }
        answer
    }

    /// In a list that has each option once, `turn` is the item's place.
    fn value(&mut self, shape: &Shape, part: &str, turn: Option<usize>) -> Json {
        let verb = format!("returns `{part}` as");
        match shape {
            Shape::Text => self.text(part, &verb, &[WORDS]).into(),
            Shape::Bool => self.one_of(part, &[true, false], |flag| format!("{verb} {flag}")).into(),
            Shape::Number => {
                self.gave_free_value = true;
                let number = self.number(part, &verb, &[1.0, 0.0, 0.5, 1000.0], [1e9, 1.0]);
                if number.fract() == 0.0 { (number as i64).into() } else { number.into() }
            }
            Shape::OneOf(options) => match turn {
                _ if options.is_empty() => Json::Null,
                Some(turn) => options[turn % options.len()].as_str().into(),
                None => self.one_of(part, options, |option| format!("{verb} `{option}`")).into(),
            },
            Shape::List(item) => self.list(item, part),
            Shape::Record(fields) => {
                let mut record = Map::new();
                for field in fields {
                    let part =
                        if part.is_empty() { field.name.clone() } else { format!("{part}.{}", field.name) };
                    let is_there = !field.optional
                        || self
                            .one_of(&format!("{part}?"), &[true, false], |_| format!("leaves out `{part}`"));
                    if is_there {
                        record.insert(field.name.clone(), self.value(&field.shape, &part, turn));
                    }
                }
                record.into()
            }
        }
    }

    fn list(&mut self, item: &Shape, part: &str) -> Json {
        let options = item.fields().iter().find_map(|field| match &field.shape {
            Shape::OneOf(options) => Some(options.len().min(MOST_ITEMS)),
            _ => None,
        });
        // Each is a length, and whether the items take the options in turn, as a ranking does.
        let mut sizes = vec![(1, false), (0, false), (SEVERAL, false)];
        sizes.extend(options.map(|count| (count, true)));
        let (length, in_turn) = match options {
            Some(0) => (0, false),
            _ if self.items >= MOST_ITEMS => (1, false),
            _ => self.one_of(part, &sizes, |(length, _)| match length {
                0 => format!("returns no `{part}`"),
                _ => format!("returns {length} `{part}`"),
            }),
        };
        self.items += length;
        (0..length)
            .map(|turn| self.value(item, &format!("{part}[{turn}]"), in_turn.then_some(turn)))
            .collect()
    }

    pub fn ruling(&mut self, ballot: &Ballot) -> Ruling {
        let fail = self.failure();
        // A made-up judge has no favourite among the options, so it answers each question once.
        let asked = ballot.questions.iter().filter(|(id, _)| fail.is_none() && unrotated(id) == *id);
        let answers = asked.map(|(id, question)| (id.clone(), self.judgment(id, question))).collect();
        Ruling { fail, answers, after: 0.0 }
    }

    fn judgment(&mut self, id: &str, question: &Question) -> Json {
        let verb = format!("gives `{id}`");
        match question {
            Question::Noul { .. } => self.number(id, &verb, &[0.5, 0.0, 1.0], [1.0, 0.01]).into(),
            Question::Score { criteria, .. } => {
                let top = criteria.len() as f64 - 1.0;
                let score = self.number(id, &verb, &[1.0, 0.0, top, top - 0.5], [top, 0.01]);
                let story = |confidence: &f64| format!("{verb} a confidence of {confidence}");
                json!({"score": score, "confidence": self.one_of(&format!("{id} confidence"), &[1.0, 0.0, 0.5], story)})
            }
            Question::Choice { criteria, .. } => {
                let options: Vec<_> = criteria.keys().map(Some).chain([None]).collect();
                let story = |option: &Option<_>| {
                    option.map_or(format!("has a tie on `{id}`"), |option| format!("{verb} as `{option}`"))
                };
                let tie =
                    || criteria.keys().map(|option| (option.clone(), 1.0 / criteria.len() as f64)).collect();
                self.one_of(id, &options, story).map_or_else(tie, |option| option.as_str().into())
            }
        }
    }

    /// `must_succeed` if a non-zero code would only fail the stage.
    pub fn program_run(&mut self, must_succeed: bool, shape: Option<&Shape>) -> ProgramRun {
        let fail = self.failure();
        let stdout = match shape {
            Some(shape) => self.value(shape, "", None).to_string(),
            None if self.chooser.prints_numbers => "3".into(),
            None => self.text("stdout", "prints", &[WORDS, "", DIFF]),
        };
        let mut codes = vec![0, 1, 2];
        codes.extend(beside(self.literals_for("code"), 255.0, 1.0).into_iter().map(|code| code as i32));
        let code = self.one_of("code", &codes[..if must_succeed { 1 } else { codes.len() }], |code| {
            format!("exits with {code}")
        });
        ProgramRun { code, stdout, stderr: if code == 0 { "" } else { FAILURE }.into(), fail, after: 0.0 }
    }

    pub fn pick(&mut self, inquiry: &Inquiry) -> Pick {
        let options: Vec<_> = inquiry.options.iter().map(|option| &option.name).collect();
        let choice = self.one_of("choice", &options, |option| format!("is answered with `{option}`")).clone();
        Pick { choice, comment: self.text("comment", "gets the comment", &[WORDS, ""]) }
    }
}
