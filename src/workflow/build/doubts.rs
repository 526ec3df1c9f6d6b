//! What compiles and runs, and is hardly meant.

use std::collections::BTreeSet;

use super::Builder;
use crate::diagnostic::Code;
use crate::template::ast::Kind;
use crate::text::nearest;
use crate::workflow::{Action, JudgeStage, QuestionForm, Stage, Workflow};

impl Builder<'_> {
    pub(super) fn doubt(&mut self, workflow: &Workflow) {
        let variables: BTreeSet<_> = workflow.variables().map(|name| name.text.as_str()).collect();
        let (read, unread): (Vec<&str>, Vec<&str>) =
            variables.iter().partition(|name| workflow.paths_read.contains(**name));
        for stage in workflow.stages().flat_map(Stage::with_nested) {
            if let Some(into) = stage.into.as_ref().filter(|into| unread.contains(&into.text.as_str()))
                && let Some(meant) = nearest(&into.text, &read)
            {
                let message = format!("nothing reads `{}`", into.text);
                self.found.warnings.add(
                    &into.span,
                    Code::Suspect,
                    message,
                    crate::text::Hint::did_you_mean(meant),
                );
            }
            self.doubt_the_items(stage);
            if let Action::Judge(judge) = &stage.action {
                self.doubt_the_questions(judge, &variables);
            }
        }
    }

    fn doubt_the_items(&mut self, stage: &Stage) {
        let Some(each) = stage.fan_out().map(|fan_out| &fan_out.each) else { return };
        let is_read = match &stage.action {
            Action::Call(call) => call.with.iter().any(|(_, term)| each.is_read_by(term)),
            _ => stage.reads.contains("loop") || each.names.iter().any(|name| stage.reads.contains(name)),
        };
        // A `range` says that the same work is meant to be done several times.
        let only_counts = each.over.expr().is_some_and(|over| matches!(over.kind, Kind::Call(_)));
        if !is_read && !only_counts {
            let message =
                format!("`{}` is not used, so every item gets the same work", each.names.join(", "));
            self.found.warnings.add(
                each.over.span(),
                Code::Suspect,
                message,
                "pass it on, or loop over a `range`",
            );
        }
    }

    /// The judge sees nothing but its state.
    fn doubt_the_questions(&mut self, judge: &JudgeStage, variables: &BTreeSet<&str>) {
        let is_shown = |name: &str| {
            judge.state.iter().any(|(key, term)| key.text == name || term.written().contains(name))
        };
        for question in &judge.questions {
            let is_an_option = |name: &str| match &question.form {
                QuestionForm::Choice(options) => options.iter().any(|option| option.names.written() == name),
                _ => false,
            };
            let text = question.text.written();
            let quoted = text.split('`').skip(1).step_by(2).filter_map(|path| path.split(['.', '[']).next());
            for name in
                quoted.filter(|name| *name == "task" || variables.contains(name)).collect::<BTreeSet<_>>()
            {
                if !is_shown(name) && !is_an_option(name) && !question.text.names.contains(name) {
                    let message = format!("this asks about `{name}`, which the judge is not shown");
                    self.found.warnings.add(
                        question.text.span(),
                        Code::Suspect,
                        message,
                        format!("add `state {name}`"),
                    );
                }
            }
        }
    }
}
