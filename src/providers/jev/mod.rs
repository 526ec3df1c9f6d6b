//! TypeSafe's Jev, over the System One API.

mod shorten;

use std::time::Duration;

use indexmap::IndexMap;
use reqwest::{Method, RequestBuilder, Response};
use serde_json::{Value as Json, json};

use super::Health;
use super::call::{CallContext, CallError, Judge, Pending};
use super::meter::Meter;
use super::price::{Pricing, Reading};
use super::retry::{AttemptError, Retries};
use crate::engine::{Ballot, Judgment, Question, Usage, Verdict};
use crate::platform::http::{self, Endpoint};
use crate::platform::secrets::Secrets;
use crate::platform::{Deadline, Environment};
use crate::record::entry::Answerer;
use crate::text::{MIB, one_line};

pub const KEY_VARIABLE: &str = "TYPESAFE_API_KEY";
pub const MISSING_KEY: &str = "TYPESAFE_API_KEY is not set; get a key at https://console.typesafe.ai/keys";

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
    model: String,
    pricing: Pricing,
}

pub fn default_model(environment: &Environment) -> String {
    environment.variable("TYPESAFE_DEFAULT_MODEL").unwrap_or("jev-latest").into()
}

fn address(environment: &Environment) -> &str {
    environment.variable("TYPESAFE_BASE_URL").unwrap_or("https://api.typesafe.ai").trim_end_matches('/')
}

pub fn answerer(model: &str, environment: &Environment) -> Answerer {
    Answerer {
        name: model.into(),
        resolved: Some(super::digest(&address(environment).into())),
        may_write: false,
    }
}

impl Jev {
    pub fn new(model: String, environment: &Environment) -> Result<Self, String> {
        let key = environment.variable(KEY_VARIABLE).ok_or(MISSING_KEY)?;
        let endpoint = Endpoint::new(address(environment), "TYPESAFE_BASE_URL", Some(key))
            .map_err(|reason| format!("Jev cannot be used: {reason}"))?;
        Ok(Self { endpoint, model, pricing: Pricing::listed("typesafe") })
    }

    /// Lists the models, which sends no tokens.
    pub async fn health(&self, secrets: &Secrets) -> Health {
        let request = self.endpoint.request(Method::GET, "/v1/models").timeout(Duration::from_secs(15));
        let listed = async { read(request.send().await?, secrets).await };
        match listed.await.map_err(CallError::from) {
            Err(CallError::Failed(reason) | CallError::Unreachable(reason)) => Err(reason),
            _ => Ok(format!("{KEY_VARIABLE} is accepted")),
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
        let body = json!({"model": self.model, "state": state, "questions": open});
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
            model: reply["model"].as_str().unwrap_or(&self.model).into(),
            usage,
        })
    }

    async fn pay_for(
        &self,
        request: RequestBuilder,
        context: &CallContext,
    ) -> Result<(Json, Usage), AttemptError> {
        let mut meter = Meter::start(context, &self.pricing, &self.model);
        let response = match request.send().await {
            Ok(response) => response,
            Err(error) => return Err(meter.failed_to_send(error).into()),
        };
        let secrets = &context.launcher.secrets;
        if response.status() != 200 {
            meter.cancel();
            return read(response, secrets).await.map(|reply| (reply, Usage::default()));
        }
        let reply = read(response, secrets).await?;
        let usage = &reply["usage"];
        meter.model = reply["model"].as_str().unwrap_or_default().into();
        meter.reading = Reading {
            input: usage["input_tokens"].as_u64(),
            output: usage["output_tokens"].as_u64(),
            usd: usage["cost"].as_f64(),
            ..Reading::default()
        };
        Ok((reply, meter.finish()))
    }

    /// Whole; then whole with the long context; then, if the stage allows it, shorter and shorter.
    async fn verdict(&self, ballot: &Ballot, context: &CallContext) -> Result<Verdict, CallError> {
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
                        "the state was too large for Jev, so its longest texts were \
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
        Err(format!("the state and questions are too large for Jev, {remedy}").into())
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

async fn read(response: Response, secrets: &Secrets) -> Result<Json, AttemptError> {
    let status = response.status().as_u16();
    let wait = http::retry_after(response.headers());
    let mut raw = http::body(response, 32 * MIB).await?;
    secrets.scrub(&mut raw);
    let body = serde_json::from_str::<Json>(&raw).ok().filter(Json::is_object);
    let cause = match (status, &body) {
        (200, Some(_)) => return Ok(body.unwrap_or_default()),
        (200, None) => "the reply is not JSON; check TYPESAFE_BASE_URL and any proxy",
        (400 | 413, _) if status == 413 || OVERFLOWS.iter().any(|words| raw.contains(words)) => {
            return Err(AttemptError::TooLong(format!("HTTP {status}")));
        }
        (403, None) => {
            "a firewall in front of TypeSafe blocked the request, which text such as \
             shell commands can set off; `rerun --judge AGENT` goes on without Jev"
        }
        (401 | 403, _) => "the key was refused; check TYPESAFE_API_KEY",
        (400, _) => "the request was refused; check --judge-model",
        (402, _) => "the TypeSafe account has no credit",
        (404 | 300..=399, _) => "there is no System One API at this address; check TYPESAFE_BASE_URL",
        (408, _) => "the request timed out",
        (422, _) => "the questions were refused as malformed",
        (429, _) => "the rate limit is reached",
        (451, _) => "TypeSafe does not serve this region",
        (529, _) => "TypeSafe is overloaded",
        (500..=599, _) => "TypeSafe had a server error",
        _ => "the request was refused",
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
