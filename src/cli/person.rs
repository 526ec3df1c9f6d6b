//! Asking the person at the terminal, even when stdin held the task.

use std::fs::{File, OpenOptions};
use std::io::{IsTerminal, Write};
use std::process::Command;
use std::sync::{Arc, Mutex};

use rustix::termios::{self, OptionalActions, QueueSelector, Termios};
use rustyline::error::ReadlineError;
use rustyline::{Behavior, Config, DefaultEditor};

use crate::engine::{Decision, Inquiry};
use crate::locked;
use crate::platform::{CancelHandle, Environment};
use crate::runtime::services::Person;
use crate::text::{self, LARGEST_TEXT, printable, quoted};
use crate::workflow::HumanOption;

/// The terminal's modes from before a question that is still open. The line editor changes them.
static MODES: Mutex<Option<Termios>> = Mutex::new(None);

struct Terminal {
    file: File,
    environment: Arc<Environment>,
    cancel: CancelHandle,
}

fn open() -> Option<File> {
    OpenOptions::new().read(true).write(true).open("/dev/tty").ok()
}

pub fn at_the_terminal(environment: Arc<Environment>, cancel: &CancelHandle) -> Option<Person> {
    // With every stream redirected, the terminal belongs to some program that started us.
    let watched =
        std::io::stderr().is_terminal() || std::io::stdout().is_terminal() || std::io::stdin().is_terminal();
    let terminal =
        Mutex::new(Terminal { file: open().filter(|_| watched)?, environment, cancel: cancel.clone() });
    Some(Arc::new(move |inquiry| {
        let terminal = locked(&terminal);
        *locked(&MODES) = termios::tcgetattr(&terminal.file).ok();
        let decision = terminal.ask(inquiry);
        *locked(&MODES) = None;
        decision
    }))
}

/// For a run that ends in the middle of a question.
pub fn restore_the_terminal() {
    if let Some((modes, terminal)) = locked(&MODES).take().zip(open()) {
        let _ = termios::tcsetattr(terminal, OptionalActions::Now, &modes);
    }
}

impl Terminal {
    fn ask(&self, Inquiry { text, options, .. }: &Inquiry) -> Option<Decision> {
        // What was typed while the agents worked is no answer to a text not seen yet.
        let _ = termios::tcflush(&self.file, QueueSelector::IFlush);
        let config = Config::builder().behavior(Behavior::PreferTerm).build();
        let mut editor = DefaultEditor::with_config(config).ok()?;
        let numbered = || options.iter().zip(1..);
        let rows = numbered()
            .map(|(option, n)| vec![format!("{n}."), option.name.clone(), option.description.clone()]);
        self.say(&format!("\n{}\n\n{}", text.trim_end(), super::console::table(rows, "  ").trim_end()))?;
        let choice = loop {
            let typed = self.line(&mut editor, "Your choice (a name or a number): ")?.to_lowercase();
            let by_number =
                numbered().find(|(_, number)| typed.parse() == Ok(*number)).map(|(option, _)| option);
            match by_number.or_else(|| HumanOption::meant_by(&typed, options)) {
                Some(option) => break option.name.clone(),
                None => {
                    let names = quoted(options.iter().map(|option| &option.name));
                    self.say(&format!("That is no choice. Type one of {names}, or 1 to {}.", options.len()))?;
                }
            }
        };
        loop {
            let comment = match self.line(&mut editor, "A comment (Enter for none, e for an editor): ") {
                Some(typed) if typed == "e" => self.edit(),
                None if self.cancel.count() > 0 => return None,
                typed => Ok(typed.unwrap_or_default()),
            };
            match comment {
                Ok(comment) => return Some(Decision { choice, comment }),
                Err(why) => self.say(&format!("The editor gave no comment: {why}."))?,
            }
        }
    }

    fn say(&self, text: &str) -> Option<()> {
        writeln!(&self.file, "{}", printable(text)).ok()
    }

    fn line(&self, editor: &mut DefaultEditor, prompt: &str) -> Option<String> {
        let typed = editor.readline(prompt);
        // While a line is edited, Ctrl-C is a key and not a signal.
        if matches!(typed, Err(ReadlineError::Interrupted)) {
            self.cancel.cancel();
        }
        typed.ok().map(|line| line.trim().into())
    }

    fn edit(&self) -> Result<String, String> {
        let named = ["VISUAL", "EDITOR"].iter().find_map(|name| self.environment.variable(name));
        let words = shlex::split(named.unwrap_or("vi")).filter(|words| !words.is_empty());
        let words = words.ok_or("$EDITOR is no command")?;
        let program =
            self.environment.find_program(&words[0]).ok_or(format!("`{}` is not on PATH", words[0]))?;
        let run = || {
            let comment = tempfile::Builder::new().suffix(".md").tempfile()?;
            let mut editor = Command::new(program);
            editor
                .args(&words[1..])
                .arg(comment.path())
                .stdin(self.file.try_clone()?)
                .stdout(self.file.try_clone()?);
            if editor.status()?.success() {
                text::read(File::open(comment.path())?, LARGEST_TEXT)
            } else {
                Err(std::io::Error::other("it failed"))
            }
        };
        run().map(|comment| comment.trim().into()).map_err(|error| error.to_string())
    }
}
