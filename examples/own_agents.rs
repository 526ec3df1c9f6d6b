//! Runs `balanced` with two agents and a judge of our own, all scripted, so it needs no account.
//!
//!     cargo run --example own_agents

use jev_planner::{
    Agent, Ballot, CallContext, Judge, Judgment, Pending, Planner, Progress, Prompt, Question, Reply,
    Verdict, Workflow,
};

struct Scripted(&'static str);

impl Agent for Scripted {
    fn ask<'a>(&'a self, prompt: &'a Prompt, context: &'a CallContext) -> Pending<'a, Reply> {
        Box::pin(async move {
            context.activity("thinking it over");
            Ok(Reply::new(format!("# Scripted plan of {}\n\n{}", prompt.agent, self.0)))
        })
    }
}

struct Undecided;

impl Judge for Undecided {
    fn judge<'a>(&'a self, ballot: &'a Ballot, _: &'a CallContext) -> Pending<'a, Verdict> {
        let answer = |question: &Question| match question {
            Question::Noul { .. } => Judgment::Noul { noul: 0.5 },
            Question::Score { criteria, .. } => {
                Judgment::Score { score: (criteria.len() - 1) as f64 / 2.0, confidence: 0.0 }
            }
            Question::Choice { criteria, .. } => {
                let even = 1.0 / criteria.len() as f64;
                Judgment::Choice {
                    probabilities: criteria.keys().map(|option| (option.clone(), even)).collect(),
                }
            }
        };
        let answers = ballot.questions.iter().map(|(id, question)| (id.clone(), answer(question))).collect();
        Box::pin(async { Ok(Verdict { model: "undecided".into(), answers, ..Verdict::default() }) })
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), jev_planner::Error> {
    let result = Planner::new(Workflow::load("balanced")?)
        .agent("bold", false, Scripted("use a token bucket"))
        .agent("careful", false, Scripted("measure the traffic first"))
        .judge(Undecided)
        .on_progress(|progress| {
            if let Progress::RoundEnded { title, timing, .. } = progress {
                eprintln!("{title} took {} ms", timing.total_ms);
            }
        })
        .run("Add rate limiting")
        .await?;
    println!("{}\n{} agent calls", result.output, result.cost.agent_calls);
    Ok(())
}
