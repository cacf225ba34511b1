//! `image build`, with Debian's real apt and a mirror that the test serves.

use std::fs;
use std::path::Path;
use std::process::Command;

use axum::Router;
use axum::http::{StatusCode, Uri};
use rowhouse_testkit::{Stack, eventually};
use serde_json::json;

use super::registry::Registry;
use super::{Layer, assert_fails, has_busybox, listed, on_image};
use crate::cli::run;
use crate::ledger::{audited, items};
use crate::overlays::debian;

/// Makes `base.tar`, which trusts an unsigned mirror, and that mirror. It has the real `hello`, and in the place of a
/// gigabyte of programs one package that provides them. As that is installed, it asks the broker for two servers.
const SCENE: &str = r#"set -eu
    mkdir -p over/etc/apt mirror/debian all/DEBIAN all/usr/local/bin
    echo 'deb [trusted=yes] http://deb.debian.org/debian ./' > over/etc/apt/sources.list
    printf './usr/*%s*\n' python3 perl zoneinfo libcrypto libsqlite > unneeded
    tar -cf base.tar --exclude-from=unneeded -C "$DEBIAN/root" . -C "$PWD/over" etc/apt/sources.list

    for program in git python3 node chromium Xtigervnc openbox; do ln -s /bin/true "all/usr/local/bin/$program"; done
    printf 'Package: stand-in\nVersion: 1\nArchitecture: all\nMaintainer: -\nDescription: -\nProvides: %s\n' \
        "$PROVIDES" > all/DEBIAN/control
    cat > all/DEBIAN/postinst <<END
#!/bin/bash
for server in $MIRROR $OTHER; do
    exec 3<>/dev/tcp/127.0.0.1/3128
    printf 'GET http://%s/debian/Packages HTTP/1.1\r\nHost: %s\r\n\r\n' \$server \$server >&3
    head -n 1 <&3 | cut -d' ' -f2
done > /opt/statuses
END
    chmod 755 all/DEBIAN all/DEBIAN/postinst
    cd mirror/debian
    dpkg-deb --build ../../all stand-in.deb
    cp "$DEBIAN"/debs/hello_*.deb hello.deb
    for file in *.deb; do
        dpkg-deb --field "$file"
        printf 'Filename: %s\nSize: %s\nSHA256: %s\n\n' "$file" "$(wc -c < "$file")" "$(sha256sum "$file" | cut -d' ' -f1)"
    done > Packages"#;

/// Gives its `HOST:PORT`.
async fn serve(folder: &Path) -> String {
    let (folder, listener) = (folder.to_owned(), tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap());
    let files = Router::new().fallback(move |uri: Uri| {
        std::future::ready(fs::read(folder.join(&uri.path()[1..])).map_err(|_| StatusCode::NOT_FOUND))
    });
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(async move { axum::serve(listener, files).await.unwrap() });
    address
}

/// Those of the Dockerfile, which a unit test holds to the recipe's.
fn usual_packages() -> String {
    let (_, rest) = include_str!("../../../../../deploy/box/Dockerfile").split_once("-recommends").unwrap();
    let listed = rest.split_whitespace().take_while(|word| *word != "&&").filter(|word| *word != "\\");
    listed.chain(["nodejs", "npm"]).collect::<Vec<_>>().join(", ")
}

