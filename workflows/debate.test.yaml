name: a rejected objection goes to the judge, the next pass and the merge
answers:
  critique:
    codex:
      json:
        objections:
          - { target: Claude, claim: The cache is per process, why: See app.py, repo: true }
          - { target: claude, claim: No test for bursts, why: Bursts are the point, repo: false }
    claude: { json: { objections: [] } }
  reply:
    claude:
      text: Revised by Claude
      json:
        replies:
          - { id: "codex:claude:C1", decision: reject, reason: It is Redis }
verdicts:
  assess: [{ rulings: unclear, needs_another_pass: 0.9 }, { rulings: author }]
expect:
  path: [draft, argue, assess, review, assess, conclude, planned]
  agent_calls: 8
  prompts:
    - { stage: revise, has: [Disputes to settle, The cache is per process] }
    - { stage: revise, agent: codex, has: [Revised by Claude] }
    - { stage: merge, has: [sided with the author, never answered, No test for bursts] }
  result:
    debate:
      unanswered: ["codex:claude:C2"]
      disputes: [{ id: D1, critics: [codex], rejections: [It is Redis] }]
    verdict: { disputes: [{ id: D1, choice: author }] }
---
name: an objection to oneself is sent back for repair
answers:
  critique:
    codex:
      - json: { objections: [{ target: codex, claim: Mine is wrong, why: It is, repo: false }] }
      - json: { objections: [] }
    claude: { json: { objections: [] } }
expect:
  agent_calls: 6
  prompts:
    - { stage: critique, agent: codex, call: 2, has: ["`objections[0].target` must be one of `claude`"] }
