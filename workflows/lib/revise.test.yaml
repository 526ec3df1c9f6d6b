name: edits change the plan, and the wishes add up
task: Add caching
set: { plan: Cache in Redis, wish: No Redis, earlier_wishes: "- Keep it small\n" }
answers:
  revise:
    codex: { json: { edits: [{ find: Redis, replace: memory }] } }
expect:
  output: Cache in memory
  result: { wishes: "- Keep it small\n- No Redis\n" }
