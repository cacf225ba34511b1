//! The Notary service: signs the audit log's records, and keeps the place of each org's newest.
//!
//! Neither the key nor the heads are ever in the database. Whoever can write there can therefore neither make a
//! record, nor remove the newest ones without leaving a head that points beyond the end.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use hmac::{Hmac, KeyInit, Mac};
use rowhouse_contract::proto::{
    AuditDrafts, AuditHead, AuditHeads, AuditRecord, AuditRecords, AuditVerdicts, Done,
    ListAuditHeadsRequest, notary_server,
};
use serde::{Deserialize, Serialize};
use sha2::Sha256;
use tokio::sync::{Mutex, watch};
use tonic::{Request, Response, Status};

use crate::key_file::Key;
use crate::{StartError, durable};

const HEADS_FILE: &str = "audit-heads.json";

/// By the org's id.
type Heads = BTreeMap<String, Head>;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Head {
    seq: i64,
    mac: String,
}

pub(crate) struct Notary {
    key: Key,
    /// As they are on disk. Signing holds up the database, so it must not wait for a write.
    heads: watch::Sender<Heads>,
    /// Locked while it is written.
    file: Arc<Mutex<PathBuf>>,
}

#[tonic::async_trait]
impl notary_server::Notary for Notary {
    async fn sign_audit(&self, request: Request<AuditDrafts>) -> Result<Response<AuditRecords>, Status> {
        let AuditDrafts { last, drafts: mut records } = request.into_inner();
        let AuditRecord { org_id, seq, mac, .. } = last.unwrap_or_default();
        let head = self.heads.borrow().get(&org_id).cloned().unwrap_or_default();
        let mut last = if seq > head.seq { Head { seq, mac } } else { head };
        for record in &mut records {
            (record.org_id, record.seq, record.previous) =
                (org_id.clone(), last.seq.saturating_add(1), last.mac);
            record.mac = signature(&self.key, record);
            last = Head { seq: record.seq, mac: record.mac.clone() };
        }
        Ok(Response::new(AuditRecords { records }))
    }

    async fn advance_audit(&self, request: Request<AuditRecord>) -> Result<Response<Done>, Status> {
        let is_good = self.is_good(request.get_ref());
        let AuditRecord { org_id, seq, mac, .. } = request.into_inner();
        if is_good {
            self.raise_audit_head(Request::new(AuditHead { org_id, seq, mac })).await?;
        }
        Ok(Response::new(Done {}))
    }

    async fn raise_audit_head(&self, request: Request<AuditHead>) -> Result<Response<Done>, Status> {
        let AuditHead { org_id, seq, mac } = request.into_inner();
        let file = Arc::clone(&self.file).lock_owned().await;
        let (mut next, heads) = (self.heads.borrow().clone(), self.heads.clone());
        if next.get(&org_id).is_none_or(|head| head.seq < seq) {
            next.insert(org_id, Head { seq, mac });
            durable::write(move || {
                durable::replace(&file, &serde_json::to_vec(&next)?)?;
                heads.send_replace(next);
                Ok(())
            })
            .await?;
        }
        Ok(Response::new(Done {}))
    }

    async fn check_audit(&self, request: Request<AuditRecords>) -> Result<Response<AuditVerdicts>, Status> {
        let good = request.get_ref().records.iter().map(|record| self.is_good(record)).collect();
        Ok(Response::new(AuditVerdicts { good }))
    }

    async fn list_audit_heads(
        &self,
        _: Request<ListAuditHeadsRequest>,
    ) -> Result<Response<AuditHeads>, Status> {
        let heads = self.heads.borrow().clone().into_iter();
        let heads = heads.map(|(org_id, Head { seq, mac })| AuditHead { org_id, seq, mac }).collect();
        Ok(Response::new(AuditHeads { heads }))
    }
}

impl Notary {
    pub(crate) fn open(folder: &Path, key: Key) -> Result<Self, StartError> {
        let file = folder.join(HEADS_FILE);
        let heads = match fs::read(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Heads::new()),
            contents => contents.and_then(|contents| Ok(serde_json::from_slice(&contents)?)),
        };
        let heads = watch::Sender::new(heads.map_err(StartError::AuditHeads)?);
        Ok(Self { key, heads, file: Arc::new(Mutex::new(file)) })
    }

    fn is_good(&self, record: &AuditRecord) -> bool {
        // Capitals would decode to the same bytes, and yet be another text.
        let bytes = hex::decode(&record.mac).ok().filter(|bytes| hex::encode(bytes) == record.mac);
        bytes.is_some_and(|bytes| mac(&self.key, record).verify_slice(&bytes).is_ok())
    }
}

pub(crate) fn signature(key: &Key, record: &AuditRecord) -> String {
    hex::encode(mac(key, record).finalize().into_bytes())
}

/// As a JSON list, no two sets of fields give the same text.
fn mac(key: &Key, record: &AuditRecord) -> Hmac<Sha256> {
    let AuditRecord { org_id, seq, at, actor, action, subject, detail, previous, mac: _ } = record;
    let fields = serde_json::json!([org_id, seq, at, actor, action, subject, detail, previous]);
    let mac = Hmac::<Sha256>::new_from_slice(key.as_slice()).expect("HMAC takes a key of any length");
    mac.chain_update(fields.to_string())
}

/// For a restore. Of an org's several heads, the last counts.
pub(crate) fn write_heads(folder: &Path, heads: &[AuditHead]) -> io::Result<()> {
    let heads = heads.iter().cloned().map(|AuditHead { org_id, seq, mac }| (org_id, Head { seq, mac }));
    durable::create(&folder.join(HEADS_FILE), &serde_json::to_vec(&heads.collect::<Heads>())?)
}
