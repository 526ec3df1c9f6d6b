//! What a confined command can and cannot do.

use std::os::unix::net::UnixListener;
use std::process::Command;

use rustix::process::Signal;
use serde_json::json;

use crate::support::building::*;
use crate::support::*;

/// How many processes have this in their command line.
fn processes_with(marker: &str) -> usize {
    let listed = Command::new("ps").args(["-eo", "stat=,args="]).output().unwrap().stdout;
    String::from_utf8_lossy(&listed)
        .lines()
        .filter(|line| !line.starts_with('Z') && line.contains(marker))
        .count()
}

/// A time for `sleep` that no other process has.
fn marked_seconds() -> String {
    format!("300.{}", fastrand::u32(1_000_000..))
}

fn with_packages(s: &Sandbox) {
    s.write(".gitignore", ".env\nprivate/\nnode_modules/\n.venv/\n");
    s.write("web/package.json", "{}");
    s.write("web/node_modules/left/index.js", "PACKAGE TEXT\n");
}

#[test]
fn it_reads_no_secret() {
    let Some(mut s) = Sandbox::confining() else { return };
    s.env.insert("PLAIN".into(), "HIDDEN".into());
    s.git(&["config", "remote.origin.url", "https://x:HIDDEN@example.invalid/shop"]);
    let private =
        [".ssh/id", ".cargo/credentials.toml", ".cargo/config.toml", ".m2/settings.xml", ".local/bin/deploy"];
    for file in private {
        s.write(&format!("../home/{file}"), "HIDDEN");
    }
    s.write("../home/.cargo/registry/crate", "TOOLCHAIN TEXT");
    s.write("private/notes", "HIDDEN");
    s.write("../beside/notes", "HIDDEN");
    let told = s.confined(&format!(
        "env; cat /proc/*/environ README.md; git config -l; grep -rs -e HIDDEN -e TOOLCHAIN {}/..; ls /etc/shadow",
        s.repo.display()
    ));
    for part in ["README TEXT", "TOOLCHAIN TEXT", "'/etc/shadow': No such file"] {
        has(&told, part);
    }
    for part in ["HIDDEN", "_API_KEY", "BASE_URL"] {
        lacks(&told, part);
    }
}

#[test]
fn it_inherits_no_open_file() {
    let Some(s) = Sandbox::confining() else { return };
    s.write("flow.kdl", "workflow f {\nexec e sh -c \"cat <&7\" on=\"\" any-code=#true into=ran\nfinish f output=\"{{ ran }}\"\n}");
    let ran = finish(s.shell("jev-planner -w flow.kdl 'Read it' 7<.env").spawn().unwrap()).exits(0);
    has(&ran.stdout, "Bad file descriptor");
}

#[test]
fn it_changes_nothing_but_its_copy() {
    let Some(s) = Sandbox::confining() else { return };
    with_packages(&s);
    s.write("../home/.cargo/registry/crate", "TOOLCHAIN TEXT");
    let told = s.confined(&format!(
        "echo x >>README.md; echo x >>web/node_modules/left/index.js; chmod 777 web/node_modules/left; \
         echo x >>~/.cargo/registry/crate; echo x >~/escaped; echo x >{}/../escaped; echo x >/usr/escaped; \
         echo 1 >/proc/sys/kernel/hostname; echo x >.git; git config core.pager evil; unshare -U true",
        s.repo.display()
    ));
    for part in [
        "/usr/escaped: Read-only",
        "hostname: Read-only",
        ".git: Read-only",
        "could not lock config",
        "unshare failed",
    ] {
        has(&told, part);
    }
    assert_eq!(s.read("README.md"), "# Shop\nREADME TEXT\n");
    assert_eq!(s.read("web/node_modules/left/index.js"), "PACKAGE TEXT\n");
    assert_eq!(s.read("../home/.cargo/registry/crate"), "TOOLCHAIN TEXT");
    assert!(!s.home.join("escaped").exists());
    assert!(!s.repo.join("../escaped").exists());
}

#[test]
fn it_reaches_no_server_but_its_own() {
    let Some(s) = Sandbox::confining() else { return };
    let port = s.server.url.rsplit(':').next().unwrap();
    let socket = s.home.join("agent.sock");
    let _listener = UnixListener::bind(&socket).unwrap();
    let own = r#"perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(Listen => 1, LocalAddr => "localhost");
        print "OWN SERVER\n" if IO::Socket::INET->new("localhost:" . $s->sockport)'"#;
    let told = s.confined(&format!("echo >/dev/tcp/127.0.0.1/{port}; ls {}; {own}", socket.display()));
    for part in ["Connection refused", "agent.sock': No such file", "OWN SERVER"] {
        has(&told, part);
    }
}

