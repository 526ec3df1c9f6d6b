"""Makes an evaluation of ReviewBench's golden files: one repository with all their commits, and evals.yaml in it.

python3 scripts/reviewbench.py ReviewBench/golden cases && cd cases && jev-planner eval evals.yaml --dry-run
"""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]

SEVERITIES = ["low", "medium", "high"]


class Unusable(Exception):
    pass


def git(folder: Path, *args: str) -> str:
    ran = subprocess.run(["git", "-C", folder, *args], capture_output=True, text=True, errors="replace")
    if ran.returncode != 0:
        raise Unusable(ran.stderr.strip() or f"git {args[0]} failed")
    return ran.stdout


def fetch(folder: Path, url: str, commits: list[str]) -> None:
    if not all(re.fullmatch("[0-9a-f]{40}", commit) for commit in commits):
        raise Unusable("its base or head is no commit id")
    # The refs keep git from pruning them.
    git(folder, "fetch", "--quiet", "--no-tags", "--", url, *(f"{commit}:refs/cases/{commit}" for commit in commits))


def case(golden: Json, folder: Path, host: str, least: str) -> Json:
    pr = golden["pr"]
    fetch(folder, f"{host}/{pr['repo'].removeprefix('https://github.com/')}", [pr["base"], pr["head"]])
    change = f"{pr['base']}...{pr['head']}"
    present = git(folder, "ls-tree", "-r", "-z", "--name-only", pr["head"])
    changed = git(folder, "diff", "-z", "--name-only", change)
    files = set((present + changed).split("\0"))
    findings = [
        {"file": finding["file"], "description": finding["message"], "real": finding["tp_fp"] == "tp"}
        for finding in golden["findings"]
        if finding["file"] in files
        and (finding["tp_fp"] != "tp" or SEVERITIES.index(finding["severity"]) >= SEVERITIES.index(least))
    ]
    if not findings:
        raise Unusable("it has no finding that is severe enough, in a file of its commits")
    return {"name": golden["pr_key"], "change": change, "findings": findings}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("golden", type=Path, help="the folder of golden files")
    parser.add_argument("cases", type=Path, help="where to make the repository")
    parser.add_argument("--severity", choices=SEVERITIES, default="low", help="leave out milder true findings")
    parser.add_argument("--host", default="https://github.com", help="where the repositories are")
    args = parser.parse_args()

    args.cases.mkdir(parents=True, exist_ok=True)
    git(args.cases, "init", "--quiet")
    cases = []
    for path in sorted(args.golden.glob("*.json")):
        try:
            cases.append(case(json.loads(path.read_bytes()), args.cases, args.host, args.severity))
        except Unusable as why:
            print(f"{path.stem} is left out: {why}", file=sys.stderr)
    if not cases:
        sys.exit(f"no file in {args.golden} makes a case")
    # JSON is YAML too.
    text = json.dumps({"variants": {"review": {"workflow": "pr-review"}}, "cases": cases}, indent=2, ensure_ascii=False)
    (args.cases / "evals.yaml").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
