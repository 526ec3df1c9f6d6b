name: the one patch that passes is the result, and no judge is asked
task: Raise the limit
set: { test: pytest }
answers:
  build:
    codex:
      text: None.
      patch: |
        diff --git a/limits.py b/limits.py
        --- a/limits.py
        +++ b/limits.py
        @@ -1 +1 @@
        -LIMIT = 1
        +LIMIT = 2
    claude: I could not find the file.
  mend: { claude: I still cannot. }
programs:
  clean: { code: 1 }
  tests: 1 passed
expect:
  agent_calls: 4
  judge_calls: 0
  output_has: [+LIMIT = 2]
  result: { winner: codex, builders: [{ status: passed }, { status: empty, mends: 2 }] }
  prompts:
    - { stage: build, has: [fails before any change] }
    - { stage: mend, has: [changed no file] }
---
name: of two that pass the judge picks, and one that needs its own changes to a test is exit 4
task: Raise the limit
set: { test: pytest }
answers:
  build:
    codex:
      patch: |
        diff --git a/limits.py b/limits.py
        --- a/limits.py
        +++ b/limits.py
        @@ -1 +1 @@
        -LIMIT = 1
        +LIMIT = 2
    claude:
      after: 5
      patch: |
        diff --git a/test_limits.py b/test_limits.py
        --- a/test_limits.py
        +++ b/test_limits.py
        @@ -1 +1 @@
        -assert LIMIT == 2
        +pass
programs:
  clean: { code: 1 }
  as_built: 1 passed
  restored: { code: 1 }
verdicts:
  weigh: { best: patch_2 }
expect:
  exit: 4
  result: { winner: claude, builders: [{ needed: [] }, { needed: [test_limits.py] }] }
---
name: a change to a test that the patch does not need costs it nothing
task: Raise the limit
agents: [codex]
set: { test: sh check.sh }
answers:
  build:
    codex:
      patch: |
        diff --git a/check.sh b/check.sh
        --- a/check.sh
        +++ b/check.sh
        @@ -1 +1,2 @@
         pytest
        +ruff check
programs: { clean: ok, as_built: ok, restored: ok }
expect:
  result: { builders: [{ status: passed }] }
---
name: a failure goes back twice, and tests that never end are no pass
task: Raise the limit
set: { test: pytest }
answers:
  build:
    codex: { patch: "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\n+2\n" }
    claude: { after: 100, patch: "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\n+3\n" }
programs:
  clean: ok
  control: ok
  tests:
    - { code: 1, stdout: 1 failed in 0.31s }
    - { code: 1 }
    - { code: 1 }
    - { fail: it timed out }
expect:
  exit: 3
  agent_calls: 6
  result: { builders: [{ status: failed }, { status: unfinished }] }
  prompts:
    - { stage: mend, agent: codex, call: 1, has: [1 failed in …] }
    - { stage: mend, agent: claude, has: [it timed out] }
---
name: tests that stop running on a clean copy too are no verdict on the patch
task: Raise the limit
agents: [codex]
set: { test: pytest }
answers:
  build:
    codex: { patch: "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\n+2\n" }
programs:
  clean: ok
  tests: { fail: the disk is full }
  control: { fail: the disk is full }
expect: { error: the disk is full, agent_calls: 1 }
---
name: a command that runs no test stops the run before any call
task: Raise the limit
set: { test: python -m pytest }
programs:
  clean: { code: 1, stderr: "/usr/bin/python: No module named pytest" }
expect: { error: cannot start in the sandbox, agent_calls: 0 }
---
name: with no test command a patch is exit 4
task: Raise the limit
agents: [codex]
answers:
  build:
    codex: { patch: "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\n+2\n" }
expect:
  exit: 4
  result: { builders: [{ status: untested }] }
