//! A skill in the Agent Skills format: a folder with a `SKILL.md`, whose front matter names and describes it.

use crate::files::PATH_BYTES;
use crate::front_matter::FrontMatter;
use crate::{Files, Refusal, text};

pub const SKILL_FILE: &str = "SKILL.md";

/// A model reads all of it whenever it uses the skill.
pub(crate) const SKILL_FILE_BYTES: usize = 256 << 10;

/// The format's own limits. A longer description is abridged.
pub(crate) const NAME_CHARS: usize = 64;
const DESCRIPTION_CHARS: usize = 1024;

#[derive(Clone, Debug)]
pub struct Skill {
    pub name: String,
    /// On one line.
    pub description: String,
    /// With [`SKILL_FILE`] at their top, in UTF-8.
    pub files: Files,
}

impl Skill {
    /// The skill is the folder of the topmost `SKILL.md`. If that gives no name it has its folder's, or else `called`.
    pub fn load(mut files: Files, called: Option<&str>) -> Result<Self, Refusal> {
        let path = topmost_skill_file(&files)?;
        let text = text::decode(SKILL_FILE, &files.remove(&path).ok_or(Refusal::NoSkill)?.bytes)?;
        if text.len() > SKILL_FILE_BYTES {
            return Err(Refusal::SkillTooLong);
        }
        let folder = path.rsplit_once('/').map(|(folder, _)| folder);
        let fields = FrontMatter::of(&text)?;
        let description = fields.field("description")?.ok_or(Refusal::Missing("description"))?;
        let given = fields.field("name")?;
        let without_comment = given.as_deref().and_then(|name| name.split(" #").next());
        let of_its_folder = folder.and_then(|folder| folder.rsplit('/').next());
        let name = name(without_comment.or(of_its_folder).or(called).ok_or(Refusal::Missing("name"))?)?;

        if let Some(folder) = folder {
            files = files.within(folder);
        }
        files.add(SKILL_FILE, text.as_bytes(), false)?;
        Ok(Self { name, description: text::abridged(&description, DESCRIPTION_CHARS), files })
    }
}

fn topmost_skill_file(files: &Files) -> Result<String, Refusal> {
    let depth = |path: &str| path.matches('/').count();
    let is_one =
        |path: &&str| path.rsplit('/').next().is_some_and(|name| name.eq_ignore_ascii_case(SKILL_FILE));
    let mut found: Vec<&str> = files.iter().map(|(path, _)| path).filter(is_one).collect();
    let least = found.iter().map(|path| depth(path)).min();
    found.retain(|path| Some(depth(path)) == least);
    match found[..] {
        [] => Err(Refusal::NoSkill),
        [only] => Ok(only.to_owned()),
        [one, other] if one.eq_ignore_ascii_case(other) => Err(Refusal::Twice(one.to_owned())),
        _ => Err(Refusal::SeveralSkills(found.len())),
    }
}

/// The name of a bundle and of its folder, as the format has names: `PDF Forms` becomes `pdf-forms`.
pub fn name(given: &str) -> Result<String, Refusal> {
    let name = text::slug(given);
    let fits = (1..=NAME_CHARS).contains(&name.chars().count()) && name.len() <= PATH_BYTES;
    if fits { Ok(name) } else { Err(Refusal::BadName(given.to_owned())) }
}
