"""What a call's copy and a confined command cost: python3 bench/copies.py [FOLDER]

With FOLDER it works on that folder's disk, such as one that can share blocks.
"""

from __future__ import annotations

import json
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

from common import BINARY, PROJECT, Scratch, agents, build, scratch

FILES = 50_000
BUILDERS = 5
COMMANDS = 200
TASK = "Add caching"


def fill(s: Scratch, files: int, mean_bytes: int) -> None:
    rng = random.Random(1)
    for n in range(files):
        s.write(f"src/part{n // 100}/file{n}.py", rng.randbytes(int(rng.expovariate(2 / mean_bytes))).hex())
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0", "-c", "core.compression=0"]
    for command in (["add", "-A"], ["commit", "-qm", "Files"]):
        subprocess.run([*git, *command], cwd=s.repo, env=s.env, check=True)


def declare_builder(s: Scratch, *command: str) -> None:
    words = " ".join(json.dumps(word) for word in command[1:])
    entry = f'cli stub program={json.dumps(command[0])} {{ args {words} "{{{{ run_server }}}}" writes=#true }}'
    s.write("../.config/jev-planner/providers.kdl", entry)


def longest_call(s: Scratch) -> float:
    """In seconds, in the latest run. A call's time includes its copy."""
    journal = max((s.repo / ".jev-planner").glob("2*")) / "journal.jsonl"
    lines = [json.loads(line) for line in journal.read_text().splitlines()]
    started = {line["call"]: line["at"] for line in lines if line.get("type") == "started"}
    return float(max(line["at"] - started[line["call"]] for line in lines if line.get("type") == "outcome")) / 1000


def copies(s: Scratch, count: int) -> tuple[float, float]:
    """Seconds for that many copies at once: ours, each with a confined command, and those of `cp -r`."""
    stages = "".join(f'exec e{n} "true" on=""\n' for n in range(count))
    s.write("../copies.kdl", f"workflow copies {{ parallel all {{\n{stages}}}\nfinish done }}")
    ours, theirs = [], []
    for _ in range(3):
        subprocess.run(["sync"], check=True)
        s.measure([BINARY, "-w", "../copies.kdl", TASK], memory=False)
        ours.append(longest_call(s))
        subprocess.run(["sync"], check=True)
        at_once = "".join(f"cp -r --reflink=never src ../cp{n} & " for n in range(count))
        theirs.append(s.measure(["sh", "-c", f"{at_once}wait"], memory=False).seconds)
        s.measure(["sh", "-c", "rm -r ../cp?"], memory=False)
    return statistics.median(ours), statistics.median(theirs)


def whole_build(s: Scratch) -> str:
    declare_builder(s, "sh", "-c", "cat >/dev/null; echo new >src/new.py; echo None.")
    return str(s.measure([BINARY, "build", *agents(BUILDERS), "--judge", "a0", "--test", "test -e src/new.py", TASK]))


def confined_command(s: Scratch) -> str:
    declare_builder(s, sys.executable, str(Path(__file__).resolve()), "--be-an-agent")
    s.write("../time.kdl", 'workflow time { ask a agent=a0 text=Go writes=#true into=a; finish f output="{{ a.prose }}" }')
    return s.measure([BINARY, "-w", "../time.kdl", *agents(1), TASK], memory=False).stdout.strip()


def be_an_agent(run_server: list[str]) -> None:
    """Uses the tool `run` as a CLI would, and prints the median time."""
    server = subprocess.Popen(run_server, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def send(message: dict[str, object]) -> str:
        assert server.stdin and server.stdout
        print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
        return str(server.stdout.readline()) if "id" in message else ""

    us = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
    send({"id": 0, "method": "initialize", "params": us})
    send({"method": "notifications/initialized"})
    times = []
    for n in range(1, COMMANDS + 1):
        began = time.perf_counter()
        said = send({"id": n, "method": "tools/call", "params": {"name": "run", "arguments": {"command": "true"}}})
        times.append(time.perf_counter() - began)
        assert "Exit code 0" in said, said
    print(f"{statistics.median(times) * 1000:.0f} ms")


def main(parent: Path) -> None:
    build()
    print("| Work | Takes | `cp -r` | Ratio |\n| --- | --- | --- | --- |")
    for files, mean_bytes in [(2_000, 500_000), (FILES, 6_000)]:
        with scratch(parent) as s:
            fill(s, files, mean_bytes)
            for count in (1, BUILDERS):
                ours, theirs = copies(s, count)
                size = f"{files:,} files, {files * mean_bytes / 1e6:,.0f} MB"
                print(f"| {count} at once, of {size} | {ours:.2f} s | {theirs:.2f} s | {ours / theirs:.2f}× |", flush=True)
            if files == FILES:
                print(f"| `build` with {BUILDERS} builders there | {whole_build(s)} | | |")
                print(f"| a confined command there | {confined_command(s)} | | |")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--be-an-agent"]:
        be_an_agent(sys.argv[2:])
    else:
        main(Path(sys.argv[1]) if sys.argv[1:] else PROJECT / "target")
