//! Walking a workflow's graph.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use indexmap::IndexMap;

use super::frame::{Frame, Scope, Thread};
use super::gate::{self, Way};
use super::machine::Machine;
use super::world::Visit;
use super::{Conclusion, Failure, FailureKind, Note, VisitId};
use crate::template::{Value, value};
use crate::text::Text;
use crate::workflow::params::Values;
use crate::workflow::{Action, EdgeKind, Effect, Finish, Route, Stage, StageId, Workflow};

/// Caps prove that a workflow ends, not that it ends soon.
const MOST_STAGES_RUN: u64 = 200_000;

const EXIT_CODES: &str = "0, or 3 to 125";

/// `outcome`, `output`, `exit`, `summary` and the results.
pub type Record = IndexMap<String, Value>;

impl Machine {
    pub async fn run(&self) -> Result<Conclusion, Failure> {
        let start =
            Visit { id: VisitId::default(), stage: self.setup.program.root.name.text.clone(), round: None };
        let mut record = self
            .workflow(&self.setup.program.root, self.setup.params.clone(), &mut Thread::default(), &start)
            .await?;
        let mut take = |key: &str| record.shift_remove(key).filter(|value| !value.is_none());
        let [outcome, output, exit, summary] = ["outcome", "output", "exit", "summary"].map(&mut take);
        let mut world = self.world();
        world.close_rounds();
        Ok(Conclusion {
            outcome: outcome.as_ref().map(value::text).unwrap_or_default(),
            output: Text::new(output.as_ref().map(value::text).unwrap_or_default()),
            exit: exit.as_ref().and_then(exit_code).unwrap_or(0),
            summary: summary.as_ref().map(value::text),
            results: record
                .iter()
                .filter(|(_, value)| !value.is_none())
                .map(|(key, value)| (key.clone(), value::json(value)))
                .collect(),
            timings: world.timings(),
            agent_calls: world.agent_calls,
            judge_calls: world.judge_calls,
            dropped: world.dropped.clone(),
        })
    }

    pub async fn workflow(
        &self,
        workflow: &Workflow,
        params: Values,
        thread: &mut Thread,
        caller: &Visit,
    ) -> Result<Record, Failure> {
        let visits = Arc::new(workflow.stages().map(|stage| (stage.name.text.clone(), 0)).collect());
        let mut frame = Frame { workflow, variables: params.into_iter().collect(), visits };
        let caps = self.enter(&mut frame, caller)?;
        let mut id = workflow.entry();
        loop {
            let stage = &workflow.graph[id];
            let routes = workflow.routes(id);
            let number = frame.visits[&stage.name.text] + 1;
            let used_up = |route: &Route| {
                let visits =
                    if route.to == id { number } else { frame.visits[&workflow.graph[route.to].name.text] };
                caps.get(&route.to).copied().filter(|cap| visits >= *cap)
            };
            let ways: Vec<_> =
                routes.iter().map(|route| Way { route: *route, used_up: used_up(route) }).collect();
            let [accept, catch] = [EdgeKind::Accept, EdgeKind::Catch].map(|kind| {
                ways.iter()
                    .find(|way| way.route.edge.kind == kind && way.used_up.is_none())
                    .map(|way| way.route)
            });
            let before = catch.map(|_| frame.variables.clone());
            let mut visit = caller.enter(stage, number);
            let accepts_to = accept.map(|route| workflow.graph[route.to].name.text.as_str());
            let performed = self.perform(stage, &mut frame, thread, &mut visit, accepts_to).await;
            Arc::make_mut(&mut frame.visits).insert(stage.name.text.clone(), number);

            let route = match (performed, catch.zip(before)) {
                (Err(failure), Some((route, before))) if failure.is_catchable() => {
                    let place = Failure { stage: stage.name.text.clone(), ..failure.clone() }.place();
                    let text = format!("{place} failed, and the workflow goes on: {}", failure.reason);
                    self.tell(Note::Warning { text });
                    frame.variables = before;
                    frame.variables.insert("error".into(), failure.reason.into());
                    route
                }
                (performed, _) => {
                    let accepted = performed?;
                    let scope = Scope::new(self, &frame, &visit);
                    self.effects(&stage.effects, &scope)?;
                    if let Action::Finish(finish) = &stage.action {
                        return self.finish(stage, finish, &scope);
                    }
                    match accept.filter(|_| accepted) {
                        Some(route) => route,
                        None => gate::choose(&ways, &scope)?,
                    }
                }
            };
            self.tell(Note::Edge { workflow: workflow.file().into(), index: route.index });
            id = route.to;
        }
    }

