name: a disputed claim goes to a reader who neither raised it nor wrote the plan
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
  agent_calls: 9
  result:
    debate: { claimChecks: ran, disputes: [{ check: { checker: sol, result: refute } }] }
---
name: with nothing disputed, nothing is checked
answers:
  critique: { "*": { json: { objections: [] } } }
expect:
  agent_calls: 5
  result: { debate: { claimChecks: ran } }
---
name: with one reader, the checks are skipped
agents: [codex, openai]
answers:
  critique: { "*": { json: { objections: [] } } }
expect:
  result: { debate: { claimChecks: skipped } }
