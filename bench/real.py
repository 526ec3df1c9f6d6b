"""Speed on real prose and real source, each beside its yardstick: python3 bench/real.py [NAME…]

The material is the source of this project's dependencies, which Cargo has downloaded. It needs `rg`.
"""

from __future__ import annotations

import json
import random
import shutil
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import jev
from common import BINARY, PROJECT, Sample, Scratch, agents, build, scratch, summary

TURNS = 5
GIT = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]


@cache
def material(suffix: str) -> list[tuple[str, str]]:
    """The dependencies' files of this kind, each with a path from its crate's name, in a fixed order."""
    version = subprocess.run(["rustc", "--print", "host-tuple"], capture_output=True, text=True, check=True)
    command = ["cargo", "metadata", "--locked", "--format-version=1", "--filter-platform", version.stdout.strip()]
    metadata = json.loads(subprocess.run(command, cwd=PROJECT, capture_output=True, check=True).stdout)
    crates = sorted(Path(package["manifest_path"]).parent for package in metadata["packages"] if package["source"])
    return [
        (str(path.relative_to(crate.parent)), path.read_text(errors="replace"))
        for crate in crates
        for path in sorted(crate.rglob(f"*{suffix}"))
        if path.is_file() and path.stat().st_size < 200_000
    ]


def commit(s: Scratch, message: str) -> str:
    subprocess.run([*GIT, "add", "-A"], cwd=s.repo, env=s.env, check=True)
    subprocess.run([*GIT, "commit", "-qm", message], cwd=s.repo, env=s.env, check=True)
    return subprocess.run(["git", "rev-parse", "HEAD"], cwd=s.repo, capture_output=True, text=True).stdout.strip()


def in_turns(first: Callable[[], Sample], second: Callable[[], Sample], turns: int = TURNS) -> tuple[Sample, Sample]:
    pairs = [(first(), second()) for _ in range(turns)]
    return summary([pair[0] for pair in pairs]), summary([pair[1] for pair in pairs])


class SearchingModel(BaseHTTPRequestHandler):
    """A scripted chat API that calls `search` once, and notes how long the result takes to come."""

    pattern = ""
    asked = 0.0
    waited = 0.0

    def do_POST(self) -> None:
        arrived = time.perf_counter()
        last = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][-1]
        delta: dict[str, Any] = {"content": "Done."}
        if last["role"] == "tool":
            SearchingModel.waited = arrived - SearchingModel.asked
        else:
            function = {"name": "search", "arguments": json.dumps({"pattern": self.pattern})}
            delta = {"tool_calls": [{"index": 0, "id": "one", "type": "function", "function": function}]}
        choice = {"index": 0, "delta": delta, "finish_reason": "stop" if "content" in delta else "tool_calls"}
        body = f"data: {json.dumps({'choices': [choice]})}\n\ndata: [DONE]\n\n".encode()
        SearchingModel.asked = time.perf_counter()
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/event-stream\r\n\r\n" + body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def search(s: Scratch) -> None:
    files = material(".rs")
    for name, text in files:
        s.write(name, text)
    commit(s, "Source")
    server = ThreadingHTTPServer(("127.0.0.1", 0), SearchingModel)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    s.write("../.config/jev-planner/providers.kdl", f'chat local url="http://127.0.0.1:{server.server_port}" model=m')
    flow = s.write("../one.kdl", 'workflow one { ask a text="{{ task }}" into=x; finish done }')
    megabytes = sum(len(text) for _, text in files) // 10**6
    # Each has few matches, so that neither side can stop early.
    for pattern in ["fn create_patch", r"impl\s+\w+Visitor\s+for"]:
        SearchingModel.pattern = pattern
        ours, theirs = [], []
        for _ in range(TURNS):
            s.measure([BINARY, "-w", flow, "--agents", "local", "Find the function"])
            ours.append(SearchingModel.waited)
            theirs.append(s.measure(["rg", "--smart-case", "-n", pattern, "."], memory=False).seconds)
        took, yardstick = statistics.median(ours), statistics.median(theirs)
        work = f"`search` for `{pattern}` in {len(files):,} files of {megabytes} MB"
        print(f"| {work} | {took * 1000:.0f} ms | `rg`: {yardstick * 1000:.0f} ms | {took / yardstick:.1f}× |")


