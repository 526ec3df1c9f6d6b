//! Random workflows that compile, with loops, quorums, bodies and calls.

use fastrand::Rng;

use crate::workflow::files::Frozen;

pub fn program(rng: &mut Rng) -> Frozen {
    let mut frozen = super::built_in("fast").files.clone();
    let system = frozen.links[&frozen.entry].iter().filter(|(written, _)| written.starts_with("builtin:"));
    let links = system
        .map(|(written, file)| (written.clone(), file.clone()))
        .chain([("part.kdl".into(), "part.kdl".into())]);
    frozen.links = [("main.kdl".into(), links.collect())].into();
    frozen
        .texts
        .extend([("main.kdl".into(), workflow(rng, true)), ("part.kdl".into(), workflow(rng, false))]);
    Frozen { entry: "main.kdl".into(), ..frozen }
}

fn workflow(rng: &mut Rng, may_call: bool) -> String {
    let count = rng.usize(1..6);
    let capped: Vec<_> = (0..count).map(|index| index > 0 && rng.bool()).chain([false]).collect();
    let mut text = String::from(
        "workflow random {\nparam level 1\nvar plans \"{{ {} \
         }}\"\nvar flag #false\nvar items \"{{ ['x'] }}\"\n",
    );
    for index in 0..count {
        // An edge may lead back only into a capped stage.
        let targets: Vec<_> = (0..=count).filter(|to| *to > index || capped[*to]).collect();
        let target = |rng: &mut Rng| format!("s{}", rng.choice(&targets).unwrap());
        let (head, mut body) = stage(rng, index, may_call, &target);
        for _ in 0..rng.u8(..3) {
            let gates = [
                "flag",
                "not flag",
                "level > 1",
                "visits.s0 == 1",
                "plans | length > 2",
                "flag and level == 0",
                "run.agent_calls > 3",
            ];
            body += &format!("then {} when=\"{}\"\n", target(rng), rng.choice(gates).unwrap());
        }
        body += &format!("then s{}\n", (index + 1..=count).find(|to| !capped[*to]).unwrap());
        if rng.u8(..4) == 0 {
            body += &format!("catch {}\n", target(rng));
        }
        let cap = if capped[index] { format!(" max-visits={}", rng.u8(..3)) } else { String::new() };
        text += &format!("{head}{cap} {{\n{body}}}\n");
    }
    text + &format!("finish s{count} {{ result plans flag }}\n}}\n")
}

fn stage(
    rng: &mut Rng,
    index: usize,
    may_call: bool,
    target: &dyn Fn(&mut Rng) -> String,
) -> (String, String) {
    let judge = |name: &str| format!("judge {name}{index} into=v {{ state task; noul yes_or_no \"?\" }}\n");
    let asked = *rng.choice(&["", " agents=\"{{ plans }}\"", " agents=\"{{ agents[:1] }}\""]).unwrap();
    let quorum = format!(
        "quorum grace={} keep={} failures={}\n",
        rng.u8(..2),
        rng.u8(..3),
        rng.choice(["fail", "drop"]).unwrap()
    );
    let (kind, props, body) = match rng.u8(..if may_call { 9 } else { 8 }) {
        0 => ("ask", format!("text=Go into=plans{asked}"), String::new()),
        1 | 2 => ("ask", format!("text=Go into=plans{asked}"), quorum),
        3 => (
            "ask",
            "text=Go into=plans".into(),
            format!(
                "{quorum}accept when=\"v.yes_or_no.noul > 0.6\" then={} {{\n{}}}\n",
                target(rng),
                judge("alone")
            ),
        ),
        4 => (
            "ask",
            "text=Go agent=a each=\"{{ plans }}\" as=p limit=5 concurrency=2".into(),
            "returns { bool fine }\n".into(),
        ),
        5 => ("parallel", String::new(), format!("ask left{index} text=Go into=plans\n{}", judge("right"))),
        6 => (
            "set",
            String::new(),
            "let flag \"{{ run.judge_calls is odd }}\"\nlet level \"{{ level + 1 }}\"\n".into(),
        ),
        7 => ("judge", "into=w".into(), "state task\nnoul each_one \"?\" each=\"{{ plans }}\" as=p\n".into()),
        _ => ("call", "workflow=\"part.kdl\"".into(), "with level\nkeep plans flag\n".into()),
    };
    (format!("{kind} s{index} {props}"), body)
}
