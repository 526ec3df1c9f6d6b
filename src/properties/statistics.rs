//! An evaluation's statistics, held to their promises by simulation.

use fastrand::Rng;

use crate::eval::statistics::{Paired, interval};
use crate::eval::summary;
use crate::record::evaluation::{CaseResult, Graded, Matchup, Score, Standing};

fn compare(leads: &[f64]) -> Matchup {
    Paired { leads, scale: 1.0 }.compare(1).unwrap()
}

/// Each of `scores` is 0, a half or 1 by chance, and so is the judge's liking if there are none.
fn run_by_chance(scores: &[Score], rng: &mut Rng) -> Graded {
    Graded {
        folder: Default::default(),
        built: None,
        tested: None,
        failure: None,
        output: String::new(),
        scores: scores.iter().map(|score| (*score, f64::from(rng.u8(..3)) / 2.0)).collect(),
        against_baseline: Some(rng.i8(-1..=1)),
    }
}

#[test]
fn equal_variants_have_a_winner_in_at_most_one_trial_of_twenty() {
    const TRIALS: usize = 1000;
    let mut rng = Rng::with_seed(1);
    let by_tests = [Score::Resolved, Score::TestsFixed, Score::TestsBroken];
    let by_findings = [Score::FindingRecall, Score::FindingPrecision];
    for scores in [&by_tests[..], &by_findings, &[Score::FileRecall]] {
        for (count, rivals) in [(6, 1), (20, 1), (20, 4), (60, 2)] {
            let names = &["baseline", "a", "b", "c", "d"][..=rivals];
            let has_a_winner = |_: &usize| {
                let case = |_| CaseResult {
                    name: String::new(),
                    task: String::new(),
                    runs: names
                        .iter()
                        .map(|name| (name.to_string(), vec![run_by_chance(scores, &mut rng)]))
                        .collect(),
                };
                let cases: Vec<_> = (0..count).map(case).collect();
                let mut verdicts = names[1..]
                    .iter()
                    .map(|name| summary::overall(name, names, &cases).unwrap().matchup.verdict);
                verdicts.any(|verdict| matches!(verdict, Standing::Better | Standing::Worse))
            };
            let winners = (0..TRIALS).filter(has_a_winner).count();
            assert!(winners <= TRIALS / 20, "{winners} winners with {count} cases and {rivals} rivals");
        }
    }
}

#[test]
fn a_difference_that_matters_is_called_level_in_at_most_one_trial_of_twenty() {
    const TRIALS: usize = 2000;
    let mut rng = Rng::with_seed(3);
    // The variant wins a tenth of the cases more than it loses.
    for (count, losses) in [(20, 0.0), (38, 0.0), (60, 0.0), (100, 0.05), (300, 0.2)] {
        let is_level = |_: &usize| {
            let lead = |_| match rng.f64() {
                draw if draw < losses => -1.0,
                draw => f64::from(draw < 2.0 * losses + 0.1),
            };
            compare(&(0..count).map(lead).collect::<Vec<_>>()).verdict == Standing::Level
        };
        let level = (0..TRIALS).filter(is_level).count();
        assert!(level <= TRIALS / 20, "{level} with {count} cases");
    }
    assert_eq!(compare(&[0.0; 37]).verdict, Standing::Undecided);
    assert_eq!(compare(&[0.0; 38]).verdict, Standing::Level);
}

#[test]
fn the_suggested_number_of_cases_settles_it() {
    let leads = |cases| [1.0, 1.0, 1.0, -1.0].into_iter().cycle().take(cases).collect::<Vec<_>>();
    let needed = compare(&leads(8)).cases_needed.unwrap();
    assert_eq!(compare(&leads(needed)).verdict, Standing::Better);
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
