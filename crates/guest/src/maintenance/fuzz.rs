//! What the fuzz targets for archives call.

use std::path::Path;

use rowhouse_contract::proto::ImagePart;

use super::node::Node;
use super::{image, pack, unpack};

/// Whether all of it was taken.
pub fn unpack_home(home: &Path, archive: &[u8]) -> bool {
    unpack::unpack(Node::home(home).expect("a folder"), archive).is_ok()
}

pub fn pack_home(home: &Path) -> Vec<u8> {
    let mut archive = Vec::new();
    pack::pack(&Node::home(home).expect("a folder"), &mut archive).expect("any home can be packed");
    archive
}

pub fn unpack_image(home: &Path, is_layer: bool, archive: &[u8]) {
    let part = ImagePart { is_layer, is_last: false, max_bytes: 1 << 20, max_entries: 100 };
    _ = image::unpack(home, part, archive);
}
