name: a disputed claim goes to a reader who neither raised it nor wrote the plan
workflow: argue.test.kdl
agents: [codex, claude, "codex:sol"]
answers:
  critique:
    codex: { json: { objections: [{ target: claude, claim: There is no Redis, why: I looked, repo: true }] } }
    "*": { json: { objections: [] } }
  reply:
    claude: { text: Revised, json: { replies: [{ id: "codex:claude:C1", decision: reject, reason: There is }] } }
  check:
    sol: { json: { checks: [{ id: D1, result: REFUTE, evidence: "compose.yaml:4" }] } }
expect:
  agent_calls: 8
  result:
    debate: { claimChecks: ran, disputes: [{ check: { checker: sol, result: refute } }] }
---
name: with nothing disputed, nothing is checked
workflow: argue.test.kdl
answers:
  critique: { "*": { json: { objections: [] } } }
expect:
  agent_calls: 4
  result: { debate: { claimChecks: ran } }
---
name: with one reader, the checks are skipped
workflow: argue.test.kdl
agents: [codex]
answers:
  critique: { "*": { json: { objections: [] } } }
expect:
  result: { debate: { claimChecks: skipped } }
