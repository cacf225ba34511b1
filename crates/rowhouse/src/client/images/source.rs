//! What a person means by an image's source.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

const ARCHIVE_ENDINGS: [&str; 6] = [".tar", ".tar.gz", ".tgz", ".tar.zst", ".tar.xz", ".oci"];

/// Leaves room for a number in the 48 that a name may have.
const NAME_CHARS: usize = 40;

pub(crate) enum Source {
    /// An image's name here, or in a registry.
    Named(String),
    /// An archive or a folder, by its whole path.
    Local(PathBuf),
    Stdin,
}

impl Source {
    /// What is on this machine wins. What looks like a path is never sent to a registry.
    pub(crate) fn of(text: &str) -> Result<Self> {
        let looks_like_path =
            text.starts_with(['/', '.', '~']) || ARCHIVE_ENDINGS.iter().any(|ending| text.ends_with(ending));
        if text == "-" {
            Ok(Self::Stdin)
        } else if looks_like_path || Path::new(text).exists() {
            let path = Path::new(text).canonicalize();
            path.map(Self::Local)
                .with_context(|| format!("Check the path of the image. {text} cannot be read"))
        } else {
            Ok(Self::Named(text.to_owned()))
        }
    }

    /// `debian-13` for `docker.io/library/debian:13`, and `box` for `box.tar.gz`.
    pub(super) fn free_name(&self, is_free: impl Fn(&str) -> bool) -> String {
        let whole = self.to_string().to_lowercase();
        let last = whole.split('@').next().unwrap_or_default().rsplit('/').next().unwrap_or_default();
        let stem = ARCHIVE_ENDINGS.iter().chain(&[":latest"]).find_map(|ending| last.strip_suffix(ending));
        let plain = stem.unwrap_or(last).replace(|it: char| !it.is_ascii_alphanumeric() && it != '.', "-");
        let name: String = plain.trim_matches(['-', '.']).chars().take(NAME_CHARS).collect();
        let name = if matches!(&*name, "" | "default") { "image".to_owned() } else { name };
        let numbered = (2..).map(|number| format!("{name}-{number}"));
        std::iter::once(name.clone()).chain(numbered).find(|name| is_free(name)).unwrap_or_default()
    }
}

/// As the server lists it.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(name) => f.write_str(name),
            Self::Local(path) => write!(f, "{}", path.display()),
            Self::Stdin => f.write_str("stdin"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_gives_a_name_that_no_other_image_has() {
        for (source, name) in [
            ("docker.io/library/debian:13", "debian-13"),
            ("localhost:5000/box:latest", "box-2"),
            ("box@sha256:ab12", "box-2"),
            ("/images/My Root.tar.gz", "my-root"),
            ("/images/.取", "image"),
        ] {
            assert_eq!(Source::Named(source.into()).free_name(|name| name != "box"), name);
        }
    }
}
