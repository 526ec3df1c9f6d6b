name: a missing step gives exit 3
task: Add caching
answers:
  compare:
    codex: { json: { steps: [{ step: Tests, status: missing, evidence: None is added }], beyond: [] } }
expect:
  exit: 3
  output_has: ["## Missing\n\n- Tests: None is added"]
---
name: a departure and an extra are reported, and pass
task: Add caching
answers:
  compare:
    codex:
      json: { steps: [{ step: Cache, status: departed, evidence: In memory }], beyond: [{ what: A rename }] }
expect:
  exit: 0
  output_has: [Departed from, A rename]
