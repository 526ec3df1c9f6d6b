name: below the bar there is no review, and an unreviewed plan is never adopted
verdicts:
  assess: { needs_another_pass: 0.64, stands_alone: 0.99, finalizer: claude }
expect:
  path: [draft, assess, conclude, planned]
  agent_calls: 3
  result: { finalizer: claude, selected: null, cost: { reviewRounds: 0, synthesized: true } }
  prompts:
    - { stage: draft, has: [AGENTS.md, CLAUDE.md], lacks: [Scripted answer] }
    - { stage: merge, has: [Choices made, answer of codex, you last wrote it], lacks: [answer of claude] }
---
name: a reviewed plan that stands alone is adopted
answers:
  revise: { claude: Revised by Claude }
verdicts:
  assess:
    - { needs_another_pass: 0.65 }
    - { stands_alone: 0.7, stronger_plan: claude }
expect:
  path: [draft, assess, review, assess, conclude, planned]
  agent_calls: 4
  output: Revised by Claude
  result: { selected: true }
---
name: on a tie, the adopted plan is the finalizer's
verdicts:
  assess:
    - { needs_another_pass: 0.9 }
    - { stands_alone: 0.9, stronger_plan: tie, finalizer: claude }
expect:
  result: { finalizer: claude, selected: true }
---
name: two reviews at most
verdicts:
  assess: { needs_another_pass: 0.9 }
expect: { agent_calls: 7, judge_calls: 3 }
---
name: a straggler is dropped after the grace, and takes no further part
agents: [codex, claude, glm]
answers:
  draft: { codex: { after: 60 }, claude: { after: 80 }, glm: { after: 171 } }
verdicts:
  assess: [{ needs_another_pass: 0.9 }, {}]
expect:
  agent_calls: 6
  result: { cost: { dropped: [glm] }, timings: { totalMs: 170000 } }
---
name: the judge can ask for a debate
set: { review_mode: debate }
answers:
  critique: { "*": { json: { objections: [] } } }
verdicts:
  assess: [{ needs_another_pass: 0.9 }, {}]
expect:
  path: [draft, assess, argue, assess, conclude, planned]
  agent_calls: 5
---
name: a failed agent fails the run
answers:
  draft: { claude: { fail: Credit balance is too low } }
expect: { error: Credit balance is too low, exit: 1, judge_calls: 0 }
