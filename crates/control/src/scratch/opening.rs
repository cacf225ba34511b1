//! Making a scratch box, and finding it again.

use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, stream};
use rowhouse_contract::ids::BoxId;
use rowhouse_library::Skill;
use rowhouse_store::{NewScratchRow, Reader};
use rowhouse_workshop::{DEFAULT_MODEL, Rights, StandIn};

use super::beyond::{model_beyond, standing_of};
use super::ending::Discarder;
use super::{AddedSkill, Confinement, Purpose, Scratch, ScratchError};
use crate::access::{Caller, OwnBox};
use crate::agents::AgentSpec;
use crate::boxes::write_file;
use crate::grants::GrantError;
use crate::library::{packing, zipped};
use crate::models::Registry;
use crate::time::now;
use crate::{Control, Error, Result, fields, stand_ins};

/// Of one member in one team, running or not.
const SCRATCHES_PER_MEMBER: usize = 128;

/// The files that a box starts with: how many, and all together.
const FILES: usize = 256;
const FILES_BYTES: usize = 16 << 20;

/// All the files of a skill that is on trial.
const SKILL_BYTES: usize = 1 << 20;

pub(crate) struct NewScratch {
    pub(crate) purpose: Purpose,
    pub(crate) rights: Rights,
    /// With a list, even an empty one, the box is on trial.
    pub(crate) stand_ins: Option<Vec<StandIn>>,
    /// A name or an id, in the place of the models in `rights`.
    pub(crate) model: Option<String>,
    /// Its persona, tools, harness, model and limits on a turn count. The machine stays the real agent's.
    pub(crate) agent: Option<AgentSpec>,
    pub(crate) skill: Option<ExtraSkill>,
    /// By their paths in the home.
    pub(crate) files: Vec<(String, Vec<u8>)>,
}

#[derive(Clone)]
pub(crate) enum ExtraSkill {
    Draft(Skill),
    /// The name of one that the member's own box has.
    Own(String),
}

impl NewScratch {
    pub(crate) fn new(purpose: Purpose, rights: Rights) -> Self {
        Self { purpose, rights, stand_ins: None, model: None, agent: None, skill: None, files: Vec::new() }
    }
}

impl Control {
    /// The box starts with its first use. One that its run or commission has already is replaced.
    pub(crate) async fn open_scratch(self: &Arc<Self>, own: &OwnBox, new: NewScratch) -> Result<Scratch> {
        let NewScratch { purpose, mut rights, stand_ins, model, agent, skill, files } = new;
        rights.check().map_err(GrantError::Malformed)?;
        check_files(&files)?;
        choose_models(&mut self.store.read(), own, &mut rights, model, agent.as_ref()).await?;
        let (skill, zip) = match skill {
            Some(skill) => self.add_skill(own, skill).await.map(|(skill, zip)| (Some(skill), zip))?,
            None => (None, None),
        };
        let confinement = Confinement { purpose, rights, is_trial: stand_ins.is_some(), agent, skill };
        let (id, me) = (BoxId::random(), own.caller().member());
        let mut scratch = self.scratch(own, id.clone(), confinement)?;
        let purpose = &scratch.confinement.purpose.clone();
        // Before the commit, so that the box goes even if this future is dropped.
        scratch._discarder = purpose.owner().is_none().then(|| Arc::new(Discarder::new(self, &id)));

        let stored = serde_json::to_string(&*scratch.confinement)?;
        let mut writer = self.store.write().await?;
        let replaced = super::discard_of(&mut writer, purpose).await?;
        if writer.count_scratches(me).await? >= SCRATCHES_PER_MEMBER as u64 {
            return Err(Error::TooManyAtOnce { what: "scratch boxes", limit: SCRATCHES_PER_MEMBER });
        }
        let row = NewScratchRow {
            id: &id,
            holder: me,
            agent: own.agent(),
            owner: purpose.owner(),
            edge: self.edges.id(),
            confinement: &stored,
            created_at: now(),
        };
        writer.add_scratch(row).await?;
        writer.scratch(&id).await?.ok_or(Error::NotFound("agent"))?;
        if let Some(zip) = zip {
            writer.add_scratch_skill(&id, &hex::encode(zip)).await?;
        }
        if let Some(list) = &stand_ins {
            stand_ins::install(&mut writer, &id, list).await?;
        }
        writer.commit().await?;
        self.after_discarding(&replaced).await;

        match scratch.put_files(files).await {
            Ok(()) => Ok(scratch),
            Err(error) => scratch.discard().await.and(Err(error)),
        }
    }

