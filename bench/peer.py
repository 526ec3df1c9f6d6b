"""LangGraph's side of the benchmark: `peer.py compile`, `peer.py ultra` or `peer.py chain STEPS`."""

from __future__ import annotations

import operator
import subprocess
import sys
import tempfile
from collections.abc import Callable
from typing import Annotated, Any, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph


class Run(TypedDict):
    texts: Annotated[dict[str, str], operator.or_]
    calls: Annotated[int, operator.add]


def step(into: str, command: list[str]) -> Callable[[Run], Run]:
    def call(run: Run) -> Run:
        prompt = f"Step {run['texts']['task']}"
        done = subprocess.run(command, input=prompt, capture_output=True, text=True, check=True)
        return {"texts": {into: done.stdout}, "calls": 1}

    return call


def ultra() -> Any:
    """Two drafts, two reviews, a gate and a merge, with agents that take a second."""
    graph: Any = StateGraph(Run)
    drafts, reviews = ["draft_a", "draft_b"], ["review_a", "review_b"]
    for name in [*drafts, *reviews, "merge"]:
        graph.add_node(name, step(name, ["sh", "-c", "cat >/dev/null; sleep 1; echo A plan"]))
    graph.add_node("assess", lambda _: {})
    for draft, review in zip(drafts, reviews):
        graph.add_edge(START, draft).add_edge(drafts, review)
    graph.add_edge(reviews, "assess").add_edge("merge", END)
    return graph.add_conditional_edges("assess", lambda run: "merge" if run["calls"] else END, ["merge", END])


def chain(steps: int) -> Any:
    graph: Any = StateGraph(Run)
    graph.add_sequence([(f"s{n}", step("last", ["cat"])) for n in range(steps)])
    return graph.add_edge(START, "s0")


def run(graph: Any, calls: int) -> None:
    with tempfile.TemporaryDirectory() as folder, SqliteSaver.from_conn_string(f"{folder}/run.db") as saver:
        config = {"recursion_limit": calls + 10, "configurable": {"thread_id": "1"}}
        start: Run = {"texts": {"task": "Add caching"}, "calls": 0}
        made = graph.compile(checkpointer=saver).invoke(start, config, durability="sync")["calls"]
    if made != calls:
        sys.exit(f"it made {made} calls, not {calls}")


match sys.argv[1:]:
    case ["compile"]:
        ultra().compile()
    case ["ultra"]:
        run(ultra(), 5)
    case ["chain", steps]:
        run(chain(int(steps)), int(steps))
    case _:
        sys.exit(__doc__)
