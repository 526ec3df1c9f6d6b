//! The public API.

use std::sync::{Arc, Mutex};

use jev_planner::{
    Agent, Ballot, CallContext, CallError, CancelHandle, Decision, Error, Judge, Judgment, Pending, Planner,
    Progress, Prompt, Reply, Verdict, Workflow,
};

use crate::support::*;

struct Echo;

impl Agent for Echo {
    fn ask<'a>(&'a self, prompt: &'a Prompt, _: &'a CallContext) -> Pending<'a, Reply> {
        Box::pin(async move {
            match &*prompt.text {
                "fail" => Err(CallError::Failed("as asked".into())),
                "panic" => panic!("as asked"),
                text => {
                    Ok(Reply::new(format!("{text} after {}", prompt.history.len())).continuable(true.into()))
                }
            }
        })
    }
}

fn workflow(s: &Sandbox) -> Workflow {
    let text = "workflow w { param say hi; ask a text=First round=One; ask b text=\"{{ say }}\" into=x; finish f output=\"{{ x.mine }}\" exit=3 }";
    Workflow::load(s.write("w.kdl", text).to_str().unwrap()).unwrap()
}

fn planner(s: &Sandbox) -> Planner {
    Planner::new(workflow(s)).directory(&s.repo).agent("mine", false, Echo)
}

#[tokio::test]
async fn a_run_can_be_spawned_watched_and_kept() {
    let s = Sandbox::new();
    let rounds = Arc::new(Mutex::new(Vec::new()));
    let seen = rounds.clone();
    let watch = move |progress: &Progress| {
        seen.lock().unwrap().extend(if let Progress::RoundEnded { title, .. } = progress {
            Some(title.clone())
        } else {
            None
        });
    };
    let result =
        tokio::spawn(planner(&s).set("say", "bye").keep_in(s.repo.join("kept")).on_progress(watch).run(TASK))
            .await
            .unwrap()
            .unwrap();
    assert_eq!(result.output.as_str(), "bye after 1");
    assert_eq!(result.exit, 3);
    assert_eq!(result.cost.agent_calls, 2);
    assert_eq!(result.cost.usage.input_tokens, None);
    assert_eq!(*rounds.lock().unwrap(), ["One"]);
    assert_eq!(s.run("resume kept").exits(3).stdout, "bye after 1\n");
}

#[tokio::test]
async fn refusals_and_failures_are_told_apart() {
    let s = Sandbox::new();
    assert!(
        matches!(Workflow::load("ultar"), Err(Error::Refused(reason)) if reason.contains("did you mean `ultra`"))
    );
    assert!(matches!(planner(&s).run("TODO").await, Err(Error::Refused(_))));
    assert!(matches!(planner(&s).set("sya", 1).run(TASK).await, Err(Error::Refused(_))));
    for say in ["fail", "panic"] {
        assert!(
            matches!(planner(&s).set("say", say).run(TASK).await, Err(Error::Failed { reason, .. }) if reason.contains("as asked"))
        );
    }
}

/// Answers the first prompt, and cancels the run during the second.
struct Quitter(CancelHandle);

impl Agent for Quitter {
    fn ask<'a>(&'a self, prompt: &'a Prompt, context: &'a CallContext) -> Pending<'a, Reply> {
        if &*prompt.text == "First" {
            return Echo.ask(prompt, context);
        }
        self.0.cancel();
        Box::pin(std::future::pending())
    }
}

#[tokio::test]
async fn a_cancelled_run_resumes_with_only_the_missing_call() {
    let s = Sandbox::new();
    let handle = CancelHandle::new();
    let kept = s.repo.join("kept");
    let first = Planner::new(workflow(&s)).directory(&s.repo).agent("mine", false, Quitter(handle.clone()));
    let cancelled = first.keep_in(&kept).cancelled_by(&handle).run(TASK).await;
    assert!(matches!(cancelled, Err(Error::Cancelled { folder: Some(folder), .. }) if folder == kept));
    let result = planner(&s).resume(&kept).await.unwrap();
    assert_eq!(result.output.as_str(), "hi after 0");
    assert_eq!(result.cost.paid_agent_calls, 3);
}

