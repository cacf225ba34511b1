//! An image as `docker save` writes it, or in the OCI's layout.

use std::fs::File;
use std::io::Read;

use rowhouse_contract::json;
use rowhouse_contract::oci::{self, Configuration, Contents, DOCUMENT_BYTES, Descriptor, INDEXES, Manifest};
use rowhouse_contract::proto::Fault;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::flaw::Flaw;
use super::tree::Tree;

const DOCKER_MANIFEST: &str = "manifest.json";
const OCI_INDEX: &str = "index.json";

pub(super) struct Layout {
    /// The lowest first, each with the digest that it must have once it is decompressed.
    pub(super) layers: Vec<(File, String)>,
    pub(super) environment: Vec<String>,
}

/// Where the image's parts are.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Paths {
    config: String,
    layers: Vec<String>,
}

impl Layout {
    pub(super) fn read(tree: &Tree) -> Result<Self, Flaw> {
        // Docker writes both, and its index may name platforms that it did not save.
        let paths = match (tree.has(DOCKER_MANIFEST), tree.has(OCI_INDEX)) {
            (true, _) => as_docker_saves(tree)?,
            (false, true) => as_the_oci_lays_out(tree)?,
            (false, false) => return Err(Flaw::NoImage),
        };
        oci::check_count(paths.layers.len())?;
        let configuration: Configuration = document(tree, &paths.config, "configuration")?;
        let digests = configuration.layer_digests().to_vec();
        if digests.len() != paths.layers.len() {
            return Err(Flaw::WrongDigest);
        }
        let files = paths.layers.iter().map(|path| tree.file(path).ok_or_else(|| oci::malformed("layer")));
        let files = files.collect::<Result<Vec<_>, _>>()?;
        let environment = configuration.into_environment()?;
        Ok(Self { layers: files.into_iter().zip(digests).collect(), environment })
    }
}

fn as_docker_saves(tree: &Tree) -> Result<Paths, Fault> {
    let mut images: Vec<Paths> = document(tree, DOCKER_MANIFEST, "manifest")?;
    let image = images.pop().ok_or_else(|| oci::malformed("manifest"))?;
    if images.is_empty() { Ok(image) } else { Err(oci::several_images()) }
}

fn as_the_oci_lays_out(tree: &Tree) -> Result<Paths, Fault> {
    let place = |blob: &Descriptor| format!("blobs/{}", blob.digest.replace(':', "/"));
    let mut path = OCI_INDEX.to_owned();
    for _ in 0..=INDEXES {
        match document::<Manifest>(tree, &path, "manifest")?.contents()? {
            Contents::Index(next) => path = place(&next),
            Contents::Image { config, layers } => {
                return Ok(Paths { config: place(&config), layers: layers.iter().map(place).collect() });
            }
        }
    }
    Err(oci::malformed("manifest"))
}

fn document<T: DeserializeOwned>(tree: &Tree, path: &str, what: &str) -> Result<T, Fault> {
    let mut json = Vec::new();
    let read = tree.file(path).and_then(|file| file.take(DOCUMENT_BYTES as u64).read_to_end(&mut json).ok());
    read.and_then(|_| json::from_slice(&json).ok()).ok_or_else(|| oci::malformed(what))
}
