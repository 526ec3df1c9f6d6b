name: a claim is looked up before the judge rules on it
answers:
  critique:
    codex: { json: { objections: [{ target: claude, claim: Nothing is cached, why: I looked, repo: true }] } }
    claude: { json: { objections: [] } }
  reply:
    claude: { text: Revised, json: { replies: [{ id: "codex:claude:C1", decision: reject, reason: It is }] } }
  check:
    claude: { json: { checks: [{ id: D1, result: confirm, evidence: "app.py:4" }] } }
expect:
  agent_calls: 7
  prompts:
    - { stage: merge, has: ["app.py:4"] }
  result: { debate: { claimChecks: ran } }
