name: the person's comment reaches the next revision
files: { PLAN.md: The old plan }
answers:
  revise: { codex: [First revision, Second revision] }
decisions:
  approve: [{ choice: revise, comment: Drop step 4 }, approve]
expect:
  path: [load, start, review, revise, approve, decide, revise, approve, decide, approved]
  output: Second revision
  prompts:
    - { stage: revise, call: 2, has: [Drop step 4, First revision] }
---
name: a rejection leaves the plan as it was
files: { PLAN.md: The old plan }
decisions: { approve: reject }
expect: { output: The old plan, exit: 3 }
---
name: the revisions run out
files: { PLAN.md: The old plan }
set: { revisions: 2 }
decisions: { approve: revise }
expect: { agent_calls: 4, exit: 3 }
---
name: with no revisions allowed, there are only the reviews
files: { PLAN.md: The old plan }
set: { revisions: 0 }
expect:
  path: [load, start, review, unapproved]
  exit: 3
