//! A bundle as a person sends it: a zip, or one file.

use std::path::Path;
use std::time::Duration;

use futures::TryStreamExt;
use rowhouse_library::{ARCHIVE_BYTES, Files, Refusal, SKILL_FILE, Skill};
use serde::Deserialize;
use tokio::time::timeout;
use utoipa::IntoParams;

use super::archives::{Packed, packing};
use super::{Bundle, BundleKind, visible};
use crate::access::Caller;
use crate::boxes::Upload;
use crate::scopes::Scope;
use crate::slots::LIBRARY_TRANSFERS;
use crate::{Control, Error, Result};

/// How long all of an upload may take.
const UPLOAD_WAIT: Duration = Duration::from_mins(10);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct BundleUpload {
    #[param(inline)]
    kind: BundleKind,
    /// `member` by default.
    #[param(inline, nullable = false)]
    scope: Option<Scope>,
    /// With the scope `agent`, its name.
    #[param(nullable = false)]
    agent: Option<String>,
    /// The name of the file that is sent. Shared files need it, and are unpacked only if it ends in `.zip`.
    #[param(nullable = false)]
    file_name: Option<String>,
    /// The name of a shared folder. By default, that of the zip's top folder, or of the file.
    #[param(nullable = false)]
    name: Option<String>,
}

impl Control {
    /// It takes the place of the scope's bundle of that kind and name.
    pub async fn add_bundle(
        &self,
        caller: &Caller,
        upload: BundleUpload,
        body: &mut Upload,
    ) -> Result<Bundle> {
        let target = self.editable_scope(caller, upload.scope, upload.agent.as_deref()).await?;
        let _slot = self.slots.take(&caller.member().id, LIBRARY_TRANSFERS)?;
        let bytes = timeout(UPLOAD_WAIT, whole(body)).await.map_err(|_| Error::UploadCut)??;
        let packed = packing(move || match upload.kind {
            BundleKind::Skill => skill(&upload, &bytes),
            BundleKind::Shared => shared(&upload, &bytes),
        });
        let packed = packed.await?;
        caller.confirm().await?;
        let row = self.store_bundle(&target, packed, None).await?;
        Ok(Bundle::of(&row, &visible(&mut self.store.read(), caller).await?, caller))
    }
}

async fn whole(body: &mut Upload) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while let Some(piece) = body.try_next().await? {
        if bytes.len() + piece.len() > ARCHIVE_BYTES {
            return Err(Refusal::TooLarge.into());
        }
        bytes.extend_from_slice(&piece);
    }
    Ok(bytes)
}

fn skill(upload: &BundleUpload, bytes: &[u8]) -> Result<Packed> {
    if upload.name.is_some() {
        return Err(Error::invalid("name", "is for shared files, as a skill's is in its `SKILL.md`"));
    }
    let files =
        if bytes.starts_with(b"PK") { Files::from_zip(bytes) } else { Files::single(SKILL_FILE, bytes) };
    let called = upload.file_name.as_deref().map(stem).filter(|stem| !stem.eq_ignore_ascii_case("skill"));
    let Skill { name, description, files } = Skill::load(files?, called)?;
    Packed::new(BundleKind::Skill, name, description, &files)
}

/// Office documents are zips too, so here only the name tells.
fn shared(upload: &BundleUpload, bytes: &[u8]) -> Result<Packed> {
    let missing = || Error::invalid("file_name", "must be given with the kind `shared`");
    let file_name = upload.file_name.as_deref().ok_or_else(missing)?;
    let is_zip = file_name.to_ascii_lowercase().ends_with(".zip");
    let files = if is_zip { Files::from_zip(bytes) } else { Files::single(file_name, bytes) };
    let (files, top) = files?.without_top_folder();
    if files.iter().next().is_none() {
        return Err(Refusal::Empty.into());
    }
    let name = rowhouse_library::name(upload.name.as_deref().or(top.as_deref()).unwrap_or(stem(file_name)))?;
    Packed::new(BundleKind::Shared, name, String::new(), &files)
}

fn stem(file_name: &str) -> &str {
    Path::new(file_name).file_stem().and_then(|stem| stem.to_str()).unwrap_or(file_name)
}
