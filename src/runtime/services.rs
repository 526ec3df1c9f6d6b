//! Making one call in the real world.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::job::Job;
use crate::engine::{Call, Outcome, Request};
use crate::platform::secrets::Keys;
use crate::providers::Registry;
use crate::providers::call::{Agent, CallContext, CallError, Judge};
use crate::providers::jev::Jev;
use crate::repository::Repository;
use crate::workflow::forecast::Forecast;

/// Shows a text and options, and blocks until it has a choice and a comment; none if nobody answers.
pub type Person = Arc<dyn Fn(&str, &[(String, String)]) -> Option<(String, String)> + Send + Sync>;

pub struct Services {
    pub repository: Arc<Repository>,
    pub keys: Keys,
    pub agents: HashMap<String, Arc<dyn Agent>>,
    pub judge: Option<Arc<dyn Judge>>,
    pub person: Option<Person>,
    pub allow_exec: bool,
}

impl Services {
    pub fn new(repository: Arc<Repository>, keys: Keys, allow_exec: bool) -> Self {
        Self { repository, keys, agents: HashMap::new(), judge: None, person: None, allow_exec }
    }

    /// Checks the programs and files that the run is known to need.
    pub fn check(&self, forecast: &Forecast) -> Result<(), String> {
        if forecast.execs && !self.allow_exec {
            let known = if forecast.programs.is_empty() {
                String::new()
            } else {
                format!(" ({})", crate::text::quoted(&forecast.programs))
            };
            return Err(format!(
                "this workflow runs programs{known}; read it, and pass --allow-exec if you trust it"
            ));
        }
        // One that an earlier `exec` builds or writes cannot be looked for yet.
        forecast
            .programs
            .iter()
            .filter(|program| !program.contains('/'))
            .try_for_each(|program| self.program(program).map(drop))?;
        for path in &forecast.reads {
            let to_be_written =
                forecast.execs && self.repository.confine(Path::new(path)).is_ok_and(|real| !real.exists());
            if !to_be_written {
                self.read(path).map_err(|reason| format!("the workflow cannot read `{path}`: {reason}"))?;
            }
        }
        Ok(())
    }

    /// Adds the agents and the judge that the run needs and has not been given. Nothing is paid for.
    pub async fn connect(
        &mut self,
        job: &Job,
        forecast: &Forecast,
        registry: &Registry,
    ) -> Result<(), String> {
        if forecast.judges && job.setup.roster.judge.is_none() && self.judge.is_none() {
            self.judge = Some(Arc::new(Jev::from_environment(job.header.options.judge_model.clone())?));
        }
        let mut members = job.needed_agents(forecast);
        members.retain(|member| !self.agents.contains_key(&member.name));
        self.agents.extend(registry.connect(&members, &self.repository).await?);
        Ok(())
    }

    pub fn read(&self, path: &str) -> Result<String, String> {
        self.repository.read(Path::new(path), super::job::LARGEST_TEXT)
    }

    fn program(&self, name: &str) -> Result<PathBuf, String> {
        match name.contains('/') {
            true => Ok(self.repository.directory.join(name)),
            false => crate::platform::process::find(name)
                .ok_or_else(|| format!("the program `{name}` is not on PATH")),
        }
    }

    /// None if there is nobody to ask.
    pub async fn perform(&self, call: &Call, context: &CallContext) -> Option<Outcome> {
        let allowed = context.deadline - tokio::time::Instant::now();
        let work = async {
            match &call.request {
                Request::Ask(prompt) => {
                    let agent =
                        self.agents.get(&prompt.agent).ok_or_else(|| "it is not connected".to_owned())?;
                    agent.ask(prompt, context).await.map(|reply| {
                        Outcome::Answer(Arc::new(crate::engine::Reply { borrowed: false, ..reply }))
                    })
                }
                Request::Judge(ballot) => self
                    .judge
                    .as_ref()
                    .ok_or_else(|| "it is not connected".to_owned())?
                    .judge(ballot, context)
                    .await
                    .map(Outcome::Verdict),
                Request::Exec { program, args, stdin, .. } => self.exec(program, args, stdin, context).await,
                Request::Read { path } => Ok(Outcome::File(self.read(path)?)),
                Request::Human { .. } | Request::Timer { .. } => unreachable!("these cannot time out"),
            }
        };
        let outcome = match &call.request {
            Request::Human { text, options } => self.consult(text, options).await?,
            Request::Timer { .. } => {
                tokio::time::sleep_until(context.deadline).await;
                Outcome::Elapsed
            }
            _ => match tokio::time::timeout_at(context.deadline, work).await {
                Ok(Ok(outcome)) => outcome,
                Ok(Err(CallError::ConversationLost)) => Outcome::Lost,
                Ok(Err(CallError::Failed(reason))) => Outcome::Failed(reason),
                Err(_) => Outcome::Failed(timed_out(allowed.as_secs_f64())),
            },
        };
        Some(self.keys.redact_all(outcome))
    }

    async fn exec(
        &self,
        program: &str,
        args: &[String],
        stdin: &str,
        context: &CallContext,
    ) -> Result<Outcome, CallError> {
        if !self.allow_exec {
            return Err("programs run only with --allow-exec".to_owned().into());
        }
        let mut command = context.launcher.command(&self.program(program)?, &self.repository.directory, &[]);
        command.args(args);
        let (exit, stdout) = context.launcher.capture(command, stdin).await?;
        let code = exit.status.code().ok_or_else(|| format!("it was killed ({})", exit.status))?;
        let truncated = stdout.left_out + exit.stderr.left_out > 0;
        if truncated {
            context
                .warn(&format!("`{program}` printed more than 1 MiB; only the start and the end are kept"));
        }
        Ok(Outcome::Exit { code, stdout: stdout.text(), stderr: exit.stderr.text(), truncated })
    }

    async fn consult(&self, text: &str, options: &[(String, String)]) -> Option<Outcome> {
        let (person, text, options) = (self.person.clone()?, text.to_owned(), options.to_vec());
        let (send, answer) = tokio::sync::oneshot::channel();
        // A thread of its own, since the runtime would wait for a blocking task when it shuts down.
        std::thread::spawn(move || send.send(person(&text, &options)));
        answer.await.ok()?.map(|(choice, comment)| Outcome::Decision { choice, comment })
    }
}

pub fn timed_out(seconds: f64) -> String {
    format!(
        "it timed out after {}; --timeout allows longer",
        crate::text::duration((seconds * 1000.0).ceil() as u64)
    )
}
