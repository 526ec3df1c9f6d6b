//! Charging the run for a request, however that ends.

use super::call::CallContext;
use super::price::{Pricing, Reading};
use crate::engine::Usage;
use crate::record::spending::Charge;

/// It reports when it is dropped, so that a request which fails, times out or is stopped still counts.
pub struct Meter<'a> {
    context: &'a CallContext,
    pricing: &'a Pricing,
    asked: &'a str,
    /// The model that answers, where the server names it.
    pub model: String,
    pub reading: Reading,
    is_final: bool,
}

impl<'a> Meter<'a> {
    /// Waits for the run to allow the request.
    pub async fn start(context: &'a CallContext, pricing: &'a Pricing, model: &'a str) -> Self {
        context.before_a_request().await;
        Self {
            context,
            pricing,
            asked: model,
            model: String::new(),
            reading: Reading::default(),
            is_final: false,
        }
    }

    fn charge(&self) -> Charge {
        Charge { is_partial: !self.is_final, ..self.pricing.charge(&[&self.model, self.asked], self.reading) }
    }

    /// The server has said all that it will.
    pub fn finish(mut self) -> Usage {
        self.is_final = true;
        self.charge().usage
    }

    /// A request that reached a server may be billed, though no answer came.
    pub fn failed_to_send(self, error: reqwest::Error) -> reqwest::Error {
        if error.is_connect() {
            self.cancel();
        }
        error
    }

    /// The model may have run behind a gateway that gave up waiting. Cloudflare says so with 524.
    pub fn refused(self, status: reqwest::StatusCode) {
        if !matches!(status.as_u16(), 504 | 524) {
            self.cancel();
        }
    }

    /// No model was asked, so the request is known to be free.
    fn cancel(mut self) {
        self.reading = Reading { input: Some(0), output: Some(0), usd: Some(0.0), ..Reading::default() };
        self.is_final = true;
    }
}

impl Drop for Meter<'_> {
    fn drop(&mut self) {
        self.context.charge(self.charge());
    }
}
