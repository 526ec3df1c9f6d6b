//! Reading the templates of an entry, which make up most of a `cli`.

use std::path::Path;

use super::words;
use crate::diagnostic::{Code, Problems};
use crate::providers::dialect::Dialect;
use crate::providers::launch::{self, Cli, Line, Probe, Version};
use crate::syntax::{Literal, Node};
use crate::template::Term;
use crate::workflow::Assertion;

pub struct TermReader<'a> {
    /// What its templates can see.
    pub names: Vec<&'a str>,
    pub problems: &'a mut Problems,
}

impl<'a> TermReader<'a> {
    pub fn new(node: &'a Node, problems: &'a mut Problems) -> Self {
        let declared =
            node.children.iter().filter(|child| ["probe", "load", "file"].contains(&child.name.as_str()));
        Self {
            names: declared.filter_map(|child| child.arg_text(0)).chain(launch::NAMES).collect(),
            problems,
        }
    }

    fn checked(&mut self, term: Term) -> Term {
        term.check_names(&self.names, self.problems);
        term
    }

    pub fn template(&mut self, literal: &Literal) -> Term {
        let term =
            Term::string(literal.word(), &literal.span, &mut |_, at| Term::invalid(at).into(), self.problems);
        self.checked(term)
    }

    fn condition(&mut self, literal: &Literal) -> Term {
        let term = Term::expression(literal.word(), &literal.span, self.problems);
        self.checked(term)
    }

    fn line(&mut self, node: &Node, skip: usize) -> Line {
        let words = node.args.iter().skip(skip).map(|word| self.template(word)).collect();
        Line { words, when: node.prop("when").map(|when| self.condition(when)), writes: node.flag("writes") }
    }

    fn only_line(&mut self, parent: &Node, name: &str) -> Option<Line> {
        parent.child(name).map(|node| self.line(node, 0))
    }

    /// The nodes of this kind, each by its first argument.
    fn named_lines(&mut self, parent: &Node, kind: &str) -> Vec<(String, Line)> {
        parent.all(kind).map(|node| (node.args[0].word().to_owned(), self.line(node, 1))).collect()
    }

    fn least_version(&mut self, parent: &Node) -> Option<Version> {
        let least = parent.child("version")?.prop("least")?;
        let version = Version::find_in(least.word());
        if version.is_none() {
            self.problems.add(
                &least.span,
                Code::BadValue,
                "this is no version",
                "write one such as \"1.2.0\"",
            );
        }
        version
    }

    pub fn cli(mut self, node: &Node, folder: &Path) -> Cli {
        let probe =
            |(probe, (name, line)): (&Node, _)| Probe { name, line, json: probe.flag("json") == Some(true) };
        let requires = node.all("require").map(|require| Assertion {
            condition: self.condition(&require.args[0]),
            message: self.template(&require.args[1]),
        });
        Cli {
            requires: requires.collect(),
            program: node.text("program").unwrap_or_default().into(),
            declared_in: folder.into(),
            install: node.text("install").map(str::to_owned),
            dialect: match node.text("dialect") {
                Some("codex") => Dialect::Codex,
                Some("claude") => Dialect::Claude,
                _ => Dialect::Text,
            },
            in_real_folder: node.text("folder") == Some("real"),
            own_keys: words(node.child("key")),
            pass_keys: self.only_line(node, "pass-key"),
            version: words(node.child("version")),
            least_version: self.least_version(node),
            login: words(node.child("login")),
            login_fix: node.child("login").and_then(|login| login.text("fix")).map(str::to_owned),
            loads: self.named_lines(node, "load"),
            files: self.named_lines(node, "file"),
            probes: node.all("probe").zip(self.named_lines(node, "probe")).map(probe).collect(),
            priced_model: node
                .child("price")
                .and_then(|price| price.prop("model"))
                .map(|model| self.template(model)),
            identity: self.only_line(node, "identity"),
            env: self.named_lines(node, "env"),
            args: node.all("args").map(|args| self.line(args, 0)).collect(),
            model: self.only_line(node, "model"),
            effort: self.only_line(node, "effort"),
            start: self.only_line(node, "start"),
            resume: self.only_line(node, "resume"),
            once: self.only_line(node, "once"),
        }
    }
}
