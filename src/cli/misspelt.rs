//! A misspelt subcommand must not be planned, and paid for, as a task.

use clap::Command;

use crate::workflow::builtin;

fn names(command: &Command) -> impl Iterator<Item = &str> {
    command
        .get_subcommands()
        .flat_map(|sub| sub.get_all_aliases().chain([sub.get_name()]))
        .chain(["help", "version"])
}

/// Before parsing, so that `chekc --format json` is not blamed on `--format`.
pub fn check_first_word(command: &Command) -> Result<(), String> {
    let words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let words: Vec<_> = words.take_while(|word| !word.starts_with('-')).collect();
    if words.first().is_some_and(|first| first != "version" && names(command).any(|name| name == first)) {
        Ok(())
    } else {
        check_command(&words, command)
    }
}

/// What other tools call their commands.
const GUESSED_COMMANDS: &str = "status list ls view open cat get log logs diff init setup config login \
    install continue retry cancel stop validate lint clean rm delete";
/// What could follow one.
const GUESSED_ARGUMENTS: &str = "latest last all run runs plan list show";

/// One word is far more often a command that does not exist than a task.
pub fn check_bare_words(words: &[String]) -> Result<(), String> {
    let is_among = |list: &str, word: &str| list.split(' ').any(|known| known == word);
    let is_latin = |c: char| c < '\u{250}' && (c.is_alphanumeric() || c == '-' || c == '_');
    let is_argument =
        |word: &str| is_among(GUESSED_ARGUMENTS, word) || word.starts_with(|c: char| c.is_ascii_digit());
    let is_suspect = match words {
        [word] => word.chars().all(is_latin) && word.contains(char::is_alphabetic),
        [first, second] => is_among(GUESSED_COMMANDS, first) && is_argument(second),
        _ => false,
    };
    // A placeholder has a message of its own.
    if !is_suspect || crate::settings::task::check(&words.join(" "), false, false).is_err() {
        return Ok(());
    }
    let typed = words.join(" ");
    Err(format!(
        "`{typed}` is not a command; `jev-planner --help` lists them. To plan it, write `jev-planner plan {typed}`"
    ))
}

pub fn check_task(words: &[String], command: &Command) -> Result<(), String> {
    let Some(first) = words.first() else { return Ok(()) };
    let is_alone = words.len() == 1;
    let before_a_task = words.get(1).is_some_and(|next| next.contains(' '));
    let names_a_workflow = first.ends_with(".kdl") || builtin::workflow(first).is_some();
    let hint =
        if names_a_workflow && !first.contains(' ') && (is_alone || before_a_task || first.ends_with(".kdl"))
        {
            format!("looks like a workflow, not a task; did you mean `--workflow {first}`?")
        } else if is_alone && std::path::Path::new(first).is_file() {
            format!("is a file, not a task; did you mean `--file {first}`?")
        } else {
            return check_command(words, command);
        };
    Err(format!("`{first}` {hint} To plan it, write `jev-planner plan {first} …`"))
}

fn check_command(words: &[String], command: &Command) -> Result<(), String> {
    let Some(first) = words.first().filter(|first| !first.contains(char::is_whitespace)) else {
        return Ok(());
    };
    let is_argument = |word: &String| {
        word.contains(['/', '.'])
            || word.starts_with(|c: char| c.is_ascii_digit())
            || builtin::workflow(word).is_some()
    };
    // `Test the parser` and `reduce the cache size` are tasks; `Test` and `resmue 20260921-230512` are not.
    let reads_as_prose = words[1..].iter().filter(|word| !is_argument(word)).count() >= 2;
    let is_slip = |name: &&str| match strsim::osa_distance(&first.to_lowercase(), name) {
        _ if reads_as_prose && first.starts_with(char::is_uppercase) => false,
        distance => distance <= if name.len() > 5 && !reads_as_prose { 2 } else { 1 },
    };
    let nearest = names(command).filter(is_slip).min_by_key(|name| strsim::osa_distance(first, name));
    let hint = match nearest {
        None => return Ok(()),
        Some("version") => "did you mean `jev-planner --version`?".into(),
        Some(name) if name == first => format!("to run the command, put it first: `jev-planner {name} …`."),
        Some(name) => format!("did you mean `jev-planner {name}`?"),
    };
    Err(format!(
        "`{first}` looks like a command, not a task; {hint} To plan it, write `jev-planner plan {first} …`"
    ))
}
