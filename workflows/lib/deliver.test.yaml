name: a plan that nobody merged opens the final round, and is marked as selected
set: { plan: The plan, author: codex, how: selected, record: none, mode: fast }
expect:
  path: [route, open_final, delivered]
  result: { plan: The plan, finalizer: codex, selected: true }
