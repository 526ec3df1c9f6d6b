//! What compiles and runs, and is hardly meant.

use std::collections::BTreeSet;

use super::Builder;
use crate::diagnostic::Code;
use crate::template::Term;
use crate::template::ast::Kind;
use crate::text::{Hint, nearest};
use crate::workflow::{Action, DeclaredQuestion, Each, JudgeStage, Name, QuestionForm, Stage, Workflow};

/// Each is compared with every variable that is read.
const MOST_UNREAD_COMPARED: usize = 100;

impl Builder<'_> {
    pub(super) fn doubt(&mut self, workflow: &Workflow) {
        self.doubt_the_unread(workflow);
        let params = workflow.params.iter().map(|param| &param.name);
        let settings = params.chain(workflow.vars.iter().map(|(name, _)| name));
        let mut written_so_far: BTreeSet<_> = settings.map(|name| name.text.as_str()).collect();
        for stage in workflow.stages().flat_map(Stage::with_nested) {
            self.doubt_the_items(stage);
            if let Action::Judge(judge) = &stage.action {
                self.doubt_the_questions(judge, &written_so_far);
            }
            written_so_far.extend(stage.writes().iter().map(|name| name.text.as_str()));
        }
    }

    fn doubt_the_unread(&mut self, workflow: &Workflow) {
        let is_read = |name: &&Name| workflow.paths_read.contains(&name.text);
        let read: BTreeSet<_> = workflow.variables().filter(is_read).map(|name| name.text.as_str()).collect();
        let unread = workflow.stages().flat_map(Stage::writes).filter(|name| !is_read(name));
        for name in unread.take(MOST_UNREAD_COMPARED) {
            if let Some(meant) =
                nearest(&name.text, read.iter().filter(|other| stem(other) != stem(&name.text)))
            {
                let message = format!("nothing reads `{}`", name.text);
                self.found.warnings.add(&name.span, Code::Suspect, message, Hint::did_you_mean(meant));
            }
        }
    }

    fn doubt_the_items(&mut self, stage: &Stage) {
        let Some(each) = stage.fan_out().map(|fan_out| &fan_out.each) else { return };
        let is_read = match &stage.action {
            Action::Call(call) => call.with.iter().any(|(_, term)| each.is_read_by(term)),
            _ => stage.reads.contains("loop") || each.names.iter().any(|name| stage.reads.contains(name)),
        };
        if !is_read {
            self.doubt_unused(each);
        }
    }

    fn doubt_unused(&mut self, each: &Each) {
        // A `range` says that the same work is meant to be done several times.
        if !each.over.expr().is_some_and(|over| matches!(over.kind, Kind::Call(_))) {
            let message =
                format!("`{}` is not used, so every item gets the same work", each.names.join(", "));
            self.found.warnings.add(
                each.over.span(),
                Code::Suspect,
                message,
                "use it, or loop over a `range`",
            );
        }
    }

    /// The judge sees nothing but its state.
    fn doubt_the_questions(&mut self, judge: &JudgeStage, variables: &BTreeSet<&str>) {
        let is_no_part_of_a_name = |c: char| !c.is_alphanumeric() && c != '_';
        let is_shown = |name: &str| {
            judge.state.iter().any(|(key, term)| {
                key.text == name || term.written().split(is_no_part_of_a_name).any(|word| word == name)
            })
        };
        for question in &judge.questions {
            let is_an_option = |name: &str| match &question.form {
                QuestionForm::Choice(options) => options.iter().any(|option| option.names.written() == name),
                _ => false,
            };
            let terms = terms_of(question);
            if let Some(each) =
                question.each.as_ref().filter(|each| !terms.iter().any(|term| each.is_read_by(term)))
            {
                self.doubt_unused(each);
            }
            for term in terms {
                let text = term.written();
                let quoted =
                    text.split('`').skip(1).step_by(2).filter_map(|path| path.split(['.', '[']).next());
                let named: BTreeSet<_> =
                    quoted.filter(|name| *name == "task" || variables.contains(name)).collect();
                for name in named
                    .into_iter()
                    .filter(|name| !is_shown(name) && !is_an_option(name) && !term.names.contains(*name))
                {
                    let message = format!("this asks about `{name}`, which the judge is not shown");
                    self.found.warnings.add(
                        term.span(),
                        Code::Suspect,
                        message,
                        format!("add `state {name}`"),
                    );
                }
            }
        }
    }
}

/// All that the judge reads of a question.
fn terms_of(question: &DeclaredQuestion) -> Vec<&Term> {
    let mut terms = vec![&question.text];
    match &question.form {
        QuestionForm::Noul(criteria) => terms.extend(criteria.iter().map(|(_, term)| term)),
        QuestionForm::Score(levels) => terms.extend(levels),
        QuestionForm::Choice(options) => {
            terms.extend(options.iter().flat_map(|option| option.description.iter().chain([&option.names])));
            terms.extend(options.iter().filter_map(|option| Some(&option.each.as_ref()?.over)));
        }
    }
    terms
}

/// `test` of `test2`.
fn stem(name: &str) -> &str {
    name.trim_end_matches(|c: char| c.is_ascii_digit())
}
