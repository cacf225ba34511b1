//! `image`, and what `agent --image` and `up --image` take.

mod build;
mod folder;
mod source;
mod upload;

use anyhow::{Result, ensure};
use clap::Subcommand;
use serde_json::{Value, json};

pub(crate) use self::source::Source;
use super::api::{Api, fields};
use super::connection::Connection;
use super::output::{Printer, remark};
use super::{Options, input, operations};
use crate::data_folder::OperatorAccess;

/// What another image, or the end of root, costs an agent's members.
pub(super) const OVERLAYS_GO: &str =
    "what was installed as root goes at each box's next start. The homes stay.";

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Add an image, or replace the one of that name (for the operator)
    Add {
        name: String,
        /// A registry's reference such as debian:13, an archive, a folder, or `-` for an archive on stdin
        source: String,
        /// Sign in to the registry as this user. The password comes from stdin or a prompt, and is not stored
        #[arg(long, value_name = "NAME")]
        user: Option<String>,
        /// Let the registry lead on to other hosts that are not public, for its tokens and layers
        #[arg(long)]
        private: bool,
    },
    /// Build an image with git, Python, Node, Chromium and the desktop (for the operator)
    Build(build::Build),
    /// List the images that an agent can run on
    List,
    /// Remove an image that no agent has (for the operator)
    Remove { name: String },
}

impl Command {
    pub(super) async fn run(self, api: &Api, out: Printer) -> Result<()> {
        match self {
            Self::Add { name, source, user, private } => {
                let source = Source::of(&source)?;
                ensure!(
                    matches!(source, Source::Named(_)) || (user.is_none() && !private),
                    "--user and --private are for a registry, and {source} is on this machine. Leave them out."
                );
                let login = match user {
                    Some(user) => Some(json!({"user": user, "password": input::secret("Password: ")?})),
                    None => None,
                };
                warn_if_taken(api, &name).await?;
                let added = add(api, &name, &source, json!({"login": login, "private": private})).await?;
                remark(&format!("Run an agent on it: rowhouse agent set --image {name}"));
                out.result(&added, "")
            }
            Self::Build(build) => build.run(api, out).await,
            Self::List => {
                let images: Vec<Value> = api.get(&["images"]).list().await?;
                images.iter().filter_map(|image| image["problem"].as_str()).for_each(remark);
                out.table(images, &["name", "source", "size_bytes", "is_default", "created_at"])
            }
            Self::Remove { name } => {
                api.delete(&["images", &name]).send().await?;
                out.done(&format!("Removed {name}."))
            }
        }
    }
}

/// Before the work begins, while it can still be cancelled. An image that an engine pulls has no digest, nor overlays.
async fn warn_if_taken(api: &Api, name: &str) -> Result<()> {
    let (name, images): (_, Vec<Value>) = (name.trim().to_lowercase(), api.get(&["images"]).list().await?);
    if images.iter().any(|image| image["name"] == name && !image["digest"].is_null()) {
        remark(&format!("There is an image named {name}. If other content replaces it, {OVERLAYS_GO}"));
    }
    Ok(())
}

/// Gives the operation's result.
async fn add(api: &Api, name: &str, source: &Source, registry: Value) -> Result<Value> {
    let operation = match source {
        Source::Named(reference) => {
            let body = fields([json!({"name": name, "source": reference}), registry]);
            api.post(&["images"]).body(body).json().await?
        }
        Source::Local(path) => upload::begin(api, name, path, &upload::digest(path).await?).await?,
        Source::Stdin => upload::begin_from_stdin(api, name).await?,
    };
    Ok(operations::follow(api, operation).await?["result"].take())
}

/// The name of the image that `text` stands for: its name or its source. One that is not there yet, has lost its
/// files, or has changed on this machine is added first. A registry is not asked whether a tag has moved.
pub(super) async fn ensure(api: &Api, text: &str) -> Result<String> {
    let mut images: Vec<Value> = api.get(&["images"]).list().await?;
    images
        .sort_by_key(|image| image["created_at"].as_str().and_then(|at| at.parse::<jiff::Timestamp>().ok()));
    let is_named = |name: &str| images.iter().find(|image| image["name"] == name);
    let (source, known) = match is_named(text) {
        Some(image) if image["problem"].is_null() || image["from_registry"] != true => {
            return Ok(text.to_owned());
        }
        Some(image) => (Source::Named(image["source"].as_str().unwrap_or_default().to_owned()), Some(image)),
        None => {
            let source = Source::of(text)?;
            let listed_as = source.to_string();
            (source, images.iter().find(|image| image["source"] == listed_as))
        }
    };
    // The server says what is wrong with a name that it lacks, and that only the operator adds images.
    if api.get(&["me"]).json::<Value>().await?["operator"] != true {
        return Ok(text.to_owned());
    }
    let name = match known.and_then(|image| image["name"].as_str()) {
        Some(name) => name.to_owned(),
        None => source.free_name(|name| is_named(name).is_none()),
    };
    let usable = known.filter(|image| image["problem"].is_null());
    let operation = match &source {
        Source::Local(path) => {
            let digest = upload::digest(path).await?;
            if usable.is_some_and(|image| image["digest"] == digest) {
                return Ok(name);
            }
            if known.is_some_and(|image| image["has_overlays"] == true && image["digest"] != digest) {
                remark(&format!(
                    "Warning: {source} has changed, and replaces the image {name}. So {OVERLAYS_GO}"
                ));
            }
            upload::begin(api, &name, path, &digest).await?
        }
        Source::Stdin => anyhow::bail!("Add an archive on stdin with `rowhouse image add NAME -`."),
        Source::Named(_) if usable.is_some() => return Ok(name),
        Source::Named(reference) => {
            api.post(&["images"]).body(json!({"name": name, "source": reference})).json().await?
        }
    };
    operations::follow(api, operation).await.map(|_| name)
}

/// For `up`, which is a client like any other in this.
pub(crate) async fn ensure_default(access: &OperatorAccess, image: &str) -> Result<()> {
    let connection = Connection { url: access.url.clone(), token: access.token.clone() };
    let api = Api::new(connection, &Options::default())?;
    ensure(&api, image).await.map(drop).map_err(|error| {
        anyhow::anyhow!(super::harmless(&format!(
            "The default image, {image}, could not be added. {error:#}"
        )))
    })
}
