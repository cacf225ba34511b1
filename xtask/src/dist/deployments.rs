//! The Compose file and the chart of a release. In the checkout they build their images, or ask for them.

use std::fs;

use anyhow::ensure;

use super::{Release, VERSION};
use crate::files::{copy, replace_in};
use crate::shell::root;

pub(super) fn make(release: &Release, images: &str) -> anyhow::Result<()> {
    let is_of_a_name = |letter: char| matches!(letter, 'a'..='z' | '0'..='9' | '.' | '_' | '-' | '/' | ':');
    let has_tag = images.rsplit('/').next().is_some_and(|last| last.contains(':'));
    ensure!(
        !images.is_empty() && images.chars().all(is_of_a_name) && !has_tag,
        "`{images}` is not the name of an image: give one in lower case and without a tag"
    );
    let (server, boxes) = (format!("{images}:{VERSION}"), format!("{images}-box:{VERSION}"));
    let (sources, folder) = (root().join("deploy"), release.work.join("rowhouse"));

    for name in ["compose.yaml", "Caddyfile", "monitoring"] {
        copy(&sources.join(name), &folder.join(name))?;
    }
    for (from, to) in [
        ("rowhouse:local", server.as_str()),
        ("rowhouse-box:local", &boxes),
        ("pull_policy: never", "pull_policy: missing"),
        ("    build:\n      context: ..\n      dockerfile: deploy/Dockerfile\n", ""),
        ("    build: box\n", ""),
        ("to have the image built", "to have the image pulled"),
    ] {
        replace_in(&folder.join("compose.yaml"), from, to)?;
    }
    release.archive("rowhouse", &format!("rowhouse-{VERSION}-compose.tar.gz"))?;

    fs::remove_dir_all(&folder)?;
    copy(&sources.join("helm/rowhouse"), &folder)?;
    for (key, image) in [("\nimage: ", &server), ("\n  image: ", &boxes)] {
        replace_in(&folder.join("values.yaml"), &format!("{key}\"\""), &format!("{key}\"{image}\""))?;
    }
    release.archive("rowhouse", &format!("rowhouse-{VERSION}-chart.tgz"))
}
