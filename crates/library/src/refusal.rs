//! Why something does not load.

use std::path::PathBuf;
use std::{fmt, io};

use rowhouse_contract::proto::Fault;

use crate::files::{PATH_BYTES, PATH_DEPTH};
use crate::skill::{NAME_CHARS, SKILL_FILE_BYTES};
use crate::text::abridged;
use crate::{BUNDLE_BYTES, BUNDLE_FILES};

/// Of a name that a refusal quotes.
const QUOTED_CHARS: usize = 120;

const EXAMPLE: &str = "Start it with four lines: `---`, `name: its-name`, `description: what it does and when to \
                       use it`, and `---`.";

/// A `String` is the path or the name that is at fault.
#[derive(Debug)]
pub enum Refusal {
    Damaged(String),
    Encrypted,
    Climbs(String),
    Link(String),
    BadPath(String),
    Twice(String),
    TooLarge,
    TooManyFiles,
    Empty,
    Unreadable(PathBuf, io::Error),
    NotText(String),
    NoSkill,
    SeveralSkills(usize),
    SkillTooLong,
    NoFrontMatter,
    UnclosedFrontMatter,
    Missing(&'static str),
    Repeated(&'static str),
    BadYaml(&'static str, String),
    BadName(String),
}

impl Refusal {
    #[rustfmt::skip]
    pub fn fault(&self) -> Fault {
        let quoted = |name: &str| format!("`{}`", abridged(name, QUOTED_CHARS).replace(char::is_control, " "));
        match self {
            Self::Damaged(how) => Fault::new(
                format!("The zip cannot be read ({how})."),
                "Make it again as a plain zip, or add the folder itself."),
            Self::Encrypted => Fault::new(
                "The zip has a password.",
                "Make it again without one."),
            Self::Climbs(path) => Fault::new(
                format!("{} leads out of its folder.", quoted(path)),
                "Pack the folder again, with paths that start in it and have no `..`."),
            Self::Link(path) => Fault::new(
                format!("{} is a link or a special file.", quoted(path)),
                "Put a copy of the real file in its place, or leave it out."),
            Self::BadPath(path) => Fault::new(
                format!("{} is no usable path.", quoted(path)),
                format!("Keep it to {PATH_BYTES} bytes of text and {PATH_DEPTH} levels, with no control character.")),
            Self::Twice(path) => Fault::new(
                format!("{} is there twice.", quoted(path)),
                "Rename or remove one of the two."),
            Self::TooLarge => Fault::new(
                format!("The files come to more than {} MiB.", BUNDLE_BYTES >> 20),
                "Leave some out, or split them over several folders."),
            Self::TooManyFiles => Fault::new(
                format!("There are more than {BUNDLE_FILES} files."),
                "Leave some out, such as installed packages."),
            Self::Empty => Fault::new(
                "There is no file in it.",
                "Check that it is the right folder or zip."),
            Self::Unreadable(path, error) => Fault::new(
                format!("{} cannot be read: {error}.", quoted(&path.to_string_lossy())),
                "Check the path and its permissions."),
            Self::NotText(name) => Fault::new(
                format!("{} is not UTF-8 text, nor UTF-16 with a byte order mark.", quoted(name)),
                "Save it as plain text in UTF-8."),
            Self::NoSkill => Fault::new(
                "There is no `SKILL.md` in it.",
                "Choose a skill's folder, a zip of that, or the `SKILL.md` itself."),
            Self::SeveralSkills(count) => Fault::new(
                format!("It holds {count} skills side by side."),
                "Add each one's folder, as with `rowhouse skill add FOLDER/*`."),
            Self::SkillTooLong => Fault::new(
                format!("`SKILL.md` is larger than {} KiB.", SKILL_FILE_BYTES >> 10),
                "Move the details to files beside it, and name those in it."),
            Self::NoFrontMatter => Fault::new(
                "`SKILL.md` does not start with a line `---`.",
                EXAMPLE),
            Self::UnclosedFrontMatter => Fault::new(
                "`SKILL.md` has no second line `---`, which would end its front matter.",
                EXAMPLE),
            Self::Missing(field) => Fault::new(
                format!("`SKILL.md` has no `{field}` in its front matter."),
                EXAMPLE),
            Self::Repeated(field) => Fault::new(
                format!("`SKILL.md` has `{field}` twice in its front matter."),
                "Remove one of the two."),
            Self::BadYaml(field, how) => Fault::new(
                format!("The `{field}` in `SKILL.md` is not valid YAML ({how})."),
                "Indent all of its lines alike with spaces, or write it on one line."),
            Self::BadName(name) => Fault::new(
                format!("{} is no usable name.", quoted(name)),
                format!("Use 1 to {NAME_CHARS} letters, digits and hyphens.")),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.fault(), f)
    }
}

impl std::error::Error for Refusal {}
