//! What `docs/architecture.md` and `docs/security.md` say of the code is so, and the docs' links lead somewhere.

use std::path::Path;
use std::process::Command;

/// The crates that each are one process.
const PROCESSES: [&str; 5] = ["edge", "orchestrator", "broker", "watcher", "guest"];

/// Those that are no part of the product, and so are not in the table.
const FOR_TESTS: [&str; 2] = ["fuzz", "testkit"];

#[test]
fn each_crate_imports_what_the_architecture_says_and_only_from_below() {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let (_, table) = include_str!("../../../../docs/architecture.md").split_once("## Crates").unwrap();
    let rows = table.lines().filter(|line| line.starts_with("| `")).map(|line| line.split('|').collect());
    let rows: Vec<(&str, &str)> =
        rows.map(|cells: Vec<_>| (cells[1].trim_matches([' ', '`']), cells[3].trim())).collect();
    assert_eq!(
        rows.len() + FOR_TESTS.len(),
        std::fs::read_dir(&crates).unwrap().count(),
        "a crate has no row"
    );

    for (place, &(name, listed)) in rows.iter().enumerate() {
        let manifest: toml::Table =
            std::fs::read_to_string(crates.join(name).join("Cargo.toml")).unwrap().parse().unwrap();
        let imports = manifest.get("dependencies").and_then(toml::Value::as_table).into_iter().flatten();
        let imports: Vec<_> = imports.filter_map(|(import, _)| import.strip_prefix("rowhouse-")).collect();
        assert_eq!(imports.join(", "), listed, "{name}");
        for import in imports {
            assert!(rows[place + 1..].iter().any(|row| row.0 == import), "{import} is not below {name}");
            assert!(
                name == "rowhouse" || !PROCESSES.contains(&import),
                "{name} imports the process {import}"
            );
        }
    }
}

#[test]
fn the_readme_lists_every_page() {
    let (_, list) = include_str!("../../../../README.md").split_once("## Docs").unwrap();
    let files = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs")).unwrap();
    let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    let pages: Vec<_> = names.filter(|name| name.ends_with(".md")).collect();
    let missing: Vec<_> = pages.iter().filter(|page| !list.contains(&format!("(docs/{page})"))).collect();
    assert!(!pages.is_empty() && missing.is_empty(), "{missing:?}");
}

#[test]
fn every_test_that_the_security_page_names_exists() {
    let mut grep = Command::new("grep");
    grep.args(["-rh", "--include=*.rs", "--exclude-dir=node_modules", "fn ", ".."]);
    let functions =
        String::from_utf8(grep.current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap().stdout).unwrap();
    let rows = include_str!("../../../../docs/security.md").lines().filter(|line| line.starts_with('|'));
    let names: Vec<&str> =
        rows.flat_map(|row| row.split('|').nth(2).unwrap().split('`').skip(1).step_by(2)).collect();
    assert!(!names.is_empty());
    for name in names {
        assert!(functions.contains(&format!("fn {name}(")), "{name}");
    }
}

/// What GitHub makes of a page's headings.
fn anchors(page: &str) -> Vec<String> {
    let headings = page.lines().filter(|line| line.starts_with('#')).filter_map(|line| line.split_once(' '));
    let is_kept = |letter: &char| letter.is_alphanumeric() || "-_".contains(*letter);
    headings
        .map(|(_, text)| text.to_lowercase().replace(' ', "-").chars().filter(is_kept).collect())
        .collect()
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let files = ["", "docs"].into_iter().flat_map(|folder| std::fs::read_dir(root.join(folder)).unwrap());
    let pages = files.map(|file| file.unwrap().path()).filter(|path| path.extension() == Some("md".as_ref()));
    let (mut checked, mut broken) = (0, Vec::new());
    for page in pages {
        let text = std::fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_anchor =
                || anchors(&std::fs::read_to_string(&target).unwrap()).contains(&anchor.to_owned());
            if !(target.exists() && (anchor.is_empty() || has_anchor())) {
                broken.push(format!("{}: {link}", page.display()));
            }
            checked += 1;
        }
    }
    assert!(checked > 100 && broken.is_empty(), "of {checked} links, these lead nowhere: {broken:#?}");
}
