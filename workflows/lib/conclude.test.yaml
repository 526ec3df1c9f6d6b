name: plans that were not reviewed are merged, however good
workflow: conclude.test.kdl
set: { reviews: 0 }
answers: { draft: { claude: The stronger plan }, merge: { "*": The merged plan } }
verdicts: { assess: { stronger_plan: claude, stands_alone: 0.9 } }
expect: { output: The merged plan }
---
name: a reviewed plan that stands alone is adopted
workflow: conclude.test.kdl
answers: { draft: { claude: The stronger plan }, merge: { "*": The merged plan } }
verdicts: { assess: { stronger_plan: claude, stands_alone: 0.9 } }
expect: { output: The stronger plan }
---
name: one that does not is merged
workflow: conclude.test.kdl
answers: { draft: { claude: The stronger plan }, merge: { "*": The merged plan } }
verdicts: { assess: { stronger_plan: claude, stands_alone: 0.1 } }
expect: { output: The merged plan }
---
name: with no finalizer, the stronger plan is kept
workflow: conclude.test.kdl
set: { finalizer: none }
answers: { draft: { claude: The stronger plan }, merge: { "*": The merged plan } }
verdicts: { assess: { stronger_plan: claude, stands_alone: 0.1 } }
expect: { output: The stronger plan }
