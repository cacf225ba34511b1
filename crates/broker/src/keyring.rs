//! The Keyring service: the broker's half of replacing the master key, and of recovering it. No call returns a
//! secret, or a key in the clear but for the recovery key during set-up and those with which the edge encrypts
//! checkpoints.

use std::sync::{Arc, Mutex};

use rowhouse_contract::proto::{
    BeginRotationRequest, DepotKey, Done, GetKeyStateRequest, KeyState, RecoveryKeyEnding, RecoveryRequest,
    RecoveryState, SealedDepotKey, SealedTexts, ShownRecoveryKey, WrappedKeys, keyring_server,
};
use tonic::{Request, Response, Status};

use crate::key_file::{KeyFile, Keys, new_key};
use crate::recovery::RecoveryFile;
use crate::vault::{Vault, prefix};
use crate::{depot_keys, durable, lock};

pub(crate) struct Keyring {
    vault: Arc<Vault>,
    /// Locked from reading the keys until the next ones are in use. `None` if the keys were given.
    file: Option<Arc<Mutex<KeyFile>>>,
    recovery: Arc<Mutex<RecoveryFile>>,
}

#[tonic::async_trait]
impl keyring_server::Keyring for Keyring {
    async fn get_key_state(&self, _: Request<GetKeyStateRequest>) -> Result<Response<KeyState>, Status> {
        Ok(Response::new(self.state()))
    }

    async fn begin_rotation(&self, _: Request<BeginRotationRequest>) -> Result<Response<KeyState>, Status> {
        self.change(|keys| keys.old.is_none().then(|| Keys { newest: new_key(), old: Some(keys.newest) }))
            .await?;
        Ok(Response::new(self.state()))
    }

    async fn reseal(&self, request: Request<SealedTexts>) -> Result<Response<SealedTexts>, Status> {
        let texts = request.get_ref().texts.iter().map(|text| self.vault.reseal(text).unwrap_or_default());
        Ok(Response::new(SealedTexts { texts: texts.collect() }))
    }

    async fn end_rotation(&self, request: Request<KeyState>) -> Result<Response<Done>, Status> {
        let resealed = request.into_inner().prefix;
        self.change(move |keys| (prefix(&keys.newest) == resealed).then(|| Keys { old: None, ..keys }))
            .await?;
        Ok(Response::new(Done {}))
    }

    async fn get_recovery_state(
        &self,
        _: Request<RecoveryRequest>,
    ) -> Result<Response<RecoveryState>, Status> {
        self.with_recovery(RecoveryFile::state).await
    }

    async fn show_recovery_key(
        &self,
        _: Request<RecoveryRequest>,
    ) -> Result<Response<ShownRecoveryKey>, Status> {
        self.with_recovery(|file| file.show().map(|key| ShownRecoveryKey { key })).await
    }

    async fn confirm_recovery_key(
        &self,
        request: Request<RecoveryKeyEnding>,
    ) -> Result<Response<RecoveryState>, Status> {
        self.with_recovery(move |file| file.confirm(&request.get_ref().ending)).await
    }

    async fn wrap_keys(&self, _: Request<RecoveryRequest>) -> Result<Response<WrappedKeys>, Status> {
        let old_prefix = self.vault.keys().old.as_ref().map(prefix);
        let prefix = self.state().prefix;
        self.with_recovery(move |file| file.wrap_keys().map(|file| WrappedKeys { file, prefix, old_prefix }))
            .await
    }

    async fn make_depot_key(
        &self,
        request: Request<SealedDepotKey>,
    ) -> Result<Response<SealedDepotKey>, Status> {
        Ok(Response::new(depot_keys::make(&self.vault, request.into_inner())))
    }

    async fn open_depot_key(&self, request: Request<SealedDepotKey>) -> Result<Response<DepotKey>, Status> {
        Ok(Response::new(depot_keys::open(&self.vault, request.get_ref())))
    }
}

impl Keyring {
    pub(crate) fn new(vault: Arc<Vault>, file: Option<KeyFile>, recovery: RecoveryFile) -> Self {
        Self { vault, file: file.map(|file| Arc::new(Mutex::new(file))), recovery: Arc::new(recovery.into()) }
    }

    async fn with_recovery<T: Send + 'static>(
        &self,
        work: impl FnOnce(&RecoveryFile) -> Result<T, Status> + Send + 'static,
    ) -> Result<Response<T>, Status> {
        let file = Arc::clone(&self.recovery);
        durable::write(move || Ok(work(&lock(&file)))).await?.map(Response::new)
    }

    fn state(&self) -> KeyState {
        let keys = self.vault.keys();
        KeyState { prefix: prefix(&keys.newest), rotating: keys.old.is_some(), given: self.file.is_none() }
    }

    /// Nothing is sealed with a key that is not on disk yet.
    async fn change(&self, next: impl FnOnce(Keys) -> Option<Keys> + Send + 'static) -> Result<(), Status> {
        let (vault, Some(file)) = (Arc::clone(&self.vault), self.file.clone()) else { return Ok(()) };
        durable::write(move || {
            let file = lock(&file);
            let present = vault.keys().clone();
            next(present).map_or(Ok(()), |keys| file.replace(&keys).map(|()| vault.set_keys(keys)))
        })
        .await
    }
}
