//! Stages that run side by side, each with a log of its own, and the report of them all.

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};

use super::logs;
use crate::shell::{self, target};

const PROGRESS_EVERY: Duration = Duration::from_secs(60);

pub(super) struct Stages {
    began: Instant,
    folder: PathBuf,
    /// In the order in which they began.
    all: Mutex<Vec<Stage>>,
    skipped: Mutex<Vec<String>>,
}

struct Stage {
    name: String,
    began: Duration,
    ended: Option<Duration>,
    error: Option<anyhow::Error>,
}

impl Stages {
    /// Shows progress while `work` runs stages, and then reports. It fails if any of them has.
    pub(super) fn watch(work: impl FnOnce(&Self)) -> anyhow::Result<()> {
        let folder = target().join("stages");
        _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder).with_context(|| format!("could not make {}", folder.display()))?;
        eprintln!("Each stage writes its output to {}/STAGE.log.", folder.display());
        let this = &Self { began: Instant::now(), folder, all: Mutex::default(), skipped: Mutex::default() };
        thread::scope(|scope| {
            let (_until_done, done) = mpsc::sync_channel::<()>(0);
            scope.spawn(move || {
                while done.recv_timeout(PROGRESS_EVERY) == Err(RecvTimeoutError::Timeout) {
                    this.show_progress();
                }
            });
            work(this);
        });
        this.report()
    }

    /// What `work` gave, unless it failed. The programs that it runs write to the stage's log.
    pub(super) fn run<T>(&self, name: &str, work: impl FnOnce() -> anyhow::Result<T>) -> Option<T> {
        self.say(name, "begins");
        let stage = Stage { name: name.to_owned(), began: self.began.elapsed(), ended: None, error: None };
        lock(&self.all).push(stage);
        let log = File::create(self.log_path(name)).context("could not write its log");
        let (given, error) = match log.and_then(|log| shell::logged_to(log, work)) {
            Ok(given) => (Some(given), None),
            Err(error) => (None, Some(error)),
        };
        self.say(name, if error.is_some() { "FAILED" } else { "passed" });
        logs::failed_tests(&self.log(name)).for_each(|test| self.say(name, &format!("  {test}")));
        if let Some(stage) = lock(&self.all).iter_mut().find(|stage| stage.name == name) {
            (stage.ended, stage.error) = (Some(self.began.elapsed()), error);
        }
        given
    }

    pub(super) fn note_skipped(&self, line: String) {
        lock(&self.skipped).push(line);
    }

    fn show_progress(&self) {
        for Stage { name, .. } in lock(&self.all).iter().filter(|stage| stage.ended.is_none()) {
            let log = self.log(name);
            let latest = log.lines().map(str::trim).rfind(|line| !line.is_empty()).unwrap_or_default();
            self.say(name, &format!("… {latest:.90}"));
        }
    }

    /// What went wrong comes last, where the end of the output shows it.
    fn report(&self) -> anyhow::Result<()> {
        let stages = lock(&self.all);
        let logged: Vec<_> = stages.iter().map(|stage| (stage, self.log(&stage.name))).collect();
        let failed: Vec<_> = logged.iter().filter(|(stage, _)| stage.error.is_some()).collect();
        for (stage, log) in &failed {
            eprintln!("\n===== {} =====", stage.name);
            logs::troubles(log).for_each(|line| eprintln!("{line}"));
        }

        eprintln!("\n{:<10}  {:>5}  {:>5}  {:>12}", "stage", "began", "took", "tests passed");
        for (stage, log) in &logged {
            let (began, took) = (clock(stage.began), clock(stage.ended.unwrap_or_default() - stage.began));
            let passed = Some(logs::passed(log)).filter(|&count| count > 0).map(|count| count.to_string());
            let verdict = if stage.error.is_some() { "  FAILED" } else { "" };
            eprintln!("{:<10}  {began}  {took}  {:>12}{verdict}", stage.name, passed.unwrap_or_default());
        }
        eprintln!("{:<17}  {}\n", "all", clock(self.began.elapsed()));
        lock(&self.skipped).iter().for_each(|line| eprintln!("{line}"));
        logged.iter().flat_map(|(_, log)| logs::skipped(log)).for_each(|line| eprintln!("{line}"));

        for (Stage { name, error, .. }, log) in &failed {
            error.iter().for_each(|error| eprintln!("{name}: {error:#}"));
            logs::failed_tests(log).for_each(|test| eprintln!("  FAILED {test}"));
        }
        let names: Vec<&str> = failed.iter().map(|(stage, _)| stage.name.as_str()).collect();
        ensure!(names.is_empty(), "these stages failed: {}", names.join(", "));
        eprintln!("All that ran has passed.");
        Ok(())
    }

    fn say(&self, name: &str, what: &str) {
        eprintln!("{} {name:<10} {what}", clock(self.began.elapsed()));
    }

    fn log_path(&self, name: &str) -> PathBuf {
        self.folder.join(name).with_extension("log")
    }

    fn log(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.log_path(name)).unwrap_or_default()).into_owned()
    }
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Minutes and seconds.
fn clock(time: Duration) -> String {
    format!("{:02}:{:02}", time.as_secs() / 60, time.as_secs() % 60)
}
