"""What the benchmarks share: the release binary, a scratch repository, and measuring a process."""

from __future__ import annotations

import json
import os
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
BINARY = PROJECT / "target/release/jev-planner"


@dataclass
class Sample:
    seconds: float
    mib: float
    code: int
    stdout: str
    stderr: str
    cpu: float = 0
    """In seconds, with that of the programs that it started."""

    def __str__(self) -> str:
        took = f"{self.seconds * 1000:.1f} ms" if self.seconds < 0.1 else f"{self.seconds:.2f} s"
        return f"{took}, {self.mib:.1f} MiB"


@dataclass
class Scratch:
    """A git repository and a cleared environment. It is under target/, so its disk is a real one."""

    repo: Path
    env: dict[str, str]

    def write(self, name: str, text: str) -> Path:
        path = self.repo / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def agent(self, script: str, dialect: str = "text") -> None:
        """Declares the provider `stub`, which is this shell script."""
        path = self.write("../stub.sh", script)
        entry = f'cli stub program="sh" dialect={dialect} {{ args {json.dumps(str(path))}; resume "resumed" }}'
        self.write("../.config/jev-planner/providers.kdl", entry)

    def measure(self, command: Sequence[str | Path], runs: int = 1, expect: int = 0, memory: bool = True) -> Sample:
        """The median wall time and the highest peak memory. GNU time gives the memory."""
        gnu_time = shutil.which("gtime") or shutil.which("time")
        if gnu_time is None:
            raise SystemExit("GNU time is needed; install the package `time`")
        samples = []
        for _ in range(runs):
            began, cpu_before = time.perf_counter(), cpu_of_children()
            done = subprocess.run(
                [gnu_time, "-f", "\n%M", *command] if memory else command,
                cwd=self.repo, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=900,
            )
            seconds = time.perf_counter() - began
            if done.returncode != expect:
                raise SystemExit(f"{command} exited with {done.returncode}:\n{done.stderr[-2000:]}")
            mib = int(done.stderr.split()[-1]) / 1024 if memory else 0
            samples.append(Sample(seconds, mib, done.returncode, done.stdout, done.stderr, cpu_of_children() - cpu_before))
        return summary(samples)


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def summary(samples: list[Sample]) -> Sample:
    return replace(
        samples[-1],
        seconds=statistics.median(s.seconds for s in samples),
        cpu=statistics.median(s.cpu for s in samples),
        mib=max(s.mib for s in samples),
    )


def build() -> None:
    subprocess.run(["cargo", "build", "--release", "--locked", "--quiet"], cwd=PROJECT, check=True)


@contextmanager
def scratch(parent: Path = PROJECT / "target") -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory(dir=parent) as home:
        repo = Path(home) / "repo"
        repo.mkdir()
        env = {"PATH": os.environ["PATH"], "HOME": home, "TMPDIR": home}
        subprocess.run(["git", "init", "-q"], cwd=repo, env=env, check=True)
        yield Scratch(repo, env)


def chain(stages: int) -> str:
    """A workflow that pipes the task through `cat` this many times."""
    steps = "".join(f'    exec s{n} "cat" stdin="Step {{{{ task }}}}" into=last\n' for n in range(stages))
    return f'workflow chain {{\n{steps}    finish done output="{{{{ last.stdout }}}}"\n}}\n'


def agents(count: int) -> list[str]:
    return ["--agents", ",".join(f"stub:a{n}" for n in range(count))]
