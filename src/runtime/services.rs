//! Making one call in the real world.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::file_reader::{FileReader, read_text};
use super::in_a_copy;
use super::job::Answerers;
use crate::engine::{
    Call, CallFailure, Cause, Decision, Inquiry, Invocation, Outcome, ProgramExit, Reply, Request,
};
use crate::platform::output::Output;
use crate::platform::secrets::Secrets;
use crate::providers::call::{Agent, CallContext, CallError, Judge};
use crate::repository::{Baseline, Repository};
use crate::text::{duration, quoted};
use crate::workflow::JEV;
use crate::workflow::forecast::Forecast;

const SANDBOX_ADVICE: &str =
    "this seems to run inside Codex's own sandbox, which has no network; run jev-planner outside it";

/// Shows a question, and blocks until it has a decision; none if nobody answers.
pub type Person = Arc<dyn Fn(&Inquiry) -> Option<Decision> + Send + Sync>;

pub struct Services {
    pub repository: Arc<Repository>,
    pub secrets: Arc<Secrets>,
    pub files: FileReader,
    pub agents: HashMap<String, Arc<dyn Agent>>,
    /// The names of the agents that work in the view.
    pub viewers: HashSet<String>,
    /// By the server's name.
    pub judges: HashMap<String, Arc<dyn Judge>>,
    pub answerers: Answerers,
    pub person: Option<Person>,
    pub allow_exec: bool,
}

pub fn timed_out(call: &Call, seconds: f64) -> CallFailure {
    let (cause, remedy) = match call.timeout() {
        Some(_) => (Cause::StageTimeout, "the stage's own `timeout=` sets that"),
        None => (Cause::RunTimeout, "--timeout allows longer"),
    };
    CallFailure { cause, reason: format!("{}; {remedy}", time_is_up(seconds)) }
}

fn time_is_up(seconds: f64) -> String {
    format!("it timed out after {}", duration((seconds * 1000.0).ceil() as u64))
}

impl Services {
    /// Checks the permission, keys and files that the run is known to need.
    pub fn check(&self, forecast: &Forecast) -> Result<(), String> {
        if forecast.execs && !self.allow_exec {
            let listed = |intro: &str, names: &std::collections::BTreeSet<String>, end: &str| {
                if names.is_empty() { String::new() } else { format!("{intro}{}{end}", quoted(names)) }
            };
            return Err(format!(
                "this workflow runs programs{}{}; read it, and pass --allow-exec if you trust it",
                listed(" (", &forecast.programs, ")"),
                listed(" and gives them the keys in ", &forecast.keys, "")
            ));
        }
        if let Some(key) =
            forecast.keys.iter().find(|key| self.repository.environment.variable(key).is_none())
        {
            return Err(format!("an `exec` stage needs the key in {key}, which is not set"));
        }
        for cwd in &forecast.folders {
            self.folder(cwd, forecast.first_folder.as_ref() == Some(cwd))?;
        }
        for path in &forecast.reads {
            match read_text(&self.repository, path) {
                // A program may yet write it.
                Err(reason) if forecast.execs && reason.is_missing() => {}
                Err(reason) => return Err(format!("the workflow cannot read `{path}`: {reason}")),
                Ok(_) => {}
            }
        }
        Ok(())
    }

    /// Why this program cannot be started, if it cannot.
    pub fn lack_of(&self, program: &str) -> Option<String> {
        match self.program(program, &self.repository.directory) {
            Ok(path) if self.repository.environment.find_program(&path).is_some() => None,
            Ok(_) => Some(format!("the program `{program}` is not there, or is not executable")),
            Err(reason) => Some(reason),
        }
    }

    pub fn uses_the_view(&self, call: &Call) -> bool {
        call.starts_on().is_some() || call.agent().is_some_and(|agent| self.viewers.contains(agent))
    }

    fn program(&self, name: &str, directory: &Path) -> Result<PathBuf, String> {
        if name.contains('/') {
            Ok(directory.join(name))
        } else {
            self.repository
                .environment
                .find_program(name)
                .ok_or_else(|| format!("the program `{name}` is not on PATH"))
        }
    }

    /// None if there is nobody to ask.
    pub async fn perform(
        &self,
        call: &Call,
        baseline: Option<Arc<Baseline>>,
        mut context: CallContext,
    ) -> Option<Outcome> {
        let mut outcome = match &call.request {
            Request::Human(inquiry) => Outcome::Decision(self.consult(inquiry).await?),
            Request::Timer { .. } => {
                context.deadline.passed().await;
                Outcome::Elapsed
            }
            _ => match in_a_copy::enter(call, baseline, &mut context).await {
                Ok(()) => {
                    in_a_copy::take_the_patch(call, self.work_in_time(call, &context).await, &context).await
                }
                Err(reason) => Outcome::failed(reason),
            },
        };
        clean(&mut outcome, &context);
        Some(outcome)
    }

    async fn work_in_time(&self, call: &Call, context: &CallContext) -> Outcome {
        let allowed = context.deadline.remaining().as_secs_f64();
        match context.deadline.limit(self.work(call, context)).await {
            Some(Ok(outcome)) => outcome,
            Some(Err(CallError::ConversationLost)) => Outcome::Lost { reason: None, paid: false },
            Some(Err(CallError::ContinuationFailed { reason, paid })) => {
                Outcome::Lost { reason: Some(reason), paid }
            }
            Some(Err(CallError::Failed(reason))) => Outcome::failed(reason),
            Some(Err(CallError::BadAnswer(reason))) => {
                Outcome::Failed(CallFailure { reason, cause: Cause::BadAnswer })
            }
            Some(Err(CallError::Unreachable(reason))) => self.unreachable(reason),
            None if call.kind().costs_money() && self.is_sandboxed() => self.unreachable(time_is_up(allowed)),
            None => Outcome::Failed(timed_out(call, allowed)),
        }
    }