#[tokio::test]
async fn a_workflow_has_the_standing_of_its_checkout_or_of_the_folder_that_it_runs_in() {
    let s = Sandbox::new();
    s.write("../home/private.md", "HIDDEN");
    let text = "workflow w { ask a prompt=\"../home/private.md\" into=x; finish f output=\"{{ x.mine }}\" }";
    let path = s.write("w.kdl", text);
    let in_a_clone = Workflow::load(path.to_str().unwrap());
    assert!(matches!(in_a_clone, Err(Error::Refused(reason)) if reason.contains("outside the repository")));

    std::fs::remove_dir_all(s.repo.join(".git")).unwrap();
    let workflow = Workflow::load(path.to_str().unwrap()).unwrap();
    let in_a_download = Planner::new(workflow).directory(&s.repo).agent("mine", false, Echo).run(TASK).await;
    assert!(
        matches!(in_a_download, Err(Error::Refused(reason)) if reason.contains("outside the repository"))
    );
}

/// Answers with a plan, and keeps each prompt.
#[derive(Clone, Default)]
struct Drafter(Arc<Mutex<Vec<String>>>);

impl Drafter {
    fn prompts(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }

    fn planner(&self, s: &Sandbox, kdl: &str) -> Planner {
        Planner::new(Workflow::from_text(kdl).unwrap()).directory(&s.repo).agent("mine", false, self.clone())
    }
}

impl Agent for Drafter {
    fn ask<'a>(&'a self, prompt: &'a Prompt, _: &'a CallContext) -> Pending<'a, Reply> {
        self.0.lock().unwrap().push(prompt.text.to_string());
        let mut text =
            format!("# Plan {}\n\n## Steps\n\n1. Add the limit.\n2. Test it.", self.prompts().len());
        if prompt.text.contains("rewritten") {
            text += "\n\n```json\n{\"edits\": [], \"rewritten\": true}\n```";
        }
        Box::pin(async move { Ok(Reply::new(text)) })
    }
}

const DRAFT: &str = r#"workflow w {
    ask draft agent=mine text="Plan {{ task }}" into=plan
    finish done output="{{ plan }}" { result plan }
}"#;

#[tokio::test]
async fn a_rerun_pays_only_for_what_has_changed() {
    let s = Sandbox::new();
    let agent = Drafter::default();
    let kept = s.repo.join("kept");
    let notes = s.write("notes.md", "Mind the quota");
    agent.planner(&s, DRAFT).context(notes).keep_in(&kept).run(TASK).await.unwrap();
    has(&agent.prompts()[0], "Mind the quota");

    let same = agent.planner(&s, DRAFT).rerun(&kept).await.unwrap();
    has(&same.output, "# Plan 1");
    let changed = DRAFT.replace("Plan {{", "Outline {{");
    let offline = agent.planner(&s, &changed).offline().rerun(&kept).await;
    assert!(matches!(offline, Err(Error::Failed { .. })));
    assert!(matches!(agent.planner(&s, DRAFT).offline().run(TASK).await, Err(Error::Refused(_))));
    assert_eq!(agent.prompts().len(), 1);

    let repeated = agent.planner(&s, DRAFT).repeat_stage("draft").rerun(&kept).await.unwrap();
    has(&repeated.output, "# Plan 2");
}

