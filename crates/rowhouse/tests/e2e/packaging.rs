//! What `cargo xtask dist` and `cargo xtask package` count on. They take too long to be run here.

use std::fs;
use std::path::{Path, PathBuf};

use rowhouse_testkit::Stack;

use crate::cli::run;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    files.filter(|file| file.extension() == Some("rs".as_ref())).collect()
}

/// The files that a source file builds in by name. Those of its tests do not count.
fn included(file: &Path) -> Vec<PathBuf> {
    let text = fs::read_to_string(file).unwrap();
    let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let calls = ["include_str!(", "include_bytes!(", "include!(", "#[path = "]
        .map(|call| product.split(call).skip(1));
    let names =
        calls.into_iter().flatten().filter_map(|rest| rest.trim_start().strip_prefix('"')?.split('"').next());
    names.map(|name| file.with_file_name(name).canonicalize().unwrap()).collect()
}

#[test]
fn no_crate_is_built_from_a_file_outside_itself() {
    let mut count = 0;
    for folder in fs::read_dir(root().join("crates")).unwrap().map(|entry| entry.unwrap().path()) {
        if fs::read_to_string(folder.join("Cargo.toml")).unwrap().contains("publish = false") {
            continue;
        }
        let is_of_tests = |file: &PathBuf| {
            file.strip_prefix(&folder).unwrap().iter().any(|part| part == "tests" || part == "tests.rs")
        };
        for file in sources(&folder.join("src")).iter().filter(|file| !is_of_tests(file)) {
            for other in included(file) {
                assert!(other.starts_with(&folder), "{} includes {}", file.display(), other.display());
                count += 1;
            }
        }
    }
    assert!(count > 40, "only {count} were found");
}

#[test]
fn the_chart_has_the_programs_version() {
    let (chart, version) = (
        fs::read_to_string(root().join("deploy/helm/rowhouse/Chart.yaml")).unwrap(),
        env!("CARGO_PKG_VERSION"),
    );
    assert!(chart.contains(&format!("\nversion: {version}\nappVersion: {version}\n")), "{chart}");
}

#[tokio::test]
async fn each_command_that_is_not_hidden_has_a_manual_page() {
    let plan = Stack::plan();
    let pages = plan.data_path().with_file_name("man/man1");
    run(plan.bare_command(), "man man/man1").await.ok();
    let page = |name: &str| fs::read_to_string(pages.join(format!("{name}.1"))).unwrap_or_default();
    assert!(page("rowhouse").contains(r"rowhouse\-service(1)"));
    assert!(page("rowhouse-service-install").contains(r"\-\-public\-url"));
    assert_eq!(page("rowhouse-relay"), "");
    run(plan.bare_command(), "man man/man1/rowhouse.1").await.fails_with("Name a folder");
}
