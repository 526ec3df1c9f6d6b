name: a gap sends the plan back to its author
files: { SECURITY.md: Uploads have a size limit. }
answers:
  audit:
    claude: { json: { gaps: [{ rule: Size limit, problem: There is none, remedy: Cap it at 10 MB }] } }
  harden: { codex: Hardened plan }
expect:
  path: [load, plan, audit, gather, harden, done]
  agent_calls: 7
  output: Hardened plan
  prompts:
    - { stage: audit, has: [Uploads have a size limit.] }
    - { stage: harden, has: [Cap it at 10 MB] }
---
name: with no gap, the plan stands
files: { SECURITY.md: Uploads have a size limit. }
answers:
  merge: { codex: Merged plan }
  audit: { "*": { json: { gaps: [] } } }
expect: { agent_calls: 6, output: Merged plan }
