//! Which variant to use, in one sentence.

use indexmap::IndexMap;

use crate::record::evaluation::{Evaluation, Matchup, Recommendation, Score, Standing, Summary, Verdict};
use crate::record::spending::Dollars;
use crate::text::{duration, plural};

fn mean(summary: &Summary, score: Score) -> Option<f64> {
    summary.scores[&score].map(|interval| interval.mean)
}

fn standing(summary: &Summary) -> Option<Standing> {
    summary.overall.as_ref().map(|overall| overall.matchup.verdict)
}

/// Of those that are shown to be better, the one with the widest lead. Or else the cheapest that is known to be as good.
fn pick(variants: &IndexMap<String, Summary>) -> Option<(&String, &Summary)> {
    let is_known_of_all = |score: &Score| variants.values().all(|summary| mean(summary, *score).is_some());
    let unit = [Score::Usd, Score::Tokens, Score::AgentCalls].into_iter().find(is_known_of_all)?;
    let cost = |summary: &Summary| mean(summary, unit).unwrap_or_default();
    let lead = |summary: &Summary| {
        summary
            .overall
            .as_ref()
            .map_or(0, |overall| overall.matchup.wins.saturating_sub(overall.matchup.losses))
    };
    let that_are = |wanted| variants.iter().filter(move |(_, summary)| standing(summary) == Some(wanted));
    let best = that_are(Standing::Better)
        .min_by(|(_, a), (_, b)| lead(b).cmp(&lead(a)).then(cost(a).total_cmp(&cost(b))));
    best.or_else(|| {
        variants
            .first()
            .into_iter()
            .chain(that_are(Standing::Level))
            .min_by(|(_, a), (_, b)| cost(a).total_cmp(&cost(b)))
    })
}

/// Of those that are undecided.
fn most_promising(variants: &IndexMap<String, Summary>) -> Option<(&String, &Matchup)> {
    variants
        .iter()
        .filter_map(|(name, summary)| Some((name, &summary.overall.as_ref()?.matchup)))
        .filter(|(_, matchup)| matchup.verdict == Standing::Undecided)
        .min_by_key(|(_, matchup)| matchup.losses.cast_signed() - matchup.wins.cast_signed())
}

fn price(summary: &Summary) -> String {
    let calls = || {
        plural(
            format!("{:.1}", mean(summary, Score::AgentCalls).unwrap_or_default()).trim_end_matches(".0"),
            "agent call",
        )
    };
    let money =
        mean(summary, Score::Usd).filter(|usd| *usd > 0.0).map_or_else(calls, |usd| Dollars(usd).to_string());
    format!(
        "{money} and {} a case",
        duration((mean(summary, Score::Seconds).unwrap_or_default() * 1000.0) as u64)
    )
}

/// None if nothing was compared, or if the pick has nothing to show.
pub fn of(evaluation: &Evaluation) -> Option<Recommendation> {
    let variants = &evaluation.variants;
    let by = evaluation.evidence()?.words();
    let baseline = variants.keys().next()?;
    let (name, summary) = pick(variants).filter(|(name, _)| evaluation.has_a_result(name))?;
    let reason = match &summary.overall {
        Some(Verdict { matchup, .. }) if matchup.verdict == Standing::Better => {
            format!(
                "by {by} it beats {baseline} in {}, and loses {}",
                plural(matchup.wins, "case"),
                matchup.losses
            )
        }
        Some(_) => format!("by {by} it is level with {baseline}, and costs less"),
        None if let Some((rival, matchup)) = most_promising(variants) => {
            let Matchup { wins, losses, .. } = matchup;
            let cases = plural(evaluation.cases.len(), "case");
            if wins > losses {
                format!("by {by} {rival} leads {wins} to {losses}, but it takes more than {cases} to be sure")
            } else {
                format!("by {by}, {cases} cannot yet show that another is better, or as good for less")
            }
        }
        None => format!("by {by} no other is better, or as good for less"),
    };
    let verb = if name == baseline { "Keep" } else { "Use" };
    Some(Recommendation {
        variant: name.clone(),
        sentence: format!("{verb} {name}, at {}: {reason}.", price(summary)),
    })
}
