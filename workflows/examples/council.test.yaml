name: the answers are ranked without their authors' names
answers:
  answer: { codex: Keep the cookies., claude: Move to tokens for the API only. }
  rank:
    "*": { text: The second is more useful., json: { ranking: [{ response: Response 2 }, { response: Response 1 }] } }
  sum_up: { codex: Tokens for the API. }
expect:
  path: [answer, mask, rank, count, sum_up, answered]
  output: Tokens for the API.
  prompts:
    - { stage: rank, has: [Keep the cookies.], lacks: [codex, Codex, claude, Claude] }
  result:
    standings: [{ response: Response 2, mean_place: 1 }, { response: Response 1, mean_place: 2 }]
---
name: a ranking that leaves a response out is refused
answers:
  rank: { "*": { json: { ranking: [{ response: Response 1 }] } } }
expect: { error: rank every response exactly once }
