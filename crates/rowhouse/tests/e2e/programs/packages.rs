//! Package managers, each against its usual registry and a private one. A script writes each registry's files.

use std::path::{Path, PathBuf};

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, Uri};
use axum::response::{Html, IntoResponse, Response};
use rowhouse_testkit::{World, needs, needs_program};
use tempfile::TempDir;

use super::{
    SHOWN, clients, credentials, fetched, member_with_a_secret, on_the_host, private, secret, showing,
};

/// A folder for each host, as `script` fills them.
pub(crate) struct Registries(TempDir);

impl Registries {
    pub(crate) fn made_by(script: &str) -> Self {
        let root = tempfile::tempdir().unwrap();
        on_the_host(root.path(), script);
        Self(root)
    }

    pub(crate) fn files_of(&self, host: &str) -> Router {
        Router::new().fallback(file).with_state(self.0.path().join(host))
    }
}

async fn file(State(root): State<PathBuf>, uri: Uri) -> Response {
    let path = root.join(uri.path().trim_start_matches('/'));
    match (std::fs::read(&path), std::fs::read(path.join("index.html"))) {
        (Ok(file), _) => file.into_response(),
        (_, Ok(page)) => Html(page).into_response(),
        _ => StatusCode::NOT_FOUND.into_response(),
    }
}

#[tokio::test]
async fn pip_installs_requests_which_sends_a_secret() {
    let (Some(world), Some(wheels), true) = (World::enter(), fetched("wheels"), needs_program("python3"))
    else {
        return;
    };
    let registries = Registries::made_by(&format!(
        r#"for wheel in '{}'/*.whl; do
            file=$(basename "$wheel")
            project=pypi.org/simple/$(echo "${{file%%-*}}" | tr _ -)
            mkdir -p "$project" && cp "$wheel" "$project"
            echo "<!DOCTYPE html><a href='$file'>$file</a>" > "$project/index.html"
        done"#,
        wheels.display()
    ));
    let pypi = world.site("pypi.org", registries.files_of("pypi.org"));
    let own = world.site("pypi.example.com", private(registries.files_of("pypi.org")));
    let ((_, api), stack) = (clients::sites(&world), showing(&world, &wheels).start().await);
    let bob = member_with_a_secret(&stack, "TOKEN", "*.example.com").await;

    // PyPI's own pip. A distribution's is patched to read the system's certificates, which would prove less.
    let script = format!(
        r#"set -e
        python3 -m venv --without-pip venv
        pip="venv/bin/python $(echo {SHOWN}/pip-*.whl)/pip install --quiet --no-compile"
        $pip --index-url "https://bob:$TOKEN@pypi.example.com/simple" idna
        $pip requests"#
    );
    bob.sh(&script).await;
    assert_eq!(credentials(&own), [format!("bob:{}", secret())]);
    assert!(pypi.requests().iter().any(|seen| seen.path.starts_with("/simple/requests/requests-")));

    let ran = bob.exec(&["venv/bin/python", "-c", include_str!("with_requests.py")]).await;
    assert_eq!(ran.stdout, "public public private ".repeat(2), "{}", ran.stderr);
    assert_eq!(credentials(&api), [format!("bob:{}", secret())]);
}

#[tokio::test]
async fn npm_installs_from_the_public_registry_and_a_private_one() {
    let (Some(world), Some(node)) = (World::enter(), fetched("node")) else { return };
    let registries = Registries::made_by(
        r#"publish() {
            mkdir -p "$1" package
            echo "{\"name\": \"$2\", \"version\": \"1.0.0\"}" > package/package.json
            echo "module.exports = 'from $1'" > package/index.js
            tar -czf "$1/$2.tgz" package
            sum=$(sha1sum "$1/$2.tgz" | cut -d' ' -f1)
            dist="{\"tarball\": \"https://$1/$2.tgz\", \"shasum\": \"$sum\"}"
            version="{\"name\": \"$2\", \"version\": \"1.0.0\", \"dist\": $dist}"
            echo "{\"name\": \"$2\", \"dist-tags\": {\"latest\": \"1.0.0\"}, \"versions\": {\"1.0.0\": $version}}" > "$1/$2"
        }
        publish registry.npmjs.org open
        publish npm.example.com own"#,
    );
    world.site("registry.npmjs.org", registries.files_of("registry.npmjs.org"));
    let own = world.site("npm.example.com", private(registries.files_of("npm.example.com")));
    let stack = showing(&world, &node).start().await;
    let bob = member_with_a_secret(&stack, "TOKEN", "npm.example.com").await;

    let script = r#"set -e
        echo '//npm.example.com/:_authToken=${TOKEN}' > .npmrc
        npm install open >&2
        npm install --registry https://npm.example.com own >&2
        node --print '[require("open"), require("own")].join()'"#;
    assert_eq!(bob.sh(script).await, "from registry.npmjs.org,from npm.example.com");
    assert_eq!(credentials(&own), [format!("Bearer {}", secret())]);
}

