//! The box's skills and shared files, where nothing outside the box can put them there.

use std::io;
use std::sync::Arc;

use rowhouse_contract::ids::BoxId;
use rowhouse_library::{Guard, Keeper, PLACE, Shelf};
use tokio::sync::Mutex;

use crate::blocking;

pub(crate) struct OwnShelf(Arc<Mutex<Shelf>>);

impl OwnShelf {
    pub(crate) fn new() -> Self {
        Self(Arc::new(Mutex::new(Shelf::new(PLACE.into(), Guard::Modes))))
    }
}

impl Keeper for OwnShelf {
    /// The call's token has shown which box is meant.
    async fn work<T: Send + 'static>(
        &self,
        _: BoxId,
        job: impl FnOnce(&mut Shelf) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let mut shelf = self.0.clone().lock_owned().await;
        blocking::run(move || job(&mut shelf)).await
    }
}
