//! The verdict on a run whose subject has ended: the checks on what was seen, the command, and the rubric.

use std::collections::HashMap;
use std::time::Duration;

use rowhouse_contract::proto::Fault;
use rowhouse_workshop::{Case, CaseResult, CheckResult, CommandEnd, JUDGE_INSTRUCTIONS, Observed};
use tokio::sync::Semaphore;

use super::aside;
use super::trial::Trial;
use crate::Result;
use crate::money::dollars;
use crate::scratch::{Command, Scratch};

/// A pattern that is made to be slow cannot be stopped halfway, so all of them together get one core.
static MATCHING: Semaphore = Semaphore::const_new(1);

const CHECK_TIME: Duration = Duration::from_mins(2);

/// The subject could have put a `grep` of its own in `~/.local/bin`, or a module where Python loads it unasked. So
/// a command starts with this, which takes the home out of the path with nothing but the shell's own means.
const PRELUDE: &str = r#"set -f; IFS=:; clean=
for part in $PATH; do case $part in "$HOME" | "$HOME"/* | [!/]* | "") ;; *) clean=$clean${clean:+:}$part ;; esac; done
unset IFS; set +f; export PATH="$clean" PYTHONNOUSERSITE=1
"#;

/// Replaces whatever the subject left at that path, a link too.
const PUT_FILE: &str = r#"rm -rf -- "$1" && mkdir -p -- "$(dirname -- "$1")" && cat > "$1""#;

impl Trial<'_> {
    pub(super) async fn judge(
        self,
        scratch: Scratch,
        case: &Case,
        run: u32,
        seen: &Observed,
    ) -> Result<CaseResult> {
        let copies = (case.clone(), seen.clone());
        let turn = MATCHING.acquire().await;
        let mut checks = aside(move || {
            let _turn = turn;
            copies.0.judge(&copies.1)
        })
        .await?;
        if let Some(command) = &case.check {
            checks.push(run_check(&scratch, case, command).await?);
        }
        // The judge needs a box too, and the member may have room for only one.
        scratch.discard().await?;

        // A run that has failed already is not worth a model's opinion.
        let question = case.question_for_judge(seen).filter(|_| checks.iter().all(|check| check.passed));
        let Some(question) = question else { return Ok(CaseResult::new(case, run, seen.clone(), checks)) };
        let judge = self.suite.judge.as_deref();
        let asked = self.control.ask_model(self.own, judge, JUDGE_INSTRUCTIONS, question).await?;
        let opinion = case.read_judge(&asked.model, &asked.text);
        let is_clear = opinion.is_some();
        checks.extend(opinion);
        let result = CaseResult {
            judge_cost: asked.spent.cost.map(dollars),
            ..CaseResult::new(case, run, seen.clone(), checks)
        };
        let unclear = Fault::new(
            format!("The model `{}` answered the rubric with neither PASS nor FAIL.", asked.model),
            "Name a stronger model as the suite's `judge`.",
        );
        Ok(if is_clear { result } else { result.not_run(&unclear) })
    }
}

async fn run_check(scratch: &Scratch, case: &Case, command: &str) -> Result<CheckResult> {
    for (path, text) in &case.check_files {
        let end = shell(scratch, PUT_FILE, path, text).await?;
        // Only what the subject did to the home can be in the way, so this is its failure.
        if end.exit_code != Some(0) {
            return Ok(end.judge(&format!("write {path}")));
        }
    }
    Ok(shell(scratch, r#"exec /bin/sh -c "$1""#, command, "").await?.judge(command))
}

async fn shell(scratch: &Scratch, script: &str, argument: &str, stdin: &str) -> Result<CommandEnd> {
    let command = Command {
        command: ["/bin/sh", "-c", &format!("{PRELUDE}{script}"), "check", argument]
            .map(str::to_owned)
            .into(),
        stdin: stdin.as_bytes().to_vec(),
        environment: HashMap::new(),
        time: CHECK_TIME,
    };
    let ended = scratch.exec(command).await?;
    let exit_code = (!ended.timed_out).then_some(ended.exit_code);
    Ok(CommandEnd { exit_code, output: ended.stdout + &ended.stderr })
}
