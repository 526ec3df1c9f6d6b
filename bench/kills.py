"""Kills real runs at random moments and resumes each: python3 bench/kills.py [RUNS [SEED]]

Linux only, since it reads /proc to see what is left running.
"""

from __future__ import annotations

import json
import random
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import jev
from common import BINARY, Scratch, agents, build, scratch

# An agent whose run has died stays for good, with a child, as a real one that is thinking would.
AGENT = """
case $(cat) in *'{"objections"'*) block='{"objections": []}' ;; esac
echo >>"$HOME/calls"
sleep 0.05
kill -0 $PPID 2>/dev/null || sleep 600
printf '# A plan\\n%s\\n' "$block"
"""
CALLS = {"fast": 3, "balanced": 3, "ultra": 5, "debate": 5, "claim-checks": 5}


def left_running(s: Scratch) -> int:
    def is_ours(process: Path) -> bool:
        try:
            environment = (process / "environ").read_bytes()
            return b"JEV_PLANNER_CALL" in environment and f"HOME={s.env['HOME']}\0".encode() in environment
        except OSError:
            return False

    return sum(is_ours(process) for process in Path("/proc").glob("[0-9]*"))


def journal(s: Scratch) -> str:
    return "".join(path.read_text() for path in s.repo.glob(".jev-planner/*/journal.jsonl"))


def trial(s: Scratch, mode: str, delay: float) -> Counter[str]:
    s.agent(AGENT)
    command: list[str | Path] = [BINARY, "--mode", mode, *agents(2), "Add caching"]
    run = subprocess.Popen(command, cwd=s.repo, env=s.env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while "\n" not in journal(s):
        time.sleep(0.001)
    time.sleep(delay)
    run.kill()
    killed = run.wait() != 0
    time.sleep(0.1)
    orphans, calls = left_running(s), s.write("../calls", "")
    recorded = sum('"outcome":{"answer"' in line for line in journal(s).split("\n")[:-1])

    result = json.loads(s.measure([BINARY, "resume", "--json"]).stdout)
    time.sleep(0.05)
    return Counter({
        "runs killed": killed,
        "of them, left agents behind": orphans > 0,
        "wrong results": (result["plan"], result["cost"]["agentCalls"]) != ("# A plan", CALLS[mode]),
        "recorded calls repeated": len(calls.read_text()) + recorded - CALLS[mode],
        "processes left after resume": left_running(s),
    })


def main() -> None:
    wanted, seed = [*map(int, sys.argv[1:]), *(200, 1)[len(sys.argv) - 1 :]]
    build()
    judge, rng, totals = jev.serve(), random.Random(seed), Counter[str]()
    while totals["runs killed"] < wanted:
        with scratch() as s:
            s.env |= judge
            totals.update(trial(s, rng.choice(list(CALLS)), rng.uniform(0, 0.2)))
    for what, count in totals.items():
        print(f"{what}: {int(count)}")
    sys.exit(any(list(totals.values())[2:]))


if __name__ == "__main__":
    main()
