//! Shares: links by which others read a member's conversation or watch their screen, for a time.
//!
//! Only a person makes one. An agent has no tool for it, or a hijacked one could open a way out for all it knows.

mod conversation;
mod error;
mod excerpt;
mod rules;
mod screen;
mod visits;

use rowhouse_contract::ids::{MemberId, ShareId};
use rowhouse_store::{MemberRow, Reader, ShareRow};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::conversation::SharedFile;
pub use self::error::ShareError;
pub use self::rules::{ShareReach, ShareRules, ShareRulesChange};
pub use self::visits::SharedView;
use crate::access::{Audience, Caller, RevocableShare};
use crate::accounts::{new_secret, secret_hash};
use crate::sign_in::require_not_shut_out;
use crate::time::DAY;
use crate::{Control, Error, Page, PageRequest, Result, Timestamp, audit, fields};

/// Of one member, in all their teams.
const SHARES: usize = 100;

/// Whom one share names.
const PEOPLE: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ShareKind {
    Conversation,
    Screen,
}

#[derive(Serialize, ToSchema)]
pub struct Share {
    id: String,
    kind: ShareKind,
    /// Who shares.
    member: String,
    agent: String,
    /// Its id.
    #[schema(required)]
    conversation: Option<String>,
    /// Of the conversation, if it is your own.
    #[schema(required)]
    title: Option<String>,
    /// Whoever has the link can open it, without signing in.
    anyone: bool,
    /// Otherwise only these members can.
    people: Vec<String>,
    /// It shows what happens after it was made.
    live: bool,
    /// It shows a conversation's tool calls, their output and the model's reasoning.
    with_work: bool,
    /// When someone else last opened it, to the hour.
    #[schema(required)]
    opened_at: Option<Timestamp>,
    created_at: Timestamp,
    expires_at: Timestamp,
}

#[derive(Serialize, ToSchema)]
pub struct ShareWithUrl {
    share: Share,
    /// Shown this once. Its secret is the part after `#`.
    url: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewShare {
    /// The id of a conversation of yours.
    conversation: Option<String>,
    /// Or the agent whose screen it is.
    screen: Option<String>,
    /// Up to 50 members of your org, who must sign in to open it.
    people: Option<Vec<String>>,
    /// Or true, for whoever has the link.
    anyone: Option<bool>,
    /// Whether a conversation's later messages show too. By default they do not.
    live: Option<bool>,
    /// Whether its tool calls, their output and the model's reasoning show. By default they do not.
    with_work: Option<bool>,
    /// By default a week for a conversation and an hour for a screen, or the most that the org allows if that is less.
    expires_in_s: Option<u32>,
}

impl ShareKind {
    pub(crate) fn of_share(row: &ShareRow) -> Self {
        if row.conversation_id.is_some() { Self::Conversation } else { Self::Screen }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Conversation => "conversation",
            Self::Screen => "screen",
        }
    }

    fn usual_seconds(self) -> u32 {
        match self {
            Self::Conversation => 7 * 24 * 3600,
            Self::Screen => 3600,
        }
    }
}

impl Control {
    /// Those that have not expired, the latest first.
    pub async fn shares(&self, audience: &Audience, page: &PageRequest) -> Result<Page<Share>> {
        let (mut reader, now) = (self.store.read(), self.clock.now());
        let rows = reader
            .shares_in_team(audience.team(), audience.member(), page.before()?, page.rows(), now)
            .await?;
        let Page { items: rows, next_cursor } =
            page.cut(rows, |row| format!("{}.{}", row.created_at, row.id));
        let mut items = Vec::new();
        for row in rows {
            items.push(Share::read(&mut reader, row, &audience.caller().member().id).await?);
        }
        Ok(Page { items, next_cursor })
    }

    pub async fn add_share(&self, caller: &Caller, new: NewShare) -> Result<ShareWithUrl> {
        let (secret, me) = (new_secret("rhv"), caller.member());
        let mut row = self.share_of(caller, &new, &secret).await?;
        let kind = ShareKind::of_share(&row);

        let mut writer = self.store.write().await?;
        // A request that was let in just before its member was shut out must not leave a link behind.
        require_not_shut_out(&mut writer, &me.id).await?;
        let rules = ShareRules::stored(writer.share_rules(&me.org_id).await?.as_ref());
        rules.require(&row)?;
        let longest = (i64::from(rules.max_days()) * DAY / 1000) as u32;
        let seconds = new.expires_in_s.unwrap_or(kind.usual_seconds().min(longest));
        if seconds > longest {
            return Err(ShareError::TooLong { max_days: rules.max_days() }.into());
        }
        row.expires_at += i64::from(fields::within("expires_in_s", seconds, 1..=longest)?) * 1000;
        let people = people(&mut writer, me, new.people.unwrap_or_default(), row.for_anyone).await?;

        writer.remove_expired_shares(&me.membership_id, row.created_at).await?;
        if writer.shares_of_member(&me.id, row.created_at).await?.len() >= SHARES {
            return Err(Error::TooMany { what: "shares for one member", limit: SHARES });
        }
        writer.add_share(&row, &people).await?;
        let share = Share::read(&mut writer, row, &me.id).await?;
        audit::record(&mut writer, me, "share.add", &share.id, &share.terms()).await?;
        writer.commit().await?;
        let url = format!("{}/shared#{secret}", self.public_url.as_str().trim_end_matches('/'));
        Ok(ShareWithUrl { share, url })
    }

