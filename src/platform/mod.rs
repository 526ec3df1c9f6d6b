//! What the product needs of the system: its environment, processes, signals, time, HTTP and secrets.

mod cancel;
mod clipped;
mod clock;
pub mod echo;
mod environment;
pub mod http;
pub mod output;
pub mod paths;
pub mod process;
pub mod sandbox;
pub mod secrets;
pub mod signals;

pub use cancel::CancelHandle;
pub use clock::Deadline;
pub use environment::Environment;

/// Does work that may block, such as git or an fsync, off the runtime's thread.
pub async fn unblocked<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this future.
        Err(Err(_)) => std::future::pending().await,
    }
}