def long_plans(s: Scratch) -> None:
    texts = [text for name, text in material(".md") if len(text) >= 10_000 and "readme" in name.lower()]
    s.write("src/api.py", "")
    # Each call gets another text, so that the report has the most to compare.
    s.agent('cat >/dev/null; for f in "$HOME"/plans/*.md; do mv "$f" "$f.$$" 2>/dev/null && exec cat "$f.$$"; done')

    def ultra(length: int) -> Sample:
        for number, text in enumerate(texts[:12]):
            s.write(f"../plans/{number:02}.md", text[:length])
        return s.measure([BINARY, "--mode", "ultra", *agents(2), "Add caching"])

    long, tiny = in_turns(lambda: ultra(10_000), lambda: ultra(100), 3 * TURNS)
    print(
        f"| `ultra` with plans of 10 kB | {long.cpu * 1000:.0f} ms of CPU | of 100 bytes: {tiny.cpu * 1000:.0f} ms"
        f" | {long.cpu / tiny.cpu:.1f}× |"
    )


def large_change(s: Scratch) -> None:
    s.write("README.md", "A project\n")
    s.agent("cat >/dev/null; printf 'Sound.\\n```json\\n{\"findings\": []}\\n```\\n'")
    files = random.Random(1).sample(material(".rs"), 3000)

    def diff_of(size: int) -> Path:
        text = ""
        for name, content in files:
            lines = content.splitlines()
            if lines and len(text) < size:
                text += f"diff --git a/{name} b/{name}\nnew file mode 100644\n--- /dev/null\n+++ b/{name}\n"
                text += f"@@ -0,0 +1,{len(lines)} @@\n" + "".join(f"+{line}\n" for line in lines)
        return s.write(f"../{size}.diff", text)

    def review(diff: Path) -> Sample:
        return s.measure([BINARY, "-w", "pr-review", *agents(3), "--max-calls", "2000", "--file", diff])

    large_diff, small_diff = diff_of(12_000_000), diff_of(1_200_000)
    large, small = in_turns(lambda: review(large_diff), lambda: review(small_diff), 3)
    print(
        f"| `pr-review` of 12 MB | {large.cpu:.2f} s of CPU, {large.mib:.0f} MiB"
        f" | of 1.2 MB: {small.cpu:.2f} s, {small.mib:.0f} MiB | {large.cpu / small.cpu:.1f}× |"
    )


def evaluation(s: Scratch) -> None:
    rng = random.Random(1)
    files = material(".rs")[:3000]
    for name, text in files:
        s.write(name, text)
    commits = [commit(s, "Source")]
    for number in range(20):
        for name, text in rng.sample(files, 30):
            s.write(name, f"{text}// Change {number}\n")
        commits.append(commit(s, f"Change {number}"))
    s.agent("cat >/dev/null; echo '- Edit `src/lib.rs`.'")
    cases = [{"name": f"case {n}", "task": f"Add caching {n}", "reference": id} for n, id in enumerate(commits[1:])]
    variants = {"solo": {"workflow": "solo", "agents": {"a": {"provider": "stub"}}}}
    suite = s.write("evals.yaml", json.dumps({"variants": variants, "cases": cases}))
    unpack = 'for c; do mkdir ../out && git archive "$c" | tar -x -C ../out && rm -r ../out; done'

    def evaluate() -> Sample:
        shutil.rmtree(s.repo / ".jev-planner", ignore_errors=True)
        return s.measure([BINARY, "eval", suite, "--no-judge"])

    ours, theirs = in_turns(evaluate, lambda: s.measure(["sh", "-c", unpack, "sh", *commits[:-1]]), 3)
    print(
        f"| `eval`, 20 cases of 3,000 files | {ours.seconds:.1f} s"
        f" | `git archive \\| tar` and `rm -r` for each: {theirs.seconds:.1f} s | {ours.seconds / theirs.seconds:.1f}× |"
    )


def main() -> None:
    build()
    judge = jev.serve()
    print("| Work | Takes | Yardstick | Ratio |\n| --- | --- | --- | --- |")
    for work in (search, long_plans, large_change, evaluation):
        if work.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with scratch() as s:
                s.env |= judge
                work(s)
                sys.stdout.flush()


if __name__ == "__main__":
    main()
