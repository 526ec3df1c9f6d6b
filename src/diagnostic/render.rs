//! Diagnostics for people, scripts and GitHub.

use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, NamedSource, Severity};
use serde_json::json;

use super::{Problem, Problems};
use crate::text::{head, one_line, printable};

/// miette panics on very long lines, and nobody could read them anyway.
const LONGEST_SHOWN_LINE: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Format {
    Human,
    Json,
    Github,
    /// The answers that lead to each fault, as scenarios to keep
    Scenario,
}

impl Problems {
    pub fn render(&self, format: Format, colour: bool) -> String {
        let shown = self.iter().take(Self::LIMIT);
        match format {
            Format::Json => format!("{:#}\n", shown.map(Problem::json).collect::<serde_json::Value>()),
            Format::Github => shown.map(Problem::annotation).collect(),
            Format::Scenario => {
                shown.filter_map(|problem| problem.scenario.as_deref()).collect::<Vec<_>>().join("---\n")
            }
            Format::Human => {
                let hidden = self.0.len().checked_sub(Self::LIMIT).filter(|hidden| *hidden > 0);
                let rest = hidden.map(|hidden| format!("and {hidden} more\n"));
                shown.map(|problem| problem.drawn(colour)).chain(rest).collect::<Vec<_>>().join("\n")
            }
        }
    }
}

impl Problem {
    /// The problem in one line, as a log wants it.
    pub fn line(&self) -> String {
        format!("{}: {}; {}", self.span.place(), one_line(&self.message, 400), one_line(&self.help.text, 300))
    }

    fn severity(&self) -> &'static str {
        if self.code.is_warning() { "warning" } else { "error" }
    }

    fn corners(&self) -> [(usize, usize); 2] {
        [self.span.range.start, self.span.range.end].map(|offset| self.span.source.position(offset))
    }

    fn json(&self) -> serde_json::Value {
        let [(line, column), (end_line, end_column)] = self.corners();
        json!({
            "severity": self.severity(), "code": self.code.name(), "message": self.message, "help": self.help.text,
            "file": self.span.source.name, "line": line, "column": column,
            "endLine": end_line, "endColumn": end_column,
        })
    }

    fn annotation(&self) -> String {
        let data = |text: &str| printable(text).replace('%', "%25").replace('\n', "%0A");
        let file = data(&self.span.source.name).replace(':', "%3A").replace(',', "%2C");
        let [(line, column), (end_line, end_column)] = self.corners();
        format!(
            "::{} \
             file={file},line={line},col={column},endLine={end_line},endColumn={end_column},title={}::{}\n",
            self.severity(),
            self.code.name(),
            data(&format!("{}\n{}", self.message, self.help)),
        )
    }

    fn drawn(&self, colour: bool) -> String {
        let source = &self.span.source;
        let lines = source.text.lines().skip(self.span.line().saturating_sub(2)).take(3);
        let showable =
            !source.text.is_empty() && lines.map(str::len).all(|length| length <= LONGEST_SHOWN_LINE);
        let message = one_line(&self.message, 400);
        let message =
            if showable { message } else { format!("{}: {message}", printable(&self.span.place())) };
        let severity = if self.code.is_warning() { Severity::Warning } else { Severity::Error };
        let mut diagnostic =
            MietteDiagnostic::new(message).with_code(self.code.name()).with_severity(severity);
        diagnostic.help =
            Some(printable(head(&self.help.text, 600)).into_owned()).filter(|help| !help.is_empty());
        if showable {
            let first_line = self.span.text().lines().next().unwrap_or_default();
            diagnostic.labels = Some(vec![LabeledSpan::underline((self.span.range.start, first_line.len()))]);
        }
        // Masks keep each character's length, so that the offsets still hold.
        let mask = |c: char| {
            if c.is_control() && !matches!(c, '\n' | '\t') { "?".repeat(c.len_utf8()) } else { c.into() }
        };
        let text: String = match printable(&source.text) {
            std::borrow::Cow::Borrowed(text) => text.into(),
            _ => source.text.chars().map(mask).collect(),
        };
        let report =
            miette::Report::new(diagnostic).with_source_code(NamedSource::new(printable(&source.name), text));
        let theme = if colour { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
        let handler = GraphicalReportHandler::new_themed(theme).with_wrap_lines(false).with_links(false);
        let mut drawn = String::new();
        match handler.render_report(&mut drawn, report.as_ref()) {
            Ok(()) => drawn,
            Err(_) => format!("{}: {report}\n", printable(&self.span.place())),
        }
    }
}
