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
  path: [review, distinguish, report, blocked]
  exit: 3
  output_has: [1 finding of the 2 raised, "Severe: SQL injection, at `api.py:1`", "Probability 0.2, severe: Far too slow"]
  result: { findings: [{ area: security, probability: 0.95, file: api.py, line: 1 }] }
---
name: one defect is one finding, and it keeps the highest severity
answers:
  security: { "*": { json: { findings: [{ title: Limit doubled, place: "src/limits.py:2", severity: minor, evidence: a }] } } }
  correctness: { "*": { json: { findings: [{ title: Twice as many get in, place: "limits.py:2", severity: minor, evidence: b }] } } }
  tests: { "*": { json: { findings: [{ title: limit doubled., place: "src/limits.py line 2", severity: severe, evidence: c }] } } }
verdicts:
  sift: { real_1: 0.7, real_2: 0.9 }
  compare: { repeats: F1 }
expect:
  exit: 3
  result:
    findings: [{ title: Limit doubled, severity: severe, evidence: "a\n\nc" }]
    repeats: [{ title: Twice as many get in, same_as: Limit doubled }]
---
name: if the judge cannot compare the findings, all are shown
answers:
  inspect:
    "*":
      json:
        findings:
          - { title: One, place: "src/limits.py:2", severity: minor, evidence: a }
          - { title: Two, place: "src/limits.py:2", severity: minor, evidence: b }
verdicts: { sift: { real: 0.9 }, compare: { fail: overloaded } }
expect: { output_has: [2 findings of the 2 raised] }
---
name: with no findings the judge is not asked
answers:
  inspect: { "*": { json: { findings: [], unreviewed: N/A } } }
expect: { agent_calls: 3, judge_calls: 0, result: { outcome: passed } }
---
name: a specialist who could not review is no pass
answers:
  inspect: { "*": { json: { findings: [], unreviewed: The files would not open } } }
expect: { exit: 4, output_has: ["`src/limits.py`: The files would not open"] }
---
name: a specialist whose answer stays unreadable never passes the change
answers:
  inspect: { "*": Looks good to me }
expect: { error: still unusable after one repair }