#[tokio::test]
async fn apt_downloads_without_root_over_http_and_from_a_private_archive() {
    let Some(world) = World::enter().filter(|_| needs_program("apt-get")) else { return };
    let registries = Registries::made_by(
        r#"publish() {
            mkdir -p "$1" "$2/DEBIAN" && chmod 755 "$2/DEBIAN"
            printf 'Package: %s\nVersion: 1\nArchitecture: all\nMaintainer: Ada\nDescription: test\n' "$2" > "$2/DEBIAN/control"
            echo "from $1" > "$2/$2.txt"
            dpkg-deb --build "$2" "$1/$2.deb"
            { cat "$2/DEBIAN/control"
              echo "Filename: $2.deb"
              echo "Size: $(wc -c < "$1/$2.deb")"
              echo "SHA256: $(sha256sum "$1/$2.deb" | cut -d' ' -f1)"; } > "$1/Packages"
        }
        publish deb.example.org plain
        publish tls.example.org secure
        publish apt.example.com own"#,
    );
    for host in ["deb.example.org", "tls.example.org"] {
        world.site(host, registries.files_of(host));
    }
    let own = world.site("apt.example.com", private(registries.files_of("apt.example.com")));
    let stack = world.stack().await;
    let bob = member_with_a_secret(&stack, "TOKEN", "apt.example.com").await;

    let script = r#"set -e
        mkdir -p apt/etc/apt apt/var/lib/apt/lists apt/var/cache/apt
        for url in http://deb.example.org https://tls.example.org https://apt.example.com; do
            echo "deb [trusted=yes] $url /"
        done > apt/etc/apt/sources.list
        echo "machine apt.example.com login bob password $TOKEN" > apt/etc/apt/auth.conf
        apt-get -o Dir="$HOME/apt" update >&2
        apt-get -o Dir="$HOME/apt" download plain secure own >&2
        for package in *.deb; do dpkg-deb -x "$package" .; done
        cat plain.txt secure.txt own.txt"#;
    assert_eq!(bob.sh(script).await, "from deb.example.org\nfrom tls.example.org\nfrom apt.example.com");
    assert_eq!(credentials(&own), [format!("bob:{}", secret())]);
}

#[tokio::test]
async fn cargo_builds_with_crates_io_and_a_private_sparse_registry() {
    let toolchain = Path::new(env!("CARGO")).ancestors().nth(2).unwrap();
    let is_whole = needs("the toolchain that built it", toolchain.join("bin/rustc").exists());
    let Some(world) = World::enter().filter(|_| is_whole) else { return };
    let registries = Registries::made_by(
        r#"publish() {
            index=$1/$(echo "$2" | cut -c1-2)/$(echo "$2" | cut -c3-4)
            mkdir -p "$index" "$2-1.0.0/src"
            printf '[package]\nname = "%s"\nversion = "1.0.0"\nedition = "2021"\n' "$2" > "$2-1.0.0/Cargo.toml"
            echo 'pub const HERE: bool = true;' > "$2-1.0.0/src/lib.rs"
            tar -czf "$1/$2.crate" "$2-1.0.0"
            sum=$(sha256sum "$1/$2.crate" | cut -d' ' -f1)
            echo "{\"name\": \"$2\", \"vers\": \"1.0.0\", \"deps\": [], \"cksum\": \"$sum\", \"features\": {}}" > "$index/$2"
            echo "{\"dl\": \"https://$1/{crate}.crate\", \"auth-required\": $3}" > "$1/config.json"
        }
        publish index.crates.io open false
        publish crates.example.com closed true"#,
    );
    world.site("index.crates.io", registries.files_of("index.crates.io"));
    let own = world.site("crates.example.com", private(registries.files_of("crates.example.com")));
    let stack = showing(&world, toolchain).start().await;
    let bob = member_with_a_secret(&stack, "CARGO_REGISTRIES_OWN_TOKEN", "crates.example.com").await;

    let script = r#"set -e
        export CARGO_REGISTRIES_OWN_INDEX=sparse+https://crates.example.com/
        export CARGO_REGISTRIES_OWN_CREDENTIAL_PROVIDER=cargo:token
        cargo new --lib --vcs none app && cd app
        cargo add open && cargo add --registry own closed
        echo 'pub const BOTH: bool = open::HERE && closed::HERE;' > src/lib.rs
        cargo check"#;
    bob.sh(script).await;
    assert_eq!(credentials(&own), [secret()]);
    assert!(own.requests().iter().any(|seen| seen.path == "/closed.crate"));
}
