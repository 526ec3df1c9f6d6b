//! Asking the person at the terminal, even when stdin held the task.

use std::fs::{File, OpenOptions};
use std::io::{BufRead, BufReader, IsTerminal, Write};
use std::sync::{Arc, Mutex};

use crate::engine::{Decision, Inquiry};
use crate::runtime::services::Person;
use crate::text::printable;

pub fn at_the_terminal() -> Option<Person> {
    // With every stream redirected, the terminal belongs to some program that started us.
    let watched =
        std::io::stderr().is_terminal() || std::io::stdout().is_terminal() || std::io::stdin().is_terminal();
    let terminal =
        Mutex::new(OpenOptions::new().read(true).write(true).open("/dev/tty").ok().filter(|_| watched)?);
    Some(Arc::new(move |inquiry| ask(&*terminal.lock().ok()?, inquiry)))
}

fn ask(mut terminal: &File, Inquiry { text, options, .. }: &Inquiry) -> Option<Decision> {
    // What was typed while the agents worked is no answer to a text not seen yet.
    let _ = rustix::termios::tcflush(terminal, rustix::termios::QueueSelector::IFlush);
    let mut lines = BufReader::new(terminal).lines();
    let rows = options
        .iter()
        .zip(1..)
        .map(|(option, number)| vec![format!("{number}."), option.name.clone(), option.description.clone()]);
    write!(
        terminal,
        "{}",
        printable(&format!("\n{}\n\n{}", text.trim_end(), super::console::table(rows, "  ")))
    )
    .ok()?;
    let choice = loop {
        write!(terminal, "Your choice (a name or a number): ").ok()?;
        let typed = lines.next()?.ok()?.trim().to_lowercase();
        if let Some((option, _)) = options
            .iter()
            .zip(1..)
            .find(|(option, number)| option.name == typed || typed.parse() == Ok(*number))
        {
            break option.name.clone();
        }
    };
    write!(terminal, "A comment (or just Enter): ").ok()?;
    Some(Decision { choice, comment: lines.next().and_then(Result::ok).unwrap_or_default().trim().into() })
}
