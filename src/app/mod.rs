//! What the product does, for every front end.

pub mod settings;