#[tokio::test]
async fn a_kept_plan_is_revised_and_verified_by_the_planners_own_agents() {
    let s = Sandbox::new();
    let agent = Drafter::default();
    let kept = s.repo.join("kept");
    agent.planner(&s, DRAFT).keep_in(&kept).run(TASK).await.unwrap();

    let revised = agent.planner(&s, DRAFT).revise(&kept, "Do not use Redis").await.unwrap();
    has(&agent.prompts()[1], "Do not use Redis");
    has(&agent.prompts()[1], "# Plan 1");
    lacks(&revised.output, "# Plan 1");

    // This agent gives no steps in the form that is asked for, which must not pass for a verdict.
    let diff = "--- a/x.py\n+++ b/x.py\n@@ -1 +1 @@\n-a\n+b\n";
    let verified = agent.planner(&s, DRAFT).judge(Doubter).verify(&kept, diff).await;
    assert!(matches!(verified, Err(Error::Failed { .. })), "{verified:?}");
}

struct Doubter;

impl Judge for Doubter {
    fn judge<'a>(&'a self, ballot: &'a Ballot, _: &'a CallContext) -> Pending<'a, Verdict> {
        let answers = ballot.questions.keys().map(|id| (id.clone(), Judgment::Noul { noul: 0.25 })).collect();
        Box::pin(async move { Ok(Verdict { answers, ..Verdict::default() }) })
    }

    fn name(&self) -> &str {
        "Doubter"
    }
}

#[tokio::test]
async fn a_judge_goes_by_its_own_name() {
    let s = Sandbox::new();
    let kdl = r#"workflow w {
        judge weigh into=v { state task; noul sound "Is it sound?" }
        finish done output="{{ run.judge }}: {{ v.sound.noul }}"
    }"#;
    let planner = Drafter::default().planner(&s, kdl).judge(Doubter).keep_in(s.repo.join("kept"));
    assert_eq!(planner.run(TASK).await.unwrap().output, "Doubter: 0.25");
    let report = s.read("kept/report.html");
    has(&report, "Doubter");
    lacks(&report, "Jev");
}

#[tokio::test]
async fn a_run_is_resumed_only_with_the_judge_that_it_began_with() {
    let s = Sandbox::new();
    let kdl = r#"workflow w {
        human sign text=Go into=d { option approve; option reject }
        judge weigh into=v { state task; noul sound "Is it sound?" }
        finish done output="{{ v.sound.noul }}"
    }"#;
    let planner = || Drafter::default().planner(&s, kdl);
    let kept = s.repo.join("kept");
    assert!(planner().judge(Doubter).keep_in(&kept).run(TASK).await.is_err());
    s.refused("resume kept --answer sign=approve", "uses `Doubter`");
    let resumed = planner().judge(Doubter).answer("sign", "approve", "").resume(&kept).await;
    assert_eq!(resumed.unwrap().output, "0.25");
}

#[tokio::test]
async fn a_decision_that_was_not_offered_is_no_answer() {
    let s = Sandbox::new();
    let kdl = "workflow w { human sign text=Go into=d { option approve; option reject }; finish done }";
    for decision in [None, Some(Decision { choice: "maybe".into(), comment: String::new() })] {
        let planner = Drafter::default().planner(&s, kdl).on_question(move |_| decision.clone());
        assert!(matches!(planner.run(TASK).await, Err(Error::Failed { .. })));
    }
}

#[test]
fn a_workflow_from_a_text_reads_no_file() {
    let s = Sandbox::new();
    let secret = s.write("secret.md", "THE SECRET");
    let kdl = format!("workflow w {{ ask a prompt={secret:?}; finish done }}");
    assert!(matches!(Workflow::from_text(&kdl), Err(Error::Refused(_))));
    assert_eq!(Workflow::check_text(&kdl).unwrap()[0].code, "unreadable-file");
}

#[test]
fn scenarios_of_a_broken_workflow_do_not_pass() {
    let s = Sandbox::new();
    let file = s.write("w.kdl", "workflow w {\n    finish done output=\"{{ tsak }}\"\n}");
    s.write("w.test.yaml", "expect: {exit: 0}");
    let report = jev_planner::test(&s.repo).unwrap();
    assert!(!report.passed());
    assert_eq!(report.diagnostics, Workflow::check(file.to_str().unwrap()).unwrap());
    assert_eq!(report.diagnostics[0].line, 2);
}
