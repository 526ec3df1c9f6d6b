name: the trial edits the plan, which says how our own run of the tests ended
task: Add caching
set: { test: pytest }
answers:
  draft: { "*": "# Plan\n- Cache for 60 s" }
  review: { "*": { json: { edits: [] } } }
  amend: { codex: { json: { edits: [] } } }
  try:
    codex:
      text: All the tests pass.
      json: { edits: [{ find: 60 s, replace: "60 s, by a monotonic clock" }] }
      patch: "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\n+2\n"
verdicts:
  assess: [{ needs_another_pass: 0.9 }, { stronger_plan: codex }]
  size_up: { plain: 0.2 }
programs:
  clean: 9 passed
  tests: { code: 1, stdout: 1 failed }
expect:
  agent_calls: 6
  output_has: [by a monotonic clock, "## Trial", The patch fails the tests. Before it, 1 failed]
  result: { trial: { status: failed } }
---
name: a plain task is not tried, and edits that do not fit lead to a merge
task: Raise the limit
answers:
  amend: { codex: { json: { edits: [{ find: absent, replace: "" }] } } }
  merge: { codex: The merged plan }
verdicts:
  size_up: { plain: 0.9 }
expect:
  agent_calls: 5
  output_has: [The merged plan, Nothing was built or run]
