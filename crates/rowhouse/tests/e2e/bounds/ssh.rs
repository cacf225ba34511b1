//! SSH, through OpenSSH's client.

use super::*;
use crate::ssh::{KEY, Laptop};

#[tokio::test]
async fn ssh_keeps_to_its_bounds() {
    if rowhouse_testkit::needs_program("ssh") {
        in_turn!(Scene::set().await; keys, tries_to_sign_in, variables, channels_and_connections, open_files);
    }
}

pub(super) async fn laptop(scene: &Scene, member: &Member) -> Laptop {
    Laptop::of(member, &scene.stack.scratch().join(&member.name), "-t ed25519").await
}

async fn keys(scene: &Scene) {
    let ada = scene.member().await;
    Form::new(&*scene.member().await, "POST ssh/keys", json!({ "public_key": KEY }))
        .characters("label", 100)
        .await;
    let key = |size| json!({ "public_key": padded(&format!("{KEY} "), size, 'a') });
    Form::new(&ada, "POST ssh/keys", json!({})).up_to(8 * KIB, 413, "8 KiB", key).await;
    let keys = scene.rows_of("ssh_keys", &ada);
    keys.grow_to(19, &[NEW_ID, "fingerprint = fingerprint || n"]).await;
    let other = laptop(scene, &ada).await.sh("ssh-keygen -q -t ed25519 -N '' -f other; cat other.pub").await;
    refused(ask(&ada, "POST ssh/keys", json!({ "public_key": other })).await, 409, "no more than 20");
    assert_eq!(keys.count().await, 20);
}

async fn tries_to_sign_in(scene: &Scene) {
    let laptop = laptop(scene, &scene.member().await).await;
    laptop.sh("for n in $(seq 13); do ssh-keygen -q -t ed25519 -N '' -f wrong$n; done").await;
    let after = |wrong: usize| format!("ssh $(seq -f '-i wrong%g' {wrong}) assistant.box.rowhouse true");
    laptop.sh(&after(10)).await;
    laptop.refusal(&after(13)).await;
}

async fn variables(scene: &Scene) {
    let laptop = laptop(scene, &scene.member().await).await;
    let taken = async |variables: Vec<String>| {
        laptop
            .sh(&format!(
                "ssh -o 'SetEnv {}' assistant.box.rowhouse env | grep -c ^LC_N",
                variables.join(" ")
            ))
            .await
    };
    assert_eq!(taken((1..=33).map(|length| format!("LC_{}=a", "N".repeat(length))).collect()).await, "32");
    assert_eq!(
        taken([("N", 256), ("NN", 257)].map(|(name, size)| format!("LC_{name}={}", letters(size))).into())
            .await,
        "1"
    );
}

async fn channels_and_connections(scene: &Scene) {
    let ada = scene.member().await;
    let laptop = laptop(scene, &ada).await;
    let server = ask(&ada, "POST previews", json!({ "name": "site", "command": crate::previews::server() }))
        .await
        .ok();
    // Each connection has a session, and forwards a socket of its own to the server.
    let connect = async |number: usize| {
        let forward = format!("-L ./forward{number}:127.0.0.1:{}", server["port"]);
        laptop.connect(&format!("{forward} assistant.box.rowhouse 'echo up; exec sleep 999'")).await
    };
    let mut connections = Vec::new();
    for number in 0..32 {
        connections.push(connect(number).await);
    }
    says(laptop.refusal("ssh assistant.box.rowhouse true").await, "32 SSH connections");

    let program = "import socket
def forwarded(number):
    link = socket.socket(socket.AF_UNIX)
    link.connect(f\"forward{number}\")
    try:
        link.sendall(b\"GET / HTTP/1.1\\r\\n\\r\\n\")
        return link.recv(1) and link
    except ConnectionError:
        return None
links = [[forwarded(number) for _ in range(64)] for number in range(3)]
print(*(len(list(filter(None, some))) for some in links))";
    assert_eq!(laptop.sh(&format!("python3 -c '{program}'")).await, "63 63 2");
}

async fn open_files(scene: &Scene) {
    let laptop = laptop(scene, &scene.member().await).await;
    let program = "import struct, subprocess
ssh = subprocess.Popen(\"ssh -F config -s assistant.box.rowhouse sftp\".split(), stdin=-1, stdout=-1, bufsize=0)
def ask(packet):
    ssh.stdin.write(struct.pack(\">I\", len(packet)) + packet)
    size, reply = int.from_bytes(ssh.stdout.read(4), \"big\"), b\"\"
    while len(reply) < size: reply += ssh.stdout.read(size - len(reply))
    return reply
ask(struct.pack(\">BI\", 1, 3))
OPEN_FOLDER, HANDLE = 11, 102
replies = [ask(struct.pack(\">BII1s\", OPEN_FOLDER, number, 1, b\".\")) for number in range(257)]
print([reply[0] for reply in replies].count(HANDLE), replies[-1])";
    let told = laptop.sh(&format!("python3 -c '{program}'")).await;
    assert!(told.starts_with("256 ") && told.contains("256 files are open"), "{told}");
}