    /// That of one of the caller's runs or commissions, if it has one.
    pub(crate) async fn find_scratch(
        self: &Arc<Self>,
        caller: &Caller,
        purpose: &Purpose,
    ) -> Result<Option<Scratch>> {
        let Some(owner) = purpose.owner() else { return Ok(None) };
        let Some(row) = self.store.read().scratch_of_owner(owner).await? else { return Ok(None) };
        self.scratch_by_id(caller, &row.box_id).await
    }

    pub(super) async fn scratch_by_id(
        self: &Arc<Self>,
        caller: &Caller,
        id: &BoxId,
    ) -> Result<Option<Scratch>> {
        let (me, mut reader) = (caller.member(), self.store.read());
        let row = reader.find_box(id).await?.filter(|row| row.team_id == me.team_id && row.holder.is(&me.id));
        let Some(agent) = row.and_then(|row| row.agent_id) else { return Ok(None) };
        let Some(confinement) = Confinement::load(&mut reader, id).await? else { return Ok(None) };
        let own = self.own_box(caller, Some(agent.as_str())).await?;
        self.scratch(&own, id.clone(), confinement).map(Some)
    }

    fn scratch(self: &Arc<Self>, own: &OwnBox, id: BoxId, confinement: Confinement) -> Result<Scratch> {
        let confinement = Arc::new(confinement);
        let open = own.confined(id, confinement.clone())?;
        Ok(Scratch { control: self.clone(), open, confinement, _discarder: None })
    }

    /// With the zip, if it is a draft.
    async fn add_skill(&self, own: &OwnBox, skill: ExtraSkill) -> Result<(AddedSkill, Option<Bytes>)> {
        match skill {
            ExtraSkill::Own(name) => Ok((AddedSkill::Stored(self.skill_of(own, &name).await?.id), None)),
            ExtraSkill::Draft(Skill { name, description, files }) => {
                fields::at_most("skill", files.size(), SKILL_BYTES)?;
                let zip = packing(move || zipped(&files, "")).await?;
                Ok((AddedSkill::Draft { name, description }, Some(zip)))
            }
        }
    }
}

impl Scratch {
    async fn put_files(&self, files: Vec<(String, Vec<u8>)>) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let size = files.iter().map(|(_, bytes)| bytes.len() as u64).sum();
        self.control.check_room_for(&self.open, size).await?;
        let held = self.hold().await?;
        for (path, bytes) in files {
            write_file(&held, path, None, &mut stream::iter([Ok(Bytes::from(bytes))]).boxed()).await?;
        }
        Ok(())
    }
}

fn check_files(files: &[(String, Vec<u8>)]) -> Result<()> {
    if files.len() > FILES {
        return Err(Error::TooMany { what: "files to begin with", limit: FILES });
    }
    fields::at_most("set of files", files.iter().map(|(_, bytes)| bytes.len()).sum(), FILES_BYTES)
}

/// A model that is asked for by itself must be there, or a comparison would be of something else.
async fn choose_models(
    reader: &mut Reader,
    own: &OwnBox,
    rights: &mut Rights,
    model: Option<String>,
    agent: Option<&AgentSpec>,
) -> Result<()> {
    let has_default = rights.models.iter().any(|name| name == DEFAULT_MODEL);
    if model.is_none() && !(has_default && agent.is_some()) {
        return Ok(());
    }
    let standing = standing_of(reader, own).await?;
    let registry = Registry::of(reader, &own.whose()).await?;
    let wanted = model.or_else(|| agent?.model.clone());
    let wanted = wanted.or_else(|| registry.in_effect(None).map(|model| model.id.to_string()));
    let Some(wanted) = wanted.filter(|name| name != DEFAULT_MODEL) else {
        rights.models = vec![DEFAULT_MODEL.to_owned()];
        return Ok(());
    };
    let found = standing.model_named(&registry, &wanted);
    let found =
        found.ok_or_else(|| ScratchError::ModelBeyond(model_beyond(&wanted.escape_debug().to_string())))?;
    rights.models = vec![found.id.to_string()];
    Ok(())
}
