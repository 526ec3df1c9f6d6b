//! Seeded property tests, which drive the compiler and the engine directly.

mod differential;
mod fuzz;
mod generate;
mod rehearsal;
mod review;
mod statistics;

use std::cell::Cell;
use std::collections::HashSet;
use std::sync::Arc;

use fastrand::Rng;
use proptest::prelude::{ProptestConfig, prop_assert, proptest};
use proptest::test_runner::RngSeed;
use serde_json::{Value as Json, json};

use crate::engine::*;
use crate::record::paths::PathMemo;
use crate::record::transcriber::Transcriber;
use crate::workflow::forecast::Bounds;
use crate::workflow::sources::{Compiler, FrozenSources};
use crate::workflow::{Inputs, Member, Program, Roster, builtin};

fn config(cases: u32, seed: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(seed.into());
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

fn built_in(name: &str) -> Arc<Program> {
    crate::workflow::builtin::compile(name).unwrap().into()
}

fn compile(frozen: &FrozenSources) -> Result<Program, crate::diagnostic::Problems> {
    Compiler::new(frozen).compile(&frozen.entry_source())
}

/// Random agents and, where the workflow has them, random mode settings. None if it refuses them.
fn setup(program: &Arc<Program>, rng: &mut Rng) -> Option<Setup> {
    let readers: Vec<_> = (0..rng.usize(2..=5)).map(|_| rng.u8(..4) > 0).collect();
    let choices = [
        ("review_rounds", &["0", "1", "2"][..]),
        ("review_mode", &["standard", "debate"]),
        ("claim_checks", &["true", "false"]),
        ("finalizer", &["auto", "none", "b"]),
        ("straggler_grace", &["0", "5"]),
    ];
    let picked = choices
        .into_iter()
        .filter_map(|(name, values)| Some((name, *values.get(rng.usize(..=values.len()))?)));
    let settings: Vec<_> = picked.filter(|(name, _)| program.root.param(name).is_some()).collect();
    Some(Setup { conversations: rng.bool(), ..setup_with(program, &readers, &settings)? })
}

const MAX_CALLS: u64 = 100;

fn task(program: &Program) -> &'static str {
    program.root.task.or_sample("A task")
}

/// For any task.
fn forecast_cost(Setup { program, roster, params, .. }: &Setup) -> crate::workflow::forecast::CostRange {
    program
        .forecast(Inputs { roster, settings: &Default::default(), task: None, max_calls: MAX_CALLS }, params)
        .cost
}

/// `readers` has, for each agent, whether it reads the repository.
fn setup_with(program: &Arc<Program>, readers: &[bool], settings: &[(&str, &str)]) -> Option<Setup> {
    let member = |(name, reads_repo): (char, &bool)| Member {
        name: name.into(),
        label: name.to_uppercase().collect(),
        reads_repo: *reads_repo,
        ..Member::default()
    };
    let roster = Roster { agents: ('a'..).zip(readers).map(member).collect(), judges: Default::default() };
    let settings = settings.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    let inputs =
        Inputs { roster: &roster, settings: &settings, task: Some(task(program)), max_calls: MAX_CALLS };
    let params = program.bind(inputs).ok()?;
    program.forecast(inputs, &params).refusals.or(()).ok()?;
    let paths = Arc::new(PathMemo::default());
    Some(Setup {
        packages: Vec::new(),
        program: program.clone(),
        task: task(program).into(),
        max_calls: MAX_CALLS,
        params,
        judges: roster.judges.clone(),
        judge_label: None,
        roster,
        conversations: true,
        paths,
        rules: Rules::CURRENT,
    })
}

fn fill(shape: &Shape, rng: &mut Rng) -> Json {
    match shape {
        Shape::Text => rng.choice(["words", "7"]).into(),
        Shape::Number => rng.u8(..3).into(),
        Shape::Bool => rng.bool().into(),
        Shape::OneOf(options) => rng.choice(options).cloned().into(),
        Shape::List(item) => (0..rng.u8(..4)).map(|_| fill(item, rng)).collect(),
        Shape::Record(fields) => {
            fields.iter().map(|field| (field.name.clone(), fill(&field.shape, rng))).collect()
        }
    }
}

