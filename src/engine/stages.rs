//! The work of each kind of stage, apart from `ask` and `judge`.

use minijinja::value::ValueKind;

use super::frame::{Frame, Scope, Thread};
use super::world::{Machine, Strands, Visit};
use super::{Failure, Outcome, Request};
use crate::template::{Term, Value, value};
use crate::workflow::{Action, Exec, Human, Let, LetValue, Stage, WorkflowCall};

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
            Action::Read(path) => self.read(path, &scope).await?,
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
        stage.into.iter().for_each(|into| frame.write(into, written.clone()));
        Ok(false)
    }

    async fn parallel(
        &self,
        branches: &[Stage],
        frame: &mut Frame<'_>,
        visit: &Visit,
    ) -> Result<(), Failure> {
        let mut running = Strands::new();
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

    async fn call_workflow(
        &self,
        call: &WorkflowCall,
        frame: &mut Frame<'_>,
        thread: &mut Thread,
        visit: &Visit,
    ) -> Result<Value, Failure> {
        let arguments = Scope::new(self, frame, visit).fields(&call.with)?.into_iter().collect();
        let params = call.workflow.bind(&arguments, &|name| self.constants.get(name).cloned());
        let params = params.map_err(|reason| self.failure(visit, None, reason))?;
        let record = self.workflow(&call.workflow, params, thread, visit).await?;
        for name in &call.keep {
            let kept = record
                .get(&name.text)
                .ok_or_else(|| self.fault(visit, format!("the call has no result `{}`", name.text)))?;
            frame.write(name, kept.clone());
        }
        Ok(Value::from_pairs(record))
    }

    async fn read(&self, path: &Term, scope: &Scope<'_>) -> Result<Value, Failure> {
        let (id, path) = (scope.visit.call_id("read"), scope.text(path)?);
        match self.call(&id, scope.visit, Request::Read { path: path.clone() }).await {
            Outcome::File(text) => Ok(text.into()),
            other => Err(self.unanswered(scope.visit, &id, &format!("reading `{path}`"), other)),
        }
    }

    async fn exec(&self, exec: &Exec, scope: &Scope<'_>) -> Result<Value, Failure> {
        let (id, program) = (scope.visit.call_id("exec"), scope.text(&exec.program)?);
        let mut args = Vec::new();
        for term in &exec.args {
            let given = scope.eval(term)?;
            let each = if given.kind() == ValueKind::Seq {
                value::items(&given).unwrap_or_default()
            } else {
                vec![given]
            };
            args.extend(each.iter().map(value::text));
        }
        let stdin = exec.stdin.as_ref().map(|stdin| scope.text(stdin)).transpose()?.unwrap_or_default();
        let request = Request::Exec {
            program: program.clone(),
            args,
            stdin,
            timeout: scope.timeout(exec.timeout.as_ref())?,
        };
        match self.call(&id, scope.visit, request).await {
            Outcome::Exit { code, stdout, stderr, truncated } => Ok(Value::from_pairs([
                ("code", Value::from(code)),
                ("stdout", stdout.into()),
                ("stderr", stderr.into()),
                ("truncated", truncated.into()),
            ])),
            other => Err(self.unanswered(scope.visit, &id, &format!("`{program}`"), other)),
        }
    }

    async fn human(&self, human: &Human, scope: &Scope<'_>) -> Result<Value, Failure> {
        let id = scope.visit.call_id("human");
        match self
            .call(
                &id,
                scope.visit,
                Request::Human { text: scope.text(&human.text)?, options: human.options.clone() },
            )
            .await
        {
            Outcome::Decision { choice, comment }
                if human.options.iter().any(|(option, _)| *option == choice) =>
            {
                Ok(Value::from_pairs([("choice", choice), ("comment", comment)]))
            }
            other => Err(self.unanswered(scope.visit, &id, "the question", other)),
        }
    }
}

fn compute(binding: &Let, scope: &Scope) -> Result<Value, Failure> {
    let (mut keys, mut values, mut room) = (Vec::new(), Vec::new(), value::LARGEST);
    for (scope, _) in scope.each(binding.each.as_ref())? {
        keys.extend(binding.key.as_ref().map(|key| scope.get(key, "text", Value::to_str)).transpose()?);
        let value = match &binding.value {
            LetValue::Term(term) => scope.eval(term)?,
            LetValue::Record(fields) => Value::from_pairs(scope.fields(fields)?),
        };
        values.push(value::settle_within(&value, &mut room, 1).map_err(|reason| scope.fault(reason))?);
    }
    Ok(match (&binding.each, &binding.key) {
        (None, _) => values.pop().unwrap_or_default(),
        (_, None) => values.into(),
        _ => Value::from_pairs(keys.into_iter().zip(values)),
    })
}
