//! Images, as they arrive.

use axum::extract::Path;
use axum::response::Redirect;
use axum::routing::any;
use rowhouse_contract::oci::Digester;

use super::*;
use crate::images::registry::Registry;
use crate::images::{Layer, on_image, upload};

#[tokio::test]
async fn images_keep_to_their_bounds() {
    in_turn!(Scene::set().await;
        paths_in_an_image, documents_of_an_image, registries_that_lead_on, accounts_in_an_image, builds,
        counts_of_images,
    );
}

fn start() -> Layer {
    Layer::new().file("bin/sh", "")
}

/// The one is added, and the other fails with these words.
async fn border(scene: &Scene, bound: usize, words: &str, archive: impl Fn(usize) -> Vec<u8>) {
    attempt(async {
        let past = upload(&scene.me, "trial", archive(bound + 1)).await;
        assert_eq!(past["state"], "failed", "for “{words}”");
        says(&past["fault"], words);
        let within = upload(&scene.me, "trial", archive(bound)).await;
        assert_eq!(within["state"], "succeeded", "at “{words}”: {within}");
    })
    .await;
}

async fn paths_in_an_image(scene: &Scene) {
    let deep = |levels| {
        let (mut archive, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
        header.set_size(0);
        header.set_mode(0o644);
        header.set_mtime(0);
        for path in ["bin/sh".to_owned(), "d/".repeat(levels) + "file"] {
            archive.append_data(&mut header, path, &b""[..]).unwrap();
        }
        archive.into_inner().unwrap()
    };
    border(scene, 256, "deep", deep).await;
    let chain = |links: usize| {
        let link = |layer: Layer, at: usize| {
            let target = if at + 1 == links { "bin".into() } else { format!("link{}", at + 1) };
            layer.link(tar::EntryType::Symlink, &format!("link{at}"), &target)
        };
        (0..links).fold(start(), link).file("link0/file", "").bytes()
    };
    border(scene, 40, "links", chain).await;
}

async fn documents_of_an_image(scene: &Scene) {
    // As `docker save` writes it.
    let saved = |layers: usize, variable: String, size: usize| {
        let layer = String::from_utf8(start().bytes()).unwrap();
        let ids = vec![Digester::of(layer.as_bytes()); layers];
        let configuration =
            json!({ "rootfs": { "diff_ids": ids }, "config": { "Env": [variable] } }).to_string();
        let manifest = json!([{ "Config": "config.json", "Layers": vec!["layer.tar"; layers] }]);
        let files = Layer::new().file("manifest.json", &manifest.to_string()).file("layer.tar", &layer);
        files
            .file("config.json", &(" ".repeat(size.saturating_sub(configuration.len())) + &configuration))
            .bytes()
    };
    border(scene, 256, "1 to 256", |layers| saved(layers, "A=a".into(), 0)).await;
    border(scene, 4 * MIB, "", |size| saved(1, "A=a".into(), size)).await;
    // They count as JSON.
    border(scene, 32 * KIB, "variables", |size| saved(1, format!("A={}", letters(size - 8)), 0)).await;

    let named = async |count| {
        let begun =
            send(&scene.me, &format!("PUT images/named?source={}", letters(count)), start().bytes()).await;
        if begun.status < 300 {
            scene.me.await_operation(&begun.body).await;
        }
        begun
    };
    up_to(1000, 422, "1000 characters", named).await;
}

async fn registries_that_lead_on(scene: &Scene) {
    let registry = Registry::default();
    registry.publish("1", &[&start().bytes()], &[]);
    let mut index = registry.shelf().stock["1"].clone();
    for depth in 2..=4 {
        let platform = json!({ "os": "linux", "architecture": rowhouse_contract::oci::architecture() });
        let mut inner = registry.shelf().keep(index);
        inner["platform"] = platform;
        index = json!({ "manifests": [inner] }).to_string().into_bytes();
        registry.shelf().stock.insert(depth.to_string(), index.clone());
    }
    // Under `hops/N` a manifest is so many redirects away.
    let hop = async |Path((left, name)): Path<(usize, String)>| match left {
        1 => Redirect::temporary(&format!("/v2/team/box/manifests/{name}")),
        _ => Redirect::temporary(&format!("/v2/hops/{}/manifests/{name}", left - 1)),
    };
    let blob = async |Path((_, name)): Path<(usize, String)>| {
        Redirect::temporary(&format!("/v2/team/box/blobs/{name}"))
    };
    let router = registry.router().route("/v2/hops/{left}/manifests/{name}", any(hop));
    let origin = wire::serve(router.route("/v2/hops/{left}/blobs/{name}", any(blob))).await;
    for (reference, state) in [
        ("team/box:3", "succeeded"),
        ("team/box:4", "failed"),
        ("hops/5:1", "succeeded"),
        ("hops/6:1", "failed"),
    ] {
        let source = format!("{}/{reference}", origin.trim_start_matches("http://"));
        let pull = crate::operations::begin_pull(&scene.me, "pulled", &source).await;
        let ended = scene.me.await_operation(&pull).await;
        assert_eq!(ended["state"], state, "{reference}: {ended}");
    }
}

async fn accounts_in_an_image(scene: &Scene) {
    if !rowhouse_testkit::needs_program("busybox") {
        return;
    }
    for (size, ours) in [(MIB, "1"), (MIB + 1, "0")] {
        let (name, accounts) = (format!("of{size}"), padded("other:x:5:5:", size - 1, 'a') + "\n");
        upload(&scene.me, &name, Layer::base("large").file("etc/passwd", &accounts).bytes()).await;
        assert_eq!(on_image(&scene.stack, &name, "grep -c ^agent: /etc/passwd || true").await, ours);
    }
}

async fn builds(scene: &Scene) {
    // The base is not to be had, so a build that is taken ends at once.
    let from = format!("{}/team/none:1", Registry::default().serve_on_loopback().await);
    let form = Form::new(&scene.me, "POST image-builds", json!({ "name": "built#", "from": from }));
    form.up_to(200, 422, "at most 200", |count| json!({ "packages": numbered("package#", count) })).await;
    form.up_to(20, 422, "at most 20", |count| json!({ "hosts": numbered("h#.test", count) })).await;
}

async fn counts_of_images(scene: &Scene) {
    upload(&scene.me, "first", start().bytes()).await;
    let images = scene.rows("images", "TRUE");
    images.grow_to(99, &[NEW_ID, NEW_NAME]).await;
    assert_eq!(upload(&scene.me, "last", start().bytes()).await["state"], "succeeded");
    refused(send(&scene.me, "PUT images/more", start().bytes()).await, 409, "no more than 100 images");
    // One that replaces another takes no further place.
    assert_eq!(upload(&scene.me, "last", start().file("new", "").bytes()).await["state"], "succeeded");
    assert_eq!(images.count().await, 100);
}
