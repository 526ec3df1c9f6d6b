//! Seeded property tests, which drive the compiler and the engine directly.

mod fuzz;
mod generate;

use std::collections::HashSet;
use std::sync::Arc;

use fastrand::Rng;
use serde_json::json;

use crate::engine::*;
use crate::repository::{FileIndex, Repository};
use crate::workflow::files::{Files, Frozen, Trust};
use crate::workflow::forecast::Bounds;
use crate::workflow::{Member, Program, Roster, builtin};

fn built_in(name: &str) -> Arc<Program> {
    let files = Files::on_disk(Repository::open(".".as_ref()).unwrap().into(), None);
    let entry = files.entry(&format!("builtin:{name}"), "".as_ref(), Trust::User).unwrap();
    Program::compile(&entry, &files, &|_| None).unwrap().into()
}

fn compile(frozen: &Frozen) -> Result<Program, crate::diagnostic::Problems> {
    let (files, entry) = Files::frozen(frozen);
    Program::compile(&entry, &files, &|_| None)
}

/// Random agents and, where the workflow has them, random mode settings. None if it refuses them.
fn setup(program: &Arc<Program>, rng: &mut Rng) -> Option<Setup> {
    let member = |name: &&str| Member {
        name: name.to_string(),
        label: name.to_uppercase(),
        reads_repo: rng.u8(..4) > 0,
        ..Member::default()
    };
    let roster = Roster { agents: ["a", "b", "c", "d", "e"].iter().map(member).collect(), judge: None };
    let roster = Roster { agents: roster.agents[..rng.usize(2..=5)].to_vec(), ..roster };
    let choices = [
        ("review_rounds", &["0", "1", "2"][..]),
        ("review_mode", &["standard", "debate"]),
        ("claim_checks", &["true", "false"]),
        ("finalizer", &["auto", "none", "b"]),
        ("straggler_grace", &["0", "5"]),
    ];
    let picked = choices.into_iter().filter_map(|(name, values)| {
        Some((name.to_owned(), values.get(rng.usize(..=values.len()))?.to_string()))
    });
    let settings = picked.filter(|(name, _)| program.root.param(name).is_some()).collect();
    let names = |name: &str| roster.value_of(name);
    let params = program.root.bind(&program.root.given(&settings, &names).ok()?, &names).ok()?;
    program.forecast(&roster, &params, None).refusals.or(()).ok()?;
    let paths = Arc::new(FileIndex::scripted([]));
    Some(Setup {
        program: program.clone(),
        task: "A task".into(),
        params,
        roster,
        conversations: rng.bool(),
        paths,
    })
}

/// JSON that fits the shape which a prompt ends with.
fn fill(prompt: &str, rng: &mut Rng) -> Option<String> {
    let mut shape = prompt.lines().rfind(|line| line.starts_with("{\""))?.replace(", …]", "]");
    for (slot, value) in [("<text>", "\"words\""), ("<number>", "1"), ("<true or false>", "true")] {
        shape = shape.replace(slot, value);
    }
    while let Some((start, end)) =
        shape.find("<one of ").zip(shape.find('>')).filter(|(start, end)| start < end)
    {
        let option = rng.choice(shape[start + 8..end].split(", ").collect::<Vec<_>>())?.to_owned();
        shape.replace_range(start..=end, &option);
    }
    Some(shape)
}

fn outcome(call: &Call, trouble: u8, rng: &mut Rng) -> Outcome {
    match &call.request {
        Request::Timer { .. } => Outcome::Elapsed,
        _ if rng.u8(..100) < trouble => Outcome::Failed("scripted".into()),
        Request::Ask(prompt) if !prompt.history.is_empty() && rng.u8(..100) < trouble => Outcome::Lost,
        Request::Ask(prompt) => {
            let asked = prompt
                .history
                .last()
                .filter(|_| call.id.ends_with("+repair"))
                .map_or(&prompt.text, |turn| &turn.prompt);
            let block = fill(asked, rng).filter(|_| rng.u8(..100) >= trouble).unwrap_or_default();
            Outcome::Answer(Reply::new(format!("Prose\n```json\n{block}\n```")).continuable(json!(1)).into())
        }
        Request::Judge(ballot) => {
            let mut judge = |question: &Question| match question {
                Question::Noul { .. } => Judgment::Noul { noul: rng.f64() },
                Question::Score { .. } => Judgment::Score { score: rng.f64(), confidence: 1.0 },
                Question::Choice { criteria, .. } => Judgment::Choice {
                    probabilities: [(rng.choice(criteria.keys()).unwrap().clone(), 1.0)].into(),
                },
            };
            let answers =
                ballot.questions.iter().map(|(id, question)| (id.clone(), judge(question))).collect();
            Outcome::Verdict(Verdict { answers, ..Verdict::default() })
        }
        Request::Read { .. } => Outcome::File("A file".into()),
        Request::Exec { .. } => Outcome::Exit {
            code: rng.i32(0..2),
            stdout: "out".into(),
            stderr: String::new(),
            truncated: false,
        },
        Request::Human { options, .. } => {
            Outcome::Decision { choice: rng.choice(options).unwrap().0.clone(), comment: String::new() }
        }
    }
}

