//! Quotas: how much disk and how many turns and requests members get, and how long records are kept.
//!
//! Only an owner sets them, so the narrowest scope that says anything wins: one member can be given more.

mod disk;
mod error;
mod pace;
mod retention;
mod table;

use std::ops::RangeInclusive;

use rowhouse_store::{MemberRow, QuotaRow, Reader};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

pub(crate) use self::disk::{Disk, Need};
pub use self::error::QuotaError;
pub(crate) use self::pace::Paces;
pub(crate) use self::table::{Holder, Tables};
use crate::access::{Admin, Caller, Owner};
use crate::edges::Change;
use crate::scopes::Scope;
use crate::words::words;
use crate::{Control, Error, Page, PageRequest, Result, audit, fields};

words! {
    /// `disk_mib` and `checkpoint_mib` are for each box, and without the second it is four times the first.
    /// `conversation_days` counts from a conversation's last event.
    pub enum QuotaName {
        DiskMib = "disk_mib",
        CheckpointMib = "checkpoint_mib",
        TurnsPerHour = "turns_per_hour",
        RequestsPerMinute = "requests_per_minute",
        ConversationDays = "conversation_days",
        AuditDays = "audit_days",
    }
}

impl QuotaName {
    const ALL: [Self; 6] = [
        Self::DiskMib,
        Self::CheckpointMib,
        Self::TurnsPerHour,
        Self::RequestsPerMinute,
        Self::ConversationDays,
        Self::AuditDays,
    ];

    fn amounts(self) -> RangeInclusive<u32> {
        match self {
            Self::DiskMib | Self::CheckpointMib => 1..=1 << 30,
            Self::TurnsPerHour => 1..=1_000_000,
            // With fewer, the web app would not load.
            Self::RequestsPerMinute => 60..=1_000_000,
            Self::ConversationDays => 1..=36_500,
            // An owner must not be able to wipe out what they have just done.
            Self::AuditDays => 30..=36_500,
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct Quota {
    name: QuotaName,
    /// Null for no limit.
    #[schema(required)]
    amount: Option<u32>,
    /// Where it was set. Null if it is set nowhere.
    #[schema(required)]
    scope: Option<Scope>,
    /// The name of that team or member.
    #[schema(required)]
    holder: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct QuotaKey {
    name: QuotaName,
    /// `org`, `team` or `member`.
    scope: Scope,
    /// In the scope `member`, a name.
    #[param(nullable = false)]
    member: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewQuota {
    name: QuotaName,
    /// `org`, `team` or `member`.
    scope: Scope,
    /// In the scope `member`, a name.
    member: Option<String>,
    /// Null lifts what a wider scope has set.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schema(required)]
    amount: Option<u32>,
}

impl Control {
    /// What holds for the caller, or for a member of an admin's team.
    pub async fn quotas_in_force(&self, caller: &Caller, member: Option<&str>) -> Result<Vec<Quota>> {
        let member = match member {
            Some(name) => teammate(&mut self.store.read(), &*caller.admin()?, name).await?,
            None => caller.member().clone(),
        };
        let table = self.quota_table(&member.org_id).await?;
        let unset = |name| Quota { name, amount: None, scope: None, holder: None };
        let in_force = |name| table.row(name, Holder::from(&member)).map_or_else(|| unset(name), view);
        Ok(QuotaName::ALL.map(in_force).into())
    }

    /// Widest first. An admin sees the org's and their team's, and an owner also those of single members.
    pub async fn quota_settings(&self, admin: &Admin, page: &PageRequest) -> Result<Page<Quota>> {
        let me = admin.member();
        let mut rows = self.store.read().quotas(&me.org_id).await?;
        rows.retain(|row| row.team_id.as_ref().is_none_or(|team| *team == me.team_id));
        rows.retain(|row| row.member_id.is_none() || admin.owner().is_ok());
        let place = |row: &QuotaRow| {
            format!("{},{},{}", scope_of(row) as u8, row.holder.as_deref().unwrap_or_default(), row.name)
        };
        Ok(page.slice(rows, place).map(|row| view(&row)))
    }

    pub async fn set_quota(&self, owner: &Owner, request: NewQuota) -> Result<Quota> {
        let NewQuota { name, scope, member, amount } = request;
        let amount = amount.map(|amount| fields::within("amount", amount, name.amounts())).transpose()?;
        let mut writer = self.store.write().await?;
        let row = QuotaRow { amount, ..locate(&mut writer, owner, QuotaKey { name, scope, member }).await? };
        writer.put_quota(&row).await?;
        let terms = amount.map_or("none".into(), |amount| amount.to_string());
        audit::record(&mut writer, owner.member(), "quota.set", &subject(&row), &terms).await?;
        writer.commit().await?;
        self.announce(Change::Quotas);
        Ok(view(&row))
    }

    pub async fn remove_quota(&self, owner: &Owner, key: QuotaKey) -> Result<()> {
        let mut writer = self.store.write().await?;
        let row = locate(&mut writer, owner, key).await?;
        let all = writer.quotas(&row.org_id).await?;
        all.iter()
            .find(|it| it.scope_id == row.scope_id && it.name == row.name)
            .ok_or(Error::NotFound("quota"))?;
        writer.remove_quota(&row).await?;
        audit::record(&mut writer, owner.member(), "quota.remove", &subject(&row), "").await?;
        writer.commit().await?;
        self.announce(Change::Quotas);
        Ok(())
    }
}

/// The row that a key names, without its amount.
async fn locate(reader: &mut Reader, owner: &Owner, key: QuotaKey) -> Result<QuotaRow> {
    let me = owner.member();
    let of_org = QuotaRow {
        org_id: me.org_id.clone(),
        scope_id: me.org_id.to_string(),
        team_id: None,
        member_id: None,
        holder: None,
        name: key.name.name().into(),
        amount: None,
    };
    match (key.scope, key.member) {
        (Scope::Org, None) => Ok(of_org),
        _ if key.name == QuotaName::AuditDays => {
            Err(Error::invalid("scope", "must be `org`, which has one audit log"))
        }
        (Scope::Team, None) => {
            let (team_id, holder) = (Some(me.team_id.clone()), Some(me.team.clone()));
            Ok(QuotaRow { scope_id: me.team_id.to_string(), team_id, holder, ..of_org })
        }
        (Scope::Member, Some(name)) => {
            let MemberRow { id, name, .. } = teammate(reader, owner, &name).await?;
            Ok(QuotaRow { scope_id: id.to_string(), member_id: Some(id), holder: Some(name), ..of_org })
        }
        (Scope::Agent, _) => Err(Error::invalid("scope", "must be `org`, `team` or `member`")),
        _ => Err(Error::invalid("member", "goes with the scope `member`, and with no other")),
    }
}

async fn teammate(reader: &mut Reader, caller: &Caller, name: &str) -> Result<MemberRow> {
    reader.member(&caller.member().team_id, &fields::folded(name)).await?.ok_or(Error::NotFound("member"))
}

fn scope_of(row: &QuotaRow) -> Scope {
    match (&row.member_id, &row.team_id) {
        (Some(_), _) => Scope::Member,
        (None, Some(_)) => Scope::Team,
        (None, None) => Scope::Org,
    }
}

fn subject(row: &QuotaRow) -> String {
    format!("{} of the {} {}", row.name, scope_of(row), row.holder.as_deref().unwrap_or_default())
        .trim_end()
        .into()
}

fn view(row: &QuotaRow) -> Quota {
    Quota {
        name: QuotaName::of(&row.name),
        amount: row.amount,
        scope: Some(scope_of(row)),
        holder: row.holder.clone(),
    }
}
