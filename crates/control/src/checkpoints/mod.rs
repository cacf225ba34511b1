//! Checkpoints: a box's files as they were, to go back to.
//!
//! A maintenance box streams the home as an archive, which is never parsed here. It is cut into chunks, and those that
//! the box's *depot* lacks are compressed, sealed and stored in packs. A checkpoint is the list of its chunks.

mod depot;
mod error;
mod index;
mod reading;
mod restoring;
mod saving;
mod settling;
mod tidying;
mod timer;
mod view;
mod writing;

use std::sync::Arc;

use rowhouse_store::BoxRow;
use rowhouse_store::checkpoints::CheckpointRow;
use serde::Deserialize;
use utoipa::ToSchema;

pub use self::error::CheckpointError;
use self::restoring::{Order, Overlay, Restored};
use self::saving::Draft;
pub(crate) use self::tidying::NO_SWEEPING;
pub use self::timer::CheckpointTimer;
pub use self::view::{Checkpoint, CheckpointKind, CheckpointStatus};
use crate::access::{OwnCheckpoint, SavableBox};
use crate::operations::{NewOperation, Operation, OperationKind, Outcome, Reporter};
use crate::{Control, Error, Result, audit, fields};

/// The checkpoints that an edge makes or restores at once. Each has a thread and an index.
pub(crate) const TURNS: usize = 4;

/// Of each box.
const MANUAL_CHECKPOINTS: usize = 100;
const NAME_CHARS: usize = 64;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewCheckpoint {
    /// One line of up to 64 characters, which no other checkpoint of the box has.
    name: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CheckpointRestore {
    /// Do not save the present files first. They are lost.
    #[serde(default)]
    discard_present: bool,
}

impl Control {
    /// The box may run meanwhile, and is not woken.
    pub async fn begin_checkpoint(
        self: &Arc<Self>,
        of: &SavableBox,
        request: NewCheckpoint,
    ) -> Result<Operation> {
        let name = fields::line("name", &request.name, NAME_CHARS)?;
        if name.is_empty() {
            return Err(Error::invalid("name", "must not be empty"));
        }
        check_name_and_count(&name, &self.store.read().checkpoints(of.id()).await?)?;
        let (control, row, new) =
            (self.clone(), self.registered(of).await?, operation(OperationKind::Checkpoint, &name, of));
        let made_by = Some(of.caller().member().name.clone());
        let draft = Draft { kind: CheckpointKind::Manual, name: Some(name), made_by };
        let work = move |progress: Reporter| async move {
            saved(control.make_checkpoint(&row, draft, &progress).await?)
        };
        self.operate(new, work).await
    }

    pub async fn begin_restore(
        self: &Arc<Self>,
        own: &OwnCheckpoint,
        request: CheckpointRestore,
    ) -> Result<Operation> {
        let order = Order {
            of: self.registered(own.of()).await?,
            checkpoint: own.row().id.clone(),
            by: own.of().caller().member().clone(),
            saves_present: !request.discard_present,
        };
        let control = self.clone();
        let work =
            move |progress: Reporter| async move { restored(control.restore(&order, &progress).await?) };
        self.operate(operation(OperationKind::Restore, &own.row().name, own.of()), work).await
    }

    /// What only it had is erased from storage soon after.
    pub async fn remove_checkpoint(&self, own: &OwnCheckpoint) -> Result<()> {
        let CheckpointRow { id, box_id, .. } = own.row();
        let mut writer = self.store.write().await?;
        writer.checkpoint(id).await?.ok_or(Error::NotFound("checkpoint"))?;
        writer.remove_checkpoint(id).await?;
        writer.ask_for_erasing(box_id, self.clock.now()).await?;
        self.clock.wake_on_commit(&mut writer);
        if let Some(of) = writer.find_box(box_id).await?.filter(|of| of.holder.is_shared()) {
            let me = own.of().caller().member();
            audit::record(&mut writer, me, "checkpoint.remove", &subject(&of), id.as_str()).await?;
        }
        Ok(writer.commit().await?)
    }

    pub(crate) async fn tend_checkpoints(self: Arc<Self>) {
        tokio::join!(
            self.clock.keep("timed checkpoints", || self.fire_due_timers()),
            self.clock.keep("restores of checkpoints", || self.settle_all_restores()),
            self.clock.keep("unused parts of checkpoints", || self.tidy_due_depots()),
        );
    }

    /// A member's own box may never have started.
    async fn registered(&self, of: &SavableBox) -> Result<BoxRow> {
        if let Some(own) = of.own() {
            self.register(own).await?;
        }
        self.store.read().find_box(of.id()).await?.ok_or(Error::NotFound("box"))
    }
}

/// People have one at a time for each box, so that none pile up. The timer's does not count.
fn operation(kind: OperationKind, name: &str, of: &SavableBox) -> NewOperation {
    NewOperation::for_box(kind, name, of.id()).by(of.caller()).alone(format!("checkpoints of {}", of.id()))
}

fn check_name_and_count(name: &str, others: &[CheckpointRow]) -> Result<()> {
    if others.iter().any(|other| other.name == name) {
        return Err(Error::NameTaken { what: "checkpoint of this box", name: name.to_owned() });
    }
    if others.iter().filter(|other| other.kind == CheckpointKind::Manual.name()).count() >= MANUAL_CHECKPOINTS
    {
        return Err(Error::TooMany { what: "named checkpoints of a box", limit: MANUAL_CHECKPOINTS });
    }
    Ok(())
}

fn saved(row: CheckpointRow) -> Result<Outcome> {
    let mut summary = format!("Saved the checkpoint {}.", row.name);
    if row.left_out > 0 {
        summary +=
            &format!(" It lacks files or folders that cannot be read or lie too deep: {}.", row.left_out);
    }
    Ok(Outcome::new(summary).with(serde_json::to_value(Checkpoint::from(row))?))
}

fn restored(result: Restored) -> Result<Outcome> {
    let mut summary = format!("Restored the checkpoint {}.", result.checkpoint.name);
    if let Some(saved) = &result.saved {
        summary += &format!(" The files that it replaced are in {}.", saved.name);
    }
    if result.overlay == Overlay::LeftOut {
        summary += " What it has outside the home, such as packages, was left out: the box has another image now, or no root.";
    }
    Ok(Outcome::new(summary).with(serde_json::to_value(result)?))
}

/// In the audit log.
fn subject(of: &BoxRow) -> String {
    format!("{}/{}", of.member, of.agent)
}
