"""Time and memory at a large size and at a tenth of it, then the refusals: python3 bench/scale.py"""

from __future__ import annotations

import json
import shutil
import subprocess
from collections.abc import Callable

import jev
from common import BINARY, Sample, Scratch, agents, build, chain, scratch

TASK = "Add caching"
ONE_CALL = 'workflow one { ask a text="{{ task }}" into=x; finish done }'


def ultra(s: Scratch, count: int, answer: str) -> Sample:
    s.agent(f"cat >/dev/null; cat {s.write('../answer.md', answer)}")
    return s.measure([BINARY, "--mode", "ultra", *agents(count), TASK], 3)


def many_agents(s: Scratch, count: int) -> Sample:
    return ultra(s, count, "- Edit `src/api.py` and test.\n" * 300)


def long_answers(s: Scratch, kilobytes: int) -> Sample:
    return ultra(s, 2, "- Edit `src/api.py` and test it\n" * (kilobytes * 1000 // 32))


def many_stages(s: Scratch, count: int) -> Sample:
    s.write("chain.kdl", chain(count))
    return s.measure([BINARY, "-w", "chain.kdl", "--allow-exec", TASK])


def many_events(s: Scratch, megabytes: int) -> Sample:
    event = json.dumps({"type": "item.started", "item": {"type": "command_execution", "command": "x" * 900}})
    ending = [{"type": "item.completed", "item": {"type": "agent_message", "text": "Plan"}}, {"type": "turn.completed"}]
    last = "; ".join(f"echo '{json.dumps(line)}'" for line in ending)
    s.agent(f"yes '{event}' | head -n {megabytes * 10**6 // (len(event) + 1)}; {last}", dialect="codex")
    s.write("one.kdl", ONE_CALL)
    return s.measure([BINARY, "-w", "one.kdl", *agents(1), TASK])


def many_files(s: Scratch, count: int) -> Sample:
    for n in range(count):
        s.write(f"src/part{n // 100}/file{n}.py", "")
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
    for command in (["add", "-A"], ["commit", "-qm", "Files"]):
        subprocess.run([*git, *command], cwd=s.repo, env=s.env, check=True)
    return ultra(s, 2, "- Edit `src/part1/fiel100.py`.")


def copy_of_files(s: Scratch, count: int) -> Sample:
    for n in range(count):
        s.write(f"src/part{n // 100}/file{n}.py", "")
    return s.measure(["sh", "-c", "cp -r src ../copy && rm -r ../copy"], 3)


def many_runs(s: Scratch, count: int) -> Sample:
    ultra(s, 2, "- A line of the plan.\n" * 400)
    first = min((s.repo / ".jev-planner").glob("2*"))
    for n in range(4, count + 1):
        copy = first.with_name(f"{first.name}-{n}")
        copy.mkdir()
        shutil.copy(first / "journal.jsonl", copy)
    return s.measure([BINARY, "runs"], 3)


def many_cases(s: Scratch, count: int) -> Sample:
    s.write("src/api.py", "")
    s.agent("cat >/dev/null; echo '- Edit `src/api.py`.'")
    stubs = {name: {"provider": "stub"} for name in ("a", "b")}
    variants = {mode: {"mode": mode, "agents": stubs} for mode in ("solo", "balanced", "ultra")}
    cases = [{"name": f"case {n}", "task": f"{TASK} {n}", "files": ["src/api.py"]} for n in range(count)]
    s.write("evals.yaml", json.dumps({"variants": variants, "cases": cases}))
    return s.measure([BINARY, "eval", "evals.yaml", "--max-calls", "5000"])


SIZES: list[tuple[str, int, Callable[[Scratch, int], Sample]]] = [
    ("`ultra` with {:,} agents", 20, many_agents),
    ("{:,} `exec` stages", 10_000, many_stages),
    ("`ultra` with answers of {:,} kB", 1000, long_answers),
    ("an agent that streams {:,} MB of events", 500, many_events),
    ("`ultra` in a repository of {:,} files", 200_000, many_files),
    ("`cp -r` and `rm -r` of those {:,} files, to compare", 200_000, copy_of_files),
    ("`runs` over {:,} run folders", 1000, many_runs),
    ("`eval` of {:,} cases by three variants", 200, many_cases),
]


def refusals(s: Scratch) -> None:
    s.agent("yes")
    s.write("one.kdl", ONE_CALL)
    s.write("deep.kdl", "a {\n" * 500_000)
    s.write("busy.kdl", 'workflow w { finish f output="{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}" }')
    s.write("long.kdl", "workflow w { set a max-visits=999999999 { then a; then f }; finish f }")
    with s.write("huge.kdl", "").open("w") as huge:
        huge.truncate(10 << 30)
    print("\n| Under 1 GiB of memory and 60 s | Refused in |\n| --- | --- |")
    for what, args, code, reason in [
        ("a workflow of 10 GiB", ["check", "huge.kdl"], 2, "4 MiB"),
        ("500,000 nested blocks", ["check", "deep.kdl"], 2, "32 deep"),
        ("an endless task", ["--file", "/dev/zero"], 2, "16 MiB"),
        ("an endless answer", ["-w", "one.kdl", *agents(1), TASK], 1, "16 MiB"),
        ("a template that loops 10¹⁰ times", ["-w", "busy.kdl", TASK], 2, "too much work"),
        ("a loop of 10⁹ visits", ["-w", "long.kdl", TASK], 1, "stage visits"),
    ]:
        capped = ["timeout", "60", "sh", "-c", 'ulimit -v 1048576; exec "$@"', "sh", str(BINARY), *args]
        sample = s.measure(capped, expect=code)
        if reason not in sample.stdout + sample.stderr:
            raise SystemExit(f"{what}: {sample.stdout}{sample.stderr}")
        print(f"| {what} | {sample} |", flush=True)


def main() -> None:
    build()
    judge = jev.serve()
    print("| Work | At a tenth | At this size |\n| --- | --- | --- |")
    for title, size, work in SIZES:
        samples = []
        for each in (size // 10, size):
            with scratch() as s:
                s.env |= judge
                samples.append(work(s, each))
        print(f"| {title.format(size)} | {samples[0]} | {samples[1]} |", flush=True)
    with scratch() as s:
        refusals(s)


if __name__ == "__main__":
    main()