#[test]
fn nothing_outlives_a_command_or_a_killed_run() {
    let Some(s) = Sandbox::confining() else { return };
    let seconds = marked_seconds();
    let detach = format!("setsid env -i /bin/sleep {seconds} </dev/null >/dev/null 2>&1 &");
    has(&s.confined(&format!("{detach} sleep 0.2")), "Exit code 0");
    assert_eq!(processes_with(&seconds), 0);

    s.server.forget(KIMI);
    s.works(KIMI, vec![runs(&format!("{detach} sleep 100"))]);
    let run = s.start("-w flow.kdl -a kimi TASK");
    wait_until(|| {
        processes_with(&format!("S    /bin/sleep {seconds}"))
            + processes_with(&format!("Ss   /bin/sleep {seconds}"))
            > 0
    });
    signal(&run, Signal::KILL);
    finish(run);
    wait_until(|| processes_with(&seconds) == 0);
}

/// Bubblewrap ends with the thread that started it, and an idle thread of the runtime goes after ten seconds.
#[test]
fn a_long_command_runs_to_its_end_and_shows_its_last_line() {
    let Some(s) = Sandbox::confining() else { return };
    s.works(KIMI, vec![runs("echo HALFWAY; sleep 11; echo THE END")]);
    s.writing_stage("--verbose").exits(0).says("[kimi] $ echo HALFWAY; sleep 11; echo THE END · HALFWAY");
    assert_eq!(s.told(), ["HALFWAY\nTHE END\n[Exit code 0.]"]);
}

#[test]
fn any_program_shows_its_last_line() {
    let s = Sandbox::new();
    let stages = "exec e sh -c \"echo 3 of 9 tests >&2; sleep 1.5\"\nfinish f";
    s.flow(stages, "--allow-exec --verbose").exits(0).says("[sh] 3 of 9 tests");
}

#[test]
fn it_is_stopped_at_its_limits() {
    let Some(s) = Sandbox::confining() else { return };
    has(&s.confined("for i in $(seq 1100); do sleep 60 & done; wait"), "more than 1000 processes");
    assert!(s.confined("yes | head -c 50000000").len() < 20_000);
    s.users_config(&json!({"sandbox": {"memoryMib": 50}}));
    has(&s.confined("perl -e '$x = q(x) x 1e8; sleep 60'"), "more than 50 MiB");
    has(&s.confined("head -c 60000000 /dev/zero >/tmp/big"), "No space left");

    s.server.forget(KIMI);
    s.works(KIMI, vec![runs("echo SO FAR; sleep 60")]).writing_stage("--timeout 8").exits(0);
    has(&s.told()[0], "SO FAR\n[No exit code: it was stopped, since it had not ended after");
}

#[test]
fn packages_are_there_and_links_among_them_lead_to_the_copy() {
    let Some(s) = Sandbox::confining() else { return };
    with_packages(&s);
    s.link("web/node_modules/own", s.repo.join("src"));
    let tools = vec![
        edits("src/api.py", "= 1", "= 2"),
        runs("cat web/node_modules/*/*.{js,py}; pwd; echo $PWD/src/api.py:3"),
        ("read_file", json!({"path": "web/node_modules/left/index.js"})),
        ("search", json!({"pattern": "PACKAGE", "glob": "web/node_modules/**"})),
        writes("web/node_modules/left/index.js", "x"),
    ];
    lacks(&s.patch_after(tools).exits(0).stdout, "node_modules");
    let told = s.told();
    assert_eq!(told[1], "PACKAGE TEXT\nSOURCE = 2\n.\nsrc/api.py:3\n[Exit code 0.]");
    has(&told[2], "PACKAGE TEXT");
    has(&told[3], "PACKAGE TEXT");
    has(&told[4], "installed packages cannot be changed");
}

#[test]
fn a_python_project_comes_before_any_installed_copy_of_it() {
    let Some(s) = Sandbox::confining() else { return };
    assert_eq!(s.confined("echo \"<$PYTHONPATH>\""), "<>\n[Exit code 0.]");
    s.write("pyproject.toml", "");
    assert_eq!(s.confined("echo \"<$PYTHONPATH>\""), "<src>\n[Exit code 0.]");
}

