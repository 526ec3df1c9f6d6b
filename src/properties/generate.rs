//! Random workflows that compile, with loops, quorums, bodies and calls.

use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::workflow::sources::FrozenSources;

const GATES: &[&str] = &[
    "flag",
    "not flag",
    "level > 1",
    "visits.s0 == 1",
    "plans | length > 2",
    "flag and level == 0",
    "run.agent_calls > 3",
];
const START: &str = r#"workflow random {
param level 1
var plans "{{ {} }}"
var flag #false
var items "{{ ['x'] }}"
"#;

/// In its text, `@` stands for the stage's number and `TARGET` for a stage to go to.
#[derive(Clone, Debug)]
struct Work {
    head: String,
    body: String,
}

#[derive(Clone, Debug)]
struct Stage {
    work: Work,
    cap: Option<u8>,
    gates: Vec<(&'static str, Index)>,
    catch: Option<Index>,
    target: Index,
}

/// The texts of a workflow, and of one that it may call.
pub fn sources() -> impl Strategy<Value = [String; 2]> {
    (workflow(true), workflow(false)).prop_map(Into::into)
}

pub fn program([main, part]: &[String; 2]) -> FrozenSources {
    let mut frozen = super::built_in("fast").files.clone();
    let system = frozen.links[&frozen.entry].iter().filter(|(written, _)| written.starts_with("builtin:"));
    let links = system.map(|(written, file)| (written.clone(), file.clone()));
    frozen.links =
        [("main.kdl".into(), links.chain([("part.kdl".into(), "part.kdl".into())]).collect())].into();
    frozen.texts.extend([("main.kdl".into(), main.clone()), ("part.kdl".into(), part.clone())]);
    FrozenSources { entry: "main.kdl".into(), ..frozen }
}

fn workflow(may_call: bool) -> impl Strategy<Value = String> {
    let gates = prop::collection::vec((select(GATES), any::<Index>()), 0..3);
    let parts = (
        work(may_call),
        prop::option::of(0..3u8),
        gates,
        prop::option::weighted(0.25, any::<Index>()),
        any::<Index>(),
    );
    let stage = parts.prop_map(|(work, cap, gates, catch, target)| Stage { work, cap, gates, catch, target });
    prop::collection::vec(stage, 1..6).prop_map(|stages| print(&stages))
}

fn print(stages: &[Stage]) -> String {
    let cap = |place: usize| stages.get(place).and_then(|stage| stage.cap).filter(|_| place > 0);
    let mut text = START.to_owned();
    for (place, stage) in stages.iter().enumerate() {
        // An edge may lead back only into a capped stage.
        let targets: Vec<_> = (0..=stages.len()).filter(|to| *to > place || cap(*to).is_some()).collect();
        let target = |pick: &Index| format!("s{}", pick.get(&targets));
        let mut body = stage.work.body.replace("TARGET", &target(&stage.target));
        body.extend(stage.gates.iter().map(|(gate, to)| format!("then {} when=\"{gate}\"\n", target(to))));
        body += &format!("then s{}\n", (place + 1..).find(|to| cap(*to).is_none()).unwrap());
        body.extend(stage.catch.map(|to| format!("catch {}\n", target(&to))));
        let cap = cap(place).map(|cap| format!(" max-visits={cap}")).unwrap_or_default();
        text += &format!("{}{cap} {{\n{body}}}\n", stage.work.head).replace('@', &place.to_string());
    }
    text + &format!("finish s{} {{ result plans flag }}\n}}\n", stages.len())
}

fn work(may_call: bool) -> impl Strategy<Value = Work> {
    let work = |head: &str, body: &str| Work { head: head.into(), body: format!("{body}\n") };
    let judge = |name: &str| format!("judge {name}@ into=v {{ state task; noul yes_or_no \"?\" }}");
    let asked = || select(&["", r#"agents="{{ plans }}""#, r#"agents="{{ agents[:1] }}""#]);
    let quorum = || {
        let settings = (0..2u8, 0..3u8, select(&["fail", "drop"]));
        settings.prop_map(|(grace, keep, failures)| {
            format!("quorum grace={grace} keep={keep} failures={failures}")
        })
    };
    let panel = move |asked: &str, body: &str| work(&format!("ask s@ text=Go into=plans {asked}"), body);
    let accept = format!("accept when=\"v.yes_or_no.noul > 0.6\" then=TARGET {{ {} }}", judge("alone"));
    let mut fixed = vec![
        work(
            r#"ask s@ text=Go agent=a each="{{ plans }}" as=p limit=5 concurrency=2"#,
            "returns { bool fine }",
        ),
        work("parallel s@", &format!("ask left@ text=Go into=plans\n{}", judge("right"))),
        work("set s@", r#"let flag "{{ run.judge_calls is odd }}"; let level "{{ level + 1 }}""#),
        work("judge s@ into=w", r#"state task; noul each_one "?" each="{{ plans }}" as=p"#),
    ];
    if may_call {
        fixed.push(work(r#"call s@ workflow="part.kdl""#, "with level; keep plans flag"));
    }
    prop_oneof![
        1 => asked().prop_map(move |asked| panel(asked, "")),
        2 => (asked(), quorum()).prop_map(move |(asked, quorum)| panel(asked, &quorum)),
        1 => quorum().prop_map(move |quorum| panel("", &format!("{quorum}\n{accept}"))),
        5 => select(fixed),
    ]
}
