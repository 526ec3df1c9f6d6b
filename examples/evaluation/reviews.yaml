# SCRIPTED: every finding, answer and verdict here is made up to show the output. Nobody is called.
variants:
  review: { workflow: pr-review, agents: { claude: {} } }
  shorter: { workflow: pr-review, agents: { claude: {} }, set: { most_shown: 1 } }

cases:
  - name: look-up-a-user
    # In a real case, `change` names the commit to review.
    task: |
      --- a/api.py
      +++ b/api.py
      @@ -0,0 +1,2 @@
      +c = connect()
      +c.execute(f"select * from users where name = '{name}'")
    findings:
      - { file: api.py, description: A name can inject SQL }
      - { file: api.py, description: The connection is never closed }
      - { file: api.py, description: The variable's name is too short, real: false }
    script:
      review:
        run: &reviewed
          answers:
            inspect:
              claude:
                - json: { findings: [{ title: SQL injection, place: "api.py:2", severity: severe, evidence: The name is pasted in }] }
                - json: { findings: [{ title: A leaked connection, place: "api.py:1", severity: moderate, evidence: Nothing closes it }] }
                - json: { findings: [{ title: An unclear name, place: "api.py:1", severity: minor, evidence: It has one letter }] }
          verdicts: { sift: { real: 0.9 } }
        match: { verdicts: { compare: { reported: 0.9 } } }
      shorter:
        run: *reviewed
        match: { verdicts: { compare: { reported: 0.1, reported_1: 0.9 } } }
