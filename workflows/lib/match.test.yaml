name: only a finding in a file with a comment is put to the judge
set:
  known: [{ file: a.py, text: Off by one }, { file: b.py, text: A leak }, { file: b.py, text: A race }]
  comments: [{ file: b.py, text: Two threads can write at once }]
verdicts:
  compare: { reported_1: 0.2, reported_2: 0.9 }
expect:
  result: { reported: [2] }
