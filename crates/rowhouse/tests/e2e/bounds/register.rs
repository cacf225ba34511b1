//! `docs/limits.md` has the figures of the code, and each of its rows has a test or a reason.

use std::process::Command;

use crate::cli::run_with_input;

const PAGE: &str = include_str!("../../../../../docs/limits.md");

async fn flaws(page: &str) -> String {
    let mut python = Command::new("python3");
    python.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/bounds/register.py"));
    run_with_input(python, "-", page.as_bytes()).await.ok().to_owned()
}

#[tokio::test]
async fn the_page_of_limits_agrees_with_the_code_and_each_row_has_its_test() {
    let found = flaws(PAGE).await;
    assert!(found.is_empty(), "docs/limits.md and tests/e2e/bounds/register.txt disagree:\n{found}");

    let wrong =
        PAGE.replace("| images | 100 |", "| images | 101 |\n| a new row | 1 | |\n| images, again | 1 |");
    let found = flaws(&wrong.replace("| threads of a room | 200 |", "")).await;
    for flaw in
        ["nothing in the code is 101", "a new row: it is not in register.txt", "room: it is not on the page"]
    {
        assert!(found.contains(flaw), "{found}");
    }
}
