name: a plan wins only if both orders say so
task: Add caching
set: { plan: Ours, baseline: Theirs, diff: +cache }
verdicts:
  cover: { share: 3 }
  forwards: { better: first }
  backwards: { better: second }
expect:
  judge_calls: 3
  result: { coverage: 0.75, better: plan }
---
name: orders that disagree are a tie
task: Add caching
set: { plan: Ours, baseline: Theirs }
verdicts:
  weigh: { better: first }
expect:
  result: { coverage: null, better: tie }
---
name: equal plans are a tie at no cost
task: Add caching
set: { plan: Same, baseline: Same }
expect:
  judge_calls: 0
  result: { better: tie }
