//! Where objects are kept. These tests put theirs in place with the store's own code.

use std::fs;

use rowhouse_store::objects::{Bucket, BucketSettings, Objects, Place};
use rowhouse_testkit::{Client, PLANTED, S3, Stack, eventually};

use super::{assert_fails, diagnosis, readiness};

/// Gives the member an object, and returns their id.
async fn give_object(stack: &Stack, place: &Place, member: &Client) -> String {
    let id = member.get("/api/v1/me").await.ok()["id"].as_str().unwrap().to_owned();
    let objects = Objects::open(place, stack.scratch()).await.unwrap();
    objects.put(&id.parse().unwrap(), futures::stream::iter([Ok("diary".into())]), 5).await.unwrap();
    id
}

#[tokio::test]
async fn a_stack_runs_on_s3_and_a_members_objects_go_with_them_even_after_an_outage() {
    if !S3::is_installed() {
        return;
    }
    let mut server = S3::start().await;
    let plan = || server.serve(Stack::plan());
    let by_address = server.tls_endpoint().replace("localhost", "127.0.0.1");
    for (variable, value, words) in [
        (
            "ROWHOUSE_S3_SECRET_ACCESS_KEY",
            format!("{PLANTED}-old"),
            ["SignatureDoesNotMatch", "`s3_secret_access_key`"],
        ),
        ("ROWHOUSE_OBJECTS", "s3://missing".into(), ["NoSuchBucket", "Make the bucket"]),
        ("ROWHOUSE_S3_ENDPOINT", by_address, ["not valid for name", "`s3_endpoint`"]),
        ("ROWHOUSE_S3_CA_FILE", String::new(), ["UnknownIssuer", "`s3_ca_file`"]),
    ] {
        let plan = plan().env(variable, value);
        assert_fails(plan.up_command(), &words);
        assert!(diagnosis(&plan, "the objects").contains(words[1]));
    }
    assert!(diagnosis(&plan(), "the objects").starts_with("works"));

    let mut stack = plan().start().await;
    let settings = BucketSettings {
        endpoint: Some(server.endpoint()),
        access_key_id: Some(S3::ACCESS_KEY_ID.into()),
        secret_access_key: Some(S3::secret_access_key()),
        ..BucketSettings::default()
    };
    let place = Place::Bucket(Bucket::parse(&format!("s3://{}/objects", S3::BUCKET), settings).unwrap());
    let mut ids = Vec::new();
    for name in ["ann", "bob", "cy"] {
        ids.push(give_object(&stack, &place, &stack.add_member(name).await).await);
    }
    let having = |server: &S3| {
        let keys = server.keys();
        ids.iter()
            .map(|id| keys.iter().any(|key| key.starts_with(&format!("objects/{id}/"))))
            .collect::<Vec<_>>()
    };
    stack.operator().delete("/api/v1/members/ann").await.ok();
    assert_eq!((having(&server), server.keys().len()), (vec![false, true, true], 2));

    server.stop();
    assert_eq!(readiness(&stack, 503).await["code"], "objects_unavailable");
    stack.operator().delete("/api/v1/members/bob").await.ok();
    server.start_again().await;
    readiness(&stack, 200).await;
    assert_eq!(having(&server), [false, true, true]);
    stack.restart().await;
    eventually("bob's are gone", async || (having(&server) == [false, false, true]).then_some(())).await;
}

#[tokio::test]
async fn objects_may_have_a_folder_of_their_own_that_no_box_sees() {
    let outside = tempfile::tempdir().unwrap();
    let folder = outside.path().join("objects");
    let plan = || Stack::plan().env("ROWHOUSE_OBJECTS", &folder);
    assert_fails(plan().env("ROWHOUSE_OBJECTS", "/usr/share").up_command(), &["every box can read"]);
    for part in ["", "..", "broker", "boxes/objects"] {
        let plan = Stack::plan();
        let folder = plan.data_path().join(part);
        assert_fails(plan.env("ROWHOUSE_OBJECTS", folder).up_command(), &["other services' files"]);
    }
    assert!(diagnosis(&plan(), "the objects").starts_with("works") && !folder.exists());

    let stack = plan().start().await;
    let id = give_object(&stack, &Place::Folder(folder.clone()), &stack.add_member("ann").await).await;
    // The test may be root, and the edge is not.
    let given =
        std::process::Command::new("chown").args(["-R", "--reference"]).args([&folder, &folder]).status();
    assert!(given.unwrap().success() && folder.join(&id).exists());
    stack.operator().delete("/api/v1/members/ann").await.ok();
    assert!(!folder.join(&id).exists());

    fs::remove_dir(&folder).unwrap();
    assert_eq!(readiness(&stack, 503).await["code"], "objects_unavailable");
}
