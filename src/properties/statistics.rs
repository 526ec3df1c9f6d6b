//! An evaluation's statistics, held to their promises by simulation.

use fastrand::Rng;

use crate::eval::statistics::{compare, interval};
use crate::record::evaluation::Standing;

#[test]
fn equal_variants_have_a_winner_in_at_most_one_trial_of_twenty() {
    const TRIALS: usize = 2000;
    let mut rng = Rng::with_seed(1);
    for (cases, rivals) in [(6, 1), (20, 1), (20, 4), (60, 2)] {
        let mut is_decided = || {
            let results: Vec<_> = (0..cases).map(|_| rng.i64(-1..=1)).collect();
            compare(&results, rivals).verdict != Standing::Undecided
        };
        let winners = (0..TRIALS).filter(|_| (0..rivals).any(|_| is_decided())).count();
        assert!(winners <= TRIALS / 20, "{winners} winners with {cases} cases and {rivals} rivals");
    }
}

#[test]
fn the_suggested_number_of_cases_settles_it() {
    let results = |cases| [1, 1, 1, -1].into_iter().cycle().take(cases).collect::<Vec<_>>();
    let needed = compare(&results(8), 1).cases_needed.unwrap();
    assert_eq!(compare(&results(needed), 1).verdict, Standing::Better);
}

#[test]
fn the_intervals_cover_the_true_mean() {
    const TRIALS: usize = 300;
    let mut rng = Rng::with_seed(2);
    // Draws are uniform, or skewed by a power, whose mean is 1 / (power + 1).
    for (cases, power) in [(5, 1), (20, 1), (20, 3)] {
        let truth = 1.0 / f64::from(power + 1);
        let covers = |_: &usize| {
            let values: Vec<_> = (0..cases).map(|_| rng.f64().powi(power)).collect();
            let found = interval(&values, 1.0).unwrap();
            (found.low.unwrap()..=found.high.unwrap()).contains(&truth)
        };
        let covered = (0..TRIALS).filter(covers).count();
        assert!(covered * 100 >= TRIALS * 91, "{covered} of {TRIALS} with {cases} cases");
    }
}
