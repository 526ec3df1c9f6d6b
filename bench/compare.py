"""Measures the release binary and LangGraph on the same work: python3 bench/compare.py"""

from __future__ import annotations

import subprocess
import venv
from dataclasses import replace
from pathlib import Path

import editor
import jev
from common import BINARY, PROJECT, Sample, Scratch, agents, build, chain, scratch, summary

PEER_PACKAGES = ["langgraph==1.3.6", "langgraph-checkpoint-sqlite==3.2.0"]
Command = list[str | Path]


def peer() -> Command:
    folder = PROJECT / "target/langgraph"
    if not folder.exists():
        venv.create(folder, with_pip=True)
    subprocess.run([folder / "bin/pip", "install", "-q", "--disable-pip-version-check", *PEER_PACKAGES], check=True)
    return [folder / "bin/python", PROJECT / "bench/peer.py"]


def in_turns(s: Scratch, ours: Command, theirs: Command, turns: int, our_runs: int = 1) -> tuple[Sample, Sample]:
    """Alternates the two, since a shared machine's speed drifts. GNU time adds milliseconds, so memory is taken apart."""
    pairs = [(s.measure(ours, our_runs, memory=False), s.measure(theirs, memory=False)) for _ in range(turns)]
    our_time, their_time = summary([pair[0] for pair in pairs]), summary([pair[1] for pair in pairs])
    return replace(our_time, mib=s.measure(ours, 2).mib), replace(their_time, mib=s.measure(theirs, 2).mib)


def row(work: str, ours: Sample, theirs: Sample) -> None:
    ratios = f"{theirs.seconds / ours.seconds:.1f}× as fast, in {ours.mib / theirs.mib:.0%} of the memory"
    print(f"| {work} | {ours} | {theirs} | {ratios} |", flush=True)


def main() -> None:
    build()
    langgraph = peer()
    print("| Work | jev-planner | LangGraph | Comparison |\n| --- | --- | --- | --- |")
    with scratch() as s:
        s.env |= jev.serve() | {"LANGSMITH_TRACING": "false"}
        row("`check ultra`", *in_turns(s, [BINARY, "check", "ultra"], [*langgraph, "compile"], 11, 5))

        s.write("chain.kdl", chain(1000))
        chained: Command = [BINARY, "-w", "chain.kdl", "--allow-exec", "Add caching"]
        row("1,000 `exec` stages", *in_turns(s, chained, [*langgraph, "chain", "1000"], 5))

        s.agent("cat >/dev/null; sleep 1; echo '# A plan'")
        ours, theirs = in_turns(s, [BINARY, "--mode", "ultra", *agents(2), "Add caching"], [*langgraph, "ultra"], 5)
        print(f"| `ultra`, 1 s agents | {ours} | {theirs} | {ours.seconds / 3 - 1:.1%} over the critical path of 3 s |")

        for request, seconds in editor.timings(s).items():
            print(f"| `lsp` on `ultra`: {request} | {seconds * 1000:.1f} ms | | |", flush=True)

        s.repo = PROJECT
        # The scratch home lies inside the project, and a folder above the home is no repository.
        s.env["HOME"] = "/nonexistent"
        tests = s.measure([BINARY, "test", "workflows"], 15)
        count = int(tests.stdout.splitlines()[-1].split()[0])
        print(f"| `test workflows` | {tests} | | {count} scenarios, {count / tests.seconds:.0f} a second |")


if __name__ == "__main__":
    main()