    fn is_sandboxed(&self) -> bool {
        self.repository.environment.is_in_codex_sandbox()
    }

    fn unreachable(&self, reason: String) -> Outcome {
        let reason = if self.is_sandboxed() { format!("{reason}; {SANDBOX_ADVICE}") } else { reason };
        Outcome::Failed(CallFailure { reason, cause: Cause::Network })
    }

    async fn work(&self, call: &Call, context: &CallContext) -> Result<Outcome, CallError> {
        let unconnected = || "it is not connected".to_owned();
        match &call.request {
            Request::Ask(prompt) => {
                let reply =
                    self.agents.get(&prompt.agent).ok_or_else(unconnected)?.ask(prompt, context).await?;
                Ok(Outcome::Answer(Reply { borrowed: false, ..reply }.into()))
            }
            Request::Judge(ballot) => self
                .judges
                .get(ballot.server.as_deref().unwrap_or(JEV))
                .ok_or_else(unconnected)?
                .judge(ballot, context)
                .await
                .map(Outcome::Verdict),
            Request::Exec(invocation) => self.exec(invocation, context).await.map(Outcome::Exit),
            Request::Read(_) | Request::Human(_) | Request::Timer { .. } => {
                unreachable!("these cannot time out")
            }
        }
    }

    async fn exec(&self, invocation: &Invocation, context: &CallContext) -> Result<ProgramExit, CallError> {
        let output = Output::default();
        let code = match &context.copy {
            Some(copy) => in_a_copy::exec(invocation, copy, &output, context).await?,
            None => self.exec_in_the_repository(invocation, &output, context).await?,
        };
        if output.is_cut() {
            let program = &invocation.program;
            context
                .warn(&format!("`{program}` printed more than 1 MiB; only the start and the end are kept"));
        }
        let mut stdout = output.stdout(&self.secrets);
        let mut stderr = output.stderr(&self.secrets);
        if let Some(copy) = &context.copy {
            copy.remove_path_from(&mut stdout);
            copy.remove_path_from(&mut stderr);
        }
        Ok(ProgramExit { code, stdout, stderr, truncated: output.is_cut() })
    }

    async fn exec_in_the_repository(
        &self,
        invocation: &Invocation,
        output: &Output,
        context: &CallContext,
    ) -> Result<i32, CallError> {
        if !self.allow_exec {
            return Err("programs run only with --allow-exec".to_owned().into());
        }
        let Invocation { program, args, cwd, env, stdin, keys, .. } = invocation;
        let directory =
            cwd.as_ref().map_or(Ok(self.repository.directory.clone()), |cwd| self.folder(cwd, true))?;
        let mut command = context.launcher.command(&self.program(program, &directory)?, &directory, keys);
        command.args(args).envs(env.iter().cloned());
        let mut running = context.launcher.spawn(command)?;
        let status = output.follow(running.capture(stdin, output), &|line| context.activity(line)).await?;
        Ok(status.code().ok_or_else(|| format!("it was killed ({status})"))?)
    }

    fn folder(&self, cwd: &str, must_be_there: bool) -> Result<PathBuf, String> {
        let folder = self.repository.folder(&self.repository.standing(), cwd.as_ref());
        let folder = folder.map_err(|why| format!("a program cannot start in `{cwd}`: {why}"))?;
        if must_be_there && !folder.path().is_dir() {
            return Err(format!("there is no folder `{cwd}` for a program to start in"));
        }
        Ok(folder.path().into())
    }

    async fn consult(&self, inquiry: &Inquiry) -> Option<Decision> {
        let person = self.person.clone()?;
        let inquiry = inquiry.clone();
        let (send, answer) = tokio::sync::oneshot::channel();
        // A thread of its own, since the runtime would wait for a blocking task when it shuts down.
        std::thread::spawn(move || send.send(person(&inquiry)));
        answer.await.ok()?
    }
}

/// Every field is named, so that a new one cannot slip past unredacted.
fn clean(outcome: &mut Outcome, context: &CallContext) {
    match outcome {
        Outcome::Answer(reply) => {
            // A patch has no secret in plain text, and would no longer apply if it were changed.
            let Reply { text, messages, session, patch: _, usage: _, borrowed: _, is_stand_in: _ } =
                Arc::make_mut(reply);
            for text in messages.iter_mut().chain([text]) {
                context.clean(text);
            }
            context.launcher.secrets.scrub_json(session);
        }
        Outcome::Verdict(crate::engine::Verdict { model, answers: _, usage: _ }) => context.clean(model),
        Outcome::Decision(Decision { choice: _, comment: text })
        | Outcome::Failed(CallFailure { reason: text, cause: _ })
        | Outcome::Lost { reason: Some(text), paid: _ }
        | Outcome::File(text) => context.clean(text),
        // A program's output was redacted as it was cut to size, and files as they were read.
        Outcome::Exit(_)
        | Outcome::Files(_)
        | Outcome::Elapsed
        | Outcome::Lost { reason: None, .. }
        | Outcome::Abandoned => {}
    }
}