/// Answers in a random order, checking the protocol on the way. Gives the ending and the repairs made.
fn drive(setup: &Setup, trouble: u8, rng: &mut Rng) -> (Result<Ending, Failure>, u64) {
    let (mut engine, mut commands) = Engine::start(setup.clone());
    let (mut open, mut seen, mut repairs) = (Vec::<Arc<Call>>::new(), HashSet::new(), 0);
    for at in 0..100_000 {
        for command in commands {
            match command {
                Command::Start(call) => {
                    assert!(seen.insert(call.id.clone()), "{} was started twice", call.id);
                    repairs += u64::from(call.id.ends_with("+repair"));
                    open.push(call);
                }
                Command::Cancel(id) => {
                    // A failing step takes back its own starts, and so may cancel what we never saw.
                    open.retain(|call| call.id != id);
                }
                Command::Tell(_) => {}
                Command::End(result) => {
                    assert!(result.is_err() || open.is_empty(), "left running: {open:?}");
                    let late = open.first().map(|call| {
                        engine.handle(Event { at, call: call.id.clone(), outcome: Outcome::Elapsed })
                    });
                    assert!(late.is_none_or(|commands| commands.is_empty()), "it went on after its end");
                    return (*result, repairs);
                }
            }
        }
        assert!(!open.is_empty(), "it waits for nothing");
        let call = open.swap_remove(rng.usize(..open.len()));
        commands = engine.handle(Event { at, call: call.id.clone(), outcome: outcome(&call, trouble, rng) });
    }
    panic!("it does not end");
}

/// Runs once, and holds the calls made against the forecast.
fn run_within_bounds(setup: &Setup, rng: &mut Rng, context: &str) -> Result<Ending, Failure> {
    let cost = setup.program.forecast(&setup.roster, &setup.params, None).cost;
    let (result, repairs) = drive(setup, rng.choice([0, 0, 5, 25]).unwrap(), rng);
    if let Ok(ending) = &result {
        let within = |count: u64, bounds: Bounds| {
            assert!(
                (bounds.min..=bounds.max).contains(&count),
                "{count} is outside {bounds}: {cost:?}\n{context}"
            )
        };
        within(ending.agent_calls - repairs, cost.agent_calls);
        within(ending.judge_calls, cost.judge_calls);
        within(repairs, cost.repairs);
    }
    result
}

#[test]
fn shipped_workflows_end_cancel_what_they_started_and_keep_their_bounds() {
    for name in builtin::workflow_names() {
        let (program, mut finished) = (built_in(&name), 0);
        for seed in 0..30 {
            let rng = &mut Rng::with_seed(seed);
            let Some(setup) = setup(&program, rng) else { continue };
            match run_within_bounds(&setup, rng, &format!("{name}, seed {seed}")) {
                Ok(_) => finished += 1,
                Err(failure) => assert!(
                    failure.call.is_some(),
                    "{name}, seed {seed}: the workflow is at fault: {}",
                    failure.reason
                ),
            }
        }
        // A random ranking is seldom a valid one.
        assert!(finished >= 5 || name == "council", "{name} finished only {finished} times");
    }
}

#[test]
fn random_workflows_do_too() {
    let mut finished = 0;
    for seed in 0..150 {
        let rng = &mut Rng::with_seed(seed);
        let frozen = generate::program(rng);
        let context = format!("seed {seed}\n{}\n{}", frozen.texts["main.kdl"], frozen.texts["part.kdl"]);
        let program =
            Arc::new(compile(&frozen).unwrap_or_else(|problems| panic!("{problems:#?}\n{context}")));
        let Some(setup) = setup(&program, rng) else { continue };
        finished += (0..4).filter(|_| run_within_bounds(&setup, rng, &context).is_ok()).count();
    }
    assert!(finished > 300, "only {finished} runs finished");
}

/// With every agent call taking one tick and all else none, the clock counts the rounds.
#[test]
fn the_rounds_of_a_run_are_within_the_forecast() {
    for name in ["fast", "balanced", "ultra", "debate", "claim-checks", "pr-review"] {
        let (program, rng) = (built_in(name), &mut Rng::with_seed(1));
        for setup in (0..15).filter_map(|_| setup(&program, rng)).collect::<Vec<_>>() {
            let mut session = crate::runtime::session::Session::begin(&setup);
            while session.ended.is_none() {
                let free = session.pending.values().find(|call| call.kind() == "judge").cloned();
                let asks =
                    || session.pending.values().filter(|call| call.prompt().is_some()).cloned().collect();
                let (at, calls) =
                    free.map_or_else(|| (session.now + 1, asks()), |call| (session.now, vec![call]));
                calls.iter().for_each(|call| {
                    session.feed(Event { at, call: call.id.clone(), outcome: outcome(call, 0, rng) })
                });
            }
            let rounds = program.forecast(&setup.roster, &setup.params, None).cost.rounds;
            assert!(matches!(session.ended, Some(Ok(_))), "{name}: {:?}", session.ended);
            assert!(
                (rounds.min..=rounds.max).contains(&session.now),
                "{name}: {} is outside {rounds}",
                session.now
            );
        }
    }
}
