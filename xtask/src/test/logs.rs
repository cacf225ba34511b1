//! What matters in the output of a stage.

/// How many tests have passed, by the last lines of libtest, Vitest and Playwright.
pub(super) fn passed(log: &str) -> usize {
    let count = |line: &str| {
        let line = line.trim_start();
        let rest = ["test result: ok.", "test result: FAILED.", "Tests"].map(|it| line.strip_prefix(it));
        let (before, _) = rest.into_iter().flatten().next().unwrap_or(line).split_once(" passed")?;
        before.rsplit('|').next()?.trim().parse::<usize>().ok()
    };
    log.lines().filter_map(count).sum()
}

pub(super) fn failed_tests(log: &str) -> impl Iterator<Item = &str> {
    log.lines().filter_map(|line| {
        let in_rust = || line.strip_prefix("test ")?.strip_suffix(" ... FAILED");
        in_rust().or_else(|| Some(line.trim_start().strip_prefix('✘')?.trim_start()))
    })
}

/// A test says so past its runner, so perhaps in the middle of another's line.
pub(super) fn skipped(log: &str) -> impl Iterator<Item = &str> {
    log.lines().filter_map(|line| Some(&line[line.find("SKIPPED ")?..]))
}

/// All but the lines that say that something went well.
pub(super) fn troubles(log: &str) -> impl Iterator<Item = &str> {
    let is_progress = |line: &str| {
        ["Compiling ", "Downloaded ", "✓"].iter().any(|start| line.trim_start().starts_with(start))
            || line.ends_with(" ... ok")
    };
    log.lines().filter(move |line| !is_progress(line))
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOG: &str = "\
test a::works ... ok
test a::breaks ... FAILED
test a::waits ... SKIPPED a::lacks: it needs root
the reply said that 7 passed
test result: FAILED. 1 passed; 1 failed; 0 ignored
test result: ok. 20 passed; 0 failed; 0 ignored
 Test Files  21 passed (21)
      Tests  1 failed | 300 passed (301)
  ✓  1 e2e/a.spec.ts:6:1 › opens (1.0s)
  ✘  2 e2e/a.spec.ts:9:1 › closes (2.0s)
  4000 passed (7.3m)";

    #[test]
    fn each_runners_counts_failures_and_skips_are_found() {
        assert_eq!(passed(LOG), 4321);
        assert_eq!(
            failed_tests(LOG).collect::<Vec<_>>(),
            ["a::breaks", "2 e2e/a.spec.ts:9:1 › closes (2.0s)"]
        );
        assert_eq!(skipped(LOG).collect::<Vec<_>>(), ["SKIPPED a::lacks: it needs root"]);
        assert_eq!(troubles(LOG).count(), LOG.lines().count() - 2);
    }
}
