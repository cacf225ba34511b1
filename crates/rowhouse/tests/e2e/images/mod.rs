//! The catalog of images: where they come from, what may be in them, and which one a box runs on.

mod archives;
mod building;
mod choosing;
mod hostile;
mod pulling;
pub(crate) mod registry;

use std::fs;
use std::path::PathBuf;

use reqwest::Method;
use rowhouse_testkit::{Answer, Client, Stack, eventually, needs_program};
use serde_json::{Value, json};
use tar::{EntryType, Header};

const BUSYBOX: &str = "/bin/busybox";

fn has_busybox() -> bool {
    needs_program("busybox")
}

/// A tar archive in the making, which takes names that no honest tool would write.
pub(crate) struct Layer(tar::Builder<Vec<u8>>);

impl Layer {
    pub(crate) fn new() -> Self {
        Self(tar::Builder::new(Vec::new()))
    }

    /// Enough for a box: a shell, which has the other programs built in. `/origin` says which image it is.
    pub(crate) fn base(origin: &str) -> Self {
        let layer =
            Self::new().entry(EntryType::Regular, "bin/busybox", 0o755, "", &fs::read(BUSYBOX).unwrap());
        layer.link(EntryType::Symlink, "bin/sh", "busybox").file("origin", origin)
    }

    pub(crate) fn file(self, name: &str, content: &str) -> Self {
        self.entry(EntryType::Regular, name, 0o644, "", content.as_bytes())
    }

    pub(crate) fn link(self, kind: EntryType, name: &str, target: &str) -> Self {
        self.entry(kind, name, 0o777, target, b"")
    }

    fn entry(mut self, kind: EntryType, name: &str, mode: u32, target: &str, content: &[u8]) -> Self {
        let mut header = header(kind, name, mode, content.len() as u64);
        header.set_link_name_literal(target).unwrap();
        header.set_cksum();
        self.0.append(&header, content).unwrap();
        self
    }

    pub(crate) fn bytes(self) -> Vec<u8> {
        self.0.into_inner().unwrap()
    }

    fn save(self, stack: &Stack, name: &str) -> PathBuf {
        let file = stack.scratch().join(name);
        fs::write(&file, self.bytes()).unwrap();
        file
    }
}

fn header(kind: EntryType, name: &str, mode: u32, size: u64) -> Header {
    let mut header = Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_mtime(1_000_000_000);
    header.set_size(size);
    header.set_cksum();
    header
}

/// Gives the operation, once it has ended.
pub(crate) async fn upload(operator: &Client, name: &str, archive: Vec<u8>) -> Value {
    let request = operator.request(Method::PUT, &format!("/api/v1/images/{name}")).body(archive);
    operator.await_operation(&Answer::to(request).await.ok()).await
}

#[track_caller]
fn assert_fails(operation: &Value, words: &str) {
    assert!(operation["state"] == "failed" && operation["fault"].to_string().contains(words), "{operation}");
}

/// What a script prints in the operator's box, once that has started on the image.
pub(crate) async fn on_image(stack: &Stack, image: &str, script: &str) -> String {
    stack.set_agent(json!({ "image": image })).await;
    stack.operator().stop_box().await;
    stack.operator().sh(script).await
}

async fn listed(client: &Client) -> Vec<Value> {
    client.get("/api/v1/images").await.ok()["items"].as_array().unwrap().clone()
}

/// The roots of the images on disk, whole or not. Each of these tests' has a `bin`, which no home of theirs has.
fn unpacked(stack: &Stack) -> Vec<PathBuf> {
    let homes = fs::read_dir(stack.data().join("boxes/homes")).unwrap().map(|home| home.unwrap().path());
    homes.filter(|home| home.join("bin").exists()).collect()
}

async fn until_unpacked(stack: &Stack, count: usize) {
    eventually(&format!("{count} images are on disk"), async || {
        (unpacked(stack).len() == count).then_some(())
    })
    .await;
}
