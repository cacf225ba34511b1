//! `skill` and `shared`.

use std::fs::File;
use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Subcommand};
use rowhouse_library::{ARCHIVE_BYTES, Files, Refusal};
use serde_json::Value;

use super::api::Api;
use super::input::Confirmation;
use super::output::{Printer, cell, one_line, remark, revealed, write};
use super::scope::{self, Scope, StatedScope};

/// The start of a description that a table shows.
const DESCRIPTION_CHARS: usize = 60;

#[derive(Subcommand)]
pub(crate) enum SkillCommand {
    /// Add skills, each in place of the scope's one of that name. Exits 0 only if all were added
    Add {
        /// A skill's folder, a zip of it, or a SKILL.md alone
        #[arg(required = true)]
        paths: Vec<PathBuf>,
        #[command(flatten)]
        scope: StatedScope,
    },
    /// Read a skill that an agent has drafted, and make it one of yours
    Accept {
        /// Its name or id
        name: String,
        #[command(flatten)]
        confirmation: Confirmation,
    },
    /// Remove a draft
    Discard {
        /// Its name or id
        name: String,
    },
    #[command(flatten)]
    Common(Common),
}

#[derive(Subcommand)]
pub(crate) enum SharedCommand {
    /// Put files in boxes, read-only, in place of the scope's folder of that name
    Add {
        /// A folder, a zip of one, or one file
        path: PathBuf,
        /// The folder's name in a box [default: that of PATH]
        #[arg(long)]
        name: Option<String>,
        #[command(flatten)]
        scope: StatedScope,
    },
    #[command(flatten)]
    Common(Common),
}

#[derive(Subcommand)]
pub(crate) enum Common {
    /// List those that apply to you
    List,
    /// Print one, with its files
    Show(Named),
    /// Save one as NAME.zip
    Download(Named),
    /// Remove one
    Remove(Named),
}

#[derive(Args)]
pub(crate) struct Named {
    /// Its name or id
    name: String,
    /// Whose, if several have that name
    #[arg(long)]
    scope: Option<Scope>,
}

impl SkillCommand {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        let draft = async |name: &str| find(api, "skill", name, |it| it["draft"] == true).await;
        match self {
            Self::Add { paths, scope } => {
                let (scope, mut added) = (scope.body(api).await?, Vec::new());
                for path in &paths {
                    match add(api, "skill", path, None, &scope).await {
                        Ok(skill) => added.push(skill),
                        Err(error) => remark(&format!("{} was not added: {error:#}", path.display())),
                    }
                }
                let failed = paths.len() - added.len();
                out.result(&added.into(), "")?;
                ensure!(failed == 0, "{failed} of {} could not be added.", paths.len());
                Ok(())
            }
            Self::Accept { name, confirmation } => {
                let id = cell(&draft(&name).await?, "id");
                if std::io::stdin().is_terminal() {
                    remark(&in_full(&api.get(&["library", &id]).json().await?));
                }
                confirmation.ask("Give this skill to all of your agents?")?;
                let skill: Value = api.post(&["library", &id, "accept"]).json().await?;
                report("Accepted", &skill);
                out.result(&skill, "")
            }
            Self::Discard { name } => {
                api.delete(&["library", &cell(&draft(&name).await?, "id")]).send().await?;
                out.done("Discarded the draft.")
            }
            Self::Common(command) => command.run(api, out, "skill").await,
        }
    }
}

impl SharedCommand {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        match self {
            Self::Add { path, name, scope } => {
                out.result(&add(api, "shared", &path, name, &scope.body(api).await?).await?, "")
            }
            Self::Common(command) => command.run(api, out, "shared").await,
        }
    }
}

