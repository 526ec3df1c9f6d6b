name: the first agent's draft is the plan
task: Add caching
agents: [claude, codex]
answers:
  draft: { claude: The only plan }
expect:
  agent_calls: 1
  judge_calls: 0
  output: The only plan
