name: a demanding task goes to ultra
verdicts:
  size: { demanding: 0.8 }
expect:
  path: [size, thorough, planned]
  result: { cost: { mode: ultra } }
---
name: a small one goes to fast
verdicts:
  size: { demanding: 0.1 }
  assess_alone: { stands_alone: 0.9 }
expect:
  path: [size, quick, planned]
  result: { cost: { mode: fast, judgeCalls: 2 } }
