//! Tests that not every machine can run.

use std::io::Write;

/// Whether the test can go on. If not, that is said aloud, and with `CI=true` it is a failure.
///
/// `need` completes the sentence "this test needs …".
#[must_use]
pub fn needs(need: &str, met: bool) -> bool {
    if !met {
        let thread = std::thread::current();
        let line = format!("SKIPPED {}: it needs {need}", thread.name().unwrap_or("a test"));
        assert!(std::env::var("CI").as_deref() != Ok("true"), "{line}");
        // Past the test runner, which hides what a passing test prints.
        _ = writeln!(std::io::stderr(), "{line}");
    }
    met
}

/// Whether the host has this program where a box sees it.
#[must_use]
pub fn needs_program(name: &str) -> bool {
    let found =
        ["/usr/bin", "/usr/local/bin"].iter().any(|folder| std::path::Path::new(folder).join(name).exists());
    needs(&format!("/usr/bin/{name}"), found)
}
