# SCRIPTED: every answer, verdict and time here is made up to show the output. Nobody is called.
variants:
  solo: { workflow: solo }
  balanced: {}

cases:
  - name: a-merge-helps
    task: Add a flag that prints the version as JSON
    files: [src/cli/mod.rs, docs/command-line.md]
    script:
      solo:
        run:
          answers:
            draft:
              codex: &flag { after: 90, text: "# Plan\n- Add the flag in `src/cli/mod.rs`." }
      balanced:
        run:
          answers:
            draft: { codex: *flag }
            merge:
              codex:
                after: 70
                text: "# Plan\n- Add the flag in `src/cli/mod.rs`.\n- List it in `docs/command-line.md`."
        grade:
          verdicts:
            forwards: { better: first }
            backwards: { better: second }

  - name: a-merge-adds-nothing
    task: Raise the default budget to 200 calls
    files: [src/runtime/budget.rs]
    script:
      solo:
        run:
          answers:
            draft:
              codex: &budget { after: 60, text: "# Plan\n- Change the default in `src/runtime/budget.rs`." }
      balanced:
        run:
          answers:
            draft: { codex: *budget }
            merge: { codex: *budget }

  - name: a-draft-invents-a-path
    task: Show each run's cost in the list of runs
    files: [src/cli/runs.rs, docs/runs.md]
    script:
      solo:
        run:
          answers:
            draft:
              codex: &cost { after: 120, text: "# Plan\n- Add a column in `src/listing/table.rs`.\n- Update `docs/runs.md`." }
      balanced:
        run:
          answers:
            draft: { codex: *cost }
            merge:
              codex: { after: 80, text: "# Plan\n- Add a column in `src/cli/runs.rs`.\n- Update `docs/runs.md`." }
        grade:
          verdicts:
            forwards: { better: first }
            backwards: { better: second }