    /// Whatever is open through it ends, on every edge.
    pub async fn revoke_share(&self, share: &RevocableShare) -> Result<()> {
        let (row, mut writer) = (share.row(), self.store.write().await?);
        writer.remove_share(&row.id).await?;
        let detail = format!("by {}", row.member);
        audit::record(&mut writer, share.caller().member(), "share.revoke", row.id.as_str(), &detail).await?;
        self.commit_revocation(writer, &row.member_id).await
    }

    /// A share of what the request names, which expires as it is made.
    async fn share_of(&self, caller: &Caller, new: &NewShare, secret: &str) -> Result<ShareRow> {
        let (agent, conversation) = match (&new.conversation, &new.screen) {
            (Some(id), None) => {
                let row = self.own_conversation(caller, id).await?.row().clone();
                ((row.agent_id.clone(), row.agent.clone()), Some(row))
            }
            (None, Some(_)) if new.live.is_some() || new.with_work.is_some() => {
                return Err(Error::invalid("screen", "goes with neither `live` nor `with_work`"));
            }
            (None, Some(agent)) => {
                let own = self.own_box(caller, Some(agent)).await?;
                ((own.agent().id.clone(), own.agent().name.clone()), None)
            }
            _ => return Err(Error::invalid("conversation", "or `screen` must be given, and not both")),
        };
        caller.role().require_work()?;
        let (me, now) = (caller.member(), self.clock.now());
        Ok(ShareRow {
            id: ShareId::random(),
            membership_id: me.membership_id.clone(),
            team_id: me.team_id.clone(),
            member_id: me.id.clone(),
            member: me.name.clone(),
            agent_id: agent.0,
            agent: agent.1,
            conversation_id: conversation.as_ref().map(|it| it.id.clone()),
            through_seq: conversation.as_ref().filter(|_| new.live != Some(true)).map(|it| it.last_seq),
            title: conversation.map(|it| it.title),
            with_work: new.with_work == Some(true),
            for_anyone: new.anyone == Some(true),
            hash: secret_hash(secret),
            created_at: now,
            expires_at: now,
            opened_at: None,
        })
    }
}

/// The members of `me`'s org who have these names, each once.
async fn people(
    reader: &mut Reader,
    me: &MemberRow,
    names: Vec<String>,
    for_anyone: bool,
) -> Result<Vec<MemberId>> {
    if names.is_empty() != for_anyone {
        return Err(Error::invalid(
            "people",
            "must name someone, or else `anyone` must be true, and not both",
        ));
    }
    if names.len() > PEOPLE {
        return Err(Error::TooMany { what: "people named in one share", limit: PEOPLE });
    }
    let mut people = Vec::new();
    for name in names {
        let name = fields::folded(&name);
        let found = reader.account(&me.org_id, &name).await?;
        let person = found.ok_or_else(|| ShareError::NoSuchPerson(fields::guest_words(&name)))?;
        if !people.contains(&person.id) {
            people.push(person.id);
        }
    }
    Ok(people)
}

impl Share {
    /// As the member `seen_by` may see it. A title is content, so an admin gets none.
    pub(crate) async fn read(reader: &mut Reader, row: ShareRow, seen_by: &MemberId) -> Result<Self> {
        let people = reader.share_people(&row.id).await?;
        let opened_at = people.iter().map(|person| person.opened_at).chain([row.opened_at]).max().flatten();
        Ok(Self {
            id: row.id.to_string(),
            kind: ShareKind::of_share(&row),
            member: row.member,
            agent: row.agent,
            conversation: row.conversation_id.map(|id| id.to_string()),
            title: row.title.filter(|_| row.member_id == *seen_by),
            anyone: row.for_anyone,
            people: people.into_iter().map(|person| person.name).collect(),
            live: row.through_seq.is_none(),
            with_work: row.with_work,
            opened_at: opened_at.map(Timestamp),
            created_at: Timestamp(row.created_at),
            expires_at: Timestamp(row.expires_at),
        })
    }

    /// For the audit log.
    fn terms(&self) -> String {
        let what = self.conversation.clone().unwrap_or_else(|| format!("the screen of {}", self.agent));
        let live = if self.live { ", live" } else { "" };
        let work = if self.with_work { ", with work" } else { "" };
        let whom = if self.anyone { "anyone".to_owned() } else { self.people.join(" ") };
        format!("{what}{live}{work}, until {:.0}, for {whom}", self.expires_at.instant())
    }
}
