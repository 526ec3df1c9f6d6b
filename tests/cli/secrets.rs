//! No secret of the environment is printed, stored or passed on.

use crate::support::*;

fn everything_left_by(s: &Sandbox, ran: Ran) -> String {
    let stored: String = tree(&s.runs()[0]).into_values().collect();
    [ran.stdout, ran.stderr, stored].concat()
}

#[test]
fn whatever_looks_like_a_secret_is_redacted() {
    let mut s = Sandbox::new();
    let variables = [
        ("AWS_SECRET_ACCESS_KEY", "wJalrHIDDEN/K7MDENG"),
        ("PGPASSWORD", "HIDDEN\"in\\quotes"),
        ("npm_config_authToken", "npm_HIDDEN0123"),
        ("DATABASE_URL", "postgres://shop:HIDDEN@db/shop"),
        ("DB_PASSWORD", "postgres"),
        ("EDITOR", "plain-editor"),
    ];
    s.env.extend(variables.map(|(name, value)| (name.into(), value.into())));
    let stages =
        "exec e \"env\" into=x\nask a agent=claude text=\"{{ x }}\"\nfinish f output=\"{{ x.stdout }}\"";
    let ran = s.flow(stages, "--allow-exec --verbose").exits(0);
    for kept in ["EDITOR=plain-editor", "DB_PASSWORD=[DB_PASSWORD]", "postgres://shop:[DATABASE_URL]@db"] {
        has(&ran.stdout, kept);
    }
    lacks(&(everything_left_by(&s, ran) + &s.logged("claude.1", "prompt")), "HIDDEN");
}

#[test]
fn half_a_secret_does_not_survive_a_cut() {
    let mut s = Sandbox::new();
    s.env.insert("MY_TOKEN".into(), "HIDDEN-0123456789-HIDDEN".into());
    let filler = |bytes: usize| format!("head -c {bytes} /dev/zero | tr '\\0' x");
    s.program("long", &format!("{}; echo $MY_TOKEN; {}", filler((512 << 10) - 12), filler(2 << 20)));
    let ran = s.flow("exec e \"long\" into=x\nfinish f output=\"{{ x.stdout }}\"", "--allow-exec").exits(0);
    assert!(!everything_left_by(&s, ran).contains("HIDDEN"));
}

#[test]
fn a_program_gets_only_the_provider_key_that_it_names() {
    let mut s = Sandbox::new();
    let stages = "exec e \"env\" into=x { key OPENAI_API_KEY }\nfinish f output=\"{{ x.stdout }}\"";
    s.flow(stages, "").exits(2).says("OPENAI_API_KEY").says("--allow-exec");
    let printed = s.flow(stages, "--allow-exec").exits(0).stdout;
    has(&printed, "OPENAI_API_KEY=[OPENAI_API_KEY]");
    lacks(&printed, "ZAI_API_KEY");
    s.env.remove("OPENAI_API_KEY");
    s.flow(stages, "--allow-exec").exits(2).says("not set");
}

#[test]
fn codex_gets_the_key_that_its_model_provider_names() {
    let s = Sandbox::new();
    s.write(
        "../home/.codex/config.toml",
        "model_provider = 'z'\n[model_providers.z]\nenv_key = 'ZAI_API_KEY'",
    );
    s.ok("TASK");
    has(&s.logged("codex.1", "env"), "ZAI_API_KEY=");
    lacks(&s.logged("codex.1", "env"), "OPENAI_API_KEY=");
    lacks(&s.logged("claude.1", "env"), "ZAI_API_KEY=");
}

#[test]
fn a_diff_cannot_send_an_uncommitted_dot_env() {
    let s = Sandbox::new();
    s.write(".envrc", "use nix\n");
    s.commit(".");
    s.ok("--mode solo TASK");
    let piped = |diff: &str, command: &str| {
        finish(s.shell(&format!("git add -N . && git diff {diff} | jev-planner {command}")).spawn().unwrap())
    };
    s.write("web/.env.example", "TOKEN=\n");
    s.write("web/.env.local", "TOKEN=HIDDEN\n");
    piped("HEAD", "verify").exits(2).says("':!web/.env.local'");
    piped("HEAD", "-w pr-review").exits(2).says("may hold secrets");
    piped("HEAD --src-prefix=old/x/ --dst-prefix=new/x/", "-w pr-review").exits(2).says("may hold secrets");
    s.write("../change.diff", s.git(&["diff", "HEAD"]));
    s.refused("--context ../change.diff TASK", "may hold secrets");
    piped("HEAD -- ':!web/.env.local'", "--mode solo").exits(0);

    s.write(".envrc", "use nix\nexport TOKEN=HIDDEN\n");
    piped("HEAD .envrc", "--mode solo").exits(2).says(".envrc");
    lacks(&tree(&s.repo.join(".jev-planner")).into_values().collect::<String>(), "HIDDEN");
    s.commit(".");
    piped("HEAD^", "--mode solo").exits(0);
}
