name: the first draft that stands alone stops the others
answers:
  draft:
    codex: { text: Slow plan, after: 180 }
    claude: { text: Quick plan, after: 70 }
verdicts:
  assess_alone: { stands_alone: 0.5 }
expect:
  path: [draft, select, hand_over, planned]
  agent_calls: 2
  judge_calls: 1
  output: Quick plan
  result: { finalizer: claude, selected: true, cost: { dropped: [codex], synthesized: false } }
---
name: a later draft can be accepted
answers:
  draft:
    codex: { text: Slow plan, after: 180 }
    claude: { text: Quick plan, after: 70 }
verdicts:
  assess_alone: [{ stands_alone: 0.49 }, { stands_alone: 0.9 }]
expect:
  output: Slow plan
  result: { cost: { dropped: [] } }
---
name: with none accepted, the drafts are merged and never reviewed
verdicts:
  weigh: { stands_alone: 0.2, needs_another_pass: 0.99 }
answers:
  merge: { "*": Merged plan }
expect:
  path: [draft, assess, merge, planned]
  agent_calls: 3
  judge_calls: 3
  output: Merged plan
---
name: a debate is refused
set: { review_mode: debate }
expect: { error: fast mode has no review, exit: 2 }
