//! Futures that run side by side, each under a key.

use std::future::poll_fn;
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;

pub struct KeyedFutures<'a, K, T>(Vec<(K, BoxFuture<'a, T>)>);

impl<'a, K, T> KeyedFutures<'a, K, T> {
    pub fn new() -> Self {
        Self(Vec::new())
    }

    pub fn push(&mut self, key: K, future: impl Future<Output = T> + Send + 'a) {
        self.0.push((key, Box::pin(future)));
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Cancels all that are left.
    pub fn stop(&mut self) -> Vec<K> {
        self.0.drain(..).map(|(key, _)| key).collect()
    }

    pub fn poll_next(&mut self, context: &mut Context) -> Poll<(K, T)> {
        for index in 0..self.0.len() {
            if let Poll::Ready(value) = self.0[index].1.as_mut().poll(context) {
                return Poll::Ready((self.0.remove(index).0, value));
            }
        }
        Poll::Pending
    }

    pub async fn next(&mut self) -> Option<(K, T)> {
        if self.0.is_empty() { None } else { Some(poll_fn(|context| self.poll_next(context)).await) }
    }
}
