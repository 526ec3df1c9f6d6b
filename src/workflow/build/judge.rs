//! `judge` and its questions.

use super::Builder;
use crate::diagnostic::Code;
use crate::syntax::Node;
use crate::workflow::{ChoiceOptions, DeclaredQuestion, JudgeStage, Name, QuestionForm};

impl Builder<'_> {
    pub(super) fn judge(&mut self, node: &Node) -> JudgeStage {
        let state = self.bindings(node, "state");
        let questions: Vec<_> = node.children.iter().filter_map(|child| self.question(child)).collect();
        for (missing, what, help) in [
            (
                state.is_empty(),
                "a `state`",
                "add `state task=\"{{ task }}\"` and whatever the questions are about",
            ),
            (questions.is_empty(), "a question", "add a `noul`, `score` or `choice`"),
        ] {
            if missing {
                self.found.problems.add(&node.span, Code::Missing, format!("`judge` needs {what}"), help);
            }
        }
        self.distinct("question", questions.iter().map(|question| &question.name));
        for DeclaredQuestion { name, .. } in &questions {
            let numbered = name.text.rsplit_once('_').filter(|(_, number)| number.parse::<usize>().is_ok());
            let repeated = |(stem, _): (&str, _)| {
                questions.iter().any(|other| other.each.is_some() && other.name.text == stem)
            };
            if name.text == "model" || numbered.is_some_and(repeated) {
                let help =
                    "a verdict has `model`, and an `each` question takes NAME_1, NAME_2…; pick another name";
                self.found.problems.add(
                    &name.span,
                    Code::BadName,
                    format!("the name `{}` is taken", name.text),
                    help,
                );
            }
        }
        JudgeStage { state, questions, shorten: node.text("overflow") == Some("shorten") }
    }

    fn question(&mut self, node: &Node) -> Option<DeclaredQuestion> {
        let form = match node.name.as_str() {
            "noul" => {
                let sides = [("true", node.child("yes")), ("false", node.child("no"))];
                QuestionForm::Noul(
                    sides.into_iter().filter_map(|(side, text)| Some((side, self.arg(text?, 0)))).collect(),
                )
            }
            "score" => {
                let levels: Vec<_> = node.all("level").map(|level| self.arg(level, 0)).collect();
                if !(2..=10).contains(&levels.len()) {
                    self.found.problems.add(
                        &node.span,
                        Code::Missing,
                        "a score needs 2 to 10 levels",
                        "list them, lowest first: `level \"…\"`",
                    );
                }
                QuestionForm::Score(levels)
            }
            "choice" => QuestionForm::Choice(self.options(node)),
            _ => return None,
        };
        Some(DeclaredQuestion { name: self.name(node), text: self.arg(node, 1), each: self.each(node), form })
    }

    fn options(&mut self, choice: &Node) -> Vec<ChoiceOptions> {
        let options = choice.children.iter().map(|node| ChoiceOptions {
            names: self.arg(node, 0),
            description: node.args.get(1).map(|description| self.term(description)),
            each: self.each(node),
        });
        let options: Vec<_> = options.collect();
        if options.is_empty() {
            self.found.problems.add(
                &choice.span,
                Code::Missing,
                "a choice needs options",
                "add `option NAME` or `options LIST`",
            );
        }
        let literal = |option: &ChoiceOptions| {
            Some(Name { text: option.names.constant()?.as_str()?.into(), span: option.names.span().clone() })
        };
        self.distinct("option", &options.iter().filter_map(literal).collect::<Vec<_>>());
        options
    }
}
