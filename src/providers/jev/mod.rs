//! TypeSafe's Jev, and any other judge with the System One API.

mod server;
mod shorten;

use std::time::Duration;

use indexmap::IndexMap;
use reqwest::{Method, RequestBuilder, Response};
use serde_json::{Value as Json, json};

use super::Health;
use super::call::{CallContext, CallError, Judge, Pending};
use super::meter::Meter;
use super::price::Reading;
use super::retry::{AttemptError, Retries};
use crate::engine::{Ballot, Judgment, Question, Usage, Verdict};
use crate::platform::http::{self, Endpoint};
use crate::platform::secrets::Secrets;
use crate::platform::{Deadline, Environment};
use crate::text::{MIB, one_line};
use server::Words;
pub use server::{JudgeServer, KEY_VARIABLE, default_model};

const RETRIES: Retries =
    Retries { attempts: 3, first_wait: Duration::from_millis(500), longest_wait: Duration::from_secs(5) };
/// Jev takes a second or two; a long context or a local server takes longer.
const TIME_PER_ATTEMPT: Duration = Duration::from_secs(120);
/// 32k tokens at 2.3 characters each, less room for a question.
const USUAL_CONTEXT: usize = 68_000;

/// How TypeSafe and Ollama say that a ballot is too large.
const OVERFLOWS: [&str; 2] = ["max_tokens_exceeded", "input is never truncated"];

pub struct Jev {
    endpoint: Endpoint,
    server: JudgeServer,
}

impl Jev {
    pub fn connect(server: JudgeServer, environment: &Environment) -> Result<Self, String> {
        let endpoint = Endpoint::new(&server.url, server.words().address, server.key(environment)?)
            .map_err(|reason| format!("{} cannot be used: {reason}", server.label))?;
        Ok(Self { endpoint, server })
    }

    /// Lists the models, which sends no tokens.
    pub async fn health(&self, secrets: &Secrets) -> Health {
        let request = self.endpoint.request(Method::GET, "/v1/models").timeout(Duration::from_secs(15));
        let listed = async { read(request.send().await?, self.server.words(), secrets).await };
        match listed.await.map_err(CallError::from) {
            Err(CallError::Failed(reason) | CallError::Unreachable(reason)) => Err(reason),
            _ => Ok(self
                .server
                .key_env
                .as_ref()
                .map_or("its server answers".into(), |key| format!("{key} is accepted"))),
        }
    }

    async fn ask(
        &self,
        state: &Json,
        ballot: &Ballot,
        long_context: bool,
        context: &CallContext,
    ) -> Result<Verdict, AttemptError> {
        let open: IndexMap<_, _> =
            ballot.questions.iter().filter(|(_, question)| settled(question).is_none()).collect();
        let body = json!({"model": self.server.model, "state": state, "questions": open});
        let attempt = || async {
            let mut request =
                self.endpoint.request(Method::POST, "/v1/systemone").header("Accept", "application/json");
            if long_context {
                request = request.header("TypeSafe-Danger-Zone-Long-Context", "true");
            }
            let sent =
                Deadline::after(TIME_PER_ATTEMPT).limit(self.pay_for(request.json(&body), context)).await;
            sent.unwrap_or_else(|| Err(AttemptError::Unreachable("the connection timed out".into())))
        };
        let nothing = Usage { input_tokens: Some(0), output_tokens: Some(0), usd: Some(0.0) };
        let (reply, usage) =
            if open.is_empty() { (Json::Null, nothing) } else { RETRIES.run(context, attempt).await? };
        let given = |id: &String| serde_json::from_value(reply["answers"][id].clone());
        let answer = |(id, question)| match settled(question).map_or_else(|| given(id), Ok) {
            Ok(judgment) => Ok((id.clone(), judgment)),
            Err(_) => Err(AttemptError::fatal(format!(
                "its answer to `{id}` is unusable: {}",
                one_line(&reply["answers"][id].to_string(), 200)
            ))),
        };
        Ok(Verdict {
            answers: ballot.questions.iter().map(answer).collect::<Result<_, _>>()?,
            model: reply["model"].as_str().unwrap_or(&self.server.model).into(),
            usage,
        })
    }

    async fn pay_for(
        &self,
        request: RequestBuilder,
        context: &CallContext,
    ) -> Result<(Json, Usage), AttemptError> {
        let mut meter = Meter::start(context, &self.server.pricing, &self.server.model).await;
        let response = match request.send().await {
            Ok(response) => response,
            Err(error) => return Err(meter.failed_to_send(error).into()),
        };
        let secrets = &context.launcher.secrets;
        if response.status() != 200 {
            meter.refused(response.status());
            return read(response, self.server.words(), secrets).await.map(|reply| (reply, Usage::default()));
        }
        let reply = read(response, self.server.words(), secrets).await?;
        let usage = &reply["usage"];
        meter.model = reply["model"].as_str().unwrap_or_default().into();
        meter.reading = Reading {
            // A server that does not count sends a zero.
            input: usage["input_tokens"].as_u64().filter(|tokens| *tokens > 0),
            output: usage["output_tokens"].as_u64(),
            usd: usage["cost"].as_f64(),
            ..Reading::default()
        };
        Ok((reply, meter.finish()))
    }

