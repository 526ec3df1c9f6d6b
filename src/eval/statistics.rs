//! Intervals and the sign test.

use fastrand::Rng;

use crate::record::evaluation::{Interval, Matchup, Standing};

const RESAMPLES: usize = 2000;
const FALSE_WINNERS: f64 = 0.05;
const MOST_CASES_SUGGESTED: usize = 1000;
const Z: f64 = 1.96;

/// Student's t at 97.5%.
fn t(freedom: usize) -> f64 {
    let series = |freedom: f64| Z + 2.372 / freedom + 2.822 / freedom.powi(2) + 2.556 / freedom.powi(3);
    [12.706, 4.303, 3.182].get(freedom - 1).copied().unwrap_or_else(|| series(freedom as f64))
}

fn rounded(number: f64) -> f64 {
    (number * 1e4).round() / 1e4
}

/// A seeded bootstrap. Its percentiles are too narrow for few cases, so they are widened as t is beside z.
pub fn interval(values: &[f64], top: f64) -> Option<Interval> {
    let count = values.len();
    let mean = (count > 0).then(|| values.iter().sum::<f64>() / count as f64)?;
    if count == 1 {
        return Some(Interval { mean: rounded(mean), low: None, high: None });
    }
    let mut rng = Rng::with_seed(0);
    let resample = |_| (0..count).map(|_| values[rng.usize(..count)]).sum::<f64>() / count as f64;
    let mut means: Vec<_> = (0..RESAMPLES).map(resample).collect();
    means.sort_by(f64::total_cmp);
    let widening = (count as f64 / (count - 1) as f64).sqrt() * t(count - 1) / Z;
    let [low, high] = [RESAMPLES / 40, RESAMPLES - 1 - RESAMPLES / 40]
        .map(|place| Some(rounded((mean + (means[place] - mean) * widening).clamp(0.0, top))));
    Some(Interval { mean: rounded(mean), low, high })
}

/// Two-sided: how often a fair coin is at least this lopsided.
fn sign_test(wins: usize, losses: usize) -> f64 {
    let tosses = wins + losses;
    let mut log_chance = -(tosses as f64) * 2_f64.ln();
    let mut tail = 0.0;
    for heads in 0..=wins.min(losses) {
        tail += log_chance.exp();
        log_chance += ((tosses - heads) as f64 / (heads + 1) as f64).ln();
    }
    (2.0 * tail).min(1.0)
}

/// `results` has a number for each case, above 0 for a win. `rivals` variants share the chance of a false winner.
pub fn compare(results: &[i64], rivals: usize) -> Matchup {
    let [wins, ties, losses] =
        [1, 0, -1].map(|sign| results.iter().filter(|result| result.signum() == sign).count());
    let is_settled = |wins, losses| sign_test(wins, losses) <= FALSE_WINNERS / rivals as f64;
    let verdict = match is_settled(wins, losses) {
        true if wins > losses => Standing::Better,
        true => Standing::Worse,
        false => Standing::Undecided,
    };
    let scaled =
        |count: usize, cases: usize| (count as f64 * cases as f64 / results.len() as f64).round() as usize;
    let more =
        (results.len()..=MOST_CASES_SUGGESTED).filter(|_| verdict == Standing::Undecided && wins != losses);
    let cases_needed =
        more.into_iter().find(|cases| is_settled(scaled(wins, *cases), scaled(losses, *cases)));
    Matchup { wins, ties, losses, verdict, cases_needed }
}
