name: the stronger plan is amended, after the review that the judge asks for
task: Add caching
answers:
  review: { claude: "Cache for 60 s, then expire" }
  amend:
    claude: { json: { edits: [{ find: 60 s, replace: 5 min }] } }
verdicts:
  assess: [{ needs_another_pass: 0.9 }, { stronger_plan: claude }]
expect:
  path: [draft, assess, review, assess, pick, amend, hand_over_amended, planned]
  agent_calls: 5
  output: Cache for 5 min, then expire
---
name: edits that do not fit get a repair, and then the plans are merged
task: Add caching
answers:
  draft: { codex: one and one }
  amend:
    codex: { json: { edits: [{ find: one, replace: two }] } }
  merge: { codex: The merged plan }
verdicts:
  assess: { stronger_plan: tie, finalizer: codex }
expect:
  agent_calls: 5
  prompts:
    - { stage: amend, call: 2, has: [more than once] }
  output: The merged plan
---
name: a review returns edits, and an agent that is left behind keeps its plan
task: Add caching
agents: [codex, claude, glm]
answers:
  draft: { "*": "# Plan\n- Cache for 60 s" }
  review:
    codex: { text: I took the shorter time., json: { edits: [{ find: 60 s, replace: 10 s }] } }
    claude: { text: "# Plan\n- Cache for ever", json: { edits: [] } }
    glm: { after: 500, json: { edits: [{ find: 60 s, replace: 1 s }] } }
  amend: { codex: { json: { edits: [] } } }
verdicts:
  assess: [{ needs_another_pass: 0.9 }, { stronger_plan: codex }]
expect:
  output: "# Plan\n- Cache for 10 s"
  prompts:
    - { stage: review, has: [Give your revision as edits] }
    - { stage: amend, has: [Cache for ever], lacks: [Cache for 1 s] }