async fn until_homes(stack: &Stack, count: usize) {
    eventually("nothing is left of the builds' boxes", async || {
        (fs::read_dir(stack.data().join("boxes/homes")).unwrap().count() == count).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_build_installs_packages_in_a_box_that_reaches_only_the_mirror() {
    let Some(debian) = debian() else { return };
    let stack = Stack::start().await;
    let (me, scratch) = (stack.operator(), stack.scratch());
    let (mirror, other) = (serve(&scratch.join("mirror")).await, serve(&scratch.join("mirror")).await);
    let mut scene = Command::new("sh");
    scene.args(["-c", SCENE]).current_dir(scratch).env("DEBIAN", debian).env("PROVIDES", usual_packages());
    let made = scene.env("MIRROR", &mirror).env("OTHER", &other).output().unwrap();
    assert!(made.status.success(), "{made:?}");
    // What is open to every member's box is not open to a build's.
    me.post("/api/v1/egress/openings", json!({ "host": other })).await.ok();

    let (base, from_mirror) = (scratch.join("base.tar"), format!("--mirror http://{mirror}/debian"));
    let line =
        format!("image build --json {from_mirror} --private --package hello --from -- {}", base.display());
    let built = run(stack.command(), &line).await;
    let image = built.json();
    assert!(image["name"] == "ready" && built.stderr.contains("Installing the packages\n"), "{built:?}");
    let operation = items(&me, "operations").await.remove(0);
    let log = run(me.command(), &format!("operation watch {}", operation["id"].as_str().unwrap())).await;
    assert!(log.ok() == "Built the image ready.\n" && log.stderr.contains("Setting up hello"), "{log:?}");
    eventually("the build's visits are audited", async || {
        let denied = audited(&me, "action=egress.deny").await;
        denied.iter().any(|it| it.contains("(build ready)") && it.contains(&other)).then_some(())
    })
    .await;

    let base = listed(&me).await.iter().find(|it| it["name"] != "ready").unwrap()["name"].clone();
    let again = format!("image build --only {from_mirror} --from {}", base.as_str().unwrap());
    run(me.command(), &format!("{again} --private --package no-such"))
        .await
        .fails_with("locate package no-such.");
    let not_public = run(me.command(), &format!("{again} --package hello")).await;
    not_public.fails_with(&format!("The build may reach only {mirror}."));
    let elsewhere = format!("image build --only --from ready --package hello --mirror http://{other}");
    run(me.command(), &elsewhere).await.fails_with("neither Debian's servers nor this mirror");
    assert!(listed(&me).await.iter().any(|it| it["name"] == "ready" && it["digest"] == image["digest"]));
    until_homes(&stack, 2).await;

    let script = "set -e; hello; chromium; cat /opt/statuses; echo $NPM_CONFIG_PREFIX; dpkg --audit
        ls /var/lib/apt/lists; find /var/cache/apt /etc/apt -name '*.deb' -o -name '*rowhouse*'";
    assert_eq!(on_image(&stack, "ready", script).await, "Hello, world!\n200\n403\n/home/agent/.local");
}

#[tokio::test]
async fn a_build_that_cannot_work_says_why_and_replaces_nothing() {
    if !has_busybox() {
        return;
    }
    let (stack, registry) = (Stack::start().await, Registry::default());
    let (me, host) = (stack.operator(), registry.serve_on_loopback().await);
    registry.publish("1", &[&Layer::base("bare").bytes()], &[]);
    super::upload(&me, "ready-base", Layer::base("another's").bytes()).await;
    let request = json!({ "from": format!("{host}/team/box:1"), "mirror": format!("http://{host}") });

    for (field, value, words) in [
        ("name", json!("default"), "stands for the default image"),
        ("from", json!("No Such"), "neither one of the images nor"),
        ("packages", json!(["-oDebug=1"]), "is not the name of a package"),
        ("only", json!(true), "needs at least one package"),
        ("mirror", json!(format!("http://ada:x@{host}")), "with no password"),
        ("hosts", json!(["*"]), "cannot be `*`"),
    ] {
        let mut request = request.clone();
        request[field] = value;
        let refusal = me.post("/api/v1/image-builds", request).await.problem(422);
        assert!(refusal.contains(words), "{refusal}");
    }

    // The base is pulled once, under a name that is free.
    for _ in 0..2 {
        let ended = me.await_operation(&me.post("/api/v1/image-builds", request.clone()).await.ok()).await;
        assert_fails(&ended, "The image `ready-base-2` lacks a shell, apt or tar");
    }
    let names: Vec<_> = listed(&me).await.iter().map(|image| image["name"].clone()).collect();
    assert_eq!(names, ["ready-base", "ready-base-2"]);
    until_homes(&stack, 2).await;
}
