//! Trying an HTTP call again, inside its deadline.

use std::time::Duration;

use super::call::{CallContext, CallError};
use crate::platform::http::{self, BodyError};
use crate::text::{MIB, duration};

const CERTIFICATE_ADVICE: &str = "if a proxy or your own authority signed its certificate, add that to the \
    system's store, or name a file of the certificates to trust in SSL_CERT_FILE";

/// Why one attempt failed.
pub enum AttemptError {
    Transient {
        reason: String,
        wait: Option<Duration>,
    },
    /// No connection could be made, or kept.
    Unreachable(String),
    /// The request is more than the model can take.
    TooLong(String),
    /// The server took it, and then lost a part of it or of the answer.
    Cut(String),
    /// The model takes no tools.
    NoTools(String),
    /// The server will not take this request, as opposed to this key, this account or this moment.
    Rejected(String),
    Final(CallError),
}

impl AttemptError {
    pub fn fatal(reason: String) -> Self {
        Self::Final(reason.into())
    }

    pub fn bad_answer(reason: String) -> Self {
        Self::Final(CallError::BadAnswer(reason))
    }

    pub fn transient(reason: String) -> Self {
        Self::Transient { reason, wait: None }
    }
}

impl From<reqwest::Error> for AttemptError {
    fn from(error: reqwest::Error) -> Self {
        let is_untrusted = http::is_bad_certificate(&error);
        let reason = format!("the connection failed: {}", http::cause(error));
        if is_untrusted {
            Self::fatal(format!("{reason}; {CERTIFICATE_ADVICE}"))
        } else {
            Self::Unreachable(reason)
        }
    }
}

impl From<BodyError> for AttemptError {
    fn from(error: BodyError) -> Self {
        match error {
            BodyError::Broken(error) => error.into(),
            BodyError::LargerThan(limit) => {
                Self::fatal(format!("its response is larger than {} MiB", limit / MIB))
            }
        }
    }
}

impl From<AttemptError> for CallError {
    fn from(error: AttemptError) -> Self {
        match error {
            AttemptError::Transient { reason, .. }
            | AttemptError::TooLong(reason)
            | AttemptError::Cut(reason)
            | AttemptError::NoTools(reason)
            | AttemptError::Rejected(reason) => Self::Failed(reason),
            AttemptError::Unreachable(reason) => Self::Unreachable(reason),
            AttemptError::Final(error) => error,
        }
    }
}

pub struct Retries {
    pub attempts: u32,
    pub first_wait: Duration,
    pub longest_wait: Duration,
}

impl Retries {
    pub async fn run<T, F: Future<Output = Result<T, AttemptError>>>(
        &self,
        context: &CallContext,
        attempt: impl Fn() -> F,
    ) -> Result<T, AttemptError> {
        let mut tried = 0;
        let mut backoff = self.first_wait;
        loop {
            tried += 1;
            let (reason, asked, give_up): (_, _, fn(String) -> CallError) = match attempt().await {
                Err(AttemptError::Transient { reason, wait }) => (reason, wait, CallError::Failed),
                Err(AttemptError::Unreachable(reason)) => (reason, None, CallError::Unreachable),
                settled => return settled,
            };
            let wait = asked.unwrap_or(backoff.mul_f64(1.0 - fastrand::f64() / 4.0));
            let shown = duration(wait.as_millis().try_into().unwrap_or(u64::MAX));
            if tried >= self.attempts {
                return Err(AttemptError::Final(give_up(format!("{reason} (tried {tried} times)"))));
            }
            if wait >= context.deadline.remaining() {
                let reason = format!("{reason} (waiting {shown} to try again would pass the timeout)");
                return Err(AttemptError::Final(give_up(reason)));
            }
            context.warn(&format!("{}: {reason}; trying again in {shown}", context.who));
            tokio::time::sleep(wait).await;
            backoff = (backoff * 2).min(self.longest_wait);
        }
    }
}
