//! How an org shows itself in the web app: its display name and its logo.

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use rowhouse_contract::media;
use rowhouse_store::orgs::LogoRow;
use rowhouse_store::{Reader, Writer};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use super::OrgError;
use crate::access::{Caller, Owner};
use crate::{Control, Error, Result, audit, fields};

/// Small enough to keep in the database, where it comes and goes with its org's transactions.
pub const LOGO_BYTES: usize = 256 << 10;

const DISPLAY_NAME_CHARS: usize = 60;

/// The caller's own org.
#[derive(Serialize, ToSchema)]
pub struct OrgProfile {
    /// What `--org` and signing in take.
    name: String,
    /// Empty until an owner sets one.
    display_name: String,
    /// Differs for each picture. Null if there is no logo.
    #[schema(required)]
    logo_revision: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OrgChange {
    /// Empty for none.
    display_name: String,
}

pub struct Logo {
    pub media_type: String,
    pub bytes: Vec<u8>,
}

impl Control {
    pub async fn org_profile(&self, caller: &Caller) -> Result<OrgProfile> {
        profile(&mut self.store.read(), caller).await
    }

    pub async fn change_org(&self, owner: &Owner, change: OrgChange) -> Result<OrgProfile> {
        let display_name = fields::line("display_name", &change.display_name, DISPLAY_NAME_CHARS)?;
        let mut writer = self.store.write().await?;
        writer.set_display_name(&owner.member().org_id, &display_name).await?;
        commit(writer, owner, &format!("display name: {display_name}")).await
    }

    pub async fn logo(&self, caller: &Caller) -> Result<Logo> {
        let row = self.store.read().logo(&caller.member().org_id).await?.ok_or(Error::NotFound("logo"))?;
        let bytes = BASE64.decode(row.base64).map_err(|error| Error::Internal(error.to_string()))?;
        Ok(Logo { media_type: row.media_type, bytes })
    }

    /// `None` removes it. The bytes say what kind of picture it is, whatever its sender claims.
    pub async fn set_logo(&self, owner: &Owner, picture: Option<&[u8]>) -> Result<OrgProfile> {
        let logo = picture.map(checked).transpose()?;
        let mut writer = self.store.write().await?;
        writer.set_logo(&owner.member().org_id, logo.as_ref()).await?;
        commit(writer, owner, if logo.is_some() { "new logo" } else { "no logo" }).await
    }
}

fn checked(picture: &[u8]) -> Result<LogoRow> {
    fields::at_most("logo", picture.len(), LOGO_BYTES)?;
    let media_type = media::sniff(picture).filter(|it| it.starts_with("image/")).ok_or(OrgError::NotALogo)?;
    let revision = hex::encode(&Sha256::digest(picture)[..8]);
    Ok(LogoRow { media_type: media_type.into(), revision, base64: BASE64.encode(picture) })
}

async fn commit(mut writer: Writer, owner: &Owner, detail: &str) -> Result<OrgProfile> {
    audit::record(&mut writer, owner.member(), "org.change", &owner.member().org, detail).await?;
    let profile = profile(&mut writer, owner).await?;
    writer.commit().await?;
    Ok(profile)
}

async fn profile(reader: &mut Reader, caller: &Caller) -> Result<OrgProfile> {
    let row = super::find(reader, caller.member().org_id.as_str()).await?;
    Ok(OrgProfile { name: row.name, display_name: row.display_name, logo_revision: row.logo_revision })
}
