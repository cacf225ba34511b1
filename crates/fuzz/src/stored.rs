//! Backups and checkpoints, which come back from storage that others may have written to.

use std::path::Path;

use rowhouse_chunks::{Cipher, Manifest, Purpose, open_contents};
use rowhouse_control::backups::format::{self, Part};

use crate::archives::archive;

/// No part is named for a place outside its folder, and a backup that is taken reads the same once written again.
pub(crate) fn backup(input: &[u8]) {
    let Some(parts) = parts_of(&archive(input, Path::new("/outside"))) else { return };
    let mut written = Vec::new();
    parts.iter().try_for_each(|part| part.write_to(&mut written)).expect("each part has a plain name");
    assert_eq!(parts_of(&written), Some(parts));
}

/// Nothing opens that was not sealed, and what was sealed is read whole or not at all.
pub(crate) fn checkpoint(bytes: &[u8]) {
    let cipher = Cipher::new(b"a key");
    assert!(open_contents(&cipher, bytes).is_none() && Manifest::open(&cipher, "id", bytes).is_none());
    let sealed = |purpose| cipher.seal(purpose, bytes).expect("memory takes it");
    if let Some(entries) = open_contents(&cipher, &sealed(Purpose::Contents)) {
        let written =
            entries.iter().flat_map(|(name, length)| name.iter().copied().chain(length.to_le_bytes()));
        assert_eq!(written.collect::<Vec<_>>(), bytes);
    }
    let manifest = sealed(Purpose::Manifest("id"));
    assert!(
        open_contents(&cipher, &manifest).is_none() && Manifest::open(&cipher, "other", &manifest).is_none()
    );
    if let Some(manifest) = Manifest::open(&cipher, "id", &manifest) {
        assert_eq!(manifest.names().flatten().copied().collect::<Vec<_>>(), &bytes[size_of::<u32>()..]);
    }
}

fn parts_of(archive: &[u8]) -> Option<Vec<Part>> {
    let mut parts = Vec::new();
    let read = format::read(archive, |_, part| {
        assert!(part.item.name().split('/').all(|step| !matches!(step, "" | "." | "..")), "{part:?}");
        parts.push(part.clone());
        Ok(())
    });
    read.ok().map(|_| parts)
}
