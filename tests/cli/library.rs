//! The public API.

use std::sync::{Arc, Mutex};

use jev_planner::{
    Agent, CallContext, CallError, CancelHandle, Error, Pending, Planner, Progress, Prompt, Reply, Workflow,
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
    let (s, rounds) = (Sandbox::new(), Arc::new(Mutex::new(Vec::new())));
    let seen = rounds.clone();
    let watch = move |progress: &Progress| {
        seen.lock().unwrap().extend(if let Progress::RoundEnded { title, .. } = progress {
            Some(title.clone())
        } else {
            None
        })
    };
    let result =
        tokio::spawn(planner(&s).set("say", "bye").keep_in(s.repo.join("kept")).on_progress(watch).run(TASK))
            .await
            .unwrap()
            .unwrap();
    assert_eq!(
        (result.output.as_str(), result.exit, result.cost.agent_calls, result.cost.usage.input_tokens),
        ("bye after 1", 3, 2, None)
    );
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
    let (s, handle) = (Sandbox::new(), CancelHandle::new());
    let kept = s.repo.join("kept");
    let first = Planner::new(workflow(&s)).directory(&s.repo).agent("mine", false, Quitter(handle.clone()));
    let cancelled = first.keep_in(&kept).cancelled_by(&handle).run(TASK).await;
    assert!(matches!(cancelled, Err(Error::Cancelled { folder: Some(folder), .. }) if folder == kept));
    let result = planner(&s).resume(&kept).await.unwrap();
    assert_eq!((result.output.as_str(), result.cost.paid_agent_calls), ("hi after 0", 3));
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
