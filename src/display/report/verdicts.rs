//! The judge's answers, and the gates that read them.

use indexmap::IndexSet;
use serde_json::{Value as Json, json};

use super::{MOST_CALLS, clip};
use crate::engine::{Comparison, Note};
use crate::record::RunRecord;

/// Judges differ once this share of the scale lies between them.
const WIDE_GAP: f64 = 0.2;

/// Each verdict, with the gates that were decided before the next one.
pub fn of(record: &RunRecord) -> Vec<Json> {
    let mut found = Vec::<Judged>::new();
    for note in record.notes() {
        match (note, found.last_mut()) {
            (Note::Verdict { visit: stage, answers }, _) => {
                found.push(Judged { stage, answers, readings: Vec::new(), gates: Vec::new() });
            }
            (Note::Gate(gate), Some(judged)) if gate.because.as_deref() != Some("") => {
                judged.readings.extend(&gate.readings);
                judged.gates.push(json!({"reason": gate.reason(), "to": gate.to}));
            }
            (Note::Sifted { readings }, Some(judged)) => judged.readings.extend(readings),
            _ => {}
        }
    }
    let verdict = |Judged { stage, answers, readings, gates }: &Judged| {
        let questions =
            answers.as_object().into_iter().flatten().map(|(id, asked)| question(id, asked, readings));
        json!({"stage": stage, "questions": questions.collect::<Json>(), "gates": gates})
    };
    found.iter().take(MOST_CALLS).map(verdict).collect()
}

struct Judged<'a> {
    stage: &'a str,
    answers: &'a Json,
    readings: Vec<&'a Comparison>,
    gates: Vec<Json>,
}

fn question(id: &str, asked: &Json, readings: &[&Comparison]) -> Json {
    let question = &asked["question"];
    let answer = &asked["answer"];
    let top = question["criteria"].as_array().map_or(1.0, |levels| levels.len() as f64 - 1.0);
    let percent = |number: &Json| {
        number.as_f64().map(|number| format!("{:.1}", (number / top * 100.0).clamp(0.0, 100.0)))
    };
    let bar = |label: String, number: &Json, chosen: bool| {
        let read_it = |reading: &&&Comparison| {
            reading.value == *number
                && (reading.name == id
                    || id.rsplit_once('_').is_some_and(|(name, _)| name == reading.name)
                    || reading.name.contains(&format!(".{id}.")))
        };
        let thresholds: IndexSet<_> = readings.iter().filter(read_it).map(|reading| &reading.bar).collect();
        let marks = thresholds.into_iter().filter_map(|bar| Some(json!({"at": percent(bar)?, "bar": bar})));
        let marks = marks.collect::<Json>();
        let percent = percent(number);
        json!({"label": label, "value": number, "percent": percent, "chosen": chosen, "marks": marks})
    };
    let bars: Vec<_> = match answer["probabilities"].as_object() {
        Some(options) => options
            .iter()
            .map(|(option, probability)| bar(option.clone(), probability, answer["choice"] == *option))
            .collect(),
        None if answer["noul"].is_number() => vec![bar("yes".into(), &answer["noul"], true)],
        None => vec![bar(format!("0 to {top}"), &answer["score"], true)],
    };
    json!({"id": id, "text": clip(question["instructions"].as_str().unwrap_or_default(), 4000), "bars": bars,
        "panel": asked["members"].as_array().map(|members| panel(members, top))})
}

/// Each member's own answer, and whether they differ.
fn panel(members: &[Json], top: f64) -> Json {
    let answers = || members.iter().map(|member| &member["answer"]);
    let shares: Vec<_> = answers()
        .filter_map(|answer| answer["noul"].as_f64().or(answer["score"].as_f64()))
        .map(|number| number / top)
        .collect();
    let differs = shares.iter().any(|high| shares.iter().any(|low| high - low >= WIDE_GAP))
        || answers().any(|answer| answer["choice"] != members[0]["answer"]["choice"]);
    let said = |member: &Json| {
        let answer = &member["answer"];
        let own = match answer["choice"].as_str() {
            Some(choice) => format!("{choice} ({})", answer["probabilities"][choice]),
            None => answer.get("noul").unwrap_or(&answer["score"]).to_string(),
        };
        json!({"judge": member["judge"], "answer": own})
    };
    json!({"differs": differs, "members": members.iter().map(said).collect::<Json>()})
}
