//! Fetching the flows that a repository names, and saying what each can do.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::check::targets;
use crate::diagnostic::refusal::Refusal;
use crate::repository::{Address, Standing};
use crate::settings::sources::declares_a_workflow;
use crate::settings::{AgentChoices, Workspace, roster};
use crate::template::Term;
use crate::workflow::budget::DEFAULT_MAX_CALLS;
use crate::workflow::forecast::CostRange;
use crate::workflow::sources::Compiler;
use crate::workflow::{Action, Exec, Inputs, Program};

pub struct Fetched {
    pub flows: Vec<Abilities>,
    pub remarks: IndexSet<String>,
    /// Of the files that could not be followed to their end.
    pub refusals: Vec<Refusal>,
}

/// The lists hold whatever the params are.
pub struct Abilities {
    pub address: Address,
    pub description: String,
    /// With the usual agents and params.
    pub cost: CostRange,
    /// As they are written.
    pub programs: BTreeSet<String>,
    pub confined_programs: BTreeSet<String>,
    pub keys: BTreeSet<String>,
    pub writing_stages: BTreeSet<String>,
    pub reads: BTreeSet<String>,
}

/// `typed` are addresses, files or folders. With none, it takes the config's workflow and the repository's.
pub fn fetch(typed: &[String], workspace: &Workspace) -> Result<Fetched, Refusal> {
    let sources = workspace.sources(None).fetching();
    let compiler = Compiler::new(&sources);
    let folder = &workspace.environment.folder;
    let mut entries: Vec<_> =
        targets(typed, workspace).iter().map(|name| sources.entry(name, folder, &Standing::User)).collect();
    let layer = workspace.layer.that_sets(|config| config.workflow.is_some());
    if let Some(name) = layer.config.workflow.as_ref().filter(|_| typed.is_empty()) {
        entries.push(sources.entry(name, &layer.base, &layer.standing));
    }
    let mut refusals = Vec::new();
    for entry in entries {
        match entry {
            Ok(source) if !declares_a_workflow(&source.text) => {}
            Ok(source) => refusals.extend(compiler.compile(&source).err().map(Refusal::from)),
            Err(why) => refusals.push(why.into()),
        }
    }

    let roster = roster(&AgentChoices::default(), &workspace.layer.config, &workspace.registry)?;
    let inputs =
        Inputs { roster: &roster, settings: &Default::default(), task: None, max_calls: DEFAULT_MAX_CALLS };
    let mut flows = Vec::new();
    for address in sources.addresses() {
        // A part that is only included is no workflow, and has no stages.
        if let Ok(program) =
            compiler.compile(&sources.entry(&address.to_string(), folder, &Standing::User)?)
        {
            flows.push(Abilities::of(address, &program, inputs)?);
        }
    }
    Ok(Fetched { flows, remarks: sources.remarks(), refusals })
}

impl Abilities {
    fn of(address: Address, program: &Program, inputs: Inputs) -> Result<Self, String> {
        let mut can = Self {
            address,
            description: program.root.description.clone(),
            cost: program.forecast(inputs, program.binding(inputs)?.values()).cost,
            programs: BTreeSet::new(),
            confined_programs: BTreeSet::new(),
            keys: BTreeSet::new(),
            writing_stages: BTreeSet::new(),
            reads: BTreeSet::new(),
        };
        for stage in program.stages() {
            match &stage.action {
                Action::Exec(exec) => {
                    let programs =
                        if exec.on.is_some() { &mut can.confined_programs } else { &mut can.programs };
                    programs.insert(as_written(exec));
                    can.keys.extend(exec.keys.iter().cloned());
                }
                Action::Ask(ask) if ask.writes => can.writing_stages.extend([stage.name.text.clone()]),
                Action::Read(read) => can.reads.extend([read.term().written()]),
                _ => {}
            }
        }
        Ok(can)
    }
}

/// With all that decides what it does.
fn as_written(exec: &Exec) -> String {
    let variables = exec.env.iter().map(|(name, value)| format!("{}={}", name.text, value.written()));
    let words = [&exec.program].into_iter().chain(&exec.args).map(Term::written);
    let input = exec.stdin.iter().map(|input| format!("(given: {})", input.written()));
    let folder = exec.cwd.iter().map(|folder| format!("(in {})", folder.written()));
    variables.chain(words).chain(folder).chain(input).collect::<Vec<_>>().join(" ")
}
