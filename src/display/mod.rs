//! What people see: progress, drawings of a workflow, and a run's report.

pub mod evaluation;
pub mod events;
pub mod graph;
mod page;
#[cfg(feature = "cli")]
pub mod progress;
pub mod report;

/// Text as HTML or SVG shows it.
fn escape(text: &str) -> String {
    crate::text::printable(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}
