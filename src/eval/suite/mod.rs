//! An evaluation file, read and checked.

mod cases;
mod variants;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use super::EvalSettings;
use super::format::EvaluationFile;
use crate::diagnostic::Code;
use crate::diagnostic::refusal::Refusal;
use crate::repository::Standing;
use crate::runtime::scenario::YamlFile;
use crate::settings::Workspace;
use crate::settings::layer::Layer;
pub use cases::Case;
pub use variants::{TestParts, Variant};

const SEE_THE_MANUAL: &str = "docs/evaluation.md describes the file";

pub struct Suite {
    pub name: String,
    pub variants: Vec<Variant>,
    /// The judge's parts. None without a judge, or with no case that needs it.
    pub grader: Option<Variant>,
    pub matcher: Option<Variant>,
    /// None if no case has tests.
    pub test_parts: Option<TestParts>,
    pub cases: Vec<Case>,
    /// The file itself and its cases' files, which agents must not see.
    pub own_files: Vec<PathBuf>,
    /// What was decided for the user.
    pub remarks: Vec<String>,
}

struct Reader<'a> {
    file: YamlFile,
    base: PathBuf,
    standing: Standing,
    workspace: &'a Workspace,
    settings: &'a EvalSettings,
    /// What every variant takes of the user's own config.
    defaults: Layer,
}

impl Suite {
    pub fn read(settings: &EvalSettings, workspace: &Workspace) -> Result<Self, Refusal> {
        let path = workspace.environment.typed(&settings.file);
        let readable = workspace.typed_file(&path)?;
        Self::parse(YamlFile::read(&readable)?, &path, workspace.standing_of(&readable)?, settings, workspace)
    }

    pub fn parse(
        file: YamlFile,
        path: &Path,
        standing: Standing,
        settings: &EvalSettings,
        workspace: &Workspace,
    ) -> Result<Self, Refusal> {
        let written: EvaluationFile = file.document(SEE_THE_MANUAL)?;
        let mut remarks = Vec::new();
        let defaults = variants::defaults(settings, workspace, &mut remarks)?;
        let reader = Reader { file, base: path.with_file_name(""), standing, workspace, settings, defaults };
        reader.check_no_workflow_is_empty()?;
        reader.check_the_names(&written)?;

        let has_tests = written.test.is_some() || written.cases.iter().any(|case| case.test.is_some());
        if written.builder.is_some() && !has_tests {
            return Err(reader.refuse(
                "builder",
                "there is a `builder`, and no `test`".into(),
                "add the test command",
            ));
        }
        let test_parts =
            has_tests.then(|| reader.test_parts(written.builder.unwrap_or_default())).transpose()?;
        let builder = test_parts.as_ref().map(|parts| &parts.builder);
        let has_findings = written.cases.iter().any(|case| !case.findings.is_empty());
        let task_files =
            written.cases.iter().filter_map(|case| Some(reader.base.join(case.task_file.as_ref()?)));
        let mut suite = Self {
            name: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            variants: reader.variants(written.variants, builder, &mut remarks)?,
            grader: reader.judges_part("grader", written.grader.as_deref().unwrap_or("builtin:lib/grade"))?,
            matcher: reader.judges_part("matcher", "builtin:lib/match")?.filter(|_| has_findings),
            test_parts,
            cases: Vec::new(),
            own_files: task_files.chain([path.into()]).collect(),
            remarks,
        };
        let is_scripted = written.cases.iter().any(|case| !case.script.is_empty());
        for case in written.cases {
            reader.check_scripts(&case, &suite)?;
            suite.cases.push(reader.case(case, written.test.as_deref(), is_scripted)?);
        }
        if has_tests && suite.cases.iter().all(|case| case.tests.is_none()) {
            return Err(reader.refuse(
                "test",
                "no case has a `reference` to take its tests from".into(),
                "add one",
            ));
        }
        Ok(suite)
    }

    pub fn is_scripted(&self) -> bool {
        self.cases.iter().any(|case| !case.script.is_empty())
    }

    /// The workflows that are run on a variant's result.
    pub fn parts(&self) -> impl Iterator<Item = &Variant> {
        let for_tests =
            self.test_parts.iter().flat_map(|parts| [&parts.builder, &parts.checker, &parts.resolver]);
        self.grader.iter().chain(&self.matcher).chain(for_tests)
    }
}

impl Reader<'_> {
    fn refuse(&self, word: &str, message: String, help: &str) -> Refusal {
        self.file.find(word).problem(Code::Config, message, help).into()
    }

    /// It would count as left out, and the default mode would be measured under another's name.
    fn check_no_workflow_is_empty(&self) -> Result<(), Refusal> {
        #[derive(serde::Deserialize)]
        struct Configs {
            variants: serde_json::Map<String, Json>,
            #[serde(default)]
            builder: Json,
        }
        let Configs { variants, builder } = self.file.document(SEE_THE_MANUAL)?;
        let is_empty =
            |value: &Json| value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty());
        for (name, config) in variants.into_iter().chain([("builder".into(), builder)]) {
            if let Some(key) =
                ["workflow", "mode"].into_iter().find(|key| config.get(key).is_some_and(is_empty))
            {
                return Err(self.refuse(
                    &name,
                    format!("the `{key}` of `{name}` is empty"),
                    "name one, or remove the key",
                ));
            }
        }
        Ok(())
    }

    fn check_the_names(&self, written: &EvaluationFile) -> Result<(), Refusal> {
        let mut names = HashSet::new();
        if let Some(twin) = written.cases.iter().find(|case| !names.insert(&case.name)) {
            return Err(self.refuse(
                &twin.name,
                format!("two cases are named `{}`", twin.name),
                "rename one",
            ));
        }
        if written.cases.is_empty() {
            return Err(self.refuse(
                "cases",
                "there is no case".into(),
                "`jev-planner eval init` makes some",
            ));
        }
        Ok(())
    }
}
