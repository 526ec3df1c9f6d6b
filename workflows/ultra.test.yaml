name: it reviews before it judges, and always merges
verdicts:
  assess: { stands_alone: 0.99 }
expect:
  path: [draft, review, assess, conclude, planned]
  agent_calls: 5
  judge_calls: 1
  result: { cost: { synthesized: true } }
---
name: one more pass on request
verdicts:
  assess: { needs_another_pass: 0.66 }
expect:
  path: [draft, review, assess, review, assess, conclude, planned]
  agent_calls: 7
---
name: no review rounds
set: { review_rounds: 0 }
expect:
  path: [draft, assess, conclude, planned]
---
name: finalizer none keeps the stronger plan
set: { finalizer: none }
verdicts:
  assess: { stronger_plan: claude }
expect:
  agent_calls: 4
  result: { finalizer: claude, selected: true }
---
name: paths that the repository lacks are pointed out
files: { src/limiter.py: "" }
answers:
  draft: { codex: "Edit `src/limitter.py:12` and/or see https://example.com/a.html" }
expect:
  prompts:
    - stage: revise
      has: ["- `src/limitter.py` (it does have `src/limiter.py`)"]
      lacks: ["- `and/or`", "- `example.com"]
---
name: a lost conversation starts afresh with the whole prompt
task: Add rate limiting
answers:
  revise: { codex: [{ lost: true }, Revised] }
expect:
  agent_calls: 5
  prompts:
    - { stage: revise, agent: codex, call: 1, lacks: [Add rate limiting] }
    - { stage: revise, agent: codex, call: 2, has: [Add rate limiting] }
---
name: a debate takes the first review's place
set: { review_mode: debate }
answers:
  critique: { "*": { json: { objections: [] } } }
expect:
  path: [draft, argue, assess, conclude, planned]