    /// Gives the variables their starting values, and fixes the caps.
    fn enter(&self, frame: &mut Frame, caller: &Visit) -> Result<HashMap<StageId, u64>, Failure> {
        let workflow = frame.workflow;
        for (name, term) in &workflow.vars {
            let value = Scope::new(self, frame, caller).eval(term)?;
            frame.write(name, value);
        }
        let capped = workflow
            .graph
            .node_indices()
            .filter_map(|id| Some((id, workflow.graph[id].max_visits.as_ref()?)));
        capped.map(|(id, cap)| Ok((id, Scope::new(self, frame, caller).count(cap)? as u64))).collect()
    }

    /// Runs a stage of a `parallel` or `accept` body.
    pub fn nested<'a>(
        &'a self,
        stage: &'a Stage,
        frame: &'a mut Frame,
        thread: &'a mut Thread,
        parent: &'a Visit,
    ) -> BoxFuture<'a, Result<(), Failure>> {
        Box::pin(async move {
            let mut visit = parent.enter(stage, 1);
            self.perform(stage, frame, thread, &mut visit, None).await?;
            self.effects(&stage.effects, &Scope::new(self, frame, &visit))
        })
    }

    /// Does a stage's work and writes its variables. True if its `accept` passed an answer.
    fn perform<'a>(
        &'a self,
        stage: &'a Stage,
        frame: &'a mut Frame,
        thread: &'a mut Thread,
        visit: &'a mut Visit,
        accepts_to: Option<&'a str>,
    ) -> BoxFuture<'a, Result<bool, Failure>> {
        Box::pin(async move {
            self.world().stages_run += 1;
            if self.world().stages_run > MOST_STAGES_RUN {
                let reason = format!("the run has passed the limit of {MOST_STAGES_RUN} stage visits");
                return Err(self.failure(visit, FailureKind::Limit, reason));
            }
            self.check_size(visit)?;
            if let Some(round) = &stage.round {
                let title = Scope::new(self, frame, visit).text(&round.title)?;
                self.leave_round(thread);
                thread.round = Some(self.world().open_round(title, &round.id, round.folder.as_deref()));
                thread.opened = thread.round;
            }
            visit.round = thread.round;
            let workflow = frame.workflow.file().into();
            self.tell(Note::Stage {
                visit: visit.id.to_string(),
                depth: visit.id.depth(),
                name: visit.stage.clone(),
                kind: stage.kind(),
                workflow,
            });
            let accepted = self.act(stage, frame, thread, visit, accepts_to).await;
            // A called workflow may have opened rounds.
            visit.round = thread.round;
            accepted
        })
    }

    pub fn leave_round(&self, thread: &mut Thread) {
        if let Some(round) = thread.opened.take() {
            self.world().close_round(round);
        }
    }

    fn effects(&self, effects: &[Effect], scope: &Scope) -> Result<(), Failure> {
        for effect in effects {
            if !scope.allows(effect.when.as_ref())? {
                continue;
            }
            for (scope, _) in scope.each(effect.each.as_ref())? {
                self.check_size(scope.visit)?;
                let content = scope.eval(&effect.content)?;
                let Some(file) = &effect.file else {
                    self.tell(Note::Say { text: value::text(&content) });
                    continue;
                };
                let name = scope.text(file)?;
                Effect::check_file_name(&name).map_err(|reason| scope.fault(file.fault(&reason)))?;
                self.world().save(scope.visit.round, &name, &content);
            }
        }
        Ok(())
    }

    fn finish(&self, stage: &Stage, finish: &Finish, scope: &Scope) -> Result<Record, Failure> {
        let mut record = Record::from([("output".into(), "".into()), ("exit".into(), 0.into())]);
        if let Some(from) = &finish.from {
            let called = scope.get(from, "what a `call` wrote", |called| {
                value::field(called, "outcome").map(|_| value::pairs(called))
            })?;
            record.extend(called.into_iter().map(|(key, value)| (value::text(&key), value)));
            let is_overridden = finish.fields.iter().any(|(key, _)| key.text == "exit");
            if !is_overridden && exit_code(&record["exit"]).is_none() {
                let reason =
                    format!("its `exit` must be {EXIT_CODES}, but is {}", value::brief(&record["exit"]));
                return Err(scope.fault(from.fault(&reason)));
            }
        }
        for (key, term) in &finish.fields {
            let value = match key.text.as_str() {
                "output" | "summary" => scope.text(term)?.into(),
                "exit" => scope.get(term, EXIT_CODES, exit_code)?.into(),
                _ => scope.eval(term)?,
            };
            record.insert(key.text.clone(), value);
        }
        record.insert("outcome".into(), Value::from(&stage.name.text));
        for name in &scope.frame.workflow.result_names {
            record.entry(name.clone()).or_insert(().into());
        }
        Ok(record)
    }
}

fn exit_code(code: &Value) -> Option<u8> {
    value::count(code).filter(|code| Finish::allows_exit(*code as f64))?.try_into().ok()
}

impl Visit {
    fn enter(&self, stage: &Stage, number: u64) -> Self {
        Self {
            id: self.id.enter(&stage.name.text, number),
            stage: stage.name.text.clone(),
            round: self.round,
        }
    }
}
