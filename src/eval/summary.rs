//! From the cases' scores to each variant's, and to how it stands against the baseline.
//!
//! A case counts once, with the mean of its repeats, since those are not independent.

use indexmap::IndexMap;

use super::statistics::{self, Paired};
use crate::record::evaluation::{CaseResult, Evidence, Graded, Score, Standing, Summary, Verdict};

/// Smaller differences are the rounding of a mean.
const EQUAL: f64 = 1e-9;

/// What two variants can be compared by.
#[derive(Clone, Copy)]
enum Measure {
    Score(Score),
    /// Which output the judge preferred.
    Preference,
}

/// One variant's repeats of a case, and the baseline's.
#[derive(Clone, Copy)]
struct Pair<'a> {
    own: &'a [Graded],
    baseline: &'a [Graded],
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let values: Vec<_> = values.collect();
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

fn mean_of(score: Score, repeats: &[Graded]) -> Option<f64> {
    mean(repeats.iter().filter_map(|run| run.scores.get(&score).copied()))
}

impl Pair<'_> {
    /// Above 0 if the variant did better.
    fn lead(self, measure: Measure) -> Option<f64> {
        let lead = match measure {
            Measure::Preference => {
                mean(self.own.iter().filter_map(|run| run.against_baseline.map(f64::from)))?
            }
            Measure::Score(score) => {
                let more = mean_of(score, self.own)? - mean_of(score, self.baseline)?;
                if score.is_a_share() { more } else { -more }
            }
        };
        Some(if lead.abs() < EQUAL { 0.0 } else { lead })
    }

    /// By the first of the measures that is no tie.
    fn lead_by_the_first_of(self, measures: &[Measure]) -> Option<f64> {
        let leads: Vec<_> = measures.iter().filter_map(|measure| self.lead(*measure)).collect();
        leads.iter().find(|lead| **lead != 0.0).or(leads.first()).copied()
    }
}

impl Evidence {
    /// The best that the cases have.
    fn of(cases: &[CaseResult]) -> Self {
        let runs = || cases.iter().flat_map(|case| case.runs.values().flatten());
        let has = |score| runs().any(|run| run.scores.contains_key(&score));
        if has(Score::Resolved) {
            Self::Tests
        } else if has(Score::FindingRecall) || has(Score::FindingPrecision) {
            Self::Findings
        } else if runs().any(|run| run.against_baseline.is_some()) {
            Self::Judge
        } else {
            Self::Outputs
        }
    }

    /// Later ones only break a case's tie, so there is one test, and one chance of a false winner.
    fn measures(self) -> &'static [Measure] {
        use Measure::{Preference, Score as By};
        match self {
            // Code that does not even load runs no test, and so may break none.
            Self::Tests => &[By(Score::Resolved), By(Score::TestsFixed), By(Score::TestsBroken)],
            Self::Findings => &[By(Score::FindingRecall), By(Score::FindingPrecision)],
            Self::Judge | Self::Outputs => &[By(Score::Expected), Preference, By(Score::FileRecall)],
        }
    }
}

/// `names` are the variants', the baseline first.
pub fn of_variants(names: &[&str], cases: &[CaseResult]) -> IndexMap<String, Summary> {
    let summary = |name: &str| {
        let runs = || cases.iter().map(|case| &case.runs[name][..]);
        let interval = |score: Score| {
            let means: Vec<_> = runs().filter_map(|repeats| mean_of(score, repeats)).collect();
            (score, statistics::interval(&means, if score.is_a_share() { 1.0 } else { f64::INFINITY }))
        };
        let mut summary = Summary {
            cases: cases.len(),
            failed: runs().flatten().filter(|run| run.failure.is_some()).count(),
            scores: Score::ALL.map(interval).into(),
            ..Summary::default()
        };
        if name != names[0] {
            compare(&mut summary, &pairs(name, names[0], cases), names.len() - 1);
            summary.overall = overall(name, names, cases);
        }
        summary
    };
    names.iter().map(|name| (name.to_string(), summary(name))).collect()
}

fn pairs<'c>(name: &str, baseline: &str, cases: &'c [CaseResult]) -> Vec<Pair<'c>> {
    cases.iter().map(|case| Pair { own: &case.runs[name], baseline: &case.runs[baseline] }).collect()
}

fn leads(measure: Measure, pairs: &[Pair]) -> Vec<f64> {
    pairs.iter().filter_map(|pair| pair.lead(measure)).collect()
}

fn compare(summary: &mut Summary, pairs: &[Pair], rivals: usize) {
    for score in Score::ALL {
        let usual = mean(pairs.iter().filter_map(|pair| mean_of(score, pair.baseline)))
            .filter(|_| !score.is_a_share());
        let scale = usual.filter(|usual| *usual > 0.0).unwrap_or(1.0);
        let matchup = Paired { leads: &leads(Measure::Score(score), pairs), scale }.compare(rivals);
        summary.comparisons.extend(matchup.map(|matchup| (score, matchup)));
    }
    summary.against_baseline =
        Paired { leads: &leads(Measure::Preference, pairs), scale: 1.0 }.compare(rivals);
}

/// None if the variant and the baseline have no measure in common.
pub fn overall(name: &str, names: &[&str], cases: &[CaseResult]) -> Option<Verdict> {
    let pairs = pairs(name, names[0], cases);
    let evidence = Evidence::of(cases);
    let measures = evidence.measures();
    let wins: Vec<_> =
        pairs.iter().filter_map(|pair| pair.lead_by_the_first_of(measures)).map(statistics::sign).collect();
    let mut matchup = Paired { leads: &wins, scale: 1.0 }.compare(names.len() - 1)?;
    // Ties that were broken either way must not hide that the main measure shows no difference.
    let main = measures
        .iter()
        .map(|measure| leads(*measure, &pairs))
        .find(|leads| !leads.is_empty())
        .unwrap_or_default();
    if matchup.verdict == Standing::Undecided && (Paired { leads: &main, scale: 1.0 }).is_level() {
        matchup.verdict = Standing::Level;
        matchup.cases_needed = None;
    }
    Some(Verdict { by: evidence, matchup })
}
