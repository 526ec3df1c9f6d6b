name: tests that only the reference passes make a sound case
set: { test: pytest }
programs: { after: passed, again: passed, before: { code: 1 }, clean: passed }
expect: { exit: 0 }
---
name: the old tests may fail, if they start
set: { test: pytest }
programs: { after: passed, again: passed, before: { code: 1 }, clean: { code: 1 } }
expect: { exit: 0 }
---
name: builders must be able to start the command
set: { test: sh new.sh }
programs: { after: passed, again: passed, before: { code: 1 }, clean: { code: 2, stderr: "sh: 0: cannot open new.sh" } }
expect: { exit: 3, path: [after, again, before, clean, for_builders, cannot_run] }
---
name: tests that fail on the reference
set: { test: pytest }
programs: { after: { code: 1 } }
expect: { exit: 3, path: [after, never_passes] }
---
name: tests that pass anyway
set: { test: pytest }
programs: { after: passed, again: passed, before: passed }
expect: { exit: 3, path: [after, again, before, always_passes] }
---
name: a command that is not there
set: { test: pytest }
programs: { after: { fail: it could not start } }
expect: { exit: 3, path: [after, cannot_run] }
---
name: tests that pass only once
set: { test: pytest }
programs: { after: passed, again: { code: 1 } }
expect: { exit: 3, path: [after, again, flaky] }
