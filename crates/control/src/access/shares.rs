//! Who may open a share and for how long, and who may end one.

use std::future::{pending, ready};
use std::sync::Arc;

use futures::StreamExt;
use futures::stream::{self, BoxStream};
use rowhouse_store::ShareRow;
use tokio::sync::{mpsc, watch};
use tokio_stream::wrappers::ReceiverStream;

use super::{Caller, Credential, OwnBox, OwnConversation, Scope};
use crate::accounts::secret_hash;
use crate::shares::ShareError;
use crate::sign_in::{Need, TokenScope};
use crate::{Control, Error, ErrorKind, Result};

/// A share of the caller's or, for an admin, of anyone in the team.
pub struct RevocableShare {
    caller: Caller,
    row: ShareRow,
}

impl RevocableShare {
    pub(crate) fn caller(&self) -> &Caller {
        &self.caller
    }

    pub(crate) fn row(&self) -> &ShareRow {
        &self.row
    }
}

/// What someone who asks to see a share has to show.
pub struct ShareKey<'a> {
    /// The share that they ask for, if they know its id.
    pub share: Option<&'a str>,
    /// From its link.
    pub secret: &'a str,
    /// It counts only if the share names people.
    pub credential: Option<Credential<'a>>,
}

/// Someone may see what a share shows. They do so with the rights of its member, which never leave this crate.
#[derive(Clone)]
pub struct Viewing(Arc<Admission>);

struct Admission {
    control: Arc<Control>,
    standing: Standing,
    /// `None` for a stranger.
    viewer: Option<Caller>,
    /// Of the member who shares, under whose name the end of a share is announced.
    revocations: watch::Receiver<u64>,
}

/// A share, and the proofs that its member still may see what it shows.
struct Standing {
    row: ShareRow,
    sharer: Caller,
    subject: Subject,
}

enum Subject {
    Conversation(Box<OwnConversation>),
    Screen(Box<OwnBox>),
}

impl Control {
    pub async fn revocable_share(&self, caller: &Caller, id: &str) -> Result<RevocableShare> {
        let (me, found) = (caller.member(), self.store.read().share(id, self.clock.now()).await?);
        let row = found
            .filter(|row| row.team_id == me.team_id && (row.member_id == me.id || caller.admin().is_ok()));
        Ok(RevocableShare { caller: caller.clone(), row: row.ok_or(Error::NotFound("share"))? })
    }

    /// No role opens a share: not without its link, and not one that names other people.
    pub async fn viewing(self: &Arc<Self>, key: ShareKey<'_>) -> Result<Viewing> {
        // Taken before the read, so that no revocation falls between the two.
        let announced = self.revocations.count();
        let standing = self.standing(&secret_hash(key.secret)).await?;
        let row = &standing.row;
        if key.share.is_some_and(|id| id != row.id.as_str()) {
            return Err(ShareError::Ended.into());
        }
        let viewer = if row.for_anyone { None } else { Some(self.named_viewer(row, key.credential).await?) };
        let revocations = self.revocations.watch(&row.member_id, announced);
        let viewing = Viewing(Arc::new(Admission { control: self.clone(), standing, viewer, revocations }));
        self.note_viewing(&viewing).await?;
        Ok(viewing)
    }

    async fn standing(&self, hash: &str) -> Result<Standing> {
        let row = self.store.read().share_by_hash(hash, self.clock.now()).await?.ok_or(ShareError::Ended)?;
        let sharer = self.caller_for(&row.team_id, &row.member_id).await?;
        let sharer = sharer.filter(|it| it.role().may_work()).ok_or(ShareError::Ended)?;
        let subject = match &row.conversation_id {
            Some(id) => {
                self.own_conversation(&sharer, id.as_str()).await.map(Box::new).map(Subject::Conversation)
            }
            None => {
                self.own_box(&sharer, Some(row.agent_id.as_str())).await.map(Box::new).map(Subject::Screen)
            }
        };
        // Why its member has lost it is none of a viewer's business.
        let subject = subject.map_err(|error| match error.explain().kind {
            ErrorKind::NotFound | ErrorKind::Forbidden => ShareError::Ended.into(),
            _ => error,
        })?;
        Ok(Standing { row, sharer, subject })
    }

