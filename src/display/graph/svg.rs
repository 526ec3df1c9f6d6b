//! Stages in one column, in the file's order. Each gate is a row of its stage, so that no label has to
//! be placed; its edge runs down a lane on the right, or back up one on the left.

use std::collections::BTreeMap;

use super::Walked;
use crate::display::escape;
use crate::record::graph::{ArrowKind, Graph};
use crate::workflow::ActionKind;

const WIDTH: i64 = 440;
const COLUMNS: usize = 57;
const LINE: i64 = 17;
const GAP: i64 = 26;
const LANE: i64 = 14;
/// Past this many, lanes are shared.
const MOST_LANES: usize = 24;

const STYLE: &str = "\
.flow{--ink:#1f2328;--soft:#59636e;--box:#f6f8fa;--edge:#818b98;--hot:#0969da;--cap:#9a6700}\
@media(prefers-color-scheme:dark){.flow{--ink:#e6edf3;--soft:#a6b0bb;--box:#1c222b;--hot:#58a6ff;--cap:#d29922}}\
.flow text{font:12px ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace;\
fill:var(--ink,#1f2328);white-space:pre}\
.flow .name{font-weight:700;font-size:14px}.flow .soft{fill:var(--soft,#59636e)}.flow .cap{fill:var(--cap,#9a6700)}\
.flow rect{fill:var(--box,#f6f8fa);stroke:var(--edge,#818b98)}\
.flow path{fill:none;stroke:var(--edge,#818b98);stroke-width:1.4;stroke-linejoin:round}\
.flow .rule{stroke-width:.4}.flow .catch{stroke-dasharray:5 4}.flow .unused{opacity:.5}\
.flow rect.taken,.flow path.taken{stroke:var(--hot,#0969da);stroke-width:2.4}\
.flow rect.failed{stroke:#e5484d;stroke-width:3}.flow rect.halted{stroke:var(--cap,#9a6700);stroke-width:3}\
.flow text.taken{fill:var(--hot,#0969da)}";

/// An edge that leaves its stage by the side.
struct Detour {
    from_y: i64,
    to: usize,
    backward: bool,
    class: String,
}

#[derive(Default)]
struct Canvas {
    boxes: String,
    arrows: Vec<(String, String)>,
    detours: Vec<Detour>,
    tops: Vec<i64>,
    y: i64,
}

pub fn svg(graph: &Graph, walked: Option<&Walked>) -> String {
    let mut canvas = Canvas { y: 4, ..Canvas::default() };
    for place in 0..graph.stages.len() {
        canvas.stage(graph, place, walked);
    }
    let [left, right] = [true, false].map(|backward| canvas.route(backward) + 6);
    // Taken edges go on top of those that share their lane.
    canvas.arrows.sort_by_key(|(class, _)| class.contains("taken"));
    let arrows: String = canvas
        .arrows
        .iter()
        .map(|(class, path)| format!("<path class=\"{class}\" d=\"{path}\"/>\n"))
        .collect();
    let width = left + WIDTH + right;
    let height = canvas.y - GAP + 4;
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"flow\" role=\"img\" width=\"{width}\" height=\"{height}\" \
         viewBox=\"-{left} 0 {width} {height}\">\n<title>{}</title>\n<style>{STYLE}</style>\n{}{arrows}</svg>\n",
        escape(&graph.name),
        canvas.boxes,
    )
}

fn wrap(text: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut().filter(|line| line.chars().count() + word.chars().count() < COLUMNS) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(format!(
                "{}{}",
                if lines.is_empty() { "" } else { "  " },
                crate::text::one_line(word, COLUMNS - 3)
            )),
        }
    }
    lines
}

impl Canvas {
    fn write(&mut self, into: &mut String, class: &str, text: &str) {
        for line in wrap(text) {
            self.y += LINE;
            *into += &format!("<text x=\"12\" y=\"{}\" class=\"{class}\">{}</text>", self.y, escape(&line));
        }
    }

