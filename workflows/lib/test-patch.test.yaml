name: an empty patch is not tested
set: { test: pytest }
expect: { result: { outcome: empty } }
---
name: nor is any without a command
set: { patch: "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\n+2\n" }
expect: { result: { outcome: untested } }
---
name: a patch that leaves the tests alone is tested once
set: { test: pytest, patch: "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\n+2\n" }
programs: { as_built: 1 passed }
expect: { path: [look, as_built, sort, weigh, passed] }
---
name: tests that end only without the patch are its fault
set: { test: pytest, patch: "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\n+2\n" }
programs: { tests: { fail: it timed out }, control: 1 passed }
expect: { result: { outcome: unfinished } }
---
name: a change to a test that the patch does not need
set: { test: sh a, patch: "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\n+2\n" }
programs: { as_built: 1 passed, restored: 1 passed }
expect: { path: [look, as_built, sort, weigh, restored, passed] }
---
name: one that it needs
set: { test: sh a, patch: "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\n+2\n" }
programs: { as_built: 1 passed, restored: { code: 1 } }
expect: { result: { outcome: passed_by_its_own_tests, needed: [a] } }
