//! What an org lets its members share, with whom, and for how long.

use std::ops::RangeInclusive;

use rowhouse_store::{MemberRow, ShareRow, ShareRulesRow, Writer};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{ShareError, ShareKind};
use crate::access::{Caller, Owner};
use crate::edges::Change;
use crate::time::DAY;
use crate::words::words;
use crate::{Control, Result, audit, fields};

const MAX_DAYS: RangeInclusive<u32> = 1..=365;

words! {
    /// The widest that a share may be. `named` is for members of the org, who sign in.
    pub enum ShareReach {
        Anyone = "anyone",
        Named = "named",
        Nobody = "nobody",
    }
}

/// Also the table `[share_rules]` of an org's file, where each key has its default.
#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ShareRules {
    #[schema(required)]
    conversations: ShareReach,
    #[schema(required)]
    screens: ShareReach,
    /// The longest that a share lasts.
    #[schema(required)]
    max_days: u32,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ShareRulesChange {
    conversations: Option<ShareReach>,
    screens: Option<ShareReach>,
    /// From 1 to 365.
    max_days: Option<u32>,
}

impl Default for ShareRules {
    fn default() -> Self {
        Self { conversations: ShareReach::Named, screens: ShareReach::Named, max_days: 30 }
    }
}

impl ShareRules {
    pub(crate) fn stored(row: Option<&ShareRulesRow>) -> Self {
        row.map_or_else(Self::default, |row| Self {
            conversations: ShareReach::of(&row.conversations),
            screens: ShareReach::of(&row.screens),
            max_days: row.max_days,
        })
    }

    pub(super) fn max_days(&self) -> u32 {
        self.max_days
    }

    pub(super) fn require(&self, share: &ShareRow) -> Result<(), ShareError> {
        let kind = ShareKind::of_share(share);
        let widest = if kind == ShareKind::Screen { self.screens } else { self.conversations };
        let reach = if share.for_anyone { ShareReach::Anyone } else { ShareReach::Named };
        if reach >= widest { Ok(()) } else { Err(ShareError::NotAllowed(kind, widest)) }
    }

    /// Makes these the rules of `me`'s org, and ends or shortens the shares that break them, for good. Returns how
    /// many those were. If any, announce [`Change::AccessOfMany`] after the commit.
    pub(crate) async fn put(&self, writer: &mut Writer, me: &MemberRow, now: i64) -> Result<usize> {
        let Self { conversations, screens, max_days } = *self;
        fields::within("max_days", max_days, MAX_DAYS)?;
        let row = ShareRulesRow {
            conversations: conversations.to_string(),
            screens: screens.to_string(),
            max_days,
        };
        writer.set_share_rules(&me.org_id, &row).await?;

        let (mut ended, mut shortened) = (0, 0);
        for share in writer.shares_in_org(&me.org_id, now).await? {
            let latest = share.created_at + i64::from(max_days) * DAY;
            if self.require(&share).is_err() || latest <= now {
                writer.remove_share(&share.id).await?;
                ended += 1;
            } else if latest < share.expires_at {
                writer.set_share_expiry(&share.id, latest).await?;
                shortened += 1;
            }
        }
        let detail = format!(
            "conversations: {conversations}, screens: {screens}, days: {max_days}; \
             shares ended: {ended}, shortened: {shortened}"
        );
        audit::record(writer, me, "share_rules.change", &me.org, &detail).await?;
        Ok(ended + shortened)
    }
}

impl Control {
    pub async fn share_rules(&self, caller: &Caller) -> Result<ShareRules> {
        Ok(ShareRules::stored(self.store.read().share_rules(&caller.member().org_id).await?.as_ref()))
    }

    pub async fn change_share_rules(&self, owner: &Owner, change: ShareRulesChange) -> Result<ShareRules> {
        let (me, mut writer) = (owner.member(), self.store.write().await?);
        let before = ShareRules::stored(writer.share_rules(&me.org_id).await?.as_ref());
        let rules = ShareRules {
            conversations: change.conversations.unwrap_or(before.conversations),
            screens: change.screens.unwrap_or(before.screens),
            max_days: change.max_days.unwrap_or(before.max_days),
        };
        let affected = rules.put(&mut writer, me, self.clock.now()).await?;
        // A commit whose answer is lost may still have been made.
        let committed = writer.commit().await;
        if affected > 0 {
            self.announce(Change::AccessOfMany);
        }
        committed?;
        Ok(rules)
    }
}
