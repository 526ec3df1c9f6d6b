# SCRIPTED: every answer, patch and test result here is made up to show the output. Nobody is called, and nothing is run.
variants:
  no-plan: { workflow: build }
  solo: { workflow: solo }
test: pytest --junitxml=report.xml

cases:
  - name: a-plan-helps
    task: Double the limit for reads and for writes
    # In a real case, `reference` names the commit whose tests these are.
    checkScript: &sound
      programs:
        after: &all-pass |
          <testcase name="old"
          <testcase name="reads"
          <testcase name="writes"
        again: *all-pass
        before:
          code: 1
          stdout: |
            <testcase name="old"
            <testcase name="reads"
            <failure
            <testcase name="writes"
            <failure
        clean: <testcase name="old"
    script:
      no-plan:
        run: &built
          answers:
            build:
              codex:
                after: 200
                patch: |
                  diff --git a/limits.py b/limits.py
                  --- a/limits.py
                  +++ b/limits.py
                  @@ -1 +1 @@
                  -LIMIT = 1
                  +LIMIT = 2
          programs: { clean: 1 passed, tests: 1 passed }
        test:
          programs:
            overlaid:
              code: 1
              stdout: |
                <testcase name="old"
                <failure
                <testcase name="reads"
                <testcase name="writes"
                <failure
      solo: &planned
        run: { answers: { draft: { codex: { after: 90, text: "# Plan\n- Double the limit, and keep the old name." } } } }
        build: *built
        test: &resolved { programs: { overlaid: *all-pass } }

  - name: a-plan-adds-nothing
    task: Double the limit
    checkScript: *sound
    script:
      no-plan: { run: *built, test: *resolved }
      solo: *planned

  - name: tests-that-prove-nothing
    task: Rename a private helper
    checkScript: { programs: { after: *all-pass, again: *all-pass, before: *all-pass } }