impl Common {
    async fn run(self, api: &Api, out: Printer, kind: &str) -> Result<()> {
        match self {
            Self::List => {
                let mut all: Vec<Value> = api.get(&["library"]).query("kind", kind).list().await?;
                for bundle in all.iter_mut().filter(|_| !out.json) {
                    let description = cell(bundle, "description");
                    bundle["description"] =
                        rowhouse_library::text::abridged(&description, DESCRIPTION_CHARS).into();
                }
                let last = if kind == "skill" { ["draft", "description"] } else { ["file_count", "path"] };
                out.table(all, &[&["id", "name", "scope", "agent", "overridden_by"][..], &last].concat())
            }
            Self::Show(named) => {
                let id = cell(&named.find(api, kind).await?, "id");
                let contents: Value = api.get(&["library", &id]).json().await?;
                out.result(&contents, &in_full(&contents))
            }
            Self::Download(named) => {
                let bundle = named.find(api, kind).await?;
                let zip = api.get(&["library", &cell(&bundle, "id"), "zip"]).patiently().send().await?;
                let zip = zip.bytes().await.map_err(|error| api.unreachable(error))?;
                let name = format!("{}.zip", rowhouse_library::name(&cell(&bundle, "name"))?);
                write(File::create_new(&name).with_context(|| format!("Cannot make {name}"))?, &zip)?;
                out.done(&format!("Saved {name}."))
            }
            Self::Remove(named) => {
                let bundle = named.find(api, kind).await?;
                api.delete(&["library", &cell(&bundle, "id")]).send().await?;
                out.done(&format!("Removed {} from {}.", cell(&bundle, "name"), scope::reach(&bundle)))
            }
        }
    }
}

impl Named {
    async fn find(&self, api: &Api, kind: &str) -> Result<Value> {
        let wanted = match self.scope {
            Some(scope) => Some(scope.body(api).await?),
            None => None,
        };
        find(api, kind, &self.name, |it| wanted.as_ref().is_none_or(|wanted| scope::is_in(it, wanted))).await
    }
}

async fn find(api: &Api, kind: &str, name: &str, fits: impl Fn(&Value) -> bool) -> Result<Value> {
    let folded = rowhouse_library::name(name).unwrap_or_default();
    let mut found: Vec<Value> = api.get(&["library"]).query("kind", kind).list().await?;
    found.retain(|it| (it["id"] == name || it["name"] == folded.as_str()) && fits(it));
    match <[Value; 1]>::try_from(found) {
        Ok([only]) => Ok(only),
        Err(none) if none.is_empty() => {
            bail!("`{name}` was not found. `rowhouse {kind} list` shows what there is.")
        }
        Err(_) => {
            bail!("Several have the name `{name}`. Give --scope, or an id from `rowhouse {kind} list`.")
        }
    }
}

async fn add(api: &Api, kind: &str, path: &Path, name: Option<String>, scope: &Value) -> Result<Value> {
    let (file_name, bytes) = read(path)?;
    let call =
        api.post(&["library"]).query("kind", kind).query("file_name", file_name).query_if("name", name);
    let call = call.with(|request| request.query(scope).body(bytes));
    let bundle = call.patiently().json().await?;
    report("Added", &bundle);
    Ok(bundle)
}

/// A file as it is, or a folder as a zip that has it at the top. Either with a name.
fn read(path: &Path) -> Result<(String, Vec<u8>)> {
    let unreadable = |error| Refusal::Unreadable(path.to_owned(), error);
    let whole =
        if path.file_name().is_some() { path.to_owned() } else { path.canonicalize().map_err(unreadable)? };
    let name = whole.file_name().unwrap_or_default().to_string_lossy();
    if !path.is_dir() {
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|it| it.take(ARCHIVE_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(unreadable)?;
        return Ok((name.into_owned(), bytes));
    }
    let mut packed = Files::default();
    for (path, file) in Files::from_folder(path)?.iter() {
        packed.add(&format!("{name}/{path}"), &file.bytes[..], file.executable)?;
    }
    Ok((format!("{name}.zip"), packed.to_zip("")?))
}

fn report(done: &str, bundle: &Value) {
    let [name, path] = ["name", "path"].map(|field| cell(bundle, field));
    remark(&format!("{done} {name} for {}, at {path}.", scope::reach(bundle)));
    for (field, words) in
        [("overrides", "It takes the place of that of"), ("overridden_by", "For you it gives way to that of")]
    {
        if bundle[field].get(0).is_some() {
            remark(&format!("{words} the {}.", cell(bundle, field).replace(',', " and the ")));
        }
    }
}

/// Each file's lines are indented, so that none can pass for the heading of another.
fn in_full(contents: &Value) -> String {
    let bundle = &contents["bundle"];
    let mut text = ["name", "description", "scope", "draft", "overrides", "path"]
        .map(|field| format!("{field}: {}", cell(bundle, field)))
        .join("\n");
    for file in contents["files"].as_array().into_iter().flatten() {
        let [path, lines] = ["path", "text"].map(|field| revealed(file[field].as_str().unwrap_or_default()));
        text += &format!("\n\n{} ({} bytes)", one_line(&path), file["size"]);
        text.extend(lines.lines().flat_map(|line| ["\n  | ", line]));
    }
    text
}
