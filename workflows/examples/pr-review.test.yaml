name: a severe finding that holds up blocks the change
task: |
  --- a/api.py
  +++ b/api.py
  @@ -0,0 +1 @@
  +db.execute(f"select * from users where name = '{name}'")
agents: [claude]
answers:
  inspect:
    claude:
      - json: { findings: [{ title: SQL injection, place: "api.py:1", severity: severe, evidence: name is pasted in }] }
      - json: { findings: [{ title: Far too slow, place: "api.py:1", severity: severe, evidence: a guess }] }
      - json: { findings: [] }
verdicts:
  sift: { real_1: 0.95, real_2: 0.2 }
expect:
  path: [conventions, review, weigh, distinguish, rank, report, blocked]
  exit: 3
  output_has: [1 finding of the 2 raised, "Severe: SQL injection, at `api.py:1`", "Probability 0.2, severe: Far too slow"]
  result: { findings: [{ area: correctness, probability: 0.95, file: api.py, line: 1 }] }
---
name: neither a doubt nor an older defect blocks, and both are shown
answers:
  inspect:
    "*":
      json:
        findings:
          - { title: Doubtful, place: "src/limits.py:2", severity: severe, evidence: a }
          - { title: Ancient, place: "src/limits.py:1", severity: severe, evidence: b, older: true }
          - { title: Small and ancient, place: "src/limits.py:1", severity: minor, evidence: c, older: true }
verdicts: { sift: { real: 0.9, real_1: 0.45 } }
expect:
  output_has: ["1. Severe, uncertain: Doubtful", "2. Severe, older than this change: Ancient", "1 more finding"]
  result: { outcome: passed, findings: [{ title: Doubtful }], older: [{ shown: true }, { shown: false }] }
---
name: one defect is judged once, with the highest severity and all that was said of it
agents: [claude]
answers:
  inspect:
    claude:
      - json: { findings: [{ title: Limit doubled, place: "src/limits.py:2", severity: minor, evidence: FIRST }] }
      - json: { findings: [{ title: Twice as many get in, place: "limits.py:2", severity: minor, evidence: SECOND }] }
      - json: { findings: [{ title: limit doubled., place: "src/limits.py line 2", severity: severe, evidence: THIRD }] }
verdicts:
  compare: { repeats: F1 }
  sift: { real_1: 0.7 }
expect:
  exit: 3
  output_has: [FIRST, SECOND, THIRD]
  result: { findings: [{ severity: severe, areas: [upkeep, correctness, reliability] }] }
---
name: a finding that is only like a repeat is not chained to what that repeats
answers:
  inspect:
    "*":
      json:
        findings:
          - { title: A, place: "src/limits.py:2", severity: minor, evidence: a }
          - { title: Like A, place: "src/limits.py:2", severity: minor, evidence: b }
          - { title: Like the second, place: "src/limits.py:2", severity: minor, evidence: c }
          - { title: Like both, place: "src/limits.py:2", severity: minor, evidence: d }
verdicts:
  compare: { repeats_1: F1, repeats_2: { F2: 0.8, new: 0.15, F1: 0.05 }, repeats_3: { F2: 0.5, F1: 0.4, new: 0.1 } }
  sift: { real: 0.9 }
expect: { result: { findings: [{ title: A }, { title: Like the second }] } }
---
name: findings are ranked by severity, agreement and probability, and the rest are folded away
agents: [claude]
set: { most_shown: 3 }
answers:
  inspect:
    claude:
      - json:
          findings:
            - { title: Unlikely, place: "src/limits.py:2", severity: minor, evidence: a }
            - { title: Likely, place: "src/limits.py:2", severity: minor, evidence: b }
            - { title: Agreed, place: "src/limits.py:2", severity: minor, evidence: c }
            - { title: Weighty, place: "src/limits.py:2", severity: moderate, evidence: d }
      - json: { findings: [{ title: Agreed, place: "src/limits.py:2", severity: minor, evidence: c }] }
      - json: { findings: [] }
verdicts: { sift: { real: 0.7, real_3: 0.9 } }
expect:
  result: { findings: [{ title: Weighty }, { title: Agreed }, { title: Likely, shown: true }, { shown: false }] }
---
name: a team changes the parts, and its rules and conventions reach the reviewers of their files
set:
  parts: { upkeep: "", reliability: "", privacy: personal data in logs }
  rules: { "src/**": OUR RULE, "web/**": OTHER RULE }
files: { AGENTS.md: ROOT GUIDE, src/CLAUDE.md: NEAR GUIDE, web/AGENTS.md: FAR GUIDE }
answers:
  inspect: { "*": { json: { findings: [], unreviewed: N/A } } }
expect:
  agent_calls: 2
  judge_calls: 0
  prompts:
    - { stage: inspect, has: [OUR RULE, ROOT GUIDE, NEAR GUIDE], lacks: [OTHER RULE, FAR GUIDE] }
    - { stage: inspect, call: 2, has: ["Your part is privacy: personal data in logs"] }
---
name: what was raised before is not raised again, and still blocks
set: { posted: [{ file: src/limits.py, text: The limit is twice as high now }] }
answers:
  inspect: { "*": { json: { findings: [{ title: Limit doubled, place: "src/limits.py:2", severity: severe, evidence: a }] } } }
verdicts: { sift: { real: 0.9 }, recall: { posted: 0.9 } }
expect: { exit: 3, output_has: ["Raised before, and still there:\n\n- Severe: Limit doubled"] }
---
name: if the judge cannot compare, every finding is shown
set: { posted: [{ file: "", text: Looks good }] }
answers:
  inspect:
    "*":
      json:
        findings:
          - { title: One, place: "src/limits.py:2", severity: minor, evidence: a }
          - { title: Two, place: "src/limits.py:2", severity: minor, evidence: b }
verdicts: { sift: { real: 0.9 }, compare: { fail: overloaded }, recall: { fail: overloaded } }
expect: { output_has: ["1. Minor: One", "2. Minor: Two"] }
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
---
name: if the files cannot be read, the judge goes by the diff
task: |
  --- a/no*[glob.py
  +++ b/no*[glob.py
  @@ -0,0 +1 @@
  +eval(name)
answers:
  inspect: { "*": { json: { findings: [{ title: Unsafe, place: "no*[glob.py:1", severity: severe, evidence: a }] } } }
verdicts: { sift: { real: 0.9 } }
expect: { exit: 3 }
---
name: if the conventions cannot be read, the review goes on
set: { guides: ["["] }
answers:
  inspect: { "*": { json: { findings: [] } } }
expect: { path: [conventions, go_without, review, weigh, distinguish, rank, report, passed] }