    /// Whole; then whole with the long context; then, if the stage allows it, shorter and shorter.
    async fn verdict(&self, ballot: &Ballot, context: &CallContext) -> Result<Verdict, CallError> {
        let who = &self.server.label;
        for long_context in [false, true] {
            match self.ask(&ballot.state, ballot, long_context, context).await {
                Err(AttemptError::TooLong(_)) => context.activity("The state is too large for this context"),
                // The long context is experimental, and a server may not know it.
                Err(AttemptError::Rejected(_)) if long_context => {}
                settled => return Ok(settled?),
            }
        }
        let mut room = USUAL_CONTEXT.min(ballot.state.to_string().len() * 3 / 4);
        while let Some((state, longest)) = shorten::to_fit(&ballot.state, room).filter(|_| ballot.may_shorten)
        {
            match self.ask(&state, ballot, false, context).await {
                Err(AttemptError::TooLong(_)) => room = room * 2 / 3,
                settled => {
                    context.warn(&format!(
                        "the state was too large for {who}, so its longest texts were \
                     shortened to {longest} characters, for the judge alone"
                    ));
                    return Ok(settled?);
                }
            }
        }
        let remedy = if ballot.may_shorten {
            "even when shortened"
        } else {
            "even with its long context; send less, or allow overflow=shorten"
        };
        Err(format!("the state and questions are too large for {who}, {remedy}").into())
    }
}

impl Judge for Jev {
    fn judge<'a>(&'a self, ballot: &'a Ballot, context: &'a CallContext) -> Pending<'a, Verdict> {
        Box::pin(self.verdict(ballot, context))
    }
}

/// A choice of one option has one answer, and some servers refuse to be asked for it.
fn settled(question: &Question) -> Option<Judgment> {
    let Question::Choice { criteria, .. } = question else { return None };
    let probabilities = criteria.keys().map(|option| (option.clone(), 1.0));
    (criteria.len() == 1).then(|| Judgment::Choice { probabilities: probabilities.collect() })
}

async fn read(response: Response, words: Words<'_>, secrets: &Secrets) -> Result<Json, AttemptError> {
    let status = response.status().as_u16();
    let wait = http::retry_after(response.headers());
    let mut raw = http::body(response, 32 * MIB).await?;
    secrets.scrub(&mut raw);
    let body = serde_json::from_str::<Json>(&raw).ok().filter(Json::is_object);
    let Words { owner, address, key, model } = words;
    let cause = match (status, &body) {
        (200, Some(_)) => return Ok(body.unwrap_or_default()),
        (200, None) => format!("the reply is not JSON; check {address} and any proxy"),
        (400 | 413, _) if status == 413 || OVERFLOWS.iter().any(|words| raw.contains(words)) => {
            return Err(AttemptError::TooLong(format!("HTTP {status}")));
        }
        (403, None) => format!(
            "a firewall in front of {owner} blocked the request, which text such as \
             shell commands can set off; `rerun --judge AGENT` goes on without it"
        ),
        (401 | 403, _) => format!("the key was refused; check {key}"),
        (400, _) => format!("the request was refused; check {model}"),
        (402, _) => format!("the {owner} account has no credit"),
        (404 | 300..=399, _) => format!("there is no System One API at this address; check {address}"),
        (408, _) => "the request timed out".into(),
        (422, _) => "the questions were refused as malformed".into(),
        (429, _) => "the rate limit is reached".into(),
        (451, _) => format!("{owner} does not serve this region"),
        (529, _) => format!("{owner} is overloaded"),
        (500..=599, _) => format!("{owner} had a server error"),
        _ => "the request was refused".into(),
    };
    let said = body.as_ref().and_then(detail).map(|said| format!(" ({})", one_line(&said, 300)));
    let reason = format!("HTTP {status}: {cause}{}", said.unwrap_or_default());
    Err(match status {
        _ if http::is_transient(status) => AttemptError::Transient { reason, wait },
        400 | 422 => AttemptError::Rejected(reason),
        403 if body.is_some() => AttemptError::Rejected(reason),
        _ => AttemptError::fatal(reason),
    })
}

/// The server's own words. A 422 also echoes the input, which is left out.
fn detail(body: &Json) -> Option<String> {
    let detail = if body["detail"].is_null() { &body["error"] } else { &body["detail"] };
    match detail.as_array() {
        Some(faults) => Some(
            faults
                .iter()
                .map(|fault| format!("{}: {}", fault["loc"], fault["msg"]))
                .collect::<Vec<_>>()
                .join("; "),
        ),
        None => detail
            .as_str()
            .or(detail["message"].as_str())
            .or(detail["error_type"].as_str())
            .map(str::to_owned),
    }
}
