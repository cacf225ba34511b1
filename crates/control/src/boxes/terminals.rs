//! The terminals that a workbench keeps for each person, and stopping a workbench.
//!
//! They are the guest's, so they outlast a reload, an edge and a change of device, and end with the box.

use std::time::Duration;

use rowhouse_contract::proto::{TerminalInfo, TerminalName, TerminalOwner};
use serde::Serialize;
use tokio::time::timeout;
use tonic::Code;
use utoipa::ToSchema;

use crate::access::OpenBox;
use crate::{Control, Error, Page, PageRequest, Result, Timestamp, fields};

const ANSWER_WAIT: Duration = Duration::from_secs(15);

#[derive(Serialize, ToSchema)]
pub struct KeptTerminal {
    name: String,
    /// Where it was started.
    directory: String,
    /// The windows that show it now.
    watchers: u32,
    opened_at: Timestamp,
}

impl Control {
    /// The caller's own. It starts no box, but wakes one that hibernates, as that still has its terminals.
    pub async fn kept_terminals(&self, open: &OpenBox, page: &PageRequest) -> Result<Page<KeptTerminal>> {
        let mut all = Vec::new();
        if let Some(guest) = self.guest_unless_stopped(open.id()).await? {
            let request = guest.request(TerminalOwner { owner: owner(open) });
            let answer = timeout(ANSWER_WAIT, guest.terminals().list_terminals(request)).await;
            let list = answer.ok().and_then(Result::ok).ok_or(Error::BoxLost)?.into_inner();
            all.extend(list.terminals.into_iter().filter_map(view));
        }
        Ok(page.slice(all, |it| format!("{:015}.{}", it.opened_at.0, it.name)))
    }

    /// Returns once its shell has ended.
    pub async fn close_kept_terminal(&self, open: &OpenBox, name: &str) -> Result<()> {
        let name = name_in(open, name).map_err(|_| Error::NotFound("terminal"))?;
        let guest = self.guest_unless_stopped(open.id()).await?.ok_or(Error::NotFound("terminal"))?;
        let answer = timeout(ANSWER_WAIT, guest.terminals().close_terminal(guest.request(name))).await;
        match answer {
            Ok(Ok(_)) => Ok(()),
            Ok(Err(status)) if status.code() == Code::NotFound => Err(Error::NotFound("terminal")),
            _ => Err(Error::BoxLost),
        }
    }

    /// Whoever works in it may, as they could end each of its processes anyway.
    pub async fn stop_workbench(&self, open: &OpenBox) -> Result<()> {
        if self.store.read().find_box(open.id()).await?.is_none() {
            return Ok(());
        }
        self.stop_box_by_id(open.caller(), open.id().as_str()).await
    }
}

/// No request names an owner, so no route of ours leads to another person's terminal.
pub(super) fn name_in(open: &OpenBox, name: &str) -> Result<TerminalName> {
    Ok(TerminalName { owner: owner(open), name: fields::name(name)? })
}

fn owner(open: &OpenBox) -> String {
    open.caller().member().id.to_string()
}

/// `None` for one with a name that we never gave.
fn view(info: TerminalInfo) -> Option<KeptTerminal> {
    Some(KeptTerminal {
        name: fields::name(&info.name).ok()?,
        directory: fields::guest_words(&info.directory),
        watchers: info.watchers,
        opened_at: Timestamp::from_seconds(info.opened_at),
    })
}
