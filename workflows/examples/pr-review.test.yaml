name: a severe finding that holds up blocks the change
task: |
  --- a/api.py
  +++ b/api.py
  @@ -0,0 +1 @@
  +db.execute(f"select * from users where name = '{name}'")
answers:
  security:
    "*": { json: { findings: [{ title: SQL injection, place: "api.py:1", severity: severe, evidence: name is pasted in }] } }
  correctness:
    "*": { json: { findings: [{ title: Far too slow, place: "api.py:1", severity: severe, evidence: a guess }] } }
  tests: { "*": { json: { findings: [] } } }
verdicts:
  sift: { real_1: 0.95, real_2: 0.2 }
expect:
  path: [specialists, sift, report, blocked]
  exit: 3
  output_has: [1 finding of the 2 raised, SQL injection]
  result: { findings: [{ area: security, probability: 0.95 }] }
---
name: with no findings the judge is not asked
answers:
  inspect: { "*": { json: { findings: [] } } }
expect: { agent_calls: 3, judge_calls: 0, result: { outcome: passed } }
---
name: a specialist whose answer stays unreadable never passes the change
answers:
  inspect: { "*": Looks good to me }
expect: { error: still unusable after one repair }
