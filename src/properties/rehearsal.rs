//! Rehearsal is quiet on sound workflows, and what it passes does not fault.

use std::cell::Cell;
use std::collections::HashSet;
use std::sync::Arc;

use fastrand::Rng;
use proptest::prelude::*;
use proptest::sample::select;

use super::{built_in, compile, config, drive, generate, setup, setup_with};
use crate::engine::FailureKind;
use crate::runtime::rehearsal::rehearse;
use crate::workflow::builtin;

const SETTINGS: [&[(&str, &str)]; 8] = [
    &[],
    &[("posted", r#"[{"file": "", "text": "Said before."}]"#)],
    &[("review_rounds", "0")],
    &[("finalizer", "none")],
    &[("review_mode", "debate")],
    &[("claim_checks", "true")],
    &[("revisions", "0")],
    &[("test", "pytest")],
];

#[test]
fn shipped_workflows_rehearse_clean_and_every_edge_is_reached() {
    let mut edges = HashSet::new();
    let mut reached = HashSet::new();
    for program in builtin::workflow_names().iter().map(|name| built_in(name)) {
        for workflow in &program.workflows {
            edges
                .extend(workflow.graph.edge_indices().map(|edge| (workflow.file().to_owned(), edge.index())));
        }
        let applies =
            |settings: &&[(&str, &str)]| settings.iter().all(|(name, _)| program.root.param(name).is_some());
        for settings in SETTINGS.into_iter().filter(applies) {
            // Of two agents, only one can read the repository.
            let counts = (2..=5).filter(|agents| settings.is_empty() || [2, 3].contains(agents));
            let setups = counts.filter_map(|agents| {
                setup_with(&program, &[true, false, true, true, true][..agents], settings)
            });
            for rehearsal in setups.map(|setup| rehearse(&setup, false, &[])) {
                let faults: Vec<_> =
                    rehearsal.findings.iter().map(|finding| (&finding.story, &finding.fault)).collect();
                assert!(faults.is_empty(), "{}: {faults:?}", program.root.file());
                reached.extend(rehearsal.reached);
            }
        }
        assert!(program.warnings.is_empty());
    }
    assert_eq!(edges.difference(&reached).collect::<Vec<_>>(), [] as [&(String, usize); 0]);
}

const LISTS: &[&str] =
    &["r.items", "r.items | selectattr('fine')", "r.items[1:]", "plans | items", "run.dropped"];
const USES: &[&str] = &[
    "(LIST) | list | length",
    "(LIST) | list | first",
    "((LIST) | list)[1]",
    "(LIST) | list | last | default('')",
    "6 / ((LIST) | list | length)",
    "6 / r.count",
    "r.words | int(0)",
    "{'a': 1}[r.kind]",
    "{'a': 1, 'b': 2}[r.kind]",
    "plans.b",
    "plans[v.best.choice]",
];
const GUARDS: &[&str] = &[
    "true",
    "(LIST) | list | length > 0",
    "(LIST) | list | length > 1",
    "r.count > 0",
    "r.kind == 'a'",
    "'b' in plans",
    "v.ready.noul > 0.8",
];

fn risky_workflow() -> impl Strategy<Value = String> {
    let say = (select(LISTS), select(USES), select(GUARDS)).prop_map(|(list, used, guard)| {
        format!("say \"{{{{ {used} }}}}\" when=\"{guard}\"\n").replace("LIST", list)
    });
    (prop::collection::vec(say, 1..3), select(&["", "quorum grace=1 failures=drop"])).prop_map(|(says, quorum)| {
        format!(
            r#"workflow w {{
            ask draft text=Go into=plans {{ {quorum} }}
            ask look agent=a text=Go into=r {{ returns {{ text words; number count; one-of kind a b; list items {{ bool fine }} }} }}
            judge weigh into=v {{ state task; noul ready "?"; choice best "?" {{ options "{{{{ plans }}}}" }} }}
            finish f {{ {} }}
            }}"#,
            says.concat()
        )
    })
}

/// The answers here are made up by other code than a rehearsal's.
#[test]
fn a_random_workflow_that_checks_clean_never_faults() {
    let clean = Cell::new(0);
    let faulty = Cell::new(0);
    proptest!(config(60, 0), |(text in risky_workflow(), seed: u64)| {
        let program = Arc::new(compile(&generate::program(&[text, String::new()])).unwrap());
        let rng = &mut Rng::with_seed(seed);
        let setup = setup(&program, rng).unwrap();
        let is_clean = rehearse(&setup, true, &[]).findings.is_empty();
        let count = if is_clean { &clean } else { &faulty };
        count.set(count.get() + 1);
        for _ in (0..40).filter(|_| is_clean) {
            let failure = drive(&setup, 10, rng).0.err();
            prop_assert!(!matches!(failure.as_ref().map(|failure| &failure.kind), Some(FailureKind::Mistake(_))), "{failure:?}");
        }
    });
    assert!(clean.get() >= 15, "{} were clean, and {} not", clean.get(), faulty.get());
    assert!(faulty.get() >= 15, "{} were clean, and {} not", clean.get(), faulty.get());
}