    async fn named_viewer(&self, row: &ShareRow, credential: Option<Credential<'_>>) -> Result<Caller> {
        let credential = credential.ok_or(ShareError::NeedsSignIn)?;
        let viewer = match self.authenticate(credential, Scope::default()).await {
            Err(Error::NotSignedIn) => return Err(ShareError::NeedsSignIn.into()),
            other => other?,
        };
        viewer.require(match row.conversation_id {
            Some(_) => Need::AnyOf(&[TokenScope::Chat, TokenScope::Read]),
            None => Need::AnyOf(&[TokenScope::Box, TokenScope::Read]),
        })?;
        let (id, people) = (&viewer.member().id, self.store.read().share_people(&row.id).await?);
        if *id != row.member_id && people.iter().all(|person| person.id != *id) {
            return Err(ShareError::NotNamed.into());
        }
        Ok(viewer)
    }
}

impl Viewing {
    pub(crate) fn row(&self) -> &ShareRow {
        &self.0.standing.row
    }

    pub(crate) fn sharer(&self) -> &Caller {
        &self.0.standing.sharer
    }

    pub(crate) fn viewer(&self) -> Option<&Caller> {
        self.0.viewer.as_ref()
    }

    /// With the `seq` of the last event that may be seen for now.
    pub(crate) fn conversation(&self) -> Result<(&OwnConversation, u64)> {
        let Subject::Conversation(own) = &self.0.standing.subject else {
            return Err(Error::NotFound("conversation"));
        };
        Ok((own, self.row().through_seq.unwrap_or(own.row().last_seq)))
    }

    pub(crate) fn screen(&self) -> Result<&OwnBox> {
        let Subject::Screen(own) = &self.0.standing.subject else { return Err(Error::NotFound("screen")) };
        Ok(own)
    }

    /// Passes `items` on until the share or the viewer's sign-in ends, and then says why. A task does the work, so a
    /// viewer who stops reading cannot put that off.
    pub(crate) fn until_ended<T: Send + 'static>(
        &self,
        mut items: BoxStream<'static, Result<T>>,
    ) -> BoxStream<'static, Result<T>> {
        let (viewing, (sender, receiver)) = (self.clone(), mpsc::channel(1));
        let task = tokio::spawn(async move {
            let forward = async {
                while let Some(item) = items.next().await
                    && sender.send(item).await.is_ok()
                {}
            };
            tokio::select! {
                biased;
                why = viewing.ended() => Some(why),
                () = sender.closed() => None,
                () = forward => None,
            }
        });
        let why = stream::once(task).filter_map(|end| ready(end.ok().flatten().map(Err)));
        ReceiverStream::new(receiver).chain(why).boxed()
    }

    async fn ended(&self) -> Error {
        let signed_out = async {
            match self.viewer() {
                Some(viewer) => viewer.revoked().await,
                None => pending().await,
            }
        };
        tokio::select! {
            () = self.0.control.shutdown.cancelled() => Error::ShuttingDown,
            why = signed_out => why,
            why = self.share_ended() => why,
        }
    }

    async fn share_ended(&self) -> Error {
        let (control, mut revocations) = (&self.0.control, self.0.revocations.clone());
        let mut expires_at = self.row().expires_at;
        loop {
            tokio::select! {
                () = control.clock.sleep_until(expires_at) => return ShareError::Ended.into(),
                Ok(()) = revocations.changed() => {}
            }
            // Whatever keeps it from being checked ends it too.
            match control.standing(&self.row().hash).await {
                Ok(standing) => expires_at = standing.row.expires_at,
                Err(error) => return error,
            }
        }
    }
}
