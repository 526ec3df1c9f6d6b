//! What the pages share: their head and style, and how they are written. None runs or fetches anything.

mod markdown;

use std::path::Path;

use minijinja::{Environment, Value};

use crate::record::saves;
use crate::text::head;

/// Fills in `template`, and saves it in the folder under this name.
pub fn write(folder: &Path, name: &str, template: &str, values: Value) -> Result<(), String> {
    let render = || {
        let mut env = Environment::new();
        env.add_filter("markdown", |text: &str| Value::from_safe_string(markdown::html(text)));
        env.add_global("style", include_str!("style.css"));
        env.add_template("head.html", include_str!("head.html"))?;
        env.render_named_str(name, template, values)
    };
    let html = render().map_err(|error| format!("cannot write {name}: {error}"))?;
    saves::save(folder, name, &html).map_err(|error| error.to_string())
}

pub fn clip(text: &str, limit: usize) -> String {
    let kept = head(text, limit);
    if kept.len() == text.len() {
        text.into()
    } else {
        format!("{kept}\n\n[… {} more bytes are not shown here]", text.len() - kept.len())
    }
}
