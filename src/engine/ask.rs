//! `ask`: one agent, an agent per item, or a panel.

use super::Failure;
use super::exchange::Exchange;
use super::expected::Expected;
use super::frame::{Frame, Scope, Thread};
use super::machine::Machine;
use super::world::Visit;
use crate::template::{Fault, FaultKind, Term, Value};
use crate::workflow::{Ask, Audience, FanOut, Member, Stage};

impl Machine {
    pub async fn ask(
        &self,
        stage: &Stage,
        ask: &Ask,
        frame: &mut Frame<'_>,
        thread: &mut Thread,
        visit: &Visit,
        accepts_to: Option<&str>,
    ) -> Result<bool, Failure> {
        let scope = Scope::new(self, frame, visit);
        let answer = match &ask.audience {
            Audience::Panel(panel) => {
                let (answers, winner) =
                    self.panel(stage, ask, panel, frame, thread, visit, accepts_to).await?;
                if let Some(into) = &stage.into {
                    frame.write(into, answers.clone());
                }
                let (Some((agent, tried)), Some(accept)) = (winner, &panel.accept) else { return Ok(false) };
                for stage in &accept.body {
                    frame.adopt_writes(stage, &tried);
                }
                if let Some(into) = &accept.into {
                    frame.write(into, Value::from(&agent));
                }
                return Ok(true);
            }
            Audience::One(agent) => {
                let member = self.member(&scope.text(agent)?, agent, &scope)?;
                let answered =
                    self.exchange(self.prepare(ask, member, &member.name, &scope, Some(thread))?).await?;
                answered.remember(&member.name, thread)
            }
            Audience::Each { agent, fan_out } => self.ask_for_each(ask, agent, fan_out, &scope).await?,
        };
        if let Some(into) = &stage.into {
            frame.write(into, answer.clone());
        }
        Ok(false)
    }

    pub(super) fn member(&self, name: &str, written: &Term, scope: &Scope) -> Result<&Member, Failure> {
        let unknown = |help| {
            let reason = format!("no agent is named `{}`; {help}", crate::text::one_line(name, 60));
            scope.fault(Fault { kind: FaultKind::NoAgent, ..written.fault(&reason) })
        };
        self.setup.roster.find(name).map_err(unknown)
    }

    /// With a thread, the exchange takes over the agent's conversation, and only an answer gives it back.
    pub(super) fn prepare<'a>(
        &'a self,
        ask: &'a Ask,
        member: &'a Member,
        part: &str,
        scope: &Scope<'a>,
        thread: Option<&mut Thread>,
    ) -> Result<Exchange<'a>, Failure> {
        let scope = scope.clone().with("agent", &member.name);
        let thread = thread.filter(|_| self.setup.conversations && !ask.fresh_session);
        Ok(Exchange {
            id: scope.visit.id.call(part),
            member,
            effort: member
                .review_effort
                .as_ref()
                .filter(|_| ask.review_effort)
                .or(member.effort.as_ref())
                .cloned(),
            timeout: scope.timeout(ask.timeout.as_ref())?,
            keep: thread.is_some(),
            is_verdict: false,
            writes: ask.writes,
            on: scope.patch(ask.on.as_ref())?.or(ask.writes.then(Default::default)),
            history: thread.and_then(|thread| thread.conversations.remove(&member.name)).unwrap_or_default(),
            prompt: &ask.prompt,
            expected: Expected::declared(ask, &scope)?,
            scope,
        })
    }

    async fn ask_for_each(
        &self,
        ask: &Ask,
        agent: &Term,
        fan_out: &FanOut,
        scope: &Scope<'_>,
    ) -> Result<Value, Failure> {
        let items = self.items(fan_out, scope)?;
        let mut work = Vec::new();
        // Every item's agent is checked before the first is paid for.
        for item in &items {
            let scope = item.scope();
            let member = self.member(&scope.text(agent)?, agent, &scope)?;
            let exchange =
                self.prepare(ask, member, &format!("{}[{}]", member.name, item.number), &scope, None)?;
            work.push(async move { Ok(self.exchange(exchange).await?.value) });
        }
        self.side_by_side(work, fan_out, scope).await
    }
}
