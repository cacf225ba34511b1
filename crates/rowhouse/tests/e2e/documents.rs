//! What `docs/architecture.md` and `docs/security.md` say of the code is so, and the docs' links lead somewhere.

use std::path::Path;
use std::process::Command;

/// Each crate, and all of ours that it may import.
const LAYERS: [(&str, &[&str]); 19] = [
    ("broker", &["contract", "llm"]),
    ("chunks", &[]),
    ("contract", &[]),
    ("control", &["chunks", "contract", "library", "rfb", "store", "workshop"]),
    ("edge", &["contract", "control", "web"]),
    ("fuzz", &["broker", "chunks", "contract", "control", "guest", "library", "llm", "rfb", "workshop"]),
    ("guest", &["contract", "harness", "library", "rfb"]),
    ("harness", &["contract", "llm"]),
    ("library", &["contract"]),
    ("llm", &["contract"]),
    ("orchestrator", &["contract", "library", "sandbox"]),
    ("rfb", &[]),
    (
        "rowhouse",
        &[
            "broker",
            "contract",
            "control",
            "edge",
            "guest",
            "library",
            "orchestrator",
            "sandbox",
            "store",
            "watcher",
            "workshop",
        ],
    ),
    ("sandbox", &[]),
    ("store", &["contract"]),
    ("testkit", &[]),
    ("watcher", &["contract"]),
    ("web", &[]),
    ("workshop", &["contract"]),
];

#[test]
fn no_crate_imports_one_that_it_should_not_know() {
    for folder in std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("..")).unwrap().flatten() {
        let (name, allowed) =
            LAYERS.iter().find(|(name, _)| folder.file_name() == *name).expect("every crate is listed");
        let manifest: toml::Table =
            std::fs::read_to_string(folder.path().join("Cargo.toml")).unwrap().parse().unwrap();
        let imports = manifest
            .get("dependencies")
            .and_then(toml::Value::as_table)
            .into_iter()
            .flat_map(toml::Table::keys);
        for ours in imports.filter_map(|import| import.strip_prefix("rowhouse-")) {
            assert!(allowed.contains(&ours), "{name} imports {ours}");
        }
    }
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