#[test]
fn a_link_in_place_of_a_mount_points_parent_is_not_followed() {
    let Some(s) = Sandbox::confining() else { return };
    with_packages(&s);
    let target = s.home.join("target");
    std::fs::create_dir(&target).unwrap();
    let swap = format!("mv web moved && ln -s /oldroot{} web", target.display());
    s.patch_after(vec![runs(&swap), runs("echo STARTED; rm web; mv moved web")]).exits(0);
    has(&s.told()[1], "STARTED");
    assert_eq!(std::fs::read_dir(target).unwrap().count(), 0);
}

#[test]
fn no_tool_follows_a_link_out_of_the_copy() {
    let Some(s) = Sandbox::confining() else { return };
    let notes = s.write("../home/notes/secret", "HIDDEN");
    let tools = vec![
        runs(&format!("ln -s {} out; ln -sf {} README.md", s.home.join("notes").display(), notes.display())),
        ("read_file", json!({"path": "out/secret"})),
        ("read_file", json!({"path": "README.md"})),
        ("search", json!({"pattern": "HID+EN"})),
        edits("README.md", "HID", "x"),
        writes("out/secret", "x"),
        writes("README.md", "x"),
        writes("../escaped", "x"),
        writes(notes.to_str().unwrap(), "x"),
    ];
    s.patch_after(tools).exits(0);
    lacks(&s.told().concat(), "HIDDEN");
    assert_eq!(s.read(notes), "HIDDEN");
}

#[test]
fn only_the_users_own_config_adds_folders_and_variables() {
    let Some(mut s) = Sandbox::confining() else { return };
    s.env.insert("PLAIN".into(), "PASSED".into());
    s.write("../home/data/set", "DATA\n");
    s.write("private/version.py", "GENERATED\n");
    let config =
        json!({"sandbox": {"read": ["~/data", "private/version.py", "absent"], "env": ["PLAIN", "OWN=SET"]}});
    s.users_config(&config);
    assert_eq!(
        s.confined("cat ~/data/set private/*; echo $PLAIN $OWN"),
        "DATA\nGENERATED\nPASSED SET\n[Exit code 0.]"
    );

    s.link("absent", "private");
    s.refused("-w flow.kdl -a kimi TASK", "elsewhere through a link");
    s.write("jev-planner.json", config.to_string());
    s.refused("-w flow.kdl -a kimi TASK", "allowed only in your own config");
}

#[test]
fn a_sandbox_that_cannot_start_refuses_the_run_and_doctor_says_why() {
    let s = Sandbox::new();
    s.writing_stage("").exits(2).says("apt install bubblewrap");
    has(&s.ok("doctor -a kimi").stdout, "only building needs it: bubblewrap is not on PATH");
    s.program("bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1");
    s.writing_stage("").exits(2).says("Permission denied").says("bwrap-userns-restrict");
    has(&s.run("doctor -a kimi -w build").exits(1).stdout, "FAIL  Sandbox");
    assert_eq!(s.spent(), (0, 0));
}

#[test]
fn without_overlays_packages_are_read_only_and_the_run_says_so() {
    let Some(s) = Sandbox::confining() else { return };
    with_packages(&s);
    s.uninstall("bwrap");
    let real = which::which("bwrap").unwrap();
    s.program(
        "bwrap",
        &format!(
            "case \"$*\" in *--overlay-src*) echo 'bwrap: Unknown option' >&2; exit 1;; esac; exec {} \"$@\"",
            real.display()
        ),
    );
    s.patch_after(vec![runs("cat web/node_modules/left/*; touch web/node_modules/x")])
        .exits(0)
        .says("read-only in the sandbox");
    has(&s.told()[0], "PACKAGE TEXT\ntouch: cannot touch 'web/node_modules/x': Read-only");
}

#[test]
fn a_program_that_the_sandbox_lacks_is_found_before_any_call() {
    let Some(s) = Sandbox::confining() else { return };
    s.program("linter", "true");
    s.flow("ask a agent=kimi text=Go\nexec e linter on=\"\"\nfinish f", "-a kimi")
        .exits(2)
        .says("`linter` is not among what the sandbox");
    assert_eq!(s.spent(), (0, 0));
}

#[test]
fn a_program_that_did_not_start_or_end_has_no_exit_code() {
    let Some(s) = Sandbox::confining() else { return };
    let exec = |words: &str| s.flow(&format!("exec e {words} on=\"\" any-code=#true\nfinish f"), "");
    exec("sh -c \"no-such-runner\"").exits(1).says("could not start in the sandbox");
    exec("\"./README.md\"").exits(1).says("could not start in the sandbox");
    exec("sleep \"60\" timeout=0.5").exits(1).says("timed out");
    exec("sh -c \"exit 1\"").exits(0);
}
