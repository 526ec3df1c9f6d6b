//! Counting tests, from the tags of JUnit's XML that `lib/resolve.kdl` prints one to a line.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Passed,
    Skipped,
    Failed,
}

/// By each test's class and name.
pub struct Results(HashMap<String, Ending>);

/// The tests that pass on the reference.
pub struct Expectations {
    to_fix: Vec<String>,
    /// Each with whether it ran before the change. An import that fails can keep a whole suite from running.
    to_keep: Vec<(String, bool)>,
}

#[derive(Default)]
pub struct Counts {
    pub share_fixed: f64,
    pub broken: usize,
}

impl Results {
    /// None if a part was cut out for its length.
    pub fn read(tags: &str) -> Option<Self> {
        static NAMING: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#" (?:classname|name)=("[^"]*"|'[^']*')"#).expect("the pattern is valid")
        });
        let mut results = HashMap::new();
        let mut test = String::new();
        for line in tags.lines() {
            let ending = match line.split([' ', '>', '/']).next()? {
                "<testcase" => {
                    test = NAMING.find_iter(line).map(|found| found.as_str()).collect();
                    // Of two with one name, a failure counts.
                    results.entry(test.clone()).or_insert(Ending::Passed);
                    continue;
                }
                "<failure" | "<error" => Ending::Failed,
                "<skipped" => Ending::Skipped,
                "[…" => return None,
                _ => continue,
            };
            results.entry(test.clone()).and_modify(|known| *known = ending);
        }
        Some(Self(results))
    }

    /// Those that came out the same in both.
    pub fn shared_with(mut self, other: &Self) -> Self {
        self.0.retain(|test, ending| other.of(test) == Some(*ending));
        self
    }

    fn of(&self, test: &str) -> Option<Ending> {
        self.0.get(test).copied()
    }
}

impl Expectations {
    /// `clean` has the old tests on the old code, `before` the new tests on it, and `after` the reference.
    pub fn of(clean: Option<Results>, before: Option<Results>, after: Option<Results>) -> Option<Self> {
        let (clean, before) = clean.zip(before)?;
        let mut expectations = Self { to_fix: Vec::new(), to_keep: Vec::new() };
        for (test, _) in after?.0.into_iter().filter(|(_, ending)| *ending == Ending::Passed) {
            match before.of(&test) {
                Some(Ending::Passed) => expectations.to_keep.push((test, true)),
                None if clean.of(&test) == Some(Ending::Passed) => expectations.to_keep.push((test, false)),
                _ => expectations.to_fix.push(test),
            }
        }
        (!expectations.to_fix.is_empty()).then_some(expectations)
    }

    pub fn count(&self, results: &Results) -> Counts {
        let fixed = self.to_fix.iter().filter(|test| results.of(test) == Some(Ending::Passed)).count();
        let is_broken = |(test, ran_before): &&(String, bool)| {
            results.of(test).map_or(*ran_before, |ending| ending != Ending::Passed)
        };
        Counts {
            share_fixed: fixed as f64 / self.to_fix.len() as f64,
            broken: self.to_keep.iter().filter(is_broken).count(),
        }
    }
}
