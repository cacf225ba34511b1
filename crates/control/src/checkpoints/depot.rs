//! A box's depot with its key at hand, and putting and getting its objects.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::{TryStreamExt, stream};
use rowhouse_chunks::{Cipher, Manifest, Pack};
use rowhouse_contract::ids::{BoxId, DepotId};
use rowhouse_contract::proto::SealedDepotKey;
use rowhouse_contract::proto::keyring_client::KeyringClient;
use rowhouse_store::BoxRow;
use rowhouse_store::checkpoints::{CheckpointRow, DepotRow, PackRow};
use rowhouse_store::objects::{self, Hash, OBJECT_BYTES, Object, Owner};
use zeroize::Zeroizing;

use super::CheckpointError;
use crate::edges::Lease;
use crate::peers::ask_broker_through;
use crate::{Control, Error, Result};

/// Whoever has one also has the lease, so nothing else adds to the depot or takes from it.
#[derive(Clone)]
pub(super) struct Depot {
    pub(super) control: Arc<Control>,
    pub(super) lease: Arc<Lease>,
    pub(super) id: DepotId,
    pub(super) box_id: BoxId,
    pub(super) cipher: Arc<Cipher>,
}

impl Control {
    pub(super) async fn depot_lease(&self, of: &BoxId) -> Result<Arc<Lease>> {
        self.edges.lease(&format!("depot of {of}")).await.map(Arc::new)
    }

    /// `None` if the box has none.
    pub(super) async fn open_depot(
        self: &Arc<Self>,
        of: &BoxId,
        lease: &Arc<Lease>,
    ) -> Result<Option<Depot>> {
        // Or a rotation could destroy the master key between reading the row and opening it.
        let _sealing = self.sealing().await?;
        let Some(DepotRow { id, box_id, holder, sealed_key, .. }) = self.store.read().depot_of(of).await?
        else {
            return Ok(None);
        };
        let sealed = &SealedDepotKey { holder: holder.to_string(), depot_id: id.to_string(), sealed_key };
        let open = |mut client: KeyringClient<_>| async move { client.open_depot_key(sealed.clone()).await };
        let key =
            Zeroizing::new(ask_broker_through(&KeyringClient::new(self.brokers.any()), open).await?.key);
        if key.is_empty() {
            return Err(CheckpointError::KeyLost.into());
        }
        let cipher = Arc::new(Cipher::new(&key));
        Ok(Some(Depot { control: self.clone(), lease: lease.clone(), id, box_id, cipher }))
    }

    pub(super) async fn open_or_make_depot(
        self: &Arc<Self>,
        of: &BoxRow,
        lease: &Arc<Lease>,
    ) -> Result<Depot> {
        if let Some(depot) = self.open_depot(&of.id, lease).await? {
            return Ok(depot);
        }
        let (id, sealing) = (DepotId::random(), self.sealing().await?);
        let whose = &SealedDepotKey {
            holder: of.holder.to_string(),
            depot_id: id.to_string(),
            sealed_key: String::new(),
        };
        let make = |mut client: KeyringClient<_>| async move { client.make_depot_key(whose.clone()).await };
        let sealed_key = ask_broker_through(&KeyringClient::new(self.brokers.any()), make).await?.sealed_key;
        let (box_id, holder) = (of.id.clone(), of.holder.clone());
        let mut writer = sealing.write().await?;
        writer.find_box(&box_id).await?.ok_or(Error::NotFound("box"))?;
        writer
            .add_depot(&DepotRow {
                id,
                box_id,
                holder,
                sealed_key,
                tidy_at: None,
                changes: 0,
                is_erasing: false,
            })
            .await?;
        writer.commit().await?;
        drop(sealing);
        self.open_depot(&of.id, lease).await?.ok_or(Error::LeaseLost)
    }
}

impl Depot {
    pub(super) fn owner(&self) -> Owner {
        Owner::from(&self.id)
    }

    /// It is of no use until a transaction has added its row.
    pub(super) async fn put_pack(&self, pack: Pack) -> Result<PackRow> {
        let contents_bytes = pack.contents.len() as u64;
        let Object { hash, size } = self.put(vec![pack.contents, pack.chunks]).await?;
        Ok(PackRow { hash: hash.to_string(), bytes: size, contents_bytes, is_damaged: false })
    }

    pub(super) async fn put(&self, parts: Vec<Vec<u8>>) -> Result<Object> {
        self.control.check_reserve(parts.iter().map(|part| part.len() as u64).sum())?;
        let pieces: Vec<std::io::Result<Bytes>> = parts.into_iter().map(|part| Ok(part.into())).collect();
        self.control
            .objects
            .put(&self.owner(), stream::iter(pieces), OBJECT_BYTES)
            .await
            .map_err(Error::Objects)
    }

    /// `None` if it is missing or damaged.
    pub(super) async fn get(&self, hash: &str) -> Result<Option<Vec<u8>>> {
        let hash = parsed(hash)?;
        let whole = async {
            let content = self.control.objects.get(&self.owner(), &hash).await?;
            content.pieces.try_collect::<Vec<Bytes>>().await.map(|pieces| pieces.concat())
        };
        unless_lost(whole.await)
    }

    /// `None` if it is missing. Whether it is damaged shows when it is opened.
    pub(super) async fn get_part(&self, hash: &str, range: Range<u64>) -> Result<Option<Bytes>> {
        unless_lost(self.control.objects.get_part(&self.owner(), &parsed(hash)?, range).await)
    }

    pub(super) async fn manifest(&self, of: &CheckpointRow) -> Result<Manifest> {
        let (sealed, id) = (self.get(&of.manifest).await?, of.id.clone());
        let manifest = self.with_cipher(move |cipher| Manifest::open(cipher, id.as_str(), &sealed?)).await?;
        manifest.ok_or_else(|| self.damage_in(&of.manifest))
    }

    /// On a thread of its own, as megabytes take long.
    pub(super) async fn with_cipher<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Cipher) -> T + Send + 'static,
    ) -> Result<T> {
        let cipher = self.cipher.clone();
        tokio::task::spawn_blocking(move || work(&cipher))
            .await
            .map_err(|error| Error::Internal(error.to_string()))
    }

    pub(super) fn damage_in(&self, hash: &str) -> Error {
        tracing::error!(box_id = %self.box_id, "the object {}/{hash} of a checkpoint is damaged or missing", self.id);
        CheckpointError::Damaged.into()
    }

    /// From now on, a checkpoint that has one of its chunks stores that again, which also mends older ones.
    pub(super) async fn distrust(&self, pack: &str) -> Result<()> {
        let mut writer = self.lease.write().await?;
        writer.note_damaged_pack(pack).await?;
        Ok(writer.commit().await?)
    }
}

fn parsed(hash: &str) -> Result<Hash> {
    hash.parse().map_err(|_| Error::Internal("the hash of a checkpoint's object is malformed".into()))
}

fn unless_lost<T>(found: objects::Result<T>) -> Result<Option<T>> {
    match found {
        Err(objects::Error::NotFound | objects::Error::Damaged(_)) => Ok(None),
        found => found.map(Some).map_err(Error::Objects),
    }
}
