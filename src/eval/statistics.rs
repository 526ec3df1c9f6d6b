//! Intervals and the sign test.

use std::iter::successors;

use fastrand::Rng;

use crate::record::evaluation::{Interval, Matchup, Standing};

const RESAMPLES: usize = 2000;
const FALSE_WINNERS: f64 = 0.05;
/// A smaller lead does not: ten points of a share, or a tenth of a cost.
const MATTERS: f64 = 0.1;
const MOST_CASES_SUGGESTED: usize = 1000;
const Z: f64 = 1.96;

/// Student's t at 97.5%.
fn t(freedom: usize) -> f64 {
    let series = |freedom: f64| Z + 2.372 / freedom + 2.822 / freedom.powi(2) + 2.556 / freedom.powi(3);
    [12.706, 4.303, 3.182].get(freedom - 1).copied().unwrap_or_else(|| series(freedom as f64))
}

/// Adding zero turns the -0 of an empty sum into 0.
fn rounded(number: f64) -> f64 {
    (number * 1e4).round() / 1e4 + 0.0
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

/// -1, 0 or 1.
pub fn sign(number: f64) -> f64 {
    if number == 0.0 { 0.0 } else { number.signum() }
}

/// How a variant did against the baseline, case by case.
pub struct Paired<'a> {
    /// Each is above 0 for a win.
    pub leads: &'a [f64],
    /// The size of a large lead: 1 for a share, or else the baseline's mean.
    pub scale: f64,
}

impl Paired<'_> {
    /// Whether the 95% interval of the mean lead rules out one that matters.
    ///
    /// Such a lead may come from rare, large wins, so the variance is taken to be at least theirs. Otherwise a few ties
    /// would pass for proof that there are none.
    pub fn is_level(&self) -> bool {
        if self.leads.len() < 2 {
            return false;
        }
        let leads = || self.leads.iter().map(|lead| lead / self.scale);
        let count = self.leads.len() as f64;
        let mean = leads().sum::<f64>() / count;
        let variance = leads().map(|lead| (lead - mean).powi(2)).sum::<f64>() / (count - 1.0);
        let error = (variance.max(MATTERS * (1.0 - MATTERS)) / count).sqrt();
        mean.abs() + t(self.leads.len() - 1) * error < MATTERS
    }

    /// `rivals` variants share the chance of a false winner. None if there is no case.
    pub fn compare(&self, rivals: usize) -> Option<Matchup> {
        let count = self.leads.len();
        let [wins, ties, losses] =
            [1.0, 0.0, -1.0].map(|kind| self.leads.iter().filter(|lead| sign(**lead) == kind).count());
        let is_settled = |wins, losses| sign_test(wins, losses) <= FALSE_WINNERS / rivals as f64;
        let verdict = match is_settled(wins, losses) {
            true if wins > losses => Standing::Better,
            true => Standing::Worse,
            false if self.is_level() => Standing::Level,
            false => Standing::Undecided,
        };
        let scaled = |part: usize, cases: usize| (part as f64 * cases as f64 / count as f64).round() as usize;
        let may_settle = verdict == Standing::Undecided && wins != losses;
        let mut more = successors(may_settle.then_some(count), |cases| Some(cases + 1 + cases / 10))
            .take_while(|cases| *cases <= MOST_CASES_SUGGESTED);
        let cases_needed = more.find(|cases| is_settled(scaled(wins, *cases), scaled(losses, *cases)));
        (count > 0).then_some(Matchup { wins, ties, losses, verdict, cases_needed })
    }
}
