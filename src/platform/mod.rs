//! What the product needs of the system: processes, HTTP and secrets.

pub mod http;
pub mod process;
pub mod secrets;
