//! All that is found out about a CLI's program before the first call.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{try_join, try_join_all};
use serde_json::json;

use super::launch::{Cli, Facts, Probe, Version};
use crate::platform::process::Launcher;
use crate::platform::{Deadline, unblocked};
use crate::template::{Value, value};
use crate::text::{last_words, one_line};
use crate::workflow::Assertion;

const TIME_TO_LOOK_UP: Duration = Duration::from_secs(30);

/// What a short run of the program printed.
pub struct ProgramOutput {
    pub success: bool,
    pub stdout: String,
    pub stderr: String,
}

/// A program that is there, is new enough and meets its entry's `require`s.
pub struct Installed {
    pub program: PathBuf,
    /// The version that the program prints, if it was asked.
    pub version: Option<String>,
    pub keys: Vec<String>,
    pub facts: Facts,
}

impl Cli {
    pub async fn inspect(
        self: &Arc<Self>,
        launcher: &Arc<Launcher>,
        directory: &Path,
    ) -> Result<Installed, String> {
        let cli = self.clone();
        let environment = launcher.environment.clone();
        let (program, mut facts) =
            unblocked(move || Ok::<_, String>((cli.locate(&environment)?, cli.load(&environment)?))).await?;
        facts.insert("installation".into(), installation(&program).to_string_lossy().as_ref().into());
        facts.insert("directory".into(), directory.to_string_lossy().as_ref().into());
        let passed =
            self.pass_keys.as_ref().map(|line| line.render(&|name| facts.get(name).cloned())).transpose()?;
        let keys = [self.own_keys.clone(), passed.unwrap_or_default()].concat();
        let mut installed = Installed { program, version: None, keys, facts };

        let probes = self.probes.iter().map(|probe| self.probe(probe, &installed, launcher, directory));
        // An old version fails the probes too, and its age is the better reason.
        let probed = async { Ok(try_join_all(probes.collect::<Vec<_>>()).await) };
        let version = async {
            match self.least_version {
                Some(_) => self.ask_version(&installed, launcher, directory).await.map(Some),
                None => Ok(None),
            }
        };
        let (version, probed) = try_join(version, probed).await?;
        installed.version = version;
        installed.facts.extend(probed?);
        let names = |name: &str| installed.facts.get(name).cloned();
        for Assertion { condition, message } in &self.requires {
            if !condition.holds(&names)? {
                return Err(one_line(&message.render(&names)?, 1000));
            }
        }
        Ok(installed)
    }

    pub async fn ask_version(
        &self,
        installed: &Installed,
        launcher: &Arc<Launcher>,
        directory: &Path,
    ) -> Result<String, String> {
        let program = &self.program;
        let said = self.look_up(&self.version, installed, launcher, directory).await?;
        if !said.success {
            return Err(format!(
                "`{program}` does not start: {}; install it again",
                last_words(&said.stderr)
            ));
        }
        let printed = one_line(&said.stdout, 80);
        let found = said.stdout.lines().rev().find_map(Version::find_in);
        match self.least_version.as_ref().filter(|least| found.as_ref().is_none_or(|found| found < least)) {
            Some(least) => Err(format!(
                "`{program}` is {printed}, and it takes {least} or later to confine it; {}",
                self.install_advice("update")
            )),
            None => Ok(printed),
        }
    }

    async fn probe(
        &self,
        probe: &Probe,
        installed: &Installed,
        launcher: &Arc<Launcher>,
        directory: &Path,
    ) -> Result<(String, Value), String> {
        let args = probe.line.render(&|name| installed.facts.get(name).cloned())?;
        let said = self.look_up(&args, installed, launcher, directory).await?;
        let found = if probe.json {
            serde_json::from_str(&said.stdout).ok().filter(|_| said.success)
        } else {
            Some(json!({"success": said.success, "stdout": said.stdout, "stderr": said.stderr}))
        };
        let failed = || format!("`{} {}` failed: {}", self.program, args.join(" "), last_words(&said.stderr));
        Ok((probe.name.clone(), value::from(found.ok_or_else(failed)?)))
    }

    pub async fn look_up(
        &self,
        args: &[String],
        installed: &Installed,
        launcher: &Arc<Launcher>,
        directory: &Path,
    ) -> Result<ProgramOutput, String> {
        let mut command = launcher.command(&installed.program, directory, &installed.keys);
        command.args(args);
        let shown = format!("`{} {}`", self.program, args.first().map_or("", String::as_str));
        let ended = Deadline::after(TIME_TO_LOOK_UP).limit(launcher.capture(command, "")).await;
        let (status, output) = ended
            .ok_or_else(|| format!("{shown} does not end"))?
            .map_err(|error| format!("{shown} cannot be run: {error}"))?;
        let secrets = &launcher.secrets;
        Ok(ProgramOutput {
            success: status.success(),
            stdout: output.stdout(secrets),
            stderr: output.stderr(secrets),
        })
    }
}

/// The folder that holds the program's own files: its npm tree, or else just the program.
fn installation(program: &Path) -> PathBuf {
    let real = program.canonicalize().unwrap_or(program.into());
    real.ancestors().filter(|folder| folder.ends_with("node_modules")).last().unwrap_or(&real).into()
}