    fn stage(&mut self, graph: &Graph, place: usize, walked: Option<&Walked>) {
        let stage = &graph.stages[place];
        let routes = &graph.stages[place].edges;
        let top = self.y;
        let visits = walked.map(|walked| walked.visits.get(&stage.name).copied().unwrap_or(0));
        let mut inside = String::new();
        self.tops.push(top);
        self.y += 4;
        let times =
            visits.filter(|visits| *visits > 1).map(|visits| format!(" ×{visits}")).unwrap_or_default();
        let halt = walked.and_then(|walked| walked.halted.get(&stage.name)).copied();
        let how = halt.map(|how| format!(" ({how})")).unwrap_or_default();
        self.write(&mut inside, "name", &format!("{}{times}{how}", stage.name));
        self.write(&mut inside, "soft", &stage.summary);
        if let Some(cap) = &stage.cap {
            self.write(&mut inside, "cap", cap);
        }
        self.y += 9;

        let mut straight_on = None;
        for route in routes {
            let taken =
                if walked.is_some_and(|walked| walked.edges.contains(&route.index)) { "taken" } else { "" };
            let is_last = routes
                .iter()
                .rfind(|other| other.kind == ArrowKind::Then)
                .is_some_and(|last| last.index == route.index);
            let gate = &route.gate;
            let is_straight = is_last && route.to == place + 1;
            let row_top = self.y;
            if !(is_straight && gate.is_empty()) {
                inside += &format!("<path class=\"rule\" d=\"M0 {row_top}H{WIDTH}\"/>");
                self.write(
                    &mut inside,
                    taken,
                    format!("{gate} →\u{a0}{}", graph.stages[route.to].name).trim_start(),
                );
                self.y += 8;
            }
            if is_straight {
                straight_on = Some(taken);
            } else {
                let class = format!("{taken}{}", if route.kind == ArrowKind::Catch { " catch" } else { "" });
                self.detours.push(Detour {
                    from_y: (row_top + self.y) / 2,
                    to: route.to,
                    backward: route.to <= place,
                    class,
                });
            }
        }
        let (group, frame) = match visits {
            None => ("", ""),
            Some(0) => ("unused", ""),
            Some(_) if halt == Some("failed") => ("", "failed"),
            Some(_) if halt.is_some() => ("", "halted"),
            Some(_) => ("", "taken"),
        };
        let height = self.y - top;
        let corner = if stage.kind == ActionKind::Finish { 18 } else { 5 };
        self.boxes += &format!(
            "<g class=\"{group}\"><rect class=\"{frame}\" y=\"{top}\" \
             width=\"{WIDTH}\" height=\"{height}\" rx=\"{corner}\"/>{inside}</g>\n"
        );
        self.arrows
            .extend(straight_on.map(|class| {
                (class.into(), format!("M{} {}v{}m-5 -6l5 6l5 -6", WIDTH / 2, self.y, GAP - 2))
            }));
        self.y += GAP;
    }

    /// Draws one side's detours, the shortest innermost, and gives the room that they take.
    fn route(&mut self, backward: bool) -> i64 {
        let mut by_target = BTreeMap::<usize, Vec<&Detour>>::new();
        for detour in self.detours.iter().filter(|detour| detour.backward == backward) {
            by_target.entry(detour.to).or_default().push(detour);
        }
        let reach = |(to, detours): (usize, Vec<&'_ Detour>)| {
            let arrival = self.tops[to] + 17;
            let ends = detours.iter().fold((arrival, arrival), |(top, bottom), detour| {
                (top.min(detour.from_y), bottom.max(detour.from_y))
            });
            (
                ends,
                arrival,
                detours.iter().map(|detour| (detour.from_y, detour.class.clone())).collect::<Vec<_>>(),
            )
        };
        let mut bundles: Vec<_> = by_target.into_iter().map(reach).collect();
        bundles.sort_by_key(|((top, bottom), ..)| bottom - top);
        // By lane, the stretches in use, from their top to their bottom.
        let mut lanes: Vec<BTreeMap<i64, i64>> = Vec::new();
        let (side, outward) = if backward { (0, -1) } else { (WIDTH, 1) };
        for ((top, bottom), arrival, departures) in bundles {
            let is_free = |lane: &BTreeMap<i64, i64>| {
                lane.range(..=bottom).next_back().is_none_or(|(_, end)| *end < top)
            };
            let lane = lanes.iter().position(is_free).unwrap_or(lanes.len().min(MOST_LANES - 1));
            lanes.resize_with(lanes.len().max(lane + 1), BTreeMap::new);
            lanes[lane].insert(top, bottom);
            let x = side + outward * (8 + LANE * (lane as i64 + 1));
            let tip = side + outward * 2;
            let barb = outward * 6;
            for (from_y, class) in departures {
                self.arrows.push((
                    class,
                    format!("M{side} {from_y}H{x}V{arrival}H{tip}m{barb} -5L{tip} {arrival}l{barb} 5"),
                ));
            }
        }
        if lanes.is_empty() { 0 } else { 8 + LANE * lanes.len() as i64 }
    }
}