fn outcome(call: &Call, trouble: u8, rng: &mut Rng) -> Outcome {
    match &call.request {
        Request::Timer { .. } => Outcome::Elapsed,
        _ if rng.u8(..100) < trouble => Outcome::failed("scripted"),
        Request::Ask(prompt) if !prompt.history.is_empty() && rng.u8(..100) < trouble => {
            Outcome::Lost { reason: None, paid: false }
        }
        Request::Ask(prompt) => {
            let shape = prompt.shape.as_ref().filter(|_| rng.u8(..100) >= trouble);
            let block = shape.map(|shape| fill(shape, rng)).unwrap_or_default();
            Outcome::Answer(
                Reply::new(format!("# Prose\n```json\n{block}\n```")).continuable(json!(1)).into(),
            )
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
        Request::Read(FileRequest::One(_)) => Outcome::File("A file".into()),
        Request::Read(FileRequest::Matching(_)) => Outcome::Files([("a.md".into(), "A file".into())].into()),
        Request::Exec(_) => {
            let stdout = "out".into();
            let stderr = String::new();
            Outcome::Exit(ProgramExit { code: rng.i32(0..2), stdout, stderr, truncated: false })
        }
        Request::Human(inquiry) => {
            let choice = rng.choice(&inquiry.options).unwrap().name.clone();
            Outcome::Decision(Decision { choice, comment: String::new() })
        }
    }
}

/// Answers in a random order, checking the protocol on the way. Gives the ending and the repairs made.
fn drive(setup: &Setup, trouble: u8, rng: &mut Rng) -> (Result<Conclusion, Failure>, u64) {
    let (mut engine, mut commands) = Engine::start(setup.clone());
    let mut open = Vec::<Arc<Call>>::new();
    let mut seen = HashSet::new();
    let mut repairs = 0;
    for at in 0..100_000 {
        for command in commands {
            match command {
                Command::Start(call) => {
                    assert!(seen.insert(call.id.to_string()), "{} was started twice", call.id);
                    repairs += u64::from(call.id.is_repair);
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
fn run_within_bounds(setup: &Setup, rng: &mut Rng) -> Result<Conclusion, Failure> {
    let cost = forecast_cost(setup);
    let (result, repairs) = drive(setup, rng.choice([0, 0, 5, 25]).unwrap(), rng);
    if let Ok(ending) = &result {
        let within = |count: u64, bounds: Bounds| {
            assert!((bounds.min..=bounds.max).contains(&count), "{count} is outside {bounds}: {cost:?}");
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
        let program = built_in(&name);
        let finished = Cell::new(0);
        proptest!(config(40, 0), |(seed: u64)| {
            let rng = &mut Rng::with_seed(seed);
            match setup(&program, rng).map(|setup| run_within_bounds(&setup, rng)) {
                Some(Ok(_)) => finished.set(finished.get() + 1),
                Some(Err(failure)) => prop_assert!(failure.call().is_some(), "{name}: {}", failure.reason),
                None => {}
            }
        });
        // A random ranking is seldom a valid one.
        assert!(finished.get() >= 5 || name == "council", "{name} finished only {} times", finished.get());
    }
}

#[test]
fn random_workflows_do_too() {
    let finished = Cell::new(0);
    proptest!(config(150, 0), |(sources in generate::sources(), seed: u64)| {
            let program = Arc::new(compile(&generate::program(&sources)).unwrap());
    let rng = &mut Rng::with_seed(seed);
            if let Some(setup) = setup(&program, rng) {
                finished.set(finished.get() + (0..4).filter(|_| run_within_bounds(&setup, rng).is_ok()).count());
            }
        });
    assert!(finished.get() > 300, "only {} runs finished", finished.get());
}

/// With every agent call taking one tick and all else none, the clock counts the rounds.
#[test]
fn the_rounds_of_a_run_are_within_the_forecast() {
    for name in ["fast", "balanced", "ultra", "debate", "claim-checks", "pr-review"] {
        let program = built_in(name);
        let rng = &mut Rng::with_seed(1);
        for setup in (0..15).filter_map(|_| setup(&program, rng)).collect::<Vec<_>>() {
            let mut run = Transcriber::begin(&setup).0;
            let mut now = 0;
            while run.ended.is_none() {
                let of_kind = |kind| {
                    run.pending.values().filter(|call| call.kind() == kind).cloned().collect::<Vec<_>>()
                };
                let instant = [CallKind::Read, CallKind::Judge].into_iter().flat_map(of_kind).next();
                now += u64::from(instant.is_none());
                let calls = instant.map_or_else(|| of_kind(CallKind::Ask), |call| vec![call]);
                assert!(!calls.is_empty(), "{name} waits for a call of another kind");
                for call in calls {
                    run.feed(call.id.as_str(), now, outcome(&call, 0, rng));
                }
            }
            let rounds = forecast_cost(&setup).rounds;
            assert!(matches!(run.ended, Some(Ok(()))), "{name}: {:?}", run.ended);
            assert!((rounds.min..=rounds.max).contains(&now), "{name}: {now} is outside {rounds}");
        }
    }
}
