//! The work of each kind of stage, apart from those with a file of their own.

use super::frame::{Frame, Scope, Thread};
use super::keyed_futures::KeyedFutures;
use super::machine::Machine;
use super::world::Visit;
use super::{Decision, Failure, Inquiry, Outcome, Request};
use crate::template::{Value, value};
use crate::workflow::{Action, Human, Let, LetValue, Stage};

impl Machine {
    /// True if the stage's `accept` passed an answer.
    pub async fn act(
        &self,
        stage: &Stage,
        frame: &mut Frame<'_>,
        thread: &mut Thread,
        visit: &Visit,
        accepts_to: Option<&str>,
    ) -> Result<bool, Failure> {
        let scope = Scope::new(self, frame, visit);
        let written = match &stage.action {
            Action::Ask(ask) => return self.ask(stage, ask, frame, thread, visit, accepts_to).await,
            Action::Judge(judge) => self.judge(judge, &scope).await?,
            Action::Read(read) => self.read(read, &scope).await?,
            Action::Exec(exec) => self.exec(exec, &scope).await?,
            Action::Human(human) => self.human(human, &scope).await?,
            Action::Call(call) => self.call_workflow(call, frame, thread, visit).await?,
            Action::Parallel(branches) => return self.parallel(branches, frame, visit).await.map(|()| false),
            Action::Set(lets) => {
                for binding in lets {
                    let value = compute(binding, &Scope::new(self, frame, visit))?;
                    frame.write(&binding.name, value);
                }
                return Ok(false);
            }
            Action::Finish(_) => return Ok(false),
        };
        if let Some(into) = &stage.into {
            frame.write(into, written.clone());
        }
        Ok(false)
    }

    async fn parallel(
        &self,
        branches: &[Stage],
        frame: &mut Frame<'_>,
        visit: &Visit,
    ) -> Result<(), Failure> {
        let mut running = KeyedFutures::new();
        for branch in branches {
            let mut own = frame.clone();
            running.push(branch, async move {
                let mut thread = Thread::branch(visit.round);
                self.nested(branch, &mut own, &mut thread, visit).await?;
                self.leave_round(&mut thread);
                Ok::<_, Failure>(own)
            });
        }
        while let Some((branch, own)) = running.next().await {
            frame.adopt_writes(branch, &own?);
        }
        Ok(())
    }

    async fn human(&self, human: &Human, scope: &Scope<'_>) -> Result<Value, Failure> {
        let id = scope.visit.id.call("human");
        let text = scope.text(&human.text)?;
        let preceding = self.world().history.as_mut().map_or_else(String::new, |history| {
            history.see_variables(scope.frame);
            history.digest()
        });
        let inquiry = Inquiry { text, options: human.options.clone(), preceding };
        match self.call(&id, Request::Human(inquiry)).await {
            Outcome::Decision(Decision { choice, comment })
                if human.options.iter().any(|option| option.name == choice) =>
            {
                Ok(Value::from_pairs([("choice", choice), ("comment", comment)]))
            }
            other => Err(self.unanswered(scope.visit, &id, "the question", other)),
        }
    }
}

fn compute(binding: &Let, scope: &Scope) -> Result<Value, Failure> {
    let mut keys = Vec::new();
    let mut values = Vec::new();
    let mut room = value::LARGEST;
    for (scope, _) in scope.each(binding.each.as_ref())? {
        keys.extend(binding.key.as_ref().map(|key| scope.get(key, "text", Value::to_str)).transpose()?);
        let value = match &binding.value {
            LetValue::Term(term) => scope.eval(term)?,
            LetValue::Record(fields) => Value::from_pairs(scope.fields(fields)?),
        };
        values.push(
            value::settle_within(&value, &mut room, 1)
                .map_err(|reason| scope.fault(binding.name.fault(reason)))?,
        );
    }
    Ok(match (&binding.each, &binding.key) {
        (None, _) => values.pop().unwrap_or_default(),
        (_, None) => values.into(),
        _ => Value::from_pairs(keys.into_iter().zip(values)),
    })
}
