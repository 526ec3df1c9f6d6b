//! What all stages share: their edges, rounds and effects.

use std::sync::Arc;

use super::Builder;
use crate::diagnostic::Code;
use crate::syntax::{Literal, Node};
use crate::workflow::graph::Exits;
use crate::workflow::*;

impl Builder<'_> {
    pub(super) fn stages(&mut self, parent: &Node, nested: bool) -> Vec<(Stage, Exits)> {
        let nodes = parent.children.iter().filter(|node| grammar::is_stage(&node.name));
        nodes.map(|node| self.stage(node, nested)).collect()
    }

    pub(super) fn body(&mut self, parent: &Node) -> Vec<Stage> {
        self.stages(parent, true).into_iter().map(|(stage, _)| stage).collect()
    }

    fn stage(&mut self, node: &Node, nested: bool) -> (Stage, Exits) {
        let effects = node.children.iter().filter(|child| matches!(child.name.as_str(), "save" | "say"));
        let outer = std::mem::take(&mut self.mentioned);
        let mut stage = Stage {
            name: self.name(node),
            max_visits: self.prop(node, "max-visits"),
            round: self.round(node),
            action: self.action(node),
            into: node.prop("into").and_then(|into| self.variable(into)),
            effects: effects.map(|effect| self.effect(effect)).collect(),
            loose_gates: Vec::new(),
            reads: Default::default(),
        };
        let exits = self.exits(node, &stage);
        stage.reads = std::mem::replace(&mut self.mentioned, outer);
        self.mentioned.extend(stage.reads.iter().cloned());
        if nested {
            let edges = exits.iter().map(|(target, _)| (&target.span, "an edge"));
            let props =
                ["max-visits", "round"].into_iter().filter_map(|prop| Some((&node.prop(prop)?.span, prop)));
            for (span, what) in
                edges.chain(props).chain((node.name == "finish").then_some((&node.span, "finish")))
            {
                let message = format!("{what} cannot stand inside a `parallel` or `accept` body");
                self.found.problems.add(
                    span,
                    Code::Misplaced,
                    message,
                    "move it to the outer stage, or into a workflow that the body calls",
                );
            }
        }
        (stage, exits)
    }

    fn exits(&mut self, node: &Node, stage: &Stage) -> Exits {
        let exit = |target: Option<&Literal>, kind, when| {
            let target = Name { text: target?.value.as_string()?.into(), span: target?.span.clone() };
            Some((target.clone(), Edge { kind, when, because: None, span: target.span }))
        };
        let mut exits = Exits::new();
        if let Some((accept, written)) = stage.accept().zip(node.child("accept")) {
            exits.extend(exit(written.prop("then"), EdgeKind::Accept, Some(accept.when.clone())));
        }
        for then in node.all("then") {
            let when = self.condition(then, "when").map(Arc::new);
            let because = self.prop(then, "because").map(Box::new);
            exits.extend(
                exit(then.args.first(), EdgeKind::Then, when)
                    .map(|(to, edge)| (to, Edge { because, ..edge })),
            );
        }
        exits.extend(node.child("catch").and_then(|catch| exit(catch.args.first(), EdgeKind::Catch, None)));
        exits
    }

    fn round(&mut self, node: &Node) -> Option<Round> {
        let Some(title) = self.prop(node, "round") else {
            self.only_with(node, &["round-id", "dir"], "round");
            return None;
        };
        let folder =
            node.prop("dir").zip(node.text("dir")).map(|(entry, dir)| self.snake_case(dir, &entry.span).text);
        Some(Round {
            title,
            folder,
            id: node.text("round-id").or(node.arg_text(0)).unwrap_or_default().into(),
        })
    }

    fn effect(&mut self, node: &Node) -> Effect {
        let file = (node.name == "save").then(|| self.arg(node, 0));
        if let Some((file, name)) = file.as_ref().and_then(|file| Some((file, file.constant()?.as_str()?)))
            && let Err(reason) = Effect::check_file_name(name)
        {
            self.found.problems.add(
                file.span(),
                Code::BadValue,
                reason,
                "use a plain file name, such as \"notes.md\"",
            );
        }
        let content = self.arg(node, usize::from(file.is_some()));
        Effect { file, content, when: self.condition(node, "when"), each: self.each(node) }
    }
}
